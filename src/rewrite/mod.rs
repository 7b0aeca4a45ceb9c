//! `(Memory, Plan) -> Outcome`, with no I/O and no model.
//!
//! 1. `guard` judges each operation by what it does, and makes a [`Draft`] of each note that changes. A draft's lines
//!    remember where they came from, so whatever is not copied can be quoted.
//! 2. `answers` removes the losing side of each conflict that the user settled.
//! 3. `relink` points every reference at where its text went.
//! 4. `indexing` builds the index: `listing` writes the entries, `arrange` orders them, `fit` makes them load whole.

mod answers;
mod arrange;
mod delete;
mod draft;
mod edit;
mod evidence;
mod fit;
mod fix;
mod guard;
mod header;
mod indexing;
mod invention;
mod layout;
mod listing;
mod merge;
mod outcome;
mod page;
pub mod rejection;
mod relink;
pub mod replay;
mod salvage;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::memory::limit::Limit;
use crate::memory::protection::Protection;
use crate::memory::{Memory, Note};
use crate::plan::Plan;
use crate::secrets::Secrets;
use crate::text::grouped;
use draft::Draft;
use guard::Guard;
pub use outcome::{Answer, Change, Decision, Effect, Outcome, Question, Quote, Status, Verdict};
use relink::Relinker;

/// Everything besides the folder and the plan that a result depends on. It is saved, so that a result can be rebuilt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub limit: Limit,
    pub safe_only: bool,
    pub allow_large_loss: bool,
    pub pin: Vec<String>,
    pub exclude: Vec<String>,
    /// By operation id.
    pub decisions: BTreeMap<usize, Decision>,
    /// Operations that are like one rejected in an earlier run.
    pub rejected_before: BTreeSet<usize>,
    /// By conflict id.
    pub answers: BTreeMap<usize, Answer>,
    /// Passages from outside the folder that may be cited.
    pub passages: Vec<Quote>,
}

impl Options {
    pub fn protection(&self) -> Result<Protection> {
        Protection::new(&self.pin, &self.exclude)
    }

    /// The status of an operation that passed the guard, and why it is withheld if it is.
    fn status(&self, id: usize, is_safe: bool, hold: Option<String>) -> (Status, Option<String>) {
        let hold = match self.decisions.get(&id) {
            Some(Decision::Accepted) => None,
            Some(Decision::Rejected) => Some("you rejected it".into()),
            None if self.rejected_before.contains(&id) => {
                Some("you rejected it before, and its notes have not changed".into())
            }
            None => hold.or((self.safe_only && !is_safe).then(|| "--safe-only holds it back".into())),
        };
        (
            if hold.is_some() {
                Status::Withheld
            } else if is_safe {
                Status::Safe
            } else {
                Status::Review
            },
            hold,
        )
    }
}

/// What the operations left behind, before links and the index.
#[derive(Default)]
struct Work {
    drafts: BTreeMap<String, Draft>,
    /// Each note that is gone, and where links to it now lead.
    moves: BTreeMap<String, String>,
    deleted: BTreeSet<String>,
    /// Text that was overruled, by the note it stood in. Its facts are not rescued from hooks.
    overruled: BTreeMap<String, String>,
    /// For the target of each operation that was not applied, the notes that stay as they were.
    unapplied: BTreeMap<String, Vec<String>>,
}

impl Work {
    fn has_changed(&self, path: &str) -> bool {
        self.drafts.contains_key(path) || self.moves.contains_key(path) || self.deleted.contains(path)
    }

    /// Where a note of the old folder is now. Evidence may itself have been merged.
    fn destination<'a>(&'a self, path: &'a str) -> &'a str {
        let first = self.moves.get(path).map_or(path, String::as_str);
        self.moves.get(first).map_or(first, String::as_str)
    }

    /// The draft of a note that is still there, made on first use.
    fn draft(&mut self, before: &Memory, path: &str) -> Option<&mut Draft> {
        let path = self.destination(path).to_owned();
        if !self.drafts.contains_key(&path) {
            self.drafts.insert(path.clone(), Draft::of(before.notes.get(&path)?));
        }
        self.drafts.get_mut(&path)
    }
}

pub fn rewrite(before: &Memory, secrets: &Secrets, plan: &Plan, options: &Options) -> Result<Outcome> {
    before.scan_links();
    let protection = options.protection()?;
    let guard = Guard::new(before, secrets, plan, options, &protection);
    let (mut operations, mut work, removed) = guard.judge_all();
    refuse_large_loss(before, removed, options)?;
    let (conflicts, mut bookkeeping) = answers::settle(&guard, &mut work)?;

    let is_untouched = |note: &&Arc<Note>| !work.has_changed(&note.path);
    let drafted = work.drafts.values().map(|draft| Arc::new(draft.note()));
    let drafted = before.with_files(before.files().filter(is_untouched).cloned().chain(drafted));
    let relinker = Relinker { guard: &guard, after: &drafted, work: &work };
    let linked = relinker.notes(&mut bookkeeping);

    let index = indexing::build(&relinker, &linked)?;
    operations.extend(index.verdict);
    bookkeeping.extend(index.upkeep);
    let mut notices = index.notices;
    let size = |memory: &Memory| memory.files().map(|note| note.text.len()).sum::<usize>();
    if size(&index.after) * 10 > size(before) * 11 {
        let (old, new) = (grouped(size(before)), grouped(size(&index.after)));
        notices.push(format!("the output is over 1.1 times the input: it grew from {old} to {new} bytes"));
    }
    let moves = work.moves.keys().map(|old| (old.clone(), work.destination(old).to_owned())).collect();
    Ok(Outcome { after: index.after, operations, conflicts, bookkeeping, moves, notices })
}

fn refuse_large_loss(before: &Memory, removed: usize, options: &Options) -> Result<()> {
    if removed <= 2000 || options.allow_large_loss {
        return Ok(());
    }
    let total: usize = before.notes.values().map(|note| note.body().chars().count()).sum();
    if removed * 4 > total {
        bail!(
            "the plan would remove {} of the notes' {} characters, which is over a quarter\n\
             See what goes with --dry-run --allow-large-loss, and pass --allow-large-loss if that is what you want.",
            grouped(removed),
            grouped(total)
        );
    }
    Ok(())
}
