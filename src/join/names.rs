//! Paths and names for the other folder's files. Each keeps its own unless that is taken, in any letter case.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Fate, Fates, Side};
use crate::memory::frontmatter::quote;
use crate::memory::{Carried, Memory, Note, loose_key, path};
use crate::text::fold;

const SUFFIX: &str = "joined";

/// `name` itself, then `name-joined`, `name-joined-2` and so on.
fn variants(name: &str) -> impl Iterator<Item = String> {
    let gap = if name.contains(' ') { ' ' } else { '-' };
    (0..).map(move |number| match number {
        0 => name.to_owned(),
        1 => format!("{name}{gap}{SUFFIX}"),
        _ => format!("{name}{gap}{SUFFIX}{gap}{number}"),
    })
}

fn file_variants(file: &str) -> impl Iterator<Item = String> {
    let dot = file.rfind('.').filter(|dot| *dot > 0).unwrap_or(file.len());
    variants(&file[..dot]).map(move |stem| stem + &file[dot..])
}

/// Equal for a name or a note's path and all of its variants.
pub fn family(name: &str) -> String {
    let name = fold(path::without_extension(name));
    let mut rest = name.as_str();
    loop {
        let unnumbered = rest.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches(['-', ' ']);
        match unnumbered.strip_suffix(SUFFIX).and_then(|stem| stem.strip_suffix(['-', ' '])) {
            Some(stem) => rest = stem,
            None => return rest.to_owned(),
        }
    }
}

/// `note` at `path`, and with `name` in its frontmatter if that is given. All other bytes stay.
pub fn renamed(note: &Arc<Note>, path: &str, name: Option<&str>) -> Arc<Note> {
    let Some((name, field)) = name.zip(note.front.field("name")) else {
        let moved = (note.path != path).then(|| Note::read(path, note.bytes().to_vec())).flatten();
        return moved.map_or_else(|| note.clone(), Arc::new);
    };
    let line = format!("{}name: {}\n", " ".repeat(field.indent), quote(name));
    let lines =
        note.text.split_inclusive('\n').zip(1..).filter_map(|(old, number)| match field.lines.contains(&number) {
            true => (number == *field.lines.start()).then_some(line.as_str()),
            false => Some(old),
        });
    Arc::new(Note::new(path, lines.collect(), note.encoding.clone()))
}

pub struct Names<'a> {
    ours: &'a Side<'a>,
    /// By folded path: the path as it is spelled, and whether it is a folder.
    paths: BTreeMap<String, (String, bool)>,
    /// Folded, from the frontmatter of our notes.
    names: BTreeSet<String>,
    /// The loose keys that links of ours rely on.
    contested: &'a BTreeSet<String>,
}

impl<'a> Names<'a> {
    pub fn new(ours: &'a Side<'a>, contested: &'a BTreeSet<String>) -> Self {
        let notes = ours.memory.files().map(|note| (&note.path, false));
        let carried = ours.memory.carried.iter().map(|(path, why)| (path, *why == Carried::Folder));
        let paths = notes.chain(carried).map(|(path, is_folder)| (fold(path), (path.clone(), is_folder))).collect();
        let names = ours.memory.files().filter_map(|note| note.name()).map(fold).collect();
        Self { ours, paths, names, contested }
    }

    /// `fates`, with one for each of their files that has none yet.
    pub fn place(mut self, theirs: &Side, mut fates: Fates) -> Fates {
        let memory = theirs.memory;
        let linked = linked_files(memory);
        let mut files: Vec<&String> = memory.notes.keys().filter(|path| !fates.contains_key(*path)).collect();
        for (path, _) in memory.carried.iter().filter(|(_, why)| **why != Carried::Folder) {
            // A lock or an editor's settings belong to the folder that they are in.
            let is_hidden = path.split('/').any(|part| part.starts_with('.'));
            if theirs.attachments.contains_key(path) && (!is_hidden || linked.contains(path.as_str())) {
                files.push(path);
            } else {
                fates.insert(path.clone(), Fate::LeftOut);
            }
        }
        // Those that can keep their path go first, so that no new name takes it.
        files.sort_by_cached_key(|path| self.paths.contains_key(&fold(path)) || self.is_contested(path));
        let own_names: BTreeSet<String> = memory.files().filter_map(|note| note.name()).map(fold).collect();
        for old in files {
            let fate = match self.same_attachment(old, theirs) {
                Some(same) => Fate::Present(same),
                None => {
                    let name = memory.notes.get(old).and_then(|note| self.new_name(note.name()?, &own_names));
                    Fate::Added { path: self.take_path(old), name }
                }
            };
            fates.insert(old.clone(), fate);
        }
        fates
    }

    fn is_contested(&self, name: &str) -> bool {
        self.contested.contains(&loose_key(name))
    }

    fn same_attachment(&mut self, old: &str, theirs: &Side) -> Option<String> {
        let digest = theirs.attachments.get(old)?;
        let (folder, file) = self.folder_for(old);
        let taken = file_variants(file).map_while(|file| self.paths.get(&fold(&format!("{folder}{file}"))));
        taken.map(|(path, _)| path).find(|path| self.ours.attachments.get(*path) == Some(digest)).cloned()
    }

    /// The folder for the file `old`, spelled as ours is and ending in `/` unless it is the top, and the file's name.
    fn folder_for<'p>(&mut self, old: &'p str) -> (String, &'p str) {
        let mut parts = old.split('/');
        let file = parts.next_back().unwrap_or(old);
        let mut folder = String::new();
        for part in parts {
            let is_usable = |path: &String| self.paths.get(&fold(path)).is_none_or(|(_, is_folder)| *is_folder);
            let path = variants(part).map(|part| format!("{folder}{part}")).find(is_usable).unwrap_or_default();
            folder = format!("{}/", self.paths.entry(fold(&path)).or_insert((path, true)).0);
        }
        (folder, file)
    }

    fn take_path(&mut self, old: &str) -> String {
        let (folder, file) = self.folder_for(old);
        let is_free = |path: &String| !self.paths.contains_key(&fold(path)) && !self.is_contested(path);
        let path = file_variants(file).map(|file| format!("{folder}{file}")).find(is_free).unwrap_or_default();
        self.paths.insert(fold(&path), (path.clone(), false));
        path
    }

    /// `None` if `old` is free.
    fn new_name(&mut self, old: &str, their_names: &BTreeSet<String>) -> Option<String> {
        let is_free = |name: &str| !self.names.contains(&fold(name)) && !self.is_contested(name);
        if is_free(old) {
            return None;
        }
        let name = variants(old).find(|name| is_free(name) && !their_names.contains(&fold(name)))?;
        self.names.insert(fold(&name));
        Some(name)
    }
}

fn linked_files(memory: &Memory) -> BTreeSet<&str> {
    let targets = memory.files().flat_map(|note| note.links().iter().map(|link| memory.resolve(&note.path, link)));
    targets.filter_map(|target| target.path()).collect()
}
