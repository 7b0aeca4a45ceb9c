//! What a new or changed note takes from the notes that it was made from: their strictest mode, and their age.
//!
//! Claude Code takes a note's age, and which notes it offers, from the modification time. Moving old text does not
//! make it any more current, so that time must not become now.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::time::{Duration, SystemTime};

use super::folder::Folder;
use crate::memory::retired::is_archived;
use crate::platform;
use crate::rewrite::Origins;

/// Sync and backup tools skip a file whose time is the same, and FAT counts in steps of two seconds.
const NOTICEABLE: Duration = Duration::from_secs(2);

pub struct Inherited<'a> {
    folder: &'a Folder,
    origins: &'a Origins,
    files: BTreeMap<&'a str, &'a Metadata>,
}

impl<'a> Inherited<'a> {
    pub fn new(folder: &'a Folder, origins: &'a Origins) -> Self {
        let files = folder.entries.iter().filter(|entry| entry.metadata.is_file());
        Self { folder, origins, files: files.map(|entry| (entry.name.as_str(), &entry.metadata)).collect() }
    }

    /// The file at `path` itself, if there is one, and those that its text comes from.
    fn sources(&self, path: &str) -> Vec<&'a Metadata> {
        let others = self.origins.get(path).into_iter().flatten().map(String::as_str);
        [path].into_iter().chain(others).filter_map(|source| self.files.get(source).copied()).collect()
    }

    /// A page of the index has the index's.
    pub fn mode(&self, path: &str) -> Option<u32> {
        let strictest = |path: &str| self.sources(path).into_iter().map(platform::mode).reduce(|a, b| a & (b | 0o700));
        strictest(path).or_else(|| strictest(&self.folder.memory.index.as_ref()?.path))
    }

    /// `None` for the index and for new pages, which are as of now.
    pub fn modified(&self, path: &str) -> Option<SystemTime> {
        if path.eq_ignore_ascii_case(crate::memory::INDEX) {
            return None;
        }
        let newest = self.sources(path).into_iter().filter_map(|source| source.modified().ok()).max()?;
        let is_new_history = is_archived(path) && !self.files.contains_key(path);
        newest.checked_add(if is_new_history { Duration::ZERO } else { NOTICEABLE })
    }
}
