//! One unattended run: lock, gate, rewrite, and perhaps install.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use jiff::Timestamp;

use super::gate::{Gate, Situation};
use super::held_back::{self, Held};
use super::ledger::{Did, Ledger};
use super::place::Places;
use crate::model::OverCap;
use crate::model::provider::Kind;
use crate::plan::{Operation, offline};
use crate::store::copy::Destination;
use crate::store::history::{History, Record};
use crate::store::preview::Passes;
use crate::store::state::{FolderState, Lock};
use crate::store::{self, Folder, quoted};
use crate::workflow::apply::results::{HELD, REST, Waiting};
use crate::workflow::apply::{self, Attendance};
use crate::workflow::choice::Choice;
use crate::workflow::config::Config;
use crate::workflow::context::Context;
use crate::workflow::job::{Guarded, Job, Planned, Written};
use crate::workflow::planning::{Brief, Planning, Reach};

/// In a folder's state: the result that was last installed, and the last one with nothing in it.
const INSTALLED: &str = "auto";
const UNCHANGED: &str = "unchanged";

pub struct Auto<'a> {
    pub context: &'a Context,
    pub brief: &'a Brief,
    pub reach: &'a Reach,
    pub install: Install,
    /// Called within the run, so that a bad setting counts as a failed run and reaches the user as news.
    pub choose: &'a dyn Fn(&Config) -> Result<Choice>,
    /// A model call takes minutes, so one reading of the time would not serve both the gate and the install.
    pub clock: fn() -> Timestamp,
}

/// What a run installs by itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Install {
    Nothing,
    Safe,
    /// All but what the guard holds back.
    All,
}

pub enum Ran {
    Skipped { why: String, waiting: Option<PathBuf> },
    Rewritten { reason: String, written: Box<Written>, installed: Option<Box<Installed>> },
}

/// What `--apply` or `--apply-all` did with a result.
pub struct Installed {
    pub folder: PathBuf,
    pub change: Option<Record>,
    /// What is left for the user, if anything is.
    pub rest: Option<Waiting>,
}

impl Auto<'_> {
    /// Works on the folder that was `named`, or on the current project's.
    pub fn run(&self, named: Option<&Path>) -> Result<Ran> {
        let skip = |why: &str| Ok(Ran::Skipped { why: why.to_owned(), waiting: None });
        let located = self.context.locate(named)?;
        if named.is_none() && !located.dir.is_dir() {
            return skip("this project has no memory yet");
        }
        ensure!(
            !located.named_by_repository,
            "{}, and a repository can name any folder, so nothing runs there unattended\nIf it is right, name it: memdream auto {}",
            located.why,
            quoted(&located.dir)
        );
        if let Some(mistake) = named.and_then(|dir| self.context.mistaken_for_memory(dir)) {
            bail!(mistake);
        }
        let dir = self.context.folder(named)?;
        let state = self.context.state.of(&store::resolve(&dir)?);
        let Some(lock) = state.try_lock()? else { return skip("another memdream is working on this folder") };
        if self.install != Install::Nothing && dir.is_dir() {
            apply::recover(self.context, &state, &lock)?;
        } else if History::of(&state).is_pending() {
            return skip("an interrupted apply must first be rolled back by `memdream apply` or `memdream undo`");
        }
        let mut locked =
            Locked { auto: self, ledger: Ledger::load(&state)?, now: (self.clock)(), state, lock, change: None };
        let ran = locked.run(&dir);
        locked.record(&ran)?;
        ran.or_else(|error| match error.downcast_ref::<OverCap>() {
            Some(over) => skip(over.to_string().lines().next().unwrap_or_default()),
            None => Err(error),
        })
    }
}

/// A run that holds its folder's lock.
struct Locked<'a> {
    auto: &'a Auto<'a>,
    state: FolderState,
    lock: Lock,
    ledger: Ledger,
    now: Timestamp,
    /// What it has installed, even if it then fails.
    change: Option<Record>,
}

