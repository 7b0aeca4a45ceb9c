//! The fate of each block of an operation's sources. A block leaves only for a reason that holds.

mod drops;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::excerpt;
use super::layout::{Block, Piece};
use crate::meaning;
use crate::memory::stamp::is_stamp;
use crate::memory::{Lines, Memory, Note};
use crate::plan::{Mark, Part, Why};
use crate::rewrite::draft::Line;
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::rewrite::reasons::{PutBack, Refusal};
use crate::rewrite::rules::evidence::Subject;
use crate::rewrite::rules::invention::Vetter;
use crate::rewrite::rules::{Rules, loss};
use crate::text::markdown::heading;
use crate::text::outline;
pub use drops::Drops;

#[derive(Clone, PartialEq)]
pub enum Fate {
    Kept,
    /// Another source has its whole note word for word.
    Copy,
    /// What stays says the same.
    Repeat(Why),
    Overruled,
    PutBack(PutBack),
    /// With the reason why the plan's drop does not hold, if it drops it.
    Archived(Option<PutBack>),
    /// An earlier run's line of links to the archive, which is written anew.
    LinksToArchive,
}

pub const GATHERED: &str = "the links to the archive stand in one line at the end";

#[derive(Clone)]
pub struct Blocks<'a> {
    rules: &'a Rules<'a>,
    pub sources: &'a [Arc<Note>],
    /// A block that is not here has not been mentioned so far.
    pub fates: BTreeMap<Block, Fate>,
    pub changes: Vec<Change>,
    /// That of the drop which names each block.
    marks: BTreeMap<Block, Mark>,
    /// For each source and each of its blocks, the blocks that it stands under.
    labels: Vec<Vec<Vec<usize>>>,
    /// For each source, its blocks that are stamps.
    stamps: Vec<Vec<usize>>,
    /// The pairs of sources, either way round, that have one body and different subjects.
    lookalikes: BTreeSet<(usize, usize)>,
}

impl<'a> Blocks<'a> {
    pub fn new(rules: &'a Rules<'a>, sources: &'a [Arc<Note>]) -> Self {
        let all = |note: &Note| 0..note.blocks().len();
        let labels = sources.iter().map(|note| outline::labels(all(note).map(|at| note.block(at)))).collect();
        let stamps = sources.iter().map(|note| all(note).filter(|at| is_stamp(note.block(*at))).collect()).collect();
        Self {
            rules,
            sources,
            fates: BTreeMap::new(),
            changes: Vec::new(),
            marks: BTreeMap::new(),
            labels,
            stamps,
            lookalikes: lookalikes(rules, sources),
        }
    }

    /// The sources that have the body of `source`, but another subject.
    pub fn lookalikes_of(&self, source: usize) -> impl Iterator<Item = usize> {
        self.lookalikes.range((source, 0)..(source + 1, 0)).map(|(_, other)| *other)
    }

    pub fn of_source(&self, source: usize) -> impl ExactSizeIterator<Item = Block> + use<> {
        (0..self.sources[source].blocks().len()).map(move |at| Block { source, at })
    }

    pub fn unmentioned(&self) -> Vec<Block> {
        let all = (0..self.sources.len()).flat_map(|source| self.of_source(source));
        all.filter(|block| !self.fates.contains_key(block)).collect()
    }

    pub fn with_fate(&self, test: impl Fn(&Fate) -> bool) -> BTreeSet<Block> {
        self.fates.iter().filter(|(_, fate)| test(fate)).map(|(block, _)| *block).collect()
    }

    pub fn is_kept(&self, block: Block) -> bool {
        self.fates.get(&block) == Some(&Fate::Kept)
    }

