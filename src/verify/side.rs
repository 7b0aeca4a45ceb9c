//! One of the two folders, cut into sentences as they are needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use crate::facts::normal;
use crate::memory::index::{self, Item, Role};
use crate::memory::{INDEX, Memory, Note, path};
use crate::text::markdown::heading;
use crate::text::sentences::{phrases, sentences};
use crate::text::terms::hash;
use crate::text::{nfc, push_lowercase};

#[derive(Clone)]
pub struct Sentence {
    pub file: String,
    pub line: usize,
    pub text: String,
    /// `text` with links blanked and without a lead-in such as `**Why:**`.
    pub prose: String,
    /// Equal for sentences that differ only in links, layout and letter case.
    pub key: u64,
    /// A heading, description, title or hook. Those are rewritten freely, so only their exact facts are compared.
    pub is_label: bool,
}

impl Sentence {
    fn new(file: &str, line: usize, text: &str, prose: &str, is_label: bool) -> Self {
        let lead_in = prose.strip_prefix("**").and_then(|rest| rest.split_once(":**").or(rest.split_once("**:")));
        let lead_in = lead_in.or(prose.split_once(": ").filter(|(label, _)| {
            matches!(*label, "Why" | "How to apply" | "From the index" | "From an earlier description")
        }));
        let is_plain = |label: &str| {
            label.len() <= 28 && label.split(' ').count() <= 4 && label.chars().all(|c| c.is_alphabetic() || c == ' ')
        };
        let (label, prose) = lead_in.filter(|(label, _)| is_plain(label)).unwrap_or(("", prose));
        let marks = |c: &char| !c.is_whitespace() && !matches!(c, '*' | '`' | '|');
        let mut letters = String::with_capacity(prose.len());
        let words = heading(prose).map_or(prose, |(_, words)| words).trim_end_matches(['.', '。', ' ', '*']);
        words.chars().filter(marks).for_each(|c| push_lowercase(&mut letters, c));
        let (key, is_label) = (hash(&letters), is_label || heading(text).is_some());
        let prose = if matches!(label, "Why" | "How to apply") || label.starts_with("From ") {
            prose.to_owned()
        } else {
            if label.is_empty() { prose.to_owned() } else { format!("{label}: {prose}") }
        };
        Self { file: file.to_owned(), line, text: text.to_owned(), prose, key, is_label }
    }
}

pub struct Side<'a> {
    pub memory: &'a Memory,
    /// Files that the other folder does not have word for word, by NFC path; the index is always [`INDEX`].
    pub touched: BTreeSet<String>,
    files: BTreeMap<String, (&'a Note, OnceLock<Vec<Sentence>>)>,
    /// The titles and hooks that the index and its pages give each note.
    entries: BTreeMap<String, Vec<Sentence>>,
    names: FxHashSet<String>,
}

fn key_of(memory: &Memory, note: &Note) -> String {
    if memory.notes.contains_key(&note.path) { nfc(&note.path).into_owned() } else { INDEX.to_owned() }
}

/// Whether a note is a page of index entries.
fn is_listing(memory: &Memory, note: &Note) -> bool {
    !memory.notes.contains_key(&note.path)
        || note.path.starts_with("index-")
        || note.links().len() * 2 > note.body_lines().count().max(4)
}

impl<'a> Side<'a> {
    pub fn new(memory: &'a Memory, other: &Memory) -> Self {
        memory.scan_links();
        let files = memory.files().map(|note| (key_of(memory, note), (note.as_ref(), OnceLock::new()))).collect();
        let is_same = |note: &Note| {
            let twin =
                if memory.notes.contains_key(&note.path) { other.find(&note.path) } else { other.index.as_ref() };
            twin.is_some_and(|twin| twin.text == note.text || nfc(&twin.text) == nfc(&note.text))
        };
        let touched = memory.files().filter(|note| !is_same(note)).map(|note| key_of(memory, note)).collect();
        let mut entries: BTreeMap<String, Vec<Sentence>> = BTreeMap::new();
        for listing in memory.files().filter(|note| is_listing(memory, note)) {
            for item in index::parse(memory, listing) {
                if let Some(note) = item.note() {
                    entries.entry(nfc(note).into_owned()).or_default().extend(labels(memory, listing, &item));
                }
            }
        }
        let names = memory.notes.values().flat_map(|note| {
            [Some(note.stem()), Some(path::without_extension(&note.path)), Some(&note.path), note.name()]
        });
        Self {
            memory,
            touched,
            files,
            entries,
            names: names
                .flatten()
                .chain(memory.carried.keys().map(String::as_str))
                .map(|name| nfc(name).into_owned())
                .collect(),
        }
    }

