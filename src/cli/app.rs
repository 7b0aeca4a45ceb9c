//! What every command needs from its surroundings: folders, the limit and the console.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Global;
use super::config::Config;
use super::console::Console;
use crate::claude::project::Project;
use crate::claude::{Claude, Located};
use crate::memory::limit::Limit;
use crate::memory::protection::Protection;
use crate::store::history::History;
use crate::store::receipt::Receipt;
use crate::store::state::State;
use crate::store::{self, beside};

#[derive(clap::Args)]
pub struct FolderArg {
    /// The memory folder [default: the current project's]
    pub dir: Option<PathBuf>,
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub struct App {
    pub console: Console,
    pub limit: Limit,
    pub has_limit_flags: bool,
    pub claude: Claude,
    pub state: State,
    pub cache_dir: PathBuf,
    pub config_file: PathBuf,
}

impl App {
    pub fn new(global: &Global) -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let path = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let xdg = |name: &str, usual: &str| {
            path(name).filter(|dir| dir.is_absolute()).unwrap_or_else(|| home.join(usual)).join("memdream")
        };
        let usual = Limit::default();
        Self {
            console: Console::new(global),
            limit: Limit {
                lines: global.limit_lines.unwrap_or(usual.lines),
                units: global.limit_size.unwrap_or(usual.units),
            },
            has_limit_flags: global.limit_lines.or(global.limit_size).is_some(),
            state: State { root: xdg("XDG_STATE_HOME", ".local/state") },
            cache_dir: xdg("XDG_CACHE_HOME", ".cache"),
            config_file: xdg("XDG_CONFIG_HOME", ".config").join("config.toml"),
            claude: Claude { config: path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")), home },
        }
    }

    pub fn config(&self) -> Result<Config> {
        Config::read(&self.config_file)
    }

    pub fn project(&self) -> Result<Project> {
        Ok(Project::at(&std::env::current_dir().context("the working folder is gone\nChange to another.")?))
    }

    /// The folder that was named, or the current project's, which need not exist.
    pub fn locate(&self, arg: &FolderArg) -> Result<Located> {
        match &arg.dir {
            Some(dir) => Ok(Located { dir: dir.clone(), why: String::new(), named_by_repository: false }),
            None => self.claude.memory_of(&self.project()?),
        }
    }

    /// Says which folder was chosen, and why.
    pub fn folder(&self, arg: &FolderArg) -> Result<PathBuf> {
        let Located { dir, why, .. } = self.locate(arg)?;
        if arg.dir.is_none() && !dir.is_dir() {
            bail!(
                "this project has no memory yet: {} would be the folder, since {why}\nName a folder, or list them all with `memdream check --all`.",
                dir.display()
            );
        } else if arg.dir.is_none() {
            self.console.status(&format!("Using {}, since {why}.", dir.display()));
        }
        Ok(dir)
    }

    /// The project that the memory folder at `root` is about, if that can be told.
    pub fn project_of(&self, root: &Path) -> Option<Project> {
        let is_its_memory = |project: &Project| {
            self.claude.memory_of(project).is_ok_and(|located| located.dir.canonicalize().is_ok_and(|dir| dir == root))
        };
        self.project().ok().filter(is_its_memory).or_else(|| self.claude.project_of(root))
    }

    /// Beside the folder, unless that would leave files among Claude Code's own.
    pub fn default_out(&self, dir: &Path, root: &Path) -> Result<PathBuf> {
        let named = if dir.file_name().is_some() { dir } else { root };
        let out = beside(named, ".dreamed");
        let is_claudes = store::resolve(&out)?.starts_with(store::resolve(&self.claude.config)?);
        Ok(if is_claudes { self.state.of(root).dir.join("dreamed") } else { out })
    }

    /// The notes that must not be sent when `after` is examined, those that its own rewrite excluded among them.
    pub fn unsent(&self, config: &Config, flags: &[String], after: &Path) -> Result<Protection> {
        let earlier =
            Receipt::find(after, &self.state)?.map(|(receipt, _)| receipt.recipe.options.exclude).unwrap_or_default();
        Protection::new(&[], &[&config.exclude[..], flags, &earlier].concat())
    }

    pub fn warn_if_interrupted(&self, root: &Path) {
        if History::of(&self.state.of(root)).is_pending() {
            let dir = quoted(root);
            self.console.tell(&format!("note: an apply or undo of {dir} was interrupted, or is running now; the next `memdream apply` or `memdream undo {dir}` rolls it back"));
        }
    }
}

/// A path as it can be pasted into a shell.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or(text.to_string(), |quoted| quoted.into_owned())
}
