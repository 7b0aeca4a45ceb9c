//! The descriptions of several notes as one, in which each stays with its own subject.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::meaning::caveat;
use crate::memory::{Note, link};
use crate::text::terms::{coverage, terms};

/// A description names its subject if this many of its first words hold half of the note's title.
const OPENING: usize = 4;

/// A part that could be read as going on from another is a sentence of its own, after the title that its text has in the body.
pub fn joined_descriptions(notes: &[Arc<Note>]) -> String {
    let mut seen = BTreeSet::from([""]);
    let notes: Vec<&Arc<Note>> = notes.iter().filter(|note| seen.insert(note.description())).collect();
    let could_run_on = notes.iter().skip(1).any(|note| !opens_with_subject(note))
        || notes.iter().any(|note| caveat::is_in(note.description()));
    if notes.len() < 2 || !could_run_on {
        return notes.iter().map(|note| note.description()).collect::<Vec<_>>().join("; ").replace(".; ", ". ");
    }
    let part = |note: &&Arc<Note>| match opens_with_subject(note) {
        true => note.description().to_owned(),
        false => format!("{}: {}", link::unlinked(&note.title()), note.description()),
    };
    let add = |joined: String, part: String| {
        let stop = if joined.ends_with(['.', '。']) { "" } else { "." };
        format!("{joined}{stop} {part}")
    };
    notes.iter().map(part).reduce(add).unwrap_or_default()
}

fn opens_with_subject(note: &Note) -> bool {
    let (title, description) = (link::unlinked(&note.title()), note.description());
    let opening: Vec<&str> = description.split(' ').take(OPENING).collect();
    description.starts_with(&title) || coverage(&terms(&title), &terms(&opening.join(" "))) >= 0.5
}
