//! Links that newly dangle, notes that are newly unreachable, and frontmatter that changed.

use std::collections::BTreeSet;

use super::finding::{Class, Finding, Kind};
use super::trace::Homes;
use crate::memory::limit::Limit;
use crate::memory::{Carried, Memory, Note, Target, loose_key};
use crate::text::nfc;

pub fn findings(before: &Memory, after: &Memory, homes: &Homes, origins: &Homes, limit: Limit) -> Vec<Finding> {
    let mut findings = broken_links(before, after);
    let (reached, reaches) = (before.reachable(limit), after.reachable(limit));
    for note in after.notes.values().filter(|note| !reaches.contains_key(note.path.as_str())) {
        let sources = origins.get(nfc(&note.path).as_ref()).map_or(std::slice::from_ref(&note.path), Vec::as_slice);
        let was_reachable =
            |path: &String| before.find(path).is_some_and(|old| reached.contains_key(old.path.as_str()));
        if sources.iter().any(was_reachable) || (sources.is_empty() && !reached.is_empty()) {
            let message = "no chain of links from the loaded part of the index reaches it any more".into();
            findings.push(Finding::new(Kind::Unreachable, Class::Link, &note.path, 1, &note.path, message));
        }
    }
    for (path, found) in homes {
        let now: Vec<&Note> = found.iter().filter_map(|home| after.find(home)).map(AsRef::as_ref).collect();
        findings.extend(before.find(path).filter(|_| !now.is_empty()).into_iter().flat_map(|old| metadata(old, &now)));
    }
    for (path, carried) in
        before.carried.iter().filter(|(path, _)| !after.carried.contains_key(*path) && after.find(path).is_none())
    {
        let class = if crate::memory::path::is_markdown(path) { Class::Content } else { Class::Metadata };
        if !matches!(carried, Carried::Folder | Carried::Special) {
            findings.push(Finding::new(
                Kind::Lost,
                class,
                path,
                1,
                path,
                "this file, which is not read, is gone".into(),
            ));
        }
    }
    findings
}

fn broken_links(before: &Memory, after: &Memory) -> Vec<Finding> {
    let links = |memory: &'_ Memory, dangles: bool| -> BTreeSet<String> {
        let all = memory
            .files()
            .flat_map(|note| note.links().iter().map(move |link| (link, memory.resolve(&note.path, link))));
        all.filter(|(_, target)| target.path().is_none() == dangles).map(|(link, _)| loose_key(&link.target)).collect()
    };
    let (dangled, resolved) = (links(before, true), links(before, false));
    let mut findings = Vec::new();
    for note in after.files() {
        for link in note.links() {
            let target = after.resolve(&note.path, link);
            if target.path().is_some() {
                continue;
            }
            let key = loose_key(&link.target);
            let was = before.resolve(&note.path, link);
            let is_new = match target {
                Target::Elsewhere => was.path().is_some() && resolved.contains(&key),
                _ => was.path().is_some() || !dangled.contains(&key),
            };
            if is_new {
                let how =
                    if matches!(target, Target::Ambiguous(_)) { "now matches several notes" } else { "leads nowhere" };
                let message = format!("the link to `{}` {how}", nfc(&link.target));
                findings.push(Finding::new(
                    Kind::BrokenLink,
                    Class::Link,
                    &note.path,
                    link.line,
                    &note.text[link.range.clone()],
                    message,
                ));
            }
        }
    }
    findings
}

fn metadata(old: &Note, now: &[&Note]) -> Vec<Finding> {
    let fronts: String =
        now.iter().flat_map(|note| &note.front.fields).flat_map(|field| [nfc(&field.value), "\n".into()]).collect();
    let mut findings = Vec::new();
    for field in old.front.fields.iter().filter(|field| field.key != "description" && !field.value.is_empty()) {
        let current = now[0].front.get(&field.key);
        let is_kept = match field.key.as_str() {
            "type" => now.iter().any(|note| note.kind() == Some(&field.value)),
            _ => field
                .items()
                .unwrap_or(vec![field.value.clone()])
                .iter()
                .all(|item| fronts.contains(nfc(item).as_ref())),
        };
        if !is_kept {
            let (kind, how) = current
                .map_or((Kind::Lost, "is gone".into()), |value| (Kind::Changed, format!("is now `{}`", nfc(value))));
            let message = format!("`{}` {how} in {}", field.key, now[0].path);
            findings.push(Finding::new(
                kind,
                Class::Metadata,
                &old.path,
                *field.lines.start(),
                old.lines(&field.lines),
                message,
            ));
        }
    }
    findings
}
