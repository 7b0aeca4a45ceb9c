//! `auto --apply-all`: what it installs, and what becomes of the rest.

use crate::support::*;

const TABS: &str = "Always indent with tabs.";

/// A project whose model answers with `plans` in turn, and then with empty ones. Any changed note makes a new day.
struct Days {
    sandbox: Sandbox,
    server: Server,
    memory: String,
}

impl Days {
    fn new(plans: &[Value]) -> Self {
        let plans = plans.to_vec();
        let server =
            Server::new(move |request| Response::message(request, plans.get(request.number).unwrap_or(&json!({}))));
        let news = "The user now indents with spaces.\n\nThe oven is now preheated for 55 minutes.\n\nThe user now works in Zed.";
        let sandbox = Sandbox::indexed(&[
            ("till.md", note("till", "project", "The till is counted at closing.")),
            ("indent.md", note("indent", "feedback", &format!("{TABS}\n\nLines end without a semicolon."))),
            ("editor.md", note("editor", "user", "The user works in Helix.")),
            ("oven.md", note("oven", "project", "The oven is preheated for 40 minutes.")),
            ("news.md", note("news", "project", news)),
            ("van.md", note("van", "project", "The van is loaded at dawn.")),
        ]);
        sandbox.config("[auto]\nhours_between_paid_runs = 0\nchanged_notes = 1");
        Self { memory: sandbox.make_it_the_projects(), sandbox: sandbox.with_server(&server), server }
    }

    fn run(&self) -> Value {
        self.sandbox.run("auto --apply-all --no-cache --format json").ok().json()
    }

    fn next_day(&self, note: &str, line: &str) -> Value {
        self.append(note, line);
        self.run()
    }

    fn append(&self, note: &str, line: &str) {
        self.sandbox.append(&format!("{}/{note}", self.memory), &format!("\n{line}\n"));
    }

    fn read(&self, note: &str) -> String {
        self.sandbox.read(&format!("{}/{note}", self.memory))
    }

    fn status(&self) -> String {
        self.sandbox.run("status").ok().out
    }

    fn decisions(&self) -> Value {
        self.sandbox.json("status")["waiting"][0]["to_review"].clone()
    }

    fn review_and_apply(&self, choices: &str) {
        self.sandbox.run(&format!("review {choices}")).ok();
        self.sandbox.run("apply --yes").ok();
    }

    fn told(&self) -> Value {
        let ran = Ran::of(&mut self.sandbox.command("hook session-start"), "").ok();
        serde_json::from_str::<Value>(&ran.out).unwrap_or_default()["systemMessage"].clone()
    }
}

fn plan(operations: &[Value]) -> Value {
    json!({"version": 3, "operations": operations})
}

fn fix(note: &str, old: &str, new: &str, evidence: &str) -> Value {
    json!({"op": "fix", "note": note, "edits": [{"old": old, "new": new, "evidence": [evidence]}]})
}

fn spaces() -> Value {
    fix("indent.md", "tabs", "spaces", "news.md:7")
}

fn zed() -> Value {
    fix("editor.md", "Helix", "Zed", "news.md:11")
}

fn oven() -> Value {
    fix("oven.md", "40", "55", "news.md:9")
}

#[test]
fn a_reversal_held_on_day_one_is_applied_on_day_three_although_its_evidence_has_moved() {
    let merge = json!({"op": "merge", "sources": ["till.md", "news.md"], "target": "till.md"});
    let mut first = plan(&[spaces(), oven(), merge]);
    first["index"] = json!([{"section": "Rules", "note": "indent.md", "title": "Indent", "hook": "use spaces"}]);
    let days = Days::new(&[first, plan(&[fix("van.md", "dawn", "noon", "van.md:9")])]);
    assert_eq!(days.run()["change"]["id"], 1);
    assert!(days.read("oven.md").contains("55 minutes"));
    assert_eq!(days.next_day("van.md", "From now on, noon.")["change"]["id"], 2);
    assert!(days.next_day("till.md", "Coins lie in the safe.")["change"].is_null());
    days.append("till.md", "Notes lie under the tray.");
    assert!(days.read("indent.md").contains(TABS));
    assert!(!days.read("MEMORY.md").contains("use spaces"));

    days.review_and_apply("--accept 1");
    assert!(days.read("indent.md").contains("Always indent with spaces."));
    assert!(days.read("MEMORY.md").contains("use spaces"));
    assert!(days.read("till.md").contains("under the tray"));
    assert_eq!(days.sandbox.run("check").code, 0);
    days.run();
    assert!(days.status().contains("Waiting  nothing"));
}

