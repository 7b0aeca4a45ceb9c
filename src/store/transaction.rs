//! Changes a live folder so that a crash at any point loses nothing.
//!
//! The old and new bytes of every file are saved first, and every new file is staged inside the folder. Only then does
//! the work count as pending, and renames, which need no disk space, put the files in place. Steps are ordered so that
//! text arrives in its new file before it leaves its old one. Pending work is always rolled back, never forward: a
//! merge must not be finished from sources that were edited after the crash.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::file::failed;
use super::folder::STAGED;
use crate::platform::{self, Owner};
use crate::text::{digest, fold};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    /// Also the name of the file in the snapshot that holds the bytes.
    pub digest: String,
    pub mode: u32,
    pub modified: SystemTime,
    /// `None` stands for the owner of the folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub path: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// The name that `before` has, if it is spelled otherwise and yet is the same name to the file system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub respelled_from: Option<String>,
}

impl Step {
    pub fn old_path(&self) -> &str {
        self.respelled_from.as_deref().unwrap_or(&self.path)
    }

    pub fn reversed(&self) -> Self {
        Self {
            path: self.old_path().to_owned(),
            before: self.after.clone(),
            after: self.before.clone(),
            respelled_from: self.respelled_from.as_ref().map(|_| self.path.clone()),
        }
    }

    /// Whether the folder looks as it did before the step. Bytes alone cannot tell that of a new spelling.
    pub fn has_left_no_trace(&self, folder: &Path) -> bool {
        self.respelled_from.is_none() && is_at(&folder.join(&self.path), &self.before)
    }
}

/// Where letter case and Unicode form are ignored, writing `MEMORY.md` and then removing `memory.md` would remove the
/// index. So each such pair of steps becomes one.
pub fn join_respellings(folder: &Path, steps: &mut Vec<Step>) {
    let is_in_the_way = |step: &&Step| step.before.is_none() && folder.join(&step.path).is_file();
    let blocked: Vec<String> = steps.iter().filter(is_in_the_way).map(|step| step.path.clone()).collect();
    for path in blocked {
        let removal = steps.iter().position(|step| step.after.is_none() && fold(&step.path) == fold(&path));
        if let Some(old) = removal.map(|at| steps.remove(at))
            && let Some(new) = steps.iter_mut().find(|step| step.path == path)
        {
            (new.before, new.respelled_from) = (old.before, Some(old.path));
        }
    }
}

/// Whether the file at `path` has the bytes of `version`, or is absent where that is `None`.
fn is_at(path: &Path, version: &Option<Version>) -> bool {
    match (fs::symlink_metadata(path), version) {
        (Ok(metadata), Some(version)) => {
            metadata.is_file() && fs::read(path).is_ok_and(|bytes| digest(bytes) == version.digest)
        }
        (found, version) => found.is_err() && version.is_none(),
    }
}

/// New files, which are flushed many at a time: a disk takes far longer to flush each one as it is written.
#[derive(Default)]
pub struct Batch(Vec<(PathBuf, File)>);

impl Batch {
    /// macOS lets a process have 256 files open.
    const MOST_OPEN: usize = 100;

    pub fn write(
        &mut self,
        path: PathBuf,
        bytes: &[u8],
        mode: u32,
        modified: SystemTime,
        owner: Option<Owner>,
    ) -> Result<()> {
        let write = || -> io::Result<File> {
            let mut file = File::create(&path)?;
            platform::set_mode(&path, 0o600)?;
            file.write_all(bytes)?;
            file.set_modified(modified)?;
            owner.into_iter().for_each(|owner| platform::try_to_give(&path, owner));
            platform::set_mode(&path, mode)?;
            Ok(file)
        };
        let file = write().map_err(failed("write", &path))?;
        self.0.push((path, file));
        if self.0.len() < Self::MOST_OPEN { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        self.0.drain(..).try_for_each(|(path, file)| file.sync_all().map_err(failed("write", &path)))
    }

    /// Once this returns, the files and their names in `folder` outlast a crash.
    pub fn finish(mut self, folder: &Path) -> Result<()> {
        self.flush()?;
        platform::sync_dir(folder).map_err(failed("write", folder))
    }
}

pub struct Transaction<'a> {
    pub folder: &'a Path,
    pub steps: &'a [Step],
    /// Tells the staged files of a rollback from those of the work that it rolls back.
    pub tag: &'static str,
}

