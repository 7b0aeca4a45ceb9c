use std::fs;
use std::process::Stdio;

use super::{REWRITE, applied, harbour};
use crate::support::*;

/// After change 1: the news `n1` corrects two notes, `n2` the same line of one of them, and a note is added.
fn corrected() -> Sandbox {
    let sandbox = Sandbox::indexed(&[
        ("gauge.md", note("gauge", "project", "The gauge is on the pier, and is read at dawn.\n\nIt is brass.")),
        ("pilots.md", note("pilots", "project", "Pilots meet on the pier.\n\nThey wear yellow.")),
        ("works.md", note("works", "project", "The pier is shut; all is on the mole.\n\nReadings are at dusk now.")),
    ]);
    sandbox.write("plan.json", corrections().to_string());
    sandbox.run(REWRITE).ok();
    sandbox.run("apply out --yes").ok();
    sandbox
}

fn corrections() -> Value {
    let edit = |old: &str, new: &str, news: &str| json!({"old": old, "new": new, "evidence": [news]});
    json!({"version": 3,
        "news": [{"id": "n1", "says": "All moved to the mole.", "evidence": ["works.md:7"]},
                 {"id": "n2", "says": "Readings are at dusk.", "evidence": ["works.md:9"]}],
        "operations": [
            {"op": "fix", "note": "gauge.md", "edits": [edit("the pier", "the mole", "n1"), edit("at dawn", "at dusk", "n2")]},
            {"op": "fix", "note": "pilots.md", "edits": [edit("the pier", "the mole", "n1")]},
            {"op": "add", "note": "mole.md", "description": "Before going to the mole", "body": [{"keep": "works.md:7"}]}],
        "index": [{"note": "pilots.md", "title": "Pilots", "hook": "they meet on the mole"}]})
}

fn then(sandbox: &Sandbox, operation: Value) {
    sandbox.write("later.json", json!({"version": 3, "operations": [operation]}).to_string());
    sandbox.run("rewrite memory --out out --plan later.json").ok();
    sandbox.run("apply out --yes").ok();
}

#[test]
fn restoring_an_operation_gives_what_rejecting_it_would_have() {
    for id in 1..=3 {
        let (sandbox, reviewed) = (applied(), harbour());
        sandbox.run(&format!("restore 1.{id} memory --yes")).ok();
        reviewed.run(REWRITE).ok();
        reviewed.run(&format!("review out --reject {id}")).ok();
        assert_eq!(texts(&sandbox.path("memory")), texts(&reviewed.path("out")), "{id}");
    }
}

#[test]
fn restoring_every_operation_in_turn_gives_the_old_notes() {
    let sandbox = applied();
    for id in [2, 3, 1] {
        sandbox.run(&format!("restore 1.{id} memory --yes")).ok();
    }
    assert_eq!(texts(&sandbox.path("memory")), texts(&harbour().path("memory")));
}

#[test]
fn a_piece_of_news_is_taken_back_in_every_note_and_other_news_stays() {
    let sandbox = corrected();
    sandbox.append("memory/gauge.md", "\nIt was polished.\n");
    sandbox.run("restore 1.n1 memory --yes").ok();
    let gauge = sandbox.read("memory/gauge.md");
    assert!(gauge.contains("The gauge is on the pier, and is read at dusk."), "{gauge}");
    assert!(gauge.contains("It was polished."));
    assert!(sandbox.read("memory/pilots.md").contains("meet on the pier"));
    assert!(!sandbox.read("memory/MEMORY.md").contains("meet on the mole"));

    sandbox.run("restore 1.n2 memory --yes").ok();
    assert!(sandbox.read("memory/gauge.md").contains("on the pier, and is read at dawn."));
    assert!(!all_text(&sandbox.path("memory")).contains("No longer true"));
}

#[test]
fn the_entry_of_a_restored_correction_goes_back_with_it() {
    let sandbox = corrected();
    sandbox.run("restore 1.2 memory --yes").ok();
    assert!(sandbox.read("memory/MEMORY.md").contains("- [Note](pilots.md) — a hook\n"));
}

