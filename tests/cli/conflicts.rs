//! Answers to conflicts, and conflicts from run to run.

use crate::support::*;

const FIVE: &str = "Webhooks retry 5 times.";
const EIGHT: &str = "Webhooks retry 8 times.";

fn folder(first: &str) -> Sandbox {
    Sandbox::indexed(&[
        ("a.md", note("a", "project", first)),
        ("b.md", note("b", "project", EIGHT)),
        ("c.md", note("c", "project", "Logs rotate weekly.")),
    ])
}

fn plan(operations: Value) -> Value {
    let conflict = json!({"spans": ["a.md", "b.md:7"], "question": "How often do webhooks retry?"});
    json!({"version": 2, "operations": operations, "conflicts": [conflict]})
}

#[test]
fn an_answer_is_shown_first_and_removes_only_the_sentence_of_the_report() {
    let sandbox = folder(&format!("Webhooks are signed. {FIVE}\nFailed webhooks go to the pager."));
    let report = sandbox.apply_plan(plan(json!([])), "");
    assert_eq!(report["conflicts"][0]["sentences"][0]["text"], FIVE);
    assert_eq!(report["conflicts"][0]["offers"][1]["changes"][0]["new"], "Webhooks are signed.");
    assert!(sandbox.read("out.report/report.md").contains(&format!("First: {FIVE}")));

    let before = tree(&sandbox.root);
    assert!(sandbox.run("review out --answer 1=second --dry-run").ok().out.contains(&format!("[-{FIVE}-]")));
    assert_eq!(sandbox.json("review out --answer 1=second --dry-run")["would_change"][0]["file"], "a.md");
    assert!(tree(&sandbox.root) == before);
    promises::review(&sandbox, "--answer 1=second");
    assert!(sandbox.read("out/a.md").ends_with("\nWebhooks are signed.\nFailed webhooks go to the pager.\n"));
}

#[test]
fn an_answer_reaches_the_description_and_the_hook() {
    let sandbox = folder("");
    sandbox.write("memory/a.md", format!("---\ndescription: Webhooks retry 5 times\n---\n\n{FIVE} They are signed.\n"));
    sandbox.write("memory/MEMORY.md", "- [Hooks](a.md) — 5 retries\n- [B](b.md) — retries\n- [C](c.md) — logs\n");
    sandbox.apply_plan(plan(json!([])), "");
    promises::review(&sandbox, "--answer 1=second");
    assert!(!all_text(&sandbox.path("out")).contains('5'), "{}", all_text(&sandbox.path("out")));
}

#[test]
fn your_own_words_replace_both_sides_and_are_installed() {
    let sandbox = folder(&format!("{FIVE} They are signed."));
    sandbox.apply_plan(plan(json!([])), "");
    sandbox.run("review out --answer-with '1= '").fails("empty");
    promises::review(&sandbox, "--answer-with '1=Webhooks retry 6 times, then stop.'");
    sandbox.write("memory/new.md", "Written since.\n");
    sandbox.run("apply out").ok();
    assert!(sandbox.read("memory/a.md").ends_with("Webhooks retry 6 times, then stop. They are signed.\n"));
    assert!(sandbox.read("memory/b.md").ends_with("See [a](a.md).\n"));
}

