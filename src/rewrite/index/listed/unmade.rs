//! A hook is written for the note as the plan would leave it, so it may state a correction that was not made.

use crate::facts::{self, Known};
use crate::meaning::{contradictions, has_negation};
use crate::memory::Note;
use crate::plan::Edit;
use crate::text::matches;
use crate::text::terms::terms;

/// An edit that brings no more words than this is about those very words, wherever else the note has them.
const FEW_WORDS: usize = 3;

pub fn is_made(edit: &Edit, note: &Note) -> bool {
    let has = |text: &str| !matches(note.body(), text).is_empty();
    (edit.new.trim().is_empty() || has(&edit.new)) && (edit.new.contains(&edit.old) || !has(&edit.old))
}

/// Whether `words` say what one of the `edits` that `note` did not get would have made true.
/// `entry` is what the index said of the note so far.
pub fn is_stated(words: &str, note: &Note, entry: &str, edits: &[Edit]) -> bool {
    let (said, in_note) = (&terms(words) - &terms(entry), terms(&note.text));
    let stated = facts::extract(words);
    let states = |edit: &Edit| {
        let (old, new) = (terms(&edit.old), terms(&edit.new));
        let added = &new - &old;
        let added = if added.len() > FEW_WORDS { &added - &in_note } else { added };
        let values = Known::of(&edit.old).lacks(&edit.new);
        let is_turned = has_negation(&edit.old) != has_negation(&edit.new)
            && has_negation(words) == has_negation(&edit.new)
            && !terms(words).is_disjoint(&new);
        is_turned
            || !said.is_disjoint(&added)
            || values.iter().any(|value| stated.iter().any(|fact| value.is_in(fact)))
            || !contradictions(&edit.old, words).is_empty()
    };
    edits.iter().any(states)
}
