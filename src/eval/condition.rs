//! What the agent has to go on, and how it fared.

use anyhow::Result;
use serde::Serialize;

use super::agent::{self, Search};
use super::recall;
use crate::memory::limit::Limit;
use crate::memory::recall::Times;
use crate::model::Model;
use crate::outbound::{Outbound, Sendable};

pub struct Condition<'a> {
    pub name: &'static str,
    access: Access<'a>,
}

/// How the agent gets at the notes.
#[derive(Clone, Copy)]
enum Access<'a> {
    Index(Outbound<'a>, Limit),
    Recall(Outbound<'a>, &'a Times),
    Nothing,
}

/// The conditions of one experiment.
pub struct Conditions<'a> {
    pub all: Vec<Condition<'a>>,
    /// The names of the two that differ only by the rewrite.
    pub compared: [&'static str; 2],
}

impl<'a> Conditions<'a> {
    pub fn by_index([before, after]: [Outbound<'a>; 2], limit: Limit) -> Self {
        let compared @ [old, new] = ["before-limited", "after-limited"];
        let all = vec![
            Condition { name: "before", access: Access::Index(before, Limit::default()) },
            Condition { name: old, access: Access::Index(before, limit) },
            Condition { name: new, access: Access::Index(after, limit) },
            Condition::NO_MEMORY,
        ];
        Self { all, compared }
    }

    /// No index is loaded, so no limit matters.
    pub fn by_recall([before, after]: [Outbound<'a>; 2], [old_times, new_times]: &'a [Times; 2]) -> Self {
        let compared @ [old, new] = ["before", "after"];
        let all = vec![
            Condition { name: old, access: Access::Recall(before, old_times) },
            Condition { name: new, access: Access::Recall(after, new_times) },
            Condition::NO_MEMORY,
        ];
        Self { all, compared }
    }
}

impl<'a> Condition<'a> {
    const NO_MEMORY: Self = Self { name: "no-memory", access: Access::Nothing };

    pub(super) fn folder(&self) -> Option<Outbound<'a>> {
        match self.access {
            Access::Index(folder, _) | Access::Recall(folder, _) => Some(folder),
            Access::Nothing => None,
        }
    }

    pub(super) fn index_is_cut(&self) -> bool {
        matches!(self.access, Access::Index(folder, limit) if agent::index_is_cut(folder, limit))
    }

    /// How many calls an answer usually takes, and how many of them carry [`Self::system`].
    pub(super) fn usual_calls(&self) -> (usize, usize) {
        match self.access {
            Access::Index(..) => (3, 3),
            Access::Recall(..) => (2, 1),
            Access::Nothing => (1, 1),
        }
    }

    /// What every question under this condition starts with.
    pub(super) fn system(&self) -> Sendable {
        match self.access {
            Access::Index(folder, limit) => agent::system(folder, limit),
            Access::Recall(folder, times) => recall::system(folder, times),
            Access::Nothing => Sendable::fixed(include_str!("../model/prompts/agent_without_memory.md")),
        }
    }

    pub(super) async fn answer(
        &self,
        model: &Model,
        system: &Sendable,
        question: &Sendable,
        run: usize,
    ) -> Result<Search> {
        match self.access {
            Access::Recall(folder, times) => recall::answer(model, system, folder, times, question, run).await,
            Access::Index(..) | Access::Nothing => agent::answer(model, system, self.folder(), question, run).await,
        }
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
    /// Of the files that the agent opened, or that were recalled for it.
    pub bytes_read: usize,
    pub tool_calls: usize,
    pub listed: bool,
    pub cost: Option<f64>,
}
