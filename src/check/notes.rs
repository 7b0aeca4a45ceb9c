//! What is wrong inside a note, and notes that repeat each other.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Finding, Severity};
use crate::memory::{Memory, Note, frontmatter};
use crate::secrets;
use crate::text::related::Related;
use crate::text::{fold, grouped, nfc};

/// Long enough to be costly even where a note is read whole.
const LARGE_NOTE: usize = 16_000;
const ALIKE: f32 = 0.3;

pub fn contents(memory: &Memory, note: &Note) -> Vec<Finding> {
    let warning =
        |rule, line, message: &str, fix| Finding::new(rule, Severity::Warning, &note.path, line, message, fix);
    let mut findings = Vec::new();
    for (field, problem) in note.front.fields.iter().filter_map(|field| Some((field, field.yaml_problem()?))) {
        findings.push(warning(
            "frontmatter",
            *field.lines.start(),
            &format!("`{}` {problem}", field.key),
            "put the value in double quotes",
        ));
    }
    if note.front.lines == 0 && note.line(1).trim_end() == "---" && frontmatter::split_field(note.line(2)).is_some() {
        findings.push(warning("frontmatter", 1, "the frontmatter never closes", "end it with a line of `---`"));
    }
    for found in secrets::find(&note.text) {
        let message = format!("this looks like {}", found.what);
        findings.push(warning(
            "secret",
            note.line_at(found.range.start),
            &message,
            "move it out of the memory folder, and replace it if it is real",
        ));
    }
    findings.dedup_by(|next, last| next.message == last.message && next.message.ends_with("private key"));
    let characters = if note.text.len() > LARGE_NOTE { nfc(&note.text).chars().count() } else { 0 };
    if characters > LARGE_NOTE && memory.notes.contains_key(&note.path) && !note.is_retired() {
        let message = format!("{} characters, all of which are paid for on every read", grouped(characters));
        findings.push(Finding::new("oversized-note", Severity::Info, &note.path, 1, &message, "split it by topic"));
    }
    findings
}

pub fn duplicate_names(memory: &Memory) -> Vec<Finding> {
    let mut first: BTreeMap<String, &str> = BTreeMap::new();
    let mut findings = Vec::new();
    for note in memory.notes.values() {
        let name = note.front.field("name").filter(|name| !name.value.is_empty() && !note.is_retired());
        let name =
            name.map(|name| (nfc(&name.value).into_owned(), *name.lines.start(), format!("the name `{}`", name.value)));
        for (key, line, what) in name.into_iter().chain([(
            format!("\0{}", fold(&note.path)),
            1,
            "this file name, but for case or Unicode form,".into(),
        )]) {
            let other = *first.entry(key).or_insert(&note.path);
            if other != note.path {
                findings.push(Finding::new(
                    "duplicate-name",
                    Severity::Warning,
                    &note.path,
                    line,
                    &format!("{what} is also that of {other}"),
                    "rename one of them",
                ));
            }
        }
    }
    findings
}

pub fn lookalikes(memory: &Memory) -> Vec<Finding> {
    let notes: Vec<&Note> = memory.live().collect();
    let related = Related::new(&notes.iter().map(|note| note.body()).collect::<Vec<_>>());
    let finding = |at: usize| {
        let (other, _) = related.nearest(at, at).into_iter().next().filter(|(_, likeness)| *likeness >= ALIKE)?;
        let (how, fix) = match notes[at].wording() == notes[other].wording() {
            true => ("is word for word the same as", "`memdream rewrite` merges them"),
            false => ("looks like", "`memdream rewrite` with a model can merge them"),
        };
        Some(Finding::new(
            "similar-notes",
            Severity::Info,
            &notes[at].path,
            1,
            &format!("this note {how} {}", notes[other].path),
            fix,
        ))
    };
    (0..notes.len()).into_par_iter().filter_map(finding).collect()
}