#[test]
fn a_restore_is_logged_and_remembered_until_it_is_undone() {
    let sandbox = corrected();
    let before = tree(&sandbox.path("memory"));
    assert_eq!(sandbox.json("restore 1.2 memory --yes")["change"]["action"], "restore");
    sandbox.run("restore 1.2 memory --yes").fails("taken back already, by change 2");
    sandbox.append("memory/pilots.md", "\nThey carry radios.\n");
    let again = sandbox.json("rewrite memory --plan plan.json --dry-run");
    assert!(!["safe", "review"].contains(&statuses(&again)[1]), "{again}");

    sandbox.replace("memory/pilots.md", "\nThey carry radios.\n", "");
    sandbox.run("undo memory").ok();
    assert_eq!(texts(&sandbox.path("memory")).len(), before.len());
    assert!(sandbox.read("memory/pilots.md").contains("meet on the mole"));
    assert!(!sandbox.read(&format!("{}/rejected.json", sandbox.state_dir())).contains("pilots"));
}

#[test]
fn a_correction_is_taken_back_where_a_later_merge_has_moved_its_line() {
    let sandbox = corrected();
    then(&sandbox, json!({"op": "merge", "sources": ["pilots.md", "works.md"], "target": "port.md"}));
    sandbox.run("restore 1.2 memory --yes").ok();
    assert!(sandbox.read("memory/port.md").contains("Pilots meet on the pier."));
    assert!(!sandbox.has("memory/pilots.md"));
    assert_eq!(sandbox.run("check memory").code, 0);
}

#[test]
fn added_text_is_taken_out_of_the_note_that_it_was_merged_into() {
    let sandbox = corrected();
    then(&sandbox, json!({"op": "merge", "sources": ["gauge.md", "mole.md"], "target": "gauge.md"}));
    sandbox.run("restore 1.3 memory --yes").ok();
    let gauge = sandbox.read("memory/gauge.md");
    assert!(!gauge.contains("The pier is shut"), "{gauge}");
    assert!(sandbox.read("memory/works.md").contains("The pier is shut"));
}

#[test]
fn a_link_that_waited_for_the_added_note_is_left_as_it_was() {
    let sandbox = corrected();
    let text = json!([{"text": "Mind the wet steps."}]);
    then(
        &sandbox,
        json!({"op": "add", "note": "steps.md", "description": "Steps", "body": text, "evidence": ["works.md:7"]}),
    );
    sandbox.append("memory/works.md", "\nSee [[steps]].\n");
    let works = sandbox.read("memory/works.md");
    assert!(sandbox.run("restore 2.1 memory --yes").ok().err.contains("a note that was taken away"));
    assert_eq!(sandbox.read("memory/works.md"), works);
}

#[test]
fn spaces_that_an_editor_left_at_the_ends_of_lines_are_no_clash() {
    let sandbox = corrected();
    sandbox.write("memory/pilots.md", sandbox.read("memory/pilots.md").replace(".\n", ".  \n"));
    sandbox.run("restore 1.2 memory --yes").ok();
    assert!(sandbox.read("memory/pilots.md").ends_with("Pilots meet on the pier.\n\nThey wear yellow.  \n"));
}

#[test]
fn a_later_edit_of_the_same_line_is_named_and_nothing_changes() {
    let sandbox = corrected();
    sandbox.replace("memory/pilots.md", "on the mole", "in the tower");
    let before = tree(&sandbox.path("memory"));
    for command in ["restore 1.2 memory --yes", "restore 1.n1 memory --yes", "undo memory"] {
        sandbox.run(command).fails("pilots.md:7: Pilots meet in the tower.");
        assert!(tree(&sandbox.path("memory")) == before);
    }
    sandbox.run("restore 1.1 memory --yes").ok();
}

#[test]
fn a_note_that_was_archived_since_must_come_back_first() {
    let sandbox = corrected();
    then(&sandbox, json!({"op": "archive", "note": "pilots.md"}));
    sandbox.run("restore 1.2 memory --yes").fails("memdream restore pilots.md");
    sandbox.run("restore pilots.md memory --yes").ok();
    sandbox.run("restore 1.2 memory --yes").ok();
    assert!(sandbox.read("memory/pilots.md").contains("meet on the pier"));
}

#[test]
fn a_new_note_that_has_gained_a_line_stays_with_its_entry() {
    let sandbox = corrected();
    sandbox.append("memory/mole.md", "\nMind the wet steps.\n");
    sandbox.run("restore 1.3 memory --yes").ok();
    let mole = sandbox.read("memory/mole.md");
    assert!(mole.starts_with("---\n") && mole.ends_with("---\n\nMind the wet steps.\n"), "{mole}");
    assert!(sandbox.read("memory/MEMORY.md").contains("(mole.md)"));
}

