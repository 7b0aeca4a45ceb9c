//! What becomes of old entries and hooks, and the list of the archive.

mod corrections;
mod meaning;
mod tools;

use serde_json::json;

use crate::support::*;

const LIST: &str = "out/archive/archived-notes.md";
const ARCHIVE_LINE: &str = "- [Archive](archive/archived-notes.md) — history, not current\n";

fn folder(index: &str, notes: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(&[("MEMORY.md", index)]);
    for (name, body) in notes {
        sandbox.write(&format!("memory/{name}.md"), note(name, "project", body));
    }
    sandbox
}

#[test]
fn an_archived_note_gives_its_entry_to_the_list_even_if_the_plan_lists_it() {
    let index = "- [Kiln](kiln.md) — firing\n- [Move](move.md) — done on 2025-03-04\n";
    let sandbox = folder(index, &[("kiln", "Fire slowly."), ("move", "The studio moved.")]);
    let operations = json!([{"op": "archive", "note": "move.md"}]);
    let listed = json!([{"note": "move.md", "hook": "the move"}]);
    sandbox.apply_plan(json!({"version": 2, "operations": operations, "index": listed}), "");
    assert_eq!(sandbox.read("out/MEMORY.md"), format!("- [Kiln](kiln.md) — firing\n{ARCHIVE_LINE}"));
    assert!(sandbox.read(LIST).ends_with("\n\n- [Move](move-history.md) — done on 2025-03-04\n"));
}

#[test]
fn the_users_retired_notes_are_listed_only_if_they_had_an_entry() {
    let index = "- [Kiln](kiln.md) — firing\n- [Gas](gas.md) — the old kiln\n- [Attic](attic/README.md) — old\n";
    let sandbox =
        folder(index, &[("kiln", "Fire slowly."), ("attic/README", "See [wood](wood.md)."), ("attic/wood", "Ash.")]);
    let retired = "---\nname: gas\nstatus: superseded\n---\nLight the burner.\n";
    sandbox.write("memory/gas.md", retired);
    sandbox.rewrite("--provider offline");
    assert_eq!(sandbox.read("out/MEMORY.md"), index.replace("- [Gas](gas.md) — the old kiln\n", "") + ARCHIVE_LINE);
    assert!(sandbox.read(LIST).ends_with("notes\n\n- [Gas](../gas.md) — the old kiln\n"));
    assert_eq!(sandbox.read("out/gas.md"), retired);
}

#[test]
fn each_part_of_a_split_is_listed_under_its_source() {
    let index = "- [Kiln](kiln.md) — firing\n- [Clay](clay.md) — wedging\n";
    let body = "Fire slowly.\n\nGlaze melts at 1220 degrees.\n\nShelves need a wash.";
    let sandbox = folder(index, &[("kiln", body), ("clay", "Wedge twice.")]);
    let first = sandbox.read("memory/kiln.md").lines().position(|line| line == "Fire slowly.").unwrap() + 1;
    let part = |target: &str, description: &str, at: usize| json!({"target": target, "description": description, "body": [{"keep": format!("kiln.md:{}", first + at)}]});
    let notes = [part("kiln.md", "Firing", 0), part("glaze.md", "Glazing", 2), part("shelves.md", "Shelf care", 4)];
    let operations = json!([{"op": "reshape", "sources": ["kiln.md"], "notes": notes}]);
    let listed = json!([{"note": "glaze.md", "hook": "melts at 1220"}]);
    let report = sandbox.apply_plan(json!({"version": 2, "operations": operations, "index": listed}), "");
    let parts = "- [Glaze](glaze.md) — melts at 1220\n- [Shelves](shelves.md) — Shelf care\n- [Clay]";
    assert_eq!(sandbox.read("out/MEMORY.md"), index.replace("- [Clay]", parts));
    assert!(!report.to_string().contains("borrowed"));
}

#[test]
fn a_repeated_line_stands_once_unless_its_place_gives_it_another_meaning() {
    let once = "- [Kiln](kiln.md) — firing\n- Wear gloves\n";
    let elsewhere = "\nBisque:\n- Open the vent\n\nGlaze:\n- Open the vent\n\n## Guests\n- Wear gloves\n";
    let sandbox = folder(&format!("{once}{once}* Wear  gloves\n{elsewhere}"), &[("kiln", "Fire slowly.")]);
    sandbox.rewrite("--provider offline");
    assert_eq!(sandbox.read("out/MEMORY.md"), format!("{once}{elsewhere}"));
}

#[test]
fn a_refused_fix_keeps_its_hook_unless_the_hook_states_it() {
    for (hook, expected) in [("before loading shelves", "before loading shelves"), ("fire it with propane", "firing")] {
        let notes = [("kiln", "The kiln burns wood. Load the shelves from the back.")];
        let sandbox = folder("- [Kiln](kiln.md) — firing\n", &notes);
        let edits = json!([{"old": "burns wood", "new": "burns propane at 35 psi"}]);
        let operations = json!([{"op": "fix", "note": "kiln.md", "edits": edits}]);
        let report =
            sandbox.apply_plan(json!({"operations": operations, "index": [{"note": "kiln.md", "hook": hook}]}), "");
        assert_eq!(statuses(&report)[0], "refused");
        assert_eq!(sandbox.read("out/MEMORY.md"), format!("- [Kiln](kiln.md) — {expected}\n"));
    }
}

