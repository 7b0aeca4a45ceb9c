//! The old folder as every step reads it. Nothing here changes, or judges anything.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::outcome::Quote;
use super::reasons::Refusal;
use crate::memory::index::Item;
use crate::memory::link::{Kind, Link};
use crate::memory::protection::Protection;
use crate::memory::{Lines, Memory, Note, loose_key, path};
use crate::plan::{Plan, Span};
use crate::secrets::Secrets;
use crate::text::{fold, nfc};

pub struct Context<'a> {
    pub before: &'a Memory,
    pub secrets: &'a Secrets,
    pub protection: &'a Protection,
    /// The old index.
    pub items: Vec<Item>,
    /// For each note, which of `items` are its entries.
    entries: BTreeMap<String, Vec<usize>>,
    passages: &'a [Quote],
    /// Each target of the plan, with the first source of its operation.
    targets: Vec<(&'a str, &'a str)>,
}

impl<'a> Context<'a> {
    pub fn new(
        before: &'a Memory,
        secrets: &'a Secrets,
        protection: &'a Protection,
        plan: &'a Plan,
        passages: &'a [Quote],
    ) -> Self {
        let items = before.index_items();
        let mut entries: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (at, item) in items.iter().enumerate() {
            if let Some(note) = item.note() {
                entries.entry(note.to_owned()).or_default().push(at);
            }
        }
        let mut targets = Vec::new();
        for operation in &plan.operations {
            if let Some(source) = operation.notes().iter().find_map(|source| before.find(source)) {
                targets.extend(operation.targets().into_iter().map(|target| (target, source.path.as_str())));
            }
        }
        Self { before, secrets, protection, items, entries, passages, targets }
    }

    pub fn entries_of(&self, note: &str) -> impl Iterator<Item = &Item> {
        self.entries.get(note).into_iter().flatten().map(|at| &self.items[*at])
    }

    /// The note and the lines that a span names.
    pub fn span(&self, text: &str) -> Result<(&'a Arc<Note>, Lines), Refusal> {
        let span = Span::parse(text);
        let note = self.before.find(span.path).ok_or_else(|| Refusal::NoNote(span.path.into()))?;
        match span.lines {
            None => Ok((note, note.body_lines())),
            Some(lines) if *lines.start() > 0 && !lines.is_empty() && *lines.end() <= note.line_count() => {
                Ok((note, lines))
            }
            Some(_) => Err(Refusal::NoSpan { span: text.into(), note: note.path.clone(), lines: note.line_count() }),
        }
    }

    pub fn has_passages(&self) -> bool {
        !self.passages.is_empty()
    }

    /// The narrowest passage from outside the folder that holds the lines which a span names.
    pub fn passage(&self, span: &str) -> Option<&'a Quote> {
        let Span { path, lines } = Span::parse(span);
        let lines = lines.filter(|lines| !lines.is_empty())?;
        let holds = |passage: &&Quote| passage.line <= *lines.start() && *lines.end() <= passage.last_line;
        let of_file = self.passages.iter().filter(|passage| passage.file == path);
        of_file.filter(holds).min_by_key(|passage| passage.last_line - passage.line)
    }

    /// The first source of the operation whose new target `link` names. Following that note finds the text whether or
    /// not the operation is applied.
    pub fn planned_target(&self, from: &str, link: &Link) -> Option<&'a str> {
        let names = |target: &str| match link.kind {
            Kind::Wiki | Kind::Value => loose_key(target) == loose_key(&link.target),
            _ => nfc(&path::join(from, &link.target)) == nfc(target) || link.target == target,
        };
        self.targets.iter().find(|(target, _)| names(target)).map(|(_, source)| *source)
    }

    /// The paths that the plan's operations want to write.
    pub fn planned(&self) -> impl Iterator<Item = &'a str> {
        self.targets.iter().map(|(target, _)| target.trim().trim_start_matches("./"))
    }

    pub fn is_planned(&self, path: &str) -> bool {
        let path = fold(path);
        self.planned().any(|target| fold(target) == path)
    }

    /// The plan's `text` with the secrets of its own `sources` back in place.
    pub fn unmask(&self, text: &str, sources: &[Arc<Note>]) -> Result<String, Refusal> {
        let is_new = |c: char| !sources.iter().any(|note| note.text.contains(c));
        if text.contains(|c: char| c.is_control() && !c.is_whitespace() && is_new(c)) {
            return Err(Refusal::ControlCharacter);
        }
        self.secrets.unmask(text, sources).ok_or_else(|| Refusal::ForeignSecret(text.into()))
    }
}
