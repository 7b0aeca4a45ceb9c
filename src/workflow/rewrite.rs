//! `rewrite`: a folder is opened, and then ends as a prompt, an estimate, a preview or a copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;

pub use super::changed::Extent;
use super::choice::{Choice, Estimate};
use super::config::Config;
use super::context::Context;
use super::job::{Planned, Written};
use super::joining;
use super::planning::Planning;
pub use super::planning::{Brief, Reach};
use super::preview;
use crate::memory::Memory;
use crate::model::cost::Usage;
use crate::model::{self, Request};
use crate::plan::Plan;
use crate::report::{self, Origin, Report};
use crate::store::copy::Destination;
use crate::store::preview::Preview;
use crate::store::saved_result::SavedResult;
use crate::store::{Folder, quoted};

const OFFLINE: &str = "there is no model, so this run is offline: it removes exact copies, repairs links and fits the index, but cannot \
    merge notes that overlap or fix stale ones. For that, pass --provider claude-code (your subscription) or set ANTHROPIC_API_KEY.";

/// What the guard lets through.
pub struct Leeway {
    pub safe_only: bool,
    pub allow_large_loss: bool,
}

/// Where the user wants the result.
pub struct Place<'a> {
    pub out: Option<&'a Path>,
    pub report: Option<&'a Path>,
    pub force: bool,
}

/// Reads the user's own plan. That may wait on stdin, so it happens only once the run is known to be possible.
pub type GivenPlan<'a> = &'a dyn Fn() -> Result<Plan>;

/// What a prompt held.
pub struct Sent {
    memory: Memory,
    /// The digests of the messages that count as read once its plan is written.
    read: BTreeSet<String>,
}

pub struct Rewrite<'a> {
    context: &'a Context,
    dir: &'a Path,
    planning: Planning<'a>,
}

impl<'a> Rewrite<'a> {
    pub fn open(
        context: &'a Context,
        dir: &'a Path,
        with: Option<&Path>,
        brief: &'a Brief,
        reach: &'a Reach,
        config: &Config,
        leeway: Leeway,
    ) -> Result<Self> {
        let mut folder = Folder::read_for_rewrite(dir)?;
        if let Some(other) = with {
            folder = joining::join(context, folder, other)?;
        }
        let mut planning = Planning::new(context, folder, brief, reach, config)?;
        planning.job.options.safe_only = leeway.safe_only;
        planning.job.options.allow_large_loss = leeway.allow_large_loss;
        context.warn_if_interrupted(&planning.job.folder.root);
        Ok(Self { context, dir, planning })
    }

    fn root(&self) -> &Path {
        &self.planning.job.folder.root
    }

    /// The request for the whole folder.
    pub fn prompt(mut self) -> Result<(Request, Sent)> {
        self.planning.gather(None)?;
        self.context.notices(&self.planning.job.notices);
        let request = self.planning.requests(None)?.requests.into_iter().next();
        ensure!(
            request.is_some() || self.planning.job.options.unsent.is_empty(),
            "no note has changed since the last pass, so there is nothing to send\nLeave out --changed to send every note."
        );
        let request = request.with_context(|| {
            format!("{} has no note to send\nCheck the folder and --exclude.", self.root().display())
        })?;
        let read = self.planning.pass.map(|pass| pass.read).unwrap_or_default();
        Ok((request, Sent { memory: self.planning.job.folder.memory, read }))
    }

    /// Writes the usual copy from the `plan` for an earlier prompt. The conversation has gone on since, and may have saved notes.
    pub fn answer(mut self, sent: &Sent, plan: Plan) -> Result<Written> {
        let now: BTreeMap<_, _> =
            self.planning.job.folder.memory.files().map(|note| (&note.path, &note.text)).collect();
        // Lines that were added at the end leave the others their numbers.
        let moved =
            sent.memory.files().find(|then| !now.get(&then.path).is_some_and(|text| text.starts_with(&*then.text)));
        if let Some(note) = moved {
            bail!(
                "{} has changed since the prompt was read\nRead the prompt again from part 1, and mend the plan.",
                note.path
            );
        }
        let out = self.context.default_out(self.dir, self.root())?;
        let destination = Destination::new(self.root(), &out, None, false, &self.context.state)?;
        self.mind_review(&destination.out, false)?;
        let planned = self.given(plan)?;
        let written = self.planning.job.write(&planned, destination)?;
        if let Some(pass) = &mut self.planning.pass {
            pass.read.clone_from(&sent.read);
        }
        self.planning.record_pass(false);
        Ok(written)
    }

    pub fn estimate(mut self, choice: &Choice) -> Result<Estimate> {
        self.planning.gather(None)?;
        if choice.fell_to_offline {
            self.context.observer.notice(
                "with no key a run is offline and free; this is the estimate for a run with ANTHROPIC_API_KEY set",
            );
        } else if choice.is_offline() {
            return Ok(Estimate { model: report::OFFLINE.into(), usage: Usage::default() });
        }
        let (model, requests) = model::run(self.planning.connect(&choice.clone().for_estimate(true)))?;
        self.context.notices(&self.planning.job.notices);
        Ok(Estimate { model: model.name(), usage: model.estimate(&requests) })
    }

