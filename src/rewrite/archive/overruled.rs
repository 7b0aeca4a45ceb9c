//! Whether a hook or a title still says what a correction took out of its note.

use std::collections::BTreeSet;

use crate::facts::{self, Fact, Known};
use crate::meaning::{contradictions, has_negation, is_rule};
use crate::memory::retired::is_archived;
use crate::memory::{INDEX, Memory};
use crate::rewrite::links::Relinker;
use crate::text::terms::{Terms, coverage, terms};

/// A label with this share of its words in the overruled lines restates them.
const RESTATES: f32 = 0.5;
/// Fewer words name a subject, and claim nothing.
const CLAIM: usize = 3;
/// A correction that takes out no more words than this is about those very words.
const FEW_WORDS: usize = 3;

pub struct Overruled<'a> {
    before: &'a Memory,
    old: String,
    /// The text that stands now, and the lines of it that are new.
    now: String,
    new: String,
    gone: Terms,
}

impl<'a> Overruled<'a> {
    /// `None` if no line of the old note at `source` was overruled.
    pub fn of(relinker: &Relinker<'a>, source: &str) -> Option<Self> {
        let Relinker { context, set, after } = *relinker;
        let (overruled, note) = (set.overruled.get(source)?, context.before.notes.get(source)?);
        let own: BTreeSet<&str> = note.text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let lines = |text: &str, is_own: bool| {
            text.lines().filter(|line| own.contains(line.trim()) == is_own).collect::<Vec<_>>().join("\n")
        };
        let old = context.before.prose(source, &lines(overruled, true));
        let parts = set.drafts.values().filter(|part| part.sources.iter().any(|path| path == source));
        let parts = parts.map(|part| part.path.as_str()).filter(|path| !is_archived(path));
        let paths: BTreeSet<&str> = parts.chain([set.destination(source)]).collect();
        let now: String =
            paths.iter().filter_map(|path| after.notes.get(*path)).flat_map(|n| [n.body(), "\n"]).collect();
        let gone = &terms(&old) - &terms(&now);
        (!old.is_empty()).then(|| Self { before: context.before, new: lines(&now, false), old, now, gone })
    }

    /// For words that were written before the correction, which any trace of it puts in doubt.
    pub fn is_in_old(&self, label: &str) -> bool {
        let prose = self.before.prose(INDEX, label);
        let words = terms(&prose);
        let is_claim = words.len() >= CLAIM || is_rule(&prose);
        let is_turned = has_negation(&prose) == has_negation(&self.old)
            && has_negation(&self.old) != has_negation(&self.new)
            && coverage(&words, &terms(&self.old)) >= RESTATES;
        !words.is_disjoint(&self.gone) || (is_claim && is_turned) || self.is_in_new(label)
    }

    /// For words that were written with the correction in mind.
    pub fn is_in_new(&self, label: &str) -> bool {
        let prose = self.before.prose(INDEX, label);
        let (words, old, said) = (terms(&prose), Known::of(&self.old), Known::of(&prose));
        let (now, successors) = (Known::of(&self.now), old.lacks(&self.new));
        // The note may still name the old value, as in "moved from 1 to 2".
        let is_replaced = |fact: &Fact| {
            let mut alike = successors.iter().filter(|new| new.kind == fact.kind).peekable();
            !now.has(fact) || (alike.peek().is_some() && !alike.any(|new| said.has(new)))
        };
        let restates = !words.is_empty() && coverage(&words, &terms(&self.old)) >= RESTATES;
        facts::extract(&prose).iter().any(|fact| old.has(fact) && is_replaced(fact))
            || (!words.is_disjoint(&self.gone) && (restates || self.gone.len() <= FEW_WORDS))
            || (restates
                && contradictions(&prose, &self.old).is_empty()
                && !contradictions(&prose, &self.new).is_empty())
    }
}
