//! What was overruled stays gone, opposites are not joined unseen, and the same words need not be the same note.

use crate::support::*;

/// Its body starts in line 7.
fn labelled(name: &str, description: &str, kind: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\ntype: {kind}\n---\n\n{body}\n")
}

fn pair(one: &str, other: &str) -> Sandbox {
    Sandbox::indexed(&[("a.md", note("a", "project", one)), ("b.md", note("b", "project", other))])
}

fn merge(extra: Value) -> Value {
    let mut merge = json!({"op": "merge", "sources": ["a.md", "b.md"], "target": "a.md"});
    merge.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    merge
}

fn plan(operation: Value) -> Value {
    json!({"version": 2, "operations": [operation]})
}

#[test]
fn a_corrected_value_leaves_the_description_name_and_title_in_every_operation() {
    let edits = json!([{"old": "at 980 degrees", "new": "at 1040 degrees", "evidence": ["log.md:7"]}]);
    let whole = json!([{"keep": "a.md"}, {"keep": "b.md"}]);
    let operations = [
        json!({"op": "fix", "note": "a.md", "edits": edits}),
        merge(json!({"edits": edits})),
        json!({"op": "reshape", "sources": ["a.md", "b.md"], "notes": [{"target": "a.md", "body": whole}], "edits": edits}),
    ];
    in_parallel(operations, |operation| {
        let body = "# Kiln at 980\n\nThe kiln fires bisque at 980 degrees.";
        let sandbox = Sandbox::indexed(&[
            ("a.md", labelled("kiln-980", "Bisque at 980 degrees; shelves are fragile", "project", body)),
            ("b.md", note("b", "project", "Glaze dries overnight.")),
            ("log.md", note("log", "project", "The kiln now fires bisque at 1040 degrees.\n\nSee [[kiln-980]].")),
        ]);
        assert_eq!(statuses(&sandbox.apply_plan(plan(operation), "")), ["review"]);
        let text = sandbox.read("out/a.md");
        assert!(!text.contains("980") && text.contains("Bisque at 1040 degrees; shelves are fragile"), "{text}");
        assert!(text.contains("name: kiln-1040") && text.contains("# Kiln at 1040"), "{text}");
        assert!(!sandbox.read("out/log.md").contains("[[kiln-980]]"));
    });
}

#[test]
fn joined_descriptions_lose_the_side_that_was_overruled() {
    let sandbox = Sandbox::indexed(&[
        ("a.md", labelled("a", "Die Heizung ist schuld", "project", "Die Risse im Ton kommen von der Heizung.")),
        ("b.md", labelled("b", "Risse durch Zugluft", "project", "Die Risse im Ton kommen von der Zugluft.")),
    ]);
    let drops = json!([{"span": "a.md:7", "why": "superseded", "evidence": ["b.md:7"]}]);
    sandbox.operate(merge(json!({"body": [{"keep": "b.md"}], "drops": drops})));
    let text = sandbox.read("out/a.md");
    assert!(!text.contains("Heizung") && text.contains("Risse durch Zugluft"), "{text}");
}

#[test]
fn a_deleted_repeat_brings_no_old_value_into_its_successor() {
    let body = "The kiln fires bisque at 1040 degrees.";
    let sandbox = Sandbox::indexed(&[
        ("a.md", note("a", "project", body)),
        ("b.md", labelled("b", "The kiln fires bisque at 980 degrees; log in firings.csv", "project", body)),
    ]);
    sandbox.operate(json!({"op": "delete", "note": "b.md", "why": "duplicate", "evidence": ["a.md"]}));
    let text = sandbox.read("out/a.md");
    assert!(!text.contains("980") && text.contains("firings.csv"), "{text}");
    assert!(!sandbox.has("out/b.md") && all_text(&sandbox.path("out/archive")).contains("980"));
}

#[test]
fn safe_only_withholds_a_disputed_merge_and_accepting_it_applies_the_plans_version() {
    let (old, new) = ("Water the ferns daily.", "The ferns rotted, so leave them dry for a week.");
    let drops = json!([{"span": "a.md:7", "why": "superseded", "evidence": ["b.md:7"]}]);
    let edits = json!([{"old": "daily", "new": "weekly", "evidence": ["b.md:7"]}]);
    let conflicts = json!([{"spans": ["a.md:7", "b.md:7"], "question": "How often?"}]);
    let sandbox = pair(old, new);
    for disputed in [
        json!({"operations": [merge(json!({}))], "conflicts": conflicts}),
        plan(merge(json!({"edits": edits}))),
        plan(merge(json!({"body": [{"keep": "b.md"}], "drops": drops}))),
    ] {
        assert_eq!(statuses(&sandbox.apply_plan(disputed, "--safe-only")), ["withheld"]);
        assert!(sandbox.has("out/b.md"));
    }
    sandbox.run("review out --accept 1").ok();
    assert!(!sandbox.read("out/a.md").contains(old) && sandbox.read("out/a.md").contains(new));
}

#[test]
fn a_whole_join_of_opposites_is_never_safe() {
    let opposed = pair("Always mist the ferns at noon.", "Never mist the ferns at noon.");
    assert_eq!(statuses(&opposed.operate(merge(json!({})))), ["review"]);
    let unproven = merge(json!({"drops": [{"span": "a.md:7", "why": "superseded", "evidence": ["MEMORY.md:1"]}]}));
    assert_eq!(statuses(&pair("Mist the ferns.", "Repot in spring.").operate(unproven)), ["review"]);
    assert_eq!(statuses(&pair("Mist the ferns.", "Repot in spring.").operate(merge(json!({})))), ["safe"]);
}

