//! Builds the new index, and accounts for every line of the old one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::draft::{Draft, Line};
use super::fit::Fitter;
use super::listing::{Lister, Wish, Wishes, own_note};
use super::page::Pages;
use super::relink::{self, Relinker};
use super::{Change, Effect, Quote, Status, Verdict, arrange, salvage};
use crate::facts::Known;
use crate::memory::index::{Entry, Form, Item, Role};
use crate::memory::limit::Limit;
use crate::memory::{INDEX, Memory, Note, path};
use crate::text::count;

const FROM_INDEX: &str = "From the index: ";
/// This many unlisted notes get one page, if they are most of the folder or all logs.
const MANY_UNLISTED: usize = 8;
const NO_LIMIT: Limit = Limit { lines: usize::MAX, units: usize::MAX };

pub struct Indexed {
    pub after: Memory,
    pub verdict: Option<Verdict>,
    pub upkeep: Vec<Change>,
    pub notices: Vec<String>,
}

pub fn build(relinker: &Relinker, after: &Memory) -> Result<Indexed> {
    let guard = relinker.guard;
    let lister = Lister { relinker, after, form: Form::of(&guard.items) };
    let id = guard.plan.operations.len() + 1;
    let mut changes = Vec::new();
    let wishes = lister.wishes(&guard.plan.index, &mut changes);
    let mut built = Builder::run(&lister, &wishes)?;
    changes.append(&mut built.upkeep);
    if guard.plan.index.is_empty() && changes.is_empty() {
        return Ok(built);
    }
    let (mut status, mut problem) = guard.options.status(id, !lister.has_new_words(&wishes), None);
    if guard.plan.index.is_empty() {
        (status, problem) = (Status::Safe, None);
    } else if !status.is_applied() {
        built = Builder::run(&lister, &Wishes::new())?;
    }
    let reason = if guard.plan.index.is_empty() {
        "Keeps every note reachable from an index that loads whole."
    } else {
        "The plan's index."
    };
    built.verdict = Some(Verdict {
        id,
        op: "index".into(),
        status,
        decision: guard.options.decisions.get(&id).copied(),
        notes: vec![INDEX.into()],
        target: None,
        reason: reason.into(),
        problem,
        changes,
        runs: Vec::new(),
    });
    Ok(built)
}

struct Builder<'a> {
    lister: &'a Lister<'a>,
    items: Vec<Item>,
    /// Paragraphs to add to notes.
    additions: BTreeMap<String, Vec<String>>,
    changes: Vec<Change>,
    notices: Vec<String>,
}

impl<'a> Builder<'a> {
    fn run(lister: &'a Lister<'a>, wishes: &Wishes) -> Result<Indexed> {
        let guard = lister.relinker.guard;
        let (mut items, new) = lister.items(wishes);
        // A plan that lists only a few notes has no view on the order of the rest.
        if !wishes.is_empty() && wishes.len() * 2 > items.iter().chain(&new).filter_map(Item::note).count() {
            items = arrange::by_plan(items, new, wishes);
        } else {
            arrange::insert(&mut items, new);
            arrange::prune(
                &mut items,
                &guard.items.iter().filter(|old| old.entry().is_some()).map(|old| old.section.clone()).collect(),
            );
        }
        let encoding = guard.before.index.as_ref().map(|index| index.encoding.for_index());
        let encoding =
            encoding.or(lister.after.notes.values().next().map(|note| note.encoding.for_index())).unwrap_or_default();
        let mut pages = Pages::new(lister, encoding.clone());
        let mut builder = Self { lister, items, additions: BTreeMap::new(), changes: Vec::new(), notices: Vec::new() };
        builder.rescue_headings();
        builder.rescue_hooks();
        builder.list_unreachable(&mut pages);
        builder.items =
            arrange::head_tables(builder.items, guard.items.iter().find(|item| item.role == Role::TableHead));
        let index = builder.fit(&mut pages, &encoding)?;
        builder.changes.append(&mut pages.changes);
        builder.quote_old_lines(&pages.notes);

        let mut files: BTreeMap<String, Arc<Note>> = lister.after.notes.clone();
        for (path, paragraphs) in builder.additions {
            let mut draft = Draft::of(&files[&path]);
            paragraphs.iter().for_each(|text| {
                draft.append(
                    Line::written(&format!("{FROM_INDEX}{}", relink::from_index(lister.after, text, &path))).collect(),
                )
            });
            files.insert(path, Arc::new(draft.note()));
        }
        let is_needed = guard.before.index.is_some() || !files.is_empty();
        let old = guard.before.index.as_ref();
        if old.is_some_and(|old| old.path != INDEX || (old.text == index.text && old.bytes() != index.bytes())) {
            builder.changes.push(Change::new(
                Effect::Metadata,
                format!("the index is saved as {INDEX} in UTF-8, so that Claude Code can load it"),
            ));
        }
        let after = lister.after.with_files(files.into_values().chain(pages.notes).chain(is_needed.then_some(index)));
        Ok(Indexed { after, verdict: None, upkeep: builder.changes, notices: builder.notices })
    }

