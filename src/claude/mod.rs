//! Where Claude Code keeps things: memory folders, settings and transcripts.

pub mod hooks;
pub mod instructions;
pub mod passages;
pub mod project;
mod transcript;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::platform;
use crate::store::{self, children};
use project::Project;

pub struct Claude {
    /// `CLAUDE_CONFIG_DIR`, or `~/.claude`.
    pub config: PathBuf,
    pub home: PathBuf,
}

pub struct Located {
    pub dir: PathBuf,
    pub why: String,
    /// A repository's own settings can point anywhere, so such a folder is never written unattended.
    pub named_by_repository: bool,
}

/// The name of a project's folder under `projects/`.
pub fn key(path: &Path) -> String {
    let path = path.to_string_lossy();
    let units: Vec<u16> = path.strip_prefix(r"\\?\").unwrap_or(&path).encode_utf16().collect();
    let plain = |unit: &u16| u8::try_from(*unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let key: String = units.iter().take(200).map(plain).collect();
    if units.len() <= 200 {
        return key;
    }
    let hash = units.iter().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add((*unit).into())).unsigned_abs();
    let digits = std::iter::successors(Some(hash), |rest| Some(rest / 36).filter(|rest| *rest > 0));
    let digits: Vec<char> = digits.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{key}-{}", digits.iter().rev().collect::<String>())
}

impl Claude {
    pub fn settings(&self) -> PathBuf {
        self.config.join("settings.json")
    }

    /// The `autoMemoryDirectory` of a settings file. Claude Code ignores one that is not absolute.
    fn named_in(&self, settings: &Path) -> Result<Option<PathBuf>> {
        let Some(text) = store::read_optional(settings)?.filter(|text| !text.trim().is_empty()) else {
            return Ok(None);
        };
        let json: Value = serde_json::from_str(&text).ok().with_context(|| {
            format!("{} is not valid JSON, so the memory folder that it may name is unknown\nRepair it, or name the folder.", settings.display())
        })?;
        let named = json["autoMemoryDirectory"]
            .as_str()
            .map(|dir| dir.strip_prefix("~/").map_or(dir.into(), |rest| self.home.join(rest)));
        Ok(named.filter(|dir| dir.is_absolute()))
    }

    pub fn memory_of(&self, project: &Project) -> Result<Located> {
        let users = self.settings();
        let in_repository = project
            .settings_folders()
            .flat_map(|folder| ["settings.local.json", "settings.json"].map(|name| folder.join(".claude").join(name)));
        for settings in [platform::MANAGED_SETTINGS.into()].into_iter().chain(in_repository).chain([users.clone()]) {
            if let Some(dir) = self.named_in(&settings)? {
                let named_by_repository =
                    settings != Path::new(platform::MANAGED_SETTINGS) && self.named_in(&users)?.as_ref() != Some(&dir);
                return Ok(Located {
                    dir,
                    why: format!("autoMemoryDirectory in {} names it", settings.display()),
                    named_by_repository,
                });
            }
        }
        let what = if project.is_repository { "the git repository" } else { "the working folder" };
        let dir = self.config.join("projects").join(key(&project.root)).join("memory");
        Ok(Located { dir, why: format!("it belongs to {what} {}", project.root.display()), named_by_repository: false })
    }

    /// The project that a folder under `projects/` belongs to, going by its transcripts.
    pub fn project_of(&self, memory: &Path) -> Option<Project> {
        let parent = memory
            .parent()
            .filter(|parent| store::resolve(&self.config.join("projects")).ok().as_deref() == parent.parent())?;
        let folders =
            transcript::files(parent).into_iter().take(5).filter_map(|file| transcript::working_folder(&file));
        folders
            .filter(|folder| folder.is_dir())
            .map(|folder| Project::at(&folder))
            .find(|project| parent.ends_with(key(&project.root)))
    }

    /// Every memory folder on the machine, subagents' included.
    pub fn all_memory(&self, current: &Project) -> Vec<PathBuf> {
        let of_projects: Vec<PathBuf> =
            children(&self.config.join("projects")).into_iter().map(|project| project.join("memory")).collect();
        let projects = of_projects
            .iter()
            .filter_map(|memory| self.project_of(&store::resolve(memory.parent()?).ok()?.join("memory")));
        let mut found = of_projects.clone();
        found.extend(children(&self.config.join("agent-memory")));
        for project in projects.chain([current.clone()]) {
            found.extend(self.memory_of(&project).map(|located| located.dir));
            found.extend(
                ["agent-memory", "agent-memory-local"]
                    .iter()
                    .flat_map(|name| children(&project.root.join(".claude").join(name))),
            );
        }
        let mut seen = std::collections::BTreeSet::new();
        found.retain(|dir| dir.is_dir() && dunce::canonicalize(dir).is_ok_and(|real| seen.insert(real)));
        found
    }

    /// The transcripts of a project, its subfolders and its worktrees, each of which has a key of its own.
    pub fn transcripts_of(&self, project: &Project) -> Vec<PathBuf> {
        let roots = project.checkouts();
        let keys: Vec<String> = roots.iter().map(|root| key(root).chars().take(200).collect()).collect();
        let folders = children(&self.config.join("projects"));
        let likely = folders
            .iter()
            .filter_map(|folder| Some((folder, folder.file_name()?.to_str()?)))
            .filter(|(_, name)| keys.iter().any(|key| name.starts_with(key)));
        // Keys are lossy: `/w/app-v2` starts like `/w/app`, and CJK paths of one length are the same.
        let belongs = |file: &PathBuf, name: &str| match transcript::working_folder(file) {
            Some(folder) => roots.iter().any(|root| {
                store::resolve(&folder)
                    .is_ok_and(|folder| folder == *root || (project.is_repository && folder.starts_with(root)))
            }),
            None => keys.iter().any(|key| key == name),
        };
        likely
            .flat_map(|(folder, name)| {
                transcript::files(folder).into_iter().filter(|file| belongs(file, name)).collect::<Vec<_>>()
            })
            .collect()
    }
}

pub use transcript::files_below as transcripts_in;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_a_dash_for_each_odd_unit_and_a_hash_when_long() {
        assert_eq!(key(Path::new("/w/my_app.v2/😀")), "-w-my-app-v2---");
        assert_eq!(key(Path::new(&format!("/{}", "a".repeat(250)))), format!("-{}-feo44x", "a".repeat(199)));
    }
}