impl Transaction<'_> {
    fn staged(&self, step: usize) -> PathBuf {
        self.folder.join(format!("{STAGED}{}{step}", self.tag))
    }

    fn owner(&self) -> Option<Owner> {
        platform::owner(&fs::metadata(self.folder).ok()?)
    }

    fn create_folders(&self, path: &Path) -> io::Result<()> {
        let missing: Vec<&Path> = path.ancestors().take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)?;
            self.owner().into_iter().for_each(|owner| platform::try_to_give(folder, owner));
        }
        Ok(())
    }

    pub fn stage(&self, snapshot: &Path) -> Result<()> {
        let mut batch = Batch::default();
        for (at, version) in self.steps.iter().enumerate().filter_map(|(at, step)| Some((at, step.after.as_ref()?))) {
            let saved = snapshot.join(&version.digest);
            let bytes = fs::read(&saved).map_err(failed("read", &saved))?;
            if digest(&bytes) != version.digest {
                bail!("the snapshot file {} is damaged\nRestore the state folder from a backup.", saved.display());
            }
            // An earlier try may have left a read-only file here.
            let _ = platform::remove_file(self.staged(at));
            batch.write(
                self.staged(at),
                &bytes,
                version.mode,
                version.modified,
                version.owner.or_else(|| self.owner()),
            )?;
        }
        batch.finish(self.folder)
    }

    fn put_in_place(&self, at: usize, step: &Step) -> io::Result<()> {
        // Some systems keep the spelling of a name that is replaced, so a new one takes a rename of its own.
        let old = self.folder.join(step.old_path());
        platform::rename(self.staged(at), &old)?;
        step.respelled_from.as_ref().map_or(Ok(()), |_| fs::rename(&old, self.folder.join(&step.path)))
    }

    pub fn run(&self) -> Result<()> {
        for (at, step) in self.steps.iter().enumerate() {
            let path = self.folder.join(&step.path);
            if !is_at(&path, &step.before) {
                if path.is_file() {
                    File::open(&path).map_err(failed("read", &path))?;
                }
                bail!("{} was changed just now by another program\nRun the command again.", path.display());
            }
            let parent = path.parent().unwrap_or(self.folder);
            let done = match step.after {
                Some(_) => self.create_folders(parent).and_then(|()| self.put_in_place(at, step)),
                None => platform::remove_file(&path),
            };
            done.and_then(|()| platform::sync_dir(parent)).map_err(failed("write", &path))?;
        }
        Ok(())
    }

    /// Takes back the steps that were done. False if a file was edited after its step: then nothing is overwritten or
    /// removed, since the edited file may rely on the others, and only removed files come back.
    pub fn roll_back(&self, snapshot: &Path) -> Result<bool> {
        let is_done = |(at, step): &(usize, &Step)| {
            if step.after.is_some() {
                !self.staged(*at).exists() && !step.has_left_no_trace(self.folder)
            } else {
                is_at(&self.folder.join(&step.path), &None)
            }
        };
        let mut steps: Vec<Step> =
            self.steps.iter().enumerate().rev().filter(is_done).map(|(_, step)| step.reversed()).collect();
        let is_whole = steps.iter().all(|step| is_at(&self.folder.join(&step.path), &step.before));
        steps.retain(|step| is_whole || step.before.is_none());
        let back = Transaction { folder: self.folder, steps: &steps, tag: "back-" };
        back.stage(snapshot)?;
        back.run()?;
        Ok(is_whole)
    }
}

pub fn remove_staged(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).map_err(failed("read", folder))?.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(STAGED.as_bytes()) {
            platform::remove_file(entry.path()).map_err(failed("remove", &entry.path()))?;
        }
    }
    Ok(())
}
