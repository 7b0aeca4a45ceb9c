//! What the sentences of one folder say that the other does not.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use rayon::prelude::*;

use super::finding::{Class, Finding, Kind};
use super::side::Side;
use super::trace::Homes;
use crate::facts::{self, Fact, Known, relative};
use crate::meaning::{self, Difference, Pool, Sentence, Way};
use crate::memory::retired::is_archived;
use crate::memory::{INDEX, Memory, Note};
use crate::text::markdown::heading;
use crate::text::terms::{coverage, terms};
use crate::text::{some_of, squash};

/// Weights order the findings. A note that is wrong does more harm than one that is silent, so changes come first.
const REPLACED_VALUE: usize = 70;
pub(super) const FLIPPED_SENSE: usize = 60;
const HARDENED: usize = 50;
const LOST_WORDS: usize = 5;
const INVENTED_WORDS: usize = 3;
/// Added for a sentence that tells the reader what to do.
const RULE: usize = 15;
/// Each missing fact adds one, but a long list of numbers must not outweigh a hash.
const MOST_FACTS_COUNTED: usize = 9;
/// The share of their words that two sentences must each have of the other for one to be the other's short form.
const RESTATED: f32 = 0.5;

/// A sentence that the other folder does not have word for word.
struct Unmatched {
    sentence: Sentence,
    difference: Difference,
    /// The file that its note most likely became.
    home: Option<String>,
}

/// Compares `here` with `there`, apart from the sentences that are `reported` already.
pub fn findings(here: &Side, there: &Side, homes: &Homes, way: Way, reported: &BTreeSet<String>) -> Vec<Finding> {
    let groups = by_home(here.to_compare(there), homes);
    let mut found: Vec<Unmatched> = groups
        .par_iter()
        .flat_map_iter(|(home, paths)| compare(here, paths, there, home, way))
        .filter(|one| !reported.contains(&squash(&one.sentence.text)))
        .filter(|one| !here.is_in_both(&one.sentence, there) || one.was_displaced(here))
        .collect();
    excuse_facts_found_elsewhere(&mut found, there.memory, way);
    // Whether a note is still known by its name is a question about links.
    for one in &mut found {
        one.difference.missing.retain(|fact| !here.is_name(&fact.text) && !there.is_name(&fact.text));
        if way == Way::Invented && one.sentence.is_label {
            one.difference.missing.retain(|fact| !there.ends_a_name(&fact.text));
        }
    }
    found.iter().filter_map(|one| one.finding(way)).collect()
}

/// Files that went to the same place are compared together.
pub(super) fn by_home<'a>(paths: BTreeSet<&'a str>, homes: &'a Homes) -> BTreeMap<Vec<&'a str>, Vec<&'a str>> {
    let mut groups: BTreeMap<Vec<&str>, Vec<&str>> = BTreeMap::new();
    for path in paths {
        let home = homes.get(path).map_or(vec![path], |paths| paths.iter().map(String::as_str).collect());
        groups.entry(home).or_default().push(path);
    }
    groups
}

fn compare(here: &Side, paths: &[&str], there: &Side, home: &[&str], way: Way) -> Vec<Unmatched> {
    let own = Pool::new(here.sentences_of(paths), here.context(paths));
    let theirs = Pool::new(there.sentences_of(home), there.context(home));
    let archived = theirs.sentences.iter().filter(|sentence| way == Way::Lost && is_archived(&sentence.file));
    let archived: BTreeSet<u64> = archived.map(|sentence| sentence.key).collect();
    let mut differences = meaning::differences(&own, &theirs, way);
    let (old, old_paths) = if way == Way::Lost { (here, paths) } else { (there, home) };
    excuse_resolved_dates(&mut differences, old, old_paths, way);
    let home = home.first().map(|path| path.to_string());
    differences
        .into_iter()
        .filter(|(sentence, difference)| !archived.contains(&sentence.key) || is_restated(sentence, difference))
        .map(|(sentence, difference)| Unmatched { sentence: sentence.clone(), difference, home: home.clone() })
        .collect()
}

/// "Yesterday" or "3 days ago" may become the date that follows from its note's own.
fn excuse_resolved_dates(differences: &mut [(&Sentence, Difference)], old: &Side, paths: &[&str], way: Way) {
    let implied = LazyCell::new(|| {
        let dates = paths.iter().filter_map(|path| old.note(path)).flat_map(Note::implied_dates);
        Known::of(&dates.collect::<Vec<_>>().join("\n\n"))
    });
    let is_implied = |fact: &Fact| fact.kind == facts::Kind::Date && implied.has(fact);
    for (sentence, difference) in differences {
        if way == Way::Invented {
            difference.missing.retain(|fact| !is_implied(fact));
        } else if !difference.missing.is_empty()
            && difference.nearest.iter().flat_map(|now| facts::extract(now)).any(|fact| is_implied(&fact))
        {
            let phrases = relative::find(&sentence.prose);
            difference.missing.retain(|fact| !phrases.iter().any(|phrase| phrase.range.contains(&fact.range.start)));
        }
    }
}

/// Archived text is kept, so it is wronged only by a live sentence that says the same thing otherwise.
fn is_restated(sentence: &Sentence, difference: &Difference) -> bool {
    let (old, new) = (terms(&sentence.text), terms(difference.nearest.as_deref().unwrap_or_default()));
    coverage(&old, &new).min(coverage(&new, &old)) >= RESTATED
}

