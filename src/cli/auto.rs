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
use crate::text::count;
use crate::workflow::auto::{Auto, Install, Installed, Ran};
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
    apply: bool,
    /// Install the whole result, but for changes to `user` and `feedback` notes and open conflicts
    #[arg(long, conflicts_with = "apply")]
    apply_all: bool,
    #[command(flatten)]
    pub planning: PlanArgs,
    #[command(flatten)]
    pub project: ProjectArg,
    #[command(flatten)]
    pub model: ModelArgs,
}

impl RunArgs {
    pub fn install(&self) -> Install {
        match (self.apply_all, self.apply) {
            (true, _) => Install::All,
            (false, true) => Install::Safe,
            (false, false) => Install::Nothing,
        }
    }
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    if variable(INSIDE).is_some() {
        return skipped(app, "this is memdream's own call of Claude Code");
    }
    let auto = Auto {
        context: &app.context,
        brief: &args.run.planning.brief(),
        reach: &args.run.project.reach(Extent::ChangedSinceModel),
        install: args.run.install(),
        choose: &|config| args.run.model.choose(app, config, false),
        clock: Timestamp::now,
    };
    match auto.run(args.folder.dir.as_deref())? {
        Ran::Skipped { why, waiting: None } => skipped(app, &why),
        Ran::Skipped { why, waiting: Some(out) } => {
            skipped(app, &format!("{why}; a result awaits review: `memdream review {}`", quoted(&out)))
        }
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
        "rest": rest.as_ref().map(|rest| rest.out.to_string_lossy()),
    });
    app.console.summary(json, || {
        let mut text = summary::summary(&written.report);
        if let Some(record) = change {
            let (id, folder) = (record.id, quoted(folder));
            text += &format!(
                "\nInstalled as change {id}: {}.\nSee it with `memdream show {id} {folder}`.",
                log::files(record)
            );
        }
        if let Some(rest) = rest {
            let open = count(rest.decisions(), "decision");
            text += &format!("\nThe rest needs your word ({open}): `memdream review {}`", quoted(&rest.out));
        }
        text
    })
}
