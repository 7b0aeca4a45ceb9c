//! `memdream hook`, and the two commands that Claude Code runs.

use std::fs::{self, File};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::{App, quoted, variable};
use super::auto::{self, RunArgs};
use crate::claude::hooks::{EVENTS, Settings};
use crate::claude::project::Project;
use crate::model::INSIDE;
use crate::platform;
use crate::store::history::History;
use crate::store::{self, Folder, failed};
use crate::text::count;

const LARGEST_LOG: u64 = 256 << 10;
const LOG_LINES_SHOWN: usize = 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add the hooks to Claude Code's settings, with the provider fixed
    #[command(after_help = "Example:\n  memdream hook install --provider claude-code --apply")]
    Install(Box<RunArgs>),
    /// Remove the hooks
    #[command(after_help = "Example:\n  memdream hook uninstall")]
    Uninstall,
    /// Show the hooks and the end of their log
    #[command(after_help = "Example:\n  memdream hook status")]
    Status,
    #[command(hide = true)]
    SessionEnd {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        flags: Vec<String>,
    },
    #[command(hide = true)]
    SessionStart,
}

pub fn run(app: &App, command: &Command) -> Result<()> {
    match command {
        Command::Install(args) => install(app, args),
        Command::Uninstall => uninstall(app),
        Command::Status => status(app),
        _ if variable(INSIDE).is_some() => Ok(()),
        Command::SessionEnd { flags } => session_end(app, flags),
        // A conversation must start whatever is wrong here; `memdream check` will say what.
        Command::SessionStart => {
            news(app).ok().flatten().map_or(Ok(()), |news| app.console.print(&format!("memdream: {news}")))
        }
    }
}

fn log_file(app: &App) -> PathBuf {
    app.state.root.join("hook.log")
}

fn program() -> Result<PathBuf> {
    std::env::current_exe().context("cannot tell where memdream itself is\nRun it by its full path.")
}

fn install(app: &App, args: &RunArgs) -> Result<()> {
    let mut settings = Settings::read(&app.claude.settings(), &program()?)?;
    let choice = args.model.choose(app, &app.config()?, true)?;
    let (model, planning) = (&choice.settings, &args.planning);
    if !choice.is_offline() {
        crate::model::connect(model)?;
    }
    let transcripts =
        planning.transcripts.as_ref().map(|dir| dir.as_deref().map(store::resolve).transpose()).transpose()?;
    // What the environment says now is written down, since the hook's may differ.
    let valued = [
        ("provider", Some(model.kind.name().to_owned())),
        ("model", model.model.clone()),
        ("base-url", model.base_url.clone()),
        ("effort", model.effort.clone()),
        ("context", args.model.context.map(|tokens| tokens.to_string())),
        (
            "max-cost",
            args.model.max_cost.or(variable("MEMDREAM_MAX_COST").map(|_| choice.max_cost)).map(|cap| cap.to_string()),
        ),
        ("limit-lines", app.has_limit_flags.then(|| app.limit.lines.to_string())),
        ("limit-size", app.has_limit_flags.then(|| app.limit.units.to_string())),
        ("instructions", planning.instructions.clone()),
        ("transcripts", transcripts.clone().flatten().map(|dir| dir.to_string_lossy().into_owned())),
    ];
    let globs = planning
        .pin
        .iter()
        .map(|glob| ("pin", Some(glob.clone())))
        .chain(planning.exclude.iter().map(|glob| ("exclude", Some(glob.clone()))));
    let mut flags: Vec<String> = Vec::new();
    for (name, value) in valued.into_iter().chain(globs).filter_map(|(name, value)| Some((name, value?))) {
        flags.extend(if value.starts_with('-') {
            vec![format!("--{name}={value}")]
        } else {
            vec![format!("--{name}"), value]
        });
    }
    let switches =
        [("--apply", args.apply), ("--no-cache", args.model.no_cache), ("--transcripts", transcripts == Some(None))];
    flags.extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.to_owned()));
    let program = program()?.to_string_lossy().into_owned();
    for (event, name) in EVENTS {
        let own = flags.iter().map(String::as_str).filter(|_| event == "SessionEnd");
        settings.install(event, &shlex::try_join([program.as_str(), "hook", name].into_iter().chain(own))?);
    }
    settings.save()?;
    let does = if args.apply { "install the safe part" } else { "leave a result to review" };
    app.console.summary(json!({"installed": true, "commands": settings.installed()}), || {
        format!(
            "Installed in {}.\nAfter a conversation, `memdream auto` may run with the provider {} and {does}.",
            app.claude.settings().display(),
            model.kind.name()
        )
    })
}

