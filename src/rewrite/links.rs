//! Points every reference at where its text went.
//!
//! Each link is resolved in the old folder, from the note that it was written in. If, as written, it no longer leads
//! to that text in the new folder, it is respelled. So a new name that would capture an old link is handled too.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::changeset::ChangeSet;
use super::context::Context;
use super::draft::Line;
use super::outcome::{Change, Effect, Quote};
use crate::memory::link::{self, Kind, Link};
use crate::memory::{INDEX, Memory, Note, Target, path};
use crate::text::is_cjk;

pub struct Relinker<'a> {
    pub context: &'a Context<'a>,
    /// The new folder, with its links still as they were written.
    pub after: &'a Memory,
    pub set: &'a ChangeSet,
}

type Replacement = (Range<usize>, String);

impl Relinker<'_> {
    /// The new folder with its notes relinked.
    pub fn notes(&self, changes: &mut Vec<Change>) -> Memory {
        let relinked: Vec<(Arc<Note>, Vec<Change>)> =
            self.after.notes.par_iter().map(|(_, note)| self.note(note)).collect();
        let (notes, relinks): (Vec<_>, Vec<_>) = relinked.into_iter().unzip();
        changes.extend(relinks.into_iter().flatten());
        self.after.with_files(notes.into_iter().chain(self.after.index.clone()))
    }

    fn note(&self, note: &Arc<Note>) -> (Arc<Note>, Vec<Change>) {
        let draft = self.set.drafts.get(&note.path);
        if draft.is_none() && self.context.protection.of(note).is_some() {
            return (note.clone(), Vec::new());
        }
        let lines: Vec<&Line> = draft.iter().flat_map(|draft| draft.lines()).collect();
        let origin = |line: usize| match draft {
            Some(_) => lines.get(line - 1).and_then(|line| line.from.clone()),
            None => Some((note.clone(), line)),
        };
        let repair = draft.is_some_and(|draft| draft.is_rebuilt);
        let (mut replacements, mut changed_lines) = (Vec::new(), Vec::new());
        for link in note.links().iter().filter(|link| !lines.get(link.line - 1).is_some_and(|line| line.is_final)) {
            let from = origin(link.line);
            // New text may keep a link to a note not yet written, but does not multiply it.
            let is_copied = |line: usize| origin(line).is_some_and(|(_, number)| number > 0);
            let is_repeat = || note.links().iter().any(|other| other.target == link.target && is_copied(other.line));
            if !is_copied(link.line)
                && self.after.resolve(&note.path, link) == Target::Missing
                && self.context.before.resolve(&note.path, link) == Target::Missing
                && is_repeat()
            {
                replacements.extend(plain(&note.text, link));
                continue;
            }
            if let Some(replacement) = self.replacement(
                &note.text,
                link,
                from.as_ref().map(|(from, _)| from.path.as_str()),
                &note.path,
                repair,
            ) {
                replacements.push(replacement);
                changed_lines.push(link.line);
            }
        }
        if replacements.is_empty() {
            return (note.clone(), Vec::new());
        }
        let new = note.with_text(replace(&note.text, replacements));
        changed_lines.dedup();
        let change = |line: usize| {
            let (from, number) = origin(line).filter(|(_, number)| *number > 0)?;
            Some(
                Change::new(Effect::Relinked, "a link follows its text")
                    .of(Quote::new(&from, &(number..=number)))
                    .to(new.line(line)),
            )
        };
        let changes = changed_lines.into_iter().filter_map(change).collect();
        (Arc::new(new), changes)
    }

    /// Text of the old index, for the new one. Near misses are repaired, since a near miss there opens nothing.
    pub fn index_text(&self, text: &str) -> String {
        let line = |line: &str| {
            let links = link::scan(line);
            replace(
                line,
                links.iter().filter_map(|link| self.replacement(line, link, Some(INDEX), INDEX, true)).collect(),
            )
        };
        if text.starts_with("```") {
            text.to_owned()
        } else {
            text.split('\n').map(line).collect::<Vec<_>>().join("\n")
        }
    }

    /// `from` is the file that the link was written in, or `None` for new text.
    fn replacement(
        &self,
        text: &str,
        link: &Link,
        from: Option<&str>,
        now_in: &str,
        repair: bool,
    ) -> Option<Replacement> {
        let (is_new_text, from) = (from.is_none(), from.unwrap_or(now_in));
        let was = self.context.before.resolve(from, link);
        // The tail of a name that is partly CJK is no name of its own.
        let is_tail = |other: &Link| {
            other.range.end == link.range.end
                && other.range.start < link.range.start
                && self.context.before.resolve(from, other).path().is_some()
        };
        if link.kind == Kind::Mention
            && text[..link.range.start].ends_with(is_cjk)
            && link::scan(text).iter().any(is_tail)
        {
            return None;
        }
        let old = match &was {
            Target::Exact(path) | Target::Loose(path) => *path,
            Target::Ambiguous(paths)
                if paths.iter().all(|path| self.set.destination(path) == self.set.destination(&paths[0])) =>
            {
                &paths[0]
            }
            Target::Ambiguous(paths) if self.after.resolve(now_in, link) == Target::Missing => &paths[0],
            Target::Ambiguous(_) => return None,
            _ => match self
                .context
                .planned_target(from, link)
                .filter(|_| self.after.resolve(now_in, link).path().is_none())
            {
                Some(source) if self.set.drafts.contains_key(now_in) || now_in == INDEX => source,
                _ => return relocated(link, from, now_in),
            },
        };
        // A new note's name may loosely match an old note's, but new text that spells it out means the new one.
        let names_new_note =
            matches!(self.after.resolve(now_in, link), Target::Exact(new) if self.context.before.file(new).is_none());
        if is_new_text && names_new_note && !matches!(was, Target::Exact(_)) {
            return None;
        }
        let by_anchor = link.anchor(text).and_then(|anchor| self.set.holder_of(old, anchor));
        let to = by_anchor.unwrap_or_else(|| self.set.destination(old));
        if (to == now_in && (old != from || from != now_in) && !link.is_definition()) || self.set.deleted.contains(to) {
            return plain(text, link);
        }
        let is = self.after.resolve(now_in, link);
        let is_right = is == Target::Exact(to) || (is == Target::Loose(to) && was == is && !repair);
        (!is_right).then(|| respelled(self.after, now_in, link, to))
    }
}