impl<'a> Locked<'a> {
    fn run(&mut self, dir: &Path) -> Result<Ran> {
        let Auto { context, install, brief, reach, .. } = *self.auto;
        let applies = install != Install::Nothing;
        let config = context.config()?;
        let folder = Folder::read_for_rewrite(dir)?;
        if install == Install::All {
            held_back::refresh(context, &folder)?;
        }
        let places = Places::of(context, dir, &folder)?;
        let holding_up = places.holding_up(&self.ledger, applies, self.now);
        let mut choice = self.capped_choice(&config)?;
        let last = reach.extent.last_of(Passes::load(&self.state).unwrap_or_default()).unwrap_or_default();
        let mut situation = Situation {
            ledger: &self.ledger,
            thresholds: &config.auto,
            memory: &folder.memory,
            limit: context.limit,
            history: &History::of(&self.state).records()?,
            now: self.now,
            has_model: !choice.is_offline(),
            applies,
            needed: last.needs.iter().filter(|path| folder.memory.file(path).is_some()).count(),
            unread: 0,
            is_held_up: holding_up.is_some(),
        };
        // Transcripts can be large, so they are read here only if they decide.
        if brief.transcripts.is_some() && situation.may_call_a_model() && matches!(situation.gate(), Gate::Skip(_)) {
            let planning = Planning::new(context, Folder::read_for_rewrite(dir)?, brief, reach, &config)?;
            situation.unread = planning.unread_messages()?;
        }
        let (reason, is_full_run) = match situation.gate() {
            Gate::Skip(why) => {
                let first = places.waiting.iter().chain(&places.left).next().map(|(out, _)| out.as_path());
                return Ok(Ran::Skipped { why, waiting: holding_up.or(first).map(Path::to_owned) });
            }
            Gate::Run(reason) => (reason, true),
            Gate::FitIndex(obstacle) => {
                choice.settings.kind = Kind::Offline;
                (format!("the index is too full; offline, since {obstacle}"), false)
            }
        };
        context.observer.status(&format!("Running, since {reason}."));
        let root = folder.root.clone();
        let (written, rest) = match install {
            Install::Nothing => {
                let (written, job) = self.rewrite(folder, &config, &choice, &places.out)?;
                self.succeed(&job.folder, is_full_run)?;
                self.ledger.left = Waiting::at(context, &places.out, &job.folder).map(|result| result.written);
                return Ok(Ran::Rewritten { reason, written: Box::new(written), installed: None });
            }
            Install::All if is_full_run => (self.install_all(folder, &config, &choice)?, HELD),
            Install::All => (self.install_safe(folder, &config, &choice)?, HELD),
            Install::Safe => {
                let mut written = self.install_safe(folder, &config, &choice)?;
                if is_full_run {
                    // The plan is made against the result of the safe pass, so that it is never split or relocated.
                    let rest =
                        self.rewrite(Folder::read_for_rewrite(&root)?, &config, &choice, &self.state.dir.join(REST));
                    written.report.origin = rest.map_err(|error| self.after_safe_pass(error))?.0.report.origin;
                }
                (written, REST)
            }
        };
        let folder = Folder::read_for_rewrite(&root)?;
        self.succeed(&folder, is_full_run)?;
        let rest = Waiting::at(context, &self.state.dir.join(rest), &folder).filter(|rest| rest.stale.is_none());
        let installed = Some(Box::new(Installed { folder: root, change: self.change.clone(), rest }));
        Ok(Ran::Rewritten { reason, written: Box::new(written), installed })
    }

    /// The safe pass needs no model.
    fn install_safe(&mut self, folder: Folder, config: &Config, choice: &Choice) -> Result<Written> {
        let mut offline = choice.clone();
        offline.settings.kind = Kind::Offline;
        let Auto { context, brief, reach, .. } = *self.auto;
        let mut planning = Planning::new(context, folder, brief, reach, config)?;
        planning.job.options.safe_only = true;
        let planned = self.plan(&mut planning, &offline)?;
        let guarded = planning.job.guard(&planned)?;
        let written = self.install(&planning.job, guarded)?;
        if self.auto.install == Install::All {
            held_back::refresh(context, &Folder::read_for_rewrite(&planning.job.folder.root)?)?;
        }
        Ok(written)
    }

    /// Makes one change of the plan and the safe pass, and keeps what the guard holds back. Without a plan that can be
    /// used, it still installs the safe pass.
    fn install_all(&mut self, folder: Folder, config: &Config, choice: &Choice) -> Result<Written> {
        let Auto { context, brief, reach, .. } = *self.auto;
        let (root, mut held) = (folder.root.clone(), Held::load(context, &folder)?);
        let mut planning = Planning::new(context, folder, brief, reach, config)?;
        planning.job.options.holds_back = true;
        let guarded = self.plan(&mut planning, choice).and_then(|mut planned| {
            add_safe_pass(&planning.job, &mut planned)?;
            planning.job.guard(&planned)
        });
        let guarded = match guarded {
            Ok(guarded) => guarded,
            Err(error) => {
                self.install_safe(Folder::read_for_rewrite(&root)?, config, choice)?;
                return Err(self.after_safe_pass(error));
            }
        };
        held.add(&planning.job, &guarded)?;
        let written = self.install(&planning.job, guarded)?;
        let lapsed = held.save(context, &planning.job.folder, planning.job.options.clone())?;
        // Last, so that the notes of a run that dies are sent again.
        planning.record_pass(true);
        lapsed.ask_again(&self.state)?;
        Ok(written)
    }

