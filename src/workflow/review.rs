//! `review`: open a result, decide on it, rebuild the copy from the same plan, and remember what was rejected.
//!
//! `agenda` says what is asked in which order, and `choice` what the user may say.
//! `news` turns a choice on a piece of news into choices on items and operations.

pub mod agenda;
mod choice;
mod news;

use std::path::Path;

use anyhow::{Result, ensure};

use super::context::Context;
use super::difference::{self, Difference};
use super::job::{Guarded, Job, Planned, Written};
use super::joining;
use crate::memory::Memory;
use crate::plan::{Op, Plan};
use crate::report::{Origin, Report};
use crate::rewrite::rejection::{Rejection, item_key};
use crate::rewrite::replay::RULES;
use crate::rewrite::{Decision, Id, Options, Outcome, Quote, Verdict};
use crate::store::copy::Destination;
use crate::store::saved_result::SavedResult;
use crate::store::{self, Folder};
pub use choice::Choice;
pub(super) use news::members;

const CHOSEN: &str = "a review that opens for choosing makes a choice first";

pub struct Review<'a> {
    job: Job<'a>,
    planned: Planned,
    destination: Destination,
    /// These three are the result with every choice so far. Nothing is on disk before [`Review::save`].
    plan: Plan,
    report: Report,
    /// `None` until the first choice of a review that opens for [`Purpose::Choosing`].
    outcome: Option<Outcome>,
}

/// What is done first with a review.
#[derive(PartialEq)]
pub enum Purpose {
    /// [`Review::choose`], which makes the result anew, so the saved report can stand for the old one.
    Choosing,
    Looking,
}

/// A state of a review to compare with, or to go back to.
pub struct Checkpoint {
    options: Options,
    after: Memory,
}

impl<'a> Review<'a> {
    /// `saved` and `report_dir` are those of the copy at `out`.
    pub fn open(
        context: &'a Context,
        saved: SavedResult,
        out: &Path,
        report_dir: &Path,
        force: bool,
        purpose: Purpose,
    ) -> Result<Self> {
        let folder = joining::again(context, Folder::read_for_rewrite(&saved.source)?, saved.joined.as_ref(), out)?;
        context.warn_if_interrupted(&folder.root);
        let destination = Destination::new(&folder.root, out, Some(report_dir), force, &context.state)?;
        let recipe = saved.recipe;
        let current = recipe.ensure_current(&folder.memory, |_| true);
        ensure!(
            current.is_ok() || saved.installed.is_none(),
            "{} is applied already\nTo decide otherwise, first take it back with `memdream undo {}`.",
            out.display(),
            store::quoted(&folder.root)
        );
        current?;

        let report_file = report_dir.join("report.json");
        let is_as_saved = || recipe.rules == RULES && recipe.source_digest == folder.memory.fingerprint();
        let report = (purpose == Purpose::Choosing && is_as_saved())
            .then(|| store::load::<Report>(&report_file).ok()?)
            .flatten();
        let origin: Origin = match &report {
            Some(report) => report.origin.clone(),
            None => store::load(&report_file)?.unwrap_or_default(),
        };
        let planned = Planned { plan: recipe.plan_for(&folder.memory), origin };
        // Whatever is accepted here has been seen.
        let mut options = Options { allow_large_loss: true, ..recipe.options };
        // A result keeps the conflicts that it was made with.
        options.open_since.get_or_insert_default();
        let mut job = Job::new(context, folder, options)?;
        if let Some(report) = report {
            return Ok(Self { job, plan: planned.plan.clone(), planned, destination, report, outcome: None });
        }
        let Guarded { plan, outcome, report } = job.guard(&planned)?;
        Ok(Self { job, planned, destination, plan, report, outcome: Some(outcome) })
    }

    fn adopt(&mut self, Guarded { plan, outcome, report }: Guarded) {
        (self.plan, self.outcome, self.report) = (plan, Some(outcome), report);
    }

