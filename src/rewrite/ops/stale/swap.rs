//! What an edit put in place of what, so that a label can follow it.

use std::ops::Range;

use crate::facts::{Fact, Known, normal};
use crate::text::{is_cjk, matches};

/// An edit of more words than this rewrote its sentence, and a label cannot follow it word for word.
const MOST_WORDS_SWAPPED: usize = 3;

/// Where `words` stand in `label`, if they do so once and whole.
pub fn find(label: &str, words: &str) -> Option<Range<usize>> {
    let in_word = |c: char| c.is_alphanumeric() && !is_cjk(c);
    let mut found = matches(label, words);
    if found.is_empty() {
        found = matches(&label.to_ascii_lowercase(), &words.to_ascii_lowercase());
    }
    found.retain(|at| !label[..at.start].ends_with(in_word) && !label[at.end..].starts_with(in_word));
    found.pop().filter(|_| found.is_empty())
}

/// Each exact fact that an edit removed, with the one that now follows the same word.
pub fn facts_swapped(was: &str, now: &str) -> Vec<(Fact, Fact)> {
    let (was, now) = (normal(was), normal(now));
    let (lost, gained) = (Known::of(&now).lacks(&was), Known::of(&was).lacks(&now));
    let lead =
        |text: &str, fact: &Fact| text.get(..fact.range.start)?.split_whitespace().next_back().map(str::to_owned);
    let successor = |old: Fact| {
        let mut found = gained.iter().filter(|new| new.kind == old.kind && lead(&now, new) == lead(&was, &old));
        let new = found.next().filter(|_| found.next().is_none())?.clone();
        Some((old, new))
    };
    lost.into_iter().filter_map(successor).collect()
}

/// The few words that an edit replaced, and what with.
pub fn words_swapped(was: &str, now: &str) -> Option<(String, String)> {
    let (was, now): (Vec<&str>, Vec<&str>) = (was.split_whitespace().collect(), now.split_whitespace().collect());
    let head = was.iter().zip(&now).take_while(|(a, b)| a == b).count();
    let tail = was[head..].iter().rev().zip(now[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let middle = |words: &[&str]| {
        let words = &words[head..words.len() - tail];
        let text = words.join(" ").trim_matches(|c| ".,;:!?`*\"".contains(c)).to_owned();
        (words.len() <= MOST_WORDS_SWAPPED && !text.is_empty()).then_some(text)
    };
    middle(&was).zip(middle(&now))
}
