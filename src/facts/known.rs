//! Everything that some texts hold.

use std::cell::{Cell, OnceCell};

use rustc_hash::FxHashSet;

use super::{Fact, Kind, date, extract, facts_of, key, normal, number, token};
use crate::text::is_cjk;

/// Most texts are asked about a few facts that they hold as written, so they are searched this often before being indexed.
const SEARCHES: usize = 48;

#[derive(Default)]
pub struct Known {
    texts: Vec<String>,
    keys: OnceCell<FxHashSet<u64>>,
    searches: Cell<usize>,
}

fn index(text: &str, keys: &mut FxHashSet<u64>) {
    let tokens = token::split(text);
    keys.reserve(tokens.len().min(1 << 12));
    for (at, token) in tokens.iter().enumerate() {
        token.spellings(|spelling| _ = keys.insert(key(spelling)));
        keys.extend(number::implied(text, &tokens[at..]));
        if !token.is_word && token.text.len() > 10 {
            keys.extend(date::embedded(token));
        }
    }
    keys.extend(facts_of(text, &tokens).into_iter().flat_map(|fact| fact.offered));
    if !text.is_ascii() {
        keys.extend(number::in_numerals(text));
    }
}

impl Known {
    pub fn of(text: &str) -> Self {
        let mut known = Self::default();
        known.add(text);
        known
    }

    pub fn add(&mut self, text: &str) {
        let text = normal(text).into_owned();
        self.keys.get_mut().into_iter().for_each(|keys| index(&text, keys));
        self.texts.push(text);
    }

    fn has_any(&self, wanted: &[u64]) -> bool {
        let index_all = || {
            let mut keys = FxHashSet::default();
            self.texts.iter().for_each(|text| index(text, &mut keys));
            keys
        };
        wanted.iter().any(|key| self.keys.get_or_init(index_all).contains(key))
    }

    /// Whether the fact stands as a word of its own. A short number may be part of a date or a list's marker.
    fn has_as_written(&self, fact: &Fact) -> bool {
        let is_wide = fact.text.contains(is_cjk) && !matches!(fact.kind, Kind::Number | Kind::Date);
        self.searches.update(|searches| searches + 1);
        if !is_wide
            && (self.searches.get() > SEARCHES
                || self.keys.get().is_some()
                || fact.text.bytes().all(|byte| byte.is_ascii_digit()))
        {
            return false;
        }
        let is_alone = |before: &str, after: &str| {
            let mut after = after.trim_start_matches(['.', ',', ':']).chars();
            let is_edge = |c: char| c.is_whitespace() || "`()*\"';".contains(c);
            before.chars().next_back().is_none_or(is_edge) && after.next().is_none_or(is_edge)
        };
        // CJK text has no word boundaries to go by.
        self.texts.iter().any(|text| {
            text.match_indices(&fact.text)
                .any(|(at, found)| is_wide || is_alone(&text[..at], &text[at + found.len()..]))
        })
    }

    fn surely_has(&self, fact: &Fact) -> bool {
        self.has_as_written(fact) || self.has_any(&fact.wanted)
    }

    pub fn has(&self, fact: &Fact) -> bool {
        self.surely_has(fact) || self.has_any(&fact.accepted)
    }

    /// The facts of `text` that would be lost with it, each once. In doubt a fact is not here.
    pub fn lacks(&self, text: &str) -> Vec<Fact> {
        let mut seen = FxHashSet::default();
        extract(text).into_iter().filter(|fact| seen.insert(fact.wanted.clone()) && !self.surely_has(fact)).collect()
    }
}
