//! Makes the index load whole, going only as far as needed, and touching `user` and `feedback` entries last:
//!
//! 1. drop blank lines and join wrapped entries;
//! 2. move link-less content into notes;
//! 3. cut long hooks, the whole hook moving into its note;
//! 4. fold related entries into topic pages. That comes last because agents often skip a second hop.

use std::collections::{BTreeMap, BTreeSet};

use super::arrange;
use super::listing::{Lister, own_note};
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
        if self.excess(room) != (0, 0) {
            self.items.retain(|item| !matches!(item.role, Role::Heading | Role::TableHead));
        }
    }

    fn cost(&self, item: &Item) -> (usize, usize) {
        let lines = item.text.matches('\n').count() + 1;
        if item.role == Role::Hidden { (0, 0) } else { (lines, units(&item.text) + 1 + lines * (self.line_end - 1)) }
    }

    /// The lines and units by which the index is too large.
    fn excess(&self, room: Limit) -> (usize, usize) {
        let (lines, units) = self.total(&self.items);
        (lines.saturating_sub(room.lines), units.saturating_sub(room.units))
    }

    fn total<'i>(&self, items: impl IntoIterator<Item = &'i Item>) -> (usize, usize) {
        items.into_iter().map(|item| self.cost(item)).fold((0, 0), |sum, cost| (sum.0 + cost.0, sum.1 + cost.1))
    }

    fn rank(&self, item: &Item) -> Rank {
        match item.note().map(|path| (path, self.lister.after.notes.get(path))) {
            Some((path, _)) if path.starts_with(page::PREFIX) => Rank::Page,
            Some((_, Some(note))) if self.lister.relinker.guard.protection.of(note).is_some() => Rank::Protected,
            Some((_, Some(note))) if note.is_personal() => Rank::Personal,
            Some((_, None)) => Rank::Protected,
            _ => Rank::Ordinary,
        }
    }

    fn tighten(&mut self, room: Limit) {
        if self.excess(room) != (0, 0) {
            self.items.retain(|item| item.role != Role::Blank);
        }
        let mut lines = self.excess(room).0;
        for at in 0..self.items.len() {
            let item = &self.items[at];
            if lines > 0 && item.entry().is_some() && self.rank(item) != Rank::Protected {
                lines = lines.saturating_sub(self.cost(item).0 - 1);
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

    /// Takes from the section with the most link-less text first, and from its end: a log goes before a few rules.
    fn move_text(&mut self, room: Limit) {
        let (lines, units) = self.excess(room);
        let is_text = |at: &usize| {
            let is_text = |at: usize| self.items.get(at).is_some_and(|item| item.role == Role::Text);
            is_text(*at) || (self.items[*at].role == Role::TableHead && is_text(at + 1))
        };
        let mut order: Vec<usize> = (0..self.items.len()).filter(is_text).collect();
        let mut weights: BTreeMap<&str, usize> = BTreeMap::new();
        order.iter().for_each(|at| *weights.entry(&self.items[*at].section).or_default() += self.items[*at].text.len());
        order.sort_by_key(|at| std::cmp::Reverse((weights[self.items[*at].section.as_str()], *at)));
        let (mut moved, mut saved) = (Vec::new(), (0, 0));
        for at in order {
            let pointers = 1 + saved.1 / (PAGE_CHARACTERS * 3 / 4);
            let is_enough = (lines == 0 || saved.0 >= lines + pointers)
                && (units == 0 || saved.1 >= units + pointers * POINTER_UNITS);
            let same_section =
                moved.last().is_some_and(|last: &usize| self.items[*last].section == self.items[at].section);
            let in_table = moved.last() == Some(&(at + 1)) && self.items[at].text.starts_with('|');
            if is_enough && !in_table && !(same_section && moved.len() < PAGE_ITEMS && saved.1 < PAGE_CHARACTERS / 4) {
                break;
            }
            let cost = self.cost(&self.items[at]);
            saved = (saved.0 + cost.0, saved.1 + cost.1);
            moved.push(at);
        }
        // A page that saves next to nothing only hides a rule.
        if saved.0 <= 2 && saved.1 <= 2 * POINTER_UNITS {
            return;
        }
        moved.sort_unstable();
        let (mut groups, mut size): (Vec<Vec<usize>>, usize) = (Vec::new(), 0);
        for at in moved {
            let length = self.items[at].text.chars().count() + 1;
            match groups.last_mut() {
                Some(group) if size + length <= PAGE_CHARACTERS => group.push(at),
                _ => (size, ()) = (0, groups.push(vec![at])),
            }
            size += length;
        }
        self.replace(&groups);
    }

    /// Cuts the hooks of one rank to the greatest length at which the index fits.
    fn cut_hooks(&mut self, room: Limit, rank: Rank) {
        let excess = self.excess(room).1;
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
                (is_long && self.cost(&short).1 < self.cost(item).1)
                    .then(|| (*at, Item { lines: item.lines.clone(), ..short }))
            };
            cuttable.iter().filter_map(cut).collect()
        };
        let saving = |cuts: &[(usize, Item)]| {
            cuts.iter().map(|(at, short)| self.cost(&self.items[*at]).1 - self.cost(short).1).sum::<usize>()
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
        let pointers = (room.lines.min(room.units / POINTER_UNITS) / 2).max(1);
        for round in 0..8 {
            let (mut lines, mut units) = self.excess(goal);
            if (lines, units) == (0, 0) {
                return;
            }
            // Pages keep to one section and rank at first. Later rounds take anything, pages included.
            let foldable = |item: &Item| item.entry().is_some() || (round > 1 && item.role == Role::Text);
            let candidates: Vec<usize> = (0..self.items.len()).filter(|at| foldable(&self.items[*at])).collect();
            let sections: BTreeSet<&str> = candidates.iter().map(|at| self.items[*at].section.as_str()).collect();
            let mut pools: BTreeMap<(Rank, &str), Vec<usize>> = BTreeMap::new();
            for &at in &candidates {
                let item = &self.items[at];
                let section = if round == 0 && sections.len() <= pointers { item.section.as_str() } else { "" };
                pools.entry((if round > 1 { Rank::Ordinary } else { self.rank(item) }, section)).or_default().push(at);
            }
            let size = candidates.len().div_ceil(pointers).max(PAGE_ITEMS);
            let mut pools: Vec<_> =
                pools.into_iter().filter(|((rank, _), _)| round > 0 || *rank < Rank::Page).collect();
            pools.sort_by_key(|((rank, _), pool)| (*rank, usize::MAX - pool.len()));
            let mut groups = Vec::new();
            for (_, pool) in pools {
                let texts: Vec<&str> = pool.iter().map(|at| self.items[*at].text.as_str()).collect();
                for group in Related::new(&texts).groups(|_| 1, size) {
                    let group: Vec<usize> = group.into_iter().map(|member| pool[member]).collect();
                    let cost = self.total(group.iter().map(|at| &self.items[*at]));
                    if (lines > 0 && cost.0 > 1) || (units > 0 && cost.1 > POINTER_UNITS) {
                        (lines, units) = (
                            lines.saturating_sub(cost.0 - 1),
                            units.saturating_sub(cost.1.saturating_sub(POINTER_UNITS)),
                        );
                        groups.push(group);
                    }
                }
            }
            self.replace(&groups);
        }
    }
}
