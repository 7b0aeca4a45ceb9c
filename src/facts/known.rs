//! Everything that some texts hold.

use std::cell::{Cell, OnceCell};

use memchr::memmem;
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

/// Whether the fact is in `text` as it is written, and as a word of its own.
fn stands_alone(fact: &Fact, text: &str) -> bool {
    const LONGEST_PARAGRAPH: usize = 1500;
    let is_edge = |c: char| c.is_whitespace() || "`()*\"';".contains(c);
    let mut places = memmem::find_iter(text.as_bytes(), &fact.text).filter(|at| {
        let after = text[at + fact.text.len()..].trim_start_matches(['.', ',', ':']);
        text[..*at].chars().next_back().is_none_or(is_edge) && after.chars().next().is_none_or(is_edge)
    });
    let Some(at) = places.next() else { return false };
    if !fact.text.bytes().all(|byte| byte.is_ascii_digit()) {
        return true;
    }
    // Bare digits may be part of a date or a list's marker, which their paragraph tells.
    let start = text[..at].rfind("\n\n").map_or(0, |gap| gap + 2);
    let paragraph = text[start..].split("\n\n").next().unwrap_or_default();
    if paragraph.len() > LONGEST_PARAGRAPH || paragraph.len() * 2 > text.len() {
        return false;
    }
    let mut keys = FxHashSet::default();
    index(paragraph, &mut keys);
    fact.wanted.iter().any(|key| keys.contains(key))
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

    /// The answer, where a plain search settles it.
    fn search(&self, fact: &Fact) -> Option<bool> {
        let is_value = matches!(fact.kind, Kind::Number | Kind::Date);
        // CJK text has no word boundaries to go by.
        if !is_value && fact.text.contains(is_cjk) {
            return self.texts.iter().any(|text| text.contains(&fact.text)).then_some(true);
        }
        self.searches.update(|searches| searches + 1);
        if self.searches.get() > SEARCHES || self.keys.get().is_some() {
            return None;
        }
        if self.texts.iter().any(|text| stands_alone(fact, text)) {
            return Some(true);
        }
        // Only numbers and dates can be spelled with other letters.
        let runs = fact.text.trim_start_matches(['v', 'V']).split(|c: char| !c.is_ascii_alphanumeric());
        let run = runs.filter(|run| run.contains(char::is_alphabetic) && !is_value).max_by_key(|run| run.len())?;
        let run = run.to_ascii_lowercase();
        (!self.texts.iter().any(|text| text.to_ascii_lowercase().contains(&run))).then_some(false)
    }

    fn surely_has(&self, fact: &Fact) -> bool {
        self.search(fact).unwrap_or_else(|| self.has_any(&fact.wanted))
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
