//! Which lines leave the index first, and the pages that they go to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::memory::index::{Item, Role};
use crate::memory::limit::Limit;
use crate::memory::retired::is_archived;
use crate::rewrite::index::entries::Lister;
use crate::rewrite::index::page::{self, Pages, Sheet};
use crate::rewrite::index::{arrange, outline, shorten};
use crate::text::units;

/// With its frontmatter, such a page is within the 4,096 bytes that recall shows.
const PAGE_BYTES: usize = 3500;
/// About what the entry for a page takes.
const POINTER_UNITS: usize = 400;

/// In the order in which they give way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The oldest pages, once there are many, and link-less text beyond half of the index.
    SparePage,
    SpareText,
    /// It cannot become a name, so it frees the room of several.
    WithCaveat,
    Ordinary,
    Personal,
    Text,
    Page,
    Protected,
}

pub struct Folder<'a, 'i> {
    lister: &'a Lister<'a>,
    items: &'i [Item],
    leads: Vec<Vec<usize>>,
    order: Vec<(Rank, usize)>,
    most_pages: usize,
}

impl<'a, 'i> Folder<'a, 'i> {
    pub fn new(lister: &'a Lister<'a>, items: &'i [Item], goal: Limit) -> Self {
        let most_pages = (goal.lines.min(goal.units / POINTER_UNITS) / 3).max(1);
        let leads = outline::leads(items);
        let parents: BTreeSet<usize> = leads.iter().flatten().copied().collect();
        let texts = (0..items.len())
            .filter(|at| items[*at].role == Role::Text && !parents.contains(at) && !items[*at].is_fixed());
        let (mut order, mut lines, mut size) = (Vec::new(), 0, 0);
        for at in newest_first(items, texts) {
            lines += items[at].text.lines().count();
            size += units(&items[at].text) + 1;
            order
                .push((if lines * 2 > goal.lines || size * 2 > goal.units { Rank::SpareText } else { Rank::Text }, at));
        }
        let mut pages = 0;
        for (at, item) in items.iter().enumerate().rev().filter(|(_, item)| item.entry().is_some()) {
            let rank = match item.note().and_then(|path| lister.after.notes.get(path)) {
                _ if item.note().is_some_and(is_archived) => continue,
                Some(note) if page::is_page(lister, &note.path) => {
                    pages += 1;
                    if pages > most_pages { Rank::SparePage } else { Rank::Page }
                }
                Some(note) if lister.context.protection.of(note).is_some() => Rank::Protected,
                Some(note) if note.is_personal() || lister.is_marked_rule(item) || parents.contains(&at) => {
                    Rank::Personal
                }
                Some(_) if shorten::has_caveat(item) => Rank::WithCaveat,
                Some(_) => Rank::Ordinary,
                None => Rank::Protected,
            };
            order.push((rank, at));
        }
        order.reverse();
        order.sort_by_key(|(rank, _)| *rank);
        Self { lister, items, leads, order, most_pages }
    }

    pub fn movable(&self) -> usize {
        self.order.len()
    }

    /// How many of the first to go are worth less than a hook.
    pub fn spare(&self) -> usize {
        self.order.partition_point(|(rank, _)| *rank <= Rank::SpareText)
    }

    /// Puts the first `count` on pages, and returns the index, with the others worded as in `wording`.
    pub fn fold(&self, count: usize, wording: &[Item], pages: &mut Pages<'a>) -> Vec<Item> {
        let moved: BTreeSet<usize> = self.order[..count].iter().map(|(_, at)| *at).collect();
        let (texts, entries): (Vec<usize>, Vec<usize>) =
            moved.iter().partition(|at| self.items[**at].role == Role::Text);
        let mut gone = self.gone(&moved);
        let open = self.open_page(&moved, pages).filter(|_| !texts.is_empty());
        let open_at = open.as_ref().map(|(at, _)| *at);
        let sheets = self.sheets(&texts, open.map(|(_, sheet)| sheet)).into_iter().chain(self.sheets(&entries, None));
        let mut pointers: BTreeMap<usize, Vec<Item>> = BTreeMap::new();
        for (members, sheet) in sheets {
            let refilled = open_at.filter(|_| sheet.path.is_some());
            gone.extend(refilled);
            let (at, section) = match refilled {
                Some(at) => (at, self.items[at].section.clone()),
                None => self.place(&members, &gone),
            };
            pointers.entry(at).or_default().push(Item { section, ..pages.write(None, sheet) });
        }
        let mut index = Vec::new();
        for (at, item) in wording.iter().enumerate() {
            index.extend(pointers.remove(&at).into_iter().flatten());
            index.extend((!gone.contains(&at)).then(|| item.clone()));
        }
        index
    }

    /// The last resort: one page, and no heading.
    pub fn fold_all(&self, pages: &mut Pages<'a>) -> Vec<Item> {
        let stays = |item: &&Item| item.role == Role::Hidden || item.is_fixed() || item.note().is_some_and(is_archived);
        let (mut index, body): (Vec<&Item>, Vec<&Item>) = self.items.iter().partition(stays);
        let mut sheet = Sheet::default();
        sheet.body = body.into_iter().cloned().collect();
        let pointer = pages.write(None, sheet);
        index.push(&pointer);
        index.into_iter().cloned().collect()
    }

