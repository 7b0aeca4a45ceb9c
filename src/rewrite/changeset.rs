//! The new folder so far: the files that differ from the old one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::draft::Draft;
use super::outcome::{Change, Origins, Quote};
use super::reasons::Effect;
use crate::memory::{Lines, Memory, Note, index};

/// What one step would do.
#[derive(Clone, Default)]
pub struct Proposal {
    pub drafts: Vec<Draft>,
    /// For each file whose path is no more, where links to it will lead.
    pub moves: BTreeMap<String, String>,
    /// The notes that go to the archive whole, and take their entries along.
    pub put_away: BTreeSet<String>,
    pub changes: Vec<Change>,
}

#[derive(Default)]
pub struct ChangeSet {
    pub drafts: BTreeMap<String, Draft>,
    /// Each note that is gone, and where links to it now lead.
    pub moves: BTreeMap<String, String>,
    pub put_away: BTreeSet<String>,
    /// The changes that were made. They say why a line went to the archive.
    pub changes: Vec<Change>,
}

impl ChangeSet {
    pub fn commit(&mut self, proposal: Proposal) {
        proposal.moves.keys().for_each(|gone| drop(self.drafts.remove(gone)));
        self.drafts.extend(proposal.drafts.into_iter().map(|draft| (draft.path.clone(), draft)));
        self.moves.extend(proposal.moves);
        self.put_away.extend(proposal.put_away);
        self.changes.extend(proposal.changes);
    }

    pub fn has_changed(&self, path: &str) -> bool {
        self.drafts.contains_key(path) || self.moves.contains_key(path)
    }

    /// Whether any of these `lines` of the old file at `path` were found wrong.
    pub fn is_overruled(&self, path: &str, lines: &Lines) -> bool {
        let overruled = self.changes.iter().filter(|change| change.effect == Effect::Overruled);
        overruled.filter_map(|change| change.old.as_ref()).any(|old| old.overlaps(path, lines))
    }

    /// Where links to a note of the old folder lead now. A deleted note's evidence may itself have moved.
    pub fn destination<'a>(&'a self, mut path: &'a str) -> &'a str {
        for _ in 0..self.moves.len() {
            let Some(next) = self.moves.get(path) else { break };
            path = next;
        }
        path
    }

    pub fn final_moves(&self) -> BTreeMap<String, String> {
        self.moves.keys().map(|old| (old.clone(), self.destination(old).to_owned())).collect()
    }

    pub fn origins(&self) -> Origins {
        self.drafts.values().map(|draft| (draft.path.clone(), draft.origins())).collect()
    }

    /// See [`super::Outcome::drawn_on`].
    pub fn drawn_on(&self, after: &Memory) -> Origins {
        let mut evidence: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for change in self.changes.iter().filter(|change| change.new.is_some()) {
            let Some(old) = &change.old else { continue };
            evidence.entry(&old.file).or_default().extend(change.evidence.iter().map(Quote::source));
        }
        let of_draft = |draft: &Draft| {
            let cited = draft.sources.iter().filter_map(|source| evidence.get(source.as_str())).flatten();
            let mut notes: Vec<String> = cited.map(|note| note.to_string()).collect();
            for line in draft.body.iter().filter(|line| line.source().is_none()) {
                let Some(note) = index::entry(after, &draft.path, &line.text).and_then(|entry| entry.note) else {
                    continue;
                };
                notes.extend(self.drafts.get(&note).map_or(vec![note], Draft::origins));
            }
            (draft.path.clone(), notes)
        };
        self.drafts.values().map(of_draft).collect()
    }

    /// The old `file` as it is so far.
    pub fn current(&self, file: &Arc<Note>) -> Draft {
        self.drafts.get(&file.path).cloned().unwrap_or_else(|| Draft::of(file))
    }

    pub fn applied_to(&self, before: &Memory) -> Memory {
        let untouched = before.files().filter(|note| !self.has_changed(&note.path)).cloned();
        let drafted: Vec<Arc<Note>> = self.drafts.par_iter().map(|(_, draft)| Arc::new(draft.note())).collect();
        before.with_files(untouched.chain(drafted))
    }
}
