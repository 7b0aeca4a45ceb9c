//! The folder after a change, with some of its notes as they were before: with their entries, and the links to them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::merge::without;
use super::{Files, lines_of};
use crate::memory::frontmatter::quote;
use crate::memory::index::{self, Form, Item};
use crate::memory::link::{self, Link, apart_from_links};
use crate::memory::retired::is_archived;
use crate::memory::{Memory, Note, path, signpost};
use crate::rewrite::retargeted;
use crate::text::splice;

/// `after` with these `notes` of `before`, and without the files that are `unmade`.
pub fn put_back(before: &Memory, after: &Memory, notes: &BTreeSet<&str>, unmade: &BTreeSet<&str>) -> Memory {
    let changed = before.differing(after);
    let others = changed.iter().filter(|path| !notes.contains(*path) && !unmade.contains(*path));
    let others = others.filter_map(|path| Some((path.to_string(), lines_of(&after.file(path)?.text)))).collect();
    let mut back = PutBack { before, after, notes, others };
    for old in changed.iter().filter(|path| !notes.contains(*path)).filter_map(|path| before.file(path)) {
        back.links_of(old);
    }
    let histories = back.take_histories();

    let mut files: Vec<Arc<Note>> =
        after.files().filter(|note| !changed.contains(note.path.as_str())).cloned().collect();
    let old_again = changed.iter().filter(|path| notes.contains(*path) || histories.contains(**path));
    files.extend(old_again.filter_map(|path| before.file(path)).cloned());
    let is_unlisted = |path: &str| {
        notes.contains(path) || unmade.contains(path) || (histories.contains(path) && before.file(path).is_none())
    };
    for (new, lines) in back.others.iter().filter_map(|(path, lines)| Some((after.file(path)?, lines))) {
        let lines = if is_list(after, new) { back.entries_of(new, lines, is_unlisted) } else { lines.clone() };
        files.push(if lines == lines_of(&new.text) { new.clone() } else { Arc::new(new.with_text(lines.concat())) });
    }
    after.with_files(files)
}

fn is_list(memory: &Memory, file: &Note) -> bool {
    !memory.notes.contains_key(&file.path) || signpost::is_list(file) || index::is_list(memory, file)
}

/// The note that `line` of the `list` is an entry for.
fn listed(memory: &Memory, list: &Note, line: &str) -> Option<String> {
    index::entry(memory, &list.path, line.trim_end())?.note
}

struct PutBack<'a> {
    before: &'a Memory,
    after: &'a Memory,
    notes: &'a BTreeSet<&'a str>,
    /// The other files that the change wrote.
    others: Files,
}

