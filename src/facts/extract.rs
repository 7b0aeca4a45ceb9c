//! Finds the facts of a text.

use std::borrow::Cow;

use super::fact::{Fact, key};
use super::token::{self, Token};
use super::{date, number, time};
use crate::text::nfc;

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

pub fn facts_of(text: &str, tokens: &[Token]) -> Vec<Fact> {
    let mut facts: Vec<Fact> = Vec::new();
    let mut parts: Vec<Token> = Vec::with_capacity(tokens.len());
    tokens.iter().for_each(|token| if token.is_word { parts.push(*token) } else { parts.extend(token.alternatives()) });
    let tokens = parts;
    for (at, token) in tokens.iter().enumerate() {
        if facts.last().is_some_and(|last| last.range.end > token.at) {
            continue;
        }
        if let Some(date) = date::read(text, &tokens[at..]).or_else(|| time::read(text, token)) {
            facts.push(date);
        } else if let Some(numbers) = number::read(text, &tokens[at..]) {
            facts.extend(numbers);
        } else if let Some(kind) = token.kind() {
            let mut offered = Vec::new();
            token.spellings(|spelling| offered.push(key(spelling)));
            let (range, wanted) = (token.at..token.end(), vec![key(token.bare())]);
            facts.push(Fact { kind, text: token.text.to_owned(), range, wanted, accepted: Vec::new(), offered });
        }
    }
    facts
}

/// The full dates in a text, as `YYYY-MM-DD`.
pub fn dates(text: &str) -> Vec<String> {
    dates_in_year(text, None)
}

/// The dates in a text that name a day, as `YYYY-MM-DD`. One that names no year gets `year`.
pub fn dates_in_year(text: &str, year: Option<u32>) -> Vec<String> {
    let text = normal(text);
    let tokens = dated_tokens(&text);
    let (mut found, mut read_to) = (Vec::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        if let Some((date, end)) = (token.at >= read_to).then(|| date::iso(&text, &tokens[at..], year)).flatten() {
            found.push(date);
            read_to = end;
        }
    }
    found
}

/// The full date that a text starts with, as the entry of a log does.
pub fn opening_date(text: &str) -> Option<String> {
    let text = normal(text);
    date::iso(&text, &dated_tokens(&text), None).map(|(date, _)| date)
}

/// None for a text that cannot hold a date, which saves most of the work of quoting a line.
fn dated_tokens(text: &str) -> Vec<Token<'_>> {
    if text.bytes().any(|byte| byte.is_ascii_digit()) { token::split(text) } else { Vec::new() }
}
