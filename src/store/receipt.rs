//! `result.json`, in the report folder: what `review` and `apply` need to know about a copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::state::State;
use super::{Folder, beside, load, resolve};
use crate::memory::Memory;
use crate::plan::Plan;
use crate::rewrite::replay::{Basis, Rejection, signatures};
use crate::rewrite::{Options, Outcome, Status};
use crate::text::digest;

pub const FILE: &str = "result.json";

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub source: PathBuf,
    /// The [`fingerprint`] of the source at the time.
    pub source_digest: String,
    /// A copy of `plan.json`, which people edit to try again.
    pub plan: Plan,
    pub options: Options,
    pub basis: Basis,
    pub applied: BTreeMap<usize, String>,
    /// What `undo` counts as rejected.
    pub operations: Vec<Rejection>,
    /// The `review` operations that nobody has accepted.
    pub unreviewed: Vec<String>,
    /// How many operations are withheld and have never been rejected.
    pub undecided: usize,
    /// Digests of the files of the copy, and of the lines of its index, to tell what was edited by hand.
    pub files: BTreeMap<String, String>,
    pub index_lines: BTreeSet<String>,
}

/// One digest of all notes and the index.
pub fn fingerprint(memory: &Memory) -> String {
    digest(memory.files().flat_map(|note| [note.path.clone(), note.digest()]).collect::<String>())
}

impl Receipt {
    /// `plan` has its secrets masked.
    pub fn new(source: &Folder, plan: Plan, options: Options, outcome: &Outcome) -> Result<Self> {
        let before = &source.memory;
        let applied = outcome.operations.iter().filter(|verdict| verdict.status.is_applied());
        let carried = source.entries.iter().filter(|entry| {
            before.file(&entry.name).is_none() && (entry.metadata.is_file() || entry.metadata.is_symlink())
        });
        let carried = carried.map(|entry| Ok((entry.name.clone(), source.digest(entry)?)));
        Ok(Self {
            source: source.root.clone(),
            source_digest: fingerprint(before),
            basis: Basis::of(before, &plan),
            applied: signatures(&outcome.operations),
            operations: applied.clone().map(|verdict| Rejection::new(before, &verdict.op, &verdict.notes)).collect(),
            unreviewed: applied
                .filter(|verdict| verdict.is_unreviewed())
                .map(|verdict| format!("{} {} {}", verdict.id, verdict.op, verdict.summary()))
                .collect(),
            undecided: outcome
                .operations
                .iter()
                .filter(|verdict| {
                    verdict.status == Status::Withheld
                        && verdict.decision.is_none()
                        && !options.rejected_before.contains(&verdict.id)
                })
                .count(),
            files: outcome
                .after
                .files()
                .map(|note| Ok((note.path.clone(), note.digest())))
                .chain(carried)
                .collect::<Result<_>>()?,
            index_lines: outcome.after.index.iter().flat_map(|index| index.text.lines().map(digest)).collect(),
            plan,
            options,
        })
    }

    /// The receipt of the copy at `out`, and the report folder that holds it.
    pub fn find(out: &Path, state: &State) -> Result<Option<(Self, PathBuf)>> {
        let out = resolve(out)?;
        for report in state.report_of(&out)?.into_iter().chain([beside(&out, ".report")]) {
            if let Some(receipt) = load(&report.join(FILE))? {
                return Ok(Some((receipt, report)));
            }
        }
        Ok(None)
    }

    pub fn open(out: &Path, state: &State) -> Result<(Self, PathBuf)> {
        Self::find(out, state)?.with_context(|| {
            let wanted = beside(out, ".report").join(FILE);
            format!("{} is not a result of `memdream rewrite`: there is no {}\nName the copy that `memdream rewrite` wrote.", out.display(), wanted.display())
        })
    }

    /// Whether there is something to apply or to decide, and the `live` folder still allows that.
    pub fn is_open(&self, live: &Memory) -> bool {
        (!self.operations.is_empty() || self.undecided > 0)
            && self.basis.changed(live, &self.plan.operations).is_empty()
    }

    /// The files of the copy that were added, changed or removed since it was written.
    pub fn edited(&self, copy: &Folder) -> Result<Vec<String>> {
        let now = copy.digests()?;
        let names: BTreeSet<&String> = now.keys().chain(self.files.keys()).collect();
        Ok(names.into_iter().filter(|name| now.get(*name) != self.files.get(*name)).cloned().collect())
    }
}
