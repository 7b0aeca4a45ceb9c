//! What a model's calls will cost, and how the cap bounds each one.

use std::time::Duration;

use anyhow::{Result, bail};

use super::cost::{self, Price, Tokens, Usage, dollars};
use super::provider::Kind;
use super::{DEFAULT_MODEL, Event, Model, OverCap, Request, Unusable};
use crate::text::grouped;

impl Model {
    pub fn price(&self) -> Option<Price> {
        self.settings.price.or(match (self.settings.kind, &self.settings.model) {
            (Kind::Ollama, _) if self.provider.is_local() => Some(Price { input: 0.0, output: 0.0 }),
            (Kind::ClaudeCode, None) => cost::list_price(DEFAULT_MODEL),
            _ => cost::list_price(self.provider.model()),
        })
    }

    pub fn add_estimate(&self, usage: &mut Usage, calls: usize, tokens: Tokens) {
        usage.api_equivalent = self.settings.kind == Kind::ClaudeCode;
        usage.add(calls, tokens, self.price().map(|price| price.of(tokens)));
    }

    /// What `requests` will probably take. Those with a cached reply are free.
    pub fn estimate<'r>(&self, requests: impl IntoIterator<Item = &'r Request>) -> Usage {
        let mut usage = Usage::default();
        for request in requests {
            match self.cache.get(&self.key(request)) {
                Some(_) => usage.cached += 1,
                None => self.add_estimate(
                    &mut usage,
                    1,
                    Tokens {
                        input: request.tokens(),
                        output: request.expected.min(self.window.output),
                        ..Tokens::default()
                    },
                ),
            }
        }
        usage
    }

    /// Fails if `estimate` is over the cap. `smaller` says how to make the run cheaper.
    pub fn afford(&self, estimate: &Usage, smaller: &str) -> Result<()> {
        match estimate.cost {
            Some(cost) if cost > self.budget.cap => {
                bail!(OverCap(format!(
                    "the estimate of {} is over the cap of {}; no call was made\nRaise --max-cost, or {smaller}.",
                    dollars(cost),
                    dollars(self.budget.cap)
                )))
            }
            None if self.budget.must_hold && !self.provider.is_local() && self.settings.kind != Kind::ClaudeCode => {
                bail!(
                    "the price of {} is unknown, so no cost cap can hold; no call was made\nSet it under [prices] in the config file.",
                    self.provider.model()
                )
            }
            None => (self.on_event)(Event::Notice(format!(
                "the price of {} is unknown, so --max-cost cannot hold; set it under [prices] in the config file",
                self.provider.model()
            ))),
            Some(_) => {}
        }
        Ok(())
    }

    /// The longest reply that the window and the cap allow. Waits while calls under way hold what it needs.
    pub(super) async fn reply_limit(&self, request: &Request, prompt: usize) -> Result<usize> {
        let room = self.window.reply_room(prompt);
        if room < request.expected.min(200) {
            bail!(Unusable(format!(
                "a request of about {} tokens does not fit the context of {}\nRaise --context.",
                grouped(prompt),
                grouped(self.window.context)
            )));
        }
        let Some(price) = self.price().filter(|price| price.output > 0.0) else { return Ok(room) };
        loop {
            let affordable = ((self.budget.available() * 1e6 - prompt as f64 * price.input) / price.output) as usize;
            if affordable >= request.expected.min(room) {
                return Ok(room.min(affordable).min((affordable / self.lanes.get()).max(request.expected * 4)));
            } else if !self.budget.has_calls_under_way() {
                let spent = self.usage().price();
                bail!(
                    "the next call could pass the cap of {}, with {spent} spent\nRaise --max-cost. Finished calls are cached, and are not paid again.",
                    dollars(self.budget.cap)
                );
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}
