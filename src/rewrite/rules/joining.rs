//! Notes can be joined word for word and still come to mean something else, by what is said of one of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use thiserror::Error;

use crate::meaning::caveat;
use crate::memory::index::{self, Item, Role};
use crate::memory::link::{Kind, Link, Setting};
use crate::memory::{INDEX, Note};
use crate::rewrite::archive::disowned;
use crate::rewrite::context::Context;
use crate::rewrite::index::places::Places;
use crate::text::sentences::sentences;
use crate::text::{clip, squash};

/// Words that are further from a link than this many characters are seldom about its note.
const NEAR: usize = 40;

/// How many characters of a note a reason quotes.
const QUOTED: usize = 120;

/// Worded to follow "its notes are joined although".
#[derive(Debug, Error)]
pub enum Risk {
    #[error("`{name}` in {by} is renamed, and may mean a file outside this folder")]
    Mention { name: String, by: String },
    #[error("your rule in {by} sends the agent to {name}, and would then send it to other text too")]
    Redirected { name: String, by: String },
    #[error("the index lists {note} under “{}”, and not the others", clip(.heading, QUOTED))]
    Heading { note: String, heading: String },
    #[error("{0} was retracted, replaced or commented out")]
    Disowned(String),
    #[error("what {by} says of {note} alone may then be read of all: “{}”", clip(.sentence, QUOTED))]
    Widened { note: String, by: String, sentence: String },
}

/// A link, and the file that it is in.
type Reference<'a> = (&'a Note, &'a Link);

pub struct Joining<'a> {
    context: &'a Context<'a>,
    /// Made when the first merge asks.
    folder: OnceLock<Folder<'a>>,
}

struct Folder<'a> {
    references: BTreeMap<&'a str, Vec<Reference<'a>>>,
    disowned: BTreeSet<&'a str>,
    places: Places<'a>,
}

