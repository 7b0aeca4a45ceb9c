//! Runs a saved plan again on a folder that may have changed since, as `review`, `apply` and the run after a preview do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{Options, Outcome, Verdict, rewrite};
use crate::memory::{INDEX, Memory, Note};
use crate::plan::{Listing, Operation, Plan, Span};
use crate::secrets::Secrets;
use crate::text::{digest, some_of};

/// What a plan relied on when it was made. It holds digests only, and so no secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Basis {
    notes: BTreeMap<String, String>,
    /// Of each note's entries in the index.
    entries: BTreeMap<String, String>,
}

fn used_by(operation: &Operation) -> impl Iterator<Item = &str> {
    let cited = operation.citations().map(|span| Span::parse(span).path);
    operation
        .notes()
        .iter()
        .chain([&operation.target])
        .map(String::as_str)
        .chain(cited)
        .filter(|path| !path.is_empty() && *path != INDEX)
}

fn entries(memory: &Memory) -> BTreeMap<String, String> {
    let mut texts: BTreeMap<String, String> = BTreeMap::new();
    for item in memory.index_items() {
        item.note().into_iter().for_each(|note| texts.entry(note.to_owned()).or_default().push_str(&item.text));
    }
    texts.into_iter().map(|(note, text)| (note, digest(text))).collect()
}

fn state(memory: &Memory, path: &str) -> String {
    memory.find(path).map(|note| note.digest()).unwrap_or_default()
}

impl Basis {
    pub fn of(memory: &Memory, plan: &Plan) -> Self {
        let in_conflicts =
            plan.conflicts.iter().flat_map(|conflict| &conflict.spans).map(|span| Span::parse(span).path);
        let paths = plan.operations.iter().flat_map(used_by).chain(in_conflicts);
        let entries = if plan.index.is_empty() { BTreeMap::new() } else { entries(memory) };
        Self { notes: paths.map(|path| (path.to_owned(), state(memory, path))).collect(), entries }
    }

    fn has_changed(&self, memory: &Memory, path: &str) -> bool {
        self.notes.get(path).is_none_or(|was| *was != state(memory, path))
    }

    /// The sources, targets and evidence of `operations` that are not as they were.
    pub fn changed<'p>(&self, memory: &Memory, operations: impl IntoIterator<Item = &'p Operation>) -> Vec<&'p str> {
        let changed: BTreeSet<&str> =
            operations.into_iter().flat_map(used_by).filter(|path| self.has_changed(memory, path)).collect();
        changed.into_iter().collect()
    }

    /// The plan for the folder as it is now. An index line written since wins over the plan's wording, and a conflict
    /// whose lines may have moved points at nothing.
    pub fn rebase(&self, memory: &Memory, mut plan: Plan) -> Plan {
        if !plan.index.is_empty() {
            let rewritten: BTreeSet<String> = entries(memory)
                .into_iter()
                .filter(|(note, now)| self.entries.get(note) != Some(now))
                .map(|(note, _)| note)
                .collect();
            let is_rewritten = |path: &String| memory.find(path).is_some_and(|note| rewritten.contains(&note.path));
            let targets: BTreeSet<&String> = plan
                .operations
                .iter()
                .filter(|merge| merge.sources.iter().any(is_rewritten))
                .map(|merge| &merge.target)
                .collect();
            for listing in
                plan.index.iter_mut().filter(|listing| is_rewritten(&listing.note) || targets.contains(&listing.note))
            {
                (listing.title, listing.hook) = (String::new(), String::new());
            }
        }
        for conflict in &mut plan.conflicts {
            if conflict.spans.iter().any(|span| self.has_changed(memory, Span::parse(span).path)) {
                conflict.spans.clear();
            }
        }
        plan
    }
}

/// For each applied operation, a digest of what it did to its notes.
pub fn signatures(verdicts: &[Verdict]) -> BTreeMap<usize, String> {
    let applied = verdicts.iter().filter(|verdict| verdict.status.is_applied() && verdict.op != "index");
    let effects = |verdict: &Verdict| -> String {
        let changes = verdict.changes.iter().filter(|change| change.effect != super::Effect::Borrowed);
        changes.flat_map(|change| Some(format!("{:?} {}", change.effect, change.old.as_ref()?.span()))).collect()
    };
    applied.map(|verdict| (verdict.id, digest(effects(verdict)))).collect()
}

