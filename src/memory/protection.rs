//! Which notes must not be changed, and which must not be sent.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet};

use super::{Memory, Note, Target, loose_key, path};
use crate::text::nfc;

#[derive(Default)]
pub struct Protection {
    pinned: GlobSet,
    excluded: GlobSet,
}

fn compile(patterns: &[String]) -> Result<GlobSet> {
    let glob = |pattern: &String| {
        let plain = nfc(pattern.trim_start_matches("./").trim_end_matches('/'));
        let glob = GlobBuilder::new(&plain).case_insensitive(true).build();
        glob.with_context(|| format!("`{pattern}` is not a valid glob; write it like 'private/*.md'"))
    };
    Ok(GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>>>()?)?)
}

/// A glob may name the path, the file name or a folder above: matching too much is the safe mistake.
fn matches(globs: &GlobSet, path: &str) -> bool {
    if globs.is_empty() {
        return false;
    }
    let path = nfc(path);
    let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
    folders.chain([&*path, path::without_extension(&path)]).chain(path.split('/')).any(|name| globs.is_match(name))
}

impl Protection {
    pub fn new(pin: &[String], exclude: &[String]) -> Result<Self> {
        Ok(Self { pinned: compile(pin)?, excluded: compile(exclude)? })
    }

    pub fn excludes(&self, path: &str) -> bool {
        matches(&self.excluded, path)
    }

    /// Why a path is protected, whatever is in it.
    pub fn of_path(&self, path: &str) -> Option<&'static str> {
        let top = path.split_once('/').map_or(String::new(), |(top, _)| top.to_lowercase());
        match top.as_str() {
            _ if self.excludes(path) => Some("excluded"),
            _ if matches(&self.pinned, path) => Some("pinned"),
            "team" => Some("in team/"),
            "logs" => Some("in logs/"),
            _ => None,
        }
    }

    pub fn of(&self, note: &Note) -> Option<&'static str> {
        let flag = note.front.get("pinned").and_then(|value| value.split_whitespace().next());
        let is_pinned = flag.is_some_and(|value| ["true", "yes"].iter().any(|yes| value.eq_ignore_ascii_case(yes)));
        self.of_path(&note.path).or(is_pinned.then_some("pinned"))
    }

    /// What the links of protected files rely on, with the file that holds each link: the path of each note that they
    /// reach, which must not move, and the [`loose_key`] of each name that they use, which no new note may take.
    pub fn held_names<'a>(&self, memory: &'a Memory) -> BTreeMap<String, &'a str> {
        let protected = memory.notes.values().filter(|note| self.of(note).is_some());
        let mut held = BTreeMap::new();
        for note in protected.chain(&memory.unread) {
            for link in note.links() {
                let paths = match memory.resolve(&note.path, link) {
                    Target::Exact(path) | Target::Loose(path) => vec![path.to_owned()],
                    Target::Ambiguous(paths) => paths.to_vec(),
                    _ => continue,
                };
                held.extend(paths.into_iter().chain([loose_key(&link.target)]).map(|name| (name, note.path.as_str())));
            }
        }
        held
    }
}
