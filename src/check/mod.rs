//! The health of one folder.

pub mod outside;
pub mod recall;
pub mod sync;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use crate::memory::limit::{Limit, Size};
use crate::memory::link::Kind;
use crate::memory::{INDEX, Memory, Note, Target};
use crate::secrets::{self, Secrets};
use crate::text::related::Related;
use crate::text::{clip, grouped, nfc, some_of, tokens};

/// Long enough to be costly even where a note is read whole.
const LARGE_NOTE: usize = 16_000;
const ALIKE: f32 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub message: String,
    pub fix: String,
}

impl Finding {
    pub fn new(rule: &'static str, severity: Severity, file: &str, line: usize, message: &str, fix: &str) -> Self {
        Self { rule, severity, file: file.into(), line, message: nfc(message).into(), fix: nfc(fix).into() }
    }
}

#[derive(Serialize)]
pub struct Health {
    pub notes: usize,
    /// How many of them are archived, or say that they no longer hold.
    pub retired_notes: usize,
    pub index: Size,
    pub limit: Limit,
    /// Roughly what the loaded part of the index costs in every conversation.
    pub tokens: usize,
    pub findings: Vec<Finding>,
}

impl Health {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// Adds findings, and puts the worst first.
    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.findings.extend(findings);
        self.findings.sort_by_cached_key(|finding| {
            (finding.severity, finding.rule != "index-cut", finding.rule, nfc(&finding.file).into_owned(), finding.line)
        });
    }
}

pub fn check(memory: &Memory, limit: Limit) -> Health {
    let loaded = memory.index.as_ref().map(|index| limit.load(&index.decoded()));
    let (index, tokens) = loaded.as_ref().map(|loaded| (loaded.size, tokens(&loaded.text))).unwrap_or_default();
    let retired_notes = memory.notes.len() - memory.live().count();
    let mut health = Health { notes: memory.notes.len(), retired_notes, index, limit, tokens, findings: Vec::new() };
    let files: Vec<&Note> = memory.files().map(AsRef::as_ref).collect();
    let (mut findings, alike): (Vec<Finding>, _) = rayon::join(
        || {
            files
                .par_iter()
                .flat_map_iter(|note| {
                    links(memory, note).into_iter().chain(contents(memory, note)).chain(sync::in_file(memory, note))
                })
                .collect()
        },
        || lookalikes(memory),
    );
    findings.extend(memory.live().flat_map(recall::in_note));
    let cut = loaded.map(|loaded| loaded.cut).unwrap_or_default();
    findings.extend(
        index_file(memory, &cut, limit, index)
            .into_iter()
            .chain(unreachable(memory, limit))
            .chain(duplicate_names(memory))
            .chain(alike),
    );
    for (path, notice) in memory.carried.iter().filter_map(|(path, why)| Some((path, why.notice()?))) {
        let (what, fix) = notice.split_once("; ").unwrap_or((notice, "nothing, if that is meant"));
        let severity = if sync::is_unread_index(memory, path) { Severity::Error } else { Severity::Warning };
        findings.push(Finding::new("unread-file", severity, path, 1, &format!("this file {what}"), fix));
    }
    if memory.carried.keys().any(|path| sync::is_unread_index(memory, path)) {
        findings.retain(|finding| !["index-missing", "unreachable-note"].contains(&finding.rule));
    }
    if findings.iter().any(|finding| finding.rule == "secret") {
        let secrets = Secrets::of(memory.files());
        findings.iter_mut().for_each(|finding| finding.message = secrets.mask(&finding.message));
    }
    health.add(findings);
    health
}

