//! The frontmatter of a changed note. It follows its sources' shape, and is written line by line.

use std::sync::Arc;

use super::draft::{Draft, Line};
use super::guard::Guard;
use super::{Change, Effect, Quote, salvage};
use crate::facts::Known;
use crate::memory::frontmatter::{Field, MERGED_FROM, is_managed, quote};
use crate::memory::{Note, path};

pub const FROM_DESCRIPTION: &str = "From an earlier description: ";

fn distinct<T: PartialEq>(values: impl Iterator<Item = T>) -> Vec<T> {
    values.fold(Vec::new(), |mut all, value| {
        if !all.contains(&value) {
            all.push(value);
        }
        all
    })
}

/// Replaces the description of a note that keeps the rest of its frontmatter.
pub fn describe(draft: &mut Draft, note: &Note, description: &str) {
    let field = note.front.field("description");
    let line = format!("{}description: {}", " ".repeat(field.map_or(0, |field| field.indent)), quote(description));
    match field {
        Some(field) => drop(draft.front.splice(field.lines.start() - 1..*field.lines.end(), Line::written(&line))),
        None if draft.front.is_empty() => {
            draft.front = Line::written(&format!("---\nname: {}\n{line}\n---\n", quote(note.stem()))).collect();
        }
        None => {
            let at = note.front.field("name").filter(|name| name.indent == 0).map_or(1, |name| *name.lines.end());
            draft.front.splice(at..at, Line::written(&line));
        }
    }
}

/// Records that the old descriptions give way to `new`, and moves each fact that only they held into the note.
pub fn retire_descriptions(
    guard: &Guard,
    draft: &mut Draft,
    notes: &[Arc<Note>],
    new: &str,
    changes: &mut Vec<Change>,
) {
    let mut known = Known::of(&draft.text());
    let overruled = changes.iter().filter(|change| change.effect == Effect::Overruled).flat_map(|change| &change.old);
    overruled.for_each(|old| known.add(&old.text));
    if notes.iter().all(|note| note.description().is_empty()) {
        changes.push(Change::new(Effect::Added, "a description").to(new));
    }
    for note in notes {
        let Some(field) = note.front.field("description").filter(|field| !field.value.is_empty() && field.value != new)
        else {
            continue;
        };
        let unmatched = salvage::unmatched(&field.value, &draft.text());
        changes.push(Change {
            unmatched,
            ..Change::new(Effect::Reworded, "a new description").of(Quote::new(note, &field.lines)).to(new)
        });
        if let Some(phrases) = salvage::unique_phrases(guard.before, &note.path, &field.value, &mut known) {
            draft.append(Line::derived(&format!("{FROM_DESCRIPTION}{phrases}"), note));
            changes.push(
                Change::new(
                    Effect::Moved,
                    format!("only the description of {} said this, so it moved into the note", note.path),
                )
                .to(phrases),
            );
        }
    }
}

pub fn joined_descriptions(notes: &[Arc<Note>]) -> String {
    distinct(notes.iter().map(|note| note.description()).filter(|text| !text.is_empty()))
        .join("; ")
        .replace(".; ", ". ")
}

