//! Keeps the manual true.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::support::*;

const COMMANDS: [&str; 19] = [
    "rewrite",
    "check",
    "verify",
    "review",
    "apply",
    "undo",
    "restore",
    "log",
    "find",
    "show",
    "status",
    "discard",
    "auto",
    "hook",
    "hook install",
    "hook uninstall",
    "hook status",
    "eval",
    "completions",
];

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

/// The README and the pages under `docs`, by path.
fn pages() -> BTreeMap<String, String> {
    let docs = texts(&fixture("../docs")).into_keys().map(|name| format!("docs/{name}"));
    let names = docs.chain(["README.md".into()]).filter(|name| Path::new(name).extension() == Some("md".as_ref()));
    names.map(|name| (name.clone(), page(&name))).collect()
}

fn manual() -> String {
    pages().into_values().collect()
}

fn without_code(text: &str) -> String {
    Regex::new(r"(?s)```.*?```|`[^`]*`").unwrap().replace_all(text, "").into_owned()
}

/// As GitHub makes them.
fn anchors(text: &str) -> Vec<String> {
    let prose = text.split("```").step_by(2).flat_map(str::lines);
    let headings = prose.filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
    headings.map(|heading| heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()).collect()
}

fn flags(text: &str) -> BTreeSet<String> {
    Regex::new(r"[ `(\[]--[a-z][a-z-]+").unwrap().find_iter(text).map(|flag| flag.as_str()[1..].to_owned()).collect()
}

fn blocks(text: &str, language: &str) -> Vec<String> {
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

#[test]
fn every_command_has_an_example_and_every_flag_is_documented() {
    let (sandbox, reference) = (Sandbox::small(), page("docs/commands.md"));
    let help: String = COMMANDS.map(|command| sandbox.run(&format!("{command} --help")).ok().out).concat();
    assert_eq!(help.matches("\nExample").count(), COMMANDS.len());
    assert_eq!(flags(&help), flags(&reference));
    assert!(sandbox.run("completions zsh").ok().out.contains("--safe-only"));
}

#[test]
fn every_documented_command_line_parses() {
    let sandbox = Sandbox::small();
    // An unreadable config stops a command once it is parsed, before it calls the server in the example.
    sandbox.config("nonsense");
    let help: String = COMMANDS.map(|command| sandbox.run(&format!("{command} --help")).ok().out).concat();
    let lines = blocks(&manual(), "sh").concat() + &help;
    let commands: Vec<&str> = lines.lines().filter_map(|line| line.trim().strip_prefix("memdream ")).collect();
    assert!(commands.len() > 25);
    for command in commands {
        let ran = sandbox.run(command.split(['#', '>', '|']).next().unwrap());
        assert!(!ran.err.contains("For more information"), "{command}: {}", ran.err);
    }
}

#[test]
fn the_readme_shows_real_output() {
    let sandbox = Sandbox::new::<&str>(&[]);
    for (name, (bytes, ..)) in tree(&fixture("demo")) {
        sandbox.write(&format!("fixtures/demo/{name}"), bytes);
    }
    let readme = page("README.md");
    let shown = &blocks(&readme, "console")[0];
    let (command, output) = shown.strip_prefix("$ memdream ").unwrap().split_once('\n').unwrap();
    assert!(blocks(&readme, "sh")[0].starts_with(&format!("cargo run --release -- {command}\n")));
    assert_eq!(sandbox.run(command).out, output);
    assert!(sandbox.has("target/demo/MEMORY.md"));
}

#[test]
fn the_documented_config_and_plan_are_read() {
    let sandbox = Sandbox::small();
    sandbox.config(&blocks(&page("docs/commands.md"), "toml")[0]);
    sandbox.write("plan.json", &blocks(&page("docs/plan-and-guard.md"), "json")[0]);
    assert_eq!(statuses(&sandbox.json("rewrite memory --plan plan.json")).len(), 6);
}

#[test]
fn the_guide_shows_real_output() {
    let (sandbox, text) = (Sandbox::new::<&str>(&[]), page("docs/guide.md") + &page("docs/finding.md"));
    for file in Regex::new(r"(?s)cat > (\S+) <<'EOF'\n(.*?)EOF\n").unwrap().captures_iter(&text) {
        sandbox.write(&file[1], &file[2]);
    }
    let (day, minute) = (Regex::new(r"(\(fix|: apply), [\d-]{10}").unwrap(), Regex::new(r"\d\d:\d\d UTC").unwrap());
    let timeless = |output: &str| minute.replace_all(&day.replace_all(output, "$1"), "").into_owned();
    let session = format!("\n{}", blocks(&text, "console").join(""));
    for shown in session.split("\n$ ").skip(1) {
        let (command, output) = shown.split_once('\n').unwrap_or((shown, ""));
        let real = match command.split_once(' ').unwrap() {
            ("cat", name) => sandbox.read(name),
            (_, arguments) => sandbox.run(arguments).ok().out,
        };
        assert_eq!(timeless(real.trim_end()), timeless(output.trim_end()), "{command}");
    }
    assert!(sandbox.read("memory/gateway.md").contains("9090") && sandbox.read("memory/outage.md").contains("DNS"));
}

#[test]
fn every_link_between_pages_resolves() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    for (name, text) in pages() {
        // A quotation may show a note with links of its own.
        let own: Vec<&str> = text.lines().filter(|line| !line.starts_with('>')).collect();
        for found in link.captures_iter(&without_code(&own.join("\n"))) {
            let here = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name);
            let target = if found[1].is_empty() { here } else { here.with_file_name(&found[1]) };
            let has = |anchor: &str| anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            assert!(target.exists() && found.get(2).is_none_or(|anchor| has(anchor.as_str())), "{name}: {}", &found[0]);
        }
    }
}

#[test]
fn the_load_limit_is_accepted_everywhere_and_listed_where_it_counts() {
    let sandbox = Sandbox::small();
    let is_listed = |command: &&str| {
        let help = sandbox.run(&format!("{command} --limit-lines 5 --limit-size 500 --help")).ok().out;
        help.contains("--limit-lines <N>") && help.contains("--limit-size <N>")
    };
    let listing: Vec<&str> = COMMANDS.into_iter().filter(is_listed).collect();
    assert_eq!(listing, ["rewrite", "check", "verify", "status", "auto", "hook install", "eval"]);
    for line in ["--limit-lines 5 check memory --limit-size 500", "--limit-size 500 check --limit-lines 5 memory"] {
        assert_eq!(sandbox.json(line)["limit"], json!({"lines": 5, "units": 500}));
    }
    sandbox.run("--limit-lines 5 log memory --limit-size 500").ok();
    sandbox.run("--limit-lines 5 hook --limit-size 500 install --provider offline").ok();
    let settings: String = sandbox.read("home/.claude/settings.json").split_whitespace().collect();
    assert!(settings.contains(r#""--limit-lines","5","--limit-size","500""#), "{settings}");
}
