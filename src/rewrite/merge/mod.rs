//! The `merge` operation: the plan points at blocks, and code copies them.

mod drops;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::draft::{Draft, Line, join};
use super::evidence::Subject;
use super::guard::{Guard, Proposal, Refusal};
use super::invention::Sources;
use super::layout::{self, Block, Piece};
use super::{Change, Effect, Quote, edit, header};
use crate::memory::{Lines, Note};
use crate::plan::Operation;
use drops::IDENTICAL;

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
            if !self.put_back_unique(&body, &edited, &mut drops, &mut back)
                && !self.put_back_headings(&body, &mut drops, &mut back)
            {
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
}
