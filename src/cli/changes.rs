//! Operations, conflicts and diffs, laid out for a terminal.

use super::console::Style;
use crate::report::words::{self, Mark};
use crate::rewrite::{Change, Effect, Question, Quote, Status, Verdict};
use crate::text::{clip, count};
use crate::workflow::difference::{Diff, Difference};

fn indented(text: &str, sign: &str, style: Style) -> String {
    text.lines().map(|line| format!("    {}\n", style.of(format!("{sign} {line}")))).collect()
}

pub fn quote(label: &str, quote: &Quote) -> String {
    format!("  {label} {}\n{}", quote.label(), indented(&quote.text, "│", Style::Dim))
}

pub fn heading(verdict: &Verdict) -> String {
    let style = match verdict.status {
        Status::Safe => Style::Green,
        Status::Review => Style::Blue,
        Status::Withheld => Style::Yellow,
        Status::Refused => Style::Red,
    };
    let status = style.of(format!("{:<8}", verdict.status.name()));
    let mut text = format!("{:>3}. {status} {} {}\n", verdict.id, Style::Bold.of(&verdict.op), verdict.summary());
    text.extend((!verdict.reason.is_empty()).then(|| format!("     {}\n", Style::Dim.of(clip(&verdict.reason, 200)))));
    text.extend(
        verdict.problem.iter().map(|problem| format!("     {}\n", style.of(format!("not applied: {problem}")))),
    );
    text
}

/// The old lines and then the new ones, with the words that differ in colour.
fn swap(old: &str, new: &str) -> String {
    let parts = words::diff(old, new);
    let side = |skipped: Mark, sign: &str, style: Style| -> String {
        let own = parts.iter().filter(|(mark, _)| *mark != skipped);
        let marked: String =
            own.map(|(mark, text)| if *mark == Mark::Same { text.clone() } else { style.of(text) }).collect();
        marked.trim_matches('\n').lines().map(|line| format!("    {sign} {line}\n")).collect()
    };
    side(Mark::Added, "-", Style::Red) + &side(Mark::Removed, "+", Style::Green)
}

/// The lines that differ, each run under its file and line, and then the names of the archive's files.
pub fn diff(diff: &Diff) -> String {
    let mut text = String::new();
    for Difference { file, line, old, new } in &diff.lines {
        let place = match (diff.added.contains(file), diff.removed.contains(file)) {
            (true, _) => format!("{file} (new)"),
            (_, true) => format!("{file} (removed)"),
            _ => format!("{file}:{line}"),
        };
        text += &format!("  {}\n", Style::Bold.of(place));
        text += &match old.is_empty() || new.is_empty() {
            true => indented(old, "-", Style::Red) + &indented(new, "+", Style::Green),
            false => swap(old, new),
        };
    }
    if !diff.archive.is_empty() {
        text += &format!("  {}\n", Style::Bold.of("In the archive"));
        text.extend(diff.archive.iter().map(|file| format!("    {file}\n")));
    }
    text
}

pub fn change(change: &Change) -> String {
    let place = change.old.as_ref().map_or(String::new(), |old| format!(": {}", old.label()));
    let item = change.item.map_or(String::new(), |item| Style::Dim.of(format!(" (item {item})")));
    let mut text = format!("  {}{place}{item}\n", change.reason);
    text += &match (&change.old, &change.new) {
        (Some(old), Some(new)) => swap(&old.text, new),
        (Some(old), None) if matches!(change.effect, Effect::PutBack | Effect::Archived) => {
            indented(&old.text, "│", Style::Dim)
        }
        (Some(old), None) => indented(&old.text, "-", Style::Red),
        (None, Some(new)) => indented(new, "+", Style::Green),
        (None, None) => String::new(),
    };
    text.extend(
        change
            .unmatched
            .iter()
            .map(|sentence| format!("    {} {sentence}\n", Style::Yellow.of("no close match left:"))),
    );
    text + &change.evidence.iter().map(|evidence| quote("evidence:", evidence)).collect::<String>()
}

/// Every change but the routine ones. What is overruled comes first.
pub fn whole(verdict: &Verdict) -> String {
    let is_routine = |change: &&Change| {
        verdict.status != Status::Safe && matches!(change.effect, Effect::Metadata | Effect::Relinked)
    };
    let (routine, mut shown): (Vec<&Change>, Vec<&Change>) = verdict.changes.iter().partition(is_routine);
    shown.sort_by_key(|change| change.effect != Effect::Overruled);
    let rest = (!routine.is_empty()).then(|| {
        format!(
            "  {}\n",
            Style::Dim.of(format!("and {} to frontmatter, layout or links", count(routine.len(), "change")))
        )
    });
    heading(verdict) + &shown.into_iter().map(change).chain(rest).collect::<String>()
}

pub fn conflict(conflict: &Question) -> String {
    let names = ["first:", "second:"].into_iter().chain(std::iter::repeat("also:"));
    let quotes: String = names.zip(&conflict.quotes).map(|(name, side)| quote(name, side)).collect();
    format!("{} {}\n{quotes}", Style::Yellow.of(format!("Conflict {}:", conflict.id)), conflict.question)
}
