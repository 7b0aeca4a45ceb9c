use super::{REWRITE, harbour};
use crate::support::*;

#[track_caller]
fn assert_merge_refused(report: &Value, why: &str) {
    let problem = report["operations"][0]["problem"].as_str().unwrap_or_default();
    assert!(statuses(report) == ["refused", "review", "review"] && problem.contains(why), "{problem}");
}

#[test]
#[cfg(unix)] // On Windows a symlink takes a privilege.
fn a_symlink_keeps_its_target_which_may_still_change_in_place() {
    use std::os::unix::fs::symlink;

    let sandbox = harbour();
    symlink("tides.md", sandbox.path("memory/water.md")).unwrap();
    symlink(sandbox.path("memory/cranes.md"), sandbox.path("memory/lifting")).unwrap();
    assert_merge_refused(&sandbox.json(REWRITE), "water.md is a symlink to it");
    sandbox.run("review out --accept 1").fails("stays where it is");
    sandbox.run("apply out --yes").ok();
    assert!(sandbox.read("memory/water.md").contains("high water") && sandbox.has("memory/shifts.md"));
}

#[test]
fn a_note_that_the_projects_instructions_import_or_link_stays_and_they_are_not_sent() {
    for (file, text) in [
        ("CLAUDE.md", "Read @memory/tides.md."),
        ("CLAUDE.local.md", "潮汐は @./memory/tides.mdを参照"),
        ("AGENTS.md", "See [the tides](memory/tides.md#gauge \"Tides\")."),
        ("AGENTS.md", "See [[tides]]."),
        (".claude/rules/port/water.md", "@../../../memory/tides.md"),
        (".claude/rules/water.md", "Follow `memory/tides.md`."),
        (".claude/CLAUDE.md", "@../docs/more.md"),
    ] {
        let sandbox = harbour();
        sandbox.write("docs/more.md", "@../memory/tides.md @more.md");
        sandbox.write(file, format!("A private remark.\r\n\r\n{text}\r\n"));
        assert_merge_refused(&sandbox.json(REWRITE), "imports or links it");
        let prompt = sandbox.run("rewrite memory --print-prompt").ok().out;
        let held: Vec<&str> = prompt.lines().filter(|line| line.contains("bytes, must keep its path")).collect();
        assert!(held.len() == 1 && held[0].contains("tides.md"), "{file}: {held:?}");
        assert!(!prompt.contains("A private remark") && !prompt.contains(file));
    }
}

#[test]
fn an_import_from_the_home_folder_holds_a_note_and_a_file_of_the_same_name_does_not() {
    let sandbox = harbour();
    let place = sandbox.make_it_the_projects();
    sandbox.write("docs/tides.md", "The project's own.");
    sandbox.write("CLAUDE.md", "@docs/tides.md");
    assert!(!statuses(&sandbox.json("rewrite --out out --plan plan.json")).contains(&"refused"));
    sandbox.write("CLAUDE.md", format!("@{}/tides.md", place.replacen("home", "~", 1)));
    assert_merge_refused(&sandbox.json("rewrite --out out --plan plan.json"), "CLAUDE.md imports");
}

#[test]
fn an_import_that_came_after_the_rewrite_stops_apply_and_review_heeds_it() {
    let sandbox = harbour();
    sandbox.run(REWRITE).ok();
    sandbox.write("CLAUDE.md", "@memory/tides.md\n");
    let before = tree(&sandbox.path("memory"));
    sandbox.run("apply out --yes").fails("CLAUDE.md now leads to tides.md");
    assert!(tree(&sandbox.path("memory")) == before);
    sandbox.run("review out --accept 2").ok();
    sandbox.run("apply out --yes").ok();
    assert!(sandbox.has("memory/tides.md") && sandbox.has("memory/shifts.md"));
}

#[test]
fn offline_copies_are_merged_into_the_one_that_is_held() {
    let sandbox = Sandbox::new(&[("a.md", "Ferries moor by the ramp.\n"), ("bb.md", "Ferries moor by the ramp.\n")]);
    sandbox.write("CLAUDE.md", "@memory/bb.md\n");
    sandbox.rewrite("--provider offline");
    assert!(sandbox.has("out/bb.md") && !sandbox.has("out/a.md"));
}

#[test]
fn a_block_of_another_tool_stays_as_it_is_and_so_do_the_notes_that_it_links() {
    let sandbox = harbour();
    sandbox.append("memory/cranes.md", "\n<!-- board:start -->\n- [Spoil](dredging.md)\n<!-- board:end -->\n");
    let report = sandbox.json(REWRITE);
    assert_eq!(statuses(&report)[1..], ["refused", "refused"]);
    assert_eq!(sandbox.read("out/cranes.md"), sandbox.read("memory/cranes.md"));
    let prompt = sandbox.run("rewrite memory --print-prompt").ok().out;
    assert!(prompt.lines().any(|line| line.contains("cranes.md (") && line.contains("protected")));
}
