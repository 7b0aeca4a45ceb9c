//! The answering agent. Its tools are JSON replies rather than a provider's own tool calls, so that it runs the same way
//! on every provider. They read from the folder in memory, so no path leads outside it.

use anyhow::Result;
use serde::Deserialize;

use super::condition::Condition;
use crate::model::cost::Tokens;
use crate::model::schema::{object, one_of, text};
use crate::model::{Model, Request};
use crate::outbound::{Outbound, Sendable};
use crate::text::{clip, tokens};

const MOST_CALLS: usize = 8;
const REPLY_TOKENS: usize = 150;
/// For the lines around a tool's result.
const FRAME_TOKENS: usize = 60;

#[derive(Deserialize)]
struct Turn {
    action: String,
    #[serde(default)]
    path: String,
    #[serde(default)]
    answer: String,
}

#[derive(Default)]
pub struct Search {
    pub answer: Option<String>,
    pub turns: Vec<Tokens>,
    pub tool_calls: usize,
    pub listed: bool,
}

/// The instructions, and the index as Claude Code would load it.
pub fn system(condition: &Condition) -> Sendable {
    let Some(folder) = condition.folder else {
        return Sendable::fixed(include_str!("../model/prompts/agent_without_memory.md"));
    };
    let mut system =
        Sendable::fill(include_str!("../model/prompts/agent.md"), &[("calls", &Sendable::number(MOST_CALLS))]);
    system.push(&folder.loaded_index(condition.limit));
    if condition.index_is_cut() {
        system.push(&Sendable::fixed("\n\nWARNING: MEMORY.md is too long. Only part of it was loaded."));
    }
    system
}

pub async fn answer(
    model: &Model,
    system: &Sendable,
    folder: Option<Outbound<'_>>,
    question: &Sendable,
    run: usize,
) -> Result<Search> {
    let mut search = Search::default();
    let mut user = Sendable::fill("Question: {question}\n", &[("question", question)]);
    loop {
        let tools = folder.filter(|_| search.tool_calls < MOST_CALLS);
        let actions = one_of(if tools.is_some() { &["read", "list", "answer"] } else { &["answer"] });
        let schema = object([("action", actions), ("path", text()), ("answer", text())]);
        let request =
            Request { run, shares_system: true, ..Request::new(system.clone(), user.clone(), schema, REPLY_TOKENS) };
        let Some(reply) = model.ask_or_skip::<Turn>(&request).await? else { return Ok(search) };
        search.turns.push(reply.tokens);
        let Turn { action, path, answer } = reply.value;
        let (call, result) = match (action.to_lowercase().as_str(), tools) {
            ("read", Some(folder)) => (
                Sendable::fill("read {path}", &[("path", &Sendable::said_by_model(&clip(&path, 200)))]),
                folder.file(&path).unwrap_or_else(|| Sendable::fixed("There is no such note in the folder.")),
            ),
            ("list", Some(folder)) => {
                search.listed = true;
                (Sendable::fixed("list"), folder.listing())
            }
            _ => return Ok(Search { answer: Some(answer).filter(|answer| !answer.trim().is_empty()), ..search }),
        };
        search.tool_calls += 1;
        let room = model.window.prompt_room(4 * REPLY_TOKENS).saturating_sub(request.tokens() + FRAME_TOKENS);
        user.push(&framed(&call, &within(room, result), MOST_CALLS - search.tool_calls));
    }
}

fn within(room: usize, result: Sendable) -> Sendable {
    if tokens(&result) <= room {
        return result;
    }
    // Two bytes a token is cautious in any script.
    Sendable::fill("{start}\n(cut: the context is full)", &[("start", &result.start(room * 2))])
}

fn framed(call: &Sendable, result: &Sendable, calls_left: usize) -> Sendable {
    let (mark, left) = (Sendable::boundary(&[result]), Sendable::number(calls_left));
    Sendable::fill(
        "\n{mark} result of your call: {call}\n{result}\n{mark} end; tool calls left: {left}\n",
        &[("mark", &mark), ("call", call), ("result", result), ("left", &left)],
    )
}
