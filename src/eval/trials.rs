//! Puts each question to the agent under each condition, and has its answer graded.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::condition::{Condition, Grade, Trial};
use super::questions::Question;
use crate::model::cost::{Tokens, Usage};
use crate::model::schema::{object, one_of};
use crate::model::{Model, Request};
use crate::outbound::{Outbound, Sendable};
use crate::text::tokens;

/// It assumes that the calls for one answer carry three notes in all.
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
            condition.folder().iter().flat_map(|folder| folder.notes()).map(|note| tokens(&note.text)).collect();
        let note = sizes.iter().sum::<usize>() / sizes.len().max(1);
        let (turns, with_system) = condition.usual_calls();
        let input = with_system * tokens(&condition.system()) + turns * 100 + 3 * note;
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

/// A question as it may be sent.
struct Asked {
    question: Sendable,
    expected: Sendable,
    evidence: Sendable,
}

impl Asked {
    fn of(question: &Question, source: &Outbound) -> Option<Self> {
        let sendable = |text: &str| source.drawn_from(&question.note, text);
        Some(Self {
            question: sendable(&question.question)?,
            expected: sendable(&question.answer)?,
            evidence: sendable(&question.evidence)?,
        })
    }
}

/// One trial that is still to run.
struct Attempt<'a> {
    condition: &'a Condition<'a>,
    system: &'a Sendable,
    asked: &'a Asked,
    /// The question's, from 1.
    id: usize,
    run: usize,
}

/// `source` is the folder that the questions were drawn from.
pub async fn run(
    model: &Model,
    judge: &Model,
    conditions: &[Condition<'_>],
    source: &Outbound<'_>,
    questions: &[Question],
    runs: usize,
) -> Result<Vec<Trial>> {
    let asked: Option<Vec<Asked>> = questions.iter().map(|question| Asked::of(question, source)).collect();
    let asked = asked.context("a question is about an excluded note\nRemove it from the question file.")?;
    let systems: Vec<Sendable> = conditions.iter().map(Condition::system).collect();
    let mut attempts = Vec::new();
    for (condition, system) in conditions.iter().zip(&systems) {
        for run in 1..=runs {
            attempts.extend(asked.iter().zip(1..).map(|(asked, id)| Attempt { condition, system, asked, id, run }));
        }
    }
    model.each(&attempts, async |attempt| trial(model, judge, attempt).await).await
}

async fn trial(model: &Model, judge: &Model, attempt: &Attempt<'_>) -> Result<Trial> {
    let Attempt { condition, system, asked, id, run } = *attempt;
    let search = condition.answer(model, system, &asked.question, run).await?;
    let grade = match &search.answer {
        Some(answer) => grade(judge, asked, &Sendable::said_by_model(answer), run).await?,
        None => Some(Grade::Wrong),
    };
    Ok(Trial {
        condition: condition.name,
        run,
        question: id,
        answer: search.answer,
        grade,
        input_tokens: search.turns.iter().map(|tokens| tokens.prompt()).sum(),
        bytes_read: search.bytes_read,
        tool_calls: search.tool_calls,
        listed: search.listed,
        cost: model.price().map(|price| search.turns.iter().map(|tokens| price.of(*tokens)).sum()),
    })
}

async fn grade(judge: &Model, asked: &Asked, answer: &Sendable, run: usize) -> Result<Option<Grade>> {
    #[derive(Deserialize)]
    struct Graded {
        grade: String,
    }
    let system = Sendable::fixed(include_str!("../model/prompts/grade.md"));
    let Asked { question, expected, evidence } = asked;
    let user = Sendable::json_object(&[
        ("question", question),
        ("expected", expected),
        ("evidence", evidence),
        ("answer", answer),
    ]);
    let schema = object([("grade", one_of(&["correct", "partial", "wrong"]))]);
    let request = Request { run, shares_system: true, ..Request::new(system, user, schema, 100) };
    let Some(graded) = judge.ask_or_skip::<Graded>(&request).await? else { return Ok(None) };
    Ok(match graded.value.grade.to_lowercase().as_str() {
        "correct" => Some(Grade::Correct),
        "partial" => Some(Grade::Partial),
        "wrong" => Some(Grade::Wrong),
        _ => None,
    })
}
