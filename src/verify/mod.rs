//! What a rewrite lost, changed or invented, worked out from two folders with no plan to go by.
//!
//! `side` cuts each folder into sentences, and `trace` finds where each note went. A sentence that is there word for
//! word needs no more thought. Any other is compared with what its note became (`compare`), and the same comparison run
//! backwards finds what was invented. `structure` covers links, reachability and frontmatter.

mod compare;
mod lexicon;
mod pool;
mod sense;
mod side;
mod structure;
mod trace;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::facts::Fact;
use crate::memory::limit::Limit;
use crate::memory::{INDEX, Memory, Note};
use crate::text::markdown::heading;
use crate::text::{some_of, squash};
use compare::{Difference, Way};
use pool::Pool;
pub use sense::{has_negation, is_rule};
use side::{Sentence, Side};
pub use trace::Homes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Changed,
    Lost,
    Invented,
    BrokenLink,
    Unreachable,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["changed", "lost", "invented", "broken-link", "unreachable"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Content,
    Link,
    Metadata,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub class: Class,
    /// In the old folder for `lost` and `changed`, else in the new one.
    pub file: String,
    pub line: usize,
    pub text: String,
    pub message: String,
    /// The exact facts that it is about.
    pub facts: Vec<String>,
    /// The nearest text in the other folder.
    pub counterpart: Option<String>,
    /// `code`, or `model` for a finding of `--judge`.
    pub found_by: String,
    /// Higher is worse.
    #[serde(skip)]
    weight: usize,
}

impl Finding {
    pub fn new(kind: Kind, class: Class, file: &str, line: usize, text: &str, message: String) -> Self {
        let (file, text, found_by) = (file.to_owned(), squash(&crate::text::nfc(text)), "code".to_owned());
        Self { kind, class, file, line, text, message, facts: Vec::new(), counterpart: None, found_by, weight: 0 }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub content: usize,
    pub link: usize,
    pub metadata: usize,
}

impl Totals {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut counts = [0; 3];
        findings.into_iter().for_each(|finding| counts[finding.class as usize] += 1);
        Self { content: counts[0], link: counts[1], metadata: counts[2] }
    }
}

pub struct Comparison {
    /// The worst first.
    pub findings: Vec<Finding>,
    /// Where each note that changed went.
    pub homes: Homes,
}

pub fn verify(before: &Memory, after: &Memory, limit: Limit) -> Comparison {
    let (old, new) = rayon::join(|| Side::new(before, after), || Side::new(after, before));
    let (homes, origins) = trace::trace(&old, &new);
    let mut findings = content(&old, &new, &homes, Way::Lost, &[]);
    // A value that replaced another is one change, not a loss and an invention.
    let replacements: Vec<String> = findings
        .iter()
        .filter(|finding| finding.kind == Kind::Changed)
        .flat_map(|finding| finding.counterpart.clone())
        .collect();
    findings.extend(content(&new, &old, &origins, Way::Invented, &replacements));
    findings.extend(structure::findings(before, after, &homes, &origins, limit));
    let rank = |finding: &Finding| (finding.class, usize::MAX - finding.weight, finding.file.clone(), finding.line);
    findings.sort_by_cached_key(rank);
    Comparison { findings, homes }
}

/// What `new` says otherwise than `old`, by line of `old`. The guard asks this of dropped repeats and of edits.
pub fn contradictions(old: &str, new: &str) -> Vec<Finding> {
    let [old, new] = [("old.md", old), ("new.md", new)].map(|(path, text)| {
        Memory::new([Arc::new(Note::new(path, format!("\n{text}"), Default::default()))], BTreeMap::new())
    });
    let (old, new) = (Side::new(&old, &new), Side::new(&new, &old));
    let (own, theirs) = (
        Pool::new(old.sentences_of(&["old.md"]), String::new()),
        Pool::new(new.sentences_of(&["new.md"]), String::new()),
    );
    let findings = compare::differences(&own, &theirs, Way::Lost)
        .into_iter()
        .filter_map(|(sentence, difference)| describe(sentence, difference, None, Way::Lost));
    findings
        .filter(|finding| finding.kind == Kind::Changed)
        .map(|finding| Finding { line: finding.line - 1, ..finding })
        .collect()
}

