//! Claude Code's settings files: which of them count for a project, and what they say.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::Claude;
use super::project::Project;
use crate::platform;
use crate::store::{self, children};

pub struct SettingsFile {
    pub path: PathBuf,
    /// Whoever wrote the repository may have written it.
    pub is_in_repository: bool,
}

/// An administrator's files, strongest first: the drop-ins from the last name to the first, and then the main one.
fn managed(main: &Path) -> Vec<PathBuf> {
    let counts = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".json") && !name.starts_with('.') && path.is_file()
    };
    children(&main.with_extension("d")).into_iter().filter(counts).rev().chain([main.to_owned()]).collect()
}

/// A missing or empty file says nothing. Nor does the device that Claude Code's sandbox puts in the place of a missing one.
fn read(path: &Path) -> Result<Value> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Ok(Value::Null);
    }
    let Some(text) = store::read_optional(path)?.filter(|text| !text.trim().is_empty()) else {
        return Ok(Value::Null);
    };
    serde_json::from_str(&text).ok().with_context(|| {
        format!(
            "{} is not valid JSON, so the memory folder that it may name is unknown\nRepair it, or name the folder.",
            path.display()
        )
    })
}

/// Its `autoMemoryDirectory`, as written.
pub fn memory_setting(path: &Path) -> Result<Option<String>> {
    Ok(read(path)?["autoMemoryDirectory"].as_str().map(str::to_owned))
}

/// Takes `.` and `..` out without looking at the disk, as Claude Code does. `None` if the path climbs above its start.
fn normalized(path: &Path) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => normal.pop().then_some(())?,
            part => normal.push(part),
        }
    }
    Some(normal)
}

impl Claude {
    /// The user's own file.
    pub fn settings(&self) -> PathBuf {
        self.config.join("settings.json")
    }

    /// Strongest first. The main checkout's local file counts in every subfolder and worktree, unless that checkout is
    /// the home folder. A shared file counts only in its own folder.
    pub(super) fn settings_files(&self, project: &Project) -> Vec<SettingsFile> {
        let is_home = platform::canonicalize(&self.home).is_ok_and(|home| home == project.root);
        let of_checkout = (!is_home).then_some((&project.root, "settings.local.json"));
        let of_folder = [(&project.working, "settings.local.json"), (&project.working, "settings.json")];
        let in_repository = of_checkout.into_iter().chain(of_folder).map(|(dir, name)| dir.join(".claude").join(name));
        let trusted = |path| SettingsFile { path, is_in_repository: false };
        (managed(Path::new(platform::MANAGED_SETTINGS)).into_iter().map(trusted))
            .chain(in_repository.map(|path| SettingsFile { path, is_in_repository: true }))
            .chain([trusted(self.settings())])
            .collect()
    }

    /// The folder that an `autoMemoryDirectory` means. Claude Code takes only an absolute path other than the root, or
    /// one below `~/`.
    pub(super) fn folder_named(&self, setting: &str) -> Option<PathBuf> {
        match setting.strip_prefix('~').and_then(|rest| rest.strip_prefix(std::path::is_separator)) {
            Some(rest) => {
                let below = normalized(Path::new(&format!("./{rest}")))?;
                below.file_name().is_some().then(|| self.home.join(below))
            }
            None => normalized(Path::new(setting)).filter(|dir| dir.is_absolute() && dir.parent().is_some()),
        }
    }

    /// The strongest settings file that speaks of Claude Code's own consolidation, and whether it switches that on.
    /// If none does, Anthropic's servers decide.
    pub fn auto_dream(&self, project: &Project) -> Option<(PathBuf, bool)> {
        self.settings_files(project).into_iter().find_map(|file| {
            let is_on = read(&file.path).ok()?["autoDreamEnabled"].as_bool()?;
            Some((file.path, is_on))
        })
    }

    /// The settings file that switches memdream's plugin on for a project, from whichever marketplace.
    pub fn plugin_enabled_in(&self, project: &Project) -> Option<PathBuf> {
        let mut decided = std::collections::BTreeSet::new();
        self.settings_files(project).into_iter().map(|file| file.path).find(|path| {
            let settings = read(path).unwrap_or_default();
            let mut plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
            plugins.any(|(id, is_on)| id.starts_with("memdream@") && decided.insert(id.clone()) && *is_on == true)
        })
    }
}
