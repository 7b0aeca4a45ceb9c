//! What `--pin` and `--exclude` mean. A glob is matched within a memory folder, but tab completion gives a path from the
//! working folder, or an absolute one. Every command resolves such a path here.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::config::Config;
use super::context::Context;
use crate::memory::protection::Protection;
use crate::memory::protection::glob::{self, Globs};
use crate::store::{self, Folder};

/// Each glob as it was given and, if as a path it leads into one of `roots`, as seen from there.
pub fn resolve<'g>(globs: impl IntoIterator<Item = &'g String>, roots: &[&Path]) -> Vec<String> {
    let mut resolved = Vec::new();
    for glob in globs {
        resolved.push(glob.clone());
        for path in paths(glob) {
            resolved.extend(roots.iter().flat_map(|root| inside(&path, root)).filter(|inside| inside != glob));
        }
    }
    resolved
}

/// What the config file pins and excludes in `folder`.
pub fn protection(config: &Config, folder: &Folder) -> Result<Protection> {
    let [pin, exclude] = [&config.pin, &config.exclude].map(|given| resolve(given, &[&folder.root]));
    Protection::new(&pin, &exclude, &[&folder.memory])
}

/// The paths that `glob` may be: itself, or the items of a list.
fn paths(glob: &str) -> Vec<String> {
    let mut paths = glob::items(glob);
    paths.retain(|item| item != glob);
    paths.insert(0, glob.to_owned());
    paths
}

/// `memory/private.md` is in a folder named `memory` from any working folder, and so is `~/notes/memory/private.md`.
fn inside(glob: &str, root: &Path) -> Vec<String> {
    let as_path = || Some(store::resolve(Path::new(glob)).ok()?.strip_prefix(root).ok()?.to_str()?.replace('\\', "/"));
    let by_name = || {
        let glob = format!("/{}", glob.trim_start_matches(['~', '.', '/'])).to_lowercase();
        let root = root.to_str()?.replace('\\', "/").to_lowercase();
        let mut endings = root.match_indices('/').map(|(at, _)| &root[at..]);
        endings.find_map(|ending| Some(glob.strip_prefix(ending)?.strip_prefix('/')?.to_owned()))
    };
    as_path().into_iter().chain(by_name()).collect()
}

/// A glob that matches nothing is no error, since hooks and the config share theirs among folders. But a mistyped
/// `--exclude` sends a private note, so even a quiet run says so.
pub fn warn_of_unmatched<'g>(
    context: &Context,
    globs: impl IntoIterator<Item = &'g String>,
    folders: &[&Folder],
) -> Result<()> {
    let others = folders.iter().filter_map(|folder| Some(&folder.joined.as_ref()?.other));
    let folders: Vec<&Folder> = folders.iter().copied().chain(others).collect();
    let roots: Vec<&Path> = folders.iter().map(|folder| folder.root.as_path()).collect();
    let names = || folders.iter().flat_map(|folder| &folder.entries).map(|entry| &entry.name);
    let matches = |glob: &String| -> Result<bool> {
        let only = Globs::new(&resolve([glob], &roots))?;
        Ok(names().any(|name| only.matches(name)))
    };
    for glob in globs {
        let items = glob::items(glob);
        let is_list = items.len() > 1 && !names().any(|name| name.contains(glob.as_str()));
        for item in if is_list { &items[..] } else { std::slice::from_ref(glob) } {
            if !matches(item)? {
                context.observer.warn(&format!("`{item}` matches no file of the memory folder"));
            }
        }
    }
    Ok(())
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
        let items = paths(glob).into_iter().skip(1).filter(|item| Path::new(item).is_relative());
        let items = items.filter_map(|item| store::resolve(Path::new(&item)).ok()).filter(|path| is_in_memory(path));
        portable.extend(items.map(|path| path.to_string_lossy().into_owned()));
    }
    Ok(portable)
}

/// Those that exist, and the current project's, which may not yet.
fn memory_folders(context: &Context) -> Result<Vec<PathBuf>> {
    let project = context.project()?;
    let own = context.claude.memory_of(&project).map(|located| located.dir);
    context.claude.all_memory(&project).into_iter().chain(own).map(|dir| store::resolve(&dir)).collect()
}
