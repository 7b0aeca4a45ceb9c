//! HTTP for the providers: no redirects, an idle timeout but no total one, and a bound on the reply.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

use super::events::Events;
use super::patience::Patience;
use super::provider::{Call, Fault, LARGEST_REPLY, Reply, Seen, Settings};
use super::refusal::{Refusal, not_a_reply};

const IDLE: Duration = Duration::from_secs(300);
/// A model on a laptop's CPU can read a prompt for many minutes before it says anything.
const LOCAL_IDLE: Duration = Duration::from_secs(1800);

pub struct Http {
    client: Client,
    base: Url,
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
        for (name, value) in &settings.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::from_str(value).ok());
            let (name, mut value) = header.context(
                "ANTHROPIC_CUSTOM_HEADERS or ANTHROPIC_WORKSPACE_ID holds characters that a header cannot have\nWrite one `Name: value` on each line.",
            )?;
            value.set_sensitive(true);
            map.insert(name, value);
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
        Ok(Self { client, host: url.origin().ascii_serialization(), base: url, is_local, idle, key_variable })
    }

    /// `path` under the base URL, whose query is kept: Azure needs its `api-version`.
    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        url
    }

    /// A question that the server need not be able to answer. With a `body` it is a POST.
    pub async fn probe(&self, path: &str, body: Option<Value>) -> Option<Value> {
        let url = self.url(path);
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

    /// Posts `body` and gives each event to `read`, which says what it was. A whole JSON body is one event.
    pub async fn stream(
        &self,
        path: &str,
        body: &Value,
        call: &Call<'_>,
        reply: &mut Reply,
        mut read: impl FnMut(&Value, &mut Reply) -> Result<Seen, Fault>,
    ) -> Result<(), Fault> {
        let mut patience = Patience::new(&self.host, self.idle);
        let sent = patience.wait(self.client.post(self.url(path)).json(body).send()).await?;
        let mut response =
            sent.map_err(|error| Fault::Passing(format!("cannot reach {}: {}", self.host, cause(error)), None))?;
        if !response.status().is_success() {
            let refusal = self.refusal(response).await;
            reply.objection = refusal.objection();
            return Err(refusal.fault(&self.host, self.key_variable));
        }
        reply.started = true;
        let (mut events, mut all) = (Events::default(), Vec::new());
        let (mut has_content, mut is_whole) = (false, false);
        loop {
            let chunk = match self.next_chunk(&mut response, &patience, all.len()).await {
                Err(_) if is_whole => return Ok(()),
                chunk => chunk?,
            };
            all.extend(chunk.iter().flatten());
            let known = reply.text.len();
            let found = match &chunk {
                Some(chunk) => events.push(chunk),
                None if !has_content && serde_json::from_slice::<Value>(&all).is_ok() => {
                    vec![String::from_utf8_lossy(&all).into_owned()]
                }
                None => events.finish(),
            };
            for event in found {
                let seen = read(&serde_json::from_str(&event).unwrap_or(Value::String(event)), reply);
                // An error in place of a reply is not billed.
                let seen = seen.inspect_err(|_| {
                    reply.started = has_content || !reply.text.is_empty() || reply.tokens.output > 0
                })?;
                if seen == Seen::End {
                    return Ok(());
                }
                patience.note(seen);
                has_content |= seen != Seen::Nothing;
                is_whole |= seen == Seen::Finish;
            }
            (call.on_text)(reply.text.len().saturating_sub(known));
            if chunk.is_none() {
                break;
            }
        }
        if is_whole {
            return Ok(());
        }
        if !has_content && let Some(fault) = not_a_reply(&self.host, &String::from_utf8_lossy(&all)) {
            reply.started = false;
            return Err(fault);
        }
        Err(Fault::Passing(format!("the stream from {} was cut before its closing event", self.host), None))
    }

    /// `size` is that of the body so far.
    async fn next_chunk(
        &self,
        response: &mut Response,
        patience: &Patience<'_>,
        size: usize,
    ) -> Result<Option<Vec<u8>>, Fault> {
        if size > LARGEST_REPLY {
            return Err(Fault::Final(format!(
                "the reply from {} passed the limit of 64 MiB without ending\nCheck the server, or try another model.",
                self.host
            )));
        }
        let cut = |error| Fault::Passing(format!("the stream from {} was cut: {}", self.host, cause(error)), None);
        Ok(patience.wait(response.chunk()).await?.map_err(cut)?.map(Vec::from))
    }

    async fn refusal(&self, response: Response) -> Refusal {
        let (status, headers) = (response.status(), response.headers().clone());
        let body = timeout(Duration::from_secs(10), start_of(response, 1 << 16)).await.unwrap_or_default();
        Refusal { status, headers, body }
    }
}

/// A base URL without its last slash, and its query with the `?`.
pub fn split_query(url: &str) -> (&str, &str) {
    let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    (base.trim_end_matches('/'), query)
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