fn uninstall(app: &App) -> Result<()> {
    let mut settings = Settings::read(&app.claude.settings(), &program()?)?;
    let was_installed = !settings.installed().is_empty();
    if was_installed {
        settings.uninstall();
        settings.save()?;
    }
    let what = if was_installed { "Removed the hooks from" } else { "There was no hook of memdream's in" };
    app.console
        .summary(json!({"installed": false, "commands": []}), || format!("{what} {}.", app.claude.settings().display()))
}

fn status(app: &App) -> Result<()> {
    let settings = Settings::read(&app.claude.settings(), &program()?)?;
    let (commands, log) = (settings.installed(), fs::read(log_file(app)).unwrap_or_default());
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<&str> = log.lines().collect();
    let lines = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
    let is_gone = |command: &&str| {
        shlex::split(command).is_some_and(|words| words[0].contains('/') && !Path::new(&words[0]).exists())
    };
    if commands.iter().any(is_gone) {
        app.console.notice("the program that the hooks name is gone; run `memdream hook install` again");
    }
    app.console.result(json!({"installed": !commands.is_empty(), "commands": commands, "log": lines}), || {
        let hooks = match commands.is_empty() {
            true => "Not installed. `memdream hook install` adds the hooks.".to_owned(),
            false => format!("Installed in {}:\n  {}", app.claude.settings().display(), commands.join("\n  ")),
        };
        if lines.is_empty() {
            format!("{hooks}\nNo run is logged.")
        } else {
            format!("{hooks}\n\nThe end of {}:\n{}", log_file(app).display(), lines.join("\n"))
        }
    })
}

/// The conversation's working folder, from the JSON that Claude Code sends.
fn working_folder() -> PathBuf {
    let stdin = std::io::stdin();
    let event: Option<Value> = (!stdin.is_terminal())
        .then(|| serde_json::Deserializer::from_reader(stdin.lock()).into_iter().next()?.ok())
        .flatten();
    event
        .and_then(|event| event["cwd"].as_str().map(PathBuf::from))
        .filter(|folder| folder.is_dir())
        .unwrap_or(".".into())
}

/// Claude Code cancels this hook after about 1.5 s, so `auto` is started on its own and not waited for.
fn session_end(app: &App, flags: &[String]) -> Result<()> {
    let (folder, path) = (working_folder(), log_file(app));
    let open = || -> std::io::Result<File> {
        platform::create_private_dir(&app.state.root)?;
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
    let mut command = std::process::Command::new(program()?);
    let limits = [format!("--limit-lines={}", app.limit.lines), format!("--limit-size={}", app.limit.units)];
    command
        .arg("auto")
        .args(flags)
        .args(limits.iter().filter(|_| app.has_limit_flags))
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    platform::own_session(&mut command);
    command.spawn().map(drop).context("cannot start `memdream auto`")
}

/// What is printed here goes into the conversation, so it is one line, and only when the user should act.
fn news(app: &App) -> Result<Option<String>> {
    let dir = app.claude.memory_of(&Project::at(&working_folder()))?.dir;
    let folder = Folder::read(&dir)?;
    let state = app.state.of(&folder.root);
    let (ledger, out) = (auto::ledger(&state)?, app.default_out(&dir, &folder.root)?);
    let cut = folder.memory.index.as_ref().map_or(0, |index| app.limit.load(&index.decoded()).cut.len());
    let news = [
        History::of(&state).is_pending().then(|| "an apply was interrupted (`memdream undo`)".to_owned()),
        auto::waiting(app, &out, &folder)
            .map(|_| format!("a tidied memory is waiting for the user (`memdream review {}`)", quoted(&out))),
        (ledger.failures_in_a_row >= 2)
            .then(|| format!("the last {} runs failed (`memdream hook status`)", ledger.failures_in_a_row)),
        (cut > 0)
            .then(|| format!("the memory index is cut, with {} not loading (`memdream check`)", count(cut, "line"))),
    ];
    Ok(Some(news.into_iter().flatten().collect::<Vec<_>>().join("; ")).filter(|news| !news.is_empty()))
}
