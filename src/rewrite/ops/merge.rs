//! The `merge` operation: the plan points at blocks, code copies them, and whatever the plan forgets is put back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::blocks::{Blocks, Drops, Fate, GATHERED};
use super::layout::{self, Block, Piece};
use super::proposal::Proposal;
use super::{edit, header, scope};
use crate::facts::Known;
use crate::memory::{Memory, Note};
use crate::plan::{Merge, Part};
use crate::rewrite::archive;
use crate::rewrite::draft::{Draft, Line, join};
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::rewrite::reasons::{PutBack, Refusal};
use crate::rewrite::rules::Rules;
use crate::rewrite::rules::invention::Vetter;
use crate::rewrite::rules::subjects::joined_descriptions;

/// The same merge with none of the model's words or cuts.
pub fn of_whole_notes(merge: &Merge) -> Merge {
    Merge { target: merge.target.clone(), ..Merge::default() }
}

pub fn propose(rules: &Rules, merge: &Merge, sources: Vec<Arc<Note>>, cited: &[&String]) -> Result<Proposal, Refusal> {
    let context = rules.context;
    let target = rules.paths.target(&merge.target, &sources)?;
    layout::ensure_labels_agree(&sources)?;
    let has_words = merge.body.iter().any(|part| !part.text.trim().is_empty())
        || !merge.edits.is_empty()
        || !merge.description.is_empty();
    let mut vetter = Vetter::new(context, if has_words { &sources } else { &[] }, &target).citing(cited)?;

    let mut blocks = Blocks::new(rules, &sources);
    let (pieces, copies) = arrange(&mut blocks, merge, &mut vetter)?;
    let body = settle(rules, &mut blocks, &pieces, merge, &mut vetter)?;
    let is_disputed = blocks
        .fates
        .values()
        .any(|fate| matches!(fate, Fate::PutBack(PutBack::NotOverruled(_) | PutBack::Contradicted { .. })));
    let mut changes = blocks.changes;

    let description = vetter.wording("description", &merge.description, &mut changes);
    let description = description.filter(|new| !is_the_only_description(new, &sources));
    let joined = joined_descriptions(&sources);
    let front = header::build(context, &sources, &target, description.as_ref().unwrap_or(&joined), &sources);
    let lead = sources.iter().find(|note| note.path == target).unwrap_or(&sources[0]);
    let mut draft = Draft {
        body,
        sources: sources.iter().map(|note| note.path.clone()).collect(),
        is_rebuilt: true,
        ..Draft::new(target, lead.encoding.clone(), front)
    };
    if let Some(description) = description {
        header::retire_descriptions(context, &mut draft, &sources, &description, &mut changes);
    }

    // Each copy is one change, and it loses nothing.
    let is_harmless =
        |change: &&Change| matches!(change.effect, Effect::PutBack | Effect::Discarded | Effect::Relinked);
    let is_lossless = changes.iter().filter(is_harmless).count() + copies == changes.len();
    let is_safe = is_lossless && !is_disputed;
    if is_lossless
        && matches!(&sources[..], [only] if only.path == draft.path && only.wording() == draft.note().wording())
    {
        return Err(vetter.nothing_left());
    }
    changes.extend(gather_archive_links(context.before, &mut draft));
    let gone = sources.iter().filter(|note| note.path != draft.path);
    let moves = gone.map(|note| (note.path.clone(), draft.path.clone())).collect();
    Ok(Proposal { drafts: vec![draft], moves, is_safe, changes, ..Proposal::on(sources) })
}

/// The sources' lines of links to the archive become one, at the end.
fn gather_archive_links(before: &Memory, draft: &mut Draft) -> Vec<Change> {
    let quote = |line: &Line| {
        let (note, number) = line.from.as_ref()?;
        archive::linked_by(before, &note.path, &line.text).map(|_| Quote::new(note, &(*number..=*number)))
    };
    let old: Vec<Quote> = draft.body.iter().filter_map(quote).collect();
    archive::link_from(draft, before, &[]);
    old.into_iter().map(|old| Change::new(Effect::Relinked, GATHERED).of(old)).collect()
}

fn is_the_only_description(new: &str, sources: &[Arc<Note>]) -> bool {
    let old: BTreeSet<&str> = sources.iter().map(|note| note.description()).filter(|old| !old.is_empty()).collect();
    old == BTreeSet::from([new])
}

/// Gives every block the fate that the plan asks for. Returns what is kept, and how many sources are mere copies.
fn arrange(blocks: &mut Blocks, merge: &Merge, vetter: &mut Vetter) -> Result<(Vec<Piece>, usize), Refusal> {
    // With no archive for the rest of a block, a merge keeps it whole.
    let body: Vec<Part> =
        merge.body.iter().map(|part| Part { from: String::new(), to: String::new(), ..part.clone() }).collect();
    let mut pieces = blocks.keep(&body, vetter)?;
    let mut drops = blocks.named_by(&merge.drops)?;
    let copies = copies(blocks, merge, &drops);
    drops.retain(|block, _| !copies.contains(&block.source));
    for &source in &copies {
        let all: Vec<Block> = blocks.of_source(source).collect();
        let copy = blocks.quote(all[0], all[all.len() - 1]);
        blocks.changes.push(Change::new(Effect::Dropped, "its body is word for word that of another source").of(copy));
        blocks.fates.extend(all.into_iter().map(|block| (block, Fate::Copy)));
    }
    let distinct: Vec<usize> = (0..blocks.sources.len()).filter(|source| !copies.contains(source)).collect();
    if drops.is_empty() && keeps_only_whole_notes(blocks, &pieces, &distinct) {
        pieces = join_whole(blocks, &pieces, distinct);
    }
    blocks.drop(drops);
    blocks.put_back(blocks.unmentioned().into_iter().map(|block| (block, PutBack::Unmentioned)).collect());
    Ok((pieces, copies.len()))
}

