//! The model of a run: connecting to it, and spending on it.

use std::cell::Cell;
use std::rc::Rc;

use anyhow::Result;

use super::context::{Context, Observer};
use crate::model::cache::Cache;
use crate::model::cost::{Budget, Usage};
use crate::model::provider::{Kind, Settings};
use crate::model::{Event, Model};
use crate::text::grouped;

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

/// What a run would probably take.
pub struct Estimate {
    pub model: String,
    pub usage: Usage,
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Estimate for {}: {}", self.model, self.usage)
    }
}

/// How a workflow ends that can be asked to stop at its estimate.
pub enum Priced<T> {
    Estimated(Estimate),
    Done(T),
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
    pub async fn connect(&self, context: &Context, is_large: bool, budget: Option<Rc<Budget>>) -> Result<Model> {
        let budget = budget.unwrap_or_else(|| Rc::new(Budget::new(self.max_cost, self.must_hold_cap)));
        let cache = Cache { dir: context.cache_dir.clone(), enabled: self.use_cache };
        let meter = Meter { observer: context.observer.clone(), bytes: Cell::new(0), calls: Cell::new((0, 0)) };
        Model::connect(self.settings.clone(), is_large, budget, cache, Rc::new(move |event| meter.hear(event))).await
    }
}

/// Turns a model's events into one line of progress.
struct Meter {
    observer: Rc<dyn Observer>,
    bytes: Cell<usize>,
    /// How many are done, of how many.
    calls: Cell<(usize, usize)>,
}

impl Meter {
    fn hear(&self, event: Event) {
        match event {
            Event::Notice(text) => return self.observer.notice(&text),
            Event::Text(more) => self.bytes.update(|bytes| bytes + more),
            Event::Progress { done, of } => self.calls.set((done, of)),
        }
        let (done, of) = self.calls.get();
        let calls = if of > 1 { format!("{done} of {of} done, ") } else { String::new() };
        self.observer.progress(format!("Asking the model: {calls}{} bytes received", grouped(self.bytes.get())));
    }
}

/// Tells the estimate, refuses if it is over the cap, and does the work. `smaller` says how to make the run cheaper.
pub async fn spend<T>(
    context: &Context,
    model: &Model,
    estimate: &Estimate,
    smaller: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let observer = &context.observer;
    observer.status(&estimate.to_string());
    model.afford(&estimate.usage, smaller)?;
    observer.progress("Asking the model".into());
    let result = work.await;
    observer.end_progress();
    if result.is_err() && model.usage().calls > 0 {
        observer.status(&format!("Spent: {}", model.usage()));
    }
    result
}
