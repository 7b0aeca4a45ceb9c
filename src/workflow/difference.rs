//! The lines in which two states of a folder differ, apart from the archive.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use similar::DiffTag;

use crate::memory::{INDEX, Memory, Note, signpost};
use crate::secrets::Secrets;

/// Neighbouring lines of one file, masked. Either text may be empty.
#[derive(Serialize)]
pub struct Difference {
    pub file: String,
    /// Where `new` starts, or where `old` stood among the new lines.
    pub line: usize,
    pub old: String,
    pub new: String,
}

/// All that differs, masked. The archive's files are only named.
#[derive(Default, Serialize)]
pub struct Diff {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub archive: Vec<String>,
    pub lines: Vec<Difference>,
}

impl Diff {
    pub fn new(old: &Memory, new: &Memory, secrets: &Secrets) -> Self {
        let mut diff = Self { lines: between(old, new, secrets), ..Self::default() };
        for note in new.files().chain(old.files().filter(|note| new.file(&note.path).is_none())) {
            let list = match (old.file(&note.path), new.file(&note.path)) {
                (Some(old), Some(new)) if old.text == new.text => continue,
                _ if !is_shown(&note) => &mut diff.archive,
                (None, _) => &mut diff.added,
                (_, None) => &mut diff.removed,
                _ => continue,
            };
            list.push(secrets.mask(&note.path));
        }
        diff
    }
}

/// The archive repeats whatever leaves, and would push the change itself off the screen.
fn is_shown(note: &&Arc<Note>) -> bool {
    !signpost::is_history(note) && !signpost::is_list(note)
}

pub fn between(old: &Memory, new: &Memory, secrets: &Secrets) -> Vec<Difference> {
    let paths: BTreeSet<&str> =
        old.files().chain(new.files()).filter(is_shown).map(|note| note.path.as_str()).collect();
    let mut found = Vec::new();
    for path in paths {
        let texts = [old, new].map(|memory| memory.file(path).map_or("", |note| &note.text));
        if texts[0] == texts[1] {
            continue;
        }
        let masked = texts.map(|text| secrets.mask(text));
        let [was, now] = [&masked[0], &masked[1]].map(|text| text.lines().collect::<Vec<_>>());
        for hunk in crate::text::diff(&was, &now).iter().filter(|op| op.tag() != DiffTag::Equal) {
            let [old, new] =
                [&was[hunk.old_range()], &now[hunk.new_range()]].map(|lines| lines.join("\n").trim().to_owned());
            found.extend((old != new).then(|| Difference {
                file: secrets.mask(path),
                line: hunk.new_range().start + 1,
                old,
                new,
            }));
        }
    }
    // The notes first, since the index only follows them.
    found.sort_by_key(|difference| difference.file == INDEX);
    found
}
