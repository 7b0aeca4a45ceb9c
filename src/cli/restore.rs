//! `memdream restore`

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::app::App;
use super::args::FolderArg;
use super::log;
use super::summary::near;
use crate::memory::Memory;
use crate::store::history::Restored;
use crate::workflow::restore::{self, Done};

#[derive(clap::Args)]
pub struct Args {
    /// An id from `log`, `show` or `find` (3, 3.2 or 3.n1), or the name of a note that was archived or merged
    what: String,
    #[command(flatten)]
    folder: FolderArg,
    /// Do it without asking
    #[arg(long, short)]
    yes: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let consent = |restored: &Restored, _before: &Memory, _after: &Memory| {
        if !args.yes {
            ensure!(
                app.console.can_ask(),
                "nothing was restored, since nobody can be asked\nIf that is what you want, pass --yes."
            );
            let answer = app.console.ask(&format!("Restore {restored}? [y/N]"), "yn", 'n')?;
            ensure!(answer == 'y', "nothing was restored");
        }
        Ok(())
    };
    let Done { folder, change } =
        restore::run(&app.context, &args.what, &app.folder(&args.folder)?, Timestamp::now(), &consent)?;
    let json = json!({"folder": folder.to_string_lossy(), "change": log::json(&change)});
    app.console.summary(json, || {
        format!(
            "Restored {}: {}.\nIt counts as rejected. `memdream undo {}` takes this back.",
            args.what,
            log::files(&change),
            near(&folder)
        )
    })
}
