//! Which texts are about the same thing, by tf-idf. Work grows linearly with the number of texts.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::nfc;
use super::terms::{self, Term};

/// Only a text's heaviest terms are compared, and only with the first texts that share each.
const TERMS_KEPT: usize = 64;
const TEXTS_A_TERM: usize = 32;
const COMPARISONS: usize = 320;
/// A term that more texts share tells little, and would make the work grow with their square.
const MOST_HOLDERS: usize = 250;

pub struct Related {
    vectors: Vec<Vec<(Term, f32)>>,
    postings: FxHashMap<Term, Vec<(usize, f32)>>,
}

impl Related {
    pub fn new<T: AsRef<str> + Sync>(texts: &[T]) -> Self {
        Self::keeping(texts, TERMS_KEPT)
    }

    /// With every term, for asking about a few of the texts.
    pub fn exact<T: AsRef<str> + Sync>(texts: &[T]) -> Self {
        Self::keeping(texts, usize::MAX)
    }

    fn keeping<T: AsRef<str> + Sync>(texts: &[T], terms_kept: usize) -> Self {
        let mut vectors: Vec<Vec<(Term, f32)>> = texts.par_iter().map(|text| counts(text.as_ref())).collect();
        let mut spread: FxHashMap<Term, u32> = FxHashMap::default();
        for (term, _) in vectors.iter().flatten() {
            *spread.entry(*term).or_default() += 1;
        }
        let total = texts.len() as f32;
        vectors.par_iter_mut().for_each(|vector| {
            for (term, weight) in vector.iter_mut() {
                *weight = (1.0 + weight.ln()) * (1.0 + total / spread[term] as f32).ln();
            }
            let norm = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
            vector.retain(|(term, _)| spread[term] > 1);
            vector.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            vector.truncate(terms_kept);
            vector.shrink_to_fit();
            vector.iter_mut().for_each(|(_, weight)| *weight /= norm);
        });
        let mut postings: FxHashMap<Term, Vec<(usize, f32)>> = FxHashMap::default();
        for (text, vector) in vectors.iter().enumerate() {
            for (term, weight) in vector {
                postings.entry(*term).or_default().push((text, *weight));
            }
        }
        Self { vectors, postings }
    }

    /// Other texts from number `from` on with their cosine to `text`, nearest first.
    pub fn nearest(&self, text: usize, from: usize) -> Vec<(usize, f32)> {
        let mut scores: FxHashMap<usize, f32> = FxHashMap::default();
        let mut left = COMPARISONS;
        for (term, weight) in &self.vectors[text] {
            if left == 0 {
                break;
            }
            let holders = &self.postings[term];
            let holders = holders[holders.partition_point(|(other, _)| *other < from)..].iter();
            for (other, other_weight) in holders.filter(|(other, _)| *other != text).take(TEXTS_A_TERM.min(left)) {
                left -= 1;
                *scores.entry(*other).or_default() += weight * other_weight;
            }
        }
        nearest_first(scores)
    }

    /// Every other text before number `end` that shares a telling term with `text`, with its cosine, nearest first.
    pub fn nearest_before(&self, text: usize, end: usize) -> Vec<(usize, f32)> {
        let mut scores: FxHashMap<usize, f32> = FxHashMap::default();
        for (term, weight) in &self.vectors[text] {
            let holders = Some(&self.postings[term]).filter(|holders| holders.len() <= MOST_HOLDERS);
            for (other, other_weight) in holders.into_iter().flatten().take_while(|(other, _)| *other < end) {
                *scores.entry(*other).or_default() += weight * other_weight;
            }
        }
        scores.remove(&text);
        nearest_first(scores)
    }

    /// Puts every text in one group of related texts whose `size`s add up to at most `room` (or alone, if too large).
    pub fn groups(&self, size: impl Fn(usize) -> usize, room: usize) -> Vec<Vec<usize>> {
        let mut taken = vec![false; self.vectors.len()];
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut used = 0;
        for seed in 0..self.vectors.len() {
            if taken[seed] {
                continue;
            }
            if groups.is_empty() || used + size(seed) > room || used * 4 > room * 3 {
                groups.push(Vec::new());
                used = 0;
            }
            let last = groups.len() - 1;
            for text in std::iter::once(seed).chain(self.nearest(seed, seed).into_iter().map(|(text, _)| text)) {
                if !taken[text] && (text == seed || used + size(text) <= room) {
                    taken[text] = true;
                    used += size(text);
                    groups[last].push(text);
                }
            }
        }
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups
    }
}

fn nearest_first(scores: FxHashMap<usize, f32>) -> Vec<(usize, f32)> {
    let mut found: Vec<(usize, f32)> = scores.into_iter().collect();
    found.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    found
}

fn counts(text: &str) -> Vec<(Term, f32)> {
    let mut all = Vec::new();
    terms::scan(&nfc(text), |term, _| all.push(term));
    all.sort_unstable();
    all.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f32)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn related_texts_share_a_group() {
        let texts = ["canary rollout deploy", "postgres vacuum lock", "deploy canary abort", "vacuum postgres bloat"];
        assert_eq!(Related::new(&texts).groups(|_| 1, 2), [[0, 2], [1, 3]]);
    }
}
