//! `result.json`, in the report folder: what `review` and `apply` need to know about a copy.

pub mod register;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::file::{beside, load, resolve};
use super::folder::Folder;
pub use super::folder::{Joined, SavedJoin};
use super::state::State;
use crate::memory::Memory;
use crate::memory::path::is_litter;
use crate::plan::{Op, Plan};
use crate::rewrite::rejection::Rejection;
use crate::rewrite::replay::{Basis, RULES, Recipe};
use crate::rewrite::{Options, Origins, Outcome, Status};

pub const FILE: &str = "result.json";

#[derive(Serialize, Deserialize)]
pub struct SavedResult {
    pub source: PathBuf,
    /// The folder that was joined into the source before the plan ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub joined: Option<SavedJoin>,
    pub recipe: Recipe,
    #[serde(default)]
    pub origins: Origins,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub moves: BTreeMap<String, String>,
    /// The files that it left alone, since git ignored them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub ignored: BTreeSet<String>,
    /// What `undo` counts as rejected.
    pub operations: Vec<Rejection>,
    /// The `review` operations that nobody has accepted.
    pub unreviewed: Vec<String>,
    /// How many operations are withheld and have never been rejected.
    pub undecided: usize,
    /// Whether money or the user's time went into it, so that `auto` must not replace it.
    #[serde(rename = "is_precious")]
    pub took_effort: bool,
    /// The digests of the copy when `apply` installed it. Hand edits that are installed no longer need keeping.
    pub installed: Option<BTreeMap<String, String>>,
}

impl SavedResult {
    /// `plan` has its secrets masked.
    pub fn new(source: &Folder, plan: Plan, options: Options, outcome: &Outcome, is_offline: bool) -> Result<Self> {
        let before = &source.memory;
        let applied = outcome.operations.iter().filter(|verdict| verdict.status.is_applied());
        let unreviewed = applied.clone().filter(|verdict| verdict.is_unreviewed());
        let ids = applied.clone().filter(|one| one.op != Op::Index).map(|one| (one.id, String::new())).collect();
        let withheld = outcome.operations.iter().filter(|verdict| verdict.status == Status::Withheld);
        let carried = source.entries.iter().filter(|entry| {
            before.file(&entry.name).is_none() && (entry.metadata.is_file() || entry.metadata.is_symlink())
        });
        let carried = carried.map(|entry| Ok((entry.name.clone(), source.digest(entry)?)));
        Ok(Self {
            source: source.root.clone(),
            joined: source.joined.as_ref().map(|joined| joined.saved.clone()),
            operations: applied
                .map(|verdict| Rejection::new(before, &verdict.op, &verdict.notes).with_lesson(&plan, verdict.id))
                .collect(),
            unreviewed: unreviewed
                .map(|verdict| format!("{} {} {}", verdict.id, verdict.op, verdict.summary()))
                .collect(),
            undecided: withheld
                .filter(|verdict| verdict.decision.is_none() && !options.rejected_before.contains(&verdict.id))
                .count(),
            took_effort: !is_offline || source.joined.is_some() || options.has_choices(),
            installed: None,
            ignored: before.ignored.clone(),
            origins: outcome.origins.clone(),
            moves: outcome.moves.clone(),
            recipe: Recipe {
                source_digest: source.own().memory.fingerprint(),
                basis: Basis::of(before, &plan),
                applied: ids,
                is_index_safe: outcome.operations.iter().all(|one| one.op != Op::Index || one.status == Status::Safe),
                rules: RULES,
                files: outcome
                    .after
                    .files()
                    .map(|note| Ok((note.path.clone(), note.digest())))
                    .chain(carried)
                    .collect::<Result<_>>()?,
                index_lines: outcome.after.index.as_ref().map(|index| index.line_digests()).unwrap_or_default(),
                plan,
                options,
            },
        })
    }

    /// The record of the copy at `out`, and the report folder that holds it.
    pub fn find(out: &Path, state: &State) -> Result<Option<(Self, PathBuf)>> {
        let out = resolve(out)?;
        for report in state.report_of(&out)?.into_iter().chain([beside(&out, ".report")]) {
            if let Some(saved) = load(&report.join(FILE))? {
                return Ok(Some((saved, report)));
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

    pub fn open_conflicts(&self) -> usize {
        self.recipe.plan.conflicts.len().saturating_sub(self.recipe.options.answers.len())
    }

    /// Whether there is something to decide, or the copy at `out` would change the `live` folder.
    pub fn has_work(&self, out: &Path, live: &Memory) -> bool {
        let differs =
            |copy: Folder| ![&self.recipe.source_digest, &live.fingerprint()].contains(&&copy.memory.fingerprint());
        self.operations.iter().any(|operation| operation.op != Op::Index)
            || self.undecided > 0
            || self.joined.as_ref().is_some_and(|joined| !joined.attachments.is_empty())
            || self.open_conflicts() > 0
            || Folder::read(out).is_ok_and(differs)
    }

    /// The edits that would be lost with the copy.
    pub fn edited_and_not_installed(&self, copy: &Folder) -> Result<Vec<String>> {
        let edited = self.edited(copy)?;
        Ok(if !edited.is_empty() && self.installed == Some(copy.digests()?) { Vec::new() } else { edited })
    }

    /// The files of the copy that were added, changed or removed since it was written.
    pub fn edited(&self, copy: &Folder) -> Result<Vec<String>> {
        let now = copy.digests()?;
        let names: BTreeSet<&String> =
            now.keys().chain(self.recipe.files.keys()).filter(|name| !is_litter(name)).collect();
        Ok(names.into_iter().filter(|name| now.get(*name) != self.recipe.files.get(*name)).cloned().collect())
    }
}
