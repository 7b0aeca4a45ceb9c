//! `find`, and erasing what it finds.

use std::fs;

use crate::support::*;

pub fn install(sandbox: &Sandbox, plan: Value) {
    sandbox.write("plan.json", plan.to_string());
    sandbox.run("rewrite memory --out out --plan plan.json").ok();
    sandbox.run("apply out --yes").ok();
}

fn merge(first: &str, second: &str, target: &str) -> Value {
    json!({"op": "merge", "sources": [first, second], "target": target, "description": "Releases", "reason": "One subject."})
}

/// Change 1 merges two notes, corrects one after a piece of news, and archives one.
pub fn changed() -> Sandbox {
    let sandbox = Sandbox::indexed(&[
        ("build.md", note("build", "project", "Build with make.")),
        ("ship.md", note("Friday shipping", "project", "**Never** ship\non `Fridays`.")),
        ("gateway.md", note("gateway", "project", "The gateway listens on port `8080`.")),
        ("move.md", note("move", "project", "We moved the gateway to 9090.")),
        ("heron.md", note("heron", "project", "The client is Blue Heron.\n\nDB_PASSWORD=Tr0ub4dor")),
        ("logs.md", note("logs", "project", "Logs rotate weekly.")),
    ]);
    let news = json!({"id": "n1", "says": "The gateway moved to 9090.", "evidence": ["move.md:7"]});
    let edit = json!({"old": "8080", "new": "9090", "evidence": ["n1"]});
    let fix = json!({"op": "fix", "note": "gateway.md", "edits": [edit], "reason": "The port changed."});
    let archive = json!({"op": "archive", "note": "heron.md", "reason": "Blue Heron has left."});
    let operations = json!([merge("build.md", "ship.md", "build.md"), fix, archive]);
    install(&sandbox, json!({"version": 3, "news": [news], "operations": operations}));
    sandbox
}

/// Leaves of a change what is left after 30 more.
pub fn prune(sandbox: &Sandbox, change: usize) {
    let dir = sandbox.path(&format!("{}/history/{change:06}", sandbox.state_dir()));
    tree(&dir).keys().filter(|name| *name != "record.json").for_each(|name| fs::remove_file(dir.join(name)).unwrap());
}

fn first_hit(sandbox: &Sandbox, text: &str) -> Value {
    sandbox.json(&format!("find '{text}' memory"))["hits"][0].clone()
}

fn ids(found: &Value) -> Vec<&str> {
    found["moves"].as_array().unwrap().iter().map(|step| step["id"].as_str().unwrap()).collect()
}

#[test]
fn new_words_are_not_overruled_by_the_label_that_quotes_them() {
    assert_eq!(changed().json("find 9090 memory")["totals"], json!({"live": 2}));
}

#[test]
fn archived_words_have_their_operation_and_its_reason() {
    let hit = first_hit(&changed(), "the client is");
    assert_eq!(hit["state"], "archived");
    assert_eq!(ids(&hit), ["1.3"]);
    assert_eq!(hit["moves"][0]["why"], "Blue Heron has left.");
}

#[test]
fn words_and_names_are_followed_through_the_changes_that_stand() {
    let sandbox = changed();
    install(&sandbox, json!({"operations": [merge("logs.md", "build.md", "release.md")]}));
    let hit = first_hit(&sandbox, "never SHIP on fridays");
    assert_eq!(hit["file"], "release.md");
    assert_eq!(ids(&hit), ["2.1", "1.1"]);
    assert_eq!(hit["moves"][1]["from"], json!(["ship.md"]));
    assert_eq!(ids(&first_hit(&sandbox, "build with make")), ["2.1"]);
    for name in ["ship.md", "ship", "friday shipping"] {
        let fate = &sandbox.json(&format!("find '{name}' memory"))["notes"][0];
        assert_eq!(fate["live"], json!(["release.md"]), "{name}");
        assert_eq!(ids(fate), ["1.1", "2.1"], "{name}");
    }
    sandbox.run("undo memory").ok();
    assert_eq!(ids(&first_hit(&sandbox, "never ship")), ["1.1"]);
}

