//! Finds words as a person would type them.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::{is_cjk, nfc};

/// Markdown's emphasis, backticks, brackets and escapes, which may stand anywhere without having been typed.
const MARKS: &str = r"[*_`~\[\]\\]*";
/// A space, or the end of a line: in a block quote too, and as JSON writes it.
const SPACE: &str = r"(?:\s|\n *>|\\[nrt])";

pub struct Phrase(Regex);

impl Phrase {
    /// `None` if there are no words, or far too many.
    pub fn new(text: &str) -> Option<Self> {
        let text = nfc(text);
        let word = |word: &str| word.chars().map(letter).collect::<Vec<_>>().join(MARKS);
        let words: Vec<String> = text.split_whitespace().map(word).collect();
        let pattern = words.join(&format!("(?:{MARKS}{SPACE})+{MARKS}"));
        RegexBuilder::new(&pattern).case_insensitive(true).build().ok().filter(|_| !words.is_empty()).map(Self)
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.0.is_match(&nfc(text))
    }

    /// `text` is in NFC.
    pub fn places<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.0.find_iter(text).map(|found| found.range())
    }
}

fn letter(c: char) -> String {
    match c {
        '\'' | '‘' | '’' => "['‘’]".into(),
        '"' | '“' | '”' => "[\"“”]".into(),
        // These scripts have no spaces, so a line may end anywhere.
        _ if is_cjk(c) => format!(r"{c}(?:\n *)??"),
        _ => regex::escape(c.encode_utf8(&mut [0; 4])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_as_they_would_be_typed() {
        for (typed, text) in [
            ("never run make", "**Never** run\n  `make`"),
            ("café's menu", "> CAFE\u{301}’S\n> menu"),
            ("数据库端口", "数据库\n端口"),
            ("see deploy", "see [[deploy]]"),
            ("a.*b (c", "a.*b (c"),
        ] {
            assert!(Phrase::new(typed).unwrap().is_in(text), "{typed}");
        }
        for (typed, text) in [("a.*b", "a.b and axb"), ("snake_case", "snakecase"), ("a b", "ab"), ("a b", "a > b")] {
            assert!(!Phrase::new(typed).unwrap().is_in(text), "{typed}");
        }
    }
}
