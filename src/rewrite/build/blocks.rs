//! The fate of each block of an operation's sources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{excerpt, text};
use crate::memory::stamp::is_stamp;
use crate::memory::{Lines, Note};
use crate::plan::{Drop, Part, Why, Word};
use crate::rewrite::archive;
use crate::rewrite::changeset::ChangeSet;
use crate::rewrite::context::{Context, needs_consent};
use crate::rewrite::draft::{Draft, Line};
use crate::rewrite::invention::Vetter;
use crate::rewrite::lower::Leftovers;
use crate::rewrite::outcome::{Change, Quote, Swap};
use crate::rewrite::reasons::{Effect, Reason, Refusal, Withheld};
use crate::text::markdown::heading;
use crate::text::outline;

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

/// A part of a new note's body.
#[derive(Clone)]
pub enum Piece {
    Block(Block),
    /// Sentences of the blocks from `first` to `last`, which are archived whole.
    Excerpt {
        first: Block,
        last: Block,
        text: String,
    },
    /// A heading over a whole source, made of its name.
    Title(usize),
    Text(String),
}

impl Piece {
    /// The block that it is, or starts in.
    pub fn block(&self) -> Option<Block> {
        match self {
            Self::Block(block) | Self::Excerpt { first: block, .. } => Some(*block),
            Self::Title(_) | Self::Text(_) => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    /// For the reason that this one of [`Blocks::causes`] gives.
    PutBack(usize),
    Dropped(usize),
}

/// The first of [`Blocks::causes`].
const LEFT_OUT: usize = 0;

/// Whether the text that a drop names stays live all the same, for this `cause`.
fn stays(cause: &Change) -> bool {
    matches!(cause.effect, Effect::PutBack | Effect::Withheld)
}

/// The index as earlier operations have left it, where it is a source.
struct IndexSource {
    source: usize,
    draft: Draft,
    /// For each of its old blocks, where the lines of it are in the draft's body.
    places: Vec<Vec<usize>>,
}

impl IndexSource {
    fn new(source: usize, old: &Note, draft: Draft) -> Self {
        let mut places = vec![Vec::new(); old.blocks().len()];
        for (at, line) in draft.body.iter().enumerate() {
            if let Some((_, lines)) = line.place().filter(|(note, _)| note.path == old.path) {
                old.blocks_in(&lines).for_each(|block| places[block].push(at));
            }
        }
        Self { source, draft, places }
    }
}

pub struct Blocks<'a> {
    pub context: &'a Context<'a>,
    pub sources: &'a [Arc<Note>],
    index: Option<IndexSource>,
    /// A block that is not here has not been mentioned.
    fates: BTreeMap<Block, Fate>,
    /// The first block of an excerpt has its text.
    excerpted: BTreeMap<Block, String>,
    /// Those that are kept without some sentences.
    shortened: BTreeSet<Block>,
    causes: Vec<Change>,
    /// About the plan's own words.
    written: Vec<Change>,
    /// For each source and each of its blocks, the blocks that it stands under.
    labels: Vec<Vec<Vec<usize>>>,
}

impl<'a> Blocks<'a> {
    pub fn new(context: &'a Context<'a>, set: &ChangeSet, sources: &'a [Arc<Note>]) -> Self {
        let index = sources.iter().position(|source| context.is_index(&source.path));
        Self {
            context,
            sources,
            index: index.map(|at| IndexSource::new(at, &sources[at], set.current(&sources[at]))),
            fates: BTreeMap::new(),
            excerpted: BTreeMap::new(),
            shortened: BTreeSet::new(),
            causes: vec![Change::new(Reason::LeftOut)],
            written: Vec::new(),
            labels: sources.iter().map(|note| note.labels()).collect(),
        }
    }

    pub fn is_index(&self, source: usize) -> bool {
        self.index.as_ref().is_some_and(|index| index.source == source)
    }

    fn of_source(&self, source: usize) -> impl Iterator<Item = Block> + use<> {
        (0..self.sources[source].blocks().len()).map(move |at| Block { source, at })
    }

    pub fn text(&self, block: Block) -> &'a str {
        self.sources[block.source].block(block.at)
    }

    /// `first` and `last` are of one source.
    pub fn span(&self, first: Block, last: Block) -> Lines {
        let blocks = self.sources[first.source].blocks();
        *blocks[first.at].start()..=*blocks[last.at].end()
    }

