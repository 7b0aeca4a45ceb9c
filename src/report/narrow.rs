//! A passage cut down to what a reader needs of it: one sentence, or the words around a change.

use super::words::{self, Mark};
use crate::rewrite::Quote;
use crate::text::closest::{closest, statements};
use crate::text::markdown::heading;
use crate::text::sentences::clauses;
use crate::text::terms::terms;
use crate::text::{is_cjk, squash};

/// Text, and how each piece of it is shown.
pub type Marked = Vec<(Mark, String)>;

/// One sentence of a quote.
#[derive(Clone)]
pub struct Statement {
    pub text: String,
    /// "a.md:7 (user, 2026-11-02)"
    pub place: String,
    /// Where in `text` the clause starts that matters most, for when there is no room for all of it.
    focus: usize,
}

impl Statement {
    pub fn new(quote: &Quote, text: &str) -> Self {
        Self { text: plain(text), place: quote.label().replace(" (undated)", ""), focus: 0 }
    }

    /// The sentence of `quote` that has most in common with `other`.
    pub fn closest(quote: &Quote, other: &str) -> Self {
        Self::about(quote, closest(&quote.text, other), other)
    }

    /// With the focus on what `text` has in common with `subject`.
    pub fn about(quote: &Quote, text: &str, subject: &str) -> Self {
        let wanted = terms(subject);
        Self::new(quote, text).focused(|clause| terms(clause).intersection(&wanted).count())
    }

    /// With the focus on the first of its clauses that has most `weight`.
    pub fn focused(self, weight: impl Fn(&str) -> usize) -> Self {
        let best = clauses(&self.text).into_iter().rev().max_by_key(|clause| weight(&self.text[clause.clone()]));
        Self { focus: best.map_or(0, |clause| clause.start), ..self }
    }

    /// At most about `width` characters of it.
    pub fn shown(&self, width: usize) -> String {
        let (before, rest) = self.text.split_at(self.focus);
        if self.text.chars().count() <= width || before.chars().count() <= width / 3 {
            return beginning(&self.text, width);
        }
        let room = width.saturating_sub(rest.chars().count());
        format!("…{}{}", if room > 0 { ending(before, room) } else { "" }, beginning(rest, width))
    }
}

/// The first `length` characters or a few more, to the end of a word.
pub fn beginning(text: &str, length: usize) -> String {
    const LONGEST_WORD: usize = 40;
    let mut rest = text.char_indices().skip(length);
    match rest.clone().take(LONGEST_WORD).find(|(_, c)| c.is_whitespace() || is_cjk(*c)).or(rest.nth(LONGEST_WORD)) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// On one line, and without the emphasis that would compete with the marks.
pub fn plain(text: &str) -> String {
    let text = heading(text).map_or(text, |(_, words)| words).replace("**", "");
    squash(text.trim_start_matches("How to apply: "))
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
            Mark::Same if at == last => beginning(&text, context),
            Mark::Same => format!("{} {}", beginning(&text, context / 2), ending(&text, context / 2)),
            _ if text.chars().count() <= width => text,
            _ => beginning(&text, width) + " ",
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
