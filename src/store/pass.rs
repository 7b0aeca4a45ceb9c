//! `pass.json`: what the last plan for a folder was made from, so that the next need only be sent what changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::file::{load, save};
use super::history::{Action, Record};
use super::state::FolderState;
use super::transaction::Step;

/// It holds only names and digests, and so no secret.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pass {
    /// Each note that this pass or an earlier one was sent in full, as it was then.
    pub notes: BTreeMap<String, String>,
    /// The same for evidence from outside the folder.
    pub passages: BTreeSet<String>,
    /// The messages of transcripts that this pass or an earlier one was sent.
    pub read: BTreeSet<String>,
    /// The unsent notes that its plan asked for, which go with the next pass.
    pub needs: BTreeSet<String>,
    /// The notes that were news, and the spans of passages. They go again with `needs`, which they may overrule.
    pub news: BTreeSet<String>,
    /// The notes of which this pass was sent only the description and the hook.
    pub unsent: BTreeSet<String>,
    /// The id of the latest change in the folder's history at the time.
    pub after_change: usize,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Passes {
    pub last: Option<Pass>,
    /// A plan that was given may have been written by hand, for a few notes.
    pub last_by_model: Option<Pass>,
}

impl Passes {
    fn file(state: &FolderState) -> PathBuf {
        state.dir.join("pass.json")
    }

    pub fn load(state: &FolderState) -> Result<Self> {
        Ok(load(&Self::file(state))?.unwrap_or_default())
    }

    pub fn record(state: &FolderState, pass: Pass, is_by_model: bool) -> Result<()> {
        // One that cannot be read only costs a full pass, so it is replaced.
        let last_by_model =
            if is_by_model { Some(pass.clone()) } else { Self::load(state).unwrap_or_default().last_by_model };
        state.create()?;
        save(&Self::file(state), Self { last: Some(pass), last_by_model })
    }

    /// Has the next unattended pass sent these `notes`, and the passages at these `spans`.
    pub fn ask_for(state: &FolderState, notes: BTreeSet<String>, spans: BTreeSet<String>) -> Result<()> {
        let mut passes = Self::load(state).unwrap_or_default();
        let Some(pass) = passes.last_by_model.as_mut().filter(|_| !notes.is_empty()) else { return Ok(()) };
        pass.needs.extend(notes);
        pass.news.extend(spans);
        save(&Self::file(state), passes)
    }
}

impl Pass {
    /// The paths and digests that are no news: those of the pass, and what memdream has made of them. A new note whose
    /// links an offline run repaired is still new, and one that `undo` has brought back since is untidy again. What
    /// `restore` has brought back is as the user wants it.
    pub fn known<'a>(&'a self, history: &'a [Record]) -> BTreeSet<(&'a str, &'a str)> {
        let mut known: BTreeSet<(&str, &str)> =
            self.notes.iter().map(|(path, digest)| (path.as_str(), digest.as_str())).collect();
        for record in history {
            if record.action == Action::Undo && record.id > self.after_change {
                known.retain(|(path, _)| !record.steps.iter().any(|step| step.path == *path));
                continue;
            }
            let was_news = |step: &&Step| {
                step.before.as_ref().is_some_and(|was| !known.contains(&(step.path.as_str(), was.digest.as_str())))
            };
            let news: BTreeSet<&String> = record.steps.iter().filter(was_news).map(|step| &step.path).collect();
            let is_of_known_notes = |path: &String| {
                let is_known = |source: &String| self.notes.contains_key(source) && !news.contains(source);
                record.origins.get(path).is_some_and(|sources| !sources.is_empty() && sources.iter().all(is_known))
            };
            let own = record.steps.iter().filter(|step| match step.before {
                Some(_) => !news.contains(&step.path),
                None => record.action == Action::Restore || is_of_known_notes(&step.path),
            });
            known.extend(own.filter_map(|step| Some((step.path.as_str(), step.after.as_ref()?.digest.as_str()))));
        }
        known
    }
}
