//! `memdream eval`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::app::App;
use super::between;
use super::console::Style;
use super::models::{self, ModelArgs};
use crate::eval::questions::{self, Saved};
use crate::eval::table::{self, Row, Worse};
use crate::eval::{self, Shelf};
use crate::memory::limit::Limit;
use crate::model::{self, cost::dollars};
use crate::report::Report;
use crate::rewrite::Effect;
use crate::secrets::Secrets;
use crate::store::receipt::Receipt;
use crate::store::{self, Folder};
use crate::text::{count, digest, grouped};

/// With no limit given, this imitates a memory that has grown.
const SMALLER_UNITS: usize = 16_000;

#[derive(clap::Args)]
pub struct Args {
    /// The folder as it was
    before: PathBuf,
    /// The folder after the rewrite
    after: PathBuf,
    /// How many questions each of the two sets has
    #[arg(long, value_name = "N", default_value = "20", value_parser = between(1, 1000))]
    questions: usize,
    /// How often each question is asked under each condition
    #[arg(long, value_name = "N", default_value = "3", value_parser = between(1, 100))]
    runs: usize,
    /// Picks the random notes
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Use the questions in this file, or save them there if it does not exist
    #[arg(long, value_name = "FILE")]
    question_file: Option<PathBuf>,
    /// Grade with another model of the same provider
    #[arg(long, value_name = "MODEL")]
    judge_model: Option<String>,
    /// Never send these notes; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Show tokens and cost, with no model call
    #[arg(long)]
    estimate: bool,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let (before, after, config) = (Folder::read(&args.before)?, Folder::read(&args.after)?, app.config()?);
    let secrets = Secrets::of(before.memory.files().chain(after.memory.files()));
    let protection = app.unsent(&config, &args.exclude, &args.after)?;
    let [old, new] =
        [&before, &after].map(|folder| Shelf { memory: &folder.memory, secrets: &secrets, protection: &protection });
    let limit = if app.has_limit_flags { app.limit } else { Limit { units: SMALLER_UNITS, ..app.limit } };
    let conditions = eval::conditions(&old, &new, limit);

    let choice = args.model.choose(app, &config, false)?.for_estimate(args.estimate);
    let mut grader = choice.clone();
    if let Some(name) = &args.judge_model {
        (grader.settings.model, grader.settings.price) = (Some(name.clone()), config.prices.get(name).copied());
    }
    let identity = digest(
        json!([before.memory.fingerprint(), args.questions, args.seed, args.exclude, choice.settings.model])
            .to_string(),
    );
    let file = args
        .question_file
        .clone()
        .unwrap_or_else(|| app.state.of(&before.root).dir.join(format!("questions-{}.json", &identity[..12])));
    let saved: Option<Saved> = store::load(&file)?;
    let subjects = if saved.is_some() { Vec::new() } else { questions::subjects(&old, args.questions, args.seed) };

    model::run(async {
        let model = choice.connect(app, false, None).await?;
        let judge = grader.connect(app, false, Some(model.budget.clone())).await?;
        let to_write: Vec<_> = subjects.iter().map(|subject| questions::request(&model, subject)).collect();
        let estimate = eval::estimate(
            &model,
            &judge,
            &conditions,
            &to_write,
            saved.as_ref().map_or(subjects.len(), |saved| saved.questions.len()),
            args.runs,
        );
        if args.estimate {
            return models::print_estimate(app, &model.name(), &estimate, choice.max_cost);
        }
        let work = async {
            let questions = match saved {
                Some(saved) => secrets.mask_all(&saved.questions)?,
                None => questions::write(&model, &subjects).await?,
            };
            ensure!(
                !questions.is_empty(),
                "there is no question to ask: none had evidence that is in its note word for word\nTry another --model, or write {} by hand.",
                file.display()
            );
            if !subjects.is_empty() {
                store::save(&file, Saved { questions: questions.clone() })?;
            }
            let dropped = subjects.len().saturating_sub(questions.len());
            app.console.status(&format!(
                "{} in {} ({dropped} dropped for evidence that is not in the note).",
                count(questions.len(), "question"),
                file.display()
            ));
            Ok((eval::run(&model, &judge, &conditions, &questions, args.runs).await?, questions))
        };
        let (trials, questions) =
            models::spend(app, &model, &estimate, "make the run smaller with --questions and --runs", work).await?;
        let rows = table::rows(&conditions, &questions, &trials, args.runs);
        let (worse, usage) = (table::worse(&questions, &trials, &overruled(app, &args.after)), model.usage());
        let json = json!({"model": model.name(), "judge": judge.name(), "limit": limit, "question_file": file.to_string_lossy(), "rows": rows, "worse": worse, "trials": trials, "usage": usage});
        app.console.result(json, || format!("{}\nThis run: {usage}", text(&rows, &worse, limit, args.runs)))
    })
}