    fn install(&mut self, job: &Job, guarded: Guarded) -> Result<Written> {
        let out = self.state.dir.join(if guarded.report.changed { INSTALLED } else { UNCHANGED });
        let written = self.save(job, guarded, &out)?;
        ensure!(
            written.report.verify.findings.is_empty(),
            "the run's own check found {}, so nothing was installed\nSee {}, and report the bug.",
            written.report.verify_line(),
            written.destination.report.join("report.html").display()
        );
        self.change = apply::install(job.context, &self.lock, &out, (self.auto.clock)(), Attendance::Unattended)?;
        Ok(written)
    }

    fn after_safe_pass(&self, error: anyhow::Error) -> anyhow::Error {
        match &self.change {
            Some(Record { id, .. }) if !error.is::<OverCap>() => {
                anyhow!("{error:#}\nThe safe pass is installed; `memdream show {id}` shows it.")
            }
            _ => error,
        }
    }

    fn succeed(&mut self, folder: &Folder, is_full_run: bool) -> Result<()> {
        self.ledger.succeed(&folder.memory, is_full_run);
        self.ledger.save(&self.state)
    }

    fn record(&mut self, ran: &Result<Ran>) -> Result<()> {
        let (action, reason) = match ran {
            Ok(Ran::Skipped { why, .. }) => (Did::Skipped, why.clone()),
            Ok(Ran::Rewritten { reason, .. }) if self.change.is_some() => (Did::Applied, reason.clone()),
            Ok(Ran::Rewritten { reason, written, installed }) => {
                let has_left = installed.as_ref().map_or(!written.report.is_empty(), |done| done.rest.is_some());
                (if has_left { Did::Rewritten } else { Did::Unchanged }, reason.clone())
            }
            Err(error) => (Did::Failed, error.to_string()),
        };
        self.ledger.failures_in_a_row += usize::from(ran.is_err());
        self.ledger.record(self.now, action, &reason, self.change.as_ref().map(|record| record.id));
        // A run that has done its work has not failed for want of this note.
        self.ledger.save(&self.state).or_else(|error| if ran.is_ok() { Ok(()) } else { Err(error) })
    }

    /// Nobody watches the run, so its cap must hold, and is no more than the month has left.
    fn capped_choice(&self, config: &Config) -> Result<Choice> {
        let choice = (self.auto.choose)(config)?;
        let left = (config.auto.monthly_cap - self.ledger.paid_this_month(self.now)).max(0.0);
        Ok(Choice { max_cost: choice.max_cost.min(left), must_hold_cap: true, ..choice })
    }

    /// Leaves a result at `out`, unless it holds nothing and would only take the place of a real one.
    fn rewrite(&mut self, folder: Folder, config: &Config, choice: &Choice, out: &Path) -> Result<(Written, Job<'a>)> {
        let Auto { context, brief, reach, .. } = *self.auto;
        // This may fail, so it comes before the paid call.
        Destination::new(&folder.root, out, None, false, &context.state)?;
        let mut planning = Planning::new(context, folder, brief, reach, config)?;
        let planned = self.plan(&mut planning, choice)?;
        let guarded = planning.job.guard(&planned)?;
        let out = if guarded.report.is_empty() { &self.state.dir.join(UNCHANGED) } else { out };
        let written = self.save(&planning.job, guarded, out)?;
        planning.record_pass(true);
        Ok((written, planning.job))
    }

    fn plan(&mut self, planning: &mut Planning, choice: &Choice) -> Result<Planned> {
        if !choice.is_offline() {
            planning.gather(None)?;
        }
        planning.plan(choice, |usage| {
            // Only a server on this machine gets this far with no price.
            self.ledger.pay(self.now, usage.cost.unwrap_or(0.0));
            self.ledger.save(&self.state)
        })
    }

    fn save(&self, job: &Job, guarded: Guarded, out: &Path) -> Result<Written> {
        let written = job.save(guarded, Destination::new(&job.folder.root, out, None, false, &job.context.state)?)?;
        job.context.notices(&written.report.notices);
        Ok(written)
    }
}

/// Adds the operations of the safe pass that are for notes which were sent, and which the plan does not name.
fn add_safe_pass(job: &Job, Planned { plan, .. }: &mut Planned) -> Result<()> {
    let mut safe = offline::plan(&job.folder.memory, &job.protection()?, true).operations;
    let named: Vec<&String> = plan.operations.iter().flat_map(Operation::notes).chain(&job.options.unsent).collect();
    safe.retain(|operation| !operation.notes().iter().any(|note| named.contains(&note)));
    plan.operations.extend(safe);
    Ok(())
}
