//! `undo`, and what it shares with `restore`: taking a change back, and keeping what was written since.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result, bail};
use jiff::Timestamp;

use super::apply::{mention_hard_links, recover};
use super::context::Context;
use super::globs;
use crate::memory::link::Link;
use crate::memory::retired::is_archived;
use crate::memory::{Memory, Target};
use crate::revert::{Clash, Revert};
use crate::rewrite::Origins;
use crate::rewrite::rejection::Rejection;
use crate::secrets::Secrets;
use crate::store::apply::Prepared;
use crate::store::history::{Action, History, Record};
use crate::store::state::{FolderState, Lock};
use crate::store::undo::{add_other_files, prepare_revert, rewound, undoable};
use crate::store::{self, Folder, git};
use crate::text::{clip, count, some_of};

pub struct Undone {
    pub folder: PathBuf,
    /// `None` if what was taken back is an interrupted apply.
    pub change: Option<Record>,
    /// The operations that now count as rejected.
    pub operations: Vec<Rejection>,
}

pub fn run(context: &Context, dir: &Path, now: Timestamp) -> Result<Undone> {
    let folder = Folder::root_of(dir)?;
    let state = context.state.of(&folder);
    let lock = state.lock()?;
    // Taking back an interrupted apply is the undo that was meant; the one before it stays.
    if recover(context, &state, &lock)?.is_some_and(|record| record.action != Action::Undo) {
        return Ok(Undone { folder, change: None, operations: Vec::new() });
    }
    let past = Past::open(context, state, lock, Action::Undo, now)?;
    let last = undoable(&past.records)
        .with_context(|| format!("there is nothing to undo in {}\n`memdream log` lists the history.", dir.display()))?;
    let mut reversal = past.reverse_whole(last)?;
    reversal.prepared.record.undoes = Some(last.id);
    let operations = reversal.rejected.clone();
    Ok(Undone { folder, change: Some(past.commit(reversal)?), operations })
}

/// A locked folder and its history.
pub(super) struct Past<'a> {
    context: &'a Context,
    state: FolderState,
    lock: Lock,
    action: Action,
    now: Timestamp,
    pub live: Folder,
    pub records: Vec<Record>,
}

/// The folder with a change and without it, or without a part of it.
#[derive(Clone, Copy)]
pub(super) struct Versions<'a> {
    pub before: &'a Memory,
    pub base: &'a Memory,
    pub wanted: &'a Memory,
    /// What the files of `base` were made from.
    pub origins: &'a Origins,
}

/// A change that takes another back, and is not yet made.
pub(super) struct Reversal<'r> {
    pub prepared: Prepared,
    pub after: Memory,
    /// What is taken back. `None` for a note that only the archive knows of.
    of: Option<&'r Record>,
    pub rejected: Vec<Rejection>,
}

impl<'a> Past<'a> {
    pub fn open(context: &'a Context, state: FolderState, lock: Lock, action: Action, now: Timestamp) -> Result<Self> {
        let (live, records) = (Folder::read(&state.folder)?, History::of(&state).records()?);
        Ok(Self { context, state, lock, action, now, live, records })
    }

