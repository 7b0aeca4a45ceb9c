//! Taking away what the user said needs their word, whatever the operation is called.

use std::sync::Arc;

use crate::meaning::contradictions;
use crate::memory::Note;
use crate::rewrite::draft::{Draft, Line, join};
use crate::rewrite::outcome::{Change, Effect};
use crate::rewrite::reasons::Withheld;
use crate::text::markdown::heading;
use crate::text::terms::{coverage, terms};

/// With less than this share of its words left, a note was not reworded but removed.
const LEAST_LEFT: f32 = 0.25;

/// A rule that is condensed keeps about this share of its words; text on the same subject alone has fewer.
const RESTATED: f32 = 0.45;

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
    let emptied = personal.iter().find(|note| (!is_archived || is_overruled(note)) && is_emptied(note, &body))?;
    Some(Withheld::EmptiesPersonal { kind: kind(emptied), note: emptied.path.clone() })
}

fn is_hearsay(change: &Change) -> bool {
    change.effect == Effect::Overruled && change.evidence.iter().all(|quote| quote.is_the_assistants())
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
