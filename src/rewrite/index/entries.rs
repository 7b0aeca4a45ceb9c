//! Keeps the entries of a list in step with their notes: after the operations, and for notes that have none.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::{Block, Section, Tree};
use crate::memory::index::{self, Form, Role};
use crate::memory::limit::Limit;
use crate::memory::link::{self, Kind};
use crate::memory::{Memory, Note, Target, path, signpost};
use crate::rewrite::changeset::ChangeSet;
use crate::rewrite::context::Context;
use crate::rewrite::draft::{self, Draft, Line, Origin, join};
use crate::rewrite::links;
use crate::rewrite::outcome::Change;
use crate::rewrite::reasons::Reason;
use crate::rewrite::stale::Stale;
use crate::text::{splice, squash};

/// A description is taken whole or not at all, since its end may be the condition of its start. This is twice what
/// Claude Code asks of a line.
const LONGEST_HOOK: usize = 300;
const LONGEST_TITLE: usize = 120;

/// What a pass over the index may do.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Only what is `safe`: nothing takes a word out of the loaded index.
    Safe,
    Full,
}

pub struct Entries<'a> {
    pub context: &'a Context<'a>,
    pub set: &'a ChangeSet,
    /// The new folder so far, with its links right.
    pub after: &'a Memory,
    /// By old note, for those that were corrected.
    stale: BTreeMap<&'a str, Stale>,
    /// The live drafts that have text of each old note.
    parts: BTreeMap<&'a str, Vec<&'a Draft>>,
}

pub fn replaced(reason: Reason, old: &Block, new: &Block) -> Change {
    Change::new(reason).of(draft::quote(&old.lines)).to(new.text())
}

pub fn removed(reason: Reason, old: &Block) -> Change {
    Change::new(reason).of(draft::quote(&[&old.lines[..], &old.nested].concat()))
}

impl<'a> Entries<'a> {
    pub fn new(context: &'a Context<'a>, set: &'a ChangeSet, after: &'a Memory) -> Self {
        let mut parts: BTreeMap<&str, Vec<&Draft>> = BTreeMap::new();
        let is_live = |draft: &&Draft| after.notes.get(&draft.path).is_some_and(|note| !note.is_retired());
        for draft in set.drafts.values().filter(is_live) {
            draft.sources.iter().for_each(|source| parts.entry(source).or_default().push(draft));
        }
        let mut changes: BTreeMap<&str, Vec<&Change>> = BTreeMap::new();
        for (old, change) in set.changes.iter().filter_map(|change| Some((change.old.as_ref()?, change))) {
            changes.entry(&old.file).or_default().push(change);
        }
        let live_text = |source: &str| match parts.get(source) {
            Some(parts) => parts.iter().map(|part| join(&part.body)).collect(),
            None => after.notes.get(source).map_or(String::new(), |note| note.body().to_owned()),
        };
        let stale = changes.into_iter().map(|(note, own)| (note, Stale::after(own, &live_text(note)))).collect();
        Self { context, set, after, stale, parts }
    }

    /// Whether `words` repeat what was overruled in `note`, or in a note that it was made from.
    pub fn is_stale(&self, note: &Note, words: &str) -> bool {
        let sources = self.set.drafts.get(&note.path).into_iter().flat_map(|draft| &draft.sources);
        sources.filter_map(|source| self.stale.get(source.as_str())).any(|stale| stale.is_in(words))
    }

    /// Whether `list` may get entries.
    pub fn is_open(&self, list: &Note) -> bool {
        !list.is_retired() && self.context.protection.of(list).is_none()
    }

    /// A note's title, and its description for a hook. Its body never gives one.
    pub fn own_words(&self, note: &Note) -> (String, String) {
        // What an excluded note says must not reach the index, which is sent.
        if self.context.protection.excludes(&note.path) {
            return Default::default();
        }
        let fit = |words: &str, most: usize| {
            let words = squash(&link::unlinked(words));
            let is_fit = words.chars().count() <= most && !self.context.secrets.are_in(&words);
            if is_fit && !self.is_stale(note, &words) { words } else { String::new() }
        };
        (fit(&note.title(), LONGEST_TITLE), fit(note.description(), LONGEST_HOOK))
    }

    pub fn new_entry(&self, from: &str, form: &Form, note: &Note) -> Block {
        let (title, hook) = self.own_words(note);
        Block::for_note(self.after, from, form, &note.path, (&title, &hook))
    }

    /// Whether it leads to the list of the archive, which may be yet to be written.
    pub fn leads_to_archive(&self, block: &Block) -> bool {
        let is_list = |path| self.after.notes.get(path).map(|note| signpost::is_list(note));
        block.note().is_some_and(|path| is_list(path).unwrap_or(path.contains('/')))
    }

    /// The note of the old folder that `block` was the entry of.
    fn source_of(&self, block: &Block) -> Option<String> {
        block.note()?;
        let (list, lines) = block.lines[0].place().filter(|_| block.row.is_none())?;
        index::entry(self.context.before, &list.path, list.line(*lines.start()))?.note
    }