    /// The lines of a block. Those of the index come with the edits of earlier operations.
    pub fn lines(&self, block: Block) -> Vec<Line> {
        match self.index.as_ref().filter(|index| index.source == block.source && !index.places[block.at].is_empty()) {
            Some(index) => index.places[block.at].iter().map(|at| index.draft.body[*at].clone()).collect(),
            None => Line::copied(&self.sources[block.source], self.span(block, block)).collect(),
        }
    }

    /// The headings and the lead-in that a block stands under in its source, outermost first.
    pub fn labels_over(&self, block: Block) -> impl Iterator<Item = Block> {
        self.labels[block.source][block.at].iter().map(move |at| Block { at: *at, ..block })
    }

    /// Whether it is a heading of level 1 that all the rest of its source stands under.
    pub fn is_title(&self, block: Block) -> bool {
        let is_over_all = self.labels[block.source].last().is_some_and(|over| over.contains(&block.at));
        block.at == 0 && outline::level(self.text(block)) == Some(1) && is_over_all
    }

    fn is_live(&self, block: Block) -> bool {
        matches!(self.fates.get(&block), Some(Fate::Kept | Fate::PutBack(_)))
    }

    pub fn is_overruled(&self, block: Block) -> bool {
        matches!(self.fates.get(&block), Some(Fate::Dropped(cause)) if self.causes[*cause].effect == Effect::Overruled)
    }

    /// For a heading that stays live because the text under it does.
    pub fn bring_back(&mut self, label: Block) {
        self.fates.insert(label, Fate::Kept);
    }

    /// The source that `span` names, and its lines.
    fn locate(&self, span: &str) -> Result<(usize, Lines), Refusal> {
        let (note, lines) = self.context.span(span)?;
        let source = self.sources.iter().position(|source| source.path == note.path);
        Ok((source.ok_or_else(|| Refusal::ForeignSpan(span.into()))?, lines))
    }

    fn within(&self, source: usize, lines: &Lines) -> Vec<Block> {
        self.sources[source].blocks_in(lines).map(|at| Block { source, at }).collect()
    }

    fn is_history_line(&self, block: Block) -> bool {
        archive::history_in(self.context.before, &self.sources[block.source].path, self.text(block)).is_some()
    }

    /// Vets the new text of `body`, and keeps each block that it points at, the first time that it does.
    pub fn keep(&mut self, body: &[Part], target: &str, vetter: &mut Vetter) -> Result<Vec<Piece>, Refusal> {
        let mut pieces = Vec::new();
        for part in body {
            pieces.extend(
                text::write(self.context, part, target, self.sources, vetter, &mut self.written)?.map(Piece::Text),
            );
            if part.keep.is_empty() {
                continue;
            }
            let (source, lines) = self.locate(&part.keep)?;
            let blocks = self.within(source, &lines);
            if let Some(excerpt) = self.excerpt(part, &blocks)? {
                pieces.push(excerpt);
                continue;
            }
            for block in blocks {
                if !self.is_history_line(block) && self.fates.insert(block, Fate::Kept).is_none() {
                    pieces.push(Piece::Block(block));
                }
            }
        }
        Ok(pieces)
    }

    /// `None` if `part` keeps whole blocks, as it also does when its words are not found.
    fn excerpt(&mut self, part: &Part, blocks: &[Block]) -> Result<Option<Piece>, Refusal> {
        let is_partial = !part.from.is_empty() || !part.to.is_empty();
        let Some((&first, &last)) = blocks.first().zip(blocks.last()).filter(|_| is_partial) else { return Ok(None) };
        let (note, span) = (&self.sources[first.source], self.span(first, last));
        let whole = note.lines(&span);
        let (from, to) = (self.context.unmask(&part.from, self.sources)?, self.context.unmask(&part.to, self.sources)?);
        let Some((range, text)) = excerpt::cut(whole, &from, &to) else {
            let words = format!("{} … {}", part.from, part.to);
            self.written.push(Change::new(Reason::NoExcerpt(part.keep.clone())).to(words));
            return Ok(None);
        };
        if text.trim() == whole.trim() || text.trim().is_empty() {
            return Ok(None);
        }
        let line_at = |offset: usize| span.start() + whole[..offset].matches('\n').count();
        let touched = self.within(first.source, &(line_at(range.start)..=line_at(range.end)));
        for (block, at) in touched.iter().zip(0..) {
            self.excerpted.entry(*block).or_default().extend([text.as_str(), "\n"].into_iter().filter(|_| at == 0));
        }
        Ok(touched.first().zip(touched.last()).map(|(&first, &last)| Piece::Excerpt { first, last, text }))
    }

