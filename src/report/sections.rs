//! The changes in the order in which a person should read them: what was decided for them comes first.

use super::Report;
use crate::plan::Op;
use crate::rewrite::{Change, Effect, Status, Verdict};

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Decided,
    Unmatched,
    ArchivedRules,
    Reworded,
    Held,
    Rest,
}

/// A change, and the operation that made it, if one did.
pub type Item<'a> = (Option<&'a Verdict>, &'a Change);

impl Report {
    pub fn section(&self, section: Section) -> Vec<Item<'_>> {
        let of_operations = self
            .operations
            .iter()
            .flat_map(|verdict| verdict.changes.iter().map(move |change| (Some(verdict), change)));
        let place = |(verdict, change): &Item| match change.effect {
            _ if verdict.is_some_and(|verdict| verdict.status == Status::Withheld) => None,
            Effect::Overruled => Some(Section::Decided),
            Effect::PutBack | Effect::Discarded => Some(Section::Held),
            Effect::Archived if !change.unmatched.is_empty() => Some(Section::ArchivedRules),
            _ if !change.unmatched.is_empty() => Some(Section::Unmatched),
            Effect::Dropped | Effect::Reworded | Effect::Borrowed => Some(Section::Reworded),
            Effect::Added if verdict.is_some_and(|verdict| verdict.op != Op::Index) => Some(Section::Reworded),
            _ => Some(Section::Rest),
        };
        of_operations
            .chain(self.bookkeeping.iter().map(|change| (None, change)))
            .filter(|item| place(item) == Some(section))
            .collect()
    }
}
