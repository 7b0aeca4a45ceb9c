//! Makes the index load whole, going only as far as needed, and touching `user` and `feedback` entries last:
//!
//! 1. drop blank lines and join wrapped entries;
//! 2. move link-less content into notes;
//! 3. cut long hooks, the whole hook moving into its note;
//! 4. fold related entries into topic pages. That comes last because agents often skip a second hop.

use std::collections::{BTreeMap, BTreeSet};

use super::arrange;
use super::entries::{Lister, own_note};
use super::page::{self, Pages};
use crate::memory::index::{Item, Role};
use crate::memory::limit::Limit;
use crate::text::related::Related;
use crate::text::{clip, squash, units};

const PAGE_CHARACTERS: usize = 8000;
/// Fewer items than this would save a line or two, and every later run would add another page.
const PAGE_ITEMS: usize = 12;
/// About what the entry for a page takes.
const POINTER_UNITS: usize = 290;
/// Each level of pages of pages divides the entries by twelve, so this is enough for the largest folder.
const PAGE_LEVELS: usize = 6;
/// Below this a hook no longer says when to open its note.
const SHORTEST_HOOK: usize = 60;

pub struct Fitter<'a, 'p> {
    pub lister: &'a Lister<'a>,
    pub pages: &'p mut Pages<'a>,
    pub items: Vec<Item>,
    /// The units of one line end.
    pub line_end: usize,
    /// Each entry that was cut, by its new text, as it was before.
    pub cut: BTreeMap<String, Item>,
}

/// What items take of the limit.
#[derive(Clone, Copy, Default, PartialEq)]
struct Cost {
    lines: usize,
    units: usize,
}

impl Cost {
    const NONE: Self = Self { lines: 0, units: 0 };
    const POINTER: Self = Self { lines: 1, units: POINTER_UNITS };

    fn plus(self, other: Self) -> Self {
        Self { lines: self.lines + other.lines, units: self.units + other.units }
    }

    fn minus(self, other: Self) -> Self {
        Self { lines: self.lines.saturating_sub(other.lines), units: self.units.saturating_sub(other.units) }
    }
}

/// What may share a page, from the tidiest to the last resort.
#[derive(Clone, Copy, PartialEq)]
enum Pooling {
    BySection,
    ByRank,
    Anything,
}

/// In the order in which they give way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Ordinary,
    Personal,
    Page,
    Protected,
}

impl Fitter<'_, '_> {
    pub fn fit(&mut self, room: Limit) {
        self.tighten(room);
        self.move_text(room);
        // Folding for lines is unavoidable by now, and every folded entry is one hook less to cut.
        self.fold(Limit { units: usize::MAX, ..room }, room);
        self.cut_hooks(room, Rank::Ordinary);
        self.cut_hooks(room, Rank::Personal);
        self.fold(room, room);
        if self.excess(room) != Cost::NONE {
            self.items.retain(|item| !matches!(item.role, Role::Heading | Role::TableHead));
        }
    }

    fn cost(&self, item: &Item) -> Cost {
        if item.role == Role::Hidden {
            return Cost::NONE;
        }
        let lines = item.text.matches('\n').count() + 1;
        Cost { lines, units: units(&item.text) + 1 + lines * (self.line_end - 1) }
    }

    /// By how much the index is too large.
    fn excess(&self, room: Limit) -> Cost {
        self.total(&self.items).minus(Cost { lines: room.lines, units: room.units })
    }

