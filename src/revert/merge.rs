//! The three-way merge of one file. `similar` merges it; this settles the conflicts in which no text is at stake.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use similar::{DiffTag, MergeResolution, TextMerge};

use super::{Clash, Reverted, is_blank};
use crate::memory::frontmatter::split_field;
use crate::memory::link::apart_from_links;
use crate::memory::signpost::{self, HISTORY, HOLDS_NOW, SEE_ALSO};
use crate::memory::{Memory, Note, index, link};
use crate::text::diff;
use crate::text::markdown::heading;

/// The `old` lines became the `new` ones. Either range may be empty.
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Line by line, where that is clear: if lines are only removed, or as many are put in their place.
pub fn edits_between<T: AsRef<[u8]>>(old: &[T], new: &[T]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for hunk in diff(old, new).iter().filter(|hunk| hunk.tag() != DiffTag::Equal) {
        let (old, new) = (hunk.old_range(), hunk.new_range());
        if new.is_empty() {
            edits.extend(old.map(|at| Edit { old: at..at + 1, new: new.clone() }));
        } else if new.len() == old.len() {
            edits.extend(old.zip(new).map(|(old, new)| Edit { old: old..old + 1, new: new..new + 1 }));
        } else {
            edits.push(Edit { old, new });
        }
    }
    edits
}

/// `lines` without those that are `unwanted`, nor the blank line above one that stands alone.
pub fn without(lines: &[String], unwanted: impl Fn(&String) -> bool) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if !unwanted(line) {
            kept.push(line.clone());
        } else if lines.get(at + 1).is_none_or(|next| is_blank(next)) {
            kept.pop_if(|above| is_blank(above));
        }
    }
    kept
}

/// What a line sums up or leads to. Of two such lines on one subject, the later is the right one.
#[derive(PartialEq)]
enum Subject<'a> {
    Field(&'a str),
    Signpost(&'static str),
    /// By the name that it links to, since the name of a merged note still leads to the note that it went into.
    Entry(String),
}

/// Merges versions of `note`, which is a file of `memory`.
pub struct Merger<'a> {
    pub memory: &'a Memory,
    pub note: &'a Note,
    pub live: &'a Memory,
}

