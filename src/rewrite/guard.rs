//! Gives each operation a status from what it does. An operation is all or nothing, and the others go on.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::changeset::ChangeSet;
use super::context::Context;
use super::draft::{Draft, join};
use super::ops::{self, Proposal, Successor};
use super::options::Options;
use super::outcome::{Change, Effect, Quote, Status, Verdict};
use super::reasons::Refusal;
use super::rules::{Rules, personal};
use crate::memory::Memory;
use crate::plan::{Operation, Plan};
use crate::text::fold;

#[derive(Default)]
pub struct Judgement {
    pub verdicts: Vec<Verdict>,
    pub set: ChangeSet,
    /// How many characters the applied operations removed.
    pub removed: usize,
}

pub fn judge(context: &Context, plan: &Plan, options: &Options) -> Judgement {
    let rules = Rules::new(context, plan, options);
    let proposals: Vec<Result<Proposal, Refusal>> =
        plan.operations.par_iter().map(|operation| ops::propose(&rules, operation, options.safe_only)).collect();
    let mut guard = Guard {
        before: context.before,
        options,
        judgement: Judgement::default(),
        changed_by: BTreeMap::new(),
        successors: Vec::new(),
    };
    for ((operation, proposal), id) in plan.operations.iter().zip(proposals).zip(1..) {
        guard.judge(id, operation, proposal);
    }
    guard.finish()
}

struct Guard<'a> {
    before: &'a Memory,
    options: &'a Options,
    judgement: Judgement,
    /// The operation that changed each path, by [`Guard::key`].
    changed_by: BTreeMap<String, usize>,
    /// They get their text last, since a later operation may still change them.
    successors: Vec<Successor>,
}

impl Guard<'_> {
    fn judge(&mut self, id: usize, operation: &Operation, proposal: Result<Proposal, Refusal>) {
        let mut verdict = self.refused(id, operation);
        let paths: Vec<String> = verdict.notes.iter().chain(&verdict.target).cloned().collect();
        match self.ensure_unchanged(&paths).and(proposal) {
            Err(refusal) => verdict.problem = Some(refusal.to_string()),
            Ok(mut proposal) => {
                let withheld = personal::needs_consent(&proposal.sources, proposal.draft.as_ref(), &proposal.changes);
                (verdict.status, verdict.problem) = self.options.status(id, proposal.is_safe, withheld);
                verdict.decision = self.options.decisions.get(&id).copied();
                quote_the_rest(&mut proposal);
                verdict.changes = proposal.changes.clone();
                verdict.runs = proposal.draft.iter().filter(|draft| draft.merged).flat_map(Draft::runs).collect();
                if verdict.status.is_applied() {
                    for path in &paths {
                        self.changed_by.insert(self.key(path), id);
                    }
                    self.apply(proposal);
                }
            }
        }
        if !verdict.status.is_applied() {
            self.leave(&verdict);
        }
        self.judgement.verdicts.push(verdict);
    }

    fn refused(&self, id: usize, operation: &Operation) -> Verdict {
        let spelled = |path: &str| self.before.find(path).map_or(path, |note| &note.path).to_owned();
        Verdict {
            id,
            op: operation.op(),
            status: Status::Refused,
            decision: None,
            notes: operation.notes().iter().map(|path| spelled(path)).collect(),
            target: operation.targets().first().map(|target| spelled(target.trim().trim_start_matches("./"))),
            reason: operation.reason().to_owned(),
            problem: None,
            changes: Vec::new(),
            runs: Vec::new(),
        }
    }

    /// Two new notes whose names a file system could confuse count as one.
    fn key(&self, path: &str) -> String {
        if self.before.file(path).is_some() { path.to_owned() } else { fold(path) }
    }

    fn ensure_unchanged(&self, paths: &[String]) -> Result<(), Refusal> {
        for path in paths {
            if let Some(by) = self.changed_by.get(&self.key(path)) {
                return Err(Refusal::AlreadyChanged { by: *by, note: path.clone() });
            }
        }
        Ok(())
    }

    fn apply(&mut self, proposal: Proposal) {
        if !proposal.is_safe {
            self.judgement.removed += shrinkage(&proposal);
        }
        let set = &mut self.judgement.set;
        let paths = proposal.sources.iter().map(|note| note.path.clone());
        let overruled: String = Change::overruled(&proposal.changes).flat_map(|old| [&old.text, "\n\n"]).collect();
        if !overruled.is_empty() {
            set.overruled.extend(paths.clone().map(|path| (path, overruled.clone())));
        }
        if let Some(successor) = proposal.successor {
            set.moves.extend(paths.clone().map(|path| (path, successor.path.clone())));
            self.successors.push(successor);
        }
        match proposal.draft {
            None => set.deleted.extend(paths),
            Some(draft) => {
                set.moves.extend(paths.filter(|path| *path != draft.path).map(|path| (path, draft.path.clone())));
                set.drafts.insert(draft.path.clone(), draft);
            }
        }
    }

    /// Records which notes stay in place of an operation's result, since the plan's index describes that result.
    fn leave(&mut self, verdict: &Verdict) {
        let unapplied = &mut self.judgement.set.unapplied;
        let notes: Vec<String> =
            verdict.notes.iter().filter(|note| self.before.notes.contains_key(*note)).cloned().collect();
        unapplied.extend(notes.iter().map(|note| (note.clone(), vec![note.clone()])));
        let is_own = |target: &&String| notes.contains(target) || self.before.file(target).is_none();
        if let Some(target) = verdict.target.as_ref().filter(is_own) {
            unapplied.insert(target.clone(), notes);
        }
    }

    fn finish(mut self) -> Judgement {
        let set = &mut self.judgement.set;
        set.unapplied =
            std::mem::take(&mut set.unapplied).into_iter().filter(|(path, _)| !set.has_changed(path)).collect();
        for successor in self.successors.into_iter().filter(|successor| !successor.gains.is_empty()) {
            if let Some(draft) = set.draft(self.before, &successor.path) {
                draft.append(successor.gains);
            }
        }
        self.judgement
    }
}

fn shrinkage(proposal: &Proposal) -> usize {
    let old: usize = proposal.sources.iter().map(|note| note.body().chars().count()).sum();
    old.saturating_sub(proposal.draft.as_ref().map_or(0, |draft| join(&draft.body).chars().count()))
}

/// Quotes every line of the sources that is neither in the draft nor quoted already, so that none goes unseen.
/// For the body this is a safety net: each operation accounts for its own lines.
fn quote_the_rest(proposal: &mut Proposal) {
    let kept: BTreeSet<&str> = proposal.draft.iter().flat_map(Draft::lines).map(|line| line.text.trim_end()).collect();
    let quoted = proposal.changes.iter().flat_map(|change| &change.old).flat_map(|old| old.text.lines());
    let quoted: BTreeSet<String> = quoted.map(|line| line.trim_end().to_owned()).collect();
    for note in &proposal.sources {
        let is_gone = |line: &usize| {
            let text = note.line(*line).trim_end();
            !text.is_empty() && !kept.contains(text) && !quoted.contains(text)
        };
        for (lines, reason) in
            [(1..=note.front.lines, "frontmatter that was replaced"), (note.body_lines(), "lines that were changed")]
        {
            if let (Some(first), Some(last)) = (lines.clone().find(is_gone), lines.clone().rfind(is_gone)) {
                proposal.changes.push(Change::new(Effect::Metadata, reason).of(Quote::new(note, &(first..=last))));
            }
        }
    }
}