/// Text of the new index, for a note of the new folder.
pub fn from_index(memory: &Memory, text: &str, note: &str) -> String {
    let replacement = |link: &Link| match memory.resolve(INDEX, link).path() {
        Some(to) if to == note => plain(text, link),
        Some(to) => (memory.resolve(note, link) != Target::Exact(to)).then(|| respelled(memory, note, link, to)),
        None => relocated(link, INDEX, note),
    };
    replace(text, link::scan(text).iter().filter_map(replacement).collect())
}

/// A bare mention cannot hold a space, so it becomes a link where the new name has one.
fn respelled(memory: &Memory, from: &str, link: &Link, to: &str) -> Replacement {
    let spelling = memory.spell(from, link, to);
    let is_lost =
        link.kind == Kind::Mention && link::scan(&spelling).first().is_none_or(|mention| mention.target != spelling);
    (
        link.target_range.clone(),
        if is_lost { format!("[{}]({})", path::stem(to), link::destination(&spelling)) } else { spelling },
    )
}

/// A relative link to something that is no note, seen from another folder.
fn relocated(link: &Link, from: &str, now_in: &str) -> Option<Replacement> {
    let moves = link.kind == Kind::Markdown
        && !link.tentative
        && path::parent(from) != path::parent(now_in)
        && !link.target.starts_with(['/', '~']);
    moves.then(|| {
        (link.target_range.clone(), link::destination(&path::relative(now_in, &path::join(from, &link.target))))
    })
}

/// A link to its own note becomes its label, or its name.
fn plain(text: &str, link: &Link) -> Option<Replacement> {
    (link.kind != Kind::Value).then(|| (link.range.clone(), path::without_extension(link.words(text)).to_owned()))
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
