//! Two indexes as one. Ours keeps every line and its order; each of theirs goes under its own headings and lead-in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::outline::{Section, is_plain_title};
use super::{Marks, mark};
use crate::memory::index::{self, Item, Role};
use crate::memory::signpost::is_page;
use crate::memory::{Memory, Note};
use crate::text::markdown::heading;
use crate::text::{fold, squash};

pub fn marks(memory: &Memory, list: &Note) -> Vec<String> {
    let items = index::parse(memory, list).into_iter().map(|item| (item.lines, item.section));
    items.map(|(lines, section)| mark(&section, list.lines(&lines))).collect()
}

pub struct Lists<'a> {
    pub ours: &'a Memory,
    pub theirs: &'a Memory,
    pub joined: &'a Memory,
    pub taken: &'a Marks,
}

impl Lists<'_> {
    /// `own` with the lines of their list `old`, which is `relinked` for the joined folder line by line.
    pub fn combined(&self, own: &Arc<Note>, old: &Note, relinked: &Note) -> Arc<Note> {
        let (mut ours, mut theirs) = (Section::of(self.ours, own), Section::of(self.joined, relinked));
        let our_title = ours.title().map(Section::key);
        if theirs.title().is_some_and(|title| is_plain_title(&title.key()) || Some(title.key()) == our_title) {
            theirs = theirs.without_title();
        }
        let (taken, listed) = (self.taken_lines(old), self.listed(own));
        let is_known = |item: &Item| match (&item.role, &item.lines) {
            (Role::Blank, _) => true,
            (Role::Heading, _) => {
                self.taken.contains(&mark(heading(&item.text).map_or("", |(_, text)| text), &item.text))
            }
            (_, lines) if taken.contains(lines.start()) => true,
            _ => is_listed(item, &listed),
        };
        let has_own_title = theirs.title().is_some();
        let top = if our_title.is_some() && !has_own_title { &mut ours.children[0] } else { &mut ours };
        if !top.add(theirs, &|items: &[Item]| items.iter().all(is_known)) {
            return own.clone();
        }
        let mut text: String = own.text.split_inclusive('\n').take(own.front.lines).collect();
        text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
        ours.write(&mut text);
        Arc::new(own.with_text(format!("{}\n", text.trim_end_matches('\n'))))
    }

    /// Where the items of their list start that an earlier join took.
    fn taken_lines(&self, old: &Note) -> BTreeSet<usize> {
        let items = index::parse(self.theirs, old).into_iter().map(|item| (item.lines, item.section));
        let taken = items.filter(|(lines, section)| self.taken.contains(&mark(section, old.lines(lines))));
        taken.map(|(lines, _)| *lines.start()).collect()
    }

    /// For each of our notes, the words of its entries in `own` and on the pages behind it, with their headings.
    fn listed(&self, own: &Note) -> BTreeMap<String, String> {
        let pages = self.ours.notes.values().map(AsRef::as_ref).filter(|note| is_page(note));
        let mut listed: BTreeMap<String, String> = BTreeMap::new();
        for item in pages.chain([own]).flat_map(|list| index::parse(self.ours, list)) {
            let Some(note) = item.note().and_then(|path| self.ours.notes.get(path)) else { continue };
            let words = listed.entry(note.path.clone()).or_insert_with(|| fold(&note.title()));
            *words += &fold(&squash(&format!(" | {} | {}", item.section, item.text)));
        }
        listed
    }
}

/// Whether `item` is an entry that says nothing that ours for the same note do not.
fn is_listed(item: &Item, listed: &BTreeMap<String, String>) -> bool {
    let Some((entry, ours)) = item.entry().zip(item.note().and_then(|note| listed.get(note))) else { return false };
    let is_row = index::row(&item.text).is_some_and(|(_, names)| names.len() > 1);
    let section = if is_plain_title(&item.section) { "" } else { &item.section };
    !is_row && [&entry.title, &entry.hook, section].iter().all(|words| ours.contains(&fold(&squash(words))))
}
