//! The words of an entry whose own are missing or overruled, and of a rule that lives in a note of another type.

use super::{Lister, own_note};
use crate::memory::index::{Entry, Form, Item};
use crate::memory::link::{self, Kind, Link};
use crate::memory::{INDEX, Memory, Note, Target, path};
use crate::rewrite::archive::disowned;
use crate::text::sentences::sentences;
use crate::text::{markdown, squash};

/// A description is taken whole or not at all, since its end may be the condition of its start. This is twice what
/// Claude Code asks of a line.
const HOOK: usize = 300;
/// A longer title would be cut.
const TITLE: usize = 120;
/// What ends the hook of a merged `user` or `feedback` note. A later run knows the line by it.
const RULE_MARKS: [&str; 2] = ["(user)", "(feedback)"];

impl Lister<'_> {
    /// A title and a hook from the note itself: its retraction, its description, or else its first sentence.
    pub fn own_words(&self, note: &Note) -> (String, String) {
        // What an excluded note says must not reach the index, which is sent.
        if self.context.protection.excludes(&note.path) {
            return Default::default();
        }
        let opening = || {
            let mut blocks = note.blocks().iter().map(|block| note.lines(block));
            let block = blocks.find(|block| {
                markdown::heading(block).is_none() && !block.starts_with(['|', '<', '-']) && !block.contains("```")
            })?;
            Some(block[sentences(block).into_iter().next()?].to_owned())
        };
        let sources = self.set.drafts.get(&note.path).map_or(&[][..], |draft| &draft.sources);
        let is_fit = |text: &String| {
            !self.context.secrets.are_in(text)
                && !sources.iter().chain([&note.path]).any(|source| self.doubts.is_repeated(source, text))
        };
        let summary = disowned::retraction(note).or(Some(note.description())).filter(|text| !text.is_empty());
        let summary = summary.map(str::to_owned).or_else(opening).filter(is_fit);
        let hook = summary.map(|text| squash(&link::unlinked(&text))).filter(|hook| hook.chars().count() <= HOOK);
        let title = Some(link::unlinked(&note.title())).filter(|title| is_fit(title) && title.chars().count() <= TITLE);
        // `-->` would close a comment that was left open above, and so hide all between.
        [title, hook].map(|words| words.unwrap_or_default().replace("-->", "→")).into()
    }

    /// `item`, an entry in the file `from` that was written for `source`, without what was overruled there.
    /// `None` if it says nothing of that.
    pub fn corrected(&self, memory: &Memory, from: &str, source: &str, item: &Item) -> Option<Item> {
        let (entry, nested) = self.split_in(memory, from, item)?;
        let note = self.after.notes.get(entry.note.as_ref()?).filter(|_| self.doubts.is_stale_entry(source, &entry))?;
        let (title, hook) = self.own_words(note);
        let choose = |old: String, own: String| if self.doubts.is_stale(source, &old) { own } else { old };
        Some(self.reworded(from, item, &note.path, &choose(entry.title, title), &choose(entry.hook, hook), nested))
    }

    /// An entry of the old index or of an old page, as it is to stand in the new index.
    pub fn current(&self, old: &Item) -> Item {
        let item = self.relinked(old);
        own_note(old).and_then(|source| self.corrected(self.after, INDEX, source, &item)).unwrap_or(item)
    }

    /// Whether `item` is the line of a rule that an earlier run merged into a note of another type.
    pub fn is_marked_rule(&self, item: &Item) -> bool {
        let has_mark = |(entry, _): (Entry, &str)| RULE_MARKS.iter().any(|mark| entry.hook.ends_with(mark));
        own_note(item).is_some() && self.split(self.after, item).is_some_and(has_mark)
    }

    /// The line that the `old` entry keeps to itself, if it is for a rule that is now in a note of another type.
    /// A rule applies everywhere, so a hook on the other note's subject would never bring it to mind.
    pub fn rule_line(&self, old: &Item) -> Option<Item> {
        let source = self.context.before.notes.get(own_note(old)?)?;
        let note = self.after.notes.get(self.set.destination(&source.path))?;
        if self.is_marked_rule(old) {
            return Some(self.relinked(old)).filter(|_| !self.doubts.is_stale(&source.path, &old.text));
        }
        // The new note may have taken the rule's type, so its sources tell more.
        let sources = self.set.drafts.get(&note.path).map_or(&[][..], |draft| &draft.sources);
        let mut sources = sources.iter().filter_map(|path| self.context.before.notes.get(path));
        let is_merged_away = source.path != note.path && sources.any(|other| !other.is_personal());
        if !source.is_personal() || note.is_retired() || (note.is_personal() && !is_merged_away) {
            return None;
        }
        let item = self.relinked(old);
        let (entry, nested) = self.split(self.after, &item)?;
        let hook = if entry.hook.is_empty() { self.own_words(source).1 } else { entry.hook.clone() };
        if self.doubts.is_stale_entry(&source.path, &entry) || self.doubts.is_stale(&source.path, &hook) {
            return None;
        }
        let hook = format!("{hook} ({})", source.kind()?.to_lowercase());
        Some(self.reworded(INDEX, &item, &note.path, &entry.title, &hook, nested))
    }

    /// `item` with other words, in its own form and place.
    fn reworded(&self, from: &str, item: &Item, note: &str, title: &str, hook: &str, nested: &str) -> Item {
        let title = if title.trim().is_empty() { path::stem(note) } else { title };
        let form = Form::of(std::slice::from_ref(item));
        let mut new = form.entry(&path::relative(from, note), self.is_plain(from, note), title, hook, &item.section);
        if let Some((own, bullet)) = markdown::list_marker(&item.text).zip(markdown::list_marker(&new.text)) {
            new.text.replace_range(..bullet, &item.text[..own]);
        }
        Item { text: new.text + nested, lines: item.lines.clone(), ..new }
    }

    /// Whether the bare name of `note`, written in `from`, leads to it and to nothing else.
    pub(super) fn is_plain(&self, from: &str, note: &str) -> bool {
        let relative = path::relative(from, note);
        let by_name = Link::new(Kind::Value, path::without_extension(&relative), 0..0);
        note.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
            && note.ends_with(".md")
            && (self.after.resolve(from, &by_name) == Target::Exact(note) || !self.after.notes.contains_key(note))
    }
}
