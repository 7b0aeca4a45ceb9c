//! A folder as a model may see it.

use super::sendable::Sendable;
use crate::memory::limit::Limit;
use crate::memory::link::{self, Kind, Link};
use crate::memory::protection::Protection;
use crate::memory::{INDEX, Memory, Note};
use crate::secrets::Secrets;
use crate::text::squash;

/// A note whose text went to more notes than this is judged by the first ones, which keeps a request small.
const MOST_HOMES: usize = 3;

#[derive(Clone, Copy)]
pub struct Outbound<'a> {
    pub(super) memory: &'a Memory,
    pub(super) secrets: &'a Secrets,
    pub(super) protection: &'a Protection,
}

/// A note whose words changed, and what it became.
pub struct Revision {
    /// Masked, with its lines where they were.
    pub original: Note,
    pub original_body: Sendable,
    pub rewritten: Sendable,
}

impl<'a> Outbound<'a> {
    pub fn new(memory: &'a Memory, secrets: &'a Secrets, protection: &'a Protection) -> Self {
        Self { memory, secrets, protection }
    }

    /// The whole folder, for choosing and counting. Its text is not [`Sendable`].
    pub fn memory(&self) -> &'a Memory {
        self.memory
    }

    pub fn excludes(&self, path: &str) -> bool {
        self.protection.excludes(path)
    }

    /// The notes that are not excluded.
    pub fn notes(&self) -> impl Iterator<Item = &'a Note> {
        self.memory.notes.values().map(AsRef::as_ref).filter(|note| !self.excludes(&note.path))
    }

    pub(super) fn mask(&self, text: &str) -> Sendable {
        Sendable(self.secrets.mask(text))
    }

    /// Text that stands in, or was drawn from, the file at `path`. `None` if that is excluded.
    pub fn drawn_from(&self, path: &str, text: &str) -> Option<Sendable> {
        (!self.excludes(path)).then(|| self.mask(text))
    }

    /// Words of a conversation, which belong to no note.
    pub fn spoken(&self, text: &str) -> Sendable {
        self.mask(text)
    }

    /// The paths of the notes, one a line.
    pub fn listing(&self) -> Sendable {
        Sendable(self.notes().map(|note| note.path.as_str()).collect::<Vec<_>>().join("\n"))
    }

    /// As much of the index as Claude Code would load.
    pub fn loaded_index(&self, limit: Limit) -> Sendable {
        let loaded = self.memory.index.as_ref().map(|index| limit.load(&index.decoded()).text);
        self.index_lines(&loaded.unwrap_or_default())
    }

    /// The note or index with this path, or with this name as a link would give it.
    pub fn file(&self, name: &str) -> Option<Sendable> {
        let link = Link::new(Kind::Value, name.trim_matches(['[', ']']), 0..0);
        let linked = || self.memory.file(self.memory.resolve(INDEX, &link).path()?);
        let file = self.memory.find(name).or_else(linked).filter(|file| !self.excludes(&file.path))?;
        let is_note = self.memory.notes.contains_key(&file.path);
        Some(if is_note { self.mask(&file.text) } else { self.index_lines(&file.text) })
    }

    /// An entry tells what its note is about, so it is excluded with the note.
    fn index_lines(&self, text: &str) -> Sendable {
        let is_excluded = |link: &Link| self.memory.resolve(INDEX, link).path().is_some_and(|path| self.excludes(path));
        let lines: Vec<&str> = text.lines().filter(|line| !link::scan(line).iter().any(is_excluded)).collect();
        self.mask(&lines.join("\n"))
    }

    /// The note at `path` beside its `homes` in `after`. `None` if it is excluded, or if one of them holds it whole.
    pub fn revision(&self, path: &str, after: &Outbound, homes: &[String]) -> Option<Revision> {
        let old = self.note(path)?;
        let homes: Vec<&Note> = homes.iter().filter_map(|home| after.note(home)).take(MOST_HOMES).collect();
        let old_words = self.words(old);
        if homes.is_empty() || homes.iter().any(|home| after.words(home).contains(&old_words)) {
            return None;
        }
        let original = old.with_text(self.secrets.mask(&old.text));
        Some(Revision {
            original_body: Sendable(original.body().to_owned()),
            rewritten: Sendable(homes.iter().map(|home| after.secrets.mask(home.body()) + "\n").collect()),
            original,
        })
    }

    fn note(&self, path: &str) -> Option<&'a Note> {
        let note = self.memory.notes.get(&self.memory.find(path)?.path)?;
        (!self.excludes(path)).then_some(note.as_ref())
    }

    fn words(&self, note: &Note) -> String {
        squash(&self.memory.prose(&note.path, note.body()))
    }
}
