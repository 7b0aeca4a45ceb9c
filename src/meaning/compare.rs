//! One sentence against the sentences of the notes that it may have become.

use super::pool::{Analysed, Passage, Pool, is_value, likeness};
use super::sense;
use super::sentence::Sentence;
use crate::facts::{Fact, Kind};
use crate::text::terms::{Term, Terms, coverage};
use crate::text::{clip, some_of};

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// Old sentences against the new folder.
    Lost,
    /// New sentences against the old folder.
    Invented,
}

#[derive(Default)]
pub struct Difference {
    pub missing: Vec<Fact>,
    /// Facts, and what now stands in their place.
    pub replaced: Vec<(Fact, Fact)>,
    /// How the sense changed.
    pub flipped: Option<String>,
    /// Which part has no counterpart: "this sentence", or a quoted clause.
    pub words: Option<String>,
    pub nearest: Option<String>,
}

impl Difference {
    /// How the sentence came to say something else, if it did.
    pub fn change(&self) -> Option<String> {
        if self.replaced.is_empty() {
            return self.flipped.clone();
        }
        let changes: Vec<String> =
            self.replaced.iter().map(|(old, new)| format!("{} became {}", old.quoted(), new.quoted())).collect();
        Some(some_of(&changes, 4))
    }

    /// The exact facts that were replaced or are missing.
    pub fn facts(&self) -> Vec<String> {
        let replaced = self.replaced.iter().map(|(old, _)| old);
        let mut facts: Vec<String> = replaced.chain(&self.missing).map(|fact| fact.text.clone()).collect();
        facts.dedup();
        facts
    }
}

/// A sentence, and what it is compared with.
struct Pairing<'p, 'a> {
    one: &'p Analysed<'a>,
    near: Vec<&'p Analysed<'a>>,
    best: Option<&'p Analysed<'a>>,
    own: &'p Pool<'a>,
    theirs: &'p Pool<'a>,
}

pub fn differences<'a>(own: &Pool<'a>, theirs: &Pool<'a>, way: Way) -> Vec<(&'a Sentence, Difference)> {
    let mut found = Vec::new();
    let mut substitutions: Vec<(usize, Terms, Terms)> = Vec::new();
    let mut seen = rustc_hash::FxHashSet::default();
    for (at, sentence) in own.sentences.iter().enumerate() {
        let moved = theirs.keys.contains(&sentence.key);
        if !seen.insert(sentence.key) || (moved && (way == Way::Invented || !left_its_file(sentence, theirs))) {
            continue;
        }
        if way == Way::Invented && sentence.prose.len() > 40 && theirs.is_in_labels(&sentence.prose) {
            continue;
        }
        if sentence.is_label && own.get(at).whole.facts.iter().all(|fact| theirs.holds(fact)) {
            continue;
        }
        let mut near = theirs.near(own.get(at));
        // Two notes can trade a sentence that differs only in its value.
        near.retain(|other| !moved || other.sentence.file == sentence.file);
        let pairing = Pairing::new(own.get(at), near, own, theirs);
        let mut difference =
            Difference { nearest: pairing.best.map(|best| best.sentence.text.clone()), ..Difference::default() };
        if way == Way::Lost && !sentence.is_label {
            difference.replaced = pairing.replaced();
        }
        if !moved {
            let is_replaced = |fact: &Fact| difference.replaced.iter().any(|(old, _)| old.range == fact.range);
            difference.missing = pairing
                .one
                .whole
                .facts
                .iter()
                .filter(|fact| !is_replaced(fact) && !pairing.keeps(fact))
                .cloned()
                .collect();
        }
        if !moved && !sentence.is_label {
            difference.words = pairing.missing_words();
            if let Some(best) = pairing.best.filter(|best| way == Way::Lost && pairing.is_fresh(best)) {
                difference.flipped = sense::flipped(pairing.one, best, &pairing.near);
                let (out, into) = (&pairing.one.subject - &best.subject, &best.subject - &pairing.one.subject);
                if out.len().max(into.len()) as f32 <= 3.0 * best.terms_a_word
                    && likeness(&pairing.one.subject, &best.subject) >= 0.5
                {
                    substitutions.push((found.len(), out, into));
                }
            }
        }
        found.push((*sentence, difference));
    }
    mark_trades(&substitutions, own, &mut found);
    found
}

