//! Notes that say opposite things are never joined unseen: a reader would take the first that they come to.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::meaning::{Contradiction, contradictions};
use crate::memory::Note;
use crate::plan::{Conflict, Edit, Merge, Span, Why};
use crate::rewrite::context::Context;
use crate::rewrite::reasons::Dispute;
use crate::text::matches;
use crate::text::sentences::sentences;
use crate::text::terms::terms;

/// How the plan or their own words set the `sources` of a merge against each other.
pub fn among(context: &Context, merge: &Merge, conflicts: &[Conflict], sources: &[Arc<Note>]) -> Option<Dispute> {
    if sources.len() < 2 {
        return None;
    }
    let source_of = |span: &String| {
        let note = context.before.find(Span::parse(span).path)?;
        sources.iter().position(|source| source.path == note.path)
    };
    let cites_another = |own: usize, evidence: &[String]| evidence.iter().filter_map(source_of).any(|at| at != own);
    let mut superseded = merge.drops.iter().filter(|drop| drop.why == Why::Superseded);
    if superseded.any(|drop| {
        drop.evidence.is_empty() || source_of(&drop.span).is_some_and(|own| cites_another(own, &drop.evidence))
    }) {
        return Some(Dispute::Superseded);
    }
    let corrects_by_another = |edit: &Edit| {
        let holds_it = |at: &usize| !matches(&context.secrets.mask(sources[*at].body()), &edit.old).is_empty();
        (0..sources.len()).filter(holds_it).any(|own| cites_another(own, &edit.evidence))
            || (edit.evidence.is_empty() && !contradictions(&edit.old, &edit.new).is_empty())
    };
    if merge.edits.iter().any(corrects_by_another) {
        return Some(Dispute::Corrected);
    }
    let sides = |conflict: &Conflict| conflict.spans.iter().filter_map(source_of).collect::<BTreeSet<_>>().len();
    if conflicts.iter().any(|conflict| sides(conflict) > 1) {
        return Some(Dispute::Conflict);
    }
    in_their_words(sources)
}

fn in_their_words(sources: &[Arc<Note>]) -> Option<Dispute> {
    let mut seen = BTreeSet::new();
    let bodies: Vec<&str> = sources.iter().filter(|note| seen.insert(note.wording())).map(|note| note.body()).collect();
    (1..bodies.len()).find_map(|at| {
        let (earlier, body) = (bodies[..at].join("\n\n"), bodies[at]);
        let opposed = |one: &str, other: &str| {
            contradictions(one, other).into_iter().find(|found| !is_of_two_things(found, one, other))
        };
        opposed(&earlier, body).or_else(|| opposed(body, &earlier)).map(|found| Dispute::Words(found.message))
    })
}

/// "The staging database is on port 5433" and "the prod database is on port 5432" both hold.
fn is_of_two_things(found: &Contradiction, one: &str, other: &str) -> bool {
    let Some(fact) = found.facts.first() else { return false };
    let words = |sentence: &str| -> Vec<String> {
        sentence.split_whitespace().filter(|word| !word.contains(char::is_numeric)).map(str::to_lowercase).collect()
    };
    let line = one.lines().nth(found.line.saturating_sub(1)).unwrap_or("");
    let Some(own) = sentences(line).into_iter().map(|range| &line[range]).find(|own| own.contains(fact)) else {
        return false;
    };
    let (own, has_meaning) = (words(own), |word: &String| !terms(word).is_empty());
    // Only the word that qualifies the first noun differs.
    let Some(at) = own.iter().position(has_meaning).filter(|at| own.get(at + 1).is_some_and(has_meaning)) else {
        return false;
    };
    let twins = sentences(other).into_iter().map(|range| words(&other[range]));
    let twins: Vec<_> = twins.filter(|theirs| theirs.len() == own.len() && theirs[at + 1..] == own[at + 1..]).collect();
    !twins.is_empty() && twins.iter().all(|theirs| has_meaning(&theirs[at]) && theirs[at] != own[at])
}
