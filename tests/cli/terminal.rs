//! The questions of `review`, `apply` and `restore`, answered key by key on a pseudo-terminal.
#![cfg(unix)] // The pseudo-terminal is that of Unix.

use crate::support::terminal::Terminal;
use crate::support::*;

const ENTER: char = '\r';
const CTRL_C: char = '\u{3}';

/// A result with two merges, a delete that is withheld, and a conflict.
fn result() -> Sandbox {
    let sandbox = Sandbox::indexed(&[
        ("a.md", note("a", "project", "Build with make.")),
        ("b.md", note("b", "project", "Ship on Fridays.")),
        ("c.md", note("c", "project", "Logs rotate weekly.")),
        ("d.md", note("d", "project", "Alerts go to the pager.")),
        ("tabs.md", note("tabs", "feedback", "Indent with tabs.")),
        ("spaces.md", note("spaces", "feedback", "Indent with spaces now, not tabs.")),
        ("five.md", note("five", "project", "Webhooks retry 5 times.")),
        ("eight.md", note("eight", "project", "Webhooks retry 8 times.")),
    ]);
    let merge = |first: &str, second: &str| json!({"op": "merge", "sources": [first, second], "target": first, "description": "Two subjects"});
    let delete = json!({"op": "delete", "note": "tabs.md", "why": "superseded", "evidence": ["spaces.md"]});
    let conflict = json!({"spans": ["five.md:7", "eight.md:7"], "question": "How often?"});
    let plan = json!({"operations": [merge("a.md", "b.md"), merge("c.md", "d.md"), delete], "conflicts": [conflict]});
    assert_eq!(statuses(&sandbox.apply_plan(plan, "")), ["review", "review", "withheld"]);
    sandbox
}

fn decisions(sandbox: &Sandbox) -> Value {
    let report: Value = serde_json::from_str(&sandbox.read("out.report/report.json")).unwrap();
    report["operations"].as_array().unwrap().iter().map(|operation| operation["decision"].clone()).collect()
}

#[test]
fn the_riskiest_comes_first_and_enter_accepts_no_deletion() {
    let sandbox = result();
    let mut terminal = Terminal::start(sandbox.command("review out"));
    assert!(terminal.answer("[1 of 5] delete 3", ENTER).contains("Indent with tabs."));
    assert!(terminal.answer("[2 of 5] conflict 1", '1').contains("How often?"));
    assert!(terminal.answer("(y)es", ENTER).contains("[-Webhooks retry 8 times.-]"));
    terminal.answer("[2 of 5] conflict 1", '2');
    assert!(terminal.answer("(y)es", 'y').contains("[-Webhooks retry 5 times.-]"));
    assert!(terminal.answer("[3 of 5] merge 1", 'a').contains("a.md + b.md"));
    terminal.answer("[4 of 5] merge 2", 'R');
    terminal.answer("[5 of 5] index 4", 's');
    assert_eq!(terminal.finish(), 0);
    assert_eq!(decisions(&sandbox), json!(["accepted", "rejected", null, null]));
    assert!(!sandbox.has("out/b.md") && sandbox.has("out/d.md") && sandbox.has("out/tabs.md"));
    assert!(!sandbox.read("out/five.md").contains("5 times") && sandbox.read("out/eight.md").contains("8 times"));
}

#[test]
fn a_decision_can_be_changed_and_the_next_review_asks_only_the_rest() {
    let sandbox = result();
    let mut terminal = Terminal::start(sandbox.command("review out"));
    terminal.answer("[1 of 5] delete 3", 'a');
    terminal.answer("[2 of 5] conflict 1", 'p');
    terminal.answer("delete 3, which you accepted", 'r');
    terminal.answer("[2 of 5] conflict 1", 'q');
    assert_eq!(terminal.finish(), 0);
    let mut terminal = Terminal::start(sandbox.command("review out"));
    terminal.answer("[1 of 4] conflict 1", 't');
    terminal.answer("[1 of 1] conflict 1", 'b');
    assert_eq!(terminal.finish(), 0);
    assert_eq!(decisions(&sandbox), json!(["accepted", "accepted", "rejected", "accepted"]));
}

