use super::{REWRITE, harbour};

#[test]
fn an_edited_entry_of_a_note_that_undo_removes_leads_to_its_source_and_keeps_its_words() {
    let sandbox = harbour();
    let old = sandbox.read("memory/MEMORY.md").replace("- [Note](linker", "\n## Pilots\n- [Note](linker");
    sandbox.write("memory/MEMORY.md", &old);
    sandbox.run(REWRITE).ok();
    sandbox.run("apply out --yes").ok();
    let edit = |line: &str| match ["mooring", "shifts", "archived-notes"].iter().find(|name| line.contains(*name)) {
        Some(name) => format!("{line}; my words on {name}\n"),
        None => format!("{line}\n"),
    };
    let edited: String = sandbox.read("memory/MEMORY.md").lines().map(edit).collect();
    sandbox.write("memory/MEMORY.md", edited + "\n## Mine\n- [Spoil](archive/dredging-history.md) — where it went\n");
    sandbox.run("undo memory").ok();

    let index = sandbox.read("memory/MEMORY.md");
    let lines: Vec<&str> = index.lines().collect();
    for (words, source) in [("my words on mooring", "(berths.md)"), ("my words on shifts", "(cranes.md)")] {
        let at = lines.iter().position(|line| line.ends_with(words)).unwrap_or_else(|| panic!("{index}"));
        assert!(lines[at].contains(source) && lines[at - 1].contains(source), "{index}");
    }
    assert!(index.contains("## Mine\n- [Spoil](dredging.md) — where it went\n"), "{index}");
    assert!(index.contains("my words on archived-notes") && !index.contains("(archive/"), "{index}");
    assert!(old.lines().all(|line| lines.contains(&line)), "{index}");
    assert_eq!(sandbox.run("check memory").code, 0, "{index}");
}

#[test]
fn a_later_link_to_a_note_that_undo_removes_is_pointed_out() {
    let sandbox = harbour();
    sandbox.run(REWRITE).ok();
    sandbox.run("apply out --yes").ok();
    sandbox.write("memory/tugs.md", "Tugs wait at [the quay](mooring.md).\n");
    assert!(sandbox.run("undo memory").ok().err.contains("a note that the undo took away"));
}