    /// An old heading that is gone, and held an exact fact, moves into the notes that stood under it, or stays as a line.
    fn rescue_headings(&mut self) {
        let guard = self.lister.relinker.guard;
        let present: BTreeSet<&str> =
            self.items.iter().filter(|item| item.role == Role::Heading).map(|item| item.section.as_str()).collect();
        let gone =
            guard.items.iter().filter(|old| old.role == Role::Heading && !present.contains(old.section.as_str()));
        let mut rescued = Vec::new();
        for old in gone.filter(|old| !crate::facts::extract(&old.section).is_empty()) {
            let notes = guard.items.iter().filter(|item| item.section == old.section).filter_map(Item::note);
            let notes =
                notes.filter_map(|note| self.lister.after.notes.get(self.lister.relinker.work.destination(note)));
            let notes: BTreeMap<&String, &Arc<Note>> =
                notes.filter(|note| guard.protection.of(note).is_none()).map(|note| (&note.path, note)).collect();
            let mut known = Known::of(&arrange::render(&self.items));
            notes.values().for_each(|note| known.add(&note.text));
            if !known.lacks(&guard.before.prose(INDEX, &old.section)).is_empty() {
                let words = self.lister.relinker.index_text(&old.section);
                rescued.extend(notes.is_empty().then(|| Item::new(Role::Text, format!("- {words}"), "")));
                for path in notes.into_keys() {
                    self.changes.push(
                        Change::new(Effect::Moved, format!("only an old heading said this, so it moved into {path}"))
                            .to(&words),
                    );
                    self.additions.entry(path.clone()).or_default().push(words.clone());
                }
            }
        }
        arrange::insert(&mut self.items, rescued);
    }

    /// A fact that lived only in an old title or hook moves into the note, with its whole phrase.
    fn rescue_hooks(&mut self) {
        let (guard, work) = (self.lister.relinker.guard, self.lister.relinker.work);
        let mut current: BTreeMap<&str, String> = BTreeMap::new();
        for (note, item) in self.items.iter().filter_map(|item| Some((item.note()?, item))) {
            current.entry(note).or_default().extend([&item.text, "\n"]);
        }
        let mut by_note: BTreeMap<&str, Vec<(&str, &Entry)>> = BTreeMap::new();
        for (old, entry) in guard.items.iter().filter_map(|item| Some((own_note(item)?, item.entry()?))) {
            by_note.entry(work.destination(old)).or_default().push((old, entry));
        }
        let rescue = |path: &str, entries: &[(&str, &Entry)]| {
            let now = current.get(path).map_or("", String::as_str);
            let is_gone = |entry: &Entry| !now.contains(&entry.hook) || !now.contains(&entry.title);
            let Some(note) = self.lister.after.notes.get(path).filter(|note| guard.protection.of(note).is_none())
            else {
                return Vec::new();
            };
            let mut rescued: Vec<String> = Vec::new();
            for (old, entry) in entries.iter().filter(|(_, entry)| is_gone(entry)) {
                let mut known = Known::of(&note.text);
                known.add(now);
                let added = self.additions.get(path).into_iter().flatten().chain(&rescued);
                added.chain(work.overruled.get(*old)).for_each(|text| known.add(text));
                let title = if path::is_markdown(&entry.title) { "" } else { &entry.title };
                let phrases =
                    salvage::unique_phrases(guard.before, INDEX, &format!("{title}; {}", entry.hook), &mut known);
                rescued.extend(phrases.map(|phrases| self.lister.relinker.index_text(&phrases)));
            }
            rescued
        };
        let rescued: Vec<_> = by_note.par_iter().map(|(path, entries)| (*path, rescue(path, entries))).collect();
        for (path, all) in rescued {
            for phrases in all {
                let reason = format!("only the index said this, so it moved into {path}");
                self.changes.push(Change::new(Effect::Moved, reason).to(&phrases));
                self.additions.entry(path.to_owned()).or_default().push(phrases);
            }
        }
    }

