//! `status`: where a folder stands. It takes no lock and writes nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::ledger::{Event, Ledger};
use crate::memory::Stats;
use crate::store::Folder;
use crate::store::history::{History, Record};
use crate::workflow::apply::results::{self, Waiting};
use crate::workflow::context::Context;

pub struct Standing {
    pub folder: PathBuf,
    pub stats: Stats,
    /// Lines of the index that do not load.
    pub cut_lines: usize,
    pub waiting: Vec<Waiting>,
    /// The one of them that `review` and `apply` would find from here.
    pub found: Option<PathBuf>,
    pub last_run: Option<Event>,
    /// The latest time since then that `auto` saw no reason to run.
    pub last_skip: Option<Event>,
    pub failures_in_a_row: usize,
    pub last_change: Option<Record>,
    pub is_interrupted: bool,
}

/// Of the folder that was `named`, or the one that the command is run in, or the current project's.
pub fn standing(context: &Context, named: Option<&Path>) -> Result<Standing> {
    let current = if named.is_none() { results::current_folder(context)? } else { None };
    let folder = Folder::read(&context.folder(named.or(current.as_deref()))?)?;
    let state = context.state.of(&folder.root);
    let (ledger, history) = (Ledger::load(&state)?, History::of(&state));
    let waiting = results::waiting(context, &folder);
    Ok(Standing {
        stats: folder.memory.stats(context.limit),
        cut_lines: folder.memory.index.as_ref().map_or(0, |index| context.limit.load_file(index).cut.len()),
        found: results::found_among(context, &folder.root, &waiting).map(Path::to_owned),
        waiting,
        last_run: ledger.last_run,
        last_skip: ledger.last_skip,
        failures_in_a_row: ledger.failures_in_a_row,
        last_change: history.records()?.pop(),
        is_interrupted: history.is_pending(),
        folder: folder.root,
    })
}
