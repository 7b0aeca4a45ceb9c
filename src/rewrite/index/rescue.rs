//! Keeps what only a replaced line of the index said.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::arrange;
use super::entries::{Lister, own_note};
use crate::facts::{self, Known};
use crate::memory::index::{Entry, Item, Role};
use crate::memory::{INDEX, Note, path};
use crate::rewrite::archive::list;
use crate::rewrite::draft::{Draft, Line};
use crate::rewrite::links;
use crate::rewrite::outcome::{Change, Effect};
use crate::rewrite::rules::loss;

const FROM_INDEX: &str = "From the index: ";

pub struct Rescued<'a> {
    lister: &'a Lister<'a>,
    /// Paragraphs to add to notes.
    pub additions: BTreeMap<String, Vec<String>>,
}

impl<'a> Rescued<'a> {
    pub fn new(lister: &'a Lister<'a>) -> Self {
        Self { lister, additions: BTreeMap::new() }
    }

    /// An old heading that is gone, and held an exact fact, moves into the notes that stood under it, or stays as a line.
    pub fn headings(&mut self, items: &mut Vec<Item>, changes: &mut Vec<Change>) {
        let context = self.lister.context;
        let present: BTreeSet<&str> =
            items.iter().filter(|item| item.role == Role::Heading).map(|item| item.section.as_str()).collect();
        let gone =
            context.items.iter().filter(|old| old.role == Role::Heading && !present.contains(old.section.as_str()));
        let mut rescued = Vec::new();
        for old in gone.filter(|old| !facts::extract(&old.section).is_empty()) {
            let notes = context.items.iter().filter(|item| item.section == old.section).filter_map(Item::note);
            let notes = notes.filter_map(|note| self.lister.after.notes.get(self.lister.set.destination(note)));
            let notes: BTreeMap<&String, &Arc<Note>> = notes
                .filter(|note| context.protection.of(note).is_none() && !note.is_retired())
                .map(|note| (&note.path, note))
                .collect();
            let mut known = Known::of(&arrange::render(items));
            notes.values().copied().chain(list::find(self.lister.after)).for_each(|note| known.add(&note.text));
            if !known.lacks(&context.before.prose(INDEX, &old.section)).is_empty() {
                let words = self.lister.relinker.index_text(&old.section);
                rescued.extend(notes.is_empty().then(|| Item::new(Role::Text, format!("- {words}"), "")));
                for path in notes.into_keys() {
                    changes.push(
                        Change::new(Effect::Moved, format!("only an old heading said this, so it moved into {path}"))
                            .to(&words),
                    );
                    self.additions.entry(path.clone()).or_default().push(words.clone());
                }
            }
        }
        arrange::insert(items, rescued);
    }

    /// A fact that lived only in an old title or hook moves into the note, with its whole phrase.
    pub fn hooks(&mut self, items: &[Item], changes: &mut Vec<Change>) {
        let (context, set) = (self.lister.context, self.lister.set);
        let mut current: BTreeMap<&str, String> = BTreeMap::new();
        for (note, item) in items.iter().filter_map(|item| Some((item.note()?, item))) {
            current.entry(note).or_default().extend([&item.text, "\n"]);
        }
        let mut by_note: BTreeMap<&str, Vec<(&str, &Entry)>> = BTreeMap::new();
        for (old, entry) in context.items.iter().filter_map(|item| Some((own_note(item)?, item.entry()?))) {
            if !self.lister.is_on_list(old) {
                by_note.entry(set.destination(old)).or_default().push((old, entry));
            }
        }
        let rescue = |path: &str, entries: &[(&str, &Entry)]| {
            let now = current.get(path).map_or("", String::as_str);
            let is_gone = |entry: &Entry| !now.contains(&entry.hook) || !now.contains(&entry.title);
            let Some(note) = self.lister.after.notes.get(path).filter(|note| context.protection.of(note).is_none())
            else {
                return Vec::new();
            };
            let mut rescued: Vec<String> = Vec::new();
            for (old, entry) in entries.iter().filter(|(_, entry)| is_gone(entry)) {
                let mut known = Known::of(&note.text);
                known.add(now);
                let added = self.additions.get(path).into_iter().flatten().chain(&rescued);
                added.chain(set.overruled.get(*old)).for_each(|text| known.add(text));
                let title = if path::is_markdown(&entry.title) { "" } else { &entry.title };
                let phrases =
                    loss::unique_phrases(context.before, INDEX, &format!("{title}; {}", entry.hook), &mut known);
                rescued.extend(phrases.map(|phrases| self.lister.relinker.index_text(&phrases)));
            }
            rescued
        };
        let rescued: Vec<_> = by_note.par_iter().map(|(path, entries)| (*path, rescue(path, entries))).collect();
        for (path, all) in rescued {
            for phrases in all {
                let reason = format!("only the index said this, so it moved into {path}");
                changes.push(Change::new(Effect::Moved, reason).to(&phrases));
                self.additions.entry(path.to_owned()).or_default().push(phrases);
            }
        }
    }

    /// The whole of each hook that was `cut` moves into its note.
    pub fn cut_hooks<'i>(&mut self, cut: impl Iterator<Item = &'i Item>, changes: &mut Vec<Change>) {
        for entry in cut.filter_map(Item::entry) {
            let Some(note) = entry.note.as_ref().and_then(|path| self.lister.after.notes.get(path)) else { continue };
            if list::is_list(note) {
                continue;
            }
            let whole = if entry.title.chars().count() > 100 {
                format!("{}: {}", entry.title, entry.hook)
            } else {
                entry.hook.clone()
            };
            if !note.text.contains(&whole) && !note.description().contains(whole.trim_end_matches(['…', '*'])) {
                changes.push(
                    Change::new(Effect::Moved, format!("a long hook was cut, and moved whole into {}", note.path))
                        .to(&whole),
                );
                self.additions.entry(note.path.clone()).or_default().push(whole);
            }
        }
    }

    /// Every note of the new folder, with what was rescued into it.
    pub fn into_notes(self) -> Vec<Arc<Note>> {
        let after = self.lister.after;
        let with_additions = |note: &Arc<Note>| {
            let Some(paragraphs) = self.additions.get(&note.path) else { return note.clone() };
            let mut draft = Draft::of(note);
            for text in paragraphs {
                draft.append(
                    Line::written(&format!("{FROM_INDEX}{}", links::from_index(after, text, &note.path))).collect(),
                );
            }
            Arc::new(draft.note())
        };
        after.notes.values().map(with_additions).collect()
    }
}
