//! `memdream rewrite`

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde_json::json;

use super::app::{App, FolderArg};
use super::changes;
use super::models::{self, Choice, ModelArgs};
use super::planning::{Job, PlanArgs};
use super::publish::{self, Guarded};
use crate::model::{self, cost::Usage};
use crate::plan::Plan;
use crate::report::Origin;
use crate::rewrite::replay::Basis;
use crate::store::copy::Destination;
use crate::store::preview::Preview;
use crate::store::{self, Folder, failed};
use crate::text::some_of;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// Where to write the copy [default: DIR.dreamed, or the state folder for one of Claude Code's own]
    #[arg(long, short)]
    out: Option<PathBuf>,
    /// Where to write the report [default: OUT.report]
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Show the operations, and save the plan for the next run; write no copy and no report
    #[arg(long)]
    dry_run: bool,
    /// Show tokens and cost, with no model call
    #[arg(long, conflicts_with_all = ["plan", "print_prompt"])]
    estimate: bool,
    /// Print the prompt, with no model call
    #[arg(long, conflicts_with = "plan")]
    print_prompt: bool,
    /// Use this plan, or - for stdin, with no model call
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Apply only what holds no word that a model wrote
    #[arg(long)]
    safe_only: bool,
    /// Replace OUT even if it is not an unedited earlier result
    #[arg(long)]
    force: bool,
    /// Allow a plan that removes over a quarter of the note text
    #[arg(long)]
    allow_large_loss: bool,
    #[command(flatten)]
    planning: PlanArgs,
    #[command(flatten)]
    model: ModelArgs,
}

const OFFLINE: &str = "there is no model, so this run is offline: it merges exact duplicates, repairs links and fits the index, but cannot \
    merge notes that overlap or fix stale ones. For that, pass --provider claude-code (your subscription) or set ANTHROPIC_API_KEY.";

pub fn run(app: &App, args: &Args) -> Result<()> {
    let (dir, config) = (app.folder(&args.folder)?, app.config()?);
    let mut job = Job::with_args(app, Folder::read_for_rewrite(&dir)?, &args.planning, &config)?;
    (job.options.safe_only, job.options.allow_large_loss) = (args.safe_only, args.allow_large_loss);
    let root = job.folder.root.clone();
    app.warn_if_interrupted(&root);
    if args.print_prompt {
        job.read_transcripts(&args.planning, &config, None)?;
        return print_prompt(&job);
    }
    let choice = args.model.choose(app, &config, args.plan.is_none() && !args.estimate)?;
    if args.estimate {
        job.read_transcripts(&args.planning, &config, None)?;
        return estimate(&mut job, &choice.for_estimate(true));
    }
    let state = app.state.of(&root);
    let mut destination = None;
    if !args.dry_run {
        let out = args.out.clone().map_or_else(|| app.default_out(&dir, &root), Ok)?;
        destination = Some(Destination::new(&root, &out, args.report.as_deref(), args.force, &app.state)?);
    }

    let preview = Preview::path(&state, &identity(args, &job, &choice));
    let (plan, origin) = if let Some(path) = &args.plan {
        let plan = read_plan(path)?;
        job.read_transcripts(&args.planning, &config, Some(&plan))?;
        (plan, Origin { planner: "a given plan".into(), usage: Usage::default() })
    } else if let Some(previewed) = (!args.dry_run && choice.use_cache).then(|| previewed(&mut job, &preview)).flatten()
    {
        previewed
    } else {
        choice.fell_to_offline.then(|| app.console.notice(OFFLINE));
        match choice.is_offline() {
            true if args.planning.transcripts.is_some() || args.planning.instructions.is_some() => {
                app.console.notice("--transcripts and --instructions need a model, and are ignored")
            }
            _ => job.read_transcripts(&args.planning, &config, None)?,
        }
        job.plan(&choice, |_| Ok(()))?
    };
    let guarded = job.guard(&plan, origin)?;
    let Some(destination) = destination else { return dry_run(&job, guarded, &preview, args.plan.is_none()) };
    let (report, _) = job.write(guarded, &destination)?;
    // A preview serves one run. If it cannot be removed, the next run checks it against the notes again.
    let _ = std::fs::remove_file(&preview);
    report.notices.iter().for_each(|notice| app.console.notice(notice));
    app.console.summary(&report, || publish::written(&report, &destination))
}

