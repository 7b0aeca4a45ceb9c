//! Takes a change back in a folder that has been written to since: a three-way merge of folders.
//!
//! `base` is the folder as the change left it, `wanted` as it would be without the change, and `live` as it is.
//!
//! 1. `links` points the old links at where their notes have gone since, so that they do not count as edits.
//! 2. `carry` moves each edit to where the other side has moved its lines.
//! 3. `merge` merges each file. One that only `base` has stays if it has gained a line, and so do the lines that lead to it.
//! 4. `links` leads the later links away from the notes that go.
//!
//! `notes` makes `wanted` where there is no plan to run again.

mod carry;
mod links;
mod merge;
pub mod notes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::memory::frontmatter::{Field, MERGED_FROM, SPLIT_FROM};
use crate::memory::link::apart_from_links;
use crate::memory::protection::Protection;
use crate::memory::{Memory, Note, signpost};
use crate::rewrite::Origins;
use crate::text::markdown::heading;
use merge::Merger;

/// The lines of each file, with their line ends.
type Files = BTreeMap<String, Vec<String>>;

pub struct Revert<'a> {
    /// The folder before the change, in which the links of old text resolve.
    pub before: &'a Memory,
    pub base: &'a Memory,
    pub wanted: &'a Memory,
    pub live: &'a Memory,
    /// What the change made each of its files from.
    pub origins: &'a Origins,
    /// Where each note went that this change or a later one removed.
    pub moves: &'a BTreeMap<String, String>,
    /// Whether a later change wrote this description. Unlike the user's, such a one may go with its note.
    pub is_ours: &'a dyn Fn(&str) -> bool,
    /// The notes whose links are left as they are.
    pub protection: &'a Protection,
    /// The files that someone has saved since the change. Of most of them, `base` knows no older text.
    pub saved_since: &'a BTreeSet<&'a str>,
}

#[derive(Default)]
pub struct Reverted {
    /// Every file of the new folder. Of no use if there is a clash.
    pub files: BTreeMap<String, Arc<Note>>,
    /// The files from which a line was carried into each.
    pub drawn_on: Origins,
    /// The lines that both sides change.
    pub clashes: Vec<Clash>,
    /// The files in which a later description, entry or link stays in place of the old one.
    pub outdated: BTreeSet<String>,
}

#[derive(PartialEq)]
pub struct Clash {
    pub path: String,
    /// The line as it now reads, or as it read if it is gone.
    pub line: String,
}

/// The three versions of the files that differ in any.
struct Sides {
    base: Files,
    wanted: Files,
    live: Files,
}

fn lines_of(text: &str) -> Vec<String> {
    text.split_terminator('\n').map(|line| format!("{line}\n")).collect()
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// The fields of `new` that are not as in `old`, apart from those that Claude Code sets whenever it saves a note.
fn edited_fields<'n>(old: &Note, new: &'n Note) -> Vec<&'n Field> {
    let is_stamp = |field: &Field| ["modified", "originSessionId", "node_type"].contains(&field.key.as_str());
    let fields = new.front.fields.iter().filter(|field| !is_stamp(field));
    fields.filter(|field| old.front.get(&field.key).unwrap_or("") != field.value).collect()
}

