//! Which notes of the other folder ours has already, as they are or as a join and a rewrite have left them.

use std::collections::{BTreeMap, BTreeSet};

use super::names::family;
use crate::memory::frontmatter::MERGED_FROM;
use crate::memory::link::{Kind, Link};
use crate::memory::{Memory, Note, Target, loose_key, path};
use crate::text::nfc;

/// Earlier releases put the words of a shortened entry at the end of its note, after this.
const FROM_THE_INDEX: &str = "From the index";

pub struct Twins<'a> {
    ours: &'a Memory,
    theirs: &'a Memory,
    /// Our notes by the [`family`] of their path, and of their name.
    by_path: BTreeMap<String, Vec<&'a Note>>,
    by_name: BTreeMap<String, Vec<&'a Note>>,
    /// Our notes by the [`merge_key`] of each note that was merged into them.
    by_source: BTreeMap<String, Vec<&'a Note>>,
}

fn merge_key(name: &str) -> String {
    family(&loose_key(name))
}

/// The lines of `note`, without its name and the targets of its links, which a join may change.
fn skeleton(note: &Note) -> Vec<String> {
    let (mut text, mut done) = (String::new(), 0);
    for link in whole_links(note) {
        text += note.text.get(done..link.target_range.start).unwrap_or_default();
        done = done.max(link.target_range.end);
    }
    text += &note.text[done..];
    let is_name = |number: &usize| note.front.field("name").is_some_and(|name| name.lines.contains(number));
    let lines = text.trim_end().lines().zip(1..).filter(|(_, number)| !is_name(number));
    lines.map(|(line, _)| nfc(line.trim_end()).into_owned()).collect()
}

/// The links of `note`, but for the tails of a name, which are links only if the whole name is none.
fn whole_links(note: &Note) -> Vec<&Link> {
    let mut links: Vec<&Link> = note.links().iter().collect();
    links.sort_by_key(|link| (link.target_range.end, link.target_range.start));
    links.dedup_by_key(|link| link.target_range.end);
    links
}

impl<'a> Twins<'a> {
    pub fn new(ours: &'a Memory, theirs: &'a Memory) -> Self {
        let [by_path, by_name, by_source] = Default::default();
        let mut twins = Self { ours, theirs, by_path, by_name, by_source };
        for note in ours.notes.values().map(AsRef::as_ref) {
            twins.by_path.entry(family(&note.path)).or_default().push(note);
            if let Some(name) = note.name() {
                twins.by_name.entry(family(name)).or_default().push(note);
            }
            for source in note.front.field(MERGED_FROM).and_then(|field| field.items()).unwrap_or_default() {
                twins.by_source.entry(merge_key(&source)).or_default().push(note);
            }
        }
        twins
    }

    /// The path of our note that makes their `note` needless.
    pub fn of(&self, note: &Note) -> Option<&'a str> {
        let same = self.namesakes(note).find(|own| self.are_same(own, note));
        same.or_else(|| self.mergers(note).find(|own| holds(own, note))).map(|own| own.path.as_str())
    }

    /// Our note that their `note` has become, if a join took it earlier.
    pub fn successor(&self, note: &Note) -> Option<&'a str> {
        // `a-joined.md` is theirs, if there is one beside our own `a.md`.
        let namesake = self.namesakes(note).max_by_key(|own| own.path.len());
        self.mergers(note).next().or(namesake).map(|own| own.path.as_str())
    }

    /// A file's name may be all that says what a note is about, so the same text under another name is no twin.
    fn namesakes(&self, note: &Note) -> impl Iterator<Item = &'a Note> {
        let by_name = note.name().and_then(|name| self.by_name.get(&family(name))).into_iter().flatten().copied();
        let is_retired = note.is_retired();
        let by_name = by_name.filter(move |own| own.is_retired() == is_retired);
        self.by_path.get(&family(&note.path)).into_iter().flatten().copied().chain(by_name)
    }

    fn mergers(&self, note: &Note) -> impl Iterator<Item = &'a Note> {
        let keys: Vec<String> = [note.path.as_str()].into_iter().chain(note.name()).map(merge_key).collect();
        keys.into_iter().filter_map(|key| self.by_source.get(&key)).flatten().copied()
    }

    fn are_same(&self, own: &Note, other: &Note) -> bool {
        let lines = skeleton(own);
        let is_from_index = |line: &String| line.is_empty() || line.starts_with(FROM_THE_INDEX);
        let says_the_same = lines.strip_prefix(&skeleton(other)[..]).is_some_and(|rest| rest.iter().all(is_from_index));
        if own.name().map(family) != other.name().map(family) || !says_the_same {
            return false;
        }
        let is_beside = family(path::parent(&own.path)) == family(path::parent(&other.path));
        let lead_alike = |(our, their): (&&Link, &&Link)| {
            let is_as_written = our.target == their.target && (is_beside || our.kind != Kind::Markdown);
            let target = self.ours.resolve(&own.path, our);
            let is_repaired =
                is_beside && target.path().is_some() && self.ours.resolve(&own.path, their).path() == target.path();
            is_as_written || is_repaired || self.are_one(target, self.theirs.resolve(&other.path, their))
        };
        let (our_links, their_links) = (whole_links(own), whole_links(other));
        our_links.len() >= their_links.len() && our_links.iter().zip(&their_links).all(lead_alike)
    }

    /// Whether our file is their file, by its name.
    fn are_one(&self, our: Target, their: Target) -> bool {
        let Some((our, their)) = our.path().zip(their.path()) else { return false };
        match self.theirs.notes.get(their) {
            Some(note) => self.namesakes(note).chain(self.mergers(note)).any(|own| own.path == our),
            None => our.split(['.', '/']).map(family).eq(their.split(['.', '/']).map(family)),
        }
    }
}

/// Whether every line of the body of `source` stands in `merged`.
fn holds(merged: &Note, source: &Note) -> bool {
    let lines: BTreeSet<&str> = merged.body().lines().map(str::trim).collect();
    source.body().lines().map(str::trim).all(|line| line.is_empty() || lines.contains(line))
}
