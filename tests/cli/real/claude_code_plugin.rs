//! The plugin in the real Claude Code. The model is a script, so these show that the skill's steps work and are
//! permitted, and nothing about how well a model follows them.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::with_claude;
use crate::support::server::Request;
use crate::support::*;

const TOOL: &str = "mcp__plugin_memdream_memory__";
const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

fn claude(sandbox: &Sandbox, arguments: &str) -> String {
    Ran::of(&mut sandbox.program(sandbox.path("bin/claude"), arguments), "").ok().out
}

fn with_plugin(sandbox: Sandbox) -> Sandbox {
    let sandbox = with_claude(sandbox);
    claude(&sandbox, &format!("plugin marketplace add '{CHECKOUT}'"));
    claude(&sandbox, "plugin install memdream@memdream");
    sandbox
}

fn put_on_path(sandbox: &Sandbox) {
    std::os::unix::fs::symlink(PROGRAM, sandbox.path("bin/memdream")).unwrap();
}

/// What the hooks say to the user when a conversation starts.
fn greetings(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let events = claude(sandbox, &format!("-p hi --output-format stream-json --verbose {flags}"));
    let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let outputs = events.filter_map(|event| serde_json::from_str::<Value>(event["stdout"].as_str()?).ok());
    outputs.map(|output| output["systemMessage"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE"]
fn validates_the_plugin_and_installs_nothing_else_of_the_checkout() {
    let sandbox = with_plugin(Sandbox::small());
    for part in ["", "/.claude-plugin/plugin.json", "/plugin"] {
        let said = claude(&sandbox, &format!("plugin validate --strict '{CHECKOUT}{part}'"));
        assert!(said.contains("memdream:tidy") && said.contains("memdream:planner"), "{said}");
    }
    let installed = texts(&sandbox.path("home/.claude/plugins/cache/memdream/memdream/0.3.0"));
    assert_eq!(installed, texts(&Path::new(CHECKOUT).join("plugin")));
    assert_eq!(sandbox.json("hook status")["plugin"], true);
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE"]
fn tells_the_news_once_and_runs_auto_only_once_the_hooks_are_installed() {
    let server = Server::replying("Hello.");
    let sandbox = with_plugin(Sandbox::copy_of(&fixture("memory"))).with_server(&server);
    sandbox.make_it_the_projects();
    let says_once = |words: &str| {
        let said = greetings(&sandbox, "");
        assert!(said.len() == 1 && said[0].contains(words), "{said:?}");
    };
    let missing = claude(&sandbox, "-p hi --output-format stream-json --verbose");
    assert!(missing.contains("Executable not found"), "{missing}");
    put_on_path(&sandbox);
    says_once("index is cut");
    assert!(server.calls().len() == 2 && !sandbox.has("home/.local/state/memdream/hook.log"));

    // A shell would split these instructions and run part of them.
    sandbox.run("hook install --provider offline --instructions \"it's; $(touch ran) two words\"").ok();
    says_once("index is cut");
    wait_until("auto to finish", || sandbox.run("hook status").out.contains("Next:"));
    assert_eq!(sandbox.read("home/.local/state/memdream/hook.log").matches("== ").count(), 1);
    assert!(!sandbox.has("ran"));
    says_once("waiting");
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE"]
fn loads_the_checkout_itself_as_the_plugin() {
    let server = Server::replying("Hello.");
    let sandbox = with_claude(Sandbox::copy_of(&fixture("memory"))).with_server(&server);
    sandbox.make_it_the_projects();
    put_on_path(&sandbox);
    assert_eq!(greetings(&sandbox, &format!("--plugin-dir '{CHECKOUT}'")).len(), 1);
    let request = server.calls()[0].body.to_string();
    assert!(["memdream:tidy", "memdream:restore", "memdream:planner", TOOL].iter().all(|name| request.contains(name)));
}

/// What the model does next: it calls a tool, or says something and ends its turn.
enum Step {
    Call(String, Value),
    Say(&'static str),
}

fn tool(name: &str, input: Value) -> Step {
    Step::Call(format!("{TOOL}{name}"), input)
}

fn is_planners(request: &Request) -> bool {
    request.body["system"].to_string().contains("You write the plan for memdream")
}

/// The client makes calls of its own too, for a title and the like. Those offer no tool.
fn has_tools(request: &Request) -> bool {
    request.body["tools"][0].is_object()
}

fn follow(conversation: Vec<Step>, planner: Vec<Step>) -> Server {
    let scripts = Mutex::new([conversation, planner].map(Vec::into_iter));
    Server::new(move |request| {
        let next = || scripts.lock().unwrap()[usize::from(is_planners(request))].next();
        match has_tools(request).then(next).flatten() {
            Some(Step::Call(tool, input)) => Response::tool_call(request, &tool, &input),
            Some(Step::Say(text)) => Response::message(request, text),
            None => Response::message(request, "Done."),
        }
    })
}

/// All that tools answered, up to the last request of the conversation or of the planner.
fn tool_results(server: &Server, of_planner: bool) -> String {
    let last = server.calls().into_iter().rfind(|call| has_tools(call) && is_planners(call) == of_planner).unwrap();
    let blocks = last.body["messages"].as_array().unwrap().iter().filter_map(|message| message["content"].as_array());
    let results = blocks.flatten().filter(|block| block["type"] == "tool_result").map(|block| &block["content"]);
    results
        .map(|content| content.as_str().or(content[0]["text"].as_str()).unwrap_or_default().to_owned() + "\n")
        .collect()
}

/// Claude Code in a tmux of its own, in the folder `work`.
struct Screen<'a>(&'a Sandbox);

impl<'a> Screen<'a> {
    fn start(sandbox: &'a Sandbox, flags: &str) -> Self {
        let (key, work) = (&sandbox.environment["ANTHROPIC_API_KEY"], slashed(sandbox.path("work")));
        let known = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [key[key.len() - 20..]]},
            "projects": {&work: {"hasTrustDialogAccepted": true}},
        });
        sandbox.write("home/.claude.json", known.to_string());
        let screen = Self(sandbox);
        screen.tmux(&format!("new-session -d -x 140 -y 100 -c '{work}' claude {flags}")).ok();
        screen
    }

    fn tmux(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.0.program("tmux", &format!("-u -S tmux.socket {arguments}")), "")
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            // The pause also lets a dialog begin to take keys.
            let shown = self.tmux("capture-pane -p").ok().out;
            std::thread::sleep(Duration::from_millis(500));
            if shown.contains(text) {
                return;
            }
            assert!(Instant::now() < deadline, "still waiting for `{text}`:\n{shown}");
        }
    }

    #[track_caller]
    fn answer(&self, question: &str, words: &str) {
        self.wait_for(question);
        if !words.is_empty() {
            self.tmux(&format!("send-keys -l '{words}'")).ok();
            self.wait_for(words);
        }
        self.tmux("send-keys Enter").ok();
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.tmux("kill-server");
    }
}

