//! `memdream log`

use anyhow::Result;
use serde_json::{Value, json};

use super::app::App;
use super::args::FolderArg;
use crate::store::Folder;
use crate::store::history::{Action, History, Record, SNAPSHOTS_KEPT};
use crate::text::count;

pub fn json(record: &Record) -> Value {
    let [added, changed, removed] = record.files();
    json!({"id": record.id, "action": record.action, "time": record.time, "undoes": record.undoes, "unattended": record.unattended, "added": added, "changed": changed, "removed": removed})
}

pub fn files(record: &Record) -> String {
    let [added, changed, removed] = record.files().map(|paths| paths.len());
    format!("{} added, {changed} changed, {removed} removed", count(added, "file"))
}

pub fn run(app: &App, args: &FolderArg) -> Result<()> {
    let root = Folder::read(&app.folder(args)?)?.root;
    app.context.warn_if_interrupted(&root);
    let state = app.context.state.of(&root);
    let records = History::of(&state).records()?;
    let line = |record: &Record| {
        let action = match (record.action, record.undoes) {
            (Action::Apply, _) if records.iter().any(|undo| undo.undoes == Some(record.id)) => "apply (undone)".into(),
            (Action::Apply, _) if record.unattended => "apply (auto)".into(),
            (Action::Apply, _) => "apply".into(),
            (Action::Undo, Some(id)) => format!("undo of {id}"),
            _ => "interrupted".to_owned(),
        };
        format!("{:>3}  {}  {action:<15} {}\n", record.id, record.time.strftime("%Y-%m-%d %H:%M UTC"), files(record))
    };
    let entries: Vec<Value> = records.iter().rev().map(json).collect();
    app.console.result(json!({"folder": root.to_string_lossy(), "entries": entries}), || match records.is_empty() {
        true => "Nothing has been applied to this folder.".into(),
        false => {
            records.iter().rev().map(line).collect::<String>()
                + &format!(
                    "\nSnapshots of the last {SNAPSHOTS_KEPT} changes are in {}.",
                    state.dir.join("history").display()
                )
        }
    })
}
