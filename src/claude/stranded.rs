//! Memory folders whose project is no longer where it was. Claude Code names a folder after the project's path, so a
//! project that is moved or renamed starts an empty one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::project::Project;
use super::{Claude, key, transcript};
use crate::check::outside::named_paths;
use crate::memory::Memory;
use crate::store::children;
use crate::text::fold;

/// Disks and shares appear in these folders, and under a user's name in the first two.
const MOUNT_PLACES: [&str; 6] = ["/media", "/run/media", "/mnt", "/Volumes", "/net", "/Network"];
/// A key is cut after this many characters, and then tells no path.
const LONGEST_KEY: usize = 200;
/// A neighbour that is newer, or one sign in the name or the notes. A neighbour alone is no reason.
const LIKELY: usize = 2;

pub struct Stranded {
    /// `None` if no transcript is left to tell.
    pub was: Option<PathBuf>,
    /// Whether the place where it was is there to look at, unlike a disk that is not mounted.
    pub is_certain: bool,
    pub home: Option<Home>,
}

/// Where a project probably is now.
pub struct Home {
    pub project: PathBuf,
    /// It need not exist yet.
    pub memory: PathBuf,
}

/// A folder under `projects/`.
struct Known {
    dir: PathBuf,
    /// `None` if no transcript tells it and nothing on disk has its key.
    path: Option<PathBuf>,
    /// When its transcripts were last written, the earliest first.
    sessions: Vec<SystemTime>,
}

impl Known {
    fn at(dir: PathBuf) -> Self {
        let files = transcript::files(&dir);
        let mut sessions: Vec<SystemTime> =
            files.iter().filter_map(|file| file.metadata().ok()?.modified().ok()).collect();
        sessions.sort();
        let working: Vec<PathBuf> = files.iter().take(5).filter_map(|file| transcript::working_folder(file)).collect();
        let name = name(&dir);
        let keyed = working.iter().flat_map(|folder| folder.ancestors()).filter(|folder| key(folder) == name);
        let told = keyed.max_by_key(|folder| folder.is_dir()).or(working.first().map(PathBuf::as_path));
        // Several paths have one key, and the folder is in use if any of them is there.
        let path = told.filter(|path| path.is_dir()).map(Path::to_owned).or_else(|| with_key(top_of(&name)?, &name));
        Self { path: path.or(told.map(Path::to_owned)), dir, sessions }
    }

    fn present(&self) -> Option<&Path> {
        self.path.as_deref().filter(|path| path.is_dir())
    }
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The top of the disk that `key` starts from, if it is a whole path's key.
fn top_of(key: &str) -> Option<PathBuf> {
    match key.as_bytes() {
        bytes if bytes.len() > LONGEST_KEY => None,
        [b'-', ..] => Some("/".into()),
        [drive, b'-', b'-', ..] => Some(format!("{}:\\", char::from(*drive)).into()),
        _ => None,
    }
}

/// A folder at or below `from` whose key is `wanted`.
fn with_key(from: PathBuf, wanted: &str) -> Option<PathBuf> {
    if key(&from) == wanted {
        return Some(from);
    }
    let leads_there = |child: &PathBuf| {
        wanted.strip_prefix(&key(child)).is_some_and(|rest| rest.is_empty() || rest.starts_with('-')) && child.is_dir()
    };
    children(&from).into_iter().filter(leads_there).find_map(|child| with_key(child, wanted))
}

/// An empty or missing parent may be where a disk is mounted at other times.
fn is_surely_gone(path: &Path) -> bool {
    let is_missing = fs::symlink_metadata(path).is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound);
    let takes_disks = |folder: &Path| {
        let is_one_of = |folder: &Path, places: &[&str]| places.iter().any(|place| folder == Path::new(place));
        is_one_of(folder, &MOUNT_PLACES) || folder.parent().is_none_or(|above| is_one_of(above, &MOUNT_PLACES[..2]))
    };
    is_missing && path.parent().is_some_and(|parent| !takes_disks(parent) && !children(parent).is_empty())
}

/// The projects that Claude Code has seen on this machine.
pub struct Projects<'a> {
    claude: &'a Claude,
    known: Vec<Known>,
}