    fn outcome(&self) -> &Outcome {
        self.outcome.as_ref().expect(CHOSEN)
    }

    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Masked, and without the user's rewordings.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn decision(&self, id: Id) -> Option<Decision> {
        match id.item {
            Some(_) => self.job.options.item_decisions.get(&id).copied(),
            None => self.verdict(id)?.decision,
        }
    }

    pub fn verdict(&self, id: Id) -> Option<&Verdict> {
        self.report().operations.iter().find(|verdict| verdict.id == id.operation)
    }

    /// The words of an item as they stand, if it has any.
    pub fn words(&self, id: Id) -> Option<&str> {
        let own = self.job.options.wordings.get(&id).map(String::as_str);
        own.or_else(|| crate::rewrite::Item::find(self.plan(), id)?.words())
    }

    /// The lines that a span names, masked.
    pub fn quote(&self, span: &str) -> Option<Quote> {
        let quote = super::conflicts::quote(&self.job.folder.memory, span)?;
        Some(Quote { text: self.job.secrets.mask(&quote.text), ..quote })
    }

    /// What a span of evidence says, masked. It may be a passage from outside the folder.
    pub fn evidence(&self, span: &str) -> Option<Quote> {
        let changes = self.report().operations.iter().flat_map(|verdict| &verdict.changes);
        self.quote(span).or_else(|| changes.flat_map(|change| &change.evidence).find(|own| own.span() == span).cloned())
    }

    /// The lines of the same block before and after `quote`, masked. A sentence may run on into them.
    pub fn around(&self, quote: &Quote) -> Option<[String; 2]> {
        let note = self.job.folder.memory.file(&quote.file)?;
        let blocks = note.blocks().get(note.blocks_in(&quote.lines()))?;
        let sides = [*blocks.first()?.start()..quote.line, quote.last_line + 1..blocks.last()?.end() + 1];
        Some(sides.map(|lines| self.job.secrets.mask(&lines.map(|at| note.line(at)).collect::<Vec<_>>().join("\n"))))
    }

    /// The path and text of a note in the copy as it now stands, masked. A note that is gone leads to where it went.
    pub fn resulting(&self, path: &str) -> Option<(&str, String)> {
        let outcome = self.outcome();
        let note = outcome.after.find(path).or_else(|| outcome.after.find(outcome.moves.get(path)?))?;
        Some((&note.path, self.job.secrets.mask(&note.text)))
    }

    /// Makes all of `choices`, or none.
    pub fn choose(&mut self, choices: &[Choice]) -> Result<()> {
        choice::ensure_possible(choices, self.plan(), self.report())?;
        let (earlier, lowered) = (self.job.options.clone(), self.lower(choices)?);
        for &(id, decision) in &lowered {
            // These follow their items, so an earlier word on the whole no longer holds.
            if self.verdict(id).is_some_and(|verdict| matches!(verdict.op, Op::Fix | Op::Add))
                && self.decision(Id::whole(id.operation)) == Some(Decision::Accepted)
                && self.decision(id) == Some(Decision::Accepted)
            {
                self.job.options.decisions.remove(&id.operation);
            }
            Choice::Decide(id, decision).record(&mut self.job.options, &self.job.secrets);
        }
        choices.iter().for_each(|choice| choice.record(&mut self.job.options, &self.job.secrets));
        let tried = self.job.guard(&self.planned).and_then(|new| {
            choices.iter().try_for_each(|choice| choice.ensure_made(self.report(), &new.report))?;
            Ok(new)
        });
        let new = tried.inspect_err(|_| self.job.options = earlier)?;
        self.adopt(new);
        let settled = self.settled(&lowered);
        if !settled.is_empty() {
            self.job.options.decisions.extend(settled.into_iter().map(|id| (id, Decision::Accepted)));
            let new = self.job.guard(&self.planned)?;
            self.adopt(new);
        }
        Ok(())
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let after = &self.outcome().after;
        Checkpoint { options: self.job.options.clone(), after: after.with_files(after.files().cloned()) }
    }

    /// Every live line of the copy that the choices since `checkpoint` change.
    pub fn changes_since(&self, checkpoint: &Checkpoint) -> Vec<Difference> {
        difference::between(&checkpoint.after, &self.outcome().after, &self.job.secrets)
    }

    pub fn go_back_to(&mut self, checkpoint: Checkpoint) -> Result<()> {
        self.job.options = checkpoint.options;
        self.choose(&[])
    }

    pub fn save(self) -> Result<Written> {
        let Self { job, destination, plan, report, outcome, .. } = self;
        let written = job.save(Guarded { plan: plan.clone(), outcome: outcome.expect(CHOSEN), report }, destination)?;
        remember(&job, &plan, &written.report)?;
        Ok(written)
    }
}

/// So that a later run withholds what was rejected, and no longer withholds what was accepted.
fn remember(job: &Job, plan: &Plan, report: &Report) -> Result<()> {
    let decided = |decision: Decision| -> Vec<Rejection> {
        let verdicts = report.operations.iter().filter(|verdict| verdict.decision == Some(decision));
        verdicts
            .map(|verdict| {
                Rejection::new(&job.folder.memory, &verdict.op, &verdict.notes).with_lesson(plan, verdict.id)
            })
            .collect()
    };
    let items = |decision: Decision| -> Vec<String> {
        let ids = job.options.item_decisions.iter().filter(|(_, own)| **own == decision);
        ids.filter_map(|(id, _)| item_key(&job.folder.memory, plan, *id)).collect()
    };
    let state = job.context.state.of(&job.folder.root);
    state.remember(&decided(Decision::Rejected), &decided(Decision::Accepted))?;
    state.remember_items(items(Decision::Rejected), &items(Decision::Accepted))
}
