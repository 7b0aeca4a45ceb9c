//! Which notes an operation may change or take away, and which paths it may write.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::Context;
use super::reasons::Refusal;
use crate::memory::link::{self, Kind, Link};
use crate::memory::retired::is_archived;
use crate::memory::{Carried, INDEX, Note, Target, loose_key, path};
use crate::text::{fold, managed};

/// In characters, of a name that is made from a heading.
const LONGEST_NAME: usize = 48;
const MOST_NAMESAKES: usize = 1000;

pub struct Paths<'a> {
    context: &'a Context<'a>,
    /// The paths and names that the links of protected files rely on, each with such a file.
    relied_on: BTreeMap<String, &'a str>,
    /// The folders of the plan's targets, folded, each as the first of them spells it.
    planned_folders: BTreeMap<String, &'a str>,
}

impl<'a> Paths<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let before = context.before;
        let mut planned_folders = BTreeMap::new();
        for folder in context.planned().flat_map(path::folders) {
            planned_folders.entry(fold(folder)).or_insert(folder);
        }
        Self { context, relied_on: context.protection.held_names(before), planned_folders }
    }

    pub fn changeable(&self, path: &str) -> Result<Arc<Note>, Refusal> {
        let before = self.context.before;
        let note = match self.context.file(path) {
            Some(note) => note,
            _ if before.carried.contains_key(path) => {
                return Err(Refusal::Protected { note: path.into(), why: "carried over unread" });
            }
            _ => return Err(Refusal::NoNote(path.into())),
        };
        match self.context.protection.of(note) {
            Some(why) => Err(Refusal::Protected { note: note.path.clone(), why }),
            None if self.context.is_index(&note.path) => Ok(note.clone()),
            None if is_archived(&note.path) => Err(Refusal::Retired(note.path.clone())),
            None if !managed::ranges(&note.text).is_empty() => {
                Err(Refusal::Protected { note: note.path.clone(), why: "another tool maintains a block of it" })
            }
            None if self.context.protection.is_unsent(&note.path) => Err(Refusal::Unsent(note.path.clone())),
            None => Ok(note.clone()),
        }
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
        if self.context.file(written).is_some_and(|file| self.context.is_index(&file.path)) {
            return Err(Refusal::ChangesIndex);
        }
        let is_source = |note: &&Arc<Note>| sources.iter().any(|source| source.path == note.path);
        if let Some(own) = self.context.before.find(written).filter(is_source) {
            return Ok(own.path.clone());
        }
        let target = path::trimmed(written).to_owned();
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

    /// A free path beside the file `near`, for a note that code names after a `heading`.
    pub fn named_after(&self, heading: &str, near: &str, is_taken: impl Fn(&str) -> bool) -> Option<String> {
        let before = self.context.before;
        let has_underscores = before.notes.keys().filter(|path| path.contains('_')).count() * 2 > before.notes.len();
        let gap = if has_underscores { '_' } else { '-' };
        let base = path::join(near, &slug(heading, gap));
        let is_free = |path: &String| {
            let name = Link::new(Kind::Wiki, path::stem(path), 0..0);
            !is_taken(path)
                && !self.context.is_planned(path)
                && before.resolve(near, &name) == Target::Missing
                && self.target(path, &[]).is_ok()
        };
        path::numbered(&base, gap).take(MOST_NAMESAKES).find(is_free)
    }

    /// What a file system that ignores letter case could take `target`, or a folder above it, to be.
    fn collision(&self, target: &str) -> Option<&'a str> {
        let is_folder = |path: &str| self.context.before.carried.get(path) == Some(&Carried::Folder);
        let new_folders = || path::folders(target).filter(|folder| !is_folder(folder));
        let on_disk = new_folders().chain([target]).find_map(|path| self.context.on_disk(path));
        let respelled =
            |folder: &str| self.planned_folders.get(&fold(folder)).copied().filter(|first| *first != folder);
        let other = on_disk.or_else(|| new_folders().find_map(respelled));
        other.or(target.eq_ignore_ascii_case(INDEX).then_some(INDEX))
    }
}

/// "Watering the beds (2026)" -> "watering-the-beds-2026"
fn slug(heading: &str, gap: char) -> String {
    let (words, mut slug) = (fold(&link::unlinked(heading)), String::new());
    for word in words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if !slug.is_empty() && slug.chars().count() + word.chars().count() >= LONGEST_NAME {
            break;
        }
        slug.extend((!slug.is_empty()).then_some(gap));
        slug.extend(word.chars().take(LONGEST_NAME));
    }
    if slug.is_empty() { "section".into() } else { slug }
}
