//! Which earlier result holds an unattended run up, and where the run may write without replacing anyone's work.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::ledger::Ledger;
use crate::rewrite::{Decision, Options};
use crate::store::Folder;
use crate::store::copy::Destination;
use crate::store::saved_result::SavedResult;
use crate::workflow::apply::results::{HELD, REST, Waiting};
use crate::workflow::context::Context;

/// Long enough to come back to a review after a weekend or a busy week.
const FORGOTTEN_AFTER: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Places {
    /// Where a result to review goes.
    pub out: PathBuf,
    /// The results that wait where a run would write, as they are named to the user. Stale ones are left out.
    pub waiting: Vec<(PathBuf, Waiting)>,
    /// What the runs that install have left for the user. Stale ones are left out here too.
    pub left: Vec<(PathBuf, Waiting)>,
}

impl Places {
    pub fn of(context: &Context, dir: &Path, folder: &Folder) -> Result<Self> {
        let usual = context.default_out(dir, &folder.root)?;
        let [spare, held, rest] = ["spare", HELD, REST].map(|name| context.state.of(&folder.root).dir.join(name));
        let at =
            |out: &PathBuf| Some((out.clone(), Waiting::at(context, out, folder).filter(|one| one.stale.is_none())?));
        let (at_usual, at_spare) = (at(&usual), at(&spare));
        let is_edited = || {
            SavedResult::find(&usual, &context.state).is_ok_and(|found| found.is_some())
                && Destination::new(&folder.root, &usual, None, false, &context.state).is_err()
        };
        let is_taken = at_usual.as_ref().is_some_and(|(_, one)| one.saved.took_effort) || is_edited();
        let out = if is_taken || at_spare.is_some() { spare } else { usual };
        let left = [held, rest].iter().filter_map(at).collect();
        Ok(Self { out, waiting: at_spare.into_iter().chain(at_usual).collect(), left })
    }

    /// A result that cost money or time holds runs up until it is forgotten. One that `auto` left for review does so for
    /// as long as it waits, since the next would be paid for and go unread as well, and so does one with no other place.
    /// What was held back does so only once the user has accepted some of it, which writing it anew would forget.
    pub fn holding_up(&self, ledger: &Ledger, applies: bool, now: Timestamp) -> Option<&Path> {
        let is_recent = |one: &Waiting| now.duration_since(one.written).abs() < FORGOTTEN_AFTER;
        let is_accepted = |(_, one): &&(PathBuf, Waiting)| {
            let Options { decisions, item_decisions, wordings, answers, .. } = &one.saved.recipe.options;
            let has_accepted = decisions.values().chain(item_decisions.values()).any(|own| *own == Decision::Accepted);
            one.is_held() && is_recent(one) && (has_accepted || wordings.len() + answers.len() > 0)
        };
        let holds_up = |(out, one): &&(PathBuf, Waiting)| {
            one.saved.took_effort && (is_recent(one) || (!applies && (*out == self.out || ledger.has_left(one))))
        };
        self.waiting.iter().find(holds_up).or(self.left.iter().find(is_accepted)).map(|(out, _)| out.as_path())
    }
}
