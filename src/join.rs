//! Makes one folder of two, ahead of any plan. The notes of the first, "ours", keep their paths and their bytes.
//!
//! 1. `twins` finds the notes of the other folder, "theirs", that ours has already.
//! 2. `names` gives everything else a path and a name that take no link from one of ours.
//! 3. Their links are respelled wherever they would no longer lead to their own text.
//! 4. `lists` puts the lines of their index, and of their archive's list, under the same headings in ours.

mod lists;
mod names;
mod outline;
mod twins;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::memory::path::folders;
use crate::memory::{Carried, INDEX, Memory, Note, Target, loose_key, signpost};
use crate::rewrite::retargeted;
use crate::text::digest;
use names::Names;
use twins::Twins;

pub struct Side<'a> {
    pub memory: &'a Memory,
    /// The digest of each plain file that is no note, such as an image.
    pub attachments: BTreeMap<String, String>,
}

/// What became of a file of the other folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Added {
        path: String,
        name: Option<String>,
    },
    /// This file of ours is the same, or holds all of its text.
    Present(String),
    /// Its lines went into this list of ours.
    Listed(String),
    /// An earlier join took it, and it has been changed, merged into this note, or removed since.
    TakenBefore(Option<String>),
    LeftOut,
}

impl Fate {
    /// Where links to the file lead now.
    pub fn home(&self) -> Option<&str> {
        match self {
            Self::Added { path, .. } | Self::Present(path) | Self::Listed(path) => Some(path),
            Self::TakenBefore(path) => path.as_deref(),
            Self::LeftOut => None,
        }
    }
}

/// By path in the other folder.
pub type Fates = BTreeMap<String, Fate>;

/// A digest for each note and each line of the index that a join took. What a plan or the user has made of them since
/// is not undone by joining again.
pub type Marks = BTreeSet<String>;

pub struct Join {
    pub memory: Memory,
    pub fates: Fates,
    /// The added notes in which a link was respelled, by their path in the other folder.
    pub relinked: Vec<String>,
}

fn mark(path: &str, text: &str) -> String {
    digest(format!("{path}\n{}", text.trim_end()))[..16].to_owned()
}

pub fn marks(theirs: &Memory) -> Marks {
    let lines = theirs.index.iter().chain(signpost::list(theirs)).flat_map(|list| lists::marks(theirs, list));
    theirs.notes.values().map(|note| mark(&note.path, &note.text)).chain(lines).collect()
}

pub fn join(ours: &Side, theirs: &Side, taken: &Marks) -> Join {
    let known = known(ours.memory, theirs.memory, taken);
    let mut contested = BTreeSet::new();
    loop {
        let fates = Names::new(ours, &contested).place(theirs, known.clone());
        let drafted = drafted(ours.memory, theirs.memory, &fates);
        let reserved = contested.len();
        contested.extend(captured(ours.memory, &drafted));
        if contested.len() == reserved {
            return linked(ours.memory, theirs.memory, &drafted, fates, taken);
        }
    }
}

/// The fates of their notes that need no place of their own.
fn known(ours: &Memory, theirs: &Memory, taken: &Marks) -> Fates {
    let twins = Twins::new(ours, theirs);
    let fate = |note: &Note| match (twins.of(note), signpost::list(ours)) {
        (Some(twin), _) => Some(Fate::Present(twin.into())),
        (None, Some(own)) if signpost::is_list(note) => Some(Fate::Listed(own.path.clone())),
        _ if taken.contains(&mark(&note.path, &note.text)) => {
            Some(Fate::TakenBefore(twins.successor(note).map(Into::into)))
        }
        _ => None,
    };
    let mut fates: Fates = theirs.notes.values().filter_map(|note| Some((note.path.clone(), fate(note)?))).collect();
    if let Some(index) = &theirs.index {
        let added = Fate::Added { path: INDEX.into(), name: None };
        fates.insert(index.path.clone(), ours.index.as_ref().map_or(added, |own| Fate::Listed(own.path.clone())));
    }
    fates
}

/// The one folder, with every link still as it was written.
fn drafted(ours: &Memory, theirs: &Memory, fates: &Fates) -> Memory {
    let mut notes: Vec<Arc<Note>> = ours.files().cloned().collect();
    let (mut carried, mut unread) = (ours.carried.clone(), ours.unread.clone());
    for (old, fate) in fates {
        let Fate::Added { path, name } = fate else { continue };
        notes.extend(theirs.file(old).map(|note| names::renamed(note, path, name.as_deref())));
        carried.extend(theirs.carried.get(old).map(|why| (path.clone(), *why)));
        carried.extend(folders(path).map(|folder| (folder.to_owned(), Carried::Folder)));
        unread
            .extend(theirs.unread.iter().filter(|file| file.path == *old).map(|file| names::renamed(file, path, None)));
    }
    let mut memory = Memory::new(notes, carried);
    (memory.unread, memory.place) = (unread, ours.place.clone());
    memory
}

/// The [`loose_key`] of each name by which a link of ours would no longer lead where it did.
fn captured(ours: &Memory, drafted: &Memory) -> Vec<String> {
    let links = ours.files().chain(&ours.unread).flat_map(|note| note.links().iter().map(move |link| (note, link)));
    let captured = links.filter(|(note, link)| match ours.resolve(&note.path, link) {
        // It may well have been waiting for a note of the other folder.
        Target::Missing | Target::Elsewhere => false,
        was => was.path() != drafted.resolve(&note.path, link).path(),
    });
    captured.map(|(_, link)| loose_key(&link.target)).collect()
}

fn linked(ours: &Memory, theirs: &Memory, drafted: &Memory, fates: Fates, taken: &Marks) -> Join {
    let follow = |note: &Arc<Note>, from: &str| {
        retargeted(note, drafted, |link| fates.get(theirs.resolve(from, link).path()?)?.home())
    };
    let mut files: BTreeMap<&str, Arc<Note>> = drafted.files().map(|note| (note.path.as_str(), note.clone())).collect();
    let mut relinked = Vec::new();
    for old in theirs.files() {
        let Some(fate) = fates.get(&old.path) else { continue };
        let Some(file) = fate.home().and_then(|home| files.get_mut(home)) else { continue };
        match fate {
            Fate::Added { .. } => {
                let new = follow(file, &old.path);
                relinked.extend((!Arc::ptr_eq(&new, file)).then(|| old.path.clone()));
                *file = new;
            }
            Fate::Listed(path) => {
                let new = follow(&names::renamed(old, path, None), &old.path);
                let lists = lists::Lists { ours, theirs, joined: drafted, taken };
                *file = lists.combined(file, old, &new);
            }
            _ => {}
        }
    }
    Join { memory: drafted.with_files(files.into_values()), fates, relinked }
}
