//! What `rewrite` and `auto` share on the way from a folder to a plan.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::app::App;
use super::config::Config;
use super::models::{self, Choice};
use crate::claude::{self, passages};
use crate::memory::Note;
use crate::model::cost::Usage;
use crate::model::prompt::Material;
use crate::model::{self, Model, Request, planner};
use crate::plan::{Plan, offline};
use crate::report::Origin;
use crate::rewrite::rejection::Rejection;
use crate::rewrite::{Options, Quote};
use crate::secrets::Secrets;
use crate::store::{self, Folder};
use crate::text::{count, grouped};

const TRANSCRIPT_TOKENS: usize = 8000;

#[derive(clap::Args)]
#[command(next_help_heading = "What to plan")]
pub struct PlanArgs {
    /// Your own wishes for the model
    #[arg(long, value_name = "TEXT")]
    pub instructions: Option<String>,
    /// Never change these notes; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub pin: Vec<String>,
    /// Never change or send these notes; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Also send passages of the project's transcripts, which can then correct a note
    #[arg(long, value_name = "DIR", num_args = 0..=1)]
    pub transcripts: Option<Option<PathBuf>>,
}

/// One folder on its way to a result.
pub struct Job<'a> {
    pub app: &'a App,
    pub folder: Folder,
    pub secrets: Secrets,
    pub options: Options,
    pub notices: Vec<String>,
    pub rejections: Vec<Rejection>,
    instructions: String,
}

impl<'a> Job<'a> {
    pub fn new(app: &'a App, folder: Folder, options: Options) -> Result<Self> {
        let (secrets, rejections) =
            (Secrets::of(folder.memory.files()), app.state.of(&folder.root).rejections(&folder.memory)?);
        Ok(Self { app, notices: folder.notices(), folder, secrets, options, rejections, instructions: String::new() })
    }

    pub fn with_args(app: &'a App, folder: Folder, args: &PlanArgs, config: &Config) -> Result<Self> {
        // Tab completion gives a path from the working folder, or an absolute one.
        let inside = |glob: &String| {
            Some(store::resolve(glob.as_ref()).ok()?.strip_prefix(&folder.root).ok()?.to_str()?.replace('\\', "/"))
        };
        let globs = |saved: &[String], given: &[String]| -> Vec<String> {
            saved
                .iter()
                .chain(given)
                .flat_map(|glob| [Some(glob.clone()), inside(glob).filter(|inside| inside != glob)])
                .flatten()
                .collect()
        };
        let (pin, exclude) = (globs(&config.pin, &args.pin), globs(&config.exclude, &args.exclude));
        let given: Vec<Vec<String>> =
            args.pin.iter().chain(&args.exclude).map(|glob| globs(&[], std::slice::from_ref(glob))).collect();
        let mut job = Self::new(app, folder, Options { limit: app.limit, pin, exclude, ..Options::default() })?;
        job.instructions = args.instructions.clone().unwrap_or_default();
        job.options.protection()?;
        for glob in given {
            let only = Options { exclude: glob.clone(), ..Options::default() }.protection()?;
            if !job.folder.entries.iter().any(|entry| only.excludes(&entry.name)) {
                // Even with --quiet, since a mistyped --exclude sends a private note.
                app.console.tell(&format!("note: `{}` matches no file of the memory folder", glob[0]));
            }
        }
        Ok(job)
    }

