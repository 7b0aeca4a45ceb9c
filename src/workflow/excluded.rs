//! Keeps excluded notes out of what the plugin's tools tell the conversation's model about the history.

use std::path::Path;

use anyhow::Result;

use super::context::Context;
use super::globs;
use crate::memory::path;
use crate::memory::protection::Protection;
use crate::store::Folder;
use crate::store::history::History;

/// Whether `text` names a note of `dir`, present or past, that must not be sent. Whatever quotes a note names it too.
pub fn are_named_in(context: &Context, dir: &Path, text: &str) -> Result<bool> {
    let folder = Folder::read_for_rewrite(dir)?;
    let exclude = globs::resolve(&context.config()?.exclude, &[&folder.root]);
    let protection = Protection::new(&[], &exclude, &[&folder.memory])?;
    let records = History::of(&context.state.of(&folder.root)).records()?;
    let past = records.iter().flat_map(|record| &record.steps).map(|step| &step.path);
    let mut private = folder.memory.notes.keys().chain(past).filter(|note| protection.excludes(note));
    // An entry may link to a note by its bare name.
    Ok(private.any(|note| text.contains(note.as_str()) || text.contains(&format!("[[{}", path::stem(note)))))
}
