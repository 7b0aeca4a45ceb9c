//! Works out what `apply` and `undo` must do to a live folder that others may have written to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::file::failed;
use super::folder::Folder;
use super::history::{Action, Blobs, History, Record};
use super::inherited::Inherited;
use super::saved_result::SavedResult;
use super::transaction::{Step, Version, is_at};
use crate::memory::{INDEX, Note};
use crate::platform;
use crate::text::{digest, some_of};

/// A change that is ready for [`History::commit`].
pub struct Prepared {
    pub record: Record,
    pub blobs: Blobs,
}

impl Prepared {
    fn new(action: Action, time: Timestamp) -> Self {
        let record = Record {
            id: 0,
            action,
            time,
            undoes: None,
            unattended: false,
            steps: Vec::new(),
            folders: Vec::new(),
            operations: Vec::new(),
        };
        Self { record, blobs: Blobs::new() }
    }

    fn version(&mut self, bytes: Vec<u8>, mode: u32, modified: SystemTime) -> Version {
        let digest = digest(&bytes);
        self.blobs.insert(digest.clone(), bytes);
        Version { digest, mode, modified }
    }

    /// The file as it is now, or with the `known` bytes that it had when the folder was read.
    fn current(&mut self, path: &Path, known: Option<&[u8]>) -> Result<Option<Version>> {
        let Ok(metadata) = fs::symlink_metadata(path) else { return Ok(None) };
        if !metadata.is_file() {
            bail!(
                "{} is not a plain file\nNothing was changed. Move it away and run the command again.",
                path.display()
            );
        }
        let bytes = known.map_or_else(|| fs::read(path), |bytes| Ok(bytes.to_vec())).map_err(failed("read", path))?;
        Ok(Some(self.version(bytes, platform::mode(&metadata), metadata.modified().map_err(failed("read", path))?)))
    }
}

pub fn prepare_apply(
    live: &Folder,
    copy: &Folder,
    edited: &[String],
    saved: &SavedResult,
    now: Timestamp,
) -> Result<Prepared> {
    let mut prepared = Prepared::new(Action::Apply, now);
    let wanted = saved.recipe.combine(&live.memory, &copy.memory, edited)?;
    let mut changes: BTreeMap<&str, Option<Vec<u8>>> = live
        .memory
        .files()
        .filter(|old| wanted.file(&old.path).is_none())
        .map(|old| (old.path.as_str(), None))
        .collect();
    let is_new = |note: &&Arc<Note>| live.memory.file(&note.path).is_none_or(|old| old.bytes() != note.bytes());
    changes.extend(wanted.files().filter(is_new).map(|note| (note.path.as_str(), Some(note.bytes().to_vec()))));
    // Where letter case is ignored, writing MEMORY.md and removing memory.md would remove the index.
    if let Some(old) = live.memory.index.as_ref().filter(|old| old.path != INDEX && live.root.join(INDEX).exists())
        && let Some(index) = changes.remove(INDEX)
    {
        changes.insert(&old.path, index);
    }
    for path in
        edited.iter().filter(|path| copy.memory.carried.contains_key(*path) || live.memory.carried.contains_key(*path))
    {
        let in_live =
            live.entries.iter().find(|entry| entry.name == *path).map(|entry| live.digest(entry)).transpose()?;
        let in_copy = copy.entries.iter().find(|entry| entry.name == *path);
        if in_live == in_copy.map(|entry| copy.digest(entry)).transpose()? {
            continue;
        }
        if in_live.as_ref() != saved.recipe.files.get(path)
            || in_copy.is_some_and(|entry| !entry.metadata.is_file() || entry.path.to_str().is_none())
        {
            bail!(
                "{path} was edited in the copy, and is not a plain file or has also changed in the live folder\nNothing was changed. Make the two the same by hand."
            );
        }
        changes.insert(
            path,
            in_copy
                .map(|_| fs::read(copy.root.join(path)).map_err(failed("read", &copy.root.join(path))))
                .transpose()?,
        );
    }

    let (mut folders, inherited) = (BTreeSet::new(), Inherited::new(live, &saved.origins));
    for (path, bytes) in changes {
        let known = live.memory.file(path).map(|note| note.bytes());
        let before = if known.is_some() || live.memory.carried.contains_key(path) {
            prepared.current(&live.root.join(path), known)?
        } else {
            None
        };
        if known.is_none() && before.is_some() && !edited.iter().any(|name| name == path) {
            bail!(
                "{path} has appeared in the live folder since the rewrite\nNothing was changed. Run `memdream rewrite` again."
            );
        }
        let in_copy = fs::metadata(copy.root.join(path)).ok().map(|metadata| platform::mode(&metadata));
        let mode =
            before.as_ref().map_or(in_copy.unwrap_or(0o644), |before| before.mode & (in_copy.unwrap_or(0o777) | 0o700));
        let inherited = inherited.modified(path).filter(|_| !edited.iter().any(|name| name == path));
        let modified = inherited.map_or_else(|| SystemTime::try_from(now), Ok)?;
        let after = bytes.map(|bytes| prepared.version(bytes, mode, modified));
        folders.extend(
            path.match_indices('/')
                .map(|(at, _)| path[..at].to_owned())
                .filter(|folder| !live.root.join(folder).exists()),
        );
        prepared.record.steps.push(Step { path: path.to_owned(), before, after });
    }
    // New notes, changed notes, the index, and only then removals: text arrives before it leaves.
    prepared
        .record
        .steps
        .sort_by_key(|step| (step.after.is_none(), step.path.eq_ignore_ascii_case(INDEX), step.before.is_some()));
    prepared.record.folders = folders.into_iter().collect();
    prepared.record.operations = saved.operations.clone();
    Ok(prepared)
}