    pub fn text(&self, block: Block) -> &'a str {
        self.sources[block.source].block(block.at)
    }

    pub fn text_of<'p>(&self, piece: &'p Piece) -> &'p str
    where
        'a: 'p,
    {
        match piece {
            Piece::Block(block) => self.text(*block),
            Piece::Excerpt { text, .. } | Piece::Title { text, .. } | Piece::Text(text) => text,
        }
    }

    pub fn before(&self) -> &'a Memory {
        self.rules.context.before
    }

    /// The headings and the lead-in that a block stands under in its source, outermost first.
    pub fn labels_over(&self, block: Block) -> impl Iterator<Item = Block> {
        self.labels[block.source][block.at].iter().map(move |at| Block { at: *at, ..block })
    }

    pub fn stamp_over(&self, block: Block) -> Option<Block> {
        let stamps = &self.stamps[block.source];
        stamps[..stamps.partition_point(|at| *at <= block.at)].last().map(|at| Block { at: *at, ..block })
    }

    /// Whether the rest of its source stands under this block.
    pub fn is_only_top_heading(&self, block: Block) -> bool {
        self.labels[block.source].last().is_some_and(|over| over.contains(&block.at))
    }

    /// A label with all the text under it.
    pub fn section(&self, label: Block) -> String {
        let below = self.of_source(label.source).skip(label.at + 1);
        let under = below.take_while(|block| self.labels_over(*block).any(|over| over == label));
        [label].into_iter().chain(under).flat_map(|block| [self.text(block), "\n"]).collect()
    }

    /// The words of a block that is a heading.
    pub fn heading(&self, block: Block) -> Option<&'a str> {
        heading(self.text(block).lines().next()?).map(|(_, text)| text)
    }

    /// The block that a line of a draft was copied from.
    pub fn of_line(&self, line: &Line) -> Option<Block> {
        let (note, number) = line.from.as_ref()?;
        let source = self.sources.iter().position(|source| source.path == note.path)?;
        Some(Block { source, at: note.blocks_in(&(*number..=*number)).next()? })
    }

    /// `first` and `last` are of one source.
    pub fn quote(&self, first: Block, last: Block) -> Quote {
        let note = &self.sources[first.source];
        Quote::new(note, &(*note.blocks()[first.at].start()..=*note.blocks()[last.at].end()))
    }

    /// The source that `span` names, and its lines.
    fn locate(&self, span: &str) -> Result<(usize, Lines), Refusal> {
        let (note, lines) = self.rules.context.span(span)?;
        let source = self.sources.iter().position(|source| source.path == note.path);
        Ok((source.ok_or_else(|| Refusal::ForeignSpan(span.into()))?, lines))
    }

    /// Vets the new text of `body`, and keeps each block that it points at, the first time that it does.
    pub fn keep(&mut self, body: &[Part], vetter: &mut Vetter) -> Result<Vec<Piece>, Refusal> {
        let mut pieces = Vec::new();
        for part in body {
            if !part.text.trim().is_empty() {
                let text = self.rules.context.unmask(&part.text, self.sources)?;
                self.changes.extend(vetter.vet_item(&text, part.mark)?);
                let evidence = self.rules.evidence.against(Subject::Passage(&text), &part.evidence).unwrap_or_default();
                self.changes
                    .push(Change::new(Effect::Added, "new text").to(&text).citing(evidence).numbered(part.mark.item));
                pieces.push(Piece::Text(text));
            }
            if !part.keep.is_empty() {
                let (source, lines) = self.locate(&part.keep)?;
                if let Some(text) = self.excerpt(part, source, &lines)? {
                    let note = &self.sources[source];
                    let opening = text.trim_start_matches("**").lines().next().unwrap_or("").trim_end_matches("**");
                    let span = note.blocks_in(&lines);
                    let at = span.clone().find(|at| note.block(*at).contains(opening)).unwrap_or(span.start);
                    pieces.push(Piece::Excerpt { block: Block { source, at }, text });
                    continue;
                }
                for block in self.sources[source].blocks_in(&lines).map(|at| Block { source, at }) {
                    if self.fates.insert(block, Fate::Kept).is_none() {
                        pieces.push(Piece::Block(block));
                    }
                }
            }
        }
        Ok(pieces)
    }

    /// `None` if `part` keeps whole blocks, as it also does when its words are not found.
    fn excerpt(&mut self, part: &Part, source: usize, lines: &Lines) -> Result<Option<String>, Refusal> {
        let note = &self.sources[source];
        let blocks = &note.blocks()[note.blocks_in(lines)];
        let (Some(first), Some(last)) = (blocks.first(), blocks.last()) else { return Ok(None) };
        if part.from.is_empty() && part.to.is_empty() {
            return Ok(None);
        }
        let unmask = |words: &str| self.rules.context.unmask(words, self.sources);
        let whole = note.lines(&(*first.start()..=*last.end()));
        let excerpt = excerpt::cut(whole, &unmask(&part.from)?, &unmask(&part.to)?);
        if excerpt.is_none() {
            let reason = format!("`from` and `to` are not in {}, so all of it is kept", part.keep);
            self.changes.push(Change::new(Effect::Discarded, reason).to(format!("{} … {}", part.from, part.to)));
        }
        Ok(excerpt.filter(|excerpt| excerpt.trim() != whole.trim() && !excerpt.trim().is_empty()))
    }

    /// Records what became of the blocks that were not simply kept. `live` is the text of the new notes.
    pub fn record(&mut self, live: &str) {
        let repeats = self.runs(|fate| matches!(fate, Fate::Repeat(_)));
        for (old, fate, item) in
            repeats.into_iter().chain(self.runs(|fate| !matches!(fate, Fate::Repeat(_) | Fate::Kept)))
        {
            let can_override =
                item.is_some() && matches!(&fate, Fate::PutBack(why) | Fate::Archived(Some(why)) if why.is_heuristic());
            let change = match fate {
                Fate::Repeat(why) => Change {
                    unmatched: loss::unmatched(&old.text, live),
                    ..Change::new(Effect::Dropped, format!("dropped as {why}"))
                },
                Fate::PutBack(why) => Change::new(Effect::PutBack, why.to_string()),
                Fate::Archived(doubt) => {
                    let reason = doubt.map_or("archived".into(), |why| format!("archived: {why}"));
                    Change { unmatched: loss::rules_gone(&old.text, live), ..Change::new(Effect::Archived, reason) }
                }
                Fate::LinksToArchive => Change::new(Effect::Relinked, GATHERED),
                Fate::Kept | Fate::Copy | Fate::Overruled => continue,
            };
            self.changes.push(Change { item, can_override, ..change.of(old) });
        }
    }

    /// Each run of neighbouring blocks that share a fate, quoted, and its item if one drop names all of it.
    fn runs(&self, test: impl Fn(&Fate) -> bool) -> Vec<(Quote, Fate, Option<usize>)> {
        let blocks: Vec<(&Block, &Fate)> = self.fates.iter().filter(|(_, fate)| test(fate)).collect();
        let runs = blocks.chunk_by(|(a, fate), (b, same)| a.next() == **b && fate == same);
        let item_of = |block: &Block| self.marks.get(block).and_then(|mark| mark.item);
        let quoted = |run: &[(&Block, &Fate)]| {
            let item = item_of(run[0].0).filter(|item| run.iter().all(|(block, _)| item_of(block) == Some(*item)));
            (self.quote(*run[0].0, *run[run.len() - 1].0), run[0].1.clone(), item)
        };
        runs.map(quoted).collect()
    }
}

fn lookalikes(rules: &Rules, sources: &[Arc<Note>]) -> BTreeSet<(usize, usize)> {
    let mut by_wording: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    sources.iter().enumerate().for_each(|(at, note)| by_wording.entry(note.wording()).or_default().push(at));
    let subject = |at: usize| (at, meaning::Subject::of(&sources[at], rules.context.entries_of(&sources[at].path)));
    let mut pairs = BTreeSet::new();
    for group in by_wording.into_values().filter(|group| group.len() > 1) {
        let subjects: Vec<_> = group.into_iter().map(subject).collect();
        for (one, own) in &subjects {
            pairs.extend(
                subjects.iter().filter(|(_, theirs)| own.differs_from(theirs)).map(|(other, _)| (*one, *other)),
            );
        }
    }
    pairs
}