    fn because(&mut self, cause: Change) -> usize {
        self.causes.push(cause);
        self.causes.len() - 1
    }

    /// A block is dropped only if drops cover all of it, and nothing keeps it. A rejected drop comes before one that
    /// says `superseded`, and that before any other.
    pub fn drop(&mut self, drops: &[Drop], leftovers: Leftovers) -> Result<(), Refusal> {
        let mut located = Vec::new();
        for drop in drops.iter().filter(|drop| !drop.is_partial()) {
            located.push((drop, self.locate(&drop.span)?));
        }
        located.sort_by_key(|(drop, _)| (!drop.mark.is_rejected(), drop.why != Why::Superseded));
        let covered: BTreeSet<(usize, usize)> =
            located.iter().flat_map(|(_, (source, lines))| lines.clone().map(|line| (*source, line))).collect();
        for (drop, (source, lines)) in located {
            let note = &self.sources[source];
            let fate = self.fate(self.judge(drop, note, leftovers, false)?);
            for block in self.within(source, &lines) {
                let is_covered = |line: usize| covered.contains(&(source, line)) || note.line(line).trim().is_empty();
                if self.span(block, block).all(is_covered) {
                    self.fates.entry(block).or_insert(fate);
                }
            }
        }
        Ok(())
    }

    /// Takes the sentences that partial drops name out of the `parts`. A user's rule loses some only on evidence.
    pub fn drop_sentences(
        &mut self,
        drops: &[Drop],
        parts: &mut [Vec<Piece>],
        leftovers: Leftovers,
    ) -> Result<(), Refusal> {
        for drop in drops.iter().filter(|drop| drop.is_partial()) {
            let (source, lines) = self.locate(&drop.span)?;
            let (blocks, note) = (self.within(source, &lines), &self.sources[source]);
            let (from, to) =
                (self.context.unmask(&drop.from, self.sources)?, self.context.unmask(&drop.to, self.sources)?);
            let found = parts.iter_mut().flatten().find_map(|piece| {
                let first = piece.block().filter(|block| blocks.contains(block))?;
                let (last, text) = match &*piece {
                    Piece::Excerpt { last, text, .. } => (*last, text.as_str()),
                    _ => (first, self.text(first)),
                };
                let (gone, rest) = excerpt::without(text, &from, &to)?;
                Some((piece, first, last, gone, rest))
            });
            let Some((piece, first, last, gone, rest)) = found else {
                self.label_sentences(drop, &blocks, (&from, &to), leftovers)?;
                continue;
            };
            let cause = self.judge(drop, note, leftovers, false)?;
            let is_rule = self.rule(source) == Some(first) && cause.effect == Effect::Archived;
            let change = if is_rule { Change::new(Reason::Rule).numbered(drop.mark.item) } else { cause };
            if !stays(&change) {
                *piece = Piece::Excerpt { first, last, text: rest.clone() };
                self.shortened.insert(first);
            }
            let words = Some(Swap { old: gone, new: String::new() });
            self.written.push(Change { words, ..change.of(Quote::new(note, &self.span(first, last))).to(rest) });
        }
        parts
            .iter_mut()
            .for_each(|pieces| pieces.retain(|piece| !matches!(piece, Piece::Excerpt { text, .. } if text.is_empty())));
        Ok(())
    }

    /// Sentences that no part has go to the archive anyway, so a drop of them only says why.
    fn label_sentences(
        &mut self,
        drop: &Drop,
        blocks: &[Block],
        (from, to): (&str, &str),
        leftovers: Leftovers,
    ) -> Result<(), Refusal> {
        let found = blocks
            .iter()
            .filter(|block| self.is_leaving(**block))
            .find_map(|block| Some((*block, excerpt::without(self.text(*block), from, to)?)));
        let Some((block, (gone, rest))) = found else {
            let unused = Change::new(Reason::NoExcerpt(drop.span.clone())).to(format!("{} … {}", drop.from, drop.to));
            self.written.push(unused.numbered(drop.mark.item));
            return Ok(());
        };
        let note = &self.sources[block.source];
        let cause = self.judge(drop, note, leftovers, false)?;
        if !stays(&cause) {
            let change = cause.of(Quote::new(note, &self.span(block, block))).to(rest);
            self.written.push(Change { words: Some(Swap { old: gone, new: String::new() }), ..change });
        }
        Ok(())
    }

