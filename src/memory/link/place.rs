//! Where a folder is on disk, by which a path from outside is known to lead into it.

use std::path::Path;

use crate::memory::path;

const HOME: [&str; 3] = ["~", "$HOME", "${HOME}"];

#[derive(Clone, Default)]
pub struct Place {
    /// From the top of the disk.
    parts: Vec<String>,
}

/// The folders of a path, without a drive or `file:`.
fn parts(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|part| !part.is_empty() && *part != "." && !part.ends_with(':')).collect()
}

impl Place {
    pub fn of(root: &Path) -> Self {
        Self { parts: parts(&root.to_string_lossy()).into_iter().map(str::to_owned).collect() }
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
            _ if path::is_absolute(folder) => self.parts == written,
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
