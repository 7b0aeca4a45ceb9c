//! What the headings of the old index said of notes that are now one.

use std::collections::BTreeSet;

use super::{Lister, own_note};
use crate::meaning::caveat;
use crate::memory::index::Item;
use crate::memory::link;
use crate::rewrite::archive::disowned;
use crate::rewrite::draft::Draft;
use crate::rewrite::index::listed::Listings;

impl Lister<'_> {
    /// Whether `listings` take an entry from under a heading that limits it, or list a note that the user took back.
    pub fn lifts_a_limit(&self, listings: &Listings) -> bool {
        let is_lifted = |item: &Item| {
            let Some(source) = own_note(item) else { return false };
            let note = self.set.destination(source);
            listings.get(note).is_some_and(|listed| {
                let is_joined = source != note && (listed.hook.is_some() || listed.title.is_some());
                is_joined || listed.section.as_ref().is_some_and(|section| *section != item.section)
            }) && self.places.over(item).iter().any(|heading| caveat::is_in_heading(heading))
        };
        let is_new = |note: &&str| listings.contains_key(*note) && self.context.entries_of(note).next().is_none();
        self.context.items.iter().any(is_lifted) || disowned::all(self.after).iter().any(is_new)
    }

    /// Says which part of `draft` stood under a heading that limits it, and not the others.
    pub fn headings_of_parts(&self, draft: &Draft) -> Option<String> {
        let with_text: BTreeSet<&str> = draft.body.iter().filter_map(|line| line.source()).collect();
        let sources = draft.sources.iter().filter(|source| with_text.contains(source.as_str()));
        let over = |source: &String| {
            let entries = self.context.entries_of(source);
            let headings: Vec<&str> = entries.flat_map(|item| self.places.over(item)).copied().collect();
            Some((self.context.before.notes.get(source)?, headings))
        };
        let parts: Vec<_> = sources.filter_map(over).collect();
        let is_own = |heading: &&str| !parts.iter().all(|(_, others)| others.contains(heading));
        let mut said = Vec::new();
        for (source, headings) in &parts {
            let own = headings.iter().copied().filter(is_own);
            let own: Vec<&str> = own.filter(|heading| caveat::is_in_heading(heading)).collect();
            if !own.is_empty() {
                let words = format!("“{}” stood under “{}”", source.title(), own.join("”, “"));
                said.push(crate::text::squash(&link::unlinked(&words)));
            }
        }
        (!said.is_empty()).then(|| said.join("; "))
    }
}
