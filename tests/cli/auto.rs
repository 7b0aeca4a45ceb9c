use std::process::Stdio;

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
    assert!(server.calls().len() == 1 && sandbox.run("check memory").code == 0);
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
    assert!(!sandbox.has("memory/deploy_canary.md") && sandbox.has("memory/queue_redis.md"));
    assert_eq!(sandbox.run(&format!("verify {} memory", fixture("memory").display())).code, 0);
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
