//! What a rewrite did and decided. The reports only lay this out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::reasons::{Effect, Reason, Withheld};
use crate::memory::{Lines, Memory, Note, numbers};
use crate::plan::{News, Op, Span};
use crate::text::digest;
use crate::verify::Finding;

pub type Origins = BTreeMap<String, Vec<String>>;

pub struct Outcome {
    pub after: Memory,
    pub news: Vec<News>,
    pub operations: Vec<Verdict>,
    pub conflicts: Vec<Question>,
    /// Changes that belong to no operation: retargeted links, and the index's upkeep when the model's is not used.
    pub bookkeeping: Vec<Change>,
    /// Where the text of each note that is gone went; for a deleted note, its evidence.
    pub moves: BTreeMap<String, String>,
    /// The old notes that each new or rebuilt file is made from.
    pub origins: Origins,
    /// The other notes whose words a file may now repeat: the evidence for its corrections, and the notes of its new entries.
    pub drawn_on: Origins,
    pub notices: Vec<String>,
    /// The promises that the result breaks. Any is a bug.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Safe,
    Review,
    Withheld,
    Refused,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Safe, Self::Review, Self::Withheld, Self::Refused];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_applied(self) -> bool {
        matches!(self, Self::Safe | Self::Review)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Accepted,
    Rejected,
}

/// The guard's word on one operation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub id: usize,
    pub op: Op,
    pub status: Status,
    pub decision: Option<Decision>,
    /// The notes that it changes.
    pub notes: Vec<String>,
    /// The first of the notes that it builds, and all of them if there are several.
    pub target: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// The planner's reason.
    pub reason: String,
    /// The planner's words for what it sends to the archive.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub left_out: String,
    /// Why it was refused or withheld.
    pub problem: Option<String>,
    /// Whether it is refused for want of evidence or of a source for a fact, which the user may override.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_override: bool,
    /// What it changes, or would change if accepted.
    pub changes: Vec<Change>,
    /// A merged note's text, by source. Only the HTML report shows it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Run>,
}

impl Verdict {
    pub fn new(id: usize, op: Op, status: Status, notes: Vec<String>, reason: &str) -> Self {
        let (decision, target, targets, problem, can_override, changes, runs) = Default::default();
        Self {
            id,
            op,
            status,
            decision,
            notes,
            target,
            targets,
            reason: reason.into(),
            left_out: String::new(),
            problem,
            can_override,
            changes,
            runs,
        }
    }

    pub fn summary(&self) -> String {
        let (notes, made) = (self.notes.join(" + "), self.made().join(", "));
        if made.is_empty() { notes } else { format!("{notes} → {made}") }
    }

    /// The notes that it builds.
    pub fn made(&self) -> &[String] {
        if self.targets.is_empty() { self.target.as_slice() } else { &self.targets }
    }

    /// In this result's review, or in an earlier one.
    pub fn is_rejected(&self) -> bool {
        self.decision == Some(Decision::Rejected) || self.problem == Some(Withheld::RejectedBefore.to_string())
    }

