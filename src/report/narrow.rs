//! A passage cut down to what a reader needs of it: one sentence, or the words around a change.

use super::words::{self, Mark};
use crate::rewrite::Quote;
use crate::text::markdown::heading;
use crate::text::sentences::sentences;
use crate::text::terms::terms;
use crate::text::{clip, squash};

/// Text, and how each piece of it is shown.
pub type Marked = Vec<(Mark, String)>;

/// One sentence of a quote.
#[derive(Clone)]
pub struct Statement {
    pub text: String,
    /// "a.md:7 (user, 2026-11-02)"
    pub place: String,
}

impl Statement {
    pub fn new(quote: &Quote, text: &str) -> Self {
        Self { text: plain(text), place: quote.label().replace(" (undated)", "") }
    }

    /// The sentence of `quote` that has most in common with `other`.
    pub fn closest(quote: &Quote, other: &str) -> Self {
        Self::new(quote, closest(&quote.text, other))
    }
}

/// On one line, and without the emphasis that would compete with the marks.
pub fn plain(text: &str) -> String {
    squash(&heading(text).map_or(text, |(_, words)| words).replace("**", ""))
}

/// The sentences of `text`, leaving out frontmatter.
pub fn statements(text: &str) -> Vec<&str> {
    let body = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")).map_or(text, |(_, body)| body);
    sentences(body).into_iter().map(|range| &body[range]).collect()
}

pub fn closest<'t>(text: &'t str, other: &str) -> &'t str {
    let wanted = terms(other);
    let likeness = |sentence: &&str| (heading(sentence).is_none(), terms(sentence).intersection(&wanted).count());
    statements(text).into_iter().rev().max_by_key(likeness).unwrap_or(text)
}

/// Both texts without the sentences that they start and end with alike.
pub fn differing(old: &str, new: &str) -> [String; 2] {
    let [old, new] = [old, new].map(|text| statements(text).into_iter().map(plain).collect::<Vec<_>>());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    [&old, &new].map(|all| all[start..all.len() - end].join(" "))
}

/// The changed words, each stretch cut to `width` characters, with a few of the unchanged ones around them.
pub fn around_changes(old: &str, new: &str, width: usize) -> Marked {
    let parts = words::diff(old, new);
    let (last, context) = (parts.len().saturating_sub(1), width / 3);
    let shorten = |(at, (mark, text)): (usize, (Mark, String))| {
        let is_short = text.chars().count() <= context + 10;
        let text = match mark {
            Mark::Same if is_short => text.replace('\n', " "),
            Mark::Same if at == 0 => format!("…{}", ending(&text, context)),
            Mark::Same if at == last => clip(&text, context),
            Mark::Same => format!("{} {}", clip(&text, context / 2), ending(&text, context / 2)),
            _ if text.chars().count() <= width => text,
            _ => clip(&text, width) + " ",
        };
        (mark, text)
    };
    parts.into_iter().enumerate().map(shorten).collect()
}

/// The last `length` characters or fewer, from the start of a word.
fn ending(text: &str, length: usize) -> &str {
    let tail = text.char_indices().rev().nth(length).map_or(text, |(at, _)| &text[at..]);
    tail.split_once(' ').map(|(_, words)| words).filter(|words| !words.is_empty()).unwrap_or(tail)
}
