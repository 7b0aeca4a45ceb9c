//! What a replaced text said that nothing else says.

use crate::facts::Known;
use crate::memory::Memory;
use crate::text::sentences::{phrases, sentences};
use crate::text::squash;
use crate::text::terms::{Terms, coverage, terms};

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
    let left: Vec<Terms> = sentences(left).into_iter().map(|range| terms(&left[range])).collect();
    let pairs: Vec<Terms> = left.windows(2).map(|pair| &pair[0] | &pair[1]).collect();
    let is_gone = |sentence: &&str| {
        let words = terms(sentence);
        words.len() >= 2 && !left.iter().take(1).chain(&pairs).any(|other| coverage(&words, other) >= 0.5)
    };
    sentences(old).into_iter().map(|range| &old[range]).filter(is_gone).map(squash).collect()
}
