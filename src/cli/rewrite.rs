//! `memdream rewrite`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::app::App;
use super::args::{FolderArg, PlanArgs, between};
use super::models::{self, ModelArgs};
use super::{preview, summary};
use crate::model::Request;
use crate::plan::Plan;
use crate::report::Report;
use crate::store::{self, failed};
use crate::text::count;
use crate::workflow::rewrite::{Extent, GivenPlan, Leeway, Place, Reach, Rewrite};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// Join this other memory folder into the copy; it is only read
    #[arg(long, value_name = "OTHER")]
    with: Option<PathBuf>,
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
    /// Print only this part of the prompt, small enough for an agent's tool result
    #[arg(long, value_name = "N", requires = "print_prompt", conflicts_with_all = ["plan", "estimate"], value_parser = between(1, 1_000_000))]
    part: Option<usize>,
    /// Use this plan, or - for stdin, with no model call
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Send in full only the notes changed since the last run with a model or a plan, and those related to them
    #[arg(long)]
    changed: bool,
    /// Withhold every operation whose status is not `safe`
    #[arg(long)]
    safe_only: bool,
    /// Replace OUT even if it is not an unedited earlier result
    #[arg(long)]
    force: bool,
    /// Allow a plan that calls over a quarter of the text wrong or a repeat
    #[arg(long)]
    allow_large_loss: bool,
    #[command(flatten)]
    planning: PlanArgs,
    #[command(flatten)]
    project: ProjectArg,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(clap::Args)]
pub struct ProjectArg {
    /// Also send the project's CLAUDE.md, AGENTS.md and .claude/rules, which can then correct a note
    #[arg(long, value_name = "DIR", num_args = 0..=1, help_heading = "What to plan")]
    pub project: Option<Option<PathBuf>>,
}

impl ProjectArg {
    pub fn reach(&self, extent: Extent) -> Reach {
        Reach { project: self.project.clone(), extent }
    }
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let (dir, config, brief) = (app.folder(&args.folder)?, app.context.config()?, args.planning.brief());
    let reach = args.project.reach(if args.changed { Extent::Changed } else { Extent::Everything });
    let leeway = Leeway { safe_only: args.safe_only, allow_large_loss: args.allow_large_loss };
    let rewrite = Rewrite::open(&app.context, &dir, args.with.as_deref(), &brief, &reach, &config, leeway)?;
    if args.print_prompt {
        return print_prompt(app, &rewrite.prompt()?.0, args.part);
    }
    let choice = args.model.choose(app, &config, args.plan.is_none() && !args.estimate)?;
    if args.estimate {
        return models::print_estimate(app, &rewrite.estimate(&choice)?, choice.max_cost);
    }
    let reader = args.plan.as_deref().map(|path| move || read_plan(path));
    let given = reader.as_ref().map(|read| read as GivenPlan);
    if args.dry_run {
        let report = rewrite.preview(&choice, given)?;
        return app.console.result(&report, || dry_run(&report, given.is_none()));
    }
    let place = Place { out: args.out.as_deref(), report: args.report.as_deref(), force: args.force };
    let written = rewrite.write(&choice, given, &place)?;
    app.console.summary(&written.report, || summary::written(&written))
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

fn dry_run(report: &Report, is_reused: bool) -> String {
    let operations: String = report.operations.iter().map(preview::operation).collect();
    let conflicts: String = report
        .open_conflicts()
        .map(|conflict| format!("Conflict {}: {} ({})\n", conflict.id, conflict.question, conflict.spans.join(", ")))
        .collect();
    let mut ending = "Dry run: no copy was written.".to_owned();
    if let Some(path) = &report.saved_plan {
        ending += &format!(" The plan is saved in {path}");
    }
    if is_reused && report.changed {
        ending += "\nNext: the same command without --dry-run writes the copy at no further cost.";
    }
    let parts = [operations, conflicts, summary::summary(report), ending];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn print_prompt(app: &App, request: &Request, part: Option<usize>) -> Result<()> {
    let (system, user): (&str, &str) = (&request.system, &request.user);
    let whole = format!("{system}\n{user}");
    match (part.map(|part| Part::of(&whole, part)).transpose()?, app.console.json) {
        (Some(part), true) => app.console.result(part, String::new),
        (Some(part), false) => app.console.data(&part.to_string()),
        (None, true) => {
            app.console.result(json!({"system": system, "user": user, "schema": request.schema}), String::new)
        }
        (None, false) => app.console.data(&whole),
    }
}

/// Claude Code shows 30,000 characters of a command's output, and the last line needs some of them.
const PART_BYTES: usize = 28_000;

#[derive(Serialize)]
pub struct Part<'a> {
    part: usize,
    parts: usize,
    /// Each part is printed by a run of its own, so this shows whether the notes changed in between.
    prompt_id: String,
    text: &'a str,
}

/// Pieces end with a line, unless one line is longer than a piece.
fn split_into_parts(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > PART_BYTES {
        let most = text.floor_char_boundary(PART_BYTES);
        let (piece, rest) = text.split_at(text[..most].rfind('\n').map_or(most, |at| at + 1));
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}

impl<'a> Part<'a> {
    /// `part` counts from 1.
    pub fn of(prompt: &'a str, part: usize) -> Result<Self> {
        let pieces = split_into_parts(prompt);
        let parts = pieces.len();
        let text = part.checked_sub(1).and_then(|at| pieces.get(at)).with_context(|| {
            format!(
                "there is no part {part}: the prompt has {}\nAsk for part {parts} or an earlier one.",
                count(parts, "part")
            )
        })?;
        let prompt_id = Sha256::digest(prompt)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { part, parts, prompt_id, text })
    }
}

impl std::fmt::Display for Part<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { part, parts, prompt_id, text } = self;
        let goes_on = if part < parts && !text.ends_with('\n') { "; its last line goes on in the next" } else { "" };
        let text = text.strip_suffix('\n').unwrap_or(text);
        writeln!(f, "{text}\n[End of part {part} of {parts} of prompt {prompt_id}{goes_on}]")
    }
}
