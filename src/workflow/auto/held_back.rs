//! What `--apply-all` holds back is one ordinary result, `held`, which each run writes anew for the folder as it left it.
//!
//! Its plan has the operations that still wait, the oldest first. Their evidence is kept as passages, so each relies only
//! on the notes that it would change. When one of those changes it lapses, and the model is sent its notes again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use crate::memory::link::{self, Kind, Link};
use crate::memory::{INDEX, Memory, Note, numbers, path};
use crate::plan::{Conflict, Operation, Plan, Span};
use crate::report::{Origin, Report};
use crate::rewrite::{Decision, Options, Quote, Speaker, Status, Verdict};
use crate::store::copy::Destination;
use crate::store::discard::Discardable;
use crate::store::preview::Passes;
use crate::store::saved_result::SavedResult;
use crate::store::state::FolderState;
use crate::store::{self, Folder};
use crate::text::splice;
use crate::workflow::apply::results::HELD;
use crate::workflow::conflicts::quote;
use crate::workflow::context::Context;
use crate::workflow::job::{Guarded, Job, Planned};

#[derive(Default)]
pub struct Held {
    /// For the folder as the run found it.
    plan: Plan,
    passages: Vec<Quote>,
    origin: Origin,
    /// The spans and notes of all that has lapsed.
    lapsed: Vec<String>,
}

/// What the next pass must be sent.
pub struct Lapsed {
    notes: BTreeSet<String>,
    passages: BTreeSet<String>,
}

impl Lapsed {
    pub fn ask_again(self, state: &FolderState) -> Result<()> {
        Passes::ask_for(state, self.notes, self.passages)
    }
}

fn place(context: &Context, folder: &Folder) -> PathBuf {
    context.state.of(&folder.root).dir.join(HELD)
}

/// Writes the result anew if it cannot be reviewed as it is: some of it has lapsed, or has been applied.
pub fn refresh(context: &Context, folder: &Folder) -> Result<()> {
    let Some((saved, _)) = SavedResult::find(&place(context, folder), &context.state)? else { return Ok(()) };
    if saved.installed.is_none() && saved.recipe.ensure_current(&folder.memory, |_| true).is_ok() {
        return Ok(());
    }
    Held::load(context, folder)?.save(context, folder, saved.recipe.options)?.ask_again(&context.state.of(&folder.root))
}

impl Held {
    /// What earlier runs held back, less what has been applied since.
    pub fn load(context: &Context, folder: &Folder) -> Result<Self> {
        let out = place(context, folder);
        // A copy that was edited by hand cannot be replaced, which must be known before anything is paid or installed.
        Destination::new(&folder.root, &out, None, false, &context.state)?;
        let Some((SavedResult { recipe, installed, .. }, report)) = SavedResult::find(&out, &context.state)? else {
            return Ok(Self::default());
        };
        let (mut plan, mut lapsed) = (recipe.plan_for(&folder.memory), Vec::new());
        for (operation, id) in std::mem::take(&mut plan.operations).into_iter().zip(1..) {
            let is_rejected = recipe.options.decisions.get(&id) == Some(&Decision::Rejected);
            if is_rejected || (installed.is_some() && recipe.applied.contains_key(&id)) {
                continue;
            }
            match recipe.basis.changed(&folder.memory, [&operation]).is_empty() {
                true => plan.operations.push(operation),
                false => lapsed.extend(named_by(&operation)),
            }
        }
        plan.conflicts.retain(|conflict| !conflict.spans.is_empty());
        let planner = store::load::<Origin>(&report.join("report.json"))?.unwrap_or_default().planner;
        Ok(Self { plan, passages: recipe.options.passages, origin: Origin { planner, ..Origin::default() }, lapsed })
    }

    /// Adds what the guard has just held back.
    pub fn add(&mut self, job: &Job, Guarded { plan, report, .. }: &Guarded) -> Result<()> {
        let mut new = plan.clone();
        keep_waiting(&mut new, report, |status| status == Status::Withheld);
        self.passages.extend(job.options.passages.iter().cloned());
        let mut tree = serde_json::to_value(&new)?;
        for span in strings_under(&mut tree, &["evidence"]) {
            let kept = match Quote::holding(&job.options.passages, span) {
                // A transcript only grows.
                Some(passage) if passage.speaker != Some(Speaker::Project) => continue,
                Some(passage) => passage.clone().kept(),
                None => match quote(&job.folder.memory, span) {
                    Some(lines) if !job.protection()?.excludes(&lines.file) && !lines.text.trim().is_empty() => {
                        job.secrets.mask_all(&lines)?.kept()
                    }
                    _ => continue,
                },
            };
            *span = kept.span();
            self.passages.push(kept);
        }
        self.plan.index.retain(|older| new.index.iter().all(|listing| listing.note != older.note));
        self.plan.conflicts.retain(|older| new.conflicts.iter().all(|conflict| conflict.question != older.question));
        // Both are numbered anew, so that no two pieces of news share an id.
        let mut all = Plan::default();
        all.extend(std::mem::take(&mut self.plan));
        all.extend(serde_json::from_value(tree)?);
        for operation in std::mem::take(&mut all.operations) {
            match all.operations.iter_mut().find_map(|older| Some((joined(older, &operation)?, older))) {
                Some((both, older)) => *older = both,
                None => all.operations.push(operation),
            }
        }
        self.plan = all;
        self.origin.planner.clone_from(&report.origin.planner);
        Ok(())
    }

