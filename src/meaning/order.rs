//! Whether two parts of a sentence traded places, as in "copy from A to B" and "copy from B to A".

use super::lexicon::spaced;
use super::pool::Analysed;
use crate::facts::Kind;
use crate::text::is_cjk;
use crate::text::terms::{Term, hash, stem};

const JOINING: &str = " a an the and or but is are was were be while whereas und oder der die das y o el la e et ou le les и или 和 与 及 并 且 或 也 と や 과 와 및 고 며 ";
/// With fewer of its words in both wordings, a sentence was rebuilt, and its order tells nothing.
const COMMON_PERCENT: usize = 70;
/// In words. The search takes cubic time in the stretch that differs.
const LONGEST_STRETCH: usize = 80;
/// A longer part is a statement of its own, and statements may come in any order.
const LONGEST_PART: usize = 8;

#[derive(Clone, Copy, PartialEq)]
struct Word {
    term: Term,
    is_number: bool,
}

/// Whether `was` is `P X M Y S` and `now` is `P Y M X S`. Moving one part past the others is mere reordering.
pub fn traded_places(was: &Analysed, now: &Analysed) -> bool {
    let (all_was, all_now) = (sequence(was), sequence(now));
    let (was, now) = (shared(&all_was, &all_now), shared(&all_now, &all_was));
    if was.len() * 100 < all_was.len().max(all_now.len()) * COMMON_PERCENT {
        return false;
    }
    let (was, now) = without_common_ends(&was, &now);
    (3..=LONGEST_STRETCH).contains(&was.len()) && !is_rotation(was, now) && has_ends_swapped(was, now)
}

/// The words in order, without those that only join. CJK text gives its characters.
fn sequence(analysed: &Analysed) -> Vec<Word> {
    let mut text = analysed.sentence.prose.clone();
    // A date has its parts in any order.
    for date in analysed.whole.facts.iter().rev().filter(|fact| fact.kind == Kind::Date) {
        text.replace_range(date.range.clone(), " ");
    }
    let spaced = spaced(&text);
    let words = spaced.split_whitespace().flat_map(|word| word.split_inclusive(is_cjk));
    words
        .filter(|word| !JOINING.contains(&format!(" {word} ")))
        .map(|word| Word { term: hash(stem(word)), is_number: word.starts_with(|c: char| c.is_ascii_digit()) })
        .collect()
}

/// Those of `own` that `other` has just as often. So it is as long from either side.
fn shared(own: &[Word], other: &[Word]) -> Vec<Word> {
    let count = |words: &[Word], word: &Word| words.iter().filter(|one| *one == word).count();
    own.iter().copied().filter(|word| count(own, word) == count(other, word)).collect()
}

fn without_common_ends<'a>(was: &'a [Word], now: &'a [Word]) -> (&'a [Word], &'a [Word]) {
    let start = was.iter().zip(now).take_while(|(a, b)| a == b).count();
    let end = was.len() - was[start..].iter().rev().zip(now.iter().rev()).take_while(|(a, b)| a == b).count();
    (&was[start..end], &now[start..end])
}

fn is_rotation(was: &[Word], now: &[Word]) -> bool {
    (1..was.len()).any(|turn| now.starts_with(&was[turn..]) && now.ends_with(&was[..turn]))
}

/// Whether `was` is `X M Y` and `now` is `Y M X`.
fn has_ends_swapped(was: &[Word], now: &[Word]) -> bool {
    // A subject that takes its number along has traded nothing.
    let is_statement = |part: &[Word]| !part[0].is_number && part.iter().any(|word| word.is_number);
    for first_length in (1..was.len() - 1).take(LONGEST_PART) {
        let (first, rest) = was.split_at(first_length);
        for last_length in (1..rest.len()).take(LONGEST_PART) {
            let (middle, last) = rest.split_at(rest.len() - last_length);
            if now.iter().eq(last.iter().chain(middle).chain(first)) && !(is_statement(first) && is_statement(last)) {
                return true;
            }
        }
    }
    false
}