    /// For a heading that is not brought back, since the plan's `own` stands in its place.
    pub fn rehead(&mut self, label: Block, own: &str) {
        if !self.is_live(label) {
            let cause = self.because(Change::new(Reason::Reheaded).to(own));
            self.fates.insert(label, Fate::Dropped(cause));
        }
    }

    /// For an operation that makes no note, and that waits as a whole if it needs the user's word.
    pub fn drop_whole(&mut self, drops: &[Drop]) -> Result<(), Refusal> {
        for drop in drops {
            let (source, lines) = self.locate(&drop.span)?;
            let fate = self.fate(self.judge(drop, &self.sources[source], Leftovers::Archived, true)?);
            self.fates.extend(self.within(source, &lines).into_iter().map(|block| (block, fate)));
        }
        Ok(())
    }

    fn judge(&self, drop: &Drop, note: &Note, leftovers: Leftovers, is_whole: bool) -> Result<Change, Refusal> {
        let evidence = self.context.evidence(&drop.evidence);
        let quotes = evidence.clone().unwrap_or_default();
        let consent = needs_consent(note, &quotes).filter(|_| !is_whole && !drop.mark.has_consent());
        let reason = match (&drop.why, evidence, consent) {
            (Why::Unknown(why), ..) => return Err(Refusal::UnknownWhy(why.clone())),
            _ if drop.mark.word == Word::Rejected => Reason::DropRejected,
            _ if drop.mark.word == Word::RejectedBefore => Reason::Withheld(Withheld::RejectedBefore),
            (Why::Cold, ..) => Reason::LeftOut,
            (Why::Duplicate | Why::Reworded, ..) => Reason::Repeat(drop.why.clone()),
            (Why::Superseded, _, Some(why)) => Reason::Withheld(why),
            (Why::Superseded, Ok(_), None) => Reason::Superseded,
            (Why::Superseded, Err(why), None) if drop.mark.has_consent() => Reason::OnYourWord(why),
            (Why::Superseded, Err(why), None) if leftovers == Leftovers::PutBack => Reason::NotOverruled(why),
            (Why::Superseded, Err(why), None) => Reason::OnlyArchived(why),
        };
        Ok(Change::new(reason).citing(quotes).numbered(drop.mark.item))
    }

    fn fate(&mut self, cause: Change) -> Fate {
        if stays(&cause) { Fate::PutBack(self.because(cause)) } else { Fate::Dropped(self.because(cause)) }
    }

    /// Adds what must stay live to `parts`, which are for the notes at `paths`. Then no sentence stands twice in them.
    pub fn put_back(&mut self, parts: &mut [Vec<Piece>], paths: &[String], leftovers: Leftovers) {
        for source in 0..self.sources.len() {
            if self.is_index(source) {
                continue;
            }
            if leftovers == Leftovers::PutBack {
                self.keep_unmentioned(source, parts.iter().any(|pieces| !pieces.is_empty()));
            }
            self.keep_rule(source, leftovers);
            self.place_back(source, parts, paths);
        }
        let mut seen: BTreeMap<Block, Vec<String>> = BTreeMap::new();
        for pieces in parts {
            pieces.retain(|piece| {
                let Piece::Excerpt { first, last, text } = piece else { return true };
                let is_whole = first == last && self.is_live(*first);
                let earlier = seen.entry(*first).or_default();
                let is_repeat = earlier.iter().any(|earlier| earlier.contains(text));
                earlier.push(text.clone());
                !is_whole && !is_repeat
            });
        }
    }

