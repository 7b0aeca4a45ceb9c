//! What a new or changed note takes from the notes that it was made from: their strictest mode, and their age.
//!
//! Claude Code takes a note's age, and which notes it offers, from the modification time. Moving old text does not
//! make it any more current, so that time must not become now.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::time::{Duration, SystemTime};

use super::folder::Folder;
use crate::memory::path;
use crate::memory::retired::is_archived;
use crate::platform;
use crate::rewrite::Origins;

/// Sync and backup tools skip a file whose time is the same, and FAT counts in steps of two seconds.
const NOTICEABLE: Duration = Duration::from_secs(2);

pub struct Inherited<'a> {
    folder: &'a Folder,
    origins: &'a Origins,
    /// Files and folders.
    entries: BTreeMap<&'a str, &'a Metadata>,
    /// Of the notes outside the archive.
    oldest: Option<SystemTime>,
}

impl<'a> Inherited<'a> {
    pub fn new(folder: &'a Folder, origins: &'a Origins) -> Self {
        let entries = folder.entries.iter().map(|entry| (entry.name.as_str(), &entry.metadata)).collect();
        let notes = folder
            .entries
            .iter()
            .filter(|entry| folder.memory.file(&entry.name).is_some() && !is_archived(&entry.name));
        Self { folder, origins, entries, oldest: notes.filter_map(|entry| entry.metadata.modified().ok()).min() }
    }

    fn file(&self, path: &str) -> Option<(&'a str, &'a Metadata)> {
        self.entries.get_key_value(path).map(|(path, file)| (*path, *file)).filter(|(_, file)| file.is_file())
    }

    /// The file at `path` itself, if there is one, and those that its text comes from. A new file that is made from no
    /// note, such as a page, holds lines of the index.
    fn sources(&self, path: &str) -> Vec<(&'a str, &'a Metadata)> {
        let others = self.origins.get(path).into_iter().flatten().map(String::as_str);
        let sources: Vec<_> = [path].into_iter().chain(others).filter_map(|source| self.file(source)).collect();
        match &self.folder.memory.index {
            Some(index) if sources.is_empty() => Vec::from_iter(self.file(&index.path)),
            _ => sources,
        }
    }

    /// Whoever cannot enter a folder above a source cannot read that source either.
    pub fn mode(&self, path: &str, drawn_on: &[String]) -> Option<u32> {
        let as_reached = |(source, file): (&str, &Metadata)| {
            let left = path::folders(source).filter(|folder| path::folders(path).all(|own| own != *folder));
            let modes = left.filter_map(|folder| self.entries.get(folder)).map(|folder| platform::mode(folder));
            modes.fold(platform::mode(file), |mode, folder| mode & !closed(folder, 0o011))
        };
        let of_sources = strictest(self.sources(path).into_iter().map(as_reached))?;
        let others = drawn_on.iter().filter_map(|other| self.file(other)).map(as_reached);
        Some(others.fold(of_sources, |mode, other| mode & !closed(other, 0o044)))
    }

    /// `None` for the index, which is as of now.
    pub fn modified(&self, path: &str) -> Option<SystemTime> {
        if path.eq_ignore_ascii_case(crate::memory::INDEX) {
            return None;
        }
        let newest = self.sources(path).into_iter().filter_map(|(_, source)| source.modified().ok()).max()?;
        if !is_archived(path) {
            return newest.checked_add(NOTICEABLE);
        }
        // Recall offers only the newest files, so history is older than every note, and yet not as old as it was.
        let own = self.file(path).and_then(|(_, own)| own.modified().ok());
        own.into_iter()
            .chain(self.oldest)
            .min()
            .unwrap_or(newest)
            .checked_sub(NOTICEABLE)
            .max(Some(SystemTime::UNIX_EPOCH))
    }
}

/// The first of `modes`, less what any other denies the group or others.
pub fn strictest(modes: impl IntoIterator<Item = u32>) -> Option<u32> {
    modes.into_iter().reduce(|a, b| a & (b | 0o700))
}

/// All bits of the group, or of others, if `mode` does not give them that `right`.
fn closed(mode: u32, right: u32) -> u32 {
    [0o070, 0o007].into_iter().filter(|class| cfg!(unix) && mode & right & class == 0).sum()
}
