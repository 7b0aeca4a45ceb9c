//! The globs of `--pin` and `--exclude`, as people type them. Matching too much is the safe mistake, so a glob that can
//! be read in several ways is read in all of them.

use anyhow::{Context, Result};
use globset::{Glob, GlobSet};

use crate::memory::path;
use crate::text::nfc;

#[derive(Default)]
pub struct Globs(GlobSet);

/// The items of a comma list, with forward slashes. A comma within `{a,b}` or `[a,b]` belongs to its glob.
pub fn items(list: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let separates = |c: char| {
        depth = (depth + usize::from("{[".contains(c))).saturating_sub(usize::from("}]".contains(c)));
        c == ',' && depth == 0
    };
    let items = list.split(separates).map(|item| item.trim().trim_matches(['"', '\'']).replace('\\', "/"));
    items.filter(|item| !item.is_empty()).collect()
}

/// `globset` itself ignores only the case of ASCII letters.
fn folded(text: &str) -> String {
    nfc(text).to_lowercase()
}

fn plain(glob: &str) -> String {
    let parts: Vec<&str> = glob.split('/').filter(|part| !["", "."].contains(part)).collect();
    folded(&parts.join("/"))
}

impl Globs {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut globs = Vec::new();
        for pattern in patterns {
            let items: Vec<String> = items(pattern).iter().map(|item| plain(item)).collect();
            // A name may itself hold a comma or a bracket, and a backslash may escape one.
            let whole = plain(pattern);
            let names = items.iter().chain([&whole]).map(|name| globset::escape(name));
            globs.extend(names.chain([whole.clone()]).filter_map(|glob| Glob::new(&glob).ok()));
            let as_items: Result<Vec<Glob>, _> = items.iter().map(|item| Glob::new(item)).collect();
            let valid = as_items.or_else(|_| Glob::new(&whole).map(|glob| vec![glob]));
            globs.extend(
                valid.with_context(|| format!("`{pattern}` is not a valid glob; write it like 'private/*.md'"))?,
            );
        }
        Ok(Self(GlobSet::new(globs)?))
    }

    /// A glob may name the path, the file name or a folder above, with or without the extension.
    pub fn matches(&self, path: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let path = folded(path);
        let bare = path::without_extension(&path);
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        folders
            .chain([&*path, bare])
            .chain(path.split('/'))
            .chain(bare.rsplit('/').next())
            .any(|name| self.0.is_match(name))
    }
}
