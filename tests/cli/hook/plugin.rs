//! The plugin's files, without Claude Code. `real/claude_code_plugin.rs` runs them in it.

use std::path::Path;

use super::{SETTINGS, fire, told};
use crate::support::*;

fn manifest(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()).unwrap()
}

fn fire_plugin(sandbox: &Sandbox) -> Ran {
    let hooks = manifest("plugin/hooks/hooks.json");
    let mut shell = sandbox.program("/bin/sh", "-c");
    Ran::of(shell.arg(hooks["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap()), "{}").ok()
}

#[test]
fn the_repository_is_the_same_plugin_as_its_folder_and_has_no_hook_that_starts_a_run() {
    let root = manifest(".claude-plugin/plugin.json");
    for (key, value) in manifest("plugin/.claude-plugin/plugin.json").as_object().unwrap() {
        assert_eq!(&root[key], value, "{key}");
    }
    assert!(manifest("plugin/hooks/hooks.json")["hooks"].as_object().unwrap().keys().eq(["SessionStart"]));
}

#[test]
fn with_no_program_or_an_old_one_the_plugin_says_how_to_get_it() {
    let sandbox = Sandbox::small();
    assert!(told(&fire_plugin(&sandbox)).contains("cargo install --locked --path"));
    sandbox.script("bin/memdream", "echo 'error: unexpected argument' >&2; exit 2");
    assert!(told(&fire_plugin(&sandbox)).contains("too old"));
}

#[test]
fn the_plugin_and_the_installed_hooks_tell_the_news_once() {
    let sandbox = Sandbox::copy_of(&fixture("memory"));
    sandbox.script("bin/memdream", &format!("exec '{PROGRAM}' \"$@\""));
    assert_eq!(fire_plugin(&sandbox).out, "");
    sandbox.make_it_the_projects();
    sandbox.write(SETTINGS, json!({"enabledPlugins": {"memdream@anywhere": true}}).to_string());
    assert!(told(&fire_plugin(&sandbox)).contains("index is cut"));
    assert!(sandbox.run("hook status").ok().out.contains("starts no run"));

    sandbox.run("hook install").ok();
    assert_eq!(fire_plugin(&sandbox).out, "");
    assert!(told(&fire(&sandbox, "SessionStart")).contains("/memdream:tidy"));

    sandbox.write(".claude/settings.local.json", json!({"enabledPlugins": {"memdream@anywhere": false}}).to_string());
    assert_eq!(sandbox.json("hook status")["plugin"], false);
    assert!(!told(&fire(&sandbox, "SessionStart")).contains("/memdream:tidy"));

    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace(PROGRAM, "/moved/away/memdream"));
    assert!(told(&fire_plugin(&sandbox)).contains("index is cut"));
}

#[test]
fn the_parts_of_a_prompt_each_fit_a_tool_result_and_add_up_to_it() {
    let lines: String = (0..2000).map(|at| format!("Step {at} of the move is done.\n\n")).collect();
    let sandbox = Sandbox::indexed(&[("log.md", lines), ("line.md", "이사 끝 😀 ".repeat(4000))]);
    let part = |number: u64| sandbox.json(&format!("rewrite memory --print-prompt --part {number}"));
    let (first, mut joined) = (part(1), String::new());
    let (parts, id) = (first["parts"].as_u64().unwrap(), first["prompt_id"].as_str().unwrap());
    for number in 1..=parts {
        joined += part(number)["text"].as_str().unwrap();
        let shown = sandbox.run(&format!("rewrite memory --print-prompt --part {number}")).ok().out;
        let last_line = shown.lines().last().unwrap();
        assert!(
            shown.len() < 30_000 && last_line.starts_with(&format!("[End of part {number} of {parts} of prompt {id}"))
        );
    }
    assert!(parts > 4 && joined == sandbox.run("rewrite memory --print-prompt").ok().out);
    sandbox.run(&format!("rewrite memory --print-prompt --part {}", parts + 1)).fails("there is no part");
    sandbox.run("rewrite memory --part 1").fails("--print-prompt");
    sandbox.append("memory/log.md", "One more.\n");
    assert_ne!(part(1)["prompt_id"], id);
}

#[test]
fn the_command_that_the_plugin_runs_unasked_writes_only_the_usual_copy() {
    let sandbox = Sandbox::small();
    sandbox.make_it_the_projects();
    sandbox.write("plan.json", small_plan().to_string());
    for flags in ["--force", "--out out", "--report out", "--allow-large-loss", "home"] {
        sandbox.run(&format!("rewrite --plugin --plan plan.json {flags}")).fails("cannot be used with");
    }
    sandbox.run("rewrite --plugin").fails("--plan");
    assert_eq!(statuses(&sandbox.json("rewrite --plugin --plan plan.json")), ["review"]);
}
