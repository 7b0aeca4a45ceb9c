//! The two commands that Claude Code runs.

use std::fs::{self, File};
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{log_file, program, settings};
use crate::claude::project::Project;
use crate::cli::app::{App, WORKING_DIR};
use crate::platform;
use crate::store::failed;
use crate::text::printable;
use crate::workflow::auto;

const LARGEST_LOG: u64 = 256 << 10;

/// Where the conversation started. The `cwd` that Claude Code sends follows the agent's `cd`, so it comes second.
fn project_folder() -> PathBuf {
    let stdin = std::io::stdin();
    let event: Option<Value> = (!stdin.is_terminal())
        .then(|| serde_json::Deserializer::from_reader(stdin.lock()).into_iter().next()?.ok())
        .flatten();
    let sent = event.and_then(|event| event["cwd"].as_str().map(PathBuf::from));
    let named = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    named.into_iter().chain(sent).find(|folder| folder.is_dir()).unwrap_or(".".into())
}

/// Claude Code cancels this hook after about 1.5 s, so `auto` is started on its own and not waited for.
pub fn session_end(app: &App, flags: &[String]) -> Result<()> {
    let (folder, path) = (project_folder(), log_file(app));
    let open = || -> std::io::Result<File> {
        platform::create_private_dir(&app.context.state.root)?;
        if fs::metadata(&path).is_ok_and(|log| log.len() > LARGEST_LOG) {
            fs::rename(&path, path.with_extension("log.old"))?;
        }
        let mut log = File::options().create(true).append(true).open(&path)?;
        platform::set_mode(&path, 0o600)?;
        log.write_all(
            format!("== {} {}\n", Timestamp::now().strftime("%Y-%m-%d %H:%M:%S UTC"), folder.display()).as_bytes(),
        )?;
        Ok(log)
    };
    let log = open().map_err(failed("write", &path))?;
    let (program, folder) = (program()?, std::path::absolute(folder)?);
    let mut command = std::process::Command::new(&program);
    let limits =
        [format!("--limit-lines={}", app.context.limit.lines), format!("--limit-size={}", app.context.limit.units)];
    command
        .arg("auto")
        .args(flags)
        .args(limits.iter().filter(|_| app.has_limit_flags))
        .env(WORKING_DIR, &folder)
        .current_dir(if cfg!(windows) { program.with_file_name("") } else { folder })
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    platform::own_session(&mut command);
    command.spawn().map(drop).context("cannot start `memdream auto`")
}

/// Says one line, and only when the user should act. The plugin leaves that to an installed hook, so that it is said once.
pub fn session_start(app: &App, is_plugin: bool) -> Result<()> {
    let folder = project_folder();
    if is_plugin && settings(app).is_ok_and(|settings| settings.runs_at_start()) {
        return Ok(());
    }
    // A conversation must start whatever is wrong here; `memdream check` will say what.
    let news = auto::news(&app.context, &folder).unwrap_or_default();
    if news.is_empty() {
        return Ok(());
    }
    let mut line = format!("memdream: {}", printable(&news.join("; ")));
    if is_plugin || app.context.claude.plugin_enabled_in(&Project::at(&folder)).is_some() {
        line += ". /memdream:tidy tidies and reviews it here.";
    }
    // Only `systemMessage` reaches the user. The model hears it too, so that the user can ask about it.
    let for_model = format!("The user was shown this; act on it only if they ask. {line}");
    let output = json!({
        "systemMessage": line,
        "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": for_model},
    });
    app.console.raw(&format!("{output}\n"))
}
