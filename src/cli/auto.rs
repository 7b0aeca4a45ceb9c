//! `memdream auto`

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::app::{App, variable};
use super::args::{FolderArg, PlanArgs};
use super::models::ModelArgs;
use super::rewrite::ProjectArg;
use super::{log, summary};
use crate::model::INSIDE;
use crate::store::quoted;
use crate::workflow::auto::{Auto, Installed, Ran};
use crate::workflow::job::Written;
use crate::workflow::rewrite::Extent;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    run: RunArgs,
}

/// What `hook install` passes on.
#[derive(clap::Args)]
pub struct RunArgs {
    /// Install the `safe` part of the result, instead of leaving it to review
    #[arg(long)]
    pub apply: bool,
    #[command(flatten)]
    pub planning: PlanArgs,
    #[command(flatten)]
    pub project: ProjectArg,
    #[command(flatten)]
    pub model: ModelArgs,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    if variable(INSIDE).is_some() {
        return skipped(app, "this is memdream's own call of Claude Code");
    }
    let auto = Auto {
        context: &app.context,
        brief: &args.run.planning.brief(),
        reach: &args.run.project.reach(Extent::ChangedSinceModel),
        applies: args.run.apply,
        choose: &|config| args.run.model.choose(app, config, false),
        clock: Timestamp::now,
    };
    match auto.run(args.folder.dir.as_deref())? {
        Ran::Skipped(why) => skipped(app, &why),
        Ran::Rewritten { reason, written, installed: Some(installed) } => applied(app, &reason, &written, &installed),
        Ran::Rewritten { reason, mut written, installed: None } => {
            // The hook's log is read from anywhere.
            written.is_found = false;
            let json = json!({"action": "rewritten", "reason": reason, "result": written.report});
            app.console.summary(json, || summary::written(&written))
        }
    }
}

fn skipped(app: &App, why: &str) -> Result<()> {
    app.console.summary(json!({"action": "skipped", "reason": why}), || format!("Nothing to do: {why}."))
}

fn applied(app: &App, reason: &str, written: &Written, installed: &Installed) -> Result<()> {
    let Installed { folder, change, rest } = installed;
    let json = json!({
        "action": "applied",
        "reason": reason,
        "result": written.report,
        "change": change.as_ref().map(log::json),
        "rest": rest.as_ref().map(|out| out.to_string_lossy()),
    });
    app.console.summary(json, || {
        let mut text = summary::summary(&written.report);
        if let Some(record) = change {
            text += &format!(
                "\nApplied the safe part: {}. `memdream undo {}` takes it back.\nThe report is {}.",
                log::files(record),
                quoted(folder),
                quoted(&written.destination.report.join("report.html"))
            );
        }
        if let Some(out) = rest {
            text += &format!("\nThe rest needs your word: memdream review {}", quoted(out));
        }
        text
    })
}
