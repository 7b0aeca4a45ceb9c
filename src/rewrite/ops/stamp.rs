//! Which stamp holds for a block, and whether a new note needs any.

use std::collections::BTreeSet;

use super::blocks::Blocks;
use super::layout::{Block, Piece};
pub use crate::memory::stamp::is_stamp;

/// The nearest stamp above `block`, which an earlier join wrote, else that of its note.
pub fn of(blocks: &Blocks, block: Block) -> String {
    blocks.stamp_over(block).map_or_else(|| blocks.sources[block.source].stamp(), |at| blocks.text(at).to_owned())
}

/// Whether the frontmatter alone would give some of `pieces` an age or a certainty that is not their own.
pub fn are_needed(blocks: &Blocks, pieces: &[Piece]) -> bool {
    let both = |block: Block| [of(blocks, block), blocks.sources[block.source].stamp()];
    pieces.iter().filter_map(Piece::origin).flat_map(both).collect::<BTreeSet<String>>().len() > 1
}