    /// Writes it for the folder as it is now, which the run found as `before`.
    pub fn save(mut self, context: &Context, before: &Folder, options: Options) -> Result<Lapsed> {
        let (folder, out) = (Folder::read_for_rewrite(&before.root)?, place(context, before));
        let (mut plan, moved) = (self.plan, |span: &str| moved(span, &before.memory, &folder.memory));
        for operation in std::mem::take(&mut plan.operations) {
            let mut tree = serde_json::to_value(&operation)?;
            let mut spans = strings_under(&mut tree, &["note", "sources", "keep", "span"]).into_iter();
            match spans.try_for_each(|span| moved(span).map(|now| *span = now)) {
                Some(()) => plan.operations.push(Operation::from(tree)),
                None => self.lapsed.extend(named_by(&operation)),
            }
        }
        let mut displaced = Vec::new();
        for conflict in std::mem::take(&mut plan.conflicts) {
            match conflict.spans.iter().map(|span| moved(span)).collect() {
                Some(spans) => plan.conflicts.push(Conflict { spans, ..conflict }),
                None => displaced.push(conflict),
            }
        }

        let Options { limit, pin, exclude, .. } = options;
        let passages = self.passages;
        let options =
            Options { limit, pin, exclude, passages, holds_back: true, allow_large_loss: true, ..Options::default() };
        let mut job = Job::new(context, folder, options)?;
        let mut planned = Planned { plan, origin: self.origin };
        let tried = job.guard(&planned)?.report;
        let refused = keep_waiting(&mut planned.plan, &tried, |status| status != Status::Refused);
        self.lapsed.extend(refused.iter().flat_map(named_by));
        // The job finds a conflict again if its sentences have only moved.
        displaced.retain(|conflict| tried.conflicts.iter().all(|found| found.question != conflict.question));
        self.lapsed.extend(displaced.into_iter().flat_map(|conflict| conflict.spans));
        let cited = planned.plan.operations.iter().flat_map(Operation::citations);
        let cited = cited.chain(planned.plan.conflicts.iter().flat_map(|conflict| &conflict.spans));
        let cited: BTreeMap<String, Quote> = cited
            .filter_map(|span| Quote::holding(&job.options.passages, span))
            .map(|passage| (passage.span(), passage.clone()))
            .collect();
        let lapsed = lapsed(&self.lapsed, &job);
        job.options.passages = cited.into_values().collect();

        if !planned.plan.operations.is_empty() || tried.open_conflicts().next().is_some() {
            job.write(&planned, Destination::new(&before.root, &out, None, false, &context.state)?)?;
        } else if SavedResult::find(&out, &context.state)?.is_some() {
            Discardable::open(&out, &context.state)?.remove(true, &context.state)?;
        }
        Ok(lapsed)
    }
}

fn named_by(operation: &Operation) -> Vec<String> {
    operation.notes().iter().chain(operation.citations()).cloned().collect()
}

/// A note that has been merged away since is found by its old name.
fn lapsed(spans: &[String], job: &Job) -> Lapsed {
    let memory = &job.folder.memory;
    let note = |span: &String| {
        let file = Quote::holding(&job.options.passages, span).map_or(Span::parse(span).path, Quote::source);
        let by_name = || memory.resolve(INDEX, &Link::new(Kind::Wiki, path::stem(file), 0..0)).path();
        memory.find(file).map(|note| note.path.as_str()).or_else(by_name).map(str::to_owned)
    };
    let passages = spans.iter().filter(|span| span.starts_with("transcripts/")).cloned().collect();
    Lapsed { notes: spans.iter().filter_map(note).collect(), passages }
}

