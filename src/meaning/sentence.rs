//! Cuts a note into the sentences that are compared.

use crate::memory::stamp::is_stamp;
use std::collections::BTreeMap;

use crate::facts::normal;
use crate::memory::index::{self, Item, Role};
use crate::memory::signpost::{self, is_archive_list, is_page};
use crate::memory::{Memory, Note, path};
use crate::text::markdown::heading;
use crate::text::sentences::{phrases, sentences};
use crate::text::terms::hash;
use crate::text::{nfc, push_lowercase};

/// Lead-ins that say nothing: Claude Code's, and those that a rewrite puts before the words of an old label.
const CUSTOMARY: [&str; 5] = ["Why", "How to apply", "From the index", "The index said", "From an earlier description"];

#[derive(Clone)]
pub struct Sentence {
    pub file: String,
    pub line: usize,
    pub text: String,
    /// `text` with links blanked and without a lead-in that says nothing, such as `**Why:**`.
    pub prose: String,
    /// Equal for sentences that differ only in links, layout and letter case.
    pub key: u64,
    /// A heading, description, title or hook. Those are rewritten freely, so only their exact facts are compared.
    pub is_label: bool,
}

impl Sentence {
    fn new(file: &str, line: usize, text: &str, prose: &str, is_label: bool) -> Self {
        let (lead_in, rest) = split_lead_in(prose).unwrap_or(("", prose));
        let says_nothing = lead_in.is_empty() || CUSTOMARY.contains(&lead_in);
        let prose = if says_nothing { rest.to_owned() } else { format!("{lead_in}: {}", rest.trim_start()) };
        Self {
            file: file.to_owned(),
            line,
            text: text.to_owned(),
            key: key(&prose),
            prose,
            is_label: is_label || heading(text).is_some(),
        }
    }
}

/// `text` without a lead-in that says nothing.
pub fn without_lead_in(text: &str) -> &str {
    split_lead_in(text).filter(|(lead_in, _)| CUSTOMARY.contains(lead_in)).map_or(text, |(_, rest)| rest)
}

/// `**Why:** it broke` as "Why" and the rest.
fn split_lead_in(prose: &str) -> Option<(&str, &str)> {
    let bold = prose.strip_prefix("**").and_then(|rest| rest.split_once(":**").or(rest.split_once("**:")));
    let bold = bold.filter(|(lead_in, _)| !lead_in.contains("**"));
    bold.or(prose.split_once(": ").filter(|(lead_in, _)| CUSTOMARY.contains(lead_in)))
}

pub(super) fn key(prose: &str) -> u64 {
    let words = heading(prose).map_or(prose, |(_, words)| words).trim_end_matches(['.', '。', ':', '：', ' ', '*']);
    let mut letters = String::with_capacity(prose.len());
    for c in words.chars().filter(|c| !c.is_whitespace() && !matches!(c, '*' | '`' | '|')) {
        push_lowercase(&mut letters, c);
    }
    hash(&letters)
}

/// The sentences that stand in a file. An index entry belongs to the note that it leads to: see [`entries`].
pub fn sentences_in(memory: &Memory, note: &Note) -> Vec<Sentence> {
    let mut found = if is_listing(memory, note) {
        outside_entries(memory, note)
    } else {
        cut(memory, note, note.front.lines + 1, note.body())
    };
    set_bookkeeping_apart(memory, note, &mut found);
    // A page's description is made from words of its entries.
    if let Some(field) = note.front.field("description").filter(|_| !is_page(note)) {
        found.extend(label(memory, note, *field.lines.start(), &field.value));
    }
    found
}

/// A line that only points to other notes, or dates the text below, says nothing, and an old description is still a label.
fn set_bookkeeping_apart(memory: &Memory, note: &Note, found: &mut Vec<Sentence>) {
    for number in note.body_lines() {
        let line = note.line(number);
        let labels = match signpost::former_field(note, line).map(|(_, value)| value) {
            Some(value) => label(memory, note, number, value),
            None if signpost::targets(memory, &note.path, line).is_some() => Vec::new(),
            None if is_stamp(line) || signpost::is_label(note, line) => Vec::new(),
            None => continue,
        };
        // A sentence that runs on into the next line holds more than this one.
        found.retain(|sentence| sentence.line != number || sentence.text.trim_end().contains('\n'));
        found.extend(labels);
    }
}

/// The titles and hooks that the index and its pages give each note, by NFC path.
pub fn entries(memory: &Memory) -> BTreeMap<String, Vec<Sentence>> {
    let mut entries: BTreeMap<String, Vec<Sentence>> = BTreeMap::new();
    for listing in memory.files().filter(|note| is_listing(memory, note)) {
        for item in index::parse(memory, listing) {
            if let Some(note) = item.note() {
                entries.entry(nfc(note).into_owned()).or_default().extend(labels(memory, listing, &item));
            }
        }
    }
    entries
}

/// Whether a note is a page of index entries.
fn is_listing(memory: &Memory, note: &Note) -> bool {
    !memory.notes.contains_key(&note.path)
        || is_page(note)
        || is_archive_list(memory, note)
        || is_mostly_links(memory, note)
}

fn is_mostly_links(memory: &Memory, note: &Note) -> bool {
    let lines = note.links().chunk_by(|a, b| a.line == b.line);
    let own = lines.filter(|links| signpost::targets(memory, &note.path, note.line(links[0].line)).is_none());
    own.flatten().count() * 2 > note.body_lines().count().max(4)
}

/// The text of a listing that belongs to no note: its prose, its comments, and entries that lead nowhere.
fn outside_entries(memory: &Memory, listing: &Note) -> Vec<Sentence> {
    let items = index::parse(memory, listing);
    let is_prose = |item: &&Item| item.entry().is_none() && (item.role != Role::Hidden || item.text.contains("<!--"));
    let prose = items.iter().filter(is_prose).flat_map(|item| cut(memory, listing, first_line(item), &item.text));
    let dead = items.iter().filter(|item| item.note().is_none()).flat_map(|item| labels(memory, listing, item));
    prose.chain(dead).collect()
}

fn cut(memory: &Memory, note: &Note, first_line: usize, text: &str) -> Vec<Sentence> {
    let text = normal(text);
    let prose = memory.prose(&note.path, &text);
    let (mut found, mut line, mut counted) = (Vec::new(), first_line, 0);
    for range in sentences(&text).into_iter().filter(|range| prose[range.clone()].contains(char::is_alphanumeric)) {
        line += text[counted..range.start].matches('\n').count();
        counted = range.start;
        found.push(Sentence::new(&note.path, line, &text[range.clone()], &prose[range], false));
    }
    found
}

fn first_line(item: &Item) -> usize {
    *item.lines.start()
}

fn labels(memory: &Memory, listing: &Note, item: &Item) -> Vec<Sentence> {
    let Some(entry) = item.entry() else { return Vec::new() };
    let is_file_name = |text: &str| path::is_markdown(text) && !text.contains(' ');
    let texts = [&entry.title, &entry.hook].into_iter().filter(|text| !is_file_name(text));
    texts.flat_map(|text| label(memory, listing, first_line(item), text)).collect()
}

fn label(memory: &Memory, note: &Note, line: usize, text: &str) -> Vec<Sentence> {
    let text = normal(text);
    phrases(&text)
        .into_iter()
        .map(|phrase| Sentence::new(&note.path, line, phrase, &memory.prose(&note.path, phrase), true))
        .collect()
}
