//! The two sets of questions: from random notes, and from the notes that a full index cuts first.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::memory::Note;
use crate::model::schema::{object, text};
use crate::model::{Model, Request};
use crate::outbound::{Outbound, Sendable};
use crate::text::{digest, matches, squash};

/// The start of a long note is enough to draw one question from.
const MOST_BYTES_SHOWN: usize = 12_000;

/// The file that people may edit and reuse.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub questions: Vec<Question>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    /// `random` or `bottom`.
    #[serde(default)]
    pub set: String,
    #[serde(default)]
    pub note: String,
    pub question: String,
    pub answer: String,
    #[serde(default)]
    pub evidence: String,
}

pub struct Subject {
    set: &'static str,
    path: String,
    body: Sendable,
}

/// A note is in one set only. In a small folder, each set gets half.
pub fn subjects(folder: &Outbound, each: usize, seed: u64) -> Vec<Subject> {
    let mut notes: Vec<&Note> =
        folder.notes().filter(|note| !note.is_retired() && !note.body().trim().is_empty()).collect();
    let open: BTreeSet<&str> = notes.iter().map(|note| note.path.as_str()).collect();
    let items = folder.memory().index_items();
    let mut seen = BTreeSet::new();
    let listed: Vec<&str> =
        items.iter().filter_map(|item| item.note()).filter(|note| open.contains(note) && seen.insert(*note)).collect();
    let bottom: Vec<&str> = listed.into_iter().rev().take(each.min(notes.len() / 2)).collect();
    notes.retain(|note| !bottom.contains(&note.path.as_str()));
    notes.sort_by_cached_key(|note| digest(format!("{seed} {}", note.path)));
    let random = notes.into_iter().take(each).map(|note| ("random", note));
    let bottom = bottom.into_iter().map(|path| ("bottom", folder.memory().notes[path].as_ref()));
    let subject = |(set, note): (&'static str, &Note)| {
        Some(Subject { set, path: note.path.clone(), body: folder.drawn_from(&note.path, note.body())? })
    };
    random.chain(bottom).filter_map(subject).collect()
}

pub fn request(model: &Model, subject: &Subject) -> Request {
    let schema = object([("question", text()), ("answer", text()), ("evidence", text())]);
    let shown = subject.body.start(model.window.context.min(MOST_BYTES_SHOWN));
    let system = Sendable::fixed(include_str!("../model/prompts/question.md"));
    Request { shares_system: true, ..Request::new(system, shown, schema, 200) }
}

/// One question for each subject, unless its evidence is not in the note word for word.
pub async fn write(model: &Model, subjects: &[Subject]) -> Result<Vec<Question>> {
    let written =
        model.each(subjects, async |subject| model.ask_or_skip::<Question>(&request(model, subject)).await).await?;
    let checked = subjects.iter().zip(written).filter_map(|(subject, written)| {
        let question = written?.value;
        let is_whole = !question.question.trim().is_empty() && !question.answer.trim().is_empty();
        let evidence = matches(&subject.body, &question.evidence).into_iter().next().filter(|_| is_whole)?;
        Some(Question {
            set: subject.set.into(),
            note: subject.path.clone(),
            evidence: squash(&subject.body[evidence]),
            ..question
        })
    });
    Ok(checked.collect())
}
