//! Files that an earlier version wrote must stay usable. `fixtures/released/README.md` says what they are.

use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};

use crate::support::*;

const SETTINGS: &str = "home/.claude/settings.json";
/// When the notes were last modified before the stored `apply`.
const NOTES_MODIFIED: Duration = Duration::from_secs(1_767_225_600);

/// Puts the files of one part of the fixtures where they were when they were written.
fn restore(sandbox: &Sandbox, version: &str, part: &str) {
    for (name, text) in texts(&fixture(&format!("released/{version}/{part}"))) {
        let place = match name.split_once('/') {
            Some(("state", rest)) => format!("{}/{rest}", sandbox.state_dir()),
            Some(("claude", rest)) => format!("home/.claude/{rest}"),
            _ => name,
        };
        sandbox.write(&place, text.replace("/SANDBOX", &slashed(&sandbox.root)));
    }
}

fn stored(path: &str) -> String {
    std::fs::read_to_string(fixture("released/v1").join(path)).unwrap()
}

/// The source folder and its plan, with `parts` of what was stored about them.
fn source_of(version: &str, parts: &[&str]) -> Sandbox {
    let folder = fixture("released").join(version);
    let sandbox = Sandbox::copy_of(&folder.join("memory"));
    sandbox.write("plan.json", std::fs::read(folder.join("plan.json")).unwrap());
    parts.iter().for_each(|part| restore(&sandbox, version, part));
    sandbox
}

fn source_with(parts: &[&str]) -> Sandbox {
    source_of("v1", parts)
}

#[test]
fn a_stored_result_is_applied() {
    let sandbox = source_with(&["result"]);
    sandbox.run("apply out").fails("that nobody has accepted");
    sandbox.run("apply out --yes").ok();
    assert_eq!(texts(&sandbox.path("memory")), texts(&fixture("released/v1/result/out")));
}

#[test]
fn a_stored_result_is_reviewed_and_keeps_its_earlier_decisions() {
    let sandbox = source_with(&["result"]);
    let report = sandbox.json("review out --reject 3");
    assert_eq!(statuses(&report), ["review", "review", "withheld", "review"]);
    assert_eq!(report["operations"][1]["decision"], "accepted");
    assert_eq!(report["conflicts"][0]["answer"], "second");
    sandbox.run("apply out --yes").ok();
    assert!(sandbox.has("memory/memcached.md") && sandbox.has("memory/ops/backups.md"));
    assert!(!sandbox.read("memory/webhooks.md").contains("5 times"));
}

/// `apply` then runs the plan again. The notes go in as the user has seen them, and the archive gains what they lost.
#[test]
fn a_stored_result_is_applied_after_a_late_write() {
    let sandbox = source_with(&["result"]);
    let report: Value = serde_json::from_str(&sandbox.read("out.report/report.json")).unwrap();
    let operations = report["operations"].as_array().unwrap().iter().filter(|operation| operation["op"] != "index");
    let changes = operations.flat_map(|operation| operation["changes"].as_array().unwrap());
    let effects: BTreeSet<&str> = changes.map(|change| change["effect"].as_str().unwrap()).collect();
    assert_eq!(effects.len(), 10, "the result should cover every effect: {effects:?}");

    sandbox.write("memory/late.md", "Written since, about [restoring](restore.md).\n");
    sandbox.append("memory/MEMORY.md", "- [Late](late.md) — written since\n");
    sandbox.run("apply out --yes").ok();
    let (mut live, mut copy) = (texts(&sandbox.path("memory")), texts(&sandbox.path("out")));
    assert_eq!(live.remove("late.md").unwrap(), "Written since, about [restoring](ops/backups.md).\n");
    assert!(live.remove("MEMORY.md").unwrap().contains("- [Late](late.md) — written since"));
    copy.remove("MEMORY.md");
    live.retain(|name, _| !name.starts_with("archive/"));
    assert_eq!(live, copy);
    assert!(all_text(&sandbox.path("memory/archive")).contains("5 times"));

    sandbox.run("undo memory").ok();
    for (name, text) in texts(&fixture("released/v1/memory")) {
        assert!(sandbox.read(&format!("memory/{name}")).starts_with(&text), "{name}");
    }
}

#[test]
fn a_stored_result_is_refused_once_its_evidence_has_changed() {
    let sandbox = source_with(&["result"]);
    sandbox.append("memory/ports.md", "It moved again.\n");
    sandbox.run("apply out --yes").fails("ports.md changed since the rewrite");
}

