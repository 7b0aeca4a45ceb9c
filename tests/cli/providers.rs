mod dialects;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

#[test]
fn anthropic_gets_one_streamed_call_with_a_schema_and_the_reply_is_cached() {
    let server = Server::replying(small_plan());
    let sandbox = Sandbox::small().with_server(&server).with("ANTHROPIC_AUTH_TOKEN", "other");
    let report = sandbox.rewrite("--effort low");
    let call = &server.calls()[0];
    let keys: Vec<&String> = call.body.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["model", "max_tokens", "stream", "system", "messages", "output_config"]);
    assert!(
        call.body["model"] == "claude-opus-5-5"
            && call.body["output_config"]["effort"] == "low"
            && call.body["output_config"]["format"]["type"] == "json_schema"
    );
    assert!(
        call.head.contains("x-api-key: test-key")
            && call.head.contains("anthropic-version: 2023-06-01")
            && !call.head.contains("authorization")
    );
    assert!((report["usage"]["cost"].as_f64().unwrap() - (call.tokens() as f64 * 4e-6 + 500.0 * 20e-6)).abs() < 1e-9);
    assert_eq!(sandbox.rewrite("--effort low")["usage"]["cached"], 1);
    sandbox.rewrite("--effort low --no-cache");
    assert_eq!(server.calls().len(), 2);
}

#[test]
fn a_named_provider_that_fails_never_falls_back() {
    Sandbox::small().run("rewrite memory --provider anthropic").fails("ANTHROPIC_API_KEY is not set");
    Sandbox::small().with("MEMDREAM_PROVIDER", "claude").run("rewrite memory").fails("MEMDREAM_PROVIDER");
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let server = Server::new(|request| Response::chat(small_plan(), request.tokens(), "stop"));
    let sandbox = Sandbox::small().with("OPENAI_API_KEY", "k");
    sandbox.config(&format!(
        "\u{feff}provider = \"openai\"\r\nmodel = \"file\"\r\nbase_url = \"{}\"\r\npin = [\"deploy_*\"]\r\n",
        server.url
    ));
    assert_eq!(statuses(&sandbox.json("rewrite memory")), ["refused"]);
    let sandbox = sandbox.with("MEMDREAM_MODEL", "environment");
    sandbox.run("rewrite memory").ok();
    sandbox.run("rewrite memory --model flag").ok();
    assert_eq!(
        server.calls().iter().map(|call| &call.body["model"]).collect::<Vec<_>>(),
        ["file", "environment", "flag"]
    );
    let call = &server.calls()[0];
    assert!(
        call.path == "/v1/chat/completions"
            && call.head.contains("Bearer k")
            && call.body["store"] == false
            && call.body["max_tokens"].is_null()
    );
    sandbox.config("exclud = [\"x\"]");
    sandbox.run("rewrite memory").fails("config.toml:1");
}

#[test]
fn ollama_is_told_not_to_cut() {
    let server = Server::with_facts(json!({"parameters": "num_ctx  8192"}), |request| {
        let lines = [
            json!({"message": {"content": small_plan().to_string()}}),
            json!({"done": true, "done_reason": "stop", "prompt_eval_count": request.tokens()}),
        ];
        Response::status(200, "", format!("{}\n{}", lines[0], lines[1]))
    });
    assert_eq!(
        Sandbox::small().rewrite(&format!("--provider ollama --model m --base-url {}", server.url))["usage"]["cost"],
        0.0
    );
    let body = &server.calls()[0].body;
    assert!(body["truncate"] == false && body["shift"] == false && body["options"]["num_ctx"] == 8192);
}

#[test]
fn a_server_that_cuts_the_prompt_or_the_reply_is_an_error() {
    for (tokens, finish, message) in [(1024, "stop", "--provider ollama"), (9000, "length", "token limit")] {
        let server = Server::new(move |_| Response::chat("{}", tokens, finish));
        let sandbox = Sandbox::copy_of(&fixture("memory"));
        sandbox.run(&format!("rewrite memory --provider openai --base-url {}", server.url)).fails(message);
        assert!(!sandbox.has("memory.dreamed"));
    }
}

#[test]
fn two_thousand_notes_go_through_a_32k_context_and_an_interrupted_run_resumes() {
    let topics = ["billing invoice refund", "search ranking synonym", "login session cookie", "export archive csv"];
    let sandbox = Sandbox::new::<&str>(&[]);
    (0..2000).for_each(|at| {
        sandbox.write(&format!("memory/n{at}.md"), format!("Case {at}: {}.\n", [topics[at % 4]; 6].join(", ")))
    });
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let server = Server::with_facts(json!({"data": [{"id": "m", "meta": {"n_ctx": 32_000}}]}), move |request| {
        if request.number >= 5 && down.load(Ordering::SeqCst) {
            return Response::error(400, "", "x", "down");
        }
        let notes: Vec<&str> = request
            .user()
            .lines()
            .filter_map(|line| line.split(' ').nth(1).filter(|word| word.ends_with(".md")))
            .collect();
        Response::chat(
            json!({"operations": [{"op": "merge", "sources": &notes[..2], "target": notes[0]}]}),
            request.tokens(),
            "stop",
        )
    });
    sandbox.config("concurrency = 3");
    let command = format!("rewrite memory --out out --provider openai --base-url {} --format json", server.url);
    sandbox.run(&command).fails("down");
    let failed_run = server.calls().len();
    is_down.store(false, Ordering::SeqCst);
    let report = sandbox.run(&command).ok().json();
    let groups = server.calls().len() - failed_run + 5;
    let pages = tree(&sandbox.path("out")).keys().filter(|name| name.starts_with("index-")).count();
    assert_eq!(report["usage"]["cached"], 5);
    assert_eq!(report["after"]["live_notes"], 2000 - groups + pages);
    assert!(report["after"]["unreachable"] == 0 && !statuses(&report).contains(&"refused"));
    let sent: usize = server
        .calls()
        .iter()
        .take(5)
        .chain(&server.calls()[failed_run..])
        .map(|call| call.user().matches("] Case ").count())
        .sum();
    assert_eq!(sent, 2000);
    assert!(
        server
            .calls()
            .iter()
            .all(|call| call.tokens() + call.body["max_completion_tokens"].as_u64().unwrap() as usize <= 32_000)
    );
}
