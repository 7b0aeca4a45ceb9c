//! What Claude Code's recall mode would miss. None of it is an error, since the default mode reads all of it.

use super::{Finding, Severity};
use crate::memory::recall::{self, Times, Unread};
use crate::memory::{Memory, Note};
use crate::text::{count, grouped};

pub(super) fn in_note(note: &Note) -> impl Iterator<Item = Finding> {
    cut(note).into_iter().chain(unread_frontmatter(note))
}

fn cut(note: &Note) -> Option<Finding> {
    if !note.is_cut_by_recall() {
        return None;
    }
    let shown = note.recalled_lines();
    let message = format!(
        "recall mode stops before this line, and hides {} of {}",
        grouped(note.text.len() - note.lines(&(1..=shown)).len()),
        count(note.text.len(), "byte")
    );
    let fix = format!(
        "keep it within {} bytes and {} lines; `memdream rewrite` with a model can split or condense it",
        grouped(recall::BYTES),
        recall::LINES
    );
    Some(Finding::new("recall-cut", Severity::Info, &note.path, shown + 1, &message, &fix))
}

fn unread_frontmatter(note: &Note) -> Option<Finding> {
    let (line, why, fix) = match note.unread_by_recall()? {
        Unread::NotOnTop => (1, "the frontmatter does not start on line 1".into(), "remove what stands above it"),
        Unread::TooLong => (
            note.front.lines,
            format!("the frontmatter closes after line {}", recall::FRONTMATTER_LINES),
            "shorten it, or write its lists on one line",
        ),
        Unread::Invalid(field) => (
            *field.lines.start(),
            format!("`{}` is not valid YAML", field.key),
            "write the value on one line in double quotes, with a `\\` before each `\"` and `\\` in it",
        ),
        Unread::Misplaced(field) => (
            *field.lines.start(),
            "there is no top-level key `description`".into(),
            "write the key in lower case, with no indent",
        ),
    };
    let message = format!("{why}, so recall mode offers this note with no description");
    Some(Finding::new("recall-frontmatter", Severity::Warning, &note.path, line, &message, fix))
}

/// The live notes that newer files crowd out.
pub fn not_offered(memory: &Memory, times: &Times) -> Vec<Finding> {
    let candidates = recall::newest_first(times);
    let message = format!(
        "recall mode offers only the newest {} of {} files, and this is not one of them",
        recall::OFFERED,
        grouped(candidates.len())
    );
    let fix = "merge notes, or move old ones out of the folder: an archive takes places too";
    let older = candidates.iter().skip(recall::OFFERED).filter_map(|path| memory.notes.get(*path));
    older
        .filter(|note| !note.is_retired())
        .map(|note| Finding::new("recall-not-offered", Severity::Info, &note.path, 1, &message, fix))
        .collect()
}