/// The options that a plan depends on.
fn identity(args: &Args, job: &Job, choice: &Choice) -> serde_json::Value {
    let (model, options) = (&choice.settings, &job.options);
    let transcripts = args.planning.transcripts.as_ref().map(|dir| [dir.as_ref().map(|dir| dir.to_string_lossy())]);
    let planner = json!([args.plan.is_some(), model.kind, model.model, model.base_url, model.effort, model.context]);
    json!([planner, args.planning.instructions, transcripts, options.pin, options.exclude, options.limit])
}

fn read_plan(path: &Path) -> Result<Plan> {
    let (text, name) = match path.to_str() {
        Some("-") => (store::read_text(std::io::stdin(), Path::new("stdin"))?, Path::new("stdin")),
        _ => (store::read_text(std::fs::File::open(path).map_err(failed("read", path))?, path)?, path),
    };
    Plan::parse(&text).map_err(|problem| {
        anyhow!("{} is not a plan: {problem}\n`memdream rewrite --print-prompt` describes the format.", name.display())
    })
}

fn previewed(job: &mut Job, path: &Path) -> Option<(Plan, Origin)> {
    let console = &job.app.console;
    let preview: Preview = store::load(path)
        .inspect_err(|_| console.notice(&format!("{} cannot be read; planning afresh", path.display())))
        .ok()??;
    let changed = preview.basis.changed(&job.folder.memory, &preview.plan.operations);
    if !changed.is_empty() {
        console.notice(&format!("{} changed since the dry run; planning afresh", some_of(&changed, 5)));
        return None;
    }
    console.status(&format!("Applying the plan of the dry run, at no cost: {}", path.display()));
    job.options.passages = preview.passages;
    Some((
        preview.basis.rebase(&job.folder.memory, preview.plan),
        Origin { planner: preview.planner, usage: Usage::default() },
    ))
}

fn dry_run(job: &Job, guarded: Guarded, path: &Path, is_reused: bool) -> Result<()> {
    let Guarded { plan, mut report, .. } = guarded;
    let basis = Basis::of(&job.folder.memory, &plan);
    match (Preview { plan, planner: report.origin.planner.clone(), basis, passages: job.options.passages.clone() })
        .save(path)
    {
        Ok(()) => report.saved_plan = Some(path.display().to_string()),
        Err(error) => report.notices.push(format!("the plan is not saved: {error}")),
    }
    report.drop_runs();
    report.notices.iter().for_each(|notice| job.app.console.notice(notice));
    job.app.console.result(&report, || {
        let operations: String = report.operations.iter().map(changes::brief).collect();
        let conflicts: String = report
            .open_conflicts()
            .map(|conflict| {
                format!("Conflict {}: {} ({})\n", conflict.id, conflict.question, conflict.spans.join(", "))
            })
            .collect();
        let saved = report.saved_plan.as_ref().map_or(String::new(), |path| format!(" The plan is saved in {path}"));
        let next = if is_reused && report.changed {
            "\nNext: the same command without --dry-run applies it at no further cost."
        } else {
            ""
        };
        let parts =
            [operations, conflicts, publish::summary(&report), format!("Dry run: no copy was written.{saved}{next}")];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    })
}

fn print_prompt(job: &Job) -> Result<()> {
    let requests = job.requests(None)?.requests;
    let request = requests
        .first()
        .ok_or_else(|| anyhow!("{} has no note to send\nCheck the folder and --exclude.", job.folder.root.display()))?;
    match job.app.console.json {
        true => job
            .app
            .console
            .result(json!({"system": request.system, "user": request.user, "schema": request.schema}), String::new),
        false => job.app.console.data(&format!("{}\n{}", request.system, request.user)),
    }
}

fn estimate(job: &mut Job, choice: &Choice) -> Result<()> {
    if choice.fell_to_offline {
        job.app
            .console
            .notice("with no key a run is offline and free; this is the estimate for a run with ANTHROPIC_API_KEY set");
    } else if choice.is_offline() {
        return models::print_estimate(job.app, "offline", &Usage::default(), choice.max_cost);
    }
    let (model, requests) = model::run(job.connect(choice))?;
    job.notices.iter().for_each(|notice| job.app.console.notice(notice));
    models::print_estimate(job.app, &model.name(), &model.estimate(&requests), choice.max_cost)
}
