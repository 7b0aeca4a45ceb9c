//! `restore`: take back one change or one part of it, or bring back one note, and leave all else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use jiff::Timestamp;

use super::apply::recover;
use super::context::Context;
use super::difference::Diff;
use super::review::members;
use super::undo::{Past, Reversal, Versions};
use crate::memory::retired::is_archived;
use crate::memory::{Memory, Note, path, signpost, spelling_key};
use crate::plan::{Op, Plan};
use crate::revert::notes::{from_archive, put_back};
use crate::rewrite::rejection::{Rejection, item_key};
use crate::rewrite::{Id, Item, Origins, Outcome};
use crate::secrets::Secrets;
use crate::store::history::{Action, Address, Part, REPLAY, Record, Replay, Restored};
use crate::store::{self, Folder};
use crate::text::some_of;

pub struct Done {
    pub folder: PathBuf,
    pub change: Record,
    pub diff: Diff,
}

/// Is shown what is to be restored, and what that changes. An error stops it.
pub type Consent<'a> = &'a dyn Fn(&Restored, &Diff) -> Result<()>;

pub fn run(context: &Context, what: &str, dir: &Path, now: Timestamp, consent: Consent) -> Result<Done> {
    let folder = Folder::root_of(dir)?;
    let state = context.state.of(&folder);
    let lock = state.lock()?;
    recover(context, &state, &lock)?;
    let past = Past::open(context, state, lock, Action::Restore, now)?;
    let restorer = Restorer { context, past: &past, dir: store::quoted(dir) };
    let (restored, mut reversal) = match what.parse::<Address>() {
        Ok(address) => (Restored::Id(address.clone()), restorer.by_address(&address)?),
        Err(_) => restorer.note(what)?,
    };
    ensure!(
        !reversal.prepared.record.steps.is_empty(),
        "nothing of {restored} is left to take back\nNothing was changed. `memdream log {}` lists what has happened since.",
        restorer.dir
    );
    let secrets = Secrets::of(past.live.memory.files().chain(reversal.after.files()));
    let diff = Diff::new(&past.live.memory, &reversal.after, &secrets);
    consent(&restored, &diff)?;
    reversal.prepared.record.restores = Some(restored);
    Ok(Done { folder, change: past.commit(reversal)?, diff })
}

struct Restorer<'a> {
    context: &'a Context,
    past: &'a Past<'a>,
    /// As it is typed in a command.
    dir: String,
}