    /// A merge loses only what it drops, and a body that an earlier source has word for word.
    fn keep_unmentioned(&mut self, source: usize, has_body: bool) {
        let note = &self.sources[source];
        let is_mentioned = |source: usize| self.of_source(source).any(|block| self.fates.contains_key(&block));
        let is_whole =
            |other: usize| self.of_source(other).all(|at| !matches!(self.fates.get(&at), Some(Fate::Dropped(_))));
        let twin = (0..source).find(|other| is_whole(*other) && self.sources[*other].wording() == note.wording());
        let fate = match twin.filter(|_| !is_mentioned(source)).map(|other| &self.sources[other]) {
            Some(twin) => {
                let evidence = vec![Quote::new(twin, &twin.body_lines())];
                Fate::Dropped(self.because(Change::new(Reason::SecondCopy).citing(evidence)))
            }
            None if has_body => Fate::PutBack(self.because(Change::new(Reason::Unmentioned))),
            None => Fate::Kept,
        };
        for block in self.of_source(source) {
            if !self.is_history_line(block) {
                self.fates.entry(block).or_insert(fate);
            }
        }
    }

    fn is_text(&self, block: Block) -> bool {
        heading(self.text(block)).is_none() && !is_stamp(self.text(block))
    }

    /// The first block of a `user` or `feedback` note that is no heading.
    fn rule(&self, source: usize) -> Option<Block> {
        self.of_source(source).find(|block| self.is_text(*block)).filter(|_| self.sources[source].is_personal())
    }

    /// A rule stays live, and whole, unless evidence overrules it, or a merge cites where it is said again.
    fn keep_rule(&mut self, source: usize, leftovers: Leftovers) {
        let Some(rule) = self.rule(source) else { return };
        // A merge that drops all of the note waits for the user as a whole.
        let is_all_dropped = !self.of_source(source).any(|block| self.is_text(block) && self.is_live(block));
        let is_cited =
            matches!(self.fates.get(&rule), Some(Fate::Dropped(at)) if !self.causes[*at].evidence.is_empty());
        let may_go = self.is_overruled(rule) || (leftovers == Leftovers::PutBack && (is_cited || is_all_dropped));
        if !may_go && !self.is_live(rule) {
            let cause = self.because(Change::new(Reason::Rule));
            self.fates.insert(rule, Fate::PutBack(cause));
        }
    }

    /// Finds a place in `parts` for each live block of `source` that has none.
    fn place_back(&self, source: usize, parts: &mut [Vec<Piece>], paths: &[String]) {
        let whole = parts.iter().flatten().filter(|piece| matches!(piece, Piece::Block(_)));
        let placed: BTreeSet<Block> = whole.filter_map(Piece::block).collect();
        let homeless: Vec<Block> =
            self.of_source(source).filter(|at| self.is_live(*at) && !placed.contains(at)).collect();
        if homeless.is_empty() {
            return;
        }
        let own = parts.iter().flatten().filter_map(Piece::block).filter(|block| block.source == source);
        let anchors: BTreeSet<Block> = own.collect();
        if anchors.is_empty() {
            let own = paths.iter().position(|path| *path == self.sources[source].path);
            self.place_together(homeless, &mut parts[own.unwrap_or(0)], own.is_some());
        } else {
            place_beside(homeless, &anchors, parts);
        }
    }

    /// For a source of which the plan placed nothing. A user's rule opens its own note. Other `blocks` go to the end of
    /// `pieces`, under a title if they would else read as another source's.
    fn place_together(&self, blocks: Vec<Block>, pieces: &mut Vec<Piece>, is_its_note: bool) {
        let (source, is_only_source) = (blocks[0].source, self.sources.len() == 1);
        if self.sources[source].is_personal() && (is_only_source || (is_its_note && !pieces.is_empty())) {
            let has_title =
                matches!(pieces.first(), Some(Piece::Text(text)) if heading(text).is_some() && !text.contains('\n'));
            let top = usize::from(has_title);
            pieces.splice(top..top, blocks.into_iter().map(Piece::Block));
            return;
        }
        let is_all_that_stays =
            self.fates.iter().all(|(block, fate)| block.source == source || matches!(fate, Fate::Dropped(_)));
        let is_named = is_only_source
            || outline::level(self.text(blocks[0])) == Some(1)
            || (is_all_that_stays && (is_its_note || self.has_only_twins()));
        if !is_named {
            pieces.push(Piece::Title(source));
        }
        pieces.extend(blocks.into_iter().map(Piece::Block));
    }

    fn has_only_twins(&self) -> bool {
        self.sources.iter().all(|source| source.wording() == self.sources[0].wording())
    }

