//! The agent in recall mode: a selector picks notes by their descriptions, and the answer comes from their first bytes.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::agent::{REPLY_TOKENS, Search, room_after, within};
use crate::memory::Note;
use crate::memory::recall::{self, Times};
use crate::model::schema::{list, object, text};
use crate::model::{Model, Request};
use crate::outbound::{Outbound, Sendable};

#[derive(Deserialize)]
struct Selection {
    selected: Vec<String>,
}

#[derive(Deserialize)]
struct Answer {
    answer: String,
}

/// An excluded note takes its place among the newest, but is not shown.
fn offered<'a>(folder: Outbound<'a>, times: &Times) -> Vec<&'a Note> {
    let newest = recall::newest_first(times).into_iter().take(recall::OFFERED);
    newest
        .filter(|path| !folder.excludes(path))
        .filter_map(|path| Some(folder.memory().notes.get(path)?.as_ref()))
        .collect()
}

/// The selector's instructions, and the list that Claude Code would give it.
pub fn system(folder: Outbound, times: &Times) -> Sendable {
    let most = Sendable::number(recall::PICKED);
    let mut system = Sendable::fill(include_str!("../model/prompts/recall_select.md"), &[("most", &most)]);
    for note in offered(folder, times) {
        let field = |key: &str| note.front.get(key).filter(|_| note.unread_by_recall().is_none());
        let kind = field("type").map_or(String::new(), |kind| format!("[{kind}] "));
        let time = Timestamp::try_from(times[&note.path]).unwrap_or_default();
        let description = field("description").map_or(String::new(), |description| format!(": {description}"));
        let line = format!("- {kind}{} ({time:.3}){description}\n", note.path);
        system.push(&folder.drawn_from(&note.path, &line).unwrap_or_default());
    }
    system
}

pub async fn answer(
    model: &Model,
    system: &Sendable,
    folder: Outbound<'_>,
    times: &Times,
    question: &Sendable,
    run: usize,
) -> Result<Search> {
    let mut search = Search::default();
    let request = |system: Sendable, user: &Sendable, schema| Request {
        run,
        shares_system: true,
        ..Request::new(system, user.clone(), schema, REPLY_TOKENS)
    };
    let mut user = Sendable::fill("Question: {question}\n", &[("question", question)]);
    let select = request(system.clone(), &user, object([("selected", list(text()))]));
    let Some(selection) = model.ask_or_skip::<Selection>(&select).await? else { return Ok(search) };
    search.turns.push(selection.tokens);

    let answering = |user: &Sendable| {
        let system = Sendable::fixed(include_str!("../model/prompts/recall_answer.md"));
        request(system, user, object([("answer", text())]))
    };
    for note in picked(&selection.value.selected, offered(folder, times)) {
        let Some((path, start)) = folder.drawn_from(&note.path, &note.path).zip(start_of(folder, note)) else {
            continue;
        };
        let shown = within(room_after(model, &answering(&user)), start);
        search.bytes_read += shown.len();
        user.push(&framed(&path, &shown, note.is_cut_by_recall()));
    }
    let Some(reply) = model.ask_or_skip::<Answer>(&answering(&user)).await? else { return Ok(search) };
    search.turns.push(reply.tokens);
    Ok(Search { answer: Some(reply.value.answer).filter(|answer| !answer.trim().is_empty()), ..search })
}

/// The first few of `selected` that were on offer, each once.
fn picked<'a>(selected: &[String], mut offered: Vec<&'a Note>) -> Vec<&'a Note> {
    let take = |path: &String| Some(offered.remove(offered.iter().position(|note| note.path == path.trim())?));
    selected.iter().filter_map(take).take(recall::PICKED).collect()
}

/// It is masked before it is cut, since half a secret is not recognised.
fn start_of(folder: Outbound, note: &Note) -> Option<Sendable> {
    let masked = folder.drawn_from(&note.path, &note.text)?;
    Some(masked.start(masked.split_inclusive('\n').take(note.recalled_lines()).map(str::len).sum()))
}

fn framed(path: &Sendable, shown: &Sendable, is_cut: bool) -> Sendable {
    let end = Sendable::fixed(if is_cut { "the rest of this note was cut" } else { "end" });
    Sendable::fill(
        "\n{mark} memory: {path}\n{shown}\n{mark} {end}\n",
        &[("mark", &Sendable::boundary(&[shown])), ("path", path), ("shown", shown), ("end", &end)],
    )
}
