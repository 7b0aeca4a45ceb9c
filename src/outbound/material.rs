//! The folder as the planner sees it: masked, with each block's lines marked, and with no metadata that it has no use for.

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;

use super::sendable::Sendable;
use super::view::Outbound;
use crate::memory::index::{Item, Role};
use crate::memory::limit::Limit;
use crate::memory::retired::is_archived;
use crate::memory::{INDEX, Note, link, loose_key, path};
use crate::rewrite::Quote;
use crate::rewrite::rejection::Rejection;
use crate::text::{managed, nfc, squash};

/// The model can neither change nor cite the index's link-less lines, so a large mass of them is not worth its cost.
const INDEX_TEXT: usize = 4000;

/// Notes up to this many bytes are kept whole or nearly so, and the size of each block would only cost tokens.
const SIZED: usize = 1200;

/// What a prompt is made from.
pub struct Material<'a> {
    pub folder: Outbound<'a>,
    pub limit: Limit,
    pub instructions: &'a str,
    pub rejections: &'a [Rejection],
    pub passages: &'a [Quote],
}

/// One note or passage, ready to send.
pub struct Part<'a> {
    /// `None` for a passage.
    pub path: Option<&'a str>,
    pub text: Sendable,
}

impl<'a> Material<'a> {
    pub fn boundary(&self) -> Sendable {
        let notes = self.folder.memory.files().flat_map(|note| [note.text.as_str(), &note.path]);
        Sendable::boundary(&notes.chain(self.passages.iter().map(|passage| passage.text.as_str())).collect::<Vec<_>>())
    }

    pub fn wishes(&self) -> Sendable {
        self.folder.mask(self.instructions)
    }

    /// The notes in the order of the index, and then the passages.
    pub fn parts(&self, mark: &Sendable) -> Vec<Part<'a>> {
        let mark: &str = mark;
        let items = self.folder.memory.index_items();
        let mut entries: BTreeMap<&str, (usize, Vec<&Item>)> = BTreeMap::new();
        for (at, item) in items.iter().enumerate().filter(|(_, item)| !self.names_excluded(item)) {
            item.note().into_iter().for_each(|note| entries.entry(note).or_insert((at, Vec::new())).1.push(item));
        }
        let mut notes: Vec<&Note> = self.folder.notes().filter(|note| !is_archived(&note.path)).collect();
        notes.sort_by_key(|note| entries.get(note.path.as_str()).map_or(usize::MAX, |(at, _)| *at));
        let held = self.folder.protection.held_names(self.folder.memory);
        let part = |note: &&'a Note| {
            let own = entries.get(note.path.as_str()).map_or(&[][..], |(_, items)| items);
            let (is_unlisted, is_held) = (!entries.is_empty() && own.is_empty(), held.contains_key(&note.path));
            Part { path: Some(&note.path), text: Sendable(self.note(note, own, is_unlisted, is_held, mark)) }
        };
        let mut parts: Vec<Part> = notes.par_iter().map(part).collect();
        let passage = |passage: &Quote| Part {
            path: None,
            text: Sendable(format!("{mark} {}\n{}\n", passage.label(), self.folder.secrets.mask(&passage.text))),
        };
        parts.extend(self.passages.iter().map(passage));
        parts
    }

    fn note(&self, note: &Note, entries: &[&Item], is_unlisted: bool, is_held: bool, mark: &str) -> String {
        let masked = note.with_text(self.folder.secrets.mask(&note.text));
        let rejected = self.rejections.iter().filter(|rejection| rejection.notes.keys().next() == Some(&note.path));
        let rejected = rejected.filter(|rejection| !rejection.notes.keys().any(|path| self.folder.excludes(path)));
        let size = format!("{} bytes", nfc(masked.body()).len());
        let is_protected = self.folder.protection.of(note).is_some() || !managed::ranges(&note.text).is_empty();
        let flags = [
            masked.kind(),
            masked.modified(),
            Some(&size),
            note.is_cut_by_recall().then_some("too long"),
            (!note.front.repairs().is_empty()).then_some("invalid frontmatter"),
            note.is_retired().then_some("retired"),
            is_protected.then_some("protected"),
            (is_held && !is_protected).then_some("must keep its path"),
            is_unlisted.then_some("unlisted"),
        ];
        let mut text =
            format!("{mark} {} ({})\n", note.path, flags.into_iter().flatten().collect::<Vec<_>>().join(", "));
        let is_useful = |key: &str, value: &str| match key {
            "name" => loose_key(value) != loose_key(&note.path),
            _ => key == "description" || !crate::memory::frontmatter::is_managed(key),
        };
        for field in
            masked.front.fields.iter().filter(|field| !field.value.is_empty() && is_useful(&field.key, &field.value))
        {
            let _ = writeln!(text, "{}: {}", field.key, field.value);
        }
        for (item, entry) in entries.iter().filter_map(|item| Some((item, item.entry()?))) {
            let words = [item.section.as_str(), &entry.title, &entry.hook]
                .into_iter()
                .filter(|words| !words.is_empty() && **words != note.path);
            let _ = writeln!(text, "index: {}", self.folder.secrets.mask(&words.collect::<Vec<_>>().join(" > ")));
        }
        for rejection in rejected {
            let notes: Vec<&str> = rejection.notes.keys().map(String::as_str).collect();
            let _ = writeln!(
                text,
                "rejected by the user, so do not propose it again: {} {}",
                rejection.op,
                notes.join(" ")
            );
        }
        for block in note.blocks() {
            let last = if block.start() == block.end() { String::new() } else { format!("-{}", block.end()) };
            let size = if note.body().len() > SIZED { format!(": {}", note.lines(block).len()) } else { String::new() };
            let _ = writeln!(text, "[{}{last}{size}] {}", block.start(), masked.lines(block));
        }
        nfc(&text).into_owned()
    }

    fn names_excluded(&self, item: &Item) -> bool {
        let leads_there = |link: &link::Link| {
            self.folder
                .excludes(self.folder.memory.resolve(INDEX, link).path().unwrap_or(&path::join("", &link.target)))
        };
        item.text.lines().flat_map(link::scan).any(|link| leads_there(&link))
    }

    /// The lines of the index that are no entries.
    pub fn index_text(&self, mark: &Sendable) -> Sendable {
        let mark: &str = mark;
        let items = self.folder.memory.index_items();
        let texts = items.iter().filter(|item| item.role == Role::Text && !self.names_excluded(item));
        let mut size = 0;
        let shown = texts.map(|item| squash(&self.folder.secrets.mask(&item.text)) + "\n").take_while(|line| {
            size += line.len();
            size <= INDEX_TEXT
        });
        let text: String = shown.collect();
        if text.is_empty() {
            Sendable::default()
        } else {
            Sendable(format!("{mark} lines of the index that are no entries; code keeps them\n{}", nfc(&text)))
        }
    }
}
