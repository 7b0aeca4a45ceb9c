//! One side of a conflict, narrowed to the sentence that the report shows.

use std::ops::Range;

use crate::facts::{Known, extract};
use crate::meaning::{contradictions, has_negation, is_rule};
use crate::rewrite::draft::{Line, join};
use crate::rewrite::outcome::Quote;
use crate::text::closest::{at_odds, statements};
use crate::text::matches;
use crate::text::terms::{coverage, terms};

/// A sentence with this share of a side's words is on its subject.
const SAME_SUBJECT: f32 = 0.5;

/// For each of `quotes`, its sentence at odds with the others, and the lines that this stands on.
pub fn sentences(quotes: &[Quote], question: &str) -> Vec<Quote> {
    let texts: Vec<&str> = quotes.iter().map(|quote| quote.text.as_str()).collect();
    quotes.iter().zip(at_odds(&texts, question)).map(|(quote, sentence)| narrowed(quote, sentence)).collect()
}

/// For each version of one text, its first sentence that no other has.
pub fn differences(quotes: &[Quote]) -> Vec<Quote> {
    let difference = |quote: &Quote| {
        let is_own = |sentence: &&str| quotes.iter().filter(|any| any.text.contains(sentence)).count() == 1;
        statements(&quote.text).into_iter().find(is_own).map_or_else(|| quote.clone(), |own| narrowed(quote, own))
    };
    quotes.iter().map(difference).collect()
}

/// `sentence` is a slice of the quote's text.
fn narrowed(quote: &Quote, sentence: &str) -> Quote {
    let start = sentence.as_ptr().addr() - quote.text.as_ptr().addr();
    let line_at = |at: usize| (quote.line + quote.text[..at].matches('\n').count()).min(quote.last_line);
    let (line, last_line) = (line_at(start), line_at(start + sentence.len()));
    Quote { line, last_line, text: sentence.to_owned(), ..quote.clone() }
}

/// Whether `text` says what `side` does, and not what `other` does.
pub fn takes(text: &str, side: &str, other: &str) -> bool {
    let (words, ours, theirs) = (terms(text), terms(side), terms(other));
    if coverage(&ours, &words) < SAME_SUBJECT || !contradictions(side, text).is_empty() {
        return false;
    }
    let said = Known::of(text);
    let states = |one: &str, not: &str| Known::of(not).lacks(one).iter().any(|fact| said.has(fact));
    if !Known::of(other).lacks(side).is_empty() {
        return states(side, other) && !states(other, side);
    }
    !contradictions(other, text).is_empty()
        || (&ours - &theirs).intersection(&words).count() > (&theirs - &ours).intersection(&words).count()
}

/// The words before a colon that only say what `loser` is about, with their closing marks. What it claims comes after.
pub fn label<'a>(loser: &'a str, winner: &str) -> &'a str {
    let Some(end) = [": ", ":** "].iter().filter_map(|mark| Some(loser.find(mark)? + mark.len())).min() else {
        return "";
    };
    let (label, claim) = loser.split_at(end);
    let is_whole = ["**", "`", "\""].iter().all(|mark| label.matches(mark).count() % 2 == 0) && !label.contains('\n');
    let claims_nothing = extract(label).is_empty()
        && !is_rule(label)
        && !has_negation(label)
        && contradictions(label, winner).is_empty();
    let is_at_odds = !Known::of(winner).lacks(claim).is_empty() || !contradictions(claim, winner).is_empty();
    if is_whole && claims_nothing && is_at_odds { label } else { "" }
}

/// The lines of `body` that a range of its text touches.
pub fn lines_at(text: &str, at: &Range<usize>) -> Range<usize> {
    let first = text[..at.start].matches('\n').count();
    first..first + text[at.clone()].matches('\n').count() + 1
}

/// Whether `line` was copied from the lines of `side`, or is an excerpt of its note, which has no line number.
pub fn is_from(line: &Line, side: &Quote) -> bool {
    let is_its = |number: usize| number == 0 || (side.line..=side.last_line).contains(&number);
    line.from.as_ref().is_some_and(|(note, number)| note.path == side.file && is_its(*number))
}

/// Where the sentence of `side` stands in the text of `body`. The same words elsewhere may be on another subject.
pub fn places(body: &[Line], side: &Quote) -> Vec<Range<usize>> {
    let text = join(body);
    // All the lines that an edit writes have the number of its first.
    let is_edited = |line: &Line| line.edited && line.source() == Some(&side.file);
    let mut found = matches(&text, &side.text);
    found.retain(|at| body[lines_at(&text, at)].iter().any(|line| is_from(line, side) || is_edited(line)));
    found
}
