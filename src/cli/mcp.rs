//! `memdream mcp`: the plugin's tools, over the Model Context Protocol on stdin and stdout.
//!
//! Claude Code starts it with no shell and outside its sandbox. No tool takes a flag or a path of the model's choosing, so
//! `plugin/hooks/hooks.json` can allow those that leave the memory as it is. `tools.json` marks the two that change it, and
//! Claude Code then asks the user at every call.

mod planning;

use std::io::BufRead;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::App;
use super::args::Global;
use super::{changes, hook};
use crate::store::{self, failed};
use crate::workflow::apply::results::Waiting;
use crate::workflow::auto::standing;
use crate::workflow::{excluded, restore};
use planning::Draft;

const TOOLS: &str = include_str!("mcp/tools.json");
const PROTOCOL: &str = "2025-06-18";

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    Status {},
    Prompt { part: usize, transcripts: bool },
    Plan { piece: usize, plan: Value },
    Build { pieces: usize },
    Report { out: Option<PathBuf> },
    Review { out: Option<PathBuf>, accept: Option<String>, reject: Option<String>, answer: Option<String> },
    Discard { out: Option<PathBuf> },
    Apply { out: Option<PathBuf> },
    Find { text: String },
    Show { id: Option<String> },
    PreviewRestore { what: String },
    Restore { what: String },
}

struct Server {
    program: PathBuf,
    draft: Option<Draft>,
}

pub fn serve(global: &Global) -> Result<()> {
    let mut server = Server { program: hook::program()?, draft: None };
    for line in std::io::stdin().lock().split(b'\n') {
        let line = line?;
        // A conversation can last for days, so each message gets the present time.
        let app = App::new(global);
        let reply = match serde_json::from_slice::<Value>(&line) {
            Ok(message) if message["id"].is_null() || message["method"].is_null() => continue,
            Ok(request) => server.reply(&app, &request)?,
            Err(_) => json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "not JSON"}}),
        };
        app.console.raw(&format!("{reply}\n"))?;
    }
    Ok(())
}

