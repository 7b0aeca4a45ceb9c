//! HTTP for the providers: no redirects, an idle timeout but no total one, and a bound on the reply.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

use super::events::Events;
use super::provider::{Call, Fault, LARGEST_REPLY, Reply, Settings};
use crate::text::clip;

const IDLE: Duration = Duration::from_secs(300);
/// A model on a laptop's CPU can read a prompt for many minutes before it says anything.
const LOCAL_IDLE: Duration = Duration::from_secs(1800);

pub struct Http {
    client: Client,
    base: String,
    /// The server, without any password in its URL.
    pub host: String,
    pub is_local: bool,
    idle: Duration,
    key_variable: &'static str,
}

impl Http {
    pub fn new(
        base: &str,
        settings: &Settings,
        headers: &[(&'static str, String)],
        key_variable: &'static str,
        may_be_slow: bool,
    ) -> Result<Self> {
        let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
        let url = url.context("the base URL is not an http or https URL\nWrite it like http://localhost:8080.")?;
        let name = url.host_str().unwrap_or_default();
        let is_local = name == "localhost"
            || name
                .trim_matches(['[', ']'])
                .parse::<std::net::IpAddr>()
                .is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified());
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            let mut value = HeaderValue::from_str(value)
                .ok()
                .with_context(|| format!("{key_variable} holds characters that a key cannot have\nSet it again."))?;
            value.set_sensitive(true);
            map.insert(HeaderName::from_static(name), value);
        }
        // It fails only when an earlier client has installed it already.
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc adds minutes to a build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would carry `x-api-key` and the notes to another host.
        let mut builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .default_headers(map)
            .connect_timeout(Duration::from_secs(20));
        if is_local {
            builder = builder.no_proxy();
        }
        if is_local && url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let client = builder
            .user_agent(concat!("memdream/", env!("CARGO_PKG_VERSION")))
            .build()
            .context("cannot set up TLS\nCheck that the system's root certificates are installed.")?;
        let idle = settings.idle_timeout.unwrap_or(if is_local && may_be_slow { LOCAL_IDLE } else { IDLE });
        Ok(Self {
            client,
            base: base.trim_end_matches('/').to_owned(),
            host: url.origin().ascii_serialization(),
            is_local,
            idle,
            key_variable,
        })
    }

    /// A question that the server need not be able to answer. With a `body` it is a POST.
    pub async fn probe(&self, path: &str, body: Option<Value>) -> Option<Value> {
        let url = Url::parse(&format!("{}/", self.base)).ok()?.join(path).ok()?;
        let request =
            body.map_or_else(|| self.client.get(url.clone()), |body| self.client.post(url.clone()).json(&body));
        let response = request
            .timeout(Duration::from_secs(10))
            .send()
            .await
            .ok()
            .filter(|response| response.status().is_success())?;
        serde_json::from_str(&start_of(response, 8 << 20).await).ok()
    }

    /// Posts `body` and gives each event to `read`, which says when the reply is complete.
    pub async fn stream(
        &self,
        path: &str,
        body: &Value,
        call: &Call<'_>,
        reply: &mut Reply,
        mut read: impl FnMut(&Value, &mut Reply) -> Result<bool, Fault>,
    ) -> Result<(), Fault> {
        let stalled = |_| Fault::Stalled(format!("{} sent nothing for {} s", self.host, self.idle.as_secs()));
        let sent = timeout(self.idle, self.client.post(format!("{}{path}", self.base)).json(body).send())
            .await
            .map_err(stalled)?;
        let mut response =
            sent.map_err(|error| Fault::Passing(format!("cannot reach {}: {}", self.host, cause(error)), None))?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        reply.started = true;
        let (mut events, mut size) = (Events::default(), 0);
        loop {
            let chunk = timeout(self.idle, response.chunk()).await.map_err(stalled)?;
            let chunk = chunk.map_err(|error| {
                Fault::Passing(format!("the stream from {} was cut: {}", self.host, cause(error)), None)
            })?;
            size += chunk.as_ref().map_or(0, |chunk| chunk.len());
            if size > LARGEST_REPLY {
                return Err(Fault::Final(format!(
                    "the reply from {} passed the limit of 64 MiB without ending\nCheck the server, or try another model.",
                    self.host
                )));
            }
            let known = reply.text.len();
            for event in chunk.as_ref().map(|chunk| events.push(chunk)).unwrap_or_else(|| events.finish()) {
                if read(&serde_json::from_str(&event).unwrap_or(Value::String(event)), reply)? {
                    return Ok(());
                }
            }
            (call.on_text)(reply.text.len() - known);
            if chunk.is_none() {
                return Err(Fault::Passing(
                    format!("the stream from {} was cut before its closing event", self.host),
                    None,
                ));
            }
        }
    }

    async fn refusal(&self, response: Response) -> Fault {
        let status = response.status();
        let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let seconds =
            |name: &str, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
        let wait = seconds("retry-after-ms", 0.001).or(seconds("retry-after", 1.0));
        let should_retry = header("x-should-retry").and_then(|value| value.parse().ok());
        let body = timeout(Duration::from_secs(10), start_of(response, 1 << 16)).await.unwrap_or_default();
        let message =
            serde_json::from_str::<Value>(&body).map_or_else(|_| clip(&body, 300), |json| error_message(&json));
        let said = format!("{} answered {}: {message}", self.host, status.as_u16());
        let holds = |words: &[&str]| words.iter().any(|word| body.contains(word));
        let step = match status.as_u16() {
            _ if holds(&["enforced_spend_limit_reached", "insufficient_quota"]) => "Raise the account's spend limit, or wait until it resets.".into(),
            code if should_retry.unwrap_or(matches!(code, 408 | 409 | 429 | 500..)) => return Fault::Passing(said, wait),
            _ if status.is_redirection() => "memdream follows no redirect, since that would hand the key to another host. Give the final address with --base-url.".into(),
            401 | 403 => format!("Check {}.", self.key_variable),
            404 => "Check --model and --base-url.".into(),
            _ if status == 413 || holds(&["context", "too long"]) => "Give the model's real context size with --context, and the folder is planned in groups.".into(),
            _ => "Check --model and --effort.".to_owned(),
        };
        Fault::Final(format!("{said}\n{step}"))
    }
}

pub fn error_message(json: &Value) -> String {
    let text = [&json["error"]["message"], &json["error"], &json["message"]].into_iter().find_map(Value::as_str);
    clip(&text.map_or_else(|| json.to_string(), str::to_owned), 600)
}

async fn start_of(mut response: Response, most: usize) -> String {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.ok().flatten().filter(|_| body.len() < most) {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}

fn cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}