/// Whether a sentence is now only in another file, though its own is still there.
fn left_its_file(sentence: &Sentence, theirs: &Pool) -> bool {
    let in_own_file = || theirs.sentences.iter().filter(|other| other.file == sentence.file);
    let is_small = theirs.sentences.len() <= 400;
    is_small
        && !sentence.is_label
        && in_own_file().next().is_some()
        && in_own_file().all(|other| other.key != sentence.key)
}

/// Two sentences that each lost the words that the other gained have traded subjects.
fn mark_trades(substitutions: &[(usize, Terms, Terms)], own: &Pool, found: &mut [(&Sentence, Difference)]) {
    let small: Vec<_> =
        substitutions.iter().filter(|(_, _, into)| into.iter().any(|term| own.has_term(term))).take(500).collect();
    for (at, out, into) in &small {
        let traded = small.iter().any(|(other, other_out, other_into)| {
            other != at && !out.is_disjoint(other_into) && !into.is_disjoint(other_out)
        });
        if traded && found[*at].1.flipped.is_none() {
            found[*at].1.flipped = Some("it traded words with another sentence".into());
        }
    }
}

fn most<T>(items: impl Iterator<Item = (f32, T)>) -> Option<(f32, T)> {
    items.reduce(|best, next| if next.0 > best.0 { next } else { best })
}

impl<'p, 'a> Pairing<'p, 'a> {
    fn new(one: &'p Analysed<'a>, near: Vec<&'p Analysed<'a>>, own: &'p Pool<'a>, theirs: &'p Pool<'a>) -> Self {
        let score = |other: &Analysed| {
            let values = one.whole.facts.iter().filter(|fact| other.states(fact)).count();
            let is_fresh = !own.keys.contains(&other.sentence.key);
            likeness(&one.subject, &other.subject)
                + coverage(&one.subject, &other.subject) * 0.5
                + values.min(3) as f32 * 0.04
                + if is_fresh { 0.1 } else { 0.0 }
                - if other.sentence.is_label == one.sentence.is_label { 0.0 } else { 0.3 }
        };
        let best = most(near.iter().map(|other| (score(other), *other)))
            .filter(|(score, _)| *score >= 0.4)
            .map(|(_, best)| best);
        Self { one, near, best, own, theirs }
    }

    /// Whether it was written in the rewrite, rather than carried over.
    fn is_fresh(&self, other: &Analysed) -> bool {
        !self.own.keys.contains(&other.sentence.key)
    }

    /// A name is kept anywhere in the note. A number or a flag is kept only in a sentence on the same subject.
    fn keeps(&self, fact: &Fact) -> bool {
        let is_weak = matches!(fact.kind, Kind::Number | Kind::Flag) && !self.one.sentence.is_label;
        let is_related = |other: &Analysed| {
            let shared = self.one.subject.intersection(&other.subject).count() as f32;
            self.is_fresh(other)
                || shared >= 2.0 * self.one.terms_a_word
                || coverage(&self.one.subject, &other.subject) >= 0.5
        };
        let counted = self.one.sentence.prose.get(fact.range.end..).and_then(|rest| rest.split_whitespace().next());
        let counts_the_same = |other: &Analysed| {
            counted.is_some_and(|noun| other.sentence.prose.contains(&format!("{} {noun}", fact.text)))
        };
        if self.near.iter().any(|other| other.states(fact) && (!is_weak || is_related(other))) {
            return true;
        }
        let is_near =
            || self.near.iter().any(|other| (is_related(other) || counts_the_same(other)) && other.holds(fact));
        // In a table or a list, a value may stand with none of its words.
        let is_alone = || {
            let is_unique =
                self.own.sentences.iter().take(2000).filter(|own| own.prose.contains(&fact.text)).nth(1).is_none();
            (0..self.theirs.sentences.len().min(400))
                .filter(|at| !self.own.keys.contains(&self.theirs.sentences[*at].key))
                .any(|at| {
                    let other = self.theirs.get(at);
                    (other.subject.len() <= 3 || is_unique) && other.holds(fact)
                })
        };
        self.theirs.holds(fact) && (!is_weak || is_near() || is_alone())
    }