    /// `moved`, with the leads that have nothing left under them, and without those that have.
    fn gone(&self, moved: &BTreeSet<usize>) -> BTreeSet<usize> {
        let is_layout = |at: &usize| self.items[*at].entry().is_none();
        let emptied = moved.iter().flat_map(|at| &self.leads[*at]).copied().filter(is_layout);
        let mut gone: BTreeSet<usize> = moved.iter().copied().chain(emptied).collect();
        for at in (0..self.items.len()).rev() {
            if !gone.contains(&at) {
                self.leads[at].iter().for_each(|lead| _ = gone.remove(lead));
            }
        }
        gone
    }

    /// Where a page's entry goes: first under the innermost heading that all its lines had, or else above the sections.
    fn place(&self, members: &[usize], gone: &BTreeSet<usize>) -> (usize, String) {
        let is_common = |lead: &&usize| {
            self.items[**lead].role == Role::Heading
                && !gone.contains(lead)
                && members.iter().all(|at| self.leads[*at].contains(lead))
        };
        let (from, section) = match self.leads[members[0]].iter().rfind(is_common) {
            Some(heading) => (heading + 1, self.items[*heading].section.clone()),
            None => {
                let title = arrange::title(self.items);
                let is_top =
                    |item: &&Item| item.role == Role::Hidden || title.is_some_and(|title| std::ptr::eq(title, *item));
                (
                    self.items.iter().take_while(is_top).count(),
                    title.map(|title| title.section.clone()).unwrap_or_default(),
                )
            }
        };
        let is_pointer = |item: &&Item| item.note().is_some_and(|path| page::is_page(self.lister, path));
        ((from + self.items[from..].iter().take_while(is_pointer).count()).min(self.items.len() - 1), section)
    }

    /// The emptiest page of text that an earlier run left, with the place of its entry.
    fn open_page(&self, moved: &BTreeSet<usize>, pages: &Pages) -> Option<(usize, Sheet)> {
        let paths = self.items.iter().enumerate().filter_map(|(at, item)| Some((at, item.note()?)));
        let old = paths.filter(|(at, path)| {
            !moved.contains(at) && page::is_page(self.lister, path) && !pages.written.contains_key(*path)
        });
        let sheets = old.map(|(at, path)| (at, Sheet::of(self.lister, path)));
        sheets
            .filter(|(_, sheet)| sheet.body.iter().any(|item| item.role == Role::Text))
            .min_by_key(|(_, sheet)| sheet.bytes)
    }

    /// Fills `open`, and then new pages, which grow past their usual size rather than crowd the index.
    fn sheets(&self, moved: &[usize], open: Option<Sheet>) -> Vec<(Vec<usize>, Sheet)> {
        let bytes = |at: &usize| self.items[*at].text.len() + 2;
        let room = PAGE_BYTES.max(moved.iter().map(bytes).sum::<usize>() * 11 / 10 / self.most_pages);
        let mut sheets: Vec<(Vec<usize>, Sheet)> = open.into_iter().map(|sheet| (Vec::new(), sheet)).collect();
        for at in moved {
            if sheets.last().is_none_or(|(_, sheet)| sheet.bytes + bytes(at) > room) {
                sheets.push(Default::default());
            }
            if let Some((members, sheet)) = sheets.last_mut() {
                sheet.add(&self.leads[*at].iter().map(|lead| &self.items[*lead]).collect::<Vec<_>>(), &self.items[*at]);
                members.push(*at);
            }
        }
        sheets.retain(|(members, _)| !members.is_empty());
        sheets
    }
}

/// Link-less lines by how much of their section is newer, so a long log gives way before a few rules, and the newest
/// lines of every section stay. New lines are at the end, unless dates say otherwise. Sections that are named by a
/// date or a number are one log.
fn newest_first(items: &[Item], texts: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut logs: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
    for at in texts {
        let section = Some(items[at].section.as_str()).filter(|section| !section.contains(char::is_numeric));
        logs.entry(section).or_default().push(at);
    }
    let mut aged = Vec::new();
    for mut log in logs.into_values() {
        let days: Vec<_> =
            log.iter().filter_map(|at| day(&items[*at].section).or_else(|| day(&items[*at].text))).collect();
        let steps =
            |is_back: bool| days.windows(2).filter(|pair| pair[0] != pair[1] && (pair[0] > pair[1]) == is_back).count();
        if steps(true) <= steps(false) {
            log.reverse();
        }
        let mut newer = 0;
        for at in log {
            newer += items[at].text.len();
            aged.push((newer, Reverse(at)));
        }
    }
    aged.sort_unstable();
    aged.into_iter().map(|(_, Reverse(at))| at).collect()
}

/// The first date in `text`, in a form that sorts.
fn day(text: &str) -> Option<String> {
    crate::facts::dates(text).into_iter().next()
}
