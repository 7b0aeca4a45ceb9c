//! What the plan's index says of each note of the new folder, with invented wording taken out.

mod unmade;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::doubts::Doubts;
use super::entries::outside::Outside;
use crate::memory::{INDEX, Memory, Note};
use crate::plan::{Edit, Listing, Plan};
use crate::rewrite::archive;
use crate::rewrite::links::Relinker;
use crate::rewrite::outcome::{Change, Effect};
use crate::rewrite::rules::invention::Vetter;

#[derive(Default)]
pub struct Listed {
    pub position: usize,
    /// The entry of the plan that its words come from.
    pub item: Option<usize>,
    pub section: Option<String>,
    pub title: Option<String>,
    pub hook: Option<String>,
}

/// By note, or by the destination of a line that leads out of the folder.
pub type Listings = BTreeMap<String, Listed>;

pub fn vet(relinker: &Relinker, after: &Memory, plan: &Plan, doubts: &Doubts, changes: &mut Vec<Change>) -> Listings {
    let (context, set) = (relinker.context, relinker.set);
    let (sources_of, unmade) = (sources(relinker), unmade_edits(relinker, plan));
    // An entry for a merged-away note counts only if its target has none.
    let mut index: Vec<(usize, &Listing)> = plan.index.iter().enumerate().collect();
    index.sort_by_key(|(_, listing)| after.find(&listing.note).is_none());
    let mut listings = Listings::new();
    for (position, listing) in index {
        let written = listing.note.trim().trim_start_matches("./");
        let path = after.find(written).or(context.before.find(written)).map_or(written, |note| &note.path);
        // The words for a result that was not made do not describe the notes that stay in its place.
        // A note whose fix was not made is still about the same thing, though.
        let (notes, words_fit): (Vec<&str>, bool) = match set.unapplied.get(path) {
            Some(untouched) => (
                untouched.iter().map(|note| set.destination(note)).collect(),
                *untouched == [path] && set.fixes.contains_key(path),
            ),
            None if set.deleted.contains(path) => continue,
            None if after.notes.contains_key(set.destination(path)) => (vec![set.destination(path)], true),
            None => {
                listings.extend(outside(relinker, written, position, listing, changes));
                continue;
            }
        };
        for note in notes.into_iter().filter_map(|note| after.notes.get(note)) {
            if listings.contains_key(&note.path) || context.protection.excludes(&note.path) || note.is_retired() {
                continue;
            }
            let sources = sources_of.get(note.path.as_str()).map_or(&[][..], Vec::as_slice);
            let (mut vetter, mark, recorded) = (Vetter::new(context, sources, INDEX), listing.mark, changes.len());
            vetter.is_vouched = mark.is_vouched;
            let section = vetter.wording("section", listing.section.trim_start_matches(['#', ' ']), changes);
            let mut listed =
                Listed { position, section: section.map(|text| relinker.index_text(&text)), ..Listed::default() };
            let keeps_its_words =
                context.protection.of(note).is_some() && context.entries_of(&note.path).next().is_some();
            if words_fit && !keeps_its_words {
                let mut vet = |what: &'static str, text: &str| {
                    if !mark.is_vouched && sources.iter().any(|source| doubts.is_repeated(&source.path, text)) {
                        let reason = format!("the {what} repeats what was overruled in {}", note.path);
                        changes.push(Change { can_override: true, ..Change::new(Effect::Discarded, reason).to(text) });
                        return None;
                    }
                    if !mark.is_vouched
                        && unmade.get(note.path.as_str()).is_some_and(|edits| states_any(relinker, note, edits, text))
                    {
                        let reason = format!("the {what} states a correction of {} that was not made", note.path);
                        changes.push(Change { can_override: true, ..Change::new(Effect::Discarded, reason).to(text) });
                        return None;
                    }
                    vetter.wording(what, text, changes).map(|text| relinker.index_text(&text))
                };
                (listed.title, listed.hook) = (vet("title", &listing.title), vet("hook", &listing.hook));
                listed.item = mark.item;
            }
            for change in &mut changes[recorded..] {
                change.item = mark.item;
            }
            listings.insert(note.path.clone(), listed);
        }
    }
    // A part that the plan forgot goes wherever its source does.
    for (part, sources) in set.new_parts() {
        if let Some(source) = sources.iter().find_map(|source| listings.get(*source)) {
            let beside = Listed { position: source.position, section: source.section.clone(), ..Listed::default() };
            listings.entry(part.to_owned()).or_insert(beside);
        }
    }
    listings
}

/// The old notes that each new one draws on.
fn sources<'a>(relinker: &Relinker<'a>) -> BTreeMap<&'a str, Vec<Arc<Note>>> {
    let (before, set) = (relinker.context.before, relinker.set);
    let mut sources_of: BTreeMap<&str, Vec<Arc<Note>>> = BTreeMap::new();
    for note in before.notes.values().filter(|note| !set.deleted.contains(&note.path)) {
        sources_of.entry(set.destination(&note.path)).or_default().push(note.clone());
    }
    for draft in set.drafts.values() {
        let others = draft.sources.iter().filter(|source| set.destination(source) != draft.path);
        sources_of.entry(&draft.path).or_default().extend(others.filter_map(|path| before.notes.get(path)).cloned());
    }
    sources_of
}

/// For each new note, the edits of its operation that none of that operation's notes got.
fn unmade_edits<'a>(relinker: &Relinker<'a>, plan: &Plan) -> BTreeMap<&'a str, Vec<Edit>> {
    let Relinker { context, set, after } = *relinker;
    let mut unmade: BTreeMap<&str, Vec<Edit>> = BTreeMap::new();
    for operation in plan.operations.iter().filter(|operation| !operation.edits().is_empty()) {
        let sources = operation.notes().iter().filter_map(|path| context.before.find(path));
        let paths = sources.map(|source| set.destination(&source.path)).chain(operation.targets());
        let notes: Vec<&Arc<Note>> = paths.filter_map(|path| after.find(path)).collect();
        let edits = operation.edits().iter().filter(|edit| !notes.iter().any(|note| unmade::is_made(edit, note)));
        let edits: Vec<Edit> = edits.cloned().collect();
        notes.iter().for_each(|note| unmade.entry(&note.path).or_default().extend(edits.iter().cloned()));
    }
    unmade
}

fn states_any(relinker: &Relinker, note: &Note, edits: &[Edit], words: &str) -> bool {
    let entry: String = relinker.context.entries_of(&note.path).flat_map(|item| [&item.text, "\n"]).collect();
    unmade::is_stated(words, note, &entry, edits)
}

/// The new words for a line of the old index that leads to `written`, which is no note.
fn outside(
    relinker: &Relinker,
    written: &str,
    position: usize,
    listing: &Listing,
    changes: &mut Vec<Change>,
) -> Option<(String, Listed)> {
    let context = relinker.context;
    let Some(line) = context.items.iter().filter_map(Outside::of).find(|line| line.is_named(written)) else {
        let reason = format!("the index lists `{written}`, which is no note");
        changes.push(Change::new(Effect::Discarded, reason).to(&listing.hook));
        return None;
    };
    let mut vetter = Vetter::new(context, &[], INDEX);
    let (title, hook) =
        (vetter.wording("title", &listing.title, changes), vetter.wording("hook", &listing.hook, changes));
    // What the old words said goes to the archive.
    if let Err(why) = archive::open(context.before, context.protection, context.before.index.as_ref()?) {
        changes.push(Change::new(Effect::Discarded, why.to_string()).to(&listing.hook));
        return None;
    }
    Some((line.target.to_owned(), Listed { position, item: listing.mark.item, section: None, title, hook }))
}
