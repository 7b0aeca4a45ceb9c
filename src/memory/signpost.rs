//! The lines and files that a rewrite adds to find things by. They are known by their form, and only by the whole of it,
//! so that no other text can hide behind the same first words.

use crate::memory::frontmatter::split_field;
use crate::memory::link::{self, Link};
use crate::memory::retired::is_archived;
use crate::memory::{Memory, Note, index, path};
use crate::text::letters;
use crate::text::markdown::heading;

/// What a line of links starts with: to a live note's archive files, to the other parts of a split, and from the archive.
pub const HISTORY: &str = "History: ";
pub const SEE_ALSO: &str = "See also: ";
pub const HOLDS_NOW: &str = "What holds now: ";
/// What stands between the links to a note's history and the plan's words for what is there.
pub const LEFT_OUT: &str = " — ";
/// What the name of a page of the index starts with, and what its hook does.
pub const PAGE_PREFIX: &str = "index-";
pub const OPEN_FOR: &str = "open for ";

/// What the description of an archive file starts with, since recall offers those too. It also tells ours from the user's.
pub const NOT_CURRENT: &str = "History, not current: ";
pub const LIST_DESCRIPTION: &str = "History, not current: the list of archived notes";
/// What the label over archived text starts with: if it was wrong, and if it was not.
pub const WRONG: &str = "**No longer true.** ";
pub const SET_ASIDE: &str = "_Archived: ";

const ARCHIVED_FROM: &str = "# Archived from ";
const AS_OF: &str = " as of ";

/// A line that leads to a note's history without the plan's words, and those.
pub fn left_out(line: &str) -> (&str, Option<&str>) {
    let end = line.find(&format!("){LEFT_OUT}")).filter(|_| line.starts_with(HISTORY));
    end.map_or((line, None), |end| (&line[..=end], Some(line[end + 1 + LEFT_OUT.len()..].trim_end())))
}

/// The notes that `line` leads to, if it is a lead-in and links that say nothing but their notes' own names.
pub fn targets<'m>(memory: &'m Memory, from: &str, line: &str) -> Option<Vec<&'m Note>> {
    let rest =
        [HISTORY, SEE_ALSO, HOLDS_NOW].iter().find_map(|lead_in| left_out(line).0.strip_prefix(lead_in))?.trim_end();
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

/// The heading over text of `source` in an archive file.
pub fn archive_heading(source: &Note) -> String {
    let date = source.date().map_or(String::new(), |date| format!("{AS_OF}{date}"));
    format!("{ARCHIVED_FROM}{}{date}", source.stem())
}

/// The stem of the note that an [`archive_heading`] names.
pub fn archived_from<'a>(file: &Note, line: &'a str) -> Option<&'a str> {
    let rest = line.strip_prefix(ARCHIVED_FROM).filter(|_| is_archived(&file.path))?;
    Some(rest.rsplit_once(AS_OF).map_or(rest, |(stem, _)| stem).trim_end())
}

/// The path of the note whose text the archive file `history` was last given: "archive/ops/a-history.md" -> "ops/a.md"
pub fn source_of(history: &Note) -> Option<String> {
    let mut lines = history.body().lines().rev().filter(|_| is_history(history));
    let stem = lines.find_map(|line| archived_from(history, line))?;
    Some(match path::parent(&history.path).split_once('/') {
        Some((_, folder)) => format!("{folder}/{stem}.md"),
        None => format!("{stem}.md"),
    })
}

/// A frontmatter field as an archive file keeps it.
pub fn field_as_text(key: &str, value: &str) -> String {
    format!("Its {key} was: {value}")
}

/// The key and the value in a [`field_as_text`].
pub fn former_field<'a>(file: &Note, line: &'a str) -> Option<(&'a str, &'a str)> {
    let (key, value) = split_field(line.strip_prefix("Its ").filter(|_| is_archived(&file.path))?)?;
    key.strip_suffix(" was").filter(|key| !key.contains(' ')).map(|key| (key, value.trim()))
}

/// Whether memdream wrote this archive file.
pub fn is_history(note: &Note) -> bool {
    is_archived(&note.path) && note.description().starts_with(NOT_CURRENT) && !is_list(note)
}

/// Whether it is memdream's list of the archive.
pub fn is_list(note: &Note) -> bool {
    is_archived(&note.path) && note.description() == LIST_DESCRIPTION
}

pub fn list(memory: &Memory) -> Option<&std::sync::Arc<Note>> {
    memory.notes.values().find(|note| is_list(note))
}

/// Whether `line` says why the text after it is in the archive.
pub fn is_label(file: &Note, line: &str) -> bool {
    [WRONG, SET_ASIDE].iter().any(|label| line.starts_with(label)) && is_history(file)
}

/// Whether it holds what the index had no room for. A user's note may have such a name too.
pub fn is_page(note: &Note) -> bool {
    note.path.starts_with(PAGE_PREFIX) && note.description().contains(&format!(": {OPEN_FOR}"))
}

/// Whether it is a file of the archive that only lists others, however few.
pub fn is_archive_list(memory: &Memory, note: &Note) -> bool {
    let lines = note.body().lines().filter(|line| !line.trim().is_empty() && heading(line).is_none());
    let is_entry = |line: &str| line.starts_with("- [") && index::entry(memory, &note.path, line).is_some();
    let mut lines = lines.peekable();
    is_archived(&note.path) && !note.body().contains(ARCHIVED_FROM) && lines.peek().is_some() && lines.all(is_entry)
}
