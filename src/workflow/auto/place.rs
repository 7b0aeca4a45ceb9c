//! Which earlier result holds an unattended run up, and where the run may write without replacing anyone's work.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::ledger::Ledger;
use crate::store::Folder;
use crate::store::copy::Destination;
use crate::store::saved_result::SavedResult;
use crate::workflow::apply::results::Waiting;
use crate::workflow::context::Context;

/// Long enough to come back to a review after a weekend or a busy week.
const FORGOTTEN_AFTER: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Places {
    /// Where a result to review goes.
    pub out: PathBuf,
    /// The results that wait where a run would write, as they are named to the user. Stale ones are left out.
    pub waiting: Vec<(PathBuf, Waiting)>,
}

impl Places {
    pub fn of(context: &Context, dir: &Path, folder: &Folder) -> Result<Self> {
        let usual = context.default_out(dir, &folder.root)?;
        let spare = context.state.of(&folder.root).dir.join("spare");
        let at =
            |out: &PathBuf| Some((out.clone(), Waiting::at(context, out, folder).filter(|one| one.stale.is_none())?));
        let (at_usual, at_spare) = (at(&usual), at(&spare));
        let is_edited = || {
            SavedResult::find(&usual, &context.state).is_ok_and(|found| found.is_some())
                && Destination::new(&folder.root, &usual, None, false, &context.state).is_err()
        };
        let is_taken = at_usual.as_ref().is_some_and(|(_, one)| one.saved.took_effort) || is_edited();
        let out = if is_taken || at_spare.is_some() { spare } else { usual };
        Ok(Self { out, waiting: at_spare.into_iter().chain(at_usual).collect() })
    }

    /// A result that cost money or time holds runs up until it is forgotten. One that `auto` left for review does so for
    /// as long as it waits, since the next would be paid for and go unread as well, and so does one with no other place.
    pub fn holding_up(&self, ledger: &Ledger, applies: bool, now: Timestamp) -> Option<&Path> {
        let holds_up = |(out, one): &&(PathBuf, Waiting)| {
            let is_recent = now.duration_since(one.written).abs() < FORGOTTEN_AFTER;
            one.saved.took_effort && (is_recent || (!applies && (*out == self.out || ledger.has_left(one))))
        };
        self.waiting.iter().find(holds_up).map(|(out, _)| out.as_path())
    }
}
