//! Nothing invented: every exact fact and link in new text must come from somewhere.

use std::sync::Arc;

use crate::facts::{Fact, Kind, Known};
use crate::memory::link::{self, Link};
use crate::memory::{Lines, Note, Target};
use crate::plan::Mark;
use crate::rewrite::context::Context;
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::rewrite::reasons::Refusal;
use crate::text::terms::terms;
use crate::text::{nfc, squash};

/// A line of the plan that may be used, and where its facts from elsewhere in the folder stand.
pub struct Vetted {
    line: String,
    borrowed: Vec<Change>,
}

/// A line of the plan that may not.
pub struct Unused {
    line: String,
    pub why: Refusal,
}

/// Checks the new text of one operation or index entry against what it may draw on.
pub struct Vetter<'a> {
    context: &'a Context<'a>,
    notes: &'a [Arc<Note>],
    known: Known,
    /// Why edits were not used, and the facts that only they would have brought.
    unused_edits: Vec<Refusal>,
    unwritten: Vec<Fact>,
    /// The file that the new text will stand in.
    pub place: String,
    /// While this is set, the user answers for the facts of the text. Its links and secrets are checked all the same.
    pub is_vouched: bool,
}

impl<'a> Vetter<'a> {
    pub fn new(context: &'a Context<'a>, notes: &'a [Arc<Note>], place: &str) -> Self {
        let mut known = Known::default();
        for note in notes {
            known.add(&note.text);
            known.add(&note.title());
            context.entries_of(&note.path).for_each(|item| known.add(&format!("{}\n\n{}", item.section, item.text)));
        }
        Self {
            context,
            notes,
            known,
            unused_edits: Vec::new(),
            unwritten: Vec::new(),
            place: place.into(),
            is_vouched: false,
        }
    }

    /// Adds what is cited, all of which must exist.
    pub fn citing(mut self, spans: &[impl AsRef<str>]) -> Result<Self, Refusal> {
        for span in spans.iter().map(AsRef::as_ref) {
            match self.context.passage(span) {
                Some(passage) => {
                    self.known.add(&format!("{}\n\n{}", passage.date.as_deref().unwrap_or(""), passage.text))
                }
                None => self.add(self.context.span(span)?.0),
            }
        }
        Ok(self)
    }

    fn add(&mut self, note: &Note) {
        if self.context.before.notes.contains_key(&note.path) && !self.context.protection.excludes(&note.path) {
            self.known.add(&note.text);
        }
    }

    /// [`Self::vet`] for the text of one item.
    pub fn vet_item(&mut self, text: &str, mark: Mark) -> Result<Vec<Change>, Refusal> {
        self.is_vouched = mark.is_vouched;
        let vetted = self.vet(text);
        self.is_vouched = false;
        Ok(vetted?.into_iter().map(|change| change.numbered(mark.item)).collect())
    }

    /// Checks new text, and quotes where each fact from elsewhere in the folder stands.
    pub fn vet(&mut self, text: &str) -> Result<Vec<Change>, Refusal> {
        let before = self.context.before;
        let mut prose = before.prose(&self.place, text);
        for link in link::scan(text) {
            let target = before.resolve(&self.place, &link);
            match target.path() {
                Some(path) => before.file(path).into_iter().for_each(|note| self.add(note)),
                None if self.context.planned_target(&self.place, &link).is_some() => {
                    prose.replace_range(link.target_range.clone(), &" ".repeat(link.target_range.len()));
                }
                None if target == Target::Elsewhere || self.had_link(&link) => {}
                None => return Err(Refusal::DeadLink(link.target)),
            }
        }
        let mut borrowed = Vec::new();
        if self.is_vouched {
            return Ok(borrowed);
        }
        let is_new =
            |fact: &Fact| !self.known.has(fact) && !self.known.has_parts_of(fact, &prose) && !self.is_implied(fact);
        for fact in self.known.lacks(&prose).into_iter().filter(is_new) {
            let quote = self.elsewhere(&fact, text).ok_or_else(|| Refusal::Invented(fact.text.clone()))?;
            let reason = format!("`{}` comes from a note that is not cited", fact.text);
            borrowed.push(Change::new(Effect::Borrowed, reason).to(text).citing(vec![quote]));
        }
        Ok(borrowed)
    }

