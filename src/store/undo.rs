//! Works out what `undo` must do to a live folder that others may have written to.

use std::fs;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::apply::Prepared;
use super::history::{Action, History, Record};
use super::transaction::{Step, Version};
use crate::memory::{INDEX, Memory, Note};
use crate::text::{digest, some_of};

/// The latest `apply` that has not been undone.
pub fn undoable(records: &[Record]) -> Option<&Record> {
    records
        .iter()
        .rfind(|record| record.action == Action::Apply && !records.iter().any(|undo| undo.undoes == Some(record.id)))
}

pub fn prepare_undo(history: &History, applied: &Record, live: &Memory, now: Timestamp) -> Result<Prepared> {
    let mut prepared = Prepared::new(Action::Undo, now);
    prepared.record.undoes = Some(applied.id);
    let snapshot = Snapshot { history, applied };
    let mut conflicts = Vec::new();
    for step in applied.steps.iter().rev() {
        let path = history.folder.join(&step.path);
        if step.has_left_no_trace(history.folder) {
            continue;
        }
        let before = prepared.current(&path, None)?;
        let owner = [&before, &step.before].into_iter().find_map(|version| version.as_ref()?.owner);
        let restore = |old: &Version| anyhow::Ok(prepared.version(snapshot.bytes(old)?, old.mode, old.modified, owner));
        let mut after = step.before.as_ref().map(restore).transpose()?;
        if before.as_ref().map(|now| &now.digest) != step.after.as_ref().map(|written| &written.digest) {
            // The index gains a line in almost every conversation, so its lines are merged.
            let index = before.as_ref().filter(|_| step.path.eq_ignore_ascii_case(INDEX));
            let theirs = index.and_then(|now| Note::read(INDEX, prepared.blobs.get(&now.digest)?.clone()));
            match index.zip(theirs.map(|theirs| snapshot.index_with(step, &theirs, live)).transpose()?.flatten()) {
                Some((current, merged)) => {
                    let modified = SystemTime::try_from(now)?;
                    after = Some(prepared.version(merged.bytes().to_vec(), current.mode, modified, owner));
                }
                None => conflicts.push(step.path.as_str()),
            }
        }
        prepared.record.steps.push(Step { before, after, ..step.reversed() });
    }
    if !conflicts.is_empty() {
        bail!(
            "{} changed after it was applied, and undoing would lose that\nNothing was changed. The old files are in {}, listed in its record.json.",
            some_of(&conflicts, 5),
            history.snapshot(applied).dir.display()
        );
    }
    Ok(prepared)
}

/// The files of a change, as they were before and after it.
struct Snapshot<'a> {
    history: &'a History<'a>,
    applied: &'a Record,
}

impl Snapshot<'_> {
    fn bytes(&self, version: &Version) -> Result<Vec<u8>> {
        let (id, dir) = (self.applied.id, self.history.snapshot(self.applied).dir);
        let bytes = fs::read(dir.join(&version.digest)).ok().filter(|bytes| digest(bytes) == version.digest);
        bytes.with_context(|| {
            format!(
                "the snapshot {} is gone or damaged, so change {id} cannot be undone\n`memdream log` shows what it did.",
                dir.display()
            )
        })
    }

    fn note(&self, path: &str, version: Option<&Version>) -> Result<Option<Note>> {
        Ok(version.map(|version| self.bytes(version)).transpose()?.and_then(|bytes| Note::read(path, bytes)))
    }

    /// The old index, with what was done since to make `theirs` of the one that `step` wrote.
    fn index_with(&self, step: &Step, theirs: &Note, live: &Memory) -> Result<Option<Note>> {
        let old = step.before.as_ref().map(|old| self.bytes(old)).transpose()?.unwrap_or_default();
        let Some((old, written)) = Note::read(INDEX, old).zip(self.note(INDEX, step.after.as_ref())?) else {
            return Ok(None);
        };
        let merged = old.with_changes(&written.line_digests(), theirs);
        Ok(Some(merged.led_back(&old, live, &self.restored(live)?, &self.applied.origins)))
    }

    /// The notes that there will be once the change is undone.
    fn restored(&self, live: &Memory) -> Result<Memory> {
        let steps = &self.applied.steps;
        let mut notes: Vec<Arc<Note>> =
            live.files().filter(|note| !steps.iter().any(|step| step.path == note.path)).cloned().collect();
        for step in steps {
            notes.extend(self.note(step.old_path(), step.before.as_ref())?.map(Arc::new));
        }
        Ok(live.with_files(notes))
    }
}
