//! Brings the entries on the pages of earlier runs back into the index, so that a new fit starts from all of them.

use std::collections::{BTreeMap, BTreeSet};

use super::entries::Lister;
use super::{arrange, page, shorten};
use crate::memory::index::{self, Item, Role};
use crate::memory::path;

#[derive(Default)]
pub struct Unfolded {
    pub items: Vec<Item>,
    pub pages: BTreeSet<String>,
    /// The words of entries whose note has another entry by now.
    pub replaced: Vec<Item>,
    /// Whether a page lists a note that is gone, or listed elsewhere.
    pub is_stale: bool,
}

/// `None` if no page holds only entries.
pub fn pages(lister: &Lister, items: &[Item]) -> Option<Unfolded> {
    let mut unfolded = Unfolded { items: items.to_vec(), ..Unfolded::default() };
    let mut listed: BTreeMap<String, String> =
        items.iter().filter_map(|item| Some((item.note()?.to_owned(), item.text.clone()))).collect();
    let next = |items: &[Item], done: &BTreeSet<String>| {
        let paths = items.iter().filter_map(Item::note).filter(|path| !done.contains(*path));
        paths.into_iter().find_map(|path| Some((path.to_owned(), entries_on(lister, path)?)))
    };
    let is_newly_listed = |note: &str| {
        lister.context.entries_of(note).next().is_none() && items.iter().any(|item| item.note() == Some(note))
    };
    while let Some((path, entries)) = next(&unfolded.items, &unfolded.pages) {
        let mut back = Vec::new();
        for old in &entries {
            let item = Item { lines: None, ..lister.rule_line(old).unwrap_or_else(|| lister.current(old)) };
            let is_deleted = old.note().is_some_and(|note| lister.set.deleted.contains(note));
            let is_retired = |note: &str| lister.after.notes.get(note).is_some_and(|note| note.is_retired());
            match item.note() {
                _ if is_deleted => {}
                None => back.extend(words_of_dead(old)),
                Some(note) if is_retired(note) || (listed.contains_key(note) && !lister.is_marked_rule(&item)) => {
                    let lost = shorten::lost_words(lister, &item, listed.get(note).map_or("", |now| now));
                    let is_disputed =
                        old.note().is_some_and(|source| source != note && lister.doubts.is_disputed(source));
                    unfolded.replaced.extend(lost.filter(|_| !is_disputed));
                    // A note that had two entries all along is no reason to lay the pages out again on every run.
                    if !is_retired(note) && old.note() == Some(note) && !is_newly_listed(note) {
                        continue;
                    }
                }
                Some(note) => {
                    listed.insert(note.to_owned(), item.text.clone());
                    back.push(item);
                    continue;
                }
            }
            unfolded.is_stale = true;
        }
        let is_pointer = |item: &Item| item.note() == Some(&path);
        let at = unfolded.items.iter().position(is_pointer)?;
        let section = unfolded.items[at].section.clone();
        let (here, elsewhere): (Vec<Item>, Vec<Item>) =
            back.into_iter().partition(|item| item.section.is_empty() || item.section == section);
        unfolded.items.splice(at..at, here.into_iter().map(|item| Item { section: section.clone(), ..item }));
        unfolded.items.retain(|item| !is_pointer(item));
        arrange::insert(&mut unfolded.items, elsewhere);
        arrange::prune(&mut unfolded.items, &[section].into());
        unfolded.pages.insert(path);
    }
    let head = lister.context.items.iter().find(|item| item.role == Role::TableHead);
    unfolded.items = arrange::head_tables(unfolded.items, head);
    Some(unfolded).filter(|unfolded| !unfolded.pages.is_empty())
}

/// The entries of a page that holds nothing else, and that only the index or another page leads to.
fn entries_on(lister: &Lister, path: &str) -> Option<Vec<Item>> {
    let before = lister.context.before;
    if !page::is_page(lister, path) || page::is_unlisted(lister, path) {
        return None;
    }
    let mut items = index::parse(before, before.notes.get(path)?);
    let is_own = |item: &Item| item.role == Role::Text || (item.role == Role::Hidden && item.text.contains("<!--"));
    if items.iter().any(is_own) {
        return None;
    }
    let mut others =
        lister.after.notes.values().filter(|note| !page::is_page(lister, &note.path)).chain(&before.unread);
    let is_cited =
        others.any(|note| note.links().iter().any(|link| lister.after.resolve(&note.path, link).path() == Some(path)));
    items.retain(|item| item.entry().is_some());
    (!is_cited).then_some(items)
}

/// The words of an entry whose note is gone, if they hold a fact or a rule, which no note is left to say.
fn words_of_dead(item: &Item) -> Option<Item> {
    let entry = item.entry()?;
    let words = [entry.title.as_str(), &entry.hook].into_iter();
    let words = words.filter(|words| !words.is_empty() && !path::is_markdown(words)).collect::<Vec<_>>().join(": ");
    let says_something = !crate::facts::extract(&words).is_empty() || crate::meaning::is_rule(&words);
    says_something.then(|| Item::new(Role::Text, format!("- {words}"), &item.section))
}
