//! Which model to use. Flags beat the environment, which beats the config file.

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::ValueEnum;

use super::app::{App, variable};
use super::between;
use super::config::Config;
use crate::model::cache::Cache;
use crate::model::cost::{Budget, Usage};
use crate::model::provider::{Key, Kind, Settings};
use crate::model::{Event, Model};
use crate::platform;
use crate::text::grouped;

const MAX_COST: f64 = 5.0;

#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
pub struct ModelArgs {
    /// Who to ask [default: anthropic if its key is set, else offline]
    #[arg(long, value_enum)]
    pub provider: Option<Kind>,
    /// The model's name [default: the provider's]
    #[arg(long)]
    pub model: Option<String>,
    /// The server's address
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// How hard the model thinks, such as low, medium or high
    #[arg(long)]
    pub effort: Option<String>,
    /// The model's context size, where the server does not tell it
    #[arg(long, value_name = "TOKENS", value_parser = between(1, 100_000_000))]
    pub context: Option<usize>,
    /// The most that the run may cost [default: 5]
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// Neither read nor write cached replies
    #[arg(long)]
    pub no_cache: bool,
}

fn dollars(text: &str) -> Result<f64, String> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|amount| amount.is_finite() && *amount >= 0.0)
        .ok_or_else(|| "write an amount of dollars, like 2.50".into())
}

fn claude_program() -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.flat_map(|folder| platform::CLAUDE_NAMES.map(|name| folder.join(name))).find(|program| program.is_file())
}

fn key(variables: &[&'static str]) -> Option<Key> {
    variables.iter().find_map(|name| Some(Key { variable: name, value: variable(name)? }))
}

const ANTHROPIC_KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];

/// A model, decided but not yet connected to.
#[derive(Clone)]
pub struct Choice {
    pub settings: Settings,
    pub max_cost: f64,
    pub must_hold_cap: bool,
    pub use_cache: bool,
    /// Nobody named a provider, and there is no key.
    pub fell_to_offline: bool,
}

impl ModelArgs {
    /// With `may_offer`, a user at a terminal who has `claude` and no key is asked once whether to use it.
    pub fn choose(&self, app: &App, config: &Config, may_offer: bool) -> Result<Choice> {
        let unknown = |name: &str| {
            anyhow!("MEMDREAM_PROVIDER is `{name}`\nSet it to anthropic, claude-code, openai, ollama or offline.")
        };
        let from_environment = || {
            variable("MEMDREAM_PROVIDER")
                .map(|name| Kind::from_str(&name, true).map_err(|_| unknown(&name)))
                .transpose()
        };
        let mut named = if self.provider.is_some() { self.provider } else { from_environment()?.or(config.provider) };
        named = named.or(key(&ANTHROPIC_KEYS).map(|_| Kind::Anthropic));
        if named.is_none() && may_offer && app.console.can_ask() && claude_program().is_some() {
            let question =
                "No API key is set, but Claude Code is installed. Send your notes to it, on your subscription? [y/N]";
            let kind = if app.console.ask(question, "yn", 'n')? == 'y' { Kind::ClaudeCode } else { Kind::Offline };
            Config::save_provider(&app.config_file, kind)?;
            app.console.status(&format!("Saved provider = \"{}\" in {}.", kind.name(), app.config_file.display()));
            named = Some(kind);
        }
        let kind = named.unwrap_or(Kind::Offline);
        let (keys, address): (&[&str], &str) = match kind {
            Kind::Anthropic => (&ANTHROPIC_KEYS, "ANTHROPIC_BASE_URL"),
            Kind::Openai => (&["OPENAI_API_KEY"], "OPENAI_BASE_URL"),
            Kind::Ollama => (&[], "OLLAMA_HOST"),
            Kind::ClaudeCode | Kind::Offline => (&[], "MEMDREAM_BASE_URL"),
        };
        // The file's model and address belong to the file's provider.
        let none = Config::default();
        let file = if config.provider.is_none_or(|own| own == kind) { config } else { &none };
        let pick = |flag: &Option<String>, names: &[&str], file: &Option<String>| {
            flag.clone().or_else(|| names.iter().find_map(|name| variable(name))).or(file.clone())
        };
        let model = pick(&self.model, &["MEMDREAM_MODEL"], &file.model);
        let cap = variable("MEMDREAM_MAX_COST")
            .map(|cap| dollars(&cap).map_err(|step| anyhow!("MEMDREAM_MAX_COST is `{cap}`: {step}")))
            .transpose()?;
        let settings = Settings {
            kind,
            price: config.prices.get(model.as_deref().unwrap_or(crate::model::DEFAULT_MODEL)).copied(),
            model,
            base_url: pick(&self.base_url, &["MEMDREAM_BASE_URL", address], &file.base_url),
            key: key(keys),
            effort: pick(&self.effort, &["MEMDREAM_EFFORT"], &file.effort),
            context: self.context.or(file.context),
            concurrency: config.concurrency,
            idle_timeout: config.idle_timeout.map(|seconds| Duration::from_secs(seconds.into())),
            claude: (kind == Kind::ClaudeCode).then(claude_program).flatten(),
            claude_has_gateway: variable("ANTHROPIC_BASE_URL").is_some(),
        };
        let cap = self.max_cost.or(cap).or(config.max_cost);
        Ok(Choice {
            settings,
            max_cost: cap.unwrap_or(MAX_COST),
            must_hold_cap: cap.is_some(),
            use_cache: !self.no_cache,
            fell_to_offline: named.is_none(),
        })
    }
}

