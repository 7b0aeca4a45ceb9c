use crate::support::*;

#[test]
fn field_case_10_a_link_by_name_follows_a_merge_and_a_regex_is_no_link() {
    let sandbox = Sandbox::indexed(&[
        ("feedback_deploy.md", note("deploy-rules", "feedback", "Never deploy on Friday.")),
        ("release.md", note("release", "project", "Tag first.")),
        ("c.md", note("c", "project", "See [[deploy-rules]]. Match with [[:space:]]+.")),
    ]);
    assert_eq!(sandbox.json("check memory")["findings"], json!([]));
    sandbox.operate(json!({"op": "merge", "sources": ["release.md", "feedback_deploy.md"], "target": "release.md"}));
    assert!(sandbox.read("out/c.md").contains("See [[release]]. Match with [[:space:]]+."));
    assert!(sandbox.read("out/release.md").contains("type: feedback\nmerged_from: [feedback_deploy, deploy-rules]"));
}

#[test]
fn field_case_11_frontmatter_that_yaml_would_cut_survives() {
    let sandbox = Sandbox::indexed(&[
        ("a.md", "---\ndescription: see PR #762\n---\nOne.\n".into()),
        ("b.md", "---\ntriggers: [a]\n---\nTwo.\n".into()),
    ]);
    sandbox.operate(json!({"op": "merge", "sources": ["a.md", "b.md"], "target": "c.md"}));
    assert!(sandbox.read("out/c.md").contains("see PR #762") && sandbox.read("out/c.md").contains("triggers: [a]"));
    sandbox
        .operate(json!({"op": "merge", "sources": ["a.md", "b.md"], "target": "c.md", "description": "One and two"}));
    assert!(sandbox.read("out/c.md").ends_with("see PR #762\n"));
}

#[test]
fn a_new_name_does_not_capture_an_old_link() {
    let sandbox = Sandbox::indexed(&[
        ("project_db.md", "Postgres.\n".into()),
        ("x.md", "One.\n".into()),
        ("y.md", "Two.\n".into()),
        ("z.md", "See [[db]].\n".into()),
    ]);
    sandbox.operate(json!({"op": "merge", "sources": ["x.md", "y.md"], "target": "db.md"}));
    assert_eq!(sandbox.read("out/z.md"), "See [[project_db]].\n");
}

#[test]
fn offline_repairs_a_near_miss_only_if_it_has_one_target() {
    let sandbox = Sandbox::indexed(&[
        ("db_notes.md", "Postgres.\n".into()),
        ("user_x.md", "One.\n".into()),
        ("project_x.md", "Two.\n".into()),
        ("z.md", "[[DB-notes]], [[x]], [[later]]\nand [[DB-notes|again]], [[DB-notes]].\n".into()),
    ]);
    assert_eq!(statuses(&sandbox.rewrite("")), ["safe"]);
    assert_eq!(sandbox.read("out/z.md"), "[[db_notes]], [[x]], [[later]]\nand [[db_notes|again]], [[db_notes]].\n");
}

#[test]
fn a_name_on_disk_in_nfd_is_found_by_its_nfc_spelling() {
    let sandbox = Sandbox::new(&[
        ("MEMORY.md", "- [배](배.md) — 하나\n- [B](b.md) — 둘\n"),
        ("\u{1107}\u{1162}.md", "하나\n"),
        ("b.md", "둘 [[배]]\n"),
    ]);
    assert_eq!(sandbox.rewrite("")["changed"], false);
    assert_eq!(
        statuses(&sandbox.operate(json!({"op": "merge", "sources": ["b.md", "배.md"], "target": "b.md"}))),
        ["safe"]
    );
}

#[test]
fn a_mention_after_chinese_follows_and_the_projects_own_readme_does_not() {
    let sandbox = Sandbox::indexed(&[
        ("a.md", "One.\n".into()),
        ("b.md", "Two.\n".into()),
        ("README.md", "Three.\n".into()),
        ("z.md", "详见b.md。Update README.md.\n".into()),
    ]);
    sandbox.operate(json!({"op": "merge", "sources": ["a.md", "b.md", "README.md"], "target": "a.md"}));
    assert_eq!(sandbox.read("out/z.md"), "详见a.md。Update README.md.\n");
}

#[test]
fn the_same_relative_link_in_two_folders_is_not_the_same_text() {
    let body = || "See [the settings](cfg.md) for the ports.\n".to_owned();
    let sandbox = Sandbox::indexed(&[
        ("x/r.md", body()),
        ("y/r.md", body()),
        ("x/cfg.md", "One.\n".into()),
        ("y/cfg.md", "Two.\n".into()),
    ]);
    assert_eq!(sandbox.rewrite("")["changed"], false);
}

#[test]
fn definitions_queries_and_names_glued_to_japanese_follow_a_merge() {
    let hub = "[One][r], [q](old%20way.md?plain=1)\n\n詳細は切り戻し.mdを参照。\n\n[r]: <old way.md>\n[s]: old%20way.md#top\n";
    let sandbox = Sandbox::new(&[
        ("MEMORY.md", "- [A](a.md) — a\n- [Hub](hub.md) — hub\n"),
        ("a.md", "See [it][own].\n\n[own]: old%20way.md\n"),
        ("old way.md", "Two.\n"),
        ("切り戻し.md", "Three.\n"),
        ("hub.md", hub),
    ]);
    sandbox.operate(json!({"op": "merge", "sources": ["a.md", "old way.md", "切り戻し.md"], "target": "a.md"}));
    assert_eq!(
        sandbox.read("out/hub.md"),
        "[One][r], [q](a.md?plain=1)\n\n詳細はa.mdを参照。\n\n[r]: <a.md>\n[s]: a.md#top\n"
    );
    assert!(sandbox.read("out/a.md").contains("[own]: a.md"));
}