    pub fn history(&self) -> History<'_> {
        History::of(&self.state)
    }

    /// The folder before and after `record`.
    pub fn around(&self, record: &Record) -> Result<[Memory; 2]> {
        self.history().snapshot(record).ensure_kept()?;
        rewound(&self.history(), &self.records, record, &self.live.memory)
    }

    pub fn reverse_whole<'r>(&self, record: &'r Record) -> Result<Reversal<'r>> {
        let [before, after] = self.around(record)?;
        let versions = Versions { before: &before, base: &after, wanted: &before, origins: &record.origins };
        let mut reversal = self.reverse(Some(record), &versions)?;
        add_other_files(&mut reversal.prepared, &self.history().snapshot(record), [&before, &after], &self.live.root)?;
        if record.action == Action::Apply {
            reversal.rejected = record.operations.iter().map(|operation| operation.as_of(&reversal.after)).collect();
        }
        Ok(reversal)
    }

    /// Merges the way from `base` to `wanted` into the live folder.
    pub fn reverse<'r>(&self, of: Option<&'r Record>, versions: &Versions) -> Result<Reversal<'r>> {
        let (Versions { before, base, wanted, origins }, live) = (*versions, &self.live.memory);
        let protection = &globs::protection(&self.context.config()?, &self.live)?;
        let (moves, saved_since) = (&self.moves_since(of), &self.saved_since(of));
        // It takes every later snapshot, and only a note that goes with an edited description needs it.
        let descriptions = LazyCell::new(|| self.descriptions_since(of));
        let is_ours = &|description: &str| descriptions.contains(description);
        let reverted = Revert { before, base, wanted, live, origins, moves, is_ours, protection, saved_since }.run();
        if !reverted.clashes.is_empty() {
            bail!(self.refusal(of, &reverted.clashes));
        }
        if let Some(path) = reverted.files.keys().find(|path| live.carried.contains_key(*path)) {
            bail!("{path} is in the way, and is no note\nNothing was changed. Move it away and run the command again.");
        }
        for (home, sources) in reverted.drawn_on.iter().filter(|(home, _)| !protection.excludes(home)) {
            if let Some(source) = sources.iter().find(|source| protection.excludes(source)) {
                bail!(
                    "{source} is excluded, and a line of it would go to {home}\nNothing was changed. Exclude both or neither."
                );
            }
        }
        git::ensure_stays_ignored(&self.live, &reverted.drawn_on)?;
        if !reverted.outdated.is_empty() {
            let files = some_of(&Vec::from_iter(&reverted.outdated), 5);
            self.context
                .observer
                .notice(&format!("a later description, entry or link stays in place of the old one: {files}"));
        }
        let steps = of.map_or(&[][..], |record| &record.steps);
        let mut prepared = prepare_revert(self.action, &self.live, &reverted, steps, self.now)?;
        let after = live.with_files(reverted.files.into_values());
        for path in after.notes.keys().filter(|path| live.file(path).is_none()) {
            prepared.record.origins.extend(moves.get(path).map(|home| (path.clone(), vec![home.clone()])));
        }
        for path in live.notes.keys().filter(|path| after.file(path).is_none()) {
            let source = origins.get(path).into_iter().flatten().find(|source| after.notes.contains_key(*source));
            prepared.record.moves.extend(source.map(|source| (path.clone(), source.clone())));
        }
        Ok(Reversal { prepared, after, of, rejected: Vec::new() })
    }

    fn saved_since(&self, record: Option<&Record>) -> BTreeSet<&str> {
        let time = record.and_then(|record| SystemTime::try_from(record.time).ok());
        let later = self.live.entries.iter().filter(|entry| entry.metadata.modified().ok() > time);
        later.map(|entry| entry.name.as_str()).collect()
    }

    fn descriptions_since(&self, record: Option<&Record>) -> BTreeSet<String> {
        let mut written = BTreeSet::new();
        for later in self
            .records
            .iter()
            .filter(|later| later.action == Action::Apply && record.is_some_and(|record| later.id > record.id))
        {
            let snapshot = self.history().snapshot(later);
            let (old, new) = (snapshot.before().unwrap_or_default(), snapshot.after().unwrap_or_default());
            let old: BTreeSet<(&str, &str)> = old.iter().map(|note| (note.path.as_str(), note.description())).collect();
            let changed = new.iter().filter(|note| !old.contains(&(note.path.as_str(), note.description())));
            written.extend(changed.map(|note| note.description().to_owned()));
        }
        written
    }

    /// Where each note went that `first` or a later change removed. Earlier releases recorded only the origins.
    fn moves_since(&self, first: Option<&Record>) -> BTreeMap<String, String> {
        let mut moves = BTreeMap::new();
        for record in self.records.iter().filter(|record| first.is_some_and(|first| record.id >= first.id)) {
            let [.., removed] = record.files().map(BTreeSet::from_iter);
            // The archive comes first, so that a live note takes its place.
            let mut made: Vec<(&String, &Vec<String>)> = record.origins.iter().collect();
            made.sort_by_key(|(path, _)| !is_archived(path));
            for (path, sources) in made {
                let gone = sources.iter().filter(|source| removed.contains(source.as_str()));
                moves.extend(gone.map(|source| (source.clone(), path.clone())));
            }
            moves.extend(record.moves.clone());
        }
        moves
    }

    fn refusal(&self, of: Option<&Record>, clashes: &[Clash]) -> String {
        const SHOWN: usize = 8;
        let (live, id) = (&self.live.memory, of.map_or(0, |record| record.id));
        let secrets = Secrets::of(live.files());
        let mut message = format!("later edits clash with {} of change {id}\n", count(clashes.len(), "line"));
        for Clash { path, line } in clashes.iter().take(SHOWN) {
            let place = match live
                .file(path)
                .map(|note| note.text.lines().position(|own| own == line.trim_end_matches('\n')))
            {
                Some(Some(at)) => format!("{path}:{}", at + 1),
                Some(None) => format!("{path} no longer has"),
                None => format!("{path} is gone, so this has no place"),
            };
            message += &format!("  {place}: {}\n", clip(&secrets.mask(line), 200));
        }
        message.extend((clashes.len() > SHOWN).then(|| format!("  and {} more\n", clashes.len() - SHOWN)));
        let (path, dir) = (clashes[0].path.as_str(), store::quoted(&self.live.root));
        let standing = self.records.iter().filter(|later| later.id > id && later.stands(&self.records));
        let later = standing
            .filter(|later| later.action == Action::Apply)
            .rfind(|later| later.steps.iter().any(|step| step.path == path));
        let next = match later {
            Some(_) if live.file(path).is_none() => {
                format!("Bring the note back first: memdream restore {} {dir}", store::quoted(Path::new(path)))
            }
            Some(Record { id, .. }) => {
                format!("If change {id} did that, restore its part first: memdream show {id} {dir}")
            }
            None => format!("Put those lines back first, or make the change by hand: memdream show {id} {dir}"),
        };
        format!("{message}Nothing was changed. {next}")
    }

    pub fn commit(&self, reversal: Reversal) -> Result<Record> {
        let Reversal { mut prepared, after, of, rejected } = reversal;
        // First, so that no crash leaves a change undone and yet free to come back.
        self.state.remember(&rejected, &[])?;
        self.state.remember_items(prepared.record.items.clone(), &[])?;
        if self.action == Action::Restore {
            prepared.record.operations = rejected;
        }
        let record = self.history().commit(&self.lock, prepared.record, &prepared.blobs)?;
        if let Some(restore) = of.filter(|of| of.action == Action::Restore) {
            // The change is made. A rejection that lingers only withholds an operation.
            let _ = self
                .state
                .remember(&[], &restore.operations)
                .and_then(|()| self.state.remember_items(Vec::new(), &restore.items));
        }
        mention_hard_links(self.context, &prepared.hard_linked);
        of.into_iter().for_each(|of| self.history().remove_empty(&of.folders));
        if broke_links(&self.live.memory, &after) {
            self.context.observer.notice("some links lead to a note that was taken away; `memdream check` lists them");
        }
        Ok(record)
    }
}

/// In a note that is left as it is. Old text comes back with the links that it had, even those that led nowhere.
fn broke_links(before: &Memory, after: &Memory) -> bool {
    let is_broken = |from: &str, link: &Link| {
        after.resolve(from, link) == Target::Missing && before.resolve(from, link).path().is_some()
    };
    let mut left = after.files().filter(|note| before.file(&note.path).is_some_and(|old| old.text == note.text));
    left.any(|note| note.links().iter().any(|link| is_broken(&note.path, link)))
}
