//! `status`, `discard`, and finding a result with no path.

use std::fs;
#[cfg(unix)] // On Windows a symlink takes a privilege.
use std::os::unix::fs::symlink;

use crate::support::*;

/// `fixtures/small`, with a plan that needs review.
fn planned() -> Sandbox {
    let sandbox = Sandbox::small();
    sandbox.write("plan.json", small_plan().to_string());
    sandbox
}

fn with_result() -> Sandbox {
    let sandbox = planned();
    sandbox.run("rewrite memory --plan plan.json --out out").ok();
    sandbox
}

fn run_in(sandbox: &Sandbox, dir: &str, arguments: &str) -> Ran {
    Ran::of(sandbox.command(arguments).current_dir(sandbox.path(dir)), "")
}

#[test]
fn the_whole_round_needs_no_path_in_a_project() {
    let sandbox = planned();
    let memory = sandbox.make_it_the_projects();
    sandbox.write("MEMORY.md", "A file of the project's own.\n");
    sandbox.run("apply").fails("no result waits");
    assert!(sandbox.run("rewrite --plan plan.json").ok().out.contains("`memdream review`, then `memdream apply`"));
    assert!(sandbox.run("status").ok().out.contains("Next: `memdream review`"));
    sandbox.run("apply").fails("`memdream review`, or pass --yes");
    assert!(sandbox.run("apply --yes").ok().err.contains("/dreamed, which waits for"));
    assert!(!sandbox.has(&format!("{memory}/deploy_checklist.md")));
    let status = sandbox.json("status");
    assert!(status["waiting"] == json!([]) && status["last_change"]["action"] == "apply", "{status}");
    sandbox.run("apply").fails("no result waits");
}

#[test]
fn a_result_is_found_from_inside_its_folder_and_named_from_above_it() {
    let sandbox = with_result();
    sandbox.run("apply").fails("/out waits for");
    fs::create_dir(sandbox.path("memory/below")).unwrap();
    assert!(run_in(&sandbox, "memory/below", "apply --yes").ok().err.contains("/out, which waits"));
    assert!(!sandbox.has("memory/deploy_checklist.md"));
}

#[test]
fn the_whole_round_needs_no_path_inside_the_folder() {
    let sandbox = planned();
    let before = tree(&sandbox.path("memory"));
    for command in ["check", "rewrite --plan ../plan.json", "review --accept 1", "apply", "log", "undo"] {
        run_in(&sandbox, "memory", command).ok();
    }
    assert!(tree(&sandbox.path("memory")) == before && sandbox.has("memory.dreamed"));
}

#[test]
fn two_results_are_no_clear_choice_unless_one_is_stale() {
    let sandbox = with_result();
    sandbox.write("memory/orphan.md", "No entry leads here.\n");
    let second = run_in(&sandbox, "memory", "rewrite . --out ../other").ok();
    assert!(second.out.contains("/other` installs it"), "{}", second.out);
    let error = run_in(&sandbox, "memory", "apply --yes").fails("2 results wait").err;
    assert!(error.contains("/out (") && error.contains("/other ("), "{error}");

    sandbox.append("memory/deploy_steps.md", "A later thought.\n");
    assert!(sandbox.run("status memory").ok().out.contains("stale: deploy_steps.md changed"));
    run_in(&sandbox, "memory", "discard").fails(", stale)");
    assert!(run_in(&sandbox, "memory", "apply").ok().err.contains("/other, which waits"));
    run_in(&sandbox, "memory", "discard").ok();
    assert!(!sandbox.has("out") && sandbox.has("other"));
}

