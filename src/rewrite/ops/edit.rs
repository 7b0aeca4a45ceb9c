//! Edits: text replaced inside a note, or inside kept text. Each stands or falls alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::facts::{Fact, Kind, Known, extract, normal, relative};
use crate::meaning::{contradictions, has_negation};
use crate::memory::{Memory, Note, link};
use crate::plan::Edit;
use crate::rewrite::draft::{Line, close_gap, join};
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::rewrite::reasons::{Mismatch, Refusal, on_your_word};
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

impl Applied<'_> {
    fn shares_lines(&self, other: &Self) -> bool {
        self.old.file == other.old.file && self.old.line <= other.old.last_line && other.old.line <= self.old.last_line
    }
}

/// Why edits are not used, by their place in the plan.
type Fallen = BTreeMap<usize, Refusal>;

/// Applies the sound ones of `edits` to the lines of `body` that come from a source, and reports the others as not
/// used. `prefer` breaks a tie between two matches.
///
/// One edit may work on the text of another, so whenever one falls the rest are tried afresh without it.
pub fn apply(
    rules: &Rules,
    edits: &[Edit],
    body: &mut Vec<Line>,
    sources: &[Arc<Note>],
    vetter: &mut Vetter,
    prefer: impl Fn(&Line) -> bool,
) -> Result<Vec<Change>, Refusal> {
    if edits.is_empty() {
        return Ok(Vec::new());
    }
    let rejected = edits.iter().enumerate().filter(|(_, edit)| edit.mark.is_rejected);
    let mut fallen: Fallen = rejected.map(|(at, _)| (at, Refusal::Rejected)).collect();
    loop {
        let (mut trial, mut applied, mut unused) = (body.clone(), Vec::new(), fallen.clone());
        for (at, edit) in edits.iter().enumerate().filter(|(at, _)| !fallen.contains_key(at)) {
            match replace(rules, edit, sources, &mut trial, &prefer) {
                Ok(done) => applied.extend((done.was != done.now).then_some((at, done))),
                Err(why) => drop(unused.insert(at, why)),
            }
        }
        let unwritten: String = unused.keys().flat_map(|at| [&edits[*at].new, "\n\n"]).collect();
        match judge_all(rules, &applied, &trial, &unwritten, vetter) {
            Err(failed) => fallen.extend(failed),
            Ok(mut changes) => {
                *body = trial;
                changes.extend(unused.iter().map(|(at, why)| not_used(&edits[*at], why)));
                vetter.settle_edits(&join(body), &unwritten, unused.into_values().collect());
                return Ok(changes);
            }
        }
    }
}

fn not_used(edit: &Edit, why: &Refusal) -> Change {
    let reason = match why {
        Refusal::EditMismatch { .. } => why.to_string(),
        _ => Refusal::EditUnused { old: edit.old.clone(), why: Box::new(why.clone()) }.to_string(),
    };
    let new = Some(edit.new.clone()).filter(|new| !new.is_empty());
    Change { new, can_override: why.is_heuristic(), ..Change::new(Effect::Discarded, reason).numbered(edit.mark.item) }
}

/// The changes, or the edits that fail by a fault of their own. `unwritten` is what unused edits would have written.
fn judge_all(
    rules: &Rules,
    applied: &[(usize, Applied)],
    body: &[Line],
    unwritten: &str,
    vetter: &mut Vetter,
) -> Result<Vec<Change>, Fallen> {
    let text = join(body);
    let untouched =
        Known::of(&body.iter().filter(|line| !line.edited).flat_map(|line| [&line.text, "\n"]).collect::<String>());
    let mut weigh = |applied: &Applied| {
        let mark = applied.edit.mark;
        let mut change = match judge(rules, applied, &untouched) {
            Err(why) if mark.is_vouched => Change::new(Effect::Overruled, on_your_word(&why)),
            judged => judged?,
        };
        let new = if renames_part_of_a_path(applied, &change.evidence) { &applied.edit.new } else { &applied.now };
        let mut changes = if change.effect == Effect::Relinked { Vec::new() } else { vetter.vet_item(new, mark)? };
        if change.effect == Effect::Reworded {
            change.unmatched = loss::unmatched(&applied.was, &text);
            if !mark.is_vouched {
                ensure_not_half_a_move(&change.unmatched, unwritten)?;
            }
        }
        changes.push(change.of(applied.old.clone()).to(&applied.now).numbered(mark.item));
        Ok(changes)
    };
    let (mut changes, mut failed) = (Vec::new(), Vec::<(usize, &Applied, Refusal)>::new());
    for (at, applied) in applied {
        match weigh(applied) {
            Ok(own) => changes.extend(own),
            // Its lines hold the text of an edit that failed, so the fault may not be its own.
            Err(_) if failed.iter().any(|(_, earlier, _)| earlier.shares_lines(applied)) => {}
            Err(why) => failed.push((*at, applied, why)),
        }
    }
    // A fact that an edit removes may be back in the text once the other failures are out of it.
    let removes = |why: &Refusal| matches!(why, Refusal::EditRemoves { .. });
    if !failed.iter().all(|(.., why)| removes(why)) {
        failed.retain(|(.., why)| !removes(why));
    }
    if failed.is_empty() { Ok(changes) } else { Err(failed.into_iter().map(|(at, _, why)| (at, why)).collect()) }
}

