mod age;
mod held;
#[cfg(unix)] // On Windows a file takes its owner from its folder.
mod owner;
mod restore;
mod systems;
mod undo;
#[cfg(windows)]
mod windows;

use crate::support::*;

/// Each note has two blocks, on lines 7 and 9, and `linker.md` links to `tides.md`.
fn harbour() -> Sandbox {
    let sandbox = Sandbox::indexed(&[
        ("berths.md", note("berths", "project", "Long ships take the outer quay.\n\nFerries moor by the ramp.")),
        ("tides.md", note("tides", "project", "Deep hulls wait for high water.\n\nThe gauge hangs on the pier.")),
        ("cranes.md", note("cranes", "project", "Cranes stop in a gale.\n\nDrivers swap at noon.")),
        ("dredging.md", note("dredging", "project", "The channel was dredged.\n\nThe spoil went to sea.")),
        ("linker.md", note("linker", "project", "Ask the pilot first.\n\nSee [the tides](tides.md).")),
    ]);
    sandbox.write("plan.json", json!({"version": 2, "operations": [merge(), split(), archive()]}).to_string());
    sandbox
}

fn merge() -> Value {
    json!({"op": "merge", "sources": ["berths.md", "tides.md"], "target": "mooring.md",
        "body": [{"keep": "berths.md"}, {"keep": "tides.md"}]})
}

fn split() -> Value {
    json!({"op": "reshape", "sources": ["cranes.md"], "notes": [
        {"target": "cranes.md", "description": "When cranes stop", "body": [{"keep": "cranes.md:7"}]},
        {"target": "shifts.md", "description": "When drivers swap", "body": [{"keep": "cranes.md:9"}]}]})
}

fn archive() -> Value {
    json!({"op": "archive", "note": "dredging.md"})
}

/// The harbour after change 1, whose operations are the merge, the split and the archiving.
fn applied() -> Sandbox {
    let sandbox = harbour();
    sandbox.run(REWRITE).ok();
    sandbox.run("apply out --yes").ok();
    sandbox
}

const REWRITE: &str = "rewrite memory --out out --plan plan.json";

#[test]
fn apply_installs_the_copy_and_undo_restores_bytes_modes_and_times() {
    let sandbox = Sandbox::rewritten();
    sandbox.write("memory/.git/HEAD", "mine");
    let before = tree(&sandbox.path("memory"));
    sandbox.run("apply out").fails("--yes");
    sandbox.run("apply out --yes").ok();
    let mut installed = texts(&sandbox.path("memory"));
    assert!(installed.remove(".git/HEAD").is_some() && installed == texts(&sandbox.path("out")));
    assert!(sandbox.run("apply out --yes").ok().out.contains("Nothing to do"));
    sandbox.run("undo memory").ok();
    assert!(tree(&sandbox.path("memory")) == before);
    sandbox.run("undo memory").fails("nothing to undo");
    let log = sandbox.json("log memory");
    assert!(log["entries"][0]["undoes"] == 1 && log["entries"][1]["action"] == "apply");
    assert!(
        statuses(&sandbox.json("rewrite memory --out out --plan plan.json --safe-only"))
            .iter()
            .all(|status| *status == "withheld")
    );
}

#[test]
fn field_case_12_what_was_written_since_is_kept_and_relinked() {
    let sandbox = Sandbox::rewritten();
    sandbox.write("memory/new.md", "See [canary](deploy_canary.md).\n");
    let index = sandbox.read("memory/MEMORY.md").replace("under 400 lines", "under 300 lines");
    sandbox.write("memory/MEMORY.md", index + "- [New](new.md) — written meanwhile\n- Never deploy at night.\n");
    sandbox.append("memory/user_role.md", "Also knows Rust.\n");
    sandbox.run("apply out --yes").ok();
    assert_eq!(sandbox.read("memory/new.md"), "See [canary](deploy_order.md).\n");
    let all = all_text(&sandbox.path("memory"));
    assert!(
        ["- [New](new.md) — written meanwhile", "Never deploy at night.", "under 300 lines", "Also knows Rust."]
            .iter()
            .all(|text| all.contains(text))
    );
    assert!(!sandbox.has("memory/deploy_canary.md") && sandbox.run("check memory").code == 0);
}

