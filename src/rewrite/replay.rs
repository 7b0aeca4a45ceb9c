//! Runs a saved plan again on a folder that may have changed since, as `review`, `apply` and the run after a preview do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::rejection::state;
use super::{Answer, Decision, Id, Options, Origins, Outcome, rewrite};
use crate::memory::{INDEX, Memory, Note};
use crate::plan::{Op, Operation, Plan, Span};
use crate::secrets::Secrets;
use crate::text::{digest, some_of};

/// The edition of the rules by which a copy is built. The same plan makes other notes under another.
pub const RULES: u32 = 1;

/// What a plan relied on when it was made. It holds digests only, and so no secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Basis {
    notes: BTreeMap<String, String>,
    /// Of each note's entries in the index.
    entries: BTreeMap<String, String>,
    /// Of each span of the index, which gains a line in almost every conversation.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    index_spans: BTreeMap<String, String>,
}

fn is_in_index(span: &str) -> bool {
    let Span { path, lines } = Span::parse(span);
    path.eq_ignore_ascii_case(INDEX) && lines.is_some()
}

fn index_spans(operation: &Operation) -> impl Iterator<Item = &str> {
    operation
        .spans()
        .chain(operation.notes())
        .chain(operation.citations())
        .map(String::as_str)
        .filter(|span| is_in_index(span))
}

/// The digest of the lines of the index that `span` names.
fn in_index(memory: &Memory, span: &str) -> String {
    let lines = memory.index.as_ref().zip(Span::parse(span).lines).map(|(index, lines)| index.lines(&lines));
    digest(lines.unwrap_or(""))
}

fn used_by(operation: &Operation) -> impl Iterator<Item = &str> {
    let cited = operation.citations().map(|span| Span::parse(span).path);
    operation
        .notes()
        .iter()
        .map(String::as_str)
        .chain(operation.targets())
        .chain(cited)
        .filter(|path| !path.is_empty() && !Span::parse(path).path.eq_ignore_ascii_case(INDEX))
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
        let spans = plan.conflicts.iter().flat_map(|conflict| &conflict.spans).map(String::as_str);
        let spans = spans.filter(|span| is_in_index(span)).chain(plan.operations.iter().flat_map(index_spans));
        Self {
            notes: paths.map(|path| (path.to_owned(), state(memory, path))).collect(),
            entries,
            index_spans: spans.map(|span| (span.to_owned(), in_index(memory, span))).collect(),
        }
    }

    /// The notes of `memory` that the plan names.
    pub fn notes<'m>(&self, memory: &'m Memory) -> impl Iterator<Item = &'m Arc<Note>> {
        self.notes.keys().filter_map(|path| memory.find(path))
    }

    /// `span` may be a whole note.
    fn has_changed(&self, memory: &Memory, span: &str) -> bool {
        let path = if self.notes.contains_key(span) { span } else { Span::parse(span).path };
        match self.index_spans.get(span) {
            Some(was) => *was != in_index(memory, span),
            None => self.notes.get(path).is_none_or(|was| *was != state(memory, path)),
        }
    }

    /// The sources, targets and evidence of `operations` that are not as they were.
    pub fn changed<'p>(&self, memory: &Memory, operations: impl IntoIterator<Item = &'p Operation>) -> Vec<&'p str> {
        let changed: BTreeSet<&str> = operations
            .into_iter()
            .flat_map(|own| used_by(own).chain(index_spans(own)))
            .filter(|path| self.has_changed(memory, path))
            .collect();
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
                (listing.title, listing.hook) = Default::default();
            }
        }
        for conflict in &mut plan.conflicts {
            if conflict.spans.iter().any(|span| self.has_changed(memory, span)) {
                conflict.spans.clear();
            }
        }
        plan
    }
}

