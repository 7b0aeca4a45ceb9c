//! The command line. Each command has a file; the others hold the arguments and the text that several share.

mod app;
mod apply;
mod args;
mod auto;
mod changes;
mod check;
mod console;
mod discard;
mod eval;
mod find;
mod hook;
mod log;
mod mcp;
mod models;
mod preview;
mod programs;
mod restore;
mod review;
mod rewrite;
mod screen;
mod show;
mod status;
mod summary;
mod undo;
mod verify;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::interrupt;
use crate::store::git;
use app::{App, Found};
use args::{FolderArg, Global};

/// Consolidates a Claude Code memory folder, and cannot silently lose anything.
#[derive(Parser)]
#[command(
    bin_name = "memdream",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  memdream check                  how healthy is this project's memory?
  memdream rewrite --dry-run      see what would change
  memdream rewrite                write a tidy copy and a report
  memdream review                 accept or reject its changes
  memdream apply                  install the copy; `memdream undo` takes it back
  memdream find \"port 8080\"       where did these words go, and why?
  memdream status                 what waits, and what did `auto` last do?

Exit codes: 0 done or clean; 1 findings (check, verify) or no match (find); 2 failed or refused, and nothing was changed."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Show what the index hides and what is broken, with no model
    #[command(after_help = "Examples:\n  memdream check ./memory\n  memdream check --all")]
    Check(check::Args),
    /// Plan a tidier folder, guard the plan, and write a copy and a report
    #[command(
        after_help = "Examples:\n  memdream rewrite ./memory --out ./memory.dreamed\n  memdream rewrite --provider claude-code --dry-run"
    )]
    Rewrite(Box<rewrite::Args>),
    /// Accept or reject operations, answer conflicts, and rebuild the copy with no model call
    #[command(after_help = "\
An entry's hook is the words after its link in the index.

Examples:
  memdream review
  memdream review ./memory.dreamed --accept 1,2 --reject 3 --answer 1=second")]
    Review(review::Args),
    /// Install a copy into the live folder, after a snapshot
    #[command(after_help = "\
An operation with the status `review` is in the copy, but is meant to be read first. Accept it with
`memdream review`, or when `apply` asks.

Examples:
  memdream apply
  memdream apply ./memory.dreamed")]
    Apply(apply::Args),
    /// Drop a copy and its report
    #[command(after_help = "Example:\n  memdream discard ./memory.dreamed")]
    Discard(discard::Args),
    /// Show how full the index is, which results wait, and what `auto` last did
    #[command(after_help = "Example:\n  memdream status ./memory")]
    Status(status::Args),
    /// List what was applied and undone
    #[command(after_help = "Example:\n  memdream log ./memory")]
    Log(FolderArg),
    /// Say where some words are now, or what became of a note, and which change moved them
    #[command(after_help = "Examples:\n  memdream find \"port 8080\"\n  memdream find old-note.md ./memory")]
    Find(find::Args),
    /// Show a change, or one part of it, with its reasons, evidence and diff
    #[command(after_help = "Examples:\n  memdream show\n  memdream show 3.2 ./memory")]
    Show(show::Args),
    /// Take back one operation or piece of news, or bring back one note
    #[command(after_help = "Examples:\n  memdream restore 3.2\n  memdream restore old-note.md ./memory --yes")]
    Restore(restore::Args),
    /// Take back the last apply or restore
    #[command(after_help = "Example:\n  memdream undo ./memory")]
    Undo(FolderArg),
    /// Rewrite unattended, but only when there is reason to
    #[command(after_help = "Example:\n  memdream auto ./memory --provider claude-code --apply")]
    Auto(auto::Args),
    /// Manage the Claude Code hooks that run `auto` after every conversation
    #[command(subcommand, after_help = "Example:\n  memdream hook install --provider claude-code")]
    Hook(hook::Command),
    /// Show what any rewrite lost, changed or invented
    #[command(after_help = "Example:\n  memdream verify ./memory ./memory.dreamed")]
    Verify(verify::Args),
    /// Measure whether an agent still finds its answers, and at what token cost
    #[command(after_help = "Example:\n  memdream eval ./memory ./memory.dreamed --limit-size 16000 --estimate")]
    Eval(eval::Args),
    /// Serve the plugin's tools
    #[command(hide = true)]
    Mcp,
    /// Print shell completions
    #[command(
        after_help = "Example:\n  memdream completions bash > ~/.local/share/bash-completion/completions/memdream"
    )]
    Completions { shell: clap_complete::Shell },
}

/// Every command accepts the flags of the load limit, but only those that read it list them in their help.
fn command_line() -> clap::Command {
    let all = Cli::command();
    let limits = all.get_arguments().filter(|arg| arg.get_help_heading() == Some(args::LOAD_LIMIT));
    // A command's own argument takes the place of the global one with its id, and they share their value.
    let listed: Vec<Arg> = limits.map(|arg| arg.clone().hide(false)).collect();
    all.mut_subcommands(|command| match command.get_name() {
        "check" | "rewrite" | "status" | "auto" | "verify" | "eval" => command.args(&listed),
        "hook" => command.mut_subcommand("install", |install| install.args(&listed)),
        _ => command,
    })
}

fn run(app: &App, global: &Global, command: Command) -> Result<Found> {
    match command {
        Command::Check(args) => return check::run(app, &args),
        Command::Verify(args) => return verify::run(app, &args),
        Command::Find(args) => return find::run(app, &args),
        Command::Rewrite(args) => rewrite::run(app, &args),
        Command::Review(args) => review::run(app, &args),
        Command::Apply(args) => apply::run(app, &args),
        Command::Discard(args) => discard::run(app, &args),
        Command::Status(args) => status::run(app, &args),
        Command::Restore(args) => restore::run(app, &args),
        Command::Undo(args) => undo::run(app, &args),
        Command::Log(args) => log::run(app, &args),
        Command::Show(args) => show::run(app, &args),
        Command::Auto(args) => auto::run(app, &args),
        Command::Hook(command) => hook::run(app, &command),
        Command::Mcp => mcp::serve(global),
        Command::Eval(args) => eval::run(app, &args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command_line(), "memdream", &mut script);
            app.console.raw(&String::from_utf8_lossy(&script))
        }
    }
    .map(|()| false)
}

pub fn main() -> ExitCode {
    let Cli { command, global } =
        Cli::from_arg_matches(&command_line().get_matches()).unwrap_or_else(|error| error.exit());
    let app = App::new(&global);
    let outcome = run(&app, &global, command);
    for folder in [&app.context.state.root, &app.context.cache_dir] {
        // Most commands make neither folder.
        let _ = git::hide_own(folder);
    }
    match outcome {
        Ok(found) => ExitCode::from(u8::from(found)),
        Err(_) if interrupt::is_raised() => {
            app.console.error(&anyhow::anyhow!("interrupted; nothing was changed"));
            ExitCode::from(interrupt::EXIT_CODE)
        }
        Err(error) => {
            app.console.error(&error);
            ExitCode::from(2)
        }
    }
}
