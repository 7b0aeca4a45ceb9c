//! What a server says when it sends no reply, and whether another try is worth it.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::provider::Fault;
use crate::text::clip;

/// A response whose status is not success.
pub struct Refusal {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: String,
}

impl Refusal {
    /// What the server has against the request itself, if that is the trouble.
    pub fn objection(&self) -> Option<String> {
        matches!(self.status.as_u16(), 400 | 422).then(|| message_of(&self.body))
    }

    pub fn fault(&self, host: &str, key_variable: &str) -> Fault {
        let status = self.status;
        let header = |name: &str| self.headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let seconds =
            |name: &str, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
        let wait = seconds("retry-after-ms", 0.001).or(seconds("retry-after", 1.0));
        let should_retry = header("x-should-retry").and_then(|value| value.parse().ok());
        let said = format!("{host} answered {}: {}", status.as_u16(), message_of(&self.body));
        let holds = |words: &[&str]| words.iter().any(|word| self.body.contains(word));
        let step = match status.as_u16() {
            _ if holds(&["enforced_spend_limit_reached", "insufficient_quota"]) => "Raise the account's spend limit, or wait until it resets.".into(),
            code if should_retry.unwrap_or(matches!(code, 408 | 409 | 429 | 500..)) => return Fault::Passing(said, wait),
            _ if status.is_redirection() => "memdream follows no redirect, since that would hand the key to another host. Give the final address with --base-url.".into(),
            401 | 403 => format!("Check {key_variable}."),
            404 => "Check --model and --base-url.".into(),
            _ if status == 413 || holds(&["context", "too long"]) => "Give the model's real context size with --context, and the folder is planned in groups.".into(),
            _ => "Check --model and --effort.".to_owned(),
        };
        Fault::Final(format!("{said}\n{step}"))
    }
}

/// The fault that `event` reports, if it is an error object. Those can follow a status of 200.
pub fn failure_in(event: &Value) -> Option<Fault> {
    const PASSING: [&str; 7] =
        ["overloaded", "api_error", "server_error", "rate_limit", "timeout", "unavailable", "internal"];
    let error = Some(&first(event)["error"]).filter(|error| !error.is_null())?;
    let message = format!("the server sent an error in place of the reply: {}", error_message(event));
    let kind = format!("{} {} {}", error["type"], error["code"], error["status"]).to_lowercase();
    let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
    Some(if matches!(code, Some(408 | 429 | 500..=599)) || PASSING.iter().any(|word| kind.contains(word)) {
        Fault::Passing(message, None)
    } else {
        Fault::Final(message + "\nCheck --model and your account.")
    })
}

/// The fault of a `body` that is no reply, such as a proxy's login page. The start of a reply that was cut is none.
pub fn not_a_reply(host: &str, body: &str) -> Option<Fault> {
    let body = body.trim_start_matches('\u{feff}').trim();
    let starts_a_reply = ["data:", "event:", "id:", "retry:", ":", "{"].iter().any(|start| body.starts_with(start));
    let is_cut = body.is_empty() || (starts_a_reply && serde_json::from_str::<Value>(body).is_err());
    (!is_cut).then(|| {
        Fault::Final(format!(
            "{host} answered 200, but not with a model's reply: {}\nCheck --base-url and --provider, and any proxy on the way.",
            message_of(body)
        ))
    })
}

/// Gemini wraps its error in a list.
fn first(json: &Value) -> &Value {
    json.get(0).unwrap_or(json)
}

pub fn error_message(json: &Value) -> String {
    let json = first(json);
    let text = [&json["error"]["message"], &json["error"], &json["message"]].into_iter().find_map(Value::as_str);
    clip(&text.map_or_else(|| json.to_string(), str::to_owned), 600)
}

fn message_of(body: &str) -> String {
    serde_json::from_str(body).map_or_else(|_| clip(body, 300), |json| error_message(&json))
}
