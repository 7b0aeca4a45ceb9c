//! Edits: text replaced inside a note, or inside a merge's kept text.

use std::sync::Arc;

use crate::facts::{Fact, Known};
use crate::meaning::contradictions;
use crate::memory::{Memory, Note, link};
use crate::plan::Edit;
use crate::rewrite::draft::{Line, close_gap, join};
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::rewrite::reasons::{Mismatch, Refusal};
use crate::rewrite::rules::evidence::Subject;
use crate::rewrite::rules::invention::Vetter;
use crate::rewrite::rules::{Rules, loss};
use crate::text::matches;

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
    rules: &Rules,
    edits: &[Edit],
    body: &mut Vec<Line>,
    sources: &[Arc<Note>],
    vetter: &mut Vetter,
    prefer: impl Fn(&Line) -> bool,
) -> Result<Vec<Change>, Refusal> {
    let context = rules.context;
    let mut applied = Vec::new();
    for edit in edits {
        let old = context.unmask(&edit.old, sources)?.replace("\r\n", "\n");
        applied.push(replace(edit, &old, &context.unmask(&edit.new, sources)?, body, &prefer)?);
    }
    if applied.is_empty() {
        return Ok(Vec::new());
    }
    let text = join(body);
    let untouched =
        Known::of(&body.iter().filter(|line| !line.edited).flat_map(|line| [&line.text, "\n"]).collect::<String>());
    let mut changes = Vec::new();
    for applied in applied.into_iter().filter(|applied| applied.was != applied.now) {
        let mut change = judge(rules, &applied, &untouched)?;
        if change.effect != Effect::Relinked {
            changes.extend(vetter.vet(&applied.now)?);
        }
        if change.effect == Effect::Reworded {
            change.unmatched = loss::unmatched(&applied.was, &text);
        }
        changes.push(change.of(applied.old).to(applied.now));
    }
    Ok(changes)
}

/// What kind of change an edit is. It may remove or swap an exact fact only with evidence.
fn judge(rules: &Rules, applied: &Applied, untouched: &Known) -> Result<Change, Refusal> {
    let (before, Applied { edit, note, old, was, now }) = (rules.context.before, applied);
    if only_respells_links(before, note, was, now) {
        return Ok(Change::new(Effect::Relinked, "a link now names its note exactly"));
    }
    let blocks = &note.blocks()[note.blocks_in(&(old.line..=old.last_line))];
    let block = blocks.iter().fold(note.title(), |text, block| text + "\n" + note.lines(block));
    let evidence = match rules.evidence.against(Subject::Edit { was, now, block: &block }, &edit.evidence) {
        Ok(evidence) => return Ok(Change::new(Effect::Overruled, "corrected").of(old.clone()).citing(evidence)),
        Err(why_not) => why_not,
    };
    // Whole lines are compared, since an edit can change a fact without holding all of it.
    let lost = Known::of(now).lacks(&before.prose(&note.path, was));
    let facts: Vec<String> = lost.iter().filter(|fact| !untouched.has(fact)).map(Fact::quoted).collect();
    if !facts.is_empty() {
        return Err(Refusal::EditRemoves { facts, evidence });
    }
    match contradictions(was, now).into_iter().find(|found| !found.facts.is_empty()) {
        Some(swap) => Err(Refusal::EditSwaps { swap: swap.message, evidence }),
        None => Ok(Change::new(Effect::Reworded, "edited without evidence")),
    }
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
        let mismatch = if found.is_empty() { Mismatch::Absent } else { Mismatch::Repeated };
        return Err(Refusal::EditMismatch { old: old.into(), mismatch });
    };
    let origins: Vec<(Arc<Note>, usize)> = body[lines.clone()].iter().filter_map(|line| line.from.clone()).collect();
    let Some((note, first)) =
        origins.first().filter(|(note, _)| origins.iter().all(|(other, _)| other.path == note.path))
    else {
        return Err(Refusal::EditMismatch { old: old.into(), mismatch: Mismatch::AcrossNotes });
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

fn only_respells_links(before: &Memory, note: &Note, was: &str, now: &str) -> bool {
    let resolved = |text: &str| {
        let mut resolved = text.to_owned();
        let mut links = link::scan(text);
        links.sort_by_key(|link| link.target_range.start);
        let mut end = text.len();
        for link in links.iter().rev() {
            if let Some(path) = before.resolve(&note.path, link).path().filter(|_| link.target_range.end <= end) {
                resolved.replace_range(link.target_range.clone(), &format!("\0{path}\0"));
                end = link.target_range.start;
            }
        }
        resolved
    };
    resolved(was) == resolved(now)
}
