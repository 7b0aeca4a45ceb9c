//! What the user rejected or undid, so that it is not applied again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::reasons::Withheld;
use super::{Options, Outcome, Status};
use crate::memory::{INDEX, Memory};
use crate::plan::{Op, Plan};
use crate::text::some_of;

/// The notes of an operation as they were when the user rejected it. It is withheld until one of them changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub op: Op,
    pub notes: BTreeMap<String, String>,
    /// It was only undone along with others, which does not tell whether it was the one at fault. See [`Undone`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_one_of_several: bool,
}

/// The digest of a note, or nothing if there is none.
pub(super) fn state(memory: &Memory, path: &str) -> String {
    memory.find(path).map(|note| note.digest()).unwrap_or_default()
}

impl Rejection {
    pub fn new(memory: &Memory, op: &Op, notes: &[String]) -> Self {
        let name = |path: &String| memory.find(path).map_or(path.clone(), |note| note.path.clone());
        let notes = notes.iter().map(|path| (name(path), state(memory, path))).collect();
        Self { op: op.clone(), notes, is_one_of_several: false }
    }

    /// Notes that the user would not have merged are not joined under another name either.
    fn is_like(&self, op: &Op) -> bool {
        let joins = |op: &Op| matches!(op, Op::Merge | Op::Reshape) && self.notes.len() > 1;
        self.op == *op || (joins(&self.op) && joins(op))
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
    let index = (!plan.index.is_empty()).then(|| Rejection::new(memory, &Op::Index, &[INDEX.into()]));
    let proposed =
        plan.operations.iter().map(|operation| Rejection::new(memory, &operation.op(), operation.notes())).chain(index);
    let repeats = |new: &Rejection| {
        rejections
            .iter()
            .any(|old| old.is_like(&new.op) && old.notes.iter().all(|(path, was)| new.notes.get(path) == Some(was)))
    };
    proposed.zip(1..).filter(|(new, _)| repeats(new)).map(|(_, id)| id).collect()
}

/// The operations of a plan that were part of a larger change which the user undid. They are not rejected, but none
/// is installed again without the user's word.
pub struct Undone(BTreeSet<usize>);

impl Undone {
    /// Where only what is safe may be applied, this withholds them through `options`.
    pub fn in_plan(memory: &Memory, plan: &Plan, undone: &[Rejection], options: &mut Options) -> Self {
        let mut ids = rejected(memory, plan, undone);
        ids.retain(|id| !options.rejected_before.contains(id) && !options.decisions.contains_key(id));
        if options.safe_only {
            options.rejected_before.extend(&ids);
        }
        Self(ids)
    }

    /// Has each of them reviewed, and says why.
    pub fn mark(&self, outcome: &mut Outcome) {
        let mut applied = Vec::new();
        for verdict in outcome.operations.iter_mut().filter(|verdict| self.0.contains(&verdict.id)) {
            if verdict.status.is_applied() {
                verdict.status = Status::Review;
                applied.push(verdict.id.to_string());
            } else if verdict.problem == Some(Withheld::RejectedBefore.to_string()) {
                verdict.problem = Some("it was part of a change that you undid".into());
            }
        }
        if !applied.is_empty() {
            let ids = some_of(&applied, 10);
            outcome
                .notices
                .push(format!("these operations were part of a change that you undid, so look at them again: {ids}"));
        }
    }
}
