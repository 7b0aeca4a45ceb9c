//! Asking a model: the cache, the cost cap, retries and one repair round, over any provider.

mod anthropic;
pub mod cache;
mod claude_code;
pub mod cost;
mod events;
mod http;
pub mod judge;
mod ollama;
mod openai;
pub mod planner;
pub mod prompt;
pub mod provider;
pub mod schema;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::{StreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::interrupt;
use crate::text::{clip, digest, grouped, tokens};
pub use anthropic::DEFAULT_MODEL;
use cache::{Cache, Cached};
pub use claude_code::INSIDE;
use cost::{Budget, Price, Tokens, Usage, dollars};
use provider::{Call, Fault, Kind, Provider, Reply, Settings, Window};

const ATTEMPTS: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Request {
    pub system: String,
    pub user: String,
    pub schema: Value,
    /// How many tokens the reply will probably have.
    pub expected: usize,
    /// Many requests have the same system prompt, so it is worth the provider's prompt cache.
    pub shares_system: bool,
    /// Tells apart, in the cache, runs that ask the same thing on purpose.
    pub run: usize,
}

impl Request {
    pub fn new(system: String, user: String, schema: Value, expected: usize) -> Self {
        Self { system, user, schema, expected, shares_system: false, run: 0 }
    }

    /// Some servers put the schema in the prompt, so it counts.
    pub fn tokens(&self) -> usize {
        tokens(&self.system) + tokens(&self.user) + self.schema.to_string().len() / 5
    }
}

pub struct Answer<T> {
    pub value: T,
    pub tokens: Tokens,
}

pub enum Event {
    /// This many more bytes of a reply have arrived.
    Text(usize),
    Progress {
        done: usize,
        of: usize,
    },
    Notice(String),
}

/// The model answered, but with nothing that can be used.
#[derive(Debug)]
pub struct Unusable(String);

/// The estimate is over the cap, so no call was made.
#[derive(Debug)]
pub struct OverCap(pub String);

macro_rules! error_with_message {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
        impl std::error::Error for $name {}
    )*};
}
error_with_message!(Unusable, OverCap);

pub struct Model {
    settings: Settings,
    provider: Box<dyn Provider>,
    pub window: Window,
    pub budget: Rc<Budget>,
    cache: Cache,
    on_event: Rc<dyn Fn(Event)>,
    /// How many calls may run at once just now.
    lanes: Cell<usize>,
}

/// Runs `work`, and drops it, with any child process, as soon as the user interrupts.
pub fn run<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let _deferral = interrupt::defer();
    let interrupted = async {
        loop {
            interrupt::check()?;
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        tokio::select! { result = work => result, error = interrupted => error }
    });
    runtime.shutdown_background();
    result
}

impl Model {
    pub async fn connect(
        settings: Settings,
        is_large: bool,
        budget: Rc<Budget>,
        cache: Cache,
        on_event: Rc<dyn Fn(Event)>,
    ) -> Result<Self> {
        let provider = provider::connect(&settings)?;
        let mut window = provider.window(is_large).await?;
        window.context = settings.context.unwrap_or(window.context);
        budget.usage.borrow_mut().api_equivalent = settings.kind == Kind::ClaudeCode;
        cache.remove_old();
        Ok(Self { settings, provider, window, budget, cache, on_event, lanes: Cell::new(1) })
    }

    /// "anthropic (claude-opus-5-5)"
    pub fn name(&self) -> String {
        format!("{} ({})", self.settings.kind.name(), self.provider.model())
    }

    pub fn usage(&self) -> Usage {
        *self.budget.usage.borrow()
    }

    pub fn price(&self) -> Option<Price> {
        self.settings.price.or(match (self.settings.kind, &self.settings.model) {
            (Kind::Ollama, _) if self.provider.is_local() => Some(Price { input: 0.0, output: 0.0 }),
            (Kind::ClaudeCode, None) => cost::list_price(DEFAULT_MODEL),
            _ => cost::list_price(self.provider.model()),
        })
    }

