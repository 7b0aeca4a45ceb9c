//! The user's own `claude`, with no tools, hooks, memory or attachments.
//!
//! Claude Code attaches any file that a prompt names as `@path`. Three things each stop a note from using that: the
//! notes go as a document block, attachments are switched off, and it runs in an empty folder.

use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::anthropic::{CURRENT_WINDOW, MODEST_WINDOW, read_usage};
use super::cost::list_price;
use super::events::Events;
use super::provider::{Call, Fault, LARGEST_REPLY, Provider, Reply, Settings, Window};
use crate::platform;
use crate::text::clip;

/// Set in the child, so that a hook which fires there knows to do nothing.
pub const INSIDE: &str = "MEMDREAM_INSIDE";
const IDLE: Duration = Duration::from_secs(900);

pub struct ClaudeCode(Settings);

/// Ends the child and all that it started, however the call ends.
struct Session(Option<u32>);

impl Drop for Session {
    fn drop(&mut self) {
        self.0.into_iter().for_each(platform::end_session);
    }
}

impl ClaudeCode {
    pub fn new(settings: &Settings) -> Self {
        Self(settings.clone())
    }

    fn command(&self, call: &Call, folder: &std::path::Path) -> Result<tokio::process::Command, Fault> {
        let settings = &self.0;
        let missing = "Claude Code is not installed: there is no `claude` on PATH\nInstall it from https://claude.com/claude-code, or choose another --provider.";
        let mut command = std::process::Command::new(settings.claude.as_ref().ok_or(Fault::Final(missing.into()))?);
        command.args([
            "-p",
            "--safe-mode",
            "--tools",
            "",
            "--no-session-persistence",
            "--system-prompt",
            &call.request.system,
        ]);
        command.args([
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
            "--verbose",
            "--include-partial-messages",
        ]);
        command.args([
            "--json-schema",
            &call.request.schema.to_string(),
            "--max-budget-usd",
            &format!("{:.4}", call.max_cost.max(0.0001)),
        ]);
        for (flag, value) in [("--model", &settings.model), ("--effort", &settings.effort)] {
            command.args(value.iter().flat_map(|value| [flag, value]));
        }
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1").env(INSIDE, "1").env_remove("CLAUDECODE");
        command
            .env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", call.max_tokens.to_string())
            .envs(settings.base_url.iter().map(|url| ("ANTHROPIC_BASE_URL", url)));
        // `claude -p` bills a key in the environment rather than the subscription that the user chose.
        if !settings.claude_has_gateway && settings.base_url.is_none() {
            command.env_remove("ANTHROPIC_API_KEY");
        }
        command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        platform::own_session(&mut command);
        Ok(command.into())
    }