#[test]
fn no_kind_of_operation_changes_a_rule_or_its_entry() {
    let operations = [
        json!({"op": "fix", "note": "indent.md", "description": "Indent with spaces"}),
        json!({"op": "archive", "note": "indent.md"}),
        json!({"op": "delete", "note": "indent.md", "evidence": ["news.md:7"]}),
        json!({"op": "merge", "sources": ["van.md", "indent.md"], "target": "van.md"}),
        json!({"op": "reshape", "sources": ["indent.md"], "notes": [{"target": "indent.md", "body": [{"keep": "indent.md:7"}]}]}),
        json!({"op": "add", "note": "indent.md", "body": [{"keep": "news.md:7"}]}),
        json!({"op": "add", "note": "new.md", "type": "feedback", "description": "Spaces", "body": [{"text": "Use spaces."}], "evidence": ["indent.md:7"]}),
        fix("MEMORY.md", "(indent.md) — a hook", "(indent.md) — use spaces", "news.md:7"),
        json!({"op": "archive", "note": "MEMORY.md:2"}),
    ];
    in_parallel(operations, |operation| {
        let days = Days::new(&[plan(std::slice::from_ref(&operation))]);
        assert!(days.run()["change"].is_null(), "{operation}");
        assert_eq!(days.decisions(), 1, "{operation}");
        days.review_and_apply("--accept 1");
        assert_eq!(days.sandbox.json("status")["last_change"]["id"], 1, "{operation}");
    });
}

#[test]
fn a_plan_alone_neither_rewords_nor_moves_the_entry_of_a_rule() {
    let entry = |note| json!({"section": "Obsolete", "note": note, "title": "Note", "hook": "no longer so"});
    let days = Days::new(&[json!({"index": [entry("indent.md"), entry("van.md")]})]);
    days.run();
    let index = days.read("MEMORY.md");
    assert!(index.contains("(van.md) — no longer so"), "{index}");
    assert!(index.split("Obsolete").next().unwrap().contains("(indent.md) — a hook"), "{index}");
}

#[test]
fn held_lines_of_the_index_are_followed_and_text_for_a_held_target_waits_with_it() {
    let body = [json!({"keep": "indent.md"}), json!({"keep": "MEMORY.md:8"})];
    let reshape = json!({"op": "reshape", "sources": ["indent.md"], "notes": [{"target": "style.md", "body": body}]});
    let add = json!({"op": "add", "note": "style.md", "body": [{"keep": "news.md:7"}]});
    let days = Days::new(&[plan(&[reshape, add, json!({"op": "archive", "note": "till.md"})])]);
    days.append("MEMORY.md", "Braces go on the same line.");
    days.run();
    days.sandbox.run("review --accept 1").ok();
    days.review_and_apply("--accept 2");
    assert!(days.read("style.md").contains("Braces go on the same line."));
    assert!(days.read("style.md").contains("now indents with spaces"));
}

#[test]
fn when_its_note_changes_an_operation_is_planned_again_and_the_others_wait_on() {
    let days = Days::new(&[plan(&[spaces(), zed()])]);
    days.run();
    days.sandbox.config("[auto]\nchanged_notes = 5");
    days.append("indent.md", "Names are short.");
    assert!(days.status().contains("The next `auto --apply-all` keeps the rest"));
    assert_eq!(days.run()["action"], "skipped");
    assert_eq!(days.sandbox.json("status")["waiting"][0]["rule_changes"][0]["note"], "editor.md");

    days.sandbox.config("[auto]\nhours_between_paid_runs = 0");
    assert_eq!(days.run()["reason"], "the last plan asked for 2 notes");
    assert!(days.server.calls()[1].user().contains("The user now indents with spaces."));
    assert_eq!(days.run()["action"], "skipped");
}

