//! The lines and files that a rewrite adds to find things by. They are known by their form, and only by the whole of it,
//! so that no other text can hide behind the same first words.

use crate::memory::frontmatter::split_field;
use crate::memory::link::{self, Link};
use crate::memory::retired::is_archived;
use crate::memory::{Memory, Note, index};
use crate::text::markdown::heading;
use crate::text::nfc;

const LEAD_INS: [&str; 3] = ["History: ", "See also: ", "What holds now: "];

/// The notes that `line` leads to, if it is a lead-in and links that say nothing but their notes' own names.
pub fn signpost<'m>(memory: &'m Memory, from: &str, line: &str) -> Option<Vec<&'m Note>> {
    let rest = LEAD_INS.iter().find_map(|lead_in| line.strip_prefix(lead_in))?.trim_end();
    let mut links = link::scan(rest);
    links.retain(|link| !link.tentative);
    let spelled: Vec<&str> = links.iter().map(|link| &rest[link.range.clone()]).collect();
    let named = |link: &Link| {
        let note = memory.notes.get(memory.resolve(from, link).path()?)?;
        let label = letters(link.label.clone().map_or("", |label| &rest[label]));
        [&note.path, note.description()].iter().any(|own| letters(own).contains(&label)).then_some(note.as_ref())
    };
    (spelled.join(", ") == rest).then(|| links.iter().map(named).collect())?
}

fn letters(text: &str) -> String {
    nfc(text).chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The stem of the note that a heading in an archive file names as its source.
pub fn archived_from<'a>(file: &Note, line: &'a str) -> Option<&'a str> {
    let rest = line.strip_prefix("# Archived from ").filter(|_| is_archived(&file.path))?;
    Some(rest.rsplit_once(" as of ").map_or(rest, |(stem, _)| stem).trim_end())
}

/// The value of a frontmatter field that an archive file keeps as a line of text.
pub fn former_field<'a>(file: &Note, line: &'a str) -> Option<&'a str> {
    let (key, value) = split_field(line.strip_prefix("Its ").filter(|_| is_archived(&file.path))?)?;
    key.strip_suffix(" was").filter(|key| !key.contains(' ')).map(|_| value.trim())
}

/// Whether it holds what the index had no room for. A user's note may have such a name too.
pub fn is_page(note: &Note) -> bool {
    note.path.starts_with("index-") && note.description().contains(": open for ")
}

/// Whether it is a file of the archive that only lists others, however few.
pub(super) fn is_archive_list(memory: &Memory, note: &Note) -> bool {
    let lines = note.body().lines().filter(|line| !line.trim().is_empty() && heading(line).is_none());
    let is_entry = |line: &str| line.starts_with("- [") && index::entry(memory, &note.path, line).is_some();
    let mut lines = lines.peekable();
    is_archived(&note.path)
        && !note.body().contains("# Archived from ")
        && lines.peek().is_some()
        && lines.all(is_entry)
}
