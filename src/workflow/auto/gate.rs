//! Whether an unattended run has reason to do anything, and whether it may spend money. It does no I/O.

use jiff::Timestamp;

use super::ledger::Ledger;
use crate::memory::limit::Limit;
use crate::memory::{INDEX, Memory};
use crate::model::cost::dollars;
use crate::store::history::{Action, Record};
use crate::text::count;
use crate::workflow::config::Thresholds;

/// A rewrite leaves the index at most this full, so up to here another one has nothing to fit.
const FITTED_PERCENT: usize = 90;
/// The safe pass fits only an index that is past the limit.
const LIMIT_PERCENT: usize = 100;

pub enum Gate {
    Skip(String),
    /// A full run, with its reason.
    Run(String),
    /// Only fit the index, offline, since a paid run is not allowed now.
    FitIndex(String),
}

pub struct Situation<'a> {
    pub ledger: &'a Ledger,
    pub thresholds: &'a Thresholds,
    pub memory: &'a Memory,
    pub limit: Limit,
    pub history: &'a [Record],
    pub now: Timestamp,
    pub has_model: bool,
    pub applies: bool,
    /// How many notes the last plan asked for.
    pub needed: usize,
    /// How many of the user's messages no pass has read.
    pub unread: usize,
    /// Whether a result awaits review that a new one must not replace.
    pub is_held_up: bool,
}

impl Situation<'_> {
    pub fn gate(&self) -> Gate {
        let fullness = self.fullness();
        let is_full = self.is_index_due(fullness);
        let reason =
            match self.reason_to_run(fullness, is_full).or_else(|why_not| self.work_for_a_model().ok_or(why_not)) {
                Ok(reason) => reason,
                Err(why_not) => return Gate::Skip(why_not),
            };
        match self.obstacle() {
            None => Gate::Run(reason),
            // Without --apply, a new result would take the place of the one that waits.
            Some(obstacle) if is_full && (self.applies || !self.is_held_up) => Gate::FitIndex(obstacle),
            Some(obstacle) => Gate::Skip(obstacle),
        }
    }

    pub fn may_call_a_model(&self) -> bool {
        self.has_model && self.obstacle().is_none()
    }

    /// A reason to run that holds although no note has changed.
    fn work_for_a_model(&self) -> Option<String> {
        if !self.may_call_a_model() {
            None
        } else if self.needed > 0 {
            Some(format!("the last plan asked for {}", count(self.needed, "note")))
        } else {
            let is_enough = self.unread >= self.thresholds.changed_notes.max(1);
            is_enough.then(|| format!("the transcripts have {}", count(self.unread, "unread message")))
        }
    }

    fn fullness(&self) -> usize {
        self.memory.index.as_ref().map_or(0, |index| self.limit.fullness(self.limit.load_file(index).size))
    }

    /// A full index that the last run has already seen is due again only if this run would install the remedy.
    fn is_index_due(&self, fullness: usize) -> bool {
        fullness > self.thresholds.index_percent
            && (!self.ledger.has_seen(self.memory) || (self.applies && fullness > LIMIT_PERCENT))
    }

    /// The upkeep of the index is no operation, so only this keeps it from coming straight back after an `undo`
    /// or a `restore`.
    fn is_index_as_undone(&self) -> bool {
        let undo = self.history.last().filter(|record| matches!(record.action, Action::Undo | Action::Restore));
        let mut steps = undo.iter().flat_map(|undo| &undo.steps).filter(|step| step.path.eq_ignore_ascii_case(INDEX));
        let now = self.memory.index.as_ref().map(|index| index.digest());
        steps.any(|step| step.after.as_ref().map(|after| &after.digest) == now.as_ref())
    }

    /// The reason, or why there is none.
    fn reason_to_run(&self, fullness: usize, is_full: bool) -> Result<String, String> {
        if self.memory.files().next().is_none() {
            return Err("the folder has no notes".into());
        }
        let enough = self.thresholds.changed_notes;
        let changed = self.ledger.changed_notes(self.memory, self.history);
        if self.applies && changed.unwrap_or(0) < enough.max(1) && self.is_index_as_undone() {
            return Err("you undid the last change, and the index has not changed since".into());
        }
        match changed {
            None => Ok("this is the first run".into()),
            Some(changed) if changed >= enough.max(1) => Ok(format!("{} changed", count(changed, "note"))),
            Some(0) if is_full && fullness <= FITTED_PERCENT => Err("no note changed since the last run".into()),
            Some(_) if is_full => Ok(format!("the index is {fullness}% full")),
            Some(changed) => Err(format!(
                "{} changed since the last run (it takes {enough}), and the index is {fullness}% full",
                count(changed, "note")
            )),
        }
    }

    /// What forbids a full run now.
    fn obstacle(&self) -> Option<String> {
        let Thresholds { hours_between_paid_runs: pause, monthly_cap, .. } = *self.thresholds;
        if self.is_held_up {
            Some("an earlier result came first".into())
        } else if !self.has_model {
            None
        } else if let Some(hours) = self.ledger.hours_since_paid(self.now).filter(|hours| *hours < pause) {
            Some(format!("the last paid run was {hours:.1} hours ago, and there is at most one in {pause} hours"))
        } else if self.ledger.paid_this_month(self.now) >= monthly_cap {
            Some(format!("the monthly cap of {} is used up", dollars(monthly_cap)))
        } else {
            None
        }
    }
}
