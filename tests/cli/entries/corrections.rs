//! What was overruled leaves the index, and a merged rule stays in it.

use super::folder;
use crate::support::*;

/// The span of the last line of a note.
fn last_line(sandbox: &Sandbox, name: &str) -> String {
    format!("{name}:{}", sandbox.read(&format!("memory/{name}")).lines().count())
}

#[test]
fn a_corrected_value_leaves_every_hook_and_title() {
    for (old, new) in [("1180 Grad", "1240 Grad"), ("Buchenholz", "Propangas")] {
        let line = format!("- [Ofen, {old}](ofen.md) — brennt mit {old}\n");
        let (was, now) = (format!("Der Ofen brennt mit {old}."), format!("Der Ofen brennt jetzt mit {new}."));
        let index = format!("{line}- [Log](log.md) — Wechsel\n- [Hub](hub.md) — Liste\n");
        let sandbox = folder(&index, &[("ofen", &was), ("log", &now), ("hub", line.trim_end())]);
        let edits = json!([{"old": old, "new": new, "evidence": [last_line(&sandbox, "log.md")]}]);
        for listed in [json!([]), json!([{"note": "ofen.md", "hook": format!("Ofen mit {old}")}])] {
            let operations = json!([{"op": "fix", "note": "ofen.md", "edits": edits}]);
            sandbox.apply_plan(json!({"operations": operations, "index": listed}), "");
            let all = all_text(&sandbox.path("out"));
            assert!(!all.contains(old) && sandbox.read("out/hub.md").contains("(ofen.md)"), "{all}");
        }
    }
}

#[test]
fn a_hook_that_a_correction_does_not_touch_stays() {
    let index = "- [Kiln](kiln.md) — before a firing\n- [Log](log.md) — changes\n";
    let sandbox =
        folder(index, &[("kiln", "A firing holds for 20 minutes."), ("log", "A firing now holds for 45 minutes.")]);
    let edits = json!([{"old": "20", "new": "45", "evidence": [last_line(&sandbox, "log.md")]}]);
    sandbox.operate(json!({"op": "fix", "note": "kiln.md", "edits": edits}));
    assert!(sandbox.read("out/kiln.md").contains("45"));
    assert_eq!(sandbox.read("out/MEMORY.md"), index);
}

#[test]
fn hooks_that_the_plan_sets_against_each_other_are_not_joined() {
    let lines = "- [Cracks](a.md) — blame the supplier\n- [Cracks, again](b.md) — it was the draught\n";
    let notes = [("a", "The bowls crack from bad clay."), ("b", "The bowls crack from a draught, not from bad clay.")];
    let sandbox = folder(&format!("{lines}- [Hub](hub.md) — list\n"), &notes);
    sandbox.write("memory/hub.md", lines);
    let spans = [last_line(&sandbox, "a.md"), last_line(&sandbox, "b.md")];
    let mut merge = json!({"op": "merge", "sources": ["a.md", "b.md"], "target": "a.md"});
    sandbox.apply_plan(json!({"operations": [merge], "conflicts": [{"spans": spans, "question": "Why?"}]}), "");
    assert!(!sandbox.read("out/MEMORY.md").contains("supplier") && !sandbox.read("out/hub.md").contains("; "));
    merge["drops"] = json!([{"span": spans[0], "why": "superseded", "evidence": [spans[1]]}]);
    sandbox.operate(merge);
    for list in [sandbox.read("out/MEMORY.md"), sandbox.read("out/hub.md")] {
        assert!(!list.contains("supplier") && list.contains("it was the draught"), "{list}");
    }
}

#[test]
fn a_rule_in_a_note_of_another_type_keeps_its_line_on_later_runs_too() {
    let sandbox =
        folder("- [Kiln](kiln.md) — firing\n- [Ask](ask.md) — ask before ordering\n", &[("kiln", "Fire slowly.")]);
    sandbox.write("memory/ask.md", note("ask", "feedback", "Always ask before you order anything."));
    let operations = json!([{"op": "merge", "sources": ["kiln.md", "ask.md"], "target": "kiln.md"}]);
    sandbox.apply_plan(json!({"operations": operations, "index": [{"note": "kiln.md", "hook": "when firing"}]}), "");
    let rule = "- [Ask](kiln.md) — ask before ordering (feedback)\n";
    assert_eq!(sandbox.read("out/MEMORY.md"), format!("- [Kiln](kiln.md) — when firing\n{rule}"));
    let later = Sandbox::copy_of(&sandbox.path("out"));
    later.apply_plan(json!({"index": [{"note": "kiln.md", "hook": "the kiln"}]}), "");
    assert_eq!(later.read("out/MEMORY.md"), format!("- [Kiln](kiln.md) — the kiln\n{rule}"));
}

#[test]
fn a_hook_is_rescued_whole_and_after_a_reshape_only_to_the_archive() {
    let hook = "only in winter; preheat with burner B-4471";
    let sandbox = folder(&format!("- [Kiln](kiln.md) — {hook}\n"), &[("kiln", "Shelves need a wash.\n\nFire slowly.")]);
    let listed = json!([{"note": "kiln.md", "hook": "firing"}]);
    sandbox.apply_plan(json!({"index": listed}), "");
    assert!(sandbox.read("out/kiln.md").ends_with(&format!("From the index: {hook}\n")));
    let notes =
        json!([{"target": "kiln.md", "description": "Firing", "body": [{"keep": last_line(&sandbox, "kiln.md")}]}]);
    let operations = json!([{"op": "reshape", "sources": ["kiln.md"], "notes": notes}]);
    sandbox.apply_plan(json!({"version": 2, "operations": operations, "index": listed}), "");
    assert!(
        !sandbox.read("out/kiln.md").contains("B-4471") && sandbox.read("out/archive/kiln-history.md").contains(hook)
    );
}

#[test]
fn a_live_note_that_only_a_retired_one_leads_to_gets_an_entry() {
    let notes = [("attic/README", "See [glaze](../glaze.md)."), ("glaze", "Stir well.")];
    let sandbox = folder("- [Attic](attic/README.md) — old\n", &notes);
    sandbox.rewrite("");
    assert!(sandbox.read("out/MEMORY.md").contains("(glaze.md)"));
}
