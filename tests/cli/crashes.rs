//! `apply` and `undo`, killed or out of disk at every system call that changes a file. strace injects the faults.

use crate::support::*;

const CALLS: [&str; 10] =
    ["openat", "write", "fsync", "rename", "renameat", "unlink", "unlinkat", "mkdir", "chmod", "utimensat"];

fn prepared(command: &str) -> (Sandbox, Tree) {
    let sandbox = Sandbox::rewritten();
    let original = tree(&sandbox.path("memory"));
    command.starts_with("undo").then(|| sandbox.run("apply out --yes").ok());
    (sandbox, original)
}

fn with_fault(sandbox: &Sandbox, command: &str, call: &str, fault: &str) -> Ran {
    let mut strace = sandbox
        .program("/usr/bin/strace", &format!("-o trace -e trace={call} -e inject={call}:{fault} {PROGRAM} {command}"));
    Ran::of(&mut strace, "")
}

/// Every line of a note that is there both before and after must be there in between.
fn assert_no_text_is_absent(sandbox: &Sandbox, original: &Tree) {
    let (after, mut now) = (all_text(&sandbox.path("out")), texts(&sandbox.path("memory")));
    now.retain(|name, _| name.ends_with(".md"));
    let now: String = now.into_values().collect();
    for (bytes, ..) in original.values() {
        str::from_utf8(bytes)
            .unwrap()
            .lines()
            .filter(|line| after.contains(line))
            .for_each(|line| assert!(now.contains(line), "`{line}` is absent"));
    }
}

/// Runs `command` with `fault` at its 1st, 2nd, ... call of each kind, and returns how many faults struck.
fn at_every_point(command: &str, fault: impl Fn(usize) -> String, check: impl Fn(&Sandbox, &Tree, Ran)) -> usize {
    let mut struck = 0;
    for call in CALLS {
        // Most files are opened only to be read, so a sample of those calls is enough.
        for nth in (1..).step_by(if call == "openat" { 9 } else { 1 }) {
            let (sandbox, original) = prepared(command);
            let ran = with_fault(&sandbox, command, call, &fault(nth));
            if !["INJECTED", "killed by SIGKILL"].iter().any(|sign| sandbox.read("trace").contains(sign)) {
                break;
            }
            println!("{command}: {call} {nth}");
            struck += 1;
            assert_no_text_is_absent(&sandbox, &original);
            check(&sandbox, &original, ran);
        }
    }
    struck
}

fn finish(sandbox: &Sandbox, original: &Tree, command: &str) {
    if command.starts_with("apply") {
        sandbox.run(command).ok();
        assert_eq!(texts(&sandbox.path("memory")), texts(&sandbox.path("out")));
    }
    let ran = sandbox.run("undo memory");
    assert!(ran.code == 0 || ran.err.contains("nothing to undo"), "{}", ran.err);
    assert!(tree(&sandbox.path("memory")) == *original);
}

#[test]
#[ignore = "needs strace"]
fn a_kill_at_any_point_loses_nothing() {
    let kills = |command| {
        at_every_point(
            command,
            |nth| format!("signal=KILL:when={nth}"),
            |sandbox, original, _| finish(sandbox, original, command),
        )
    };
    let points = [kills("apply out --yes"), kills("undo memory")];
    println!("killed at {points:?} points");
    assert!(points.iter().all(|points| *points >= 200), "{points:?}");
}

#[test]
#[ignore = "needs strace"]
fn a_disk_that_fills_at_any_point_loses_nothing() {
    for command in ["apply out --yes", "undo memory"] {
        let struck = at_every_point(
            command,
            |nth| format!("error=ENOSPC:when={nth}+"),
            |sandbox, original, _| finish(sandbox, original, command),
        );
        println!("{command}: out of disk at {struck} points");
        assert!(struck >= 100);
    }
}

#[test]
#[ignore = "needs strace"]
fn other_commands_tell_of_a_crash_and_an_edit_made_after_it_is_kept() {
    for edited in ["MEMORY.md", "deploy_order.md", "deploy_canary.md"] {
        for nth in [5, 9, 15] {
            let (sandbox, original) = prepared("apply");
            with_fault(&sandbox, "apply out --yes", "rename", &format!("signal=KILL:when={nth}"));
            assert!(sandbox.run("check memory").err.contains("interrupted") || nth == 15);
            if sandbox.has(&format!("memory/{edited}")) {
                sandbox.append(&format!("memory/{edited}"), "Written after the crash.\n");
                sandbox.run("undo memory");
                assert!(sandbox.read(&format!("memory/{edited}")).contains("Written after the crash."));
                assert_no_text_is_absent(&sandbox, &original);
            }
        }
    }
}

#[test]
#[ignore = "needs strace"]
fn a_rewrite_on_a_full_disk_leaves_the_old_result_whole() {
    for nth in [1, 3, 5, 9, 12] {
        let sandbox = Sandbox::rewritten();
        let before = (tree(&sandbox.path("out")), tree(&sandbox.path("out.report")));
        let call = if nth > 5 { "rename" } else { "write" };
        with_fault(&sandbox, "rewrite memory --out out -q", call, &format!("error=ENOSPC:when={nth}"))
            .fails("Free some disk space");
        assert!((tree(&sandbox.path("out")), tree(&sandbox.path("out.report"))) == before);
        assert!(!tree(&sandbox.root).keys().any(|name| name.starts_with(".memdream")));
    }
}
