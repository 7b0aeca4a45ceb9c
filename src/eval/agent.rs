//! The answering agent. Its tools are JSON replies rather than a provider's own tool calls, so that it runs the same way
//! on every provider. They read from the folder in memory, so no path leads outside it.

use anyhow::Result;
use serde::Deserialize;

use super::{Condition, Shelf};
use crate::memory::INDEX;
use crate::memory::link::{self, Kind, Link};
use crate::model::cost::Tokens;
use crate::model::schema::{object, one_of, text};
use crate::model::{Model, Request, prompt};
use crate::text::tokens;

const MOST_CALLS: usize = 8;
const REPLY_TOKENS: usize = 150;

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

/// Index text as it may be sent.
fn sendable(shelf: &Shelf, index: &str) -> String {
    let is_open = |line: &&str| {
        link::scan(line)
            .iter()
            .all(|link| !shelf.memory.resolve(INDEX, link).path().is_some_and(|path| shelf.protection.excludes(path)))
    };
    shelf.secrets.mask(&index.lines().filter(is_open).collect::<Vec<_>>().join("\n"))
}

/// The instructions, and the index as Claude Code would load it.
pub fn system(condition: &Condition) -> String {
    let Some(shelf) = condition.shelf else { return include_str!("../model/prompts/agent_without_memory.md").into() };
    let loaded = shelf.memory.index.as_ref().map(|index| condition.limit.load(&index.decoded()));
    let warning = if loaded.as_ref().is_some_and(|loaded| !loaded.cut.is_empty()) {
        "\n\nWARNING: MEMORY.md is too long. Only part of it was loaded."
    } else {
        ""
    };
    let index = sendable(shelf, &loaded.map(|loaded| loaded.text).unwrap_or_default());
    include_str!("../model/prompts/agent.md").replace("{calls}", &MOST_CALLS.to_string()) + &index + warning
}

fn read(shelf: &Shelf, path: &str) -> String {
    let by_name = || {
        shelf
            .memory
            .file(shelf.memory.resolve(INDEX, &Link::new(Kind::Value, path.trim_matches(['[', ']']), 0..0)).path()?)
    };
    match shelf.memory.find(path).or_else(by_name).filter(|note| !shelf.protection.excludes(&note.path)) {
        Some(note) if shelf.memory.notes.contains_key(&note.path) => shelf.secrets.mask(&note.text),
        Some(index) => sendable(shelf, &index.text),
        None => "There is no such note in the folder.".into(),
    }
}

pub async fn answer(
    model: &Model,
    system: &str,
    shelf: Option<&Shelf<'_>>,
    question: &str,
    run: usize,
) -> Result<Search> {
    let mut search = Search::default();
    let mut user = format!("Question: {question}\n");
    loop {
        let tools = shelf.filter(|_| search.tool_calls < MOST_CALLS);
        let actions = one_of(if tools.is_some() { &["read", "list", "answer"] } else { &["answer"] });
        let schema = object([("action", actions), ("path", text()), ("answer", text())]);
        let request =
            Request { run, shares_system: true, ..Request::new(system.to_owned(), user.clone(), schema, REPLY_TOKENS) };
        let Some(reply) = model.ask_or_skip::<Turn>(&request).await? else { return Ok(search) };
        search.turns.push(reply.tokens);
        let Turn { action, path, answer } = reply.value;
        let (call, mut result) = match (action.to_lowercase().as_str(), tools) {
            ("read", Some(shelf)) => (format!("read {}", crate::text::clip(&path, 200)), read(shelf, &path)),
            ("list", Some(shelf)) => {
                ("list".into(), shelf.notes().map(|note| note.path.as_str()).collect::<Vec<_>>().join("\n"))
            }
            _ => return Ok(Search { answer: Some(answer).filter(|answer| !answer.trim().is_empty()), ..search }),
        };
        search.tool_calls += 1;
        search.listed |= call == "list";
        let room = model.window.prompt_room(4 * REPLY_TOKENS).saturating_sub(request.tokens() + 60);
        if tokens(&result) > room {
            result.truncate(result.floor_char_boundary(room * 2));
            result += "\n(cut: the context is full)";
        }
        let mark = prompt::boundary(&[&result]);
        user += &format!(
            "\n{mark} result of your call: {call}\n{result}\n{mark} end; tool calls left: {}\n",
            MOST_CALLS - search.tool_calls
        );
    }
}
