//! Gives each operation its status, and applies those that pass. When one is refused, the others go on.
//!
//! Only two kinds of operation are `safe`: removing second copies, and a fix that only respells links and quotes
//! frontmatter. The index has its own list.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::amend::Item;
use super::build::Builder;
use super::changeset::{ChangeSet, Proposal};
use super::context::{Context, left_to_the_user};
use super::draft::{Draft, Line};
use super::id::Id;
use super::lower::{Lowered, lower};
use super::options::Options;
use super::outcome::{Change, Quote, Status, Verdict};
use super::paths::Paths;
use super::reasons::{Effect, Reason, Refusal, Withheld};
use super::{archive, build};
use crate::memory::copies::Copies;
use crate::memory::{INDEX, Note, index, path};
use crate::plan::{Op, Operation, Plan, Span, Why, Word};
use crate::text::fold;

/// An operation that no rule refuses.
struct Weighed {
    proposal: Proposal,
    is_safe: bool,
    withheld: Option<Withheld>,
}

struct Guard<'a> {
    context: &'a Context<'a>,
    paths: &'a Paths<'a>,
    options: &'a Options,
    plan: &'a Plan,
    copies: Copies<'a>,
    set: ChangeSet,
    /// The operation that changed each note, by [`Guard::key`].
    changed_by: BTreeMap<String, usize>,
    /// The same for the operations that are held back.
    held_by: BTreeMap<String, usize>,
}

pub fn judge(context: &Context, paths: &Paths, plan: &Plan, options: &Options) -> (Vec<Verdict>, ChangeSet) {
    let may_go = plan.operations.iter().filter_map(|operation| as_copies(context, operation));
    let copies = Copies::new(context.before, &context.items, may_go.flat_map(|(_, copies)| copies));
    let (set, changed_by, held_by) = Default::default();
    let mut guard = Guard { context, paths, options, plan, copies, set, changed_by, held_by };
    // `add` goes last, since it may accompany any other operation.
    let mut operations: Vec<(&Operation, usize)> = plan.operations.iter().zip(1..).collect();
    operations.sort_by_key(|(operation, _)| operation.op() == Op::Add);
    let mut verdicts: Vec<Verdict> = operations.into_iter().map(|(operation, id)| guard.judge(id, operation)).collect();
    verdicts.sort_by_key(|verdict| verdict.id);
    (verdicts, guard.set)
}

/// The note that would stay and those that would go, if `operation` asks for nothing else.
fn as_copies<'a>(context: &Context<'a>, operation: &Operation) -> Option<(&'a Arc<Note>, Vec<&'a Note>)> {
    let kept = match operation {
        Operation::Merge(merge) if merge.description.is_empty() && merge.edits.is_empty() => {
            let is_whole = merge.drops.is_empty() && merge.body.iter().all(|part| merge.sources.contains(&part.keep));
            let has_words = merge.body.iter().any(|part| part.has_text());
            Some(merge.target.as_str()).filter(|_| is_whole && !has_words && merge.sources.contains(&merge.target))?
        }
        Operation::Delete(delete) if !matches!(delete.why, Why::Unknown(_)) => {
            Span::parse(delete.evidence.first()?).path
        }
        _ => return None,
    };
    let kept = context.before.find(kept)?;
    let all = operation.notes().iter().map(|path| context.before.find(path).map(AsRef::as_ref));
    let mut copies: Vec<&Note> = all.collect::<Option<_>>()?;
    copies.retain(|copy| copy.path != kept.path);
    (!copies.is_empty()).then_some((kept, copies))
}