impl<'a> Merger<'a> {
    fn subject<'l>(&self, line: &'l str) -> Option<Subject<'l>> {
        let key = split_field(line.trim()).map(|(key, _)| key).filter(|key| self.note.front.field(key).is_some());
        let lead_in = [HISTORY, SEE_ALSO, HOLDS_NOW].into_iter().find(|lead_in| line.starts_with(lead_in));
        let signpost = lead_in.filter(|_| self.is_signpost(line)).map(Subject::Signpost);
        let entry = || {
            index::entry(self.memory, &self.note.path, line.trim_end())?;
            Some(Subject::Entry(link::scan(line).into_iter().next()?.target))
        };
        key.map(Subject::Field).or(signpost).or_else(entry)
    }

    /// Whether code wrote this line, to lead to other files. They may not be in `memory`.
    pub fn is_signpost(&self, line: &str) -> bool {
        let links = apart_from_links(signpost::left_out(line).0);
        [HISTORY, SEE_ALSO, HOLDS_NOW].map(str::trim_end).contains(&links.trim_end_matches([',', ' ', '\n']))
    }

    /// Whether `line` has since gone to another file, which may be in the archive.
    fn has_moved(&self, line: &str) -> bool {
        let has_it = |file: &Arc<Note>| file.text.contains(line);
        self.live.files().any(|file| has_it(file) && !self.memory.file(&file.path).is_some_and(has_it))
    }

    /// The files that `line` is an entry or a signpost for.
    pub fn leads_to(&self, line: &str) -> Vec<&'a str> {
        let from = &self.note.path;
        let listed =
            || self.memory.file(&index::entry(self.memory, from, line.trim_end())?.note?).map(|note| vec![&**note]);
        let files = signpost::targets(self.memory, from, line).or_else(listed).unwrap_or_default();
        files.into_iter().map(|note| note.path.as_str()).collect()
    }

    pub fn merge(&self, base: &[String], wanted: &[String], live: &[String], out: &mut Reverted) -> Vec<String> {
        let [base, wanted, live] = [base, wanted, live].map(<[String]>::concat);
        let merge = TextMerge::from_lines(&base, &wanted, &live);
        let mut merged: Vec<&str> = Vec::new();
        for region in merge.regions() {
            let base: Vec<&str> = region.base_range().filter_map(|at| merge.base_line(at)).collect();
            let wanted: Vec<&str> = region.ours_range().filter_map(|at| merge.ours_line(at)).collect();
            let live: Vec<&str> = region.theirs_range().filter_map(|at| merge.theirs_line(at)).collect();
            merged.extend(match region.resolution() {
                MergeResolution::Ours => wanted,
                MergeResolution::Conflict => self.settle(&base, &wanted, &live, out),
                _ => live,
            });
        }
        super::lines_of(&merged.concat())
    }

    /// Makes the edits of both sides, the old lines first. That they are next to each other is no clash.
    fn settle<'l>(&self, base: &[&'l str], wanted: &[&'l str], live: &[&'l str], out: &mut Reverted) -> Vec<&'l str> {
        let (earlier, mut later) = (edits_between(base, wanted), edits_between(base, live));
        // An editor may add or strip spaces at the end of every line.
        later.retain(|edit| {
            let is_respaced = base[edit.old.clone()]
                .iter()
                .map(|line| line.trim_end())
                .eq(live[edit.new.clone()].iter().map(|line| line.trim_end()));
            !is_respaced || !earlier.iter().any(|rival| rival.old.contains(&edit.old.start))
        });
        let mut inserted: Vec<Vec<&str>> = vec![Vec::new(); base.len() + 1];
        let mut removed: BTreeSet<usize> = later.iter().flat_map(|edit| edit.old.clone()).collect();
        for edit in earlier {
            let mut back: Vec<&str> = wanted[edit.new].to_vec();
            for at in edit.old.clone().filter(|at| !is_blank(base[*at])) {
                let Some(rival) = later.iter().find(|rival| rival.old.contains(&at)) else { continue };
                let now = &live[rival.new.clone()];
                if let Some(line) = self.contest(base[at], &mut back, now, out) {
                    out.clashes.push(Clash { path: self.note.path.clone(), line: line.into() });
                }
            }
            back.retain(|line| is_blank(line) || !live.contains(line) || base.contains(line));
            inserted[edit.old.start].extend(back);
            removed.extend(edit.old);
        }
        for edit in later {
            inserted[edit.old.end].extend(&live[edit.new]);
        }
        let mut settled = Vec::new();
        for (at, lines) in inserted.into_iter().enumerate() {
            settled.extend(lines);
            settled.extend(base.get(at).filter(|_| !removed.contains(&at)));
        }
        settled
    }

    /// One side would put `back` other lines for `line`, where the other `now` has its own. An older version of what
    /// only sums up or leads elsewhere gives way. Otherwise this returns the line to name in the clash.
    fn contest<'l>(&self, line: &'l str, back: &mut Vec<&str>, now: &[&'l str], out: &mut Reverted) -> Option<&'l str> {
        let has_text = |lines: &[&str]| lines.iter().any(|line| !is_blank(line) && !self.is_signpost(line));
        let (subject, count) = (self.subject(line), back.len());
        // What stands in the place of a line that has moved is no edit of it, nor is a new link, and only a
        // heading is an edit of a heading.
        let is_successor = |new: &&str| {
            has_text(&[new])
                && heading(new).is_some() == heading(line).is_some()
                && apart_from_links(new) != apart_from_links(line)
        };
        let is_removed_twice = || !has_text(back) && (!now.iter().any(is_successor) || self.has_moved(line));
        if back == now || (subject.is_none() && is_removed_twice()) {
            return None;
        }
        match subject {
            Some(_) => back.retain(|old| self.subject(old) != subject),
            None => back.retain(|old| apart_from_links(old) != apart_from_links(line)),
        }
        if back.len() < count {
            out.outdated.insert(self.note.path.clone());
        }
        let is_settled = subject.is_some() || back.len() < count;
        (!is_settled).then(|| now.iter().copied().find(|line| !is_blank(line)).unwrap_or(line))
    }
}
