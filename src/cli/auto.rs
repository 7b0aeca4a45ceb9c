//! `memdream auto`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::app::{App, FolderArg, quoted, variable};
use super::config::Config;
use super::models::{Choice, ModelArgs};
use super::planning::{Job, PlanArgs};
use super::{apply, log, publish};
use crate::auto::{Gate, Ledger, Situation};
use crate::model::provider::Kind;
use crate::model::{INSIDE, OverCap};
use crate::report::Report;
use crate::rewrite::{Options, replay};
use crate::store::copy::Destination;
use crate::store::history::History;
use crate::store::receipt::Receipt;
use crate::store::state::{FolderState, Lock};
use crate::store::{self, Folder};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    run: RunArgs,
}

/// What `hook install` passes on.
#[derive(clap::Args)]
pub struct RunArgs {
    /// Install the `safe` part of the result, instead of leaving it to review
    #[arg(long)]
    pub apply: bool,
    #[command(flatten)]
    pub planning: PlanArgs,
    #[command(flatten)]
    pub model: ModelArgs,
}

fn ledger_file(state: &FolderState) -> PathBuf {
    state.dir.join("auto.json")
}

pub fn ledger(state: &FolderState) -> Result<Ledger> {
    Ok(store::load(&ledger_file(state))?.unwrap_or_default())
}

/// The result at `out`, unless it has been applied, rejected, outdated or removed.
pub fn waiting(app: &App, out: &Path, live: &Folder) -> Option<Receipt> {
    let (receipt, _) = Receipt::find(out, &app.state).ok()??;
    (out.is_dir() && receipt.source == live.root && receipt.is_open(&live.memory)).then_some(receipt)
}

fn skip(app: &App, why: &str) -> Result<()> {
    app.console.summary(json!({"action": "skipped", "reason": why}), || format!("Nothing to do: {why}."))
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    if variable(INSIDE).is_some() {
        return skip(app, "this is memdream's own call of Claude Code");
    }
    let located = app.locate(&args.folder)?;
    if args.folder.dir.is_none() && !located.dir.is_dir() {
        return skip(app, "this project has no memory yet");
    }
    ensure!(
        !located.named_by_repository,
        "{}, and a repository can name any folder, so nothing runs there unattended\nIf it is right, name it: memdream auto {}",
        located.why,
        quoted(&located.dir)
    );
    let dir = app.folder(&args.folder)?;
    let state = app.state.of(&store::resolve(&dir)?);
    let Some(lock) = state.try_lock()? else { return skip(app, "another memdream is working on this folder") };
    if args.run.apply && dir.is_dir() {
        apply::recover(app, &state, &lock)?;
    } else if History::of(&state).is_pending() {
        return skip(app, "an interrupted apply must first be rolled back by `memdream apply` or `memdream undo`");
    }
    let mut run = Run { app, args: &args.run, state: &state, lock, ledger: ledger(&state)? };
    let result = run.gated(&dir);
    if result.is_err() {
        run.ledger.failures_in_a_row += 1;

        store::save(&ledger_file(&state), &run.ledger)?;
    }
    match result {
        Err(error) if error.is::<OverCap>() => skip(app, error.to_string().lines().next().unwrap_or_default()),
        result => result,
    }
}

struct Run<'a> {
    app: &'a App,
    args: &'a RunArgs,
    state: &'a FolderState,
    lock: Lock,
    ledger: Ledger,
}

