//! Changing or taking away what the user said needs their word, whatever the operation is called.

use std::sync::Arc;

use crate::meaning::{contradictions, is_rule};
use crate::memory::Note;
use crate::rewrite::draft::{Draft, Line, join};
use crate::rewrite::outcome::{Change, Effect};
use crate::rewrite::reasons::Withheld;
use crate::text::markdown::heading;
use crate::text::sentences::sentences;
use crate::text::terms::{coverage, terms};

/// With less than this share of its words left, a note was not reworded but removed.
const LEAST_LEFT: f32 = 0.25;

/// A rule that is condensed keeps about this share of its words; text on the same subject alone has fewer.
const RESTATED: f32 = 0.45;

/// Two sentences that each have this share of the other's words are versions of one.
const TWINS: f32 = 0.6;

pub fn needs_consent(sources: &[Arc<Note>], live: &[Draft], is_archived: bool, changes: &[Change]) -> Option<Withheld> {
    let personal: Vec<&Note> = sources.iter().map(AsRef::as_ref).filter(|note| note.is_personal()).collect();
    let kind = |note: &Note| note.kind().unwrap_or_default().to_lowercase();
    if live.is_empty() {
        let kind = kind(personal.first()?);
        return Some(if is_archived {
            Withheld::ArchivesPersonal { kind }
        } else {
            Withheld::DeletesPersonal { kind }
        });
    }
    for old in changes.iter().filter(|change| is_hearsay(change)).flat_map(|change| &change.old) {
        if let Some(note) = personal.iter().find(|note| note.path == old.file) {
            return Some(Withheld::Hearsay { kind: kind(note), note: note.path.clone() });
        }
    }
    // With an archive nothing is lost, and the note's rule has stayed live unless it is overruled.
    let body: Vec<Line> = live.iter().flat_map(|draft| draft.body.clone()).collect();
    let is_overruled = |note: &Note| Change::overruled(changes).any(|old| old.file == note.path);
    if let Some(note) = personal.iter().find(|note| (!is_archived || is_overruled(note)) && is_emptied(note, &body)) {
        return Some(Withheld::EmptiesPersonal { kind: kind(note), note: note.path.clone() });
    }
    let changed = personal.iter().find(|note| is_reworded(note, changes) || is_gainsaid(note, changes))?;
    Some(Withheld::Unbacked { kind: kind(changed), note: changed.path.clone() })
}

/// Whether it is edited with no evidence, or a rule of it gives way to new text that is nothing like it.
fn is_reworded(note: &Note, changes: &[Change]) -> bool {
    let has_new_text = changes.iter().any(|change| change.effect == Effect::Added);
    let loses_rule =
        |change: &Change| change.effect == Effect::Dropped && change.unmatched.iter().any(|sentence| is_rule(sentence));
    let mut own = changes.iter().filter(|change| change.old.as_ref().is_some_and(|old| old.file == note.path));
    own.any(|change| change.is_unbacked || (has_new_text && loses_rule(change)))
}

/// Whether new text or a new description says otherwise than a part of `note` that no evidence overrules.
fn is_gainsaid(note: &Note, changes: &[Change]) -> bool {
    let is_unbacked = |change: &&Change| {
        matches!(change.effect, Effect::Added | Effect::Reworded)
            && change.evidence.iter().all(|quote| quote.file == note.path)
    };
    let new: String =
        changes.iter().filter(is_unbacked).flat_map(|change| &change.new).flat_map(|new| [new, "\n\n"]).collect();
    if new.is_empty() {
        return false;
    }
    let overruled: Vec<_> = Change::overruled(changes).filter(|old| old.file == note.path).collect();
    let stands = |line: &usize| !overruled.iter().any(|old| (old.line..=old.last_line).contains(line));
    // The description is line 1, so that each line of the body keeps its number.
    let description = if overruled.is_empty() { note.description() } else { "" };
    let text_of = |line: usize| match line {
        _ if line > note.front.lines && stands(&line) => note.line(line),
        1 => description,
        _ => "",
    };
    let old: String = (1..=note.line_count()).flat_map(|line| [text_of(line), "\n"]).collect();
    let is_dropped = |line: usize| {
        let dropped = changes.iter().filter(|change| matches!(change.effect, Effect::Dropped | Effect::PutBack));
        dropped
            .flat_map(|change| &change.old)
            .any(|old| old.file == note.path && (old.line..=old.last_line).contains(&line))
    };
    // A summary shares a clause with many sentences of a long note, and leaves out their negations with the rest.
    contradictions(&old, &new).iter().any(|found| is_dropped(found.line) || has_twin(text_of(found.line), &new))
}

/// Whether a sentence of `new` is a version of one of `old`.
fn has_twin(old: &str, new: &str) -> bool {
    let words = |text: &str| sentences(text).into_iter().map(|range| terms(&text[range])).collect::<Vec<_>>();
    let new = words(new);
    words(old).iter().any(|old| new.iter().any(|new| coverage(old, new).min(coverage(new, old)) >= TWINS))
}

fn is_hearsay(change: &Change) -> bool {
    change.effect == Effect::Overruled
        && !change.evidence.is_empty()
        && change.evidence.iter().all(|quote| quote.is_the_assistants())
}

fn is_emptied(note: &Note, body: &[Line]) -> bool {
    let is_its_text =
        |line: &Line| !line.is_blank() && heading(&line.text).is_none() && line.source() == Some(&note.path);
    !body.iter().any(is_its_text) && coverage(&terms(note.body()), &terms(&join(body))) < LEAST_LEFT
}

/// Whether `live` says what `rule` does: it has most of its words close together, and does not say otherwise.
pub fn is_restated(rule: &str, live: &str) -> bool {
    let words = terms(rule);
    let paragraphs: Vec<&str> = live.split("\n\n").collect();
    let is_close = |near: &[&str]| coverage(&words, &terms(&near.join("\n"))) >= RESTATED;
    let flips = contradictions(rule, live).iter().any(|found| found.facts.is_empty());
    !flips && paragraphs.windows(paragraphs.len().min(2)).any(is_close)
}
