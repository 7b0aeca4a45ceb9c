//! What an operation that passed the rules would do.

use std::sync::Arc;

use crate::memory::Note;
use crate::rewrite::draft::{Draft, Line};
use crate::rewrite::outcome::Change;

pub struct Proposal {
    pub sources: Vec<Arc<Note>>,
    /// `None` if the sources are deleted.
    pub draft: Option<Draft>,
    pub successor: Option<Successor>,
    /// Whether it holds no word of the model's, and loses none of the user's.
    pub is_safe: bool,
    pub changes: Vec<Change>,
}

/// The note that links to a deleted one will lead to.
pub struct Successor {
    pub path: String,
    /// What only the deleted note's frontmatter said.
    pub gains: Vec<Line>,
}

impl Proposal {
    /// The sources whose path is no more.
    pub fn gone(&self) -> impl Iterator<Item = &Arc<Note>> {
        self.sources.iter().filter(|note| self.draft.as_ref().is_none_or(|draft| draft.path != note.path))
    }
}
