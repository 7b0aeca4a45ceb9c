//! Keeps what only a replaced line of the index said.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::entries::outside::Outside;
use super::entries::{Lister, own_note};
use super::lists::Withdrawn;
use super::{arrange, shorten};
use crate::facts::{self, Known};
use crate::meaning::has_negation;
use crate::memory::index::{Entry, Item, Role};
use crate::memory::{INDEX, Note, link, path};
use crate::rewrite::archive::label::{self, Said};
use crate::rewrite::archive::{self, list};
use crate::rewrite::draft::{Draft, Line};
use crate::rewrite::links;
use crate::rewrite::outcome::{Change, Effect};

const FROM_INDEX: &str = "From the index: ";
const IN_ARCHIVE: &str = "The index said: ";
const ONLY_THERE: &str = "only the index said this, so it moved";

pub struct Rescued<'a> {
    lister: &'a Lister<'a>,
    /// Paragraphs to add to notes.
    additions: BTreeMap<String, Vec<String>>,
    /// Paragraphs for archive files, by the path of each.
    history: BTreeMap<String, History<'a>>,
}

struct History<'a> {
    file: Draft,
    source: &'a Arc<Note>,
    paragraphs: Vec<String>,
}

/// Words of an old entry that are to be kept.
struct Rescue<'a> {
    /// The note that the entry was for, and the one that it leads to now.
    source: &'a Arc<Note>,
    note: &'a Arc<Note>,
    whole: String,
    /// What the note should take, if not the archive. Never a phrase alone, since the rest may be its condition.
    news: Option<String>,
}

