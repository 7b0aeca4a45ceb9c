//! The part of the report that is meant to be read.

use crate::support::*;

fn section(sandbox: &Sandbox, title: &str) -> String {
    let report = sandbox.read("out.report/report.md");
    let (_, rest) = report.split_once(&format!("## {title}\n")).unwrap_or_else(|| panic!("no {title} in {report}"));
    rest.split("\n## ").next().unwrap().to_owned()
}

const RULES: &str = "Your rules, and prohibitions";

fn has_a_reversal(sandbox: &Sandbox) -> bool {
    sandbox.read("out.report/report.md").contains("In new text, with no evidence")
}

fn hive() -> Sandbox {
    let padding = "The hives stand by the hedge, out of the wind, where the farmer lets us park. ".repeat(3);
    let feeding = format!("{padding}Feed the colony syrup at 1500 grams a week. The shed has a lock.");
    Sandbox::indexed(&[
        ("feeding.md", note("feeding", "project", &feeding)),
        ("log.md", note("log", "project", "It rained. Since 2026-09-03 the colony gets syrup at 2200 grams a week.")),
        (
            "smoke.md",
            note("smoke", "project", "Never open the brood box without smoke.\n\nAlways wear the veil near the hedge."),
        ),
    ])
}

fn correction() -> Value {
    json!({"op": "fix", "note": "feeding.md", "edits": [{"old": "1500", "new": "2200", "evidence": ["log.md:7"]}]})
}

#[test]
fn a_correction_is_its_changed_words_and_one_sentence_of_evidence() {
    let sandbox = hive();
    sandbox.operate(correction());
    let decided = section(&sandbox, "Corrections");
    assert!(
        decided.contains("syrup at ~~1500~~ **2200** grams") && decided.contains("Evidence: Since 2026-09-03"),
        "{decided}"
    );
    assert!(!["hedge", "shed", "rained"].iter().any(|word| decided.contains(word)), "{decided}");
    assert!(sandbox.run("rewrite memory --plan plan.json --dry-run").out.contains("[-1500-] {+2200+} grams"));
}

#[test]
fn a_reversal_in_new_text_is_listed() {
    let sandbox = hive();
    let notes = json!([{"target": "smoke.md", "body": [{"text": "Always open the brood box without smoke."}]}]);
    sandbox.operate(json!({"op": "reshape", "sources": ["smoke.md"], "notes": notes}));
    let rules = section(&sandbox, RULES);
    assert!(rules.contains("Was: ~~Never~~ open the brood box without smoke."), "{rules}");
    assert!(rules.contains("Now: **Always** open the brood box without smoke."), "{rules}");
}

#[test]
fn a_value_that_only_moved_to_the_next_sentence_is_no_reversal() {
    let old = "The smoker burns 4 pellets on a calm day and 0 pellets in the rain.";
    let sandbox = Sandbox::indexed(&[("smoke.md", note("smoke", "project", old))]);
    let new = "The smoker burns 0 pellets in the rain. On a calm day it is 4 pellets.";
    let notes = json!([{"target": "smoke.md", "body": [{"text": new}]}]);
    let report = sandbox.operate(json!({"op": "reshape", "sources": ["smoke.md"], "notes": notes}));
    assert_eq!(statuses(&report), ["review"]);
    assert!(!has_a_reversal(&sandbox));
}

#[test]
fn a_short_form_reverses_a_long_rule_only_if_the_negated_clause_stays() {
    let old = "Always feed syrup in the evening, since robber wasps never fly at dusk, and neighbours do not complain about stings.";
    for (new, is_reversal) in [("Always feed syrup in the evening.", false), ("Robber wasps fly at dusk.", true)] {
        let sandbox = Sandbox::indexed(&[("feed.md", note("feed", "project", old))]);
        let notes = json!([{"target": "feed.md", "body": [{"text": new}]}]);
        sandbox.operate(json!({"op": "reshape", "sources": ["feed.md"], "notes": notes}));
        assert_eq!(has_a_reversal(&sandbox), is_reversal, "{new}");
    }
}

#[test]
fn a_conflict_is_two_sentences() {
    let sandbox = hive();
    let conflict = json!({"spans": ["feeding.md", "log.md"], "question": "How much syrup?"});
    sandbox.apply_plan(json!({"conflicts": [conflict]}), "");
    let open = section(&sandbox, "Open conflicts");
    assert!(
        open.contains("First: Feed the colony") && open.contains("Second: Since") && !open.contains("hedge"),
        "{open}"
    );
}

#[test]
fn the_report_stays_short_however_much_is_archived() {
    let name = |at: usize| format!("hive_{at}.md");
    let rules = |at: usize| {
        (0..30)
            .map(|frame| format!("\n\nNever lift frame {at}x{frame} of the upper box in cold rain."))
            .collect::<String>()
    };
    let notes: Vec<_> =
        (0..20).map(|at| (name(at), note("hive", "project", &format!("Calm bees.{}", rules(at))))).collect();
    let sandbox = Sandbox::indexed(&notes.iter().map(|(name, text)| (name.as_str(), text.clone())).collect::<Vec<_>>());
    let condense = |at| json!({"op": "reshape", "sources": [name(at)], "notes": [{"target": name(at), "body": [{"keep": name(at) + ":7"}]}]});
    sandbox.write("plan.json", json!({"operations": (0..20).map(condense).collect::<Vec<_>>()}).to_string());
    sandbox.run("rewrite memory --out out --plan plan.json").ok();
    assert!(sandbox.read("out.report/report.md").split_whitespace().count() <= 1200);
    assert_eq!(section(&sandbox, "Applied").matches("condense hive").count(), 20);
    let page = sandbox.read("out.report/report.html");
    assert!(page.contains("Was: hive_19.md") && page.contains("frame 19x29"));
}

