//! What a replaced text said that nothing else says.

use std::cell::LazyCell;

use crate::facts::Known;
use crate::meaning::is_rule;
use crate::memory::Memory;
use crate::text::sentences::{phrases, sentences};
use crate::text::squash;
use crate::text::terms::{Terms, terms};

/// The phrases of an old description, title or hook that hold an exact fact which is not `known`, joined.
pub fn unique_phrases(memory: &Memory, from: &str, text: &str, known: &mut Known) -> Option<String> {
    let mut unique = Vec::new();
    for phrase in phrases(text) {
        if !known.lacks(&memory.prose(from, phrase)).is_empty() {
            known.add(phrase);
            unique.push(phrase);
        }
    }
    (!unique.is_empty()).then(|| unique.join("; ").replace(".; ", ". "))
}

/// The sentences of `old` that no two neighbouring sentences of `left` come close to.
pub fn unmatched(old: &str, left: &str) -> Vec<String> {
    if terms(old).len() < 2 {
        return Vec::new();
    }
    let left: Vec<_> = sentences(left).into_iter().map(|range| LazyCell::new(|| terms(&left[range]))).collect();
    let is_gone = |sentence: &&str| {
        let words = terms(sentence);
        let holds_half = |near: &[LazyCell<Terms, _>]| {
            words.iter().filter(|word| near.iter().any(|other| other.contains(word))).count() * 2 >= words.len()
        };
        words.len() >= 2 && !left.windows(left.len().clamp(1, 2)).any(holds_half)
    };
    sentences(old).into_iter().map(|range| &old[range]).filter(is_gone).map(squash).collect()
}

/// The sentences of `old` that sound like a rule or a warning, and that nothing in `live` comes close to.
pub fn rules_gone(old: &str, live: &str) -> Vec<String> {
    unmatched(old, live).into_iter().filter(|sentence| is_rule(sentence)).collect()
}