impl Revert<'_> {
    pub fn run(&self) -> Reverted {
        let [base, wanted] = links::brought_up_to_date(self);
        let revert = Revert { base: &base, wanted: &wanted, ..*self };
        let paths = &base.differing(&wanted) | &base.differing(self.live);
        let files = |memory: &Memory| -> Files {
            paths.iter().filter_map(|path| Some((path.to_string(), lines_of(&memory.file(path)?.text)))).collect()
        };
        let mut sides = Sides { base: files(&base), wanted: files(&wanted), live: files(self.live) };
        let mut drawn_on = Origins::new();
        // A note whose frontmatter was edited has become more than the change made it, and keeps the lines that it gained.
        let has_grown = |path: &str| {
            base.file(path).zip(self.live.file(path)).is_some_and(|(old, new)| !edited_fields(old, new).is_empty())
        };
        let stays = |path: &str| wanted.file(path).is_some() || has_grown(path);
        carry::edits(&sides.base, &mut sides.live, &mut sides.wanted, &stays, &mut drawn_on);
        let emptied = carry::emptied(&sides.base, &mut sides.wanted);
        carry::edits(
            &sides.base,
            &mut sides.wanted,
            &mut sides.live,
            &|path| self.live.file(path).is_some(),
            &mut drawn_on,
        );
        sides.wanted.retain(|path, _| !emptied.contains(path));

        let mut reverted = revert.merge(&sides, &paths, false);
        if !reverted.outdated.is_empty() {
            // What does not come back must not leave the archive.
            reverted = revert.merge(&sides, &paths, true);
        }
        reverted.clashes.dedup();
        links::lead_back(self, &mut reverted.files);
        Reverted { drawn_on, ..reverted }
    }

    fn merge(&self, sides: &Sides, paths: &BTreeSet<&str>, keeps_history: bool) -> Reverted {
        let files = self.live.files().map(|note| (note.path.clone(), note.clone())).collect();
        let mut reverted = Reverted { files, ..Reverted::default() };
        // Whether a file stays must be known before the files that lead to it are merged.
        let mut paths: Vec<&str> = paths.iter().copied().collect();
        paths.sort_by_key(|path| {
            let is_list = self.base.file(path).is_some_and(|note| signpost::is_list(note) || signpost::is_page(note));
            (sides.wanted.contains_key(*path), is_list)
        });
        let mut staying: BTreeSet<&str> = BTreeSet::new();
        for path in paths {
            if !(keeps_history && self.live.file(path).is_some_and(|note| signpost::is_history(note))) {
                match self.merge_file(sides, path, &staying, &mut reverted) {
                    Some(lines) => reverted.files.insert(path.to_owned(), self.saved(path, &lines)),
                    None => reverted.files.remove(path),
                };
            }
            if reverted.files.contains_key(path) && self.base.file(path).is_some() && self.wanted.file(path).is_none() {
                staying.insert(path);
            }
        }
        reverted
    }

    /// `None` if there is to be no such file.
    fn merge_file(
        &self,
        sides: &Sides,
        path: &str,
        staying: &BTreeSet<&str>,
        out: &mut Reverted,
    ) -> Option<Vec<String>> {
        let [base, wanted, live] = [&sides.base, &sides.wanted, &sides.live].map(|files| files.get(path));
        if wanted == base || wanted == live {
            return live.cloned();
        }
        let (Some(base), Some(note)) = (base, self.base.file(path)) else {
            // A note of that name has been written since.
            let first = live.and_then(|live| live.iter().find(|line| wanted.is_some_and(|old| !old.contains(line))));
            out.clashes.extend(live.map(|_| Clash { path: path.into(), line: first.cloned().unwrap_or_default() }));
            return wanted.cloned();
        };
        let merger = Merger { memory: self.base, note, live: self.live };
        let Some(live) = live else {
            // The note has gone since. Its old description can do without it, but old text cannot.
            let old = Note::new(path, wanted?.concat(), note.encoding.clone());
            let is_text = |line: &&str| !is_blank(line) && heading(line).is_none() && !merger.is_signpost(line);
            let gone: BTreeSet<String> = note.text.lines().map(apart_from_links).collect();
            let homeless = old.body().lines().filter(is_text).filter(|line| !gone.contains(&apart_from_links(line)));
            out.clashes.extend(homeless.map(|line| Clash { path: path.into(), line: line.into() }));
            out.outdated.insert(path.into());
            return None;
        };
        // With these out of the base, they count as written since.
        let leads_to_staying = |line: &String| merger.leads_to(line).iter().any(|file| staying.contains(file));
        let base: Vec<String> = match staying.is_empty() {
            true => base.clone(),
            false => merge::without(base, leads_to_staying),
        };
        let Some(wanted) = wanted else { return self.remains(&merger, &base, live, out) };
        Some(merger.merge(&base, wanted, live, out))
    }

    /// What was written since into a note that the change made, under that note's frontmatter and title.
    fn remains(&self, merger: &Merger, base: &[String], live: &[String], out: &mut Reverted) -> Option<Vec<String>> {
        let made = merger.note;
        let title = made.blocks().first().filter(|_| made.heading().is_some() && !signpost::is_history(made));
        let top = title.map_or(made.front.lines, |title| *title.end());
        let merged = merger.merge(base, &base[..top.min(base.len())], live, out);
        let left = made.with_text(merged.concat());
        let is_later =
            |line: &str| !is_blank(line) && !made.lines(&(1..=top)).contains(line) && !merger.is_signpost(line);
        if left.body().lines().any(is_later) {
            return Some(merged);
        }
        let is_ours =
            |field: &Field| [MERGED_FROM, SPLIT_FROM].contains(&field.key.as_str()) || (self.is_ours)(&field.value);
        let edited = edited_fields(made, &left).into_iter().filter(|field| !is_ours(field));
        let edited = edited.map(|field| left.lines(&field.lines));
        out.clashes.extend(edited.map(|line| Clash { path: made.path.clone(), line: line.into() }));
        None
    }

    /// The file with these `lines`. If one side has them, it is that side's, byte for byte.
    fn saved(&self, path: &str, lines: &[String]) -> Arc<Note> {
        let [base, wanted, live] = [self.base, self.wanted, self.live].map(|memory| memory.file(path));
        let is_as_left = base.map(|note| note.bytes()) == live.map(|note| note.bytes());
        let sides = if is_as_left { [wanted, live] } else { [live, wanted] };
        match sides.into_iter().flatten().find(|note| lines_of(&note.text) == lines) {
            Some(same) => same.clone(),
            None => {
                let encoding = live.or(wanted).map(|note| note.encoding.clone()).unwrap_or_default();
                Arc::new(Note::new(path, lines.concat(), encoding))
            }
        }
    }
}
