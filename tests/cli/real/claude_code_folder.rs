//! memdream finds the memory folder that Claude Code tells its model about.

use super::with_claude;
use crate::support::*;

const LOCAL: &str = ".claude/settings.local.json";
const SHARED: &str = ".claude/settings.json";

/// The repository `main` with the worktree `tree`, and `plain` outside git. Each has a folder `sub`.
fn checkouts(server: &Server) -> Sandbox {
    let sandbox = with_claude(Sandbox::small()).with_server(server);
    let git = "git init -q main && cd main && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a \
        && git worktree add -q ../tree && mkdir -p sub ../tree/sub ../plain/sub";
    Ran::of(sandbox.program("/bin/sh", "-c").arg(git), "").ok();
    sandbox
}

/// Each of these settings files names a folder of its own.
fn name_folders(sandbox: &Sandbox, files: &[String]) {
    for (file, number) in files.iter().zip(1..) {
        sandbox.write(file, json!({"autoMemoryDirectory": sandbox.path(&format!("named/{number}"))}).to_string());
    }
}

/// Runs both programs in `folder`, each as the last arguments of `wrapper`.
fn assert_agree(sandbox: &Sandbox, server: &Server, folder: &str, wrapper: &str) {
    let run = |program: &str, arguments: &str| {
        let line = format!("{wrapper} '{program}' {arguments}");
        Ran::of(sandbox.program("/usr/bin/env", &line).current_dir(sandbox.path(folder)), "")
    };
    let said = run(PROGRAM, "check").err;
    let ours = said.split([' ', ',']).find(|word| word.starts_with('/')).unwrap();
    run("claude", "-p hi").ok();
    assert!(server.calls().last().unwrap().body.to_string().contains(&format!("`{ours}/`")), "in {folder}: {said}");
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE and git"]
fn reads_the_same_settings_in_worktrees_and_subfolders() {
    let cases: [(&str, &[(&str, &str)]); 6] = [
        ("main/sub", &[("main", SHARED)]),
        ("main/sub", &[("main/sub", LOCAL), ("main/sub", SHARED), ("home", SHARED)]),
        ("tree", &[("main", LOCAL), ("tree", LOCAL)]),
        ("tree", &[("main", SHARED), ("tree", SHARED), ("home", SHARED)]),
        ("tree/sub", &[("tree", LOCAL), ("tree", SHARED)]),
        ("plain/sub", &[("plain", LOCAL), ("home", SHARED)]),
    ];
    in_parallel(cases, |(folder, files)| {
        let server = Server::replying("Hello.");
        let sandbox = checkouts(&server);
        name_folders(&sandbox, &files.iter().map(|(dir, file)| format!("{dir}/{file}")).collect::<Vec<_>>());
        assert_agree(&sandbox, &server, folder, "");
    });
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE and git"]
fn ignores_the_same_names() {
    let cases = [
        (json!("relative"), ""),
        (json!("~/../outside"), ""),
        (json!(null), ""),
        (json!(""), "CLAUDE_CODE_PROJECT_DIR_NAME=pinned"),
        (json!(""), "CLAUDE_CODE_PROJECT_DIR_NAME=pinned CLAUDE_CONFIG_DIR=ROOT/config"),
        (json!(""), "CLAUDE_CODE_PROJECT_DIR_NAME=not.plain CLAUDE_CONFIG_DIR=ROOT/config"),
    ];
    in_parallel(cases, |(setting, variables)| {
        let server = Server::replying("Hello.");
        let sandbox = checkouts(&server);
        name_folders(&sandbox, &[format!("home/{SHARED}")]);
        sandbox.write(&format!("main/{LOCAL}"), json!({"autoMemoryDirectory": setting}).to_string());
        assert_agree(&sandbox, &server, "main", &variables.replace("ROOT", sandbox.root.to_str().unwrap()));
    });
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE, git and the right to run `unshare -m`"]
fn obeys_the_same_managed_settings() {
    let server = Server::replying("Hello.");
    let sandbox = checkouts(&server);
    let managed = ["json", "d/10-a.json", "d/9-b.json", "d/.hidden.json", "d/z.txt"];
    let managed = managed.map(|end| format!("etc/claude-code/managed-settings.{end}"));
    name_folders(&sandbox, &[&managed[..], &[format!("main/{LOCAL}")]].concat());
    // Only the wrapped program sees this /etc.
    sandbox.script(
        "with-etc",
        &format!("mount -n --bind '{0}/etc' /etc && PATH='{0}/bin':$PATH exec \"$@\"", sandbox.root.display()),
    );
    assert_agree(&sandbox, &server, "main", &format!("unshare -m '{}'", sandbox.path("with-etc").display()));
}
