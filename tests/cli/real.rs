//! Real programs and real folders. Each test takes its paths from the environment, and fails without them.

mod claude_code_folder;
mod claude_code_plugin;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::support::server::Request;
use crate::support::*;

fn given(variable: &str) -> PathBuf {
    let path =
        PathBuf::from(std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}; see docs/measurements.md")));
    assert!(path.exists(), "{variable}: {} does not exist", path.display());
    path
}

fn with_claude(sandbox: Sandbox) -> Sandbox {
    std::fs::create_dir_all(sandbox.path("bin")).unwrap();
    std::os::unix::fs::symlink(given("MEMDREAM_TEST_CLAUDE"), sandbox.path("bin/claude")).unwrap();
    let path = format!("{}:/usr/bin:/bin", sandbox.path("bin").display());
    sandbox.with("PATH", &path).with("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
}

fn converse(sandbox: &Sandbox, arguments: &str) {
    Ran::of(&mut sandbox.program(sandbox.path("bin/claude"), &format!("-p {arguments}")), "").ok();
}

fn planning(request: &Request) -> Response {
    let has_answered = request.body["messages"].to_string().contains("tool_result");
    if has_answered {
        Response::message(request, "Done.")
    } else {
        Response::tool_call(request, "StructuredOutput", &complete_plan())
    }
}

/// Claude Code holds a reply to the schema, which requires every key.
fn complete_plan() -> Value {
    let mut merge = small_plan()["operations"][0].clone();
    merge
        .as_object_mut()
        .unwrap()
        .extend(json!({"description": "", "drops": [], "edits": [], "reason": "r"}).as_object().unwrap().clone());
    json!({"operations": [merge], "conflicts": [], "index": []})
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE"]
fn claude_code_completes_a_rewrite_and_attaches_no_file() {
    let server = Server::new(planning);
    let sandbox = with_claude(Sandbox::small()).with_server(&server);
    sandbox.write("private.txt", "NOT FOR THE MODEL");
    sandbox.append("memory/staging_db.md", &format!("Read @{} first.\n", sandbox.path("private.txt").display()));
    let report = sandbox.rewrite("--provider claude-code");
    assert!(statuses(&report) == ["review"] && report["usage"]["api_equivalent"] == false);
    let [call] = &server.calls()[..] else { panic!("{} calls", server.calls().len()) };
    assert!(call.body.to_string().contains("private.txt") && !call.body.to_string().contains("NOT FOR THE MODEL"));
    assert_eq!(call.body["tools"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE"]
fn claude_code_without_a_login_or_over_its_limit_gives_the_next_step() {
    let server = Server::new(|_| {
        Response::error(429, "x-should-retry: false\r\n", "rate_limit_error", "You have reached your usage limit")
    });
    with_claude(Sandbox::small())
        .with("ANTHROPIC_BASE_URL", &server.url)
        .run("rewrite memory --provider claude-code")
        .fails("log in with /login");
    with_claude(Sandbox::small())
        .with_server(&server)
        .with("CLAUDE_CODE_MAX_RETRIES", "0")
        .run("rewrite memory --provider claude-code")
        .fails("usage limit resets");
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE"]
fn claude_code_runs_the_hook_and_then_loads_the_new_index() {
    let server = Server::replying("Hello.");
    let sandbox = with_claude(Sandbox::copy_of(&fixture("memory")));
    sandbox.make_it_the_projects();
    sandbox.run("hook install --provider offline --apply").ok();
    let sandbox = sandbox.with_server(&server);
    converse(&sandbox, "hi");
    wait_until("auto to finish", || sandbox.run("hook status").out.contains("Installed as change"));
    converse(&sandbox, "hi");
    let [first, last] = [server.calls().first(), server.calls().last()].map(|call| call.unwrap().body.to_string());
    assert!(
        first.contains("WARNING: MEMORY.md")
            && first.contains("memdream: the memory index is cut")
            && !first.contains("(eta_estimates.md)")
    );
    assert!(!last.contains("WARNING: MEMORY.md") && last.contains("(eta_estimates.md)"));
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE"]
fn claude_code_writes_a_transcript_whose_correction_is_evidence_and_whose_tool_result_is_not() {
    let correction = "No, the staging database moved to port 6543.";
    let sandbox = with_claude(Sandbox::small());
    let file = json!({"file_path": sandbox.path("said.txt")});
    let server = Server::new(move |request| {
        if request.number == 0 {
            Response::tool_call(request, "Read", &file)
        } else {
            Response::message(request, "Noted.")
        }
    });
    let sandbox = sandbox.with_server(&server);
    sandbox.write("said.txt", correction);
    sandbox.make_it_the_projects();
    converse(&sandbox, &format!("'{correction}'"));
    let (name, text) =
        texts(&sandbox.path(&sandbox.project_dir(""))).into_iter().find(|(name, _)| name.ends_with(".jsonl")).unwrap();
    let prompt = sandbox.run("rewrite --print-prompt --transcripts").ok().out;
    assert_eq!(prompt.matches(correction).count(), 1);
    let mut applied = Vec::new();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| line.contains(correction)) {
        let edit = json!({"old": "5433", "new": "6543", "evidence": [format!("transcripts/{name}:{number}")]});
        sandbox.write(
            "plan.json",
            json!({"operations": [{"op": "fix", "note": "staging_db.md", "edits": [edit]}]}).to_string(),
        );
        applied.push((
            line.contains("tool_result"),
            statuses(&sandbox.json("rewrite --plan plan.json --transcripts")) == ["review"],
        ));
    }
    assert!(
        applied.contains(&(true, false)) && applied.iter().filter(|case| case.1).eq([&(false, true)]),
        "{applied:?}"
    );
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CLAUDE"]
fn claude_code_loads_as_many_lines_as_check_says() {
    let lines =
        |count: usize, text: &str, end: &str| (0..count).map(|at| format!("L{at:03}{text}{end}")).collect::<String>();
    let exactly = |units: usize| format!("L000{}\nL001😀", "x".repeat(units - 11));
    let indexes = [
        lines(200, "", "\n"),
        lines(201, "", "\n"),
        lines(150, &"가".repeat(100), "\n"),
        lines(200, &"x".repeat(120), "\r\n"),
        format!("<!-- c -->\r\n{}", lines(200, &"x".repeat(120), "\r\n")),
        format!("\u{feff}---\na: b\n---\n\n\n{}\n\n", lines(200, "", "\n")),
        format!("<!-- a\nb -->\n\n{}", lines(201, "", "\n<!-- c -->\n")),
        lines(200, &format!("<!-- {} -->", "x".repeat(115)), "\n"),
        exactly(25_000),
        exactly(25_001),
        format!("L000{}\nL001", "x".repeat(26_000)),
    ];
    for (index, number) in indexes.iter().zip(1..) {
        let server = Server::replying("Hello.");
        let sandbox = with_claude(Sandbox::new(&[("MEMORY.md", index)])).with_server(&server);
        sandbox.make_it_the_projects();
        converse(&sandbox, "hi");
        let request = server.calls()[0].body.to_string();
        let loaded = request.split("WARNING: MEMORY.md").next().unwrap().matches("> L").count();
        assert_eq!(sandbox.json("check")["index"]["loaded_lines"], loaded, "index {number}");
    }
}

/// A model that writes nonsense may end in a clear error, but never in a broken promise.
fn assert_completes_or_fails_cleanly(flags: &str) {
    let sandbox = Sandbox::small();
    let ran = sandbox.run(&format!("rewrite memory --out out {flags}"));
    println!("{}{}", ran.out, ran.err);
    if ran.code == 0 {
        assert_eq!(sandbox.rewrite(flags)["usage"]["cached"], 1);
    } else {
        assert!(!ran.fails("The raw reply is in").err.is_empty() && !sandbox.has("out"));
    }
}

#[test]
#[ignore = "needs Ollama on its usual port, with the model `tiny`"]
fn tiny_through_ollama_keeps_the_promises() {
    assert_completes_or_fails_cleanly("--provider ollama --model tiny");
}

#[test]
#[ignore = "needs MEMDREAM_TEST_LLAMA_SERVER and MEMDREAM_TEST_GGUF"]
fn tiny_through_llama_server_keeps_the_promises() {
    struct Running(std::process::Child);
    impl Drop for Running {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let (log, mut command) =
        (tempfile::NamedTempFile::new().unwrap(), Command::new(given("MEMDREAM_TEST_LLAMA_SERVER")));
    command.arg("-m").arg(given("MEMDREAM_TEST_GGUF")).args(["-c", "4096", "--seed", "1", "--port", &port]);
    let _server = Running(command.stdout(Stdio::null()).stderr(log.reopen().unwrap()).spawn().unwrap());
    wait_until("llama-server", || std::fs::read_to_string(log.path()).unwrap().contains("model loaded"));
    assert_completes_or_fails_cleanly(&format!("--provider openai --base-url http://127.0.0.1:{port}"));
}

#[test]
#[ignore = "needs Ollama on its usual port, with the model `small`; takes minutes"]
fn small_through_ollama_makes_a_real_merge() {
    let report = Sandbox::small().rewrite("--provider ollama --model small");
    assert!(report["after"]["notes"].as_u64() < Some(4), "{report:#}");
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CORPUS"]
fn corpus_plans_apply_in_one_call_and_shrink_the_index() {
    for name in ["backstop", "indexer"] {
        let corpus = given("MEMDREAM_TEST_CORPUS");
        let server = Server::replying(std::fs::read_to_string(corpus.join(format!("plans/{name}.json"))).unwrap());
        let sandbox = Sandbox::copy_of(&corpus.join("folders").join(name)).with_server(&server);
        let report = sandbox.rewrite("");
        let figure = |side: &str, pointer: &str| report[side].pointer(pointer).unwrap().as_f64().unwrap();
        assert!(server.calls().len() == 1 && !statuses(&report).contains(&"refused"));
        assert!(figure("after", "/index/bytes") <= 0.54 * figure("before", "/index/bytes"));
        // The archive repeats the blocks that changed, with any link that dangled in them.
        let dangling = |folder: &str| {
            let said = sandbox.run(&format!("check {folder}")).out;
            said.lines().filter(|line| line.contains("[dangling-link]") && !line.starts_with("archive/")).count()
        };
        assert!(dangling("out") <= dangling("memory"));
        assert!(server.calls()[0].user().len() as f64 <= 1.05 * figure("before", "/bytes"));
    }
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CORPUS"]
fn corpus_folders_lose_nothing_offline_or_safely_merged() {
    let corpus = given("MEMDREAM_TEST_CORPUS");
    let folders = in_parallel(std::fs::read_dir(corpus.join("folders")).unwrap().map(Result::unwrap), |folder| {
        let sandbox = Sandbox::copy_of(&folder.path());
        let plan =
            std::fs::read(corpus.join("plans").join(folder.file_name()).with_extension("json")).unwrap_or("{}".into());
        sandbox.write("plan.json", plan);
        for flags in ["", "--limit-size 6000"] {
            sandbox.rewrite(flags);
            sandbox.run("verify memory out").ok();
        }
        // The safe pass leaves a nearly full index as it is.
        for flags in ["--plan plan.json", "--limit-size 6000"] {
            let report = sandbox.json(&format!("rewrite memory --out out --safe-only {flags}"));
            assert_eq!(report["verify"]["findings"], json!([]));
            assert_eq!(sandbox.json("status out")["index"]["cut_lines"], 0);
            sandbox.run("verify memory out").ok();
        }
    });
    assert!(!folders.is_empty());
    assert_eq!(crate::verify::misjudged(&corpus.join("verify-cases.jsonl")), [""; 0]);
}

#[test]
#[ignore = "needs MEMDREAM_TEST_CORPUS"]
fn corpus_reshaping_plans_leave_notes_that_recall_shows_whole_and_a_short_report() {
    let corpus = given("MEMDREAM_TEST_CORPUS");
    let files = std::fs::read_dir(corpus.join("plans-v2")).unwrap().map(|file| file.unwrap().path());
    let plans = in_parallel(files.filter(|path| path.extension().is_some_and(|end| end == "json")), |plan| {
        let sandbox = Sandbox::copy_of(&corpus.join("folders").join(plan.file_stem().unwrap()));
        sandbox.write("plan.json", std::fs::read(&plan).unwrap());
        let report = sandbox.rewrite("--plan plan.json");
        let not_applied = statuses(&report).into_iter().filter(|status| !["safe", "review"].contains(status));
        assert!(not_applied.count() <= 3 && report["after"]["cut_by_recall"] == 0, "{}", plan.display());
        assert!(report["verify"]["content"] == 0 && report["verify"]["link"] == 0, "{}", report["verify"]);
        // What the user's own notes lose is quoted whole, however long it is.
        let text = sandbox.read("out.report/report.md");
        let sections = text.split("\n## ").filter(|section| !section.starts_with("What your own notes lose"));
        assert!(sections.flat_map(str::split_whitespace).count() <= 2000);
    });
    assert!(!plans.is_empty());
}

#[test]
#[ignore = "needs git and patch"]
fn diff_applies_with_git_and_with_patch() {
    for tool in ["/usr/bin/git apply", "/usr/bin/patch -p1 -i"] {
        let sandbox = Sandbox::new(&[
            ("memory.md", "- [A](my%20note.md) — a\r\n- [B](배포.md) — b\r\n"),
            ("my note.md", "\u{feff}One\r\nTwo"),
            ("배포.md", "Three [[empty]]\n"),
            ("empty.md", ""),
        ]);
        sandbox.operate(
            json!({"op": "merge", "sources": ["my note.md", "배포.md", "empty.md"], "target": "sub/new one.md"}),
        );
        let (program, arguments) = tool.split_once(' ').unwrap();
        Ran::of(
            sandbox
                .program(program, &format!("{arguments} ../out.report/changes.diff"))
                .current_dir(sandbox.path("memory")),
            "",
        )
        .ok();
        assert_eq!(texts(&sandbox.path("memory")), texts(&sandbox.path("out")), "{tool}");
    }
}
