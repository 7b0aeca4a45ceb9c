//! Reads a memory folder. Symlinks inside it are never followed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::file::failed;
use super::git;
use crate::join::{self, Fate, Fates, Marks, Side};
use crate::memory::link::Place;
use crate::memory::recall::Times;
use crate::memory::{Carried, INDEX, Memory, Note, path};
use crate::platform;
use crate::text::{digest, some_of};

const MOST_NOTES: usize = 50_000;
const MOST_ENTRIES: usize = 10 * MOST_NOTES;
const MOST_BYTES: u64 = 1 << 30;
const MOST_LEVELS: usize = 32;
const LARGEST_NOTE: u64 = 8 << 20;

/// What an interrupted `apply` may leave in a folder starts with this.
pub const STAGED: &str = ".memdream-staged-";

#[derive(Clone)]
pub struct Entry {
    pub path: PathBuf,
    /// `path` with `/`, and with any bytes that are not UTF-8 escaped.
    pub name: String,
    pub metadata: Metadata,
    /// Where it is on disk, if it comes from another folder.
    pub joined_from: Option<PathBuf>,
}

pub struct Folder {
    /// Absolute, with symlinks resolved.
    pub root: PathBuf,
    pub memory: Memory,
    /// Each folder comes before what is in it.
    pub entries: Vec<Entry>,
    /// If another folder has been joined into it, `memory` and `entries` are of the two together.
    pub joined: Option<Box<Joined>>,
}

impl Folder {
    /// The [`Self::root`] of the folder at `dir`.
    pub fn root_of(dir: &Path) -> Result<PathBuf> {
        if !dir.is_dir() {
            let what = if dir.exists() { "is not a folder" } else { "does not exist" };
            bail!("{} {what}\nName the folder that holds {INDEX} and the notes.", dir.display());
        }
        platform::canonicalize(dir).map_err(failed("open", dir))
    }

    pub fn read(dir: &Path) -> Result<Self> {
        let root = Self::root_of(dir)?;
        let entries = list(&root)?;
        let read: Vec<Result<Content>> = entries.par_iter().map(|entry| content(&root, entry)).collect();
        let (mut notes, mut carried, mut unread) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (entry, content) in entries.iter().zip(read) {
            match content? {
                Content::Note(note) => notes.push(note),
                Content::Carried(why, links) => {
                    carried.insert(entry.name.clone(), why);
                    unread.extend(links);
                }
            }
        }
        let mut memory = Memory::new(notes, carried);
        memory.unread = unread;
        memory.place = Place::of(&root);
        memory.ignored = git::ignored_among_tracked(&root, &memory);
        Ok(Self { root, memory, entries, joined: None })
    }

    /// For the commands that write an index, which they cannot do without having read the old one.
    pub fn read_for_rewrite(dir: &Path) -> Result<Self> {
        let folder = Self::read(dir)?;
        let index =
            folder.memory.carried.iter().find(|(name, _)| {
                *name == INDEX || (name.eq_ignore_ascii_case(INDEX) && folder.memory.index.is_none())
            });
        if let Some((name, why)) = index {
            let what = match why {
                Carried::Folder | Carried::NotANote => "is a folder",
                Carried::Symlink => "is a symlink",
                Carried::TooLarge => "is over 8 MiB",
                Carried::NotText => "is not UTF-8 or UTF-16 text",
                Carried::OddName => "has a name that is not plain UTF-8",
                Carried::Special => "is a pipe, socket or device",
            };
            bail!(
                "{} {what}, so the index cannot be rewritten\nMake it a plain UTF-8 file of at most 8 MiB.",
                dir.join(name).display()
            );
        }
        Ok(folder)
    }

    /// A digest of every file and symlink, by name. What a file manager leaves does not count.
    pub fn digests(&self) -> Result<BTreeMap<String, String>> {
        let files = self.entries.par_iter().filter(|entry| entry.metadata.is_file() || entry.metadata.is_symlink());
        let files = files.filter(|entry| !path::is_litter(&entry.name));
        files.map(|entry| Ok((entry.name.clone(), self.digest(entry)?))).collect()
    }

    pub fn location(&self, entry: &Entry) -> PathBuf {
        entry.joined_from.clone().unwrap_or_else(|| self.root.join(&entry.path))
    }

    pub fn digest(&self, entry: &Entry) -> Result<String> {
        let path = self.location(entry);
        match self.memory.file(&entry.name) {
            Some(note) => Ok(note.digest()),
            None if entry.metadata.is_symlink() => Ok(format!(
                "-> {}",
                digest(fs::read_link(&path).map_err(failed("read", &path))?.as_os_str().as_encoded_bytes())
            )),
            None => fs::File::open(&path).and_then(crate::text::digest_of).map_err(failed("read", &path)),
        }
    }

    pub fn times(&self) -> Times {
        let files = self.entries.iter().filter(|entry| entry.metadata.is_file());
        files.filter_map(|entry| Some((entry.name.clone(), entry.metadata.modified().ok()?))).collect()
    }

