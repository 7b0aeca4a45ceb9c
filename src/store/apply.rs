//! Works out what `apply` must do to a live folder that others may have written to.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;

use super::file::failed;
use super::folder::Folder;
use super::history::{Action, Blobs, REPLAY, Record, Replay};
use super::inherited::{Inherited, strictest};
use super::saved_result::SavedResult;
use super::transaction::{Step, Version, join_respellings};
use crate::join::Marks;
use crate::memory::path::{self, is_litter};
use crate::memory::{INDEX, Memory, Note};
use crate::platform::{self, Owner};
use crate::rewrite::Origins;
use crate::rewrite::replay::Recipe;
use crate::text::digest;
use crate::versioned::to_json;

/// A change that is ready for [`super::history::History::commit`].
pub struct Prepared {
    pub record: Record,
    pub blobs: Blobs,
    /// Files are replaced and never written in place, so the other names of these keep the old text.
    pub hard_linked: Vec<PathBuf>,
}

impl Prepared {
    pub(super) fn new(action: Action, time: Timestamp) -> Self {
        let record = Record {
            id: 0,
            action,
            time,
            undoes: None,
            restores: None,
            moves: BTreeMap::new(),
            unattended: false,
            steps: Vec::new(),
            folders: Vec::new(),
            operations: Vec::new(),
            items: Vec::new(),
            account: None,
            origins: Origins::new(),
            joined: Marks::new(),
            joined_from: None,
        };
        Self { record, blobs: Blobs::new(), hard_linked: Vec::new() }
    }

    pub(super) fn version(&mut self, bytes: Vec<u8>, mode: u32, modified: SystemTime, owner: Option<Owner>) -> Version {
        let digest = digest(&bytes);
        self.blobs.insert(digest.clone(), bytes);
        Version { digest, mode, modified, owner }
    }

    pub(super) fn add_step(&mut self, root: &Path, step: Step) {
        for folder in path::folders(&step.path) {
            if !self.record.folders.iter().any(|known| known == folder) && !root.join(folder).exists() {
                self.record.folders.push(folder.to_owned());
            }
        }
        self.record.steps.push(step);
    }

    /// Keeps what `restore` needs to run `recipe` again on the folder as it is `before` the change.
    fn keep_recipe(&mut self, before: &Memory, recipe: &Recipe) -> Result<()> {
        let relied_on = recipe.basis.notes(before).chain(&before.index);
        self.blobs.extend(relied_on.map(|note| (note.digest(), note.bytes().to_vec())));
        let files = before.files().map(|note| (note.path.clone(), note.digest())).collect();
        self.blobs.insert(REPLAY.into(), to_json(Replay { recipe: recipe.clone(), files })?.into_bytes());
        Ok(())
    }

    /// The file as it is now, or with the `known` bytes that it had when the folder was read.
    pub(super) fn current(&mut self, path: &Path, known: Option<&[u8]>) -> Result<Option<Version>> {
        let Ok(metadata) = fs::symlink_metadata(path) else { return Ok(None) };
        if !metadata.is_file() {
            bail!(
                "{} is not a plain file\nNothing was changed. Move it away and run the command again.",
                path.display()
            );
        }
        let bytes = known.map_or_else(|| fs::read(path), |bytes| Ok(bytes.to_vec())).map_err(failed("read", path))?;
        let modified = metadata.modified().map_err(failed("read", path))?;
        self.hard_linked.extend(platform::is_hard_linked(&metadata).then(|| path.to_owned()));
        Ok(Some(self.version(bytes, platform::mode(&metadata), modified, platform::owner(&metadata))))
    }
}

