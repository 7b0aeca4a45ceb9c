//! Wherever a plan puts a block, it stands under its own headings and under no other, and shows its own age.

use std::collections::BTreeSet;

use super::blocks::{Blocks, Fate};
use super::layout::{Block, Piece};
use super::stamp;
use crate::meaning::is_rule;
use crate::rewrite::reasons::PutBack;
use crate::text::fold;
use crate::text::markdown::{block_starts, heading};
use crate::text::outline::{self, BOLD, LEAD_IN, Outline};
use crate::text::sentences::sentences;
use crate::text::terms::{coverage, terms};

/// New text with this share of its words in a section is that section, condensed.
const CONDENSED: f32 = 0.6;

/// A label in the new note.
struct Label {
    text: String,
    /// `None` if the plan wrote it, or it is the title on top: such a label is meant for whatever follows.
    source: Option<usize>,
    /// The block of its source that it repeats, if the plan did not ask for it.
    brought_back: Option<Block>,
}

struct Placer<'b, 'a> {
    blocks: &'b mut Blocks<'a>,
    target: &'b str,
    outline: Outline<Label>,
    placed: Vec<Piece>,
    /// The stamp that is in force, if the note needs stamps.
    stamp: Option<String>,
}

/// `pieces` for the note `target`, with the labels and stamps that they need between them.
pub fn keep(blocks: &mut Blocks, pieces: &[Piece], target: &str) -> Vec<Piece> {
    let stamp = stamp::are_needed(blocks, pieces).then(String::new);
    let mut placer = Placer { blocks, target, outline: Outline::default(), placed: Vec::new(), stamp };
    for piece in pieces {
        match (piece, piece.origin()) {
            (_, Some(block)) => placer.open_labels(block, piece),
            (Piece::Text(text), _) => placer.close_strangers(text),
            _ => {}
        }
        placer.place(piece.clone(), None);
    }
    placer.placed
}