#[test]
fn hand_edits_go_in_beside_what_was_written_since() {
    let sandbox = Sandbox::rewritten();
    sandbox.append("out/deploy_order.md", "By hand.\n");
    sandbox.append("out/MEMORY.md", "- A rule by hand.\n");
    sandbox.write("out/plot.png", b"\x89PNG\0");
    sandbox.write("memory/new.md", "New.\n");
    sandbox.append("memory/MEMORY.md", "- [New](new.md) — meanwhile\n");
    sandbox.run("apply out --yes").ok();
    let all = all_text(&sandbox.path("memory"));
    assert!(["By hand.", "A rule by hand.", "(new.md) — meanwhile", "PNG"].iter().all(|text| all.contains(text)));
}

#[test]
fn a_changed_source_evidence_or_target_refuses_and_changes_nothing() {
    for (name, also_in_copy) in [
        ("deploy_canary.md", false),
        ("scan_events_cutover.md", false),
        ("deploy_order.md", false),
        ("user_role.md", true),
    ] {
        let sandbox = Sandbox::rewritten();
        sandbox.append(&format!("memory/{name}"), "Live.\n");
        also_in_copy.then(|| sandbox.append(&format!("out/{name}"), "Hand.\n"));
        let before = tree(&sandbox.path("memory"));
        sandbox.run("apply out --yes").fails(name);
        assert!(tree(&sandbox.path("memory")) == before);
    }
}

#[test]
fn applying_what_was_undone_says_so() {
    let sandbox = Sandbox::rewritten();
    assert!(!sandbox.run("apply out --yes").ok().err.contains("you undid"));
    sandbox.run("undo memory").ok();
    assert!(sandbox.run("apply out --yes").ok().err.contains("that you undid or rejected"));
}

#[test]
fn undo_keeps_what_was_written_since() {
    let sandbox = Sandbox::rewritten();
    let (index, order) = (sandbox.read("memory/MEMORY.md"), sandbox.read("memory/deploy_order.md"));
    sandbox.run("apply out --yes").ok();
    sandbox.write("memory/new.md", "New.\n");
    sandbox.append("memory/MEMORY.md", "- [New](new.md) — since\n");
    sandbox.append("memory/deploy_order.md", "Since.\n");
    sandbox.run("undo memory").ok();
    assert_eq!(sandbox.read("memory/deploy_order.md"), order + "Since.\n");
    assert_eq!(sandbox.read("memory/MEMORY.md"), index + "- [New](new.md) — since\n");
    assert!(sandbox.has("memory/new.md") && sandbox.has("memory/deploy_canary.md"));
}

#[test]
#[cfg(unix)] // On Windows a symlink takes a privilege.
fn a_symlinked_folder_stays_one_and_a_report_elsewhere_is_found() {
    let sandbox = Sandbox::small();
    std::os::unix::fs::symlink("memory", sandbox.path("link")).unwrap();
    sandbox.write("plan.json", small_plan().to_string());
    sandbox.run("rewrite link --plan plan.json --report elsewhere").ok();
    sandbox.run("apply link.dreamed --yes").ok();
    assert!(sandbox.path("link").is_symlink() && !sandbox.has("memory/deploy_checklist.md"));
}

#[test]
fn only_the_latest_snapshots_are_kept() {
    let sandbox = Sandbox::small();
    for at in 0..32 {
        sandbox.write(&format!("memory/n{at}.md"), format!("Note {at}.\n"));
        sandbox.run("rewrite memory --out out").ok();
        sandbox.run("apply out").ok();
    }
    assert_eq!(sandbox.json("log memory")["entries"].as_array().unwrap().len(), 32);
    (0..30).for_each(|_| drop(sandbox.run("undo memory")));
    sandbox.run("undo memory").fails("snapshot");
}

#[test]
fn a_correction_is_not_installed_once_the_projects_line_says_otherwise() {
    let sandbox = Sandbox::indexed(&[("tests.md", note("tests", "project", "Run the tests with `tox`."))]);
    sandbox.write("repo/CLAUDE.md", "Tests run with `nox` now.\n");
    let edit = json!({"old": "`tox`", "new": "`nox`", "evidence": ["project/CLAUDE.md:1"]});
    sandbox.apply_plan(json!({"operations": [{"op": "fix", "note": "tests.md", "edits": [edit]}]}), "--project repo");
    sandbox.write("repo/CLAUDE.md", "Tests run with `tox` after all.\n");
    sandbox.run("apply out --yes").fails("CLAUDE.md");
    assert!(sandbox.read("memory/tests.md").contains("`tox`"));
}