#[test]
fn status_tells_the_index_and_what_auto_last_did_and_writes_nothing() {
    let sandbox = Sandbox::copy_of(&fixture("memory"));
    let status = sandbox.json("status memory");
    assert!(status["index"]["percent"].as_u64() > Some(100) && status["index"]["cut_lines"].as_u64() > Some(0));
    assert!(status["auto"]["last_run"].is_null() && !sandbox.has("home/.local"));
    sandbox.run("auto memory --apply").ok();
    sandbox.run("auto memory --apply").ok();
    let text = sandbox.run("status memory").ok().out;
    assert!(text.contains("made change 1; it ran since this is the first run"), "{text}");
    assert!(text.contains("did nothing: 0 notes changed"), "{text}");
    assert!(text.contains("1 decision to make"), "{text}");
    assert!(text.lines().count() <= 9, "{text}");
    sandbox.config("nonsense");
    sandbox.run("auto memory").fails("config.toml");
    let auto = &sandbox.json("status memory")["auto"];
    assert!(auto["last_run"]["action"] == "failed" && auto["last_skip"].is_null(), "{auto}");
}

#[test]
fn discard_removes_the_copy_and_its_report_but_not_what_links_lead_to() {
    let sandbox = planned();
    sandbox.write("elsewhere/kept.md", "Not ours.\n");
    #[cfg(unix)]
    symlink(sandbox.path("elsewhere"), sandbox.path("memory/shared")).unwrap();
    let before = tree(&sandbox.path("memory"));
    sandbox.run("rewrite memory --plan plan.json --out out --report reports").ok();
    sandbox.write("reports/mine.txt", "Mine.\n");
    assert_eq!(sandbox.json("discard out")["kept"], json!([sandbox.path("reports/mine.txt")]));
    assert!(!sandbox.has("out") && tree(&sandbox.path("reports")).len() == 1);
    assert!(sandbox.has("elsewhere/kept.md") && tree(&sandbox.path("memory")) == before);
    sandbox.run("discard out").fails("not a result");
}

#[test]
fn hand_edits_need_force_and_added_files_stay_even_then() {
    let sandbox = with_result();
    sandbox.write("out.report/plan.json", "{}");
    sandbox.run("discard out").fails("plan.json");
    sandbox.append("out/deploy_steps.md", "By hand.\n");
    sandbox.write("out/mine/new.md", "Mine.\n");
    sandbox.run("discard out").fails("edited by hand: deploy_steps.md");
    assert!(sandbox.run("discard out --force").ok().out.contains("out/mine/new.md"));
    assert_eq!(texts(&sandbox.path("out")).into_keys().collect::<Vec<_>>(), ["mine/new.md"]);
    assert!(!sandbox.has("out.report"));
}

#[test]
fn not_even_force_discards_what_is_not_our_result() {
    let sandbox = with_result();
    for (from, to) in [("out", "twin"), ("out.report", "twin.report"), ("out.report", "memory.report")] {
        texts(&sandbox.path(from)).iter().for_each(|(name, text)| sandbox.write(&format!("{to}/{name}"), text));
    }
    #[cfg(unix)]
    symlink(sandbox.path("out"), sandbox.path("link")).unwrap();
    sandbox.write("home/.claude/settings.json", json!({"autoMemoryDirectory": sandbox.path("out")}).to_string());
    let before = tree(&sandbox.root);
    for (out, why) in [
        ("memory", "the source folder"),
        ("twin", "not where memdream wrote"),
        #[cfg(unix)]
        ("link", "is a symlink"),
        #[cfg(unix)]
        ("link/", "is a symlink"),
        ("home", "not a result"),
        ("out", "in use as a memory folder"),
    ] {
        sandbox.run(&format!("discard {out} --force")).fails(why);
    }
    assert!(tree(&sandbox.root) == before);

    sandbox.write("home/.claude/settings.json", "{}");
    fs::remove_dir_all(sandbox.path("out")).unwrap();
    sandbox.write("out/MEMORY.md", "Another folder altogether.\n");
    sandbox.run("discard out --force").fails("no longer that result");
}

#[test]
fn the_last_copy_of_a_folder_that_is_gone_needs_force() {
    let sandbox = with_result();
    fs::remove_dir_all(sandbox.path("memory")).unwrap();
    sandbox.run("discard out").fails("all that is left");
    sandbox.run("discard out --force").ok();
    assert!(!sandbox.has("out"));
}
