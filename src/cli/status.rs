//! `memdream status`

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::App;
use super::console::Style;
use super::log;
use super::summary::near;
use crate::memory::limit::Limit;
use crate::store::history::{Action, Record};
use crate::text::count;
use crate::workflow::apply::results::Waiting;
use crate::workflow::auto::{Did, Event, Standing, standing};

#[derive(clap::Args)]
pub struct Args {
    /// The memory folder [default: the one that this is run in, or the current project's]
    dir: Option<std::path::PathBuf>,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let standing = standing(&app.context, args.dir.as_deref())?;
    app.console.result(json(&standing, app.context.limit), || text(&standing, app.context.limit))
}

fn json(standing: &Standing, limit: Limit) -> Value {
    let waiting = |one: &Waiting| {
        json!({
            "out": one.out.to_string_lossy(),
            "report": one.report.to_string_lossy(),
            "written": one.written,
            "stale": one.stale.is_some(),
            "stale_reason": one.stale,
            "operations": one.saved.operations.len(),
            "to_review": to_review(one),
            "is_default": standing.found.as_ref() == Some(&one.out),
        })
    };
    let index = standing.stats.index;
    json!({
        "folder": standing.folder.to_string_lossy(),
        "notes": standing.stats.live_notes,
        "index": {"lines": index.lines, "units": index.units, "percent": limit.fullness(index), "cut_lines": standing.cut_lines},
        "waiting": standing.waiting.iter().map(waiting).collect::<Vec<_>>(),
        "auto": {"last_run": standing.last_run, "last_skip": standing.last_skip, "failures_in_a_row": standing.failures_in_a_row},
        "last_change": standing.last_change.as_ref().map(log::json),
        "interrupted": standing.is_interrupted,
    })
}

fn text(standing: &Standing, limit: Limit) -> String {
    let mut rows = vec![
        ("Folder", vec![format!("{} ({})", near(&standing.folder), count(standing.stats.live_notes, "note"))]),
        ("Index", vec![index(standing, limit)]),
    ];
    rows.extend(standing.waiting.iter().map(|one| ("Waiting", waiting(standing, one))));
    rows.extend(standing.waiting.is_empty().then(|| ("Waiting", vec!["nothing".to_owned()])));
    rows.push(("Auto", auto(standing)));
    rows.extend(standing.last_change.as_ref().map(|record| ("Changed", vec![change(record)])));
    if standing.is_interrupted {
        let step = format!("`memdream undo {}` rolls it back", near(&standing.folder));
        rows.push(("Warning", vec![Style::Red.of("an apply or undo was interrupted, or is running now"), step]));
    }
    let row = |(name, lines): &(&str, Vec<String>)| {
        format!("{} {}\n", Style::Dim.of(format!("{name:<8}")), lines.join("\n         "))
    };
    rows.iter().map(row).collect()
}

fn when(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

fn index(standing: &Standing, limit: Limit) -> String {
    let size = standing.stats.index;
    let mut text =
        format!("{}% full: {}, {}", limit.fullness(size), count(size.lines, "line"), count(size.units, "unit"));
    if standing.cut_lines > 0 {
        text += &Style::Red.of(format!("; {} not loading", count(standing.cut_lines, "line")));
    }
    text
}

fn to_review(one: &Waiting) -> usize {
    one.saved.unreviewed.len() + one.saved.undecided + one.saved.open_conflicts()
}

fn waiting(standing: &Standing, one: &Waiting) -> Vec<String> {
    let (out, written) = (near(&one.out), when(one.written));
    let is_found = standing.found.as_ref() == Some(&one.out);
    let named = |is_clear: bool| if is_clear { String::new() } else { format!(" {out}") };
    let [state, next] = match (&one.stale, to_review(one)) {
        (Some(why), _) => [
            format!("{}: {why}", Style::Yellow.of("stale")),
            format!("discard{}", named(is_found && standing.waiting.len() == 1)),
        ],
        (None, 0) => ["ready to apply".into(), format!("apply{}", named(is_found))],
        (None, open) => [format!("{} to make", count(open, "decision")), format!("review{}", named(is_found))],
    };
    vec![out, format!("{written}, {state}"), format!("Next: `memdream {next}`")]
}

fn auto(standing: &Standing) -> Vec<String> {
    let line = |event: &Event| {
        let did = match event.action {
            Did::Skipped => "did nothing:".to_owned(),
            Did::Rewritten => "left a result, since".to_owned(),
            Did::Applied => "applied the safe part, since".to_owned(),
            Did::Failed if standing.failures_in_a_row > 1 => {
                Style::Red.of(format!("failed ({} times in a row):", standing.failures_in_a_row))
            }
            Did::Failed => Style::Red.of("failed:"),
        };
        format!("{}, {did} {}", when(event.time), event.reason)
    };
    let lines: Vec<String> = standing.last_run.iter().chain(&standing.last_skip).map(line).collect();
    if lines.is_empty() { vec!["no run is recorded".to_owned()] } else { lines }
}

fn change(record: &Record) -> String {
    let action = match record.action {
        Action::Apply if record.unattended => "apply (auto)",
        Action::Apply => "apply",
        Action::Undo => "undo",
        Action::Restore => "restore",
        Action::Interrupted => "interrupted",
    };
    format!("{}, {action}: {}", when(record.time), log::files(record))
}
