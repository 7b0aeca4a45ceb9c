//! Reads the surroundings once, and connects the workflows to the console.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;

use super::args::{FolderArg, Global};
use super::console::Console;
use super::summary::near;
use crate::claude::Claude;
use crate::memory::limit::Limit;
use crate::store::state::State;
use crate::workflow::apply::results;
use crate::workflow::context::{Context, Observer};

/// How the hook tells its run which project it is for. Windows cannot move a folder that a program is running in.
pub const WORKING_DIR: &str = "MEMDREAM_WORKING_DIR";

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Whether `check` or `verify` found something, or `find` nothing.
pub type Found = bool;

pub struct App {
    pub console: Console,
    pub context: Context,
    pub has_limit_flags: bool,
}

impl App {
    pub fn new(global: &Global) -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let path = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let xdg = |name: &str, usual: &str| {
            let usual = || home.join(usual.split('/').collect::<PathBuf>());
            path(name).filter(|dir| dir.is_absolute()).unwrap_or_else(usual).join("memdream")
        };
        let usual = Limit::default();
        let console = Console::new(global);
        let context = Context {
            limit: Limit {
                lines: global.limit_lines.unwrap_or(usual.lines),
                units: global.limit_size.unwrap_or(usual.units),
            },
            started: Timestamp::now(),
            state: State { root: xdg("XDG_STATE_HOME", ".local/state") },
            cache_dir: xdg("XDG_CACHE_HOME", ".cache"),
            config_file: xdg("XDG_CONFIG_HOME", ".config").join("config.toml"),
            claude: Claude {
                config: path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
                home,
                project_name: path("CLAUDE_CONFIG_DIR").and(variable("CLAUDE_CODE_PROJECT_DIR_NAME")),
            },
            working_dir: path(WORKING_DIR).map_or_else(std::env::current_dir, Ok),
            observer: Rc::new(console.clone()),
        };
        Self { console, context, has_limit_flags: global.limit_lines.or(global.limit_size).is_some() }
    }

    /// The folder that was named, else the project's, else the memory folder that the command is run in.
    pub fn folder(&self, arg: &FolderArg) -> Result<PathBuf> {
        self.context.folder(arg.dir.as_deref()).or_else(|error| {
            let here = results::current_folder(&self.context).ok().flatten().filter(|_| arg.dir.is_none());
            here.inspect(|dir| self.console.status(&format!("Using {}, which this is run in.", near(dir)))).ok_or(error)
        })
    }

    /// The copy that was named, or the one that waits for the current folder, in which case it says which.
    pub fn result(&self, out: Option<&Path>) -> Result<PathBuf> {
        if let Some(out) = out {
            return results::ensure_is_no_source(&self.context, out).map(|()| out.to_owned());
        }
        let found = results::find(&self.context)?;
        self.console.status(&format!("Using {}, which waits for {}.", near(&found.out), near(&found.saved.source)));
        Ok(found.out)
    }
}

impl Observer for Console {
    fn status(&self, text: &str) {
        Console::status(self, text);
    }

    fn notice(&self, text: &str) {
        Console::notice(self, text);
    }

    fn warn(&self, text: &str) {
        self.tell(&format!("note: {text}"));
    }

    fn progress(&self, text: String) {
        Console::progress(self, text);
    }

    fn end_progress(&self) {
        Console::end_progress(self);
    }
}
