//! Lays out the body of a new note. Wherever a plan puts a block, it stands under its own headings and under no other,
//! and shows its own age.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::blocks::{Block, Blocks, Piece};
use crate::memory::Note;
use crate::memory::stamp::is_stamp;
use crate::rewrite::draft::{Line, Origin, closing_fence, join};
use crate::rewrite::reasons::Refusal;
use crate::text::letters;
use crate::text::markdown::{block_starts, heading, heading_lines, is_table_row, list_marker};
use crate::text::outline::{self, BOLD, LEAD_IN, Outline};
use crate::text::sentences::sentences;

/// A heading or lead-in of the new note.
struct Label {
    key: String,
    owner: Owner,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    /// The title on top, or what the plan wrote. It is meant for whatever follows.
    Note,
    Source,
    /// The plan did not ask for this block.
    BroughtBack(Block),
}

struct Layout<'b, 'a> {
    blocks: &'b mut Blocks<'a>,
    target: &'b str,
    outline: Outline<Label>,
    lines: Vec<Line>,
    /// Where the last piece starts in `lines`, and which block it is.
    last: (usize, Option<Block>),
    /// The stamp that is in force, if the note needs stamps.
    stamp: Option<String>,
    /// The plan's last heading, while it stands in for those of the blocks that follow.
    stand_in: Option<String>,
}

pub fn lines(blocks: &mut Blocks, pieces: &[Piece], target: &str) -> Vec<Line> {
    let stamps = stamps(blocks, pieces);
    let stamp = (!stamps.is_empty()).then(String::new);
    let mut layout = Layout {
        blocks,
        target,
        outline: Outline::default(),
        lines: Vec::new(),
        last: (0, None),
        stamp,
        stand_in: None,
    };
    for (at, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Block(block) => layout.keep(*block, None, stamps.get(block)),
            Piece::Excerpt { first, last, text } => {
                let (note, lines) = (layout.blocks.sources[first.source].clone(), layout.blocks.span(*first, *last));
                layout.keep(*first, Some(Line::all(text, Origin::Edited { note, lines })), stamps.get(first));
            }
            Piece::Title(source) => layout.title(*source, 1),
            Piece::Text(text) => layout.write(text, pieces[at..].iter().find_map(Piece::block)),
        }
    }
    with_one_title(layout.lines)
}

/// The stamp of each block, if the frontmatter alone would give some an age or a certainty that is not their own.
fn stamps(blocks: &Blocks, pieces: &[Piece]) -> BTreeMap<Block, String> {
    let (mut stamps, mut all) = (BTreeMap::new(), BTreeSet::new());
    let kept: BTreeSet<Block> = pieces.iter().filter_map(Piece::block).collect();
    for source in kept.iter().map(|block| block.source).collect::<BTreeSet<usize>>() {
        let note = &blocks.sources[source];
        let mut stamp = note.stamp();
        all.insert(stamp.clone());
        for block in (0..note.blocks().len()).map(|at| Block { source, at }) {
            // An earlier join wrote it.
            if is_stamp(blocks.text(block)) {
                stamp = blocks.text(block).to_owned();
            }
            stamps.extend(kept.contains(&block).then(|| (block, stamp.clone())));
        }
    }
    all.extend(stamps.values().cloned());
    if all.len() > 1 { stamps } else { BTreeMap::new() }
}

/// Of a paragraph that leads in to a list, only the end is a label.
fn last_sentence(label: &str) -> &str {
    let last = sentences(label).pop().filter(|_| outline::level(label) == Some(LEAD_IN));
    let sentence = last.map_or(label, |range| &label[range.start..]).trim();
    let is_whole = sentence.matches("**").count().is_multiple_of(2) && sentence.matches('`').count().is_multiple_of(2);
    if is_whole { sentence } else { label.trim() }
}

fn key(label: &str) -> String {
    letters(last_sentence(label))
}