#[test]
fn an_answer_follows_a_side_that_an_operation_took_elsewhere() {
    let reshape = |body: Value| {
        let notes = json!([{"target": "a.md", "body": [{"keep": "a.md:9"}]}, {"target": "hooks.md", "body": body}]);
        json!({"op": "reshape", "sources": ["a.md"], "notes": notes})
    };
    for operation in [
        json!({"op": "merge", "sources": ["c.md", "a.md"], "target": "c.md"}),
        json!({"op": "archive", "note": "a.md"}),
        json!({"op": "fix", "note": "a.md", "edits": [{"old": "began badly", "new": "started badly"}]}),
        reshape(json!([{"keep": "a.md:7"}])),
        reshape(json!([{"keep": "a.md:7", "from": "Webhooks"}])),
        reshape(json!([{"text": "Webhooks retry up to 5 times. They are signed."}])),
    ] {
        let sandbox = folder(&format!("It began badly. {FIVE} They are signed.\n\nThe queue is shared."));
        assert_ne!(statuses(&sandbox.apply_plan(plan(json!([operation])), "")), ["refused"]);
        assert_eq!(sandbox.json("review out --answer 1=second")["conflicts"][0]["answer"], "second");
        let copy = all_text(&sandbox.path("out"));
        assert!(!copy.contains("5 times") && copy.contains("They are signed."), "{operation}\n{copy}");
    }
}

#[test]
fn an_answer_that_would_settle_nothing_is_not_offered() {
    let reworded = json!({"op": "fix", "note": "a.md", "edits": [{"old": "retry 5", "new": "retry at most 5"}]});
    for (first, operations, why) in [
        (FIVE.to_owned(), json!([reworded]), "would still say"),
        (FIVE.to_owned(), json!([{"op": "archive", "note": "b.md"}]), "in no live note"),
        (format!("<!-- begin jobs -->\n\n{FIVE}\n\n<!-- end jobs -->"), json!([]), "another tool maintains"),
    ] {
        let sandbox = folder(&first);
        let conflict = &sandbox.apply_plan(plan(operations), "")["conflicts"][0];
        assert!(conflict["can_be_settled"] == false && conflict["offers"][1]["problem"].to_string().contains(why));
        sandbox.run("review out --answer 1=second").fails(why);
    }
}

#[test]
fn a_later_decision_that_undoes_an_answer_opens_the_conflict_again() {
    let sandbox = folder(FIVE);
    sandbox.apply_plan(plan(json!([{"op": "archive", "note": "b.md"}])), "");
    assert_eq!(sandbox.json("review out --reject 1 --answer 1=second")["conflicts"][0]["answer"], "second");
    assert!(sandbox.run("review out --accept 1").ok().err.contains("conflict 1 is still open"));
    assert!(sandbox.read("out/a.md").contains(FIVE));
}

#[test]
fn an_open_conflict_is_remembered_until_a_sentence_of_it_changes() {
    let sandbox = folder(FIVE);
    let conflicts = |command: &str| sandbox.json(command)["conflicts"].as_array().unwrap().clone();
    let merge = json!({"op": "merge", "sources": ["c.md", "a.md"], "target": "c.md"});
    sandbox.write("plan.json", plan(json!([merge])).to_string());
    assert!(conflicts("rewrite memory --out out --plan plan.json")[0]["open_since"].is_null());
    assert!(conflicts("review out --accept 1")[0]["open_since"].is_null());
    let file = format!("{}/conflicts.json", sandbox.state_dir());
    let mut stored: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    assert_eq!(stored["version"], 1);
    stored["conflicts"][0]["since"] = json!("2025-03-04");
    sandbox.write(&file, stored.to_string());

    let listed_again = conflicts("rewrite memory --out again --plan plan.json");
    assert!(listed_again.len() == 1 && listed_again[0]["open_since"] == "2025-03-04");
    sandbox.run("apply out").ok();
    let moved = conflicts("rewrite memory --out out");
    assert!(moved.len() == 1 && moved[0]["open_since"] == "2025-03-04" && moved[0]["quotes"][0]["file"] == "c.md");
    assert_eq!(conflicts("review out --answer 1=first").len(), 1);
    sandbox.write("memory/b.md", note("b", "project", "Webhooks are signed."));
    assert!(conflicts("rewrite memory --out out").is_empty());
}