    /// Whether `other` stands in `place` where `fact` stood. Names abound, so a name must have both neighbours right.
    fn takes_the_place(&self, fact: &Fact, place: &Analysed, other: &Fact) -> bool {
        let ([before, after], [now_before, now_after]) = (self.one.beside(fact), place.beside(other));
        let is_twin = likeness(&self.one.whole.words, &place.whole.words) >= 0.8;
        match is_value(fact) {
            true => before == now_before || after == now_after || is_twin,
            false => (before == now_before && after == now_after) || (is_twin && !self.own.holds(other)),
        }
    }

    /// Facts whose clause is still there, with another value in their place.
    fn replaced(&self) -> Vec<(Fact, Fact)> {
        let mut replaced = Vec::new();
        for clause in self.one.clauses.iter().take(64) {
            for fact in clause.facts.iter().take(16).filter(|fact| fact.kind != Kind::Code) {
                let score = |other: &Analysed, theirs: &Passage| {
                    let names = clause.facts.iter().filter(|name| name.range != fact.range && !is_value(name));
                    let shared =
                        names.clone().filter(|name| theirs.facts.iter().any(|theirs| name.is_in(theirs))).count();
                    let words = if clause.words.is_empty() && theirs.words.is_empty() {
                        0.5
                    } else {
                        likeness(&clause.words, &theirs.words)
                    };
                    words
                        + 0.6 * likeness(&self.one.whole.words, &other.whole.words)
                        + 0.5 * shared as f32 / names.count().max(1) as f32
                };
                let clauses = || {
                    self.near
                        .iter()
                        .filter(|other| !other.sentence.is_label)
                        .flat_map(|other| other.clauses.iter().take(64).map(move |theirs| (*other, theirs)))
                };
                let holds = |theirs: &Passage| theirs.facts.iter().any(|other| fact.is_in(other));
                let rival = |place: &Analysed, theirs: &Passage| {
                    let is_kin = |other: &Fact| {
                        other.kind == fact.kind
                            || (other.kind.min(fact.kind), other.kind.max(fact.kind)) == (Kind::Version, Kind::Number)
                    };
                    theirs
                        .facts
                        .iter()
                        .find(|other| {
                            is_kin(other)
                                && self.takes_the_place(fact, place, other)
                                && !clause.facts.iter().any(|own| own.is_in(other) || other.is_in(own))
                        })
                        .cloned()
                };
                let kept = most(
                    clauses().filter(|(_, theirs)| holds(theirs)).map(|(other, theirs)| (score(other, theirs), theirs)),
                );
                let rivals = clauses().filter(|(other, theirs)| {
                    !holds(theirs) && (self.is_fresh(other) || self.theirs.keys.contains(&self.one.sentence.key))
                });
                let Some((best, (place, new))) = most(
                    rivals.filter_map(|(other, theirs)| Some((score(other, theirs), (theirs, rival(other, theirs)?)))),
                ) else {
                    continue;
                };
                // A value that is still there must clearly have lost its place to count as moved.
                let is_changed = match kept {
                    Some((kept, holder)) => {
                        let has_its_words =
                            clause.words.iter().any(|word| holder.words.contains(word) && !place.words.contains(word));
                        best >= 1.1 && best > kept + 0.05 && !has_its_words
                    }
                    None => best >= 0.9 && !self.keeps(fact),
                };
                if is_changed {
                    replaced.push((fact.clone(), new));
                }
            }
        }
        replaced
    }

