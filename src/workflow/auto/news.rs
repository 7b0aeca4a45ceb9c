//! What the start of a conversation should hear about unattended runs.

use std::path::Path;

use anyhow::Result;

use super::ledger::{Did, Ledger};
use super::place::Places;
use crate::claude::project::Project;
use crate::store::history::History;
use crate::store::{Folder, quoted};
use crate::text::count;
use crate::workflow::context::Context;

/// Each thing that the user should act on, in the memory of the project at `working_dir`.
pub fn news(context: &Context, working_dir: &Path) -> Result<Vec<String>> {
    let dir = context.claude.memory_of(&Project::at(working_dir))?.dir;
    let folder = Folder::read(&dir)?;
    let state = context.state.of(&folder.root);
    let cut = folder.memory.index.as_ref().map_or(0, |index| context.limit.load_file(index).cut.len());
    let mut news = Vec::new();
    if History::of(&state).is_pending() {
        news.push("an apply was interrupted (`memdream undo`)".to_owned());
    }
    if let Some((out, _)) = Places::of(context, &dir, &folder)?.waiting.first() {
        news.push(format!("a tidied memory is waiting for the user (`memdream review {}`)", quoted(out)));
    }
    news.extend(failure(&Ledger::load(&state)?));
    if cut > 0 {
        news.push(format!("the memory index is cut, with {} not loading (`memdream check`)", count(cut, "line")));
    }
    Ok(news)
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