impl Guard<'_> {
    fn judge(&mut self, id: usize, operation: &Operation) -> Verdict {
        let mut verdict = self.refused(id, operation);
        // Several operations may each take their own lines of the index.
        let paths = verdict.notes.iter().chain(verdict.made()).filter(|path| !path.eq_ignore_ascii_case(INDEX));
        let paths: Vec<String> = paths.filter(|_| verdict.op != Op::Add).cloned().collect();
        let Weighed { proposal, is_safe, withheld } =
            match self.ensure_unchanged(&paths).and_then(|()| self.weigh(operation)) {
                Ok(weighed) => weighed,
                Err(refusal) => {
                    (verdict.can_override, verdict.problem) = (refusal.can_be_overridden(), Some(refusal.to_string()));
                    return verdict;
                }
            };
        let may_be_held = self.options.holds_back && !is_safe;
        let withheld = withheld.or_else(|| may_be_held.then(|| self.held_back(&proposal))?);
        (verdict.status, verdict.problem) = self.options.status(id, is_safe, withheld);
        verdict.decision = self.options.decisions.get(&id).copied();
        verdict.changes = proposal.changes.iter().cloned().map(noting_earlier_evidence).collect();
        verdict.changes.iter_mut().for_each(|change| change.news = self.news_of(id, operation, change));
        let rebuilt = proposal.drafts.iter().filter(|draft| draft.is_rebuilt && verdict.op != Op::Add);
        verdict.runs = rebuilt.flat_map(Draft::runs).collect();
        let notes = changed_files(&proposal).filter(|path| !self.context.is_index(path));
        let keys: Vec<(String, usize)> = notes.map(|path| (self.key(path), id)).collect();
        if verdict.status.is_applied() {
            self.changed_by.extend(keys);
            self.set.commit(proposal);
        } else if may_be_held && verdict.decision.is_none() && !self.options.rejected_before.contains(&id) {
            self.held_by.extend(keys);
        }
        verdict
    }

    /// Why no unattended run installs `proposal`: it makes or changes a `user` or `feedback` note or the entry of one, or
    /// changes a note from under an operation that waits. Even moving a rule whole changes when it is read.
    fn held_back(&self, proposal: &Proposal) -> Option<Withheld> {
        let before = self.context.before;
        for old in changed_files(proposal).filter_map(|path| before.file(path)) {
            let draft = proposal.drafts.iter().find(|draft| draft.path == old.path);
            let stays = |at: usize| {
                let mut lines = draft.iter().flat_map(|draft| &draft.body);
                lines.any(|line| line.is_from(&old.path, &(at..=at)) && line.text == old.line(at))
            };
            let is_list = self.context.is_index(&old.path) || index::is_list(before, old);
            let items = if is_list { index::parse(before, old) } else { Vec::new() };
            let altered = items.iter().filter(|item| !item.lines.clone().all(stays));
            let listed = altered.filter_map(|item| before.notes.get(item.note()?));
            if let Some(why) = [old].into_iter().chain(listed).find_map(|note| left_to_the_user(note)) {
                return Some(why);
            }
        }
        let accompanies =
            |path: &String| Some(Withheld::Accompanies { by: *self.held_by.get(&self.key(path))?, note: path.clone() });
        let made = proposal.drafts.iter().find_map(|draft| left_to_the_user(&draft.note()));
        made.or_else(|| changed_files(proposal).find_map(accompanies))
    }

    fn news_of(&self, id: usize, operation: &Operation, change: &Change) -> Option<String> {
        let item = Item::find(self.plan, Id { operation: id, item: change.item });
        let own = self.plan.news_in(item.map_or(&[], Item::evidence));
        own.or(self.plan.news_in(operation.evidence())).map(|news| news.id.clone())
    }

    fn weigh(&self, operation: &Operation) -> Result<Weighed, Refusal> {
        if operation.version() > self.plan.version {
            return Err(Refusal::LaterVersion { op: operation.op(), needed: operation.version() });
        }
        let lowered = lower(self.context, self.paths, operation)?;
        let weighed = match self.remove_copies(operation) {
            Some(proposal) => Weighed { proposal, is_safe: true, withheld: None },
            None => self.build(operation, lowered)?,
        };
        self.ensure_allowed(&weighed)?;
        Ok(weighed)
    }

    fn remove_copies(&self, operation: &Operation) -> Option<Proposal> {
        let (kept, copies) = as_copies(self.context, operation)?;
        let is_open = !kept.is_retired() && !self.set.moves.contains_key(&kept.path);
        if !is_open || !copies.iter().all(|copy| self.copies.is_spare(copy, kept)) {
            return None;
        }
        let mut proposal = Proposal::default();
        for copy in copies {
            let [old, same] = [copy, kept].map(|note| Quote::new(note, &note.body_lines()));
            proposal.moves.insert(copy.path.clone(), kept.path.clone());
            proposal.changes.push(Change::new(Reason::SecondCopy).of(old).citing(vec![same]));
        }
        Some(proposal)
    }

    fn build(&self, operation: &Operation, lowered: Lowered) -> Result<Weighed, Refusal> {
        let cited = operation.citations().filter_map(|span| self.context.cited(span).ok()).collect();
        let builder = Builder { context: self.context, paths: self.paths, set: &self.set, cited };
        match lowered {
            Lowered::Reshape(reshaping) => {
                let proposal = builder.reshape(&reshaping)?;
                let withheld = reshaping.sources.iter().find_map(|source| removes_personal(source, &proposal));
                Ok(Weighed { proposal, is_safe: false, withheld })
            }
            Lowered::Add(add) => {
                builder.add(add).map(|(proposal, withheld)| Weighed { proposal, is_safe: false, withheld })
            }
            Lowered::Fix(note, fix) => {
                let fixed = builder.fix(&note, fix)?;
                let Some(why) = fixed.held.clone().filter(|_| build::is_empty(&fixed.proposal.changes)) else {
                    return Ok(Weighed { is_safe: fixed.only_respells, proposal: fixed.proposal, withheld: None });
                };
                // With nothing else in it, the operation waits as a whole, and accepting it accepts its edits.
                let mut accepted = fix.clone();
                let waiting = accepted.edits.iter_mut().filter(|edit| edit.mark.word != Word::Rejected);
                waiting.filter(|edit| !edit.mark.has_consent()).for_each(|edit| edit.mark.word = Word::Accepted);
                Ok(Weighed { proposal: builder.fix(&note, &accepted)?.proposal, is_safe: false, withheld: Some(why) })
            }
        }
    }

    fn ensure_allowed(&self, Weighed { proposal, is_safe, .. }: &Weighed) -> Result<(), Refusal> {
        proposal.moves.keys().try_for_each(|note| self.paths.ensure_removable(note))?;
        let changed = proposal.drafts.iter().filter_map(|draft| Some((draft, self.context.before.file(&draft.path)?)));
        if let Some((draft, _)) = changed.clone().find(|(draft, old)| !draft.keeps_managed_blocks(old)) {
            return Err(Refusal::Managed(draft.path.clone()));
        }
        // What it takes out of a file must have somewhere to go.
        let gone = proposal.moves.keys().filter_map(|path| self.context.before.file(path));
        let mut losing = gone.chain(changed.map(|(_, old)| old).filter(|_| !is_safe));
        losing.try_for_each(|source| archive::path_for(self.context, source).map(drop))
    }

    fn refused(&self, id: usize, operation: &Operation) -> Verdict {
        let spelled = |path: &str| self.context.file(path).map_or(path, |note| &note.path).to_owned();
        let targets: Vec<String> = operation.targets().iter().map(|target| spelled(path::trimmed(target))).collect();
        let notes = operation.notes().iter().map(|path| spelled(path)).collect();
        Verdict {
            left_out: operation.left_out().to_owned(),
            target: targets.first().cloned(),
            targets: if targets.len() > 1 { targets } else { Vec::new() },
            ..Verdict::new(id, operation.op(), Status::Refused, notes, operation.reason())
        }
    }

    /// Two new notes whose names a file system could confuse count as one.
    fn key(&self, path: &str) -> String {
        if self.context.before.file(path).is_some() { path.to_owned() } else { fold(path) }
    }

    fn ensure_unchanged(&self, paths: &[String]) -> Result<(), Refusal> {
        match paths.iter().find_map(|path| Some((path, *self.changed_by.get(&self.key(path))?))) {
            Some((note, by)) => Err(Refusal::AlreadyChanged { by, note: note.clone() }),
            None => Ok(()),
        }
    }
}

