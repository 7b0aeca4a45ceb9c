//! What each item of an index stands under: headings, a label, a table's head, the items above it in a nested list.

use super::arrange;
use crate::memory::index::{self, Item, Role};
use crate::memory::{INDEX, Memory};
use crate::text::markdown::{heading, is_table_row, list_marker};

/// A nested list of up to this many lines is one thought, and moves whole.
const SHORT_LIST: usize = 12;
/// Depths below the six of headings.
const PARAGRAPH: usize = 7;
const TABLE: usize = 8;
const LIST: usize = 9;

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

pub fn indent(item: &Item) -> usize {
    indent_of(&item.text)
}

pub fn is_listed(item: &Item) -> bool {
    list_marker(&item.text).is_some() || is_table_row(&item.text)
}

fn depth(item: &Item) -> usize {
    match item.role {
        Role::Heading => heading(&item.text).map_or(PARAGRAPH, |(level, _)| level),
        Role::TableHead => TABLE,
        _ if is_listed(item) || indent(item) > 0 => LIST + indent(item),
        _ => PARAGRAPH,
    }
}

/// For each item, the items that it stands under, outermost first. The title of the whole index is not one of them.
/// A line of prose right above a list is its label.
pub fn leads(items: &[Item]) -> Vec<Vec<usize>> {
    let title = arrange::title(items);
    let mut open: Vec<usize> = Vec::new();
    let lead = |(at, item): (usize, &Item)| {
        if matches!(item.role, Role::Blank | Role::Hidden) || title.is_some_and(|title| std::ptr::eq(title, item)) {
            return Vec::new();
        }
        let holds =
            |lead: &Item| depth(lead) < depth(item) && (lead.role != Role::TableHead || is_table_row(&item.text));
        open.retain(|lead| holds(&items[*lead]));
        let leads = open.clone();
        open.extend((!item.is_fixed() && !item.is_definition()).then_some(at));
        leads
    };
    items.iter().enumerate().map(lead).collect()
}

/// An entry apart from the list under it, and a long nested list as its items.
pub fn split(memory: &Memory, item: &Item) -> Vec<Item> {
    let lines: Vec<&str> = item.text.split('\n').collect();
    let is_long = item.role == Role::Text
        && lines.len() > SHORT_LIST
        && !item.text.starts_with(['`', '~', '<'])
        && !item.is_fixed();
    let mut is_fenced = false;
    let mut bullets = Vec::new();
    for (at, line) in lines.iter().enumerate().skip(1) {
        is_fenced ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        bullets.extend((!is_fenced && list_marker(line).is_some()).then_some(at));
    }
    let Some(level) = bullets.first().map(|at| indent_of(lines[*at])).filter(|_| is_long || item.entry().is_some())
    else {
        return vec![item.clone()];
    };
    bullets.retain(|at| indent_of(lines[*at]) <= level);
    let starts: Vec<usize> = [0].into_iter().chain(bullets).chain([lines.len()]).collect();
    let part = |pair: &[usize]| {
        let text = lines[pair[0]..pair[1]].join("\n");
        let entry = item.entry().filter(|_| pair[0] == 0).and_then(|_| index::entry(memory, INDEX, &text));
        let lines = item.lines.as_ref().map(|old| old.start() + pair[0]..=old.start() + pair[1] - 1);
        split(memory, &Item { role: entry.map_or(Role::Text, Role::Entry), text, lines, section: item.section.clone() })
    };
    starts.windows(2).flat_map(part).collect()
}
