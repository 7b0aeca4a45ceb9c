//! The two sets of questions: from random notes, and from the notes that a full index cuts first.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Shelf;
use crate::memory::Note;
use crate::model::schema::{object, text};
use crate::model::{Model, Request};
use crate::text::{digest, matches, squash};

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
    /// Masked.
    body: String,
}

/// A note is in one set only. In a small folder, each set gets half.
pub fn subjects(shelf: &Shelf, each: usize, seed: u64) -> Vec<Subject> {
    let mut notes: Vec<&Note> = shelf.notes().filter(|note| !note.body().trim().is_empty()).collect();
    let open: BTreeSet<&str> = notes.iter().map(|note| note.path.as_str()).collect();
    let items = shelf.memory.index_items();
    let mut seen = BTreeSet::new();
    let listed: Vec<&str> =
        items.iter().filter_map(|item| item.note()).filter(|note| open.contains(note) && seen.insert(*note)).collect();
    let bottom: Vec<&str> = listed.into_iter().rev().take(each.min(notes.len() / 2)).collect();
    notes.retain(|note| !bottom.contains(&note.path.as_str()));
    notes.sort_by_cached_key(|note| digest(format!("{seed} {}", note.path)));
    let random = notes.into_iter().take(each).map(|note| ("random", note));
    let bottom = bottom.into_iter().map(|path| ("bottom", shelf.memory.notes[path].as_ref()));
    random
        .chain(bottom)
        .map(|(set, note)| Subject { set, path: note.path.clone(), body: shelf.secrets.mask(note.body()) })
        .collect()
}

pub fn request(model: &Model, subject: &Subject) -> Request {
    let schema = object([("question", text()), ("answer", text()), ("evidence", text())]);
    let shown = &subject.body[..subject.body.floor_char_boundary(model.window.context.min(12_000))];
    Request {
        shares_system: true,
        ..Request::new(include_str!("../model/prompts/question.md").into(), shown.to_owned(), schema, 200)
    }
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
