//! What the start of a conversation should hear about unattended runs.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ledger::{Did, Ledger};
use super::place::Places;
use crate::claude::project::Project;
use crate::memory::INDEX;
use crate::memory::retired::is_archived;
use crate::store::history::{History, Record};
use crate::store::state::FolderState;
use crate::store::{self, Folder, quoted};
use crate::text::count;
use crate::workflow::apply::results;
use crate::workflow::context::Context;

/// What has changed and what the user should act on, in the memory of the project at `working_dir`.
pub fn news(context: &Context, working_dir: &Path) -> Result<Vec<String>> {
    let dir = context.claude.memory_of(&Project::at(working_dir))?.dir;
    let folder = Folder::read(&dir)?;
    let state = context.state.of(&folder.root);
    let cut = folder.memory.index.as_ref().map_or(0, |index| context.limit.load_file(index).cut.len());
    let mut news = Vec::new();
    if History::of(&state).is_pending() {
        news.push("an apply was interrupted (`memdream undo`)".to_owned());
    }
    news.extend(changes(&state)?);
    let Places { waiting, left, .. } = Places::of(context, &dir, &folder)?;
    if let Some((out, one)) = waiting.first().or(left.first()) {
        let is_found =
            one.is_held() && results::waiting(context, &folder).iter().filter(|one| one.stale.is_none()).count() == 1;
        let named = if is_found { String::new() } else { format!(" {}", quoted(out)) };
        news.push(match one.decisions() {
            _ if !one.is_held() => format!("a tidied memory is waiting for the user (`memdream review{named}`)"),
            0 => format!("what you decided is waiting (`memdream apply{named}`)"),
            open => format!("{} waiting (`memdream review{named}`)", count(open, "decision")),
        });
    }
    news.extend(failure(&Ledger::load(&state)?));
    if cut > 0 {
        news.push(format!("the memory index is cut, with {} not loading (`memdream check`)", count(cut, "line")));
    }
    Ok(news)
}

/// `told.json`. It is not in the ledger, which a run may be writing while a conversation starts.
#[derive(Default, Serialize, Deserialize)]
struct Told {
    /// The id of the latest change that a conversation has heard of.
    change: usize,
}

/// The unattended changes that stand, and that no conversation has heard of. It counts them as told.
fn changes(state: &FolderState) -> Result<Option<String>> {
    let (file, records) = (state.dir.join("told.json"), History::of(state).records()?);
    let told: Told = store::load(&file).ok().flatten().unwrap_or_default();
    let is_new = |one: &&Record| one.unattended && one.id > told.change && one.stands(&records);
    let new: Vec<&Record> = records.iter().filter(is_new).collect();
    let Some(last) = new.last() else { return Ok(None) };
    // If this cannot be written, they are only told again.
    let _ = store::save(&file, Told { change: last.id });
    let paths = new.iter().flat_map(|record| &record.steps).map(|step| &step.path);
    let paths: BTreeSet<&String> = paths.filter(|path| !is_archived(path) && *path != INDEX).collect();
    let what = if paths.is_empty() { "the index".to_owned() } else { count(paths.len(), "note") };
    Ok(Some(match new.len() {
        1 => format!("tidied {what} (`memdream show {}`)", last.id),
        runs => format!("tidied {what} in {runs} runs (`memdream log`)"),
    }))
}

/// Even one failure is told: a lost login does not mend itself, and the next paid run may be a day away.
fn failure(ledger: &Ledger) -> Option<String> {
    let runs = match ledger.failures_in_a_row {
        0 => return None,
        1 => "the last background run".to_owned(),
        failures => format!("in the background, the last {failures} runs"),
    };
    let last = ledger.last_run.as_ref().filter(|run| run.action == Did::Failed);
    let why = last.map(|run| format!(": {}", run.reason)).unwrap_or_default();
    Some(format!("{runs} failed{why} (`memdream hook status`)"))
}
