//! Fitting an index that is too long, and the pages that hold the rest.

use std::ops::Range;

use crate::support::*;

fn add_notes(sandbox: &Sandbox, numbers: Range<usize>) {
    for at in numbers {
        let name = format!("service_{at}_restart_order");
        sandbox.write(&format!("memory/{name}.md"), note(&name, "project", &format!("Service {at} restarts last.")));
        sandbox
            .append("memory/MEMORY.md", &format!("- [Service {at}]({name}.md) — before a restart of service {at}\n"));
    }
}

fn services(count: usize) -> Sandbox {
    let sandbox = Sandbox::new(&[("MEMORY.md", "")]);
    add_notes(&sandbox, 0..count);
    sandbox
}

fn pages(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    texts(&sandbox.path(folder)).into_iter().filter(|(name, _)| name.starts_with("index-")).map(|page| page.1).collect()
}

fn go_on_from_the_result(sandbox: &Sandbox) {
    std::fs::remove_dir_all(sandbox.path("memory")).unwrap();
    std::fs::rename(sandbox.path("out"), sandbox.path("memory")).unwrap();
    for name in ["out", "again", "settled"].into_iter().flat_map(|name| [name.to_owned(), format!("{name}.report")]) {
        if sandbox.has(&name) {
            std::fs::remove_dir_all(sandbox.path(&name)).unwrap();
        }
    }
}

#[test]
fn a_full_index_goes_down_to_140_lines_by_names_and_needs_no_page() {
    let sandbox = services(190);
    assert_eq!(sandbox.rewrite("")["after"]["listed_directly"], 190);
    let index = sandbox.read("out/MEMORY.md");
    assert!((135..=140).contains(&index.lines().count()), "{index}");
    assert!(index.contains("- service_0_restart_order.md, service_1_restart_order.md, "));
    assert!(index.contains("before a restart of service 189") && pages(&sandbox, "out").is_empty());
}

#[test]
fn each_name_of_a_row_follows_a_merge_and_takes_a_hook() {
    let sandbox = Sandbox::new(&[
        ("MEMORY.md", "- [E](e.md) — echo\n- a.md, b.md, c.md, d.md\n"),
        ("a.md", "Alpha.\n"),
        ("b.md", "Beta.\n"),
        ("c.md", "Gamma.\n"),
        ("d.md", "Delta.\n"),
        ("e.md", "Echo.\n"),
    ]);
    assert_eq!(sandbox.rewrite("")["changed"], false);
    sandbox.operate(json!({"op": "merge", "sources": ["a.md", "c.md"], "target": "a.md"}));
    assert_eq!(sandbox.read("out/MEMORY.md"), "- [E](e.md) — echo\n- a.md, b.md, d.md\n");
    sandbox.apply_plan(json!({"index": [{"note": "c.md", "title": "Gamma", "hook": "third"}]}), "");
    assert_eq!(sandbox.read("out/MEMORY.md"), "- [E](e.md) — echo\n- a.md, b.md\n- [Gamma](c.md) — third\n- d.md\n");
}

#[test]
fn a_hook_stays_whole_or_goes_whole_and_loses_no_fact() {
    let start = "Vor den Tests `make wipe` ausführen, weil alte Zeilen stören, ".repeat(4);
    let index = format!(
        "- [Wipe](wipe.md) — {start}und zwar auf Port 7001\n- [Wipe](wipe.md) — {start}aber nie auf Port 7002\n- [A](a.md) — a\n"
    );
    let sandbox = Sandbox::new(&[("MEMORY.md", index.as_str()), ("wipe.md", "Siehe Handbuch.\n"), ("a.md", "A.\n")]);
    sandbox.rewrite("--limit-size 380");
    assert_eq!(sandbox.read("out/MEMORY.md"), "- [A](a.md) — a\n- wipe.md\n");
    let all = all_text(&sandbox.path("out"));
    assert!(all.contains("und zwar auf Port 7001") && all.contains("aber nie auf Port 7002"));
}

#[test]
fn an_entry_with_a_caveat_stays_whole_in_the_index_or_on_a_page() {
    let entries = [
        "- [Skip backups](skip-backups.md) — NO LONGER TRUE since the disk was swapped, as the owner told us twice\n",
        "- [Restart by hand](restart-by-hand.md) — nur solange der Wächter ausfällt, danach wieder wie gewohnt\n",
        "- [Fan is broken](fan-is-broken.md) — a guess from the noise that it made during the long night run\n",
    ];
    for (limit, has_page) in [(1800, false), (900, true)] {
        let sandbox = Sandbox::new(&[("MEMORY.md", entries.concat())]);
        for name in ["skip-backups", "restart-by-hand", "fan-is-broken"] {
            sandbox.write(&format!("memory/{name}.md"), note(name, "project", &name.replace('-', " ")));
        }
        add_notes(&sandbox, 0..20);
        sandbox.rewrite(&format!("--limit-size {limit}"));
        let (index, pages) = (sandbox.read("out/MEMORY.md"), pages(&sandbox, "out").concat());
        assert_eq!(!pages.is_empty(), has_page, "{index}");
        assert!(entries.iter().all(|entry| index.contains(entry) || pages.contains(entry)), "{index}");
    }
}

