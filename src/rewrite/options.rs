//! What the user asked for and decided.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::id::Id;
use super::outcome::{Answer, Decision, Quote, Status};
use super::reasons::Withheld;
use crate::memory::Memory;
use crate::memory::limit::Limit;
use crate::memory::protection::Protection;

/// Everything besides the folder and the plan that a result depends on. It is saved, so that a result can be rebuilt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub limit: Limit,
    pub safe_only: bool,
    /// Whether every change to a `user` or `feedback` note, or to its entry, waits for the user's word.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub holds_back: bool,
    pub allow_large_loss: bool,
    pub pin: Vec<String>,
    pub exclude: Vec<String>,
    /// By operation id.
    pub decisions: BTreeMap<usize, Decision>,
    pub item_decisions: BTreeMap<Id, Decision>,
    /// The operations and items whose refusal the user overrode.
    pub overrides: BTreeSet<Id>,
    /// The user's words for an item, masked.
    pub wordings: BTreeMap<Id, String>,
    /// Operations that are like one rejected in an earlier run.
    pub rejected_before: BTreeSet<usize>,
    /// Operations that were part of a larger change which the user undid. None is `safe` any more.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub undone: BTreeSet<usize>,
    /// Items that are like one rejected in an earlier run.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub items_rejected_before: BTreeSet<Id>,
    /// By conflict id.
    pub answers: BTreeMap<usize, Answer>,
    /// The words of each [`Answer::Own`], masked.
    pub own_answers: BTreeMap<usize, String>,
    /// When each conflict that earlier runs left open was first seen, by its key. `None` until that is looked up.
    pub open_since: Option<BTreeMap<String, String>>,
    /// Passages from outside the folder that may be cited.
    pub passages: Vec<Quote>,
    /// The top of the project whose instructions are among `passages`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    /// The notes of which the planner was sent only the index line.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unsent: BTreeSet<String>,
}

impl Options {
    /// Whether the user has decided anything in a review.
    pub fn has_choices(&self) -> bool {
        self.decisions.len()
            + self.item_decisions.len()
            + self.overrides.len()
            + self.wordings.len()
            + self.answers.len()
            > 0
    }

    pub fn protection(&self, memory: &Memory) -> Result<Protection> {
        Ok(Protection::new(&self.pin, &self.exclude, &[memory])?.with_unsent(self.unsent.clone()))
    }

    /// The status of an operation that no rule refuses, and why it is withheld if it is. The user's word comes first.
    pub(super) fn status(&self, id: usize, is_safe: bool, by_rule: Option<Withheld>) -> (Status, Option<String>) {
        let withheld = match self.decisions.get(&id) {
            Some(Decision::Accepted) => None,
            Some(Decision::Rejected) => Some(Withheld::Rejected),
            None if self.rejected_before.contains(&id) => Some(Withheld::RejectedBefore),
            None if (self.safe_only || self.holds_back) && self.undone.contains(&id) => Some(Withheld::Undone),
            None => by_rule.or((self.safe_only && !is_safe).then_some(Withheld::SafeOnly)),
        };
        match withheld {
            Some(why) => (Status::Withheld, Some(why.to_string())),
            None if is_safe && !self.undone.contains(&id) => (Status::Safe, None),
            None => (Status::Review, None),
        }
    }
}