    fn key(&self, request: &Request) -> String {
        let Settings { kind, base_url, effort, .. } = &self.settings;
        digest(
            json!([
                kind,
                self.provider.model(),
                base_url,
                effort,
                request.system,
                request.user,
                request.schema,
                request.run
            ])
            .to_string(),
        )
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
            None => (self.on_event)(Event::Notice(format!(
                "the price of {} is unknown, so --max-cost cannot hold; set it under [prices] in the config file",
                self.provider.model()
            ))),
            Some(_) => {}
        }
        Ok(())
    }

    /// Does `work` for each item, a few at a time, and returns the results in order. After a failure no new work
    /// starts, but calls under way finish and are cached, since they are paid for.
    pub async fn each<'i, I, T>(&self, items: &'i [I], work: impl AsyncFn(&'i I) -> Result<T>) -> Result<Vec<T>> {
        let usual = if self.provider.is_local() { 1 } else { 4 };
        self.lanes.set(self.settings.concurrency.unwrap_or(usual).min(items.len()).max(1));
        let (failed, done) = (Cell::new(false), Cell::new(0));
        let one = async |(at, item): (usize, &'i I)| {
            let result = if failed.get() { return (at, None) } else { work(item).await };
            failed.update(|failed| failed || result.is_err());
            done.update(|done| done + 1);
            (self.on_event)(Event::Progress { done: done.get(), of: items.len() });
            (at, Some(result))
        };
        let mut results: Vec<_> = stream::iter(items.iter().enumerate())
            .map(|item| one(item))
            .buffer_unordered(self.lanes.get())
            .collect()
            .await;
        results.sort_by_key(|(at, _)| *at);
        results.into_iter().filter_map(|(_, result)| result).collect()
    }

    /// The cached reply or a new one. A reply that `parse` rejects gets one repair round.
    pub async fn ask<T>(&self, request: &Request, parse: impl Fn(&str) -> Result<T>) -> Result<Answer<T>> {
        let key = self.key(request);
        if let Some((value, tokens)) =
            self.cache.get(&key).and_then(|cached| Some((parse(&cached.text).ok()?, cached.tokens)))
        {
            self.budget.usage.borrow_mut().cached += 1;
            return Ok(Answer { value, tokens });
        }
        let mut reply = self.call(request, &key).await?;
        let mut parsed = parse(&reply.text);
        if let Err(problem) = &parsed {
            (self.on_event)(Event::Notice(format!("the reply is unusable, so the model gets one more try: {problem}")));
            self.cache.keep_raw(&key, &reply.text);
            let quoted = Value::from(clip(&reply.text, 200));
            let user = format!(
                "{}\nYour last reply could not be used: {problem}. It began {quoted}. Reply again, with only the JSON object.\n",
                request.user
            );
            reply = self.call(&Request { user, ..request.clone() }, &key).await?;
            parsed = parse(&reply.text);
        }
        let unusable = |problem| {
            Unusable(format!(
                "the model's reply is unusable, even after a repair round: {problem}\n{}. Try another --model.",
                self.cache.keep_raw(&key, &reply.text)
            ))
        };
        let value = parsed.map_err(unusable)?;
        if let Err(error) = self.cache.put(&key, &Cached { text: reply.text, tokens: reply.tokens }) {
            (self.on_event)(Event::Notice(format!("the reply is not cached: {error}")));
        }
        Ok(Answer { value, tokens: reply.tokens })
    }

    /// For one of many small requests, where an unusable reply should not end the run.
    pub async fn ask_or_skip<T: DeserializeOwned>(&self, request: &Request) -> Result<Option<Answer<T>>> {
        match self.ask(request, |text| Ok(serde_json::from_value(crate::plan::json_object(text)?)?)).await {
            Err(error) if error.is::<Unusable>() => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// The longest reply that the window and the cap allow. Waits while calls under way hold what it needs.
    async fn reply_limit(&self, request: &Request, prompt: usize) -> Result<usize> {
        let room = self.window.reply_room(prompt);
        if room < request.expected.min(200) {
            bail!(Unusable(format!(
                "a request of about {} tokens does not fit the context of {}\nRaise --context.",
                grouped(prompt),
                grouped(self.window.context)
            )));
        }
        // A small local model can repeat itself until the context is full, at a few tokens a second.
        let room =
            if self.provider.is_local() && request.shares_system { room.min(request.expected * 8) } else { room };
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

    async fn call(&self, request: &Request, key: &str) -> Result<Reply> {
        let prompt = request.tokens();
        let mut attempt = 0;
        loop {
            attempt += 1;
            let max_tokens = self.reply_limit(request, prompt).await?;
            let most =
                self.price().map(|price| price.of(Tokens { input: prompt, output: max_tokens, ..Tokens::default() }));
            let max_cost = if self.lanes.get() == 1 {
                self.budget.available()
            } else {
                most.unwrap_or(self.budget.available() / self.lanes.get() as f64)
            };
            let reservation = self.budget.reserve(most.unwrap_or(0.0));
            let mut reply = Reply::default();
            let call = Call {
                request,
                max_tokens,
                max_cost,
                window: self.window,
                on_text: &|bytes| (self.on_event)(Event::Text(bytes)),
            };
            let sent = self.provider.send(&call, &mut reply).await;
            drop(reservation);
            let reported = reply.tokens.prompt();
            if reply.started {
                reply.tokens.input = if reported == 0 { prompt } else { reply.tokens.input };
                reply.tokens.output = if sent.is_ok() && reply.tokens.output > 0 {
                    reply.tokens.output
                } else {
                    reply.tokens.output.max(tokens(&reply.text))
                };
                self.budget.charge(reply.tokens, reply.cost.or(self.price().map(|price| price.of(reply.tokens))));
            }
            if matches!(sent, Ok(()) | Err(Fault::Cut)) && self.settings.kind != Kind::ClaudeCode {
                refuse_cut_prompt(request, reported)?;
            }
            let (problem, wait) = match sent {
                Ok(()) => return Ok(reply),
                Err(Fault::Passing(problem, wait))
                    if attempt < ATTEMPTS && wait.is_none_or(|wait| wait <= LONGEST_WAIT) =>
                {
                    (problem, wait)
                }
                Err(Fault::Stalled(problem)) if attempt < 2 => (problem, None),
                Err(fault) => {
                    return Err(self.give_up(fault, attempt, max_tokens < self.window.reply_room(prompt), key, &reply));
                }
            };
            let wait =
                wait.unwrap_or_else(|| Duration::from_millis(250 << attempt).mul_f64(0.75 + fastrand::f64() / 2.0));
            (self.on_event)(Event::Notice(format!(
                "{}; trying again in {:.1} s",
                self.without_key(&problem),
                wait.as_secs_f64()
            )));
            tokio::time::sleep(wait).await;
        }
    }

    fn give_up(&self, fault: Fault, attempts: u32, was_capped: bool, key: &str, reply: &Reply) -> anyhow::Error {
        match fault {
            Fault::Passing(problem, Some(wait)) if wait > LONGEST_WAIT => anyhow!(
                "{}\nThe server asks to wait {} s. Run the command again then.",
                self.without_key(&problem),
                wait.as_secs()
            ),
            Fault::Passing(problem, _) | Fault::Stalled(problem) => {
                anyhow!(
                    "{}; gave up after {attempts} tries\nCheck the server and --base-url, and run the command again.",
                    self.without_key(&problem)
                )
            }
            Fault::Cut => {
                let step = if was_capped {
                    "The cost cap set that limit: raise --max-cost."
                } else {
                    "Lower --effort, or pass a smaller --context so that the folder is planned in groups."
                };
                anyhow!(Unusable(format!(
                    "the reply was cut off at the token limit (max_tokens), so it was not used\n{step}\n{}",
                    self.cache.keep_raw(key, &reply.text)
                )))
            }
            Fault::Declined(problem) => anyhow!(Unusable(problem)),
            Fault::Final(problem) => anyhow!(self.without_key(&problem)),
        }
    }

    /// Servers quote the key that they reject.
    fn without_key(&self, text: &str) -> String {
        let keys = self.settings.key.iter().filter(|key| key.value.len() > 3);
        crate::secrets::Secrets::default()
            .mask(&keys.fold(text.to_owned(), |text, key| text.replace(&key.value, &format!("<{}>", key.variable))))
    }
}

/// Ollama answers 200 to a prompt that it has cut, and a plan for notes that the model never saw looks like any other.
fn refuse_cut_prompt(request: &Request, reported: usize) -> Result<()> {
    let sent = tokens(&request.system) + tokens(&request.user);
    let fills_a_context =
        reported >= 1024 && (reported - 4..reported + 4).any(usize::is_power_of_two) && reported * 10 < sent * 6;
    if reported > 0 && sent > 1000 && (reported * 3 < sent || fills_a_context) {
        bail!(
            "the server read {} tokens of a prompt of about {}, so it cut the prompt; its reply was not used\n\
             Give the server a larger context, or give its real size with --context. For Ollama, use --provider ollama.",
            grouped(reported),
            grouped(sent)
        );
    }
    Ok(())
}