impl<'a> Joining<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, folder: OnceLock::new() }
    }

    /// Why a person should look before `sources` become one note. `moves` has those that lose their name.
    pub fn risk(&self, sources: &[Arc<Note>], moves: &BTreeMap<String, String>) -> Option<Risk> {
        let renamed = moves.keys().find_map(|note| self.unsure_mention(note));
        if renamed.is_some() || sources.len() < 2 {
            return renamed;
        }
        let are_copies = sources.iter().all(|note| note.wording() == sources[0].wording());
        let own_words = || sources.iter().filter(|_| !are_copies).find_map(|note| self.of_itself(note));
        let redirected = || sources.iter().filter(|_| !are_copies).find_map(|note| self.named_by_a_rule(note, sources));
        self.heading(sources)
            .or_else(own_words)
            .or_else(redirected)
            .or_else(|| sources.iter().find_map(|note| self.by_another(note)))
    }

    fn folder(&self) -> &Folder<'a> {
        self.folder.get_or_init(|| {
            let before = self.context.before;
            let mut references: BTreeMap<&str, Vec<Reference>> = BTreeMap::new();
            for file in before.files() {
                for link in file.links().iter().filter(|link| link.line > file.front.lines) {
                    if let Some(note) = before.resolve(&file.path, link).path() {
                        references.entry(note).or_default().push((file.as_ref(), link));
                    }
                }
            }
            Folder { references, disowned: disowned::all(before), places: Places::of(&self.context.items) }
        })
    }

    fn references(&self, note: &str) -> impl Iterator<Item = Reference<'a>> {
        self.folder().references.get(note).into_iter().flatten().copied()
    }

    /// Any repository may have a `notes.md`, while a name of several words is the memory's own.
    fn unsure_mention(&self, note: &str) -> Option<Risk> {
        let is_unsure = |(file, link): &Reference| {
            link.kind == Kind::Mention
                && matches!(link.setting, Setting::Prose | Setting::Code)
                && !link.target.contains(['_', '-'])
                && !self.is_in_list(file, link)
        };
        let (file, link) = self.references(note).find(is_unsure)?;
        Some(Risk::Mention { name: link.target.clone(), by: file.path.clone() })
    }

    /// A wikilink says "related". A file name in the user's own rule says "go by this file", which then holds more.
    fn named_by_a_rule(&self, note: &Note, sources: &[Arc<Note>]) -> Option<Risk> {
        let is_instruction = |(file, link): &Reference| {
            let is_outside = sources.iter().all(|source| source.path != file.path);
            link.kind == Kind::Mention && file.is_personal() && is_outside && !self.is_in_list(file, link)
        };
        let (file, _) = self.references(&note.path).find(is_instruction)?;
        Some(Risk::Redirected { name: note.path.clone(), by: file.path.clone() })
    }

    /// Whether `link` is in an entry of the index, or of a note that is mostly entries.
    fn is_in_list(&self, file: &Note, link: &Link) -> bool {
        let is_entry = |items: &[Item]| {
            let holds_it = |item: &Item| item.lines.as_ref().is_some_and(|lines| lines.contains(&link.line));
            items.iter().any(|item| item.entry().is_some() && holds_it(item))
        };
        if file.path.eq_ignore_ascii_case(INDEX) {
            return is_entry(&self.context.items);
        }
        let items = index::parse(self.context.before, file);
        let entries = items.iter().filter(|item| item.note().is_some()).count();
        entries > 1 && entries >= items.iter().filter(|item| item.role == Role::Text).count() && is_entry(&items)
    }

    /// A heading of the index that limits some of `sources` and not the others.
    fn heading(&self, sources: &[Arc<Note>]) -> Option<Risk> {
        let places = &self.folder().places;
        let over = |note: &Note| -> BTreeSet<&str> {
            self.context.entries_of(&note.path).flat_map(|item| places.over(item)).copied().collect()
        };
        let all: Vec<BTreeSet<&str>> = sources.iter().map(|note| over(note)).collect();
        let limits = |heading: &&&str| !all.iter().all(|own| own.contains(**heading)) && caveat::is_in_heading(heading);
        sources.iter().zip(&all).find_map(|(note, own)| {
            Some(Risk::Heading { note: note.path.clone(), heading: (*own.iter().find(limits)?).to_owned() })
        })
    }

    fn of_itself(&self, note: &Note) -> Option<Risk> {
        if self.folder().disowned.contains(note.path.as_str()) {
            return Some(Risk::Disowned(note.path.clone()));
        }
        let mut said = [note.body(), note.description()].into_iter().flat_map(|text| {
            let ranges = sentences(text).into_iter();
            ranges.map(move |range| &text[range])
        });
        let sentence = said.find(|sentence| caveat::judges_its_note(sentence))?;
        Some(Risk::Widened { note: note.path.clone(), by: note.path.clone(), sentence: squash(sentence) })
    }

    fn by_another(&self, note: &Note) -> Option<Risk> {
        let mut references = self.references(&note.path).filter(|(file, _)| !file.is_retired());
        references.find_map(|(file, link)| {
            // The words of an entry stay with its title.
            let sentence = self.judgement(file, link).filter(|_| !self.is_in_list(file, link))?;
            Some(Risk::Widened { note: note.path.clone(), by: file.path.clone(), sentence })
        })
    }

    /// The sentence around `link`, or the next, if it passes judgement on the note.
    fn judgement(&self, file: &Note, link: &Link) -> Option<String> {
        let block = file.blocks().get(file.blocks_in(&(link.line..=link.line)).next()?)?;
        let (text, offset) = (file.lines(block), file.lines(&(1..=*block.end())).len() - file.lines(block).len());
        let (start, end) = (link.range.start.checked_sub(offset)?, link.range.end.checked_sub(offset)?);
        let mut from_link = sentences(text).into_iter().skip_while(|sentence| sentence.end <= start);
        let own = from_link.next()?;
        // The names of other notes say nothing of this one.
        let prose = |part: Option<&str>| self.context.before.prose(&file.path, part.unwrap_or(""));
        let before: Vec<char> = prose(text.get(own.start..start)).chars().collect();
        let before = String::from_iter(&before[before.len().saturating_sub(NEAR)..]);
        let after: String = prose(text.get(end..own.end)).chars().take(NEAR).collect();
        if caveat::judges(&format!("{before} {after}")) || caveat::judges_that_note(&text[own.clone()]) {
            return Some(squash(&text[own]));
        }
        from_link.next().map(|next| squash(&text[next])).filter(|next| caveat::judges_that_note(next))
    }
}
