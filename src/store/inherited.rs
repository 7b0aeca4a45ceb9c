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

    /// A new file that is made from no note, such as a page, holds lines of the index.
    fn sources_or_index(&self, path: &str) -> Vec<&'a Metadata> {
        match (self.sources(path), &self.folder.memory.index) {
            (sources, Some(index)) if sources.is_empty() => self.sources(&index.path),
            (sources, _) => sources,
        }
    }

    pub fn mode(&self, path: &str) -> Option<u32> {
        self.sources_or_index(path).into_iter().map(platform::mode).reduce(|a, b| a & (b | 0o700))
    }

    /// `None` for the index, which is as of now.
    pub fn modified(&self, path: &str) -> Option<SystemTime> {
        if path.eq_ignore_ascii_case(crate::memory::INDEX) {
            return None;
        }
        let newest = self.sources_or_index(path).into_iter().filter_map(|source| source.modified().ok()).max()?;
        if !is_archived(path) {
            return newest.checked_add(NOTICEABLE);
        }
        // History should not be offered ahead of the note that replaced it.
        let noticeable = self.files.get(path).and_then(|own| own.modified().ok()?.checked_add(NOTICEABLE));
        noticeable.max(Some(newest))
    }
}
