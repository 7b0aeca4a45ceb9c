//! Exact facts: hashes, paths, flags, identifiers, URLs, numbers, dates, versions and code.
//!
//! [`extract`] is strict and [`Known`] is lenient: `mkdocs` is a fact only inside code, but any text with that word
//! holds it. So a change of wrapping or spelling loses nothing, while a shortened name does.

mod date;
mod known;
mod number;
mod token;

use std::borrow::Cow;
use std::ops::Range;

use crate::text::nfc;
use crate::text::terms::hash;
pub use date::starts_with_month;
pub use known::Known;
use token::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Hash,
    Url,
    Path,
    Flag,
    Version,
    Identifier,
    Date,
    Number,
    /// A plain word in a code span or fence.
    Code,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub kind: Kind,
    /// As written.
    pub text: String,
    /// In the [`normal`] form of the text.
    pub range: Range<usize>,
    /// Any one of these in a [`Known`] means that the fact is there.
    wanted: Vec<u64>,
    /// These mean that it may be: the same number with no unit, or with one that is not known here.
    accepted: Vec<u64>,
    /// What this fact puts in a [`Known`].
    offered: Vec<u64>,
}

impl Fact {
    pub fn quoted(&self) -> String {
        format!("`{}`", self.text)
    }

    /// Whether it means the same wherever it stands, as a hash does and a number does not.
    pub fn is_distinctive(&self) -> bool {
        matches!(self.kind, Kind::Hash | Kind::Url)
            || (matches!(self.kind, Kind::Path | Kind::Identifier) && self.text.len() >= 8)
    }

    /// Whether `other` states this fact too.
    pub fn is_in(&self, other: &Fact) -> bool {
        self.wanted.iter().chain(&self.accepted).any(|key| other.offered.contains(key))
    }
}

/// NFC, with full-width ASCII and typographic dashes and spaces made plain.
pub fn normal(text: &str) -> Cow<'_, str> {
    let plain = |c: char| match c {
        '，' | '：' | '；' | '（' | '）' | '！' | '？' => c,
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(c as u32 - 0xfee0).unwrap_or(c),
        '\u{2010}' | '\u{2011}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2009}' | '\u{202f}' => ' ',
        '’' => '\'',
        _ => c,
    };
    let text = nfc(text);
    if text.is_ascii() || text.chars().all(|c| c.is_ascii() || plain(c) == c) {
        text
    } else {
        text.chars().map(plain).collect()
    }
}

pub fn extract(text: &str) -> Vec<Fact> {
    let text = normal(text);
    facts_of(&text, &token::split(&text))
}

fn facts_of(text: &str, tokens: &[Token]) -> Vec<Fact> {
    let mut facts: Vec<Fact> = Vec::new();
    let mut parts: Vec<Token> = Vec::with_capacity(tokens.len());
    tokens.iter().for_each(|token| if token.is_word { parts.push(*token) } else { parts.extend(token.alternatives()) });
    let tokens = parts;
    for (at, token) in tokens.iter().enumerate() {
        if facts.last().is_some_and(|last| last.range.end > token.at) {
            continue;
        }
        if let Some(date) = date::read(text, &tokens[at..]).or_else(|| number::time_of_day(text, token)) {
            facts.push(date);
        } else if !number::read(text, &tokens[at..], &mut facts)
            && let Some(kind) = token.kind()
        {
            let mut offered = Vec::new();
            token.spellings(|spelling| offered.push(key(spelling)));
            let (range, wanted) = (token.at..token.end(), vec![key(token.bare())]);
            facts.push(Fact { kind, text: token.text.to_owned(), range, wanted, accepted: Vec::new(), offered });
        }
    }
    facts
}

