//! Conflicts. An open one changes nothing; an answered one loses the sentence that the user overruled.
//!
//! Every answer is tried first, so that the report can say what each would remove, and why one is not offered.

mod removal;
mod side;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::changeset::ChangeSet;
use super::context::Context;
use super::draft::Draft;
use super::options::Options;
use super::outcome::{Answer, Change, Offer, Question, Quote, Speaker};
use super::reasons::Unsettled;
use crate::meaning::contradictions;
use crate::memory::Note;
use crate::plan::Conflict;
use crate::text::unmerged;
use removal::Removal;
pub use side::sentences as sentences_at_odds;

/// The changed files by path, and the changes.
type Settlement = (BTreeMap<String, Draft>, Vec<Change>);

pub fn settle(
    context: &Context,
    conflicts: &[Conflict],
    options: &Options,
    set: &mut ChangeSet,
) -> (Vec<Question>, Vec<Change>) {
    let planned = conflicts.iter().map(|conflict| {
        let quote = |span: &String| {
            let in_note = context.span(span).ok().filter(|(note, _)| !context.protection.excludes(&note.path));
            in_note.map(|(note, lines)| Quote::new(note, &lines)).or(context.passage(span).cloned())
        };
        (conflict.question.clone(), conflict.spans.clone(), conflict.spans.iter().filter_map(quote).collect())
    });
    let by_tools = left_by_tools(context).into_iter().map(|(question, mut quotes)| {
        let spans = quotes.iter().map(Quote::span).collect();
        quotes.retain(|quote| !context.protection.excludes(&quote.file));
        (question, spans, quotes)
    });
    let (mut questions, mut changes) = (Vec::new(), Vec::new());
    for ((question, spans, quotes), id) in planned.chain(by_tools).zip(1..) {
        let is_by_tool = id > conflicts.len();
        let are_copies = is_by_tool && quotes.len() > 1;
        let sentences = if are_copies { side::differences(&quotes) } else { side::sentences(&quotes, &question) };
        let words = options.own_answers.get(&id).map_or("", String::as_str);
        let attempt = |answer: Answer| match answer {
            Answer::Both => Ok(Settlement::default()),
            _ if is_by_tool => Err(Unsettled::LeftByTool),
            Answer::Own => in_own_words(context, set, id, &sentences, words),
            Answer::First | Answer::Second => for_side(context, set, id, &sentences, answer),
        };
        let offer = |answer: Answer| match attempt(answer) {
            Ok((_, changes)) => Offer { answer, changes, problem: None },
            Err(why) => Offer { answer, changes: Vec::new(), problem: Some(why.to_string()) },
        };
        let offers: Vec<Offer> = [Answer::First, Answer::Second].into_par_iter().map(offer).collect();
        let (mut answer, mut problem) = (options.answers.get(&id).copied(), None);
        match answer.map(attempt) {
            Some(Ok(settlement)) => commit(settlement, set, &mut changes),
            Some(Err(why)) => (answer, problem) = (None, Some(why.to_string())),
            None => {}
        }
        let can_be_settled = offers.iter().all(|offer| offer.problem.is_none());
        let open_since = None;
        questions.push(Question {
            id,
            question,
            spans,
            quotes,
            sentences,
            answer,
            can_be_settled,
            offers,
            problem,
            open_since,
        });
    }
    (questions, changes)
}

/// What a conflict cites in vain, and what an answer left as it was. `changes` are those of the answers.
pub fn notices(context: &Context, questions: &[Question], changes: &[Change]) -> Vec<String> {
    let is_unknown = |span: &&String| context.span(span).is_err() && context.passage(span).is_none();
    let stays = |side: &&Quote| {
        !Change::overruled(changes).any(|old| old.file == side.file && (old.line..=old.last_line).contains(&side.line))
    };
    let mut notices = Vec::new();
    for Question { id, spans, sentences, answer, problem, .. } in questions {
        notices.extend(problem.iter().map(|why| format!("conflict {id} is still open, though you answered it: {why}")));
        let unknown = spans.iter().filter(is_unknown);
        notices.extend(unknown.map(|span| format!("conflict {id} cites {span}, which does not exist")));
        if matches!(answer, Some(Answer::First | Answer::Second)) {
            let further = sentences.iter().skip(2).filter(|side| side.speaker.is_none()).filter(stays);
            notices
                .extend(further.map(|side| format!("conflict {id} also cites {}, which stays as it is", side.span())));
        }
    }
    notices
}

fn commit((drafts, own): Settlement, set: &mut ChangeSet, changes: &mut Vec<Change>) {
    for old in Change::overruled(&own) {
        set.overruled.entry(old.file.clone()).or_default().push_str(&format!("\n\n{}", old.text));
    }
    set.drafts.extend(drafts);
    changes.extend(own);
}

fn two_sides(sides: &[Quote]) -> Result<(&Quote, &Quote), Unsettled> {
    match sides {
        [first, second, ..] if (first.span(), &first.text) != (second.span(), &second.text) => Ok((first, second)),
        _ => Err(Unsettled::OneSided),
    }
}

/// A third side loses too, if it agrees with the loser or contradicts the winner.
fn for_side(
    context: &Context,
    set: &ChangeSet,
    id: usize,
    sides: &[Quote],
    answer: Answer,
) -> Result<Settlement, Unsettled> {
    let (first, second) = two_sides(sides)?;
    let (winner, loser) = if answer == Answer::First { (first, second) } else { (second, first) };
    let loses = |other: &&Quote| {
        other.text != winner.text
            && (side::takes(&other.text, &loser.text, &winner.text)
                || !contradictions(&other.text, &winner.text).is_empty())
    };
    let mut removal = Removal::new(context, set, id, winner);
    removal.ensure_winner_stands(loser)?;
    for loser in [loser].into_iter().chain(sides[2..].iter().filter(loses)) {
        removal.remove(loser, "")?;
    }
    Ok((removal.drafts, removal.changes))
}

/// The words take the place of the first side that is in a live note, and the other sides go.
fn in_own_words(
    context: &Context,
    set: &ChangeSet,
    id: usize,
    sides: &[Quote],
    words: &str,
) -> Result<Settlement, Unsettled> {
    two_sides(sides)?;
    let notes: Vec<_> = sides.iter().filter_map(|side| context.before.notes.get(&side.file)).cloned().collect();
    let text = context.unmask(words, &notes).map_err(Unsettled::Words)?;
    let winner =
        Quote { file: "your answer".into(), line: id, last_line: id, text, date: None, speaker: Some(Speaker::User) };
    let (mut removal, mut is_placed) = (Removal::new(context, set, id, &winner), false);
    for side in sides {
        is_placed |= removal.remove(side, if is_placed { "" } else { &winner.text })?;
    }
    if is_placed { Ok((removal.drafts, removal.changes)) } else { Err(Unsettled::NoPlace) }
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
