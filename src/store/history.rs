//! Every change that memdream made to a live folder, each with a snapshot of the files that it touched.
//!
//! A change is prepared in `history/staging`, becomes `history/pending` when the folder may be touched, and is renamed
//! to its number when it is done.

mod account;
mod address;
mod snapshot;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::file::{failed, load, remove_if_empty, save};
use super::state::{FolderState, Lock};
use super::transaction::{self, Batch, Step, Transaction};
use crate::join::Marks;
use crate::rewrite::Origins;
use crate::rewrite::rejection::Rejection;
use crate::{interrupt, platform};
pub use account::{Account, Deed};
pub use address::{Address, Part};
pub use snapshot::{REPLAY, REPORT_FILES, Replay, Snapshot};

/// Counted in applies, so that taking one back costs no other its snapshot. Older changes stay in the log without one.
pub const SNAPSHOTS_KEPT: usize = 30;
const RECORD: &str = "record.json";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Apply,
    Undo,
    Restore,
    /// Cut short by a crash, and then only partly taken back because its files had been edited.
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub id: usize,
    pub action: Action,
    pub time: Timestamp,
    pub undoes: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restores: Option<Restored>,
    /// Made by `auto --apply`.
    pub unattended: bool,
    pub steps: Vec<Step>,
    /// Folders that it created, which `undo` removes again.
    pub folders: Vec<String>,
    /// What an `apply` did, or what a `restore` rejected.
    pub operations: Vec<Rejection>,
    /// The keys of the items that a `restore` rejected.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<Account>,
    /// What each file that it added was made from.
    #[serde(default, skip_serializing_if = "Origins::is_empty")]
    pub origins: Origins,
    /// Where the text of each note that it removed went.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub moves: BTreeMap<String, String>,
    /// What it took from another folder.
    #[serde(default, skip_serializing_if = "Marks::is_empty")]
    pub joined: Marks,
    /// That other folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub joined_from: Option<PathBuf>,
}

/// What a `restore` was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Restored {
    #[strum(to_string = "{0}")]
    Id(Address),
    #[strum(to_string = "{0}")]
    Note(String),
}

impl Record {
    /// The later change among `records` that took all of this one back.
    pub fn taken_back_by<'r>(&self, records: &'r [Record]) -> Option<&'r Record> {
        Address { change: self.id, part: None }.taken_back_by(records)
    }

    pub fn stands(&self, records: &[Record]) -> bool {
        self.taken_back_by(records).is_none()
    }

    /// The files that it added, changed and removed.
    pub fn files(&self) -> [Vec<&str>; 3] {
        let with = |before: bool, after: bool| {
            let steps =
                self.steps.iter().filter(|step| (step.before.is_some(), step.after.is_some()) == (before, after));
            steps.map(|step| step.path.as_str()).collect()
        };
        [with(false, true), with(true, true), with(true, false)]
    }
}

/// The files of a snapshot. A version of a note is named by its digest.
pub type Blobs = BTreeMap<String, Vec<u8>>;

pub struct History<'a> {
    pub folder: &'a Path,
    dir: PathBuf,
}

impl<'a> History<'a> {
    pub fn of(state: &'a FolderState) -> Self {
        Self { folder: &state.folder, dir: state.dir.join("history") }
    }

    fn dir_of(&self, id: usize) -> PathBuf {
        self.dir.join(format!("{id:06}"))
    }

    pub fn snapshot<'r>(&self, record: &'r Record) -> Snapshot<'r> {
        Snapshot { record, dir: self.dir_of(record.id) }
    }

    /// The oldest first.
    pub fn records(&self) -> Result<Vec<Record>> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut ids: Vec<usize> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        ids.sort_unstable();
        ids.into_iter().filter_map(|id| load(&self.dir_of(id).join(RECORD)).transpose()).collect()
    }

    /// Whether a change is under way, or was when its process died.
    pub fn is_pending(&self) -> bool {
        self.dir.join("pending").exists()
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        platform::rename(from, to).and_then(|()| platform::sync_dir(&self.dir)).map_err(failed("write", to))
    }

    /// Rolls back whatever a crash left, and returns it if it had touched the folder.
    pub fn recover(&self, _: &Lock) -> Result<Option<Record>> {
        let (staging, pending) = (self.dir.join("staging"), self.dir.join("pending"));
        let mut record: Option<Record> = load(&pending.join(RECORD))?;
        if let Some(record) = &mut record {
            if (Transaction { folder: self.folder, steps: &record.steps, tag: "" }).roll_back(&pending)? {
                self.remove_empty(&record.folders);
                self.rename(&pending, &staging)?;
            } else {
                (record.action, record.undoes) = (Action::Interrupted, None);
                save(&pending.join(RECORD), &*record)?;
                self.rename(&pending, &self.dir_of(record.id))?;
            }
        }
        transaction::remove_staged(self.folder)?;
        if staging.exists() {
            fs::remove_dir_all(&staging).map_err(failed("remove", &staging))?;
        }
        Ok(record)
    }

    pub fn remove_empty(&self, folders: &[String]) {
        for folder in folders.iter().rev() {
            // A folder that is not empty holds something written since, and stays.
            remove_if_empty(&self.folder.join(folder));
        }
    }

    /// Makes the change, or leaves the folder as it was. The record gets the next id.
    pub fn commit(&self, lock: &Lock, mut record: Record, blobs: &Blobs) -> Result<Record> {
        let _deferral = interrupt::defer();
        let records = self.records()?;
        record.id = records.last().map_or(1, |last| last.id + 1);
        if let Err(error) = self.attempt(&record, blobs) {
            // If only the last flush failed, the change is made.
            if !self.dir_of(record.id).exists() {
                self.recover(lock).with_context(|| format!("{error}\nThe change is not yet taken back. The next `memdream apply` or `memdream undo` does that"))?;
                return Err(error);
            }
        }
        let applies = records.iter().chain([&record]).filter(|record| record.action == Action::Apply);
        let first_kept = applies.rev().nth(SNAPSHOTS_KEPT - 1).map_or(0, |first| first.id);
        for old in records.iter().filter(|old| old.id < first_kept) {
            let blobs = fs::read_dir(self.dir_of(old.id))
                .into_iter()
                .flatten()
                .flatten()
                .filter(|entry| entry.file_name() != RECORD);
            // What cannot be removed now is tried again after the next change.
            blobs.for_each(|blob| drop(fs::remove_file(blob.path())));
        }
        Ok(record)
    }

    fn attempt(&self, record: &Record, blobs: &Blobs) -> Result<()> {
        let (staging, pending) = (self.dir.join("staging"), self.dir.join("pending"));
        save(&staging.join(RECORD), record)?;
        let mut batch = Batch::default();
        for (digest, bytes) in blobs {
            batch.write(staging.join(digest), bytes, 0o600, record.time.try_into()?, None)?;
        }
        batch.finish(&staging)?;
        let transaction = Transaction { folder: self.folder, steps: &record.steps, tag: "" };
        transaction.stage(&staging)?;
        interrupt::check()?;
        self.rename(&staging, &pending)?;
        transaction.run()?;
        self.rename(&pending, &self.dir_of(record.id))
    }
}
