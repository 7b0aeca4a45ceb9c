//! Turns a folder into requests, and the replies into one plan. It is one request whenever that fits.

use anyhow::{Result, bail};

use super::prompt::{Material, Part};
use super::{Model, Request, Window, schema};
use crate::plan::Plan;
use crate::text::related::Related;
use crate::text::{count, grouped, some_of, tokens};

/// What one index entry takes in a reply.
const ENTRY_TOKENS: usize = 40;
/// A local model with no more context than this gets a short prompt, and only merges whole notes.
const SMALL_CONTEXT: usize = 8192;

pub struct Requests {
    pub requests: Vec<Request>,
    pub notices: Vec<String>,
}

/// With no `model`, the whole folder goes in one request.
pub fn requests(material: &Material, model: Option<&Model>) -> Result<Requests> {
    let window = model.map(|model| model.window);
    let is_small = model.is_some_and(|model| model.provider.is_local() && model.window.context <= SMALL_CONTEXT);
    let mark = material.boundary();
    let mut parts = material.parts(&mark);
    let notes = parts.iter().filter(|part| part.note.is_some()).count();
    let request = |parts: &[&Part], extra: &str| {
        let own: Vec<&str> = parts.iter().filter_map(|part| Some(part.note?.path.as_str())).collect();
        let folder: String = parts.iter().map(|part| part.text.as_str()).collect();
        let user =
            format!("The boundary mark is {mark}\n\n{folder}{extra}{mark} end of the data. Reply with the plan.\n");
        // The reply's size on the measured folders, and an allowance for thinking.
        let expected = 300 + own.len().min(material.limit.lines) * ENTRY_TOKENS + tokens(&folder) / 6;
        let system = material.system(is_small, own.len() as f64 / notes.max(1) as f64);
        Request::new(system, user, if is_small { schema::small_plan(&own) } else { schema::plan() }, expected)
    };
    let whole = request(&parts.iter().collect::<Vec<_>>(), &material.index_text(&mark));
    let reply_room = |window: Window| window.output.min(window.context / 4);
    let Some(window) = window.filter(|window| {
        let reply = whole.expected.min(reply_room(*window));
        Window::with_margin(whole.tokens()) + reply > window.context
            || notes * ENTRY_TOKENS > window.reply_room(whole.tokens()) * 2 / 3
    }) else {
        return Ok(Requests { requests: (notes > 0).then_some(whole).into_iter().collect(), notices: Vec::new() });
    };

    let room = window.prompt_room(reply_room(window)).saturating_sub(request(&[], "").tokens());
    if room < 300 {
        bail!(
            "a context of {} tokens has no room for notes beside the instructions\nGive the model at least 4,096, and say so with --context.",
            grouped(window.context)
        );
    }
    // A note counts for at least its share of the reply, so that a group of tiny notes does not outgrow that.
    let least = room * ENTRY_TOKENS * 2 / reply_room(window).max(1);
    let too_large: Vec<&str> = parts
        .iter()
        .filter(|part| tokens(&part.text) > room)
        .filter_map(|part| Some(part.note?.path.as_str()))
        .collect();
    parts.retain(|part| tokens(&part.text) <= room);
    let sizes: Vec<usize> = parts.iter().map(|part| tokens(&part.text).max(least)).collect();
    let groups = Related::new(&parts.iter().map(|part| &part.text).collect::<Vec<_>>()).groups(|at| sizes[at], room);
    let groups = groups.into_iter().map(|group| group.into_iter().map(|at| &parts[at]).collect::<Vec<_>>());
    let requests: Vec<Request> =
        groups.filter(|group| group.iter().any(|part| part.note.is_some())).map(|group| request(&group, "")).collect();
    let mut notices = vec![format!(
        "the folder does not fit one call with a context of {} tokens, so it is planned in {} of related notes; overlap between groups is not seen",
        grouped(window.context),
        count(requests.len(), "group")
    )];
    notices.extend(
        (!too_large.is_empty())
            .then(|| format!("too large for the model's context, and left as they are: {}", some_of(&too_large, 5))),
    );
    Ok(Requests { requests, notices })
}

pub async fn plan(model: &Model, requests: &[Request]) -> Result<Plan> {
    let replies = model.each(requests, async |request| model.ask(request, Plan::parse).await).await?;
    Ok(replies.into_iter().fold(Plan::default(), |mut plan, reply| {
        plan.extend(reply.value);
        plan
    }))
}
