//! Gives each operation a status from what it does. When one is refused, the others go on.

mod dispute;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::changeset::ChangeSet;
use super::context::Context;
use super::draft::{Draft, Line, join};
use super::ops::{self, Proposal};
use super::options::Options;
use super::outcome::{Change, Effect, Quote, Status, Verdict};
use super::reasons::{Refusal, Withheld};
use super::rules::joining::Joining;
use super::rules::{Rules, personal, recall};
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
    let joining = Joining::new(context);
    let proposals: Vec<Result<Weighed, Refusal>> = plan
        .operations
        .par_iter()
        .map(|operation| weigh(&rules, &joining, plan, operation, options.safe_only))
        .collect();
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

/// A proposal, and why it needs the user's word if it does.
type Weighed = (Proposal, Option<Withheld>);

/// Under `safe_only` a merge joins its notes whole. Where that is not safe, the plan's own version is what waits.
fn weigh(
    rules: &Rules,
    joining: &Joining,
    plan: &Plan,
    operation: &Operation,
    safe_only: bool,
) -> Result<Weighed, Refusal> {
    let propose = |as_whole_notes| ops::propose(rules, operation, plan.version, as_whole_notes);
    let dispute = |proposal: &Proposal| match operation {
        Operation::Merge(merge) => dispute::among(rules.context, merge, &plan.conflicts, &proposal.sources),
        _ => None,
    };
    let risk = |proposal: &Proposal| match operation {
        Operation::Merge(_) => joining.risk(&proposal.sources, &proposal.moves),
        _ => None,
    };
    let mut against_joining = None;
    if safe_only
        && matches!(operation, Operation::Merge(_))
        && let Ok(whole) = propose(true)
    {
        against_joining = dispute(&whole).map(Withheld::Disputed).or_else(|| withheld(&whole));
        if whole.is_safe && against_joining.is_none() && risk(&whole).is_none() {
            return Ok((whole, None));
        }
    }
    let mut proposal = propose(false)?;
    let why = against_joining.or_else(|| withheld(&proposal));
    let doubt = || dispute(&proposal).map(|why| why.to_string()).or_else(|| Some(risk(&proposal)?.to_string()));
    if let Some(doubt) = proposal.is_safe.then(doubt).flatten() {
        proposal.is_safe = false;
        proposal.changes.push(Change::new(Effect::Moved, format!("its notes are joined although {doubt}")));
    }
    Ok((proposal, why))
}

struct Guard<'a> {
    before: &'a Memory,
    options: &'a Options,
    judgement: Judgement,
    /// The operation that changed each path, by [`Guard::key`].
    changed_by: BTreeMap<String, usize>,
    /// Text for the successors of deleted notes. It is added last, since a later operation may still change them.
    successors: Vec<(String, Vec<Line>)>,
}

impl Guard<'_> {
    fn judge(&mut self, id: usize, operation: &Operation, proposal: Result<Weighed, Refusal>) {
        let mut verdict = self.refused(id, operation);
        let paths: Vec<String> = verdict.notes.iter().chain(verdict.made()).cloned().collect();
        match self.ensure_unchanged(&paths).and(proposal) {
            Err(refusal) => {
                (verdict.can_override, verdict.problem) = (refusal.is_heuristic(), Some(refusal.to_string()))
            }
            Ok((mut proposal, withheld)) => {
                (verdict.status, verdict.problem) = self.options.status(id, proposal.is_safe, withheld);
                verdict.decision = self.options.decisions.get(&id).copied();
                quote_the_rest(&mut proposal);
                verdict.changes = proposal.changes.clone();
                verdict.runs = proposal.drafts.iter().filter(|draft| draft.is_rebuilt).flat_map(Draft::runs).collect();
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
        let targets: Vec<String> =
            operation.targets().iter().map(|target| spelled(target.trim().trim_start_matches("./"))).collect();
        Verdict {
            id,
            op: operation.op(),
            status: Status::Refused,
            decision: None,
            notes: operation.notes().iter().map(|path| spelled(path)).collect(),
            target: targets.first().cloned(),
            targets: if targets.len() > 1 { targets } else { Vec::new() },
            reason: operation.reason().to_owned(),
            problem: None,
            can_override: false,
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
        if proposal.files().next().is_none() {
            set.deleted.extend(paths);
        }
        if !proposal.for_successor.is_empty() {
            self.successors.extend(proposal.moves.values().map(|path| (path.clone(), proposal.for_successor.clone())));
        }
        set.moves.extend(proposal.moves);
        set.drafts
            .extend(proposal.drafts.into_iter().chain(proposal.archives).map(|draft| (draft.path.clone(), draft)));
    }

    /// Records which notes stay in place of an operation's result, since the plan's index describes that result.
    fn leave(&mut self, verdict: &Verdict) {
        let unapplied = &mut self.judgement.set.unapplied;
        let notes: Vec<String> =
            verdict.notes.iter().filter(|note| self.before.notes.contains_key(*note)).cloned().collect();
        unapplied.extend(notes.iter().map(|note| (note.clone(), vec![note.clone()])));
        let is_own = |target: &&String| notes.contains(target) || self.before.file(target).is_none();
        unapplied.extend(verdict.made().iter().filter(is_own).map(|target| (target.clone(), notes.clone())));
    }

    fn finish(mut self) -> Judgement {
        let set = &mut self.judgement.set;
        set.unapplied =
            std::mem::take(&mut set.unapplied).into_iter().filter(|(path, _)| !set.has_changed(path)).collect();
        for (successor, text) in self.successors {
            if let Some(draft) = set.draft(self.before, &successor) {
                draft.append(text);
            }
        }
        self.judgement
    }
}

/// Why an operation needs the user's word before it is even in the copy.
fn withheld(proposal: &Proposal) -> Option<Withheld> {
    let is_archived = !proposal.archives.is_empty();
    // Nobody looks at a safe operation, so nobody would notice.
    let past_recall =
        || proposal.drafts.iter().filter(|draft| proposal.is_safe && draft.is_rebuilt).find_map(recall::hides_text);
    personal::needs_consent(&proposal.sources, &proposal.drafts, is_archived, &proposal.changes).or_else(past_recall)
}

fn shrinkage(proposal: &Proposal) -> usize {
    let old: usize = proposal.sources.iter().map(|note| note.body().chars().count()).sum();
    old.saturating_sub(proposal.files().map(|draft| join(&draft.body).chars().count()).sum())
}

/// Quotes every line of the sources that is neither in the draft nor quoted already, so that none goes unseen.
/// For the body this is a safety net: each operation accounts for its own lines.
fn quote_the_rest(proposal: &mut Proposal) {
    let kept: BTreeSet<&str> = proposal
        .drafts
        .iter()
        .chain(&proposal.archives)
        .flat_map(Draft::lines)
        .map(|line| line.text.trim_end())
        .collect();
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