#[test]
fn stored_history_is_shown_and_searched_without_a_report() {
    let sandbox = Sandbox::copy_of(&fixture("released/v1/result/out"));
    restore(&sandbox, "v1", "history");
    assert!(sandbox.run("log memory").ok().out.contains("merged"));
    assert!(sandbox.run("show memory").ok().out.contains("Its report is not kept"));
    assert!(sandbox.run("show 1.1 memory").ok().out.contains("restore.md (removed)"));
    sandbox.run("show 1.1.1 memory").fails("is not kept");
    assert_eq!(sandbox.json("find restore.md memory")["notes"][0]["live"], json!(["ops/backups.md"]));
    // That release dropped what was overruled.
    assert_eq!(sandbox.json("find '5 times' memory")["hits"][0]["state"], "snapshot");
}

#[test]
fn stored_history_is_listed_and_undone_with_modes_and_times() {
    let sandbox = Sandbox::copy_of(&fixture("released/v1/result/out"));
    restore(&sandbox, "v1", "history");
    assert_eq!(sandbox.json("log memory")["entries"][0]["action"], "apply");
    sandbox.run("undo memory").ok();
    assert_eq!(texts(&sandbox.path("memory")), texts(&fixture("released/v1/memory")));
    assert!(!sandbox.has("memory/ops"));
    let restored = sandbox.path("memory/restore.md").metadata().unwrap();
    assert_eq!(mode(&restored) & 0o777, if cfg!(unix) { 0o640 } else { 0o666 });
    assert_eq!(restored.modified().unwrap(), UNIX_EPOCH + NOTES_MODIFIED);
    sandbox.write("plan.json", stored("plan.json"));
    assert_eq!(statuses(&sandbox.json("rewrite memory --plan plan.json")), ["withheld"; 4]);
}

#[test]
fn a_stored_rejection_holds_until_its_note_changes() {
    let sandbox = source_with(&["rejection"]);
    assert_eq!(statuses(&sandbox.json("rewrite memory --plan plan.json")), ["withheld", "review", "review", "review"]);
    sandbox.append("memory/restore.md", "\nCheck the row counts.\n");
    assert_eq!(statuses(&sandbox.json("rewrite memory --plan plan.json"))[0], "review");
}

#[test]
fn a_stored_preview_is_used_instead_of_a_call() {
    let sandbox = source_with(&["preview"]);
    sandbox.script("bin/claude", "exit 1");
    let ran = sandbox.run("rewrite memory --provider claude-code --format json").ok();
    assert!(ran.err.contains("Reusing the plan of the dry run"), "{}", ran.err);
    assert_eq!(statuses(&ran.json()), ["review", "review", "review", "review"]);
}

#[test]
fn a_stored_ledger_remembers_the_notes_and_the_payment() {
    let sandbox = source_with(&["ledger"]);
    sandbox.script("bin/claude", "exit 1");
    sandbox.config("[auto]\nchanged_notes = 1\nhours_between_paid_runs = 1e6");
    let reason = || sandbox.json("auto memory --provider claude-code")["reason"].to_string();
    assert!(reason().contains("0 notes changed since the last run"), "{}", reason());
    sandbox.append("memory/lint.md", "And before a push.\n");
    assert!(reason().contains("the last paid run was"), "{}", reason());
}

#[test]
fn a_config_with_every_key_is_obeyed() {
    let server = Server::new(|request| Response::chat(stored("plan.json"), request.tokens(), "stop"));
    let sandbox = source_with(&[]);
    sandbox.config(&stored("config.toml").replace("http://127.0.0.1:9", &server.url));
    let report = sandbox.json("rewrite memory");
    assert!(report["operations"][1]["problem"].as_str().unwrap().contains("search.md is protected"));
    assert!(report["usage"]["cost"].as_f64() > Some(0.0));
    let call = &server.calls()[0];
    assert_eq!(call.body["model"], "house-model");
    assert!(call.user().contains("ops/backup.sh") && !call.user().contains("Refunds"));
}

#[test]
fn stored_hooks_are_listed_and_removed() {
    let sandbox = source_with(&["hooks"]);
    assert_eq!(sandbox.json("hook status")["commands"].as_array().unwrap().len(), 2);
    sandbox.run("hook uninstall").ok();
    assert_eq!(sandbox.read(SETTINGS), "{\n  \"theme\": \"dark\"\n}\n");
}

#[test]
fn stored_hooks_are_replaced_in_place() {
    let sandbox = source_with(&["hooks"]);
    sandbox.run("hook install --provider offline").ok();
    let settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    let program = std::path::absolute(PROGRAM).unwrap();
    let hook = json!({"type": "command", "command": program, "args": ["hook", "session-end", "--provider", "offline"]});
    assert_eq!(settings["hooks"]["SessionEnd"], json!([{"hooks": [hook]}]));
    assert_eq!(sandbox.json("hook status")["commands"].as_array().unwrap().len(), 2);
}