impl<'a> Projects<'a> {
    pub fn of(claude: &'a Claude, current: &Project) -> Self {
        let projects = claude.projects_dir();
        let mut known: Vec<Known> = children(&projects).into_iter().map(Known::at).collect();
        if !known.iter().any(|one| one.present() == Some(&current.root)) {
            let (dir, path) = (projects.join(key(&current.root)), Some(current.root.clone()));
            known.push(Known { dir, path, sessions: Vec::new() });
        }
        Self { claude, known }
    }

    /// `None` unless the folder `dir`, which holds `memory`, has notes and has lost its project.
    pub fn stranded(&self, dir: &Path, memory: &Memory) -> Option<Stranded> {
        let lost = self.known.iter().find(|one| one.dir.join("memory") == dir && one.present().is_none())?;
        let is_named_by_hand = lost.path.is_none() && top_of(&name(&lost.dir)).is_none();
        (memory.files().next().is_some() && !is_named_by_hand).then(|| Stranded {
            was: lost.path.clone(),
            is_certain: lost.path.as_deref().is_some_and(is_surely_gone),
            home: self.home(lost, memory).filter(|home| home.memory != dir),
        })
    }

    /// The one project that is more like `lost` than any other is.
    fn home(&self, lost: &Known, memory: &Memory) -> Option<Home> {
        let named = named_paths(memory);
        let named: BTreeSet<&Path> =
            named.iter().map(|named| Path::new(&named.path)).filter(|path| path.is_relative()).collect();
        let scored = self.known.iter().filter_map(|one| {
            let path = one.present()?;
            Some((by_place(lost, one, path) + by_notes(memory, &named, one, path), Project::at(path)))
        });
        let mut scored: Vec<(usize, Project)> = scored.filter(|(score, _)| *score >= LIKELY).collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let ((best, project), rest) = scored.split_first()?;
        if rest.iter().any(|(score, other)| score == best && other.root != project.root) {
            return None;
        }
        Some(Home { project: project.root.clone(), memory: self.claude.memory_of(project).ok()?.dir })
    }
}

/// A moved project keeps its name. A renamed one keeps its place, and is first used after the old name last was.
fn by_place(lost: &Known, candidate: &Known, path: &Path) -> usize {
    let (lost_key, new) = (fold(&name(&lost.dir)), fold(&key(Path::new(&name(path)))));
    let old = lost.path.as_deref().map(|was| fold(&key(Path::new(&name(was)))));
    let is_beside = path.parent().is_some_and(|parent| match &lost.path {
        Some(was) => was.parent() == Some(parent),
        None => lost_key.starts_with(&fold(&format!("{}-", key(parent)))),
    });
    let words =
        |name: &str| -> BTreeSet<String> { name.split('-').filter(|word| word.len() > 2).map(Into::into).collect() };
    let name = match (&lost.path, old) {
        (Some(was), _) if fold(&name(was)) == fold(&name(path)) => 4,
        (_, Some(old)) if is_beside && !words(&old).is_disjoint(&words(&new)) => 1,
        (_, None) if !words(&new).is_empty() && lost_key.ends_with(&format!("-{new}")) => 3,
        _ => 0,
    };
    let is_newer = lost.sessions.last().zip(candidate.sessions.first()).is_some_and(|(last, first)| last <= first);
    name + usize::from(is_beside) + usize::from(is_beside && is_newer)
}

/// The project has most of the files that the notes name, or its memory has one of the notes.
fn by_notes(memory: &Memory, named: &BTreeSet<&Path>, candidate: &Known, path: &Path) -> usize {
    let found = named.iter().filter(|named| path.join(named).exists()).count();
    let is_shared =
        |note: &str, bytes: &[u8]| fs::read(candidate.dir.join("memory").join(note)).is_ok_and(|own| own == bytes);
    let shares_a_note = memory.notes.values().any(|note| is_shared(&note.path, note.bytes()));
    let files = if found * 2 > named.len() { found.min(3) } else { 0 };
    files + 2 * usize::from(shares_a_note)
}