#[test]
fn a_merged_note_comes_back_with_its_entry_and_links_and_the_merge_stays() {
    let (sandbox, old) = (applied(), harbour());
    let merged = sandbox.read("memory/mooring.md");
    sandbox.run("restore Tides memory --yes").ok();
    for name in ["memory/tides.md", "memory/linker.md"] {
        assert_eq!(sandbox.read(name), old.read(name));
    }
    assert_eq!(sandbox.read("memory/mooring.md"), merged);
    let index = sandbox.read("memory/MEMORY.md");
    assert!(index.contains("(mooring.md)") && index.contains("- [Note](tides.md) — a hook\n"), "{index}");
    assert!(!sandbox.has("memory/berths.md"));
}

#[test]
fn an_archived_note_leaves_the_archive_and_is_not_archived_again() {
    let sandbox = applied();
    sandbox.run("restore archive/dredging-history.md memory --yes").ok();
    assert_eq!(sandbox.read("memory/dredging.md"), harbour().read("memory/dredging.md"));
    assert!(!sandbox.has("memory/archive/dredging-history.md"));
    assert!(!all_text(&sandbox.path("memory")).contains("dredging-history"));
    assert!(sandbox.run("find dredging.md memory").ok().out.contains("2 (restore, "));
    assert_eq!(statuses(&sandbox.operate(super::archive())), ["withheld"]);
}

#[test]
fn with_no_history_an_archived_note_is_rebuilt_from_the_archive() {
    let sandbox = applied();
    fs::remove_dir_all(sandbox.path(&sandbox.state_dir())).unwrap();
    sandbox.run("restore dredging.md memory --yes").ok();
    let note = sandbox.read("memory/dredging.md");
    assert!(note.ends_with("---\n\nThe channel was dredged.\n\nThe spoil went to sea.\n"), "{note}");
    assert!(note.contains("description: "), "{note}");
    assert!(sandbox.read("memory/MEMORY.md").contains("(dredging.md)"));
    sandbox.run("restore tides.md memory --yes").fails("memdream find");
}

#[test]
fn an_earlier_change_is_taken_back_whole_under_a_later_one() {
    let sandbox = applied();
    then(&sandbox, json!({"op": "archive", "note": "linker.md"}));
    sandbox.run("restore 1 memory --yes").ok();
    for name in ["memory/berths.md", "memory/tides.md", "memory/cranes.md", "memory/dredging.md"] {
        assert_eq!(sandbox.read(name), harbour().read(name));
    }
    assert!(!sandbox.has("memory/linker.md"));
    assert_eq!(sandbox.json("check memory")["findings"], json!([]));
}

#[test]
fn without_a_yes_or_with_a_wrong_name_nothing_changes() {
    let sandbox = applied();
    let before = tree(&sandbox.path("memory"));
    for (what, message) in [
        ("1.1", "--yes"),
        ("7", "there is no change 7"),
        ("1.9", "applied no 1.9"),
        ("1.0", "applied no 1.0"),
        ("1.1.5", "applied no 1.1.5"),
        ("1.n1", "applied no 1.n1"),
        ("cranes.md", "memdream restore 1.2"),
        ("../nothing.md", "no note that memdream took away"),
    ] {
        sandbox.run(&format!("restore {what} memory")).fails(message);
    }
    assert!(tree(&sandbox.path("memory")) == before);
}

#[test]
fn of_several_restores_at_once_one_is_made() {
    let sandbox = applied();
    let start = |_| sandbox.command("restore 1.1 memory --yes -q").stderr(Stdio::null()).spawn().unwrap();
    let children: Vec<_> = (0..8).map(start).collect();
    let codes: Vec<_> = children.into_iter().map(|mut child| child.wait().unwrap().code()).collect();
    assert_eq!(codes.iter().filter(|code| **code == Some(0)).count(), 1, "{codes:?}");
    assert_eq!(sandbox.read("memory/tides.md"), harbour().read("memory/tides.md"));
}

#[test]
fn an_unattended_run_does_not_redo_what_was_restored_even_after_the_note_has_grown() {
    let server = Server::replying(corrections());
    let sandbox = corrected().with_server(&server);
    sandbox.run("restore 1.2 memory --yes").ok();
    sandbox.append("memory/pilots.md", "\nThey carry radios.\n");
    sandbox.append("memory/MEMORY.md", "\nAsk the harbour master first.\n");
    let ran = sandbox.json("auto memory --apply-all");
    assert_eq!(server.calls().len(), 1, "{ran}");
    assert!(sandbox.read("memory/pilots.md").contains("meet on the pier"));
    assert!(!sandbox.read("memory/MEMORY.md").contains("meet on the mole"));
}
