//! What is kept of a change: its files as they were before and after it, its report, and how to make it again.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Record, SNAPSHOTS_KEPT};
use crate::memory::path::is_markdown;
use crate::memory::{Memory, Note};
use crate::rewrite::replay::Recipe;
use crate::store::transaction::Version;
use crate::text::digest;

/// The files of a report that a snapshot keeps. Its diff follows from the versions.
pub const REPORT_FILES: [&str; 3] = ["report.md", "report.html", "report.json"];
pub const REPLAY: &str = "replay.json";

/// Enough to make a change again, and so to make it without one of its parts.
#[derive(Serialize, Deserialize)]
pub struct Replay {
    pub recipe: Recipe,
    /// The digest of every note before the change. The snapshot holds those that the plan relied on.
    pub files: BTreeMap<String, String>,
}

pub struct Snapshot<'a> {
    pub record: &'a Record,
    pub dir: PathBuf,
}

impl Snapshot<'_> {
    /// Whether its files are still there.
    pub fn is_kept(&self) -> bool {
        let mut versions = self.record.steps.iter().flat_map(|step| [&step.before, &step.after]).flatten();
        versions.all(|version| self.dir.join(&version.digest).exists())
    }

    pub fn ensure_kept(&self) -> Result<()> {
        ensure!(
            self.is_kept(),
            "the snapshot of change {} is gone; only the last {SNAPSHOTS_KEPT} applies have one\nWhat it took out of a note is in the archive: `memdream find TEXT` says where.",
            self.record.id
        );
        Ok(())
    }

    /// The folder that `replay` was made for. A note that the plan did not rely on is taken as it is in `rewound`.
    pub fn source(&self, replay: &Replay, rewound: &Memory) -> Memory {
        rewound.with_files(replay.files.iter().filter_map(|(path, digest)| {
            let kept = self.find(digest).and_then(|bytes| Note::read(path, bytes));
            kept.map(Arc::new).or_else(|| rewound.file(path).cloned())
        }))
    }

    pub fn find(&self, wanted: &str) -> Option<Vec<u8>> {
        fs::read(self.dir.join(wanted)).ok().filter(|bytes| digest(bytes) == wanted)
    }

    pub fn bytes(&self, version: &Version) -> Result<Vec<u8>> {
        self.find(&version.digest).with_context(|| {
            format!(
                "the snapshot {} is damaged, so change {} cannot be taken back\n`memdream log` shows what it did.",
                self.dir.display(),
                self.record.id
            )
        })
    }

    /// The notes that the change touched, as they were before it.
    pub fn before(&self) -> Result<Vec<Arc<Note>>> {
        self.notes(self.record.steps.iter().filter_map(|step| Some((step.old_path(), step.before.as_ref()?))))
    }

    /// The notes that it wrote.
    pub fn after(&self) -> Result<Vec<Arc<Note>>> {
        self.notes(self.record.steps.iter().filter_map(|step| Some((step.path.as_str(), step.after.as_ref()?))))
    }

    fn notes<'v>(&self, versions: impl Iterator<Item = (&'v str, &'v Version)>) -> Result<Vec<Arc<Note>>> {
        let mut notes = Vec::new();
        for (path, version) in versions.filter(|(path, _)| is_markdown(path)) {
            notes.extend(Note::read(path, self.bytes(version)?).map(Arc::new));
        }
        Ok(notes)
    }
}
