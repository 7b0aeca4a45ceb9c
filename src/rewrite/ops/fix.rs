//! The `fix` operation: edits, a new description and valid frontmatter for one note.

use std::sync::Arc;

use super::proposal::Proposal;
use super::{edit, header, repair};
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
    let vetted = vetter.line("description", &fix.description);
    let unused_description = vetted.as_ref().err().map(|unused| unused.why.clone());
    let description = Vetter::record(vetted, &mut changes);
    if let Some(description) = description.filter(|new| new != note.description()) {
        header::describe(&mut draft, note, &description);
        header::retire_descriptions(rules.context, &mut draft, &sources, &description, &mut changes);
    }
    let is_safe = changes.iter().all(|change| matches!(change.effect, Effect::Relinked | Effect::Discarded));
    changes.extend(repair::frontmatter(&mut draft));
    if changes.iter().all(|change| change.effect == Effect::Discarded) {
        return Err(match (vetter.nothing_left(), unused_description) {
            (Refusal::NoChange, Some(why)) => why,
            (edits, why) => Refusal::Each([edits].into_iter().chain(why).collect()),
        });
    }
    Ok(Proposal { drafts: vec![draft], is_safe, changes, ..Proposal::on(sources) })
}
