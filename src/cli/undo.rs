//! `memdream undo`

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::app::App;
use super::args::FolderArg;
use super::log;
use crate::workflow::undo::{self, Undone};

pub fn run(app: &App, args: &FolderArg) -> Result<()> {
    let Undone { folder, change, operations } = undo::run(&app.context, &app.folder(args)?, Timestamp::now())?;
    let json = json!({"folder": folder.to_string_lossy(), "change": change.as_ref().map(log::json)});
    let verdict = match &operations[..] {
        [] => "",
        [first, ..] if first.is_one_of_several => "\nA later rewrite may offer its operations again, for review.",
        [_] => " Its operation counts as rejected.",
        _ => " Its operations count as rejected.",
    };
    app.console.summary(json, || match &change {
        Some(record) => format!("Undid change {}: {}.{verdict}", record.undoes.unwrap_or_default(), log::files(record)),
        None => "Took back the interrupted change.".into(),
    })
}
