//! `review`: open a result, decide on it, rebuild the copy from the same plan, and remember what was rejected.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::context::Context;
use super::job::{Job, Planned, Written};
use crate::report::{Origin, Report};
use crate::rewrite::rejection::Rejection;
use crate::rewrite::{Answer, Decision, Options, Status};
use crate::store::copy::Destination;
use crate::store::saved_result::SavedResult;
use crate::store::{self, Folder};

/// The user's word, by operation id and by conflict id.
#[derive(Default)]
pub struct Choices {
    pub decisions: BTreeMap<usize, Decision>,
    pub answers: BTreeMap<usize, Answer>,
}

impl Choices {
    /// From ids that were typed, and so may be wrong.
    pub fn checked(report: &Report, accept: &[usize], reject: &[usize], answers: &[(usize, Answer)]) -> Result<Self> {
        let mut choices = Self::default();
        let accepted = accept.iter().map(|id| (*id, Decision::Accepted));
        for (id, decision) in accepted.chain(reject.iter().map(|id| (*id, Decision::Rejected))) {
            let Some(verdict) = report.operations.iter().find(|verdict| verdict.id == id) else {
                bail!("there is no operation {id}\nThe ids go from 1 to {}.", report.operations.len());
            };
            ensure!(
                !(accept.contains(&id) && reject.contains(&id)),
                "operation {id} is both accepted and rejected\nName it once."
            );
            if verdict.status == Status::Refused && decision == Decision::Accepted {
                bail!(
                    "operation {id} cannot be accepted: {}\nCorrect it in plan.json, and pass that to `memdream rewrite --plan`.",
                    verdict.problem.as_deref().unwrap_or_default()
                );
            }
            choices.decisions.insert(id, decision);
        }
        for (id, answer) in answers {
            ensure!(
                report.conflicts.iter().any(|conflict| conflict.id == *id),
                "there is no conflict {id}\nThe report lists {}.",
                report.conflicts.len()
            );
            choices.answers.insert(*id, *answer);
        }
        Ok(choices)
    }
}

pub struct Review<'a> {
    job: Job<'a>,
    planned: Planned,
    destination: Destination,
    /// The result as it stands, before any new decision.
    pub report: Report,
}

impl<'a> Review<'a> {
    /// `saved` and `report_dir` are those of the copy at `out`.
    pub fn open(context: &'a Context, saved: SavedResult, out: &Path, report_dir: &Path, force: bool) -> Result<Self> {
        let folder = Folder::read_for_rewrite(&saved.source)?;
        context.warn_if_interrupted(&folder.root);
        let destination = Destination::new(&folder.root, out, Some(report_dir), force, &context.state)?;
        let recipe = saved.recipe;
        recipe.ensure_current(&folder.memory, |_| true)?;

        let origin: Origin = store::load(&report_dir.join("report.json"))?.unwrap_or_default();
        let planned = Planned { plan: recipe.basis.rebase(&folder.memory, recipe.plan), origin };
        // Whatever is accepted here has been seen.
        let mut job = Job::new(context, folder, Options { allow_large_loss: true, ..recipe.options })?;
        let report = job.guard(&planned)?.report;
        Ok(Self { job, planned, destination, report })
    }

    pub fn rebuild(self, choices: Choices) -> Result<Written> {
        let Self { mut job, planned, destination, .. } = self;
        job.options.decisions.extend(choices.decisions);
        job.options.answers.extend(choices.answers);
        let written = job.write(&planned, destination)?;
        remember(&job, &written.report)?;
        Ok(written)
    }
}

/// So that a later run withholds what was rejected, and no longer withholds what was accepted.
fn remember(job: &Job, report: &Report) -> Result<()> {
    let decided = |decision: Decision| -> Vec<Rejection> {
        let verdicts = report.operations.iter().filter(|verdict| verdict.decision == Some(decision));
        verdicts.map(|verdict| Rejection::new(&job.folder.memory, &verdict.op, &verdict.notes)).collect()
    };
    job.context.state.of(&job.folder.root).remember(&decided(Decision::Rejected), &decided(Decision::Accepted))
}
