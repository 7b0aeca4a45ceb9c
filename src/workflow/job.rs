//! One folder on its way from a plan, through the guard, to a result on disk.

use std::collections::BTreeSet;

use anyhow::Result;

use super::apply::results;
use super::conflicts::Standing;
use super::context::Context;
use super::held;
use super::joining;
use crate::check::outside::named_and_gone;
use crate::claude::instructions::Instructions;
use crate::memory::INDEX;
use crate::memory::protection::Protection;
use crate::plan::{Plan, Span};
use crate::report::{self, Origin, Report};
use crate::rewrite::rejection::{self, Rejection};
use crate::rewrite::{Options, Outcome, rewrite};
use crate::secrets::Secrets;
use crate::store::copy::Destination;
use crate::store::history::{Action, History, Record};
use crate::store::saved_result::{self, SavedResult};
use crate::store::{Folder, git};
use crate::text::some_of;
use crate::versioned::to_json;

pub(super) struct Job<'a> {
    pub context: &'a Context,
    pub folder: Folder,
    pub secrets: Secrets,
    pub options: Options,
    /// For the report.
    pub notices: Vec<String>,
    pub rejections: Vec<Rejection>,
    /// The operations of changes that were undone as a whole.
    undone: Vec<Rejection>,
    rejected_items: BTreeSet<String>,
    instructions: Vec<Instructions>,
    conflicts: Standing,
    /// A plan that has been a result's before has the open conflicts of earlier runs already.
    is_first_use: bool,
}

/// A plan, and who made it at what cost.
pub(super) struct Planned {
    pub plan: Plan,
    pub origin: Origin,
}

/// A plan that has been through the guard.
pub(super) struct Guarded {
    /// Masked, as it is saved.
    pub plan: Plan,
    pub outcome: Outcome,
    pub report: Report,
}

/// A copy and its report, on disk.
pub struct Written {
    pub report: Report,
    pub destination: Destination,
    /// Whether `review` and `apply`, run from here, would find it with no path.
    pub is_found: bool,
}

impl<'a> Job<'a> {
    pub fn new(context: &'a Context, mut folder: Folder, mut options: Options) -> Result<Self> {
        joining::protect(&folder, &mut options)?;
        let instructions = held::instructions_for(context, &folder.root);
        held::hold_notes(context, &mut folder, &instructions);
        let secrets = Secrets::of(folder.memory.files());
        let remembered = context.state.of(&folder.root).rejections(&folder.memory)?;
        let (undone, rejections) = remembered.into_iter().partition(|one| one.is_one_of_several);
        let conflicts = Standing::load(&context.state.of(&folder.root), &folder.memory)?;
        let is_first_use = options.open_since.is_none();
        options.open_since.get_or_insert_with(|| conflicts.dates());
        Ok(Self {
            context,
            notices: folder.notices(),
            rejected_items: context.state.of(&folder.root).rejected_items()?,
            conflicts,
            is_first_use,
            folder,
            secrets,
            options,
            rejections,
            undone,
            instructions,
        })
    }

    pub fn protection(&self) -> Result<Protection> {
        self.options.protection(&self.folder.memory)
    }

    pub fn guard(&mut self, planned: &Planned) -> Result<Guarded> {
        let (before, limit) = (&self.folder.memory, self.options.limit);
        let mut plan = self.secrets.mask_plan(&planned.plan)?;
        if self.is_first_use {
            self.conflicts.add_to(&mut plan, before);
        }
        self.options.rejected_before = rejection::rejected(before, &plan, &self.rejections);
        self.options.items_rejected_before = rejection::rejected_items(before, &plan, &self.rejected_items);
        self.options.undone = rejection::rejected(before, &plan, &self.undone);
        if self.options.holds_back {
            self.options.undone.extend(self.redoing(&plan)?);
        }
        let mut outcome = rewrite(before, &self.secrets, &plan, &self.options)?;
        git::ensure_stays_ignored(&self.folder, &outcome.origins)?;
        self.conflicts.recognise(&mut outcome.conflicts, &self.options);
        let source = self.folder.root.display().to_string();
        let mut report = Report::new(source, before, &outcome, planned.origin.clone(), limit);
        report.notices.splice(0..0, self.notices.iter().cloned());
        report.notices.extend(self.undone_notice(&outcome).into_iter().chain(self.broken_instructions(&outcome)));
        if let Some(joined) = &self.folder.joined {
            joining::account(joined, &outcome.after, &self.protection()?, &mut report);
        }
        Ok(Guarded { plan, report: self.secrets.mask_all(&report)?, outcome })
    }

