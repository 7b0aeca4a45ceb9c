//! Ollama's native API, which can be told to fail instead of cutting a prompt.

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::http::{Http, error_message};
use super::provider::{Call, Fault, Provider, Reply, Settings, Window, number};

/// What a model gets that sets no context of its own. More would need more memory than many machines have.
const MOST_CONTEXT: usize = 16_384;
const USUAL_CONTEXT: usize = 8192;

pub struct Ollama {
    http: Http,
    model: String,
}

impl Ollama {
    pub fn new(settings: &Settings) -> Result<Self> {
        // OLLAMA_HOST may lack a scheme and a port.
        let base =
            match settings.base_url.as_deref().unwrap_or("127.0.0.1").trim_end_matches('/').trim_end_matches("/v1") {
                url if url.contains("://") => url.to_owned(),
                host if host.contains(':') => format!("http://{host}"),
                host => format!("http://{host}:11434"),
            };
        let model = settings
            .model
            .clone()
            .context("the ollama provider needs a model\nName one that `ollama list` shows with --model.")?;
        Ok(Self { http: Http::new(&base, settings, &[], "the server's access settings", true)?, model })
    }
}

impl Provider for Ollama {
    fn model(&self) -> &str {
        &self.model
    }

    fn is_local(&self) -> bool {
        self.http.is_local && !self.model.ends_with("cloud")
    }

    fn window(&self, _: bool) -> LocalBoxFuture<'_, Result<Window>> {
        Box::pin(async move {
            let shown = self.http.probe("api/show", Some(json!({"model": self.model}))).await.unwrap_or_default();
            let set = shown["parameters"]
                .as_str()
                .unwrap_or_default()
                .lines()
                .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
            let facts = shown["model_info"].as_object().into_iter().flatten();
            let trained =
                facts.filter(|(key, _)| key.ends_with(".context_length")).find_map(|(_, length)| number(length));
            let context = set.or(trained.map(|length| length.min(MOST_CONTEXT))).unwrap_or(USUAL_CONTEXT);
            Ok(Window { context, output: MOST_CONTEXT })
        })
    }

    fn send<'a>(&'a self, call: &'a Call<'a>, reply: &'a mut Reply) -> LocalBoxFuture<'a, Result<(), Fault>> {
        Box::pin(async move {
            let request = call.request;
            let body = json!({
                "model": self.model,
                "messages": [{"role": "system", "content": request.system}, {"role": "user", "content": request.user}],
                "stream": true,
                "format": request.schema,
                "truncate": false,
                "shift": false,
                "options": {"num_ctx": call.window.context, "num_predict": call.max_tokens, "temperature": 0.2},
            });
            self.http.stream("/api/chat", &body, call, reply, read).await
        })
    }
}

fn read(event: &Value, reply: &mut Reply) -> Result<bool, Fault> {
    if !event["error"].is_null() {
        return Err(Fault::Final(format!(
            "Ollama failed in mid-reply: {}\nSee Ollama's log; a smaller --context needs less memory.",
            error_message(event)
        )));
    }
    reply.text += event["message"]["content"].as_str().unwrap_or_default();
    reply.tokens.input = number(&event["prompt_eval_count"]).unwrap_or(reply.tokens.input);
    reply.tokens.output = number(&event["eval_count"]).unwrap_or(reply.tokens.output);
    if event["done_reason"] == "length" { Err(Fault::Cut) } else { Ok(event["done"] == true) }
}
