//! The blocks that a plan drops, and those of them that are put back.

use std::collections::{BTreeMap, BTreeSet};

use super::{Block, Blocks, Fate};
use crate::facts::{Fact, Known};
use crate::meaning::contradictions;
use crate::plan::{self, Why};
use crate::rewrite::outcome::{Change, Effect};
use crate::rewrite::reasons::{PutBack, Refusal, on_your_word};
use crate::rewrite::rules::evidence::Subject;

/// The drop that names each block.
pub type Drops<'p> = BTreeMap<Block, &'p plan::Drop>;

impl Blocks<'_> {
    /// A block is dropped only if drops cover all of it, and nothing keeps it. The strictest drop decides.
    /// The same words on another subject are no repeat.
    pub fn named_by<'p>(&self, drops: &'p [plan::Drop]) -> Result<Drops<'p>, Refusal> {
        let (mut named, mut covered) = (Drops::new(), BTreeSet::new());
        for drop in drops {
            if let Why::Unknown(why) = &drop.why {
                return Err(Refusal::UnknownWhy(why.clone()));
            }
            let (source, lines) = self.locate(&drop.span)?;
            for block in self.sources[source].blocks_in(&lines).map(|at| Block { source, at }) {
                let is_stricter = |other: &&plan::Drop| !other.mark.is_rejected && drop.why != Why::Superseded;
                if drop.mark.is_rejected || named.get(&block).is_none_or(is_stricter) {
                    named.insert(block, drop);
                }
            }
            covered.extend(lines.map(|line| (source, line)));
        }
        named.retain(|block, drop| {
            if drop.why != Why::Superseded && self.lookalikes_of(block.source).next().is_some() {
                return false;
            }
            let note = &self.sources[block.source];
            let is_covered = |line: usize| covered.contains(&(block.source, line)) || note.line(line).trim().is_empty();
            !self.is_kept(*block) && note.blocks()[block.at].clone().all(is_covered)
        });
        Ok(named)
    }

    /// A `superseded` block is overruled by its evidence, or put back. A repeat is taken at its word for now.
    pub fn drop(&mut self, mut drops: Drops) {
        self.marks.extend(drops.iter().map(|(block, drop)| (*block, drop.mark)));
        let rejected = drops.extract_if(.., |_, drop| drop.mark.is_rejected);
        self.fates.extend(rejected.map(|(block, _)| (block, Fate::PutBack(PutBack::Rejected))));
        let (superseded, repeats): (Vec<_>, Vec<_>) =
            drops.into_iter().partition(|(_, drop)| drop.why == Why::Superseded);
        self.fates.extend(repeats.into_iter().map(|(block, drop)| (block, Fate::Repeat(drop.why.clone()))));
        for run in superseded.chunk_by(|(a, by), (b, also_by)| std::ptr::eq(*by, *also_by) && a.next() == *b) {
            let ((first, drop), (last, _)) = (run[0], run[run.len() - 1]);
            let old = self.quote(first, last);
            let fate = match self.rules.evidence.against(Subject::Passage(&old.text), &drop.evidence) {
                Ok(evidence) => {
                    let change = Change::new(Effect::Overruled, "dropped as superseded").numbered(drop.mark.item);
                    self.changes.push(change.of(old).citing(evidence));
                    Fate::Overruled
                }
                Err(why) if drop.mark.is_vouched => {
                    self.changes
                        .push(Change::new(Effect::Overruled, on_your_word(&why)).numbered(drop.mark.item).of(old));
                    Fate::Overruled
                }
                Err(why) => Fate::PutBack(PutBack::NotOverruled(why)),
            };
            self.fates.extend(run.iter().map(|(block, _)| (*block, fate.clone())));
        }
    }

    /// Those that are still to be checked, since the user has not vouched for them.
    pub fn repeats(&self) -> Vec<(Block, Why)> {
        let repeat = |(block, fate): (&Block, &Fate)| match fate {
            Fate::Repeat(why) if !self.marks.get(block).is_some_and(|mark| mark.is_vouched) => {
                Some((*block, why.clone()))
            }
            _ => None,
        };
        self.fates.iter().filter_map(repeat).collect()
    }

    /// The repeats that the text which is `left` contradicts.
    pub fn contradicted(&self, left: &str) -> BTreeMap<Block, PutBack> {
        let repeats = self.repeats();
        let texts: Vec<&str> = repeats.iter().map(|(block, _)| self.text(*block)).collect();
        let lines_with_gap = |text: &str| text.matches('\n').count() + 2;
        let by_line: Vec<&(Block, Why)> =
            repeats.iter().zip(&texts).flat_map(|(repeat, text)| vec![repeat; lines_with_gap(text)]).collect();
        let mut found = BTreeMap::new();
        for contradiction in contradictions(&texts.join("\n\n"), left) {
            if let Some((block, why)) = by_line.get(contradiction.line - 1) {
                found.entry(*block).or_insert(PutBack::Contradicted { why: why.clone(), how: contradiction.message });
            }
        }
        found
    }

    /// The repeats that hold an exact fact which is not `known`.
    pub fn unique(&self, mut known: Known) -> BTreeMap<Block, PutBack> {
        let mut found = BTreeMap::new();
        for (block, why) in self.repeats() {
            let text = self.text(block);
            let missing = known.lacks(&self.rules.context.before.prose(&self.sources[block.source].path, text));
            if !missing.is_empty() {
                known.add(text);
                found.insert(block, PutBack::Unique { why, facts: missing.iter().map(Fact::quoted).collect() });
            }
        }
        found
    }

    /// False if there is none.
    pub fn put_back(&mut self, blocks: BTreeMap<Block, PutBack>) -> bool {
        let has_any = !blocks.is_empty();
        self.fates.extend(blocks.into_iter().map(|(block, why)| (block, Fate::PutBack(why))));
        has_any
    }
}
