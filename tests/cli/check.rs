use crate::support::*;

fn rules(health: &Value) -> Vec<String> {
    let findings = health["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| {
            format!("{} {} {}:{}", finding["severity"], finding["rule"], finding["file"], finding["line"])
                .replace('"', "")
        })
        .collect()
}

#[test]
fn each_rule_names_its_file_and_line() {
    let sandbox = Sandbox::new(&[
        ("MEMORY.md", "- [A](a.md) — one `open\n- [B](b_note.md) — two\n- [Gone](gone.md) — three\n".into()),
        ("a.md", "---\nname: same\ndescription: fix: it\n---\n[[B-note]]\n[[later]]\nDB_PASSWORD=Tr0ub4dor\n".into()),
        ("b_note.md", "---\nname: same\n---\nB.\n".into()),
        ("big.md", "words ".repeat(3000)),
    ]);
    let ran = sandbox.run("check memory --format json");
    let expected = [
        "error dead-index-link MEMORY.md:3",
        "warning duplicate-name b_note.md:2",
        "warning frontmatter a.md:3",
        "warning near-miss-link a.md:5",
        "warning secret a.md:7",
        "warning unreachable-note big.md:1",
        "info dangling-link a.md:6",
        "info oversized-note big.md:1",
        "info recall-cut big.md:1",
    ];
    assert_eq!(rules(&ran.json()), expected);
    assert!(ran.code == 1 && !ran.out.contains("Tr0ub4dor"));
    sandbox.write("memory/MEMORY.md", "- [A](a.md)\n");
    assert!(
        rules(&sandbox.run("check memory --limit-lines 1 --format json").ok().json())
            .contains(&"warning index-nearly-full MEMORY.md:1".into())
    );
}

#[test]
fn many_findings_of_one_kind_stay_readable() {
    let sandbox = Sandbox::small();
    (0..190).for_each(|at| sandbox.write(&format!("memory/n{at}.md"), format!("n{at}")));
    let text = sandbox.run("check memory").ok().out;
    assert!(text.lines().count() < 25 && text.contains("182 more"), "{text}");
}

#[test]
fn a_worktree_and_a_subfolder_find_the_folder_of_the_main_checkout() {
    let sandbox = Sandbox::small();
    let place = sandbox.make_it_the_projects();
    sandbox.write(".git/worktrees/w/commondir", "../..\n");
    sandbox.write("home/w/.git", format!("gitdir: {}\n", sandbox.path(".git/worktrees/w").display()));
    for folder in ["", "home", "home/w"] {
        let ran = Ran::of(sandbox.command("check").current_dir(sandbox.path(folder)), "").ok();
        assert!(slashed(&ran.err).contains(&place) && ran.out.contains("4 notes"), "{}", ran.err);
    }
    let out = sandbox.json("rewrite")["out"].as_str().unwrap().to_owned();
    assert!(slashed(&out).contains(".local/state/memdream"), "{out}");
}

/// `real/claude_code_folder.rs` compares these rules with Claude Code itself.
#[test]
fn the_strongest_settings_file_that_counts_here_names_the_folder() {
    let sandbox = Sandbox::small();
    sandbox.write(".git/HEAD", "");
    let says = |file: &str, setting: &str, expected: &str| {
        sandbox.write(file, json!({"autoMemoryDirectory": setting}).to_string());
        Ran::of(sandbox.command("check").current_dir(sandbox.path("sub")), "").fails(expected);
    };
    let place = |folder: &str| format!("{} would", folder.replace('/', std::path::MAIN_SEPARATOR_STR));
    sandbox.write("sub/file", "");
    says(".claude/settings.json", "~/above", "belongs to the git repository");
    says("home/.claude/settings.json", "~/users", &place("home/users"));
    says("sub/.claude/settings.json", "~/x/../shared", &place("home/shared"));
    says("sub/.claude/settings.local.json", "~/local", &place("home/local"));
    says(".claude/settings.local.json", "~/checkouts", &place("home/checkouts"));
    for useless in ["", "relative", "/", "~/", "~/../memory"] {
        says(".claude/settings.local.json", useless, "belongs to the git repository");
    }
    let sandbox = sandbox.with("CLAUDE_CODE_PROJECT_DIR_NAME", "pinned");
    sandbox.run("check").fails("belongs to the git repository");
    let config = sandbox.path("config").display().to_string();
    let sandbox = sandbox.with("CLAUDE_CONFIG_DIR", &config);
    sandbox.run("check").fails(&place("config/projects/pinned/memory"));
    sandbox.with("CLAUDE_CODE_PROJECT_DIR_NAME", "../up").run("check").fails("belongs to the git repository");
}