/// What the rewrite overruled on purpose, if AFTER is a result of memdream's.
fn overruled(app: &App, after: &Path) -> Vec<(String, String)> {
    let report = Receipt::find(after, &app.state)
        .ok()
        .flatten()
        .and_then(|(_, dir)| store::load::<Report>(&dir.join("report.json")).ok()?);
    let Some(report) = report else { return Vec::new() };
    let applied =
        report.operations.into_iter().filter(|verdict| verdict.status.is_applied()).flat_map(|verdict| verdict.changes);
    let overruled = applied.chain(report.bookkeeping).filter(|change| change.effect == Effect::Overruled);
    overruled.filter_map(|change| change.old).map(|old| (old.file, old.text)).collect()
}

fn text(rows: &[Row], worse: &[Worse], limit: Limit, runs: usize) -> String {
    let width = (runs * 14).max(36);
    let mut text = format!("The limit is {} lines and {} units.\n", grouped(limit.lines), grouped(limit.units));
    for set in rows.chunk_by(|a, b| a.set == b.set) {
        let title = format!("{}, set `{}`", count(set[0].questions, "question"), set[0].set);
        text += &format!(
            "\n{}\n{:<16}{:<width$}{:>10}{:>12}{:>8}{:>10}\n",
            Style::Bold.of(title),
            "",
            "correct in each run (95% interval)",
            "tokens in",
            "tool calls",
            "listed",
            "cost"
        );
        for row in set {
            let scores: Vec<String> = row
                .runs
                .iter()
                .map(|run| format!("{} ({:.0}-{:.0}%)", run.correct, run.interval[0] * 100.0, run.interval[1] * 100.0))
                .collect();
            let (tokens, cost) =
                (grouped(row.mean_input_tokens.round() as usize), row.cost.map_or("unknown".into(), dollars));
            text += &format!(
                "{:<16}{:<width$}{tokens:>10}{:>12.1}{:>7.0}%{cost:>10}\n",
                row.condition,
                scores.join("  "),
                row.mean_tool_calls,
                row.listed * 100.0
            );
        }
    }
    if rows.iter().any(|row| row.condition == "after-limited" && row.index_is_cut) {
        text += "\nThe index of AFTER is itself cut under this limit. Give `rewrite` the same limit for a fair test.\n";
    }
    let ungraded: usize = rows.iter().flat_map(|row| &row.runs).map(|run| run.ungraded).sum();
    text.extend((ungraded > 0).then(|| {
        format!("\nThe grader gave no usable reply for {}; they do not count as correct.\n", count(ungraded, "answer"))
    }));
    text += if worse.is_empty() { "\nNo question got worse.\n" } else { "\nQuestions that got worse:\n" };
    for question in worse {
        let mark = if question.overruled { " [its evidence was overruled on purpose]" } else { "" };
        text += &format!(
            "{:>3}. {} ({}): correct {} → {} of {runs}{mark}\n",
            question.id, question.question, question.note, question.before, question.after
        );
    }
    text
}
