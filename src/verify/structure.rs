//! Links that newly dangle, notes that are newly unreachable, and frontmatter that changed.

use std::collections::BTreeSet;

use super::finding::{Class, Finding, Kind};
use super::trace::Homes;
use crate::memory::frontmatter::is_managed;
use crate::memory::limit::Limit;
use crate::memory::link::Link;
use crate::memory::retired::is_archived;
use crate::memory::signpost;
use crate::memory::{Carried, Memory, Note, Target, loose_key};
use crate::text::markdown::{anchor_key, heading};
use crate::text::nfc;

pub fn findings(before: &Memory, after: &Memory, homes: &Homes, origins: &Homes, limit: Limit) -> Vec<Finding> {
    let mut findings = broken_links(before, after);
    findings.extend(stranded_anchors(after, homes, origins));
    let (reached, reaches) = (before.reachable(limit), after.reachable(limit));
    for note in after.live().filter(|note| !reaches.contains_key(note.path.as_str())) {
        let sources = origins.get(nfc(&note.path).as_ref()).map_or(std::slice::from_ref(&note.path), Vec::as_slice);
        let was_reachable =
            |path: &String| before.find(path).is_some_and(|old| reached.contains_key(old.path.as_str()));
        if sources.iter().any(was_reachable) || (sources.is_empty() && !reached.is_empty()) {
            let message = "no chain of links from the loaded part of the index reaches it any more".into();
            findings.push(Finding::new(Kind::Unreachable, Class::Link, &note.path, 1, &note.path, message));
        }
    }
    for (path, found) in homes {
        let mut now: Vec<&Note> = found.iter().filter_map(|home| after.find(home)).map(AsRef::as_ref).collect();
        now.sort_by_key(|note| is_archived(&note.path) != is_archived(path));
        let Some((old, home)) = before.find(path).zip(now.first()) else { continue };
        let is_merged = origins.get(nfc(&home.path).as_ref()).is_some_and(|sources| sources.len() > 1);
        findings.extend(metadata(old, &now, is_merged));
    }
    for (path, carried) in
        before.carried.iter().filter(|(path, _)| !after.carried.contains_key(*path) && after.find(path).is_none())
    {
        let class = if crate::memory::path::is_markdown(path) { Class::Content } else { Class::Metadata };
        if !matches!(carried, Carried::Folder | Carried::Special) && !crate::memory::path::is_litter(path) {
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

fn broken_link(note: &Note, link: &Link, message: String) -> Finding {
    Finding::new(Kind::BrokenLink, Class::Link, &note.path, link.line, &note.text[link.range.clone()], message)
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
                findings.push(broken_link(note, link, message));
            }
        }
    }
    findings
}

/// Links to a heading that a split put into another note.
fn stranded_anchors(after: &Memory, homes: &Homes, origins: &Homes) -> Vec<Finding> {
    let finding = |note: &Note, link: &Link| {
        let wanted = anchor_key(link.anchor(&note.text)?);
        let is_it = |line: &str| heading(line).is_some_and(|(_, text)| anchor_key(text) == wanted);
        let holds_it = |path: &str| after.find(path).is_some_and(|file| file.body().lines().any(is_it));
        let target = after.resolve(&note.path, link).path().filter(|target| !holds_it(target))?;
        let sources = origins.get(nfc(target).as_ref())?;
        let holder = sources.iter().filter_map(|source| homes.get(source)).flatten().find(|part| holds_it(part))?;
        let message = format!("the heading that this link points at is now in {holder}");
        Some(broken_link(note, link, message))
    };
    after.files().flat_map(|note| note.links().iter().filter_map(|link| finding(note, link))).collect()
}

/// `now` are the notes that `old` became, the live ones first.
fn metadata(old: &Note, now: &[&Note], is_merged: bool) -> Vec<Finding> {
    let fields = now.iter().flat_map(|note| &note.front.fields).map(|field| field.value.as_str());
    let as_text =
        now.iter().flat_map(|note| note.body().lines().filter_map(|line| Some(signpost::former_field(note, line)?.1)));
    let fronts: String = fields.chain(as_text).flat_map(|value| [nfc(value), "\n".into()]).collect();
    // An archive file has a name and a type of its own.
    let went_to_archive = is_archived(&now[0].path) && !is_archived(&old.path);
    let may_change = |key: &str| match key {
        "description" => true,
        // A note names the one conversation that began it.
        "originSessionId" if is_merged => true,
        _ => went_to_archive && is_managed(key),
    };
    let mut findings = Vec::new();
    for field in old.front.fields.iter().filter(|field| !may_change(&field.key) && !field.value.is_empty()) {
        let current = now[0].front.get(&field.key);
        let is_kept = match field.key.as_str() {
            "type" => now.iter().any(|note| note.kind() == Some(&field.value)),
            // A link finds `a_b` under `a-b` too.
            "name" => fronts.replace('_', "-").contains(&nfc(&field.value).replace('_', "-")),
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
