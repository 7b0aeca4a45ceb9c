//! `apply`: install a copy into the live folder.

pub mod discard;
pub mod results;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::config::Config;
use super::context::Context;
use super::{globs, held, joining, project};
use crate::memory::protection::Protection;
use crate::memory::signpost::is_page;
use crate::plan::Op;
use crate::report::Report;
use crate::rewrite::rejection::Rejection;
use crate::store::apply::prepare_apply;
use crate::store::history::{Account, Action, History, REPORT_FILES, Record};
use crate::store::saved_result::{self, SavedResult};
use crate::store::state::{FolderState, Lock};
use crate::store::{self, Folder};
use crate::text::{count, some_of};

pub struct Applied {
    pub folder: PathBuf,
    /// `None` if the live folder already is what the copy would make it.
    pub change: Option<Record>,
}

/// Who is there when a copy is installed.
#[derive(Clone, Copy)]
pub enum Attendance<'a> {
    Unattended,
    /// Is shown the `review` operations that nobody has accepted, once the change is sure to fit. An error stops it.
    User(&'a dyn Fn(&[String]) -> Result<()>),
}

pub fn run(context: &Context, out: &Path, now: Timestamp, attendance: Attendance) -> Result<Applied> {
    let (saved, _) = SavedResult::open(out, &context.state)?;
    let state = context.state.of(&saved.source);
    let lock = state.lock()?;
    recover(context, &state, &lock)?;
    Ok(Applied { change: install(context, &lock, out, now, attendance)?, folder: saved.source })
}

/// Rolls back what a crash left, and says so.
pub(super) fn recover(context: &Context, state: &FolderState, lock: &Lock) -> Result<Option<Record>> {
    let history = History::of(state);
    let record = history.recover(lock)?;
    match &record {
        Some(record) if record.action == Action::Interrupted => context.observer.warn(&format!(
            "files were edited after an interrupted apply or undo, so it was not rolled back whole; every note that it removed is back, and the old files are in {}",
            history.snapshot(record).dir.display()
        )),
        Some(_) => context.observer.warn("an interrupted apply or undo was rolled back"),
        None => {}
    }
    Ok(record)
}

/// `None` if the live folder already is what the copy would make it.
pub(super) fn install(
    context: &Context,
    lock: &Lock,
    out: &Path,
    now: Timestamp,
    attendance: Attendance,
) -> Result<Option<Record>> {
    let (mut saved, report_dir) = SavedResult::open(out, &context.state)?;
    let (mut live, copy, config) = (Folder::read_for_rewrite(&saved.source)?, Folder::read(out)?, context.config()?);
    // As long as the copy can go in as it is, the other folder of a join is not needed.
    if ![&saved.recipe.source_digest, &copy.memory.fingerprint()].contains(&&live.memory.fingerprint()) {
        live = joining::again(context, live, saved.joined.as_ref(), out)?;
        joining::protect(&live, &mut saved.recipe.options)?;
    }
    project::ensure_evidence_stands(&saved.recipe, &live.memory)?;
    let instructions = held::instructions_for(context, &live.root);
    held::hold_notes(context, &mut live, &instructions);
    let edited = saved.edited(&copy)?;
    ensure!(
        copy.memory.files().next().is_some() || edited.is_empty(),
        "{} has no notes left in it\nRun `memdream rewrite --force` to write it again.",
        out.display()
    );
    refuse_newly_ignored(&saved, &live)?;
    let mut prepared = prepare_apply(&live, &copy, &edited, &saved, now)?;
    refuse_newly_protected(&prepared.record, live.own(), &edited, &config)?;
    refuse_newly_held(&prepared.record, &live, &edited)?;
    let mut change = None;
    if !prepared.record.steps.is_empty() {
        let state = context.state.of(&live.root);
        mention_rejected(context, &state, &live, &saved)?;
        confirm(context, attendance, &saved, &edited)?;
        // A report that the user has deleted is no reason to refuse.
        let report =
            REPORT_FILES.iter().filter_map(|name| Some((name.to_string(), fs::read(report_dir.join(name)).ok()?)));
        prepared.blobs.extend(report);
        let report = prepared.blobs.get("report.json").and_then(|json| str::from_utf8(json).ok());
        let report = report.and_then(|json| serde_json::from_str::<Report>(json).ok());
        prepared.record.account = report.map(|report| Account::new(report.applied(), &report.news));
        let mut record = Record { unattended: matches!(attendance, Attendance::Unattended), ..prepared.record };
        mark_for_undo(&mut record.operations, &saved);
        change = Some(History::of(&state).commit(lock, record, &prepared.blobs)?);
        mention_hard_links(context, &prepared.hard_linked);
    }
    saved.installed = copy.digests().ok();
    // The change is made. Without this mark, the copy is only kept for longer than it need be.
    let _ = store::save(&report_dir.join(saved_result::FILE), &saved);
    Ok(change)
}

