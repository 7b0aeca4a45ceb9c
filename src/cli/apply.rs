//! `memdream apply`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::app::App;
use super::log;
use super::summary::near;
use crate::text::count;
use crate::workflow::apply::{self, Applied, Attendance};

#[derive(clap::Args)]
pub struct Args {
    /// The copy that `rewrite` wrote [default: the one that waits for this project or memory folder]
    out: Option<PathBuf>,
    /// Also install operations with the status `review` that were not accepted, without asking
    #[arg(long, short)]
    yes: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let out = app.result(args.out.as_deref())?;
    let accept = |unreviewed: &[String]| if args.yes { Ok(()) } else { ask(app, args.out.as_deref(), unreviewed) };
    let Applied { folder, change } = apply::run(&app.context, &out, Timestamp::now(), Attendance::User(&accept))?;
    let json = json!({"folder": folder.to_string_lossy(), "change": change.as_ref().map(log::json)});
    let folder = near(&folder);
    app.console.summary(json, || match &change {
        Some(record) => {
            format!("Applied to {folder}: {}.\n`memdream undo {folder}` takes it back.", log::files(record))
        }
        None => format!("Nothing to do: {folder} already is what this result would make it."),
    })
}

/// Fails unless the user says yes.
fn ask(app: &App, named: Option<&Path>, unreviewed: &[String]) -> Result<()> {
    let what = count(unreviewed.len(), "`review` operation");
    let out = named.map(|out| format!(" {}", near(out))).unwrap_or_default();
    app.console.tell(&unreviewed.iter().map(|operation| format!("  {operation}\n")).collect::<String>());
    ensure!(
        app.console.can_ask(),
        "the copy has {what} that nobody has accepted\nGo through them with `memdream review{out}`, or pass --yes."
    );
    let answer = app.console.ask(&format!("Install {what} that nobody has accepted? [y/N]"), "yn", 'n')?;
    ensure!(answer == 'y', "nothing was installed\nGo through the operations with `memdream review{out}`.");
    Ok(())
}
