//! The one sentence of a passage that is about something.

use std::collections::BTreeSet;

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
    closest_of(statements(text), other).unwrap_or(text)
}

fn closest_of<'t>(sentences: Vec<&'t str>, other: &str) -> Option<&'t str> {
    let wanted = terms(other);
    let likeness = |sentence: &&str| (heading(sentence).is_none(), terms(sentence).intersection(&wanted).count());
    sentences.into_iter().rev().max_by_key(likeness)
}

/// Of each side of a conflict, the sentence that is nearest to the question and to the other sides.
pub fn at_odds<'t>(sides: &[&'t str], question: &str) -> Vec<&'t str> {
    // What every side says is not at odds.
    let said = sides.iter().map(|side| statements(side).into_iter().collect::<BTreeSet<&str>>());
    let everywhere = said.reduce(|shared, own| &shared & &own).unwrap_or_default();
    let sentence = |at: usize| {
        let others = (0..sides.len()).filter(|other| *other != at).map(|other| closest(sides[other], question));
        let subject = others.chain([question]).collect::<Vec<_>>().join("\n");
        let mut own = statements(sides[at]);
        own.retain(|sentence| !everywhere.contains(sentence));
        closest_of(own, &subject).unwrap_or_else(|| closest(sides[at], &subject))
    };
    (0..sides.len()).map(sentence).collect()
}
