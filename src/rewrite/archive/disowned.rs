//! Notes that the user took back without retiring them. Code never gives one an entry: it goes on the archive's list.

use std::collections::BTreeSet;

use crate::meaning::caveat::opens_with_retraction;
use crate::memory::index::Role;
use crate::memory::{INDEX, Memory, Note, link};
use crate::text::markdown::heading;

/// The notes that open with a retraction, whose entry is commented out, or that another says it replaces.
pub fn all(memory: &Memory) -> BTreeSet<&str> {
    let retracted = memory.live().filter(|note| retraction(note).is_some()).map(|note| note.path.as_str());
    retracted.chain(commented_out(memory)).chain(memory.live().flat_map(|note| replaced_by(memory, note))).collect()
}

/// The words by which `note` takes itself back: its title, the first line under that, or its description.
pub fn retraction(note: &Note) -> Option<&str> {
    let lines = note.body().lines().map(str::trim).filter(|line| line.contains(char::is_alphabetic));
    // Under any other heading than a title, the line is about that section.
    let has_title = note.heading().is_some();
    let top = lines.take(1 + usize::from(has_title)).enumerate();
    let top = top.filter_map(|(at, line)| heading(line).map_or(Some(line), |(_, text)| (at == 0).then_some(text)));
    top.chain([note.description()]).find(|line| opens_with_retraction(line))
}

fn commented_out(memory: &Memory) -> Vec<&str> {
    if !memory.index.as_ref().is_some_and(|index| index.text.contains("<!--")) {
        return Vec::new();
    }
    let items = memory.index_items();
    let comments = items.iter().filter(|item| item.role == Role::Hidden && item.text.contains("<!--"));
    let links = comments.flat_map(|item| link::scan(&item.text.replace("<!--", " ").replace("-->", " ")));
    let notes = links.filter_map(|link| memory.resolve(INDEX, &link).path());
    notes.filter(|note| !items.iter().any(|item| item.note() == Some(note))).collect()
}

fn replaced_by<'m>(memory: &'m Memory, note: &Note) -> Vec<&'m str> {
    const KEYS: [&str; 3] = ["supersedes", "replaces", "obsoletes"];
    let fields = note.front.fields.iter().filter(|field| KEYS.contains(&field.key.to_lowercase().as_str()));
    let links = fields.flat_map(|field| note.links().iter().filter(|link| field.lines.contains(&link.line)));
    links.filter_map(|link| memory.resolve(&note.path, link).path()).filter(|path| *path != note.path).collect()
}
