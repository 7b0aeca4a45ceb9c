//! `memdream hook`, and the two commands that Claude Code runs.

use std::fs::{self, File};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::{App, variable};
use super::auto::RunArgs;
use crate::claude::hooks::{EVENTS, Settings};
use crate::model::INSIDE;
use crate::platform;
use crate::store::{self, failed};
use crate::workflow::choice::Choice;
use crate::workflow::{auto, globs};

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
        Command::SessionStart => session_start(app),
    }
}

fn log_file(app: &App) -> PathBuf {
    app.context.state.root.join("hook.log")
}

fn program() -> Result<PathBuf> {
    std::env::current_exe().context("cannot tell where memdream itself is\nRun it by its full path.")
}

fn install(app: &App, args: &RunArgs) -> Result<()> {
    let mut settings = Settings::read(&app.context.claude.settings(), &program()?)?;
    let choice = args.model.choose(app, &app.context.config()?, true)?;
    let model = &choice.settings;
    if !choice.is_offline() {
        crate::model::connect(model)?;
    }
    let flags = flags(app, args, &choice)?;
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
            app.context.claude.settings().display(),
            model.kind.name()
        )
    })
}

/// The flags for `auto`. What the environment and the working folder say now is written down, since the hook's may differ.
fn flags(app: &App, args: &RunArgs, choice: &Choice) -> Result<Vec<String>> {
    let (model, planning) = (&choice.settings, &args.planning);
    let transcripts =
        planning.transcripts.as_ref().map(|dir| dir.as_deref().map(store::resolve).transpose()).transpose()?;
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
        ("limit-lines", app.has_limit_flags.then(|| app.context.limit.lines.to_string())),
        ("limit-size", app.has_limit_flags.then(|| app.context.limit.units.to_string())),
        ("instructions", planning.instructions.clone()),
        ("transcripts", transcripts.clone().flatten().map(|dir| dir.to_string_lossy().into_owned())),
    ];
    let pins = globs::for_any_working_folder(&app.context, &planning.pin)?;
    let excludes = globs::for_any_working_folder(&app.context, &planning.exclude)?;
    let valued = valued
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .chain(pins.into_iter().map(|glob| ("pin", glob)))
        .chain(excludes.into_iter().map(|glob| ("exclude", glob)));
    let mut flags: Vec<String> = Vec::new();
    for (name, value) in valued {
        flags.extend(if value.starts_with('-') {
            vec![format!("--{name}={value}")]
        } else {
            vec![format!("--{name}"), value]
        });
    }
    let switches =
        [("--apply", args.apply), ("--no-cache", args.model.no_cache), ("--transcripts", transcripts == Some(None))];
    flags.extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.to_owned()));
    Ok(flags)
}

fn uninstall(app: &App) -> Result<()> {
    let mut settings = Settings::read(&app.context.claude.settings(), &program()?)?;
    let was_installed = !settings.installed().is_empty();
    if was_installed {
        settings.uninstall();
        settings.save()?;
    }
    let what = if was_installed { "Removed the hooks from" } else { "There was no hook of memdream's in" };
    app.console.summary(json!({"installed": false, "commands": []}), || {
        format!("{what} {}.", app.context.claude.settings().display())
    })
}

fn status(app: &App) -> Result<()> {
    let settings = Settings::read(&app.context.claude.settings(), &program()?)?;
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
            false => format!("Installed in {}:\n  {}", app.context.claude.settings().display(), commands.join("\n  ")),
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
    let mut command = std::process::Command::new(program()?);
    let limits =
        [format!("--limit-lines={}", app.context.limit.lines), format!("--limit-size={}", app.context.limit.units)];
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
fn session_start(app: &App) -> Result<()> {
    // A conversation must start whatever is wrong here; `memdream check` will say what.
    let news = auto::news(&app.context, &working_folder()).unwrap_or_default();
    if news.is_empty() { Ok(()) } else { app.console.print(&format!("memdream: {}", news.join("; "))) }
}
