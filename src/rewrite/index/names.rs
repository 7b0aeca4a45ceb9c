//! Entries that are only a name, several to a line.

use std::collections::BTreeSet;

use super::outline::indent;
use crate::memory::index::{self, BETWEEN_NAMES, Item, Role};
use crate::text::markdown::is_table_row;

/// About the length that Claude Code asks of an index line. 140 such lines are more than the goal in units.
const ROW: usize = 150;

/// The bullet and the link of an item that holds nothing else.
fn name(item: &Item) -> Option<(&str, &str)> {
    if item.entry().is_some_and(|entry| !entry.hook.is_empty()) {
        return None;
    }
    index::row(&item.text).filter(|(_, names)| names.len() == 1).map(|(bullet, names)| (bullet, names[0]))
}

/// Whether two neighbours are names that stood on one line.
pub fn share_a_row(a: &Item, b: &Item) -> bool {
    a.lines.is_some() && a.lines == b.lines && name(a).zip(name(b)).is_some_and(|(a, b)| a.0 == b.0)
}

/// The text of one item, or of a row of names.
pub fn joined(row: &[Item]) -> String {
    let names = row.iter().skip(1).filter_map(name).flat_map(|(_, name)| [BETWEEN_NAMES, name]);
    row.iter().take(1).map(|first| first.text.as_str()).chain(names).collect()
}

/// Gathers the names of each list at its end, in rows. A row is known by the `lines` that its names share, so each
/// gets a number that no line of a file has.
pub fn packed(items: &[Item]) -> Vec<Item> {
    let (mut packed, mut waiting): (Vec<Item>, Vec<&Item>) = (Vec::new(), Vec::new());
    for (at, item) in items.iter().enumerate() {
        let next = items.get(at + 1);
        let leads_a_list = next.is_some_and(|next| indent(next) > indent(item));
        if leads_a_list {
            add_rows(&mut packed, &mut waiting);
        }
        if !leads_a_list && item.note().is_some() && name(item).is_some() {
            waiting.push(item);
        } else {
            packed.push(item.clone());
        }
        if !next.is_some_and(|next| next.entry().is_some() && indent(next) == indent(item)) {
            add_rows(&mut packed, &mut waiting);
        }
    }
    packed
}

fn add_rows(packed: &mut Vec<Item>, names: &mut Vec<&Item>) {
    // The head of a table whose every row became a name.
    if !names.is_empty() && packed.last().is_some_and(|last| last.role == Role::TableHead && is_table_row(&last.text)) {
        packed.pop();
    }
    let (mut seen, mut length, mut row) = (BTreeSet::new(), ROW, 0);
    for item in names.drain(..).filter(|item| seen.insert(item.text.as_str())) {
        let own = item.text.chars().count();
        if length + own > ROW {
            (length, row) = (0, usize::MAX - 1 - packed.len());
        }
        length += own;
        packed.push(Item { lines: Some(row..=row), ..item.clone() });
    }
}