/// What the same operations make of the `live` folder. Fails unless they do exactly what they did before.
pub fn replay(
    live: &Memory,
    plan: Plan,
    basis: &Basis,
    options: &Options,
    applied: &BTreeMap<usize, String>,
) -> Result<Outcome> {
    let changed = basis.changed(live, applied.keys().filter_map(|id| plan.operations.get(id.wrapping_sub(1))));
    if !changed.is_empty() {
        bail!(
            "{} changed since the rewrite, and an operation relies on that\nNothing was changed. Run `memdream rewrite` again.",
            some_of(&changed, 5)
        );
    }
    let mut options = Options { allow_large_loss: true, ..options.clone() };
    let others = (1..=plan.operations.len()).filter(|id| !applied.contains_key(id));
    options.rejected_before.extend(others.clone());
    options.decisions.retain(|id, decision| {
        applied.contains_key(id) || *id > plan.operations.len() || *decision == super::Decision::Rejected
    });
    let outcome = rewrite(live, &Secrets::of(live.files()), &basis.rebase(live, plan), &options)?;
    let now = signatures(&outcome.operations);
    if let Some(verdict) = outcome.operations.iter().find(|verdict| applied.get(&verdict.id) != now.get(&verdict.id)) {
        let why = verdict.problem.as_deref().unwrap_or("it would keep other text");
        bail!(
            "operation {} ({}) no longer fits the folder: {why}\nNothing was changed. Run `memdream rewrite` again.",
            verdict.id,
            verdict.summary()
        );
    }
    Ok(outcome)
}

/// What is left of a plan once its safe part is in the `live` folder: the withheld operations that still fit, and the index.
pub fn remainder(live: &Memory, plan: &Plan, basis: &Basis, verdicts: &[Verdict]) -> Plan {
    let is_withheld = |id: usize| verdicts.get(id).is_some_and(|verdict| verdict.status == super::Status::Withheld);
    let withheld =
        plan.operations.iter().enumerate().filter(|(id, _)| is_withheld(*id)).map(|(_, operation)| operation);
    let (operations, outdated): (Vec<&Operation>, Vec<&Operation>) =
        withheld.partition(|operation| basis.changed(live, [*operation]).is_empty());
    let is_current = |listing: &&Listing| {
        is_withheld(plan.operations.len()) && !outdated.iter().any(|operation| operation.note == listing.note)
    };
    let conflicts = plan
        .conflicts
        .iter()
        .filter(|conflict| !conflict.spans.iter().any(|span| basis.has_changed(live, Span::parse(span).path)));
    let index = plan.index.iter().filter(is_current).cloned().collect();
    Plan {
        operations: operations.into_iter().cloned().collect(),
        conflicts: conflicts.cloned().collect(),
        index,
        ..Plan::default()
    }
}

/// `ours`, with the lines that `theirs` added to or removed from a common base. `base` holds the digests of its lines.
pub fn merge_lines(base: &BTreeSet<String>, ours: &Note, theirs: &Note) -> Arc<Note> {
    let their_lines: Vec<&str> = theirs.text.lines().collect();
    let kept: BTreeSet<&str> = their_lines.iter().copied().collect();
    let mut lines: Vec<&str> = ours
        .text
        .lines()
        .filter(|line| line.is_empty() || kept.contains(line) || !base.contains(&digest(line)))
        .collect();
    let last_old = their_lines.iter().rposition(|line| !line.is_empty() && base.contains(&digest(line)));
    for (at, line) in their_lines.iter().enumerate() {
        if !line.is_empty() && !base.contains(&digest(line)) && !lines.contains(line) {
            let previous =
                their_lines[..at].iter().rfind(|previous| !previous.is_empty()).filter(|_| last_old > Some(at));
            let place = previous.and_then(|previous| lines.iter().position(|other| other == previous));
            lines.insert(place.map_or(lines.len(), |place| place + 1), line);
        }
    }
    Arc::new(ours.with_text(lines.iter().flat_map(|line| [*line, "\n"]).collect()))
}

/// The notes of an operation as they were when the user rejected it. It is withheld until one of them changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub op: String,
    pub notes: BTreeMap<String, String>,
}

impl Rejection {
    pub fn new(memory: &Memory, op: &str, notes: &[String]) -> Self {
        let name = |path: &String| memory.find(path).map_or(path.clone(), |note| note.path.clone());
        Self { op: op.to_owned(), notes: notes.iter().map(|path| (name(path), state(memory, path))).collect() }
    }

    pub fn stands(&self, memory: &Memory) -> bool {
        self.notes.iter().all(|(path, was)| *was == state(memory, path))
    }
}

/// The ids of the operations of `plan` that repeat a rejected one. Adding a note to a rejected merge does not clear it.
pub fn rejected(memory: &Memory, plan: &Plan, rejections: &[Rejection]) -> BTreeSet<usize> {
    if rejections.is_empty() {
        return BTreeSet::new();
    }
    let index = (!plan.index.is_empty()).then(|| Rejection::new(memory, "index", &[INDEX.into()]));
    let proposed =
        plan.operations.iter().map(|operation| Rejection::new(memory, &operation.op, operation.notes())).chain(index);
    let repeats = |new: &Rejection| {
        rejections
            .iter()
            .any(|old| old.op == new.op && old.notes.iter().all(|(path, was)| new.notes.get(path) == Some(was)))
    };
    proposed.zip(1..).filter(|(new, _)| repeats(new)).map(|(_, id)| id).collect()
}
