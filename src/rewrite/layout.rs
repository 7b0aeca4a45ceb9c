//! Lays out the body of a merged note from blocks of its sources and new text.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::draft::{Line, closing_fence, join};
use crate::memory::Note;
use crate::text::markdown::{heading, is_table_row, list_marker};

/// Which source, and which of its blocks.
pub type Block = (usize, usize);

#[derive(Clone)]
pub enum Piece {
    Block(Block),
    Text(String),
}

/// The heading that a whole body goes under, unless it opens with its own.
pub fn heading_for(note: &Note) -> Option<Piece> {
    note.heading().is_none().then(|| Piece::Text(format!("## {}", note.title())))
}

/// Places each of `blocks` after the nearest earlier block of its source, else before the first, else at the end.
pub fn put_back(notes: &[Arc<Note>], pieces: &[Piece], blocks: &BTreeSet<Block>) -> Vec<Piece> {
    let kept: BTreeSet<Block> =
        pieces.iter().filter_map(|piece| if let Piece::Block(block) = piece { Some(*block) } else { None }).collect();
    let mut beside: BTreeMap<Block, Vec<Block>> = BTreeMap::new();
    let mut homeless: BTreeMap<usize, Vec<Block>> = BTreeMap::new();
    for &block in blocks {
        let source = block.0;
        match kept.range((source, 0)..block).next_back().or(kept.range(block..(source + 1, 0)).next()) {
            Some(anchor) => beside.entry(*anchor).or_insert_with(|| vec![*anchor]).push(block),
            None => homeless.entry(source).or_default().push(block),
        }
    }
    let mut placed = Vec::new();
    for piece in pieces {
        match if let Piece::Block(block) = piece { beside.remove(block) } else { None } {
            Some(group) => placed.extend(BTreeSet::from_iter(group).into_iter().map(Piece::Block)),
            None => placed.push(piece.clone()),
        }
    }
    for (source, blocks) in homeless {
        let title = Piece::Text(format!("## {}", notes[source].title()));
        let opens_with_heading = heading(notes[source].block(blocks[0].1)).is_some();
        placed.extend((notes.len() > 1 && !opens_with_heading).then_some(title));
        placed.extend(blocks.into_iter().map(Piece::Block));
    }
    placed
}

pub fn lines(notes: &[Arc<Note>], pieces: &[Piece]) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let (mut previous, mut previous_start) = (None, 0);
    for piece in pieces {
        let new: Vec<Line> = match piece {
            Piece::Block((source, block)) => {
                Line::copied(&notes[*source], notes[*source].blocks()[*block].clone()).collect()
            }
            Piece::Text(text) => Line::written(text.trim_matches(['\n', '\r'])).collect(),
        };
        match (piece, previous) {
            (Piece::Block((source, block)), Some(&Piece::Block(earlier)))
                if (earlier.0, earlier.1 + 1) == (*source, *block) =>
            {
                let blocks = notes[*source].blocks();
                lines.extend(Line::copied(&notes[*source], blocks[earlier.1].end() + 1..=blocks[*block].start() - 1));
            }
            _ => {
                lines.extend(
                    closing_fence(&join(&lines[previous_start..])).iter().flat_map(|fence| Line::written(fence)),
                );
                let both = |test: fn(&str) -> bool| {
                    lines.get(previous_start).is_some_and(|first| test(&first.text)) && test(&new[0].text)
                };
                let adds_rows = matches!(piece, Piece::Text(_))
                    && both(is_table_row)
                    && !new.iter().any(|line| line.text.contains("---"));
                if !(both(|line| list_marker(line).is_some()) || adds_rows) {
                    lines.extend(Line::written(""));
                }
            }
        }
        (previous, previous_start) = (Some(piece), lines.len());
        lines.extend(new);
    }
    lines
}

/// Whether the lines of some source are out of order, or have another source's between them.
pub fn is_shuffled(lines: &[Line]) -> bool {
    let origins: Vec<(&str, usize)> =
        lines.iter().filter_map(|line| Some((line.source()?, line.from.as_ref()?.1))).collect();
    let runs: Vec<&str> = origins.chunk_by(|a, b| a.0 == b.0 && a.1 <= b.1).map(|run| run[0].0).collect();
    runs.len() > runs.iter().collect::<BTreeSet<_>>().len()
}

/// A footnote or reference label that two notes define differently.
pub fn clashing_label(notes: &[Arc<Note>]) -> Option<&str> {
    let mut defined: BTreeMap<&str, (&str, &str)> = BTreeMap::new();
    let definitions = notes.iter().flat_map(|note| {
        note.body().lines().filter_map(|line| Some((&note.path, line.strip_prefix('[')?.split_once("]: ")?)))
    });
    definitions.filter(|(_, (label, _))| !label.contains(['[', ']'])).find_map(|(path, (label, meaning))| {
        let (first_path, first) = *defined.entry(label).or_insert((path, meaning));
        (first_path != path && first != meaning).then_some(label)
    })
}
