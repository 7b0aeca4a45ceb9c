//! `report.html`: one file with no script, which loads nothing. The template escapes every value.

use anyhow::Result;
use askama::Template;

use super::Report;
use super::sections::Section;
use super::words::{self, Mark};
use crate::memory::Memory;
use crate::rewrite::{Change, Effect, Status, Verdict};
use crate::secrets::Secrets;
use crate::text::printable;

/// How many colours the sources of a merge rotate through.
const COLOURS: usize = 5;

#[derive(Template)]
#[template(path = "report.html", config = ".askama.toml")]
struct Page<'a> {
    report: &'a Report,
    indexes: [Index; 2],
}

struct Index {
    name: &'static str,
    fullness: usize,
    loaded: Vec<String>,
    cut: Vec<String>,
}

impl Index {
    fn of(name: &'static str, memory: &Memory, report: &Report, secrets: &Secrets) -> Self {
        let Some(index) = &memory.index else { return Self { name, fullness: 0, loaded: Vec::new(), cut: Vec::new() } };
        let (load, masked) = (report.limit.load(&index.decoded()), index.with_text(secrets.mask(&index.text)));
        let lines = |numbers: &[usize]| numbers.iter().map(|line| masked.line(*line).to_owned()).collect();
        Self { name, fullness: report.limit.fullness(load.size), loaded: lines(&load.shown), cut: lines(&load.cut) }
    }
}

impl Page<'_> {
    /// The change as parts to strike out, to underline or to leave, each with its tag.
    fn parts(&self, change: &Change) -> Vec<(&'static str, String)> {
        let parts = match (&change.old, &change.new) {
            (Some(old), Some(new)) => words::diff(&old.text, new),
            (Some(old), None) => {
                let is_kept = matches!(change.effect, Effect::PutBack | Effect::Archived);
                vec![(if is_kept { Mark::Same } else { Mark::Removed }, old.text.clone())]
            }
            (None, Some(new)) => {
                vec![(if change.effect == Effect::Discarded { Mark::Same } else { Mark::Added }, new.clone())]
            }
            (None, None) => Vec::new(),
        };
        let tag = |mark: Mark| match mark {
            Mark::Same => "span",
            Mark::Removed => "del",
            Mark::Added => "ins",
        };
        parts.into_iter().map(|(mark, text)| (tag(mark), text)).collect()
    }

    /// The text of a `note` that an operation builds, as runs with their source.
    fn runs<'v>(&self, verdict: &'v Verdict, note: &str) -> Vec<(&'v Option<String>, &'v str)> {
        verdict.runs.iter().filter(|run| run.note == note).map(|run| (&run.source, run.text.trim_end())).collect()
    }

    fn colour(&self, verdict: &Verdict, source: &Option<String>) -> String {
        let at = verdict.notes.iter().position(|note| Some(note) == source.as_ref());
        at.map_or("written".into(), |at| format!("source{}", at % COLOURS))
    }
}

pub fn render(report: &Report, before: &Memory, after: &Memory, secrets: &Secrets) -> Result<String> {
    let indexes = [Index::of("Before", before, report, secrets), Index::of("After", after, report, secrets)];
    Ok(printable(&Page { report, indexes }.render()?))
}