fn with_news(sandbox: &Sandbox, operations: Value) {
    let news = json!([{"id": "n1", "says": "The syrup ration went up.", "evidence": ["log.md:7"]}]);
    sandbox.apply_plan(json!({"version": 3, "news": news, "operations": operations}), "");
}

fn ration(note: &str) -> Value {
    json!({"op": "fix", "note": note, "edits": [{"old": "1500", "new": "2200", "evidence": ["n1"]}]})
}

#[test]
fn a_piece_of_news_is_one_line_with_its_notes_and_the_page_has_the_sentences() {
    let sandbox = hive();
    sandbox.write("memory/shop.md", note("shop", "project", "We buy 1500 grams a week."));
    with_news(&sandbox, json!([ration("feeding.md"), ration("shop.md")]));
    assert_eq!(section(&sandbox, "News").trim(), "- (n1) The syrup ration went up. → feeding.md, shop.md");
    assert!(sandbox.read("out.report/report.html").contains("<span>We buy </span><del>1500 </del>"));
}

#[test]
fn a_users_rule_comes_first_and_whole_even_if_it_is_long_and_wrapped() {
    let sandbox = hive();
    let reason = "since the hedge gives little, ".repeat(12);
    let rule = format!("Feed them, {reason}\nat most 1500 grams\nin any one week. Lock the shed.");
    sandbox.write("memory/mine.md", note("mine", "feedback", &rule));
    with_news(&sandbox, json!([ration("feeding.md"), ration("mine.md")]));
    let rules = section(&sandbox, RULES);
    assert!(rules.contains(&format!("Was: Feed them, {reason}at most ~~1500~~ grams in any one week.")), "{rules}");
    assert!(rules.contains(&format!("Now: Feed them, {reason}at most **2200** grams in any one week.")), "{rules}");
    assert_eq!(sandbox.read("out.report/report.md").matches("ration went up").count(), 1);
}

#[test]
fn a_users_note_shows_all_that_it_loses_and_another_only_what_is_left_out() {
    let sandbox = hive();
    sandbox.write("memory/mine.md", note("mine", "feedback", "Lock the shed.\n\nA fox got in. It ate the wax."));
    let condense = |name: &str, left_out: &str| {
        let notes = json!([{"target": name, "body": [{"keep": format!("{name}:7")}]}]);
        json!({"op": "reshape", "sources": [name], "notes": notes, "left_out": left_out})
    };
    with_news(&sandbox, json!([condense("mine.md", "the fox"), condense("smoke.md", "what to wear")]));
    assert!(section(&sandbox, "What your own notes lose").contains("A fox got in. It ate the wax."));
    assert!(section(&sandbox, "Applied").contains("condense smoke.md. Left out: what to wear"));
    assert!(!sandbox.read("out.report/report.md").contains("veil"));
}

#[test]
fn additions_are_shown_and_a_copy_names_its_source() {
    let sandbox = hive();
    let new = json!({"op": "add", "note": "syrup.md", "type": "project", "description": "Before feeding",
        "body": [{"text": "The colony gets 2200 grams."}], "evidence": ["n1"]});
    with_news(&sandbox, json!([new, {"op": "add", "note": "smoke.md", "body": [{"keep": "log.md:7"}]}]));
    let added = section(&sandbox, "New notes and additions");
    assert!(added.contains("syrup.md (new): The colony gets 2200 grams."), "{added}");
    assert!(added.contains("smoke.md: (copied from log.md:7)"), "{added}");
}

#[test]
fn the_page_shows_code_as_code_even_where_one_of_its_words_changed() {
    let sandbox = hive();
    sandbox.write("memory/mine.md", note("mine", "feedback", "Always run `weigh 1500` before you feed them."));
    with_news(&sandbox, json!([ration("mine.md")]));
    let page = sandbox.read("out.report/report.html");
    assert!(page.contains(r#"<span class="code">weigh </span><ins class="code">2200</ins>"#), "{page}");
}

#[test]
fn the_page_shows_the_lines_that_leave_the_index_and_they_are_not_counted_as_growth() {
    let sandbox = hive();
    let fact = "The queen is marked in blue. ".repeat(40);
    let index = format!("{}\nThe gate sticks.\n\n{}\n", sandbox.read("memory/MEMORY.md"), fact.trim_end());
    sandbox.write("memory/MEMORY.md", &index);
    let body = json!([{"keep": format!("MEMORY.md:{}", index.lines().count())}]);
    let notes = json!([{"target": "queen.md", "type": "project", "description": "Her mark", "body": body}]);
    with_news(&sandbox, json!([{"op": "reshape", "sources": ["MEMORY.md"], "notes": notes}]));
    let page = sandbox.read("out.report/report.html");
    let was = page.split("Was: MEMORY.md").nth(1).unwrap().split("Now: ").next().unwrap();
    assert!(was.contains("marked in blue") && !was.contains("gate"), "{was}");

    let bytes = |folder| texts(&sandbox.path(folder)).values().map(String::len).sum::<usize>();
    let report = sandbox.read("out.report/report.md").replace(',', "");
    assert!(report.contains(&format!("live bytes with the index: {}→", bytes("memory"))), "{report}");
}
