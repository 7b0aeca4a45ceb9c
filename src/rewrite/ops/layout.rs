//! Lays out the body of a merged note from blocks of its sources and new text.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::memory::Note;
use crate::rewrite::draft::{Line, closing_fence, join};
use crate::rewrite::reasons::Refusal;
use crate::text::markdown::{heading, is_table_row, list_marker};
use crate::text::outline::{self, BOLD};

/// Which source, and which of its blocks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    pub source: usize,
    pub at: usize,
}

impl Block {
    pub fn next(self) -> Self {
        Self { at: self.at + 1, ..self }
    }
}

#[derive(Clone)]
pub enum Piece {
    Block(Block),
    /// Sentences that start in `block`, which is archived whole.
    Excerpt {
        block: Block,
        text: String,
    },
    /// A heading that code made of a source's name.
    Title {
        source: usize,
        text: String,
    },
    Text(String),
}

impl Piece {
    pub fn title(source: usize, note: &Note, level: usize) -> Self {
        let title = note.title();
        let text = match level {
            ..BOLD => format!("{} {title}", "#".repeat(level)),
            BOLD => format!("**{title}**"),
            _ => format!("{title}:"),
        };
        Self::Title { source, text }
    }

    pub fn block(&self) -> Option<Block> {
        self.origin().filter(|_| matches!(self, Self::Block(_)))
    }

    /// The block that it is, or starts in.
    pub fn origin(&self) -> Option<Block> {
        match self {
            Self::Block(block) | Self::Excerpt { block, .. } => Some(*block),
            Self::Title { .. } | Self::Text(_) => None,
        }
    }

    pub fn source(&self) -> Option<usize> {
        match self {
            Self::Title { source, .. } => Some(*source),
            _ => self.origin().map(|block| block.source),
        }
    }
}

/// The heading that a whole body goes under, above every heading of `notes`, unless it opens with its own title.
pub fn heading_for(notes: &[Arc<Note>], source: usize) -> Option<Piece> {
    let levels = |note: &Note| (0..note.blocks().len()).map(|at| outline::level(note.block(at))).collect::<Vec<_>>();
    let top = notes.iter().flat_map(|note| levels(note)).flatten().min();
    let level = if top.is_some_and(|top| top <= 2) { 1 } else { 2 };
    (levels(&notes[source]).first() != Some(&Some(1))).then(|| Piece::title(source, &notes[source], level))
}

/// Places each of `blocks` after the nearest earlier block of its source, else before the first, else at the end.
pub fn put_back(notes: &[Arc<Note>], pieces: &[Piece], blocks: &BTreeSet<Block>) -> Vec<Piece> {
    let kept: BTreeSet<Block> = pieces.iter().filter_map(Piece::block).collect();
    let mut beside: BTreeMap<Block, BTreeSet<Block>> = BTreeMap::new();
    let mut homeless: BTreeMap<usize, Vec<Block>> = BTreeMap::new();
    for &block in blocks {
        let neighbours = [kept.range(..block).next_back(), kept.range(block..).next()];
        match neighbours.into_iter().flatten().find(|neighbour| neighbour.source == block.source) {
            Some(anchor) => beside.entry(*anchor).or_default().extend([*anchor, block]),
            None => homeless.entry(block.source).or_default().push(block),
        }
    }
    let mut placed = Vec::new();
    for piece in pieces {
        match piece.block().and_then(|block| beside.remove(&block)) {
            Some(group) => placed.extend(group.into_iter().map(Piece::Block)),
            None => placed.push(piece.clone()),
        }
    }
    for (source, blocks) in homeless {
        let title = Piece::title(source, &notes[source], 2);
        let opens_with_heading = heading(notes[source].block(blocks[0].at)).is_some();
        placed.extend((notes.len() > 1 && !opens_with_heading).then_some(title));
        placed.extend(blocks.into_iter().map(Piece::Block));
    }
    placed
}

pub fn lines(notes: &[Arc<Note>], pieces: &[Piece]) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let (mut previous, mut previous_start): (Option<Block>, usize) = (None, 0);
    for piece in pieces {
        let new: Vec<Line> = match piece {
            Piece::Block(Block { source, at }) => {
                Line::copied(&notes[*source], notes[*source].blocks()[*at].clone()).collect()
            }
            Piece::Excerpt { block, text } => Line::derived(text, &notes[block.source]),
            Piece::Title { text, .. } | Piece::Text(text) => Line::written(text.trim_matches(['\n', '\r'])).collect(),
        };
        let gap = match piece.block().filter(|block| previous.map(Block::next) == Some(*block)) {
            Some(Block { source, at }) => {
                let blocks = notes[source].blocks();
                Line::copied(&notes[source], blocks[at - 1].end() + 1..=blocks[at].start() - 1).collect()
            }
            None => separator(&lines[previous_start..], &new, piece.block().is_none()),
        };
        lines.extend(gap);
        (previous, previous_start) = (piece.block(), lines.len());
        lines.extend(new);
    }
    lines
}

/// What goes between two pieces that were no neighbours: a blank line, unless `next` continues a list or a table.
fn separator(previous: &[Line], next: &[Line], is_new_text: bool) -> Vec<Line> {
    let both = |test: fn(&str) -> bool| previous.first().is_some_and(|first| test(&first.text)) && test(&next[0].text);
    let adds_rows = is_new_text && both(is_table_row) && !next.iter().any(|line| line.text.contains("---"));
    let continues = adds_rows || both(|line| list_marker(line).is_some());
    let fence = closing_fence(&join(previous));
    fence.iter().map(String::as_str).chain((!continues).then_some("")).flat_map(Line::written).collect()
}

/// Whether the lines of some source are out of order, or have another source's between them.
pub fn is_shuffled(lines: &[Line]) -> bool {
    let origins: Vec<(&str, usize)> =
        lines.iter().filter_map(|line| Some((line.source()?, line.from.as_ref()?.1))).collect();
    let runs: Vec<&str> = origins.chunk_by(|a, b| a.0 == b.0 && a.1 <= b.1).map(|run| run[0].0).collect();
    runs.len() > runs.iter().collect::<BTreeSet<_>>().len()
}

/// Fails if two notes define one footnote or reference label differently.
pub fn ensure_labels_agree(notes: &[Arc<Note>]) -> Result<(), Refusal> {
    let mut defined: BTreeMap<&str, (&str, &str)> = BTreeMap::new();
    for note in notes {
        let definitions = note.body().lines().filter_map(|line| line.strip_prefix('[')?.split_once("]: "));
        for (label, meaning) in definitions.filter(|(label, _)| !label.contains(['[', ']'])) {
            let (first_path, first_meaning) = *defined.entry(label).or_insert((&note.path, meaning));
            if first_path != note.path && first_meaning != meaning {
                return Err(Refusal::LabelsClash(label.into()));
            }
        }
    }
    Ok(())
}
