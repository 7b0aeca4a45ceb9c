//! `(Memory, Plan) -> Outcome`, with no I/O and no model. Each step runs once, and hands on a `ChangeSet` of drafts
//! whose lines remember where they came from.
//!
//! 1. `amend` marks the plan with what the user decided on its items.
//! 2. `guard` gives each operation a status, once `lower` has made it a fix or a reshape and `build` has drafted that.
//!    `paths` says what it may write, `invention` what its words may hold, and `stale` which labels go with a correction.
//! 3. `answers` settles the conflicts that the user answered.
//! 4. `archive` takes every line that is in no draft, and `links` points each reference at where its text went.
//! 5. `index` brings the lists up to date, and step 4 is done for what that took out.
//! 6. `audit` checks the promises, and `warnings` says what a reader should look at.
//!
//! `replay` runs a saved plan again.

mod amend;
mod answers;
mod archive;
mod audit;
mod build;
mod changeset;
mod context;
mod draft;
mod guard;
mod id;
mod index;
mod invention;
mod links;
mod lower;
mod options;
mod outcome;
mod paths;
mod reasons;
pub mod rejection;
pub mod replay;
mod stale;
mod warnings;

use anyhow::{Result, anyhow, bail};
use rayon::prelude::*;

use crate::memory::Memory;
use crate::plan::Plan;
use crate::secrets::Secrets;
use crate::text::grouped;
pub use amend::Item;
pub use answers::in_question;
use changeset::ChangeSet;
use context::Context;
pub use id::Id;
use index::Indexer;
use links::Among;
pub use links::{respelled, retargeted};
pub use options::Options;
pub use outcome::{Answer, Change, Decision, Origins, Outcome, Question, Quote, Speaker, Status, Verdict};
use paths::Paths;
pub use reasons::{Effect, Reason};

/// A quarter of a tiny folder is one stale note, so a loss this small, in characters, never needs a flag.
const SMALL_LOSS: usize = 2000;

pub fn rewrite(before: &Memory, secrets: &Secrets, plan: &Plan, options: &Options) -> Result<Outcome> {
    before.scan_links();
    let (mut plan, options) = amend::amended(plan, options);
    // A planner that has not read a note has no better entry for it.
    plan.index.retain(|listing| before.find(&listing.note).is_none_or(|note| !options.unsent.contains(&note.path)));
    let protection = options.protection(before)?;
    let context = Context::new(before, secrets, &protection, &plan, &options);
    let paths = Paths::new(&context);

    let (mut operations, mut set) = guard::judge(&context, &paths, &plan, &options);
    refuse_large_loss(before, &set, &options)?;
    let of_operations = set.changes.len();
    let conflicts = answers::settle(&context, &plan.conflicts, &options, &mut set);
    let linked = settle(&context, &mut set, Among::AllFiles)?;
    let mut bookkeeping = set.changes[of_operations..].to_vec();

    let indexer = Indexer { context: &context, paths: &paths, set: &set, after: &linked };
    let index = indexer.update(&plan, &operations, &options)?;
    let is_fitted = index.verdict.as_ref().is_none_or(|verdict| verdict.status.is_applied());
    operations.par_iter_mut().for_each(|verdict| warnings::mark_unmatched(verdict, &linked));
    operations.extend(index.verdict);
    bookkeeping.extend(index.bookkeeping);
    set.commit(index.proposal);
    let mut after = settle(&context, &mut set, Among::Drafts)?;
    let followed = links::follow_index(&context, &mut set, &after);
    if archive::update_list(&context, &mut set, &after) || !followed.is_empty() {
        after = set.applied_to(before);
    }
    bookkeeping.extend(followed);

    record_item_decisions(&mut operations, &options);
    let (findings, notices) = rayon::join(
        || audit::findings(&context, &set, &after, is_fitted),
        || warnings::notices(&context, &set, &after, &conflicts, &plan.suggestions),
    );
    Ok(Outcome {
        findings,
        notices,
        origins: set.origins(),
        drawn_on: set.drawn_on(&after),
        moves: set.final_moves(),
        after,
        news: plan.news.clone(),
        operations,
        conflicts,
        bookkeeping,
    })
}

/// Archives what has left its file, makes the links right, and returns the folder as it then is.
fn settle(context: &Context, set: &mut ChangeSet, among: Among) -> Result<Memory> {
    archive::sweep(context, set)
        .map_err(|why| anyhow!("the index cannot be brought up to date: {why}\nMove that away, or unpin it."))?;
    let drafted = set.applied_to(context.before);
    Ok(if links::relink(context, set, &drafted, among) { set.applied_to(context.before) } else { drafted })
}

fn record_item_decisions(operations: &mut [Verdict], options: &Options) {
    for Verdict { id, changes, .. } in operations {
        for change in changes {
            change.can_override &= change.item.is_some();
            change.decision = options.item_decisions.get(&Id { operation: *id, item: change.item }).copied();
        }
    }
}

/// Nothing leaves the folder, but a plan that calls a quarter of it wrong or a repeat is more likely wrong itself.
fn refuse_large_loss(before: &Memory, set: &ChangeSet, options: &Options) -> Result<()> {
    let is_removal = |change: &&Change| {
        let is_copy = change
            .old
            .as_ref()
            .zip(change.evidence.first())
            .is_some_and(|(old, same)| old.text.trim() == same.text.trim());
        matches!(change.effect, Effect::Overruled | Effect::Dropped) && !is_copy
    };
    let shrinkage = |change: &Change| change.swap().0.chars().count().saturating_sub(change.swap().1.chars().count());
    let removed: usize = set.changes.iter().filter(is_removal).map(shrinkage).sum();
    let total = || before.files().map(|note| note.body().chars().count()).sum::<usize>();
    if !options.allow_large_loss && removed > SMALL_LOSS && removed * 4 > total() {
        bail!(
            "the plan would remove {} of the notes' {} characters, which is over a quarter\n\
             See what goes with --dry-run --allow-large-loss, and pass --allow-large-loss if that is what you want.",
            grouped(removed),
            grouped(total())
        );
    }
    Ok(())
}
