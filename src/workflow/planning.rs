//! From a folder to a plan, for `rewrite` and `auto`.

use std::path::PathBuf;

use anyhow::Result;

use super::choice::{Choice, Estimate, spend};
use super::config::Config;
use super::context::Context;
use super::job::{Job, Planned};
use super::{globs, transcripts};
use crate::model::cost::Usage;
use crate::model::{self, Model, Request, planner};
use crate::outbound::{Material, Outbound};
use crate::plan::{Plan, offline};
use crate::report::{self, Origin};
use crate::rewrite::Options;
use crate::store::Folder;
use crate::text::count;

const TRANSCRIPT_TOKENS: usize = 8000;
/// Past either of these a folder may outgrow the usual context, so the provider is asked for its real one.
const MANY_NOTES: usize = 300;
const MANY_BYTES: usize = 500_000;

/// What the user asks of a plan.
pub struct Brief {
    pub instructions: Option<String>,
    pub pin: Vec<String>,
    pub exclude: Vec<String>,
    /// Whether to read transcripts, and from which folder if not from the project's.
    pub transcripts: Option<Option<PathBuf>>,
}

pub(super) struct Planning<'a> {
    pub job: Job<'a>,
    pub brief: &'a Brief,
    transcript_tokens: usize,
}

impl<'a> Planning<'a> {
    pub fn new(context: &'a Context, folder: Folder, brief: &'a Brief, config: &Config) -> Result<Self> {
        let options = Options {
            limit: context.limit,
            pin: globs::resolve(config.pin.iter().chain(&brief.pin), &[&folder.root]),
            exclude: globs::resolve(config.exclude.iter().chain(&brief.exclude), &[&folder.root]),
            ..Options::default()
        };
        let job = Job::new(context, folder, options)?;
        job.options.protection()?;
        let given = [&config.pin, &brief.pin, &config.exclude, &brief.exclude];
        globs::warn_of_unmatched(context, given.into_iter().flatten(), &[&job.folder])?;
        Ok(Self { job, brief, transcript_tokens: config.transcript_tokens.unwrap_or(TRANSCRIPT_TOKENS) })
    }

    /// With a `plan`, the passages that it cites are read whatever their score.
    pub fn read_transcripts(&mut self, plan: Option<&Plan>) -> Result<()> {
        let Some(dir) = &self.brief.transcripts else { return Ok(()) };
        let operations = plan.iter().flat_map(|plan| &plan.operations);
        let cited = operations.flat_map(|operation| operation.citations()).cloned().collect();
        self.job.options.passages = transcripts::read(&self.job, dir.as_deref(), self.transcript_tokens, &cited)?;
        Ok(())
    }

    /// Without a `model`, one request for the whole folder.
    pub fn requests(&self, model: Option<&Model>) -> Result<planner::Requests> {
        let job = &self.job;
        let protection = job.options.protection()?;
        let material = Material {
            folder: Outbound::new(&job.folder.memory, &job.secrets, &protection),
            limit: job.options.limit,
            instructions: self.brief.instructions.as_deref().unwrap_or_default(),
            rejections: &job.rejections,
            passages: &job.options.passages,
        };
        planner::requests(&material, model)
    }

    pub async fn connect(&mut self, choice: &Choice) -> Result<(Model, Vec<Request>)> {
        let memory = &self.job.folder.memory;
        let bytes: usize = memory.files().map(|note| note.text.len()).sum();
        let is_large = memory.notes.len() > MANY_NOTES || bytes > MANY_BYTES;
        let model = choice.connect(self.job.context, is_large, None).await?;
        let planner::Requests { requests, notices } = self.requests(Some(&model))?;
        self.job.notices.extend(notices);
        Ok((model, requests))
    }

    /// `on_cost` hears the estimate just before the first call, and the real cost after the last, even if it failed.
    pub fn plan(&mut self, choice: &Choice, mut on_cost: impl FnMut(&Usage) -> Result<()>) -> Result<Planned> {
        if choice.is_offline() {
            let plan = offline::plan(&self.job.folder.memory, &self.job.options.protection()?);
            return Ok(Planned { plan, origin: Origin { planner: report::OFFLINE.into(), usage: Usage::default() } });
        }
        model::run(async {
            let (model, requests) = self.connect(choice).await?;
            let estimate = Estimate { model: model.name(), usage: model.estimate(&requests) };
            let (context, secrets) = (self.job.context, self.job.secrets.count());
            if secrets > 0 {
                context.observer.status(&format!("{} masked.", count(secrets, "likely secret")));
            }
            let work = async {
                on_cost(&estimate.usage)?;
                let plan = planner::plan(&model, &requests).await;
                on_cost(&model.usage()).and(plan)
            };
            let smaller = "choose a cheaper --model, or send less with --exclude";
            let plan = spend(context, &model, &estimate, smaller, work).await?;
            Ok(Planned { plan, origin: Origin { planner: model.name(), usage: model.usage() } })
        })
    }
}