/// Words compare without letter case, so that a code word may start a sentence. Flags keep theirs: `-r` is not `-R`.
fn key(word: &str) -> u64 {
    let is_lower = if word.is_ascii() {
        !word.bytes().any(|byte| byte.is_ascii_uppercase())
    } else {
        !word.contains(char::is_uppercase)
    };
    if is_lower || word.starts_with('-') { hash(word) } else { hash(&word.to_lowercase()) }
}

/// The number that a word like "three" stands for.
pub use number::spelled;

/// The full dates in a text, as `YYYY-MM-DD`.
pub fn dates(text: &str) -> Vec<String> {
    let text = normal(text);
    let tokens = token::split(&text);
    (0..tokens.len()).filter_map(|at| date::iso(&text, &tokens[at..])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<String> {
        extract(text).into_iter().map(|fact| fact.text).collect()
    }

    fn lost(before: &str, after: &str) -> Vec<String> {
        Known::of(after).lacks(before).into_iter().map(|fact| fact.text).collect()
    }

    #[test]
    fn every_kind_is_found_and_prose_is_not() {
        let text = "Read/write, e.g. a well-known fix in 91fa0c6 (see src/db.rs, https://a.example/x?y=1). \
                    Pass --dry-run to fetchAll in v1.12.3 on 2026-11-02 for 30 s, PR #762.";
        let facts = ["91fa0c6", "src/db.rs", "https://a.example/x?y=1", "--dry-run", "fetchAll", "v1.12.3"];
        assert_eq!(found(text), [&facts[..], &["2026-11-02", "30 s", "#762"]].concat());
        assert!(found("1. First\n2. Second, and/or third").is_empty());
    }

    #[test]
    fn identifiers_are_found_when_glued_to_particles() {
        assert_eq!(
            found("커밋 3fa9c1d에서 포트5433을 쓴다。设置LOG_LEVEL为30秒"),
            ["3fa9c1d", "5433", "LOG_LEVEL", "30秒"]
        );
    }

    #[test]
    fn other_spellings_lose_nothing() {
        for (before, after) in [
            ("on 2026-11-06", "on Nov 6, 2026"),
            ("am 2026-11-06", "am 6. November 2026"),
            ("em 6 de novembro de 2026", "2026년 11월 6일에"),
            ("25,000 rows, 85%", "25000 rows, 85 percent"),
            ("25 000 lignes, 0,5 %", "25k, 0.5%"),
            ("wait 120 s", "wait 2 minutes"),
            ("at 18:30, 48 台", "at 6:30 pm, 四十八台"),
            ("2026-07-17 and 2026-07-18", "2026-07-17/18"),
            ("2026-07-17..2026-08-01", "from 2026-07-17, in backup-2026-08-01.tar"),
            (
                "18,000リットル, 25000장, 45 days, 38,5 m, 19:30",
                "1万8000L, 2만 5천 장, forty-five days, 38,50 mètres, 19 h 30",
            ),
            ("3 retries", "three retries"),
            ("500 ms", "five hundred ms"),
            ("`git  pull\n--rebase`", "Git pull --rebase"),
            ("backoff.go and 3fa9c1d", "internal/backoff.go and 3fa9c1d77e0b"),
            ("version 2.8.0", "v2.8.0"),
        ] {
            assert_eq!(lost(before, after), [""; 0], "{before} -> {after}");
        }
    }

    #[test]
    fn shortened_and_changed_facts_are_lost() {
        assert_eq!(lost("`base-lr3e4-step48000`", "`base-lr3e4`"), ["base-lr3e4-step48000"]);
        assert_eq!(lost("v1.12.3 and Python 3.10", "v1.12 and Python 3.1"), ["v1.12.3", "3.10"]);
        assert_eq!(lost("30초", "30분"), ["30초"]);
        assert_eq!(lost("retry 5 times", "retry five hundred times").len(), 1);
        assert_eq!(lost("port 543", "port 5433 on 2026-05-43"), ["543"]);
        assert_eq!(lost("`rm -r`", "`rm -R`"), ["-r"]);
    }
}
