//! The planner that needs no model. It merges word-for-word duplicates and repairs near-miss links.
//!
//! Indexing unreachable notes, clearing dead entries and fitting the index are bookkeeping, which every plan gets.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;

use super::{Edit, Fix, Merge, Operation, Plan};
use crate::meaning::Subject;
use crate::memory::index::Item;
use crate::memory::link::Link;
use crate::memory::protection::Protection;
use crate::memory::{Memory, Note, Target};
use crate::text::{digest, terms::terms};

/// Each edit searches its whole note, so more links than this are repaired in one edit.
const MOST_EDITS: usize = 32;

pub fn plan(memory: &Memory, protection: &Protection) -> Plan {
    memory.scan_links();
    let open: Vec<&Note> = memory
        .notes
        .values()
        .map(AsRef::as_ref)
        .filter(|note| protection.of(note).is_none() && !note.is_retired())
        .collect();
    let merges = merge_copies(memory, protection, &open);
    // A merge repairs its own links.
    let merged: BTreeSet<&String> = merges.iter().flat_map(|merge| &merge.sources).collect();
    let fixes: Vec<Fix> =
        open.iter().filter(|note| !merged.contains(&note.path)).filter_map(|note| repair_links(memory, note)).collect();
    let operations = merges.into_iter().map(Operation::Merge).chain(fixes.into_iter().map(Operation::Fix));
    Plan { operations: operations.collect(), ..Plan::default() }
}

fn merge_copies(memory: &Memory, protection: &Protection, notes: &[&Note]) -> Vec<Merge> {
    let wordings: Vec<String> = notes.par_iter().map(|note| digest(note.wording())).collect();
    let mut copies: BTreeMap<&str, Vec<&Note>> = BTreeMap::new();
    for (note, wording) in notes.iter().zip(&wordings) {
        copies.entry(wording).or_default().push(note);
    }
    let (relied_on, items) = (protection.held_names(memory), memory.index_items());
    let must_stay = |note: &Note| relied_on.contains_key(&note.path);
    let listed: BTreeMap<&str, &Item> = items.iter().rev().filter_map(|item| Some((item.note()?, item))).collect();
    let mut merges = Vec::new();
    // Two notes that only say "TODO" are not one note.
    let groups = copies.into_values().filter(|group| group.len() > 1 && terms(group[0].body()).len() > 1);
    for mut group in groups.flat_map(|group| by_subject(group, &listed)) {
        group.sort_by_key(|note| (!must_stay(note), !listed.contains_key(note.path.as_str()), note.path.len()));
        let others = group[1..].iter().filter(|note| !must_stay(note));
        let sources: Vec<String> = group[..1].iter().chain(others).map(|note| note.path.clone()).collect();
        if sources.len() > 1 {
            let (target, reason) = (sources[0].clone(), "These notes are word for word the same.".into());
            merges.push(Merge { sources, target, reason, ..Merge::default() });
        }
    }
    merges.sort_by(|a, b| a.target.cmp(&b.target));
    merges
}

/// Notes with one body, in groups of which no two have different subjects.
fn by_subject<'n>(notes: Vec<&'n Note>, listed: &BTreeMap<&str, &Item>) -> Vec<Vec<&'n Note>> {
    let mut groups: Vec<Vec<(&Note, Subject)>> = Vec::new();
    for note in notes {
        let subject = Subject::of(note, listed.get(note.path.as_str()).copied());
        match groups.iter_mut().find(|group| group.iter().all(|(_, other)| !subject.differs_from(other))) {
            Some(group) => group.push((note, subject)),
            None => groups.push(vec![(note, subject)]),
        }
    }
    groups.into_iter().map(|group| group.into_iter().map(|(note, _)| note).collect()).collect()
}

struct Repair<'a> {
    link: &'a Link,
    spelling: String,
}

fn repair_links(memory: &Memory, note: &Note) -> Option<Fix> {
    let in_body = note.links().iter().filter(|link| link.line > note.front.lines);
    let repairs: Vec<Repair> = in_body
        .filter_map(|link| match memory.resolve(&note.path, link) {
            Target::Loose(path) if path != note.path => {
                Some(Repair { link, spelling: memory.spell(&note.path, link, path) })
            }
            _ => None,
        })
        .collect();
    let first = repairs.iter().map(|repair| repair.link.range.start).min()?;
    let last = repairs.iter().map(|repair| repair.link.range.end).max()?;

    // An edit must match once, so where a link is repeated the edit takes in more text.
    let is_unique = |edit: &Edit| note.body().matches(&edit.old).count() == 1;
    let one_each = repairs.chunks(1).take(MOST_EDITS).map(|repair| edit(note, repair[0].link.range.clone(), repair));
    let mut edits: Vec<Edit> = one_each.collect();
    if edits.len() < repairs.len() || !edits.iter().all(is_unique) {
        edits = vec![edit(note, first..last, &repairs)];
    }
    if !is_unique(&edits[0]) {
        edits = vec![edit(note, note.text.len() - note.body().len()..note.text.trim_end().len(), &repairs)];
    }
    let reason = "Each of these links nearly names one note.".into();
    Some(Fix { note: note.path.clone(), edits, reason, ..Fix::default() })
}

/// The edit that makes `repairs`, which all lie within `range`.
fn edit(note: &Note, range: Range<usize>, repairs: &[Repair]) -> Edit {
    let mut new = note.text[range.clone()].to_owned();
    for Repair { link, spelling } in repairs.iter().rev() {
        new.replace_range(link.target_range.start - range.start..link.target_range.end - range.start, spelling);
    }
    Edit { old: note.text[range].to_owned(), new, evidence: Vec::new(), mark: Default::default() }
}