    fn list_unreachable(&mut self, pages: &mut Pages) {
        let (after, guard) = (self.lister.after, self.lister.relinker.guard);
        let index = Arc::new(Note::new(INDEX, arrange::render(&self.items), Default::default()));
        let listed = after.with_files(after.notes.values().cloned().chain([index]));
        let reachable = listed.reachable(NO_LIMIT);
        let unreachable = after.notes.keys().filter(|path| !reachable.contains_key(path.as_str()));
        let entries: Vec<Item> = unreachable.map(|path| self.lister.new_entry(path, &Wish::default())).collect();
        let has_index = guard.items.iter().any(|item| item.note().is_some());
        let is_meant = has_index && entries.len() * 2 > after.notes.len();
        let (mut paged, mut direct): (Vec<Item>, Vec<Item>) =
            entries.into_iter().partition(|item| is_meant || item.note().is_some_and(|path| path.starts_with("logs/")));
        if paged.len() < MANY_UNLISTED {
            direct.append(&mut paged);
        }
        self.changes.extend(
            direct
                .iter()
                .map(|item| Change::new(Effect::Added, "an entry for a note that was unreachable").to(&item.text)),
        );
        if !paged.is_empty() {
            let page = pages.add(Some("Unlisted notes"), &paged);
            self.notices.push(format!(
                "{} were not in the index, which was probably meant, so they are listed on one page, {}",
                count(paged.len(), "note"),
                page.note().unwrap_or_default()
            ));
            direct.push(page);
        }
        arrange::insert(&mut self.items, direct);
    }

    /// The index as a file: the old one untouched if nothing changed, else one that loads whole with room to spare.
    fn fit(&mut self, pages: &mut Pages<'a>, encoding: &crate::memory::Encoding) -> Result<Arc<Note>> {
        let guard = self.lister.relinker.guard;
        let (limit, mut room) = (guard.options.limit, guard.options.limit.with_room());
        let fits = |index: &Note| limit.with_room().holds(limit.load(&index.decoded()).size);
        let text = arrange::render(&self.items);
        let is_unchanged =
            |old: &&Arc<Note>| old.text.trim_end_matches('\n') == text.trim_end_matches('\n') && old.path == INDEX;
        if let Some(old) =
            guard.before.index.as_ref().filter(is_unchanged).filter(|old| old.encoding.is_loadable() && fits(old))
        {
            return Ok(old.clone());
        }
        let line_end = encoding.with_line_ends("\n").len();
        let mut fitter = Fitter {
            lister: self.lister,
            pages,
            items: std::mem::take(&mut self.items),
            line_end,
            cut: BTreeMap::new(),
        };
        let mut index = Note::new(INDEX, text, encoding.clone());
        // The fitter counts items. Claude Code's own count has corners that it does not know, so that has the last word.
        for _ in 0..6 {
            if fits(&index) {
                break;
            }
            let blanks = fitter.items.iter().filter(|item| item.role == Role::Blank).count();
            fitter.fit(room);
            self.changes.extend((blanks > 0).then(|| {
                Change::new(Effect::Metadata, format!("{} dropped to make room", count(blanks, "blank line")))
            }));
            index = Note::new(INDEX, arrange::render(&fitter.items), encoding.clone());
            room = room.percent(85);
        }
        if !fits(&index) {
            bail!(
                "no index fits in {} lines and {} units\nRaise --limit-lines or --limit-size.",
                limit.lines,
                limit.units
            );
        }
        self.items = fitter.items;
        for entry in fitter.cut.values().filter_map(Item::entry) {
            let Some(note) = entry.note.as_ref().and_then(|path| self.lister.after.notes.get(path)) else { continue };
            let whole = if entry.title.chars().count() > 100 {
                format!("{}: {}", entry.title, entry.hook)
            } else {
                entry.hook.clone()
            };
            if !note.text.contains(&whole) && !note.description().contains(whole.trim_end_matches(['…', '*'])) {
                self.changes.push(
                    Change::new(Effect::Moved, format!("a long hook was cut, and moved whole into {}", note.path))
                        .to(&whole),
                );
                self.additions.entry(note.path.clone()).or_default().push(whole);
            }
        }
        Ok(Arc::new(index))
    }

