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
    (0..200).for_each(|at| sandbox.write(&format!("memory/n{at}.md"), format!("n{at}")));
    let text = sandbox.run("check memory").ok().out;
    assert!(text.lines().count() < 25 && text.contains("192 more"), "{text}");
}

#[test]
fn a_worktree_and_a_subfolder_find_the_folder_of_the_main_checkout() {
    let sandbox = Sandbox::small();
    let place = sandbox.make_it_the_projects();
    sandbox.write(".git/worktrees/w/commondir", "../..\n");
    sandbox.write("home/w/.git", format!("gitdir: {}\n", sandbox.path(".git/worktrees/w").display()));
    for folder in ["", "home", "home/w"] {
        let ran = Ran::of(sandbox.command("check").current_dir(sandbox.path(folder)), "").ok();
        assert!(ran.err.contains(&place) && ran.out.contains("4 notes"), "{}", ran.err);
    }
    let out = sandbox.json("rewrite")["out"].as_str().unwrap().to_owned();
    assert!(out.contains(".local/state/memdream"), "{out}");
}

#[test]
fn settings_can_name_the_folder_and_all_lists_every_one() {
    let sandbox = Sandbox::small();
    sandbox.run("check").fails("no memory yet");
    sandbox.write("home/.claude/settings.json", "\u{feff}{\"autoMemoryDirectory\": \"~/../memory\"}\r\n");
    assert!(sandbox.run("check").ok().err.contains("autoMemoryDirectory"));
    sandbox.write("home/.claude/projects/-w-other/memory/a.md", "A.");
    sandbox.write("home/.claude/agent-memory/reviewer/MEMORY.md", "x");
    sandbox.write(".claude/agent-memory-local/tester/MEMORY.md", "x");
    let ran = sandbox.run("check --all");
    assert_eq!((ran.code, ran.out.lines().count()), (1, 4), "{}", ran.out);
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
