//! Keeps links whole when a change is taken back: old ones follow the notes that have gone since, and later ones leave
//! the notes that go now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::merge::without;
use super::{Revert, lines_of};
use crate::memory::link::{self, Kind, Link};
use crate::memory::retired::is_archived;
use crate::memory::{INDEX, Memory, Note, index, signpost};
use crate::rewrite::respelled;
use crate::text::splice;

/// `base` and `wanted`, with the links of the files in which they differ as later changes would have left them.
pub fn brought_up_to_date(revert: &Revert) -> [Memory; 2] {
    let Revert { before, base, wanted, live, moves, .. } = *revert;
    let changed = base.differing(wanted);
    let comes_back = |path: &str| base.file(path).is_none() && wanted.file(path).is_some();
    [base, wanted].map(|side| {
        let home = |from: &str, link: &Link| {
            let old = side.resolve(from, link).path().or_else(|| before.resolve(from, link).path())?;
            let trail = std::iter::successors(Some(old), |path| moves.get(*path).map(String::as_str));
            trail
                .take(moves.len() + 1)
                .find(|path| live.file(path).is_some() || comes_back(path))
                .filter(|now| *now != old)
        };
        side.with_files(side.files().map(|note| {
            let links = if changed.contains(note.path.as_str()) { note.links() } else { &[] };
            let moved =
                links.iter().filter_map(|link| Some((link, home(&note.path, link).filter(|now| *now != note.path)?)));
            let replacements: Vec<_> = moved.map(|(link, now)| respelled(live, &note.path, link, now)).collect();
            if replacements.is_empty() {
                note.clone()
            } else {
                Arc::new(note.with_text(splice(&note.text, replacements)))
            }
        }))
    })
}

/// Leaves no link among `files` that leads to a live note which is not one of them.
pub fn lead_back(revert: &Revert, files: &mut BTreeMap<String, Arc<Note>>) {
    if revert.live.notes.keys().all(|path| files.contains_key(path)) {
        return;
    }
    let back = Back { revert, restored: revert.live.with_files(files.values().cloned()) };
    back.restored.scan_links();
    for note in files.values_mut().filter(|note| note.links().iter().any(|link| back.gone(&note.path, link).is_some()))
    {
        let led_back = match note.path.eq_ignore_ascii_case(INDEX) {
            true => back.index(note),
            false if revert.protection.of(note).is_none() => back.note(note),
            false => continue,
        };
        if lines_of(&led_back.text) != lines_of(&note.text) {
            *note = Arc::new(led_back);
        }
    }
}

struct Back<'a> {
    revert: &'a Revert<'a>,
    restored: Memory,
}

impl Back<'_> {
    /// The note that `link` leads to, if that goes.
    fn gone(&self, from: &str, link: &Link) -> Option<&str> {
        let target = self.revert.live.resolve(from, link).path()?;
        (self.restored.file(target).is_none() && self.restored.resolve(from, link).path().is_none()).then_some(target)
    }

    /// A link leads to the first note that its target was made from. If there is none, its words are left, except that
    /// a note may keep a wikilink, as one to a note that is not written yet.
    /// Old lines stay as they were, even with a link that led nowhere before the change, unless it is to the archive.
    fn relinked(&self, from: &str, text: &str) -> String {
        let Revert { base, wanted, saved_since, .. } = self.revert;
        let is_known =
            |old: &&Arc<Note>| !saved_since.contains(from) || base.file(from).is_none_or(|new| new.text != old.text);
        let old: BTreeSet<&str> = wanted.file(from).filter(is_known).iter().flat_map(|old| old.text.lines()).collect();
        let is_later = |link: &Link| {
            let start = text[..link.range.start].rfind('\n').map_or(0, |end| end + 1);
            text[start..].lines().next().is_some_and(|line| !old.contains(line))
        };
        let replacement = |link: Link| {
            let gone = self.gone(from, &link).filter(|gone| is_later(&link) || is_archived(gone))?;
            let sources = self.revert.origins.get(gone).into_iter().flatten();
            match sources.into_iter().find(|source| self.restored.notes.contains_key(*source)) {
                Some(source) => Some(respelled(&self.restored, from, &link, source)),
                None if link.kind == Kind::Wiki && from != INDEX && !is_archived(from) && !is_archived(gone) => None,
                None if link.kind == Kind::Wiki || link.label.is_some() => {
                    Some((link.range.clone(), link.words(text).to_owned()))
                }
                None => None,
            }
        };
        splice(text, link::scan(text).into_iter().filter_map(replacement).collect())
    }

    fn note(&self, note: &Note) -> Note {
        let leads_nowhere = |line: &String| {
            let files =
                signpost::targets(self.revert.live, &note.path, line).filter(|_| line.starts_with(signpost::HISTORY));
            files.is_some_and(|files| files.iter().all(|file| self.restored.file(&file.path).is_none()))
        };
        note.with_text(self.relinked(&note.path, &without(&lines_of(&note.text), leads_nowhere).concat()))
    }

    /// An entry that now leads to an old note joins that note's own, unless it stands under a heading of the user's.
    fn index(&self, merged: &Note) -> Note {
        let old_items = self.revert.wanted.index_items();
        let old_sections: BTreeSet<&str> = old_items.iter().map(|item| item.section.as_str()).chain([""]).collect();
        let mut lines = lines_of(&merged.text);
        let mut followers: Vec<(usize, String)> = Vec::new();
        let mut items = index::parse(self.revert.live, merged);
        // The names of a row are items of their own, on one line.
        items.dedup_by_key(|item| item.lines.clone());
        for item in items {
            let written = merged.lines(&item.lines);
            let text = self.relinked(INDEX, written) + "\n";
            if text.trim_end() == written.trim_end() {
                continue;
            }
            let note = index::entry(&self.restored, INDEX, text.trim_end()).and_then(|entry| entry.note);
            let own = old_items.iter().find(|old| note.is_some() && old.note() == note.as_deref());
            let own = own.and_then(|own| merged.text.lines().position(|line| Some(line) == own.text.lines().last()));
            item.lines.clone().for_each(|line| lines[line - 1].clear());
            match own.filter(|_| old_sections.contains(item.section.as_str())) {
                Some(own) => followers.push((own, text)),
                None => lines[item.lines.start() - 1] = text,
            }
        }
        followers.into_iter().for_each(|(own, entry)| lines[own] += &entry);
        merged.with_text(lines.concat())
    }
}
