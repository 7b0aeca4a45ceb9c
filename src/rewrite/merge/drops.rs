//! The blocks that a merge leaves out. A block leaves only for a reason that holds; else it is put back.

use std::collections::{BTreeMap, BTreeSet};

use super::{Merge, Why};
use crate::facts::{Fact, Known};
use crate::meaning::contradictions;
use crate::plan;
use crate::rewrite::draft::{Line, join};
use crate::rewrite::evidence::Subject;
use crate::rewrite::guard::Refusal;
use crate::rewrite::layout::Block;
use crate::rewrite::{Change, Effect, salvage};
use crate::text::markdown::heading;
use crate::text::some_of;
use crate::text::terms::terms;

const SAYS_OTHERWISE: &str = "the merged note says otherwise";
pub const IDENTICAL: &str = "its body is word for word that of another source";

impl Merge<'_> {
    /// A block is dropped only if drops cover all of it, and nothing keeps it. The strictest drop decides.
    pub(super) fn drops<'p>(&self, kept: &BTreeSet<Block>) -> Result<BTreeMap<Block, &'p plan::Drop>, Refusal>
    where
        Self: 'p,
    {
        let (mut named, mut covered) = (BTreeMap::new(), BTreeSet::new());
        for drop in &self.operation.drops {
            let why = Why::parse(&drop.why)?;
            let (source, lines) = self.own(&drop.span)?;
            for block in self.notes[source].blocks_in(&lines) {
                if why == Why::Repeat || !named.contains_key(&(source, block)) {
                    named.insert((source, block), drop);
                }
            }
            covered.extend(lines.map(|line| (source, line)));
        }
        named.retain(|&(source, block), _| {
            let note = &self.notes[source];
            let is_covered = |line: usize| covered.contains(&(source, line)) || note.line(line).trim().is_empty();
            !kept.contains(&(source, block)) && note.blocks()[block].clone().all(is_covered)
        });
        Ok(named)
    }

    /// Sources of which nothing is kept, and whose whole body another source brings unchanged.
    pub(super) fn copies(&mut self, kept: &BTreeSet<Block>, drops: &BTreeMap<Block, &plan::Drop>) -> BTreeSet<usize> {
        let keeps = |source: usize| kept.range((source, 0)..(source + 1, 0)).next().is_some();
        let cuts = |source: usize| drops.range((source, 0)..(source + 1, 0)).next().is_some();
        let mut originals: BTreeMap<String, usize> = BTreeMap::new();
        let mut order: Vec<usize> = (0..self.notes.len()).collect();
        order.sort_by_key(|source| (!keeps(*source), cuts(*source)));
        let mut copies = BTreeSet::new();
        let only_keeps = self.operation.body.iter().all(|part| part.text.is_empty()) && drops.is_empty();
        for source in order {
            let note = &self.notes[source];
            let is_spare =
                !keeps(source) || (only_keeps && self.operation.body.iter().all(|part| !part.keep.contains(':')));
            match originals.get(&note.wording()) {
                Some(_) if is_spare && !note.blocks().is_empty() => {
                    copies.insert(source);
                    self.changes.push(
                        Change::new(Effect::Dropped, IDENTICAL).of(self.quote((source, 0), note.blocks().len() - 1)),
                    );
                }
                None if !cuts(source) => _ = originals.insert(note.wording(), source),
                _ => {}
            }
        }
        copies
    }

    /// Settles the `superseded` drops: each is overruled by its evidence, or put back.
    pub(super) fn overrule(&mut self, drops: &mut BTreeMap<Block, &plan::Drop>, back: &mut BTreeMap<Block, String>) {
        let superseded: Vec<(Block, &plan::Drop)> =
            drops.extract_if(.., |_, drop| Why::parse(&drop.why) == Ok(Why::Superseded)).collect();
        for run in superseded.chunk_by(|a, b| std::ptr::eq(a.1, b.1) && a.0.1 + 1 == b.0.1) {
            let old = self.quote(run[0].0, run[run.len() - 1].0.1);
            match self.guard.evidence.against(Subject::Passage(&old.text), &run[0].1.evidence) {
                Ok(evidence) => {
                    self.changes.push(Change::new(Effect::Overruled, "dropped as superseded").of(old).citing(evidence))
                }
                Err(why) => back
                    .extend(run.iter().map(|(block, _)| (*block, format!("it is dropped as superseded, but {why}")))),
            }
        }
    }

    /// Puts back each repeat that `body` contradicts, or that holds an exact fact which it lacks. False if there is none.
    pub(super) fn put_back_unique(
        &self,
        body: &[Line],
        edited: &[Change],
        drops: &mut BTreeMap<Block, &plan::Drop>,
        back: &mut BTreeMap<Block, String>,
    ) -> bool {
        if drops.is_empty() {
            return false;
        }
        let mut known = Known::of(&join(body));
        let overruled = self.changes.iter().chain(edited).filter(|change| change.effect == Effect::Overruled);
        overruled.flat_map(|change| &change.old).for_each(|old| known.add(&old.text));
        let count = drops.len();
        // What an edit or the evidence overruled is meant to differ.
        if !self.changes.iter().chain(edited).any(|change| change.effect == Effect::Overruled)
            && back.values().all(|why| !why.contains(SAYS_OTHERWISE))
        {
            let texts: Vec<&str> = drops.keys().map(|(source, block)| self.notes[*source].block(*block)).collect();
            let owners: Vec<Block> = drops
                .keys()
                .zip(&texts)
                .flat_map(|(block, text)| std::iter::repeat_n(*block, text.matches('\n').count() + 2))
                .collect();
            for (block, how) in contradictions(&texts.join("\n\n"), &join(body))
                .into_iter()
                .filter_map(|finding| Some((*owners.get(finding.line - 1)?, finding.message)))
            {
                back.extend(
                    drops
                        .remove(&block)
                        .map(|drop| (block, format!("it is dropped as {}, but {SAYS_OTHERWISE}: {how}", drop.why))),
                );
            }
        }
        drops.retain(|&(source, block), drop| {
            let note = &self.notes[source];
            let text = note.block(block);
            let missing: Vec<String> =
                known.lacks(&self.guard.before.prose(&note.path, text)).iter().map(Fact::quoted).collect();
            if !missing.is_empty() {
                known.add(text);
                back.insert(
                    (source, block),
                    format!("it is dropped as {}, but only it says {}", drop.why, some_of(&missing, 3)),
                );
            }
            missing.is_empty()
        });
        drops.len() < count
    }

    /// Puts back each heading whose text would else stand under a heading on another subject. False if there is none.
    pub(super) fn put_back_headings(
        &self,
        body: &[Line],
        drops: &mut BTreeMap<Block, &plan::Drop>,
        back: &mut BTreeMap<Block, String>,
    ) -> bool {
        let is_heading = |line: &&Line| {
            heading(&line.text).is_some() && self.block_of(line).is_none_or(|block| self.heading_of(block).is_some())
        };
        let misleads = |&(source, block): &Block| {
            let own = terms(self.heading_of((source, block))?);
            let under = (block + 1..self.notes[source].blocks().len())
                .take_while(|next| self.heading_of((source, *next)).is_none());
            let under = block + 1..block + 1 + under.count();
            let at = body.iter().position(|line| {
                self.block_of(line).is_some_and(|(of, block)| of == source && under.contains(&block))
            })?;
            // A heading that the plan wrote is meant for this text.
            let above = body[..at].iter().rfind(is_heading).filter(|above| above.from.is_some())?;
            own.is_disjoint(&terms(&above.text)).then(|| above.text.clone())
        };
        let found: Vec<(Block, String)> = drops.keys().filter_map(|block| Some((*block, misleads(block)?))).collect();
        for (block, above) in &found {
            drops.remove(block);
            back.insert(*block, format!("without it, its text would stand under “{above}”"));
        }
        !found.is_empty()
    }

    fn heading_of(&self, (source, block): Block) -> Option<&str> {
        let note = &self.notes[source];
        heading(note.line(*note.blocks()[block].start())).map(|(_, text)| text)
    }

    pub(super) fn record(&mut self, body: &str, drops: &BTreeMap<Block, &plan::Drop>, back: BTreeMap<Block, String>) {
        let dropped = drops.iter().map(|(block, drop)| (*block, Effect::Dropped, format!("dropped as {}", drop.why)));
        let all: Vec<(Block, Effect, String)> =
            dropped.chain(back.into_iter().map(|(block, why)| (block, Effect::PutBack, why))).collect();
        for run in all.chunk_by(|a, b| (a.0.0, a.0.1 + 1, &a.2) == (b.0.0, b.0.1, &b.2)) {
            let (first, effect, reason) = &run[0];
            let old = self.quote(*first, run[run.len() - 1].0.1);
            let unmatched = if *effect == Effect::Dropped { salvage::unmatched(&old.text, body) } else { Vec::new() };
            self.changes.push(Change { unmatched, ..Change::new(*effect, reason).of(old) });
        }
    }
}
