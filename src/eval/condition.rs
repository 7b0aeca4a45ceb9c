//! What the agent has to go on, and how it fared.

use serde::Serialize;

use crate::memory::limit::Limit;
use crate::outbound::Outbound;

pub struct Condition<'a> {
    pub name: &'static str,
    /// `None` for no memory at all.
    pub folder: Option<Outbound<'a>>,
    pub limit: Limit,
}

impl<'a> Condition<'a> {
    pub fn all(before: Outbound<'a>, after: Outbound<'a>, limit: Limit) -> [Self; 4] {
        [
            Self { name: "before", folder: Some(before), limit: Limit::default() },
            Self { name: "before-limited", folder: Some(before), limit },
            Self { name: "after-limited", folder: Some(after), limit },
            Self { name: "no-memory", folder: None, limit },
        ]
    }

    pub fn index_is_cut(&self) -> bool {
        let index = self.folder.and_then(|folder| folder.memory().index.as_ref());
        index.is_some_and(|index| !self.limit.load(&index.decoded()).cut.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Correct,
    Partial,
    Wrong,
}

/// One question, answered once under one condition.
#[derive(Serialize)]
pub struct Trial {
    pub condition: &'static str,
    pub run: usize,
    pub question: usize,
    pub answer: Option<String>,
    /// `None` if the grader gave no usable reply.
    pub grade: Option<Grade>,
    pub input_tokens: usize,
    pub tool_calls: usize,
    pub listed: bool,
    pub cost: Option<f64>,
}
