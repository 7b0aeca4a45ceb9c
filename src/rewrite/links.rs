//! Points every reference at where its text went.
//!
//! Each link is resolved in the old folder, from the note that it was written in. If, as written, it no longer leads
//! to that text in the new folder, it is respelled. So a new name that would capture an old link is handled too.

mod anchors;
mod references;
mod spelling;

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::changeset::ChangeSet;
use super::context::Context;
use super::draft::Line;
use super::outcome::{Change, Effect, Quote};
use crate::memory::link::{self, Kind, Link, Setting};
use crate::memory::{INDEX, Memory, Note, Target};
use anchors::{Anchors, Home};
use spelling::{as_markdown, can_be_plain, plain, relocated, respelled};

pub struct Relinker<'a> {
    pub context: &'a Context<'a>,
    /// The new folder, with its links still as they were written.
    pub after: &'a Memory,
    pub set: &'a ChangeSet,
}

type Replacement = (Range<usize>, String);

/// A text whose links are to follow.
struct Site<'a, 'b> {
    text: &'a str,
    /// The file that it is in now.
    path: &'a str,
    /// How many of its lines are frontmatter.
    front: usize,
    /// Whether near misses are respelled too.
    repair: bool,
    anchors: &'a Anchors<'b>,
}

impl Relinker<'_> {
    /// The new folder with its notes relinked.
    pub fn notes(&self, changes: &mut Vec<Change>) -> Memory {
        let anchors = self.anchors();
        let relinked: Vec<(Arc<Note>, Vec<Change>)> =
            self.after.notes.par_iter().map(|(_, note)| self.note(note, &anchors)).collect();
        let (notes, relinks): (Vec<_>, Vec<_>) = relinked.into_iter().unzip();
        changes.extend(relinks.into_iter().flatten());
        self.after.with_files(notes.into_iter().chain(self.after.index.clone()))
    }

    fn anchors(&self) -> Anchors<'_> {
        Anchors::new(self.context.before, self.after, self.set)
    }

    fn note(&self, drafted: &Arc<Note>, anchors: &Anchors) -> (Arc<Note>, Vec<Change>) {
        let draft = self.set.drafts.get(&drafted.path);
        if draft.is_none() && self.context.protection.of(drafted).is_some() {
            return (drafted.clone(), Vec::new());
        }
        let lines: Vec<&Line> = draft.iter().flat_map(|draft| draft.lines()).collect();
        let origin = |line: usize| match draft {
            Some(_) => lines.get(line - 1)?.from.as_ref().map(|(from, number)| (from, *number)),
            None => Some((drafted, line)),
        };
        let copied_from = |line: usize| origin(line).filter(|(_, number)| *number > 0);
        let note = replaced(drafted, references::written_out(drafted, &lines));
        let repair = draft.is_some_and(|draft| draft.is_rebuilt);
        let site = Site { text: &note.text, path: &note.path, front: note.front.lines, repair, anchors };

        let own_anchors = if draft.is_some() { links_to_itself(&note) } else { Vec::new() };
        let links = note.links().iter().chain(&own_anchors);
        let links = links.filter(|link| !lines.get(link.line - 1).is_some_and(|line| line.is_final));
        let copied_targets: LazyCell<FxHashSet<&str>, _> = LazyCell::new(|| {
            let copied = note.links().iter().filter(|link| copied_from(link.line).is_some());
            copied.map(|link| link.target.as_str()).collect()
        });
        let (mut replacements, mut named) = (Vec::new(), FxHashSet::default());
        for link in links {
            // New text may keep a link to a note not yet written, but does not multiply it.
            if copied_from(link.line).is_none()
                && self.after.resolve(&note.path, link) == Target::Missing
                && self.context.before.resolve(&note.path, link) == Target::Missing
                && copied_targets.contains(link.target.as_str())
            {
                replacements.extend(plain(&note.text, link));
                continue;
            }
            let from = origin(link.line).map(|(from, _)| from.path.as_str());
            if !self.is_tail(link, from.unwrap_or(&note.path), &mut named) {
                replacements.extend(self.follow(&site, link, from));
            }
        }
        let new = replaced(&note, replacements);
        if Arc::ptr_eq(&new, drafted) {
            return (new, Vec::new());
        }
        let change = |line: usize| {
            let (from, number) = copied_from(line).filter(|_| new.line(line) != drafted.line(line))?;
            let change = Change::new(Effect::Relinked, "a link follows its text");
            Some(change.of(Quote::new(from, &(number..=number))).to(new.line(line)))
        };
        let changes = (1..=new.line_count()).filter_map(change).collect();
        (new, changes)
    }

    /// Text of the old index, for the new one. Near misses are repaired, since a near miss there opens nothing.
    pub fn index_text(&self, text: &str) -> String {
        let anchors = self.anchors();
        let line = |line: &str| {
            let site = Site { text: line, path: INDEX, front: 0, repair: true, anchors: &anchors };
            let (links, mut named) = (link::scan(line), FxHashSet::default());
            let links = links.iter().filter(|link| !self.is_tail(link, INDEX, &mut named));
            replace(line, links.flat_map(|link| self.follow(&site, link, Some(INDEX))).collect())
        };
        if text.starts_with("```") {
            text.to_owned()
        } else {
            text.split('\n').map(line).collect::<Vec<_>>().join("\n")
        }
    }

    /// The tail of a name that is partly CJK is no name of its own. The longest mention comes first, and `named` holds
    /// where those that name a note end.
    fn is_tail(&self, link: &Link, from: &str, named: &mut FxHashSet<usize>) -> bool {
        if link.kind != Kind::Mention {
            return false;
        }
        let is_tail = named.contains(&link.range.end);
        if self.context.before.resolve(from, link).path().is_some() {
            named.insert(link.range.end);
        }
        is_tail
    }

    /// `from` is the file that the link was written in, or `None` for new text.
    fn follow(&self, site: &Site, link: &Link, from: Option<&str>) -> Vec<Replacement> {
        let (is_new_text, from, now_in) = (from.is_none(), from.unwrap_or(site.path), site.path);
        let link = &*self.context.before.whole(from, link);
        let home_in = |note: &str| site.anchors.home(note, link.anchor(site.text)?);
        if link.target.is_empty() {
            let home = home_in(from).filter(|_| !is_new_text);
            return home.map_or(Vec::new(), |home| self.to_anchor(site, link, &home, home.path == now_in));
        }
        let was = self.context.before.resolve(from, link);
        let Some(old) = self.old_note(link, &was, from, now_in) else {
            let leads_nowhere = !matches!(was, Target::Ambiguous(_));
            return relocated(link, from, now_in).filter(|_| leads_nowhere).into_iter().collect();
        };
        // The index is about to get the name that Claude Code loads.
        let old = if self.context.before.index.as_ref().is_some_and(|index| index.path == old) { INDEX } else { old };
        let is = self.after.resolve(now_in, link);
        // A new note's name may loosely match an old note's, but new text that spells it out means the new one.
        let names_new_note = matches!(is, Target::Exact(new) if self.context.before.file(new).is_none());
        if is_new_text && names_new_note && !matches!(was, Target::Exact(_)) {
            return Vec::new();
        }
        let home = home_in(old);
        let to = home.as_ref().map_or_else(|| self.set.destination(old), |home| home.path);
        let is_right = is == Target::Exact(to) || (is == Target::Loose(to) && was == is && !site.repair);
        if let Some(home) = &home {
            return self.to_anchor(site, link, home, is_right);
        }
        let has_become_its_own = to == now_in && (old != from || from != now_in);
        if (has_become_its_own && can_be_plain(link)) || self.set.deleted.contains(to) {
            return plain(site.text, link).into_iter().collect();
        }
        (!is_right).then(|| respelled(self.after, now_in, link, to)).into_iter().collect()
    }

    /// Points `link` at `home`. `has_the_file` says whether it leads to the right file as it is.
    fn to_anchor(&self, site: &Site, link: &Link, home: &Home, has_the_file: bool) -> Vec<Replacement> {
        let file = (!has_the_file).then(|| match link.kind {
            Kind::Wiki | Kind::Markdown if home.path == site.path => (link.target_range.clone(), String::new()),
            _ => respelled(self.after, site.path, link, home.path),
        });
        let anchor = match &home.renamed {
            Some(name) if link.kind != Kind::Wiki => link.anchor.clone().map(|anchor| (anchor, name.clone())),
            // In frontmatter a Markdown link would be read as a list.
            Some(name) if site.front == 0 || link.line > site.front => {
                return vec![as_markdown(site.text, link, site.path, home.path, name)];
            }
            _ => None,
        };
        file.into_iter().chain(anchor).collect()
    }

    /// The note of the old folder whose text `link` is to follow.
    fn old_note<'a>(&'a self, link: &Link, was: &Target<'a>, from: &str, now_in: &str) -> Option<&'a str> {
        match was {
            Target::Exact(path) | Target::Loose(path) => Some(path),
            Target::Ambiguous(paths) => {
                let are_one = paths.iter().all(|path| self.set.destination(path) == self.set.destination(&paths[0]));
                (are_one || self.after.resolve(now_in, link) == Target::Missing).then(|| paths[0].as_str())
            }
            Target::Missing | Target::Elsewhere => {
                let is_rewritten = self.set.drafts.contains_key(now_in) || now_in == INDEX;
                let may_be_planned = is_rewritten
                    && link.setting != Setting::Command
                    && self.after.resolve(now_in, link).path().is_none();
                may_be_planned.then(|| self.context.planned_target(from, link)).flatten()
            }
        }
    }
}

