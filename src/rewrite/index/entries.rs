//! The entries of the new index: the old ones brought up to date, in place, with the plan's wording where it holds.

pub mod outside;
mod sections;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::doubts::Doubts;
use super::listed::{Listed, Listings};
use super::places::Places;
use super::repeats;
use crate::facts;
use crate::meaning::{caveat, has_negation, is_rule};
use crate::memory::index::{self, Entry, Form, Item, Role};
use crate::memory::{INDEX, Memory, Note, link, path};
use crate::plan::Plan;
use crate::rewrite::archive::list;
use crate::rewrite::changeset::ChangeSet;
use crate::rewrite::context::Context;
use crate::rewrite::links::Relinker;
use crate::text::terms::{coverage, terms};
use crate::text::{markdown, squash};
use outside::Outside;

pub struct Lister<'a> {
    pub context: &'a Context<'a>,
    pub set: &'a ChangeSet,
    pub relinker: &'a Relinker<'a>,
    /// The new folder, with its links right.
    pub after: &'a Memory,
    pub form: Form,
    pub doubts: Doubts<'a>,
    /// Which of the old items only repeat an earlier one.
    pub repeats: BTreeSet<usize>,
    places: Places<'a>,
    /// Whether the archive has a list that entries can move to.
    has_list: bool,
}

impl<'a> Lister<'a> {
    pub fn new(relinker: &'a Relinker<'a>, after: &'a Memory, plan: &Plan) -> Self {
        let Relinker { context, set, .. } = *relinker;
        let (repeats, has_list) = (repeats::find(&context.items), list::is_open(after, context.protection));
        Self {
            context,
            set,
            relinker,
            after,
            form: Form::of(&context.items),
            doubts: Doubts::new(relinker, plan),
            repeats,
            places: Places::of(&context.items),
            has_list,
        }
    }

    /// Whether the entries of the old `note` are now on the list of the archive.
    pub fn is_on_list(&self, note: &str) -> bool {
        let note = self.after.notes.get(self.set.destination(note));
        self.has_list && note.is_some_and(|note| list::takes_entry(self.after, self.context.protection, note))
    }

    /// Whether `listings` bring any word that the old index does not have, or give its words another meaning.
    pub fn has_new_words(&self, listings: &Listings) -> bool {
        let context = self.context;
        let sections: BTreeSet<&str> = context.items.iter().map(|item| item.section.as_str()).collect();
        listings.iter().any(|(note, listed)| {
            let old =
                context.entries_of(note).find_map(|item| self.split(context.before, item)).map(|(entry, _)| entry);
            let old = old.as_ref();
            listed.section.as_deref().is_some_and(|section| !sections.contains(section))
                || listed.title.as_ref().is_some_and(|title| old.is_none_or(|old| old.title != *title))
                || listed.hook.as_ref().is_some_and(|hook| old.is_none_or(|old| old.hook != *hook))
        }) || (!listings.is_empty() && self.lifts_a_limit(listings))
    }

    /// The old items in their places, and the entries that have no place yet.
    pub fn items(&self, listings: &Listings) -> (Vec<Item>, Vec<Item>) {
        let (context, set) = (self.context, self.set);
        let has_left =
            |item: &Item| own_note(item).is_some_and(|note| set.deleted.contains(note) || self.is_on_list(note));
        let old = context.items.iter().enumerate().filter(|(at, item)| !self.repeats.contains(at) && !has_left(item));
        let old: Vec<&Item> = old.map(|(_, item)| item).collect();
        let mut entries: BTreeMap<&str, Vec<&Item>> = BTreeMap::new();
        let rules: Vec<Option<Item>> = old.iter().map(|item| self.rule_line(item)).collect();
        let others = old.iter().zip(&rules).filter(|(_, rule)| rule.is_none());
        for (note, item) in others.filter_map(|(item, _)| Some((own_note(item)?, *item))) {
            entries.entry(set.destination(note)).or_default().push(item);
        }
        let mut items = Vec::new();
        for (item, rule) in old.into_iter().zip(rules) {
            match (&item.role, own_note(item)) {
                _ if rule.is_some() => items.extend(rule),
                _ if item.is_fixed() && !self.leads_to_a_move(item) => items.push(item.clone()),
                (_, Some(note)) => {
                    let (note, none) = (set.destination(note), Listed::default());
                    let listed = listings.get(note).unwrap_or(&none);
                    // Only the plan's own words make one line of entries that stood under different headings.
                    let is_reworded = listed.hook.is_some() || listed.title.is_some();
                    let is_beside = |other: &&Item| is_reworded || self.places.over(other) == self.places.over(item);
                    let old: Vec<&Item> = entries[note].iter().copied().filter(is_beside).collect();
                    let place = old.iter().find(|old| old.note() == Some(note)).unwrap_or(&old[0]);
                    // A note may be listed twice on purpose, and the cells of two wide rows cannot be joined.
                    let is_wide_row = markdown::is_table_row(&item.text) && item.text.matches('|').count() > 3;
                    if !is_reworded && (is_wide_row || old.iter().all(|old| old.note() == Some(note))) {
                        items.push(self.current(item));
                    } else if std::ptr::eq(*place, item) {
                        items.push(self.updated(note, item, &old, listed));
                    }
                }
                (Role::Entry(entry), None) if entry.note.is_none() && !entry.shared => {
                    items.extend(self.without_link(item, entry))
                }
                _ => items.push(self.relinked(reworded_outside(item, listings).as_ref().unwrap_or(item))),
            }
        }
        let mut new: Vec<(&String, &Listed)> = listings.iter().collect();
        new.retain(|(note, _)| !entries.contains_key(note.as_str()) && self.after.notes.contains_key(*note));
        new.sort_by_key(|(_, listed)| listed.position);
        let new = new.into_iter().filter(|(note, listed)| !set.unapplied.contains_key(*note) || listed.hook.is_some());
        let mut new: Vec<Item> = new.map(|(note, listed)| self.new_entry(note, listed)).collect();
        self.place_parts(&mut items, &mut new);
        new.extend(self.archive_line(&items, listings));
        (items, new)
    }

