//! Facts whose clause is still there, with another value in their place.

use super::pairing::{Pairing, highest};
use super::pool::{Analysed, Passage, is_value, likeness};
use crate::facts::{Fact, Kind};

/// A clause with more facts is a list of data.
const MOST_FACTS_A_CLAUSE: usize = 16;
/// How well a clause with another value must fit, if the old value is gone.
const FIT_WHEN_GONE: f32 = 0.9;
/// A value that is still there must clearly have lost its place: the other clause fits this well, and by this much better.
const FIT_WHEN_MOVED: f32 = 1.1;
const LEAD_WHEN_MOVED: f32 = 0.05;
/// Sentences this alike differ in little but their facts.
const TWINS: f32 = 0.8;

/// A clause, and the sentence that it is in.
#[derive(Clone, Copy)]
struct Place<'p> {
    sentence: &'p Analysed<'p>,
    clause: &'p Passage,
}

/// Each fact that was replaced, with what stands there now.
pub fn replaced_facts(pairing: &Pairing) -> Vec<(Fact, Fact)> {
    let mut replaced = Vec::new();
    for clause in pairing.one.first_clauses() {
        let old = Place { sentence: pairing.one, clause };
        for fact in clause.facts.iter().take(MOST_FACTS_A_CLAUSE).filter(|fact| fact.kind != Kind::Code) {
            replaced.extend(replacement(pairing, old, fact).map(|new| (fact.clone(), new.clone())));
        }
    }
    replaced
}

fn replacement<'p>(pairing: &'p Pairing, old: Place, fact: &Fact) -> Option<&'p Fact> {
    let prose = pairing.near.iter().filter(|other| !other.sentence.is_label);
    let places =
        prose.flat_map(|&sentence| sentence.first_clauses().iter().map(move |clause| Place { sentence, clause }));
    let rivals = places
        .clone()
        .filter(|place| !place.states(fact) && (pairing.is_copied || pairing.is_fresh(place.sentence)))
        .filter_map(|place| Some((place, stand_in(pairing, old, fact, place)?)));
    let (rival_fit, (rival, new)) = highest(rivals.map(|(place, new)| (fit(old, fact, place), (place, new))))?;
    let holders = places.filter(|place| place.states(fact));
    let is_replaced = match highest(holders.map(|place| (fit(old, fact, place), place))) {
        Some((holder_fit, holder)) => {
            let mut words = old.clause.words.iter();
            let took_its_words =
                words.any(|word| holder.clause.words.contains(word) && !rival.clause.words.contains(word));
            rival_fit >= FIT_WHEN_MOVED && rival_fit > holder_fit + LEAD_WHEN_MOVED && !took_its_words
        }
        None => rival_fit >= FIT_WHEN_GONE && !pairing.keeps(fact),
    };
    is_replaced.then_some(new)
}

impl Place<'_> {
    fn states(self, fact: &Fact) -> bool {
        self.clause.facts.iter().any(|own| fact.is_in(own))
    }
}

/// How much `new` is like the place where `fact` stood: in the clause's words, the sentence's, and the names beside it.
fn fit(old: Place, fact: &Fact, new: Place) -> f32 {
    const BOTH_WORDLESS: f32 = 0.5;
    const SENTENCE: f32 = 0.6;
    const NAMES: f32 = 0.5;
    let are_wordless = old.clause.words.is_empty() && new.clause.words.is_empty();
    let words = if are_wordless { BOTH_WORDLESS } else { likeness(&old.clause.words, &new.clause.words) };
    let names = old.clause.facts.iter().filter(|name| name.range != fact.range && !is_value(name));
    let shared = names.clone().filter(|name| new.states(name)).count();
    words
        + SENTENCE * likeness(&old.sentence.whole.words, &new.sentence.whole.words)
        + NAMES * shared as f32 / names.count().max(1) as f32
}

/// A new fact of the same kind that stands in `new` where `fact` stood.
fn stand_in<'p>(pairing: &Pairing, old: Place, fact: &Fact, new: Place<'p>) -> Option<&'p Fact> {
    let was_there = |other: &Fact| old.clause.facts.iter().any(|own| own.is_in(other) || other.is_in(own));
    new.clause.facts.iter().find(|other| {
        are_kin(fact.kind, other.kind) && takes_the_place(pairing, fact, new.sentence, other) && !was_there(other)
    })
}

fn are_kin(a: Kind, b: Kind) -> bool {
    a == b || matches!((a, b), (Kind::Version, Kind::Number) | (Kind::Number, Kind::Version))
}

/// Whether `other` stands in `now` where `fact` stood. Names abound, so a name must have both neighbours right.
fn takes_the_place(pairing: &Pairing, fact: &Fact, now: &Analysed, other: &Fact) -> bool {
    let ([before, after], [now_before, now_after]) = (pairing.one.beside(fact), now.beside(other));
    let is_twin = likeness(&pairing.one.whole.words, &now.whole.words) >= TWINS;
    if is_value(fact) {
        before == now_before || after == now_after || is_twin
    } else {
        (before == now_before && after == now_after) || (is_twin && !pairing.own.holds(other))
    }
}
