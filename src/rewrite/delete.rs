//! The `delete` operation. Links to the deleted note go to its evidence.

use std::sync::Arc;

use super::draft::Line;
use super::evidence::Subject;
use super::guard::{Guard, Proposal, Refusal};
use super::invention::Sources;
use super::merge::Why;
use super::{Change, Effect, Quote, header, salvage};
use crate::facts::{Fact, Known};
use crate::meaning::contradictions;
use crate::memory::Note;
use crate::memory::frontmatter::is_managed;
use crate::memory::index::{Entry, Item};
use crate::plan::Operation;
use crate::text::some_of;

pub fn propose(guard: &Guard, operation: &Operation, notes: &[Arc<Note>]) -> Result<Proposal, Refusal> {
    let note = &notes[0];
    let why = Why::parse(&operation.why)?;
    Sources::new(guard, &[], &note.path).citing(operation)?;
    let subject = format!("{}\n{}\n{}", note.title(), note.description(), note.body());
    let evidence = guard.evidence.against(Subject::Note(&subject), &operation.evidence)?;
    let heirs: Vec<&Arc<Note>> = evidence.iter().filter_map(|quote| guard.before.notes.get(&quote.file)).collect();
    let whole = Quote::new(note, &(1..=note.line_count()));
    let mut overruled = vec![whole.clone()];
    // With no note to move into, a fact that only its index entry holds is overruled with it.
    if heirs.first().is_none_or(|heir| guard.protection.of(heir).is_some()) {
        let entries = entries_beyond(guard, note, &Known::of(&note.text));
        overruled.extend(
            entries.iter().filter_map(|item| Some(Quote::new(guard.before.index.as_ref()?, item.lines.as_ref()?))),
        );
    }
    let overrule =
        |old: Quote| Change::new(Effect::Overruled, "deleted as superseded").of(old).citing(evidence.clone());
    let superseded: Vec<Change> = overruled.into_iter().map(overrule).collect();
    let Some(heir) = heirs.first() else {
        let links_here = |other: &&Arc<Note>| {
            other.links().iter().any(|link| guard.before.resolve(&other.path, link).path() == Some(&note.path))
        };
        return match guard.before.notes.values().filter(|other| other.path != note.path).find(links_here) {
            Some(other) => Err(format!(
                "its only evidence is a transcript, so the link in {} would have nowhere to go",
                other.path
            )),
            None if why == Why::Superseded => Ok(Proposal { changes: superseded, ..Proposal::default() }),
            None => Err("a transcript is no place to keep what it says".into()),
        };
    };
    let left: String = heirs.iter().map(|heir| guard.evidence.lasting(heir, heir.body_lines())).collect();
    let is_copy = note.wording() == heir.wording() && left.trim() == heir.body().trim();
    if why == Why::Superseded && !is_copy {
        return Ok(Proposal {
            heir: Some((heir.path.clone(), Vec::new())),
            changes: superseded,
            ..Proposal::default()
        });
    }

    let mut known = Known::of(&left);
    let missing: Vec<String> =
        known.lacks(&guard.before.prose(&note.path, note.body())).iter().map(Fact::quoted).collect();
    if !missing.is_empty() {
        return Err(format!("it is not a repeat: {} would leave the folder with it", some_of(&missing, 3)));
    }
    if let Some(found) = contradictions(note.body(), &left).first() {
        return Err(format!("it is not a repeat, since its evidence says otherwise: {}", found.message));
    }
    // The heir's own description may be replaced, but then its facts move into the heir.
    known.add(heir.description());
    let custom = note.front.fields.iter().filter(|field| !is_managed(&field.key));
    let labels = custom.map(|field| format!("{}: {}", field.key, field.value));
    let free_name = note.name().filter(|name| name.contains(' ')).map(str::to_owned);
    let labels: Vec<String> = [note.description().to_owned()].into_iter().chain(free_name).chain(labels).collect();
    let unique = salvage::unique_phrases(guard.before, &note.path, &labels.join("; "), &mut known);
    let in_hook = !entries_beyond(guard, note, &known).is_empty();
    if (unique.is_some() || in_hook) && guard.protection.of(heir).is_some() {
        return Err(format!(
            "a fact of its description or hook would have to move into {}, which is protected",
            heir.path
        ));
    }
    let unmatched = salvage::unmatched(note.body(), &left);
    let mut changes =
        vec![Change { unmatched, ..Change::new(Effect::Dropped, "deleted as a repeat").of(whole).citing(evidence) }];
    let mut bequest = Vec::new();
    if let Some(phrases) = unique {
        bequest = Line::derived(&format!("{}{phrases}", header::FROM_DESCRIPTION), note);
        changes.push(
            Change::new(Effect::Moved, format!("only its frontmatter said this, so it moved into {}", heir.path))
                .to(phrases),
        );
    }
    Ok(Proposal { draft: None, heir: Some((heir.path.clone(), bequest)), is_safe: is_copy, changes })
}

/// The index entries of `note` that hold a fact which is not `known`.
fn entries_beyond<'g>(guard: &'g Guard, note: &Note, known: &Known) -> Vec<&'g Item> {
    let words = |entry: &Entry| guard.before.prose("", &format!("{} {}", entry.title, entry.hook));
    guard
        .entries_of(&note.path)
        .filter(|item| item.entry().is_some_and(|entry| !known.lacks(&words(entry)).is_empty()))
        .collect()
}
