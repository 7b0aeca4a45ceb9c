//! The old folder as every step reads it. Nothing here changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::options::Options;
use super::outcome::Quote;
use super::reasons::{NoEvidence, Refusal, Withheld};
use crate::memory::index::Item;
use crate::memory::limit::Limit;
use crate::memory::link::{Kind, Link};
use crate::memory::protection::Protection;
use crate::memory::{INDEX, Lines, Memory, Note, loose_key, path};
use crate::plan::{Plan, Span};
use crate::secrets::Secrets;
use crate::text::{fold, nfc};

pub struct Context<'a> {
    pub before: &'a Memory,
    pub secrets: &'a Secrets,
    pub protection: &'a Protection,
    pub limit: Limit,
    /// Of the plan's format.
    pub version: u32,
    /// The old index.
    pub items: Vec<Item>,
    /// For each note, which of `items` are its entries.
    entries: BTreeMap<String, Vec<usize>>,
    pub passages: &'a [Quote],
    /// By folded path: every way in which the folder spells it.
    spellings: BTreeMap<String, Vec<&'a str>>,
    /// Each target of the plan, with the first source of its operation.
    targets: Vec<(&'a str, &'a str)>,
}

impl<'a> Context<'a> {
    pub fn new(
        before: &'a Memory,
        secrets: &'a Secrets,
        protection: &'a Protection,
        plan: &'a Plan,
        options: &'a Options,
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
        let mut spellings: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for path in before.files().map(|note| &note.path).chain(before.carried.keys()) {
            spellings.entry(fold(path)).or_default().push(path);
        }
        let (limit, passages) = (options.limit, &options.passages[..]);
        Self { before, secrets, protection, limit, version: plan.version, items, entries, passages, spellings, targets }
    }

    /// What a file system that ignores letter case could take `path` to be: itself if it exists, or else another.
    pub fn on_disk(&self, path: &str) -> Option<&'a str> {
        self.spellings.get(&fold(path))?.iter().copied().min_by_key(|own| *own != path)
    }

    /// The same for `a.md`, `A.md` and `a.MD`.
    pub fn first_spelling<'p>(&self, path: &'p str) -> &'p str
    where
        'a: 'p,
    {
        self.spellings.get(&fold(path)).map_or(path, |all| all[0])
    }

    pub fn entries_of(&self, note: &str) -> impl Iterator<Item = &Item> {
        self.entries.get(note).into_iter().flatten().map(|at| &self.items[*at])
    }

    /// The note that a plan names, or the index in any letter case.
    pub fn file(&self, path: &str) -> Option<&'a Arc<Note>> {
        let is_index = path::trimmed(path).eq_ignore_ascii_case(INDEX);
        self.before.find(path).or(self.before.index.as_ref().filter(|_| is_index))
    }

    pub fn is_index(&self, path: &str) -> bool {
        self.before.index.as_ref().is_some_and(|index| index.path == path)
    }

    /// The file and the lines that a span names.
    pub fn span(&self, text: &str) -> Result<(&'a Arc<Note>, Lines), Refusal> {
        let span = Span::parse(text);
        let note = self.file(span.path).ok_or_else(|| Refusal::NoNote(span.path.into()))?;
        match span.lines {
            None => Ok((note, note.body_lines())),
            Some(lines) if *lines.start() > 0 && !lines.is_empty() && *lines.end() <= note.line_count() => {
                Ok((note, lines))
            }
            Some(_) => Err(Refusal::NoSpan { span: text.into(), note: note.path.clone(), lines: note.line_count() }),
        }
    }

    /// The cited spans that exist, or why none does. Whether they bear on the subject is for the reader to judge.
    pub fn evidence(&self, cited: &[String]) -> Result<Vec<Quote>, NoEvidence> {
        let (mut found, mut problem) = (Vec::new(), NoEvidence::NoneCited);
        for span in cited {
            match self.cited(span) {
                Ok(quote) => found.push(quote),
                Err(why) if problem == NoEvidence::NoneCited => problem = why,
                Err(_) => {}
            }
        }
        if found.is_empty() { Err(problem) } else { Ok(found) }
    }

    pub fn cited(&self, span: &str) -> Result<Quote, NoEvidence> {
        if let Some(passage) = Quote::holding(self.passages, span) {
            return Ok(passage.clone());
        }
        match self.span(span) {
            Ok((note, _)) if self.protection.excludes(&note.path) => Err(NoEvidence::Excluded(span.into())),
            Ok((note, lines)) if note.lines(&lines).trim().is_empty() => Err(NoEvidence::Blank(span.into())),
            Ok((note, lines)) => Ok(Quote::new(note, &lines)),
            Err(_) if span.starts_with("project/") && self.passages.is_empty() => {
                Err(NoEvidence::ProjectUnread(span.into()))
            }
            Err(_) => Err(NoEvidence::Missing(span.into())),
        }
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
        self.targets.iter().map(|(target, _)| path::trimmed(target))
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

/// Why no unattended run changes `note`, if none does.
pub fn left_to_the_user(note: &Note) -> Option<Withheld> {
    let kind = note.kind().filter(|_| note.is_personal())?.to_lowercase();
    Some(Withheld::Personal { kind, note: note.path.clone() })
}

/// Why changing `note` on this `evidence` needs the user's word, if it does. What the user said, nothing else brings back.
pub fn needs_consent(note: &Note, evidence: &[Quote]) -> Option<Withheld> {
    let kind = note.kind().filter(|_| note.is_personal())?.to_lowercase();
    let note = note.path.clone();
    match evidence {
        [] => Some(Withheld::Unbacked { kind, note }),
        _ => evidence.iter().all(Quote::is_the_assistants).then_some(Withheld::Hearsay { kind, note }),
    }
}
