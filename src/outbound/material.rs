//! The folder as the planner sees it: masked, with each block's lines marked, and with no metadata that it has no use for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use jiff::Timestamp;
use rayon::prelude::*;

use super::project::ProjectView;
use super::sendable::Sendable;
use super::view::Outbound;
use crate::memory::index::{self, Item, Role};
use crate::memory::limit::Limit;
use crate::memory::recall::Times;
use crate::memory::retired::is_archived;
use crate::memory::{Lines, Note, loose_key, numbers};
use crate::rewrite::Quote;
use crate::rewrite::rejection::Rejection;
use crate::text::markdown::heading;
use crate::text::{managed, nfc, some_of};

/// The index goes in parts of about this many bytes, so that a large one can be planned in groups.
const INDEX_PART: usize = 6000;

/// Notes up to this many bytes are kept whole or nearly so, and the size of each block would only cost tokens.
const SIZED: usize = 1200;

const DAY: &str = "%Y-%m-%d";

/// More missing paths than this tell the model nothing further.
const MISSING_SHOWN: usize = 8;

/// In how many of the conversations each note was opened.
#[derive(Default)]
pub struct Opened {
    pub conversations: usize,
    pub by_note: BTreeMap<String, usize>,
}

/// What a prompt is made from.
pub struct Material<'a> {
    pub folder: Outbound<'a>,
    pub limit: Limit,
    pub now: Timestamp,
    /// When each file was last written.
    pub times: &'a Times,
    pub instructions: &'a str,
    pub rejections: &'a [Rejection],
    /// Of transcripts.
    pub passages: &'a [Quote],
    pub opened: &'a Opened,
    pub project: Option<&'a ProjectView>,
}

/// One note, passage or file of the project, ready to send.
pub struct Part<'a> {
    /// `None` for what is not of the folder.
    pub path: Option<&'a str>,
    pub text: Sendable,
    /// The user typed it in a conversation, so it is worth a call even with no note.
    pub is_the_users: bool,
}

impl<'a> Material<'a> {
    pub fn boundary(&self) -> Sendable {
        let notes = self.folder.memory.files().flat_map(|note| [note.text.as_str(), &note.path]);
        let passages = self.passages.iter().map(|passage| passage.text.as_str());
        let project = self.project.into_iter().flat_map(ProjectView::texts);
        Sendable::boundary(&notes.chain(passages).chain(project).collect::<Vec<_>>())
    }

    pub fn has_transcripts(&self) -> bool {
        !self.passages.is_empty() || self.opened.conversations > 0
    }

    /// Whether some notes are sent only as their index lines.
    pub fn is_partial(&self) -> bool {
        self.unsent().next().is_some()
    }

