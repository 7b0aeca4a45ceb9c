//! What an apply did, in short and masked. It is part of the record, and so outlives the snapshot and the report.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Action, Record};
use crate::memory::INDEX;
use crate::memory::retired::is_archived;
use crate::plan::{News, Op};
use crate::rewrite::{Effect, Verdict};
use crate::text::clip;

/// How many characters of a reason are kept.
const REASON: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub operations: Vec<Deed>,
    /// Only the pieces from which something followed.
    pub news: Vec<News>,
}

/// An operation that was applied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Deed {
    /// As in the report.
    pub id: usize,
    pub op: Op,
    pub notes: Vec<String>,
    /// The notes that it built.
    pub targets: Vec<String>,
    pub reason: String,
    /// The ids of the news that it followed.
    pub news: BTreeSet<String>,
}

impl Deed {
    pub fn of(verdict: &Verdict) -> Self {
        let made = verdict.changes.iter().filter(|one| !matches!(one.effect, Effect::Withheld | Effect::Discarded));
        Self {
            id: verdict.id,
            op: verdict.op.clone(),
            notes: verdict.notes.clone(),
            targets: verdict.made().to_vec(),
            reason: clip(&verdict.reason, REASON),
            news: made.filter_map(|change| change.news.clone()).collect(),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.notes.iter().chain(&self.targets)
    }
}

impl Account {
    pub fn new<'a>(applied: impl Iterator<Item = &'a Verdict>, news: &[News]) -> Self {
        let operations: Vec<Deed> = applied.map(Deed::of).collect();
        let is_followed = |news: &&News| operations.iter().any(|deed| deed.news.contains(&news.id));
        Self { news: news.iter().filter(is_followed).cloned().collect(), operations }
    }
}

impl Record {
    /// Of a change that an earlier release stored, only the kinds and notes are known, and ids count from 1.
    pub fn deeds(&self) -> Cow<'_, [Deed]> {
        if let Some(account) = &self.account {
            return Cow::Borrowed(&account.operations);
        }
        let [_, changed, _] = self.files();
        let applied = self.operations.iter().filter(|_| self.action == Action::Apply);
        let deeds = applied.zip(1..).map(|(old, id)| {
            let notes: Vec<String> = old.notes.keys().cloned().collect();
            let stayed = notes.iter().filter(|note| changed.contains(&note.as_str()) && *note != INDEX);
            let made = self
                .origins
                .iter()
                .filter(|(_, sources)| sources.iter().any(|note| note != INDEX && notes.contains(note)));
            let builds = matches!(old.op, Op::Merge | Op::Reshape);
            let targets = stayed.chain(made.map(|(path, _)| path)).filter(|path| builds && !is_archived(path));
            Deed { id, op: old.op.clone(), targets: targets.cloned().collect(), notes, ..Deed::default() }
        });
        deeds.collect()
    }

    pub fn news(&self) -> &[News] {
        self.account.as_ref().map_or(&[], |account| &account.news)
    }
}