    /// A dry run: it writes no copy, and keeps the plan for the next run.
    pub fn preview(mut self, choice: &Choice, given: Option<GivenPlan>) -> Result<Report> {
        let preview = self.preview_file(choice, given.is_some());
        let planned = self.plan(choice, given)?;
        let report = preview::save_preview(&mut self.planning.job, &planned, self.planning.pass.take(), &preview)?;
        self.context.notices(&report.notices);
        Ok(report)
    }

    pub fn write(mut self, choice: &Choice, given: Option<GivenPlan>, place: &Place) -> Result<Written> {
        let out = match place.out {
            Some(out) => out.to_owned(),
            None => self.context.default_out(self.dir, self.root())?,
        };
        joining::ensure_apart(&self.planning.job.folder, &out, place.report)?;
        let destination = Destination::new(self.root(), &out, place.report, place.force, &self.context.state)?;
        self.mind_review(&destination.out, place.force)?;
        self.planning.job.hide_from_git(&destination)?;
        let preview = self.preview_file(choice, given.is_some());
        let may_reuse = given.is_none() && choice.use_cache;
        let reused = if may_reuse { preview::reuse_preview(&mut self.planning.job, &preview) } else { None };
        let planned = match reused {
            Some((planned, pass)) => {
                self.planning.adopt(pass);
                planned
            }
            None => self.plan(choice, given)?,
        };
        let written = self.planning.job.write(&planned, destination)?;
        self.planning.record_pass(given.is_none());
        // A preview serves one run. If it cannot be removed, the next run checks it against the notes again.
        let _ = std::fs::remove_file(&preview);
        self.context.notices(&written.report.notices);
        Ok(written)
    }

    /// The result at `out` may have been reviewed and not applied. Words that the user typed there exist nowhere else.
    fn mind_review(&self, out: &Path, force: bool) -> Result<()> {
        let earlier = SavedResult::find(out, &self.context.state).ok().flatten().filter(|_| out.is_dir() && !force);
        let Some((SavedResult { recipe, installed: None, .. }, _)) = earlier else { return Ok(()) };
        ensure!(
            recipe.options.wordings.is_empty() && recipe.options.own_answers.is_empty(),
            "{} holds words that you wrote in a review\n`memdream apply {}` installs them; --force overwrites them.",
            out.display(),
            quoted(out)
        );
        if recipe.options.has_choices() {
            let notice = format!("this replaces {}, which you reviewed and did not apply", out.display());
            self.context.observer.notice(&notice);
        }
        Ok(())
    }

    fn given(&mut self, plan: Plan) -> Result<Planned> {
        self.planning.gather(Some(&plan))?;
        Ok(Planned { plan, origin: Origin { planner: "a given plan".into(), usage: Usage::default() } })
    }

    fn plan(&mut self, choice: &Choice, given: Option<GivenPlan>) -> Result<Planned> {
        if let Some(read) = given {
            return self.given(read()?);
        }
        if choice.fell_to_offline {
            self.context.observer.notice(OFFLINE);
        }
        let Planning { brief, reach, .. } = self.planning;
        if !choice.is_offline() {
            self.planning.gather(None)?;
        } else if brief.transcripts.is_some() || brief.instructions.is_some() {
            self.context.observer.notice("--transcripts and --instructions need a model, and are ignored");
        }
        if choice.is_offline() && (reach.project.is_some() || reach.extent != Extent::Everything) {
            self.context.observer.notice("--project and --changed need a model, and are ignored");
        }
        self.planning.plan(choice, |_| Ok(()))
    }

    /// It is named after the options that a plan depends on, so that only a run with the same ones finds it.
    fn preview_file(&self, choice: &Choice, is_given: bool) -> PathBuf {
        let (model, brief, options) = (&choice.settings, self.planning.brief, &self.planning.job.options);
        let transcripts = brief.transcripts.as_ref().map(|dir| [dir.as_ref().map(|dir| dir.to_string_lossy())]);
        let planner = json!([is_given, model.kind, model.model, model.base_url, model.effort, model.context]);
        let mut identity =
            json!([planner, brief.instructions, transcripts, options.pin, options.exclude, options.limit]);
        let reach = self.planning.reach;
        // Without these, the name is the one that earlier releases gave it.
        if reach.project.is_some() || reach.extent != Extent::Everything {
            let project = reach.project.as_ref().map(|dir| [dir.as_ref().map(|dir| dir.to_string_lossy())]);
            identity = json!([identity, project, reach.extent]);
        }
        let identity = match &self.planning.job.folder.joined {
            Some(joined) => json!([identity, joined.other.root.to_string_lossy()]),
            None => identity,
        };
        Preview::path(&self.context.state.of(self.root()), &identity)
    }
}
