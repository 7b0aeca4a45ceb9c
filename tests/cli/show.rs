//! `show` and `log`.

use crate::find::{changed, prune};
use crate::support::*;

#[test]
fn a_change_has_its_ids_its_report_and_a_diff_of_the_live_files() {
    let sandbox = changed();
    let text = sandbox.run("show memory").ok().out;
    for wanted in
        ["1.n1 The gateway", "1.1 merge build.md + ship.md", "report.html", "ship.md (removed)", "+ **Never**"]
    {
        assert!(text.contains(wanted), "{wanted}: {text}");
    }
    assert!(text.contains("\n    archive/heron-history.md\n"), "{text}");
    assert!(!text.contains("No longer true"), "{text}");
    assert!(!text.contains('\u{1b}'));
    assert!(sandbox.run("show 1 memory --color always").out.contains("\u{1b}[32m"));
}

#[test]
fn a_part_shows_nothing_of_the_others() {
    let sandbox = changed();
    for id in ["1.2", "1.2.1", "1.n1"] {
        let text = sandbox.run(&format!("show {id} memory")).ok().out;
        assert!(text.contains("│ We moved the gateway"), "{text}");
        assert!(!text.contains("ship.md"), "{text}");
    }
    let diff = &sandbox.json("show 1.1 memory")["diff"];
    assert_eq!(diff["removed"], json!(["ship.md"]));
    assert!(!diff.to_string().contains("gateway"));
}

#[test]
fn secrets_are_masked() {
    let sandbox = changed();
    for arguments in ["show memory", "show 1.3 memory", "show memory --format json"] {
        let text = sandbox.run(arguments).ok().out;
        assert!(text.contains("DB_PASSWORD=<secret:"), "{text}");
        assert!(!text.contains("Tr0ub4dor"), "{text}");
    }
}

#[test]
fn reasons_and_news_outlive_the_snapshot() {
    let sandbox = changed();
    prune(&sandbox, 1);
    for id in ["1", "1.2", "1.n1"] {
        let text = sandbox.run(&format!("show {id} memory")).ok().out;
        for wanted in ["snapshot is gone", "The port changed.", "moved to 9090"] {
            assert!(text.contains(wanted), "{wanted}: {text}");
        }
    }
    assert!(
        sandbox.run("log memory").out.contains("merged build.md + ship.md; corrected gateway.md; archived heron.md")
    );
}

#[test]
fn a_wrong_id_says_where_the_right_ones_are() {
    Sandbox::small().run("show memory").fails("nothing has been applied");
    let sandbox = changed();
    sandbox.run("show 2 memory").fails("`memdream log memory`");
    sandbox.run("show 1.9 memory").fails("`memdream show 1 memory`");
    sandbox.run("show 1.n9 memory").fails("`memdream show 1 memory`");
    sandbox.run("show 1.2.9 memory").fails("`memdream show 1.2 memory`");
    sandbox.run("show ship.md").fails("neither an id nor a folder");
}

#[test]
fn what_was_taken_back_says_so() {
    let sandbox = changed();
    sandbox.run("undo memory").ok();
    let entries = &sandbox.json("log memory")["entries"];
    assert_eq!(entries[0]["summary"], "took back 1");
    assert_eq!(entries[1]["taken_back_by"], 2);
    assert!(sandbox.run("show 1 memory").ok().out.contains("Change 2 took it back."));
    assert!(sandbox.run("show memory").ok().out.contains("ship.md (new)"));
}

#[cfg(unix)] // The pseudo-terminal is that of Unix.
#[test]
fn only_a_long_text_on_a_terminal_goes_to_the_pager() {
    let sandbox = changed();
    sandbox.script("pager", "cat > paged");
    let sandbox = sandbox.with("PAGER", "./pager");
    let on_terminal = |arguments: &str| terminal::Terminal::start(sandbox.command(arguments)).finish();
    sandbox.run("show memory").ok();
    assert_eq!(on_terminal("show 1.2.1 memory"), 0);
    assert!(!sandbox.has("paged"));
    assert_eq!(on_terminal("show memory"), 0);
    assert!(sandbox.read("paged").contains("ship.md (removed)"));
}
