//! The plugin's files, without Claude Code. `real/claude_code_plugin.rs` runs them in it.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use super::{SETTINGS, fire, told};
use crate::support::*;

fn manifest(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()).unwrap()
}

fn fire_plugin(sandbox: &Sandbox) -> Ran {
    let hooks = manifest("plugin/hooks/hooks.json");
    let words = hooks["hooks"]["SessionStart"][0]["hooks"][0]["args"].as_array().unwrap();
    Ran::of(sandbox.command("").args(words.iter().filter_map(Value::as_str)), "{}").ok()
}

#[test]
fn the_repository_is_the_same_plugin_as_its_folder_and_has_no_hook_that_starts_a_run() {
    let root = manifest(".claude-plugin/plugin.json");
    for (key, value) in manifest("plugin/.claude-plugin/plugin.json").as_object().unwrap() {
        assert_eq!(&root[key], value, "{key}");
    }
    assert!(
        manifest("plugin/hooks/hooks.json")["hooks"].as_object().unwrap().keys().eq(["SessionStart", "PreToolUse"])
    );
}

#[test]
fn the_plugin_and_the_installed_hooks_tell_the_news_once() {
    let sandbox = Sandbox::copy_of(&fixture("memory"));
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

/// `memdream mcp`, as Claude Code talks to it.
struct Tools(Child);

impl Tools {
    fn start(sandbox: &Sandbox) -> Self {
        Self(sandbox.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn send(&mut self, line: impl std::fmt::Display) -> Value {
        writeln!(self.0.stdin.as_mut().unwrap(), "{line}").unwrap();
        serde_json::from_str(&BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()).unwrap()
    }

    #[track_caller]
    fn says(&mut self, name: &str, arguments: Value, words: &str) {
        let reply =
            self.send(json!({"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}));
        let text = reply["result"]["content"][0]["text"].as_str().unwrap();
        assert!(text.contains(words) && reply["result"]["isError"] == text.starts_with("error: "), "{text}");
    }
}

impl Drop for Tools {
    fn drop(&mut self) {
        // This closes its input, at which it ends.
        self.0.wait().unwrap();
    }
}

#[test]
fn the_hook_allows_no_tool_that_changes_the_memory_or_drops_a_result() {
    let sandbox = Sandbox::small();
    let hooks = manifest("plugin/hooks/hooks.json");
    let allowed = regex::Regex::new(hooks["hooks"]["PreToolUse"][0]["matcher"].as_str().unwrap()).unwrap();
    let list = Tools::start(&sandbox).send(json!({"id": 1, "method": "tools/list"}));
    let asking = list["result"]["tools"].as_array().unwrap().iter().filter_map(|tool| {
        let (name, always) = (tool["name"].as_str()?, tool["_meta"]["anthropic/requiresUserInteraction"] == true);
        (!allowed.is_match(&format!("mcp__plugin_memdream_memory__{name}"))).then_some((name, always))
    });
    assert_eq!(asking.collect::<Vec<_>>(), [("discard", false), ("apply", true), ("restore", true)]);
}

#[test]
fn the_tools_take_no_flag_or_path_and_outlive_bad_input() {
    let sandbox = Sandbox::small();
    let mut tools = Tools::start(&sandbox);
    assert_eq!(tools.send("{")["error"]["code"], -32700);
    assert_eq!(tools.send("{\"method\": \"notifications/initialized\"}\n{\"id\": 1, \"method\": \"x\"}")["id"], 1);
    tools.says("status", json!({}), "no memory yet");
    let memory = sandbox.path(&sandbox.make_it_the_projects());
    let before = texts(&memory);
    tools.says("undo", json!({}), "unknown variant");
    tools.says("build", json!({"pieces": 1}), "no prompt has been read");
    tools.says("report", json!({}), "no result waits");
    tools.says("prompt", json!({"part": 1, "transcripts": false}), "[End of part 1 of 1");
    tools.says("prompt", json!({"part": 0, "transcripts": false}), "there is no part 0");
    tools.says("plan", json!({"piece": 1, "plan": {"ops": []}}), "not a plan");
    tools.says("plan", json!({"piece": 1, "plan": small_plan().to_string()}), "is kept");
    tools.says("build", json!({"pieces": 2}), "piece 2 is missing");
    tools.says("build", json!({"pieces": 1, "force": true}), "unknown field");
    for piece in [2, 3] {
        tools.says("plan", json!({"piece": piece, "plan": {"news": [{"id": "n1"}]}}), "is kept");
    }
    tools.says("build", json!({"pieces": 3}), "n1 comes twice");
    tools.says("build", json!({"pieces": 1}), "Wrote");
    tools.says("review", json!({"out": "elsewhere", "accept": "1"}), "which result is meant");
    tools.says("review", json!({"accept": "1 --force"}), "failed");
    tools.says("show", json!({"id": "home"}), "not an id");
    tools.says("find", json!({"text": "--help"}), "has those words");
    tools.says("preview_restore", json!({"what": "1"}), "error: ");
    tools.says("discard", json!({}), "Discarded");
    assert!(texts(&memory) == before);
}

#[test]
fn find_tells_the_model_nothing_of_an_excluded_note() {
    let sandbox =
        Sandbox::indexed(&[("pay.md", "The raise is in May.\n".into()), ("ship.md", "Ship on Fridays.\n".into())]);
    sandbox.make_it_the_projects();
    sandbox.config("exclude = [\"pay.md\"]\n");
    let mut tools = Tools::start(&sandbox);
    tools.says("find", json!({"text": "raise"}), "not shown here");
    tools.says("find", json!({"text": "Fridays"}), "ship.md");
}

#[test]
fn a_plan_is_held_to_the_notes_and_messages_of_its_prompt() {
    let sandbox = Sandbox::small();
    let (memory, talk) = (sandbox.make_it_the_projects(), format!("{}/s.jsonl", sandbox.project_dir("")));
    let typed = |words: &str| format!("{}\n", json!({"type": "user", "message": {"content": words}}));
    sandbox.write(&talk, typed("No, the staging database moved to port 6543."));
    let mut tools = Tools::start(&sandbox);
    tools.says("prompt", json!({"part": 1, "transcripts": true}), "port 6543");
    tools.says("plan", json!({"piece": 1, "plan": small_plan()}), "is kept");
    sandbox.append(&talk, &typed("Never deploy on a Friday."));
    sandbox.append(&format!("{memory}/MEMORY.md"), "A new last line.\n");
    tools.says("build", json!({"pieces": 1}), "Wrote");
    let next = sandbox.run("rewrite --print-prompt --transcripts").ok().out;
    assert!(next.contains("on a Friday") && !next.contains("6543"));

    sandbox.replace(&format!("{memory}/deploy_steps.md"), "Deploy the", "A new first line.\n\nDeploy the");
    tools.says("build", json!({"pieces": 1}), "deploy_steps.md has changed");
}

#[test]
fn status_passes_over_a_masked_settings_file_and_tells_of_auto_dream() {
    let sandbox = Sandbox::small();
    sandbox.make_it_the_projects();
    std::fs::create_dir_all(sandbox.path(".claude/settings.json")).unwrap();
    assert_eq!(sandbox.json("status")["auto_dream"], Value::Null);
    sandbox.write(SETTINGS, json!({"autoDreamEnabled": true}).to_string());
    assert_eq!(sandbox.json("status")["auto_dream"]["on"], true);
    assert!(sandbox.run("status").ok().out.contains("auto dream is on as well"));
    sandbox.write(".claude/settings.local.json", json!({"autoDreamEnabled": false}).to_string());
    assert_eq!(sandbox.json("status")["auto_dream"]["on"], false);
    assert!(!sandbox.run("status").ok().out.contains("auto dream"));
}
