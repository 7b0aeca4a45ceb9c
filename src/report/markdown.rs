//! `report.md`. Note text stands only in code fences or escaped, so a viewer shows it and loads nothing.

use super::Report;
use super::sections::{Item, Section};
use crate::rewrite::{Change, Effect, Status, Verdict};
use crate::text::{printable, squash};

/// A code span for each pair of backticks, and everything else escaped.
fn inline(text: &str) -> String {
    let text = squash(text);
    let parts: Vec<&str> = text.split('`').collect();
    let part = |(at, part): (usize, &&str)| {
        let is_plain = |index: usize, c: char| {
            !"\\*_[]<>&~|!".contains(c) || (c == '_' && part[..index].ends_with(char::is_alphanumeric))
        };
        let escaped: String = part
            .char_indices()
            .flat_map(|(index, c)| (!is_plain(index, c)).then_some('\\').into_iter().chain([c]))
            .collect();
        match at % 2 {
            0 => escaped,
            _ if at + 1 < parts.len() && !part.is_empty() && (at + 2 == parts.len() || !parts[at + 1].is_empty()) => {
                format!("`{part}`")
            }
            _ => format!("\\`{escaped}"),
        }
    };
    parts.iter().enumerate().map(part).collect()
}

fn fenced(label: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{label}\n\n{fence}text\n{text}\n{fence}\n\n")
}

fn heading(verdict: &Verdict) -> String {
    format!(
        "### {}. {} {} ({})\n\n",
        verdict.id,
        inline(&verdict.op.to_string()),
        inline(&verdict.summary()),
        verdict.status.name()
    )
}

fn change(change: &Change) -> String {
    let reason = format!("**{}**", inline(&change.reason));
    let mut text = match (&change.old, &change.new) {
        (Some(old), None) => fenced(&format!("{reason}: {}", inline(&old.label())), &old.text),
        (Some(old), Some(new)) => {
            fenced(&format!("{reason}: {}", inline(&old.label())), &old.text) + &fenced("Now:", new)
        }
        (None, Some(new)) => fenced(&format!("{reason}:"), new),
        (None, None) => format!("{reason}.\n\n"),
    };
    if !change.unmatched.is_empty() {
        let place = if change.effect == Effect::Archived { "in a live note" } else { "left" };
        text += &fenced(&format!("No close match is {place} for:"), &change.unmatched.join("\n"));
    }
    text + &change
        .evidence
        .iter()
        .map(|quote| fenced(&format!("Evidence: {}", inline(&quote.label())), &quote.text))
        .collect::<String>()
}

fn items(items: &[Item], with_reasons: bool) -> String {
    let group = |group: &[Item]| {
        let verdict = group[0].0;
        let reason = verdict
            .filter(|verdict| with_reasons && !verdict.reason.is_empty())
            .map(|verdict| format!("The plan's reason: {}\n\n", inline(&verdict.reason)));
        verdict.map_or("### Bookkeeping\n\n".into(), heading)
            + &reason.unwrap_or_default()
            + &group.iter().map(|(_, item)| change(item)).collect::<String>()
    };
    items.chunk_by(|a, b| a.0.map(|verdict| verdict.id) == b.0.map(|verdict| verdict.id)).map(group).collect()
}

fn conflicts(report: &Report) -> String {
    let conflict = |conflict: &crate::rewrite::Question| {
        let quotes: String = conflict.quotes.iter().map(|quote| fenced(&inline(&quote.label()), &quote.text)).collect();
        format!("### Conflict {}\n\nQuestion: {}\n\n{quotes}", conflict.id, inline(&conflict.question))
    };
    report.open_conflicts().map(conflict).collect()
}

fn held(report: &Report) -> String {
    let operation = |verdict: &Verdict| {
        let accept = if verdict.status == Status::Withheld {
            format!(" `memdream review OUT --accept {}` applies it.", verdict.id)
        } else {
            String::new()
        };
        let why = format!("Not applied: {}.{accept}\n\n", inline(verdict.problem.as_deref().unwrap_or_default()));
        heading(verdict) + &why + &verdict.changes.iter().map(change).collect::<String>()
    };
    let operations: String =
        report.with_status(Status::Refused).chain(report.with_status(Status::Withheld)).map(operation).collect();
    operations + &items(&report.section(Section::Held), false)
}

fn rest(report: &Report) -> String {
    let operation = |verdict: &Verdict| {
        format!(
            "- {}. {} {} ({}). {}\n",
            verdict.id,
            inline(&verdict.op.to_string()),
            inline(&verdict.summary()),
            verdict.status.name(),
            inline(&verdict.reason)
        )
    };
    let list: String = report.operations.iter().map(operation).collect();
    (if list.is_empty() { list } else { format!("### Every operation\n\n{list}\n") })
        + &items(&report.section(Section::Rest), false)
}

fn verified(report: &Report) -> String {
    let finding = |finding: &crate::verify::Finding| {
        fenced(
            &format!(
                "{}:{}: {}: {}",
                inline(&finding.file),
                finding.line,
                finding.kind.name(),
                inline(&finding.message)
            ),
            &finding.text,
        )
    };
    let findings: String = report.verify.findings.iter().map(finding).collect();
    let reading = "It compares the two folders without the plan, so text that was overruled on purpose counts too.";
    format!("`memdream verify` has {}. {reading}\n\n{findings}", report.verify_line())
}

pub fn render(report: &Report) -> String {
    let figures: String = report
        .figures()
        .iter()
        .map(|[name, before, after]| format!("| {} | {before} | {after} |\n", name.trim()))
        .collect();
    let notices: String = report.notices.iter().map(|notice| format!("- Notice: {}\n", inline(notice))).collect();
    let unchanged = if report.changed { "" } else { "Nothing was changed: the copy is byte for byte the source.\n\n" };
    let mut text = format!(
        "# Rewrite of {}\n\n{unchanged}## Before and after\n\n| | Before | After |\n|---|---:|---:|\n{figures}\n\
         - Operations: {}\n- Planned by: {}\n- Cost: {}\n- Independent check: {}\n{notices}\n",
        inline(&report.source),
        report.tally(),
        inline(&report.origin.planner),
        report.origin.usage,
        report.verify_line(),
    );
    for (title, body) in [
        ("Rules decided for you", items(&report.section(Section::Decided), true)),
        ("Open conflicts", conflicts(report)),
        ("Dropped sentences with no close match left", items(&report.section(Section::Unmatched), false)),
        ("Archived rules and warnings with no close match live", items(&report.section(Section::ArchivedRules), false)),
        ("Other rewordings", items(&report.section(Section::Reworded), false)),
        ("Refused, withheld or put back", held(report)),
        ("The rest", rest(report)),
        ("Independent check", verified(report)),
    ] {
        text += &format!("## {title}\n\n{}", if body.is_empty() { "None.\n\n" } else { &body });
    }
    printable(text.trim_end()) + "\n"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser, Tag};

    use super::*;

    proptest! {
        #![proptest_config(crate::fuzz::config(512))]

        #[test]
        fn note_text_never_becomes_markup(parts in prop::collection::vec(prop::sample::select(&["`", "```", "<img src=x>", "![a](u)", "\\", " ", "\n", "a"][..]), 0..12)) {
            let text = parts.concat();
            let page = fenced(&format!("x {} {}", inline(&text), inline(&text)), &text);
            let is_markup = |event: &Event| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. } | Tag::Link { .. }));
            prop_assert!(!Parser::new(&page).any(|event| is_markup(&event)), "{page}");
        }
    }
}
