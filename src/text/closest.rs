//! The one sentence of a passage that is about something.

use super::markdown::heading;
use super::sentences::sentences;
use super::terms::terms;

/// The sentences of `text`, leaving out frontmatter.
pub fn statements(text: &str) -> Vec<&str> {
    let body = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")).map_or(text, |(_, body)| body);
    sentences(body).into_iter().map(|range| &body[range]).collect()
}

/// The sentence of `text` that has most in common with `other`.
pub fn closest<'t>(text: &'t str, other: &str) -> &'t str {
    let wanted = terms(other);
    let likeness = |sentence: &&str| (heading(sentence).is_none(), terms(sentence).intersection(&wanted).count());
    statements(text).into_iter().rev().max_by_key(likeness).unwrap_or(text)
}

/// Of each side of a conflict, the sentence that is nearest to the question and to the other sides.
pub fn at_odds<'t>(sides: &[&'t str], question: &str) -> Vec<&'t str> {
    let sentence = |at: usize| {
        let others = (0..sides.len()).filter(|other| *other != at).map(|other| closest(sides[other], question));
        closest(sides[at], &others.chain([question]).collect::<Vec<_>>().join("\n"))
    };
    (0..sides.len()).map(sentence).collect()
}
