//! The `archive` operation: a whole note becomes history, and links to it follow.

use std::sync::Arc;

use super::header;
use super::proposal::Proposal;
use crate::memory::Note;
use crate::rewrite::archive;
use crate::rewrite::draft::Line;
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::rewrite::reasons::Refusal;
use crate::rewrite::rules::{Rules, loss};

pub fn propose(rules: &Rules, sources: Vec<Arc<Note>>) -> Result<Proposal, Refusal> {
    let (context, note) = (rules.context, &sources[0]);
    let mut file = archive::open(context.before, context.protection, note)?;
    let is_text = |line: &Line| {
        archive::linked_by(context.before, &note.path, &line.text)
            .is_none_or(|linked| linked.iter().any(|other| other.path != file.path))
    };
    let body: Vec<Line> = Line::copied(note, note.body_lines()).filter(is_text).skip_while(Line::is_blank).collect();
    archive::add(&mut file, note, &[], [header::as_text(note), body].concat());

    let archived = Change::new(Effect::Archived, format!("moved whole to {}", file.path));
    let change = Change {
        unmatched: loss::rules_gone(note.body(), ""),
        ..archived.of(Quote::new(note, &(1..=note.line_count())))
    };
    let moves = [(note.path.clone(), file.path.clone())].into();
    Ok(Proposal { archives: vec![file], moves, changes: vec![change], ..Proposal::on(sources) })
}
