//! `auto.json`: what earlier unattended runs saw, did and paid.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::store;
use crate::store::history::Record;
use crate::store::state::FolderState;
use crate::workflow::apply::results::Waiting;

/// Two months, which always covers the calendar month that the cap is for.
const PAYMENT_HOURS_KEPT: i64 = 62 * 24;

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    /// Each note's digest at the last full run.
    notes: Option<BTreeMap<String, String>>,
    /// The folder as the last run of any kind found it.
    fingerprint: String,
    /// Written before the call, so that a run which dies still counts.
    paid: Vec<Payment>,
    pub failures_in_a_row: usize,
    pub last_run: Option<Event>,
    /// The latest time since `last_run` that there was no reason to run.
    pub last_skip: Option<Event>,
    /// When the result that a run last left for review was written, which tells it from one that the user wrote.
    pub left: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub time: Timestamp,
    pub action: Did,
    pub reason: String,
    /// The id of the change that it installed.
    #[serde(default)]
    pub change: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Did {
    Skipped,
    Rewritten,
    Applied,
    /// It ran, and neither changed the folder nor left anything to review.
    Unchanged,
    Failed,
}

#[derive(Serialize, Deserialize)]
struct Payment {
    time: Timestamp,
    dollars: f64,
}

fn file(state: &FolderState) -> PathBuf {
    state.dir.join("auto.json")
}

impl Ledger {
    pub fn load(state: &FolderState) -> Result<Self> {
        Ok(store::load(&file(state))?.unwrap_or_default())
    }

    pub fn save(&self, state: &FolderState) -> Result<()> {
        store::save(&file(state), self)
    }

    pub fn paid_this_month(&self, now: Timestamp) -> f64 {
        let month = |time: Timestamp| time.strftime("%Y-%m").to_string();
        self.paid.iter().filter(|payment| month(payment.time) == month(now)).map(|payment| payment.dollars).sum()
    }

    pub fn hours_since_paid(&self, now: Timestamp) -> Option<f64> {
        self.paid.iter().map(|payment| now.duration_since(payment.time).as_secs_f64() / 3600.0).reduce(f64::min)
    }

    /// A second payment with the same `time` replaces the first, as a run's real cost does its estimate.
    pub fn pay(&mut self, time: Timestamp, dollars: f64) {
        self.paid.retain(|payment| {
            payment.time != time && time.duration_since(payment.time).as_hours() < PAYMENT_HOURS_KEPT
        });
        self.paid.push(Payment { time, dollars });
    }

    /// Records a run that ended well. Only a full one starts the count of changed notes again.
    pub fn succeed(&mut self, memory: &Memory, is_full_run: bool) {
        self.failures_in_a_row = 0;
        self.fingerprint = memory.fingerprint();
        if is_full_run {
            self.notes = Some(memory.notes.iter().map(|(path, note)| (path.clone(), note.digest())).collect());
        }
    }

    /// Keeps the first line of `reason`.
    pub fn record(&mut self, time: Timestamp, action: Did, reason: &str, change: Option<usize>) {
        let event = Some(Event { time, action, reason: reason.lines().next().unwrap_or_default().to_owned(), change });
        match action {
            Did::Skipped => self.last_skip = event,
            _ => (self.last_run, self.last_skip) = (event, None),
        }
    }

    pub fn has_left(&self, result: &Waiting) -> bool {
        self.left == Some(result.written)
    }

    /// Whether the last run found the folder exactly like this.
    pub fn has_seen(&self, memory: &Memory) -> bool {
        self.fingerprint == memory.fingerprint()
    }

    /// Notes that were added, changed or removed since the last full run, other than by memdream. `None` before the first.
    pub fn changed_notes(&self, memory: &Memory, history: &[Record]) -> Option<usize> {
        let known = self.notes.as_ref()?;
        let steps = history.iter().flat_map(|record| &record.steps);
        let own: BTreeSet<(&String, Option<String>)> =
            steps.map(|step| (&step.path, step.after.as_ref().map(|after| after.digest.clone()))).collect();
        let has_changed = |path: &String| {
            let digest = memory.notes.get(path).map(|note| note.digest());
            known.get(path) != digest.as_ref() && !own.contains(&(path, digest))
        };
        let paths: BTreeSet<&String> = known.keys().chain(memory.notes.keys()).collect();
        Some(paths.into_iter().filter(|path| has_changed(path)).count())
    }
}