    /// Whether a link in `item` would dangle if it stayed as it is.
    fn leads_to_a_move(&self, item: &Item) -> bool {
        let mut links = item.text.lines().flat_map(link::scan);
        links.any(|link| {
            self.context.before.resolve(INDEX, &link).path().is_some_and(|to| self.set.destination(to) != to)
        })
    }

    /// Gives each new part of a split an entry, under that of its source unless the plan names another section.
    fn place_parts(&self, items: &mut Vec<Item>, new: &mut Vec<Item>) {
        for (part, sources) in self.set.new_parts().into_iter().rev() {
            if items.iter().any(|item| item.note() == Some(part)) {
                continue;
            }
            let planned = new.iter().position(|item| item.note() == Some(part));
            let entry = planned.map_or_else(|| self.new_entry(part, &Listed::default()), |at| new.remove(at));
            let source = items.iter().position(|item| item.note().is_some_and(|note| sources.contains(&note)));
            match source.filter(|at| entry.section.is_empty() || entry.section == items[*at].section) {
                Some(at) => {
                    let indent = |item: &Item| item.text.len() - item.text.trim_start().len();
                    let nested = items[at + 1..].iter().take_while(|item| indent(item) > indent(&items[at])).count();
                    let text = format!("{}{}", &items[at].text[..indent(&items[at])], entry.text);
                    items.insert(at + 1 + nested, Item { text, section: items[at].section.clone(), ..entry });
                }
                None => new.insert(planned.unwrap_or(0), entry),
            }
        }
    }

    /// The line that leads to the list of the archive, unless the index or a page of it has one.
    fn archive_line(&self, items: &[Item], listings: &Listings) -> Option<Item> {
        let list = list::find(self.after)?;
        let leads_there = |note: &Arc<Note>| {
            note.links().iter().any(|link| self.after.resolve(&note.path, link).path() == Some(&list.path))
        };
        if self.after.files().any(|note| !note.is_retired() && leads_there(note)) {
            return None;
        }
        let has_sections = items.iter().skip(1).any(|item| item.role == Role::Heading)
            || items.first().is_some_and(|item| item.text.starts_with("##"))
            || listings.values().any(|listed| listed.section.is_some());
        Some(self.entry(&list.path, list::TITLE, list::HOOK, if has_sections { list::TITLE } else { "" }))
    }

    pub fn relinked(&self, item: &Item) -> Item {
        let text = self.relinker.index_text(&item.text);
        let role = match item.role {
            Role::Entry(_) => index::entry(self.after, INDEX, &text).map_or(Role::Text, Role::Entry),
            _ => item.role.clone(),
        };
        Item { role, text, lines: item.lines.clone(), section: item.section.clone() }
    }

