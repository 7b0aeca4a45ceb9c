//! A memory folder as a value: notes, the index, and the names of everything else in it.

pub mod copies;
mod encoding;
pub mod frontmatter;
pub mod index;
pub mod limit;
mod lineage;
pub mod link;
mod merge;
mod note;
pub mod path;
pub mod protection;
pub mod recall;
mod resolve;
pub mod retired;
pub mod signpost;
pub mod stamp;
mod sync_copies;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use encoding::{Encoding, decode};
use limit::Limit;
use link::{Kind, Link, Place};
pub use note::{Note, TYPES};
use resolve::Resolver;
pub use resolve::{Target, loose_key, spelling_key};

/// Counted from 1, frontmatter included.
pub type Lines = RangeInclusive<usize>;

/// "7", or "7-9"
pub fn numbers(lines: &Lines) -> String {
    if lines.start() < lines.end() { format!("{}-{}", lines.start(), lines.end()) } else { lines.start().to_string() }
}

pub const INDEX: &str = "MEMORY.md";

/// Why something in the folder is carried over as it is, and never sent to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carried {
    Folder,
    NotANote,
    Symlink,
    TooLarge,
    NotText,
    OddName,
    Special,
}

impl Carried {
    /// Worded for the things that a user would expect to be read.
    pub fn notice(self) -> Option<&'static str> {
        match self {
            Self::Folder | Self::NotANote => None,
            Self::Symlink => Some("is a symlink, so it is carried over unread"),
            Self::TooLarge => Some("is over 8 MiB, so it is carried over unread; split it to have it read"),
            Self::NotText => {
                Some("is not UTF-8 or UTF-16 text, so it is carried over unread; save it as UTF-8 to have it read")
            }
            Self::OddName => {
                Some("has a name that is not plain UTF-8, so it is carried over unread; rename it to have it read")
            }
            Self::Special => Some("is a pipe, socket or device, so it is neither read nor copied"),
        }
    }
}

#[derive(Default)]
pub struct Memory {
    /// By path as spelled on disk. The index is not one of them.
    pub notes: BTreeMap<String, Arc<Note>>,
    pub index: Option<Arc<Note>>,
    pub carried: BTreeMap<String, Carried>,
    /// The lines with links of each carried `.md` file, since those links must not break either.
    pub unread: Vec<Arc<Note>>,
    /// The files that git ignores while it sees others. They are left alone, and nothing is made from them.
    pub ignored: BTreeSet<String>,
    pub place: Place,
    resolver: OnceLock<Resolver>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    /// Retired ones included, as in `bytes`, which counts the index too.
    pub notes: usize,
    pub bytes: usize,
    #[serde(default)]
    pub live_notes: usize,
    #[serde(default)]
    pub live_bytes: usize,
    /// The whole file, where `index` measures only what counts towards the load limit.
    #[serde(default)]
    pub index_file_bytes: usize,
    /// This and the three counts of reach are of live notes.
    #[serde(default)]
    pub cut_by_recall: usize,
    pub index: limit::Size,
    pub listed_directly: usize,
    pub behind_a_hop: usize,
    pub unreachable: usize,
    /// In the index and the live notes.
    pub dangling_links: usize,
}

impl Stats {
    pub fn retired_notes(&self) -> usize {
        self.notes - self.live_notes
    }

    /// With the index, so that text which moves from there into a note is not taken for growth.
    pub fn all_live_bytes(&self) -> usize {
        self.live_bytes + self.index_file_bytes
    }
}

impl Memory {
    /// The index is the top-level `MEMORY.md`, in another letter case if need be.
    pub fn new(notes: impl IntoIterator<Item = Arc<Note>>, carried: BTreeMap<String, Carried>) -> Self {
        let mut notes: BTreeMap<String, Arc<Note>> = notes.into_iter().map(|note| (note.path.clone(), note)).collect();
        let name = notes.keys().find(|path| path.eq_ignore_ascii_case(INDEX)).cloned();
        let index = notes.remove(INDEX).or_else(|| notes.remove(&name?));
        sync_copies::mark(&mut notes);
        Self { notes, index, carried, ..Self::default() }
    }