impl Run<'_> {
    fn gated(&mut self, dir: &Path) -> Result<()> {
        let (app, config, now) = (self.app, self.app.config()?, Timestamp::now());
        let folder = Folder::read_for_rewrite(dir)?;
        let usual = app.default_out(dir, &folder.root)?;
        let result = waiting(app, &usual, &folder);
        let is_waiting = result.as_ref().is_some_and(|receipt| receipt.is_precious);
        let mut choice = self.args.model.choose(app, &config, false)?;
        choice.max_cost = choice.max_cost.min(self.ledger.left_this_month(&config.auto, now).max(0.0));
        choice.must_hold_cap = true;
        let history = History::of(self.state).records()?;
        let situation = Situation {
            memory: &folder.memory,
            limit: app.limit,
            history: &history,
            now,
            has_model: !choice.is_offline(),
            applies: self.args.apply,
            waiting: is_waiting.then_some(&usual),
        };
        let (reason, is_full_run) = match self.ledger.gate(&config.auto, &situation) {
            Gate::Skip(why) if result.is_some() => {
                return skip(app, &format!("{why}; the last result is still in {}", quoted(&usual)));
            }
            Gate::Skip(why) | Gate::Wait(why) => return skip(app, &why),
            Gate::Run(reason) => (reason, true),
            Gate::FitIndex(obstacle) => {
                choice.settings.kind = Kind::Offline;
                (format!("the index is too full; offline, since {obstacle}"), false)
            }
        };
        app.console.status(&format!("Running, since {reason}."));
        let out =
            if self.args.apply { self.state.dir.join(if is_full_run { "auto" } else { "auto-index" }) } else { usual };
        let (report, destination) = self.rewrite(folder, &config, &choice, &out, now, is_full_run)?;
        store::save(&ledger_file(self.state), &self.ledger)?;
        report.notices.iter().for_each(|notice| app.console.notice(notice));
        match self.args.apply {
            true => self.install(report, &destination, &reason),
            false => app.console.summary(json!({"action": "rewritten", "reason": reason, "result": report}), || {
                publish::written(&report, &destination)
            }),
        }
    }

    fn rewrite(
        &mut self,
        folder: Folder,
        config: &Config,
        choice: &Choice,
        out: &Path,
        now: Timestamp,
        is_full_run: bool,
    ) -> Result<(Report, Destination)> {
        let destination = Destination::new(&folder.root, out, None, false, &self.app.state)?;
        let mut job = Job::with_args(self.app, folder, &self.args.planning, config)?;
        job.options.safe_only = self.args.apply;
        if !choice.is_offline() {
            job.read_transcripts(&self.args.planning, config, None)?;
        }
        let (plan, origin) = job.plan(choice, |usage| {
            // Only a server on this machine gets this far with no price.
            self.ledger.pay(now, usage.cost.unwrap_or(0.0));
            store::save(&ledger_file(self.state), &self.ledger)
        })?;
        let guarded = job.guard(&plan, origin)?;
        let (report, _) = job.write(guarded, &destination)?;
        self.ledger.succeed(&job.folder.memory, is_full_run);
        Ok((report, destination))
    }

    /// Installs the safe part, and leaves what else was paid for as a result that may be reviewed.
    fn install(&self, report: Report, destination: &Destination, reason: &str) -> Result<()> {
        let (receipt, _) = Receipt::open(&destination.out, &self.app.state)?;
        let record = apply::install(self.app, &self.lock, &destination.out, true, |_| Ok(()))?;
        let live = Folder::read_for_rewrite(&receipt.source)?;
        let rest = replay::remainder(&live.memory, &receipt.recipe.plan, &receipt.recipe.basis, &report.operations);
        let mut left = None;
        if !rest.operations.is_empty() || !rest.index.is_empty() {
            let destination = Destination::new(&live.root, &self.state.dir.join("rest"), None, false, &self.app.state)?;
            let mut job = Job::new(
                self.app,
                live,
                Options { safe_only: false, allow_large_loss: true, ..receipt.recipe.options },
            )?;
            let guarded = job.guard(&rest, report.origin.clone())?;
            job.write(guarded, &destination)?;
            left = Some(destination.out);
        }
        let json = json!({"action": "applied", "reason": reason, "result": report, "change": record.as_ref().map(log::json), "rest": left.as_ref().map(|out| out.to_string_lossy())});
        self.app.console.summary(json, || {
            let applied = record.map_or(String::new(), |record| {
                format!(
                    "\nApplied the safe part: {}. `memdream undo {}` takes it back.\nThe report is {}.",
                    log::files(&record),
                    quoted(&receipt.source),
                    quoted(&destination.report.join("report.html"))
                )
            });
            let rest = left
                .as_ref()
                .map_or(String::new(), |out| format!("\nThe rest needs your word: memdream review {}", quoted(out)));
            format!("{}{applied}{rest}", publish::summary(&report))
        })
    }
}