#[test]
fn words_that_were_written_since_were_not_moved() {
    let sandbox = changed();
    sandbox.append("memory/build.md", "\nNever ship at night.\n");
    let hits = &sandbox.json("find 'never ship' memory")["hits"];
    assert_eq!(ids(&hits[0]), ["1.1"]);
    assert_eq!(hits[1]["moves"], json!([]));
}

#[test]
fn each_correction_of_a_note_has_its_own_change_with_or_without_snapshots() {
    let sandbox = changed();
    sandbox.append("memory/move.md", "\nAnd then to 7070.\n");
    let edit = json!({"old": "9090", "new": "7070", "evidence": ["move.md:9"]});
    install(&sandbox, json!({"operations": [{"op": "fix", "note": "gateway.md", "edits": [edit]}]}));
    for change in [1, 2] {
        prune(&sandbox, change);
        assert_eq!(ids(&first_hit(&sandbox, "port 8080")), ["1.2"]);
        assert_eq!(ids(&first_hit(&sandbox, "port 9090")), ["2.1"]);
    }
    assert_eq!(ids(&first_hit(&sandbox, "never ship")), ["1.1"]);
    assert!(!sandbox.run("find 'port 8080' memory").out.contains("memdream restore"));
}

#[test]
fn labels_are_enough_where_there_is_no_history() {
    let sandbox = changed();
    fs::remove_dir_all(sandbox.path("home/.local")).unwrap();
    assert_eq!(first_hit(&sandbox, "port 8080")["state"], "overruled");
    assert_eq!(sandbox.json("find heron.md memory")["notes"][0]["archived"], json!(["archive/heron-history.md"]));
    assert!(!sandbox.has("home/.local"));
}

#[test]
fn deleted_words_are_found_in_a_snapshot() {
    let sandbox = changed();
    fs::remove_file(sandbox.path("memory/build.md")).unwrap();
    let hit = first_hit(&sandbox, "build with make");
    assert_eq!(hit["state"], "snapshot");
    assert!(fs::read_to_string(hit["snapshot"].as_str().unwrap()).unwrap().contains("Build with make."));
}

#[test]
fn no_match_is_exit_code_1_and_text_is_no_pattern() {
    let sandbox = changed();
    for text in ["gate.*", "(", "--no-such-flag"] {
        assert_eq!(sandbox.run(&format!("find 'x {text}' memory")).code, 1, "{text}");
    }
    assert_eq!(sandbox.run("find --no-such-flag memory").code, 1);
    sandbox.run("find ' ' memory").fails("is blank");
}

#[test]
fn a_secret_is_found_and_not_shown() {
    assert!(!changed().run("find Tr0ub4dor memory").ok().out.contains("Tr0ub4dor"));
}

#[test]
fn many_hits_are_cut_short() {
    let sandbox = Sandbox::new(&[("a.md", "A word.\n".repeat(30))]);
    assert!(sandbox.run("find word memory").ok().out.contains("and 25 more live lines"));
    assert!(sandbox.run("find word memory -v").ok().out.contains("a.md:30"));
}

#[test]
fn the_manuals_recipe_erases_words_and_leaves_a_working_folder() {
    let sandbox = changed();
    let archive = json!({"op": "archive", "note": "logs.md", "reason": "They were for Blue Heron."});
    sandbox.write("plan.json", json!({"operations": [archive]}).to_string());
    sandbox.run("rewrite memory --plan plan.json --dry-run").ok();
    fs::remove_file(sandbox.path("plan.json")).unwrap();

    sandbox.run("discard out").ok();
    for file in sandbox.run("find 'blue heron' memory --files").ok().out.lines() {
        if file.ends_with("record.json") || std::path::Path::new(file).starts_with(sandbox.path("memory")) {
            fs::write(file, fs::read_to_string(file).unwrap().replace("Blue Heron", "X")).unwrap();
        } else {
            fs::remove_file(file).unwrap();
        }
    }
    assert_eq!(sandbox.run("find 'blue heron' memory --files").code, 1);
    assert!(!all_text(&sandbox.root).contains("Blue"));

    assert!(sandbox.run("show 1 memory").ok().out.contains("snapshot is gone"));
    sandbox.run("status memory").ok();
    install(&sandbox, json!({"operations": [merge("logs.md", "build.md", "release.md")]}));
    sandbox.run("undo memory").ok();
    assert!(!all_text(&sandbox.root).contains("Blue"));
}
