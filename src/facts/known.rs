//! Everything that some texts hold.

use std::cell::{Cell, OnceCell};

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::extract::{extract, facts_of, normal};
use super::fact::{Fact, Kind, key};
use super::{date, number, token};
use crate::text::is_cjk;

/// Most texts are asked about a few facts, so they are searched this often before they are indexed whole.
const SEARCHES: usize = 128;

type Keys = FxHashSet<u64>;

#[derive(Default)]
pub struct Known {
    paragraphs: Vec<Paragraph>,
    keys: OnceCell<Keys>,
    searches: Cell<usize>,
}

struct Paragraph {
    text: String,
    lower: String,
    keys: OnceCell<Vec<u64>>,
}

impl Paragraph {
    fn keys(&self) -> &[u64] {
        self.keys.get_or_init(|| {
            let (text, tokens) = (&self.text, token::split(&self.text));
            let mut keys = Vec::with_capacity(tokens.len() * 2);
            for token in &tokens {
                token.spellings(|spelling| keys.push(key(spelling)));
                keys.extend(number::implied(text, token));
                if !token.is_word && token.text.len() > 10 {
                    keys.extend(date::embedded(token));
                }
            }
            keys.extend(facts_of(text, &tokens).into_iter().flat_map(|fact| fact.offered));
            if text.contains(is_cjk) {
                keys.extend(number::in_numerals(text));
            }
            keys
        })
    }

    fn has_any(&self, wanted: &[u64]) -> bool {
        wanted.iter().any(|key| self.keys().contains(key))
    }

    /// Whether `word` stands alone in it. Bare digits do not count, since they may be part of a date or a list's marker.
    fn has_word(&self, word: &str) -> bool {
        let is_edge = |c: char| c.is_whitespace() || "`()*\"';".contains(c);
        let is_alone = |at: usize| {
            let after = self.text[at + word.len()..].trim_start_matches(['.', ',', ':']);
            self.text[..at].chars().next_back().is_none_or(is_edge) && after.chars().next().is_none_or(is_edge)
        };
        !word.bytes().all(|byte| byte.is_ascii_digit()) && memmem::find_iter(self.text.as_bytes(), word).any(is_alone)
    }
}

impl Known {
    pub fn of(text: &str) -> Self {
        let mut known = Self::default();
        known.add(text);
        known
    }

    pub fn add(&mut self, text: &str) {
        let text = normal(text);
        let has_fence = text.contains("```") || text.contains("~~~");
        // Left indented, a paragraph of a list item would read as a block of code.
        let paragraphs = if has_fence {
            vec![&*text]
        } else {
            text.split("\n\n").map(|text| text.trim_start_matches([' ', '\t', '\n'])).collect()
        };
        for text in paragraphs {
            let paragraph =
                Paragraph { text: text.to_owned(), lower: text.to_ascii_lowercase(), keys: OnceCell::new() };
            self.keys.get_mut().into_iter().for_each(|keys| keys.extend(paragraph.keys()));
            self.paragraphs.push(paragraph);
        }
    }

    /// Whether the fact is there as written, or under one of the `wanted` keys.
    fn find(&self, fact: &Fact, wanted: &[u64]) -> bool {
        let is_value = matches!(fact.kind, Kind::Number | Kind::Date);
        // CJK text has no word boundaries to go by.
        if !is_value && fact.text.contains(is_cjk) && self.paragraphs.iter().any(|one| one.text.contains(&fact.text)) {
            return true;
        }
        self.searches.update(|searches| searches + 1);
        if self.searches.get() > SEARCHES {
            let keys = self.keys.get_or_init(|| self.paragraphs.iter().flat_map(Paragraph::keys).copied().collect());
            return wanted.iter().any(|key| keys.contains(key));
        }
        let runs = fact.text.trim_start_matches(['v', 'V']).split(|c: char| !c.is_ascii_alphanumeric());
        let clue = runs.max_by_key(|run| run.len()).unwrap_or_default().to_ascii_lowercase();
        let finder = memmem::Finder::new(&clue);
        let likely = || self.paragraphs.iter().filter(|one| finder.find(one.lower.as_bytes()).is_some());
        // Only a number or a date can be spelled with none of its letters and digits.
        let can_be_respelled = is_value || !clue.contains(char::is_alphabetic);
        likely().any(|one| one.has_word(&fact.text))
            || likely().any(|one| one.has_any(wanted))
            || (can_be_respelled && self.paragraphs.iter().any(|one| one.has_any(wanted)))
    }

    pub(super) fn has_word_starting(&self, start: &str) -> bool {
        let starts_word = |text: &str, at: usize| !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        self.paragraphs.iter().any(|one| one.text.match_indices(start).any(|(at, _)| starts_word(&one.text, at)))
    }

    pub fn has(&self, fact: &Fact) -> bool {
        self.find(fact, &[&fact.wanted[..], &fact.accepted].concat())
    }

    /// The facts of `text` that would be lost with it, each once. In doubt a fact is not here.
    pub fn lacks(&self, text: &str) -> Vec<Fact> {
        let mut seen = FxHashSet::default();
        let is_lost = |fact: &Fact| seen.insert(fact.wanted.clone()) && !self.find(fact, &fact.wanted);
        extract(text).into_iter().filter(is_lost).collect()
    }
}
