//! Makes frontmatter valid YAML that Claude Code reads. It changes how values are written, and never a value.

use crate::memory::frontmatter::Frontmatter;
use crate::rewrite::draft::{Draft, Line, join};
use crate::rewrite::outcome::{Change, Effect, Quote};

pub const REPAIRED: &str = "frontmatter that could not be read as written; its values are the same";

pub fn frontmatter(draft: &mut Draft) -> Vec<Change> {
    let mut changes = Vec::new();
    for (lines, text) in Frontmatter::parse(&join(&draft.front)).repairs().into_iter().rev() {
        let at = lines.start() - 1..*lines.end();
        let first = draft.front[at.start].clone();
        let copied = first.from.as_ref().filter(|_| !first.edited);
        let old = copied.map(|(note, line)| Quote::new(note, &(*line..=line + at.len() - 1)));
        changes.push(Change { old, ..Change::new(Effect::Metadata, REPAIRED).to(&text) });
        draft
            .front
            .splice(at, Line::written(&text).map(|line| Line { from: first.from.clone(), edited: true, ..line }));
    }
    changes.reverse();
    changes
}
