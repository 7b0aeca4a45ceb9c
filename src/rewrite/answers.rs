//! Conflicts. An open one changes nothing. An answer takes the sentence that was shown out of its place, with what is
//! nested under it. A conflict with one span asks whether that whole passage is still true.
//!
//! Every answer is tried first, so that the report can say what each would remove, and why one is not offered.

mod cut;
mod removal;

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::changeset::{ChangeSet, Proposal};
use super::context::Context;
use super::options::Options;
use super::outcome::{Answer, Offer, Question, Quote};
use super::reasons::Unsettled;
use crate::memory::{Memory, Note};
use crate::plan::Conflict;
use crate::text::closest::{at_odds, statements};
use crate::text::markdown::list_marker;
use crate::text::unmerged;
use removal::Removal;

pub fn settle(context: &Context, conflicts: &[Conflict], options: &Options, set: &mut ChangeSet) -> Vec<Question> {
    let mut open = Vec::new();
    for conflict @ Conflict { question: text, spans, .. } in conflicts {
        let quotes: Vec<Quote> = spans.iter().filter_map(|span| context.cited(span).ok()).collect();
        open.push(question(text, spans.clone(), in_question(context.before, conflict, &quotes), quotes));
    }
    open.extend(left_by_tools(context));
    let mut questions = Vec::new();
    for (mut question, id) in open.into_iter().zip(1..) {
        let words = options.own_answers.get(&id).map_or("", String::as_str);
        let is_passage = id <= conflicts.len() && question.spans.len() == 1;
        let attempt = |answer: Answer| match answer {
            Answer::Both => Ok(Proposal::default()),
            _ if id > conflicts.len() => Err(Unsettled::LeftByTool),
            _ => {
                let removal = Removal::new(context, set, id);
                match question.sentences.as_slice() {
                    [passage] if is_passage => removal.of_passage(passage, answer, words),
                    sides => removal.of(sides, answer, words),
                }
            }
        };
        let possible = if is_passage { &[Answer::False][..] } else { &[Answer::First, Answer::Second] };
        let offers = possible.par_iter().map(|&answer| match attempt(answer) {
            Ok(proposal) => Offer { answer, changes: proposal.changes, problem: None },
            Err(why) => Offer { answer, changes: Vec::new(), problem: Some(why.to_string()) },
        });
        let offers: Vec<Offer> = offers.collect();
        let given = options.answers.get(&id).map(|answer| (*answer, attempt(*answer)));
        match given {
            Some((answer, Ok(proposal))) => {
                question.answer = Some(answer);
                set.commit(proposal);
            }
            Some((_, Err(why))) => question.problem = Some(why.to_string()),
            None => {}
        }
        let can_be_settled = offers.iter().all(|offer| offer.problem.is_none());
        questions.push(Question { id, can_be_settled, offers, ..question });
    }
    questions
}

fn question(text: &str, spans: Vec<String>, sentences: Vec<Quote>, quotes: Vec<Quote>) -> Question {
    Question { question: text.to_owned(), spans, quotes, sentences, ..Question::default() }
}

impl Question {
    /// Whether it asks if one passage is still true, and not which of two sides holds.
    pub fn is_about_a_passage(&self) -> bool {
        self.offers.iter().any(|offer| offer.answer == Answer::False)
    }
}

/// What an answer keeps or removes: a sentence of each of `quotes`, or the whole blocks that a single span touches.
pub fn in_question(memory: &Memory, conflict: &Conflict, quotes: &[Quote]) -> Vec<Quote> {
    let ([quote], [_]) = (quotes, conflict.spans.as_slice()) else {
        return sentences_at_odds(quotes, &conflict.question);
    };
    let passage = memory.file(&quote.file).filter(|_| quote.speaker.is_none()).and_then(|note| {
        let blocks = note.blocks().get(note.blocks_in(&quote.lines()))?;
        let whole = Quote::new(note, &(*blocks.first()?.start()..=*blocks.last()?.end()));
        // The user's own words go after the marker of a list item.
        Some(narrowed(&whole, whole.text[list_marker(&whole.text).unwrap_or(0)..].trim()))
    });
    vec![passage.unwrap_or_else(|| quote.clone())]
}

/// For each of `quotes`, the sentence to show: the one at odds with the others.
fn sentences_at_odds(quotes: &[Quote], question: &str) -> Vec<Quote> {
    let texts: Vec<&str> = quotes.iter().map(|quote| quote.text.as_str()).collect();
    quotes.iter().zip(at_odds(&texts, question)).map(|(quote, sentence)| narrowed(quote, sentence)).collect()
}

/// `sentence` is a slice of the quote's text.
fn narrowed(quote: &Quote, sentence: &str) -> Quote {
    let start = sentence.as_ptr().addr() - quote.text.as_ptr().addr();
    let line_at = |at: usize| (quote.line + quote.text[..at].matches('\n').count()).min(quote.last_line);
    Quote {
        line: line_at(start),
        last_line: line_at(start + sentence.len()),
        text: sentence.to_owned(),
        ..quote.clone()
    }
}

/// The conflicts that need no planner to be seen: a sync tool's copies and git's markers.
fn left_by_tools(context: &Context) -> Vec<Question> {
    let mut found = Vec::new();
    let mut add = |text: String, mut quotes: Vec<Quote>| {
        let spans = quotes.iter().map(Quote::span).collect();
        quotes.retain(|quote| !context.protection.excludes(&quote.file));
        let difference = |quote: &Quote| {
            let is_own = |sentence: &&str| quotes.iter().filter(|any| any.text.contains(sentence)).count() == 1;
            statements(&quote.text).into_iter().find(is_own).map_or_else(|| quote.clone(), |own| narrowed(quote, own))
        };
        let sentences =
            if quotes.len() > 1 { quotes.iter().map(difference).collect() } else { sentences_at_odds(&quotes, &text) };
        found.push(question(&text, spans, sentences, quotes));
    };
    for note in context.before.files() {
        if let Some(original) = context.before.original_of(note) {
            let text = format!(
                "{} is a sync tool's conflict copy of {}. Which is right? Keep that in the original, and delete the copy.",
                note.path, original.path
            );
            add(text, vec![difference(original, note), difference(note, original)]);
        }
        for lines in unmerged::ranges(&note.text) {
            let text = format!(
                "git left both sides of a merge in {}. Which is right? Delete the other, and the markers.",
                note.path
            );
            add(text, vec![Quote::new(note, &lines)]);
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
