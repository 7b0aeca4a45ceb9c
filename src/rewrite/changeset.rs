//! What the applied operations did to the notes. Links and the index are worked out from this alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::draft::Draft;
use super::outcome::Origins;
use crate::memory::Memory;
use crate::plan::{Edit, Operation, Plan};

#[derive(Default)]
pub struct ChangeSet {
    pub drafts: BTreeMap<String, Draft>,
    /// Each note that is gone, and where links to it now lead.
    pub moves: BTreeMap<String, String>,
    pub deleted: BTreeSet<String>,
    /// Text that was overruled, by the note it stood in. Its facts are not rescued from hooks.
    pub overruled: BTreeMap<String, String>,
    /// For the target of each operation that was not applied, the notes that stay as they were.
    pub unapplied: BTreeMap<String, Vec<String>>,
    /// The edits that the plan asked for, made or not, by the note of each `fix`.
    pub fixes: BTreeMap<String, Vec<Edit>>,
}

impl ChangeSet {
    pub fn record_fixes(&mut self, before: &Memory, plan: &Plan) {
        for operation in &plan.operations {
            if let Operation::Fix(fix) = operation
                && let Some(note) = before.find(&fix.note)
            {
                self.fixes.entry(note.path.clone()).or_default().extend(fix.edits.iter().cloned());
            }
        }
    }

    /// Each note that a split made beside the one that its source's links lead to, with those that it came out of.
    pub fn new_parts(&self) -> Vec<(&str, Vec<&str>)> {
        let is_new_part = |draft: &&Draft| {
            draft.is_rebuilt && draft.sources.iter().all(|source| self.destination(source) != draft.path)
        };
        let parts = self.drafts.values().filter(is_new_part);
        parts.map(|part| (&*part.path, part.sources.iter().map(|source| self.destination(source)).collect())).collect()
    }

    pub fn has_changed(&self, path: &str) -> bool {
        self.drafts.contains_key(path) || self.moves.contains_key(path) || self.deleted.contains(path)
    }

    /// Where a note of the old folder is now. Evidence may itself have been merged.
    pub fn destination<'a>(&'a self, path: &'a str) -> &'a str {
        let first = self.moves.get(path).map_or(path, String::as_str);
        self.moves.get(first).map_or(first, String::as_str)
    }

    pub fn final_moves(&self) -> BTreeMap<String, String> {
        self.moves.keys().map(|old| (old.clone(), self.destination(old).to_owned())).collect()
    }

    pub fn origins(&self) -> Origins {
        self.drafts.values().map(|draft| (draft.path.clone(), draft.sources.clone())).collect()
    }

    /// The draft of a note that is still there, made on first use.
    pub fn draft(&mut self, before: &Memory, path: &str) -> Option<&mut Draft> {
        let path = self.destination(path).to_owned();
        if !self.drafts.contains_key(&path) {
            self.drafts.insert(path.clone(), Draft::of(before.notes.get(&path)?));
        }
        self.drafts.get_mut(&path)
    }

    /// The new folder, with its links still as they were written.
    pub fn applied_to(&self, before: &Memory) -> Memory {
        let untouched = before.files().filter(|note| !self.has_changed(&note.path)).cloned();
        before.with_files(untouched.chain(self.drafts.values().map(|draft| Arc::new(draft.note()))))
    }
}