    /// Whether it is the date that a "yesterday" of the notes stands for.
    fn is_implied(&self, fact: &Fact) -> bool {
        fact.kind == Kind::Date
            && self.notes.iter().flat_map(|note| note.implied_dates()).any(|date| Known::of(&date).has(fact))
    }

    /// Records how some edits ended: the `text` that they left, and what the `unused` ones would have written.
    pub fn settle_edits(&mut self, text: &str, unwritten: &str, unused: Vec<Refusal>) {
        let mut own = Known::of(text);
        self.notes.iter().for_each(|note| own.add(&note.text));
        self.unwritten.retain(|fact| !own.has(fact));
        self.unwritten.extend(own.lacks(unwritten));
        self.unused_edits = unused;
    }

    /// Why an operation that turns out to change nothing is refused.
    pub fn nothing_left(&self) -> Refusal {
        if self.unused_edits.is_empty() { Refusal::NoChange } else { Refusal::Each(self.unused_edits.clone()) }
    }

    /// A description must not announce a correction that the note did not get.
    fn ensure_written(&self, line: &str) -> Result<(), Refusal> {
        let said = Known::of(line);
        self.unwritten
            .iter()
            .find(|fact| said.has(fact))
            .map_or(Ok(()), |fact| Err(Refusal::FromUnusedEdit(fact.text.clone())))
    }

    /// A description, title, hook or section as one line; `None` if the plan gives none.
    pub fn line(&mut self, what: &'static str, text: &str) -> Result<Option<Vetted>, Unused> {
        let line = squash(text);
        if line.is_empty() {
            return Ok(None);
        }
        // With no notes to come from, any placeholder is refused: a secret has no place in an index.
        let vetted = self.context.unmask(&line, &[]).and_then(|line| self.vet(&line));
        match vetted.and_then(|borrowed| self.ensure_written(&line).map(|()| borrowed)) {
            Ok(borrowed) => Ok(Some(Vetted { line, borrowed })),
            Err(why) => Err(Unused { line, why: Refusal::WordingUnused { what, why: Box::new(why) } }),
        }
    }

    /// The line, if it may be used. If it is invented only that wording is discarded.
    pub fn record(vetted: Result<Option<Vetted>, Unused>, changes: &mut Vec<Change>) -> Option<String> {
        match vetted {
            Ok(vetted) => vetted.map(|Vetted { line, borrowed }| {
                changes.extend(borrowed);
                line
            }),
            Err(Unused { line, why }) => {
                changes.push(Change {
                    can_override: why.is_heuristic(),
                    ..Change::new(Effect::Discarded, why.to_string()).to(line)
                });
                None
            }
        }
    }

    pub fn wording(&mut self, what: &'static str, text: &str, changes: &mut Vec<Change>) -> Option<String> {
        Self::record(self.line(what, text), changes)
    }

    /// A link to a note not yet written is not new if a source has it too.
    fn had_link(&self, link: &Link) -> bool {
        self.notes.iter().flat_map(|note| note.links()).any(|old| nfc(&old.target) == nfc(&link.target))
    }

    fn elsewhere(&self, fact: &Fact, text: &str) -> Option<Quote> {
        // Any folder has an 18 somewhere. A small number counts only beside the same words.
        let beside = (fact.kind == Kind::Number && fact.text.len() <= 3).then(|| terms(text));
        let files = self.context.before.files().filter(|note| !self.context.protection.excludes(&note.path));
        files.filter(|note| note.text.contains(&fact.text)).find_map(|note| {
            let holds = |lines: &&Lines| {
                let block = note.lines(lines);
                block.contains(&fact.text)
                    && Known::of(block).has(fact)
                    && beside
                        .as_ref()
                        .is_none_or(|words| words.intersection(&terms(block)).count() >= words.len().min(3))
            };
            let front = 1..=note.front.lines;
            note.blocks().iter().chain([&front]).find(holds).map(|lines| Quote::new(note, lines))
        })
    }
}
