//! Single files and paths: reading, writing whole or not at all, and saying what went wrong.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::memory::decode;
use crate::memory::path::is_litter;
use crate::platform;
pub use crate::platform::quoted;
use crate::versioned::{Header, VERSION, to_json};

const LARGEST_TEXT: u64 = 64 << 20;

/// Says what went wrong with which file, and what to do about it.
pub fn failed(doing: &'static str, path: &Path) -> impl FnOnce(io::Error) -> anyhow::Error {
    move |error| {
        let step = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "Free some disk space and run the command again."
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => "Check its owner and permissions.",
            io::ErrorKind::AlreadyExists => "Something has that name already, perhaps in other letter case. Rename it.",
            _ => "Check the path.",
        };
        let step = platform::advice(&error).unwrap_or(step);
        anyhow!("cannot {doing} {}: {error}\n{step}", path.display())
    }
}

/// Text in UTF-8 or UTF-16, without its BOM.
pub fn read_text(reader: impl Read, name: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    reader.take(LARGEST_TEXT + 1).read_to_end(&mut bytes).map_err(failed("read", name))?;
    if bytes.len() as u64 > LARGEST_TEXT {
        bail!("{} is over the limit of 64 MiB\nCheck that it is the right file.", name.display());
    }
    decode(&bytes).with_context(|| format!("{} is not UTF-8 text\nSave it as UTF-8.", name.display()))
}

/// `None` if there is no such file.
pub fn read_optional(path: &Path) -> Result<Option<String>> {
    match fs::File::open(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        file => read_text(file.map_err(failed("read", path))?, path).map(Some),
    }
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    load_up_to(path, VERSION)
}

/// For a format whose `latest` version is not that of the others.
pub(super) fn load_up_to<T: DeserializeOwned>(path: &Path, latest: u32) -> Result<Option<T>> {
    let Some(text) = read_optional(path)? else { return Ok(None) };
    let damaged = |problem: serde_json::Error| {
        anyhow!("{} is damaged: {problem}\nRestore it, or move it away to start afresh.", path.display())
    };
    let Header { version } = serde_json::from_str(&text).map_err(damaged)?;
    if version > latest {
        bail!("{} has version {version}, from a later memdream\nUpgrade memdream.", path.display());
    }
    serde_json::from_str(&text).map(Some).map_err(damaged)
}

pub fn save(path: &Path, content: impl Serialize) -> Result<()> {
    write_private(path, to_json(content)?.as_bytes())
}

/// Writes a whole file or none, readable by its owner only.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || -> io::Result<()> {
        platform::create_private_dir(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        let (_, staged) = file.keep()?;
        platform::rename(&staged, path).inspect_err(|_| drop(fs::remove_file(&staged)))
    };
    write().map_err(failed("write", path))
}

/// The absolute path with symlinks resolved, as far as it exists.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).map_err(failed("find", path))?.components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            _ => resolved.push(part),
        }
        // A drive alone, such as `C:`, stands for the working folder on it.
        if !matches!(part, Component::Prefix(_)) {
            resolved = platform::canonicalize(&resolved).unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

/// `path` with `suffix` added to its last name.
pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(suffix);
    path.with_file_name(name)
}

/// What is in `dir`, sorted. A folder that cannot be read has nothing in it.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// What is in `dir`, without what a file manager has left there.
pub(super) fn contents(dir: &Path) -> Vec<PathBuf> {
    let mut paths = children(dir);
    paths.retain(|path| !(path.is_file() && is_litter(&path.file_name().unwrap_or_default().to_string_lossy())));
    paths
}

/// Removes a folder that has no [`contents`], and says whether it did.
pub(super) fn remove_if_empty(dir: &Path) -> bool {
    !dir.is_symlink()
        && contents(dir).is_empty()
        && children(dir).iter().try_for_each(platform::remove_file).and_then(|()| fs::remove_dir(dir)).is_ok()
}