#[test]
fn a_repeated_line_stands_once_under_each_heading() {
    let (entry, rule) = ("- [A](a.md) — one\n", "- Ask before every schema change\n");
    let index = format!("## Staging\n{entry}{rule}{entry}{rule}{rule}## Production\n{rule}");
    let sandbox = Sandbox::new(&[("MEMORY.md", index.as_str()), ("a.md", "A.\n")]);
    sandbox.rewrite("");
    assert_eq!(sandbox.read("out/MEMORY.md"), format!("## Staging\n{entry}{rule}## Production\n{rule}"));
}

#[test]
fn a_sub_index_has_one_line_for_merged_notes() {
    let sandbox = Sandbox::new(&[
        ("MEMORY.md", "- [Hub](hub.md) — start\n"),
        ("hub.md", "- [A](a.md) — queues\n- [B](b.md) — retries\n"),
        ("a.md", "Alpha.\n"),
        ("b.md", "Beta.\n"),
    ]);
    sandbox.operate(json!({"op": "merge", "sources": ["a.md", "b.md"], "target": "a.md"}));
    assert_eq!(sandbox.read("out/hub.md"), "- [A](a.md) — queues; retries\n");
}

#[test]
fn a_ledger_loses_its_oldest_days_with_their_headings_in_either_order() {
    let day = |day: usize| {
        format!(
            "### {day} March 2026\n{}",
            (0..8).map(|at| format!("- raised retry_limit_{day} to {at}\n")).collect::<String>()
        )
    };
    for days in [(1..=28).map(day).collect::<String>(), (1..=28).rev().map(day).collect()] {
        let sandbox = Sandbox::new(&[("MEMORY.md", format!("## Rules\n- Never push to main.\n## Ledger\n{days}"))]);
        sandbox.rewrite("");
        let (index, pages) = (sandbox.read("out/MEMORY.md"), pages(&sandbox, "out").concat());
        assert!(index.contains("- Never push to main.") && index.contains(&day(28)) && !index.contains("### 1 March"));
        assert!(pages.contains("## Ledger") && pages.contains(&day(1)), "{pages}");
        assert!(!index.contains(" retry,") && !index.contains('…'), "{index}");
    }
}

#[test]
fn a_long_nested_list_is_split_and_each_part_keeps_its_parent() {
    let items: String = (0..300).map(|at| format!("  - host {at} needs a drain first\n")).collect();
    let sandbox = Sandbox::new(&[("MEMORY.md", format!("- Only in production:\n{items}"))]);
    sandbox.rewrite("");
    let index = sandbox.read("out/MEMORY.md");
    assert!(index.contains("- Only in production:\n  - host ") && index.contains("host 299 "), "{index}");
    let pages = pages(&sandbox, "out");
    assert!(pages.len() > 1 && pages.iter().all(|page| page.contains("- Only in production:\n  - host ")));
}

#[test]
fn ten_rounds_settle_and_pages_go_when_there_is_room() {
    let (sandbox, limit) = (services(70), "--limit-size 2400");
    let listing = |at: usize| json!({"note": format!("service_{at}_restart_order.md"), "hook": "before a restart"});
    for round in 0..10 {
        let index: Vec<Value> = (0..70).step_by(1 + round % 3).map(listing).collect();
        sandbox.write("plan.json", json!({"index": index}).to_string());
        let report = sandbox.json(&format!("rewrite memory --out out --plan plan.json {limit}"));
        assert_eq!(report["after"]["unreachable"], 0, "round {round}");
        assert_eq!(sandbox.json(&format!("rewrite out --out settled --provider offline {limit}"))["changed"], false);
        assert_eq!(pages(&sandbox, "out").len(), 1, "round {round}");
        go_on_from_the_result(&sandbox);
        add_notes(&sandbox, 70 + round * 4..74 + round * 4);
    }
    assert!(sandbox.read("memory/MEMORY.md").contains("open for "));
    assert_eq!(sandbox.rewrite("")["after"]["listed_directly"], 110);
    assert!(pages(&sandbox, "out").is_empty());
}

#[test]
fn ten_rounds_of_auto_fill_pages_and_keep_the_newest_rules() {
    let rules = |numbers: Range<usize>| numbers.map(|at| format!("- Never skip check {at}.\n")).collect::<String>();
    let sandbox = services(5);
    sandbox.append("memory/MEMORY.md", &rules(0..190));
    for round in 0..10 {
        let newest = rules(190 + round * 25..215 + round * 25);
        add_notes(&sandbox, 5 + round * 5..10 + round * 5);
        sandbox.append("memory/MEMORY.md", &newest);
        sandbox.run("auto memory --apply --provider offline").ok();
        let index = sandbox.read("memory/MEMORY.md");
        assert!(index.contains(&newest) && index.lines().count() <= 180, "round {round}:\n{index}");
    }
    let pages = pages(&sandbox, "memory");
    assert!(pages.len() <= 3 && pages.iter().all(|page| page.len() <= 4096), "{pages:#?}");
    assert_eq!(all_text(&sandbox.path("memory")).matches("- Never skip check ").count(), 440);
}