impl Server {
    fn reply(&mut self, app: &App, request: &Value) -> Result<Value> {
        let id = &request["id"];
        let result = match request["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": PROTOCOL,
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "memdream", "version": env!("CARGO_PKG_VERSION")},
            }),
            Some("ping") => json!({}),
            Some("tools/list") => serde_json::from_str(TOOLS)?,
            Some("tools/call") => {
                let outcome = self.call(app, &request["params"]);
                let is_error = outcome.is_err();
                let text = outcome.unwrap_or_else(|error| format!("error: {error:#}"));
                json!({"content": [{"type": "text", "text": text}], "isError": is_error})
            }
            _ => {
                return Ok(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no such method"}}));
            }
        };
        Ok(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }

    fn call(&mut self, app: &App, params: &Value) -> Result<String> {
        let call = json!({"name": params["name"], "arguments": params.get("arguments").unwrap_or(&json!({}))});
        let call = Call::deserialize(call).map_err(|problem| anyhow!("{problem}\nFollow the tool's input schema."))?;
        let quotes_history =
            matches!(call, Call::Find { .. } | Call::Show { .. } | Call::PreviewRestore { .. } | Call::Restore { .. });
        let answer = self.answer(app, call);
        let said = answer.as_ref().map_or_else(|error| format!("{error:#}"), String::clone);
        if quotes_history && excluded::are_named_in(&app.context, &app.context.folder(None)?, &said)? {
            let withheld = "the answer names an excluded note, so it is not shown here\nThe user can read it in a terminal, with `memdream find` or `memdream show`.";
            return answer.map(|_| format!("Done, but {withheld}")).map_err(|_| anyhow!(withheld));
        }
        answer
    }

    fn answer(&mut self, app: &App, call: Call) -> Result<String> {
        match call {
            Call::Status {} => self.run("status", &["--format=json"], None),
            Call::Prompt { part, transcripts } => {
                if part == 1 {
                    self.draft = Some(Draft::start(app, transcripts)?);
                }
                self.draft()?.prompt(part)
            }
            Call::Plan { piece, plan } => self.draft()?.keep(piece, plan),
            Call::Build { pieces } => self.draft()?.build(app, pieces),
            Call::Report { out } => report(&waiting(app, out)?),
            Call::Review { out, accept, reject, answer } => {
                let given = [("accept", accept), ("reject", reject), ("answer", answer)].into_iter();
                let flag = |(name, ids): (&str, Option<String>)| {
                    ids.filter(|ids| !ids.is_empty()).map(|ids| format!("--{name}={}", ids.replace(' ', "")))
                };
                let flags: Vec<String> = given.filter_map(flag).collect();
                self.run_on("review", &flags.iter().map(String::as_str).collect::<Vec<_>>(), &waiting(app, out)?)
            }
            Call::Discard { out } => self.run_on("discard", &[], &waiting(app, out)?),
            Call::Apply { out } => self.run_on("apply", &["--yes"], &waiting(app, out)?),
            Call::Find { text } => self.run("find", &[], Some(text.into())),
            Call::Show { id } => {
                // `show` would take a folder in the place of an id.
                let is_id = id.as_ref().is_none_or(|id| id.parse::<store::history::Address>().is_ok());
                ensure!(is_id, "that is not an id\nGive one like 3, 3.2 or 3.n1. `find` takes a note's name.");
                self.run("show", &[], id.map(PathBuf::from))
            }
            Call::PreviewRestore { what } => preview_restore(app, &what),
            Call::Restore { what } => self.run("restore", &["--yes"], Some(what.into())),
        }
    }

    fn draft(&mut self) -> Result<&mut Draft> {
        self.draft.as_mut().context("no prompt has been read\nStart with part 1 of `prompt`.")
    }

    fn run_on(&self, command: &str, flags: &[&str], result: &Waiting) -> Result<String> {
        self.run(command, flags, Some(result.out.clone()))
    }

    /// All that a command says, with what it says of its progress first.
    fn run(&self, command: &str, flags: &[&str], operand: Option<PathBuf>) -> Result<String> {
        let mut child = Command::new(&self.program);
        child.args([command, "--color=never"]).args(flags).arg("--").args(operand).stdin(Stdio::null());
        let output = child.output().map_err(failed("run", &self.program))?;
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        // `find` exits with 1 if there is no match.
        ensure!(matches!(output.status.code(), Some(0 | 1)), "`memdream {command}` failed\n{said}");
        Ok(said)
    }
}

/// One of the results that wait for this project: the one at `out`, or the one that `apply` would find.
fn waiting(app: &App, out: Option<PathBuf>) -> Result<Waiting> {
    let standing = standing(&app.context, None)?;
    ensure!(!standing.waiting.is_empty(), "no result waits for this project\nThere is nothing to review or apply.");
    let out = out.or(standing.found);
    let found = standing.waiting.into_iter().find(|one| Some(&one.out) == out.as_ref());
    found.context("it is not clear which result is meant\nGive as `out` one of those that `status` lists.")
}

fn report(result: &Waiting) -> Result<String> {
    let file = result.report.join("report.md");
    let text = std::fs::read_to_string(&file).map_err(failed("read", &file))?;
    Ok(format!("{text}\nEvery change is quoted in {}", file.with_extension("html").display()))
}

/// Starts to restore, and says no when it is asked.
fn preview_restore(app: &App, what: &str) -> Result<String> {
    let preview = std::cell::OnceCell::new();
    let outcome = restore::run(&app.context, what, &app.context.folder(None)?, Timestamp::now(), &|restored, diff| {
        preview.get_or_init(|| format!("Restoring {restored} would change this:\n{}", changes::diff(diff)));
        bail!("nothing was restored")
    });
    preview
        .into_inner()
        .map_or_else(|| outcome.map(|_| "It would change nothing.".into()), |text| Ok(app.console.rendered(&text)))
}
