//! Plain text and Markdown, below the level of a note.

pub mod closest;
pub mod managed;
pub mod markdown;
pub mod month;
pub mod outline;
pub mod phrase;
mod quotation;
pub mod related;
pub mod sentences;
pub mod terms;
pub mod unmerged;

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use similar::DiffOp;
use similar::algorithms::{Capture, Compact, Replace, myers};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

pub use quotation::matches;

pub fn nfc(text: &str) -> Cow<'_, str> {
    // Below U+0300, and among the dashes, quotes and arrows, nothing combines.
    let is_plain =
        || text.chars().all(|c| c < '\u{300}' || matches!(c, '\u{2002}'..='\u{206f}' | '\u{2190}'..='\u{21ff}'));
    if text.is_ascii() || is_plain() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// Faster than `to_lowercase` on text that is mostly ASCII.
#[inline]
pub fn push_lowercase(text: &mut String, c: char) {
    if c.is_ascii() { text.push(c.to_ascii_lowercase()) } else { text.extend(c.to_lowercase()) }
}

/// What a file system that ignores letter case and Unicode form sees.
pub fn fold(text: &str) -> String {
    nfc(text).to_lowercase()
}

/// Equal for texts that differ only in case, spacing and punctuation.
pub fn letters(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    nfc(text).chars().filter(|c| c.is_alphanumeric()).for_each(|c| push_lowercase(&mut letters, c));
    letters
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// One line, with every run of white space as one space.
pub fn squash(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` with each range replaced. Of two that overlap, the outer one wins.
pub fn splice(text: &str, mut replacements: Vec<(std::ops::Range<usize>, String)>) -> String {
    replacements.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let (mut new, mut at) = (String::new(), 0);
    for (range, replacement) in replacements {
        if range.start >= at {
            new.extend([&text[at..range.start], &replacement]);
            at = range.end;
        }
    }
    new + &text[at..]
}

/// The runs of lines or words that `old` and `new` share, and those in which they differ.
pub fn diff<T: AsRef<[u8]>>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    // similar's own shortcuts compile all six of its algorithms, and anew for each type of item.
    fn of_bytes(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
        let mut runs = Compact::new(Replace::new(Capture::new()), old, new);
        let Ok(()) = myers::diff(&mut runs, old, 0..old.len(), new, 0..new.len());
        runs.into_inner().into_inner().into_ops()
    }
    let [old, new] = [old, new].map(|items| items.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    of_bytes(&old, &new)
}

/// Length as JavaScript counts it, which is how Claude Code measures the index.
pub fn units(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char::len_utf16).sum() }
}

/// A rough and slightly high token count: technical prose takes about 3.3 bytes a token, CJK one token a character.
pub fn tokens(text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    let wide = text.chars().count() - ascii;
    (ascii * 10).div_ceil(33) + wide
}

/// Chinese, Japanese and Korean script, where words are glued to whatever stands beside them.
pub fn is_cjk(c: char) -> bool {
    matches!(c as u32, 0x1100..=0x11FF | 0x3040..=0x30FF | 0x3130..=0x318F | 0x3400..=0x9FFF | 0xAC00..=0xD7AF | 0xF900..=0xFAFF)
}

/// At most `max` characters on one line, cut at a clause if one ends in the second half, else at a word.
pub fn clip(text: &str, max: usize) -> String {
    let text = squash(text);
    if text.chars().nth(max).is_none() {
        return text;
    }
    let end = text.char_indices().nth(max.saturating_sub(1)).map_or(text.len(), |(at, _)| at);
    let head = &text[..end];
    // A cut inside a code span, a link or a bracket would leave it open.
    let closed = |at: &usize| {
        let count = |c: char| head[..*at].matches(c).count();
        count('`') % 2 == 0 && count('[') <= count(']') && count('(') <= count(')')
    };
    let last = |marks: &[&str], from: usize| {
        let places = marks.iter().flat_map(|mark| head.match_indices(mark).map(|(at, _)| at));
        places.filter(|at| *at >= from).filter(closed).max()
    };
    let cut = last(&["; ", ". ", " — ", ", ", ": ", " (", "。", "，", "、", "；"], end / 2)
        .or_else(|| last(&[" "], end / 3))
        .or_else(|| head.rfind(' ').filter(|at| *at >= end / 2))
        .unwrap_or(end);
    let kept = head[..cut].trim_end();
    let bold = if kept.matches("**").count() % 2 == 1 { "**" } else { "" };
    format!("{kept}{bold}…")
}

/// `text` with nothing that a terminal would obey, or that would reorder what a reader sees.
pub fn printable(text: &str) -> String {
    let is_hidden = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_hidden, "\u{fffd}")
}

/// "1 note", "2,500 notes".
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{} {stem}ries", grouped(number)),
        _ if noun.ends_with('x') => format!("{} {noun}es", grouped(number)),
        _ => format!("{} {noun}s", grouped(number)),
    }
}

pub fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// The first few items, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T], shown: usize) -> String {
    let head = items.iter().take(shown).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if items.len() > shown { format!("{head} and {} more", items.len() - shown) } else { head }
}

/// Half a SHA-256 in hex. Stored formats hold it, so it must never change.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes.as_ref()))
}

/// The [`digest`] of a stream.
pub fn digest_of(mut reader: impl std::io::Read) -> std::io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hex(&hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn hex(hash: &[u8]) -> String {
    format!("{:032x}", hash[..16].iter().fold(0u128, |sum, byte| sum << 8 | u128::from(*byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_prefers_a_clause_and_never_opens_a_code_span() {
        assert_eq!(clip("read before a deploy; the order matters a lot", 30), "read before a deploy…");
        assert_eq!(clip("always run the `make test all fast` target", 30), "always run the…");
        assert_eq!(clip("short", 30), "short");
    }
}
