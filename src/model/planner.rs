//! Turns a folder into requests, and the replies into one plan. It is one request whenever that fits.

use anyhow::{Result, bail};

use super::provider::Window;
use super::request::Request;
use super::{Model, schema};
use crate::outbound::{Material, Part, Sendable};
use crate::plan::Plan;
use crate::text::related::Related;
use crate::text::{count, grouped, some_of, tokens};

/// What one index entry takes in a reply.
const ENTRY_TOKENS: usize = 40;
/// Plans took 22 to 31% of the size of three real folders.
const NOTE_TOKENS_PER_REPLY_TOKEN: usize = 3;
/// A local model with no more context than this gets a short prompt, and only merges whole notes.
const SMALL_CONTEXT: usize = 8192;
/// The model is asked for an index of this share of the limit, which leaves room for new notes.
const INDEX_GOAL_PERCENT: usize = 70;
/// Its size is held lower than its lines, since every conversation pays for that.
const INDEX_UNITS_PERCENT: usize = 56;
/// With less room than this for notes, hardly one would fit.
const LEAST_ROOM: usize = 300;

#[derive(Default)]
pub struct Requests {
    pub requests: Vec<Request>,
    pub notices: Vec<String>,
    /// Whether they ask a model to save what the transcripts teach.
    pub can_learn: bool,
}

/// With no `model`, the whole folder goes in one request.
pub fn requests(material: &Material, model: Option<&Model>) -> Result<Requests> {
    let mark = material.boundary();
    let is_small = model.is_some_and(|model| model.provider.is_local() && model.window.context <= SMALL_CONTEXT);
    let (notes, mut index) = rayon::join(|| material.parts(&mark, is_small), || material.index_parts(&mark));
    let mut notices = Vec::new();
    if is_small {
        index.clear();
        let notice = "a model with so small a context only merges notes, so the index's own text is not sent";
        notices.extend(material.has_index_text().then(|| notice.to_owned()));
    }
    let count = paths(&Vec::from_iter(&notes)).len();
    if count == 0 && (is_small || !(material.has_index_text() || notes.iter().any(|part| part.is_the_users))) {
        return Ok(Requests { notices, ..Requests::default() });
    }
    let parts: Vec<&Part> = index.iter().map(|(part, _)| part).chain(&notes).collect();
    let bytes = parts.iter().map(|part| part.text.len()).sum();
    let prompter = Prompter { material, is_small, notes: count, bytes, mark };
    let whole = prompter.request(&parts, &material.other_notes(&prompter.mark, false));
    let mut planned = match model.map(|model| model.window) {
        Some(window) if !prompter.fits(&whole, window) => {
            // Each note takes its entries along, so a part of the index that has nothing else is not needed.
            let notes = material.parts(&prompter.mark, true);
            let prose = index.iter().filter(|(_, has_prose)| *has_prose).map(|(part, _)| part);
            prompter.in_groups(&prose.chain(&notes).collect::<Vec<_>>(), window)?
        }
        _ => Requests { requests: vec![whole], ..Requests::default() },
    };
    planned.notices.extend(notices);
    planned.can_learn = !is_small;
    Ok(planned)
}

fn paths<'a>(parts: &[&Part<'a>]) -> Vec<&'a str> {
    parts.iter().filter_map(|part| part.path).collect()
}

/// What is set aside for the reply, so that most of a small context is left for notes.
fn reply_room(window: Window) -> usize {
    window.output.min(window.context / 4)
}

/// The room that a `reply` needs. Thinking counts against the same limit, and a plan that is cut off is paid for and lost.
fn with_thinking(reply: usize) -> usize {
    reply + reply / 2
}

struct Prompter<'a> {
    material: &'a Material<'a>,
    mark: Sendable,
    is_small: bool,
    /// How many are sent in all.
    notes: usize,
    /// Of those, and of the index.
    bytes: usize,
}