    /// The part of the sentence that nothing says any more. Rewording trades words for others; a loss only removes.
    fn missing_words(&self) -> Option<String> {
        let words = |count: usize| count as f32 / self.one.terms_a_word;
        let all = &self.one.subject;
        let new_words = self
            .best
            .filter(|best| self.is_fresh(best))
            .map_or(0, |best| best.subject.iter().filter(|term| !self.own.has_term(term)).count());
        let mut parts: Vec<(&Passage, Vec<&Term>)> = Vec::new();
        for clause in self.one.clauses.iter().take(64) {
            let closest = most(self.near.iter().map(|other| (coverage(&clause.words, &other.subject), *other)));
            let is_said = |other: &&Analysed| {
                coverage(&clause.words, &other.subject) >= if self.is_fresh(other) { 0.34 } else { 0.6 }
            };
            let saying: Vec<&Analysed> =
                self.best.into_iter().chain(closest.map(|(_, other)| other).filter(is_said)).collect();
            // A sentence that was split leaves its words in several new ones.
            let pieces =
                self.near.iter().filter(|other| self.is_fresh(other) && coverage(&other.subject, all) >= 0.6).copied();
            let saying: Vec<&Analysed> = saying.into_iter().chain(pieces).collect();
            parts.push((
                clause,
                clause.words.iter().filter(|term| !saying.iter().any(|other| other.subject.contains(term))).collect(),
            ));
        }
        let gone: usize = parts.iter().map(|(_, gone)| gone.len()).sum();
        let total: usize = parts.iter().map(|(clause, _)| clause.words.len()).sum();
        // A new sentence with some of its words is this one reworded, unless this is a rule and that is not.
        let is_as_strict =
            |best: &Analysed| sense::is_rule(&best.sentence.prose) || !sense::is_rule(&self.one.sentence.prose);
        let was_reworded = self.best.is_some_and(|best| self.is_fresh(best) && is_as_strict(best));
        // So is a new sentence that is built around the same facts.
        let has_its_facts = |other: &&Analysed| {
            self.is_fresh(other)
                && self.one.whole.facts.iter().filter(|fact| other.holds(fact)).count()
                    >= 2.max(self.one.whole.facts.len() * 2 / 3)
        };
        if gone * 10 >= total * 6
            && words(gone) >= if was_reworded { 4.0 } else { 2.0 }
            && !self.near.iter().any(has_its_facts)
        {
            return Some("this sentence".into());
        }
        let net = words(gone.saturating_sub(new_words));
        let (clause, missing) =
            parts.iter().max_by_key(|(clause, gone)| gone.len() * gone.len() * 100 / clause.words.len().max(1))?;
        let share = missing.len() as f32 / clause.words.len().max(1) as f32;
        // Where the rest stands nearly as it was, a few missing words are a cut. In a rebuilt sentence it takes more.
        let is_cut = self.best.is_some_and(|best| likeness(&(all & &best.subject), &best.subject) >= 0.8);
        let count = words(missing.len());
        let is_lost = (is_cut && (net.min(count) >= 3.0 || (net.min(count) >= 2.0 && share >= 0.66)))
            || (count >= 4.0 && share >= 0.8);
        // A lead-in such as "About the pier displays:" has no words of its own.
        let own_words =
            missing.iter().filter(|term| !self.near.iter().any(|other| other.subject.contains(term))).count();
        (is_lost && words(own_words) >= 2.0)
            .then(|| format!("“{}”", clip(self.one.text(clause).trim_end_matches([',', ';', ':', '.', '(', ')']), 100)))
    }
}
