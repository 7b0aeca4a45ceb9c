//! The folder as a model sees it: masked, with each block's lines marked, and with no metadata that it has no use for.

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;

use crate::memory::index::{Item, Role};
use crate::memory::limit::Limit;
use crate::memory::protection::Protection;
use crate::memory::{INDEX, Memory, Note, link, loose_key, path};
use crate::rewrite::Quote;
use crate::rewrite::rejection::Rejection;
use crate::secrets::Secrets;
use crate::text::{digest, grouped, nfc, squash};

/// The model can neither change nor cite the index's link-less lines, so a large mass of them is not worth its cost.
const INDEX_TEXT: usize = 4000;

/// What a prompt is made from.
pub struct Material<'a> {
    pub memory: &'a Memory,
    pub secrets: &'a Secrets,
    pub protection: &'a Protection,
    pub limit: Limit,
    pub instructions: &'a str,
    pub rejections: &'a [Rejection],
    pub passages: &'a [Quote],
}

/// One note or passage, ready to send.
pub struct Part<'a> {
    pub note: Option<&'a Note>,
    pub text: String,
}

/// A mark that none of `texts` holds, so that no text can pose as the start of another.
pub fn boundary(texts: &[&str]) -> String {
    let mut marks = (0u32..).map(|attempt| format!("=={}==", &digest(attempt.to_le_bytes())[..4]));
    marks.find(|mark| !texts.iter().any(|text| text.contains(mark.as_str()))).unwrap_or_default()
}

impl<'a> Material<'a> {
    pub fn boundary(&self) -> String {
        let notes = self.memory.files().flat_map(|note| [note.text.as_str(), &note.path]);
        boundary(&notes.chain(self.passages.iter().map(|passage| passage.text.as_str())).collect::<Vec<_>>())
    }

    /// The instructions for a call that plans `share` of the notes, and so has that share of the index.
    pub fn system(&self, is_small: bool, share: f64) -> String {
        let goal = self.limit.percent(70);
        let scaled = |whole: usize, least: usize| grouped(((whole as f64 * share) as usize).max(least));
        let template =
            if is_small { include_str!("prompts/rewrite_small.md") } else { include_str!("prompts/rewrite.md") };
        let mut system =
            template.replace("{lines}", &scaled(goal.lines, 5)).replace("{units}", &scaled(goal.units, 600));
        if !self.passages.is_empty() && !is_small {
            system += include_str!("prompts/transcripts.md");
        }
        if !self.instructions.is_empty() {
            system += &format!("\n## The user's own wishes\n\n{}\n", self.secrets.mask(self.instructions));
        }
        system
    }

    /// The notes in the order of the index, and then the passages.
    pub fn parts(&self, mark: &str) -> Vec<Part<'a>> {
        let items = self.memory.index_items();
        let mut entries: BTreeMap<&str, (usize, Vec<&Item>)> = BTreeMap::new();
        for (at, item) in items.iter().enumerate().filter(|(_, item)| !self.names_excluded(item)) {
            item.note().into_iter().for_each(|note| entries.entry(note).or_insert((at, Vec::new())).1.push(item));
        }
        let mut notes: Vec<&Note> = self
            .memory
            .notes
            .values()
            .map(AsRef::as_ref)
            .filter(|note| !self.protection.excludes(&note.path))
            .collect();
        notes.sort_by_key(|note| entries.get(note.path.as_str()).map_or(usize::MAX, |(at, _)| *at));
        let part = |note: &&'a Note| {
            let own = entries.get(note.path.as_str()).map_or(&[][..], |(_, items)| items);
            Part { note: Some(note), text: self.note(note, own, !entries.is_empty(), mark) }
        };
        let mut parts: Vec<Part> = notes.par_iter().map(part).collect();
        let passage = |passage: &Quote| Part {
            note: None,
            text: format!("{mark} {}\n{}\n", passage.label(), self.secrets.mask(&passage.text)),
        };
        parts.extend(self.passages.iter().map(passage));
        parts
    }

    fn note(&self, note: &Note, entries: &[&Item], has_index: bool, mark: &str) -> String {
        let masked = note.with_text(self.secrets.mask(&note.text));
        let rejected = self.rejections.iter().filter(|rejection| rejection.notes.keys().next() == Some(&note.path));
        let rejected = rejected.filter(|rejection| !rejection.notes.keys().any(|path| self.protection.excludes(path)));
        let size = format!("{}k", nfc(masked.body()).chars().count().div_ceil(1000));
        let flags = [
            masked.kind(),
            masked.modified(),
            Some(&size),
            self.protection.of(note).map(|_| "protected"),
            (has_index && entries.is_empty()).then_some("unlisted"),
        ];
        let mut text =
            format!("{mark} {} ({})\n", note.path, flags.into_iter().flatten().collect::<Vec<_>>().join(", "));
        let is_useful = |key: &str, value: &str| match key {
            "name" => loose_key(value) != loose_key(&note.path),
            _ => key == "description" || !crate::memory::frontmatter::is_managed(key),
        };
        for field in
            masked.front.fields.iter().filter(|field| !field.value.is_empty() && is_useful(&field.key, &field.value))
        {
            let _ = writeln!(text, "{}: {}", field.key, field.value);
        }
        for (item, entry) in entries.iter().filter_map(|item| Some((item, item.entry()?))) {
            let words = [item.section.as_str(), &entry.title, &entry.hook]
                .into_iter()
                .filter(|words| !words.is_empty() && **words != note.path);
            let _ = writeln!(text, "index: {}", self.secrets.mask(&words.collect::<Vec<_>>().join(" > ")));
        }
        for rejection in rejected {
            let notes: Vec<&str> = rejection.notes.keys().map(String::as_str).collect();
            let _ = writeln!(
                text,
                "rejected by the user, so do not propose it again: {} {}",
                rejection.op,
                notes.join(" ")
            );
        }
        for block in note.blocks() {
            let last = if block.start() == block.end() { String::new() } else { format!("-{}", block.end()) };
            let _ = writeln!(text, "[{}{last}] {}", block.start(), masked.lines(block));
        }
        nfc(&text).into_owned()
    }

    fn names_excluded(&self, item: &Item) -> bool {
        let leads_there = |link: &link::Link| {
            self.protection.excludes(self.memory.resolve(INDEX, link).path().unwrap_or(&path::join("", &link.target)))
        };
        item.text.lines().flat_map(link::scan).any(|link| leads_there(&link))
    }

    /// The lines of the index that are no entries.
    pub fn index_text(&self, mark: &str) -> String {
        let items = self.memory.index_items();
        let texts = items.iter().filter(|item| item.role == Role::Text && !self.names_excluded(item));
        let mut size = 0;
        let shown = texts.map(|item| squash(&self.secrets.mask(&item.text)) + "\n").take_while(|line| {
            size += line.len();
            size <= INDEX_TEXT
        });
        let text: String = shown.collect();
        if text.is_empty() {
            text
        } else {
            format!("{mark} lines of the index that are no entries; code keeps them\n{}", nfc(&text))
        }
    }
}