impl Layout<'_, '_> {
    fn push(&mut self, lines: Vec<Line>, block: Option<Block>, owner: Owner) {
        let text = join(&lines);
        let starts = if block.is_some() { vec![0] } else { block_starts(&text).0 };
        for (start, end) in starts.iter().zip(starts.iter().skip(1).chain([&text.len()])) {
            let own = text[*start..*end].trim_end();
            let key = outline::level(own).map(|_| key(own)).unwrap_or_default();
            self.outline.pass(own, Label { key, owner });
        }
        match block.filter(|block| self.last.1.map(Block::next) == Some(*block)) {
            Some(Block { source, at }) => {
                let (note, all) = (&self.blocks.sources[source], self.blocks.sources[source].blocks());
                self.lines.extend(Line::copied(note, all[at - 1].end() + 1..=all[at].start() - 1));
            }
            None => self.separate(&lines, block.is_none()),
        }
        self.last = (self.lines.len(), block);
        self.lines.extend(lines);
    }

    /// Between two pieces that were no neighbours goes a blank line, unless `next` continues a list or a table.
    fn separate(&mut self, next: &[Line], is_new_text: bool) {
        let previous = &self.lines[self.last.0..];
        let both = |test: fn(&str) -> bool| {
            [previous, next].iter().all(|own| own.first().is_some_and(|first| test(&first.text)))
        };
        let adds_rows = is_new_text && both(is_table_row) && !next.iter().any(|line| line.text.contains("---"));
        let continues = adds_rows || both(|line| list_marker(line).is_some());
        let fence = closing_fence(previous);
        self.lines.extend(fence.into_iter().chain((!continues).then(|| Line::layout(""))));
    }

    fn title(&mut self, source: usize, level: usize) {
        let note = self.blocks.sources[source].clone();
        let text = match level {
            ..BOLD => format!("{} {}", "#".repeat(level), note.title()),
            BOLD => format!("**{}**", note.title()),
            _ => format!("{}:", note.title()),
        };
        self.push(Line::all(&text, Origin::Derived(note)), None, Owner::Source);
    }

    /// The plan's `text` was not written for a heading that code brought back, unless that section goes on after it.
    fn write(&mut self, text: &str, next: Option<Block>) {
        let is_unasked = |(level, label): &(usize, Label)| match label.owner {
            Owner::BroughtBack(own) => {
                *level < LEAD_IN && !next.is_some_and(|next| self.blocks.labels_over(next).any(|over| over == own))
            }
            Owner::Note | Owner::Source => false,
        };
        if self.outline.over(text).iter().any(is_unasked) {
            self.outline = Outline::default();
            self.push(vec![Line::layout("---")], None, Owner::Note);
        }
        let lines = Line::all(text.trim_matches(['\n', '\r']), Origin::New);
        if let Some((at, _)) = heading_lines(&join(&lines)).pop().filter(|_| self.blocks.context.version >= 3) {
            self.stand_in = Some(lines[at].text.clone());
        }
        self.push(lines, None, Owner::Note);
    }

    /// Places `block`, or the `excerpt` of it, after the labels and the stamp that it needs.
    fn keep(&mut self, block: Block, excerpt: Option<Vec<Line>>, stamp: Option<&String>) {
        let whole = excerpt.is_none().then_some(block);
        let lines = excerpt.unwrap_or_else(|| self.blocks.lines(block));
        let text = join(&lines);
        let text = text.trim_end();
        self.stand_in.take_if(|_| heading(text).is_some());
        let missing = self.missing_labels(block, text);
        let is_heading = |label: &&Block| outline::level(self.blocks.text(**label)) != Some(LEAD_IN);
        let (headings, lead_in) = missing.split_at(missing.iter().take_while(is_heading).count());
        headings.iter().for_each(|label| self.bring_back(*label));
        if let Some(stamp) = stamp.filter(|stamp| self.stamp.as_ref() != Some(*stamp))
            && outline::level(text).is_none_or(|level| level >= BOLD)
        {
            self.stamp = Some(stamp.clone());
            if !is_stamp(text) {
                self.push(vec![Line::layout(stamp)], None, Owner::Note);
            }
        }
        lead_in.iter().for_each(|label| self.bring_back(*label));
        let is_on_top = self.lines.is_empty() && self.blocks.is_title(block);
        self.push(lines, whole, if is_on_top { Owner::Note } else { Owner::Source });
    }

