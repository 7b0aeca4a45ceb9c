//! `report.md`: the brief. Note text is escaped, so a viewer shows it and loads nothing.

use super::Report;
use super::brief::{Entry, Section};
use super::words::{self, Mark, Marked};
use crate::memory::Stats;
use crate::text::{grouped, is_cjk, printable, squash};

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

fn marked(line: &Marked) -> String {
    let part = |(mark, text): &(Mark, String)| {
        let sign = match mark {
            Mark::Removed => "~~",
            Mark::Added => "**",
            Mark::Same | Mark::Aside => "",
        };
        // A sign needs a space beside punctuation to count. Japanese has no spaces, and gets none between letters.
        let gap = |edge: Option<char>| match edge {
            Some(c) if c.is_whitespace() => " ",
            Some(c) if is_cjk(c) && c.is_alphanumeric() => "",
            _ if sign.is_empty() => "",
            _ => " ",
        };
        let (before, after) = (gap(text.chars().next()), gap(text.chars().next_back()));
        // Two code spans that touch would read as one run of backticks.
        let after = if text.ends_with('`') { " " } else { after };
        if text.trim().is_empty() { before.to_owned() } else { format!("{before}{sign}{}{sign}{after}", inline(text)) }
    };
    squash(&with_whole_spans(line).iter().map(part).collect::<String>())
}

/// A sign cannot stand inside a code span, so each part gets a span of its own: "~~`make`~~ `test`".
fn with_whole_spans(line: &Marked) -> Marked {
    let closed = |(_, is_code, text): &(Mark, bool, &str)| match text.trim() {
        code if *is_code && !code.is_empty() => text.replacen(code, &format!("`{code}`"), 1),
        _ => (*text).to_owned(),
    };
    words::spans(line).chunk_by(|a, b| a.0 == b.0).map(|part| (part[0].0, part.iter().map(closed).collect())).collect()
}

fn entry(entry: &Entry) -> String {
    let lines: Vec<String> = entry.lines.iter().map(marked).collect();
    format!("- ({}) {}\n", entry.id, lines.join("\n  - "))
}

fn section(section: &Section) -> String {
    format!("\n## {}\n\n{}", section.title, section.entries.iter().map(entry).collect::<String>())
}

fn figures(report: &Report) -> String {
    let moved =
        |value: fn(&Stats) -> usize| format!("{}→{}", grouped(value(&report.before)), grouped(value(&report.after)));
    let [was, is] = [&report.before, &report.after].map(|stats| report.limit.fullness(stats.index));
    format!(
        "- Notes: {}; live bytes with the index: {}; cut in recall mode: {}; unreachable: {}; index: {was}%→{is}% full\n",
        moved(|stats| stats.live_notes),
        moved(Stats::all_live_bytes),
        moved(|stats| stats.cut_by_recall),
        moved(|stats| stats.unreachable),
    )
}

pub fn render(report: &Report, sections: &[Section]) -> String {
    let mut text = format!("# Rewrite of {}\n\n", inline(&report.source));
    text += &if report.changed { figures(report) } else { "- Nothing was changed: the copy is the source.\n".into() };
    text += &format!(
        "- Operations: {}. Planner: {}; {}\n",
        report.tally(),
        inline(&report.origin.planner),
        report.origin.usage
    );
    text += &format!("- Independent check: {}\n", report.verify_line());
    text.extend(report.notices.iter().map(|notice| format!("- Notice: {}\n", inline(notice))));
    text.extend(sections.iter().map(section));
    text += "\n`memdream review --reject ID` takes a change out. report.html and report.json quote everything.\n";
    printable(&text)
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
            let line = [Mark::Same, Mark::Removed, Mark::Added, Mark::Aside, Mark::Same].map(|mark| (mark, text.clone()));
            let page = entry(&Entry { id: "1".into(), lines: vec![line.to_vec(); 2], ..Entry::default() });
            let is_markup = |event: &Event| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. } | Tag::Link { .. }));
            prop_assert!(!Parser::new(&page).any(|event| is_markup(&event)), "{page}");
        }
    }
}
