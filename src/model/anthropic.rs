//! The Anthropic Messages API.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::cost::{Tokens, list_price};
use super::http::{Http, error_message};
use super::provider::{Call, Fault, Provider, Reply, Settings, Window, number};

pub const DEFAULT_MODEL: &str = "claude-opus-5-5";
pub const CURRENT_WINDOW: Window = Window { context: 1_000_000, output: 128_000 };
/// For a model that is not listed, behind a gateway that does not say.
pub const MODEST_WINDOW: Window = Window { context: 200_000, output: 32_000 };

pub struct Anthropic {
    http: Http,
    model: String,
    effort: Option<String>,
    has_key: bool,
}

impl Anthropic {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut headers = vec![("anthropic-version", "2023-06-01".to_owned())];
        headers.extend(settings.key.iter().map(|key| match key.variable {
            "ANTHROPIC_API_KEY" => ("x-api-key", key.value.clone()),
            _ => ("authorization", format!("Bearer {}", key.value)),
        }));
        let base = settings
            .base_url
            .as_deref()
            .unwrap_or("https://api.anthropic.com")
            .trim_end_matches('/')
            .trim_end_matches("/v1");
        let variable = settings.key.as_ref().map_or("ANTHROPIC_API_KEY", |key| key.variable);
        Ok(Self {
            http: Http::new(base, settings, &headers, variable, false)?,
            model: settings.model.clone().unwrap_or(DEFAULT_MODEL.into()),
            effort: settings.effort.clone(),
            has_key: settings.key.is_some(),
        })
    }
}

impl Provider for Anthropic {
    fn model(&self) -> &str {
        &self.model
    }

    fn window(&self, is_large: bool) -> LocalBoxFuture<'_, Result<Window>> {
        Box::pin(async move {
            let is_known = list_price(&self.model).is_some();
            let usual = if is_known { CURRENT_WINDOW } else { MODEST_WINDOW };
            let asks = self.has_key && (is_large || !is_known);
            let said = if asks { self.http.probe(&format!("v1/models/{}", self.model), None).await } else { None }
                .unwrap_or_default();
            Ok(Window {
                context: number(&said["max_input_tokens"]).unwrap_or(usual.context),
                output: number(&said["max_tokens"]).unwrap_or(usual.output),
            })
        })
    }

    fn send<'a>(&'a self, call: &'a Call<'a>, reply: &'a mut Reply) -> LocalBoxFuture<'a, Result<(), Fault>> {
        Box::pin(async move {
            if !self.has_key {
                return Err(Fault::Final(
                    "ANTHROPIC_API_KEY is not set\nSet it, or use your subscription with --provider claude-code."
                        .into(),
                ));
            }
            let request = call.request;
            let cached = json!([{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}]);
            let mut body = json!({
                "model": self.model,
                "max_tokens": call.max_tokens,
                "stream": true,
                "system": if request.shares_system { cached } else { json!(request.system) },
                "messages": [{"role": "user", "content": request.user}],
                "output_config": {"format": {"type": "json_schema", "schema": request.schema}},
            });
            self.effort.iter().for_each(|effort| body["output_config"]["effort"] = json!(effort));
            let mut stop = String::new();
            self.http.stream("/v1/messages", &body, call, reply, |event, reply| read(event, reply, &mut stop)).await?;
            match stop.as_str() {
                "end_turn" => Ok(()),
                "max_tokens" => Err(Fault::Cut),
                "refusal" => Err(Fault::Declined(
                    "the model refused to answer; notes on security or machine learning can set that off\nLeave those out with --exclude, or try another --model.".into(),
                )),
                "model_context_window_exceeded" => {
                    Err(Fault::Declined("the reply ran into the end of the model's context window\nPass a smaller --context, and the folder is planned in groups.".into()))
                }
                "schema_enforcement_failed" => Err(Fault::Declined("the server could not hold the reply to the schema\nRun the command again, or try another --model.".into())),
                other => Err(Fault::Declined(format!("the reply stopped early, for the reason `{other}`\nRun the command again."))),
            }
        })
    }
}

/// Counts are cumulative, and each event has only some of them.
pub fn read_usage(usage: &Value, tokens: &mut Tokens) {
    let counts = [
        ("input_tokens", &mut tokens.input),
        ("output_tokens", &mut tokens.output),
        ("cache_read_input_tokens", &mut tokens.cache_read),
        ("cache_creation_input_tokens", &mut tokens.cache_write),
    ];
    for (key, count) in counts {
        *count = number(&usage[key]).filter(|count| *count > 0).unwrap_or(*count);
    }
}

fn read(event: &Value, reply: &mut Reply, stop: &mut String) -> Result<bool, Fault> {
    match event["type"].as_str().unwrap_or_default() {
        "message_start" => read_usage(&event["message"]["usage"], &mut reply.tokens),
        "content_block_delta" if event["delta"]["type"] == "text_delta" => {
            reply.text += event["delta"]["text"].as_str().unwrap_or_default()
        }
        // A stream that is cut brings no final count, and thinking is billed too.
        "content_block_delta" => {
            reply.tokens.output += event["delta"]["thinking"].as_str().map_or(0, crate::text::tokens)
        }
        "message_delta" => {
            read_usage(&event["usage"], &mut reply.tokens);
            event["delta"]["stop_reason"].as_str().into_iter().for_each(|reason| *stop = reason.to_owned());
        }
        "message_stop" => return Ok(true),
        "error" => {
            let message = format!("the server failed in mid-reply: {}", error_message(event));
            let is_passing = matches!(
                event["error"]["type"].as_str(),
                Some("overloaded_error" | "api_error" | "rate_limit_error" | "timeout_error")
            );
            return Err(if is_passing {
                Fault::Passing(message, None)
            } else {
                Fault::Final(message + "\nCheck --model and your account.")
            });
        }
        _ => {}
    }
    Ok(false)
}
