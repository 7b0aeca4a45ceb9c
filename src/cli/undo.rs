//! `memdream undo`

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::json;

use super::app::{App, FolderArg};
use super::{apply, log};
use crate::store::Folder;
use crate::store::apply::{prepare_undo, undoable};
use crate::store::history::{Action, History};

pub fn run(app: &App, args: &FolderArg) -> Result<()> {
    let dir = app.folder(args)?;
    let root = Folder::read(&dir)?.root;
    let state = app.state.of(&root);
    let (lock, history) = (state.lock()?, History::of(&state));
    let done = |change, text: String| {
        app.console.summary(json!({"folder": root.to_string_lossy(), "change": change}), || text)
    };
    // Taking back an interrupted apply is the undo that was meant; the one before it stays.
    if apply::recover(app, &state, &lock)?.is_some_and(|record| record.action != Action::Undo) {
        return done(None, "Took back the interrupted change.".into());
    }
    let records = history.records()?;
    let applied = undoable(&records)
        .with_context(|| format!("there is nothing to undo in {}\n`memdream log` lists the history.", dir.display()))?;
    let dangling = || Folder::read(&root).map(|folder| folder.memory.stats(app.limit).dangling_links);
    let (prepared, dangled) = (prepare_undo(&history, applied, Timestamp::now())?, dangling()?);
    // First, so that no crash leaves a change undone and yet free to come back.
    state.remember(&applied.operations, &[])?;
    let record = history.commit(&lock, prepared.record, &prepared.blobs)?;
    history.remove_empty(&applied.folders);
    if dangling().is_ok_and(|now| now > dangled) {
        app.console.notice("more links dangle than before the undo; `memdream check` lists them");
    }
    done(
        Some(log::json(&record)),
        format!("Undid change {}: {}. Its operations count as rejected.", applied.id, log::files(&record)),
    )
}