    /// Quotes each line of the old index that is neither in the new one nor on a page, and each entry that is new.
    fn quote_old_lines(&mut self, pages: &[Arc<Note>]) {
        let (guard, work) = (self.lister.relinker.guard, self.lister.relinker.work);
        let texts = self.items.iter().map(|item| item.text.as_str()).chain(pages.iter().map(|page| page.body()));
        let present: BTreeSet<&str> = texts.flat_map(str::lines).collect();
        let entries: BTreeMap<&str, &Item> = self.items.iter().filter_map(|item| Some((item.note()?, item))).collect();
        let by_place: BTreeMap<usize, &Item> =
            self.items.iter().filter_map(|item| Some((*item.lines.as_ref()?.start(), item))).collect();
        let quote = |old: &Item| {
            let (index, lines) = (guard.before.index.as_ref()?, old.lines.as_ref()?);
            let relinked = self.lister.relinker.index_text(&old.text);
            let now = by_place
                .get(lines.start())
                .or(old.note().and_then(|note| entries.get(work.destination(note))))
                .map(|item| &item.text);
            let mut change = match (old.entry(), old.note()) {
                _ if relinked.lines().all(|line| present.contains(line)) => {
                    Change::new(Effect::Relinked, "a link follows its text").to(relinked)
                }
                (_, Some(note)) if work.deleted.contains(note) => Change::new(Effect::Metadata, "its note was deleted"),
                (Some(entry), Some(note)) => {
                    let path = work.destination(note);
                    let added = self.additions.get(path).into_iter().flatten().map(String::as_str);
                    let left =
                        [now.map(String::as_str), self.lister.after.notes.get(path).map(|note| note.text.as_str())];
                    let left: Vec<&str> = left.into_iter().flatten().chain(added).collect();
                    let unmatched = salvage::unmatched(&entry.hook, &left.join("\n\n"));
                    Change { unmatched, new: now.cloned(), ..Change::new(Effect::Reworded, "an index entry changed") }
                }
                (Some(_), None) => Change { new: now.cloned(), ..Change::new(Effect::Dropped, "its link was dead") },
                _ => Change::new(Effect::Metadata, "a heading or rule of the old layout"),
            };
            change.old = Some(Quote::new(index, lines));
            Some(change)
        };
        let gone = guard
            .items
            .par_iter()
            .filter(|old| old.role != Role::Blank && !old.text.lines().all(|line| present.contains(line)));
        let mut changes: Vec<Change> = gone.filter_map(quote).collect();
        let quoted: BTreeSet<&String> = self.changes.iter().flat_map(|change| &change.new).collect();
        let fresh = self
            .items
            .iter()
            .filter(|item| item.lines.is_none() && item.role != Role::Blank && !quoted.contains(&item.text));
        changes.extend(fresh.map(|item| Change::new(Effect::Added, "a new line in the index").to(&item.text)));
        self.changes.splice(0..0, changes);
    }
}
