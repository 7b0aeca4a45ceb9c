//! The part of a sentence that nothing says any more. Rewording trades words for others; a loss only removes.

use super::pairing::{Pairing, highest};
use super::pool::{Analysed, Passage, likeness};
use super::sense::{has_negation, is_rule};
use crate::text::clip;
use crate::text::terms::{Term, coverage};

/// The share of a clause's words that a sentence needs to be saying it. A new one has words of its own, so it needs less.
const SAID_BY_FRESH: f32 = 0.34;
const SAID_BY_OLD: f32 = 0.6;
/// A new sentence with this share of its words from the old one is a piece of it.
const PIECE: f32 = 0.6;
/// In words: one missing word is a matter of style, and where the rest was reworded, so are three.
const FEW: f32 = 2.0;
const SEVERAL: f32 = 3.0;
const MANY: f32 = 4.0;

/// A clause, and those of its words that are gone.
struct Gap<'p> {
    clause: &'p Passage,
    gone: Vec<Term>,
}

/// "this sentence", or a quoted clause.
pub fn missing_words(pairing: &Pairing) -> Option<String> {
    let gaps: Vec<Gap> = pairing.one.first_clauses().iter().map(|clause| Gap::of(clause, pairing)).collect();
    let gone = gaps.iter().map(|gap| gap.gone.len()).sum();
    let total = gaps.iter().map(|gap| gap.clause.words.len()).sum();
    if is_sentence_lost(pairing, gone, total) || is_short_rule_lost(pairing, gone, total) {
        return Some("this sentence".into());
    }
    let widest = gaps.iter().max_by_key(|gap| gap.width()).filter(|gap| is_clause_lost(pairing, gap, gone))?;
    let text = pairing.one.text(widest.clause).trim_end_matches([',', ';', ':', '.', '(', ')']);
    Some(format!("“{}”", clip(text, 100)))
}

impl<'p> Gap<'p> {
    fn of(clause: &'p Passage, pairing: &Pairing) -> Self {
        let closest = highest(pairing.near.iter().map(|other| (coverage(&clause.words, &other.subject), *other)))
            .filter(|(share, other)| *share >= if pairing.is_fresh(other) { SAID_BY_FRESH } else { SAID_BY_OLD })
            .map(|(_, other)| other);
        // A sentence that was split leaves its words in several new ones.
        let is_piece =
            |other: &&Analysed| pairing.is_fresh(other) && coverage(&other.subject, &pairing.one.subject) >= PIECE;
        let pieces = pairing.near.iter().copied().filter(is_piece);
        let saying: Vec<&Analysed> = pairing.best.into_iter().chain(closest).chain(pieces).collect();
        let is_gone = |term: &Term| !saying.iter().any(|other| other.subject.contains(term));
        Self { clause, gone: clause.words.iter().copied().filter(is_gone).collect() }
    }

    /// The missing words, times the percentage of the clause that they are.
    fn width(&self) -> usize {
        self.gone.len() * self.gone.len() * 100 / self.clause.words.len().max(1)
    }
}

fn in_words(pairing: &Pairing, terms: usize) -> f32 {
    terms as f32 / pairing.one.terms_a_word
}

fn is_sentence_lost(pairing: &Pairing, gone: usize, total: usize) -> bool {
    const MOST_PERCENT: usize = 60;
    // A new sentence with some of its words is this one reworded, unless this is a rule and that is not.
    let is_as_strict = |now: &Analysed| is_rule(&now.sentence.prose) || !is_rule(&pairing.one.sentence.prose);
    let needed = if pairing.rewording().is_some_and(is_as_strict) { MANY } else { FEW };
    gone * 100 >= total * MOST_PERCENT && in_words(pairing, gone) >= needed && !was_rebuilt_around_its_facts(pairing)
}

/// "Never guess" has one word to miss. Any new rule may be its rewording, though they share none.
fn is_short_rule_lost(pairing: &Pairing, gone: usize, total: usize) -> bool {
    let commands = |text: &str| is_rule(text) || has_negation(text);
    let prose = &pairing.one.sentence.prose;
    // A lead-in such as "Never do this:" says nothing by itself.
    let is_whole = gone > 0 && gone == total && !prose.trim_end_matches(['*', ' ']).ends_with([':', '：']);
    is_whole
        && pairing.one.whole.facts.is_empty()
        && commands(prose)
        && !pairing.all_fresh().any(|other| commands(&other.prose))
}

/// Whether a new sentence has two thirds of its facts, and at least two.
fn was_rebuilt_around_its_facts(pairing: &Pairing) -> bool {
    let facts = &pairing.one.whole.facts;
    let needed = (facts.len() * 2 / 3).max(2);
    let mut fresh = pairing.near.iter().filter(|other| pairing.is_fresh(other));
    fresh.any(|other| facts.iter().filter(|fact| other.holds(fact)).count() >= needed)
}

/// Where the rest stands nearly as it was, a few missing words are a cut. In a rebuilt sentence it takes more.
fn is_clause_lost(pairing: &Pairing, gap: &Gap, gone_in_all: usize) -> bool {
    const MOST: f32 = 0.66;
    const NEARLY_ALL: f32 = 0.8;
    let is_new = |term: &&Term| !pairing.own.has_term(term);
    let new_terms = pairing.rewording().map_or(0, |now| now.subject.iter().filter(is_new).count());
    let missing = in_words(pairing, gap.gone.len());
    let unreplaced = in_words(pairing, gone_in_all.saturating_sub(new_terms)).min(missing);
    let share = gap.gone.len() as f32 / gap.clause.words.len().max(1) as f32;

    let adds_little = |best: &Analysed| likeness(&(&pairing.one.subject & &best.subject), &best.subject) >= NEARLY_ALL;
    let was_cut =
        pairing.best.is_some_and(adds_little) && (unreplaced >= SEVERAL || (unreplaced >= FEW && share >= MOST));
    let was_left_out = missing >= MANY && share >= NEARLY_ALL;
    // A lead-in such as "About the pier displays:" has no words of its own.
    let nowhere = gap.gone.iter().filter(|term| !pairing.near.iter().any(|other| other.subject.contains(term)));
    (was_cut || was_left_out) && in_words(pairing, nowhere.count()) >= FEW
}
