//! Runs a saved plan again on a folder that may have changed since, as `review`, `apply` and the run after a preview do.

mod relocate;
pub mod remainder;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::ops::REPAIRED;
use super::rejection::state;
use super::{Answer, Decision, Effect, Options, Origins, Outcome, Verdict, rewrite};
use crate::memory::{INDEX, Memory, Note};
use crate::plan::{Op, Operation, Plan, Span};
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
        .map(String::as_str)
        .chain(operation.targets())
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
            let touched = plan.operations.iter().filter(|operation| operation.notes().iter().any(is_rewritten));
            let targets: BTreeSet<&str> = touched.flat_map(Operation::targets).collect();
            for listing in plan
                .index
                .iter_mut()
                .filter(|listing| is_rewritten(&listing.note) || targets.contains(listing.note.as_str()))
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
    let applied = verdicts.iter().filter(|verdict| verdict.status.is_applied() && verdict.op != Op::Index);
    applied.map(|verdict| (verdict.id, signature(verdict))).collect()
}

fn signature(verdict: &Verdict) -> String {
    // Results of earlier releases have no repairs, and a repair alters no value.
    let changes = verdict.changes.iter().filter(|change| change.reason != REPAIRED);
    let parts =
        changes.filter_map(|change| Some(format!("{} {}", stored_name(change.effect)?, change.old.as_ref()?.span())));
    digest(parts.collect::<String>())
}

/// Saved results hold digests of these names, so they must never change.
fn stored_name(effect: Effect) -> Option<&'static str> {
    Some(match effect {
        Effect::Overruled => "Overruled",
        Effect::Dropped => "Dropped",
        Effect::Reworded => "Reworded",
        Effect::Added => "Added",
        Effect::PutBack => "PutBack",
        Effect::Discarded => "Discarded",
        Effect::Archived => "Archived",
        Effect::Moved => "Moved",
        Effect::Relinked => "Relinked",
        Effect::Metadata => "Metadata",
        // Where a fact is borrowed from may change with any new note.
        Effect::Borrowed => return None,
    })
}

/// How a copy was made, which is enough to make it again.
#[derive(Serialize, Deserialize)]
pub struct Recipe {
    /// The fingerprint of the source at the time.
    pub source_digest: String,
    /// A copy of `plan.json`, which people edit to try again.
    pub plan: Plan,
    pub options: Options,
    pub basis: Basis,
    /// See [`signatures`].
    pub applied: BTreeMap<usize, String>,
    /// Digests of the files of the copy, and of the lines of its index, to tell what was edited by hand.
    pub files: BTreeMap<String, String>,
    pub index_lines: Vec<String>,
}

impl Recipe {
    /// Fails if a note has changed that an answer, or an operation for which `counts` holds, relies on.
    pub fn ensure_current(&self, live: &Memory, counts: impl Fn(usize) -> bool) -> Result<()> {
        let operations =
            self.plan.operations.iter().zip(1..).filter(|(_, id)| counts(*id)).map(|(operation, _)| operation);
        let answered = self
            .plan
            .conflicts
            .iter()
            .zip(1..)
            .filter(|(_, id)| self.options.answers.get(id).is_some_and(|answer| *answer != Answer::Both));
        let mut changed = self.basis.changed(live, operations);
        changed.extend(
            answered
                .flat_map(|(conflict, _)| &conflict.spans)
                .map(|span| Span::parse(span).path)
                .filter(|path| self.basis.has_changed(live, path)),
        );
        if !changed.is_empty() {
            bail!(
                "{} changed since the rewrite, and the result relies on that\nNothing was changed. Run `memdream rewrite` again.",
                some_of(&changed, 5)
            );
        }
        Ok(())
    }

    /// What the same operations make of the `live` folder. Fails unless they do exactly what they did before.
    fn replay(&self, live: &Memory) -> Result<Outcome> {
        let Self { plan, applied, .. } = self;
        self.ensure_current(live, |id| applied.contains_key(&id))?;
        let mut options = Options { allow_large_loss: true, ..self.options.clone() };
        options.rejected_before.extend((1..=plan.operations.len()).filter(|id| !applied.contains_key(id)));
        options.decisions.retain(|id, decision| {
            applied.contains_key(id) || *id > plan.operations.len() || *decision == Decision::Rejected
        });
        let outcome = rewrite(live, &Secrets::of(live.files()), &self.basis.rebase(live, plan.clone()), &options)?;
        let now = signatures(&outcome.operations);
        if let Some(verdict) =
            outcome.operations.iter().find(|verdict| applied.get(&verdict.id) != now.get(&verdict.id))
        {
            let why = verdict.problem.as_deref().unwrap_or("it would keep other text");
            bail!(
                "operation {} ({}) no longer fits the folder: {why}\nNothing was changed. Run `memdream rewrite` again.",
                verdict.id,
                verdict.summary()
            );
        }
        Ok(outcome)
    }

    /// What the live folder should become: the result, with the files `edited` in the copy and whatever was written since.
    /// `origins` are the copy's, and become those of what is returned.
    pub fn combine(&self, live: &Memory, copy: &Memory, edited: &[String], origins: &mut Origins) -> Result<Memory> {
        if [&self.source_digest, &copy.fingerprint()].contains(&&live.fingerprint()) {
            return Ok(live.with_files(copy.files().cloned()));
        }
        let Outcome { after: replayed, origins: now, .. } = self.replay(live)?;
        *origins = now;
        if edited.is_empty() {
            return Ok(replayed);
        }
        let mut files: BTreeMap<&str, Arc<Note>> =
            replayed.files().map(|note| (note.path.as_str(), note.clone())).collect();
        for path in edited.iter().filter(|path| copy.file(path).or(replayed.file(path)).is_some()) {
            let (ours, theirs) = (copy.file(path), replayed.file(path));
            let is_undisturbed = theirs.map(|note| note.digest()).as_ref() == self.files.get(path)
                || theirs.map(|note| note.bytes()) == ours.map(|note| note.bytes());
            match (ours, theirs) {
                (Some(ours), _) if is_undisturbed => files.insert(path, ours.clone()),
                (None, _) if is_undisturbed => files.remove(path.as_str()),
                (Some(ours), Some(theirs)) if path == INDEX => {
                    files.insert(path, Arc::new(ours.with_changes(&self.index_lines, theirs)))
                }
                _ => bail!(
                    "{path} was edited in the copy and has also changed in the live folder\nNothing was changed. Make the same edit in the live folder, and run `memdream rewrite --force`."
                ),
            };
        }
        let combined = live.with_files(files.into_values());
        let Options { limit, pin, exclude, .. } = self.options.clone();
        let options = Options { limit, pin, exclude, ..Options::default() };
        let tidied = rewrite(&combined, &Secrets::of(combined.files()), &Plan::default(), &options)?;
        for (path, sources) in tidied.origins {
            let older = |source: String| origins.get(&source).cloned().unwrap_or_else(|| vec![source]);
            let sources: Vec<String> = sources.into_iter().flat_map(older).collect();
            origins.entry(path).or_default().extend(sources);
        }
        Ok(tidied.after)
    }
}
