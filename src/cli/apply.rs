//! `memdream apply`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::app::App;
use super::log;
use super::publish::near;
use crate::memory::protection::Protection;
use crate::store::apply::prepare_apply;
use crate::store::history::{Action, History, Record};
use crate::store::receipt::{self, Receipt};
use crate::store::state::{FolderState, Lock};
use crate::store::{self, Folder};
use crate::text::{count, some_of};

#[derive(clap::Args)]
pub struct Args {
    /// The copy that `rewrite` wrote
    out: PathBuf,
    /// Also install `review` operations that were not accepted, without asking
    #[arg(long, short)]
    yes: bool,
}

/// Rolls back what a crash left, and says so.
pub fn recover(app: &App, state: &FolderState, lock: &Lock) -> Result<Option<Record>> {
    let history = History::of(state);
    let record = history.recover(lock)?;
    match record.as_ref().map(|record| (record.action, record.id)) {
        Some((Action::Interrupted, id)) => app.console.tell(&format!(
            "note: files were edited after an interrupted apply or undo, so it was not rolled back whole; every note that it removed is back, and the old files are in {}",
            history.snapshot(id).display()
        )),
        Some(_) => app.console.tell("note: an interrupted apply or undo was rolled back"),
        None => {}
    }
    Ok(record)
}

/// `None` if the live folder already is what the copy would make it. `confirm` is asked only once the change is sure to fit.
pub fn install(
    app: &App,
    lock: &Lock,
    out: &Path,
    unattended: bool,
    confirm: impl FnOnce(&[String]) -> Result<()>,
) -> Result<Option<Record>> {
    let (mut receipt, report) = Receipt::open(out, &app.state)?;
    let (live, copy, config) = (Folder::read_for_rewrite(&receipt.source)?, Folder::read(out)?, app.config()?);
    let edited = receipt.edited(&copy)?;
    ensure!(
        copy.memory.files().next().is_some() || edited.is_empty(),
        "{} has no notes left in it\nRun `memdream rewrite --force` to write it again.",
        out.display()
    );
    let prepared = prepare_apply(&live, &copy, &edited, &receipt, Timestamp::now())?;
    let protection = Protection::new(&config.pin, &config.exclude)?;
    let touched = prepared
        .record
        .steps
        .iter()
        .filter(|step| live.memory.notes.contains_key(&step.path) && !edited.contains(&step.path));
    if let Some((path, why)) = touched.into_iter().find_map(|step| Some((&step.path, protection.of_path(&step.path)?)))
    {
        bail!(
            "{path} is now {why} in the config file, and the result changes it\nNothing was changed. Run `memdream rewrite` again."
        );
    }
    let mut record = None;
    if !prepared.record.steps.is_empty() {
        let state = app.state.of(&live.root);
        let rejections = state.rejections(&live.memory)?;
        let undone = receipt.operations.iter().filter(|operation| rejections.contains(operation)).count();
        if undone > 0 {
            app.console.notice(&format!("the copy has {} that you undid or rejected", count(undone, "operation")));
        }
        confirm(&edited)?;
        record = Some(History::of(&state).commit(lock, Record { unattended, ..prepared.record }, &prepared.blobs)?);
    }
    receipt.installed = copy.digests().ok();
    // The change is made. Without this mark, the copy is only kept for longer than it need be.
    let _ = store::save(&report.join(receipt::FILE), &receipt);
    Ok(record)
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let (receipt, _) = Receipt::open(&args.out, &app.state)?;
    let state = app.state.of(&receipt.source);
    let lock = state.lock()?;
    recover(app, &state, &lock)?;
    let confirm = |edited: &[String]| {
        if !edited.is_empty() {
            app.console
                .notice(&format!("the copy was edited by hand, and those edits go in too: {}", some_of(edited, 8)));
        }
        if receipt.unreviewed.is_empty() || args.yes {
            return Ok(());
        }
        let (what, out) = (count(receipt.unreviewed.len(), "`review` operation"), near(&args.out));
        if !app.console.can_ask() {
            bail!(
                "the copy has {what} that nobody has accepted\nGo through them with `memdream review {out}`, or pass --yes."
            );
        }
        app.console.tell(&receipt.unreviewed.iter().map(|operation| format!("  {operation}\n")).collect::<String>());
        let answer = app.console.ask(&format!("Install {what} that nobody has accepted? [y/N]"), "yn", 'n')?;
        ensure!(answer == 'y', "nothing was installed\nGo through the operations with `memdream review {out}`.");
        Ok(())
    };
    let record = install(app, &lock, &args.out, false, confirm)?;
    let folder = near(&receipt.source);
    app.console.summary(
        json!({"folder": receipt.source.to_string_lossy(), "change": record.as_ref().map(log::json)}),
        || match &record {
            Some(record) => {
                format!("Applied to {folder}: {}.\n`memdream undo {folder}` takes it back.", log::files(record))
            }
            None => format!("Nothing to do: {folder} already is what this result would make it."),
        },
    )
}
