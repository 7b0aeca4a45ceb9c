//! `config.toml`. An unknown key is an error, since a mistyped `exclude` would send what it was meant to hold back.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use crate::model::cost::Price;
use crate::model::provider::Kind;
use crate::store;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Option<u32>,
    pub provider: Option<Kind>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub effort: Option<String>,
    pub context: Option<usize>,
    pub max_cost: Option<f64>,
    pub concurrency: Option<usize>,
    /// In seconds.
    pub idle_timeout: Option<u32>,
    pub transcript_tokens: Option<usize>,
    pub project_tokens: Option<usize>,
    pub pin: Vec<String>,
    pub exclude: Vec<String>,
    pub prices: BTreeMap<String, Price>,
    pub auto: Thresholds,
}

/// When `auto` runs, and what it may spend.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub changed_notes: usize,
    pub index_percent: usize,
    pub hours_between_paid_runs: f64,
    /// Dollars for each folder in a calendar month (UTC).
    pub monthly_cap: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { changed_notes: 5, index_percent: 90, hours_between_paid_runs: 24.0, monthly_cap: 20.0 }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = store::read_optional(path)?.unwrap_or_default();
        // The line itself is not quoted: it may hold a key, which does not belong here.
        let invalid = |error: toml::de::Error| {
            let line = error
                .span()
                .and_then(|span| text.get(..span.start))
                .map_or(1, |before| before.matches('\n').count() + 1);
            anyhow!(
                "{}:{line}: {}\nCorrect that line. Keys go in the environment, never in this file.",
                path.display(),
                error.message().trim()
            )
        };
        let config: Self = toml::from_str(&text).map_err(invalid)?;
        ensure!(
            config.version.is_none_or(|version| version <= crate::versioned::VERSION),
            "{} is from a later memdream\nUpgrade memdream.",
            path.display()
        );
        let prices = config.prices.values().flat_map(|price| [price.input, price.output]);
        let mut amounts =
            prices.chain(config.max_cost).chain([config.auto.monthly_cap, config.auto.hours_between_paid_runs]);
        ensure!(
            amounts.all(|amount| amount.is_finite() && amount >= 0.0),
            "{} has a price, cap or time below zero\nCorrect it.",
            path.display()
        );
        Ok(config)
    }

    /// For a file that names no provider yet. The line goes first, so that it is in no table.
    pub fn save_provider(path: &Path, provider: Kind) -> Result<()> {
        let old = store::read_optional(path)?.unwrap_or_else(|| format!("version = {}\n", crate::versioned::VERSION));
        store::write_private(&store::resolve(path)?, format!("provider = \"{}\"\n{old}", provider.name()).as_bytes())
    }
}
