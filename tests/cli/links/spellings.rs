//! Names and paths as people on Windows and macOS write them.

use crate::support::*;

fn folder(other: &str, text: &str) -> Sandbox {
    Sandbox::indexed(&[
        ("kiln.md", "The kiln cools overnight.\n".into()),
        ("glaze_log.md", "Ash glaze runs.\n".into()),
        (other, "Wedge the clay twice.\n".into()),
        ("notes.md", format!("{text}\n")),
    ])
}

fn merge_away(sandbox: &Sandbox, note: &str) -> String {
    sandbox.operate(json!({"op": "merge", "sources": ["kiln.md", note], "target": "kiln.md"}));
    sandbox.read("out/notes.md").trim_end().to_owned()
}

#[test]
fn the_end_of_a_name_or_path_with_spaces_is_no_mention() {
    for text in [
        "Read Old glaze_log.md first.",
        r#"The studio has "C:\Users\kim\Our first glaze_log.md" too."#,
        "The studio has ~/Documents/First glaze_log.md too.",
        r"The studio has First\ glaze_log.md too.",
    ] {
        assert_eq!(merge_away(&folder("Old glaze_log.md", text), "glaze_log.md"), text);
    }
    for text in [
        "Read glaze_log.md first.",
        "After ~/bin/fire.sh glaze_log.md is next.",
        "In ~/studio, glaze_log.md counts.",
        "See notes.md / glaze_log.md now.",
        "For /api/fire glaze_log.md counts.",
    ] {
        assert_eq!(merge_away(&folder("Old glaze_log.md", text), "glaze_log.md"), text.replace("glaze_log", "kiln"));
    }
}

#[test]
fn a_mention_of_a_name_with_spaces_follows_whole() {
    for name in ["Old glaze_log.md", "Clay Rules 2.md", "Cafe\u{301} cups.md", "Old Stock/clay.md"] {
        let sandbox = folder(name, &format!("Read {name} first, or `{name}`."));
        assert_eq!(merge_away(&sandbox, name), "Read kiln.md first, or `kiln.md`.", "{name}");
    }
    assert_eq!(merge_away(&folder("old clay.md", "詳細はold clay.mdを参照。"), "old clay.md"), "詳細はkiln.mdを参照。");
    for text in [
        "See ~/Documents/My old clay.md now.",
        "Run cat old clay.md now.",
        "See https://pots.example/a?f=old clay.md now.",
    ] {
        assert_eq!(merge_away(&folder("old clay.md", text), "old clay.md"), text);
    }
}

#[test]
fn a_path_into_the_folder_follows_though_it_has_a_space() {
    let sandbox = folder("clay.md", "");
    std::fs::create_dir(sandbox.path("Kim Lee")).unwrap();
    std::fs::rename(sandbox.path("memory"), sandbox.path("Kim Lee/pots")).unwrap();
    let text = |name: &str| format!("Open {} first.\n", sandbox.path("Kim Lee/pots").join(name).display());
    sandbox.write("Kim Lee/pots/notes.md", text("clay.md"));
    sandbox.write(
        "plan.json",
        json!([{"op": "merge", "sources": ["kiln.md", "clay.md"], "target": "kiln.md"}]).to_string(),
    );
    sandbox.run("rewrite 'Kim Lee/pots' --out out --plan plan.json").ok();
    assert_eq!(sandbox.read("out/notes.md"), text("kiln.md"));
}

#[test]
fn a_bare_name_with_spaces_in_the_index_reaches_its_note() {
    let index = "- kiln.md — cooling\n- Clay Rules.md — wedging\n";
    let sandbox =
        Sandbox::new(&[("MEMORY.md", index), ("kiln.md", "It cools.\n"), ("Clay Rules.md", "Wedge twice.\n")]);
    assert_eq!(sandbox.json("rewrite memory --out out")["changed"], false);
    sandbox.operate(json!({"op": "merge", "sources": ["kiln.md", "Clay Rules.md"], "target": "kiln.md"}));
    assert!(sandbox.read("out/MEMORY.md").contains("wedging") && !sandbox.read("out/MEMORY.md").contains("Rules"));
}

#[test]
fn a_folder_in_other_letter_case_or_before_an_underscore_is_a_near_miss_that_follows() {
    for (name, written) in
        [("wheel/clay.md", "Wheel/clay.md"), ("wheel/clay.md", r"Wheel\Clay.md"), ("wheel/_clay.md", r"wheel\_clay.md")]
    {
        let sandbox = folder(name, &format!("See [clay]({written})."));
        assert_eq!(sandbox.json("check memory")["findings"][0]["rule"], "near-miss-link", "{written}");
        assert_eq!(merge_away(&sandbox, name), "See [clay](kiln.md).");
    }
}

#[test]
fn a_project_s_file_is_no_near_miss_for_the_letter_case_of_its_folder() {
    let sandbox = folder("Docs/clay.md", "The repository has [a guide](docs/kiln.md).");
    assert_eq!(sandbox.rewrite("")["changed"], false);
}

#[test]
fn a_link_that_moves_stays_as_encoded_as_it_was() {
    let sandbox = folder("clay.md", "The shelf cracked. ![a](Shot%209%E2%80%AFAM.png) ![b](gre\u{300}s%201.png)");
    for image in ["Shot 9\u{202f}AM.png", "gre\u{300}s 1.png"] {
        sandbox.write(&format!("memory/{image}"), b"\x89PNG");
    }
    sandbox.operate(json!({"op": "archive", "note": "notes.md"}));
    let moved = "![a](../Shot%209%E2%80%AFAM.png) ![b](../gre\u{300}s%201.png)";
    assert!(sandbox.read("out/archive/notes-history.md").contains(moved));
    sandbox.run("verify memory out").ok();
}

#[test]
fn a_link_to_the_index_follows_its_new_name() {
    for written in ["memory.md", "MEMORY.md"] {
        let text = format!("Back to [the index]({written}), which is {written} here.\n");
        let sandbox = Sandbox::new(&[("memory.md", "- [Kiln](kiln.md) — cooling\n"), ("kiln.md", &text)]);
        sandbox.rewrite("");
        assert_eq!(sandbox.read("out/kiln.md"), "Back to [the index](MEMORY.md), which is MEMORY.md here.\n");
    }
}
