//! A result that nobody looks at says what the folder said.

use serde_json::json;

use super::{ARCHIVE_LINE, LIST, folder};
use crate::support::*;

const KILN: &str = "- [Kiln](kiln.md) — firing\n";
const VENT: &str = "- [Vent](vent.md) — prop the lid\n";

fn studio(index: &str, vent: &str, other: &str) -> Sandbox {
    folder(index, &[("kiln", "Fire slowly."), ("vent", vent), ("clay", other)])
}

/// Merges the vent into the kiln, and returns the status of that.
fn merged(sandbox: &Sandbox, flags: &str) -> String {
    let operations = json!([{"op": "merge", "sources": ["kiln.md", "vent.md"], "target": "kiln.md"}]);
    statuses(&sandbox.apply_plan(json!({"operations": operations}), flags))[0].to_owned()
}

#[test]
fn entries_under_different_headings_keep_their_lines_and_the_note_names_one_that_limits() {
    for (over, heading, status) in [
        ("## Airflow", "Airflow", "safe"),
        ("## Deprecated, do not use", "Deprecated, do not use", "review"),
        ("### Staging", "Staging", "review"),
        ("**Nur im Winter:**", "Nur im Winter", "review"),
    ] {
        let sandbox = studio(&format!("## Heat\n{KILN}\n{over}\n{VENT}"), "Prop the lid.", "Wedge twice.");
        assert_eq!(merged(&sandbox, ""), status, "{over}");
        let lines = format!("## Heat\n{KILN}\n{over}\n- [Vent](kiln.md) — prop the lid\n");
        assert!(sandbox.read("out/MEMORY.md").starts_with(&lines), "{over}");
        let says_which = sandbox.read("out/kiln.md").contains(&format!("“Vent” stood under “{heading}”"));
        assert_eq!(says_which, status == "review", "{over}");
    }
}

#[test]
fn a_merge_is_safe_unless_it_widens_a_statement_or_renames_a_common_name() {
    for (vent, other, status) in [
        ("Prop the lid.", "Wedge twice. See [[vent]] and [[kiln]].", "safe"),
        ("Prop the lid. This file lists the steps.", "The wrong clay cracks. See [[vent]].", "safe"),
        ("Prop the lid.", "- vent.md — air\n- kiln.md — heat", "safe"),
        ("Prop the lid.", "In the supplier's repository, edit vent.md first.", "withheld"),
        ("Prop the lid.", "Their manual is `vent.md`.", "withheld"),
        ("Prop the lid.", "What [[vent]] says is wrong.", "withheld"),
        ("Prop the lid.", "[The kiln](kiln.md) ist veraltet.", "withheld"),
        ("Prop the lid.", "I once wrote [[vent]]. Ignore that note.", "withheld"),
        ("Prop the lid.\n\nDelete this note when the fan is back.", "Wedge twice.", "withheld"),
        ("Prop the lid.\n\nEsta nota solo vale en verano.", "Wedge twice.", "withheld"),
        ("OBSOLETE: prop the lid.", "Wedge twice.", "withheld"),
    ] {
        let sandbox = studio(&format!("{KILN}{VENT}- [Clay](clay.md) — wedging\n"), vent, other);
        assert_eq!(merged(&sandbox, "--safe-only"), status, "{vent} / {other}");
    }
}

#[test]
fn a_merge_is_not_safe_if_a_rule_of_the_user_sends_the_agent_to_one_of_its_notes() {
    for (kind, status) in [("feedback", "withheld"), ("project", "safe")] {
        let sandbox = studio(&format!("{KILN}{VENT}- [Clay](clay.md) — wedging\n"), "Prop the lid.", "");
        sandbox.write("memory/clay.md", note("clay", kind, "Start each day from the steps in kiln.md"));
        assert_eq!(merged(&sandbox, "--safe-only"), status, "{kind}");
    }
}

#[test]
fn each_joined_description_and_hook_stays_with_its_subject() {
    let sandbox = studio(&format!("{KILN}- [Vent](vent.md) — only in winter\n"), "", "Wedge twice.");
    sandbox.write("memory/kiln.md", "---\nname: kiln\ndescription: Never leave a firing alone\n---\nFire slowly.\n");
    sandbox.write("memory/vent.md", "---\nname: vent\ndescription: FIXED by the new fan\n---\nIt stuck.\n");
    assert_eq!(merged(&sandbox, "--safe-only"), "safe");
    assert!(sandbox.read("out/kiln.md").contains("Kiln: Never leave a firing alone. Vent: FIXED by the new fan"));
    assert!(sandbox.read("out/MEMORY.md").contains("firing; Vent: only in winter"));
}

#[test]
fn an_unlisted_note_that_was_taken_back_goes_on_the_list_of_the_archive() {
    let comment = format!("<!-- {} -->\n", VENT.trim_end());
    for (hidden, front, vent) in [
        ("", "", "RETRACTED: prop the lid."),
        ("", "", "# Vent\n\n> **Update 2025-03-04: obsolete.**\n\nProp the lid."),
        ("", "", "This note is superseded by the manual.\n\nProp the lid."),
        ("", "", "Veraltet seit März. Deckel anheben."),
        ("", "", "【廃止】蓋を開ける。"),
        (comment.as_str(), "", "Prop the lid."),
        ("", "supersedes: vent\n", "Prop the lid."),
        ("", "Replaces: [vent.md]\n", "Prop the lid."),
    ] {
        let sandbox = folder(&format!("{KILN}{hidden}"), &[("kiln", "Fire slowly."), ("vent", vent)]);
        sandbox.write("memory/fan.md", format!("---\nname: fan\n{front}---\nRun the fan.\n"));
        sandbox.rewrite("--provider offline");
        let index = sandbox.read("out/MEMORY.md").replace(&comment, "");
        assert!(!index.contains("vent"), "{front}{vent}");
        assert!(index.contains(ARCHIVE_LINE) && sandbox.read(LIST).contains("(../vent.md)"), "{vent}");
    }
    for vent in ["Deprecated glazes craze.", "Superseded in part. Prop the lid.", "Obsolete-looking vents work."] {
        let sandbox = folder(KILN, &[("kiln", "Fire slowly."), ("vent", vent)]);
        sandbox.rewrite("--provider offline");
        assert!(sandbox.read("out/MEMORY.md").contains("(vent.md)"), "{vent}");
    }
}

#[test]
fn a_new_entry_has_all_of_a_description_or_none_of_it() {
    for (times, is_whole) in [(4, true), (9, false)] {
        let description =
            format!("{}but just for test tiles", "Open the lid early and let it cool fast, ".repeat(times));
        let sandbox = folder(KILN, &[("kiln", "Fire slowly.")]);
        sandbox.write("memory/vent.md", format!("---\nname: vent\ndescription: {description}\n---\nOpen it.\n"));
        sandbox.rewrite("--provider offline");
        let hook = if is_whole { format!(" — {description}") } else { String::new() };
        assert_eq!(sandbox.read("out/MEMORY.md"), format!("{KILN}- [Vent](vent.md){hook}\n"));
    }
}
