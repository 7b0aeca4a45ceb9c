//! The plan as the user has amended it: every item numbered, and marked with what was decided on it.
//!
//! An operation's items are its edits, then its drops, then its new texts; those of the index are its entries. The
//! numbers come from the plan alone, so they are the same in every review.

use super::id::Id;
use super::options::Options;
use super::outcome::Decision;
use crate::plan::{Drop, Edit, Listing, Mark, Operation, Part, Plan, Why};
use crate::text::terms::terms;

/// A part of an operation that can be decided alone.
#[derive(Clone, Copy)]
pub enum Item<'p> {
    Edit(&'p Edit),
    Drop(&'p Drop),
    Text(&'p Part),
    Entry(&'p Listing),
}

impl<'p> Item<'p> {
    /// Those of the operation `id`, in the order of their numbers.
    pub fn all(plan: &'p Plan, id: usize) -> Vec<Self> {
        if id == plan.operations.len() + 1 {
            return plan.index.iter().map(Self::Entry).collect();
        }
        let Some(operation) = plan.operations.get(id.wrapping_sub(1)) else { return Vec::new() };
        let parts: Vec<&Part> = match operation {
            Operation::Merge(merge) => merge.body.iter().collect(),
            Operation::Reshape(reshape) => reshape.notes.iter().flat_map(|note| &note.body).collect(),
            _ => Vec::new(),
        };
        let texts = parts.into_iter().filter(|part| has_text(part)).map(Self::Text);
        operation.edits().iter().map(Self::Edit).chain(operation.drops().iter().map(Self::Drop)).chain(texts).collect()
    }

    pub fn find(plan: &'p Plan, id: Id) -> Option<Self> {
        Self::all(plan, id.operation).get(id.item?.wrapping_sub(1)).copied()
    }

    /// What the user may reword.
    pub fn words(self) -> Option<&'p str> {
        match self {
            Self::Edit(edit) => Some(&edit.new),
            Self::Text(part) => Some(&part.text),
            Self::Entry(listing) => Some(&listing.hook),
            Self::Drop(_) => None,
        }
    }
}

fn has_text(part: &Part) -> bool {
    !part.text.trim().is_empty()
}

/// The plan with its marks, and the options with the decisions that follow from those on items.
pub fn amended(plan: &Plan, options: &Options) -> (Plan, Options) {
    let (mut plan, mut effective) = (plan.clone(), options.clone());
    for (operation, id) in plan.operations.iter_mut().zip(1..) {
        let implied = implied_decision(operation, id, options);
        if let Some(decision) = implied {
            effective.decisions.entry(id).or_insert(decision);
        }
        // An operation that is out as a whole still shows all that it would do.
        let is_out = effective.decisions.get(&id) == Some(&Decision::Rejected);
        amend(operation, &mut Marker { options, operation: id, count: 0, is_out });
    }
    let mut marker = Marker { options, operation: plan.operations.len() + 1, count: 0, is_out: false };
    for listing in &mut plan.index {
        listing.mark = marker.next(Some(&mut listing.hook));
        if listing.mark.is_rejected {
            (listing.title, listing.hook) = Default::default();
        }
    }
    (plan, effective)
}

/// A fix is nothing but its edits, unless it has a description too.
fn implied_decision(operation: &Operation, id: usize, options: &Options) -> Option<Decision> {
    let Operation::Fix(fix) = operation else { return None };
    let decided = |item: usize| options.item_decisions.get(&Id::item(id, item)).copied();
    let all: Vec<Decision> = (1..=fix.edits.len()).map(decided).collect::<Option<_>>()?;
    match all.contains(&Decision::Accepted) {
        true => fix.description.is_empty().then_some(Decision::Accepted),
        false => all.first().copied(),
    }
}

struct Marker<'a> {
    options: &'a Options,
    operation: usize,
    count: usize,
    is_out: bool,
}

impl Marker<'_> {
    /// The mark of the next item, whose `words` become the user's if they gave any.
    fn next(&mut self, words: Option<&mut String>) -> Mark {
        self.count += 1;
        let id = Id::item(self.operation, self.count);
        let wording = self.options.wordings.get(&id);
        if let Some((words, wording)) = words.zip(wording) {
            words.clone_from(wording);
        }
        Mark {
            item: id.item,
            is_rejected: !self.is_out && self.options.item_decisions.get(&id) == Some(&Decision::Rejected),
            is_vouched: wording.is_some() || self.options.overrides.contains(&id),
        }
    }
}

fn amend(operation: &mut Operation, marker: &mut Marker) {
    let is_overridden = marker.options.overrides.contains(&Id::whole(marker.operation));
    match operation {
        Operation::Fix(fix) => {
            mark_edits(&mut fix.edits, vec![&mut fix.description], marker);
            fix.edits.iter_mut().for_each(|edit| edit.mark.is_vouched |= is_overridden);
        }
        Operation::Merge(merge) => {
            mark_edits(&mut merge.edits, vec![&mut merge.description], marker);
            mark_drops_and_texts(&mut merge.drops, merge.body.iter_mut(), is_overridden, marker);
        }
        Operation::Reshape(reshape) => {
            let descriptions = reshape.notes.iter_mut().map(|note| &mut note.description).collect();
            mark_edits(&mut reshape.edits, descriptions, marker);
            let parts = reshape.notes.iter_mut().flat_map(|note| &mut note.body);
            mark_drops_and_texts(&mut reshape.drops, parts, is_overridden, marker);
        }
        Operation::Delete(delete) => delete.mark.is_vouched = is_overridden,
        Operation::Archive(_) | Operation::Unknown(_) => {}
    }
}

/// A description must not announce words that the user rejected or replaced, so such a one is not used.
fn mark_edits(edits: &mut [Edit], mut descriptions: Vec<&mut String>, marker: &mut Marker) {
    for edit in edits {
        let planned = &terms(&edit.new) - &terms(&edit.old);
        edit.mark = marker.next(Some(&mut edit.new));
        let unwritten = if edit.mark.is_rejected { planned } else { &planned - &terms(&edit.new) };
        for description in descriptions.iter_mut().filter(|text| !terms(text).is_disjoint(&unwritten)) {
            description.clear();
        }
    }
}

fn mark_drops_and_texts<'p>(
    drops: &mut [Drop],
    parts: impl Iterator<Item = &'p mut Part>,
    is_overridden: bool,
    marker: &mut Marker,
) {
    drops.iter_mut().for_each(|drop| drop.mark = marker.next(None));
    for part in parts.filter(|part| has_text(part)) {
        part.mark = marker.next(Some(&mut part.text));
        part.mark.is_vouched |= is_overridden;
        if part.mark.is_rejected {
            part.text.clear();
            // Any of them may have been dropped in favour of this text.
            drops.iter_mut().filter(|drop| drop.why == Why::Reworded).for_each(|drop| drop.mark.is_rejected = true);
        }
    }
}
