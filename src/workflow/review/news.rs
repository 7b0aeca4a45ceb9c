//! Deciding a piece of news. Nothing is stored about the piece: a decision on it is one on each of its members, which
//! are the items that cite it and the operations that stand or fall with it.

use anyhow::{Context as _, Result, ensure};

use super::{Choice, Review, choice};
use crate::plan::{News, Op, Operation, Plan};
use crate::rewrite::{Change, Decision, Effect, Id, Item, Status, Verdict};

pub fn members(plan: &Plan, news: &News) -> Vec<Id> {
    let cites = |evidence: &[String]| evidence.contains(&news.id);
    let mut found = Vec::new();
    for (operation, id) in plan.operations.iter().zip(1..) {
        let is_whole = match operation {
            Operation::Delete(delete) => cites(&delete.evidence),
            // What is copied is no item, and so cannot be rejected alone.
            Operation::Add(add) => {
                let mut copied = add.body.iter().filter(|part| !part.keep.is_empty());
                cites(&add.evidence)
                    || add.body.iter().all(|part| cites(&part.evidence))
                    || copied.any(|part| cites(&part.evidence) || news.evidence.contains(&part.keep))
            }
            _ => false,
        };
        if is_whole {
            found.push(Id::whole(id));
            continue;
        }
        for (item, number) in Item::all(plan, id).into_iter().zip(1..) {
            let inherits = plan.news_in(item.evidence()).is_none() && cites(operation.evidence());
            found.extend((cites(item.evidence()) || inherits).then_some(Id::item(id, number)));
        }
    }
    found
}

impl Review<'_> {
    /// The id was typed, and so may be wrong.
    pub fn news(&self, id: &str) -> Result<&News> {
        let found = self.plan().news.iter().find(|news| news.id == id);
        found.with_context(|| format!("there is no news {id}\nThe ids are in report.md."))
    }

    pub fn members(&self, news: &News) -> Vec<Id> {
        members(self.plan(), news)
    }

    /// The files whose text a member changes, or else all the notes of its operation.
    pub fn touched(&self, id: Id) -> Vec<String> {
        let Some(verdict) = self.verdict(id) else { return Vec::new() };
        let own = verdict.changes.iter().filter(|change| id.item.is_some() && change.item == id.item);
        let files: Vec<String> = own.filter_map(|change| Some(change.old.as_ref()?.file.clone())).collect();
        if files.is_empty() { verdict.notes.clone() } else { files }
    }

    /// The user's word on a member, or else on its operation.
    fn word_on(&self, id: Id) -> Option<Decision> {
        self.decision(id).or_else(|| self.decision(Id::whole(id.operation)))
    }

    /// Whether the guard has stopped a member on which the user has said nothing. Accepting news overrides no guard.
    pub fn is_stopped(&self, id: Id) -> bool {
        self.decision(id).is_none() && self.verdict(id).is_none_or(|verdict| choice::refusal(verdict, id).is_some())
    }

    pub(super) fn is_open(&self, news: &News) -> bool {
        self.members(news).into_iter().any(|id| self.word_on(id).is_none() && !self.is_stopped(id))
    }

    /// What the user said of all its members, if that is one thing.
    pub fn decision_on(&self, news: &News) -> Option<Decision> {
        let mut words = self.members(news).into_iter().filter(|id| !self.is_stopped(*id)).map(|id| self.word_on(id));
        let first = words.next()??;
        words.all(|word| word == Some(first)).then_some(first)
    }

    /// The decisions that `choices` on news come to. Of two on one member, the rejection comes last and holds.
    pub(super) fn lower(&self, choices: &[Choice]) -> Result<Vec<(Id, Decision)>> {
        let mut lowered = Vec::new();
        for choice in choices {
            let Choice::News(id, decision) = choice else { continue };
            let news = self.news(id)?;
            let mut own = self.members(news);
            ensure!(!own.is_empty(), "no change follows from {id}\nThere is nothing to decide.");
            if *decision == Decision::Accepted {
                own.retain(|id| !self.is_stopped(*id));
                ensure!(
                    !own.is_empty(),
                    "{id} cannot be accepted: the guard stopped all its changes\n`memdream review --show {id}` says why."
                );
                let barred = self.of_rejected_news(&own, choices);
                own.retain(|id| !barred.contains(id));
            }
            lowered.extend(own.into_iter().map(|id| (id, *decision)));
        }
        lowered.sort_by_key(|(_, decision)| *decision == Decision::Rejected);
        Ok(lowered)
    }

    /// The members of other pieces that stay rejected. A change that cites two pieces needs both.
    fn of_rejected_news(&self, own: &[Id], choices: &[Choice]) -> Vec<Id> {
        let stays_rejected = |news: &&News| {
            !choices.contains(&Choice::News(news.id.clone(), Decision::Accepted))
                && self.decision_on(news) == Some(Decision::Rejected)
        };
        let others = self.plan().news.iter().filter(stays_rejected).map(|news| self.members(news));
        others.filter(|theirs| theirs.iter().any(|id| !own.contains(id))).flatten().collect()
    }

    /// Whether deciding the items for which `is_decided` holds leaves nothing of an operation to ask about. The
    /// description that a fix gives is shown with its news.
    pub(super) fn is_settled_by(&self, verdict: &Verdict, is_decided: impl Fn(Id) -> bool) -> bool {
        let is_in_place = matches!(verdict.op, Op::Fix | Op::Add)
            || (verdict.status == Status::Review && verdict.notes.len() == 1 && verdict.notes == verdict.made());
        let is_settled = |change: &Change| match (change.effect, change.item) {
            (Effect::Metadata | Effect::Relinked | Effect::Borrowed | Effect::Discarded | Effect::PutBack, _) => true,
            (_, Some(item)) => is_decided(Id::item(verdict.id, item)),
            (_, None) => verdict.op == Op::Fix,
        };
        is_in_place && verdict.status != Status::Refused && verdict.changes.iter().all(is_settled)
    }

    /// The undecided operations that the decisions in `lowered` have left with nothing to ask about.
    pub(super) fn settled(&self, lowered: &[(Id, Decision)]) -> Vec<usize> {
        let is_settled = |verdict: &&Verdict| {
            lowered.iter().any(|(id, _)| id.operation == verdict.id)
                && self.items(verdict).into_iter().any(|id| self.decision(id) == Some(Decision::Accepted))
                && self.is_settled_by(verdict, |id| self.decision(id).is_some())
        };
        self.undecided().filter(is_settled).map(|verdict| verdict.id).collect()
    }
}