    pub fn note(&self, path: &str) -> Option<&'a Note> {
        self.files.get(path).map(|(note, _)| *note)
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    pub fn is_name(&self, word: &str) -> bool {
        self.names.contains(word.trim_start_matches("../"))
    }

    /// The sentences that stand in a file.
    pub fn own(&self, path: &str) -> &[Sentence] {
        self.files.get(path).map_or(&[], |(note, cut)| cut.get_or_init(|| self.cut(note)))
    }

    /// The sentences of some notes, with their index entries.
    pub fn sentences_of(&self, paths: &[&str]) -> Vec<&Sentence> {
        paths
            .iter()
            .flat_map(|path| self.own(path).iter().chain(self.entries.get(*path).into_iter().flatten()))
            .collect()
    }

    /// Texts that hold facts without being sentences: frontmatter, names and titles.
    pub fn context(&self, paths: &[&str]) -> String {
        let notes = paths.iter().filter_map(|path| self.note(path));
        notes
            .map(|note| {
                format!(
                    "{}\n\n{} {}\n\n",
                    note.lines(&(1..=note.front.lines)),
                    note.title(),
                    note.stem().replace(['_', '-'], " ")
                )
            })
            .collect()
    }

    /// The files that changed, and the notes whose index entries did.
    pub fn to_compare(&self, other: &Side) -> BTreeSet<&str> {
        let keys = |side: &Side, path: &str| {
            side.entries.get(path).into_iter().flatten().map(|label| label.key).collect::<Vec<_>>()
        };
        let relabelled = self.entries.keys().filter(|path| keys(self, path) != keys(other, path));
        self.touched.iter().chain(relabelled).map(String::as_str).collect()
    }

    fn cut(&self, note: &Note) -> Vec<Sentence> {
        let mut found = Vec::new();
        let mut add = |first_line: usize, text: &str| {
            let text = normal(text);
            let prose = self.memory.prose(&note.path, &text);
            let (mut line, mut counted) = (first_line, 0);
            for range in
                sentences(&text).into_iter().filter(|range| prose[range.clone()].contains(char::is_alphanumeric))
            {
                line += text[counted..range.start].matches('\n').count();
                counted = range.start;
                found.push(Sentence::new(&note.path, line, &text[range.clone()], &prose[range], false));
            }
        };
        if !is_listing(self.memory, note) {
            add(note.front.lines + 1, note.body());
        } else {
            let items = index::parse(self.memory, note);
            let texts = items
                .iter()
                .filter(|item| item.entry().is_none() && (item.role != Role::Hidden || item.text.contains("<!--")));
            texts.for_each(|item| add(item.lines.as_ref().map_or(1, |lines| *lines.start()), &item.text));
            found.extend(
                items.iter().filter(|item| item.note().is_none()).flat_map(|dead| labels(self.memory, note, dead)),
            );
        }
        // A page's description is made from words of its entries.
        if let Some(field) = note.front.field("description").filter(|_| !note.path.starts_with("index-")) {
            found.extend(label(self.memory, note, *field.lines.start(), &field.value));
        }
        found
    }
}

fn labels(memory: &Memory, listing: &Note, item: &Item) -> Vec<Sentence> {
    let line = item.lines.as_ref().map_or(1, |lines| *lines.start());
    let texts = item
        .entry()
        .into_iter()
        .flat_map(|entry| [&entry.title, &entry.hook])
        .filter(|text| !path::is_markdown(text) || text.contains(' '));
    texts.flat_map(|text| label(memory, listing, line, text)).collect()
}

fn label(memory: &Memory, note: &Note, line: usize, text: &str) -> Vec<Sentence> {
    let text = normal(text);
    phrases(&text)
        .into_iter()
        .map(|phrase| Sentence::new(&note.path, line, phrase, &memory.prose(&note.path, phrase), true))
        .collect()
}
