//! The planner's tools. The prompt goes out in parts and the plan comes back in pieces, since neither fits one message.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Map, Value};

use crate::cli::app::App;
use crate::cli::rewrite::Part;
use crate::cli::summary;
use crate::plan::{Plan, json_object};
use crate::store::git;
use crate::workflow::rewrite::{Brief, Extent, Leeway, Reach, Rewrite, Sent};

/// One prompt, and as much of its plan as has come.
pub struct Draft {
    brief: Brief,
    prompt: String,
    sent: Sent,
    pieces: BTreeMap<usize, Map<String, Value>>,
}

fn with_rewrite<T>(app: &App, brief: &Brief, work: impl FnOnce(Rewrite) -> Result<T>) -> Result<T> {
    let (dir, config) = (app.context.folder(None)?, app.context.config()?);
    let reach = Reach { project: None, extent: Extent::Everything };
    let leeway = Leeway { safe_only: false, allow_large_loss: false };
    work(Rewrite::open(&app.context, &dir, None, brief, &reach, &config, leeway)?)
}

fn parse(fields: &Map<String, Value>) -> Result<Plan> {
    Plan::parse(&serde_json::to_string(fields)?)
        .map_err(|problem| anyhow!("that is not a plan: {problem}\nThe prompt describes the format."))
}

impl Draft {
    pub fn start(app: &App, transcripts: bool) -> Result<Self> {
        let transcripts = transcripts.then_some(None);
        let brief = Brief { instructions: None, pin: Vec::new(), exclude: Vec::new(), transcripts };
        let (request, sent) = with_rewrite(app, &brief, |rewrite| rewrite.prompt())?;
        Ok(Self { brief, prompt: format!("{}\n{}", &*request.system, &*request.user), sent, pieces: BTreeMap::new() })
    }

    pub fn prompt(&self, part: usize) -> Result<String> {
        Ok(Part::of(&self.prompt, part)?.to_string())
    }

    pub fn keep(&mut self, piece: usize, plan: Value) -> Result<String> {
        let plan = plan.as_str().map_or(Ok(plan.clone()), json_object)?;
        let fields =
            plan.as_object().context("that is not a plan: it is no JSON object\nThe prompt describes the format.")?;
        parse(fields)?;
        self.pieces.insert(piece, fields.clone());
        Ok(format!("Piece {piece} is kept."))
    }

    /// The lists of the pieces are joined before they are read, so one piece can cite the news of another.
    fn joined(&self, pieces: usize) -> Result<Plan> {
        ensure!(pieces > 0, "a plan has at least one piece\nSend it with `plan`, and give their number.");
        let (mut lists, mut whole) = (BTreeMap::<String, Vec<Value>>::new(), Map::new());
        for number in 1..=pieces {
            let piece =
                self.pieces.get(&number).with_context(|| format!("piece {number} is missing\nSend it with `plan`."))?;
            for (key, value) in piece.clone() {
                match value {
                    Value::Array(entries) => lists.entry(key).or_default().extend(entries),
                    Value::Object(_) => lists.entry(key).or_default().push(value),
                    _ => drop(whole.insert(key, value)),
                }
            }
        }
        let mut ids = BTreeSet::new();
        for id in lists.get("news").into_iter().flatten().filter_map(|news| news["id"].as_str()) {
            ensure!(ids.insert(id), "the news {id} comes twice\nNumber the news through all the pieces.");
        }
        whole.extend(lists.into_iter().map(|(key, entries)| (key, entries.into())));
        parse(&whole)
    }

    pub fn build(&self, app: &App, pieces: usize) -> Result<String> {
        let plan = self.joined(pieces)?;
        let written = with_rewrite(app, &self.brief, |rewrite| rewrite.answer(&self.sent, plan))?;
        // Other commands do this as they end.
        let _ = git::hide_own(&app.context.state.root);
        Ok(app.console.rendered(&summary::written(&written)))
    }
}
