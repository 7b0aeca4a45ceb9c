//! Lets an edit follow its line. If one side has moved a line, to another file or within its own, and the other has
//! edited it, a merge of each file alone would see a clash or miss the edit.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::merge::{Edit, edits_between};
use super::{Files, is_blank};
use crate::memory::frontmatter::Frontmatter;
use crate::memory::retired::is_archived;
use crate::rewrite::Origins;

/// A file, and a line of it counted from 0.
type Place = (String, usize);

/// What a side has done with a line of the base.
#[derive(Clone, PartialEq)]
enum Fate {
    Kept,
    Moved(Place),
    Gone,
}

/// What to do at a line that was moved.
#[derive(Default)]
struct Patch {
    before: Vec<String>,
    is_removed: bool,
    after: Vec<String>,
}

fn front(lines: &[String]) -> usize {
    Frontmatter::parse(&lines.concat()).lines
}

/// Of each line of each file that `side` changes. Frontmatter belongs to its file, and the archive is no home.
fn fates<'b>(base: &'b Files, side: &Files) -> BTreeMap<&'b str, Vec<Fate>> {
    let changes = |path: &String| {
        edits_between(base.get(path).map_or(&[], Vec::as_slice), side.get(path).map_or(&[], Vec::as_slice))
    };
    let mut arrived: FxHashMap<&str, VecDeque<Place>> = FxHashMap::default();
    for (path, lines) in side.iter().filter(|(path, _)| !is_archived(path)) {
        let front = front(lines);
        for at in
            changes(path).into_iter().flat_map(|edit| edit.new).filter(|at| *at >= front && !is_blank(&lines[*at]))
        {
            arrived.entry(&lines[at]).or_default().push_back((path.clone(), at));
        }
    }
    let mut fates = BTreeMap::new();
    for (path, lines) in base.iter().filter(|(path, _)| !is_archived(path)) {
        let (mut own, front) = (vec![Fate::Kept; lines.len()], front(lines));
        for at in changes(path).into_iter().flat_map(|edit| edit.old) {
            let place = match at.checked_sub(1).map(|previous| &own[previous]) {
                _ if at < front => None,
                // A blank line goes with the line above it.
                Some(Fate::Moved((file, line)))
                    if side[file].get(line + 1) == Some(&lines[at]) && is_blank(&lines[at]) =>
                {
                    Some((file.clone(), line + 1))
                }
                _ => arrived.get_mut(lines[at].as_str()).and_then(VecDeque::pop_front),
            };
            own[at] = place.map_or(Fate::Gone, Fate::Moved);
        }
        fates.insert(path.as_str(), own);
    }
    fates
}

/// Gives `wanted` an empty version of each note that it lacks and whose words it has nowhere, so that their removal is an
/// edit like any other. Returns those notes.
pub fn emptied(base: &Files, wanted: &mut Files) -> Vec<String> {
    let mut notes = Vec::new();
    for (path, fates) in fates(base, wanted) {
        if !wanted.contains_key(path) && fates.iter().all(|fate| *fate == Fate::Gone) {
            wanted.insert(path.to_owned(), base[path][..front(&base[path])].to_vec());
            notes.push(path.to_owned());
        }
    }
    notes
}

/// Takes out of `editor` each edit whose lines `mover` has moved, and makes it there instead.
pub fn edits(
    base: &Files,
    editor: &mut Files,
    mover: &mut Files,
    stays: &dyn Fn(&str) -> bool,
    drawn_on: &mut Origins,
) {
    let mut patches: BTreeMap<Place, Patch> = BTreeMap::new();
    for (path, fates) in fates(base, mover) {
        // That a file is gone says nothing of its lines.
        let Some(edited) = editor.get_mut(path) else { continue };
        let file = Moved { lines: &base[path], fates: &fates, stays: stays(path) };
        for edit in edits_between(file.lines, edited).into_iter().rev() {
            let new = edited[edit.new.clone()].to_vec();
            let carried = match edit.old.is_empty() {
                true => file.insert(edit.old.start, new, &mut patches),
                false => file.replace(&edit, new, &mut patches),
            };
            if let Some((home, _)) = carried {
                drawn_on.entry(home.clone()).or_default().push(path.to_owned());
                edited.splice(edit.new, file.lines[edit.old].iter().cloned());
            }
        }
    }
    for ((path, at), Patch { before, is_removed, after }) in patches.into_iter().rev() {
        if let Some(lines) = mover.get_mut(&path) {
            let own = (!is_removed).then(|| lines[at].clone());
            lines.splice(at..=at, before.into_iter().chain(own).chain(after));
        }
    }
}

/// A file of the base, and what the side that moves lines has done with them.
struct Moved<'a> {
    lines: &'a [String],
    fates: &'a [Fate],
    /// Whether the file will be there afterwards.
    stays: bool,
}

impl<'a> Moved<'a> {
    fn place(&self, at: usize) -> Option<&'a Place> {
        match &self.fates[at] {
            Fate::Moved(place) => Some(place),
            Fate::Kept | Fate::Gone => None,
        }
    }

    /// The `new` lines take the place of the first old one. Returns that place, unless an old line did not move.
    fn replace(&self, edit: &Edit, new: Vec<String>, patches: &mut BTreeMap<Place, Patch>) -> Option<&'a Place> {
        let mut places = Vec::new();
        for at in edit.old.clone() {
            match self.place(at) {
                Some(place) => places.push(place),
                None if is_blank(&self.lines[at]) => {}
                None => return None,
            }
        }
        let first = *places.first()?;
        places.into_iter().for_each(|place| patches.entry(place.clone()).or_default().is_removed = true);
        patches.entry(first.clone()).or_default().after.splice(0..0, new);
        Some(first)
    }

    /// Lines that were put in before the line `at` stay in their file while a neighbour does. So do those at its end.
    fn insert(&self, at: usize, mut new: Vec<String>, patches: &mut BTreeMap<Place, Patch>) -> Option<&'a Place> {
        let is_anchor = |at: &usize| !is_blank(&self.lines[*at]) && self.fates[*at] != Fate::Gone;
        let above = (0..at).rfind(is_anchor).and_then(|above| Some((above, self.place(above)?)));
        let below = (at..self.lines.len()).find(is_anchor).and_then(|below| self.place(below));
        if at < front(self.lines) || (self.stays && (above.is_none() || below.is_none())) {
            return None;
        }
        if let Some((above, place)) = above {
            if above + 1 < at && !is_blank(&new[0]) {
                new.insert(0, "\n".into());
                new.pop_if(|last| is_blank(last));
            }
            patches.entry(place.clone()).or_default().after.splice(0..0, new);
            return Some(place);
        }
        patches.entry(below?.clone()).or_default().before.splice(0..0, new);
        below
    }
}