/// Compares each sentence of `here` that `there` does not have word for word.
fn content(here: &Side, there: &Side, homes: &Homes, way: Way, reported: &[String]) -> Vec<Finding> {
    let reported: BTreeSet<&str> = reported.iter().map(String::as_str).collect();
    let mut by_home: BTreeMap<Vec<&str>, Vec<&str>> = BTreeMap::new();
    for path in here.to_compare(there) {
        by_home
            .entry(homes.get(path).map_or(vec![path], |paths| paths.iter().map(String::as_str).collect()))
            .or_default()
            .push(path);
    }
    let compare = |(home, paths): (&Vec<&str>, &Vec<&str>)| {
        let theirs = Pool::new(there.sentences_of(home), there.context(home));
        let own = Pool::new(here.sentences_of(paths), here.context(paths));
        let differences = compare::differences(&own, &theirs, way).into_iter();
        differences
            .map(|(sentence, difference)| (sentence.clone(), difference, home.first().map(|path| path.to_string())))
            .collect::<Vec<_>>()
    };
    let mut found: Vec<(Sentence, Difference, Option<String>)> = by_home.par_iter().flat_map_iter(compare).collect();
    found.retain(|(sentence, ..)| !reported.contains(squash(&sentence.text).as_str()));

    let travels = |sentence: &Sentence, fact: &Fact| {
        // A heading of the index belongs to no one note.
        let is_section = sentence.file.eq_ignore_ascii_case(INDEX) && heading(&sentence.text).is_some();
        fact.is_distinctive()
            || is_section
            || (way == Way::Invented && (sentence.is_label || fact.kind == crate::facts::Kind::Date))
    };
    let candidates = found
        .iter()
        .flat_map(|(sentence, difference, _)| difference.missing.iter().filter(|fact| travels(sentence, fact)));
    let elsewhere = still_anywhere(there.memory, candidates.map(|fact| fact.text.clone()).collect());
    let finding = |(sentence, mut difference, home): (Sentence, Difference, Option<String>)| {
        difference.missing.retain(|fact| !here.is_name(&fact.text) && !there.is_name(&fact.text));
        difference.missing.retain(|fact| !(travels(&sentence, fact) && elsewhere.contains(&fact.text)));
        describe(&sentence, difference, home, way)
    };
    found.into_iter().filter_map(finding).collect()
}

/// Which of `words` stand, as whole words, anywhere in `memory`.
fn still_anywhere(memory: &Memory, words: BTreeSet<String>) -> BTreeSet<String> {
    let words: Vec<String> = words.into_iter().collect();
    let Some(search) = AhoCorasick::new(&words).ok().filter(|_| !words.is_empty()) else { return BTreeSet::new() };
    let is_inner = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut found = BTreeSet::new();
    for note in memory.files() {
        let text = crate::facts::normal(&note.text);
        let whole = search
            .find_overlapping_iter(text.as_ref())
            .filter(|hit| !text[..hit.start()].ends_with(is_inner) && !text[hit.end()..].starts_with(is_inner));
        found.extend(whole.map(|hit| hit.pattern().as_usize()));
    }
    found.into_iter().map(|word| words[word].clone()).collect()
}

fn describe(sentence: &Sentence, difference: Difference, home: Option<String>, way: Way) -> Option<Finding> {
    let Difference { missing, replaced, flipped, words, nearest } = difference;
    let mut facts: Vec<String> =
        replaced.iter().map(|(old, _)| old).chain(&missing).map(|fact| fact.text.clone()).collect();
    facts.dedup();
    let quoted: Vec<String> = facts.iter().map(|fact| format!("`{fact}`")).collect();
    let (listed, verb) = (some_of(&quoted, 6), if facts.len() == 1 { "is" } else { "are" });
    // A hash cannot be worked out again; a word in backticks usually can.
    let severity = |fact: &Fact| [40, 30, 25, 20, 20, 15, 12, 12, 2][fact.kind as usize];
    let exact = missing.iter().map(severity).max().unwrap_or(0) + missing.len().min(9);
    let rule = if sense::is_rule(&sentence.prose) { 15 } else { 0 };
    let place = home.filter(|home| *home != sentence.file).map_or(String::new(), |home| format!(" from {home}"));
    let (kind, weight, message) = match (way, words) {
        _ if !replaced.is_empty() => {
            let changes: Vec<String> =
                replaced.iter().map(|(old, new)| format!("`{}` became `{}`", old.text, new.text)).collect();
            (Kind::Changed, 70, some_of(&changes, 4))
        }
        _ if flipped.is_some() => (Kind::Changed, 60, flipped?),
        (Way::Lost, _) if !facts.is_empty() => (Kind::Lost, exact + rule, format!("{listed} {verb} gone{place}")),
        (Way::Lost, Some(part)) => (Kind::Lost, 5 + rule, format!("{part} is gone{place}")),
        (Way::Invented, _) if !facts.is_empty() => {
            (Kind::Invented, exact + rule, format!("{listed} {verb} in none of its sources"))
        }
        (Way::Invented, Some(part)) => (Kind::Invented, 3 + rule, format!("{part} is in none of its sources")),
        (_, None) => return None,
    };
    let finding = Finding::new(kind, Class::Content, &sentence.file, sentence.line, &sentence.text, message);
    Some(Finding { facts, counterpart: nearest.map(|text| squash(&text)), weight, ..finding })
}
