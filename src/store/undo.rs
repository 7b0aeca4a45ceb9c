//! Works out the steps that take a change, or a part of it, back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::apply::Prepared;
use super::folder::Folder;
use super::history::{Action, History, Record, Snapshot};
use super::inherited::{Inherited, strictest};
use super::transaction::{Step, Version, join_respellings};
use crate::memory::{Memory, Note};
use crate::revert::Reverted;

/// The latest `apply` or `restore` that still stands.
pub fn undoable(records: &[Record]) -> Option<&Record> {
    let can_be_undone = |record: &Record| matches!(record.action, Action::Apply | Action::Restore);
    records.iter().rfind(|record| can_be_undone(record) && record.stands(records))
}

/// The folder before and after `record`, as far as the history tells. A note that no change since has touched is as it
/// is in `live`.
pub fn rewound(history: &History, records: &[Record], record: &Record, live: &Memory) -> Result<[Memory; 2]> {
    let mut files: BTreeMap<String, Arc<Note>> = live.files().map(|note| (note.path.clone(), note.clone())).collect();
    for later in records.iter().rev().take_while(|later| later.id > record.id) {
        // A later snapshot that was erased only means that moved lines are not followed.
        replace(&mut files, later, history.snapshot(later).before().unwrap_or_default());
    }
    let snapshot = history.snapshot(record);
    // Some file systems keep the old spelling of a name whatever they are told.
    let respelled: Vec<&Step> = record.steps.iter().filter(|step| step.respelled_from.is_some()).collect();
    let as_on_disk = |note: Arc<Note>| {
        let old = respelled.iter().find(|step| step.path == note.path).map(|step| step.old_path());
        let kept = old.filter(|old| live.file(old).is_some() && live.file(&note.path).is_none());
        kept.and_then(|old| Note::read(old, note.bytes().to_vec())).map_or(note, Arc::new)
    };
    Ok([snapshot.before()?, snapshot.after()?.into_iter().map(as_on_disk).collect()].map(|notes| {
        replace(&mut files, record, notes);
        live.with_files(files.values().filter(|note| !live.carried.contains_key(&note.path)).cloned())
    }))
}

/// Puts `notes` in place of all the files that `record` touched.
fn replace(files: &mut BTreeMap<String, Arc<Note>>, record: &Record, notes: Vec<Arc<Note>>) {
    for step in &record.steps {
        files.remove(&step.path);
        files.remove(step.old_path());
    }
    files.extend(notes.into_iter().map(|note| (note.path.clone(), note)));
}

/// The steps that make the notes of `live` those that are `reverted`. `taken_back` are the steps that they reverse.
pub fn prepare_revert(
    action: Action,
    live: &Folder,
    reverted: &Reverted,
    taken_back: &[Step],
    now: Timestamp,
) -> Result<Prepared> {
    let mut prepared = Prepared::new(action, now);
    let inherited = Inherited::new(live, &reverted.drawn_on);
    let steps: BTreeMap<&str, &Step> = taken_back.iter().map(|step| (step.old_path(), step)).collect();
    let paths: BTreeSet<&String> = live.memory.files().map(|note| &note.path).chain(reverted.files.keys()).collect();
    for path in paths {
        let (known, new) = (live.memory.file(path).map(|note| note.bytes()), reverted.files.get(path));
        if known == new.map(|note| note.bytes()) {
            continue;
        }
        let before = known.map(|known| prepared.current(&live.root.join(path), Some(known))).transpose()?.flatten();
        let step = steps.get(path.as_str());
        let (old, written) = (step.and_then(|step| step.before.as_ref()), step.and_then(|step| step.after.as_ref()));
        let owner = before.as_ref().or(old).and_then(|version| version.owner);
        let is_drawn = reverted.drawn_on.contains_key(path);
        // A mode that the change itself gave the file goes with it. One that was made stricter since does not.
        let is_chosen = before.as_ref().is_some_and(|now| written.is_none_or(|written| written.mode != now.mode));
        let modes = [old.map(|old| old.mode), inherited.mode(path, &[]).filter(|_| is_chosen || is_drawn)];
        let mode = strictest(modes.into_iter().flatten());
        let mode = mode.or(before.as_ref().map(|now| now.mode)).unwrap_or(0o644);
        let after = new.map(|note| {
            let is_old = |old: &&Version| old.digest == note.digest() || (known.is_none() && !is_drawn);
            let modified = old.filter(is_old).map(|old| old.modified).or_else(|| inherited.modified(path));
            let modified = modified.map_or_else(|| SystemTime::try_from(now), Ok)?;
            anyhow::Ok(prepared.version(note.bytes().to_vec(), mode, modified, owner))
        });
        let after = after.transpose()?;
        prepared.add_step(&live.root, Step { path: path.clone(), before, after, respelled_from: None });
    }
    join_respellings(&live.root, &mut prepared.record.steps);
    // Text arrived before it left, and so it does when the order is turned round.
    let order: BTreeMap<&str, usize> = taken_back.iter().rev().map(Step::old_path).zip(0..).collect();
    prepared.record.steps.sort_by_key(|step| (step.after.is_none(), order.get(step.path.as_str()).copied()));
    Ok(prepared)
}

/// Adds the steps for the files of `snapshot` that are not among `notes`, such as images. Those cannot be merged.
pub fn add_other_files(prepared: &mut Prepared, snapshot: &Snapshot, notes: [&Memory; 2], root: &Path) -> Result<()> {
    let is_other = |step: &&Step| notes[0].file(step.old_path()).is_none() && notes[1].file(&step.path).is_none();
    for step in snapshot.record.steps.iter().rev().filter(is_other).filter(|step| !step.has_left_no_trace(root)) {
        let before = prepared.current(&root.join(&step.path), None)?;
        ensure!(
            before.as_ref().map(|now| &now.digest) == step.after.as_ref().map(|written| &written.digest),
            "{} has changed since, and cannot be merged\nNothing was changed. Move it away, and run the command again.",
            step.path
        );
        let old = step
            .before
            .as_ref()
            .map(|old| anyhow::Ok(prepared.version(snapshot.bytes(old)?, old.mode, old.modified, old.owner)));
        let after = old.transpose()?;
        prepared.add_step(root, Step { before, after, ..step.reversed() });
    }
    Ok(())
}
