//! Which notes an operation may change or take away, and which paths it may write.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::memory::retired::is_archived;
use crate::memory::{Carried, INDEX, Note, loose_key, path};
use crate::rewrite::context::Context;
use crate::rewrite::reasons::Refusal;
use crate::text::{fold, managed};

pub struct Paths<'a> {
    context: &'a Context<'a>,
    /// The paths and names that the links of protected files rely on, each with such a file.
    relied_on: BTreeMap<String, &'a str>,
    /// Every path in the folder, folded.
    taken: BTreeMap<String, &'a str>,
    /// The folders of the plan's targets, folded, each as the first of them spells it.
    planned_folders: BTreeMap<String, &'a str>,
}

impl<'a> Paths<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let before = context.before;
        let paths = before.files().map(|note| &note.path).chain(before.carried.keys());
        let taken = paths.map(|path| (fold(path), path.as_str())).collect();
        let mut planned_folders = BTreeMap::new();
        for folder in context.planned().flat_map(path::folders) {
            planned_folders.entry(fold(folder)).or_insert(folder);
        }
        Self { context, relied_on: context.protection.held_names(before), taken, planned_folders }
    }

    pub fn changeable(&self, path: &str) -> Result<Arc<Note>, Refusal> {
        let before = self.context.before;
        let note = match before.find(path) {
            _ if path.trim().eq_ignore_ascii_case(INDEX) => return Err(Refusal::ChangesIndex),
            Some(note) if before.notes.contains_key(&note.path) => note,
            _ if before.carried.contains_key(path) => {
                return Err(Refusal::Protected { note: path.into(), why: "carried over unread" });
            }
            _ => return Err(Refusal::NoNote(path.into())),
        };
        match self.context.protection.of(note) {
            Some(why) => Err(Refusal::Protected { note: note.path.clone(), why }),
            None if is_archived(&note.path) => Err(Refusal::Retired(note.path.clone())),
            None if !managed::ranges(&note.text).is_empty() => {
                Err(Refusal::Protected { note: note.path.clone(), why: "another tool maintains a block of it" })
            }
            None => self.ensure_sent(&note.path).map(|()| note.clone()),
        }
    }

    pub fn ensure_sent(&self, note: &str) -> Result<(), Refusal> {
        if self.context.protection.is_unsent(note) { Err(Refusal::Unsent(note.into())) } else { Ok(()) }
    }

    pub fn ensure_removable(&self, note: &str) -> Result<(), Refusal> {
        let Some(&linker) = self.relied_on.get(note) else { return Ok(()) };
        let (before, note) = (self.context.before, note.to_owned());
        Err(match before.carried.get(linker) {
            Some(Carried::Symlink) => Refusal::Held { note, by: format!("{linker} is a symlink to it") },
            None if before.file(linker).is_none() => {
                Refusal::Held { note, by: format!("{linker} imports or links it") }
            }
            _ => Refusal::BreaksProtectedLink { linker: linker.into(), note },
        })
    }

    /// The path that an operation on `sources` may write: one of theirs, or a free and plain one.
    pub fn target(&self, written: &str, sources: &[Arc<Note>]) -> Result<String, Refusal> {
        let is_source = |note: &&Arc<Note>| sources.iter().any(|source| source.path == note.path);
        if let Some(own) = self.context.before.find(written).filter(is_source) {
            return Ok(own.path.clone());
        }
        let target = written.trim().trim_start_matches("./").to_owned();
        if !path::is_plain(&target) {
            return Err(Refusal::OddTarget(written.into()));
        }
        if let Some(other) = self.collision(&target) {
            return Err(Refusal::TargetTaken { target, other: other.into() });
        }
        if path::parent(&target).split('/').any(path::is_markdown) {
            return Err(Refusal::TargetInsideNote(target));
        }
        if is_archived(&target) {
            return Err(Refusal::TargetArchived(target));
        }
        if let Some(why) = self.context.protection.of_path(&target) {
            return Err(Refusal::TargetProtected { target, why });
        }
        match self.relied_on.get(&loose_key(&target)) {
            Some(linker) => Err(Refusal::CapturesProtectedLink { linker: linker.to_string(), target }),
            None => Ok(target),
        }
    }

    /// What a file system that ignores letter case could take `target`, or a folder above it, to be.
    fn collision(&self, target: &str) -> Option<&'a str> {
        let is_folder = |path: &str| self.context.before.carried.get(path) == Some(&Carried::Folder);
        let new_folders = || path::folders(target).filter(|folder| !is_folder(folder));
        let on_disk = new_folders().chain([target]).find_map(|path| self.taken.get(&fold(path)).copied());
        let respelled =
            |folder: &str| self.planned_folders.get(&fold(folder)).copied().filter(|first| *first != folder);
        let other = on_disk.or_else(|| new_folders().find_map(respelled));
        other.or(target.eq_ignore_ascii_case(INDEX).then_some(INDEX))
    }
}
