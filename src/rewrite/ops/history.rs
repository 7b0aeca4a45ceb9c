//! Writes what a reshape left out to the archive file of each source, and links the live notes to those files.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::blocks::{Blocks, Fate};
use super::header;
use super::layout::{self, Block, Piece};
use crate::facts::Known;
use crate::memory::Note;
use crate::rewrite::archive;
use crate::rewrite::context::Context;
use crate::rewrite::draft::{Draft, Line, join};
use crate::rewrite::outcome::Change;
use crate::rewrite::reasons::Refusal;

/// `members` says which sources each of the live `drafts` draws on. Returns the archive files that changed.
pub fn write(
    context: &Context,
    blocks: &Blocks,
    drafts: &mut [Draft],
    members: &[BTreeSet<usize>],
) -> Result<Vec<Draft>, Refusal> {
    let mut known = Known::of(&drafts.iter().map(Draft::text).collect::<Vec<_>>().join("\n"));
    Change::overruled(&blocks.changes).for_each(|old| known.add(&old.text));
    let mut archives = Vec::new();
    let mut files_of: Vec<Vec<Arc<Note>>> = Vec::new();
    for (source, note) in blocks.sources.iter().enumerate() {
        let lines = blocks
            .of_source(source)
            .filter_map(|block| archive::linked_by(context.before, &note.path, blocks.text(block)));
        let mut files: Vec<Arc<Note>> = lines.flatten().cloned().collect();
        let text = archived_text(context, blocks, source, &known);
        if !text.is_empty() {
            let parts = drafts.iter().zip(members).filter(|(_, own)| own.contains(&source));
            let live: Vec<&str> = parts.map(|(draft, _)| draft.path.as_str()).collect();
            let mut file = archive::open(context.before, context.protection, note)?;
            archive::add(&mut file, note, &live, text);
            files.push(Arc::new(file.note()));
            archives.push(file);
        }
        files_of.push(files);
    }
    for (draft, own) in drafts.iter_mut().zip(members) {
        let files: Vec<Arc<Note>> = own.iter().flat_map(|source| &files_of[*source]).cloned().collect();
        archive::link_from(draft, context.before, &files);
    }
    Ok(archives)
}

/// The archived blocks of a source under their headings, after its old description if that holds a fact of its own.
fn archived_text(context: &Context, blocks: &Blocks, source: usize, live: &Known) -> Vec<Line> {
    let note = &blocks.sources[source];
    let archived = blocks.of_source(source).filter(|block| matches!(blocks.fates.get(block), Some(Fate::Archived(_))));
    let archived: BTreeSet<Block> = archived.collect();
    let shown: BTreeSet<Block> = archived
        .iter()
        .flat_map(|block| blocks.labels_over(*block).chain(blocks.stamp_over(*block)))
        .chain(archived.clone())
        .collect();
    let pieces: Vec<Piece> = shown.into_iter().map(Piece::Block).collect();
    let body: Vec<Line> = layout::lines(blocks.sources, &pieces).into_iter().skip_while(Line::is_blank).collect();

    let in_body = Known::of(&join(&body));
    let labels = format!("{}\n\n{}", note.name().filter(|name| name.contains(' ')).unwrap_or(""), note.description());
    let says_more = live.lacks(&context.before.prose(&note.path, &labels)).iter().any(|fact| !in_body.has(fact));
    if says_more { [header::as_text(note), body].concat() } else { body }
}
