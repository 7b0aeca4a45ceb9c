//! The answering agent. Its tools are JSON replies rather than a provider's own tool calls, so that it runs the same way
//! on every provider. They read from the folder in memory, so no path leads outside it.

use anyhow::Result;
use serde::Deserialize;

use crate::memory::limit::Limit;
use crate::model::cost::Tokens;
use crate::model::schema::{object, one_of, text};
use crate::model::{Model, Request};
use crate::outbound::{Outbound, Sendable};
use crate::text::{clip, tokens};

const MOST_CALLS: usize = 8;
pub const REPLY_TOKENS: usize = 150;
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
    pub bytes_read: usize,
}

/// The instructions, and the index as Claude Code would load it.
pub fn system(folder: Outbound, limit: Limit) -> Sendable {
    let mut system =
        Sendable::fill(include_str!("../model/prompts/agent.md"), &[("calls", &Sendable::number(MOST_CALLS))]);
    system.push(&folder.loaded_index(limit));
    if index_is_cut(folder, limit) {
        system.push(&Sendable::fixed("\n\nWARNING: MEMORY.md is too long. Only part of it was loaded."));
    }
    system
}

pub fn index_is_cut(folder: Outbound, limit: Limit) -> bool {
    folder.memory().index.as_ref().is_some_and(|index| !limit.load_file(index).cut.is_empty())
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
        let room = room_after(model, &request);
        let (call, result) = match (action.to_lowercase().as_str(), tools) {
            ("read", Some(folder)) => {
                let file = folder.file(&path).map(|file| within(room, file));
                search.bytes_read += file.as_ref().map_or(0, |file| file.len());
                (
                    Sendable::fill("read {path}", &[("path", &Sendable::said_by_model(&clip(&path, 200)))]),
                    file.unwrap_or_else(|| Sendable::fixed("There is no such note in the folder.")),
                )
            }
            ("list", Some(folder)) => {
                search.listed = true;
                (Sendable::fixed("list"), within(room, folder.listing()))
            }
            _ => return Ok(Search { answer: Some(answer).filter(|answer| !answer.trim().is_empty()), ..search }),
        };
        search.tool_calls += 1;
        user.push(&framed(&call, &result, MOST_CALLS - search.tool_calls));
    }
}

/// How many tokens of a note can still be added to `request`.
pub fn room_after(model: &Model, request: &Request) -> usize {
    model.window.prompt_room(4 * REPLY_TOKENS).saturating_sub(request.tokens() + FRAME_TOKENS)
}

pub fn within(room: usize, result: Sendable) -> Sendable {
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
