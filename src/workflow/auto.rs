//! Unattended runs: whether there is reason for one, what it may spend, and what becomes of its result.

mod gate;
mod held_back;
mod ledger;
mod news;
mod place;
mod run;
mod status;

pub use ledger::{Did, Event};
pub use news::news;
pub use run::{Auto, Install, Installed, Ran};
pub use status::{RuleChange, Standing, rule_changes, standing};