    /// An entry goes with its note, loses words that were overruled, and is one with those that its note was merged with.
    /// A new part of a split note is listed after it, unless the plan has `placed` it.
    pub fn follow(&self, tree: &mut Tree, placed: &mut BTreeSet<String>, changes: &mut Vec<Change>) {
        let (from, recorded) = (tree.path().to_owned(), changes.len());
        let mut histories: BTreeSet<&str> = self.set.put_away.iter().map(|old| self.set.destination(old)).collect();
        histories.retain(|now| self.after.notes.get(*now).is_some_and(|note| note.is_retired()));
        tree.root.visit(&mut |section| {
            section.blocks.iter_mut().for_each(|block| block.source = self.source_of(block));
            let is_put_away = |block: &mut Block| match &block.source {
                Some(source) => self.set.put_away.contains(source),
                // A name in a row, which by now leads to where its note went.
                None => block.note().is_some_and(|now| histories.contains(now)),
            };
            changes.extend(section.extract(is_put_away).iter().map(|old| removed(Reason::EntryPutAway, old)));
            changes.extend(section.blocks.iter_mut().filter_map(|block| self.refresh(&from, block)));
            self.list_parts(&from, section, placed, changes);
            self.join_merged(&from, section, changes);
        });
        tree.is_rearranged |= changes.len() > recorded;
        tree.root.prune();
    }

    fn refresh(&self, from: &str, block: &mut Block) -> Option<Change> {
        let (entry, stale) = (block.entry()?.clone(), self.stale.get(block.source.as_deref()?)?);
        let note = self.after.notes.get(block.note()?)?;
        let is_stale = |words: &str| !path::is_markdown(words) && stale.is_in(words);
        let label = [&entry.hook, &entry.title].into_iter().find(|words| is_stale(words))?;
        let (title, hook) = self.own_words(note);
        let fresh = |old: &str, own| [old.to_owned(), own].into_iter().find(|new| !is_stale(new)).unwrap_or_default();
        let (title, hook) = (fresh(&entry.title, title), fresh(&entry.hook, hook));
        let new = Block::for_note(self.after, from, &entry.form, &note.path, (&title, &hook));
        let change = stale.explain(label, replaced(Reason::Stale, block, &new));
        block.reword(new);
        Some(change)
    }

    fn list_parts(&self, from: &str, section: &mut Section, placed: &mut BTreeSet<String>, changes: &mut Vec<Change>) {
        for at in (0..section.blocks.len()).rev() {
            let Block { source: Some(source), role: Role::Entry(entry), .. } = section.blocks[at].clone() else {
                continue;
            };
            let is_home = |part: &Draft| part.sources.iter().any(|source| self.set.destination(source) == part.path);
            let indent = section.blocks[at].indent();
            let end = at + 1 + section.blocks[at + 1..].iter().take_while(|block| block.indent() > indent).count();
            let parts = self.parts.get(source.as_str()).into_iter().flatten().rev();
            for part in parts.filter(|part| part.is_rebuilt && !is_home(part) && placed.insert(part.path.clone())) {
                let mut new = self.new_entry(from, &entry.form, &self.after.notes[&part.path]);
                new.lines[0].text.insert_str(0, &section.blocks[at].lines[0].text[..indent]);
                changes.push(Change::new(Reason::NewEntry).to(new.text()));
                section.blocks.insert(end, new);
            }
        }
    }

    /// Entries of one list whose notes became one. Each hook stays whole, after its own title.
    fn join_merged(&self, from: &str, section: &mut Section, changes: &mut Vec<Change>) {
        let (mut first, mut joined) = (BTreeMap::<String, usize>::new(), BTreeSet::new());
        for at in 0..section.blocks.len() {
            let block = section.blocks[at].clone();
            if block.role == Role::Text {
                first.clear();
            }
            let Some((note, entry)) = block.note().zip(block.entry()).filter(|_| block.source.is_some()) else {
                continue;
            };
            let place = *first.entry(note.to_owned()).or_insert(at);
            let target = &mut section.blocks[place];
            let Some(own) =
                target.entry().filter(|_| target.source != block.source && target.indent() == block.indent())
            else {
                continue;
            };
            let is_new = |words: &&str| {
                !words.is_empty() && !path::is_markdown(words) && ![own.title.as_str(), &own.hook].contains(words)
            };
            let more = [entry.title.as_str(), &entry.hook].into_iter().filter(is_new).collect::<Vec<_>>().join(": ");
            if !more.is_empty() {
                let hook =
                    if own.hook.is_empty() { more } else { format!("{}; {more}", own.hook.trim_end_matches('.')) };
                let new = Block::for_note(self.after, from, &own.form, note, (&own.title, &hook));
                changes.push(replaced(Reason::EntriesJoined, target, &new));
                target.reword(new);
            }
            changes.push(replaced(Reason::EntriesJoined, &block, target));
            target.above.extend(block.above);
            target.nested.extend(block.nested);
            joined.insert(at);
        }
        section.extract_at(&joined);
    }