fn index_file(memory: &Memory, cut: &[usize], limit: Limit, size: Size) -> Vec<Finding> {
    let rewrite = "`memdream rewrite` makes the index fit, and keeps every note reachable";
    let Some(index) = &memory.index else {
        let missing = Finding::new(
            "index-missing",
            Severity::Error,
            INDEX,
            1,
            "there is no readable index, so no note is found",
            "`memdream rewrite` builds one",
        );
        return memory.live().next().map(|_| missing).into_iter().collect();
    };
    let mut findings = Vec::new();
    let secrets = Secrets::of(memory.index.iter().filter(|_| !cut.is_empty()));
    for &line in cut.iter().filter(|line| !index.line(**line).trim().is_empty()) {
        let text = secrets.mask(index.line(line));
        let entry = crate::memory::index::entry(memory, &index.path, &text).and_then(|entry| entry.note);
        let message = entry.map_or_else(
            || format!("this line does not load whole: {}", clip(&nfc(&text), 80)),
            |note| format!("the entry for {note} does not load"),
        );
        findings.push(Finding::new("index-cut", Severity::Error, &index.path, line, &message, rewrite));
    }
    if cut.is_empty() && !limit.with_room().holds(size) {
        let message = format!("the index is {}% full, so new entries will soon stop loading", limit.fullness(size));
        findings.push(Finding::new(
            "index-nearly-full",
            Severity::Warning,
            &index.path,
            index.line_count(),
            &message,
            rewrite,
        ));
    }
    if index.path != INDEX || !index.encoding.is_loadable() {
        let message = format!("Claude Code looks for {INDEX}, spelled so, in UTF-8 with LF or CRLF");
        findings.push(Finding::new(
            "index-file",
            Severity::Warning,
            &index.path,
            1,
            &message,
            "`memdream rewrite` saves it that way",
        ));
    }
    findings
}

fn unreachable(memory: &Memory, limit: Limit) -> Vec<Finding> {
    let reachable = memory.reachable(limit);
    let lost = memory.live().map(|note| &note.path).filter(|path| !reachable.contains_key(path.as_str()));
    let (message, fix) = (
        "no chain of links from the loaded part of the index leads here",
        "add an index entry, or run `memdream rewrite`",
    );
    lost.map(|path| Finding::new("unreachable-note", Severity::Warning, path, 1, message, fix)).collect()
}

fn links(memory: &Memory, note: &Note) -> Vec<Finding> {
    let is_index = !memory.notes.contains_key(&note.path);
    let hidden = if is_index { crate::text::markdown::comment_blocks(&note.text) } else { Vec::new() };
    let finding = |link: &crate::memory::link::Link| {
        let written = if link.kind == Kind::Wiki { format!("[[{}]]", link.target) } else { link.target.clone() };
        let is_entry = || {
            crate::memory::index::entry(memory, &note.path, note.line(link.line))
                .is_some_and(|entry| entry.note.is_none())
        };
        let (rule, severity, message, fix) = match memory.resolve(&note.path, link) {
            Target::Exact(_) | Target::Elsewhere => return None,
            Target::Loose(path) => {
                let fix = format!("write `{}`, or run `memdream rewrite`", memory.spell(&note.path, link, path));
                ("near-miss-link", Severity::Warning, format!("{written} only nearly names {path}"), fix)
            }
            Target::Ambiguous(paths) => (
                "ambiguous-link",
                Severity::Warning,
                format!("{written} could mean {}", some_of(paths, 3)),
                "link to one by its file name".into(),
            ),
            Target::Missing if is_index && (link.kind == Kind::Markdown || is_entry()) => (
                "dead-index-link",
                Severity::Error,
                format!("the index links to {written}, which does not exist"),
                "restore the note, or run `memdream rewrite`".into(),
            ),
            Target::Missing if link.kind == Kind::Wiki => (
                "dangling-link",
                Severity::Info,
                format!("{written} is a note not yet written"),
                "write the note, or remove the link".into(),
            ),
            Target::Missing => (
                "dangling-link",
                Severity::Info,
                format!("{written} does not exist"),
                "write the note, or remove the link".into(),
            ),
        };
        Some(Finding::new(rule, severity, &note.path, link.line, &message, &fix))
    };
    note.links()
        .iter()
        .filter(|link| !hidden.iter().any(|comment| comment.contains(&link.range.start)))
        .filter_map(finding)
        .collect()
}

fn contents(memory: &Memory, note: &Note) -> Vec<Finding> {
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
    if note.front.lines == 0
        && note.line(1).trim_end() == "---"
        && crate::memory::frontmatter::split_field(note.line(2)).is_some()
    {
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

fn duplicate_names(memory: &Memory) -> Vec<Finding> {
    let mut first: BTreeMap<String, &str> = BTreeMap::new();
    let mut findings = Vec::new();
    for note in memory.notes.values() {
        let name = note.front.field("name").filter(|name| !name.value.is_empty() && !note.is_retired());
        let name =
            name.map(|name| (nfc(&name.value).into_owned(), *name.lines.start(), format!("the name `{}`", name.value)));
        for (key, line, what) in name.into_iter().chain([(
            format!("\0{}", crate::text::fold(&note.path)),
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

fn lookalikes(memory: &Memory) -> Vec<Finding> {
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