    fn unsent(&self) -> impl Iterator<Item = &'a Note> {
        self.folder.notes().filter(|note| self.folder.protection.is_unsent(&note.path))
    }

    pub fn today(&self) -> Sendable {
        Sendable(self.now.strftime(DAY).to_string())
    }

    /// The day on which each of `notes` was last written. None if it is the same for all, as after a clone.
    fn days(&self, notes: &[&'a Note]) -> BTreeMap<&'a str, String> {
        let day = |note: &Note| Some(Timestamp::try_from(*self.times.get(&note.path)?).ok()?.strftime(DAY).to_string());
        let days: BTreeMap<&str, String> =
            notes.iter().filter_map(|note| Some((note.path.as_str(), day(note)?))).collect();
        if days.values().min() == days.values().max() { BTreeMap::new() } else { days }
    }

    pub fn wishes(&self) -> Sendable {
        self.folder.mask(self.instructions)
    }

    /// The notes in the order of the index, then the project's files, and then the passages. A note that may be sent
    /// apart from the index goes `with_entries`.
    pub fn parts(&self, mark: &Sendable, with_entries: bool) -> Vec<Part<'a>> {
        let mark: &str = mark;
        let items = self.items();
        let mut entries: BTreeMap<&str, (usize, Vec<&Item>)> = BTreeMap::new();
        for (at, item) in items.iter().enumerate() {
            item.note().into_iter().for_each(|note| entries.entry(note).or_insert((at, Vec::new())).1.push(item));
        }
        let mut notes: Vec<&Note> = self.folder.notes().filter(|note| !is_archived(&note.path)).collect();
        notes.retain(|note| !self.folder.protection.is_unsent(&note.path));
        notes.sort_by_key(|note| entries.get(note.path.as_str()).map_or(usize::MAX, |(at, _)| *at));
        self.folder.memory.scan_links();
        let listed = self.folder.memory.reach(entries.keys().copied());
        let held = self.folder.protection.held_names(self.folder.memory);
        let days = self.days(&notes);
        let part = |note: &&'a Note| {
            let own = entries.get(note.path.as_str()).map_or(&[][..], |(_, items)| items);
            let is_listed = entries.is_empty() || listed.contains_key(note.path.as_str());
            let (is_unlisted, is_held) = (!is_listed, held.contains_key(&note.path));
            Part {
                path: Some(&note.path),
                is_the_users: false,
                text: Sendable(self.note(
                    note,
                    if with_entries { own } else { &[] },
                    is_unlisted,
                    is_held,
                    days.get(note.path.as_str()),
                    mark,
                )),
            }
        };
        let mut parts: Vec<Part> = notes.par_iter().map(part).collect();
        let files = self.project.into_iter().flat_map(|project| project.parts(mark));
        parts.extend(files.map(|text| Part { path: None, text, is_the_users: false }));
        let passage = |passage: &Quote| Part {
            path: None,
            is_the_users: !passage.is_the_assistants(),
            text: Sendable(format!("{mark} {}\n{}\n", passage.label(), self.folder.secrets.mask(&passage.text))),
        };
        parts.extend(self.passages.iter().map(passage));
        parts
    }

    fn note(
        &self,
        note: &Note,
        entries: &[&Item],
        is_unlisted: bool,
        is_held: bool,
        day: Option<&String>,
        mark: &str,
    ) -> String {
        let masked = self.folder.shown(note);
        let rejected = self.rejections.iter().filter(|rejection| rejection.notes.keys().next() == Some(&note.path));
        let rejected = rejected.filter(|rejection| !rejection.notes.keys().any(|path| self.folder.excludes(path)));
        let size = format!("{} bytes", nfc(masked.body()).len());
        let is_protected = self.folder.protection.of(note).is_some() || !managed::ranges(&note.text).is_empty();
        let Opened { conversations, by_note } = self.opened;
        let opened = format!("opened in {} of {conversations}", by_note.get(&note.path).unwrap_or(&0));
        let date = masked.date().or(day.map(|day| format!("file of {day}")));
        let flags = [
            masked.kind(),
            date.as_deref(),
            Some(&size),
            // A sub-index is opened from the index, and so is read whole.
            (note.is_cut_by_recall() && !index::is_list(self.folder.memory, note)).then_some("too long"),
            (!note.front.repairs().is_empty()).then_some("invalid frontmatter"),
            note.is_retired().then_some("retired"),
            is_protected.then_some("protected"),
            (is_held && !is_protected).then_some("must keep its path"),
            is_unlisted.then_some("unlisted"),
            (*conversations > 0).then_some(&opened),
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
        let missing = self.project.and_then(|project| project.missing.get(&note.path)).into_iter().flatten();
        // What looks like a path may be a piece of a secret.
        let missing: Vec<&String> = missing.filter(|path| masked.text.contains(*path)).collect();
        if !missing.is_empty() {
            let _ = writeln!(text, "not in the project: {}", some_of(&missing, MISSING_SHOWN));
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
        note.blocks().iter().for_each(|block| text += &marked(&masked, block));
        nfc(&text).into_owned()
    }

    /// The items of the index that may be sent.
    fn items(&self) -> Vec<Item> {
        let hidden = self.folder.memory.index.as_ref().map(|index| self.folder.hidden_lines(index)).unwrap_or_default();
        let mut items = self.folder.memory.index_items();
        items.retain(|item| !hidden.contains(item.lines.start()));
        items
    }

    /// Whether the index holds text of its own that a plan has yet to see.
    pub fn has_index_text(&self) -> bool {
        let is_new = self.folder.memory.index.iter().any(|index| !self.folder.protection.is_unsent(&index.path));
        is_new && self.items().iter().any(|item| item.role == Role::Text)
    }

    /// All of the index, in parts that end between sections where they can. Each comes with whether it has text of its own.
    pub fn index_parts(&self, mark: &Sendable) -> Vec<(Part<'a>, bool)> {
        let Some(index) = &self.folder.memory.index else { return Vec::new() };
        let (masked, labels, mark) = (self.folder.shown(index), index.labels(), &**mark);
        let prose: BTreeSet<usize> =
            self.items().into_iter().filter(|item| item.role == Role::Text).flat_map(|item| item.lines).collect();
        let protected = if self.folder.protection.of(index).is_some() { ", protected" } else { "" };
        let mut parts: Vec<(String, bool)> = Vec::new();
        for (at, block) in index.blocks().iter().enumerate().filter(|(_, block)| !masked.lines(block).trim().is_empty())
        {
            let room = if heading(index.block(at)).is_some() { INDEX_PART } else { 2 * INDEX_PART };
            if parts.last().is_none_or(|(text, _)| text.len() > room) {
                let over: String = labels[at].iter().map(|label| marked(&masked, &index.blocks()[*label])).collect();
                parts.push((
                    format!("{mark} {} (the index, from line {}{protected})\n{over}", index.path, block.start()),
                    false,
                ));
            }
            if let Some((text, has_prose)) = parts.last_mut() {
                *text += &marked(&masked, block);
                *has_prose |= prose.range(block.clone()).next().is_some();
            }
        }
        let part = |text: String| Part {
            path: Some(&index.path),
            is_the_users: false,
            text: Sendable(nfc(&text).into_owned()),
        };
        parts.into_iter().map(|(text, has_prose)| (part(text), has_prose)).collect()
    }

    /// The notes that are not sent in full, each by its description, and a sub-index with its entries. Those of the index
    /// come too for a call that is `without_index`.
    pub fn other_notes(&self, mark: &Sendable, without_index: bool) -> Sendable {
        let mut lines = String::new();
        for note in self.unsent() {
            let _ = writeln!(lines, "{}: {}", note.path, self.folder.secrets.mask(note.description()));
            if index::is_list(self.folder.memory, note) {
                lines += &self.entries_of_unsent(note);
            }
        }
        if let Some(index) = self.folder.memory.index.as_ref().filter(|_| without_index && self.is_partial()) {
            let _ = write!(lines, "{}:\n{}", index.path, self.entries_of_unsent(index));
        }
        if lines.is_empty() {
            return Sendable::default();
        }
        Sendable(format!("{} the other notes, which stay as they are\n{}", &**mark, nfc(&lines)))
    }

    /// The items of `list` that lead to a note which is not sent in full, indented.
    fn entries_of_unsent(&self, list: &Note) -> String {
        let (memory, shown) = (self.folder.memory, self.folder.shown(list));
        let is_unsent = |path: &str| self.folder.protection.is_unsent(path);
        let links = list.links().iter().filter(|link| memory.resolve(&list.path, link).path().is_some_and(is_unsent));
        let leading: BTreeSet<usize> = links.map(|link| link.line).collect();
        let mut text = String::new();
        for item in index::parse(memory, list) {
            if item.note().is_some_and(is_unsent) || leading.range(item.lines.clone()).next().is_some() {
                for line in shown.lines(&item.lines).lines().filter(|line| !line.trim().is_empty()) {
                    let _ = writeln!(text, "  {line}");
                }
            }
        }
        text
    }
}

/// A block after its lines, and in a longer file its size. Nothing if it is not to be sent.
fn marked(file: &Note, block: &Lines) -> String {
    let text = file.lines(block);
    let size = if file.body().len() > SIZED { format!(": {}", text.len()) } else { String::new() };
    if text.trim().is_empty() { String::new() } else { format!("[{}{size}] {text}\n", numbers(block)) }
}
