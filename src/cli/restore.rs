//! `memdream restore`

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::app::App;
use super::args::FolderArg;
use super::screen::{self, View};
use super::{changes, log};
use crate::store::history::Restored;
use crate::workflow::difference::Diff;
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
    let consent = |restored: &Restored, diff: &Diff| if args.yes { Ok(()) } else { ask(app, restored, diff) };
    let Done { folder, change, diff } =
        restore::run(&app.context, &args.what, &app.folder(&args.folder)?, Timestamp::now(), &consent)?;
    let json = json!({"folder": folder.to_string_lossy(), "change": log::json(&change), "diff": diff});
    app.console.summary(json, || {
        let unseen = if args.yes { changes::diff(&diff) + "\n" } else { String::new() };
        let (done, dir) = (log::summary(&change), args.folder.as_argument());
        format!("{unseen}Change {} {done}: {}.\n`memdream undo{dir}` takes that back.", change.id, log::files(&change))
    })
}

/// Fails unless the user says yes.
fn ask(app: &App, restored: &Restored, diff: &Diff) -> Result<()> {
    let (title, text) = (format!("Restoring {restored} would change this:"), changes::diff(diff));
    if !app.console.can_ask() {
        app.console.tell(&format!("{title}\n{text}"));
        bail!("nothing was restored, since there is no terminal to ask in\nPass --yes to make this change.");
    }
    let keys = vec![('y', "(y)es, restore".into()), ('n', "(n)o".into())];
    let answer = screen::ask(&app.console, &title, &View { brief: text.clone(), whole: text }, "", &keys, 'n')?;
    ensure!(answer == 'y', "nothing was restored");
    Ok(())
}