fn changed_files(proposal: &Proposal) -> impl Iterator<Item = &String> {
    proposal.moves.keys().chain(proposal.drafts.iter().map(|draft| &draft.path))
}

/// Taking all of a `user` or `feedback` note out of the live notes needs the user's word, whatever the evidence.
fn removes_personal(source: &Note, proposal: &Proposal) -> Option<Withheld> {
    let is_its_text = |line: &Line| {
        !line.is_blank() && !line.text.starts_with('#') && line.is_from(&source.path, &source.body_lines())
    };
    let is_live = proposal.drafts.iter().flat_map(|draft| &draft.body).any(is_its_text);
    // In a merge, a note whose body another source has word for word is still said.
    let is_repeated = !proposal.drafts.is_empty()
        && proposal.changes.iter().filter(|change| change.effect == Effect::Dropped).any(|change| {
            change.old.as_ref().is_some_and(|old| old.file == source.path && !change.evidence.is_empty())
        });
    let kind = source.kind().filter(|_| source.is_personal() && !is_live && !is_repeated)?.to_lowercase();
    Some(Withheld::RemovesPersonal { kind, note: source.path.clone() })
}

/// What was written first seldom overrules what was written later, so the reader is told.
fn noting_earlier_evidence(mut change: Change) -> Change {
    let written = change.old.as_ref().and_then(|old| old.date.as_ref());
    let is_earlier = |quote: &Quote| quote.date.as_ref().zip(written).is_some_and(|(own, written)| own < written);
    if change.effect == Effect::Overruled && !change.evidence.is_empty() && change.evidence.iter().all(is_earlier) {
        change.reason = Reason::OnEarlierEvidence(change.reason).to_string();
    }
    change
}