impl<'a> Rescued<'a> {
    pub fn new(lister: &'a Lister<'a>) -> Self {
        Self { lister, additions: BTreeMap::new(), history: BTreeMap::new() }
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

    /// A merged note says under which limiting headings its parts stood, since a reader who comes by one line sees them all.
    pub fn headings_of_parts(&mut self, changes: &mut Vec<Change>) {
        let Lister { after, set, .. } = *self.lister;
        let merged = set.drafts.values().filter(|draft| draft.is_rebuilt && draft.sources.len() > 1);
        for draft in merged.filter(|draft| after.notes.get(&draft.path).is_some_and(|note| !note.is_retired())) {
            if let Some(words) = self.lister.headings_of_parts(draft) {
                let reason = format!("the parts of {} stood under different headings, so it says which", draft.path);
                changes.push(Change::new(Effect::Moved, reason).to(&words));
                self.additions.entry(draft.path.clone()).or_default().push(words);
            }
        }
    }

    /// Keeps each old title or hook with a fact that lived only there.
    pub fn hooks(&mut self, items: &[Item], changes: &mut Vec<Change>) {
        let (context, set) = (self.lister.context, self.lister.set);
        let mut current: BTreeMap<&str, String> = BTreeMap::new();
        for (note, item) in items.iter().filter_map(|item| Some((item.note()?, item))) {
            current.entry(note).or_default().extend([&item.text, "\n"]);
        }
        let mut by_note: BTreeMap<&str, Vec<(&'a Arc<Note>, &Entry)>> = BTreeMap::new();
        for (old, entry) in context.items.iter().filter_map(|item| Some((own_note(item)?, item.entry()?))) {
            let now = current.get(set.destination(old)).map_or("", String::as_str);
            let is_listed = self.lister.is_on_list(old) && !self.lister.doubts.is_stale_entry(old, entry);
            if (!now.contains(&entry.hook) || !now.contains(&entry.title)) && !is_listed {
                let source = context.before.notes.get(old);
                by_note.entry(set.destination(old)).or_default().extend(source.map(|source| (source, entry)));
            }
        }
        let rescues = |path: &str, entries: &[(&'a Arc<Note>, &Entry)]| {
            let mut rescues: Vec<Rescue<'a>> = Vec::new();
            let Some(note) = self.lister.after.notes.get(path).filter(|note| context.protection.of(note).is_none())
            else {
                return rescues;
            };
            for &(source, entry) in entries {
                let mut said = self.said(source, note);
                current.get(path).into_iter().for_each(|now| said.known.add(now));
                rescues.iter().for_each(|earlier| said.known.add(&earlier.whole));
                let title = if path::is_markdown(&entry.title) { "" } else { &entry.title };
                let needs_title = !said.known.lacks(title).is_empty() || !shorten::says(&note.text, title);
                let sorted = said.sort(context.before, INDEX, &format!("{title}; {}", entry.hook), false);
                let relinked = |text: &str| self.lister.relinker.index_text(text);
                let whole = relinked(&titled(title, &entry.hook));
                let is_live = !sorted.is_contradicted && !self.lister.doubts.is_outdated(&source.path);
                let news = sorted
                    .news
                    .as_ref()
                    .filter(|_| is_live)
                    .map(|_| if needs_title { whole.clone() } else { relinked(&entry.hook) });
                if sorted.news.is_some() || sorted.has_history {
                    rescues.push(Rescue { source, note, whole, news });
                }
            }
            rescues
        };
        let all: Vec<Vec<Rescue<'a>>> = by_note.par_iter().map(|(path, entries)| rescues(path, entries)).collect();
        for rescue in all.into_iter().flatten() {
            self.keep(rescue, ONLY_THERE, changes);
        }
        self.outside_hooks(items, changes);
    }

    /// Archives the words that left a sub-index, if they held a fact that was neither overruled nor is in the note.
    pub fn withdrawn(&mut self, entries: &Withdrawn, changes: &mut Vec<Change>) {
        let Lister { context, after, set, .. } = *self.lister;
        for (path, entry) in entries {
            let Some((source, note)) = context.before.notes.get(path).zip(after.notes.get(set.destination(path)))
            else {
                continue;
            };
            let whole = link::unlinked(&titled(&entry.title, &entry.hook));
            if !self.said(source, note).known.lacks(&after.prose(INDEX, &whole)).is_empty() {
                self.keep(Rescue { source, note, whole, news: None }, ONLY_THERE, changes);
            }
        }
    }

    /// A line that leads out of the folder has no note to take a fact of its old words.
    fn outside_hooks(&mut self, items: &[Item], changes: &mut Vec<Change>) {
        let context = self.lister.context;
        let Some(index) = &context.before.index else { return };
        for old in context.items.iter().filter(|old| Outside::of(old).is_some()) {
            let Some(now) = items.iter().find(|item| item.lines == old.lines) else { continue };
            let words = self.lister.relinker.index_text(&old.text);
            if now.text != words && !Known::of(&now.text).lacks(&words).is_empty() {
                self.archive(index, words.trim_start_matches(['-', '+', ' ']), ONLY_THERE, changes);
            }
        }
    }

    /// A hook that was `cut` goes whole into its note if any of it is news there, and to the archive if the note says
    /// otherwise or is full. One that the note says already needs no place: the report quotes it.
    pub fn cut_hooks<'i>(&mut self, cut: impl Iterator<Item = &'i Item>, changes: &mut Vec<Change>) {
        let after = self.lister.after;
        for entry in cut.filter_map(Item::entry) {
            let Some(note) = entry.note.as_ref().and_then(|path| after.notes.get(path)) else { continue };
            let whole = titled(if entry.title.chars().count() > 100 { &entry.title } else { "" }, &entry.hook);
            if list::is_list(note)
                || note.text.contains(&whole)
                || note.description().contains(whole.trim_end_matches(['…', '*']))
            {
                continue;
            }
            let sorted = self.said(note, note).sort(after, INDEX, &whole, true);
            let is_said = sorted.news.is_none()
                && !sorted.has_history
                && shorten::says(&note.text, &whole)
                && (!has_negation(&whole) || has_negation(&note.text));
            if sorted.is_contradicted || !is_said {
                let news = (!sorted.is_contradicted).then(|| whole.clone());
                self.keep(Rescue { source: note, note, whole, news }, "a long hook was cut, and moved", changes);
            }
        }
    }

    /// All that is left of `source`, which `note` now stands for.
    fn said(&self, source: &Note, note: &Note) -> Said {
        let (after, set) = (self.lister.after, self.lister.set);
        let parts = set.drafts.values().filter(|draft| draft.path != note.path && draft.sources.contains(&source.path));
        let parts = parts.filter_map(|draft| after.notes.get(&draft.path)).map(|part| part.text.as_str());
        let texts: Vec<&str> = [note.text.as_str()].into_iter().chain(parts).collect();
        let mut said = Said::new(texts.join("\n\n"), set.overruled.get(&source.path).map_or("", String::as_str));
        self.words_for(&note.path).into_iter().for_each(|words| said.add_label(words));
        said
    }

    /// What has been rescued for the note at `path`, live or archived.
    pub fn words_for(&self, path: &str) -> Vec<&str> {
        let history = self.history.values().filter(|one| self.lister.set.destination(&one.source.path) == path);
        let archived = history.flat_map(|one| &one.paragraphs);
        self.additions.get(path).into_iter().flatten().chain(archived).map(String::as_str).collect()
    }

    /// News go into the note while it has room. With no archive to take the rest, all of it does.
    fn keep(&mut self, rescue: Rescue<'a>, what: &str, changes: &mut Vec<Change>) {
        let Rescue { source, note, whole, news } = rescue;
        let has_no_room = news.as_ref().is_some_and(|news| {
            note.is_retired() || label::overflows(&self.with_additions(note), &self.paragraph(note, news))
        });
        let is_settled = (news.is_some() && !has_no_room) || self.archive(source, &whole, what, changes);
        if let Some(words) = if is_settled { news.filter(|_| !has_no_room) } else { Some(whole) } {
            changes.push(Change::new(Effect::Moved, format!("{what} into {}", note.path)).to(&words));
            self.additions.entry(note.path.clone()).or_default().push(words);
        }
    }

    /// False if `source` can have no archive file.
    fn archive(&mut self, source: &'a Arc<Note>, words: &str, what: &str, changes: &mut Vec<Change>) -> bool {
        let Ok(file) = archive::open(self.lister.after, self.lister.context.protection, source) else { return false };
        if !file.text().contains(words) {
            changes.push(Change::new(Effect::Moved, format!("{what} to {}", file.path)).to(words));
            let history = History { file, source, paragraphs: Vec::new() };
            self.history.entry(history.file.path.clone()).or_insert(history).paragraphs.push(words.to_owned());
        }
        true
    }

    fn paragraph(&self, note: &Note, words: &str) -> String {
        format!("{FROM_INDEX}{}", links::from_index(self.lister.after, words, &note.path))
    }

    fn with_additions(&self, note: &Arc<Note>) -> Draft {
        let mut draft = Draft::of(note);
        for words in self.additions.get(&note.path).into_iter().flatten() {
            draft.append(Line::written(&self.paragraph(note, words)).collect());
        }
        draft
    }

    fn archive_file(&self, history: &History) -> Arc<Note> {
        let (after, set) = (self.lister.after, self.lister.set);
        let mut file = history.file.clone();
        let live = Some(set.destination(&history.source.path)).filter(|path| after.notes.contains_key(*path));
        for (at, words) in history.paragraphs.iter().enumerate() {
            let text = format!("{IN_ARCHIVE}{}", links::from_index(after, words, &file.path));
            let has_heading = at > 0 || set.drafts.contains_key(&file.path);
            label::add(&mut file, history.source, live.as_slice(), has_heading, Line::written(&text).collect());
        }
        Arc::new(file.note())
    }

    /// Every note of the new folder, with what was rescued into it.
    pub fn into_notes(self) -> Vec<Arc<Note>> {
        let rescued = |note: &Arc<Note>| match self.additions.contains_key(&note.path) {
            true => Arc::new(self.with_additions(note).note()),
            false => note.clone(),
        };
        let others = self.lister.after.notes.values().filter(|note| !self.history.contains_key(&note.path));
        others.map(rescued).chain(self.history.values().map(|history| self.archive_file(history))).collect()
    }
}

fn titled(title: &str, hook: &str) -> String {
    [title, hook].into_iter().filter(|words| !words.is_empty()).collect::<Vec<_>>().join(": ")
}
