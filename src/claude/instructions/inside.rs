//! The instructions that may be sent: a repository can hold a symlink to any file, or import one, so nothing outside it is read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{MOST_HOPS, imports};
use crate::memory::path::is_markdown;
use crate::platform;
use crate::store;
use crate::text::{markdown, printable};

/// `CLAUDE.local.md` is not among them: it is where people put what they do not share.
const SHARED: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"];

#[derive(Default)]
pub struct Inside {
    /// Each by its path from the project's top, with its text.
    pub files: Vec<(String, String)>,
    /// What leads out of the project, or cannot be read.
    pub left_out: Vec<String>,
}

/// The instructions in each of `folders`, and the Markdown files that they import, as far as they lie under `top`.
/// A file of the `memory` folder is a note, and is sent or held back as one. `top` and `memory` are resolved.
pub fn inside(top: &Path, folders: &[PathBuf], memory: &Path) -> Inside {
    let mut level: Vec<PathBuf> = folders.iter().flat_map(|folder| files_in(folder, top)).collect();
    let (mut found, mut seen) = (Inside::default(), BTreeSet::new());
    for hop in 0..=MOST_HOPS {
        for file in std::mem::take(&mut level) {
            let Ok(real) = platform::canonicalize(&file) else { continue };
            if real.starts_with(memory) || !seen.insert(real.clone()) {
                continue;
            }
            let is_ours = real.starts_with(top) && real.is_file() && is_markdown(&real.to_string_lossy());
            match is_ours.then(|| store::read_optional(&real).ok().flatten()).flatten() {
                Some(text) => {
                    level.extend(imported(&text).map(|written| real.with_file_name(written)));
                    let text = text.replace("\r\n", "\n").replace('\r', "\n");
                    found.files.push((name(if hop == 0 { &file } else { &real }, top), text));
                }
                None => found.left_out.push(name(&file, top)),
            }
        }
    }
    found
}

fn name(file: &Path, top: &Path) -> String {
    printable(&file.strip_prefix(top).unwrap_or(file).to_string_lossy().replace('\\', "/").replace('\n', " "))
}

/// A folder of rules that lies elsewhere is not entered, and stands for all that is in it.
fn files_in(folder: &Path, top: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from(SHARED.map(|name| folder.join(name)));
    let mut rules = WalkDir::new(folder.join(".claude/rules")).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = rules.next() {
        let Ok(entry) = entry else { continue };
        if !entry.file_type().is_dir() {
            files.extend(is_markdown(&entry.path().to_string_lossy()).then(|| entry.into_path()));
        } else if !platform::canonicalize(entry.path()).is_ok_and(|real| real.starts_with(top)) {
            rules.skip_current_dir();
            files.push(entry.into_path());
        }
    }
    files
}

/// In code or in a comment, an `@` imports nothing.
fn imported(text: &str) -> impl Iterator<Item = String> {
    let (code, comments) = (markdown::code(text), markdown::comment_blocks(text));
    let counts = move |(at, _): &(usize, &str)| {
        markdown::code_at(&code, *at).is_none() && !comments.iter().any(|comment| comment.contains(at))
    };
    imports(text).filter(counts).map(|(_, written)| written.replace("\\ ", " "))
}