/// The latest `apply` that has not been undone.
pub fn undoable(records: &[Record]) -> Option<&Record> {
    records
        .iter()
        .rfind(|record| record.action == Action::Apply && !records.iter().any(|undo| undo.undoes == Some(record.id)))
}

pub fn prepare_undo(history: &History, applied: &Record, now: Timestamp) -> Result<Prepared> {
    let mut prepared = Prepared::new(Action::Undo, now);
    prepared.record.undoes = Some(applied.id);
    let saved = |version: &Version| {
        let bytes = fs::read(history.snapshot(applied.id).join(&version.digest))
            .ok()
            .filter(|bytes| digest(bytes) == version.digest);
        bytes.with_context(|| {
            format!(
                "the snapshot {} is gone or damaged, so change {} cannot be undone\n`memdream log` shows what it did.",
                history.snapshot(applied.id).display(),
                applied.id
            )
        })
    };
    let mut conflicts = Vec::new();
    for step in applied.steps.iter().rev() {
        let path = history.folder.join(&step.path);
        if is_at(&path, &step.before) {
            continue;
        }
        let before = prepared.current(&path, None)?;
        let mut after = step
            .before
            .as_ref()
            .map(|old| anyhow::Ok(prepared.version(saved(old)?, old.mode, old.modified)))
            .transpose()?;
        if before.as_ref().map(|now| &now.digest) != step.after.as_ref().map(|written| &written.digest) {
            // The index gains a line in almost every conversation, so its lines are merged.
            let note = |version: &Option<Version>| {
                Note::read(
                    INDEX,
                    version
                        .as_ref()
                        .map_or(Some(Vec::new()), |version| prepared.blobs.get(&version.digest).cloned())?,
                )
            };
            let written = step.after.as_ref().map(&saved).transpose()?.and_then(|bytes| Note::read(INDEX, bytes));
            match (note(&after), written, note(&before), &before) {
                (Some(ours), Some(base), Some(theirs), Some(current)) if step.path == INDEX => {
                    let merged = ours.with_changes(&base.line_digests(), &theirs);
                    after = Some(prepared.version(merged.bytes().to_vec(), current.mode, SystemTime::try_from(now)?));
                }
                _ => conflicts.push(step.path.as_str()),
            }
        }
        prepared.record.steps.push(Step { path: step.path.clone(), before, after });
    }
    if !conflicts.is_empty() {
        bail!(
            "{} changed after it was applied, and undoing would lose that\nNothing was changed. The old files are in {}, listed in its record.json.",
            some_of(&conflicts, 5),
            history.snapshot(applied.id).display()
        );
    }
    Ok(prepared)
}
