//! OpenAI's chat completions, and the servers that copy them.

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::http::{Http, error_message};
use super::provider::{Call, Fault, Provider, Reply, Settings, Window, number};

const OPENAI: &str = "https://api.openai.com/v1";
const USUAL_CONTEXT: usize = 128_000;
const USUAL_OUTPUT: usize = 16_384;

pub struct OpenAi {
    http: Http,
    model: String,
    effort: Option<String>,
}

impl OpenAi {
    pub fn new(settings: &Settings) -> Result<Self> {
        let base = settings.base_url.as_deref().unwrap_or(OPENAI).trim_end_matches('/');
        let has_path = base.split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
        let headers: Vec<_> =
            settings.key.iter().map(|key| ("authorization", format!("Bearer {}", key.value))).collect();
        let http = Http::new(
            &if has_path { base.to_owned() } else { format!("{base}/v1") },
            settings,
            &headers,
            "OPENAI_API_KEY",
            true,
        )?;
        // A local server mostly has one model, and takes any name for it.
        let model = settings
            .model
            .clone()
            .or(http.is_local.then(|| "default".into()))
            .context("the openai provider needs a model\nName it with --model.")?;
        Ok(Self { http, model, effort: settings.effort.clone() })
    }

    /// This model in the server's list, or the only one that is listed.
    fn entry_in<'a>(&self, listed: &'a Value) -> Option<&'a Value> {
        let models = listed["data"].as_array()?;
        let name = self.model.trim_end_matches(":latest");
        let is_named = |model: &&Value| model["id"].as_str().is_some_and(|id| id.trim_end_matches(":latest") == name);
        models.iter().find(is_named).or(models.first().filter(|_| models.len() == 1))
    }
}

/// OpenAI's format has no field for it, so each server has its own.
fn context_of(model: &Value) -> Option<usize> {
    let sizes = [&model["meta"]["n_ctx"], &model["max_model_len"], &model["context_length"], &model["context_window"]];
    sizes.into_iter().find_map(number)
}

impl Provider for OpenAi {
    fn model(&self) -> &str {
        &self.model
    }

    fn is_local(&self) -> bool {
        self.http.is_local
    }

    fn window(&self, _: bool) -> LocalBoxFuture<'_, Result<Window>> {
        Box::pin(async move {
            let listed = self.http.probe("models", None).await.unwrap_or_default();
            let context = self.entry_in(&listed).and_then(context_of);
            Ok(Window { context: context.unwrap_or(USUAL_CONTEXT), output: USUAL_OUTPUT })
        })
    }

    fn send<'a>(&'a self, call: &'a Call<'a>, reply: &'a mut Reply) -> LocalBoxFuture<'a, Result<(), Fault>> {
        Box::pin(async move {
            let request = call.request;
            let mut body = json!({
                "model": self.model,
                "messages": [{"role": "system", "content": request.system}, {"role": "user", "content": request.user}],
                "stream": true,
                "stream_options": {"include_usage": true},
                "store": false,
                "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": request.schema}},
            });
            body["max_completion_tokens"] = json!(call.max_tokens);
            self.effort.iter().for_each(|effort| body["reasoning_effort"] = json!(effort));
            let mut finish = String::new();
            self.http
                .stream("/chat/completions", &body, call, reply, |event, reply| read(event, reply, &mut finish))
                .await?;
            match finish.as_str() {
                "stop" => Ok(()),
                "length" => Err(Fault::Cut),
                "refusal" | "content_filter" => Err(Fault::Declined("the model refused to answer\nLeave out the notes that set it off with --exclude, or try another --model.".into())),
                "" => Err(Fault::Passing("the stream was cut before the reply finished".into(), None)),
                other => Err(Fault::Declined(format!("the reply stopped early, for the reason `{other}`\nRun the command again."))),
            }
        })
    }
}

fn read(event: &Value, reply: &mut Reply, finish: &mut String) -> Result<bool, Fault> {
    if !event["error"].is_null() {
        return Err(Fault::Passing(format!("the server failed in mid-reply: {}", error_message(event)), None));
    }
    let choice = &event["choices"][0];
    reply.text += choice["delta"]["content"].as_str().unwrap_or_default();
    let refused = choice["delta"]["refusal"].as_str().filter(|refusal| !refusal.is_empty()).map(|_| "refusal");
    if let Some(reason) = refused.or(choice["finish_reason"].as_str()).filter(|_| finish.is_empty()) {
        *finish = reason.to_owned();
    }
    // Cached tokens are priced like the others, since the discount differs from server to server.
    reply.tokens.input = number(&event["usage"]["prompt_tokens"]).unwrap_or(reply.tokens.input);
    reply.tokens.output = number(&event["usage"]["completion_tokens"]).unwrap_or(reply.tokens.output);
    Ok(event == "[DONE]")
}