/// Frontmatter for the merge of `notes` into `target`.
pub fn merged(guard: &Guard, notes: &[Arc<Note>], target: &str, description: &str) -> Vec<Line> {
    let mut notes: Vec<&Arc<Note>> = notes.iter().collect();
    notes.sort_by_key(|note| (note.front.lines == 0, note.path != target));
    let lead = notes[0];
    let nested = lead.front.fields.iter().map(|field| field.indent).max().unwrap_or(0);
    let (mut top, mut metadata): (Vec<Line>, Vec<Line>) = (Vec::new(), Vec::new());

    let name = name(guard, &notes, target);
    match lead.front.field("name").filter(|field| field.value == name && field.indent == 0) {
        Some(field) => top.extend(Line::copied(lead, field.lines.clone())),
        None => top.extend(Line::written(&format!("name: {}", quote(&name)))),
    }
    match lead.front.field("description").filter(|field| field.value == description && field.indent == 0) {
        Some(field) => top.extend(Line::copied(lead, field.lines.clone())),
        None if description.is_empty() => {}
        None => top.extend(Line::derived(&format!("description: {}", quote(description)), lead)),
    }

    let all = || notes.iter().flat_map(|note| note.front.fields.iter().map(move |field| (*note, field)));
    let mut keys = distinct(all().map(|(_, field)| field.key.as_str()).chain(["type"]));
    keys.retain(|key| !matches!(*key, "name" | "description" | MERGED_FROM));
    for key in keys {
        let fields: Vec<(&Arc<Note>, &Field)> = all().filter(|(_, field)| field.key == key).collect();
        let is_nested = lead
            .front
            .field(key)
            .or(fields.first().map(|(_, field)| *field).filter(|_| !is_managed(key)))
            .is_none_or(|field| field.indent > 0);
        let (lines, indent) = if is_nested && nested > 0 { (&mut metadata, nested) } else { (&mut top, 0) };
        if key == "type" {
            let rank =
                |kind: &&str| ["feedback", "user"].iter().position(|high| kind.eq_ignore_ascii_case(high)).unwrap_or(2);
            let kind = notes.iter().filter_map(|note| note.kind()).min_by_key(rank);
            lines.extend(
                kind.into_iter()
                    .flat_map(|kind| Line::derived(&format!("{}type: {}", " ".repeat(indent), quote(kind)), lead)),
            );
        } else {
            lines.extend(combine(key, &fields, indent));
        }
    }

    let earlier =
        all().filter(|(_, field)| field.key == MERGED_FROM).flat_map(|(_, field)| field.items().unwrap_or_default());
    let old_names = notes.iter().flat_map(|note| [Some(note.stem()), note.name()]).flatten().map(str::to_owned);
    let old_names = distinct(earlier.chain(old_names).filter(|old| *old != name && old != path::stem(target)));
    if !old_names.is_empty() {
        let line = format!("{}{MERGED_FROM}: {}", " ".repeat(nested), list(&old_names));
        if nested > 0 { &mut metadata } else { &mut top }.extend(Line::written(&line));
    }
    // Comments, and whatever else is no field.
    for note in &notes {
        let is_stray = |line: &usize| {
            let text = note.line(*line).trim();
            !text.is_empty() && text != "metadata:" && !note.front.fields.iter().any(|field| field.lines.contains(line))
        };
        top.extend((2..note.front.lines).filter(is_stray).flat_map(|line| Line::copied(note, line..=line)));
    }
    let opening = (2..lead.front.lines).map(|line| lead.line(line)).find(|line| line.trim_end() == "metadata:");
    let opening = opening.filter(|_| !metadata.is_empty()).into_iter().flat_map(Line::written);
    Line::written("---").chain(top).chain(opening).chain(metadata).chain(Line::written("---")).collect()
}

/// The target keeps its own name. A new note is named after its file, with dashes if its sources are.
fn name(guard: &Guard, notes: &[&Arc<Note>], target: &str) -> String {
    let stem = path::stem(target);
    if let Some(own) = notes.iter().find(|note| note.path == target) {
        return own.name().unwrap_or(stem).to_owned();
    }
    let dashed = stem.replace('_', "-");
    let uses_dashes = notes.iter().filter_map(|note| note.name()).any(|name| !name.contains(['_', ' ']));
    let link = crate::memory::link::Link::new(crate::memory::link::Kind::Value, &dashed, 0..0);
    if uses_dashes && guard.before.resolve(target, &link).path().is_none() { dashed } else { stem.to_owned() }
}

fn list(values: &[String]) -> String {
    format!("[{}]", values.iter().map(|value| quote(value)).collect::<Vec<_>>().join(", "))
}

/// One key of several notes: as it was if they agree, else every value in a list, else under numbered keys.
fn combine(key: &str, fields: &[(&Arc<Note>, &Field)], indent: usize) -> Vec<Line> {
    let mut fields = fields.to_vec();
    if key == "modified" {
        fields = fields.into_iter().max_by_key(|(_, field)| &field.value).into_iter().collect();
    }
    let mut seen = Vec::new();
    fields.retain(|(_, field)| {
        !seen.contains(&&field.value) && {
            seen.push(&field.value);
            true
        }
    });
    let margin = " ".repeat(indent);
    let items: Option<Vec<Vec<String>>> = fields.iter().map(|(_, field)| field.items()).collect();
    if let Some(items) = items.filter(|_| fields.len() > 1) {
        let values = distinct(items.into_iter().flatten().filter(|value| !value.is_empty()));
        return Line::derived(&format!("{margin}{}: {}", quote(key), list(&values)), fields[0].0);
    }
    let mut lines = Vec::new();
    for ((note, field), number) in fields.into_iter().zip(1..) {
        if field.indent == indent && number == 1 {
            lines.extend(Line::copied(note, field.lines.clone()));
        } else {
            let key = if number == 1 { key.to_owned() } else { format!("{key}_{number}") };
            lines.extend(Line::derived(
                &format!("{margin}{}:{}", quote(&key), field.raw.replace('\n', &format!("\n{margin}"))),
                note,
            ));
        }
    }
    lines
}
