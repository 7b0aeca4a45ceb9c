//! Conflicts. An open one changes nothing; an answered one loses the side that the user overruled.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Result, bail};

use super::changeset::ChangeSet;
use super::context::Context;
use super::draft::{Line, close_gap, join};
use super::outcome::{Answer, Change, Effect, Question, Quote};
use crate::memory::{Note, link, path};
use crate::plan::Conflict;
use crate::text::sentences::sentences;
use crate::text::terms::terms;
use crate::text::unmerged;

pub fn settle(
    context: &Context,
    conflicts: &[Conflict],
    answers: &BTreeMap<usize, Answer>,
    set: &mut ChangeSet,
) -> Result<(Vec<Question>, Vec<Change>)> {
    let (mut questions, mut changes) = (Vec::new(), Vec::new());
    for (conflict, id) in conflicts.iter().zip(1..) {
        let quote = |span: &String| {
            let in_note = context.span(span).ok().filter(|(note, _)| !context.protection.excludes(&note.path));
            in_note.map(|(note, lines)| Quote::new(note, &lines)).or(context.passage(span).cloned())
        };
        let quotes: Vec<Quote> = conflict.spans.iter().filter_map(quote).collect();
        let answer = answers.get(&id).copied();
        if let Some(side @ (Answer::First | Answer::Second)) = answer {
            let Some((winner, loser)) = sides(context, &quotes, side) else {
                bail!(
                    "conflict {id} cannot be settled that way: the other side is protected, or is not in a note's body\nAnswer it with `both`, and edit the note by hand."
                );
            };
            if loser.speaker.is_none() {
                let rest = remove(context, set, winner, loser);
                let change = Change::new(Effect::Overruled, format!("you answered conflict {id}"));
                changes.push(Change { new: rest, ..change.of(loser.clone()).citing(vec![winner.clone()]) });
            }
        }
        let can_be_settled =
            [Answer::First, Answer::Second].into_iter().all(|side| sides(context, &quotes, side).is_some());
        questions.push(Question {
            id,
            question: conflict.question.clone(),
            spans: conflict.spans.clone(),
            quotes,
            answer,
            can_be_settled,
        });
    }
    for ((question, quotes), id) in left_by_tools(context).into_iter().zip(conflicts.len() + 1..) {
        let answer = answers.get(&id).copied();
        if answer.is_some_and(|answer| answer != Answer::Both) {
            bail!(
                "conflict {id} cannot be settled that way: a tool left it\nEdit the files by hand, or answer it with `both`."
            );
        }
        let spans = quotes.iter().map(Quote::span).collect();
        let quotes = quotes.into_iter().filter(|quote| !context.protection.excludes(&quote.file)).collect();
        questions.push(Question { id, question, spans, quotes, answer, can_be_settled: false });
    }
    Ok((questions, changes))
}

/// The conflicts that need no planner to be seen: a sync tool's copies and git's markers.
fn left_by_tools(context: &Context) -> Vec<(String, Vec<Quote>)> {
    let mut found = Vec::new();
    for note in context.before.files() {
        if let Some(original) = context.before.original_of(note) {
            let question = format!(
                "{} is a sync tool's conflict copy of {}. Which is right? Keep that in the original, and delete the copy.",
                note.path, original.path
            );
            found.push((question, vec![difference(original, note), difference(note, original)]));
        }
        for lines in unmerged::ranges(&note.text) {
            let question = format!(
                "git left both sides of a merge in {}. Which is right? Delete the other, and the markers.",
                note.path
            );
            found.push((question, vec![Quote::new(note, &lines)]));
        }
    }
    found
}

/// From the first to the last line of `note` that `other` lacks, or else its last line.
fn difference(note: &Note, other: &Note) -> Quote {
    let theirs: BTreeSet<&str> = other.text.lines().collect();
    let (differs, end) = (|line: &usize| !theirs.contains(note.line(*line)), note.line_count().max(1));
    Quote::new(note, &((1..=end).find(differs).unwrap_or(end)..=(1..=end).rfind(differs).unwrap_or(end)))
}

/// The winner and the loser, if the loser may be removed.
fn sides<'q>(context: &Context, quotes: &'q [Quote], answer: Answer) -> Option<(&'q Quote, &'q Quote)> {
    let [first, second, ..] = quotes else { return None };
    let (winner, loser) = if answer == Answer::First { (first, second) } else { (second, first) };
    let overlaps = winner.file == loser.file && winner.line <= loser.last_line && loser.line <= winner.last_line;
    let is_open = context
        .before
        .notes
        .get(&loser.file)
        .is_some_and(|note| context.protection.of(note).is_none() && loser.last_line > note.front.lines);
    (!overlaps && (is_open || loser.speaker.is_some())).then_some((winner, loser))
}

/// `text` without its sentences on the subject of `winner`, if it has others.
fn other_sentences(text: &str, winner: &str) -> Option<String> {
    let (subject, mut rest) = (terms(winner), text.to_owned());
    let shared = |range: Range<usize>| (terms(&text[range.clone()]).intersection(&subject).count(), range);
    let scored: Vec<(usize, Range<usize>)> = sentences(text).into_iter().map(shared).collect();
    let best = scored.iter().map(|(shared, _)| *shared).max()?;
    for (_, range) in scored.iter().rev().filter(|(shared, _)| shared * 2 >= best) {
        rest.replace_range(range.start..text.len() - text[range.end..].trim_start_matches(' ').len(), "");
    }
    // A list item with nothing left goes too.
    let is_left = |line: &&str| text.lines().any(|old| old == *line) || line.contains(char::is_alphabetic);
    let lines: Vec<&str> = rest.lines().filter(is_left).map(str::trim_end).collect();
    scored.iter().any(|(shared, _)| shared * 2 < best).then(|| lines.join("\n"))
}

/// Returns what is left of the loser's lines.
fn remove(context: &Context, set: &mut ChangeSet, winner: &Quote, loser: &Quote) -> Option<String> {
    set.overruled.entry(loser.file.clone()).or_default().push_str(&format!("\n\n{}", loser.text));
    if set.deleted.contains(&loser.file) {
        return None;
    }
    let draft = set.draft(context.before, &loser.file)?;
    let loses = |line: &Line| {
        line.from
            .as_ref()
            .is_some_and(|(note, at)| note.path == loser.file && (loser.line..=loser.last_line).contains(at))
    };
    let at = draft.body.iter().position(loses)?;
    let lost: Vec<Line> = draft.body.extract_if(.., |line| loses(line)).collect();
    let rest = other_sentences(&join(&lost), &winner.text);
    let lines = rest.iter().flat_map(|rest| Line::written(rest));
    draft.body.splice(at..at, lines.map(|line| Line { from: lost[0].from.clone(), edited: true, ..line }));
    close_gap(&mut draft.body, at);
    if draft.body.iter().all(Line::is_blank) && winner.speaker.is_none() {
        let to = path::relative(&draft.path, &winner.file);
        draft.append(Line::written(&format!("See [{}]({}).", path::stem(&to), link::destination(&to))).collect());
    }
    rest
}
