//! Conflicts. An open one changes nothing; an answered one loses the side that the user overruled.

use std::ops::Range;

use anyhow::{Result, bail};

use super::draft::{Line, close_gap, join};
use super::guard::Guard;
use super::{Answer, Change, Effect, Question, Quote, Work};
use crate::memory::{link, path};
use crate::text::sentences::sentences;
use crate::text::terms::terms;

pub fn settle(guard: &Guard, work: &mut Work) -> Result<(Vec<Question>, Vec<Change>)> {
    let (mut questions, mut changes) = (Vec::new(), Vec::new());
    for (conflict, id) in guard.plan.conflicts.iter().zip(1..) {
        let quote = |span: &String| {
            let in_note = guard.span(span).ok().filter(|(note, _)| !guard.protection.excludes(&note.path));
            in_note.map(|(note, lines)| Quote::new(note, &lines)).or(guard.evidence.passage(span).cloned())
        };
        let quotes: Vec<Quote> = conflict.spans.iter().filter_map(quote).collect();
        let answer = guard.options.answers.get(&id).copied();
        if let Some(side @ (Answer::First | Answer::Second)) = answer {
            let Some((winner, loser)) = sides(guard, &quotes, side) else {
                bail!(
                    "conflict {id} cannot be settled that way: the other side is protected, or is not in a note's body\nAnswer it with `both`, and edit the note by hand."
                );
            };
            if loser.speaker.is_none() {
                let rest = remove(guard, work, winner, loser);
                let change = Change::new(Effect::Overruled, format!("you answered conflict {id}"));
                changes.push(Change { new: rest, ..change.of(loser.clone()).citing(vec![winner.clone()]) });
            }
        }
        let can_be_settled =
            [Answer::First, Answer::Second].into_iter().all(|side| sides(guard, &quotes, side).is_some());
        questions.push(Question {
            id,
            question: conflict.question.clone(),
            spans: conflict.spans.clone(),
            quotes,
            answer,
            can_be_settled,
        });
    }
    Ok((questions, changes))
}

/// The winner and the loser, if the loser may be removed.
fn sides<'q>(guard: &Guard, quotes: &'q [Quote], answer: Answer) -> Option<(&'q Quote, &'q Quote)> {
    let [first, second, ..] = quotes else { return None };
    let (winner, loser) = if answer == Answer::First { (first, second) } else { (second, first) };
    let overlaps = winner.file == loser.file && winner.line <= loser.last_line && loser.line <= winner.last_line;
    let is_open = guard
        .before
        .notes
        .get(&loser.file)
        .is_some_and(|note| guard.protection.of(note).is_none() && loser.last_line > note.front.lines);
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
fn remove(guard: &Guard, work: &mut Work, winner: &Quote, loser: &Quote) -> Option<String> {
    work.overruled.entry(loser.file.clone()).or_default().push_str(&format!("\n\n{}", loser.text));
    if work.deleted.contains(&loser.file) {
        return None;
    }
    let draft = work.draft(guard.before, &loser.file)?;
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
