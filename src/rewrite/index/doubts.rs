//! The old notes whose hooks the plan puts in doubt.

use std::collections::{BTreeMap, BTreeSet};

use crate::memory::index::Entry;
use crate::plan::{Operation, Plan, Why};
use crate::rewrite::archive::overruled::Overruled;
use crate::rewrite::links::Relinker;
use crate::text::matches;

pub struct Doubts<'a> {
    overruled: BTreeMap<&'a str, Overruled<'a>>,
    /// Notes that the plan says are contradicted, whether or not it proved that.
    disputed: BTreeSet<&'a str>,
    reshaped: BTreeSet<&'a str>,
}

impl<'a> Doubts<'a> {
    pub fn new(relinker: &Relinker<'a>, plan: &Plan) -> Self {
        let (context, set) = (relinker.context, relinker.set);
        let overruled: BTreeMap<&str, Overruled> =
            set.overruled.keys().filter_map(|path| Some((path.as_str(), Overruled::of(relinker, path)?))).collect();
        let note_of = |span: &String| context.span(span).ok().map(|(note, _)| note.path.as_str());
        let (mut disputed, mut reshaped) = (overruled.keys().copied().collect::<BTreeSet<&str>>(), BTreeSet::new());
        for operation in &plan.operations {
            let sources = operation.notes().iter().filter_map(|path| context.before.find(path));
            for source in sources.filter(|source| set.has_changed(&source.path)) {
                let mut corrections = operation.edits().iter().filter(|edit| !edit.evidence.is_empty());
                let is_disputed = corrections.any(|edit| !matches(&source.text, &edit.old).is_empty())
                    || matches!(operation, Operation::Delete(delete) if matches!(delete.why, Why::Superseded));
                disputed.extend(is_disputed.then_some(source.path.as_str()));
                reshaped.extend(matches!(operation, Operation::Reshape(_)).then_some(source.path.as_str()));
            }
            let superseded = operation.drops().iter().filter(|drop| matches!(drop.why, Why::Superseded));
            disputed.extend(superseded.filter_map(|drop| note_of(&drop.span)));
        }
        for conflict in &plan.conflicts {
            let sides: Vec<&str> = conflict.spans.iter().filter_map(note_of).collect();
            let meets = |a: &&str| sides.iter().any(|b| a != b && set.destination(a) == set.destination(b));
            disputed.extend(sides.iter().copied().filter(meets));
        }
        Self { overruled, disputed, reshaped }
    }

    /// Whether `words` that were written for the old note `source` may say what was overruled.
    pub fn is_stale(&self, source: &str, words: &str) -> bool {
        self.overruled.get(source).is_some_and(|overruled| overruled.is_in_old(words))
    }

    pub fn is_stale_entry(&self, source: &str, entry: &Entry) -> bool {
        self.is_stale(source, &entry.hook) || self.is_stale(source, &entry.title)
    }

    /// Whether new `words` repeat what was overruled in `source`.
    pub fn is_repeated(&self, source: &str, words: &str) -> bool {
        self.overruled.get(source).is_some_and(|overruled| overruled.is_in_new(words))
    }

    /// The hook of such a note is never joined with another.
    pub fn is_disputed(&self, source: &str) -> bool {
        self.disputed.contains(source)
    }

    /// Whether the old hook of `source` was written for a text that is no more, so that no live note should take it.
    pub fn is_outdated(&self, source: &str) -> bool {
        self.is_disputed(source) || self.reshaped.contains(source)
    }
}
