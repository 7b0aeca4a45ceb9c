//! `apply`, `undo` and `restore`, killed or out of disk at every system call that changes a file. strace injects the faults.
#![cfg(target_os = "linux")] // No other system has strace.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::*;

const CALLS: [&str; 10] =
    ["openat", "write", "fsync", "rename", "renameat", "unlink", "unlinkat", "mkdir", "chmod", "utimensat"];

const RESTORE: &str = "restore 1.1 memory --yes";

/// A sandbox in which `command` is about to run. Putting its files back is far quicker than making it again.
struct Start {
    sandbox: Sandbox,
    /// The memory folder before any `apply`.
    original: Tree,
    /// The lines that are there both before and after.
    lasting: Vec<String>,
    folders: Vec<(PathBuf, Permissions)>,
    files: Tree,
}

impl Start {
    fn of(command: &str) -> Self {
        let sandbox = Sandbox::rewritten();
        let (original, after) = (tree(&sandbox.path("memory")), all_text(&sandbox.path("out")));
        let lines = original.values().flat_map(|(bytes, ..)| str::from_utf8(bytes).unwrap().lines());
        let lasting = lines.filter(|line| after.contains(line)).map(str::to_owned).collect();
        if !command.starts_with("apply") {
            sandbox.run("apply out --yes").ok();
        }
        let folders =
            walkdir::WalkDir::new(&sandbox.root).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
        let folders =
            folders.map(|entry| (entry.path().to_owned(), entry.path().metadata().unwrap().permissions())).collect();
        Self { files: tree(&sandbox.root), sandbox, original, lasting, folders }
    }

    fn reset(&self) {
        fs::remove_dir_all(&self.sandbox.root).unwrap();
        for (path, permissions) in &self.folders {
            fs::create_dir(path).and_then(|()| fs::set_permissions(path, permissions.clone())).unwrap();
        }
        for (name, (bytes, mode, modified)) in &self.files {
            let mut file = File::create(self.sandbox.path(name)).unwrap();
            file.write_all(bytes).unwrap();
            file.set_permissions(Permissions::from_mode(*mode)).and_then(|()| file.set_modified(*modified)).unwrap();
        }
    }

    /// Every line of a note that is there both before and after must be there in between.
    fn assert_no_text_is_absent(&self) {
        let mut now = texts(&self.sandbox.path("memory"));
        now.retain(|name, _| name.ends_with(".md"));
        let whole: BTreeSet<&str> = now.values().flat_map(|text| text.lines()).collect();
        for line in self.lasting.iter().filter(|line| !whole.contains(line.as_str())) {
            assert!(now.values().any(|text| text.contains(line)), "`{line}` is absent");
        }
    }

    /// Whatever the fault left, the change can still be made and taken back.
    fn assert_recovers(&self, command: &str) {
        let sandbox = &self.sandbox;
        if command.starts_with("apply") {
            sandbox.run(command).ok();
            assert_eq!(texts(&sandbox.path("memory")), texts(&sandbox.path("out")));
        }
        for _ in 0..if command == RESTORE { 2 } else { 1 } {
            let ran = sandbox.run("undo memory");
            assert!(ran.code == 0 || ran.err.contains("nothing to undo"), "{}", ran.err);
        }
        assert!(tree(&sandbox.path("memory")) == self.original);
    }
}

fn with_fault(sandbox: &Sandbox, command: &str, call: &str, fault: &str) -> Ran {
    let mut strace = sandbox
        .program("/usr/bin/strace", &format!("-o trace -e trace={call} -e inject={call}:{fault} {PROGRAM} {command}"));
    Ran::of(&mut strace, "")
}

/// Runs `command` with `fault` at its 1st, 2nd, ... call of each kind, and returns how many faults struck.
fn at_every_point(command: &str, fault: impl Fn(usize) -> String + Sync) -> usize {
    let strike = |call: &str| {
        let (start, mut struck) = (Start::of(command), 0);
        // Most files are opened only to be read. Each that is written gets its mode and time between a `write` and an
        // `fsync`, where a fault leaves the same. So a sample of those calls is enough.
        for nth in (1..).step_by(if ["openat", "chmod", "utimensat"].contains(&call) { 9 } else { 1 }) {
            with_fault(&start.sandbox, command, call, &fault(nth));
            if !["INJECTED", "killed by SIGKILL"].iter().any(|sign| start.sandbox.read("trace").contains(sign)) {
                break;
            }
            println!("{command}: {call} {nth}");
            struck += 1;
            start.assert_no_text_is_absent();
            start.assert_recovers(command);
            start.reset();
        }
        struck
    };
    in_parallel(CALLS, strike).into_iter().sum()
}

#[test]
#[ignore = "needs strace"]
fn a_kill_at_any_point_loses_nothing() {
    let kills = |command| at_every_point(command, |nth| format!("signal=KILL:when={nth}"));
    let points = [kills("apply out --yes"), kills("undo memory")];
    println!("killed at {points:?} points");
    assert!(points.iter().all(|points| *points >= 120), "{points:?}");
    assert!(kills(RESTORE) >= 20);
}

#[test]
#[ignore = "needs strace"]
fn a_disk_that_fills_at_any_point_loses_nothing() {
    for command in ["apply out --yes", "undo memory", RESTORE] {
        let struck = at_every_point(command, |nth| format!("error=ENOSPC:when={nth}+"));
        println!("{command}: out of disk at {struck} points");
        assert!(struck >= if command == RESTORE { 20 } else { 100 });
    }
}

#[test]
#[ignore = "needs strace"]
fn other_commands_tell_of_a_crash_and_an_edit_made_after_it_is_kept() {
    let start = Start::of("apply");
    let sandbox = &start.sandbox;
    for edited in ["MEMORY.md", "deploy_order.md", "deploy_canary.md"] {
        for nth in [5, 9, 15] {
            start.reset();
            with_fault(sandbox, "apply out --yes", "rename", &format!("signal=KILL:when={nth}"));
            assert!(sandbox.run("check memory").err.contains("interrupted") || nth == 15);
            if sandbox.has(&format!("memory/{edited}")) {
                sandbox.append(&format!("memory/{edited}"), "Written after the crash.\n");
                sandbox.run("undo memory");
                assert!(sandbox.read(&format!("memory/{edited}")).contains("Written after the crash."));
                start.assert_no_text_is_absent();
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
