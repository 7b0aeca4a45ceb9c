//! Plans that are used a second time, with no model call: a dry run's, and what `auto --apply` held back.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::context::Context;
use super::job::{Guarded, Job, Planned};
use crate::memory::Memory;
use crate::model::cost::Usage;
use crate::report::{Origin, Report};
use crate::rewrite::Options;
use crate::rewrite::replay::Basis;
use crate::rewrite::replay::remainder::{Remainder, remainder};
use crate::store::Folder;
use crate::store::copy::Destination;
use crate::store::preview::{Pass, Preview};
use crate::store::saved_result::SavedResult;
use crate::text::some_of;

/// Guards the plan, and keeps it at `path` for the next run.
pub fn save_preview(job: &mut Job, planned: &Planned, pass: Option<Pass>, path: &Path) -> Result<Report> {
    let Guarded { plan, mut report, .. } = job.guard(planned)?;
    let preview = Preview {
        basis: Basis::of(&job.folder.memory, &plan),
        plan,
        planner: report.origin.planner.clone(),
        passages: job.options.passages.clone(),
        pass,
    };
    match preview.save(path) {
        Ok(()) => report.saved_plan = Some(path.display().to_string()),
        Err(error) => report.notices.push(format!("the plan is not saved: {error}")),
    }
    report.drop_runs();
    Ok(report)
}

/// The plan at `path` and what it was made from, unless there is none or its notes have changed.
pub fn reuse_preview(job: &mut Job, path: &Path) -> Option<(Planned, Option<Pass>)> {
    let (observer, memory) = (&job.context.observer, &job.folder.memory);
    let Ok(preview) = Preview::load(path) else {
        observer.notice(&format!("{} cannot be read; planning afresh", path.display()));
        return None;
    };
    let Preview { plan, planner, basis, passages, pass } = preview?;
    let changed = basis.changed(memory, &plan.operations);
    if !changed.is_empty() {
        observer.notice(&format!("{} changed since the dry run; planning afresh", some_of(&changed, 5)));
        return None;
    }
    observer.status(&format!("Reusing the plan of the dry run, at no cost: {}", path.display()));
    job.options.passages = passages;
    Some((Planned { plan: basis.rebase(memory, plan), origin: Origin { planner, usage: Usage::default() } }, pass))
}

/// Once the safe part of `saved` is installed, writes what is left of its plan to `out`. `None` if nothing is left.
pub fn write_rest(
    context: &Context,
    before: &Memory,
    saved: SavedResult,
    report: &Report,
    out: &Path,
) -> Result<Option<PathBuf>> {
    let live = Folder::read_for_rewrite(&saved.source)?;
    let Remainder { plan, outdated } = remainder(before, &live.memory, &saved.recipe, &report.operations);
    if !outdated.is_empty() {
        let ids = some_of(&outdated.iter().map(usize::to_string).collect::<Vec<_>>(), 10);
        context
            .observer
            .notice(&format!("these operations no longer fit the folder, and are not left for review: {ids}"));
    }
    if plan.operations.is_empty() && plan.index.is_empty() && plan.conflicts.is_empty() {
        return Ok(None);
    }
    let destination = Destination::new(&live.root, out, None, false, &context.state)?;
    let options = Options { safe_only: false, allow_large_loss: true, ..saved.recipe.options };
    let planned = Planned { plan, origin: report.origin.clone() };
    Ok(Some(Job::new(context, live, options)?.write(&planned, destination)?.destination.out))
}
