use std::collections::BTreeMap;
use std::path::Path;

use crate::support::*;

/// How many faulty and how many faithful cases are flagged.
pub fn score(cases: &Path) -> (usize, usize) {
    let mut by_kind: BTreeMap<String, usize> = BTreeMap::new();
    for case in std::fs::read_to_string(cases).unwrap().lines().map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        let sandbox = Sandbox::new::<&str>(&[]);
        for side in ["before", "after"] {
            case[side]
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(name, text)| sandbox.write(&format!("{side}/{name}"), text.as_str().unwrap()));
        }
        *by_kind.entry(case["kind"].as_str().unwrap().into()).or_default() +=
            usize::from(sandbox.run("verify before after").code == 1);
    }
    println!("{}: {by_kind:?}", cases.display());
    let flagged = |faithful: bool| {
        by_kind.iter().filter(|(kind, _)| kind.starts_with("ok-") == faithful).map(|(_, count)| count).sum()
    };
    (flagged(false), flagged(true))
}

#[test]
fn the_labelled_cases_score_as_documented() {
    assert_eq!(score(&fixture("verify/development.jsonl")), (55, 3));
    assert_eq!(score(&fixture("verify/held-out.jsonl")), (27, 0));
}

fn findings(before: &[(&str, &str)], after: &[(&str, &str)]) -> Vec<String> {
    let sandbox = Sandbox::new(before);
    after.iter().for_each(|(name, text)| sandbox.write(&format!("after/{name}"), text));
    let ran = sandbox.run("verify memory after --format json");
    let found = ran.json()["findings"].as_array().unwrap().clone();
    assert_eq!(ran.code, i32::from(found.iter().any(|finding| finding["class"] != "metadata")));
    found
        .iter()
        .map(|finding| {
            format!("{} {} {}:{}", finding["kind"], finding["class"], finding["file"], finding["line"]).replace('"', "")
        })
        .collect()
}

#[test]
fn field_case_18_two_values_that_traded_subjects_are_changed() {
    let before = [("a.md", "staging port 5433\n"), ("b.md", "prod port 5432\n")];
    assert_eq!(
        findings(&before, &[("c.md", "staging port 5432\n\nprod port 5433\n")]),
        ["changed content a.md:1", "changed content b.md:1"]
    );
    let before = [("staging.md", "The port is 5433.\n"), ("prod.md", "The port is 5432.\n")];
    assert_eq!(
        findings(&before, &[("staging.md", "The port is 5432.\n"), ("prod.md", "The port is 5433.\n")]).len(),
        2
    );
}

#[test]
fn the_same_digits_in_another_note_keep_nothing() {
    let lunch = ("lunch.md", "The canteen seats 240 people.\n");
    let found = findings(
        &[("a.md", "Abort the import after 240 retries.\n"), lunch],
        &[("a.md", "Abort the import after some retries.\n"), lunch],
    );
    assert_eq!(found, ["lost content a.md:1"]);
}

#[test]
fn links_reachability_and_facts_of_the_old_index_are_covered() {
    let before = [
        ("MEMORY.md", "- [A](a.md) — since e91fa0c6\n- [B](b.md) — b\n"),
        ("a.md", "See [[b]] and [[later]].\n"),
        ("b.md", "Rotate the logs weekly.\n"),
    ];
    let after = [
        ("MEMORY.md", "- [A](a.md) — a\n"),
        ("a.md", "See [[b]] and [[later]].\n"),
        ("c.md", "Rotate the logs weekly.\n"),
    ];
    assert_eq!(
        findings(&before, &after),
        ["lost content MEMORY.md:1", "broken-link link a.md:1", "unreachable link c.md:1"]
    );
}

#[test]
fn metadata_alone_is_no_failure() {
    assert_eq!(
        findings(&[("a.md", "---\ntype: user\n---\nA.\n")], &[("a.md", "---\ntype: project\n---\nA.\n")]),
        ["changed metadata a.md:2"]
    );
}

#[test]
fn the_judge_is_labelled_and_its_quotes_are_checked() {
    let item = |quote: &str, status: &str, now: &str| json!({"quote": quote, "status": status, "now": now});
    let items = [
        item("wants diffs", "changed", "wants patches"),
        item("uses Emacs", "missing", ""),
        item("works in Helix", "missing", ""),
        item("The user", "kept", ""),
    ];
    let server = Server::replying(json!({"items": items}));
    let sandbox = Sandbox::small().with_server(&server);
    texts(&sandbox.path("memory"))
        .iter()
        .for_each(|(name, text)| sandbox.write(&format!("after/{name}"), text.replace("wants diffs", "wants patches")));
    sandbox.run("verify memory after").ok();
    let judged = sandbox.json("verify memory after --judge");
    assert_eq!(
        (server.calls().len(), &judged["totals"]["content"], &judged["judge"]["discarded"]),
        (1, &json!(1), &json!(2))
    );
    assert!(judged["findings"][0]["found_by"] == "model" && judged["findings"][0]["line"] == 7);
}
