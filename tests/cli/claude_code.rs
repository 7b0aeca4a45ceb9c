//! The `claude-code` provider against a scripted `claude`. `real.rs` has the real one.

use std::process::{Command, Stdio};

use crate::support::*;

fn with_claude(script: &str) -> Sandbox {
    let sandbox = Sandbox::small();
    sandbox.script("bin/claude", script);
    sandbox
}

#[test]
fn claude_is_started_only_when_named_and_then_with_nothing_attached() {
    let result = json!({"type": "result", "subtype": "success", "structured_output": small_plan(), "total_cost_usd": 0.25, "usage": {"input_tokens": 9}});
    let sandbox =
        with_claude(&format!("{{ echo \"$@\"; env; ls -A; cat; }} > \"$HOME/seen\"\ncat <<'END'\n{result}\nEND"));
    sandbox.run("rewrite memory").ok();
    assert!(!sandbox.has("home/seen"));
    let sandbox = sandbox.with("ANTHROPIC_API_KEY", "billed");
    assert!(sandbox.run("rewrite memory --provider claude-code").ok().out.contains("$0.25 API equivalent"));
    let seen = sandbox.read("home/seen");
    assert!(
        ["--safe-mode", "CLAUDE_CODE_DISABLE_ATTACHMENTS=1", "MEMDREAM_INSIDE=1", "\"type\":\"document\""]
            .iter()
            .all(|part| seen.contains(part))
    );
    assert!(!seen.contains("billed"), "the subscription was chosen, not the key");
}

#[test]
fn each_failure_gives_its_next_step() {
    Sandbox::small().run("rewrite memory --provider claude-code").fails("not installed");
    for (said, step) in [
        ("Not logged in · Please run /login", "log in with /login"),
        ("You've hit your limit · resets 3pm", "usage limit resets"),
    ] {
        let result = json!({"type": "result", "subtype": "success", "is_error": true, "result": said});
        with_claude(&format!("cat <<'END'\n{result}\nEND\nexit 1"))
            .run("rewrite memory --provider claude-code")
            .fails(step);
    }
    with_claude("echo 'error: unknown option' >&2; exit 1")
        .run("rewrite memory --provider claude-code")
        .fails("claude update");
}

#[test]
fn ctrl_c_ends_the_child_and_leaves_nothing() {
    let sandbox = with_claude("sleep 100 &\necho $! > \"$HOME/new\"; mv \"$HOME/new\" \"$HOME/pid\"\nwait");
    let mut child =
        sandbox.command("rewrite memory --out out --provider claude-code").stderr(Stdio::null()).spawn().unwrap();
    wait_until("claude to start", || sandbox.has("home/pid"));
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let pid = sandbox.read("home/pid");
    let is_zombie =
        || std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| stat.contains(") Z"));
    wait_until("the child to end", || {
        is_zombie() || !Command::new("sh").args(["-c", &format!("kill -0 {pid}")]).output().unwrap().status.success()
    });
    assert!(!sandbox.has("out") && !sandbox.has("out.report"));
}
