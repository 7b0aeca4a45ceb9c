//! `memdream undo`

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::app::App;
use super::args::FolderArg;
use super::log;
use crate::workflow::undo::{self, Undone};

pub fn run(app: &App, args: &FolderArg) -> Result<()> {
    let Undone { folder, change } = undo::run(&app.context, &app.folder(args)?, Timestamp::now())?;
    let json = json!({"folder": folder.to_string_lossy(), "change": change.as_ref().map(log::json)});
    app.console.summary(json, || match &change {
        Some(record) => format!(
            "Undid change {}: {}. Its operations count as rejected.",
            record.undoes.unwrap_or_default(),
            log::files(record)
        ),
        None => "Took back the interrupted change.".into(),
    })
}
