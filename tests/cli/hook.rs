use crate::support::*;

const SETTINGS: &str = "home/.claude/settings.json";

pub fn fire(sandbox: &Sandbox, event: &str) -> Ran {
    let settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    let mut shell = sandbox.program("/bin/sh", "-c");
    shell.arg(settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap()).current_dir("/");
    Ran::of(&mut shell, &json!({"cwd": sandbox.root, "hook_event_name": event}).to_string()).ok()
}

#[test]
fn install_and_uninstall_keep_everything_else_and_its_order() {
    let sandbox = Sandbox::small();
    let own = json!({"zeta": 1.5, "hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": "say bye"}]}]}, "alpha": "é"});
    let text = format!("\u{feff}{own:#}\n").replace('\n', "\r\n");
    sandbox.write(SETTINGS, &text);
    sandbox.run("hook install").ok();
    sandbox.run("hook install --apply").ok();
    assert_eq!(sandbox.json("hook status")["commands"].as_array().unwrap().len(), 2);
    sandbox.run("hook uninstall").ok();
    assert_eq!(sandbox.read(SETTINGS), text);
    sandbox.write(SETTINGS, "{ // mine");
    sandbox.run("hook install").fails("settings.json");
    assert_eq!(sandbox.read(SETTINGS), "{ // mine");
}

#[test]
fn the_hook_runs_auto_with_the_provider_that_it_was_installed_with() {
    let server = Server::replying("{}");
    let sandbox = Sandbox::copy_of(&fixture("memory"));
    sandbox.make_it_the_projects();
    sandbox.run("hook install").ok();
    let sandbox = sandbox.with_server(&server);
    assert!(fire(&sandbox, "SessionStart").out.contains("index is cut"));
    assert_eq!(fire(&sandbox, "SessionEnd").out, "");
    wait_until("auto to finish", || sandbox.run("hook status").out.contains("Next:"));
    assert!(server.calls().is_empty());
    let news = fire(&sandbox, "SessionStart").out;
    assert!(news.lines().count() == 1 && news.contains("waiting"));
    let out = news.split("memdream review ").nth(1).unwrap().split('`').next().unwrap();
    wait_until("the lock", || sandbox.run(&format!("apply {out}")).code == 0);
    assert_eq!(fire(&sandbox, "SessionStart").out, "");
}

#[test]
fn runs_that_keep_failing_are_told_at_the_start() {
    let sandbox = Sandbox::small();
    sandbox.make_it_the_projects();
    sandbox.run("hook install").ok();
    sandbox.config("nonsense");
    sandbox.run("auto").fails("config.toml");
    assert_eq!(fire(&sandbox, "SessionStart").out, "");
    sandbox.run("auto").fails("config.toml");
    assert!(fire(&sandbox, "SessionStart").out.contains("2 runs failed"));
}

#[test]
fn field_case_14_inside_memdreams_own_claude_the_hook_does_nothing() {
    let sandbox = Sandbox::copy_of(&fixture("memory"));
    sandbox.make_it_the_projects();
    sandbox.run("hook install").ok();
    let sandbox = sandbox.with("MEMDREAM_INSIDE", "1");
    assert_eq!(fire(&sandbox, "SessionEnd").out + &fire(&sandbox, "SessionStart").out, "");
    assert!(!sandbox.has("home/.local"));
}