#[test]
fn the_same_correction_twice_waits_once_and_another_for_its_note_joins_it() {
    let semicolon = fix("indent.md", "without a", "with a", "news.md:13");
    let days = Days::new(&[plan(&[spaces()]), plan(&[spaces()]), plan(&[semicolon])]);
    days.run();
    days.next_day("news.md", "Lines end with a semicolon: indent them with spaces, not tabs.");
    days.next_day("news.md", "Indent so always.");
    assert_eq!(days.decisions(), 1);
    days.review_and_apply("--accept 1");
    assert!(days.read("indent.md").contains("with spaces.\n\nLines end with a semicolon."));
}

#[test]
fn what_is_rejected_stops_waiting_and_what_is_undecided_outlasts_an_apply() {
    let days = Days::new(&[plan(&[spaces(), zed()]), plan(&[zed()])]);
    days.run();
    days.review_and_apply("--accept 1");
    days.run();
    assert_eq!(days.decisions(), 1);
    days.sandbox.run("review --reject 1").ok();
    days.next_day("news.md", "The user works in an editor all day.");
    assert_eq!(days.sandbox.json("status")["waiting"], json!([]));
}

#[test]
fn an_acceptance_is_not_overwritten_before_it_is_applied() {
    let days = Days::new(&[plan(&[spaces()])]);
    days.run();
    days.sandbox.run("review --accept 1").ok();
    assert_eq!(days.next_day("van.md", "It is blue.")["action"], "skipped");
    days.sandbox.run("apply").ok();
    assert!(!days.status().contains("review"));
}

#[test]
fn a_conflict_waits_through_later_runs_even_with_a_transcript_for_a_side() {
    let conflicts = [["oven.md:7", "news.md:9"], ["indent.md:7", "transcripts/s.jsonl:1"]];
    let conflicts = conflicts.map(|spans| json!({"spans": spans, "question": format!("Which, of {}?", spans[0])}));
    let days = Days::new(&[json!({"conflicts": conflicts, "operations": [{"op": "archive", "note": "till.md"}]})]);
    let said =
        json!({"type": "user", "timestamp": "2026-12-01T10:00:00Z", "message": {"content": "No, indent with spaces."}});
    days.sandbox.write("talks/s.jsonl", format!("{said}\n"));
    days.sandbox.run("auto --apply-all --transcripts talks").ok();
    days.next_day("van.md", "It is blue.");
    assert_eq!(days.decisions(), 2);
    days.review_and_apply("--answer 1=second --answer 2=second");
    assert!(!days.read("indent.md").contains(TABS));
    assert!(!days.read("oven.md").contains("40 minutes"));
}

#[test]
fn what_was_undone_does_not_come_back_as_another_kind_of_operation() {
    let archive = json!({"op": "archive", "note": "oven.md"});
    let days = Days::new(&[plan(&[oven()]), plan(&[archive])]);
    days.run();
    days.sandbox.run("undo").ok();
    assert!(days.status().contains("made change 1, now taken back"));
    assert!(days.told().is_null());
    assert_eq!(statuses(&days.next_day("van.md", "It is blue.")["result"]), ["withheld"]);
}

#[test]
fn a_change_is_told_once_and_what_waits_for_as_long_as_it_does() {
    let days = Days::new(&[plan(&[spaces(), oven()])]);
    days.run();
    assert_eq!(days.told(), "memdream: tidied 1 note (`memdream show 1`); 1 decision waiting (`memdream review`)");
    assert_eq!(days.told(), "memdream: 1 decision waiting (`memdream review`)");
    assert!(days.status().contains("indent.md would change:\n           “Always indent with tabs.”"));
    assert!(days.status().contains("→ “Always indent with spaces.”"));
    days.sandbox.run("discard").ok();
    assert!(days.told().is_null());
}

#[test]
fn without_a_plan_a_full_index_is_still_fitted_and_the_day_is_spent() {
    let server = Server::new(|_| Response::error(400, "", "x", "broken"));
    let sandbox = Sandbox::copy_of(&fixture("memory")).with_server(&server);
    sandbox.run("auto memory --apply-all").fails("memdream show 1");
    assert_eq!(sandbox.json("status memory")["index"]["cut_lines"], 0);
    sandbox.run("auto memory --apply-all").ok();
    assert_eq!(server.calls().len(), 1);
}