impl<'a> Restorer<'a> {
    fn by_address(&self, address: &Address) -> Result<Reversal<'a>> {
        let (records, dir) = (&self.past.records, &self.dir);
        let record = records
            .iter()
            .find(|record| record.id == address.change)
            .with_context(|| format!("there is no change {}\n`memdream log {dir}` lists the ids.", address.change))?;
        if let Some(by) = address.taken_back_by(records) {
            bail!("{address} was taken back already, by change {0}\n`memdream show {0} {dir}` shows that.", by.id);
        }
        let Some(part) = &address.part else { return self.past.reverse_whole(record) };
        ensure!(
            record.action == Action::Apply,
            "change {0} has no parts\nName all of it: memdream restore {0} {dir}",
            record.id
        );
        let around = self.past.around(record)?;
        let reversal = match store::load(&self.past.history().snapshot(record).dir.join(REPLAY))? {
            Some(replay) => self.by_replay(record, &around[0], &replay, part)?,
            None => self.by_notes(record, &around, part)?,
        };
        reversal.with_context(|| {
            format!("change {0} applied no {address}\n`memdream show {0} {dir}` lists the ids.", record.id)
        })
    }

    /// Runs the plan with the part and without it. `None` if there is no such part.
    fn by_replay(
        &self,
        record: &'a Record,
        rewound: &Memory,
        replay: &Replay,
        part: &Part,
    ) -> Result<Option<Reversal<'a>>> {
        let (before, plan) = (self.past.history().snapshot(record).source(replay, rewound), &replay.recipe.plan);
        let earlier =
            self.past.records.iter().filter(|other| other.stands(&self.past.records)).filter_map(|other| match &other
                .restores
            {
                Some(Restored::Id(Address { change, part })) if *change == record.id => part.as_ref(),
                _ => None,
            });
        let earlier: Vec<Id> = earlier.flat_map(|part| ids_of(plan, part)).collect();
        let with = replay.recipe.without(&before, &earlier)?;
        let mut ids = ids_of(plan, part);
        ids.retain(|id| is_applied(&with, id.operation));
        if ids.is_empty() {
            return Ok(None);
        }
        let without = replay.recipe.without(&before, &[&earlier[..], &ids].concat())?;
        let dependent = with.operations.iter().filter(|verdict| {
            verdict.op != Op::Index
                && verdict.status.is_applied()
                && !is_applied(&without, verdict.id)
                && ids.iter().all(|id| id.operation != verdict.id)
        });
        for verdict in dependent {
            let notice = format!(
                "{}.{} ({} {}) depends on it, and goes too",
                record.id,
                verdict.id,
                verdict.op,
                verdict.summary()
            );
            self.context.observer.notice(&notice);
        }

        let versions = Versions { before: &before, base: &with.after, wanted: &without.after, origins: &with.origins };
        let mut reversal = self.past.reverse(Some(record), &versions)?;
        for id in ids {
            let mut items = vec![id];
            if let Some(verdict) = with.operations.iter().find(|verdict| Id::whole(verdict.id) == id) {
                reversal
                    .rejected
                    .push(Rejection::new(&reversal.after, &verdict.op, &verdict.notes).with_lesson(plan, verdict.id));
                // A rejected item stays so when its note changes.
                items = (1..=Item::all(plan, verdict.id).len()).map(|item| Id::item(verdict.id, item)).collect();
            }
            reversal.prepared.record.items.extend(items.into_iter().filter_map(|id| item_key(&before, plan, id)));
        }
        Ok(Some(reversal))
    }

    /// An earlier release kept no plan, and only the kind and the notes of each operation.
    fn by_notes(&self, record: &'a Record, [before, after]: &[Memory; 2], part: &Part) -> Result<Option<Reversal<'a>>> {
        let Part::Operation(Id { operation, item: None }) = part else { return Ok(None) };
        let Some(operation) = record.operations.get(operation.wrapping_sub(1)) else { return Ok(None) };
        ensure!(
            operation.op != Op::Index,
            "change {0} was made by an earlier release, so its index cannot be taken back alone\nTake back all of it: memdream restore {0} {1}",
            record.id,
            self.dir
        );
        let notes: BTreeSet<&str> = operation.notes.keys().map(String::as_str).collect();
        let made =
            record.origins.iter().filter(|(_, sources)| sources.iter().all(|source| notes.contains(source.as_str())));
        let wanted = put_back(before, after, &notes, &made.map(|(path, _)| path.as_str()).collect());
        let mut reversal = self
            .past
            .reverse(Some(record), &Versions { before, base: after, wanted: &wanted, origins: &record.origins })?;
        reversal.rejected = vec![Rejection { is_one_of_several: false, ..operation.as_of(&reversal.after) }];
        Ok(Some(reversal))
    }

    /// `name` is a path, a file name or the name of an archive file, in any spelling.
    fn note(&self, name: &str) -> Result<(Restored, Reversal<'a>)> {
        let (live, dir) = (&self.past.live.memory, &self.dir);
        let path = self.path_of(name)?;
        if live.file(&path).is_some() {
            let next = match self.last_operation_on(&path) {
                Some(id) => format!("To take back the last operation on it: memdream restore {id} {dir}"),
                None => format!("`memdream find TEXT {dir}` says where some words of it went."),
            };
            bail!("{path} is still there\n{next}");
        }
        let removed =
            |record: &&Record| record.action != Action::Interrupted && record.files()[2].contains(&path.as_str());
        let record =
            self.past.records.iter().rfind(removed).filter(|record| self.past.history().snapshot(record).is_kept());
        let mut reversal = match record {
            Some(record) => {
                let [before, after] = &self.past.around(record)?;
                let wanted = &put_back(before, after, &BTreeSet::from([path.as_str()]), &BTreeSet::new());
                self.past.reverse(Some(record), &Versions { before, base: after, wanted, origins: &record.origins })?
            }
            None => self.out_of_the_archive(&path)?,
        };
        let notes = [path.clone()];
        reversal.rejected = [Op::Merge, Op::Reshape, Op::Archive, Op::Delete]
            .iter()
            .map(|op| Rejection::new(&reversal.after, op, &notes))
            .collect();
        Ok((Restored::Note(path), reversal))
    }

    fn last_operation_on(&self, path: &str) -> Option<Address> {
        let mut ids = Vec::new();
        for record in &self.past.records {
            for deed in record.deeds().iter().filter(|deed| deed.files().any(|file| file == path)) {
                ids.push(Address { change: record.id, part: Some(Part::Operation(Id::whole(deed.id))) });
            }
        }
        ids.into_iter().rfind(|id| id.taken_back_by(&self.past.records).is_none())
    }

    /// The one note that is gone and has this name, or else a live one.
    fn path_of(&self, name: &str) -> Result<String> {
        let (live, written) = (&self.past.live.memory, path::unescaped(path::trimmed(name)));
        let key = |path: &str| spelling_key(path::without_extension(path));
        let is_named = |path: &str| [path, path::stem(path)].iter().any(|own| key(own) == key(&written));
        let removed = self.past.records.iter().flat_map(|record| record.files()[2].clone());
        let mut found: BTreeSet<String> =
            removed.filter(|path| path::is_markdown(path) && is_named(path)).map(str::to_owned).collect();
        for history in live.notes.values().filter(|note| signpost::is_history(note)) {
            let names = history.body().lines().filter_map(|line| signpost::former_field(history, line));
            let is_meant =
                is_named(&history.path) || names.into_iter().any(|(field, value)| field == "name" && is_named(value));
            found.extend(signpost::source_of(history).filter(|source| is_meant || is_named(source)));
        }
        found.retain(|path| live.file(path).is_none() && !is_archived(path));
        if found.contains(&written) {
            return Ok(written);
        }
        let found = Vec::from_iter(found);
        ensure!(found.len() < 2, "`{name}` may mean {}\nName one by its whole path.", some_of(&found, 5));
        let still_there = || live.files().map(|note| note.path.clone()).find(|path| is_named(path));
        found.into_iter().next().or_else(still_there).with_context(|| {
            format!("`{name}` is no id such as 3.2, and no note that memdream took away\n`memdream find TEXT {}` gives both.", self.dir)
        })
    }

    fn out_of_the_archive(&self, path: &str) -> Result<Reversal<'a>> {
        let live = &self.past.live.memory;
        let history = live.notes.values().find(|note| signpost::source_of(note).as_deref() == Some(path));
        // What stayed live of a merged note is not in the archive.
        let has_heir = |history: &&Arc<Note>| {
            let leads_there = |note: &Note, line: &str| {
                signpost::targets(live, &note.path, line)
                    .is_some_and(|files| files.iter().any(|file| file.path == history.path))
            };
            live.live().any(|note| note.body().lines().any(|line| leads_there(note, line)))
        };
        let whole = history.filter(|history| !has_heir(history));
        let (history, wanted) = whole.and_then(|history| Some((history, from_archive(live, history, path)?))).with_context(|| {
            format!("no snapshot has {path} any more, and the archive does not have all of it\n`memdream find {} {}` says where its text went.", store::quoted(Path::new(path)), self.dir)
        })?;
        self.context
            .observer
            .notice(&format!("no snapshot has {path} any more, so it is rebuilt from {}", history.path));
        let origins = &Origins::from([(path.to_owned(), vec![history.path.clone()])]);
        self.past.reverse(None, &Versions { before: live, base: live, wanted: &wanted, origins })
    }
}

fn is_applied(outcome: &Outcome, id: usize) -> bool {
    outcome.operations.iter().any(|verdict| verdict.id == id && verdict.status.is_applied())
}

/// The operations and items of `plan` that `part` stands for.
fn ids_of(plan: &Plan, part: &Part) -> Vec<Id> {
    match part {
        Part::Operation(id) => {
            Vec::from_iter(Some(*id).filter(|id| id.item.is_none() || Item::find(plan, *id).is_some()))
        }
        Part::News(id) => plan.news.iter().filter(|news| news.id == *id).flat_map(|news| members(plan, news)).collect(),
    }
}
