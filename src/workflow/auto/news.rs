//! What the start of a conversation should hear about unattended runs.

use std::path::Path;

use anyhow::Result;

use super::ledger::Ledger;
use super::place::Places;
use crate::claude::project::Project;
use crate::store::history::History;
use crate::store::{Folder, quoted};
use crate::text::count;
use crate::workflow::context::Context;

/// One failure may be the network's.
const FAILURES_TOLD: usize = 2;

/// Each thing that the user should act on, in the memory of the project at `working_dir`.
pub fn news(context: &Context, working_dir: &Path) -> Result<Vec<String>> {
    let dir = context.claude.memory_of(&Project::at(working_dir))?.dir;
    let folder = Folder::read(&dir)?;
    let state = context.state.of(&folder.root);
    let failures = Ledger::load(&state)?.failures_in_a_row;
    let cut = folder.memory.index.as_ref().map_or(0, |index| context.limit.load(&index.decoded()).cut.len());
    let mut news = Vec::new();
    if History::of(&state).is_pending() {
        news.push("an apply was interrupted (`memdream undo`)".to_owned());
    }
    if let Some((out, _)) = Places::of(context, &dir, &folder)?.waiting.first() {
        news.push(format!("a tidied memory is waiting for the user (`memdream review {}`)", quoted(out)));
    }
    if failures >= FAILURES_TOLD {
        news.push(format!("the last {failures} runs failed (`memdream hook status`)"));
    }
    if cut > 0 {
        news.push(format!("the memory index is cut, with {} not loading (`memdream check`)", count(cut, "line")));
    }
    Ok(news)
}