impl PutBack<'_> {
    /// Gives back each link of `old` to one of the notes, wherever its line has gone.
    fn links_of(&mut self, old: &Note) {
        let is_to_note =
            |link: &Link| self.before.resolve(&old.path, link).path().is_some_and(|to| self.notes.contains(to));
        let numbers: BTreeSet<usize> =
            old.links().iter().filter(|link| is_to_note(link)).map(|link| link.line).collect();
        let is_entry = |line: &str| listed(self.before, old, line).is_some() && is_list(self.before, old);
        for line in numbers.into_iter().map(|number| old.line(number)).filter(|line| !is_entry(line)) {
            let (links, words) = (link::scan(line), apart_from_links(line));
            let is_its_successor = |new: &&mut String| {
                !old.text.contains(new.as_str())
                    && apart_from_links(new).trim_end() == words.trim_end()
                    && link::scan(new).len() == links.len()
            };
            // A relative link holds only in the same folder.
            let mut homes: Vec<_> =
                self.others.iter_mut().filter(|(path, _)| path::parent(path) == path::parent(&old.path)).collect();
            homes.sort_by_key(|(path, _)| **path != old.path);
            if let Some(new) = homes.into_iter().flat_map(|(_, lines)| lines).find(is_its_successor) {
                let pairs = links.iter().zip(link::scan(new)).filter(|(old, _)| is_to_note(old));
                *new = splice(new, pairs.map(|(old, new)| (new.range, line[old.range.clone()].to_owned())).collect());
            }
        }
    }

    /// Takes the archive's files for the notes out of the others, unless a note that was made from one points there.
    fn take_histories(&mut self) -> BTreeSet<String> {
        let is_theirs = |path: &&String| {
            let source = self.after.file(path).and_then(|file| signpost::source_of(file));
            source.is_some_and(|source| self.notes.contains(source.as_str()))
        };
        let mut histories: BTreeSet<String> = self.others.keys().filter(is_theirs).cloned().collect();
        for (path, lines) in &self.others {
            for file in lines.iter().filter_map(|line| signpost::targets(self.after, path, line)).flatten() {
                histories.remove(&file.path);
            }
        }
        self.others.retain(|path, _| !histories.contains(path));
        histories
    }

    /// The `lines` of `list`, with the old entries of the notes, each after the nearest line above it that is still there.
    fn entries_of(&self, list: &Note, lines: &[String], is_unlisted: impl Fn(&str) -> bool) -> Vec<String> {
        let mut lines = without(lines, |line| listed(self.after, list, line).is_some_and(|note| is_unlisted(&note)));
        let items = self.before.file(&list.path).map_or(Vec::new(), |old| index::parse(self.before, old));
        for (at, item) in
            items.iter().enumerate().filter(|(_, item)| item.note().is_some_and(|note| self.notes.contains(note)))
        {
            let position = |above: &Item| {
                let last = above.text.lines().last().filter(|last| !last.trim().is_empty())?;
                let is_its_entry =
                    |line: &str| listed(self.before, list, line).is_some_and(|note| Some(&*note) == above.note());
                lines.iter().position(|line| line.trim_end() == last.trim_end() || is_its_entry(line))
            };
            let first_entry =
                || lines.iter().position(|line| index::entry(self.before, &list.path, line.trim_end()).is_some());
            let above = items[..at].iter().rev().find_map(position);
            let place = above.map(|above| above + 1).or_else(first_entry).unwrap_or(lines.len());
            lines.splice(place..place, lines_of(&item.text));
        }
        lines
    }
}

/// `live` with the note that went whole to the archive file `history`, for when no snapshot has it. It gets a new entry.
/// `None` if that holds no text of it.
pub fn from_archive(live: &Memory, history: &Note, path: &str) -> Option<Memory> {
    let lines: Vec<&str> = history.body().lines().collect();
    let start = lines.iter().rposition(|line| signpost::archived_from(history, line) == Some(path::stem(path)))?;
    let (mut fields, mut body) = (String::new(), Vec::new());
    for line in &lines[start + 1..] {
        if let Some((key, value)) = signpost::former_field(history, line) {
            fields += &format!("{key}: {}\n", quote(value));
        }
        body.push(format!("{line}\n"));
    }
    let is_ours = |line: &String| {
        signpost::former_field(history, line).is_some()
            || signpost::is_label(history, line)
            || line.starts_with(signpost::HOLDS_NOW)
    };
    let body = Some(without(&body, is_ours).concat()).filter(|body| !body.trim().is_empty())?;
    let front = if fields.is_empty() { fields } else { format!("---\n{fields}---\n\n") };
    let note = Arc::new(Note::new(path, front + body.trim_start_matches('\n'), history.encoding.clone()));

    let with_note = live.with_files(live.files().cloned().chain([note.clone()]));
    let mut files = vec![retargeted(&note, &with_note, |link| live.resolve(&history.path, link).path())];
    for other in live.notes.values() {
        let is_to_history =
            |link: &Link| !is_archived(&other.path) && live.resolve(&other.path, link).path() == Some(&history.path);
        files.push(retargeted(other, &with_note, |link| is_to_history(link).then_some(path)));
    }
    files.extend(live.index.iter().map(|index| {
        let items = live.index_items();
        let form = Form::of(items.iter().filter_map(Item::entry)).map_or_else(Form::default, |form| form.as_list());
        let (entry, _) = form.entry(&with_note, &index.path, path, &note.title(), note.description());
        Arc::new(index.with_text(format!("{}{entry}\n", lines_of(&index.text).concat())))
    }));
    Some(live.with_files(files))
}
