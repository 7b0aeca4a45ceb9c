//! What `--pin` and `--exclude` mean. A glob is matched within a memory folder, but tab completion gives a path from the
//! working folder, or an absolute one. Every command resolves such a path here.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::context::Context;
use crate::memory::protection::Protection;
use crate::store::{self, Folder};

/// Each glob as it was given and, if as a path it leads into one of `roots`, as seen from there.
pub fn resolve<'g>(globs: impl IntoIterator<Item = &'g String>, roots: &[&Path]) -> Vec<String> {
    let mut resolved = Vec::new();
    for glob in globs {
        resolved.push(glob.clone());
        resolved.extend(roots.iter().filter_map(|root| inside(glob, root)).filter(|inside| inside != glob));
    }
    resolved
}

fn inside(glob: &str, root: &Path) -> Option<String> {
    let path = store::resolve(Path::new(glob)).ok()?;
    Some(path.strip_prefix(root).ok()?.to_str()?.replace('\\', "/"))
}

pub fn matches_a_file(glob: &String, folder: &Folder) -> Result<bool> {
    let only = Protection::new(&[], &resolve([glob], &[&folder.root]))?;
    Ok(folder.entries.iter().any(|entry| only.excludes(&entry.name)))
}

/// The globs for a hook, which runs in any working folder: a relative path into a memory folder becomes absolute.
pub fn for_any_working_folder(context: &Context, globs: &[String]) -> Result<Vec<String>> {
    if globs.is_empty() {
        return Ok(Vec::new());
    }
    let roots = memory_folders(context)?;
    let is_in_memory = |path: &Path| roots.iter().any(|root| path.starts_with(root));
    // From within a memory folder every glob reads as a path, though it may be meant for the whole folder.
    let is_ambiguous = is_in_memory(&store::resolve(Path::new("."))?);
    let mut portable = Vec::new();
    for glob in globs {
        let is_relative = Path::new(glob).is_relative();
        let leads_out = Path::new(glob).starts_with("..");
        match store::resolve(Path::new(glob)) {
            Ok(path) if is_relative && (leads_out || is_in_memory(&path)) => {
                portable.extend((is_ambiguous && !leads_out).then(|| glob.clone()));
                portable.push(path.to_string_lossy().into_owned());
            }
            _ => portable.push(glob.clone()),
        }
    }
    Ok(portable)
}

/// Those that exist, and the current project's, which may not yet.
fn memory_folders(context: &Context) -> Result<Vec<PathBuf>> {
    let project = context.project()?;
    let own = context.claude.memory_of(&project).map(|located| located.dir);
    context.claude.all_memory(&project).into_iter().chain(own).map(|dir| store::resolve(&dir)).collect()
}