    /// A block that the plan does not mention is left out, unless it is of the index, or code writes it anew.
    fn fate_of(&self, block: Block) -> Fate {
        let stays =
            || self.is_history_line(block) || (self.is_index(block.source) && !self.excerpted.contains_key(&block));
        self.fates.get(&block).copied().unwrap_or_else(|| if stays() { Fate::Kept } else { Fate::Dropped(LEFT_OUT) })
    }

    fn is_leaving(&self, block: Block) -> bool {
        matches!(self.fate_of(block), Fate::Dropped(_))
    }

    /// The new text, and each run of blocks that was not simply kept.
    pub fn changes(&self) -> Vec<Change> {
        let all = (0..self.sources.len()).flat_map(|source| self.of_source(source));
        let cause = |block: Block| match self.fate_of(block) {
            Fate::Kept => None,
            Fate::PutBack(cause) | Fate::Dropped(cause) => Some((block, cause)),
        };
        let told: Vec<(Block, usize)> = all.filter_map(cause).collect();
        let mut changes = self.written.clone();
        for run in told.chunk_by(|(a, cause), (b, same)| a.next() == *b && cause == same) {
            let ((first, cause), (last, _)) = (run[0], run[run.len() - 1]);
            let mut change = self.causes[cause].clone();
            let kept: String = self.excerpted.range(first..=last).map(|(_, text)| text.as_str()).collect();
            if change.effect == Effect::Archived && !kept.is_empty() {
                change.new = Some(kept);
            }
            changes.push(change.of(Quote::new(&self.sources[first.source], &self.span(first, last))));
        }
        changes
    }

    /// The sources of which some text is left out.
    pub fn sources_that_lose(&self) -> Vec<&'a Arc<Note>> {
        let is_lost =
            |block: Block| self.shortened.contains(&block) || (self.is_leaving(block) && !self.is_title(block));
        (0..self.sources.len())
            .filter(|source| self.of_source(*source).any(is_lost))
            .map(|at| &self.sources[at])
            .collect()
    }

    /// The index without what was kept or dropped. A heading or lead-in goes only with the last block under it.
    pub fn rest_of_index(&self) -> Option<Draft> {
        let IndexSource { source, draft: index, .. } = self.index.as_ref()?;
        let note = &self.sources[*source];
        let block_of = |line: &Line| self.within(*source, &line.place()?.1).first().copied();
        let is_taken = |block: &Block| match self.fates.get(block) {
            Some(fate) => !matches!(fate, Fate::PutBack(_)),
            None => self.excerpted.contains_key(block),
        };
        let present: BTreeSet<Block> = index.body.iter().filter_map(block_of).collect();
        let mut gone: BTreeSet<Block> = present.iter().copied().filter(is_taken).collect();
        gone.extend(gone.clone().into_iter().flat_map(|block| self.labels_over(block)));
        let needed: Vec<Block> = present.difference(&gone).flat_map(|block| self.labels_over(*block)).collect();
        needed.iter().for_each(|label| _ = gone.remove(label));
        gone.retain(|block| !self.is_title(*block));
        let mut rest = index.clone();
        rest.remove_lines(|line| {
            block_of(line).is_some_and(|block| gone.contains(&block)) && line.is_from(&note.path, &note.body_lines())
        });
        Some(rest)
    }
}

/// Puts each of `blocks` after the nearest of the `anchors` above it in its source, or else before the first.
fn place_beside(blocks: Vec<Block>, anchors: &BTreeSet<Block>, parts: &mut [Vec<Piece>]) {
    let mut beside: BTreeMap<Block, Vec<Block>> = BTreeMap::new();
    for block in blocks {
        if let Some(anchor) = anchors.range(..=block).next_back().or(anchors.first()) {
            beside.entry(*anchor).or_default().push(block);
        }
    }
    for pieces in parts {
        for piece in std::mem::take(pieces) {
            let anchor = piece.block();
            let group = anchor.and_then(|anchor| beside.remove(&anchor)).unwrap_or_default();
            let (earlier, later) = group.split_at(group.partition_point(|block| Some(*block) < anchor));
            pieces.extend(earlier.iter().copied().map(Piece::Block));
            pieces.push(piece);
            pieces.extend(later.iter().copied().map(Piece::Block));
        }
    }
}