    pub fn notices(&self) -> Vec<String> {
        let unread = self.memory.carried.iter().filter_map(|(name, why)| Some(format!("{name} {}", why.notice()?)));
        let ignored = Vec::from_iter(&self.memory.ignored);
        let notice = format!(
            "git ignores these, but not the whole folder, so they are not sent, tidied or listed: {}",
            some_of(&ignored, 8)
        );
        unread.chain((!ignored.is_empty()).then_some(notice)).collect()
    }
}

fn list(root: &Path) -> Result<Vec<Entry>> {
    let too_much = |what: &str| {
        anyhow::anyhow!("{} {what}\nCheck that it is a memory folder; if it is, split it.", root.display())
    };
    let (mut entries, mut notes, mut bytes) = (Vec::new(), 0, 0);
    let is_ours = |name: &std::ffi::OsStr| name != ".git" && !name.as_encoded_bytes().starts_with(STAGED.as_bytes());
    for found in WalkDir::new(root).min_depth(1).into_iter().filter_entry(|found| is_ours(found.file_name())) {
        let found = found.map_err(|error| {
            let path = error.path().unwrap_or(root).to_owned();
            failed("read", &path)(error.into())
        })?;
        let metadata = fs::symlink_metadata(found.path()).map_err(failed("read", found.path()))?;
        let path = found.path().strip_prefix(root)?.to_owned();
        let parts = path.iter().map(|part| {
            part.to_str().map_or_else(|| part.as_encoded_bytes().escape_ascii().to_string(), str::to_owned)
        });
        let name = parts.collect::<Vec<_>>().join("/");
        notes += usize::from(metadata.is_file() && path::is_markdown(&name) && name != INDEX);
        bytes += if metadata.is_file() { metadata.len() } else { 0 };
        match () {
            () if found.depth() > MOST_LEVELS + usize::from(!metadata.is_dir()) => {
                return Err(too_much("is nested deeper than the limit of 32 levels"));
            }
            () if notes > MOST_NOTES => return Err(too_much("holds more than the limit of 50,000 notes")),
            () if entries.len() >= MOST_ENTRIES => return Err(too_much("holds more than the limit of 500,000 files")),
            () if bytes > MOST_BYTES => return Err(too_much("holds more than the limit of 1 GiB")),
            () => entries.push(Entry { path, name, metadata, joined_from: None }),
        }
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

enum Content {
    Note(Arc<Note>),
    Carried(Carried, Option<Arc<Note>>),
}

fn content(root: &Path, entry: &Entry) -> Result<Content> {
    let Entry { name, metadata, .. } = entry;
    let path = root.join(&entry.path);
    let why = match () {
        () if metadata.is_dir() => Carried::Folder,
        () if metadata.is_symlink() => Carried::Symlink,
        () if !metadata.is_file() => Carried::Special,
        () if !path::is_markdown(name) || name.split('/').any(|part| part.starts_with('.')) => Carried::NotANote,
        () if entry.path.to_str().is_none_or(|path| path.contains(char::is_control)) => Carried::OddName,
        () if metadata.len() > LARGEST_NOTE => Carried::TooLarge,
        () => match Note::read(name, fs::read(&path).map_err(failed("read", &path))?) {
            Some(note) => return Ok(Content::Note(Arc::new(note))),
            None => Carried::NotText,
        },
    };
    let has_links = matches!(why, Carried::OddName | Carried::TooLarge | Carried::NotText);
    let links = has_links.then(|| lines_with_links(&path).map_err(failed("read", &path))).transpose()?;
    Ok(Content::Carried(why, links.map(|text| Arc::new(Note::new(name, text, Default::default())))))
}

/// Links are ASCII in most encodings, so they can be seen even in a file that cannot be read.
fn lines_with_links(path: &Path) -> std::io::Result<String> {
    let mut reader = BufReader::new(fs::File::open(path)?);
    let (mut found, mut line) = (String::new(), Vec::new());
    while (found.len() as u64) < LARGEST_NOTE
        && std::io::Read::take(&mut reader, 1 << 16).read_until(b'\n', &mut line)? > 0
    {
        let text = String::from_utf8_lossy(&line);
        if text.contains("[[") || text.contains(".md") {
            found.extend([text.trim(), "\n\n"]);
        }
        line.clear();
    }
    Ok(found)
}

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
        let join::Join { mut memory, fates, relinked } = join::join(&self.side()?, &theirs, taken);
        memory.ignored = git::ignored_among_tracked(&self.root, &memory);
        memory.ignored.extend(other.memory.ignored.iter().filter_map(|old| fates.get(old)?.home()).map(str::to_owned));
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
        let folder =
            Self { root, memory, entries, joined: Some(Box::new(Joined { own: self, other, fates, relinked, saved })) };
        git::ensure_stays_ignored(&folder, &Default::default()).map(|()| folder)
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
