//! The `merge` operation: the plan points at blocks, and code copies them. A block leaves only for a reason that holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::draft::{Draft, Line, join};
use super::evidence::Subject;
use super::guard::{Guard, Proposal, Refusal};
use super::invention::Sources;
use super::layout::{self, Block, Piece};
use super::{Change, Effect, Quote, edit, header, salvage};
use crate::facts::Known;
use crate::memory::{Lines, Note};
use crate::plan::{self, Operation};
use crate::text::some_of;
use crate::verify::contradictions;

#[derive(Clone, Copy, PartialEq)]
pub enum Why {
    Repeat,
    Superseded,
}

impl Why {
    pub fn parse(why: &str) -> Result<Self, Refusal> {
        match why {
            "duplicate" | "reworded" => Ok(Self::Repeat),
            "superseded" => Ok(Self::Superseded),
            _ => Err(format!("`why` is `{why}`, not duplicate, reworded or superseded")),
        }
    }
}

struct Merge<'a> {
    guard: &'a Guard<'a>,
    operation: &'a Operation,
    notes: &'a [Arc<Note>],
    changes: Vec<Change>,
}

pub fn propose(guard: &Guard, operation: &Operation, notes: &[Arc<Note>]) -> Result<Proposal, Refusal> {
    let target = guard.target(&operation.target, notes)?;
    if let Some(label) = layout::clashing_label(notes) {
        return Err(format!("two sources define `[{label}]` differently, so one's references would reach the other's"));
    }
    let whole_bodies = Operation::default();
    let operation = if guard.options.safe_only { &whole_bodies } else { operation };
    let has_words = operation.body.iter().any(|part| !part.text.trim().is_empty());
    let is_wordless = !has_words && operation.edits.is_empty() && operation.description.is_empty();
    let mut sources = Sources::new(guard, if is_wordless { &[] } else { notes }, &target).citing(operation)?;
    let mut merge = Merge { guard, operation, notes, changes: Vec::new() };
    let body = merge.body(&mut sources)?;
    let mut changes = merge.changes;

    let is_old = |new: &String| {
        notes.iter().any(|note| note.description() == new)
            && notes.iter().all(|note| note.description().is_empty() || note.description() == new)
    };
    let description = sources.wording("description", &operation.description, &mut changes).filter(|new| !is_old(new));
    let front =
        header::merged(guard, notes, &target, description.as_ref().unwrap_or(&header::joined_descriptions(notes)));
    let lead = notes.iter().find(|note| note.path == target).unwrap_or(&notes[0]);
    let mut draft = Draft { path: target, encoding: lead.encoding.clone(), front, body, merged: true };
    if let Some(description) = description {
        header::retire_descriptions(guard, &mut draft, notes, &description, &mut changes);
    }
    let is_harmless = |change: &Change| {
        matches!(change.effect, Effect::PutBack | Effect::Discarded | Effect::Relinked) || change.reason == IDENTICAL
    };
    let is_safe = changes.iter().all(is_harmless);
    if is_safe && notes.len() == 1 && notes[0].path == draft.path && draft.note().wording() == notes[0].wording() {
        return Err("it changes nothing".into());
    }
    Ok(Proposal { draft: Some(draft), heir: None, is_safe, changes })
}

const SAYS_OTHERWISE: &str = "the merged note says otherwise";
const IDENTICAL: &str = "its body is word for word that of another source";

