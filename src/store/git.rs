//! What git ignores, and keeping it so. Git's files are read directly, so that this runs nothing of the repository's.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use ignore::{IncrementalIgnore, WalkBuilder};

use super::folder::Folder;
use crate::join::Fate;
use crate::memory::retired::is_archived;
use crate::memory::{INDEX, Memory};
use crate::platform;
use crate::rewrite::Origins;

/// Paths like those that a rewrite adds.
const NEW_IN_ARCHIVE: &str = "archive/new-history.md";
const NEW: [&str; 3] = [INDEX, "new.md", NEW_IN_ARCHIVE];

/// The path that a file such as `.git` or `commondir` holds.
pub fn pointed_at(file: &Path) -> Option<PathBuf> {
    let text = fs::read_to_string(file).ok()?;
    platform::canonicalize(file.parent()?.join(text.trim().trim_start_matches("gitdir: "))).ok()
}

/// The top of the work tree that `path` lies in.
pub fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

struct WorkTree {
    top: PathBuf,
    rules: IncrementalIgnore,
    /// The bytes of git's index.
    tracked: OnceCell<Vec<u8>>,
}

impl WorkTree {
    fn around(path: &Path) -> Option<Self> {
        let top = top_of(path)?.to_owned();
        let mut builder = WalkBuilder::new(&top);
        builder.standard_filters(false).git_ignore(true).git_exclude(true).git_global(true).current_dir(&top);
        let rules = builder.ignore_case_insensitive(!cfg!(target_os = "linux")).build_matchers().pop()?;
        Some(Self { top, rules, tracked: OnceCell::new() })
    }

    fn git_dir(&self) -> PathBuf {
        let dot_git = self.top.join(".git");
        pointed_at(&dot_git).unwrap_or(dot_git)
    }

    /// `path` from the top, as git spells it.
    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.top).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// No rule hides a file that is tracked already.
    fn ignores(&mut self, file: &Path) -> bool {
        let name = self.name(file);
        self.rules.matched(&name, false).is_ignore() && !self.tracks(&name)
    }

    /// An entry of git's index has the length of its path in twelve bits, and then the path.
    fn tracks(&self, name: &str) -> bool {
        let index = self.tracked.get_or_init(|| fs::read(self.git_dir().join("index")).unwrap_or_default());
        let entry = [&name.len().to_be_bytes()[size_of::<usize>() - 1..], name.as_bytes(), b"\0"].concat();
        memchr::memmem::find(index, &entry).is_some()
    }

    /// Adds `folder` to the rules that are never committed, and returns their file.
    fn exclude(&self, folder: &Path) -> io::Result<PathBuf> {
        let info = pointed_at(&self.git_dir().join("commondir")).unwrap_or_else(|| self.git_dir()).join("info");
        let is_special = |c: char| "\\*?[]{} ".contains(c);
        let name = self.name(folder);
        let escaped: String = name.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect();
        let (file, line) = (info.join("exclude"), format!("\n/{escaped}/\n"));
        if !fs::read_to_string(&file).is_ok_and(|rules| rules.contains(&line)) {
            fs::create_dir_all(&info)?;
            File::options().create(true).append(true).open(&file)?.write_all(line.as_bytes())?;
        }
        Ok(file)
    }
}

/// The files of `memory` that git ignores, unless it also ignores all others and whatever a rewrite could add.
pub(super) fn ignored_among_tracked(root: &Path, memory: &Memory) -> BTreeSet<String> {
    let Some(mut tree) = WorkTree::around(root) else { return BTreeSet::new() };
    let mut ignores = |path: &str| tree.ignores(&root.join(path));
    let mut ignored: BTreeSet<String> =
        memory.files().map(|file| file.path.clone()).filter(|path| ignores(path)).collect();
    if ignored.len() == memory.files().count() && NEW.into_iter().all(&mut ignores) {
        return BTreeSet::new();
    }
    // Text only ever goes into the archive, so one that is ignored whole can be added to.
    if ignores(NEW_IN_ARCHIVE) {
        ignored.retain(|path| !is_archived(path));
    }
    ignored
}

/// Fails if text that git ignores, in `folder` or in the one that is joined into it, would go where git sees it.
pub fn ensure_stays_ignored(folder: &Folder, origins: &Origins) -> Result<()> {
    let Some(mut here) = WorkTree::around(&folder.root) else { return Ok(()) };
    let mut leaving: Vec<(PathBuf, &str)> = Vec::new();
    for (path, sources) in origins {
        let sources = sources.iter().map(|source| folder.root.join(source));
        leaving.extend(sources.filter(|source| here.ignores(source)).map(|source| (source, path.as_str())));
    }
    if let Some(joined) = &folder.joined
        && let Some(mut there) = WorkTree::around(&joined.other.root)
    {
        for (old, fate) in &joined.fates {
            let (Fate::Added { path, .. } | Fate::Listed(path)) = fate else { continue };
            let source = joined.other.root.join(old);
            leaving.extend(there.ignores(&source).then_some((source, path.as_str())));
        }
    }
    if let Some((source, path)) = leaving.iter().find(|(_, path)| !here.ignores(&folder.root.join(path))) {
        bail!(
            "git ignores {}, but would see its text in {}\nNothing was changed. Have git ignore both or neither, and run `memdream rewrite` again.",
            source.display(),
            folder.root.join(path).display()
        );
    }
    Ok(())
}

/// Has git ignore `place`, where the text of `source` is about to go, if it would see any of that there and does not
/// now. Returns the file that it added a rule to.
pub fn hide(place: &Path, source: &Folder) -> Result<Option<PathBuf>> {
    let around = || WorkTree::around(place.parent()?);
    let Some(mut tree) = around() else { return Ok(None) };
    let files = || source.entries.iter().filter(|entry| entry.metadata.is_file());
    let shows_any = |tree: &mut WorkTree| {
        let names = files().map(|entry| entry.name.as_str()).chain(["report.md"]);
        names.into_iter().any(|name| !tree.ignores(&place.join(name)))
    };
    let is_same_tree = |folder: &Folder| WorkTree::around(&folder.root).is_some_and(|own| own.top == tree.top);
    let is_inside = is_same_tree(source) && source.joined.as_ref().is_none_or(|joined| is_same_tree(&joined.other));
    if (is_inside && files().all(|entry| !tree.ignores(&source.location(entry)))) || !shows_any(&mut tree) {
        return Ok(None);
    }
    let rules = tree.exclude(place).ok();
    ensure!(
        around().is_some_and(|mut tree| !shows_any(&mut tree)),
        "git would see notes in {} that it does not see now, and cannot be told to ignore them\nChoose a place outside {} with --out and --report.",
        place.display(),
        tree.top.display()
    );
    Ok(rules)
}

/// For a folder that is all memdream's own. A home folder may be a repository.
pub fn hide_own(folder: &Path) -> io::Result<()> {
    let rules = folder.join(".gitignore");
    if fs::metadata(&rules).is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    fs::write(&rules, "*\n").and_then(|()| platform::set_mode(&rules, 0o600))
}
