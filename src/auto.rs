//! Whether an unattended run has reason to do anything, and whether it may spend money.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::memory::limit::Limit;
use crate::model::cost::dollars;
use crate::store::history::Record;
use crate::text::count;

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub changed_notes: usize,
    pub index_percent: usize,
    pub hours_between_paid_runs: f64,
    /// Dollars for each folder in a calendar month (UTC).
    pub monthly_cap: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { changed_notes: 5, index_percent: 90, hours_between_paid_runs: 24.0, monthly_cap: 20.0 }
    }
}

/// `auto.json`
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    /// Each note's digest at the last full run.
    pub notes: Option<BTreeMap<String, String>>,
    /// The folder as the last run of any kind found it.
    pub fingerprint: String,
    /// Written before the call, so that a run which dies still counts.
    pub paid: Vec<Payment>,
    pub failures_in_a_row: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Payment {
    pub time: Timestamp,
    pub dollars: f64,
}

pub enum Gate {
    Skip(String),
    /// Skip, since a result awaits review. The reason names it.
    Wait(String),
    /// A full run, with its reason.
    Run(String),
    /// Only fit the index, offline, since a paid run is not allowed now.
    FitIndex(String),
}

pub struct Situation<'a> {
    pub memory: &'a Memory,
    pub limit: Limit,
    pub history: &'a [Record],
    pub now: Timestamp,
    pub has_model: bool,
    pub applies: bool,
    /// A result that awaits review, and that a new one must not replace.
    pub waiting: Option<&'a Path>,
}

impl Ledger {
    pub fn left_this_month(&self, thresholds: &Thresholds, now: Timestamp) -> f64 {
        let month = |time: Timestamp| time.strftime("%Y-%m").to_string();
        thresholds.monthly_cap
            - self
                .paid
                .iter()
                .filter(|payment| month(payment.time) == month(now))
                .map(|payment| payment.dollars)
                .sum::<f64>()
    }

    pub fn pay(&mut self, time: Timestamp, dollars: f64) {
        self.paid.retain(|payment| payment.time != time && time.duration_since(payment.time).as_hours() < 62 * 24);
        self.paid.push(Payment { time, dollars });
    }

    /// Records a run that ended well. Only a full one starts the count of changed notes again.
    pub fn succeed(&mut self, memory: &Memory, is_full_run: bool) {
        (self.failures_in_a_row, self.fingerprint) = (0, memory.fingerprint());
        if is_full_run {
            self.notes = Some(memory.notes.iter().map(|(path, note)| (path.clone(), note.digest())).collect());
        }
    }

    /// Notes that were added, changed or removed since the last full run, other than by memdream.
    fn changed_notes(&self, situation: &Situation) -> Option<usize> {
        let known = self.notes.as_ref()?;
        let steps = situation.history.iter().flat_map(|record| &record.steps);
        let own: BTreeSet<(&String, Option<String>)> =
            steps.map(|step| (&step.path, step.after.as_ref().map(|after| after.digest.clone()))).collect();
        let paths: BTreeSet<&String> = known.keys().chain(situation.memory.notes.keys()).collect();
        let now = |path: &String| situation.memory.notes.get(path).map(|note| note.digest());
        Some(
            paths
                .into_iter()
                .map(|path| (path, now(path)))
                .filter(|state| known.get(state.0) != state.1.as_ref() && !own.contains(state))
                .count(),
        )
    }

    pub fn gate(&self, thresholds: &Thresholds, situation: &Situation) -> Gate {
        let Situation { memory, limit, now, .. } = *situation;
        let fullness = memory.index.as_ref().map_or(0, |index| limit.fullness(limit.load(&index.decoded()).size));
        let is_full = fullness > thresholds.index_percent
            && (self.fingerprint != memory.fingerprint() || (situation.applies && fullness > 90));
        let reason = match self.changed_notes(situation) {
            _ if memory.files().next().is_none() => return Gate::Skip("the folder has no notes".into()),
            None => "this is the first run".to_owned(),
            Some(changed) if changed >= thresholds.changed_notes.max(1) => {
                format!("{} changed", count(changed, "note"))
            }
            Some(0) if is_full && fullness <= 90 => return Gate::Skip("no note changed since the last run".into()),
            Some(_) if is_full => format!("the index is {fullness}% full"),
            Some(changed) => {
                return Gate::Skip(format!(
                    "{} changed since the last run (it takes {}), and the index is {fullness}% full",
                    count(changed, "note"),
                    thresholds.changed_notes
                ));
            }
        };
        let waiting = situation.waiting;
        let hours =
            self.paid.iter().map(|payment| now.duration_since(payment.time).as_secs_f64() / 3600.0).reduce(f64::min);
        let obstacle = match (waiting, hours) {
            (Some(waiting), _) => format!("a result awaits review: memdream review {}", waiting.display()),
            _ if !situation.has_model => return Gate::Run(reason),
            (_, Some(hours)) if hours < thresholds.hours_between_paid_runs => {
                format!(
                    "the last paid run was {hours:.1} hours ago, and there is at most one in {} hours",
                    thresholds.hours_between_paid_runs
                )
            }
            _ if self.left_this_month(thresholds, now) <= 0.0 => {
                format!("the monthly cap of {} is used up", dollars(thresholds.monthly_cap))
            }
            _ => return Gate::Run(reason),
        };
        // Without --apply, a new result would take the place of the one that waits.
        if is_full && (situation.applies || waiting.is_none()) {
            Gate::FitIndex(obstacle)
        } else if waiting.is_some() {
            Gate::Wait(obstacle)
        } else {
            Gate::Skip(obstacle)
        }
    }
}
