//! A model adds up bytes badly. A reshaped note that came out somewhat too long for recall goes on in a second note.

use super::blocks::Blocks;
use super::layout::{Block, Piece};
use crate::memory::{path, recall};
use crate::rewrite::rules::Rules;
use crate::text::outline::{self, BOLD};

/// Text of this many bytes leaves room for frontmatter and the lines of links.
const ROOM: usize = recall::BYTES - 700;
/// A division at a heading is worth halves that differ by this many bytes more.
const HEADING_BONUS: usize = 1500;

/// Where to divide `pieces` so that both halves fit. A plan that is further off than that did not try to fit the note.
pub fn division(blocks: &Blocks, pieces: &[Piece]) -> Option<usize> {
    let text = |at: usize| blocks.text_of(&pieces[at]);
    let total: usize = (0..pieces.len()).map(|at| text(at).len() + 2).sum();
    let (mut first, mut best): (usize, Option<(usize, usize)>) = (0, None);
    for at in 1..pieces.len() {
        first += text(at - 1).len() + 2;
        let ends_in_label = text(at - 1).rsplit("\n\n").next().and_then(outline::level).is_some();
        if first <= ROOM && total - first <= ROOM && !ends_in_label {
            let is_heading = outline::level(text(at)).is_some_and(|level| level <= BOLD);
            let in_list = outline::is_listed(text(at));
            let cost =
                first.abs_diff(total - first) + HEADING_BONUS * (usize::from(!is_heading) + usize::from(in_list));
            best = best.filter(|(least, _)| *least <= cost).or(Some((cost, at)));
        }
    }
    best.map(|(_, at)| at)
}

/// The labels that the plan wrote before `at` and that are still open there. Copied ones come back by themselves.
pub fn open_labels(blocks: &Blocks, pieces: &[Piece], at: usize) -> Vec<Piece> {
    let mut texts: Vec<(&str, Option<Block>)> = Vec::new();
    for piece in &pieces[..at] {
        texts.extend(blocks.text_of(piece).split("\n\n").map(|text| (text, piece.origin())));
    }
    let all = texts.iter().map(|(text, _)| *text).chain([blocks.text_of(&pieces[at])]);
    let open = outline::labels(all).pop().unwrap_or_default();
    let written = open.into_iter().map(|label| texts[label]).filter(|(_, origin)| origin.is_none());
    written.map(|(text, _)| Piece::Text(text.lines().next().unwrap_or(text).to_owned())).collect()
}

/// A free path for the rest of the note `first`.
pub fn path_after(rules: &Rules, first: &str) -> Option<String> {
    let dash = if path::stem(first).contains('_') { '_' } else { '-' };
    let mut paths = (2..10).map(|number| format!("{}{dash}part{number}.md", path::without_extension(first)));
    paths.find(|path| !rules.context.is_planned(path) && rules.paths.target(path, &[]).is_ok())
}
