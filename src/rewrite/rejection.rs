//! What the user rejected, so that it is not applied again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::memory::{INDEX, Memory};
use crate::plan::{Op, Plan};

/// The notes of an operation as they were when the user rejected it. It is withheld until one of them changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub op: Op,
    pub notes: BTreeMap<String, String>,
}

/// The digest of a note, or nothing if there is none.
pub(super) fn state(memory: &Memory, path: &str) -> String {
    memory.find(path).map(|note| note.digest()).unwrap_or_default()
}

impl Rejection {
    pub fn new(memory: &Memory, op: &Op, notes: &[String]) -> Self {
        let name = |path: &String| memory.find(path).map_or(path.clone(), |note| note.path.clone());
        Self { op: op.clone(), notes: notes.iter().map(|path| (name(path), state(memory, path))).collect() }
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
