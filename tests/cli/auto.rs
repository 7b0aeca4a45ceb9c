mod apply_all;

use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::support::*;

fn change_five_notes(sandbox: &Sandbox, round: usize) {
    (0..5).for_each(|at| sandbox.write(&format!("memory/n{at}.md"), format!("Round {round} of note {at}.\n")));
}

fn reason(sandbox: &Sandbox, flags: &str) -> String {
    let result = sandbox.json(&format!("auto memory {flags}"));
    format!("{}: {}", result["action"], result["reason"]).replace('"', "")
}

#[test]
fn field_case_13_fourteen_runs_at_once_make_one_call() {
    let server = Server::replying(small_plan());
    let sandbox = Sandbox::small().with_server(&server);
    let children: Vec<_> =
        (0..14).map(|_| sandbox.command("auto memory --no-cache -q").stdout(Stdio::null()).spawn().unwrap()).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_eq!(server.calls().len(), 1);
    assert!(sandbox.has("memory/deploy_checklist.md") && sandbox.has("memory.dreamed"));
}

#[test]
fn field_case_15_an_unchanged_folder_or_an_estimate_over_the_cap_makes_no_call() {
    let server = Server::replying("{}");
    let sandbox = Sandbox::small().with_server(&server);
    sandbox.config("[auto]\nhours_between_paid_runs = 0");
    assert!(reason(&sandbox, "--max-cost 0.001").contains("over the cap") && server.calls().is_empty());
    assert_eq!(reason(&sandbox, ""), "rewritten: this is the first run");
    assert!(reason(&sandbox, "--no-cache").starts_with("skipped: 0 notes changed"));
    change_five_notes(&sandbox, 1);
    assert_eq!(reason(&sandbox, ""), "rewritten: 5 notes changed");
    assert_eq!(server.calls().len(), 2);
}

#[test]
fn a_failed_run_counts_for_the_day_but_the_index_is_still_fitted() {
    let server = Server::new(|_| Response::error(400, "", "x", "broken"));
    let sandbox = Sandbox::copy_of(&fixture("memory")).with_server(&server);
    sandbox.run("auto memory --apply").fails("broken");
    assert!(reason(&sandbox, "--apply").starts_with("applied: the index is too full; offline"));
    assert!(reason(&sandbox, "--apply").contains("at most one in 24 hours"));
    assert_eq!(server.calls().len(), 1);
    assert_eq!(sandbox.json("status memory")["index"]["cut_lines"], 0);
}

