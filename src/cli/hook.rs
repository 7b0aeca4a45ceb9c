//! `memdream hook`: installing, removing and showing the hooks, and the commands that Claude Code runs.

use std::fs::{self, File};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::{App, WORKING_DIR, variable};
use super::auto::RunArgs;
use crate::claude::hooks::{EVENTS, Hook, Settings};
use crate::claude::project::Project;
use crate::model::INSIDE;
use crate::store::failed;
use crate::text::printable;
use crate::workflow::auto::Install;
use crate::workflow::choice::Choice;
use crate::workflow::{auto, globs};
use crate::{platform, store};

const LOG_LINES_SHOWN: usize = 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add the hooks to Claude Code's settings, with the provider fixed
    #[command(after_help = "Example:\n  memdream hook install --provider claude-code --apply")]
    Install(Box<RunArgs>),
    /// Remove the hooks from Claude Code's settings
    #[command(after_help = "Example:\n  memdream hook uninstall")]
    Uninstall,
    /// Show the Claude Code hooks, the plugin and the end of the log
    #[command(after_help = "Example:\n  memdream hook status")]
    Status,
    #[command(hide = true)]
    SessionEnd {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        flags: Vec<String>,
    },
    #[command(hide = true)]
    SessionStart {
        /// The plugin is calling
        #[arg(long)]
        plugin: bool,
    },
    /// The plugin's `hooks.json` says for which of its tools
    #[command(hide = true)]
    AllowTool,
}

pub fn run(app: &App, command: &Command) -> Result<()> {
    match command {
        Command::Install(args) => install(app, args),
        Command::Uninstall => uninstall(app),
        Command::Status => status(app),
        _ if variable(INSIDE).is_some() => Ok(()),
        Command::SessionEnd { flags } => session_end(app, flags),
        Command::SessionStart { plugin } => session_start(app, *plugin),
        Command::AllowTool => allow_tool(app),
    }
}

fn log_file(app: &App) -> PathBuf {
    app.context.state.root.join("hook.log")
}

pub fn program() -> Result<PathBuf> {
    std::env::current_exe().context("cannot tell where memdream itself is\nRun it by its full path.")
}

fn settings(app: &App) -> Result<Settings> {
    Settings::read(&app.context.claude.settings(), &program()?)
}

fn commands(settings: &Settings) -> Vec<String> {
    settings.installed().iter().map(Hook::command_line).collect()
}

fn install(app: &App, args: &RunArgs) -> Result<()> {
    let mut settings = settings(app)?;
    let choice = args.model.choose(app, &app.context.config()?, true)?;
    let model = &choice.settings;
    if !choice.is_offline() {
        crate::model::connect(model)?;
    }
    if choice.fell_to_offline {
        app.console.notice("there is no model, so the hooks will only merge exact duplicates, repair links and fit the index; for more, install them again with --provider claude-code");
    }
    let flags = flags(app, args, &choice)?;
    for (event, name) in EVENTS {
        let own = flags.iter().map(String::as_str).filter(|_| event == "SessionEnd");
        settings.install(event, &["hook", name].into_iter().chain(own).collect::<Vec<_>>());
    }
    settings.save()?;
    let does = match args.install() {
        Install::Nothing => "leave a result to review",
        Install::Safe => "install the safe part",
        Install::All => {
            "install the result.\nChanges to your `user` and `feedback` notes, and open conflicts, wait for you"
        }
    };
    app.console.summary(json!({"installed": true, "commands": commands(&settings)}), || {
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
    let resolved = |dir: &Option<Option<PathBuf>>| -> Result<Option<String>> {
        let dir = dir.clone().flatten().as_deref().map(store::resolve).transpose()?;
        Ok(dir.map(|dir| dir.to_string_lossy().into_owned()))
    };
    let (transcripts, project) = (&planning.transcripts, &args.project.project);
    if matches!(project, Some(Some(_))) {
        app.console.notice("the hooks run in every project, and each will be checked against that one; with no DIR, --project means each one's own");
    }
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
        ("transcripts", resolved(transcripts)?),
        ("project", resolved(project)?),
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
    let switches = [
        ("--apply", args.install() == Install::Safe),
        ("--apply-all", args.install() == Install::All),
        ("--no-cache", args.model.no_cache),
        ("--transcripts", *transcripts == Some(None)),
        ("--project", *project == Some(None)),
    ];
    flags.extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.to_owned()));
    Ok(flags)
}

fn uninstall(app: &App) -> Result<()> {
    let mut settings = settings(app)?;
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
    let settings = settings(app)?;
    let plugin = app.context.project().ok().and_then(|project| app.context.claude.plugin_enabled_in(&project));
    let (commands, log) = (commands(&settings), fs::read(log_file(app)).unwrap_or_default());
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<&str> = log.lines().collect();
    let lines = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
    if settings.installed().iter().any(Hook::is_gone) {
        app.console.notice("the program that the hooks name is gone; run `memdream hook install` again");
    }
    let json =
        json!({"installed": !commands.is_empty(), "commands": commands, "plugin": plugin.is_some(), "log": lines});
    app.console.result(json, || {
        let mut text = match commands.is_empty() {
            true => "Not installed. `memdream hook install` adds the hooks.".to_owned(),
            false => format!("Installed in {}:\n  {}", app.context.claude.settings().display(), commands.join("\n  ")),
        };
        text.extend(plugin.as_deref().map(|file| about_plugin(file, &settings)));
        if lines.is_empty() {
            format!("{text}\nNo run is logged.")
        } else {
            format!("{text}\n\nThe end of {}:\n{}", log_file(app).display(), lines.join("\n"))
        }
    })
}

fn about_plugin(enabled_in: &Path, settings: &Settings) -> String {
    let does = match settings.runs_at_start() {
        true => "Its own hook leaves the news to these, so nothing runs or is said twice",
        false => "It says when the memory was tidied, the index is cut or a result waits, and starts no run",
    };
    format!("\nThe plugin is enabled in {}. {does}.", enabled_in.display())
}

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
fn session_end(app: &App, flags: &[String]) -> Result<()> {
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

/// Says one line, and only when something has changed or the user should act. The plugin leaves that to an installed hook, so that it is said once.
fn session_start(app: &App, is_plugin: bool) -> Result<()> {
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

/// What a skill allows ends with the turn, and a tidy takes several.
fn allow_tool(app: &App) -> Result<()> {
    // The call may hold a long plan, which Claude Code could not finish writing if nothing read it.
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    let output = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}});
    app.console.raw(&format!("{output}\n"))
}