    /// Applied to the copy, though it holds the model's words and nobody has accepted it.
    pub fn is_unreviewed(&self) -> bool {
        self.status == Status::Review && self.decision.is_none()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The new note that it stands in.
    pub note: String,
    /// `None` for new text.
    pub source: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// Its number within the operation, if it can be accepted or rejected alone: the 2 of `3.2`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
    /// The user's word on that item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// Whether that item was stopped for a reason that the user may override.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_override: bool,
    /// The id of the piece of news that it follows from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub news: Option<String>,
    pub effect: Effect,
    pub reason: String,
    pub old: Option<Quote>,
    pub new: Option<String>,
    /// The very words, where `old` and `new` are the whole lines around them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub words: Option<Swap>,
    /// The sentences on either side of one that an answer removes, which may have leant on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub neighbours: Vec<String>,
    pub evidence: Vec<Quote>,
    /// Of text that is dropped as a repeat, the sentences with no close match left.
    pub unmatched: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Swap {
    pub old: String,
    pub new: String,
}

impl Change {
    pub fn new(reason: Reason) -> Self {
        Self {
            item: None,
            decision: None,
            can_override: reason.can_be_overridden(),
            news: None,
            effect: reason.effect(),
            reason: reason.to_string(),
            old: None,
            new: None,
            words: None,
            neighbours: Vec::new(),
            evidence: Vec::new(),
            unmatched: Vec::new(),
        }
    }

    pub fn numbered(self, item: Option<usize>) -> Self {
        Self { item, ..self }
    }

    pub fn of(self, old: impl Into<Option<Quote>>) -> Self {
        Self { old: old.into(), ..self }
    }

    pub fn to(self, new: impl Into<String>) -> Self {
        Self { new: Some(new.into()), ..self }
    }

    pub fn citing(self, evidence: Vec<Quote>) -> Self {
        Self { evidence, ..self }
    }

    /// The words that it takes out, and those that it puts in their place.
    pub fn swap(&self) -> (&str, &str) {
        match &self.words {
            Some(Swap { old, new }) => (old, new),
            None => (self.old.as_ref().map_or("", |old| &old.text), self.new.as_deref().unwrap_or("")),
        }
    }
}

/// Lines of the old folder, or a passage of a transcript or of the project's instructions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quote {
    pub file: String,
    pub line: usize,
    pub last_line: usize,
    pub text: String,
    pub date: Option<String>,
    /// Of a passage from outside the folder.
    pub speaker: Option<Speaker>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    User,
    Assistant,
    /// The project's instructions.
    Project,
}

impl Quote {
    pub fn new(note: &Note, lines: &Lines) -> Self {
        let text = note.lines(lines).to_owned();
        let date = note.date_of(lines);
        Self { file: note.path.clone(), line: *lines.start(), last_line: *lines.end(), text, date, speaker: None }
    }

    /// The narrowest of `passages` that holds the lines which a span names.
    pub fn holding<'p>(passages: &'p [Self], span: &str) -> Option<&'p Self> {
        let Span { path, lines } = Span::parse(span);
        let lines = lines.filter(|lines| !lines.is_empty())?;
        let holds = |passage: &&Self| passage.line <= *lines.start() && *lines.end() <= passage.last_line;
        let of_file = passages.iter().filter(|passage| passage.file == path);
        of_file.filter(holds).min_by_key(|passage| passage.last_line - passage.line)
    }

    /// The same as a passage that outlasts changes to its file, under a name that no other text has: "a.md@3fa2c1".
    pub fn kept(self) -> Self {
        Self { file: format!("{}@{}", self.file, &digest(&self.text)[..6]), ..self }
    }

    /// The file that it is from, even if it is [`Quote::kept`].
    pub fn source(&self) -> &str {
        self.file.rsplit_once('@').filter(|(_, digest)| !digest.contains('.')).map_or(&self.file, |(file, _)| file)
    }

    pub fn lines(&self) -> Lines {
        self.line..=self.last_line
    }

    pub fn overlaps(&self, path: &str, lines: &Lines) -> bool {
        self.file == path && self.line <= *lines.end() && *lines.start() <= self.last_line
    }

    pub fn is_the_assistants(&self) -> bool {
        self.speaker == Some(Speaker::Assistant)
    }

    pub fn span(&self) -> String {
        format!("{}:{}", self.file, numbers(&self.lines()))
    }

    /// "a.md:7 (user, 2026-11-02)"
    pub fn label(&self) -> String {
        let speaker = self.speaker.as_ref().map_or(String::new(), |speaker| format!("{speaker}, "));
        format!("{} ({speaker}{})", self.span(), self.date.as_deref().unwrap_or("undated"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    First,
    Second,
    /// Every side holds. Of a single passage: it is still true.
    #[serde(alias = "true")]
    Both,
    /// A single passage is no longer true.
    False,
    /// The user's own words, in place of every side.
    Own,
}

/// What an answer would do, before it is given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub answer: Answer,
    /// To the notes. Index entries that repeat what goes follow them.
    pub changes: Vec<Change>,
    /// Why it cannot be given.
    pub problem: Option<String>,
}

/// A conflict, with its sides quoted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    pub id: usize,
    pub question: String,
    pub spans: Vec<String>,
    pub quotes: Vec<Quote>,
    /// Of each quote, the sentence that an answer keeps or removes.
    #[serde(default)]
    pub sentences: Vec<Quote>,
    /// Only an answer that took effect.
    pub answer: Option<Answer>,
    /// Whether either side could be removed.
    pub can_be_settled: bool,
    #[serde(default)]
    pub offers: Vec<Offer>,
    /// Why the user's answer did not settle it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The day on which an earlier run first left it open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_since: Option<String>,
}
