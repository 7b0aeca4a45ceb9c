//! What the user rejected or undid, so that it is not applied again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::amend::Item;
use super::id::Id;
use super::stale::differing;
use crate::memory::{INDEX, Memory};
use crate::plan::{Op, Operation, Plan, Span};
use crate::text::{digest, letters, matches, squash};

/// The notes of an operation as they were when the user rejected it. It is withheld until one of them changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub op: Op,
    pub notes: BTreeMap<String, String>,
    /// It was only undone along with others, which does not tell whether it was the one at fault.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_one_of_several: bool,
    /// For an `add`, digests of its text and of the passages that it cites, by which it is known under another name.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub lesson: BTreeSet<String>,
}

/// The digest of a note, or nothing if there is none.
pub(super) fn state(memory: &Memory, path: &str) -> String {
    memory.find(path).map(|note| note.digest()).unwrap_or_default()
}

impl Rejection {
    pub fn new(memory: &Memory, op: &Op, notes: &[String]) -> Self {
        let name = |path: &String| memory.find(path).map_or(path.clone(), |note| note.path.clone());
        let notes = notes.iter().map(|path| (name(path), state(memory, path))).collect();
        Self { op: op.clone(), notes, is_one_of_several: false, lesson: BTreeSet::new() }
    }

    /// The same, for its notes as they are in `memory`.
    pub fn as_of(&self, memory: &Memory) -> Self {
        Self { notes: self.notes.keys().map(|path| (path.clone(), state(memory, path))).collect(), ..self.clone() }
    }

    /// The same, with what operation `id` of `plan` would teach.
    pub fn with_lesson(self, plan: &Plan, id: usize) -> Self {
        let Some(add @ Operation::Add(_)) = plan.operations.get(id.wrapping_sub(1)) else { return self };
        let passages = add.citations().map(|span| span.trim()).filter(|span| span.starts_with("transcripts/"));
        let text: String = add.parts().iter().map(|part| letters(&part.text)).collect();
        let lesson = passages.chain([text.as_str()]).filter(|text| !text.is_empty()).map(digest).collect();
        Self { lesson, ..self }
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
    let operations = plan.operations.iter().zip(1..);
    let proposed: Vec<Rejection> = operations
        .map(|(operation, id)| Rejection::new(memory, &operation.op(), operation.notes()).with_lesson(plan, id))
        .chain([Rejection::new(memory, &Op::Index, &[INDEX.into()])])
        .collect();
    let ids_where = |is_repeat: &dyn Fn(&Rejection) -> bool| -> Vec<usize> {
        proposed.iter().zip(1..).filter(|(new, _)| is_repeat(new)).map(|(_, id)| id).collect()
    };
    let mut ids = BTreeSet::new();
    for old in rejections {
        let same = ids_where(&|new| {
            old.is_like(&new.op) && old.notes.iter().all(|(path, was)| new.notes.get(path) == Some(was))
        });
        // One message can teach two things, so beside the rejected `add` itself, another that cites it is no repeat.
        ids.extend(if same.is_empty() { ids_where(&|new| !new.lesson.is_disjoint(&old.lesson)) } else { same });
    }
    ids
}

/// What an item would do, as a digest by which a later plan's item is known to be the same. It outlasts other changes to
/// the note, such as the rest of its operation.
pub fn item_key(memory: &Memory, plan: &Plan, id: Id) -> Option<String> {
    let notes = plan.operations.get(id.operation - 1).map_or(&[][..], Operation::notes);
    Some(key(memory, notes, Item::find(plan, id)?))
}

fn key(memory: &Memory, notes: &[String], item: Item) -> String {
    digest(match item {
        Item::Edit(edit) => {
            let mut notes = notes.iter().filter_map(|path| memory.find(path));
            let note = notes.find(|note| !matches(note.body(), &edit.old).is_empty()).map(|note| &note.path);
            let (old, new) = differing(&edit.old, &edit.new);
            format!("edit {} {} > {}", note.map_or("", |path| path), old.join(" "), new.join(" "))
        }
        Item::Drop(drop) => {
            let Span { path, lines } = Span::parse(&drop.span);
            let text = memory.find(path).map(|note| note.lines(&lines.unwrap_or(note.body_lines())));
            format!("drop {}", squash(text.unwrap_or(&drop.span)))
        }
        Item::Text(part) => format!("text {}", squash(&part.text)),
        Item::Entry(listing) => format!("entry {} {}", listing.note, listing.hook.as_deref().unwrap_or("")),
    })
}

/// The items of `plan` that have one of these [`item_key`]s.
pub fn rejected_items(memory: &Memory, plan: &Plan, keys: &BTreeSet<String>) -> BTreeSet<Id> {
    let mut found = BTreeSet::new();
    for id in (1..=plan.operations.len() + 1).filter(|_| !keys.is_empty()) {
        let notes = plan.operations.get(id - 1).map_or(&[][..], Operation::notes);
        let items = Item::all(plan, id).into_iter().zip(1..);
        found.extend(
            items.filter(|(item, _)| keys.contains(&key(memory, notes, *item))).map(|(_, at)| Id::item(id, at)),
        );
    }
    found
}
