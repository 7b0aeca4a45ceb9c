//! The one list of the archive, which one line of the index leads to. Lines are added to it, so the user's stay.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::overruled::Overruled;
use super::{disowned, folder, is_free, is_history, label};
use crate::facts;
use crate::memory::index::{self, Item};
use crate::memory::limit::Limit;
use crate::memory::protection::Protection;
use crate::memory::retired::is_archived;
use crate::memory::{Carried, Memory, Note, link, path};
use crate::rewrite::draft::{Draft, Line};
use crate::rewrite::links::{self, Relinker};
use crate::rewrite::outcome::{Change, Effect, Quote};

const NAME: &str = "archived-notes";
const DESCRIPTION: &str = "History, not current: the list of archived notes";
/// The words of its line in the index.
pub const TITLE: &str = "Archive";
pub const HOOK: &str = "history, not current";

pub fn is_list(note: &Note) -> bool {
    is_archived(&note.path) && note.description() == DESCRIPTION
}

pub fn find(memory: &Memory) -> Option<&Arc<Note>> {
    memory.notes.values().find(|note| is_list(note))
}

/// Whether an entry for `note` belongs on the list and not in the index. The user's own list of an archive stays.
pub fn takes_entry(memory: &Memory, protection: &Protection, note: &Note) -> bool {
    let is_own_list = || {
        let listed = index::parse(memory, note).iter().filter_map(Item::note).filter(|to| is_archived(to)).count();
        let is_named_so = ["readme", "index", "memory"].contains(&note.stem().to_lowercase().as_str());
        is_archived(&note.path) && !is_history(note) && (listed > 1 || is_named_so)
    };
    note.is_retired() && !is_list(note) && protection.of(note).is_none() && !is_own_list()
}

/// The entries of the old index whose notes are retired, as lines of the `list`.
fn retired_entries(relinker: &Relinker, memory: &Memory, list: &str) -> Vec<String> {
    let line = |item: &Item| {
        let entry = item.entry().filter(|entry| !entry.shared)?;
        let note = memory.notes.get(relinker.set.destination(entry.note.as_deref()?))?;
        if !takes_entry(memory, relinker.context.protection, note) {
            return None;
        }
        let overruled = Overruled::of(relinker, entry.note.as_deref()?);
        let holds = |words: &&str| !words.is_empty() && !overruled.as_ref().is_some_and(|old| old.is_in_old(words));
        let own = label(note);
        let title = [entry.title.as_str(), &own].into_iter().find(holds).unwrap_or(note.stem());
        // The heading may go when its last entry does.
        let heading = Some(item.section.as_str()).filter(|section| !facts::extract(section).is_empty());
        let words: Vec<&str> = heading.into_iter().chain([entry.hook.as_str()]).filter(holds).collect();
        let words = links::from_index(memory, &relinker.index_text(&words.join(": ")), list);
        let dash = if words.is_empty() { "" } else { " — " };
        Some(format!("- {}{dash}{words}", link::between(list, &note.path, title)))
    };
    relinker.context.items.iter().filter_map(line).collect()
}

/// The notes that the user took back and that the old index did not lead to.
fn left_out<'m>(relinker: &Relinker, memory: &'m Memory) -> Vec<&'m Arc<Note>> {
    let mut notes = disowned::all(memory);
    if !notes.is_empty() {
        let reachable = relinker.context.before.reachable(Limit { lines: usize::MAX, units: usize::MAX });
        notes.retain(|note| {
            !reachable.contains_key(note) && !relinker.set.drafts.get(*note).is_some_and(|draft| draft.is_rebuilt)
        });
    }
    notes.into_iter().filter_map(|note| memory.notes.get(note)).filter(|note| !note.is_retired()).collect()
}

/// The notes that the user took back and that the list leads to, so that they need no entry.
pub fn disowned_notes(memory: &Memory) -> BTreeSet<&str> {
    let Some(list) = find(memory) else { return BTreeSet::new() };
    let listed = list.links().iter().filter_map(|to| memory.resolve(&list.path, to).path());
    &listed.collect::<BTreeSet<&str>>() & &disowned::all(memory)
}

/// The list as it is, or a new one. `None` if it may not be written.
fn open(memory: &Memory, protection: &Protection) -> Option<Draft> {
    if let Some(list) = find(memory) {
        return protection.of(list).is_none().then(|| Draft::of(list));
    }
    let folder = folder(memory);
    let names = std::iter::once(NAME.to_owned()).chain((2..).map(|number| format!("{NAME}-{number}")));
    let path = names.map(|name| format!("{folder}/{name}.md")).find(|path| is_free(memory, path))?;
    if memory.carried.get(folder).is_some_and(|what| *what != Carried::Folder) || protection.of_path(&path).is_some() {
        return None;
    }
    let name = path::stem(&path);
    let front = format!("---\nname: {name}\ndescription: \"{DESCRIPTION}\"\nmetadata:\n  type: reference\n---");
    let encoding = memory.files().next().map(|note| note.encoding.for_index()).unwrap_or_default();
    let body = Line::written("\n# Archived notes\n").collect();
    Some(Draft { body, ..Draft::new(path, encoding, Line::written(&front).collect()) })
}

/// Whether the list of `memory` is one that entries can move to.
pub fn is_open(memory: &Memory, protection: &Protection) -> bool {
    find(memory).is_some_and(|list| protection.of(list).is_none())
}

/// A line whose file the user has removed goes too, but for words that say something.
fn remove_dead_links(draft: &mut Draft, memory: &Memory, changes: &mut Vec<Change>) {
    let list = draft.path.clone();
    draft.body.retain_mut(|line| {
        let Some(entry) = index::entry(memory, &list, &line.text).filter(|entry| entry.note.is_none()) else {
            return true;
        };
        let old = line.from.as_ref().map(|(note, number)| Quote::new(note, &(*number..=*number)));
        changes.push(Change { old, ..Change::new(Effect::Dropped, "its link was dead") });
        line.text = link::unlinked(&line.text);
        !entry.hook.is_empty() || !facts::extract(&entry.title).is_empty()
    });
}

/// The list, up to date with `memory`. There is none while it would be empty, unless one `is_needed` all the same.
pub fn updated(relinker: &Relinker, memory: &Memory, is_needed: bool, changes: &mut Vec<Change>) -> Option<Arc<Note>> {
    let mut draft = open(memory, relinker.context.protection)?;
    let recorded = changes.len();
    remove_dead_links(&mut draft, memory, changes);
    let mut add = |draft: &mut Draft, line: String| {
        if !draft.body.iter().any(|old| old.text == line) {
            changes.push(Change::new(Effect::Added, format!("a line in {}", draft.path)).to(&line));
            draft.body.push(Line::linking(line));
        }
    };
    for line in retired_entries(relinker, memory, &draft.path) {
        add(&mut draft, line);
    }
    let list = draft.note();
    let listed: BTreeSet<&str> = list.links().iter().filter_map(|to| memory.resolve(&list.path, to).path()).collect();
    for file in memory.notes.values().filter(|file| is_history(file) && !listed.contains(file.path.as_str())) {
        add(&mut draft, format!("- {}", link::between(&list.path, &file.path, &label(file))));
    }
    for note in left_out(relinker, memory).into_iter().filter(|note| !listed.contains(note.path.as_str())) {
        add(&mut draft, format!("- {}", link::between(&list.path, &note.path, note.stem())));
    }
    let has_changed = changes.len() > recorded;
    match find(memory) {
        Some(old) if !has_changed => Some(old.clone()),
        _ => (has_changed || is_needed).then(|| Arc::new(draft.note())),
    }
}