    /// The result record, and what it wrote to stderr.
    async fn run(&self, call: &Call<'_>) -> Result<(Value, String), Fault> {
        let failed = |error: std::io::Error| {
            Fault::Final(format!("cannot run `claude`: {error}\nCheck that `claude --version` works."))
        };
        let folder = tempfile::tempdir().map_err(failed)?;
        let mut child = self.command(call, folder.path())?.kill_on_drop(true).spawn().map_err(failed)?;
        let _session = Session(child.id());
        let (Some(mut stdin), Some(mut stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed(std::io::ErrorKind::BrokenPipe.into()));
        };
        let document = json!({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": call.request.user}});
        let content =
            json!([document, {"type": "text", "text": "The document is the input. Reply as the system prompt says."}]);
        let input = json!({"type": "user", "message": {"role": "user", "content": content}}).to_string() + "\n";
        let write = async move {
            // If it stopped reading, what it prints says why.
            let _ = stdin.write_all(input.as_bytes()).await;
            Ok(())
        };
        let complaints = async {
            let mut text = Vec::new();
            (&mut stderr).take(1 << 16).read_to_end(&mut text).await.map_err(failed)?;
            tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await.map_err(failed)?;
            Ok(String::from_utf8_lossy(&text).into_owned())
        };
        let idle = self.0.idle_timeout.unwrap_or(IDLE);
        let read = async {
            let (mut events, mut buffer, mut all, mut result) =
                (Events::default(), vec![0; 1 << 16], Vec::new(), Value::Null);
            loop {
                let waited = tokio::time::timeout(idle, stdout.read(&mut buffer)).await;
                let length = waited
                    .map_err(|_| Fault::Stalled(format!("`claude` said nothing for {} s", idle.as_secs())))?
                    .map_err(failed)?;
                all.extend_from_slice(&buffer[..length]);
                if all.len() > LARGEST_REPLY {
                    return Err(Fault::Final(
                        "the reply from `claude` passed the limit of 64 MiB\nTry another --model.".into(),
                    ));
                }
                let lines = if length == 0 { events.finish() } else { events.push(&buffer[..length]) };
                for event in lines.iter().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
                    (call.on_text)(event["event"]["delta"]["partial_json"].as_str().map_or(0, str::len));
                    result = if event["type"] == "result" { event } else { result };
                }
                if length == 0 {
                    return Ok(if result.is_null() {
                        serde_json::from_slice(&all).unwrap_or(Value::String(String::from_utf8_lossy(&all).into()))
                    } else {
                        result
                    });
                }
            }
        };
        let ((), complaints, result) = tokio::try_join!(write, complaints, read)?;
        Ok((result, complaints))
    }
}

impl Provider for ClaudeCode {
    fn model(&self) -> &str {
        self.0.model.as_deref().unwrap_or("its default model")
    }

    fn window(&self, _: bool) -> LocalBoxFuture<'_, Result<Window>> {
        Box::pin(async move {
            Ok(if list_price(self.model()).is_some() {
                CURRENT_WINDOW
            } else {
                Window { output: 64_000, ..MODEST_WINDOW }
            })
        })
    }

    fn send<'a>(&'a self, call: &'a Call<'a>, reply: &'a mut Reply) -> LocalBoxFuture<'a, Result<(), Fault>> {
        Box::pin(async move {
            let (result, complaints) =
                self.run(call).await.inspect_err(|fault| reply.started = matches!(fault, Fault::Stalled(_)))?;
            read_usage(&result["usage"], &mut reply.tokens);
            reply.cost = result["total_cost_usd"].as_f64();
            let subtype = result["subtype"].as_str().unwrap_or("success");
            // "Not logged in" comes with the subtype "success".
            if result.is_object() && result["is_error"] != true && subtype == "success" {
                let structured = Some(&result["structured_output"]).filter(|output| !output.is_null());
                reply.text = structured
                    .map_or_else(|| result["result"].as_str().unwrap_or_default().to_owned(), Value::to_string);
                reply.started = true;
                return if result["stop_reason"] == "max_tokens" { Err(Fault::Cut) } else { Ok(()) };
            }
            reply.started = reply.tokens.output > 0 || reply.cost > Some(0.0);
            let said = [&result["result"], &result["errors"][0], &result]
                .into_iter()
                .filter_map(Value::as_str)
                .chain([complaints.as_str(), subtype]);
            let said = clip(said.into_iter().find(|text| !text.trim().is_empty()).unwrap_or_default(), 400);
            let holds =
                |words: &[&str]| words.iter().any(|word| said.to_lowercase().contains(word) || subtype.contains(word));
            let step = match () {
                () if holds(&["logged in", "/login", "authenticat", "api key", "oauth"]) => {
                    "Run `claude` and log in with /login. With an API key, use --provider anthropic."
                }
                () if holds(&["budget"]) => "Raise --max-cost.",
                () if holds(&["output token"]) => return Err(Fault::Cut),
                () if holds(&["too long", "context"]) => {
                    "Pass a smaller --context, and the folder is planned in groups."
                }
                () if holds(&["limit", "429", "credit", "usage"]) => {
                    "Wait until the usage limit resets, or choose another --provider."
                }
                () if holds(&["unknown option"]) => "Run `claude update`.",
                () => "Check that `claude -p hello` works.",
            };
            Err(Fault::Final(format!("Claude Code failed: {said}\n{step}")))
        })
    }
}
