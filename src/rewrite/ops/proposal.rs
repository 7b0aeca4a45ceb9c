//! What an operation that passed the rules would do.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::memory::Note;
use crate::rewrite::draft::{Draft, Line};
use crate::rewrite::outcome::Change;

#[derive(Default)]
pub struct Proposal {
    pub sources: Vec<Arc<Note>>,
    /// The live notes that it makes.
    pub drafts: Vec<Draft>,
    /// The archive files that it makes or adds to.
    pub archives: Vec<Draft>,
    /// For each source whose path is no more, where links to it will lead.
    pub moves: BTreeMap<String, String>,
    /// What only a deleted note's frontmatter said, for the note that its links lead to.
    pub for_successor: Vec<Line>,
    /// Whether it holds no word of the model's, and loses none of the user's.
    pub is_safe: bool,
    pub changes: Vec<Change>,
}

impl Proposal {
    pub fn on(sources: Vec<Arc<Note>>) -> Self {
        Self { sources, ..Self::default() }
    }

    pub fn files(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.iter().chain(&self.archives)
    }

    /// The sources whose path is no more.
    pub fn gone(&self) -> impl Iterator<Item = &Arc<Note>> {
        self.sources.iter().filter(|note| !self.drafts.iter().any(|draft| draft.path == note.path))
    }
}
