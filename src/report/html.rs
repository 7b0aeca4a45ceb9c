//! `report.html`: one file with no script, which loads nothing. The template escapes every value.

use std::collections::BTreeSet;

use anyhow::Result;
use askama::Template;

use super::Report;
use super::brief::Section;
use super::words::{self, Mark, Marked};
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
    sections: &'a [Section],
    before: &'a Memory,
    secrets: &'a Secrets,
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
        let (load, masked) = (report.limit.load_file(index), index.with_text(secrets.mask(&index.text)));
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
        parts.into_iter().map(|(mark, text)| (self.tag(&mark), text)).collect()
    }

    fn tag(&self, mark: &Mark) -> &'static str {
        match mark {
            Mark::Same => "span",
            Mark::Aside => "small",
            Mark::Removed => "del",
            Mark::Added => "ins",
        }
    }

    fn spans<'l>(&self, line: &'l Marked) -> Vec<(&'static str, bool, &'l str)> {
        words::spans(line).into_iter().map(|(mark, is_code, text)| (self.tag(&mark), is_code, text)).collect()
    }

    /// The body of an old note, as runs of lines with the word for what became of them. Of the index, it is only the
    /// lines that this operation takes.
    fn source(&self, verdict: &Verdict, path: &str) -> Vec<(&'static str, String)> {
        let Some(note) = self.before.file(path) else { return Vec::new() };
        let masked = note.with_text(self.secrets.mask(&note.text));
        let mut fates = vec!["kept"; masked.line_count() + 1];
        if !self.before.notes.contains_key(path) {
            let copied: BTreeSet<&str> = verdict.runs.iter().flat_map(|run| run.text.lines()).collect();
            masked.body_lines().filter(|line| !copied.contains(masked.line(*line))).for_each(|line| fates[line] = "");
        }
        for (change, old) in verdict.changes.iter().filter_map(|change| Some((change, change.old.as_ref()?))) {
            let fate = match change.effect {
                _ if old.file != path => continue,
                Effect::Archived => "archived",
                Effect::Overruled if change.new.is_none() => "overruled",
                Effect::Dropped if change.new.is_none() => "repeat",
                Effect::Overruled | Effect::Reworded => "edited",
                _ => continue,
            };
            fates.iter_mut().take(old.last_line + 1).skip(old.line).for_each(|own| *own = fate);
        }
        let lines: Vec<usize> = masked.body_lines().collect();
        let runs = lines.chunk_by(|a, b| fates[*a] == fates[*b]);
        let runs =
            runs.map(|run| (fates[run[0]], masked.lines(&(run[0]..=run[run.len() - 1])).trim_matches('\n').to_owned()));
        runs.filter(|(fate, text)| !fate.is_empty() && !text.trim().is_empty()).collect()
    }

    /// The notes that an operation builds, those that code added included.
    fn made<'v>(&self, verdict: &'v Verdict) -> Vec<&'v str> {
        verdict.runs.chunk_by(|a, b| a.note == b.note).map(|runs| runs[0].note.as_str()).collect()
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

pub fn render(
    report: &Report,
    sections: &[Section],
    before: &Memory,
    after: &Memory,
    secrets: &Secrets,
) -> Result<String> {
    let indexes = [Index::of("Before", before, report, secrets), Index::of("After", after, report, secrets)];
    Ok(printable(&Page { report, indexes, sections, before, secrets }.render()?))
}