#[test]
fn settings_can_name_the_folder_and_all_lists_every_one() {
    let sandbox = Sandbox::small();
    sandbox.run("check").fails("no memory yet");
    std::fs::rename(sandbox.path("memory"), sandbox.path("home/notes")).unwrap();
    sandbox.write("home/.claude/settings.json", "\u{feff}{\"autoMemoryDirectory\": \"~/notes\"}\r\n");
    assert!(sandbox.run("check").ok().err.contains("autoMemoryDirectory"));
    sandbox.write("home/.claude/projects/-w-other/memory/a.md", "A.");
    sandbox.write("home/.claude/agent-memory/reviewer/MEMORY.md", "x");
    sandbox.write(".claude/agent-memory-local/tester/MEMORY.md", "x");
    let ran = sandbox.run("check --all");
    assert_eq!((ran.code, ran.out.lines().filter(|line| line.starts_with('[')).count()), (1, 4), "{}", ran.out);
}

#[test]
fn with_the_project_known_stale_paths_and_named_notes_are_reported() {
    let sandbox = Sandbox::small();
    sandbox.append("memory/staging_db.md", "See `db/schema.sql`, `origin/main` and `ops/*.sh`.\n");
    sandbox.make_it_the_projects();
    sandbox.write("services/db/schema.sql", "");
    let stale: Vec<String> =
        rules(&sandbox.json("check")).into_iter().filter(|rule| rule.contains("stale-path")).collect();
    assert_eq!(stale, ["info stale-path deploy_steps.md:7"]);
    sandbox.write("CLAUDE.md", "Read deploy_checklist.md before a release.");
    sandbox.write("plan.json", small_plan().to_string());
    assert!(sandbox.run("rewrite --plan plan.json").ok().err.contains("CLAUDE.md names deploy_checklist.md"));
}

#[test]
fn what_recall_mode_would_miss_is_reported_and_is_no_error() {
    let lines = "A line of forty bytes, with its own end\n";
    let sandbox = Sandbox::indexed(&[
        ("cut.md", lines.repeat(103)),
        (
            "windows.md",
            format!("\u{feff}{}", "Forty bytes again, before CRs are added\n".repeat(102).replace('\n', "\r\n")),
        ),
        ("late.md", format!("---\ndescription: Late\ntags:\n{}---\nOne.\n", "  - tag\n".repeat(27))),
        ("quoted.md", "---\nname: quoted\ndescription: \"Done\" means \"merged\"\n---\nTwo.\n".into()),
    ]);
    assert_eq!(
        rules(&sandbox.json("check memory")),
        [
            "warning frontmatter quoted.md:3",
            "warning recall-frontmatter late.md:31",
            "warning recall-frontmatter quoted.md:3",
            "info recall-cut cut.md:103"
        ]
    );
}

#[test]
fn live_notes_past_the_newest_200_files_are_reported() {
    let sandbox = Sandbox::indexed(&[("old.md", "One.".to_owned()), ("new.md", "Two.".to_owned())]);
    let not_offered = || rules(&sandbox.json("check memory"));
    let old = std::fs::File::options().write(true).open(sandbox.path("memory/old.md")).unwrap();
    old.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000)).unwrap();
    (0..198).for_each(|at| sandbox.write(&format!("memory/archive/n{at}.md"), "Over."));
    for no_candidate in ["Logs/a.md", "archive/MEMORY.md", "archive/b.MD"] {
        sandbox.write(&format!("memory/{no_candidate}"), "---\nstatus: retired\n---\n");
    }
    assert!(not_offered().is_empty(), "{:?}", not_offered());
    sandbox.write("memory/archive/one-more.md", "Over.");
    assert_eq!(not_offered(), ["info recall-not-offered old.md:1"]);
}

#[test]
fn retired_notes_are_counted_apart_and_may_be_long_unlisted_or_alike() {
    let rule = "Drain the queue before restarting the worker.\n";
    let sandbox = Sandbox::indexed(&[("worker.md", note("worker", "project", rule))]);
    sandbox.write("memory/archive/worker-history.md", note("worker", "project", &rule.repeat(400)));
    sandbox.write("memory/first.md", format!("---\nstatus: superseded\n---\n{rule}"));
    assert!(
        sandbox
            .run("check memory")
            .ok()
            .out
            .contains("1 note, and 2 archived or retired: 0 errors, 0 warnings, 0 info")
    );
}

#[test]
fn a_project_that_is_named_in_place_of_its_memory_is_pointed_out() {
    let sandbox = Sandbox::small();
    let place = sandbox.make_it_the_projects();
    sandbox.write("README.md", "The project's own page.\n");
    let said = sandbox.run("check .").err;
    assert!(said.contains("is a project") && slashed(&said).contains(&place), "{said}");
    sandbox.run("auto . --apply").fails("is a project");
    assert!(!sandbox.has("MEMORY.md"));
}