/// The links of `note` that hold an anchor alone.
fn links_to_itself(note: &Note) -> Vec<Link> {
    let body_start = note.text.len() - note.body().len();
    let own = link::with_anchors(note.body()).into_iter().filter(|link| link.target.is_empty() && !link.is_code());
    own.map(|link| link.shifted(body_start)).map(|link| Link { line: note.line_at(link.range.start), ..link }).collect()
}

fn replaced(note: &Arc<Note>, replacements: Vec<Replacement>) -> Arc<Note> {
    if replacements.is_empty() { note.clone() } else { Arc::new(note.with_text(replace(&note.text, replacements))) }
}

/// Text of the new index, for a note of the new folder.
pub fn from_index(memory: &Memory, text: &str, note: &str) -> String {
    let replacement = |link: &Link| match memory.resolve(INDEX, link).path() {
        Some(to) if to == note => plain(text, link),
        Some(to) => (memory.resolve(note, link) != Target::Exact(to)).then(|| respelled(memory, note, link, to)),
        None => relocated(link, INDEX, note),
    };
    replace(text, link::scan(text).iter().filter_map(|link| replacement(&memory.whole(INDEX, link))).collect())
}

/// `note` with each link leading to the file of `memory` that `home` names for it, if it names one.
pub fn retargeted<'h>(note: &Arc<Note>, memory: &Memory, home: impl Fn(&Link) -> Option<&'h str>) -> Arc<Note> {
    let mut named = FxHashSet::default();
    let replacement = |link: &Link| {
        // The tail of a name that is partly CJK is no name of its own.
        let to = home(link).filter(|_| named.insert(link.range.end))?;
        (memory.resolve(&note.path, link).path() != Some(to))
            .then(|| respelled(memory, &note.path, &memory.whole(&note.path, link), to))
    };
    replaced(note, note.links().iter().filter_map(replacement).collect())
}

/// Of two replacements that overlap, the outer one wins.
fn replace(text: &str, mut replacements: Vec<Replacement>) -> String {
    replacements.sort_by_key(|(range, _)| (range.start, usize::MAX - range.end));
    let (mut new, mut at) = (String::new(), 0);
    for (range, replacement) in replacements {
        if range.start >= at {
            new.extend([&text[at..range.start], &replacement]);
            at = range.end;
        }
    }
    new + &text[at..]
}