    fn total<'i>(&self, items: impl IntoIterator<Item = &'i Item>) -> Cost {
        items.into_iter().map(|item| self.cost(item)).fold(Cost::NONE, Cost::plus)
    }

    fn rank(&self, item: &Item) -> Rank {
        match item.note().map(|path| (path, self.lister.after.notes.get(path))) {
            Some((path, _)) if path.starts_with(page::PREFIX) => Rank::Page,
            Some((_, Some(note))) if self.lister.context.protection.of(note).is_some() => Rank::Protected,
            Some((_, Some(note))) if note.is_personal() => Rank::Personal,
            Some((_, None)) => Rank::Protected,
            _ => Rank::Ordinary,
        }
    }

    fn tighten(&mut self, room: Limit) {
        if self.excess(room) != Cost::NONE {
            self.items.retain(|item| item.role != Role::Blank);
        }
        let mut lines = self.excess(room).lines;
        for at in 0..self.items.len() {
            let item = &self.items[at];
            if lines > 0 && item.entry().is_some() && self.rank(item) != Rank::Protected {
                lines = lines.saturating_sub(self.cost(item).lines - 1);
                let indent = &item.text[..item.text.len() - item.text.trim_start().len()];
                self.items[at].text = if item.text.contains('\n') {
                    format!("{indent}{}", squash(&item.text))
                } else {
                    item.text.clone()
                };
            }
        }
    }

    /// Replaces each group of items by the entry for a page that holds them.
    fn replace(&mut self, groups: &[Vec<usize>]) {
        let mut slots: Vec<Option<Item>> = self.items.drain(..).map(Some).collect();
        let mut emptied = BTreeSet::new();
        for group in groups {
            let items = group.iter().filter_map(|at| slots[*at].take());
            let items: Vec<Item> = items.map(|item| self.cut.remove(&item.text).unwrap_or(item)).collect();
            emptied.extend(items.iter().map(|item| item.section.clone()));
            slots[group[0]] = Some(self.pages.add(None, &items));
        }
        self.items = slots.into_iter().flatten().collect();
        arrange::prune(&mut self.items, &emptied);
    }

    fn move_text(&mut self, room: Limit) {
        let mut moved = self.text_to_move(self.excess(room));
        let saved = self.total(moved.iter().map(|at| &self.items[*at]));
        // A page that saves next to nothing only hides a rule.
        if saved.minus(Cost::POINTER.plus(Cost::POINTER)) == Cost::NONE {
            return;
        }
        moved.sort_unstable();
        let (mut pages, mut size): (Vec<Vec<usize>>, usize) = (Vec::new(), 0);
        for at in moved {
            let length = self.items[at].text.chars().count() + 1;
            match pages.last_mut() {
                Some(page) if size + length <= PAGE_CHARACTERS => page.push(at),
                _ => {
                    pages.push(vec![at]);
                    size = 0;
                }
            }
            size += length;
        }
        self.replace(&pages);
    }

    /// Link-less items from the section with the most such text first, and from its end: a log goes before a few rules.
    fn text_by_spareness(&self) -> Vec<usize> {
        let is_text = |at: usize| self.items.get(at).is_some_and(|item| item.role == Role::Text);
        let is_movable = |at: &usize| is_text(*at) || (self.items[*at].role == Role::TableHead && is_text(at + 1));
        let mut order: Vec<usize> = (0..self.items.len()).filter(is_movable).collect();
        let mut weights: BTreeMap<&str, usize> = BTreeMap::new();
        order.iter().for_each(|at| *weights.entry(&self.items[*at].section).or_default() += self.items[*at].text.len());
        order.sort_by_key(|at| std::cmp::Reverse((weights[self.items[*at].section.as_str()], *at)));
        order
    }

    /// Enough to save `excess`, and then on to the top of a table, or until a page is worth having.
    fn text_to_move(&self, excess: Cost) -> Vec<usize> {
        let (mut moved, mut saved): (Vec<usize>, Cost) = (Vec::new(), Cost::NONE);
        for at in self.text_by_spareness() {
            let item = &self.items[at];
            let pointers = 1 + saved.units / (PAGE_CHARACTERS * 3 / 4);
            let is_enough = (excess.lines == 0 || saved.lines >= excess.lines + pointers)
                && (excess.units == 0 || saved.units >= excess.units + pointers * POINTER_UNITS);
            let in_table = moved.last() == Some(&(at + 1)) && item.text.starts_with('|');
            let fills_page = moved.last().is_some_and(|last| self.items[*last].section == item.section)
                && moved.len() < PAGE_ITEMS
                && saved.units < PAGE_CHARACTERS / 4;
            if is_enough && !in_table && !fills_page {
                break;
            }
            saved = saved.plus(self.cost(item));
            moved.push(at);
        }
        moved
    }

    /// Cuts the hooks of one rank to the greatest length at which the index fits.
    fn cut_hooks(&mut self, room: Limit, rank: Rank) {
        let excess = self.excess(room).units;
        if excess == 0 {
            return;
        }
        let cuttable: Vec<usize> = (0..self.items.len())
            .filter(|at| own_note(&self.items[*at]).is_some() && self.rank(&self.items[*at]) == rank)
            .collect();
        let cuts = |length: usize| -> Vec<(usize, Item)> {
            let cut = |at: &usize| {
                let item = &self.items[*at];
                let entry = item.entry()?;
                let short =
                    self.lister.entry(entry.note.as_deref()?, &entry.title, &clip(&entry.hook, length), &item.section);
                let is_long = entry.hook.chars().nth(length).is_some() || entry.title.chars().nth(200).is_some();
                (is_long && self.cost(&short).units < self.cost(item).units)
                    .then(|| (*at, Item { lines: item.lines.clone(), ..short }))
            };
            cuttable.iter().filter_map(cut).collect()
        };
        let saving = |cuts: &[(usize, Item)]| {
            cuts.iter().map(|(at, short)| self.cost(&self.items[*at]).units - self.cost(short).units).sum::<usize>()
        };
        let lengths: Vec<usize> = (SHORTEST_HOOK..=room.units.clamp(SHORTEST_HOOK, 4000)).step_by(5).collect();
        let enough = lengths.partition_point(|length| saving(&cuts(*length)) >= excess);
        for (at, short) in cuts(lengths[enough.saturating_sub(1)]) {
            let text = short.text.clone();
            let long = std::mem::replace(&mut self.items[at], short);
            let whole = self.cut.remove(&long.text).unwrap_or(long);
            self.cut.insert(text, whole);
        }
    }

    /// Folds until the index is within `goal`, in pages large enough for their entries to be within `room`.
    fn fold(&mut self, goal: Limit, room: Limit) {
        let most_pages = (room.lines.min(room.units / POINTER_UNITS) / 2).max(1);
        let rounds = [Pooling::BySection, Pooling::ByRank].into_iter().chain([Pooling::Anything; PAGE_LEVELS]);
        for pooling in rounds {
            let excess = self.excess(goal);
            if excess == Cost::NONE {
                return;
            }
            let pages = self.pages_that_save(excess, pooling, most_pages);
            self.replace(&pages);
        }
    }

    fn pages_that_save(&self, mut excess: Cost, pooling: Pooling, most_pages: usize) -> Vec<Vec<usize>> {
        let is_foldable =
            |item: &Item| item.entry().is_some() || (pooling == Pooling::Anything && item.role == Role::Text);
        let candidates: Vec<usize> = (0..self.items.len()).filter(|at| is_foldable(&self.items[*at])).collect();
        let page_items = candidates.len().div_ceil(most_pages).max(PAGE_ITEMS);
        let mut pages = Vec::new();
        for pool in self.pools(&candidates, pooling, most_pages) {
            let texts: Vec<&str> = pool.iter().map(|at| self.items[*at].text.as_str()).collect();
            for members in Related::new(&texts).groups(|_| 1, page_items) {
                let page: Vec<usize> = members.into_iter().map(|member| pool[member]).collect();
                let saved = self.total(page.iter().map(|at| &self.items[*at])).minus(Cost::POINTER);
                if excess.minus(saved) != excess {
                    excess = excess.minus(saved);
                    pages.push(page);
                }
            }
        }
        pages
    }

    /// The sets of items that may share a page, those that should give way first at the front.
    fn pools(&self, candidates: &[usize], pooling: Pooling, most_pages: usize) -> Vec<Vec<usize>> {
        let sections: BTreeSet<&str> = candidates.iter().map(|at| self.items[*at].section.as_str()).collect();
        let keeps_sections = pooling == Pooling::BySection && sections.len() <= most_pages;
        let mut pools: BTreeMap<(Rank, &str), Vec<usize>> = BTreeMap::new();
        for &at in candidates {
            let item = &self.items[at];
            let rank = if pooling == Pooling::Anything { Rank::Ordinary } else { self.rank(item) };
            if pooling != Pooling::BySection || rank < Rank::Page {
                pools.entry((rank, if keeps_sections { &item.section } else { "" })).or_default().push(at);
            }
        }
        let mut pools: Vec<(Rank, Vec<usize>)> = pools.into_iter().map(|((rank, _), pool)| (rank, pool)).collect();
        pools.sort_by_key(|(rank, pool)| (*rank, std::cmp::Reverse(pool.len())));
        pools.into_iter().map(|(_, pool)| pool).collect()
    }
}