    /// The labels of `block` that have to be said before its `text`. Where none of them ends a label that was written
    /// for other text, its source's title does so first.
    fn missing_labels(&mut self, block: Block, text: &str) -> Vec<Block> {
        let mut wanted = self.labels_that_apply(block, text);
        if let Some(own) = &self.stand_in {
            let headings: Vec<Block> =
                wanted.extract_if(.., |label| heading(self.blocks.text(*label)).is_some()).collect();
            headings.into_iter().for_each(|label| self.blocks.rehead(label, own));
        }
        let over = self.outline.over(text);
        let is_said = |own: &Block| over.iter().any(|(_, label)| label.key == key(self.blocks.text(*own)));
        let first_missing = wanted.iter().position(|own| !is_said(own)).unwrap_or(wanted.len());
        let Some(level) = self.level_of_stranger(block, text) else { return wanted.split_off(first_missing) };
        match wanted.iter().rposition(|own| outline::level(self.blocks.text(*own)) <= Some(level)) {
            Some(closing) => wanted.split_off(closing.min(first_missing)),
            None => {
                self.title(block.source, level);
                wanted
            }
        }
    }

    /// The labels over `block` in its source, outermost first. Left out are one that was overruled, and the title
    /// where the new note has a name of its own for this text.
    fn labels_that_apply(&self, block: Block, text: &str) -> Vec<Block> {
        let blocks = &*self.blocks;
        let is_plans_heading =
            |(level, label): &(usize, Label)| label.owner == Owner::Note && (2..BOLD).contains(level);
        let is_named_anew = blocks.sources.len() == 1
            || blocks.is_index(block.source)
            || blocks.sources[block.source].path == self.target
            || self.outline.over(text).iter().any(is_plans_heading);
        let is_needless = |label: Block| blocks.is_overruled(label) || (is_named_anew && blocks.is_title(label));
        blocks.labels_over(block).filter(|label| !is_needless(*label)).collect()
    }

    /// The level of the outermost label that `block` would come under although it was written for other text.
    fn level_of_stranger(&self, block: Block, text: &str) -> Option<usize> {
        let title = letters(&self.blocks.sources[block.source].title());
        for (level, label) in self.outline.over(text) {
            // Whatever heading is over the plan's own was put there by the plan.
            let is_plans = label.owner == Owner::Note || (self.stand_in.is_some() && *level < BOLD);
            let is_own =
                label.key == title || self.blocks.labels_over(block).any(|own| key(self.blocks.text(own)) == label.key);
            if !is_plans && !is_own {
                return Some(*level);
            }
        }
        None
    }

    fn bring_back(&mut self, label: Block) {
        let (text, owner) = (self.blocks.text(label), Owner::BroughtBack(label));
        if last_sentence(text).len() < text.trim().len() {
            let (note, lines) = (self.blocks.sources[label.source].clone(), self.blocks.span(label, label));
            return self.push(Line::all(last_sentence(text), Origin::Edited { note, lines }), None, owner);
        }
        self.blocks.bring_back(label);
        let mut lines = self.blocks.lines(label);
        // At the level of the plan's heading just before it, it would leave that one empty.
        if let Some(previous) = self.lines.last().filter(|line| matches!(line.origin, Origin::New))
            && let Some(((above, _), (level, words))) = heading(&previous.text).zip(heading(&lines[0].text))
            && level <= above
            && above < 6
        {
            lines[0].text = format!("{} {words}", "#".repeat(above + 1));
        }
        self.push(lines, Some(label), owner);
    }
}

/// A note has one title, on top. With more, every heading goes one level down, but for a title that the plan wrote.
fn with_one_title(mut lines: Vec<Line>) -> Vec<Line> {
    let headings = heading_lines(&join(&lines));
    let titles: Vec<usize> = headings.iter().filter(|(_, level)| *level == 1).map(|(at, _)| *at).collect();
    let top = lines.iter().position(|line| !line.is_blank());
    let from = match titles[..] {
        [] => return lines,
        [only] if Some(only) == top => return lines,
        [first, second, ..] if Some(first) == top && matches!(lines[first].origin, Origin::New) => second,
        [only] => only,
        _ => 0,
    };
    for (at, _) in headings.into_iter().filter(|(at, level)| *at >= from && *level < 6) {
        lines[at].text.insert(0, '#');
    }
    lines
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
