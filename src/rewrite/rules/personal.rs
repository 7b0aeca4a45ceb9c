//! Taking away what the user said needs their word, whatever the operation is called.

use std::sync::Arc;

use crate::memory::Note;
use crate::rewrite::draft::{Draft, Line, join};
use crate::rewrite::outcome::{Change, Effect};
use crate::rewrite::reasons::Withheld;
use crate::text::markdown::heading;
use crate::text::terms::{coverage, terms};

/// With less than this share of its words left, a note was not reworded but removed.
const LEAST_LEFT: f32 = 0.25;

pub fn needs_consent(sources: &[Arc<Note>], draft: Option<&Draft>, changes: &[Change]) -> Option<Withheld> {
    let personal: Vec<&Note> = sources.iter().map(AsRef::as_ref).filter(|note| note.is_personal()).collect();
    let kind = |note: &Note| note.kind().unwrap_or_default().to_lowercase();
    let Some(draft) = draft else {
        return personal.first().map(|note| Withheld::DeletesPersonal { kind: kind(note) });
    };
    for old in changes.iter().filter(|change| is_hearsay(change)).flat_map(|change| &change.old) {
        if let Some(note) = personal.iter().find(|note| note.path == old.file) {
            return Some(Withheld::Hearsay { kind: kind(note), note: note.path.clone() });
        }
    }
    let emptied = personal.iter().find(|note| is_emptied(note, draft))?;
    Some(Withheld::EmptiesPersonal { kind: kind(emptied), note: emptied.path.clone() })
}

fn is_hearsay(change: &Change) -> bool {
    change.effect == Effect::Overruled && change.evidence.iter().all(|quote| quote.is_the_assistants())
}

fn is_emptied(note: &Note, draft: &Draft) -> bool {
    let is_its_text =
        |line: &Line| !line.is_blank() && heading(&line.text).is_none() && line.source() == Some(&note.path);
    !draft.body.iter().any(is_its_text) && coverage(&terms(note.body()), &terms(&join(&draft.body))) < LEAST_LEFT
}
