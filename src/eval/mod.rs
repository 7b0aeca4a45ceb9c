//! The question experiment: can an agent still find its answers, and at what token cost?
//!
//! Every reply is cached, so a run that was interrupted resumes where it stopped.

mod agent;
pub mod questions;
pub mod table;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::memory::limit::Limit;
use crate::memory::protection::Protection;
use crate::memory::{Memory, Note};
use crate::model::cost::{Tokens, Usage};
use crate::model::schema::{object, one_of};
use crate::model::{Model, Request};
use crate::secrets::Secrets;
use crate::text::tokens;
use questions::Question;

/// A folder as a model may see it: masked, and without the excluded notes.
pub struct Shelf<'a> {
    pub memory: &'a Memory,
    pub secrets: &'a Secrets,
    pub protection: &'a Protection,
}

impl<'a> Shelf<'a> {
    fn notes(&self) -> impl Iterator<Item = &'a Note> {
        self.memory.notes.values().map(AsRef::as_ref).filter(|note| !self.protection.excludes(&note.path))
    }
}

pub struct Condition<'a> {
    pub name: &'static str,
    /// `None` for no memory at all.
    pub shelf: Option<&'a Shelf<'a>>,
    pub limit: Limit,
}

pub fn conditions<'a>(before: &'a Shelf, after: &'a Shelf, limit: Limit) -> [Condition<'a>; 4] {
    [
        Condition { name: "before", shelf: Some(before), limit: Limit::default() },
        Condition { name: "before-limited", shelf: Some(before), limit },
        Condition { name: "after-limited", shelf: Some(after), limit },
        Condition { name: "no-memory", shelf: None, limit },
    ]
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

/// It assumes three turns and two notes read for each answer.
pub fn estimate(
    model: &Model,
    judge: &Model,
    conditions: &[Condition],
    to_write: &[Request],
    questions: usize,
    runs: usize,
) -> Usage {
    let mut usage = model.estimate(to_write);
    let answers = questions * runs;
    for condition in conditions {
        let sizes: Vec<usize> =
            condition.shelf.iter().flat_map(|shelf| shelf.notes()).map(|note| tokens(&note.text)).collect();
        let note = sizes.iter().sum::<usize>() / sizes.len().max(1);
        let turns = if condition.shelf.is_some() { 3 } else { 1 };
        let input = turns * (tokens(&agent::system(condition)) + 100) + 3 * note;
        model.add_estimate(
            &mut usage,
            answers * turns,
            Tokens { input: answers * input, output: answers * turns * 100, ..Tokens::default() },
        );
        judge.add_estimate(
            &mut usage,
            answers,
            Tokens { input: answers * 350, output: answers * 40, ..Tokens::default() },
        );
    }
    usage
}

pub async fn run(
    model: &Model,
    judge: &Model,
    conditions: &[Condition<'_>],
    questions: &[Question],
    runs: usize,
) -> Result<Vec<Trial>> {
    let systems: Vec<String> = conditions.iter().map(agent::system).collect();
    let jobs: Vec<(usize, usize, usize)> = (0..conditions.len())
        .flat_map(|at| (1..=runs).flat_map(move |run| (0..questions.len()).map(move |question| (at, run, question))))
        .collect();
    let trial = async |&(at, run, question): &(usize, usize, usize)| {
        let search =
            agent::answer(model, &systems[at], conditions[at].shelf, &questions[question].question, run).await?;
        let grade = match &search.answer {
            Some(answer) => grade(judge, &questions[question], answer, run).await?,
            None => Some(Grade::Wrong),
        };
        let cost = model.price().map(|price| search.turns.iter().map(|tokens| price.of(*tokens)).sum());
        let input_tokens = search.turns.iter().map(|tokens| tokens.prompt()).sum();
        let (condition, tool_calls, listed) = (conditions[at].name, search.tool_calls, search.listed);
        Ok(Trial {
            condition,
            run,
            question: question + 1,
            answer: search.answer,
            grade,
            input_tokens,
            tool_calls,
            listed,
            cost,
        })
    };
    model.each(&jobs, trial).await
}

async fn grade(judge: &Model, question: &Question, answer: &str, run: usize) -> Result<Option<Grade>> {
    #[derive(Deserialize)]
    struct Graded {
        grade: String,
    }
    let user = serde_json::json!({"question": question.question, "expected": question.answer, "evidence": question.evidence, "answer": answer});
    let schema = object([("grade", one_of(&["correct", "partial", "wrong"]))]);
    let request = Request {
        run,
        shares_system: true,
        ..Request::new(include_str!("../model/prompts/grade.md").into(), user.to_string(), schema, 100)
    };
    Ok(judge.ask_or_skip::<Graded>(&request).await?.and_then(|graded| {
        match graded.value.grade.to_lowercase().as_str() {
            "correct" => Some(Grade::Correct),
            "partial" => Some(Grade::Partial),
            "wrong" => Some(Grade::Wrong),
            _ => None,
        }
    }))
}
