//! Conflicts. An open one changes nothing; an answered one loses the side that the user overruled.

use anyhow::{Result, bail};

use super::draft::{Line, close_gap};
use super::guard::Guard;
use super::{Answer, Change, Effect, Question, Quote, Work};
use crate::memory::{link, path};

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
                remove(guard, work, winner, loser);
                changes.push(
                    Change::new(Effect::Overruled, format!("you answered conflict {id}"))
                        .of(loser.clone())
                        .citing(vec![winner.clone()]),
                );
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

fn remove(guard: &Guard, work: &mut Work, winner: &Quote, loser: &Quote) {
    work.overruled.entry(loser.file.clone()).or_default().push_str(&format!("\n\n{}", loser.text));
    if work.deleted.contains(&loser.file) {
        return;
    }
    let Some(draft) = work.draft(guard.before, &loser.file) else { return };
    let loses = |line: &Line| {
        line.from
            .as_ref()
            .is_some_and(|(note, at)| note.path == loser.file && (loser.line..=loser.last_line).contains(at))
    };
    let Some(at) = draft.body.iter().position(loses) else { return };
    draft.body.retain(|line| !loses(line));
    close_gap(&mut draft.body, at);
    if draft.body.iter().all(Line::is_blank) && winner.speaker.is_none() {
        let to = path::relative(&draft.path, &winner.file);
        draft.append(Line::written(&format!("See [{}]({}).", path::stem(&to), link::destination(&to))).collect());
    }
}
