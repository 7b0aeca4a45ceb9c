//! `show`: what is still kept of a change, or of one part of it. It takes no lock and writes nothing.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use super::context::Context;
use super::difference::Diff;
use crate::memory::{INDEX, Memory};
use crate::plan::{News, Op};
use crate::report::Report;
use crate::rewrite::{Change, Id};
use crate::secrets::Secrets;
use crate::store::history::{Address, Deed, History, Part, Record, Snapshot};
use crate::store::{self, Folder, quoted};

/// A whole change has all its news and operations, and no `changes`.
#[derive(Serialize)]
pub struct Shown {
    pub folder: PathBuf,
    pub id: Address,
    #[serde(skip)]
    pub record: Record,
    pub taken_back_by: Option<usize>,
    /// The kept `report.html`.
    pub report: Option<PathBuf>,
    pub snapshot_kept: bool,
    pub news: Vec<News>,
    pub operations: Vec<Deed>,
    pub changes: Vec<Item>,
    /// `None` if the snapshot is gone, or if `changes` say it all.
    pub diff: Option<Diff>,
}

/// A change of the report, with the id that names it most narrowly.
#[derive(Serialize)]
pub struct Item {
    pub id: Address,
    #[serde(flatten)]
    pub change: Change,
}

/// `None` if it was pruned, erased or damaged, or never kept.
pub(super) fn kept_report(snapshot: &Snapshot) -> Option<Report> {
    store::load(&snapshot.dir.join("report.json")).ok().flatten()
}

/// With no `id`, the latest change.
pub fn run(context: &Context, dir: &Path, id: Option<Address>) -> Result<Shown> {
    let live = Folder::read(dir)?;
    context.warn_if_interrupted(&live.root);
    let (state, dir) = (context.state.of(&live.root), quoted(dir));
    let history = History::of(&state);
    let records = history.records()?;
    let latest = records.last().with_context(|| {
        format!("nothing has been applied to {dir}\n`memdream status {dir}` says whether a result waits.")
    })?;
    let id = id.unwrap_or(Address { change: latest.id, part: None });
    let record = records.iter().find(|record| record.id == id.change);
    let record =
        record.with_context(|| format!("there is no change {}\n`memdream log {dir}` lists them.", id.change))?;
    let snapshot = history.snapshot(record);
    let mut shown = Shown {
        folder: live.root.to_string_lossy().as_ref().into(),
        id: id.clone(),
        record: record.clone(),
        taken_back_by: id.taken_back_by(&records).map(|later| later.id),
        report: Some(snapshot.dir.join("report.html")).filter(|path| path.exists()),
        snapshot_kept: snapshot.is_kept(),
        news: record.news().to_vec(),
        operations: record.deeds().into_owned(),
        changes: Vec::new(),
        diff: None,
    };
    let Some(part) = &id.part else {
        shown.diff = diff(&snapshot, &live.memory, |_| true);
        shown.snapshot_kept = shown.diff.is_some();
        return Ok(shown);
    };

    let report = kept_report(&snapshot);
    shown.narrow(part, report.as_ref());
    let next = format!("`memdream show {} {dir}` lists what it has.", record.id);
    ensure!(!shown.operations.is_empty(), "change {} applied nothing with the id {id}\n{next}", record.id);
    match part {
        Part::Operation(Id { item: Some(_), operation }) => {
            let whole = format!("`memdream show {}.{operation} {dir}`", record.id);
            ensure!(report.is_some(), "the report that numbers the items is not kept\n{whole} shows what is.");
            ensure!(!shown.changes.is_empty(), "there is no item {id}\n{whole} lists them.");
        }
        // A report quotes every edit, but not the text that only moved. Many operations share the index.
        Part::Operation(_) => {
            let deed = &shown.operations[0];
            if report.is_none() || !matches!(deed.op, Op::Fix | Op::Add | Op::Index) {
                let is_own = |path: &str| deed.files().any(|own| own == path) && (path != INDEX || report.is_none());
                shown.diff = diff(&snapshot, &live.memory, is_own);
            }
        }
        Part::News(_) => {}
    }
    Ok(shown)
}

impl Shown {
    /// Keeps only what belongs to `part`, and quotes its changes.
    fn narrow(&mut self, part: &Part, report: Option<&Report>) {
        self.operations.retain(|deed| match part {
            Part::Operation(id) => deed.id == id.operation,
            Part::News(id) => deed.news.contains(id),
        });
        for verdict in report.iter().flat_map(|report| report.applied()) {
            let Some(deed) = self.operations.iter_mut().find(|deed| deed.id == verdict.id) else { continue };
            // The record has only the start of a long one.
            deed.reason = verdict.reason.clone();
            let own = verdict.changes.iter().filter(|change| match part {
                Part::Operation(id) => id.item.is_none() || change.item == id.item,
                Part::News(id) => change.news.as_ref() == Some(id),
            });
            self.changes.extend(own.map(|change| {
                let part = Part::Operation(Id { operation: verdict.id, item: change.item });
                Item { id: Address { change: self.id.change, part: Some(part) }, change: change.clone() }
            }));
        }
        self.news.retain(|news| match part {
            Part::Operation(Id { item: None, .. }) => self.operations.iter().any(|deed| deed.news.contains(&news.id)),
            Part::Operation(_) => self.changes.iter().any(|item| item.change.news.as_ref() == Some(&news.id)),
            Part::News(id) => news.id == *id,
        });
    }
}

/// `None` if the snapshot is gone or damaged.
fn diff(snapshot: &Snapshot, live: &Memory, is_wanted: impl Fn(&str) -> bool) -> Option<Diff> {
    let (before, after) = (snapshot.before().ok()?, snapshot.after().ok()?);
    let secrets = Secrets::of(before.iter().chain(&after).chain(live.files()));
    let [old, new] =
        [before, after].map(|notes| live.with_files(notes.into_iter().filter(|note| is_wanted(&note.path))));
    Some(Diff::new(&old, &new, &secrets))
}