/// Evidence that names both `old/pack` and `new/pack` also accounts for `lib/new/pack/rules`, which no note spells out.
fn renames_part_of_a_path(Applied { edit, was, .. }: &Applied, evidence: &[Quote]) -> bool {
    let is_attested = |path: &str| {
        let names_it =
            |quote: &Quote| extract(&quote.text).iter().any(|fact| fact.kind == Kind::Path && fact.text == path);
        evidence.iter().any(names_it)
    };
    let in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let is_whole =
        was.split_once(&edit.old).is_some_and(|(head, tail)| !head.ends_with(in_name) && !tail.starts_with(in_name));
    is_whole && is_attested(&edit.old) && is_attested(&edit.new)
}

/// An edit that cuts a sentence falls with the edit that was to write it elsewhere.
fn ensure_not_half_a_move(cut: &[String], unwritten: &str) -> Result<(), Refusal> {
    let was_to_move = |sentence: &String| !unwritten.is_empty() && loss::unmatched(sentence, unwritten).is_empty();
    if cut.iter().any(was_to_move) { Err(Refusal::EditDepends) } else { Ok(()) }
}

/// What kind of change an edit is. It may remove or swap an exact fact only with evidence.
fn judge(rules: &Rules, applied: &Applied, untouched: &Known) -> Result<Change, Refusal> {
    let (before, Applied { edit, note, old, was, now }) = (rules.context.before, applied);
    if only_respells_links(before, note, was, now) {
        return Ok(Change::new(Effect::Relinked, "a link now names its note exactly"));
    }
    let subject = Subject::Edit { note, lines: &(old.line..=old.last_line), was, now };
    let evidence = match rules.evidence.against(subject, &edit.evidence) {
        Ok(evidence) => return Ok(Change::new(Effect::Overruled, "corrected").of(old.clone()).citing(evidence)),
        Err(why_not) => why_not,
    };
    let was = &with_dates(applied).map_err(|date| Refusal::EditMisdates { date, evidence: evidence.clone() })?;
    // Whole lines are compared, since an edit can change a fact without holding all of it.
    let lost = Known::of(now).lacks(&before.prose(&note.path, was));
    let facts: Vec<String> = lost.iter().filter(|fact| !untouched.has(fact)).map(Fact::quoted).collect();
    if !facts.is_empty() {
        return Err(Refusal::EditRemoves { facts, evidence });
    }
    match contradictions(was, now).into_iter().find(|found| !found.facts.is_empty()) {
        Some(swap) => Err(Refusal::EditSwaps { swap: swap.message, evidence }),
        None if only_adds_dates(&applied.was, now) => {
            Ok(Change::new(Effect::Reworded, "a relative date is spelled out"))
        }
        None => Ok(Change { is_unbacked: true, ..Change::new(Effect::Reworded, evidence.of_edit()) }),
    }
}

/// Whether an edit puts dates in place of words such as "yesterday", or beside them, and leaves the rest as it is.
fn only_adds_dates(was: &str, now: &str) -> bool {
    /// Enough for "on" or "the week of".
    const LETTERS_WITH_A_DATE: usize = 9;
    let other_letters = |text: &str| -> Vec<char> {
        let dates = extract(text).into_iter().filter(|fact| fact.kind == Kind::Date).map(|fact| fact.range);
        let dates: Vec<_> = dates.chain(relative::find(text).into_iter().map(|phrase| phrase.range)).collect();
        let is_other = |(at, c): &(usize, char)| c.is_alphanumeric() && !dates.iter().any(|date| date.contains(at));
        normal(text).char_indices().filter(is_other).flat_map(|(_, c)| c.to_lowercase()).collect()
    };
    let (phrases, old, new) = (relative::find(was).len(), other_letters(was), other_letters(now));
    let mut rest = new.iter();
    phrases > 0
        && Known::of(was).lacks(now).iter().any(|fact| fact.kind == Kind::Date)
        && old.iter().all(|letter| rest.any(|other| other == letter))
        && new.len() <= old.len() + phrases * LETTERS_WITH_A_DATE
        && has_negation(was) == has_negation(now)
}

/// The old lines, with the date in place of each "yesterday" that the edit spells out. Fails with a date that the edit
/// puts in place of such words, and that does not follow from them.
fn with_dates(Applied { note, old, was, now, .. }: &Applied) -> Result<String, String> {
    let left = relative::find(now);
    let mut replaced = relative::find(was);
    replaced.retain(|phrase| !left.iter().any(|other| other.shift == phrase.shift));
    if replaced.is_empty() {
        return Ok(was.clone());
    }
    let (written, mut added) = (note.date_at(old.line), Known::of(was).lacks(now));
    added.retain(|fact| fact.kind == Kind::Date);
    let mut dated = normal(was).into_owned();
    for phrase in replaced.iter().rev() {
        let Some(date) = written.as_ref().and_then(|written| phrase.shift.from(written)) else { continue };
        let meant = Known::of(&date);
        if let Some(fact) = added.extract_if(.., |fact| meant.has(fact)).last() {
            dated.replace_range(phrase.range.clone(), &fact.text);
        }
    }
    added.first().map_or(Ok(dated), |fact| Err(fact.text.clone()))
}

fn replace<'a>(
    rules: &Rules,
    edit: &'a Edit,
    sources: &[Arc<Note>],
    body: &mut Vec<Line>,
    prefer: impl Fn(&Line) -> bool,
) -> Result<Applied<'a>, Refusal> {
    let old = &rules.context.unmask(&edit.old, sources)?.replace("\r\n", "\n");
    let new = rules.context.unmask(&edit.new, sources)?;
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
