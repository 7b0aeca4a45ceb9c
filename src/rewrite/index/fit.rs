//! Brings an index that is too full down to its goal:
//!
//! 1. drop blank lines and join wrapped entries;
//! 2. shorten entries to names, several to a line, touching `user` and `feedback` entries last, and never one
//!    with a caveat;
//! 3. only if names alone would not fit, `fold` lines into pages, because agents often skip a second hop.

mod fold;

use std::cmp::Reverse;

use super::entries::Lister;
use super::page::Pages;
use super::shorten::{self, Short};
use super::{arrange, names, outline};
use crate::memory::Encoding;
use crate::memory::index::{Item, Role};
use crate::memory::limit::{Limit, Size};
use crate::text::squash;
use fold::Folder;

pub struct Fitter<'a, 'e> {
    pub lister: &'a Lister<'a>,
    pub encoding: &'e Encoding,
    pub goal: Limit,
}

/// The least number up to `most` that is enough, or else `most`.
fn fewest(most: usize, is_enough: impl Fn(usize) -> bool) -> usize {
    (0..most).collect::<Vec<_>>().partition_point(|number| !is_enough(*number))
}

impl<'a> Fitter<'a, '_> {
    /// As Claude Code counts it.
    pub fn size(&self, items: &[Item]) -> Size {
        self.goal.load(&self.encoding.with_line_ends(&arrange::render(items))).size
    }

    fn fits(&self, items: &[Item], goal: Limit) -> bool {
        goal.holds(self.size(&names::packed(items)))
    }

    /// Whether names alone would fit, by enough that a page does not come and go with each note.
    pub fn needs_no_page(&self, items: &[Item]) -> bool {
        self.fits(&self.shortest(&self.tightened(items)), self.goal.with_room())
    }

    /// Adds to `cut` the words that shortened entries lost.
    pub fn fit(&self, items: &[Item], pages: &mut Pages<'a>, cut: &mut Vec<Item>) -> Vec<Item> {
        let mut items = self.tightened(items);
        if self.goal.holds(self.size(&items)) {
            return items;
        }
        let shortest = self.shortest(&items);
        if !self.fits(&shortest, self.goal) {
            items = self.folded(&items, &shortest, pages);
        }
        let short = self.shortened(&items);
        let changed = items.iter().zip(&short).filter(|(whole, short)| whole.text != short.text);
        cut.extend(changed.filter_map(|(whole, short)| shorten::lost_words(self.lister, whole, &short.text)));
        names::packed(&short)
    }

    fn tightened(&self, items: &[Item]) -> Vec<Item> {
        let filled = items.iter().filter(|item| item.role != Role::Blank);
        let mut items: Vec<Item> = filled.flat_map(|item| outline::split(self.lister.after, item)).collect();
        for item in items.iter_mut().filter(|item| item.text.contains('\n')) {
            if shorten::forms(self.lister, item).is_some() {
                item.text = format!("{}{}", &item.text[..outline::indent(item)], squash(&item.text));
            }
        }
        items
    }

    fn short_forms(&self, item: &Item) -> Option<Short> {
        shorten::forms(self.lister, item).filter(|_| !shorten::has_caveat(item))
    }

    fn shortest(&self, items: &[Item]) -> Vec<Item> {
        let bare = |item: &Item| self.short_forms(item).map_or_else(|| item.clone(), |short| short.bare);
        items.iter().map(bare).collect()
    }

    /// `items` with as few on pages as lets the names of the others fit.
    fn folded(&self, items: &[Item], shortest: &[Item], pages: &mut Pages<'a>) -> Vec<Item> {
        let folder = Folder::new(self.lister, items, self.goal);
        let fits = |moved: usize, left: &[Item]| self.fits(&folder.fold(moved, left, &mut pages.clone()), self.goal);
        let needed = fewest(folder.movable(), |moved| fits(moved, shortest));
        if !fits(needed, shortest) {
            return folder.fold_all(pages);
        }
        // Once there are pages anyway, the old end of a long log is worth less than hooks.
        let wanted = fewest(folder.spare(), |moved| fits(moved, items));
        let moved = if wanted > needed && fits(wanted, shortest) { wanted } else { needed };
        folder.fold(moved, items, pages)
    }

    /// `items`, each in its place, with as few of them shortened as will do.
    fn shortened(&self, items: &[Item]) -> Vec<Item> {
        let short = |(at, item)| Some((at, self.short_forms(item)?));
        let mut forms: Vec<(usize, Short)> = items.iter().enumerate().filter_map(short).collect();
        let is_personal = |at: usize| {
            items[at].note().and_then(|path| self.lister.after.notes.get(path)).is_some_and(|note| note.is_personal())
                || self.lister.is_marked_rule(&items[at])
        };
        // Lines are saved on the oldest entries, which come first, and units on the longest.
        forms.sort_by_key(|(at, _)| (is_personal(*at), *at));
        let items = self.shorten_until(items, &forms, Limit { units: usize::MAX, ..self.goal });
        forms.sort_by_key(|(at, short)| {
            (is_personal(*at), Reverse(items[*at].text.len().saturating_sub(short.titled.text.len())))
        });
        self.shorten_until(&items, &forms, self.goal)
    }

    /// Every hook goes before any title.
    fn shorten_until(&self, items: &[Item], forms: &[(usize, Short)], goal: Limit) -> Vec<Item> {
        let titled = forms.iter().map(|(at, short)| (*at, &short.titled));
        let steps: Vec<(usize, &Item)> = titled.chain(forms.iter().map(|(at, short)| (*at, &short.bare))).collect();
        let after = |taken: usize| {
            let mut items = items.to_vec();
            for (at, short) in &steps[..taken] {
                if short.text.len() <= items[*at].text.len() {
                    items[*at] = (*short).clone();
                }
            }
            items
        };
        after(fewest(steps.len(), |taken| self.fits(&after(taken), goal)))
    }
}
