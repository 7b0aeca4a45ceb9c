//! Nothing invented: every exact fact and link in new text must come from somewhere.

use std::sync::Arc;

use super::guard::{Guard, Refusal};
use super::{Change, Effect, Quote};
use crate::facts::{Fact, Kind, Known};
use crate::memory::link::{self, Link};
use crate::memory::{Note, Target, loose_key, path};
use crate::plan::Operation;
use crate::text::terms::terms;
use crate::text::{nfc, squash};

/// What the new text of one operation or index entry may draw on.
pub struct Sources<'a> {
    guard: &'a Guard<'a>,
    notes: &'a [Arc<Note>],
    known: Known,
    /// The file that the new text will stand in.
    place: &'a str,
}

impl<'a> Sources<'a> {
    pub fn new(guard: &'a Guard<'a>, notes: &'a [Arc<Note>], place: &'a str) -> Self {
        let mut known = Known::default();
        for note in notes {
            known.add(&note.text);
            known.add(&note.title());
            guard.entries_of(&note.path).for_each(|item| known.add(&format!("{}\n\n{}", item.section, item.text)));
        }
        Self { guard, notes, known, place }
    }

    /// Adds what `operation` cites. Citing something that does not exist refuses it.
    pub fn citing(mut self, operation: &Operation) -> Result<Self, Refusal> {
        for span in operation.citations() {
            match self.guard.evidence.passage(span) {
                Some(passage) => {
                    self.known.add(&format!("{}\n\n{}", passage.date.as_deref().unwrap_or(""), passage.text))
                }
                None => self.add(self.guard.span(span)?.0),
            }
        }
        Ok(self)
    }

    fn add(&mut self, note: &Note) {
        if self.guard.before.notes.contains_key(&note.path) && !self.guard.protection.excludes(&note.path) {
            self.known.add(&note.text);
        }
    }

    /// Checks new text, and quotes where each fact from elsewhere in the folder stands.
    pub fn vet(&mut self, text: &str) -> Result<Vec<Change>, Refusal> {
        let before = self.guard.before;
        let mut prose = before.prose(self.place, text);
        for link in link::scan(text) {
            let target = before.resolve(self.place, &link);
            match target.path() {
                Some(path) => before.file(path).into_iter().for_each(|note| self.add(note)),
                None if planned_target(self.guard, self.place, &link).is_some() => {
                    prose.replace_range(link.target_range.clone(), &" ".repeat(link.target_range.len()));
                }
                None if target == Target::Elsewhere || self.had_link(&link) => {}
                None => return Err(format!("its link to `{}` leads nowhere", link.target)),
            }
        }
        let mut borrowed = Vec::new();
        for fact in self.known.lacks(&prose).into_iter().filter(|fact| !self.known.has(fact)) {
            let quote =
                self.elsewhere(&fact, text).ok_or_else(|| format!("`{}` is invented: no note says it", fact.text))?;
            let reason = format!("`{}` comes from a note that is not cited", fact.text);
            borrowed.push(Change::new(Effect::Borrowed, reason).to(text).citing(vec![quote]));
        }
        Ok(borrowed)
    }

    /// A description, title, hook or section as one line. If it is invented only that wording is discarded.
    pub fn wording(&mut self, what: &str, text: &str, changes: &mut Vec<Change>) -> Option<String> {
        let line = squash(text);
        if line.is_empty() {
            return None;
        }
        // With no notes to come from, any placeholder is refused: a secret has no place in an index.
        let vetted = self.guard.unmask(&line, &[]).and_then(|line| self.vet(&line));
        match vetted {
            Ok(borrowed) => changes.extend(borrowed),
            Err(why) => {
                changes.push(Change::new(Effect::Discarded, format!("the new {what} was not used: {why}")).to(line));
                return None;
            }
        }
        Some(line)
    }

    /// A link to a note not yet written is not new if a source has it too.
    fn had_link(&self, link: &Link) -> bool {
        self.notes.iter().flat_map(|note| note.links()).any(|old| nfc(&old.target) == nfc(&link.target))
    }

    fn elsewhere(&self, fact: &Fact, text: &str) -> Option<Quote> {
        // Any folder has an 18 somewhere. A small number counts only beside the same words.
        let beside = (fact.kind == Kind::Number && fact.text.len() <= 3).then(|| terms(text));
        let files = self.guard.before.files().filter(|note| !self.guard.protection.excludes(&note.path));
        files.filter(|note| note.text.contains(&fact.text)).find_map(|note| {
            let holds = |lines: &&crate::memory::Lines| {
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

/// The first source of the merge whose new target `link` names. Following that note finds the text whether or not the
/// merge is applied.
pub fn planned_target<'a>(guard: &Guard<'a>, from: &str, link: &Link) -> Option<&'a str> {
    let names = |target: &str| match link.kind {
        link::Kind::Wiki | link::Kind::Value => loose_key(target) == loose_key(&link.target),
        _ => nfc(&path::join(from, &link.target)) == nfc(target) || link.target == target,
    };
    let merges = guard.plan.operations.iter().filter(|operation| operation.op == "merge" && names(&operation.target));
    merges.flat_map(|merge| &merge.sources).find_map(|source| Some(guard.before.find(source)?.path.as_str()))
}