/// Sources that are not needed, since another source brings their whole body unchanged.
fn copies(blocks: &Blocks, merge: &Merge, drops: &Drops) -> Vec<usize> {
    let is_kept_from = |source: usize| blocks.of_source(source).any(|block| blocks.is_kept(block));
    let is_cut = |source: usize| blocks.of_source(source).any(|block| drops.contains_key(&block));
    let names_only_notes =
        drops.is_empty() && merge.body.iter().all(|part| part.text.is_empty() && !part.keep.contains(':'));
    let mut order: Vec<usize> = (0..blocks.sources.len()).collect();
    order.sort_by_key(|source| (!is_kept_from(*source), is_cut(*source)));
    let (mut originals, mut copies) = (BTreeMap::<String, Vec<usize>>::new(), Vec::new());
    for source in order {
        let note = &blocks.sources[source];
        let alike = originals.entry(note.wording()).or_default();
        if alike.iter().any(|original| blocks.lookalikes_of(source).all(|other| other != *original)) {
            copies.extend(((names_only_notes || !is_kept_from(source)) && !note.blocks().is_empty()).then_some(source));
        } else if !is_cut(source) {
            alike.push(source);
        }
    }
    copies
}

fn keeps_only_whole_notes(blocks: &Blocks, pieces: &[Piece], sources: &[usize]) -> bool {
    let Some(order) = pieces.iter().map(Piece::block).collect::<Option<Vec<Block>>>() else { return false };
    let ends_its_note = |block: Block| block.at + 1 == blocks.of_source(block.source).len();
    let is_in_order =
        order.windows(2).all(|pair| pair[0].next() == pair[1] || (ends_its_note(pair[0]) && pair[1].at == 0));
    let is_all_or_nothing = |source: &usize| {
        let kept = blocks.of_source(*source).filter(|block| blocks.is_kept(*block)).count();
        kept == 0 || kept == blocks.of_source(*source).len()
    };
    is_in_order && sources.iter().all(is_all_or_nothing)
}

/// Whole bodies under their titles, those that `pieces` name first.
fn join_whole(blocks: &mut Blocks, pieces: &[Piece], mut sources: Vec<usize>) -> Vec<Piece> {
    sources.retain(|source| blocks.of_source(*source).len() > 0);
    let named_at = |source: usize| pieces.iter().filter_map(Piece::block).position(|block| block.source == source);
    sources.sort_by_key(|source| named_at(*source).unwrap_or(usize::MAX));
    let mut joined = Vec::new();
    for &source in &sources {
        joined.extend(layout::heading_for(blocks.sources, source).filter(|_| sources.len() > 1));
        for block in blocks.of_source(source) {
            blocks.fates.insert(block, Fate::Kept);
            joined.push(Piece::Block(block));
        }
    }
    joined
}

/// Lays out and edits the body, again after each block that turns out to be needed.
fn settle(
    rules: &Rules,
    blocks: &mut Blocks,
    pieces: &[Piece],
    merge: &Merge,
    vetter: &mut Vetter,
) -> Result<Vec<Line>, Refusal> {
    loop {
        let put_back = blocks.with_fate(|fate| matches!(fate, Fate::PutBack(why) if *why != PutBack::HeadsItsText));
        let placed = layout::put_back(blocks.sources, pieces, &put_back);
        let mut body = layout::lines(blocks.sources, &scope::keep(blocks, &placed, &vetter.place));
        let is_kept = |line: &Line| blocks.of_line(line).is_some_and(|block| blocks.is_kept(block));
        let edited = edit::apply(rules, &merge.edits, &mut body, blocks.sources, vetter, is_kept)?;
        if put_back_false_repeats(blocks, &body, &edited) {
            continue;
        }
        blocks.changes.extend(edited);
        if layout::is_shuffled(&body) {
            let reason = "its blocks are in a new order, which can change what they mean";
            blocks.changes.push(Change::new(Effect::Moved, reason));
        }
        blocks.record(&join(&body));
        return Ok(body);
    }
}

/// Puts back each repeat that `body` contradicts, or that holds an exact fact which it lacks. False if there is none.
fn put_back_false_repeats(blocks: &mut Blocks, body: &[Line], edited: &[Change]) -> bool {
    if blocks.repeats().is_empty() {
        return false;
    }
    let left = join(body);
    let mut known = Known::of(&left);
    let overruled: Vec<_> = Change::overruled(&blocks.changes).chain(Change::overruled(edited)).collect();
    overruled.iter().for_each(|old| known.add(&old.text));
    let mut contradicted = blocks.contradicted(&left);
    if !overruled.is_empty() && !contradicted.is_empty() {
        // A repeat of what was overruled is meant to differ. Any other differs from that text too.
        let with_old = overruled.iter().fold(left.clone(), |text, old| text + "\n\n" + &old.text);
        let still = blocks.contradicted(&with_old);
        contradicted.retain(|block, _| still.contains_key(block));
    }
    let has_contradicted = blocks.put_back(contradicted);
    blocks.put_back(blocks.unique(known)) || has_contradicted
}