#[test]
fn nothing_is_paid_while_a_result_waits_or_past_the_monthly_cap() {
    let server = Server::replying(small_plan());
    let sandbox = Sandbox::small().with_server(&server);
    sandbox.config("[auto]\nhours_between_paid_runs = 0");
    reason(&sandbox, "");
    change_five_notes(&sandbox, 1);
    assert!(reason(&sandbox, "").contains("awaits review"));
    sandbox.run("apply memory.dreamed --yes").ok();
    change_five_notes(&sandbox, 2);
    sandbox.config("[auto]\nhours_between_paid_runs = 0\nmonthly_cap = 0.01");
    assert!(reason(&sandbox, "").contains("monthly cap"));
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn apply_installs_only_the_safe_part_and_its_own_writes_do_not_count() {
    let server = Server::replying(std::fs::read_to_string(fixture("plan.json")).unwrap());
    let sandbox = Sandbox::copy_of(&fixture("memory")).with_server(&server);
    sandbox.config("[auto]\nhours_between_paid_runs = 0");
    let result = sandbox.json("auto memory --apply");
    assert!(sandbox.has("memory/deploy_canary.md"));
    assert!(sandbox.has("memory/queue_redis.md"));
    assert_eq!(sandbox.json("status memory")["index"]["cut_lines"], 0);
    assert_eq!(sandbox.run(&format!("verify '{}' memory", fixture("memory").display())).code, 0);
    assert!(reason(&sandbox, "--apply").starts_with("skipped: 0 notes changed"));
    sandbox.run(&format!("apply {} --yes", result["rest"].as_str().unwrap())).ok();
    assert!(!sandbox.has("memory/queue_redis.md"));
}

#[test]
fn a_folder_that_only_the_repository_names_is_not_written_unattended() {
    let sandbox = Sandbox::copy_of(&fixture("memory"));
    sandbox.write(".claude/settings.json", json!({"autoMemoryDirectory": sandbox.path("memory")}).to_string());
    sandbox.run("auto --apply").fails("a repository can name any folder");
    assert_eq!(texts(&sandbox.path("memory")), texts(&fixture("memory")));
}

#[test]
fn a_result_made_by_hand_is_not_replaced_and_an_installed_edit_blocks_nothing() {
    let sandbox = Sandbox::small();
    sandbox.write("plan.json", small_plan().to_string());
    sandbox.run("rewrite memory --plan plan.json").ok();
    assert!(reason(&sandbox, "").contains("awaits review"));
    sandbox.write("memory.dreamed/hand.md", "By hand.\n");
    sandbox.run("apply memory.dreamed --yes").ok();
    assert_eq!(reason(&sandbox, ""), "rewritten: this is the first run");
}

#[test]
fn a_forgotten_result_is_kept_but_holds_nothing_up() {
    for (flags, action) in [("", "rewritten"), ("--apply", "applied")] {
        let sandbox = Sandbox::small();
        sandbox.write("plan.json", small_plan().to_string());
        sandbox.run("rewrite memory --plan plan.json").ok();
        let copy = tree(&sandbox.path("memory.dreamed"));
        assert!(reason(&sandbox, flags).contains("awaits review"));
        let record = std::fs::File::options().write(true).open(sandbox.path("memory.dreamed.report/result.json"));
        record.unwrap().set_modified(SystemTime::now() - Duration::from_secs(8 * 86_400)).unwrap();
        assert_eq!(reason(&sandbox, flags), format!("{action}: this is the first run"));
        assert!(tree(&sandbox.path("memory.dreamed")) == copy);
    }
}

#[test]
fn a_stale_copy_with_hand_edits_is_kept_and_fails_no_run() {
    let sandbox = Sandbox::small();
    sandbox.write("plan.json", small_plan().to_string());
    sandbox.run("rewrite memory --plan plan.json").ok();
    sandbox.write("memory.dreamed/hand.md", "By hand.\n");
    sandbox.append("memory/deploy_steps.md", "A later thought.\n");
    assert_eq!(reason(&sandbox, ""), "rewritten: this is the first run");
    assert!(sandbox.has("memory.dreamed/hand.md"));
}

fn bakery() -> Sandbox {
    Sandbox::indexed(&[
        (
            "oven.md",
            note("oven", "project", "The deck oven is preheated for 40 minutes.\n\nSteam comes from the side tank."),
        ),
        (
            "proofing.md",
            note(
                "proofing",
                "project",
                "Shaped loaves rest beside the [[oven]] under linen.\n\nRye flour is ordered from Millbrook every Monday.\n\nBannetons are brushed and never washed.",
            ),
        ),
        (
            "news.md",
            note(
                "news",
                "project",
                "The deck oven is now preheated for 55 minutes.\n\nRye flour is no longer ordered from Millbrook; it is ordered from Stonegate.",
            ),
        ),
        ("fair.md", note("fair", "project", "The spring fair stall sold out; see [[proofing]].")),
        (
            "van.md",
            note(
                "van",
                "project",
                "The van is loaded at dawn; see [[proofing]].\n\nIts door once jammed in the frost.",
            ),
        ),
        ("till.md", note("till", "project", "The till is counted at closing.")),
        ("float.md", note("float", "project", "Spare coins lie in the safe.")),
    ])
}

fn join(one: &str, other: &str) -> Value {
    json!({"op": "merge", "sources": [one, other], "target": one})
}

#[test]
fn the_whole_of_a_models_plan_is_left_for_review() {
    let server = Server::replying(json!({"version": 2, "operations": [
        {"op": "merge", "sources": ["oven.md", "proofing.md"], "target": "baking.md",
            "body": [{"keep": "oven.md"}, {"keep": "proofing.md:7"}, {"keep": "proofing.md:11"}],
            "drops": [{"span": "proofing.md:9", "why": "superseded", "evidence": ["news.md:9"]}],
            "edits": [{"old": "40 minutes", "new": "55 minutes", "evidence": ["news.md:7"]}]},
        {"op": "archive", "note": "fair.md"},
        {"op": "reshape", "sources": ["van.md"], "notes": [{"target": "van.md", "body": [{"keep": "van.md:7"}]}]}],
        "index": [{"section": "Bakehouse", "note": "baking.md", "title": "Baking", "hook": "preheating and resting"}]}));
    let sandbox = bakery().with_server(&server);
    let before = tree(&sandbox.path("memory"));
    let rest = sandbox.json("auto memory --apply")["rest"].as_str().unwrap().to_owned();
    assert!(tree(&sandbox.path("memory")) == before);
    assert_eq!(sandbox.json("status memory")["waiting"][0]["out"], rest);

    sandbox.run(&format!("apply {rest}")).fails("nobody has accepted");
    sandbox.run(&format!("apply {rest} --yes")).ok();
    assert!(sandbox.read("memory/baking.md").contains("55 minutes"));
    assert!(!sandbox.read("memory/baking.md").contains("Millbrook"));
    assert!(!sandbox.has("memory/fair.md"));
    assert!(!sandbox.read("memory/van.md").contains("jammed"));
    assert!(sandbox.read("memory/MEMORY.md").contains("preheating and resting"));
}

/// The bakery, with a second copy of two notes.
fn bakery_with_copies() -> Sandbox {
    let sandbox = bakery();
    for name in ["till", "float"] {
        sandbox.write(&format!("memory/{name}_again.md"), sandbox.read(&format!("memory/{name}.md")));
        sandbox.append("memory/MEMORY.md", &format!("- [Note]({name}_again.md) — a hook\n"));
    }
    sandbox
}

#[test]
fn the_model_is_shown_the_folder_as_the_safe_pass_left_it() {
    let server = Server::replying("{}");
    let sandbox = bakery_with_copies().with_server(&server);
    sandbox.run("auto memory --apply").ok();
    assert!(!sandbox.has("memory/till_again.md"));
    assert_eq!(server.calls()[0].user().matches("The till is counted at closing.").count(), 1);
}

#[test]
fn notes_that_only_look_alike_are_not_joined_unattended() {
    let sandbox = Sandbox::indexed(&[
        ("north.md", note("north", "project", "The key is under the mat.")),
        ("south.md", note("south", "project", "The key is under the mat.")),
    ]);
    let before = tree(&sandbox.path("memory"));
    sandbox.run("auto memory --apply").ok();
    assert!(tree(&sandbox.path("memory")) == before);
}

#[test]
fn undoing_several_merges_rejects_none_but_none_comes_back_unattended() {
    let sandbox = bakery_with_copies();
    assert_eq!(statuses(&sandbox.json("auto memory --apply")["result"]), ["safe"; 2]);
    assert!(sandbox.run("undo memory").ok().out.contains("offer its operations again"));
    change_five_notes(&sandbox, 1);
    let again = sandbox.json("auto memory --apply");
    assert_eq!(statuses(&again["result"]), ["withheld"; 2]);
    assert_eq!(again["result"]["operations"][0]["problem"], "it was part of a change that you undid");

    assert_eq!(statuses(&sandbox.json("rewrite memory --out out")), ["review"; 2]);
    sandbox.run("review out --reject 1 --accept 2").ok();
    assert_eq!(statuses(&sandbox.json("rewrite memory --out out")), ["withheld", "safe"]);
}

#[test]
fn undoing_a_lone_operation_rejects_it() {
    let sandbox = bakery();
    sandbox.write("plan.json", json!({"operations": [join("till.md", "float.md")]}).to_string());
    for command in ["rewrite memory --plan plan.json --out out", "apply out --yes", "undo memory"] {
        sandbox.run(command).ok();
    }
    assert_eq!(statuses(&sandbox.json("rewrite memory --plan plan.json --out out")), ["withheld"]);
}

#[test]
fn an_index_that_was_undone_is_not_fitted_again_until_it_changes() {
    let sandbox = Sandbox::copy_of(&fixture("memory"));
    sandbox.run("auto memory --apply").ok();
    sandbox.run("undo memory").ok();
    assert!(reason(&sandbox, "--apply").starts_with("skipped: you undid"));
    sandbox.append("memory/MEMORY.md", "- A line written since\n");
    assert!(reason(&sandbox, "--apply").starts_with("applied: the index is"));
}

#[test]
fn a_run_that_changes_nothing_leaves_the_last_report_alone() {
    for (flags, report) in [("", "memory.dreamed"), ("--apply", "STATE/auto"), ("--apply-all", "STATE/auto")] {
        let sandbox = bakery_with_copies();
        sandbox.run(&format!("auto memory {flags}")).ok();
        let report = report.replace("STATE", &sandbox.state_dir()) + ".report";
        if flags.is_empty() {
            sandbox.run("apply memory.dreamed --yes").ok();
        }
        let before = texts(&sandbox.path(&report));
        sandbox.config("[auto]\nchanged_notes = 1");
        sandbox.append("memory/van.md", "It is washed on Fridays.\n");
        assert_eq!(sandbox.json(&format!("auto memory {flags}"))["result"]["changed"], false);
        assert_eq!(texts(&sandbox.path(&report)), before);
        assert_eq!(sandbox.json("status memory")["auto"]["last_run"]["action"], "unchanged");
    }
}