impl Choice {
    /// With no provider and no key, an estimate is for the run that a key would give.
    pub fn for_estimate(mut self, is_estimate: bool) -> Self {
        if is_estimate && self.fell_to_offline {
            self.settings.kind = Kind::Anthropic;
        }
        self
    }

    pub fn is_offline(&self) -> bool {
        self.settings.kind == Kind::Offline
    }

    /// A second model of the same run passes the first one's `budget`.
    pub async fn connect(&self, app: &App, is_large: bool, budget: Option<Rc<Budget>>) -> Result<Model> {
        let console = app.console.clone();
        let (bytes, steps) = (Cell::new(0), Cell::new(String::new()));
        let show = move |event: Event| {
            match event {
                Event::Notice(text) => return console.notice(&text),
                Event::Text(more) => bytes.update(|bytes| bytes + more),
                Event::Progress { done, of } => {
                    steps.set(if of > 1 { format!("{done} of {of} done, ") } else { String::new() })
                }
            }
            let done = steps.take();
            console.progress(format!("Asking the model: {done}{} bytes received", grouped(bytes.get())));
            steps.set(done);
        };
        let cache = Cache { dir: app.cache_dir.clone(), enabled: self.use_cache };
        Model::connect(
            self.settings.clone(),
            is_large,
            budget.unwrap_or_else(|| Rc::new(Budget::new(self.max_cost, self.must_hold_cap))),
            cache,
            Rc::new(show),
        )
        .await
    }
}

pub fn estimate_line(name: &str, estimate: &Usage) -> String {
    format!("Estimate for {name}: {estimate}")
}

/// What `--estimate` prints.
pub fn print_estimate(app: &App, name: &str, estimate: &Usage, max_cost: f64) -> Result<()> {
    let over = estimate.cost.is_some_and(|cost| cost > max_cost);
    let json = serde_json::json!({"planner": name, "estimate": estimate, "max_cost": max_cost, "over_cap": over});
    let warning = if over {
        format!("\nThat is over the cap of {}; raise it with --max-cost.", crate::model::cost::dollars(max_cost))
    } else {
        String::new()
    };
    app.console.result(json, || estimate_line(name, estimate) + &warning)
}

/// Shows the estimate, refuses if it is over the cap, and does the work with a spinner.
pub async fn spend<T>(
    app: &App,
    model: &Model,
    estimate: &Usage,
    smaller: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    app.console.status(&estimate_line(&model.name(), estimate));
    model.afford(estimate, smaller)?;
    app.console.progress("Asking the model".into());
    let result = work.await;
    app.console.end_progress();
    if result.is_err() && model.usage().calls > 0 {
        app.console.status(&format!("Spent: {}", model.usage()));
    }
    result
}