    /// The same folder with other notes and another index.
    pub fn with_files(&self, files: impl IntoIterator<Item = Arc<Note>>) -> Self {
        let (unread, ignored, place) = (self.unread.clone(), self.ignored.clone(), self.place.clone());
        Self { unread, ignored, place, ..Self::new(files, self.carried.clone()) }
    }

    /// The notes and the index.
    pub fn files(&self) -> impl Iterator<Item = &Arc<Note>> {
        self.notes.values().chain(&self.index)
    }

    /// The notes that are not retired.
    pub fn live(&self) -> impl Iterator<Item = &Note> {
        self.notes.values().map(AsRef::as_ref).filter(|note| !note.is_retired())
    }

    /// The live notes that the index may name, and so must lead to.
    pub fn listable(&self) -> impl Iterator<Item = &Note> {
        self.live().filter(|note| !self.ignored.contains(&note.path))
    }

    pub fn file(&self, path: &str) -> Option<&Arc<Note>> {
        self.notes.get(path).or(self.index.as_ref().filter(|index| index.path == path))
    }

    /// The paths of the files that are not the same, byte for byte, in `other`.
    pub fn differing<'m>(&'m self, other: &'m Self) -> BTreeSet<&'m str> {
        let bytes = |memory: &'m Self, path: &str| memory.file(path).map(|note| note.bytes());
        let paths = self.files().chain(other.files()).map(|note| note.path.as_str());
        paths.filter(|path| bytes(self, path) != bytes(other, path)).collect()
    }

    /// The note or index that a plan or a user names, in any Unicode form.
    pub fn find(&self, path: &str) -> Option<&Arc<Note>> {
        let path = path::trimmed(path);
        self.file(path).or_else(|| self.file(self.resolver().on_disk(path)?))
    }

    /// One digest of all notes and the index.
    pub fn fingerprint(&self) -> String {
        crate::text::digest(self.files().flat_map(|note| [note.path.clone(), note.digest()]).collect::<String>())
    }

    fn resolver(&self) -> &Resolver {
        self.resolver.get_or_init(|| Resolver::new(self))
    }