    /// Respells near misses, since one in the index opens nothing. With full reach a dead link becomes its words.
    pub fn mend_links(&self, tree: &mut Tree, reach: Reach, changes: &mut Vec<Change>) {
        let from = tree.path().to_owned();
        tree.root.visit(&mut |section| {
            changes.extend(section.heading.last_mut().and_then(|line| self.mend(&from, line, reach)));
            let is_open = |block: &&mut Block| {
                block.role != Role::Hidden && !block.is_fixed() && !block.lines[0].text.trim_start().starts_with("```")
            };
            for block in section.blocks.iter_mut().filter(is_open) {
                let count = changes.len();
                changes.extend(
                    block.lines.iter_mut().chain(&mut block.nested).filter_map(|line| self.mend(&from, line, reach)),
                );
                if changes.len() > count && block.entry().is_some() {
                    block.role = index::entry(self.after, &from, &block.text()).map_or(Role::Text, Role::Entry);
                }
            }
        });
    }

    fn mend(&self, from: &str, line: &mut Line, reach: Reach) -> Option<Change> {
        let (mut replacements, mut has_dead) = (Vec::new(), false);
        let is_entry = || index::entry(self.after, from, &line.text).is_some_and(|entry| entry.note.is_none());
        for link in link::scan(&line.text) {
            match self.after.resolve(from, &link) {
                Target::Loose(to) if reach == Reach::Full || self.after.is_misspelling(from, &link, to) => {
                    replacements.push(links::respelled(self.after, from, &link, to));
                }
                Target::Missing if reach == Reach::Full && (link.kind == Kind::Markdown || is_entry()) => {
                    replacements.extend(links::plain(&line.text, &link));
                    has_dead = true;
                }
                _ => {}
            }
        }
        let text = Some(splice(&line.text, replacements)).filter(|text| *text != line.text)?;
        let reason = if has_dead { Reason::DeadLink } else { Reason::Respelled };
        let change = Change::new(reason).of(draft::quote(std::slice::from_ref(line))).to(&text);
        if let Some((note, lines)) = line.place().filter(|_| has_dead) {
            line.origin = Origin::Edited { note: note.clone(), lines };
        }
        line.text = text;
        Some(change)
    }

    /// The live notes that nothing leads to from `index`. `lists` stand in for those of the new folder. A note that such a
    /// note lists is reached through that one, and is left out.
    pub fn unreachable(&self, index: &Note, lists: &[Note]) -> Vec<&'a Note> {
        let after = self.after;
        let loaded = Limit { lines: index.text.len(), units: 2 * index.text.len() }.load_file(index).shown;
        let links = index.links().iter().filter(|link| loaded.binary_search(&link.line).is_ok());
        let reached = self.reach(links.filter_map(|link| after.resolve(&index.path, link).path()).collect(), lists);
        let mut lost: Vec<&Note> = after.listable().filter(|note| !reached.contains(note.path.as_str())).collect();
        let items = lost.iter().filter(|note| index::is_list(after, note)).flat_map(|list| index::parse(after, list));
        let listed: BTreeSet<String> = items.filter_map(|item| item.note().map(str::to_owned)).collect();
        let unlisted = lost.iter().map(|note| note.path.as_str()).filter(|path| !listed.contains(*path));
        let behind = self.reach(unlisted.collect(), lists);
        lost.retain(|note| !listed.contains(&note.path) || !behind.contains(note.path.as_str()));
        lost
    }

    /// Nobody looks for a live note by way of a retired one.
    fn reach(&self, mut open: Vec<&'a str>, lists: &[Note]) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::new();
        while let Some(path) = open.pop() {
            if let Some(note) = self.after.notes.get(path).filter(|note| !note.is_retired() && reached.insert(path)) {
                let file = lists.iter().find(|list| list.path == path).unwrap_or(note);
                open.extend(file.links().iter().filter_map(|link| self.after.resolve(path, link).path()));
            }
        }
        reached
    }
}

/// Removes the second copy of an entry under the same heading and lead-in.
pub fn remove_repeats(tree: &mut Tree, changes: &mut Vec<Change>) {
    let recorded = changes.len();
    tree.root.visit(&mut |section| {
        let (mut seen, mut repeats) = (BTreeSet::new(), BTreeSet::new());
        for (at, block) in section.blocks.iter().enumerate() {
            let is_alone = block.indent() == 0
                && block.nested.is_empty()
                && block.above.is_empty()
                && section.blocks.get(at + 1).is_none_or(|next| next.role == Role::Blank || next.indent() == 0);
            let text = block.text();
            // A numbered step may come again.
            let is_step = text.starts_with(|c: char| c.is_ascii_digit());
            let is_lead_in = !text.starts_with(['-', '*', '+', ' ']) || text.ends_with(':') || text.starts_with("**");
            if block.role == Role::Text && is_lead_in {
                seen.clear();
            } else if block.entry().is_some() && is_alone && !is_step && !seen.insert(squash(&text)) {
                repeats.insert(at);
            }
        }
        changes.extend(section.extract_at(&repeats).iter().map(|old| removed(Reason::RepeatedEntry, old)));
    });
    tree.is_rearranged |= changes.len() > recorded;
}
