//! `memdream status`

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::App;
use super::console::Style;
use super::log;
use super::summary::near;
use crate::memory::limit::Limit;
use crate::store::history::Record;
use crate::text::{clip, count};
use crate::workflow::apply::results::Waiting;
use crate::workflow::auto::{Did, Event, RuleChange, Standing, rule_changes, standing};

const RULES_SHOWN: usize = 3;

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
            "to_review": one.decisions(),
            "rule_changes": rule_changes(one),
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
        "auto_dream": standing.auto_dream.as_ref().map(|(file, is_on)| json!({"on": is_on, "settings": file.to_string_lossy()})),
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
    rows.extend(standing.last_change.as_ref().map(|record| ("Changed", vec![change(record), show(standing, record)])));
    if standing.is_interrupted {
        let step = format!("`memdream undo {}` rolls it back", near(&standing.folder));
        rows.push(("Warning", vec![Style::Red.of("an apply or undo was interrupted, or is running now"), step]));
    }
    if let Some((file, true)) = &standing.auto_dream {
        let both =
            Style::Yellow.of("Claude Code's auto dream is on as well; it edits this folder with no report or undo");
        rows.push(("Warning", vec![both, format!("To stop it, set `autoDreamEnabled` to false in {}", near(file))]));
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

fn waiting(standing: &Standing, one: &Waiting) -> Vec<String> {
    let (out, written) = (near(&one.out), when(one.written));
    let is_found = standing.found.as_ref() == Some(&one.out);
    let named = |is_clear: bool| if is_clear { String::new() } else { format!(" {out}") };
    let [state, next] = match (&one.stale, one.decisions()) {
        (Some(why), _) if one.is_held() => {
            let stale = format!("{written}, {}: {why}", Style::Yellow.of("stale"));
            return vec![out, stale, "The next `auto --apply-all` keeps the rest, and plans that part again.".into()];
        }
        (Some(why), _) => [
            format!("{}: {why}", Style::Yellow.of("stale")),
            format!("discard{}", named(is_found && standing.waiting.len() == 1)),
        ],
        (None, 0) => ["ready to apply".into(), format!("apply{}", named(is_found))],
        (None, open) => [format!("{} to make", count(open, "decision")), format!("review{}", named(is_found))],
    };
    let mut lines = vec![out, format!("{written}, {state}")];
    let rules = rule_changes(one);
    lines.extend(rules.iter().take(RULES_SHOWN).flat_map(rule_change));
    if rules.len() > RULES_SHOWN {
        lines.push(format!("and {} to your rules", count(rules.len() - RULES_SHOWN, "more change")));
    }
    lines.push(format!("Next: `memdream {next}`"));
    lines
}

/// A long sentence is shown from shortly before where the two differ.
fn rule_change(RuleChange { note, now, would_say }: &RuleChange) -> [String; 3] {
    const WIDTH: usize = 64;
    let same = now.chars().zip(would_say.chars()).take_while(|(old, new)| old == new).count();
    let skipped = if same > WIDTH / 2 { same - WIDTH / 4 } else { 0 };
    let shown = |text: &str| {
        let rest: String = text.chars().skip(skipped).collect();
        format!("“{}{}”", if skipped > 0 { "…" } else { "" }, clip(&rest, WIDTH))
    };
    let then = if would_say.is_empty() { "no longer said".into() } else { shown(would_say) };
    [format!("{} would change:", Style::Yellow.of(note)), format!("  {}", shown(now)), format!("→ {then}")]
}

fn auto(standing: &Standing) -> Vec<String> {
    let line = |event: &Event| {
        let did = match event.action {
            Did::Skipped => "did nothing:".to_owned(),
            Did::Rewritten | Did::Unchanged => "installed nothing; it ran since".to_owned(),
            Did::Applied => match event.change {
                Some(id) if standing.is_taken_back => format!("made change {id}, now taken back; it ran since"),
                Some(id) => format!("made change {id}; it ran since"),
                // Earlier releases did not record whether anything changed.
                None => "ran, since".to_owned(),
            },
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

fn show(standing: &Standing, record: &Record) -> String {
    let named = if standing.is_current { String::new() } else { format!(" {}", near(&standing.folder)) };
    format!("`memdream show {}{named}` shows it", record.id)
}

fn change(record: &Record) -> String {
    let action = log::action(record);
    format!("{}, {action}: {}", when(record.time), log::files(record))
}