    /// Where `link`, standing in the file `from`, leads.
    pub fn resolve(&self, from: &str, link: &Link) -> Target<'_> {
        self.resolver().resolve(from, link)
    }

    /// A mention is found by its last word. This is all of it, where a note's name has spaces.
    pub fn whole<'l>(&self, from: &str, link: &'l Link) -> Cow<'l, Link> {
        self.resolver().widened(from, link).map_or(Cow::Borrowed(link), Cow::Owned)
    }

    /// How to write the target of `link`, standing in `from`, so that it leads exactly to `to` and keeps its style.
    pub fn spell(&self, from: &str, link: &Link, to: &str) -> String {
        let relative = path::relative(from, to);
        let by_name =
            self.file(to).and_then(|note| note.name()).filter(|name| !name.contains([' ', '|', '#', '[', ']']));
        let (bare, stem) = (path::without_extension(&relative), path::stem(to));
        let choices: Vec<String> = match link.kind {
            Kind::Markdown => return link.destination(&relative),
            Kind::Mention => match self.place.split(from, &link.target) {
                Some((folder, _)) if folder.ends_with('\\') => vec![format!("{folder}{}", to.replace('/', "\\"))],
                Some((folder, _)) => vec![format!("{folder}{to}")],
                None => vec![relative.clone()],
            },
            _ if path::is_markdown(&link.target) => vec![format!("{stem}.md")],
            // Claude Code links by name.
            _ => [by_name, Some(stem), Some(bare)].into_iter().flatten().map(Into::into).collect(),
        };
        let leads = |choice: &String| self.resolve(from, &Link::new(link.kind, choice, 0..0)) == Target::Exact(to);
        let is_alike = |choice: &String| resolve::spelling_key(choice) == resolve::spelling_key(&link.target);
        choices.into_iter().filter(leads).min_by_key(|choice| !is_alike(choice)).unwrap_or(relative)
    }

    /// Whether `link`, standing in `from`, differs from a right one to `to` at most in letter case, `-` or `_`, `.md` or
    /// backslashes.
    pub fn is_misspelling(&self, from: &str, link: &Link, to: &str) -> bool {
        let key = |name: &str| crate::text::fold(path::without_extension(name)).replace('_', "-");
        let written = link.target.replace('\\', "/");
        let names = [path::stem(to), to].into_iter().chain(self.file(to).and_then(|note| note.name()));
        self.resolve(from, link) == Target::Exact(to)
            || key(&path::join(from, &written)) == key(to)
            || (link.kind != Kind::Markdown && names.map(key).any(|name| name == key(&written)))
    }

    /// `text` with every link to a note blanked out, so that what is left can be searched for facts.
    pub fn prose(&self, from: &str, text: &str) -> String {
        let mut prose = text.to_owned();
        for link in link::scan(text) {
            if self.resolve(from, &link).is_note_link(&link) {
                for range in self.whole(from, &link).markup() {
                    prose.replace_range(range.clone(), &" ".repeat(range.len()));
                }
            }
        }
        prose
    }

    /// For each note that a chain of links from `starts` reaches, how many notes lie between.
    pub fn reach<'a>(&'a self, starts: impl IntoIterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
        let mut hops = BTreeMap::new();
        let mut level: BTreeSet<&str> = starts.into_iter().collect();
        for hop in 0.. {
            let fresh = level.iter().filter_map(|path| self.notes.get(*path));
            let fresh: Vec<&Arc<Note>> = fresh.filter(|note| !hops.contains_key(note.path.as_str())).collect();
            if fresh.is_empty() {
                break;
            }
            hops.extend(fresh.iter().map(|note| (note.path.as_str(), hop)));
            let links = fresh.iter().flat_map(|note| note.links().iter().map(|link| self.resolve(&note.path, link)));
            level = links.filter_map(|target| target.path()).collect();
        }
        hops
    }

    /// [`Self::reach`] from the part of the index that loads.
    pub fn reachable(&self, limit: Limit) -> BTreeMap<&str, usize> {
        let Some(index) = &self.index else { return BTreeMap::new() };
        let loaded = limit.load_file(index).shown;
        let links = index.links().iter().filter(|link| loaded.binary_search(&link.line).is_ok());
        self.reach(links.filter_map(|link| self.resolve(&index.path, link).path()))
    }

    /// Reads every note's links on all cores, ahead of work that needs them all.
    pub fn scan_links(&self) {
        self.notes.par_iter().for_each(|(_, note)| {
            note.links();
        });
    }

    pub fn stats(&self, limit: Limit) -> Stats {
        self.scan_links();
        let reachable = self.reachable(limit);
        let live: Vec<&Note> = self.live().collect();
        let hops: Vec<usize> = live.iter().filter_map(|note| reachable.get(note.path.as_str()).copied()).collect();
        let listed_directly = hops.iter().filter(|hops| **hops == 0).count();
        let current = live.iter().copied().chain(self.index.as_deref());
        let targets = current.flat_map(|note| note.links().iter().map(|link| self.resolve(&note.path, link)));
        Stats {
            notes: self.notes.len(),
            bytes: self.files().map(|note| note.bytes().len()).sum(),
            live_notes: live.len(),
            live_bytes: live.iter().map(|note| note.bytes().len()).sum(),
            index_file_bytes: self.index.as_ref().map_or(0, |index| index.bytes().len()),
            cut_by_recall: live.iter().filter(|note| note.is_cut_by_recall()).count(),
            index: self.index.as_ref().map(|index| limit.load_file(index).size).unwrap_or_default(),
            listed_directly,
            behind_a_hop: hops.len() - listed_directly,
            unreachable: self.listable().filter(|note| !reachable.contains_key(note.path.as_str())).count(),
            dangling_links: targets.filter(|target| *target == Target::Missing).count(),
        }
    }

    #[cfg(test)]
    pub fn of(files: &[(&str, &str)]) -> Self {
        let notes = files.iter().map(|(path, text)| Arc::new(Note::new(path, text.to_string(), Encoding::default())));
        Self::new(notes, BTreeMap::new())
    }
}