/// A project in `work` with a prompt of several parts and one past conversation. Its state and cache are in odd places.
fn project(settings: &Value) -> (Sandbox, PathBuf) {
    let sandbox = with_plugin(Sandbox::small());
    put_on_path(&sandbox);
    for at in 0..30 {
        let body: String =
            (0..60).map(|day| format!("Greenhouse {at} was aired on morning {day}, as usual.\n")).collect();
        sandbox.write(&format!("memory/house_{at}.md"), note(&format!("house-{at}"), "project", &body));
    }
    sandbox.write("memory/editor_too.md", note("editor-too", "project", "The user works in Zed."));
    let said = json!({"type": "user", "message": {"content": "No, the staging database moved to port 6543."}});
    sandbox.write(&format!("{}/s.jsonl", sandbox.project_dir("work")), format!("{said}\n"));
    let memory = sandbox.path(&format!("{}/memory", sandbox.project_dir("work")));
    std::fs::rename(sandbox.path("memory"), &memory).unwrap();
    ["work/README.md", "cache/file", "state/file"].iter().for_each(|file| sandbox.write(file, ""));
    let _ = std::fs::remove_dir_all(sandbox.path("home/.cache"));
    std::os::unix::fs::symlink(sandbox.path("cache"), sandbox.path("home/.cache")).unwrap();
    sandbox.write("settings.json", settings.to_string());
    let state = slashed(sandbox.path("state"));
    (
        sandbox
            .with("XDG_STATE_HOME", &state)
            .with("LANG", "C.UTF-8")
            .with("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "0"),
        memory,
    )
}

/// A whole tidy and a restore, after the steps in `first`. Any dialog but the two that are answered here would stop it.
fn tidy_in_a_terminal(settings: &Value, first: Vec<Step>) -> String {
    let (sandbox, memory) = project(settings);
    let before = texts(&memory);
    let parts =
        sandbox.json(&format!("rewrite '{}' --print-prompt --part 1", memory.display()))["parts"].as_u64().unwrap();
    let news = json!([{"id": "n1", "says": "The port moved.", "evidence": ["transcripts/s.jsonl:1"]}]);
    let fix =
        json!({"op": "fix", "note": "staging_db.md", "edits": [{"old": "5433", "new": "6543", "evidence": ["n1"]}]});
    let conflict = json!({"spans": ["user_editor.md:7", "editor_too.md:7"], "question": "Which editor?"});
    let planner = (1..=parts).map(|part| tool("prompt", json!({"part": part, "transcripts": true}))).chain([
        tool("plan", json!({"piece": 1, "plan": {"version": 3, "news": news, "conflicts": [conflict]}})),
        tool("plan", json!({"piece": 2, "plan": {"operations": [fix]}})),
        tool("plan", json!({"piece": 3, "plan": small_plan()})),
        tool("build", json!({"pieces": 3})),
    ]);
    let options = ["Helix", "Zed"].map(|label| json!({"label": label, "description": label}));
    let question =
        json!({"question": "Which editor is it?", "header": "Editor", "multiSelect": false, "options": options});
    let conversation = first.into_iter().chain([
        Step::Call("ToolSearch".into(), json!({"query": "memdream", "max_results": 12})),
        tool("status", json!({})),
        Step::Say("Learn from past conversations too?"),
        Step::Call(
            "Agent".into(),
            json!({"description": "Plan", "subagent_type": "memdream:planner", "prompt": "Plan."}),
        ),
        Step::Say("The planner is at work."),
        tool("report", json!({})),
        Step::Call("AskUserQuestion".into(), json!({"questions": [question]})),
        tool("review", json!({"accept": "n1, 2", "answer": "1=first"})),
        Step::Say("Install it?"),
        tool("apply", json!({})),
        Step::Say("It is installed."),
        tool("find", json!({"text": "port 5433"})),
        tool("show", json!({"id": "1.1"})),
        tool("preview_restore", json!({"what": "1.1"})),
        Step::Say("Put it back?"),
        tool("restore", json!({"what": "1.1"})),
        Step::Say("It is back."),
    ]);
    let server = follow(conversation.collect(), planner.collect());
    let sandbox = sandbox.with_server(&server);

    let screen = Screen::start(&sandbox, "--permission-mode default --settings ../settings.json");
    screen.answer("for shortcuts", "/memdream:tidy now");
    screen.answer("Learn from past conversations too?", "Yes, learn.");
    screen.answer("Which editor is it?", "");
    screen.answer("Install it?", "Yes, install.");
    screen.wait_for("Do you want to proceed?");
    assert!(texts(&memory) == before);
    screen.answer("Do you want to proceed?", "");
    screen.wait_for("It is installed.");
    let after = texts(&memory);
    assert!(after["staging_db.md"].contains("6543") && !after.contains_key("deploy_checklist.md"));
    assert!(!after.get("editor_too.md").is_some_and(|note| note.contains("works in Zed")));

    screen.answer("It is installed.", "/memdream:restore port 5433");
    screen.answer("Put it back?", "Yes, restore.");
    screen.wait_for("Do you want to proceed?");
    assert!(texts(&memory) == after);
    screen.answer("Do you want to proceed?", "");
    screen.wait_for("It is back.");
    assert_eq!(texts(&memory)["staging_db.md"], before["staging_db.md"]);

    let (read, heard) = (tool_results(&server, true), tool_results(&server, false));
    assert!(parts > 3 && read.matches("[End of part").count() as u64 == parts && read.contains("port 6543"), "{read}");
    assert_eq!(read.matches(", as usual.").count(), 30 * 60);
    assert!(
        heard.contains("# Rewrite of") && heard.contains("would change") && !heard.contains("was aired"),
        "{heard}"
    );
    let offered = server.calls().into_iter().find(is_planners).unwrap().body["tools"].clone();
    let offered = offered.as_array().unwrap().iter().filter_map(|tool| tool["name"].as_str()?.strip_prefix(TOOL));
    assert!(offered.eq(["prompt", "plan", "build"]));
    assert!(sandbox.has("state/memdream/folders"));
    heard
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE and tmux"]
fn tidies_and_restores_in_a_terminal_with_no_shell_tool() {
    tidy_in_a_terminal(&json!({"permissions": {"deny": ["Bash", "Read", "Write", "Edit"]}}), Vec::new());
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE, tmux, bubblewrap and socat"]
fn tidies_in_the_sandbox_and_asks_even_if_every_tool_is_allowed() {
    let settings = json!({
        "sandbox": {"enabled": true, "failIfUnavailable": true},
        "permissions": {"allow": ["Bash", format!("{TOOL}apply"), format!("{TOOL}restore")]},
    });
    let probe = json!({"command": "ls -l .claude; memdream status && touch ../state/file"});
    let heard = tidy_in_a_terminal(&settings, vec![Step::Call("Bash".into(), probe)]);
    assert!(heard.contains("no run is recorded") && heard.contains("Read-only file system"), "{heard}");
}
