//! Edits: text replaced inside a note, or inside a merge's kept text.

use std::sync::Arc;

use super::draft::{Line, close_gap, join};
use super::evidence::Subject;
use super::guard::{Guard, Refusal};
use super::invention::Sources;
use super::{Change, Effect, Quote, salvage};
use crate::facts::{Fact, Known};
use crate::meaning::contradictions;
use crate::memory::{Note, link};
use crate::plan::Edit;
use crate::text::{clip, matches, some_of};

struct Applied<'a> {
    edit: &'a Edit,
    note: Arc<Note>,
    old: Quote,
    /// The whole lines, before and after.
    was: String,
    now: String,
}

/// Applies `edits` to the lines of `body` that come from a source. `prefer` breaks a tie between two matches.
pub fn apply(
    guard: &Guard,
    edits: &[Edit],
    body: &mut Vec<Line>,
    notes: &[Arc<Note>],
    sources: &mut Sources,
    prefer: impl Fn(&Line) -> bool,
) -> Result<Vec<Change>, Refusal> {
    let mut applied = Vec::new();
    for edit in edits {
        let (old, new) = (guard.unmask(&edit.old, notes)?.replace("\r\n", "\n"), guard.unmask(&edit.new, notes)?);
        applied.push(replace(edit, &old, &new, body, &prefer)?);
    }
    if applied.is_empty() {
        return Ok(Vec::new());
    }
    let text = join(body);
    let untouched =
        Known::of(&body.iter().filter(|line| !line.edited).flat_map(|line| [&line.text, "\n"]).collect::<String>());
    let mut changes = Vec::new();
    for Applied { edit, note, old, was, now } in applied.into_iter().filter(|applied| applied.was != applied.now) {
        if only_respells_links(guard, &note, &was, &now) {
            changes.push(Change::new(Effect::Relinked, "a link now names its note exactly").of(old).to(now));
            continue;
        }
        // Whole lines are compared, since an edit can change a fact without holding all of it.
        let blocks = &note.blocks()[note.blocks_in(&(old.line..=old.last_line))];
        let block = blocks.iter().fold(note.title(), |text, block| text + "\n" + note.lines(block));
        let lost = Known::of(&now).lacks(&guard.before.prose(&note.path, &was));
        let lost: Vec<String> = lost.iter().filter(|fact| !untouched.has(fact)).map(Fact::quoted).collect();
        let change = match guard.evidence.against(Subject::Edit { was: &was, now: &now, block: &block }, &edit.evidence)
        {
            Ok(evidence) => Change::new(Effect::Overruled, "corrected").of(old.clone()).citing(evidence),
            Err(why) if lost.is_empty() => {
                match contradictions(&was, &now).iter().find(|found| !found.facts.is_empty()) {
                    Some(swap) => return Err(format!("in an edit {}, and {why}", swap.message)),
                    None => Change::new(Effect::Reworded, "edited without evidence"),
                }
            }
            Err(why) => return Err(format!("an edit removes {}, and {why}", some_of(&lost, 3))),
        };
        changes.extend(sources.vet(&now)?);
        let unmatched = if change.effect == Effect::Reworded { salvage::unmatched(&was, &text) } else { Vec::new() };
        changes.push(Change { unmatched, ..change.of(old).to(now) });
    }
    Ok(changes)
}

fn replace<'a>(
    edit: &'a Edit,
    old: &str,
    new: &str,
    body: &mut Vec<Line>,
    prefer: impl Fn(&Line) -> bool,
) -> Result<Applied<'a>, Refusal> {
    let text = join(body);
    let line_at = |at: usize| text.as_bytes()[..at].iter().filter(|byte| **byte == b'\n').count();
    let mut found: Vec<_> =
        matches(&text, old).into_iter().map(|at| (line_at(at.start)..=line_at(at.end - 1), at)).collect();
    found.retain(|(lines, _)| body[lines.clone()].iter().all(|line| line.from.is_some() || line.is_blank()));
    if found.len() > 1 && found.iter().any(|(lines, _)| body[lines.clone()].iter().any(&prefer)) {
        found.retain(|(lines, _)| body[lines.clone()].iter().any(&prefer));
    }
    let [(lines, at)] = &found[..] else {
        let how = if found.is_empty() { "is not in the text" } else { "is in the text more than once" };
        return Err(format!("the old text of an edit, “{}”, {how}", clip(old, 60)));
    };
    let origins: Vec<(Arc<Note>, usize)> = body[lines.clone()].iter().filter_map(|line| line.from.clone()).collect();
    let Some((note, first)) =
        origins.first().filter(|(note, _)| origins.iter().all(|(other, _)| other.path == note.path))
    else {
        return Err(format!("the old text of an edit, “{}”, runs across two notes", clip(old, 60)));
    };
    let numbers = origins.iter().map(|(_, number)| *number);
    let quote = Quote::new(note, &(numbers.clone().min().unwrap_or(*first)..=numbers.max().unwrap_or(*first)));
    let start = text[..at.start].rfind('\n').map_or(0, |end| end + 1);
    let was = join(&body[lines.clone()]);
    let now = format!("{}{new}{}", &text[start..at.start], &text[at.end..start + was.len()]);
    let (was, now) = (was.trim_end_matches('\n').to_owned(), now.strip_suffix('\n').unwrap_or(&now).to_owned());
    let replacement = Line::written(&now).map(|line| Line { from: Some((note.clone(), *first)), edited: true, ..line });
    body.splice(lines.clone(), replacement.filter(|_| !now.trim().is_empty()));
    close_gap(body, *lines.start());
    Ok(Applied { edit, note: note.clone(), old: quote, was, now })
}

fn only_respells_links(guard: &Guard, note: &Note, was: &str, now: &str) -> bool {
    let resolved = |text: &str| {
        let mut resolved = text.to_owned();
        let mut links = link::scan(text);
        links.sort_by_key(|link| link.target_range.start);
        let mut end = text.len();
        for link in links.iter().rev() {
            if let Some(path) = guard.before.resolve(&note.path, link).path().filter(|_| link.target_range.end <= end) {
                resolved.replace_range(link.target_range.clone(), &format!("\0{path}\0"));
                end = link.target_range.start;
            }
        }
        resolved
    };
    resolved(was) == resolved(now)
}
