//! The plan: what the model replies, what `--plan` reads and what `plan.json` holds.
//!
//! Reading is lenient, so that one odd operation is refused by the guard instead of spoiling a paid reply.

pub mod offline;
mod operation;
mod span;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use operation::{Delete, Drop, Edit, Fix, Merge, NewNote, Op, Operation, Part, Reshape, Why};
pub use span::Span;

/// The latest. A plan has the lowest version that holds its operations, unless it says otherwise.
pub const VERSION: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub version: u32,
    pub operations: Vec<Operation>,
    pub conflicts: Vec<Conflict>,
    pub index: Vec<Listing>,
}

impl Default for Plan {
    fn default() -> Self {
        Self { version: 1, operations: Vec::new(), conflicts: Vec::new(), index: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Conflict {
    pub spans: Vec<String>,
    pub question: String,
}

/// One entry of the new index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub section: String,
    pub note: String,
    pub title: String,
    pub hook: String,
}

impl Plan {
    pub fn parse(text: &str) -> Result<Self> {
        let mut tree = json_object(text)?;
        if let Some(version) = tree
            .get("version")
            .filter(|version| !version.as_u64().is_some_and(|number| (1..=VERSION.into()).contains(&number)))
        {
            bail!("it is a version {version} plan, and this memdream reads versions 1 to {VERSION}");
        }
        let is_empty = tree.as_object().is_some_and(|fields| fields.keys().all(|key| key == "version"));
        if !is_empty && ["operations", "conflicts", "index"].iter().all(|key| tree.get(key).is_none()) {
            bail!("it has none of the keys `operations`, `conflicts` and `index`");
        }
        remove_nulls(&mut tree);
        let operations = tree.get("operations").and_then(Value::as_array).into_iter().flatten();
        for (operation, id) in operations.zip(1..) {
            if let Err(problem) = Operation::deserialize(operation) {
                bail!("operation {id}: {problem}");
            }
        }
        let is_versioned = tree.get("version").is_some();
        let mut plan: Self = serde_json::from_value(tree)?;
        if !is_versioned {
            plan.version = plan.operations.iter().map(Operation::version).max().unwrap_or(plan.version);
        }
        Ok(plan)
    }

    /// Adds the plan for another group of notes.
    pub fn extend(&mut self, other: Plan) {
        self.version = self.version.max(other.version);
        self.operations.extend(other.operations);
        self.conflicts.extend(other.conflicts);
        self.index.extend(other.index);
    }
}

/// The JSON object that `text` is, or that it holds in a code fence.
pub fn json_object(text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let text =
        text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>")).map_or(text, |(_, rest)| rest.trim());
    let fenced = text.split_once("```").filter(|_| !text.starts_with('{')).map(|(_, rest)| {
        let inner = rest.trim_start_matches(|c: char| c == '`' || c.is_ascii_alphabetic());
        inner.rsplit_once("```").map_or(inner, |(inner, _)| inner.trim_end_matches('`'))
    });
    match serde_json::from_str::<Value>(fenced.unwrap_or(text)) {
        Ok(tree) if tree.is_object() => Ok(tree),
        Ok(_) => bail!("it is not a JSON object"),
        Err(problem) => bail!("it is not valid JSON ({problem})"),
    }
}

fn remove_nulls(tree: &mut Value) {
    match tree {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fenced_plan_with_odd_case_and_nulls_is_read() {
        let plan = Plan::parse(
            "Here:\n```json\n{\"operations\":[{\"op\":\"Delete\",\"note\":\"a.md\",\"reason\":null}]}\n```",
        )
        .unwrap();
        assert_eq!(plan.operations[0].op(), Op::Delete);
    }

    #[test]
    fn prose_other_json_and_later_versions_are_not() {
        for text in ["I merged them.", "{\"ops\":[]}", "[]", "{\"version\":3,\"index\":[]}"] {
            assert!(Plan::parse(text).is_err(), "{text}");
        }
    }
}
