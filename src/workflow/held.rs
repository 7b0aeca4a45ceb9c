//! Notes that must keep their path, since something that memdream cannot change leads to them: a symlink, the project's
//! instructions, or a block that another tool maintains.
//!
//! Each such thing joins [`Memory::unread`] as nothing but its links, which planners and the guard then keep whole.

use std::path::Path;
use std::sync::Arc;

use super::context::Context;
use crate::claude::instructions::{self, Instructions};
use crate::claude::project::Project;
use crate::memory::link::{self, Kind};
use crate::memory::{INDEX, Memory, Note};
use crate::store::Folder;
use crate::text::managed;

/// The instructions of the project that the folder at `root` is about, and of the one that it lies in.
pub(super) fn instructions_for(context: &Context, root: &Path) -> Vec<Instructions> {
    let project = context.project_of(root);
    let folders = project.iter().flat_map(Project::folders).chain(instructions::folders_around(root));
    instructions::read(folders, &context.claude.home)
}

pub(super) fn hold_notes(context: &Context, folder: &mut Folder, instructions: &[Instructions]) {
    let symlinks = folder.entries.iter().filter(|entry| entry.metadata.is_symlink());
    let symlinks = symlinks.map(|entry| linking(&entry.name, note_at(folder, &folder.root.join(&entry.path))));
    let instructions = instructions
        .iter()
        .map(|one| linking(&one.file.to_string_lossy(), named_by(folder, one, &context.claude.home)));
    let holders = symlinks.chain(instructions).chain(managed_blocks(&folder.memory));
    let holders: Vec<Arc<Note>> = holders.filter(|holder| !holder.text.is_empty()).map(Arc::new).collect();
    folder.memory.unread.extend(holders);
}

/// The note that `path` is, or leads to.
fn note_at<'a>(folder: &'a Folder, path: &Path) -> Option<&'a str> {
    let real = crate::platform::canonicalize(path).ok()?;
    let name = real.strip_prefix(&folder.root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    folder.memory.find(&name).map(|note| note.path.as_str())
}

fn named_by<'a>(folder: &'a Folder, instructions: &Instructions, home: &Path) -> Vec<&'a str> {
    let itself = note_at(folder, &instructions.file);
    let mut notes: Vec<&str> = instructions.imported.iter().filter_map(|file| note_at(folder, file)).collect();
    match itself {
        // The links of a note follow their text, so they hold nothing.
        Some(note) => notes.extend((!instructions.file.starts_with(&folder.root)).then_some(note)),
        None => {
            notes.extend(instructions.linked(home).iter().filter_map(|file| note_at(folder, file)));
            let by_name = link::scan(&instructions.text).into_iter().filter(|link| link.kind == Kind::Wiki);
            notes.extend(by_name.filter_map(|link| folder.memory.resolve(INDEX, &link).path()));
        }
    }
    notes
}

fn linking<'a>(holder: &str, notes: impl IntoIterator<Item = &'a str>) -> Note {
    let links = notes.into_iter().map(|note| link::between(holder, note, "note") + "\n\n");
    Note::new(holder, links.collect(), Default::default())
}

fn managed_blocks(memory: &Memory) -> impl Iterator<Item = Note> {
    memory.notes.values().map(|note| {
        let blocks = managed::ranges(&note.text);
        let text = blocks.iter().flat_map(|lines| [note.lines(lines), "\n\n"]).collect();
        Note::new(&note.path, text, Default::default())
    })
}
