//! Text that Claude Code's recall mode showed must not silently fall behind its cut.

use crate::rewrite::draft::Draft;
use crate::rewrite::reasons::Withheld;

pub fn hides_text(draft: &Draft) -> Option<Withheld> {
    let note = draft.note();
    let hidden = draft.lines().skip(note.recalled_lines()).filter(|line| !line.is_blank());
    let mut origins: Vec<_> = hidden.filter_map(|line| line.from.as_ref()).collect();
    origins.dedup_by_key(|(source, _)| source.path.clone());
    let (source, _) = origins.into_iter().find(|(source, line)| *line <= source.recalled_lines())?;
    Some(Withheld::PastRecall { note: source.path.clone(), bytes: note.bytes().len() })
}