fn excuse_facts_found_elsewhere(found: &mut [Unmatched], there: &Memory, way: Way) {
    let mut wanted = BTreeSet::new();
    for Unmatched { sentence, difference, .. } in found.iter() {
        let missing = difference.missing.iter().filter(|fact| may_be_anywhere(sentence, fact, way));
        wanted.extend(missing.map(|fact| fact.text.clone()));
    }
    let elsewhere = still_anywhere(there, wanted);
    for Unmatched { sentence, difference, .. } in found {
        difference.missing.retain(|fact| !(may_be_anywhere(sentence, fact, way) && elsewhere.contains(&fact.text)));
    }
}

/// Whether a fact counts as kept in any file, and not only in its note's home.
fn may_be_anywhere(sentence: &Sentence, fact: &Fact, way: Way) -> bool {
    // A heading of the index belongs to no one note.
    let is_section = sentence.file.eq_ignore_ascii_case(INDEX) && heading(&sentence.text).is_some();
    let may_be_borrowed = way == Way::Invented && (sentence.is_label || fact.kind == facts::Kind::Date);
    fact.is_distinctive() || is_section || may_be_borrowed
}

/// Which of `words` stand, as whole words, anywhere in `memory`.
fn still_anywhere(memory: &Memory, words: BTreeSet<String>) -> BTreeSet<String> {
    let words: Vec<String> = words.into_iter().collect();
    let Some(search) = AhoCorasick::new(&words).ok().filter(|_| !words.is_empty()) else { return BTreeSet::new() };
    let is_inner = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut found = BTreeSet::new();
    for note in memory.files() {
        let text = facts::normal(&note.text);
        let whole = search
            .find_overlapping_iter(text.as_ref())
            .filter(|hit| !text[..hit.start()].ends_with(is_inner) && !text[hit.end()..].starts_with(is_inner));
        found.extend(whole.map(|hit| hit.pattern().as_usize()));
    }
    found.into_iter().map(|word| words[word].clone()).collect()
}

impl Unmatched {
    /// Whether a sentence that says otherwise took its place. One that stood beside it all along did not.
    fn was_displaced(&self, here: &Side) -> bool {
        let is_new = |now: &String| here.own(&self.sentence.file).iter().all(|own| own.text != *now);
        self.difference.change().is_some() && self.difference.nearest.as_ref().is_none_or(is_new)
    }

    fn finding(&self, way: Way) -> Option<Finding> {
        let Self { sentence, difference, .. } = self;
        // Where more is gone than a qualifier, that is the thing to say.
        let hardened = || difference.hardened.clone().filter(|_| self.what_is_missing().is_none());
        let (kind, message) = match (difference.change().or_else(hardened), way) {
            (Some(change), _) => (Kind::Changed, change),
            (None, Way::Lost) => (Kind::Lost, format!("{} gone{}", self.what_is_missing()?, self.place())),
            (None, Way::Invented) => (Kind::Invented, format!("{} in none of its sources", self.what_is_missing()?)),
        };
        Some(Finding {
            facts: difference.facts(),
            counterpart: difference.nearest.as_deref().map(squash),
            weight: self.weight(way),
            ..Finding::new(kind, Class::Content, &sentence.file, sentence.line, &sentence.text, message)
        })
    }

    /// With its verb: "`a`, `b` are", or "this sentence is".
    fn what_is_missing(&self) -> Option<String> {
        let quoted: Vec<String> = self.difference.facts().iter().map(|fact| format!("`{fact}`")).collect();
        match quoted.as_slice() {
            [] => self.difference.words.as_ref().map(|part| format!("{part} is")),
            [fact] => Some(format!("{fact} is")),
            facts => Some(format!("{} are", some_of(facts, 6))),
        }
    }

    fn place(&self) -> String {
        let other_file = self.home.as_ref().filter(|home| **home != self.sentence.file);
        other_file.map_or(String::new(), |home| format!(" from {home}"))
    }

    fn weight(&self, way: Way) -> usize {
        let Difference { replaced, flipped, hardened, missing, .. } = &self.difference;
        if !replaced.is_empty() {
            return REPLACED_VALUE;
        }
        if flipped.is_some() {
            return FLIPPED_SENSE;
        }
        if hardened.is_some() {
            return HARDENED;
        }
        let weight = match (missing.iter().map(fact_weight).max(), way) {
            (Some(worst), _) => worst + missing.len().min(MOST_FACTS_COUNTED),
            (None, Way::Lost) => LOST_WORDS,
            (None, Way::Invented) => INVENTED_WORDS,
        };
        if meaning::is_rule(&self.sentence.prose) { weight + RULE } else { weight }
    }
}

/// A hash cannot be worked out again; a word in backticks usually can.
fn fact_weight(fact: &Fact) -> usize {
    match fact.kind {
        facts::Kind::Hash => 40,
        facts::Kind::Url => 30,
        facts::Kind::Path => 25,
        facts::Kind::Flag | facts::Kind::Version => 20,
        facts::Kind::Identifier => 15,
        facts::Kind::Date | facts::Kind::Number => 12,
        facts::Kind::Code => 2,
    }
}