impl Prompter<'_> {
    fn request(&self, parts: &[&Part], others: &Sendable) -> Request {
        let paths = paths(parts);
        let folder: Sendable = parts.iter().map(|part| &part.text).collect();
        let user = Sendable::fill(
            "Today is {today}. The boundary mark is {mark}\n\n{folder}{others}{mark} end of the data. Reply with the plan.\n",
            &[("today", &self.material.today()), ("mark", &self.mark), ("folder", &folder), ("others", others)],
        );
        let expected = 300
            + paths.len().min(self.material.limit.lines) * ENTRY_TOKENS
            + tokens(&folder) / NOTE_TOKENS_PER_REPLY_TOKEN;
        let schema = if self.is_small {
            schema::small_plan(&paths)
        } else {
            schema::plan(self.material.project.is_some(), self.material.is_partial())
        };
        Request::new(self.system(folder.len()), user, schema, expected)
    }

    /// The instructions for a call that plans this many `bytes`, and so has their share of the index.
    fn system(&self, bytes: usize) -> Sendable {
        let (share, goal) =
            ((bytes as f64 / self.bytes.max(1) as f64).min(1.0), self.material.limit.percent(INDEX_GOAL_PERCENT));
        let scaled = |whole: usize, least: usize| Sendable::number(((whole as f64 * share) as usize).max(least));
        let template =
            if self.is_small { include_str!("prompts/rewrite_small.md") } else { include_str!("prompts/rewrite.md") };
        let mut system = Sendable::fill(
            template,
            &[
                ("lines", &scaled(goal.lines, 5)),
                ("units", &scaled(self.material.limit.percent(INDEX_UNITS_PERCENT).units, 600)),
            ],
        );
        let sections = [
            (self.material.is_partial(), include_str!("prompts/changed.md")),
            (self.material.project.is_some(), include_str!("prompts/project.md")),
            (self.material.has_transcripts(), include_str!("prompts/transcripts.md")),
        ];
        for (_, section) in sections.into_iter().filter(|(applies, _)| *applies && !self.is_small) {
            system.push(&Sendable::fixed(section));
        }
        let wishes = self.material.wishes();
        if !wishes.is_empty() {
            system.push(&Sendable::fill("\n## The user's own wishes\n\n{wishes}\n", &[("wishes", &wishes)]));
        }
        system
    }

    fn fits(&self, whole: &Request, window: Window) -> bool {
        // A plan of whole-note merges is short, whatever the size of the notes.
        let reply = if self.is_small {
            whole.expected.min(reply_room(window))
        } else {
            with_thinking(window.counted(whole.expected))
        };
        let prompt_fits = window.holds(whole.tokens(), reply);
        // A third of the reply is left for the operations.
        let index_fits = self.notes * ENTRY_TOKENS <= window.reply_room(whole.tokens()) * 2 / 3;
        prompt_fits && index_fits
    }

    fn in_groups(&self, parts: &[&Part], window: Window) -> Result<Requests> {
        let room_beside = |others: &Sendable| {
            window.prompt_room(reply_room(window)).saturating_sub(self.request(&[], others).tokens())
        };
        // Every group hears of the unsent notes, unless they would take more room than its own.
        let mut others = self.material.other_notes(&self.mark, true);
        if self.is_small || room_beside(&others) < tokens(&others).max(LEAST_ROOM) {
            others = Sendable::default();
        }
        let room = room_beside(&others);
        if room < LEAST_ROOM {
            bail!(
                "a context of {} tokens has no room for notes beside the instructions\nGive the model at least 4,096, and say so with --context.",
                grouped(window.context)
            );
        }
        let (fitting, too_large): (Vec<&Part>, Vec<&Part>) = parts.iter().partition(|part| tokens(&part.text) <= room);
        // A note counts for at least its share of the reply, so that a group's plan does not outgrow that.
        let size = |text: &&str| {
            let reply = (ENTRY_TOKENS + tokens(text) / NOTE_TOKENS_PER_REPLY_TOKEN).max(2 * ENTRY_TOKENS);
            let reply = window.counted(if self.is_small { reply } else { with_thinking(reply) });
            tokens(text).max(room * reply / reply_room(window).max(1)).min(room)
        };
        let texts: Vec<&str> = fitting.iter().map(|part| &*part.text).collect();
        let sizes: Vec<usize> = texts.iter().map(size).collect();
        let mut requests = Vec::new();
        for group in Related::new(&texts).groups(|at| sizes[at], room) {
            let group: Vec<&Part> = group.into_iter().map(|at| fitting[at]).collect();
            if !paths(&group).is_empty() || (!self.is_small && group.iter().any(|part| part.is_the_users)) {
                requests.push(self.request(&group, &others));
            }
        }
        let mut notices = vec![format!(
            "the folder does not fit one call with a context of {} tokens and a reply of {}, so it is planned in {} of related notes; overlap between groups is not seen",
            grouped(window.context),
            grouped(reply_room(window)),
            count(requests.len(), "group")
        )];
        if others.is_empty() && self.material.is_partial() && !self.is_small {
            notices.push("there is no room for the descriptions of the unchanged notes".into());
        }
        let too_large = paths(&too_large);
        if !too_large.is_empty() {
            notices
                .push(format!("too large for the model's context, and left as they are: {}", some_of(&too_large, 5)));
        }
        Ok(Requests { requests, notices, ..Requests::default() })
    }
}

pub async fn plan(model: &Model, requests: &[Request]) -> Result<Plan> {
    let replies = model.each(requests, async |request| model.ask(request, Plan::parse).await).await?;
    Ok(replies.into_iter().fold(Plan::default(), |mut plan, reply| {
        plan.extend(reply.value);
        plan
    }))
}