    /// With a `plan`, the passages that it cites are read whatever their score.
    pub fn read_transcripts(&mut self, args: &PlanArgs, config: &Config, plan: Option<&Plan>) -> Result<()> {
        let Some(named) = &args.transcripts else { return Ok(()) };
        let root = &self.folder.root;
        let files = match (named, self.app.project_of(root)) {
            (Some(path), _) if !path.exists() => {
                bail!("{} does not exist\nGive --transcripts the folder that holds the .jsonl files.", path.display())
            }
            (Some(path), _) => claude::transcripts_in(path),
            (None, Some(project)) => self.app.claude.transcripts_of(&project),
            (None, None)
                if root
                    .parent()
                    .and_then(|project| project.parent())
                    .is_some_and(|above| above.ends_with("projects")) =>
            {
                claude::transcripts_in(&root.with_file_name(""))
            }
            (None, None) => bail!(
                "it is not known which project {} belongs to\nGive the folder of its transcripts: --transcripts DIR.",
                root.display()
            ),
        };
        let (memory, protection) = (&self.folder.memory, self.options.protection()?);
        let notes: Vec<&Note> =
            memory.notes.values().map(AsRef::as_ref).filter(|note| !protection.excludes(&note.path)).collect();
        let cited = plan
            .iter()
            .flat_map(|plan| plan.operations.iter().flat_map(|operation| operation.citations()))
            .cloned()
            .collect();
        let budget = config.transcript_tokens.unwrap_or(TRANSCRIPT_TOKENS);
        let picked = passages::pick(&files, &notes, memory, &self.secrets, budget, &cited)?;
        self.app.console.status(&format!(
            "Read {}: picked {} ({} of a budget of {} tokens); skipped {} and {}.",
            count(files.len(), "transcript"),
            count(picked.passages.len(), "passage"),
            grouped(picked.tokens),
            grouped(budget),
            count(picked.unknown_records, "unknown record"),
            count(picked.broken_lines, "broken line"),
        ));
        let quote = |passage: passages::Passage| {
            let speaker = Some(if passage.by_user { "user" } else { "assistant" }.to_owned());
            Quote {
                file: passage.file,
                line: passage.line,
                last_line: passage.line,
                text: passage.text,
                date: passage.date,
                speaker,
            }
        };
        self.options.passages = picked.passages.into_iter().map(quote).collect();
        Ok(())
    }

    /// Without a `model`, one request for the whole folder.
    pub fn requests(&self, model: Option<&Model>) -> Result<planner::Requests> {
        let material = Material {
            memory: &self.folder.memory,
            secrets: &self.secrets,
            protection: &self.options.protection()?,
            limit: self.options.limit,
            instructions: &self.instructions,
            rejections: &self.rejections,
            passages: &self.options.passages,
        };
        planner::requests(&material, model)
    }

    pub async fn connect(&mut self, choice: &Choice) -> Result<(Model, Vec<Request>)> {
        let memory = &self.folder.memory;
        let is_large = memory.notes.len() > 300 || memory.files().map(|note| note.text.len()).sum::<usize>() > 500_000;
        let model = choice.connect(self.app, is_large, None).await?;
        let planner::Requests { requests, notices } = self.requests(Some(&model))?;
        self.notices.extend(notices);
        Ok((model, requests))
    }

    /// `on_cost` hears the estimate just before the first call, and the real cost after the last, even if it failed.
    pub fn plan(&mut self, choice: &Choice, mut on_cost: impl FnMut(&Usage) -> Result<()>) -> Result<(Plan, Origin)> {
        if choice.is_offline() {
            let plan = offline::plan(&self.folder.memory, &self.options.protection()?);
            return Ok((plan, Origin { planner: crate::report::OFFLINE.into(), usage: Usage::default() }));
        }
        model::run(async {
            let (model, requests) = self.connect(choice).await?;
            let estimate = model.estimate(&requests);
            if self.secrets.count() > 0 {
                self.app.console.status(&format!("{} masked.", count(self.secrets.count(), "likely secret")));
            }
            let work = async {
                on_cost(&estimate)?;
                let plan = planner::plan(&model, &requests).await;
                on_cost(&model.usage()).and(plan)
            };
            let plan = models::spend(
                self.app,
                &model,
                &estimate,
                "choose a cheaper --model, or send less with --exclude",
                work,
            )
            .await?;
            Ok((plan, Origin { planner: model.name(), usage: model.usage() }))
        })
    }
}