/// Undoing one operation rejects it. Undoing several does not tell which of them was at fault.
fn mark_for_undo(operations: &mut Vec<Rejection>, saved: &SavedResult) {
    // With no index in the plan, that operation is mere upkeep, which follows from the others.
    operations.retain(|operation| operation.op != Op::Index || !saved.recipe.plan.index.is_empty());
    let are_several = operations.len() > 1;
    operations.iter_mut().for_each(|operation| operation.is_one_of_several = are_several);
}

/// The config file may have gained a pin since the rewrite. The user's own edits are not bound by it.
fn refuse_newly_protected(record: &Record, live: &Folder, edited: &[String], config: &Config) -> Result<()> {
    let protection = globs::protection(config, live)?;
    let paths = record.steps.iter().map(|step| &step.path);
    for path in paths.filter(|path| live.memory.notes.contains_key(*path) && !edited.contains(path)) {
        if let Some(why) = protection.of_path(path) {
            bail!(
                "{path} is now {why} in the config file, and the result changes it\nNothing was changed. Run `memdream rewrite` again."
            );
        }
    }
    Ok(())
}

/// Git's rules may have changed since the rewrite.
fn refuse_newly_ignored(saved: &SavedResult, live: &Folder) -> Result<()> {
    if let Some(path) =
        live.memory.ignored.difference(&saved.ignored).find(|path| saved.recipe.files.contains_key(*path))
    {
        bail!(
            "git now ignores {path}, and the result may repeat its words\nNothing was changed. Run `memdream rewrite` again."
        );
    }
    store::git::ensure_stays_ignored(live, &saved.origins)
}

/// A symlink or an import may have come since the rewrite.
fn refuse_newly_held(record: &Record, live: &Folder, edited: &[String]) -> Result<()> {
    let held = Protection::default().held_names(&live.memory);
    let [.., removed] = record.files();
    let notes = removed.into_iter().filter_map(|path| live.memory.notes.get(path));
    // Pages come and go as the index needs them, so another rewrite would not keep one.
    for note in notes.filter(|note| !edited.contains(&note.path) && !is_page(note)) {
        if let Some(holder) = held.get(&note.path) {
            bail!(
                "{holder} now leads to {}, which the result takes away\nNothing was changed. Run `memdream rewrite` again.",
                note.path
            );
        }
    }
    Ok(())
}

pub(super) fn mention_hard_links(context: &Context, files: &[PathBuf]) {
    for file in files {
        context.observer.notice(&format!("{} was a hard link; its other names keep the old text", file.display()));
    }
}

fn mention_rejected(context: &Context, state: &FolderState, live: &Folder, saved: &SavedResult) -> Result<()> {
    let rejections = state.rejections(&live.memory)?;
    let is_remembered = |new: &&Rejection| rejections.iter().any(|old| old.op == new.op && old.notes == new.notes);
    let undone = saved.operations.iter().filter(is_remembered).count();
    if undone > 0 {
        context.observer.notice(&format!("the copy has {} that you undid or rejected", count(undone, "operation")));
    }
    Ok(())
}

fn confirm(context: &Context, attendance: Attendance, saved: &SavedResult, edited: &[String]) -> Result<()> {
    let Attendance::User(accept) = attendance else { return Ok(()) };
    if !edited.is_empty() {
        let edited = some_of(edited, 8);
        context.observer.notice(&format!("the copy was edited by hand, and those edits go in too: {edited}"));
    }
    if saved.unreviewed.is_empty() { Ok(()) } else { accept(&saved.unreviewed) }
}
