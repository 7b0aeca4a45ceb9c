//! Where a folder is on disk, by which a path from outside is known to lead into it.

use std::path::Path;

use crate::memory::path;
use crate::text::fold;

const HOME: [&str; 3] = ["~", "$HOME", "${HOME}"];

#[derive(Clone, Default)]
pub struct Place {
    /// From the top of the disk.
    parts: Vec<String>,
    drive: Option<String>,
}

/// The folders of a path, without a drive or `file:`.
fn parts(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|part| !part.is_empty() && *part != "." && !part.ends_with(':')).collect()
}

impl Place {
    pub fn of(root: &Path) -> Self {
        let root = root.to_string_lossy();
        let drive = root.split_once(':').map(|(drive, _)| drive.to_owned()).filter(|drive| drive.len() == 1);
        Self { parts: parts(&root).into_iter().map(str::to_owned).collect(), drive }
    }

    pub fn has_space(&self) -> bool {
        self.parts.iter().any(|part| part.contains(' '))
    }

    /// Whether `written`, from the top of the disk, is this folder in one of the ways that its system has to say so.
    fn is_at(&self, written: &[&str]) -> bool {
        let Some(drive) = &self.drive else {
            // On macOS `/tmp` and `/var` are symlinks into `/private`.
            let public = self.parts.split_first().filter(|(top, _)| *top == "private").map(|(_, rest)| rest);
            return self.parts == written || public.is_some_and(|public| public == written);
        };
        let is_same =
            |written: &[&str]| written.iter().map(|part| fold(part)).eq(self.parts.iter().map(|part| fold(part)));
        // Git Bash writes `C:` as `/c`.
        is_same(written)
            || written.split_first().is_some_and(|(top, rest)| top.eq_ignore_ascii_case(drive) && is_same(rest))
    }

    /// `written`, as it stands in the file `from`, cut after the part that names this folder.
    pub fn split<'a>(&self, from: &str, written: &'a str) -> Option<(&'a str, &'a str)> {
        let mut cuts = written.match_indices(['/', '\\']).map(|(at, _)| written.split_at(at + 1));
        cuts.find(|(folder, _)| self.is_named_by(from, folder))
    }

    fn is_named_by(&self, from: &str, folder: &str) -> bool {
        let written = parts(folder);
        let ends_with =
            |tail: &[&str]| self.parts.len() >= tail.len() && self.parts[self.parts.len() - tail.len()..] == *tail;
        // One name alone is the end of too many folders.
        let is_the_end = |tail: &[&str]| tail.len() > 1 && ends_with(tail);
        match written.as_slice() {
            [] => false,
            // `~/.claude` is often a symlink, and the project's key says enough.
            [home, ".claude", rest @ ..] if HOME.contains(home) && rest.len() == 3 => ends_with(rest),
            [home, rest @ ..] if HOME.contains(home) => is_the_end(rest),
            _ if path::is_absolute(folder) => self.is_at(&written),
            ["..", .., name] if *name != ".." => {
                let own = self.parts.join("/");
                path::join(&format!("{own}/{from}"), &written.join("/")) == own
            }
            // What Claude Code calls its folder, wherever that is.
            ["memory"] => true,
            _ => is_the_end(&written),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_known_by_each_spelling_that_its_system_has() {
        let leads_in = |root: &str, written: &str| Place::of(Path::new(root)).split("a.md", written).is_some();
        assert!(leads_in("/private/tmp/port/notes", "/tmp/port/notes/b.md"));
        assert!(!leads_in("/srv/tmp/port/notes", "/tmp/port/notes/b.md"));
        for written in [r"c:\users\kim\Notes\b.md", "C:/Users/Kim/notes/b.md", "/c/Users/Kim/notes/b.md"] {
            assert!(leads_in(r"C:\Users\Kim\notes", written), "{written}");
        }
        assert!(!leads_in(r"C:\Users\Kim\notes", "/d/Users/Kim/notes/b.md"));
        assert!(!leads_in("/home/kim/notes", "/home/kim/Notes/b.md"));
    }
}
