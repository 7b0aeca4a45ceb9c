//! The `fix` operation: edits and a new description for one note.

use std::sync::Arc;

use super::draft::Draft;
use super::guard::{Guard, Proposal, Refusal};
use super::invention::Sources;
use super::{Effect, edit, header};
use crate::memory::Note;
use crate::plan::Operation;

pub fn propose(guard: &Guard, operation: &Operation, notes: &[Arc<Note>]) -> Result<Proposal, Refusal> {
    let note = &notes[0];
    let mut sources = Sources::new(guard, notes, &note.path).citing(operation)?;
    let mut draft = Draft::of(note);
    let mut changes = edit::apply(guard, &operation.edits, &mut draft.body, notes, &mut sources, |_| false)?;
    let description = sources.wording("description", &operation.description, &mut changes);
    if let Some(description) = description.filter(|new| new != note.description()) {
        header::describe(&mut draft, note, &description);
        header::retire_descriptions(guard, &mut draft, notes, &description, &mut changes);
    }
    if changes.iter().all(|change| change.effect == Effect::Discarded) {
        return Err(changes.pop().map_or("it changes nothing".into(), |discarded| discarded.reason));
    }
    let is_safe = changes.iter().all(|change| matches!(change.effect, Effect::Relinked | Effect::Discarded));
    Ok(Proposal { draft: Some(draft), heir: None, is_safe, changes })
}