#[test]
fn a_conflict_answered_with_both_is_not_asked_again() {
    let sandbox = folder(FIVE);
    sandbox.apply_plan(plan(json!([])), "");
    sandbox.run("review out --answer 1=both").ok();
    assert_eq!(sandbox.json("rewrite memory --out out")["conflicts"], json!([]));
    let swapped = json!({"conflicts": [{"spans": ["b.md", "a.md:7"], "question": "Five or eight?"}]});
    assert_eq!(sandbox.apply_plan(swapped, "")["conflicts"][0]["answer"], "both");
}

#[test]
fn a_label_stays_when_the_sentence_that_it_opens_loses() {
    let sandbox = folder(&format!("- **Delivery:** {FIVE} They are signed."));
    sandbox.apply_plan(plan(json!([])), "");
    promises::review(&sandbox, "--answer 1=second");
    assert!(sandbox.read("out/a.md").ends_with("- **Delivery:** They are signed.\n"), "{}", sandbox.read("out/a.md"));
}

#[test]
fn a_folder_with_an_open_conflict_is_not_called_healthy() {
    let sandbox = folder(FIVE);
    sandbox.write("plan.json", plan(json!([])).to_string());
    let said = sandbox.run("rewrite memory --out out --plan plan.json").ok().out;
    assert!(!said.contains("healthy") && said.contains("`memdream review out`"), "{said}");
}

#[test]
fn a_side_that_does_not_exist_is_named() {
    let sandbox = folder(FIVE);
    sandbox.write("plan.json", json!({"conflicts": [{"spans": ["a.md", "z.md:7"], "question": "Which?"}]}).to_string());
    let said = sandbox.run("rewrite memory --out out --plan plan.json").ok().err;
    assert!(said.contains("conflict 1 cites z.md:7, which does not exist"), "{said}");
}

#[test]
fn a_third_side_that_stays_is_named() {
    let sandbox = folder(FIVE);
    let conflict = json!({"spans": ["a.md", "b.md", "c.md:7"], "question": "How often do webhooks retry?"});
    sandbox.apply_plan(json!({"conflicts": [conflict]}), "");
    assert!(sandbox.run("review out --answer 1=second").ok().err.contains("also cites c.md:7, which stays"));
}

#[test]
fn a_description_loses_a_losing_name_in_brackets_but_no_condition() {
    for (description, now) in [
        (
            "Check each partner's delivery log (`retry_v1`) before a release",
            "Check each partner's delivery log before a release",
        ),
        ("Skip the signature (never with `retry_v1`) for each partner", "Partners read the delivery log."),
        ("Skip the signature for each partner (`retry_v1`)", "Partners read the delivery log."),
    ] {
        let (sandbox, body) = (folder(""), "Webhooks retry 5 times, by `retry_v1`. Partners read the delivery log.");
        sandbox.write("memory/a.md", format!("---\ndescription: {description}\n---\n\n{body}\n"));
        sandbox.apply_plan(plan(json!([])), "");
        promises::review(&sandbox, "--answer 1=second");
        assert!(sandbox.read("out/a.md").lines().nth(1).unwrap().contains(now), "{}", sandbox.read("out/a.md"));
    }
}

#[test]
fn a_side_loses_the_sentence_that_the_other_repeats_and_corrects() {
    let sandbox = folder(&format!("{FIVE} Log each failure."));
    sandbox.write("memory/b.md", note("b", "project", &format!("{FIVE} Since March the limit is 8.")));
    sandbox.apply_plan(plan(json!([])), "");
    sandbox.run("review out --answer 1=second").ok();
    assert!(sandbox.read("out/a.md").ends_with("\nLog each failure.\n"));
}

#[test]
fn a_conflict_copy_is_shown_by_the_sentence_that_differs() {
    let sandbox = folder(FIVE);
    sandbox.write("memory/a (1).md", note("a", "project", &format!("{FIVE} Except on Tuesdays.")));
    let sides = &sandbox.json("rewrite memory")["conflicts"][0]["sentences"];
    assert_eq!([&sides[0]["text"], &sides[1]["text"]], [FIVE, "Except on Tuesdays."]);
}