    /// The operations on notes that are still as an `undo` or a `restore` left them. A model seldom makes the same change
    /// in the same way, so a rejection alone would let it back in as another kind of operation.
    fn redoing(&self, plan: &Plan) -> Result<Vec<usize>> {
        let records = History::of(&self.context.state.of(&self.folder.root)).records()?;
        let takes_back = |record: &&Record| matches!(record.action, Action::Undo | Action::Restore);
        let steps = records.iter().filter(takes_back).flat_map(|record| &record.steps);
        let left: BTreeSet<(&String, &String)> =
            steps.filter_map(|step| Some((&step.path, &step.after.as_ref()?.digest))).collect();
        let is_as_left = |span: &String| {
            let note = self.folder.memory.find(Span::parse(span).path);
            note.is_some_and(|note| left.contains(&(&note.path, &note.digest())))
        };
        let notes = plan.operations.iter().map(|operation| operation.notes().iter().any(is_as_left));
        let all = notes.chain([is_as_left(&INDEX.into())]).zip(1..);
        Ok(all.filter_map(|(redoes, id)| redoes.then_some(id)).collect())
    }

    fn undone_notice(&self, outcome: &Outcome) -> Option<String> {
        let again =
            outcome.operations.iter().filter(|one| one.is_unreviewed() && self.options.undone.contains(&one.id));
        let ids: Vec<String> = again.map(|verdict| verdict.id.to_string()).collect();
        let notice = format!(
            "these operations were part of a change that you undid, so look at them again: {}",
            some_of(&ids, 10)
        );
        (!ids.is_empty()).then_some(notice)
    }

    /// A notice for each note that goes although the project's `CLAUDE.md` or the like mentions it, with no path or link.
    fn broken_instructions(&self, outcome: &Outcome) -> Vec<String> {
        let mut notices = Vec::new();
        let is_outside = |one: &&Instructions| !one.file.starts_with(&self.folder.root);
        for Instructions { file, text, .. } in self.instructions.iter().filter(is_outside) {
            for note in named_and_gone(&self.folder.memory, &outcome.after, text) {
                let place = outcome.moves.get(note).map_or(String::new(), |target| format!("; point it at {target}"));
                notices.push(format!("{} names {note}, which this rewrite takes away{place}", file.display()));
            }
        }
        notices
    }

    /// It may fail, so a run that pays for its plan does this first.
    pub fn hide_from_git(&self, destination: &Destination) -> Result<()> {
        for place in [&destination.out, &destination.report] {
            if let Some(rules) = git::hide(place, &self.folder)? {
                let (place, rules) = (place.display(), rules.display());
                self.context
                    .observer
                    .notice(&format!("git does not see all of these notes, so {rules} now hides {place}"));
            }
        }
        Ok(())
    }

    /// Guards the plan, and writes the copy and its report.
    pub fn write(&mut self, planned: &Planned, destination: Destination) -> Result<Written> {
        let guarded = self.guard(planned)?;
        self.save(guarded, destination)
    }

    pub fn save(&self, Guarded { plan, outcome, mut report }: Guarded, destination: Destination) -> Result<Written> {
        report.out = Some(destination.out.display().to_string());
        report.report = Some(destination.report.display().to_string());
        let Self { folder, secrets, options, .. } = self;
        let (planned_conflicts, is_offline) = (plan.conflicts.len(), report.origin.planner == report::OFFLINE);
        let (files, saved) = rayon::join(
            || report.files(&folder.own().memory, &outcome.after, &plan, secrets),
            || to_json(SavedResult::new(folder, plan.clone(), options.clone(), &outcome, is_offline)?),
        );
        let mut files = files?;
        files.push((saved_result::FILE, saved?.into_bytes()));
        self.hide_from_git(&destination)?;
        destination.write(&self.folder, &outcome, &files, &self.context.state)?;
        let (state, file) = (self.context.state.of(&self.folder.root), destination.report.join(saved_result::FILE));
        if let Err(error) =
            self.conflicts.save(&state, &self.folder.memory, &outcome.conflicts, planned_conflicts, &file)
        {
            self.context.observer.notice(&format!("the open conflicts are not remembered: {error}"));
        }
        let is_found = results::would_find(self.context, self.folder.own(), &destination.out);
        Ok(Written { report, destination, is_found })
    }
}
