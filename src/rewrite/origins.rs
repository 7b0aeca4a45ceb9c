//! Which old notes each file of the new folder has text of. They give it its mode and its age.

use std::collections::BTreeSet;

use super::archive;
use super::changeset::ChangeSet;
use super::draft::Line;
use super::outcome::Origins;
use crate::memory::Memory;

pub fn of(before: &Memory, after: &Memory, set: &ChangeSet) -> Origins {
    let mut origins = archive::origins(before, after, set);
    // The successor of a deleted note may take a line of it, though no operation names the two as sources.
    for draft in set.drafts.values() {
        let sources = origins.entry(draft.path.clone()).or_default();
        let mut others: BTreeSet<&str> = draft.lines().filter_map(Line::source).collect();
        others.retain(|other| !sources.iter().any(|source| source == other));
        sources.extend(others.into_iter().map(str::to_owned));
    }
    origins
}
