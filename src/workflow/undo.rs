//! `undo`: take back the last apply.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::apply::{mention_hard_links, recover};
use super::context::Context;
use crate::rewrite::rejection::Rejection;
use crate::store::Folder;
use crate::store::history::{Action, History, Record};
use crate::store::undo::{prepare_undo, undoable};

pub struct Undone {
    pub folder: PathBuf,
    /// `None` if what was taken back is an interrupted apply.
    pub change: Option<Record>,
    /// The operations of the change that was taken back.
    pub operations: Vec<Rejection>,
}

pub fn run(context: &Context, dir: &Path, now: Timestamp) -> Result<Undone> {
    let folder = Folder::read(dir)?.root;
    let state = context.state.of(&folder);
    let (lock, history) = (state.lock()?, History::of(&state));
    // Taking back an interrupted apply is the undo that was meant; the one before it stays.
    if recover(context, &state, &lock)?.is_some_and(|record| record.action != Action::Undo) {
        return Ok(Undone { folder, change: None, operations: Vec::new() });
    }
    let records = history.records()?;
    let applied = undoable(&records)
        .with_context(|| format!("there is nothing to undo in {}\n`memdream log` lists the history.", dir.display()))?;
    let live = Folder::read(&folder)?.memory;
    let prepared = prepare_undo(&history, applied, &live, now)?;
    let dangling = || Folder::read(&folder).map(|read| read.memory.stats(context.limit).dangling_links);
    let dangled = live.stats(context.limit).dangling_links;
    // First, so that no crash leaves a change undone and yet free to come back.
    state.remember(&applied.operations, &[])?;
    let record = history.commit(&lock, prepared.record, &prepared.blobs)?;
    mention_hard_links(context, &prepared.hard_linked);
    history.remove_empty(&applied.folders);
    if dangling().is_ok_and(|dangling| dangling > dangled) {
        context.observer.notice("more links dangle than before the undo; `memdream check` lists them");
    }
    Ok(Undone { folder, change: Some(record), operations: applied.operations.clone() })
}
