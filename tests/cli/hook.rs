#[cfg(unix)] // Its hook is a line for `sh`, which on Windows is Git Bash.
mod plugin;

use crate::support::*;

const SETTINGS: &str = "home/.claude/settings.json";

/// Runs an installed hook as Claude Code does: through a shell, unless it has `args`.
pub fn fire(sandbox: &Sandbox, event: &str) -> Ran {
    let settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    let hook = &settings["hooks"][event][0]["hooks"][0];
    let command = hook["command"].as_str().unwrap();
    let (program, args) = match hook["args"].as_array() {
        Some(args) => (command, args.iter().map(|arg| arg.as_str().unwrap()).collect()),
        None => ("/bin/sh", vec!["-c", command]),
    };
    let input = json!({"cwd": sandbox.root, "hook_event_name": event}).to_string();
    Ran::of(sandbox.program(program, "").args(args).current_dir("/"), &input).ok()
}

/// What a hook's output shows to the user.
#[track_caller]
fn told(ran: &Ran) -> String {
    let output: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}{}", ran.out, ran.err));
    output["systemMessage"].as_str().unwrap().to_owned()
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
    assert!(sandbox.run("hook install").ok().err.contains("there is no model"));
    let sandbox = sandbox.with_server(&server);
    assert!(fire(&sandbox, "SessionStart").out.contains("index is cut"));
    assert_eq!(fire(&sandbox, "SessionEnd").out, "");
    wait_until("auto to finish", || sandbox.run("hook status").out.contains("Next:"));
    assert!(server.calls().is_empty());
    let news = told(&fire(&sandbox, "SessionStart"));
    assert!(news.lines().count() == 1 && news.contains("waiting"));
    let out = news.split("memdream review ").nth(1).unwrap().split('`').next().unwrap();
    wait_until("the lock", || sandbox.run(&format!("apply {out} --yes")).code == 0);
    assert_eq!(fire(&sandbox, "SessionStart").out, "");
}

#[test]
fn the_hook_passes_apply_all_on_and_the_next_conversation_hears_of_the_change_once() {
    let sandbox = Sandbox::copy_of(&fixture("memory"));
    sandbox.make_it_the_projects();
    sandbox.run("hook install --apply-all").ok();
    fire(&sandbox, "SessionEnd");
    wait_until("auto to finish", || sandbox.run("hook status").out.contains("Installed as change 1"));
    assert!(told(&fire(&sandbox, "SessionStart")).contains("`memdream show 1`"));
    assert_eq!(fire(&sandbox, "SessionStart").out, "");
}

#[test]
fn hooks_work_on_the_project_and_not_where_the_agent_has_gone() {
    let sandbox = Sandbox::copy_of(&fixture("memory"));
    sandbox.write("project/file", "");
    std::fs::create_dir_all(sandbox.path(&sandbox.project_dir("project"))).unwrap();
    std::fs::rename(sandbox.path("memory"), sandbox.path(&sandbox.project_dir("project")).join("memory")).unwrap();
    sandbox.run("hook install").ok();
    assert_eq!(fire(&sandbox, "SessionStart").out, "");
    let project = sandbox.path("project").display().to_string();
    let sandbox = sandbox.with("CLAUDE_PROJECT_DIR", &project);
    assert!(told(&fire(&sandbox, "SessionStart")).contains("index is cut"));
    fire(&sandbox, "SessionEnd");
    wait_until("auto to finish", || sandbox.run("hook status").out.contains("Next:"));
}

#[test]
fn failed_runs_are_told_at_the_start_until_one_succeeds() {
    let sandbox = Sandbox::small();
    sandbox.make_it_the_projects();
    sandbox.run("hook install").ok();
    sandbox.config("nonsense");
    sandbox.run("auto").fails("config.toml");
    assert!(told(&fire(&sandbox, "SessionStart")).contains("config.toml:1"));
    sandbox.run("auto").fails("config.toml");
    assert!(told(&fire(&sandbox, "SessionStart")).contains("2 runs failed"));
    sandbox.config("");
    sandbox.run("auto").ok();
    assert!(!fire(&sandbox, "SessionStart").out.contains("failed"));
}

#[test]
fn a_background_run_that_cannot_log_in_is_told_in_the_providers_words() {
    let server = Server::new(|_| Response::error(401, "", "authentication_error", "invalid x-api-key"));
    let sandbox = Sandbox::small().with_server(&server);
    let error = sandbox.run("rewrite memory").fails("ANTHROPIC_API_KEY").err;
    let first_line = error.lines().find_map(|line| line.strip_prefix("error: ")).unwrap();
    sandbox.make_it_the_projects();
    sandbox.run("hook install").ok();
    fire(&sandbox, "SessionEnd");
    wait_until("auto to fail", || sandbox.run("hook status").out.contains("error:"));
    let news = told(&fire(&sandbox, "SessionStart"));
    assert!(news.contains(first_line) && news.lines().count() == 1, "{news}");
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
