use super::{REWRITE, applied, harbour};
use crate::support::*;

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
fn a_later_link_to_a_note_that_undo_removes_leads_to_its_source() {
    let sandbox = applied();
    sandbox.write("memory/tugs.md", "Tugs wait at [the quay](mooring.md).\n");
    sandbox.run("undo memory").ok();
    assert_eq!(sandbox.read("memory/tugs.md"), "Tugs wait at [the quay](berths.md).\n");
}

#[test]
fn such_a_link_in_a_pinned_note_is_only_pointed_out() {
    let sandbox = applied();
    sandbox.config("pin = [\"tugs.md\"]\n");
    sandbox.write("memory/tugs.md", "Tugs wait at [the quay](mooring.md).\n");
    assert!(sandbox.run("undo memory").ok().err.contains("a note that was taken away"));
    assert_eq!(sandbox.read("memory/tugs.md"), "Tugs wait at [the quay](mooring.md).\n");
}

#[test]
fn an_edit_follows_its_line_back_into_the_note_that_it_came_from() {
    let mut wanted = texts(&harbour().path("memory"));
    let sandbox = applied();
    sandbox.replace("memory/mooring.md", "on the pier", "on the mole");
    sandbox.replace("memory/mooring.md", "Ferries moor by the ramp.\n\n", "");
    sandbox.append("memory/shifts.md", "\nNight shifts end at six.\n");
    sandbox.run("undo memory").ok();

    let mut edit = |name: &str, old: &str, new: &str| wanted.insert(name.into(), wanted[name].replace(old, new));
    edit("tides.md", "on the pier", "on the mole");
    edit("berths.md", "Ferries moor by the ramp.\n", "");
    edit("cranes.md", "at noon.\n", "at noon.\n\nNight shifts end at six.\n");
    assert_eq!(texts(&sandbox.path("memory")), wanted);
}

#[test]
fn a_note_that_was_saved_again_with_other_line_ends_and_a_new_stamp_is_no_clash() {
    let original = harbour().read("memory/linker.md");
    let sandbox = applied();
    for name in ["memory/linker.md", "memory/mooring.md"] {
        sandbox
            .write(name, sandbox.read(name).replacen("\n---", "\nmodified: 2027-01-05\n---", 1).replace('\n', "\r\n"));
    }
    sandbox.run("undo memory").ok();
    assert_eq!(
        sandbox.read("memory/linker.md"),
        original.replacen("\n---", "\nmodified: 2027-01-05\n---", 1).replace('\n', "\r\n")
    );
    assert!(!sandbox.has("memory/mooring.md"));
}

#[test]
fn a_new_note_under_the_name_of_one_that_would_come_back_is_a_clash() {
    let sandbox = applied();
    sandbox.write("memory/tides.md", "Spring tides flood the car park.\n");
    let before = tree(&sandbox.path("memory"));
    sandbox.run("undo memory").fails("tides.md:1: Spring tides");
    assert!(tree(&sandbox.path("memory")) == before);
}

#[test]
#[cfg(unix)] // Windows has no modes.
fn a_line_from_a_private_note_makes_the_note_that_it_goes_to_private() {
    let sandbox = applied();
    sandbox.append("memory/shifts.md", "\nThe foreman is ill.\n");
    set_mode(&sandbox.path("memory/shifts.md"), 0o600);
    sandbox.run("undo memory").ok();
    assert_eq!(mode(&sandbox.path("memory/cranes.md").metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn a_line_that_was_written_into_an_excluded_note_does_not_go_where_it_would_be_sent() {
    let sandbox = applied();
    sandbox.config("exclude = [\"shifts.md\"]\n");
    sandbox.append("memory/shifts.md", "\nThe foreman is ill.\n");
    sandbox.run("undo memory").fails("shifts.md is excluded");
}