/// How a copy was made, which is enough to make it again.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    /// The fingerprint of the source at the time.
    pub source_digest: String,
    /// A copy of `plan.json`, which people edit to try again.
    pub plan: Plan,
    pub options: Options,
    pub basis: Basis,
    /// The operations that are in the copy. Earlier releases stored a digest of each one's effects, which is not read.
    pub applied: BTreeMap<usize, String>,
    /// Whether the index had no change that needs a review.
    #[serde(default)]
    pub is_index_safe: bool,
    /// See [`RULES`].
    #[serde(default)]
    pub rules: u32,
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
                .filter(|span| self.basis.has_changed(live, span))
                .map(|span| Span::parse(span).path),
        );
        if !changed.is_empty() {
            bail!(
                "{} changed since the rewrite, and the result relies on that\nNothing was changed. Run `memdream rewrite` again.",
                some_of(&changed, 5)
            );
        }
        Ok(())
    }

    /// The plan for the `live` folder. Under earlier rules an empty hook kept the old one.
    pub fn plan_for(&self, live: &Memory) -> Plan {
        let mut plan = self.basis.rebase(live, self.plan.clone());
        plan.index
            .iter_mut()
            .for_each(|listing| _ = listing.hook.take_if(|hook| hook.is_empty() && self.rules < RULES));
        plan
    }

    /// What the operations that are in the copy make of the `live` folder, without those and the items that are `rejected`.
    pub fn without(&self, live: &Memory, rejected: &[Id]) -> Result<Outcome> {
        let mut options = Options { allow_large_loss: true, ..self.options.clone() };
        for id in 1..=self.plan.operations.len() {
            let decision = if self.applied.contains_key(&id) { Decision::Accepted } else { Decision::Rejected };
            options.decisions.insert(id, decision);
        }
        for id in rejected {
            match id.item {
                Some(_) => options.item_decisions.insert(*id, Decision::Rejected),
                None => options.decisions.insert(id.operation, Decision::Rejected),
            };
        }
        // A result with nothing to review does not come to need one.
        options.safe_only |= self.is_index_safe;
        rewrite(live, &Secrets::of(live.files()), &self.plan_for(live), &options)
    }

    /// The operations' notes are as they were, so they do the same again, unless a new file is in their way.
    fn replay(&self, live: &Memory) -> Result<Outcome> {
        self.ensure_current(live, |id| self.applied.contains_key(&id))?;
        let outcome = self.without(live, &[])?;
        let mut verdicts = outcome.operations.iter().filter(|verdict| verdict.op != Op::Index);
        if let Some(verdict) =
            verdicts.find(|verdict| self.applied.contains_key(&verdict.id) && !verdict.status.is_applied())
        {
            bail!(
                "operation {} ({}) no longer fits the folder: {}\nNothing was changed. Run `memdream rewrite` again.",
                verdict.id,
                verdict.summary(),
                verdict.problem.as_deref().unwrap_or_default()
            );
        }
        Ok(outcome)
    }

    /// The live notes that operations made under earlier rules. They go in as the user has seen them.
    fn seen<'a>(&'a self, live: &Memory, origins: &'a Origins) -> BTreeSet<&'a str> {
        let (mut used, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for (operation, id) in self.plan.operations.iter().zip(1..) {
            if self.rules < RULES && self.applied.contains_key(&id) {
                used.extend(operation.notes().iter().map(String::as_str));
                seen.extend(operation.targets());
            }
        }
        // The first release stored no origins, and made no note that its plan did not name.
        for (path, sources) in origins {
            if live.file(path).is_none() && sources.iter().any(|source| used.contains(source.as_str())) {
                seen.insert(path);
            }
        }
        &seen | &used
    }

    /// What the live folder should become: the result, with the files `edited` in the copy and whatever was written since.
    /// `origins` are the copy's, and become those of what is returned.
    pub fn combine(&self, live: &Memory, copy: &Memory, edited: &[String], origins: &mut Origins) -> Result<Memory> {
        if [&self.source_digest, &copy.fingerprint()].contains(&&live.fingerprint()) {
            return Ok(live.with_files(copy.files().cloned()));
        }
        let Outcome { after: replayed, origins: now, .. } = self.replay(live)?;
        let seen = self.seen(live, origins).into_iter().filter_map(|path| copy.notes.get(path));
        let seen: Vec<&Arc<Note>> =
            seen.filter(|note| !note.is_retired() || replayed.file(&note.path).is_none()).collect();
        origins.retain(|path, _| seen.iter().any(|note| note.path == *path));
        origins.extend(now);
        if edited.is_empty() && seen.is_empty() {
            return Ok(replayed);
        }
        let combined = live.with_files(self.with_users_files(&replayed, copy, &seen, edited)?);
        self.tidied(&combined, origins)
    }

    /// The files that were `replayed`, with those of the `copy` that the user has `seen` or `edited` in their place.
    fn with_users_files(
        &self,
        replayed: &Memory,
        copy: &Memory,
        seen: &[&Arc<Note>],
        edited: &[String],
    ) -> Result<Vec<Arc<Note>>> {
        let all = replayed.files().chain(seen.iter().copied());
        let mut files: BTreeMap<&str, Arc<Note>> = all.map(|note| (note.path.as_str(), note.clone())).collect();
        for path in edited.iter().filter(|path| copy.file(path).or(replayed.file(path)).is_some()) {
            let (ours, theirs) = (copy.file(path), replayed.file(path));
            let is_undisturbed = seen.iter().any(|note| note.path == *path)
                || theirs.map(|note| note.digest()).as_ref() == self.files.get(path)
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
        Ok(files.into_values().collect())
    }

    /// `combined` after a safe pass, which lists what the user added. The `origins` of what that writes are added.
    fn tidied(&self, combined: &Memory, origins: &mut Origins) -> Result<Memory> {
        let Options { limit, pin, exclude, .. } = self.options.clone();
        let options = Options { limit, pin, exclude, safe_only: true, ..Options::default() };
        let tidied = rewrite(combined, &Secrets::of(combined.files()), &Plan::default(), &options)?;
        for (path, sources) in tidied.origins {
            let older = |source: String| origins.get(&source).cloned().unwrap_or_else(|| vec![source]);
            let sources: Vec<String> = sources.into_iter().flat_map(older).collect();
            origins.entry(path).or_default().extend(sources);
        }
        Ok(tidied.after)
    }
}