#[test]
fn a_long_operation_fits_the_screen_and_an_item_is_reworded_in_the_editor() {
    let sandbox = Sandbox::indexed(&[("a.md", note("a", "project", "Build with make."))]);
    let sandbox = sandbox.with("EDITOR", "ed").with("PAGER", "pager");
    sandbox.script("bin/ed", "echo 'My own words.' > \"$1\"");
    sandbox.script("bin/pager", "cat > paged");
    let texts =
        ('a'..='t').map(|letter| json!({"text": format!("{}{letter}{letter}.", "Some 새로운 words ".repeat(9))}));
    sandbox.operate(json!({"op": "merge", "sources": ["a.md"], "target": "a.md", "body": texts.collect::<Value>()}));
    let mut terminal = Terminal::start(sandbox.command("review out"));
    let shown = terminal.answer("merge 1", 'm');
    let shown = console::strip_ansi_codes(&shown);
    assert!(shown.contains("more lines") && shown.lines().count() < 24, "{shown}");
    assert!(shown.lines().all(|line| console::measure_text_width(line.trim()) <= 80), "{shown}");
    terminal.answer("merge 1", 'i');
    terminal.answer("merge 1.1", 'e');
    assert!(terminal.answer("(y)es", 'y').contains("My own words."));
    terminal.answer("merge 1.2", 'q');
    assert_eq!(terminal.finish(), 0);
    assert!(sandbox.read("paged").contains("tt.") && sandbox.read("out/a.md").contains("My own words."));
}

#[test]
fn an_interrupted_review_changes_nothing() {
    let sandbox = result();
    let before = tree(&sandbox.root);
    let mut terminal = Terminal::start(sandbox.command("review out"));
    terminal.answer("[1 of 5] delete 3", 'r');
    terminal.answer("[2 of 5] conflict 1", CTRL_C);
    assert_eq!(terminal.finish(), 130);
    assert!(tree(&sandbox.root) == before);
}

#[test]
fn apply_installs_what_nobody_accepted_only_on_a_yes() {
    let sandbox = result();
    for (key, code, is_installed) in [(ENTER, 2, false), ('y', 0, true)] {
        let mut terminal = Terminal::start(sandbox.command("apply out"));
        assert!(terminal.answer("[y/N]", key).contains("c.md + d.md"));
        assert_eq!((terminal.finish(), !sandbox.has("memory/b.md")), (code, is_installed));
    }
}

#[test]
fn news_comes_first_and_its_operations_are_not_asked_about_again() {
    let sandbox = crate::review::news::result().with("PAGER", "pager");
    sandbox.script("bin/pager", "cat > paged");
    let mut terminal = Terminal::start(sandbox.command("review out"));
    assert!(terminal.answer("[1 of 3] news n1", 'v').contains("Blobs moved into the vault."));
    terminal.answer("[1 of 3] news n1", 'a');
    terminal.answer("[2 of 3] news n2", 'r');
    terminal.answer("index 5", 'a');
    assert_eq!(terminal.finish(), 0);
    assert!(sandbox.read("paged").contains("Back up the vault"));
    assert_eq!(decisions(&sandbox), json!(["accepted", "accepted", "accepted", "accepted", "accepted"]));
    assert!(sandbox.read("out/a.md").contains("Builds use make."));
}

#[test]
fn news_can_be_decided_item_by_item() {
    let sandbox = crate::review::news::result();
    let mut terminal = Terminal::start(sandbox.command("review out"));
    terminal.answer("news n1", 'i');
    terminal.answer("fix 1.1", 'a');
    terminal.answer("fix 2.1", 'r');
    terminal.answer("delete 3", 's');
    assert!(terminal.answer("add 4", 'q').contains("Blobs come from the vault."));
    assert_eq!(terminal.finish(), 0);
    assert!(sandbox.read("out/b.md").contains("the disk"));
}

#[test]
fn a_single_passage_is_asked_about_as_true_or_not() {
    let sandbox = crate::conflicts::doubted();
    let mut terminal = Terminal::start(sandbox.command("review out"));
    assert!(terminal.answer("(n)o longer true", 'n').contains("Is this still true?"));
    terminal.answer("(y)es, do that", 'y');
    assert_eq!(terminal.finish(), 0);
    assert!(!sandbox.read("out/a.md").contains("paused"));
}

#[test]
fn restore_shows_the_change_and_enter_makes_none() {
    let sandbox = result();
    sandbox.run("apply out --yes").ok();
    for (key, code) in [(ENTER, 2), ('y', 0)] {
        assert!(!sandbox.has("memory/b.md"));
        let mut terminal = Terminal::start(sandbox.command("restore 1.1 memory"));
        assert!(terminal.answer("(y)es", key).contains("b.md (new)"));
        assert_eq!(terminal.finish(), code);
    }
    assert!(sandbox.has("memory/b.md"));
}

#[test]
fn a_line_that_is_written_while_restore_asks_is_not_lost() {
    let sandbox = result();
    sandbox.run("apply out --yes").ok();
    let mut terminal = Terminal::start(sandbox.command("restore 1.1 memory"));
    terminal.answer("(y)es", 'x');
    sandbox.append("memory/a.md", "Written meanwhile.\n");
    let before = texts(&sandbox.path("memory"));
    terminal.answer("", 'y');
    assert_eq!(terminal.finish(), 2);
    assert_eq!(texts(&sandbox.path("memory")), before);
}