/// Leaves in `plan` the open conflicts, and the operations that the user has not rejected and whose status `waits`, with
/// their news and entries. Returns the refused ones that go.
fn keep_waiting(plan: &mut Plan, report: &Report, waits: fn(Status) -> bool) -> Vec<Operation> {
    let is_waiting = |verdict: &&Verdict| waits(verdict.status) && !verdict.is_rejected();
    let waiting: Vec<_> = report.operations.iter().take(plan.operations.len()).filter(is_waiting).collect();
    let notes: Vec<&String> = waiting.iter().flat_map(|verdict| verdict.notes.iter().chain(verdict.made())).collect();
    let mut refused = Vec::new();
    for (operation, verdict) in std::mem::take(&mut plan.operations).into_iter().zip(&report.operations) {
        // Text for a note that a waiting operation would make has nowhere to go until that is accepted.
        let follows =
            matches!(&operation, Operation::Add(add) if waiting.iter().any(|one| one.made().contains(&add.note)));
        if is_waiting(&verdict) || (follows && verdict.status == Status::Refused) {
            plan.operations.push(operation);
        } else if verdict.status == Status::Refused {
            refused.push(operation);
        }
    }
    let mut answers = report.conflicts.iter().map(|question| question.answer);
    plan.conflicts.retain(|_| answers.next().flatten().is_none());
    plan.index.retain(|listing| notes.contains(&&listing.note));
    plan.news.retain(|news| plan.operations.iter().flat_map(Operation::citations).any(|cited| *cited == news.id));
    (plan.suggestions, plan.needs) = Default::default();
    refused
}

/// One operation in place of both, if that loses no correction of the `older`. A model that is sent the same notes again
/// may well propose the same again.
fn joined(older: &Operation, newer: &Operation) -> Option<Operation> {
    if (older.op(), older.notes()) != (newer.op(), newer.notes()) {
        return None;
    }
    let mut others = older.edits().iter().filter(|edit| newer.edits().iter().all(|own| own.old != edit.old));
    match (older, newer.clone()) {
        (Operation::Fix(older), Operation::Fix(mut both)) => {
            both.edits.splice(0..0, others.cloned());
            if both.description.is_empty() {
                both.description.clone_from(&older.description);
            }
            Some(Operation::Fix(both))
        }
        (Operation::Add(older), Operation::Add(newer)) => {
            let is_same = older
                .body
                .iter()
                .all(|old| newer.body.iter().any(|new| (&old.text, &old.keep) == (&new.text, &new.keep)));
            is_same.then_some(Operation::Add(newer))
        }
        (_, newer) => {
            let drops_as_much = older.drops().iter().all(|drop| newer.drops().iter().any(|own| own.span == drop.span));
            (drops_as_much && others.next().is_none()).then_some(newer)
        }
    }
}

/// Every string of a plan's `tree` that is the value, or in the list, of one of these `keys`.
fn strings_under<'t>(tree: &'t mut Value, keys: &[&str]) -> Vec<&'t mut String> {
    let (mut found, mut open) = (Vec::new(), vec![(false, tree)]);
    while let Some((is_wanted, node)) = open.pop() {
        match node {
            Value::String(text) if is_wanted => found.push(text),
            Value::Array(items) => open.extend(items.iter_mut().map(|item| (is_wanted, item))),
            Value::Object(fields) => {
                open.extend(fields.iter_mut().map(|(key, value)| (keys.contains(&key.as_str()), value)))
            }
            _ => {}
        }
    }
    found
}

/// `span` of the folder `before`, as it is `now`. Links may have followed their text. Otherwise a note must be as it was,
/// and lines of the index must still stand together, in one place.
fn moved(span: &str, before: &Memory, now: &Memory) -> Option<String> {
    let Span { path, lines } = Span::parse(span);
    let Some(old) = before.find(path) else { return now.find(path).is_none().then(|| span.to_owned()) };
    let [was, is] = [old, now.find(path)?].map(|file| lines_without_links(file));
    if was == is {
        return Some(span.to_owned());
    }
    // An edit finds its own words.
    let Some(lines) = lines else { return (old.path == INDEX).then(|| span.to_owned()) };
    let wanted =
        was.get(lines.start().checked_sub(1)?..*lines.end()).filter(|own| !own.is_empty() && old.path == INDEX)?;
    let places: Vec<usize> =
        is.windows(wanted.len()).zip(1..).filter(|(own, _)| *own == wanted).map(|(_, at)| at).collect();
    let [at] = places[..] else { return None };
    Some(format!("{path}:{}", numbers(&(at..=at + wanted.len() - 1))))
}

fn lines_without_links(file: &Note) -> Vec<String> {
    let plain = |line: &str| {
        splice(line, link::scan(line).into_iter().map(|link| (link.target_range, String::new())).collect())
    };
    file.text.lines().map(plain).collect()
}
