//! A result in a few lines.

use std::path::Path;

use super::console::Style;
use crate::memory::Stats;
use crate::plan::Op;
use crate::report::Report;
use crate::rewrite::{Status, Verdict};
use crate::store::quoted;
use crate::text::{count, grouped, some_of};
use crate::workflow::job::Written;

/// A path as short as it can be said from here.
pub fn near(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    quoted(
        path.strip_prefix(here)
            .ok()
            .filter(|rest| !rest.as_os_str().is_empty() && !rest.to_string_lossy().starts_with('-'))
            .unwrap_or(path),
    )
}

fn undecided(report: &Report) -> impl Iterator<Item = &Verdict> {
    let needs_a_word = |verdict: &&Verdict| matches!(verdict.status, Status::Review | Status::Withheld);
    report.operations.iter().filter(|verdict| verdict.decision.is_none()).filter(needs_a_word)
}

pub fn summary(report: &Report) -> String {
    let (before, after, limit) = (&report.before, &report.after, report.limit);
    let moved = |value: fn(&Stats) -> usize| format!("{} → {}", grouped(value(before)), grouped(value(after)));
    let open = report.open_conflicts().count();
    let mut rows = Vec::new();
    if report.changed {
        rows.push(("Notes", moved(|stats| stats.live_notes)));
        rows.push(("Live bytes", moved(Stats::all_live_bytes) + " in notes and index"));
        if before.cut_by_recall + after.cut_by_recall > 0 {
            rows.push(("Too long", moved(|stats| stats.cut_by_recall) + " notes that recall mode cuts"));
        }
        if before.retired_notes() + after.retired_notes() > 0 {
            rows.push(("Archive", moved(Stats::retired_notes) + " files"));
        }
        let [was, is] = [before, after].map(|stats| limit.fullness(stats.index));
        let (lines, units) = (moved(|stats| stats.index.lines), moved(|stats| stats.index.units));
        rows.push(("Index", format!("{was}% → {is}% full: {lines} lines, {units} units")));
        rows.push(("Unreachable", moved(|stats| stats.unreachable)));
    }
    if !report.operations.is_empty() {
        rows.push(("Operations", report.tally()));
    }
    if report.operations.iter().any(|verdict| verdict.decision.is_some()) {
        let undecided: Vec<String> = undecided(report).map(|verdict| verdict.id.to_string()).collect();
        rows.push(("Undecided", if undecided.is_empty() { "none".into() } else { some_of(&undecided, 20) }));
    }
    let corrections = &report.brief().reversals;
    let to_read = [
        (corrections.len(), "correction"),
        (corrections.iter().filter(|(_, found)| report.is_weighty(found)).count(), "changed rule"),
        (report.applied().filter(|verdict| verdict.op == Op::Add).count(), "addition"),
        (open, "open conflict"),
    ];
    let to_read: Vec<String> =
        to_read.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)).collect();
    if !to_read.is_empty() {
        rows.push(("To read", to_read.join(", ")));
    }
    if report.changed {
        rows.push(("Verify", report.verify_line()));
    }
    if report.changed || report.origin.usage.calls > 0 {
        rows.push(("Cost", report.origin.usage.to_string()));
    }
    let mut text = match report.changed {
        false if report.operations.is_empty() && open == 0 => {
            "Nothing to do: the folder is healthy, and stays byte for byte as it is.\n".to_owned()
        }
        false => "Nothing was changed: no operation was applied.\n".to_owned(),
        true => String::new(),
    };
    text.extend(rows.iter().map(|(name, value)| format!("{} {value}\n", Style::Dim.of(format!("{name:<12}")))));
    text
}

/// The summary of a result that was written, with the next step.
pub fn written(Written { report, destination, is_found }: &Written) -> String {
    const REFUSALS_SHOWN: usize = 5;
    let refusal = |verdict: &Verdict| {
        format!(
            "{} {}. {} {}: {}\n",
            Style::Red.of("refused"),
            verdict.id,
            verdict.op,
            verdict.summary(),
            verdict.problem.as_deref().unwrap_or_default()
        )
    };
    let refusals: String = report.with_status(Status::Refused).take(REFUSALS_SHOWN).map(refusal).collect();
    let out = near(&destination.out);
    let named = if *is_found { String::new() } else { format!(" {out}") };
    let is_open = undecided(report).next().is_some() || report.open_conflicts().any(|open| open.can_be_settled);
    let next = match (is_open, report.changed) {
        (true, _) => format!("\nNext: `memdream review{named}`, then `memdream apply{named}`."),
        (false, true) => format!("\nNext: `memdream apply{named}` installs it."),
        (false, false) => String::new(),
    };
    format!(
        "{}{refusals}\nWrote {out}. The report is {}.{next}",
        summary(report),
        near(&destination.report.join("report.html"))
    )
}
