//! Pages: notes that code writes for lines which the index has no room for.

use std::collections::BTreeSet;

use super::entries::Entries;
use super::tree::{Block, Section, Tree};
use crate::memory::frontmatter::quote;
use crate::memory::index::Role;
use crate::memory::signpost::{self, OPEN_FOR, PAGE_PREFIX};
use crate::memory::{Note, link, path};
use crate::rewrite::draft::{Draft, Line, Origin};

/// A page's hook stands for dozens of entries, so it may be as long as one of theirs.
const HOOK: usize = 150;

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    /// Lines that were in the index.
    More,
    /// Entries for notes that the user left out of it. They do not come back when there is room.
    Unlisted,
}

impl Page {
    fn title(self) -> &'static str {
        match self {
            Self::More => "More notes",
            Self::Unlisted => "Unlisted notes",
        }
    }

    /// The page as it is among `lists`, or a new one. Its path may be one that is `spare`.
    pub fn open(self, entries: &Entries, index: &Tree, lists: &mut Vec<Tree>, spare: &BTreeSet<String>) -> Tree {
        let base = format!("{PAGE_PREFIX}{}", self.title().to_lowercase().replace(' ', "-"));
        let is_it = |list: &Tree| list.path().starts_with(&base) && signpost::is_page(&list.file.note());
        if let Some(at) = lists.iter().position(is_it) {
            return lists.remove(at);
        }
        let is_free = |path: &String| {
            spare.contains(path) || (entries.context.on_disk(path).is_none() && entries.after.file(path).is_none())
        };
        let path = path::numbered(&base, '-').find(is_free).unwrap_or_default();
        let file = Draft::new(path, index.file.encoding.clone(), Vec::new());
        index.like(Draft { sources: index.file.sources.clone(), ..file })
    }

    /// Words the frontmatter of `page` from what is on it, and returns the entry that leads there.
    pub fn close(self, entries: &Entries, index: &Tree, page: &mut Tree) -> Block {
        let mut room = HOOK.min(entries.context.limit.units / 20);
        let headings = page.root.sections().into_iter().filter(|section| section.has_content());
        let names = headings.map(|section| link::unlinked(section.name())).filter(|name| !name.is_empty());
        let fits = |name: &String| room.checked_sub(name.chars().count() + 2).map(|left| room = left).is_some();
        let names: Vec<String> = names.filter(|name| !entries.context.secrets.are_in(name)).take_while(fits).collect();
        let hook =
            format!("{OPEN_FOR}{}", if names.is_empty() { "any other subject".into() } else { names.join("; ") });
        page.file.front = front(page.path(), &format!("{}: {hook}", self.title()), "type: reference");
        page.is_rearranged = true;
        Block::for_note(entries.after, index.path(), &index.form.as_list(), page.path(), (self.title(), &hook))
    }
}

/// The frontmatter of a note that code makes of lines of the index.
pub fn front(path: &str, description: &str, metadata: &str) -> Vec<Line> {
    let (name, description) = (quote(path::stem(path)), quote(description));
    Line::all(&format!("---\nname: {name}\ndescription: {description}\nmetadata:\n  {metadata}\n---"), Origin::Layout)
}

/// Adds `from` to `into`, each block under its own headings, after the blocks that are there.
pub fn graft(into: &mut Section, from: Section) {
    into.blocks.truncate(into.blocks.iter().rposition(|block| block.role != Role::Blank).map_or(0, |last| last + 1));
    into.blocks.extend(from.blocks);
    for child in from.children {
        match into.children.iter_mut().find(|own| own.is_named(child.name())) {
            Some(own) => graft(own, child),
            None => into.children.push(child),
        }
    }
}

/// Puts the lines of the pages that only the index leads to back in it, and returns their paths.
pub fn read_back(entries: &Entries, index: &mut Tree, lists: &mut Vec<Tree>) -> BTreeSet<String> {
    let after = entries.after;
    let is_more = |note: &&Note| signpost::is_page(note) && !note.description().starts_with(Page::Unlisted.title());
    let mut pages: BTreeSet<&str> = after.live().filter(is_more).map(|note| note.path.as_str()).collect();
    for note in after.notes.values().chain(&after.unread) {
        if !pages.is_empty() && !signpost::is_page(note) && !signpost::is_history(note) {
            for cited in note.links().iter().filter_map(|link| after.resolve(&note.path, link).path()) {
                pages.remove(cited);
            }
        }
    }
    let mut read = BTreeSet::new();
    loop {
        let pointers: Vec<&str> =
            index.root.all_blocks().filter_map(Block::note).filter(|note| pages.contains(note)).collect();
        let Some(at) = lists.iter().rposition(|list| pointers.contains(&list.path())) else { return read };
        let mut page = lists.remove(at);
        let (path, mut section) = (page.path().to_owned(), String::new());
        index.root.visit(&mut |own| {
            if !own.extract(|block| block.note() == Some(&path)).is_empty() {
                section = own.name().to_owned();
            }
        });
        // Lines with no heading on the page stood where its entry does.
        let headless = Section::of(std::mem::take(&mut page.root.blocks));
        graft(if section.is_empty() { index.top() } else { index.section(&section, Origin::Layout) }, headless);
        for child in std::mem::take(&mut page.root.children) {
            if index.root.sections().iter().any(|own| own.is_named(child.name())) {
                graft(index.section(child.name(), Origin::Layout), child);
            } else {
                index.top().children.push(child);
            }
        }
        index.file.sources.push(path.clone());
        index.is_rearranged = true;
        read.insert(path);
    }
}
