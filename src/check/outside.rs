//! What ties a folder to its project: the paths that notes name, and the notes that `CLAUDE.md` names.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{Finding, Severity};
use crate::facts::{self, Kind};
use crate::memory::{INDEX, Memory, Note, link};

/// A path that a note names, and where.
pub struct Named<'a> {
    pub path: String,
    pub note: &'a Note,
    line: usize,
}

pub fn named_paths(memory: &Memory) -> Vec<Named<'_>> {
    let notes: Vec<&Note> = memory.live().collect();
    notes.par_iter().flat_map_iter(|note| in_note(memory, note)).collect()
}

fn in_note<'a>(memory: &Memory, note: &'a Note) -> Vec<Named<'a>> {
    let prose = memory.prose(&note.path, &facts::normal(note.body()));
    let (mut seen, mut line, mut counted) = (BTreeSet::new(), note.front.lines + 1, 0);
    let named = |fact: facts::Fact| {
        let is_pattern = prose.get(fact.range.end..)?.trim_start_matches(['.', '-']).starts_with(['*', '{', '<', '['])
            || prose.get(..fact.range.start)?.ends_with(['*', '}', '>', ']']);
        let path = fact.text.split([':', '#']).next()?.trim_start_matches("./").trim_end_matches('/');
        let is_host = path.split('/').next().is_some_and(|top| top.trim_start_matches('.').contains('.'));
        let is_foreign =
            path.starts_with(['~', '$', '@', '-']) || path.contains("..") || path.contains('\\') || is_host;
        line += prose.get(counted..fact.range.start)?.matches('\n').count();
        counted = fact.range.start;
        (!is_pattern && !is_foreign && path.contains('/') && seen.insert(path.to_owned())).then(|| Named {
            path: path.to_owned(),
            note,
            line,
        })
    };
    facts::extract(&prose).into_iter().filter(|fact| fact.kind == Kind::Path).filter_map(named).collect()
}

pub fn stale_paths(named: &[Named], missing: &BTreeSet<&str>) -> Vec<Finding> {
    let finding = |named: &Named| {
        let message = format!("{} is not in the project", named.path);
        Finding::new(
            "stale-path",
            Severity::Info,
            &named.note.path,
            named.line,
            &message,
            "correct the note, if the file was moved or removed",
        )
    };
    named.iter().filter(|named| missing.contains(named.path.as_str())).map(finding).collect()
}

/// The notes that `text` names and that a rewrite takes away.
pub fn named_and_gone<'a>(memory: &'a Memory, after: &Memory, text: &str) -> BTreeSet<&'a str> {
    let linked: BTreeSet<&str> =
        link::scan(text).iter().filter_map(|link| memory.resolve(INDEX, link).path()).collect();
    let gone: BTreeMap<&str, &Note> = memory
        .notes
        .iter()
        .filter(|(path, _)| after.file(path).is_none())
        .map(|(path, note)| (path.as_str(), note.as_ref()))
        .collect();
    let words: BTreeSet<&str> = text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-')).collect();
    let is_named = |name: &str| name.contains(['_', '-']) && words.contains(name);
    gone.into_iter()
        .filter(|(path, note)| linked.contains(path) || is_named(note.stem()) || note.name().is_some_and(is_named))
        .map(|(path, _)| path)
        .collect()
}
