//! What is left of a plan once its safe part is in the live folder.

use super::Recipe;
use super::relocate::Relocator;
use crate::memory::Memory;
use crate::plan::{Conflict, Drop, Edit, Listing, Merge, Operation, Part, Plan, Why};
use crate::rewrite::{Status, Verdict};

pub struct Remainder {
    pub plan: Plan,
    /// The ids of the operations that had more to do, but no longer fit.
    pub outdated: Vec<usize>,
}

/// The withheld operations, the corrections of the merges that only joined their notes, the conflicts and the index,
/// all pointing at the `live` folder. `verdicts` are those of the run of `recipe` on the folder as it was `before`.
pub fn remainder(before: &Memory, live: &Memory, recipe: &Recipe, verdicts: &[Verdict]) -> Remainder {
    let (plan, places) = (&recipe.plan, Relocator::new(before, live, &recipe.files, verdicts));
    let (mut operations, mut outdated, mut unmade) = (Vec::new(), Vec::new(), Vec::new());
    for (operation, verdict) in plan.operations.iter().zip(verdicts) {
        let left = match operation {
            _ if verdict.status == Status::Withheld => withheld(&places, operation.clone()),
            Operation::Merge(merge) if verdict.status.is_applied() && corrects(merge) => on_joined_note(&places, merge),
            _ => continue,
        };
        if left.is_none() {
            outdated.push(verdict.id);
            unmade.extend(operation.notes().iter().map(String::as_str).chain(operation.targets()));
        }
        operations.extend(left);
    }
    let has_index = verdicts.get(plan.operations.len()).is_some_and(|index| index.status == Status::Withheld);
    // An entry describes the note that its operation would have made.
    let is_current = |listing: &&Listing| has_index && !unmade.contains(&listing.note.as_str());
    let conflict = |conflict: &Conflict| {
        let mut conflict = conflict.clone();
        relocate(&places, &mut conflict.spans).map(|()| conflict)
    };
    let plan = Plan {
        version: plan.version,
        operations,
        conflicts: plan.conflicts.iter().filter_map(conflict).collect(),
        index: plan.index.iter().filter(is_current).cloned().collect(),
        suggestions: plan.suggestions.clone(),
    };
    Remainder { plan, outdated }
}

fn corrects(merge: &Merge) -> bool {
    !merge.edits.is_empty() || merge.drops.iter().any(|drop| drop.why == Why::Superseded)
}

/// The same merge, with the joined note as its one source. The guard judges it afresh.
fn on_joined_note(places: &Relocator, merge: &Merge) -> Option<Operation> {
    let target = places.note(merge.sources.first()?)?.path.clone();
    let mut merge = Merge { sources: vec![target.clone()], target, ..merge.clone() };
    // What nothing keeps or drops is put back, so these are not worth losing a correction for.
    merge.drops.retain(|drop| drop.why == Why::Superseded || places.span(&drop.span).is_some());
    for part in merge.body.iter_mut().filter(|part| places.span(&part.keep).is_none()) {
        part.keep.clear();
    }
    let mut operation = Operation::Merge(merge);
    relocate(places, spans(&mut operation)).map(|()| operation)
}

fn withheld(places: &Relocator, mut operation: Operation) -> Option<Operation> {
    match &mut operation {
        // Edits find their text in a joined note too, but a description was meant for one part of it.
        Operation::Fix(fix) if !places.stands_alone(&fix.note) && !fix.edits.is_empty() => {
            fix.note = places.note(&fix.note)?.path.clone();
            fix.description.clear();
        }
        other => {
            let mut paths = other.notes().iter().map(String::as_str).chain(other.targets());
            paths.all(|path| places.stands_alone(path)).then_some(())?;
        }
    }
    relocate(places, spans(&mut operation)).map(|()| operation)
}

fn relocate<'s>(places: &Relocator, spans: impl IntoIterator<Item = &'s mut String>) -> Option<()> {
    spans.into_iter().try_for_each(|span| places.span(span).map(|now| *span = now))
}

/// Every span in an operation: what it keeps, drops and cites.
fn spans(operation: &mut Operation) -> Vec<&mut String> {
    fn of_part(part: &mut Part) -> impl Iterator<Item = &mut String> {
        part.evidence.iter_mut().chain([&mut part.keep])
    }
    fn of_cuts<'o>(drops: &'o mut [Drop], edits: &'o mut [Edit]) -> impl Iterator<Item = &'o mut String> {
        let of_drops = drops.iter_mut().flat_map(|drop| drop.evidence.iter_mut().chain([&mut drop.span]));
        of_drops.chain(edits.iter_mut().flat_map(|edit| &mut edit.evidence))
    }
    match operation {
        Operation::Merge(merge) => {
            let parts = merge.body.iter_mut().flat_map(of_part);
            parts.chain(&mut merge.evidence).chain(of_cuts(&mut merge.drops, &mut merge.edits)).collect()
        }
        Operation::Reshape(reshape) => {
            let parts = reshape.notes.iter_mut().flat_map(|note| &mut note.body).flat_map(of_part);
            parts.chain(of_cuts(&mut reshape.drops, &mut reshape.edits)).collect()
        }
        Operation::Fix(fix) => fix.evidence.iter_mut().chain(of_cuts(&mut [], &mut fix.edits)).collect(),
        Operation::Delete(delete) => delete.evidence.iter_mut().collect(),
        Operation::Archive(_) | Operation::Unknown(_) => Vec::new(),
    }
}
