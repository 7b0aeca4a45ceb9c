//! Which notes must not be changed, and which must not be sent.

pub mod glob;
mod pin;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Memory, Note, Target, loose_key};
use glob::Globs;

#[derive(Default)]
pub struct Protection {
    pinned: Globs,
    excluded: Globs,
    unsent: BTreeSet<String>,
}

impl Protection {
    pub fn new(pin: &[String], exclude: &[String]) -> Result<Self> {
        Ok(Self { pinned: Globs::new(pin)?, excluded: Globs::new(exclude)?, unsent: BTreeSet::new() })
    }

    pub fn with_unsent(self, unsent: BTreeSet<String>) -> Self {
        Self { unsent, ..self }
    }

    /// Whether the planner gets only the note's index line. The plan may then not touch it, but its links still follow.
    pub fn is_unsent(&self, path: &str) -> bool {
        self.unsent.contains(path)
    }

    pub fn excludes(&self, path: &str) -> bool {
        self.excluded.matches(path)
    }

    /// Why a path is protected, whatever is in it.
    pub fn of_path(&self, path: &str) -> Option<&'static str> {
        let top = path.split_once('/').map_or(String::new(), |(top, _)| top.to_lowercase());
        match top.as_str() {
            _ if self.excludes(path) => Some("excluded"),
            _ if self.pinned.matches(path) => Some("pinned"),
            "team" => Some("in team/"),
            "logs" => Some("in logs/"),
            _ => None,
        }
    }

    pub fn of(&self, note: &Note) -> Option<&'static str> {
        self.of_path(&note.path).or_else(|| pin::is_in(&note.text).then_some("pinned"))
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
