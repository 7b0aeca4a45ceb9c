//! `status`: where a folder stands. It takes no lock and writes nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::ledger::{Event, Ledger};
use crate::memory::Stats;
use crate::plan::Op;
use crate::report::statements::Statement;
use crate::report::{Report, reversals};
use crate::rewrite::{Effect, Status};
use crate::store::history::{History, Record};
use crate::store::{self, Folder};
use crate::workflow::apply::results::{self, Waiting};
use crate::workflow::context::Context;

pub struct Standing {
    pub folder: PathBuf,
    /// Whether a command that names no folder would find this one.
    pub is_current: bool,
    pub stats: Stats,
    /// Lines of the index that do not load.
    pub cut_lines: usize,
    pub waiting: Vec<Waiting>,
    /// The one of them that `review` and `apply` would find from here.
    pub found: Option<PathBuf>,
    pub last_run: Option<Event>,
    /// Whether the change of that run has been taken back.
    pub is_taken_back: bool,
    /// The latest time since then that `auto` saw no reason to run.
    pub last_skip: Option<Event>,
    pub failures_in_a_row: usize,
    pub last_change: Option<Record>,
    pub is_interrupted: bool,
    /// The settings file that switches Claude Code's auto dream on or off for the folder's project, and whether it is on.
    pub auto_dream: Option<(PathBuf, bool)>,
}

/// What a result would do to a `user` or `feedback` note.
#[derive(Serialize)]
pub struct RuleChange {
    pub note: String,
    pub now: String,
    /// Empty if it would no longer be said.
    pub would_say: String,
}

/// Those that the user has not rejected. A report that is gone has none.
pub fn rule_changes(result: &Waiting) -> Vec<RuleChange> {
    let report = store::load::<Report>(&result.report.join("report.json")).ok().flatten();
    let Some(report) = report.filter(|_| result.stale.is_none()) else { return Vec::new() };
    let mut found = Vec::new();
    for verdict in report.operations.iter().filter(|one| one.status != Status::Refused && !one.is_rejected()) {
        let reversals = reversals::among(&verdict.changes).into_iter();
        found.extend(reversals.map(|one| RuleChange { note: one.file, now: one.old.text, would_say: one.new }));
        // A note that is archived whole contradicts nothing, and yet its rule is gone.
        let gone =
            verdict.changes.iter().filter(|change| verdict.op == Op::Archive && change.effect == Effect::Archived);
        found.extend(gone.filter_map(|change| change.old.as_ref()).take(1).map(|old| RuleChange {
            note: old.file.clone(),
            now: Statement::closest(old, "").text,
            would_say: String::new(),
        }));
    }
    found.retain(|change| report.user_notes.contains(&change.note));
    found
}

/// Of the folder that was `named`, or the one that the command is run in, or the current project's.
pub fn standing(context: &Context, named: Option<&Path>) -> Result<Standing> {
    let current = if named.is_none() { results::current_folder(context)? } else { None };
    let folder = Folder::read(&context.folder(named.or(current.as_deref()))?)?;
    let state = context.state.of(&folder.root);
    let (ledger, history) = (Ledger::load(&state)?, History::of(&state));
    let waiting = results::waiting(context, &folder);
    let records = history.records()?;
    let installed =
        records.iter().find(|record| Some(record.id) == ledger.last_run.as_ref().and_then(|run| run.change));
    Ok(Standing {
        is_taken_back: installed.is_some_and(|record| record.taken_back_by(&records).is_some()),
        is_current: named.is_none(),
        stats: folder.memory.stats(context.limit),
        cut_lines: folder.memory.index.as_ref().map_or(0, |index| context.limit.load_file(index).cut.len()),
        found: results::found_among(context, &folder.root, &waiting).map(Path::to_owned),
        waiting,
        last_run: ledger.last_run,
        last_skip: ledger.last_skip,
        failures_in_a_row: ledger.failures_in_a_row,
        last_change: records.last().cloned(),
        is_interrupted: history.is_pending(),
        auto_dream: context.project_of(&folder.root).and_then(|project| context.claude.auto_dream(&project)),
        folder: folder.root,
    })
}
