//! `memdream review`

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::app::App;
use super::planning::Job;
use super::{changes, publish};
use crate::report::{Origin, Report};
use crate::rewrite::rejection::Rejection;
use crate::rewrite::{Answer, Decision, Options, Status};
use crate::store::copy::Destination;
use crate::store::receipt::Receipt;
use crate::store::{self, Folder};

#[derive(clap::Args)]
pub struct Args {
    /// The copy that `rewrite` wrote
    out: PathBuf,
    /// Accept these operations
    #[arg(long, value_name = "IDS", value_delimiter = ',', num_args = 1)]
    accept: Vec<usize>,
    /// Reject these operations, which are then withheld until their notes change
    #[arg(long, value_name = "IDS", value_delimiter = ',', num_args = 1)]
    reject: Vec<usize>,
    /// Say which side of a conflict holds: first, second or both. The other side's lines are removed
    #[arg(long, value_name = "ID=SIDE", value_delimiter = ',', value_parser = answer)]
    answer: Vec<(usize, Answer)>,
    /// Rebuild the copy even if it was edited by hand, losing those edits
    #[arg(long)]
    force: bool,
}

fn answer(text: &str) -> Result<(usize, Answer), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(id, side)| Some((id.parse().ok()?, serde_json::from_value(side.into()).ok()?)));
    parsed.ok_or("write it like 1=first, 1=second or 1=both")
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let (receipt, report_dir) = Receipt::open(&args.out, &app.state)?;
    let is_scripted = !(args.accept.is_empty() && args.reject.is_empty() && args.answer.is_empty());
    ensure!(
        is_scripted || app.console.can_ask(),
        "there is no terminal to ask on\nPass --accept, --reject or --answer, with the ids in {}.",
        report_dir.join("report.md").display()
    );
    let folder = Folder::read_for_rewrite(&receipt.source)?;
    app.warn_if_interrupted(&folder.root);
    let destination = Destination::new(&folder.root, &args.out, Some(&report_dir), args.force, &app.state)?;
    let recipe = receipt.recipe;
    recipe.ensure_current(&folder.memory, |_| true)?;

    let origin: Origin = store::load(&report_dir.join("report.json"))?.unwrap_or_default();
    let plan = recipe.basis.rebase(&folder.memory, recipe.plan);
    // Whatever is accepted here has been seen.
    let mut job = Job::new(app, folder, Options { allow_large_loss: true, ..recipe.options })?;
    let current = job.guard(&plan, origin.clone())?.report;
    if is_scripted {
        decide(args, &current, &mut job.options)?;
    } else {
        ask(app, &current, &mut job.options)?;
    }
    let guarded = job.guard(&plan, origin)?;
    let (report, _) = job.write(guarded, &destination)?;
    let decided = |decision: Decision| -> Vec<Rejection> {
        let verdicts = report.operations.iter().filter(|verdict| verdict.decision == Some(decision));
        verdicts.map(|verdict| Rejection::new(&job.folder.memory, &verdict.op, &verdict.notes)).collect()
    };
    app.state.of(&job.folder.root).remember(&decided(Decision::Rejected), &decided(Decision::Accepted))?;
    app.console.summary(&report, || publish::written(&report, &destination))
}

fn decide(args: &Args, report: &Report, options: &mut Options) -> Result<()> {
    let accepted = args.accept.iter().map(|id| (*id, Decision::Accepted));
    for (id, decision) in accepted.chain(args.reject.iter().map(|id| (*id, Decision::Rejected))) {
        let Some(verdict) = report.operations.iter().find(|verdict| verdict.id == id) else {
            bail!("there is no operation {id}\nThe ids go from 1 to {}.", report.operations.len());
        };
        ensure!(
            !(args.accept.contains(&id) && args.reject.contains(&id)),
            "operation {id} is both accepted and rejected\nName it once."
        );
        if verdict.status == Status::Refused && decision == Decision::Accepted {
            bail!(
                "operation {id} cannot be accepted: {}\nCorrect it in plan.json, and pass that to `memdream rewrite --plan`.",
                verdict.problem.as_deref().unwrap_or_default()
            );
        }
        options.decisions.insert(id, decision);
    }
    for (id, answer) in &args.answer {
        ensure!(
            report.conflicts.iter().any(|conflict| conflict.id == *id),
            "there is no conflict {id}\nThe report lists {}.",
            report.conflicts.len()
        );
        options.answers.insert(*id, *answer);
    }
    Ok(())
}

fn ask(app: &App, report: &Report, options: &mut Options) -> Result<()> {
    let open: Vec<_> = report
        .operations
        .iter()
        .filter(|verdict| verdict.decision.is_none() && verdict.status != Status::Refused)
        .collect();
    for (verdict, number) in open.iter().zip(1..) {
        app.console.tell(&format!("\n{}", changes::whole(verdict)));
        let question = format!(
            "[{number} of {}] {} {}: (a)ccept, (r)eject, (s)kip, or (q)uit and save?",
            open.len(),
            verdict.op,
            verdict.id
        );
        match app.console.ask(&question, "arsq", 's')? {
            'a' => drop(options.decisions.insert(verdict.id, Decision::Accepted)),
            'r' => drop(options.decisions.insert(verdict.id, Decision::Rejected)),
            'q' => return Ok(()),
            _ => {}
        }
    }
    for conflict in report.open_conflicts() {
        app.console.tell(&format!("\n{}", changes::conflict(conflict)));
        let (question, keys) = match conflict.can_be_settled {
            true => {
                ("Keep the (1)st and remove the second, the (2)nd, or (b)oth; or (s)kip, or (q)uit and save?", "12bsq")
            }
            false => ("Neither side can be removed here. Keep (b)oth, (s)kip, or (q)uit and save?", "bsq"),
        };
        let answer = match app.console.ask(question, keys, 's')? {
            '1' => Answer::First,
            '2' => Answer::Second,
            'b' => Answer::Both,
            'q' => return Ok(()),
            _ => continue,
        };
        options.answers.insert(conflict.id, answer);
    }
    Ok(())
}