impl Merge<'_> {
    fn body(&mut self, sources: &mut Sources) -> Result<Vec<Line>, Refusal> {
        let (mut pieces, mut kept) = self.parts(sources)?;
        let mut drops = self.drops(&kept)?;
        let copies = self.copies(&kept, &drops);
        drops.retain(|block, _| !copies.contains(&block.0));
        let blocks = |source: usize| (0..self.notes[source].blocks().len()).map(move |block| (source, block));
        let distinct = || (0..self.notes.len()).filter(|source| !copies.contains(source));

        // With no words and no cuts of its own, a merge joins whole bodies under their titles.
        let order: Vec<Block> = pieces
            .iter()
            .filter_map(|piece| if let Piece::Block(block) = piece { Some(*block) } else { None })
            .collect();
        let in_order = order.windows(2).all(|pair| {
            pair[1] == (pair[0].0, pair[0].1 + 1) || (pair[1].1 == 0 && pair[0].1 + 1 == blocks(pair[0].0).len())
        });
        let is_whole = distinct().all(|source| {
            blocks(source).all(|block| kept.contains(&block)) || !blocks(source).any(|block| kept.contains(&block))
        });
        if order.len() == pieces.len() && drops.is_empty() && in_order && is_whole {
            let mut sources: Vec<usize> = distinct().filter(|source| blocks(*source).len() > 0).collect();
            sources.sort_by_key(|source| order.iter().position(|block| block.0 == *source).unwrap_or(usize::MAX));
            let heading = |source: usize| layout::heading_for(&self.notes[source]).filter(|_| sources.len() > 1);
            pieces = sources
                .iter()
                .flat_map(|source| heading(*source).into_iter().chain(blocks(*source).map(Piece::Block)))
                .collect();
            kept = sources.iter().flat_map(|source| blocks(*source)).collect();
        }

        let unaccounted =
            distinct().flat_map(blocks).filter(|block| !kept.contains(block) && !drops.contains_key(block));
        let mut back: BTreeMap<Block, String> =
            unaccounted.map(|block| (block, "the plan neither keeps nor drops it".into())).collect();
        self.overrule(&mut drops, &mut back);
        loop {
            let mut body =
                layout::lines(self.notes, &layout::put_back(self.notes, &pieces, &back.keys().copied().collect()));
            let is_kept = |line: &Line| self.block_of(line).is_some_and(|block| kept.contains(&block));
            let edited = edit::apply(self.guard, &self.operation.edits, &mut body, self.notes, sources, is_kept)?;
            if !self.put_back_unique(&body, &edited, &mut drops, &mut back) {
                self.changes.extend(edited);
                self.changes.extend(layout::is_shuffled(&body).then(|| {
                    Change::new(Effect::Moved, "its blocks are in a new order, which can change what they mean")
                }));
                self.record(&join(&body), &drops, back);
                return Ok(body);
            }
        }
    }

    /// The source that `span` names, and its lines.
    fn own(&self, span: &str) -> Result<(usize, Lines), Refusal> {
        let (note, lines) = self.guard.span(span)?;
        let source = self.notes.iter().position(|source| source.path == note.path);
        Ok((source.ok_or_else(|| format!("{span} is not in one of its own sources"))?, lines))
    }

    fn block_of(&self, line: &Line) -> Option<Block> {
        let (note, number) = line.from.as_ref()?;
        Some((
            self.notes.iter().position(|source| source.path == note.path)?,
            note.blocks_in(&(*number..=*number)).next()?,
        ))
    }

    fn quote(&self, (source, first): Block, last: usize) -> Quote {
        let blocks = self.notes[source].blocks();
        Quote::new(&self.notes[source], &(*blocks[first].start()..=*blocks[last].end()))
    }

    fn parts(&mut self, sources: &mut Sources) -> Result<(Vec<Piece>, BTreeSet<Block>), Refusal> {
        let (mut pieces, mut kept) = (Vec::new(), BTreeSet::new());
        for part in &self.operation.body {
            if !part.text.trim().is_empty() {
                let text = self.guard.unmask(&part.text, self.notes)?;
                self.changes.extend(sources.vet(&text)?);
                let evidence = self.guard.evidence.against(Subject::Passage(&text), &part.evidence).unwrap_or_default();
                self.changes.push(Change::new(Effect::Added, "new text").to(&text).citing(evidence));
                pieces.push(Piece::Text(text));
            }
            if !part.keep.is_empty() {
                let (source, lines) = self.own(&part.keep)?;
                let blocks = self.notes[source].blocks_in(&lines).map(|block| (source, block));
                pieces.extend(blocks.filter(|block| kept.insert(*block)).map(Piece::Block));
            }
        }
        Ok((pieces, kept))
    }

    /// A block is dropped only if drops cover all of it, and nothing keeps it. The strictest drop decides.
    fn drops<'p>(&self, kept: &BTreeSet<Block>) -> Result<BTreeMap<Block, &'p plan::Drop>, Refusal>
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
    fn copies(&mut self, kept: &BTreeSet<Block>, drops: &BTreeMap<Block, &plan::Drop>) -> BTreeSet<usize> {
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
    fn overrule(&mut self, drops: &mut BTreeMap<Block, &plan::Drop>, back: &mut BTreeMap<Block, String>) {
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
    fn put_back_unique(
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
            let texts: Vec<&str> = drops
                .keys()
                .map(|(source, block)| self.notes[*source].lines(&self.notes[*source].blocks()[*block]))
                .collect();
            let owners: Vec<Block> = drops
                .keys()
                .zip(&texts)
                .flat_map(|(block, text)| std::iter::repeat_n(*block, text.matches('\n').count() + 2))
                .collect();
            for (block, how) in contradictions(&texts.join("\n\n"), &join(body))
                .into_iter()
                .filter_map(|(line, how)| Some((*owners.get(line - 1)?, how)))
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
            let text = note.lines(&note.blocks()[block]);
            let missing: Vec<String> = known
                .lacks(&self.guard.before.prose(&note.path, text))
                .iter()
                .map(|fact| format!("`{}`", fact.text))
                .collect();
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

    fn record(&mut self, body: &str, drops: &BTreeMap<Block, &plan::Drop>, back: BTreeMap<Block, String>) {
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
