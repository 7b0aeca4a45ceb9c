//! The `fix` operation: edits and a new description for one note.

use std::sync::Arc;

use super::proposal::Proposal;
use super::{edit, header};
use crate::memory::Note;
use crate::plan::Fix;
use crate::rewrite::draft::Draft;
use crate::rewrite::outcome::Effect;
use crate::rewrite::reasons::Refusal;
use crate::rewrite::rules::Rules;
use crate::rewrite::rules::invention::Vetter;

pub fn propose(rules: &Rules, fix: &Fix, sources: Vec<Arc<Note>>, cited: &[&String]) -> Result<Proposal, Refusal> {
    let note = &sources[0];
    let mut vetter = Vetter::new(rules.context, &sources, &note.path).citing(cited)?;
    let mut draft = Draft::of(note);
    let mut changes = edit::apply(rules, &fix.edits, &mut draft.body, &sources, &mut vetter, |_| false)?;
    let has_edits = !changes.is_empty();
    let description = match vetter.line("description", &fix.description) {
        Err(unused) if !has_edits => return Err(unused.why),
        vetted => Vetter::record(vetted, &mut changes),
    };
    if let Some(description) = description.filter(|new| new != note.description()) {
        header::describe(&mut draft, note, &description);
        header::retire_descriptions(rules.context, &mut draft, &sources, &description, &mut changes);
    }
    if changes.is_empty() {
        return Err(Refusal::NoChange);
    }
    let is_safe = changes.iter().all(|change| matches!(change.effect, Effect::Relinked | Effect::Discarded));
    Ok(Proposal { drafts: vec![draft], is_safe, changes, ..Proposal::on(sources) })
}