#[test]
#[cfg(unix)] // They are lines for `sh`.
fn stored_hooks_still_run() {
    let sandbox = source_with(&["hooks"]);
    std::fs::create_dir(sandbox.path("bin")).unwrap();
    std::os::unix::fs::symlink(PROGRAM, sandbox.path("bin/memdream")).unwrap();
    let memory = sandbox.make_it_the_projects();
    sandbox.write(&format!("{memory}/unlisted.md"), "No entry leads here.\n");
    assert_eq!(crate::hook::fire(&sandbox, "SessionStart").out, "");
    crate::hook::fire(&sandbox, "SessionEnd");
    wait_until("auto to finish", || sandbox.run("hook status").out.contains("Installed as change"));
    assert!(sandbox.read(&format!("{memory}/MEMORY.md")).contains("(unlisted.md)"));
}

// A later version may archive more, or be stricter, when it runs a `v2` plan again. So these go by the live notes.

pub fn live_text(sandbox: &Sandbox, folder: &str) -> String {
    let files = texts(&sandbox.path(folder)).into_iter();
    files.filter(|(name, _)| !name.starts_with("archive/")).map(|(_, text)| text).collect()
}

/// What the plan and its stored review do to `memory`, apart from the merge.
#[track_caller]
fn assert_v2_is_installed(sandbox: &Sandbox) {
    for (note, text) in [
        ("climate.md", "Bleed the pipes every autumn."),
        ("vents.md", "listens on port 7200."),
        ("sensors.md", "every 15 minutes."),
        ("sensors.md", "Spare batteries"),
        ("market.md", "leaves at 7"),
        ("MEMORY.md", "(vents.md)"),
    ] {
        assert!(sandbox.read(&format!("memory/{note}")).contains(text), "{note} lacks “{text}”");
    }
    let live = live_text(sandbox, "memory");
    assert_eq!(live.matches("bed is watered by valve").count(), 14);
    for gone in ["port 7100", "every 10 minutes", "leaves at 6", "in a hurry", "benches", "recorded in the paper log"] {
        assert!(!live.contains(gone), "“{gone}” is live");
    }
    let archive = all_text(&sandbox.path("memory/archive"));
    for kept in ["in a hurry", "benches", "watering cans"] {
        assert!(archive.contains(kept), "“{kept}” is not in the archive");
    }
}

#[test]
fn a_v2_result_is_applied_as_it_was_stored() {
    let sandbox = source_of("v2", &["result"]);
    sandbox.run("apply out").fails("that nobody has accepted");
    sandbox.run("apply out --yes").ok();
    assert_eq!(texts(&sandbox.path("memory")), texts(&fixture("released/v2/result/out")));
    assert_v2_is_installed(&sandbox);
}

#[test]
fn a_v2_result_is_applied_after_a_late_write() {
    let sandbox = source_of("v2", &["result"]);
    sandbox.write("memory/late.md", "Written since, about [printing](labels.md).\n");
    sandbox.append("memory/MEMORY.md", "- [Late](late.md) — written since\n");
    sandbox.run("apply out --yes").ok();
    assert_v2_is_installed(&sandbox);
    assert_eq!(sandbox.read("memory/late.md"), "Written since, about [printing](seeds.md).\n");
    assert!(sandbox.read("memory/MEMORY.md").contains("- [Late](late.md) — written since"));
    assert!(sandbox.read("memory/seeds.md").contains("Print the labels"));
}

#[test]
fn a_v2_result_is_reviewed_and_keeps_its_earlier_decisions() {
    let sandbox = source_of("v2", &["result"]);
    let report = sandbox.run("review out --reject 4 --answer 2=first --format json").ok().json();
    assert_eq!(report["operations"][0]["decision"], "accepted");
    assert_eq!(report["conflicts"][0]["answer"], "second");
    sandbox.run("apply out --yes").ok();
    assert_v2_is_installed(&sandbox);
    assert!(sandbox.has("memory/labels.md"));
    assert!(!live_text(&sandbox, "memory").contains("3 days a week"));
}

/// The live folder after the stored change of `version`, with a line written since at the end of every live note.
fn applied_long_ago(version: &str) -> Sandbox {
    let sandbox = Sandbox::copy_of(&fixture(&format!("released/{version}/result/out")));
    restore(&sandbox, version, "history");
    for name in texts(&sandbox.path("memory")).keys().filter(|name| !name.starts_with("archive/")) {
        sandbox.append(&format!("memory/{name}"), &format!("\nWritten since, into {}\n", name.replace('.', " ")));
    }
    sandbox
}