fn words(text: &str) -> BTreeSet<String> {
    fold(text).split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

impl Placer<'_, '_> {
    fn place(&mut self, piece: Piece, brought_back: Option<Block>) {
        let text = self.blocks.text_of(&piece);
        let is_on_top = self.placed.is_empty() && piece.block().is_some_and(|block| self.is_title(block));
        let source = piece.source().filter(|_| !is_on_top);
        let starts = if piece.block().is_some() { vec![0] } else { block_starts(text).0 };
        for (start, end) in starts.iter().zip(starts.iter().skip(1).chain([&text.len()])) {
            let block = &text[*start..*end];
            self.outline.pass(block, Label { text: block.trim().to_owned(), source, brought_back });
        }
        if let Some(stamp) = self.stamp.as_mut().filter(|_| stamp::is_stamp(text)) {
            text.clone_into(stamp);
        }
        self.placed.push(piece);
    }

    /// A title names its note, as the name in the frontmatter does. Unless it is a rule, it limits nothing.
    fn is_title(&self, block: Block) -> bool {
        let text = self.blocks.text(block);
        block.at == 0 && outline::level(text) == Some(1) && self.blocks.is_only_top_heading(block) && !is_rule(text)
    }

    /// The labels that `block` needs over it.
    fn wanted(&self, block: Block, text: &str) -> Vec<Block> {
        let is_named_anew = self.blocks.sources.len() == 1
            || self.blocks.sources[block.source].path == self.target
            || self.outline.over(text).iter().any(|(level, label)| label.source.is_none() && (2..BOLD).contains(level));
        let is_wanted = |label: &Block| {
            self.blocks.fates.get(label) != Some(&Fate::Overruled) && !(is_named_anew && self.is_title(*label))
        };
        self.blocks.labels_over(block).filter(is_wanted).collect()
    }

    fn open_labels(&mut self, block: Block, piece: &Piece) {
        let text = self.blocks.text_of(piece).to_owned();
        let is_heading = |label: &Block| outline::level(self.blocks.text(*label)) != Some(LEAD_IN);
        let (headings, lead_in): (Vec<Block>, Vec<Block>) = self.wanted(block, &text).into_iter().partition(is_heading);
        let first_missing = headings.iter().position(|own| !self.is_open(*own, &text)).unwrap_or(headings.len());
        let has_stranger = self.stranger(block, &text).is_some();
        let missing = if has_stranger { self.after_stranger(block, &text, &headings) } else { first_missing };
        let missing = &headings[missing.min(first_missing)..];

        let next = missing.first().or(lead_in.first()).map_or(text.as_str(), |own| self.blocks.text(*own));
        if let Some(level) = self.stranger(block, next) {
            self.place(Piece::title(block.source, &self.blocks.sources[block.source], level), None);
        }
        missing.iter().for_each(|own| self.bring_back(*own));
        self.show_age(block, &text);
        for own in lead_in {
            if !self.is_open(own, &text) {
                self.bring_back(own);
            }
        }
    }

    /// Whether the labels over `text` say all that `own` does.
    fn is_open(&self, own: Block, text: &str) -> bool {
        let own = words(last_sentence(self.blocks.text(own)));
        self.outline.over(text).iter().any(|(_, label)| own.is_subset(&words(&label.text)))
    }

    /// The level of the outermost label over `text` that was written for other text than `block`.
    fn stranger(&self, block: Block, text: &str) -> Option<usize> {
        let own = self.blocks.labels_over(block).map(|label| self.blocks.text(label));
        let mut own: Vec<BTreeSet<String>> =
            own.flat_map(|label| [words(label), words(last_sentence(label))]).collect();
        own.push(words(&self.blocks.sources[block.source].title()));
        let is_stranger = |(_, label): &&(usize, Label)| label.source.is_some() && !own.contains(&words(&label.text));
        self.outline.over(text).iter().find(is_stranger).map(|(level, _)| *level)
    }

    /// The first of its own `headings` that has to be said again once the stranger is closed.
    fn after_stranger(&self, block: Block, text: &str, headings: &[Block]) -> usize {
        let stranger = self.stranger(block, text);
        let level = |own: &Block| outline::level(self.blocks.text(*own));
        let closing = headings.iter().rposition(|own| level(own) <= stranger);
        if stranger == Some(LEAD_IN) { closing.unwrap_or(headings.len()) } else { closing.unwrap_or(0) }
    }

    fn bring_back(&mut self, label: Block) {
        let text = self.blocks.text(label);
        let shortened = Some(last_sentence(text)).filter(|sentence| sentence.len() < text.trim().len());
        if shortened.is_none() && !self.blocks.is_kept(label) {
            self.blocks.fates.insert(label, Fate::PutBack(PutBack::HeadsItsText));
        }
        let changed = shortened.map(str::to_owned).or_else(|| self.nested(text));
        self.place(changed.map_or(Piece::Block(label), |text| Piece::Excerpt { block: label, text }), Some(label));
    }

    /// The heading `own` one level deeper than the plan's heading just before it, which it would else leave empty.
    fn nested(&self, own: &str) -> Option<String> {
        let Some(Piece::Text(previous)) = self.placed.last() else { return None };
        let ((above, _), (level, words)) = (heading(previous.trim().lines().last()?)?, heading(own)?);
        (level <= above && above < 6).then(|| format!("{} {words}", "#".repeat(above + 1)))
    }

    fn show_age(&mut self, block: Block, text: &str) {
        let Some(current) = &self.stamp else { return };
        let own = stamp::of(self.blocks, block);
        if own != *current && !stamp::is_stamp(text) && outline::level(text).is_none_or(|level| level >= BOLD) {
            self.place(Piece::Text(own), None);
        }
    }

    /// The plan's own `text` was not written for a heading that code brought back, unless it condenses that section.
    fn close_strangers(&mut self, text: &str) {
        let over = self.outline.over(text);
        let is_unasked = |(level, label): &(usize, Label)| {
            let is_its_section = |own: Block| coverage(&terms(text), &terms(&self.blocks.section(own))) >= CONDENSED;
            *level < LEAD_IN && label.brought_back.is_some_and(|own| !is_its_section(own))
        };
        if over.iter().any(is_unasked) {
            self.outline = Outline::default();
            self.placed.push(Piece::Text("---".into()));
        }
    }
}

/// Of a paragraph that leads in to a list, only the end is a label.
fn last_sentence(label: &str) -> &str {
    let last = sentences(label).pop().filter(|_| outline::level(label) == Some(LEAD_IN));
    let sentence = last.map_or(label, |range| &label[range.start..]).trim();
    let is_whole = sentence.matches("**").count().is_multiple_of(2) && sentence.matches('`').count().is_multiple_of(2);
    if is_whole { sentence } else { label.trim() }
}