/// `source` is the live folder. If the result joins another into it and must be made again, so does `source`.
pub fn prepare_apply(
    source: &Folder,
    copy: &Folder,
    edited: &[String],
    saved: &SavedResult,
    now: Timestamp,
) -> Result<Prepared> {
    let mut prepared = Prepared::new(Action::Apply, now);
    let (live, mut origins) = (source.own(), saved.origins.clone());
    let wanted = saved.recipe.combine(&source.memory, &copy.memory, edited, &mut origins)?;
    let mut changes: BTreeMap<&str, Option<Vec<u8>>> = live
        .memory
        .files()
        .filter(|old| wanted.file(&old.path).is_none())
        .map(|old| (old.path.as_str(), None))
        .collect();
    let is_new = |note: &&Arc<Note>| live.memory.file(&note.path).is_none_or(|old| old.bytes() != note.bytes());
    changes.extend(wanted.files().filter(is_new).map(|note| (note.path.as_str(), Some(note.bytes().to_vec()))));
    let is_joined = |path: &String| saved.joined.as_ref().is_some_and(|joined| joined.attachments.contains(path));
    let joined = saved.joined.iter().flat_map(|joined| &joined.attachments).filter(|path| !is_litter(path));
    let is_carried =
        |path: &&String| copy.memory.carried.contains_key(*path) || live.memory.carried.contains_key(*path);
    for path in edited.iter().chain(joined).filter(is_carried) {
        let in_live =
            live.entries.iter().find(|entry| entry.name == *path).map(|entry| live.digest(entry)).transpose()?;
        let in_copy = copy.entries.iter().find(|entry| entry.name == *path);
        if in_live == in_copy.map(|entry| copy.digest(entry)).transpose()? {
            continue;
        }
        if is_joined(path) && in_live.is_some() {
            return Err(appeared(path));
        }
        if in_live.as_ref() != saved.recipe.files.get(path).filter(|_| !is_joined(path))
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

    let inherited = Inherited::new(source, &origins);
    for (path, bytes) in changes {
        let known = live.memory.file(path).map(|note| note.bytes());
        let before = if known.is_some() || live.memory.carried.contains_key(path) {
            prepared.current(&live.root.join(path), known)?
        } else {
            None
        };
        let is_edited = edited.iter().any(|name| name == path);
        if known.is_none() && before.is_some() && !is_edited {
            return Err(appeared(path));
        }
        let joined_as = saved.joined.as_ref().and_then(|_| same_file(path, bytes.as_deref()?, [source, copy]));
        let in_copy = joined_as.cloned().or_else(|| fs::metadata(copy.root.join(path)).ok());
        let in_copy = in_copy.map(|metadata| platform::mode(&metadata));
        // A source may have been made private since the copy was written. What the user added has no source.
        let is_users_own = is_edited && before.is_none() && !saved.recipe.files.contains_key(path);
        let of_sources =
            inherited.mode(path, &[]).filter(|_| !is_users_own && joined_as.is_none_or(|_| before.is_some()));
        let modes = [before.as_ref().map(|before| before.mode), in_copy, of_sources];
        let mode = strictest(modes.into_iter().flatten()).unwrap_or(0o644);
        let modified = joined_as.and_then(|metadata| metadata.modified().ok()).or_else(|| inherited.modified(path));
        let modified = modified.filter(|_| !is_edited).map_or_else(|| SystemTime::try_from(now), Ok)?;
        let owner = before.as_ref().and_then(|before| before.owner);
        let after = bytes.map(|bytes| prepared.version(bytes, mode, modified, owner));
        prepared.add_step(&live.root, Step { path: path.to_owned(), before, after, respelled_from: None });
    }
    join_respellings(&live.root, &mut prepared.record.steps);
    // New notes, changed notes, the index, and only then removals: text arrives before it leaves.
    prepared
        .record
        .steps
        .sort_by_key(|step| (step.after.is_none(), step.path.eq_ignore_ascii_case(INDEX), step.before.is_some()));
    prepared.record.joined_from = saved.joined.as_ref().map(|joined| joined.other.clone());
    prepared.record.operations = saved.operations.clone();
    prepared.record.joined = saved.joined.iter().flat_map(|joined| joined.marks.clone()).collect();
    origins.retain(|path, _| live.memory.file(path).is_none());
    prepared.record.origins = origins;
    prepared.record.moves = saved.moves.clone();
    prepared.keep_recipe(&source.memory, &saved.recipe)?;
    Ok(prepared)
}

fn appeared(path: &str) -> anyhow::Error {
    anyhow!(
        "{path} has appeared in the live folder since the rewrite\nNothing was changed. Run `memdream rewrite` again."
    )
}

/// The first file at `path` in `folders` that has these `bytes`. The live folder cannot tell the mode and age of what
/// comes from another. The index is as of now.
fn same_file<'f>(path: &str, bytes: &[u8], folders: [&'f Folder; 2]) -> Option<&'f fs::Metadata> {
    let is_same = |folder: &&Folder| folder.memory.file(path).is_none_or(|note| note.bytes() == bytes);
    let entry = |folder: &'f Folder| {
        let at = folder.entries.binary_search_by(|entry| entry.name.as_str().cmp(path)).ok()?;
        Some(&folder.entries[at].metadata)
    };
    folders.into_iter().filter(|_| !path.eq_ignore_ascii_case(INDEX)).filter(is_same).find_map(entry)
}