    /// The one entry of a note that has new wording, or that several `old` entries now lead to.
    fn updated(&self, note: &str, place: &Item, old: &[&Item], listed: &Listed) -> Item {
        let relinked = self.current(place);
        let Some((entry, _)) = self.split(self.after, &relinked) else { return relinked };
        let old: Vec<(Entry, &str)> = old.iter().filter_map(|item| self.split(self.context.before, item)).collect();
        let is_join = old.iter().any(|(other, _)| other.note.as_deref() != place.note());
        let may_join = |note: Option<&str>| !(is_join && note.is_some_and(|note| self.doubts.is_disputed(note)));
        let holds = |old: &&(Entry, &str)| {
            let source = old.0.note.as_deref();
            may_join(source) && !source.is_some_and(|source| self.doubts.is_stale_entry(source, &old.0))
        };
        let mut hooks: Vec<String> = may_join(place.note()).then(|| entry.hook.clone()).into_iter().collect();
        // A title stays in front of its hook if it says something new, or if the hook would else limit its neighbour.
        let said = terms(&format!("{} {}", relinked.text, self.after.notes.get(note).map_or("", |note| note.body())));
        let words = |other: &Entry| {
            let has_title = !other.title.is_empty() && !path::is_markdown(&other.title);
            let is_new = has_title && coverage(&terms(&other.title), &(&said | &terms(&other.hook))) < 0.5;
            let limits = other.note.as_deref() != place.note() && caveat::is_in(&other.hook);
            let title = if has_title { &other.title } else { path::stem(other.note.as_deref().unwrap_or(note)) };
            match is_new || limits {
                true => format!("{title}: {}", other.hook).trim_end_matches([':', ' ']).to_owned(),
                false => other.hook.clone(),
            }
        };
        for other in old.iter().filter(holds).map(|(other, _)| self.relinker.index_text(&words(other))) {
            if !hooks.iter().any(|hook| hook.contains(&other)) {
                hooks.push(other);
            }
        }
        hooks.retain(|hook| !hook.is_empty());
        if hooks.is_empty() && !old.iter().all(|old| holds(&old)) {
            hooks.extend(self.after.notes.get(note).map(|note| self.own_words(note).1));
        }
        let hook = listed.hook.clone().unwrap_or_else(|| hooks.join("; ").replace(".; ", ". "));
        let title = listed.title.as_ref().unwrap_or(&entry.title);
        let nested: String = old.iter().map(|(_, nested)| self.relinker.index_text(nested)).collect();
        if (title, &hook) == (&entry.title, &entry.hook) && relinked.text.ends_with(&nested) {
            return relinked;
        }
        let mut item = Item { lines: place.lines.clone(), ..self.entry(note, title, &hook, &place.section) };
        if place.text.starts_with(|c: char| c.is_ascii_digit())
            && let Some((number, bullet)) = markdown::list_marker(&place.text).zip(markdown::list_marker(&item.text))
        {
            item.text.replace_range(..bullet, &place.text[..number]);
        }
        if let Role::Entry(entry) = &mut item.role {
            entry.hook = squash(&(hook + &nested));
        }
        item.text.push_str(&nested);
        item
    }

    /// An entry apart from the list that is nested under it. Such lines are rules of their own, so they outlast its hook.
    fn split<'i>(&self, memory: &Memory, item: &'i Item) -> Option<(Entry, &'i str)> {
        self.split_in(memory, INDEX, item)
    }

    fn split_in<'i>(&self, memory: &Memory, from: &str, item: &'i Item) -> Option<(Entry, &'i str)> {
        let mut breaks = item.text.match_indices('\n').map(|(at, _)| at);
        match breaks.find(|at| markdown::list_marker(&item.text[at + 1..]).is_some()) {
            Some(at) if !self.form.is_table() => {
                Some((index::entry(memory, from, &item.text[..at])?, &item.text[at..]))
            }
            _ => Some((item.entry()?.clone(), "")),
        }
    }

    /// A dead entry stays as a plain line if it holds a fact, a rule or a long hook, since no note is left to say it.
    fn without_link(&self, item: &Item, entry: &Entry) -> Option<Item> {
        let words = [entry.title.as_str(), &entry.hook]
            .into_iter()
            .filter(|words| !words.is_empty() && !path::is_markdown(words));
        let words = self.relinker.index_text(&words.collect::<Vec<_>>().join(": "));
        let says_something = !facts::extract(&self.after.prose(INDEX, &words)).is_empty()
            || terms(&entry.hook).len() >= 5
            || (is_rule(&words) && (terms(&words).len() > 1 || entry.hook.contains(' ')))
            || (has_negation(&entry.hook) && !terms(&entry.hook).is_empty())
            || (!entry.hook.is_empty() && ["feedback_", "feedback-"].iter().any(|prefix| item.text.contains(prefix)));
        let text = if markdown::is_table_row(&item.text) {
            self.relinker.index_text(&without_first_link(&item.text))
        } else {
            format!("- {words}")
        };
        says_something.then(|| Item { role: Role::Text, text, ..item.clone() })
    }

    /// An entry for a note that had none, from its description or else its first sentence.
    pub fn new_entry(&self, path: &str, listed: &Listed) -> Item {
        let (title, hook) = self.after.notes.get(path).map(|note| self.own_words(note)).unwrap_or_default();
        let planned = |words: &Option<String>| words.as_ref().map(|words| words.replace("-->", "→"));
        let (title, hook) = (planned(&listed.title).unwrap_or(title), planned(&listed.hook).unwrap_or(hook));
        self.entry(path, &title, &hook, listed.section.as_deref().unwrap_or(""))
    }

    pub fn entry(&self, note: &str, title: &str, hook: &str, section: &str) -> Item {
        let title = if title.trim().is_empty() { path::stem(note) } else { title };
        self.form.entry(note, self.is_plain(INDEX, note), title, hook, section)
    }
}

/// The note that an entry is for, unless the line lists several.
pub fn own_note(item: &Item) -> Option<&str> {
    item.entry().filter(|entry| !entry.shared)?.note.as_deref()
}

fn reworded_outside(item: &Item, listings: &Listings) -> Option<Item> {
    let outside = Outside::of(item)?;
    let listed = listings.get(outside.target)?;
    Some(outside.reworded(listed.title.as_deref(), listed.hook.as_deref()))
}

fn without_first_link(text: &str) -> String {
    let Some(link) = link::scan(text).into_iter().next() else { return text.to_owned() };
    [&text[..link.range.start], path::without_extension(link.words(text)), &text[link.range.end..]].concat()
}
