//! What is asked of a model, whatever the provider.

use serde_json::Value;

use crate::outbound::Sendable;
use crate::text::{clip, tokens};

/// Its text is [`Sendable`], so no note reaches a provider but through `outbound`.
#[derive(Clone)]
pub struct Request {
    pub system: Sendable,
    pub user: Sendable,
    pub schema: Value,
    /// How many tokens the reply will probably have.
    pub expected: usize,
    /// Many requests have the same system prompt, so it is worth the provider's prompt cache.
    pub shares_system: bool,
    /// Tells apart, in the cache, runs that ask the same thing on purpose.
    pub run: usize,
}

impl Request {
    pub fn new(system: Sendable, user: Sendable, schema: Value, expected: usize) -> Self {
        Self { system, user, schema, expected, shares_system: false, run: 0 }
    }

    /// The same request once more, with the `problem` that parsing found in the model's `reply`.
    pub(super) fn repaired(&self, reply: &str, problem: &anyhow::Error) -> Self {
        let problem = Sendable::said_by_model(&problem.to_string());
        let start = Sendable::said_by_model(&Value::from(clip(reply, 200)).to_string());
        let user = Sendable::fill(
            "{user}\nYour last reply could not be used: {problem}. It began {start}. Reply again, with only the JSON object.\n",
            &[("user", &self.user), ("problem", &problem), ("start", &start)],
        );
        Self { user, ..self.clone() }
    }

    /// Some servers put the schema in the prompt, so it counts.
    pub fn tokens(&self) -> usize {
        tokens(&self.system) + tokens(&self.user) + self.schema.to_string().len() / 5
    }
}
