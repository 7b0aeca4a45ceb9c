//! `undo`: take back the last apply.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::apply::{mention_hard_links, recover};
use super::context::Context;
use crate::memory::link::Link;
use crate::memory::{Memory, Target};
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
    // First, so that no crash leaves a change undone and yet free to come back.
    state.remember(&applied.operations, &[])?;
    let record = history.commit(&lock, prepared.record, &prepared.blobs)?;
    mention_hard_links(context, &prepared.hard_linked);
    history.remove_empty(&applied.folders);
    if Folder::read(&folder).is_ok_and(|now| broke_links(&live, &now.memory)) {
        context.observer.notice("some links lead to a note that the undo took away; `memdream check` lists them");
    }
    Ok(Undone { folder, change: Some(record), operations: applied.operations.clone() })
}

/// Links that dangled before the change, and now do again, do not count.
fn broke_links(before: &Memory, after: &Memory) -> bool {
    let is_broken = |from: &str, link: &Link| {
        after.resolve(from, link) == Target::Missing && before.resolve(from, link).path().is_some()
    };
    after.files().any(|note| note.links().iter().any(|link| is_broken(&note.path, link)))
}
