//! What the plan's index says of each note of the new folder, with invented wording taken out.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::memory::{INDEX, Memory, Note};
use crate::plan::Listing;
use crate::rewrite::links::Relinker;
use crate::rewrite::outcome::{Change, Effect};
use crate::rewrite::rules::invention::Vetter;

#[derive(Default)]
pub struct Listed {
    pub position: usize,
    pub section: Option<String>,
    pub title: Option<String>,
    pub hook: Option<String>,
}

pub type Listings = BTreeMap<String, Listed>;

pub fn vet(relinker: &Relinker, after: &Memory, index: &[Listing], changes: &mut Vec<Change>) -> Listings {
    let (context, set) = (relinker.context, relinker.set);
    let mut sources_of: BTreeMap<&str, Vec<Arc<Note>>> = BTreeMap::new();
    for note in context.before.notes.values().filter(|note| !set.deleted.contains(&note.path)) {
        sources_of.entry(set.destination(&note.path)).or_default().push(note.clone());
    }
    // An entry for a merged-away note counts only if its target has none.
    let mut index: Vec<(usize, &Listing)> = index.iter().enumerate().collect();
    index.sort_by_key(|(_, listing)| after.find(&listing.note).is_none());
    let mut listings = Listings::new();
    for (position, listing) in index {
        let written = listing.note.trim().trim_start_matches("./");
        let path = after.find(written).or(context.before.find(written)).map_or(written, |note| &note.path);
        // The words for a result that was not made do not describe the notes that stay in its place.
        let (notes, words_fit): (Vec<&str>, bool) = match set.unapplied.get(path) {
            Some(untouched) => (untouched.iter().map(|note| set.destination(note)).collect(), false),
            None if set.deleted.contains(path) => continue,
            None if after.notes.contains_key(set.destination(path)) => (vec![set.destination(path)], true),
            None => {
                let reason = format!("the index lists `{written}`, which is no note");
                changes.push(Change::new(Effect::Discarded, reason).to(&listing.hook));
                continue;
            }
        };
        for note in notes.into_iter().filter_map(|note| after.notes.get(note)) {
            if listings.contains_key(&note.path) || context.protection.excludes(&note.path) {
                continue;
            }
            let mut vetter = Vetter::new(context, sources_of.get(note.path.as_str()).map_or(&[], Vec::as_slice), INDEX);
            let mut vet = |what: &'static str, text: &str| {
                vetter.wording(what, text, changes).map(|text| relinker.index_text(&text))
            };
            let section = vet("section", listing.section.trim_start_matches(['#', ' ']));
            let mut listed = Listed { position, section, ..Listed::default() };
            let keeps_its_words =
                context.protection.of(note).is_some() && context.entries_of(&note.path).next().is_some();
            if words_fit && !keeps_its_words {
                (listed.title, listed.hook) = (vet("title", &listing.title), vet("hook", &listing.hook));
            }
            listings.insert(note.path.clone(), listed);
        }
    }
    listings
}
