//! What each operation would do, one to a file. The rest serves several of them: `blocks` and `layout` build a body
//! from blocks of the sources, `edit` replaces text in it, and `header` writes the frontmatter.

mod blocks;
mod delete;
mod edit;
mod fix;
mod header;
mod layout;
mod merge;
mod proposal;

use std::sync::Arc;

use super::reasons::Refusal;
use super::rules::Rules;
use crate::memory::Note;
use crate::plan::Operation;
pub use proposal::{Proposal, Successor};

pub fn propose(rules: &Rules, operation: &Operation, safe_only: bool) -> Result<Proposal, Refusal> {
    let citations: Vec<&String> = operation.citations().collect();
    let sources = || sources(rules, operation.notes());
    let proposal = match operation {
        Operation::Merge(merge) if safe_only => merge::propose(rules, &merge::of_whole_notes(merge), sources()?, &[]),
        Operation::Merge(merge) => merge::propose(rules, merge, sources()?, &citations),
        Operation::Fix(fix) => fix::propose(rules, fix, sources()?, &citations),
        Operation::Delete(delete) => delete::propose(rules, delete, sources()?),
        Operation::Unknown(_) => Err(Refusal::UnknownOp(operation.op())),
    }?;
    proposal.gone().try_for_each(|note| rules.paths.ensure_removable(&note.path))?;
    Ok(proposal)
}

/// At least one note, and each only once.
fn sources(rules: &Rules, paths: &[String]) -> Result<Vec<Arc<Note>>, Refusal> {
    let mut sources = paths.iter().map(|path| rules.paths.changeable(path)).collect::<Result<Vec<_>, _>>()?;
    let mut seen = std::collections::BTreeSet::new();
    sources.retain(|note| seen.insert(note.path.clone()));
    if sources.is_empty() { Err(Refusal::NoSource) } else { Ok(sources) }
}