#[test]
fn each_stored_operation_is_restored_and_later_lines_stay() {
    let v1 = ["backup.md", "search.md", "memcached.md", "lint_again.md"];
    let v2 = ["climate.md", "watering.md", "move.md", "labels.md", "sensors.md", "paper_log.md"];
    for (version, notes) in [("v1", &v1[..]), ("v2", &v2)] {
        for (name, id) in notes.iter().zip(1..) {
            let sandbox = applied_long_ago(version);
            let later = all_text(&sandbox.path("memory")).matches("Written since").count();
            sandbox.run(&format!("restore 1.{id} memory --yes")).ok();
            let (old, now) =
                (fixture(&format!("released/{version}/memory/{name}")), sandbox.read(&format!("memory/{name}")));
            for line in std::fs::read_to_string(old).unwrap().lines().filter(|line| !line.contains('[')) {
                assert!(now.contains(line), "{version} {name} lacks `{line}`");
            }
            assert!(sandbox.read("memory/MEMORY.md").contains(&format!("({name})")), "{version} {name}");
            assert_eq!(all_text(&sandbox.path("memory")).matches("Written since").count(), later);
        }
    }
}

#[test]
fn stored_history_is_undone_with_later_lines_and_a_note_of_it_comes_back() {
    for (version, name) in [("v1", "restore.md"), ("v2", "move.md")] {
        let sandbox = applied_long_ago(version);
        let later = all_text(&sandbox.path("memory")).matches("Written since").count();
        sandbox.run(&format!("restore {name} memory --yes")).ok();
        assert!(sandbox.has(&format!("memory/{name}")));
        (0..2).for_each(|_| drop(sandbox.run("undo memory").ok()));
        assert_eq!(all_text(&sandbox.path("memory")).matches("Written since").count(), later);
    }
}

#[test]
fn v2_history_is_undone() {
    let sandbox = Sandbox::copy_of(&fixture("released/v2/result/out"));
    restore(&sandbox, "v2", "history");
    assert_eq!(sandbox.json("log memory")["entries"][0]["action"], "apply");
    sandbox.run("undo memory").ok();
    assert_eq!(texts(&sandbox.path("memory")), texts(&fixture("released/v2/memory")));
}

#[test]
fn a_v2_rejection_holds_until_its_note_changes() {
    let sandbox = source_of("v2", &["rejection"]);
    sandbox.append("memory/move.md", "\nThe sign came last.\n");
    let report = sandbox.run("rewrite memory --out out --plan plan.json --format json").ok().json();
    assert_eq!(statuses(&report)[0], "withheld");
    assert!(sandbox.read("out/climate.md").contains("in a hurry"));
    assert!(!sandbox.has("out/move.md"));
}

#[test]
fn a_v2_conflict_is_remembered_until_it_is_answered() {
    let sandbox = Sandbox::copy_of(&fixture("released/v2/result/out"));
    restore(&sandbox, "v2", "history");
    let report = sandbox.run("rewrite memory --provider offline --format json").ok().json();
    let questions: Vec<&Value> = report["conflicts"].as_array().unwrap().iter().map(|one| &one["question"]).collect();
    assert_eq!(questions, ["How often is the compost turned?"]);
}

#[test]
fn a_v2_pass_spares_a_call_while_nothing_has_changed() {
    let sandbox = source_of("v2", &["pass"]);
    sandbox.script("bin/claude", "exit 1");
    sandbox.run("rewrite memory --changed --provider claude-code").ok();
    sandbox.append("memory/chores.md", "\nWash the pots.\n");
    assert_ne!(sandbox.run("rewrite memory --changed --provider claude-code").code, 0);
}

#[test]
fn a_v2_preview_is_used_instead_of_a_call() {
    let sandbox = source_of("v2", &["preview"]);
    sandbox.script("bin/claude", "exit 1");
    let ran = sandbox.run("rewrite memory --out out --provider claude-code").ok();
    assert!(ran.err.contains("Reusing the plan of the dry run"), "{}", ran.err);
    assert!(sandbox.read("out/vents.md").contains("port 7200"));
}

#[test]
fn the_pages_of_a_v2_index_lose_no_line_and_no_note() {
    let paged = texts(&fixture("released/v2/paged"));
    let is_listing = |name: &&String| *name == "MEMORY.md" || name.starts_with("index-");
    let lines: Vec<&str> = paged.keys().filter(is_listing).flat_map(|name| paged[name].lines()).collect();
    for limit in [8, 200] {
        let sandbox = Sandbox::copy_of(&fixture("released/v2/paged"));
        sandbox.run(&format!("check memory --limit-lines {limit}")).ok();
        sandbox.write("memory/late.md", note("late", "project", "Written since."));
        sandbox.run(&format!("rewrite memory --out out --provider offline --limit-lines {limit}")).ok();
        sandbox.run(&format!("check out --limit-lines {limit}")).ok();
        let live = live_text(&sandbox, "out");
        for line in lines.iter().filter(|line| line.starts_with("- ") && !line.contains("(index-")) {
            let kept = line.split_once("](").and_then(|(_, rest)| rest.split(')').next()).unwrap_or(&line[2..]);
            assert!(live.contains(kept), "{line} is gone at {limit} lines");
        }
    }
}