#[test]
fn an_overruled_line_excuses_only_its_own_repeats() {
    let sandbox = pair(
        "Mist the ferns at noon.\n\nThe lamp timer runs 14 hours.",
        "Never mist the ferns at noon.\n\nThe lamp timer runs 10 hours.\n\nThe lamp timer runs for 10 hours.",
    );
    let drops = json!([{"span": "b.md:7", "why": "duplicate"}, {"span": "b.md:11", "why": "duplicate"},
        {"span": "b.md:9", "why": "superseded", "evidence": ["a.md:9"]}]);
    sandbox.operate(merge(json!({"body": [{"keep": "a.md"}], "drops": drops})));
    let text = sandbox.read("out/a.md");
    assert!(text.contains("Never mist") && !text.contains("10 hours"), "{text}");
}

#[test]
fn a_corrected_line_of_the_evidence_still_contradicts_a_deleted_note() {
    let sandbox = pair("Mist the ferns at noon. The lamp is dim.\n\nFerns like mist.", "Never mist the ferns at noon.");
    let fix = json!({"op": "fix", "note": "a.md", "edits": [{"old": "dim", "new": "faint"}]});
    let delete = json!({"op": "delete", "note": "b.md", "why": "duplicate", "evidence": ["a.md"]});
    assert_eq!(statuses(&sandbox.apply_plan(json!({"operations": [fix, delete]}), "")), ["review", "refused"]);
}

#[test]
fn what_the_user_said_changes_only_with_evidence_or_their_word() {
    let (rule, opposite) = ("Never prune the roses in autumn.", "Prune the roses in autumn.");
    let fix = |old: &str, new: &str| json!({"op": "fix", "note": "a.md", "edits": [{"old": old, "new": new}]});
    let drops = json!([{"span": "a.md:7", "why": "reworded"}]);
    let reshape = |text: &str| json!({"op": "reshape", "sources": ["a.md"], "notes": [{"target": "a.md", "body": [{"text": text}]}]});
    let cases = [
        (fix(rule, opposite), "withheld"),
        (fix("autumn", "spring"), "withheld"),
        (merge(json!({"body": [{"text": opposite}, {"keep": "a.md:9"}], "drops": drops})), "withheld"),
        (reshape(opposite), "withheld"),
        (json!({"op": "fix", "note": "a.md", "description": opposite}), "withheld"),
        (fix("yesterday", "on 2026-11-02"), "review"),
        (reshape("Never prune roses in autumn."), "review"),
        (json!({"op": "fix", "note": "a.md", "description": "When to cut back the garden"}), "review"),
    ];
    in_parallel(cases, |(operation, status)| {
        let text = format!(
            "---\nname: a\ntype: feedback\nmodified: 2026-11-03\n---\n\n{rule}\n\nFrost killed a bush yesterday.\n"
        );
        let sandbox = Sandbox::indexed(&[("a.md", text), ("b.md", note("b", "project", "Mulch is cheap."))]);
        assert_eq!(statuses(&sandbox.apply_plan(plan(operation.clone()), "")), [status], "{operation}");
    });
}

#[test]
fn one_body_on_two_subjects_is_no_duplicate() {
    let body = "Feed it twice a day, and keep the water fresh.";
    let cases = [
        (["a", "Care of the parrot"], ["b", "Care of the tortoise"], true),
        (["feed-parrot", "Daily care"], ["feed-tortoise", "Daily care"], true),
        (["a", "오리 돌보기"], ["b", "거북 돌보기"], true),
        (["feeding", "Daily care"], ["pet-routine", "Daily care"], false),
    ];
    in_parallel(cases, |([name, about], [other_name, other_about], are_two)| {
        let sandbox = Sandbox::indexed(&[
            ("a.md", labelled(name, about, "project", body)),
            ("b.md", labelled(other_name, other_about, "project", body)),
        ]);
        sandbox.rewrite("--provider offline");
        assert_eq!(sandbox.has("out/b.md"), are_two, "{name} {about}");
        sandbox.operate(json!({"op": "delete", "note": "b.md", "why": "duplicate", "evidence": ["a.md"]}));
        assert_eq!(sandbox.has("out/b.md"), are_two, "{name} {about}");
        sandbox.operate(merge(json!({"body": [{"keep": "a.md"}], "drops": [{"span": "b.md", "why": "duplicate"}]})));
        assert_eq!(sandbox.read("out/a.md").matches(body).count(), 1 + usize::from(are_two), "{name} {about}");
    });
}

#[test]
fn combined_frontmatter_keeps_each_item_one_old_name_and_the_latest_date() {
    let cases = [
        ("who: ['Diaz, Al', it's me]", "who:\n  - Roy, Bo", r#"who: ["Diaz, Al", "it's me", "Roy, Bo"]"#),
        (r#"who: ["a \" b, c"]"#, "who: ['O''Day, Cy']", r#"who: ["a \" b, c", "O'Day, Cy"]"#),
        ("who: [{id: 1, to: x}]", "who: [y]", "who: [{id: 1, to: x}]\nwho_2: [y]"),
        ("modified: March 3, 2025", "modified: 2026-01-09", "modified: 2026-01-09"),
        ("modified: 2026-01-09T23:00:00+09:00", "modified: 2026-01-09T15:00:00Z", "modified: 2026-01-09T15:00:00Z"),
        ("merged_from: [old_name]", "merged_from: [old-name]", "merged_from: [old_name, b]"),
    ];
    in_parallel(cases, |(one, other, combined)| {
        let sandbox = Sandbox::indexed(&[
            ("a.md", format!("---\n{one}\n---\nMist the ferns.\n")),
            ("b.md", format!("---\n{other}\n---\nRepot in spring.\n")),
        ]);
        sandbox.operate(merge(json!({})));
        assert!(sandbox.read("out/a.md").contains(combined), "{}", sandbox.read("out/a.md"));
    });
}
