//! The planner that needs no model. It merges word-for-word duplicates and repairs near-miss links.
//!
//! Indexing unreachable notes, clearing dead entries and fitting the index are bookkeeping, which every plan gets.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{Edit, Operation, Plan};
use crate::memory::protection::Protection;
use crate::memory::{Memory, Note, Target};
use crate::text::{digest, terms::terms};

pub fn plan(memory: &Memory, protection: &Protection) -> Plan {
    memory.scan_links();
    let held = protection.held_names(memory);
    let open: Vec<&Note> =
        memory.notes.values().map(AsRef::as_ref).filter(|note| protection.of(note).is_none()).collect();
    let wordings: Vec<String> = open.par_iter().map(|note| digest(note.wording())).collect();
    let mut copies: BTreeMap<&str, Vec<&Note>> = BTreeMap::new();
    for (note, wording) in open.iter().zip(&wordings) {
        copies.entry(wording).or_default().push(note);
    }
    let items = memory.index_items();
    let listed: BTreeSet<&str> = items.iter().filter_map(|item| item.note()).collect();
    let mut operations = Vec::new();
    // Two notes that only say "TODO" are not one note.
    for mut group in copies.into_values().filter(|group| group.len() > 1 && terms(group[0].body()).len() > 1) {
        group.sort_by_key(|note| {
            (!held.contains_key(note.path.as_str()), !listed.contains(note.path.as_str()), note.path.len())
        });
        let others = group[1..].iter().filter(|note| !held.contains_key(note.path.as_str()));
        let sources: Vec<String> = group[..1].iter().chain(others).map(|note| note.path.clone()).collect();
        if sources.len() > 1 {
            let (target, reason) = (sources[0].clone(), "These notes are word for word the same.".into());
            operations.push(Operation { op: "merge".into(), sources, target, reason, ..Operation::default() });
        }
    }
    operations.sort_by(|a, b| a.target.cmp(&b.target));
    // A merge repairs its own links.
    let merged: BTreeSet<String> = operations.iter().flat_map(|merge| merge.sources.clone()).collect();
    operations
        .extend(open.iter().filter(|note| !merged.contains(&note.path)).filter_map(|note| repair_links(memory, note)));
    Plan { operations, ..Plan::default() }
}

fn repair_links(memory: &Memory, note: &Note) -> Option<Operation> {
    let in_body = note.links().iter().filter(|link| link.line > note.front.lines);
    let repairs: Vec<_> = in_body
        .filter_map(|link| match memory.resolve(&note.path, link) {
            Target::Loose(path) if path != note.path => Some((link, memory.spell(&note.path, link, path))),
            _ => None,
        })
        .collect();
    let edit = |range: std::ops::Range<usize>, repairs: &[(&crate::memory::link::Link, String)]| {
        let mut new = note.text[range.clone()].to_owned();
        for (link, spelling) in repairs.iter().rev() {
            new.replace_range(link.target_range.start - range.start..link.target_range.end - range.start, spelling);
        }
        Edit { old: note.text[range].to_owned(), new, evidence: Vec::new() }
    };
    // An edit must match once, so a link that is repeated takes one edit from the first link to the last.
    let whole = repairs.iter().map(|(link, _)| link.range.start).min()?
        ..repairs.iter().map(|(link, _)| link.range.end).max()?;
    let is_unique = |edit: &Edit| note.body().matches(&edit.old).count() == 1;
    let mut edits: Vec<Edit> =
        repairs.chunks(1).take(32).map(|repair| edit(repair[0].0.range.clone(), repair)).collect();
    if edits.len() < repairs.len() || !edits.iter().all(is_unique) {
        edits = vec![edit(whole, &repairs)];
    }
    if !is_unique(&edits[0]) {
        edits = vec![edit(note.text.len() - note.body().len()..note.text.trim_end().len(), &repairs)];
    }
    let reason = "Each of these links nearly names one note.".into();
    Some(Operation { op: "fix".into(), note: note.path.clone(), edits, reason, ..Operation::default() })
}
