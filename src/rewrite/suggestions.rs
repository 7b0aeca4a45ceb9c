//! Rules that the plan thinks belong in the project's instructions. They are only ever shown.

use super::changeset::ChangeSet;
use super::context::Context;
use super::rules::invention::Vetter;
use crate::memory::INDEX;
use crate::plan::{Span, Suggestion};
use crate::text::{clip, printable};

/// A rule for `CLAUDE.md` is a sentence or two.
const LONGEST: usize = 400;

/// A notice for each. The user may paste a rule as it stands, so it must invent no more than a note may.
pub fn notices(context: &Context, suggestions: &[Suggestion], set: &ChangeSet) -> Vec<String> {
    let notice = |Suggestion { note, rule }: &Suggestion| {
        let source = context.before.find(Span::parse(note).path);
        let Some(source) = source.filter(|note| note.path != INDEX && !context.protection.excludes(&note.path)) else {
            return format!("a suggestion for CLAUDE.md is left out: there is no note `{}`", clip(note, LONGEST));
        };
        match Vetter::new(context, std::slice::from_ref(source), &source.path).vet(rule) {
            Ok(_) => {
                format!("suggested for CLAUDE.md, from {}: {}", set.destination(&source.path), clip(rule, LONGEST))
            }
            Err(why) => format!("a suggestion for CLAUDE.md from {} is left out: {why}", source.path),
        }
    };
    suggestions.iter().map(|suggestion| printable(&notice(suggestion))).collect()
}
