//! Accounts for every line of the old index and of the new one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::entries::Lister;
use super::rescue::Rescued;
use crate::memory::Note;
use crate::memory::index::{Item, Role};
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::rewrite::rules::loss;

/// Quotes each line of the old index that is neither in the new one nor on a page, and each entry that is new.
pub fn of_lines(
    lister: &Lister,
    items: &[Item],
    pages: &[Arc<Note>],
    rescued: &Rescued,
    recorded: &[Change],
) -> Vec<Change> {
    let (context, set) = (lister.context, lister.set);
    let texts = items.iter().map(|item| item.text.as_str()).chain(pages.iter().map(|page| page.body()));
    let present: BTreeSet<&str> = texts.flat_map(str::lines).collect();
    let entries: BTreeMap<&str, &Item> = items.iter().filter_map(|item| Some((item.note()?, item))).collect();
    let by_place: BTreeMap<usize, &Item> =
        items.iter().filter_map(|item| Some((*item.lines.as_ref()?.start(), item))).collect();
    let quote = |old: &Item| {
        let (index, lines) = (context.before.index.as_ref()?, old.lines.as_ref()?);
        let relinked = lister.relinker.index_text(&old.text);
        let now = by_place
            .get(lines.start())
            .or(old.note().and_then(|note| entries.get(set.destination(note))))
            .map(|item| &item.text);
        let mut change = match (old.entry(), old.note()) {
            (Some(entry), Some(note)) if !entry.shared && lister.is_on_list(note) => {
                Change::new(Effect::Archived, "its note is retired, so the entry moved to the list of the archive")
            }
            _ if relinked.lines().all(|line| present.contains(line)) => {
                Change::new(Effect::Relinked, "a link follows its text").to(relinked)
            }
            (_, Some(note)) if set.deleted.contains(note) => Change::new(Effect::Metadata, "its note was deleted"),
            (Some(entry), Some(note)) => {
                let path = set.destination(note);
                let added = rescued.words_for(path);
                let left = [now.map(String::as_str), lister.after.notes.get(path).map(|note| note.text.as_str())];
                let left: Vec<&str> = left.into_iter().flatten().chain(added).collect();
                let unmatched = loss::unmatched(&entry.hook, &left.join("\n\n"));
                Change { unmatched, new: now.cloned(), ..Change::new(Effect::Reworded, "an index entry changed") }
            }
            (Some(_), None) => Change { new: now.cloned(), ..Change::new(Effect::Dropped, "its link was dead") },
            _ if old.role == Role::Text && now.is_some() => {
                Change { new: now.cloned(), ..Change::new(Effect::Reworded, "an index entry changed") }
            }
            _ => Change::new(Effect::Metadata, "a heading or rule of the old layout"),
        };
        change.old = Some(Quote::new(index, lines));
        Some(change)
    };
    let is_gone = |old: &&Item| old.role != Role::Blank && !old.text.lines().all(|line| present.contains(line));
    let firsts = context.items.par_iter().enumerate().filter(|(at, _)| !lister.repeats.contains(at));
    let mut changes: Vec<Change> = firsts.map(|(_, old)| old).filter(is_gone).filter_map(quote).collect();
    changes.extend(lister.repeats.iter().filter_map(|at| {
        let old = Quote::new(context.before.index.as_ref()?, context.items[*at].lines.as_ref()?);
        Some(Change::new(Effect::Dropped, "the same line stands above it").of(old))
    }));
    let quoted: BTreeSet<&String> = recorded.iter().flat_map(|change| &change.new).collect();
    let fresh =
        items.iter().filter(|item| item.lines.is_none() && item.role != Role::Blank && !quoted.contains(&item.text));
    changes.extend(fresh.map(|item| Change::new(Effect::Added, "a new line in the index").to(&item.text)));
    changes
}
