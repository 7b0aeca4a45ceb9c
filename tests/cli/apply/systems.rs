//! What macOS and Windows do to a folder. The same must hold where letter case counts, and where it does not.

use std::collections::BTreeMap;
use std::fs;

use super::{REWRITE, harbour, merge};
use crate::support::*;

const LITTER: [&str; 4] = [".DS_Store", "._mooring.md", "Thumbs.db", "desktop.ini"];

fn browse(sandbox: &Sandbox, folders: &[&str]) {
    for folder in folders {
        LITTER.iter().for_each(|name| sandbox.write(&format!("{folder}/{name}"), format!("\0\u{5}{folder}")));
    }
}

#[test]
fn what_a_file_manager_leaves_in_a_result_is_no_edit() {
    let sandbox = harbour();
    sandbox.write("memory/.DS_Store", "The live folder's own.");
    browse(&sandbox, &["out"]);
    sandbox.run(REWRITE).ok();
    browse(&sandbox, &["out", "out/archive", "out.report"]);
    sandbox.run(REWRITE).ok();
    browse(&sandbox, &["out", "out/archive"]);
    sandbox.run("review out --accept 1").ok();
    browse(&sandbox, &["out", "out/archive"]);
    assert!(!sandbox.run("apply out --yes").ok().err.contains("by hand"));
    let installed = texts(&sandbox.path("memory"));
    let litter: Vec<_> = installed.iter().filter(|(name, _)| LITTER.iter().any(|one| name.ends_with(one))).collect();
    assert!(litter.len() == 1 && litter[0].1 == "The live folder's own.", "{litter:?}");

    assert_eq!(sandbox.json("discard out")["kept"], json!([]));
    assert!(!sandbox.has("out") && !sandbox.has("out.report"));
    browse(&sandbox, &["memory/archive"]);
    sandbox.run("undo memory").ok();
    assert!(!sandbox.has("memory/archive"));
}

#[test]
fn a_file_manager_s_files_are_no_loss_and_stay_in_a_folder_that_stays() {
    let sandbox = harbour();
    sandbox.write("desk/mine.txt", "Mine.");
    browse(&sandbox, &["desk"]);
    sandbox.run("rewrite memory --out out --report desk").ok();
    browse(&sandbox, &["memory"]);
    sandbox.run("verify memory out").ok();
    assert_eq!(sandbox.json("discard out")["kept"], json!([sandbox.path("desk/mine.txt")]));
    assert_eq!(tree(&sandbox.path("desk")).len(), 1 + LITTER.len());
}

/// Some file systems, such as Wine's, take a rename that changes only letter case for no rename.
fn can_respell(sandbox: &Sandbox) -> bool {
    sandbox.write("probe/a", "");
    fs::rename(sandbox.path("probe/a"), sandbox.path("probe/A")).unwrap();
    tree(&sandbox.path("probe")).contains_key("A")
}

#[track_caller]
fn assert_installed_and_undone(sandbox: &Sandbox) {
    let (before, is_exact) = (tree(&sandbox.path("memory")), can_respell(sandbox));
    let files = |folder: &str| -> BTreeMap<String, String> {
        let files = texts(&sandbox.path(folder)).into_iter();
        files.map(|(name, text)| (if is_exact { name } else { name.to_lowercase() }, text)).collect()
    };
    sandbox.run("apply out --yes").ok();
    assert_eq!(files("memory"), files("out"));
    assert!(!is_exact || sandbox.run("apply out --yes").ok().out.contains("Nothing to do"));
    sandbox.run("undo memory").ok();
    assert!(tree(&sandbox.path("memory")) == before);
}

#[test]
fn an_index_and_an_archive_in_other_letter_case_are_applied_and_undone() {
    let sandbox = harbour();
    let index = sandbox.read("memory/MEMORY.md");
    fs::remove_file(sandbox.path("memory/MEMORY.md")).unwrap();
    sandbox.write("memory/memory.md", index);
    sandbox.write("memory/Archive/old.md", "The ferry once ran at night.\n");
    sandbox.run(REWRITE).ok();
    let copy = texts(&sandbox.path("out"));
    assert!(copy.contains_key("MEMORY.md") && copy.contains_key("Archive/dredging-history.md"), "{:?}", copy.keys());
    assert_installed_and_undone(&sandbox);
}

#[test]
fn a_note_that_was_renamed_in_the_copy_by_letter_case_alone_is_applied_and_undone() {
    let sandbox = harbour();
    sandbox.run(REWRITE).ok();
    for (from, to) in [("linker.md", "x"), ("x", "Linker.md"), ("cranes.md", "x"), ("x", "CRANES.md")] {
        fs::rename(sandbox.path("out").join(from), sandbox.path("out").join(to)).unwrap();
    }
    assert_installed_and_undone(&sandbox);
}

#[test]
fn no_plan_gets_a_name_that_some_system_would_confuse_or_refuse() {
    let sandbox = harbour();
    sandbox.write("memory/cafe\u{301}.md", "The canteen opens at six.\n");
    for target in ["Cranes.md", "CAF\u{c9}.md", "Memory.md", "aux.md", "quay./a.md", "a:b.md"] {
        let mut operation = merge();
        operation["target"] = target.into();
        sandbox.write("plan.json", json!({"operations": [operation]}).to_string());
        assert_eq!(statuses(&sandbox.json(REWRITE)), ["refused"], "{target}");
    }
    let into = |target: &str, notes: [&str; 2]| json!({"op": "merge", "sources": notes, "target": target});
    for (first, second) in [("quay.md", "Quay.md"), ("port/quay.md", "Port/works.md")] {
        let plan = json!([into(first, ["berths.md", "tides.md"]), into(second, ["cranes.md", "dredging.md"])]);
        sandbox.write("plan.json", plan.to_string());
        assert_eq!(statuses(&sandbox.json(REWRITE))[1], "refused", "{second}");
        assert!(sandbox.has(&format!("out/{first}")));
    }
}

#[test]
fn a_history_goes_into_the_archive_s_folder_however_that_is_spelled() {
    let sandbox = harbour();
    sandbox.write("memory/port/ferry.md", "The ferry ran at night.\n");
    sandbox.write("memory/archive/Port/old.md", "The toll was a penny.\n");
    sandbox.operate(json!({"op": "archive", "note": "port/ferry.md"}));
    assert!(texts(&sandbox.path("out")).contains_key("archive/Port/ferry-history.md"));
}

#[test]
fn read_only_notes_are_replaced_removed_and_brought_back_as_they_were() {
    let sandbox = harbour();
    tree(&sandbox.path("memory")).keys().for_each(|name| set_mode(&sandbox.path("memory").join(name), 0o444));
    sandbox.run(REWRITE).ok();
    sandbox.run(REWRITE).ok();
    assert_installed_and_undone(&sandbox);
    sandbox.run("discard out").ok();
    let left = tree(&sandbox.root).into_keys().filter(|name| name.starts_with("out") || name.contains(".memdream-"));
    assert_eq!(left.collect::<Vec<_>>(), [""; 0]);
}
