//! The folder after a change, with some of its notes as they were before: with their entries, and the links to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::merge::{apart_from_links, without};
use super::{Files, differing, lines_of};
use crate::memory::frontmatter::quote;
use crate::memory::index::{self, Form, Item};
use crate::memory::retired::is_archived;
use crate::memory::{Memory, Note, link, path, signpost};
use crate::rewrite::links::retargeted;
use crate::text::splice;

/// `after` with these `notes` of `before`, and without the files that are `unmade`.
pub fn put_back(before: &Memory, after: &Memory, notes: &BTreeSet<&str>, unmade: &BTreeSet<&str>) -> Memory {
    let changed = differing(before, after);
    let own = |memory: &Memory, path: &&str| Some((path.to_string(), lines_of(&memory.file(path)?.text)));
    let others = changed.iter().filter(|path| !notes.contains(*path) && !unmade.contains(*path));
    let mut files: Files = others.filter_map(|path| own(after, path)).collect();
    let old_files = || changed.iter().filter_map(|path| before.file(path));
    for old in old_files().filter(|old| !notes.contains(old.path.as_str())) {
        put_back_links(before, old, notes, &mut files);
    }

    // The archive's record of a note goes, unless a note that was made from it still points there.
    let is_wanted = |history: &str| {
        let mut lines = files.iter().flat_map(|(path, lines)| lines.iter().map(move |line| (path, line)));
        lines.any(|(path, line)| {
            signpost::targets(after, path, line).is_some_and(|files| files.iter().any(|file| file.path == history))
        })
    };
    let histories = changed
        .iter()
        .filter_map(|path| after.file(path))
        .filter(|file| signpost::source_of(file).is_some_and(|source| notes.contains(source.as_str())));
    let histories: Vec<&str> = histories.map(|file| file.path.as_str()).filter(|path| !is_wanted(path)).collect();
    files.retain(|path, _| !histories.contains(&path.as_str()));
    files.extend(notes.iter().chain(&histories).filter_map(|path| own(before, path)));

    let unlisted = |note: &str| notes.contains(note) || (changed.contains(note) && !files.contains_key(note));
    let mut saved: BTreeMap<&str, Arc<Note>> = after.files().map(|note| (note.path.as_str(), note.clone())).collect();
    saved.retain(|path, _| !changed.contains(path));
    for (path, lines) in &files {
        let (old, new) = (before.file(path), after.file(path));
        if let Some(old) = old.filter(|_| notes.contains(path.as_str()) || histories.contains(&path.as_str())) {
            saved.insert(path, old.clone());
        } else if let Some(new) = new {
            let is_list = after.index.as_ref().is_some_and(|index| index.path == *path) || index::is_list(after, new);
            let is_stale = |line: &String| {
                index::entry(after, path, line.trim_end())
                    .and_then(|entry| entry.note)
                    .is_some_and(|note| unlisted(&note))
            };
            let mut lines = without(lines, |line| (is_list || signpost::is_list(new)) && is_stale(line));
            if let Some(old) = old.filter(|old| is_list || index::is_list(before, old)) {
                put_back_entries(before, old, notes, &mut lines);
            }
            let is_same = lines == lines_of(&new.text);
            saved.insert(path, if is_same { new.clone() } else { Arc::new(new.with_text(lines.concat())) });
        }
    }
    after.with_files(saved.into_values())
}

/// Each link of `old` to one of `notes` is in `files` again, wherever its line has gone.
fn put_back_links(before: &Memory, old: &Note, notes: &BTreeSet<&str>, files: &mut Files) {
    let is_to_note = |link: &link::Link| before.resolve(&old.path, link).path().is_some_and(|to| notes.contains(to));
    let numbers: BTreeSet<usize> = old.links().iter().filter(|link| is_to_note(link)).map(|link| link.line).collect();
    for line in numbers.into_iter().map(|number| old.line(number)) {
        if index::entry(before, &old.path, line).is_some()
            && (!before.notes.contains_key(&old.path) || index::is_list(before, old))
        {
            continue;
        }
        let (links, words) = (link::scan(line), apart_from_links(line));
        let is_its_successor = |new: &&mut String| {
            !old.text.contains(new.as_str())
                && apart_from_links(new).trim_end() == words.trim_end()
                && link::scan(new).len() == links.len()
        };
        // A relative link holds only in the same folder.
        let is_near = |path: &str| path::parent(path) == path::parent(&old.path);
        let mut homes: Vec<(&String, &mut Vec<String>)> = files.iter_mut().filter(|(path, _)| is_near(path)).collect();
        homes.sort_by_key(|(path, _)| **path != old.path);
        if let Some(new) = homes.into_iter().flat_map(|(_, lines)| lines).find(is_its_successor) {
            let pairs = links.iter().zip(link::scan(new)).filter(|(old, _)| is_to_note(old));
            *new = splice(new, pairs.map(|(old, new)| (new.range, line[old.range.clone()].to_owned())).collect());
        }
    }
}

/// Each entry of the `old` list for one of `notes` follows the nearest line above it that is among `lines`.
fn put_back_entries(before: &Memory, old: &Note, notes: &BTreeSet<&str>, lines: &mut Vec<String>) {
    let items = index::parse(before, old);
    let position = |lines: &[String], above: &Item| {
        let last = above.text.lines().last().filter(|last| !last.trim().is_empty())?;
        let same_note = |line: &String| {
            above.note().is_some()
                && index::entry(before, &old.path, line.trim_end())
                    .is_some_and(|entry| entry.note.as_deref() == above.note())
        };
        lines.iter().position(|line| line.trim_end() == last.trim_end() || same_note(line))
    };
    for (at, item) in items.iter().enumerate().filter(|(_, item)| item.note().is_some_and(|note| notes.contains(note)))
    {
        let above = items[..at].iter().rev().find_map(|above| position(lines, above));
        let first_entry = || lines.iter().position(|line| index::entry(before, &old.path, line.trim_end()).is_some());
        let place = above.map(|above| above + 1).or_else(first_entry).unwrap_or(lines.len());
        lines.splice(place..place, lines_of(&item.text));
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
        let is_to_history = |link: &link::Link| {
            !is_archived(&other.path) && live.resolve(&other.path, link).path() == Some(&history.path)
        };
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
