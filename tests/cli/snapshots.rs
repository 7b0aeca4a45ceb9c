//! What a user sees, whole: a snapshot for each command, with both streams and the exit code.
//!
//! After an intended change, `INSTA_UPDATE=always cargo test --test cli snapshots::` writes them again.

use std::fmt::Write;

use insta::assert_snapshot;

use crate::support::*;

/// Runs each command in turn, and lays them out like a terminal.
fn session(sandbox: &Sandbox, commands: &[&str]) -> String {
    let mut text = String::new();
    for command in commands {
        let Ran { code, out, err } = sandbox.run(command);
        writeln!(text, "$ memdream {command}").unwrap();
        for (name, stream) in [("stderr", err), ("stdout", out)].iter().filter(|(_, stream)| !stream.is_empty()) {
            write!(text, "--- {name}\n{stream}").unwrap();
        }
        writeln!(text, "--- exit {code}\n").unwrap();
    }
    without_places(sandbox, &text)
}

fn without_places(sandbox: &Sandbox, text: &str) -> String {
    let text = regex::Regex::new(r"Today is [\d-]+").unwrap().replace(text, "Today is [DAY]");
    text.replace(&sandbox.state_dir(), "home/.local/state/memdream/folders/[FOLDER]")
        .replace(sandbox.root.to_str().unwrap(), "[SANDBOX]")
        .replace(PROGRAM, "[PROGRAM]")
}

fn demo() -> Sandbox {
    let sandbox = Sandbox::copy_of(&fixture("memory"));
    sandbox.write("plan.json", std::fs::read(fixture("plan.json")).unwrap());
    sandbox
}

/// The files of `out`. Only those that differ from the source are shown whole.
fn copy(sandbox: &Sandbox) -> String {
    let (source, copy) = (texts(&sandbox.path("memory")), texts(&sandbox.path("out")));
    let (same, written): (Vec<_>, Vec<_>) = copy.iter().partition(|(name, text)| source.get(*name) == Some(text));
    let gone = source.keys().filter(|name| !copy.contains_key(*name)).map(|name| format!("gone: {name}\n"));
    let same = same.iter().map(|(name, _)| format!("unchanged: {name}\n"));
    gone.chain(same).chain(written.iter().map(|(name, text)| format!("\n==> {name} <==\n{text}"))).collect()
}

#[test]
fn help() {
    assert_snapshot!(session(&Sandbox::small(), &["--help", "rewrite --help", "tidy"]));
}

#[test]
fn check() {
    assert_snapshot!(session(&demo(), &["check memory", "check memory --verbose", "check nowhere"]));
}

#[test]
fn rewrite_with_a_plan() {
    let sandbox = demo();
    assert_snapshot!("rewrite_with_a_plan", session(&sandbox, &["rewrite memory --out out --plan plan.json"]));
    assert_snapshot!("report_of_the_plan", without_places(&sandbox, &sandbox.read("out.report/report.md")));
    assert_snapshot!("copy_of_the_plan", copy(&sandbox));
}

/// The first thing that a new user sees. `docs` compares its summary with the README's.
#[test]
fn the_readmes_demo() {
    let sandbox = Sandbox::copy_of(&fixture("demo/memory"));
    sandbox.write("plan.json", std::fs::read(fixture("demo/plan.json")).unwrap());
    let ran = session(&sandbox, &["rewrite memory --out out --plan plan.json"]);
    let report = without_places(&sandbox, &sandbox.read("out.report/report.md"));
    assert_snapshot!([ran, report, copy(&sandbox)].join("\n"));
}

#[test]
fn rewrite_offline() {
    let sandbox = demo();
    let commands = ["rewrite memory --out out", "rewrite out --out twice", "rewrite memory --out memory/inside"];
    assert_snapshot!("rewrite_offline", session(&sandbox, &commands));
    assert_snapshot!("report_offline", without_places(&sandbox, &sandbox.read("out.report/report.md")));
    assert_snapshot!("copy_offline", copy(&sandbox));
}

#[test]
fn rewrite_with_a_model() {
    let server = Server::replying(small_plan());
    let commands = ["rewrite memory --estimate", "rewrite memory --max-cost 0.001", "rewrite memory"];
    assert_snapshot!(session(&Sandbox::small().with_server(&server), &commands));
}

#[test]
fn rewrite_dry_run() {
    assert_snapshot!(session(&demo(), &["rewrite memory --plan plan.json --dry-run"]));
}

#[test]
fn rewrite_print_prompt() {
    assert_snapshot!(session(&Sandbox::small(), &["rewrite memory --print-prompt"]));
}

#[test]
fn verify() {
    assert_snapshot!(session(&Sandbox::rewritten(), &["verify memory out --verbose", "verify memory memory"]));
}

#[test]
fn review() {
    let commands = ["review out", "review out --accept 99", "review out --accept 2 --reject 1 --answer 1=second"];
    assert_snapshot!(session(&Sandbox::rewritten(), &commands));
}

#[test]
fn apply() {
    assert_snapshot!(session(&Sandbox::rewritten(), &["apply out", "apply out --yes", "apply out --yes"]));
}

#[test]
fn undo() {
    let sandbox = Sandbox::rewritten();
    sandbox.run("apply out --yes").ok();
    assert_snapshot!(session(&sandbox, &["undo memory", "undo memory"]));
}

#[test]
fn log() {
    let sandbox = Sandbox::rewritten();
    let empty = session(&sandbox, &["log memory"]);
    sandbox.run("apply out --yes").ok();
    sandbox.run("undo memory").ok();
    let mut text = empty + &session(&sandbox, &["log memory"]);
    for change in sandbox.json("log memory")["entries"].as_array().unwrap() {
        let time = change["time"].as_str().unwrap().replace('T', " ");
        text = text.replace(&time[.."2026-01-01 00:00".len()], "[TIME]");
    }
    assert_snapshot!(text);
}

#[test]
fn auto() {
    assert_snapshot!(session(&demo(), &["auto memory", "auto memory", "auto memory --apply"]));
}

#[test]
fn hook() {
    let install = "hook install --provider offline --apply";
    let commands = ["hook status", install, "hook status", "hook uninstall", "hook uninstall"];
    assert_snapshot!(session(&Sandbox::small(), &commands));
}