fn rehooked(old: &str, body: &str) -> Sandbox {
    let sandbox = folder(&format!("- [Kiln](kiln.md) — {old}\n"), &[("kiln", body)]);
    sandbox.apply_plan(json!({"index": [{"note": "kiln.md", "hook": "firing"}]}), "");
    sandbox
}

#[test]
fn an_old_hook_enters_its_note_only_as_news_that_fit() {
    let news = "the spare thermocouple is part TC-4471";
    assert!(rehooked(news, "Fire slowly.").read("out/kiln.md").ends_with(&format!("From the index: {news}\n")));
    let full = "Fire slowly. ".repeat((4080 - note("kiln", "project", "").len()) / 13);
    for (old, body) in [
        ("log every firing in kiln/firings.csv", "Log every firing in firings.csv, in the kiln folder."),
        ("the bisque firing holds for 20 minutes", "The bisque firing holds for 45 minutes."),
        (news, full.trim_end()),
    ] {
        let sandbox = rehooked(old, body);
        assert_eq!(sandbox.read("out/kiln.md"), sandbox.read("memory/kiln.md"));
        assert!(sandbox.read("out/archive/kiln-history.md").contains(old));
        assert!(sandbox.read("out/MEMORY.md").ends_with(ARCHIVE_LINE));
        let modified = |path: &str| sandbox.path(path).metadata().unwrap().modified().unwrap();
        assert_eq!(modified("out/archive/kiln-history.md"), modified("memory/kiln.md"));
    }
}

#[test]
fn an_old_description_that_the_note_spells_otherwise_is_archived() {
    let old = "---\nname: kiln\ndescription: Log firings in kiln/firings.csv\n---\nLog firings in the kiln folder, in firings.csv.\n";
    let sandbox = Sandbox::indexed(&[("kiln.md", old.to_owned())]);
    sandbox.operate(json!({"op": "fix", "note": "kiln.md", "description": "Where to log"}));
    assert!(!sandbox.read("out/kiln.md").contains("From an earlier"));
    assert!(
        sandbox.read("out/archive/kiln-history.md").contains("Its description was: Log firings in kiln/firings.csv")
    );
}

#[test]
fn a_line_that_leads_out_of_the_folder_takes_a_new_hook_and_loses_no_fact() {
    let index = "- [Kiln](kiln.md) — firing\n- [Orders](../docs/orders.md) — all that is due by 2025-06-01\n";
    let sandbox = folder(index, &[("kiln", "Fire slowly.")]);
    sandbox.apply_plan(json!({"index": [{"note": "../docs/orders.md", "hook": "when planning"}]}), "");
    assert!(sandbox.read("out/MEMORY.md").contains("- [Orders](../docs/orders.md) — when planning\n"));
    assert!(
        sandbox
            .read("out/archive/MEMORY-history.md")
            .contains("(../../docs/orders.md) — all that is due by 2025-06-01")
    );
}

fn cut(hook: &str, body: &str) -> Sandbox {
    let names: Vec<String> = (0..12).map(|number| format!("kiln{number}")).collect();
    let index: String = names.iter().map(|name| format!("- [Kiln]({name}.md) — {hook}\n")).collect();
    let sandbox = folder(&index, &names.iter().map(|name| (name.as_str(), body)).collect::<Vec<_>>());
    sandbox.apply_plan(json!({}), "--limit-size 700");
    assert!(!sandbox.read("out/MEMORY.md").contains(&format!("kiln0.md) — {hook}")));
    sandbox
}

#[test]
fn the_index_has_room_for_the_archive_that_its_own_cut_hooks_need() {
    let hook = "the bisque firing holds for 20 minutes";
    let sandbox = cut(hook, "The bisque firing holds for 45 minutes.");
    assert!(sandbox.read("out/archive/kiln0-history.md").contains(hook));
    assert!(sandbox.read("out/MEMORY.md").contains("archive/archived-notes.md"));
    assert!(!all_text(&sandbox.path("out")).contains("From the index"));
}

#[test]
fn a_cut_hook_that_holds_is_never_called_history() {
    let body = "Never shut the vent in the first hour. Log every firing in firings.csv, in the kiln folder.";
    for (hook, is_needed) in [
        ("in the first hour, never shut the vent", false),
        ("log every firing in kiln/firings.csv", true),
        ("ask Mara before borrowing the tall shelves", true),
    ] {
        let sandbox = cut(hook, body);
        assert!(!sandbox.has("out/archive"), "{hook}");
        assert_eq!(sandbox.read("out/kiln0.md").contains(hook), is_needed, "{hook}");
    }
}
