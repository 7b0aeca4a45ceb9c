//! A folder with another joined into it. That happens in memory: both are only read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Entry, Folder};
use crate::memory::Carried;
use crate::rewrite::join::{self, Fate, Fates, Marks, Side};
use crate::text::digest;

pub struct Joined {
    /// The folder as it is on disk.
    pub own: Folder,
    pub other: Folder,
    pub fates: Fates,
    /// The other's notes in which a link was respelled.
    pub relinked: Vec<String>,
    pub saved: SavedJoin,
}

/// What a result keeps of a join, by which `review` and `apply` make it again.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedJoin {
    pub other: PathBuf,
    /// Of all that was taken from it.
    pub digest: String,
    /// The files that it adds and that are no notes.
    pub attachments: BTreeSet<String>,
    pub marks: Marks,
}

impl Folder {
    /// `taken` is what earlier joins took.
    pub fn join(self, other: Self, taken: &Marks) -> Result<Self> {
        let theirs = other.side()?;
        let join::Join { memory, fates, relinked } = join::join(&self.side()?, &theirs, taken);
        let used = theirs.attachments.iter().filter(|(name, _)| fates.get(*name) != Some(&Fate::LeftOut));
        let used: String = used.flat_map(|(name, digest)| [name.as_str(), digest]).collect();

        let mut entries = self.entries.clone();
        let mut attachments = BTreeSet::new();
        for entry in &other.entries {
            let name = match fates.get(&entry.name) {
                Some(Fate::Added { path, .. }) => path,
                None if !self.memory.carried.contains_key(&entry.name) && memory.carried.contains_key(&entry.name) => {
                    &entry.name
                }
                _ => continue,
            };
            attachments.extend(theirs.attachments.contains_key(&entry.name).then(|| name.clone()));
            let (metadata, joined_from) = (entry.metadata.clone(), Some(other.location(entry)));
            entries.push(Entry { path: name.into(), name: name.clone(), metadata, joined_from });
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));

        let (digest, marks) = (digest(other.memory.fingerprint() + &used), join::marks(&other.memory));
        let saved = SavedJoin { other: other.root.clone(), digest, attachments, marks };
        let root = self.root.clone();
        Ok(Self { root, memory, entries, joined: Some(Box::new(Joined { own: self, other, fates, relinked, saved })) })
    }

    /// The folder as it is on disk, with nothing joined into it.
    pub fn own(&self) -> &Self {
        self.joined.as_ref().map_or(self, |joined| &joined.own)
    }

    fn side(&self) -> Result<Side<'_>> {
        let is_attachment = |entry: &&Entry| {
            let why = self.memory.carried.get(&entry.name);
            entry.metadata.is_file() && entry.path.to_str().is_some() && why.is_some_and(|why| *why != Carried::OddName)
        };
        let files = self.entries.iter().filter(is_attachment);
        let attachments: Result<BTreeMap<_, _>> =
            files.map(|entry| Ok((entry.name.clone(), self.digest(entry)?))).collect();
        Ok(Side { memory: &self.memory, attachments: attachments? })
    }
}
