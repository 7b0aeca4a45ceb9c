//! `memdream review`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::app::App;
use super::{changes, summary};
use crate::report::Report;
use crate::rewrite::{Answer, Decision, Status};
use crate::store::saved_result::SavedResult;
use crate::workflow::review::{Choices, Review};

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
    let (saved, report_dir) = SavedResult::open(&args.out, &app.context.state)?;
    let is_scripted = !(args.accept.is_empty() && args.reject.is_empty() && args.answer.is_empty());
    ensure!(
        is_scripted || app.console.can_ask(),
        "there is no terminal to ask on\nPass --accept, --reject or --answer, with the ids in {}.",
        report_dir.join("report.md").display()
    );
    let review = Review::open(&app.context, saved, &args.out, &report_dir, args.force)?;
    let choices = match is_scripted {
        true => Choices::checked(&review.report, &args.accept, &args.reject, &args.answer)?,
        false => ask(app, &review.report)?,
    };
    let written = review.rebuild(choices)?;
    app.console.summary(&written.report, || summary::written(&written))
}

fn ask(app: &App, report: &Report) -> Result<Choices> {
    let mut choices = Choices::default();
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
            'a' => drop(choices.decisions.insert(verdict.id, Decision::Accepted)),
            'r' => drop(choices.decisions.insert(verdict.id, Decision::Rejected)),
            'q' => return Ok(choices),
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
            'q' => return Ok(choices),
            _ => continue,
        };
        choices.answers.insert(conflict.id, answer);
    }
    Ok(choices)
}
