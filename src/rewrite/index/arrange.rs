//! The order of the index's items, its headings, and its text.

use std::collections::BTreeSet;

use super::listed::Listings;
use super::names;
use crate::memory::index::{Item, Role};
use crate::text::markdown::{heading, is_table_row};

fn blank() -> Item {
    Item::new(Role::Blank, String::new(), "")
}

fn new_heading(section: &str) -> Item {
    Item::new(Role::Heading, format!("## {section}"), section)
}

fn is_content(item: &Item) -> bool {
    matches!(item.role, Role::Entry(_) | Role::Text)
}

/// The heading that the whole index stands under, if it has one.
pub fn title(items: &[Item]) -> Option<&Item> {
    let mut headings = items.iter().filter(|item| item.role == Role::Heading && item.text.starts_with("# "));
    let first = items.iter().find(|item| !matches!(item.role, Role::Hidden | Role::Blank));
    headings.next().filter(|title| first.is_some_and(|first| std::ptr::eq(first, *title)) && headings.next().is_none())
}

/// Adds each of `new` at the end of its section.
pub fn insert(items: &mut Vec<Item>, mut new: Vec<Item>) {
    let top = title(items).map(|title| title.section.clone());
    let has_sections = items
        .iter()
        .any(|item| item.entry().is_some() && !item.section.is_empty() && Some(&item.section) != top.as_ref());
    for item in new.iter_mut().filter(|item| item.section.is_empty()) {
        item.section = if has_sections { "Other notes".into() } else { top.clone().unwrap_or_default() };
    }
    let order: Vec<String> = new.iter().map(|item| item.section.clone()).collect();
    new.sort_by_cached_key(|item| order.iter().position(|section| *section == item.section));
    for group in new.chunk_by(|a, b| a.section == b.section) {
        let section = &group[0].section;
        let last = |test: fn(&Item) -> bool| items.iter().rposition(|item| item.section == *section && test(item));
        let mut added = Vec::new();
        let at = match (last(|item| item.entry().is_some()), last(|item| item.role != Role::Blank)) {
            (Some(entry), _) => entry + 1,
            (None, Some(other)) => {
                added.extend((!items[other].text.starts_with("- ")).then(blank));
                other + 1
            }
            (None, None) if section.is_empty() => 0,
            (None, None) => {
                added.extend(items.last().filter(|last| last.role != Role::Blank).map(|_| blank()));
                added.push(new_heading(section));
                items.len()
            }
        };
        items.splice(at..at, added.into_iter().chain(group.iter().cloned()));
    }
}

/// Splits off the end of the index from its first block or link definition on, which a new order leaves at the end.
/// `None` if one stands among the entries, so that no order could leave it in its place.
pub fn fixed_tail(items: &mut Vec<Item>) -> Option<Vec<Item>> {
    let first_entry = items.iter().position(|item| item.entry().is_some()).unwrap_or(items.len());
    let is_held = |at: &usize| items[*at].is_definition() || (*at > first_entry && items[*at].is_fixed());
    let Some(first) = (0..items.len()).find(is_held) else { return Some(Vec::new()) };
    let is_layout = |item: &Item| matches!(item.role, Role::Blank | Role::Heading);
    let start = items[..first].iter().rposition(|item| !is_layout(item)).map_or(0, |last| last + 1);
    (!items[first..].iter().any(|item| item.entry().is_some())).then(|| items.split_off(start))
}

struct Section {
    /// Sorted by: the top, sections that came before any entry, the plan's sections, the other old ones.
    rank: (usize, usize),
    name: String,
    /// Each with its place in the section.
    items: Vec<(usize, Item)>,
}

/// Puts the entries in the plan's sections and order. Everything else stays under its old heading.
pub fn by_plan(items: Vec<Item>, new: Vec<Item>, listings: &Listings) -> Vec<Item> {
    let title = title(&items).cloned();
    let first_entry = items.iter().position(|item| item.entry().is_some()).unwrap_or(usize::MAX);
    let is_bare = |at: usize| {
        items[at + 1..].iter().find(|next| next.role != Role::Blank).is_none_or(|next| {
            next.role == Role::Heading && heading(&next.text).map(|h| h.0) <= heading(&items[at].text).map(|h| h.0)
        })
    };
    let mut sections = vec![Section { rank: (0, 0), name: String::new(), items: Vec::new() }];
    let mut front = Vec::new();
    for (at, item) in items.iter().chain(&new).enumerate() {
        let listed = item.note().and_then(|note| listings.get(note));
        let follows_text = at > 0 && items.get(at - 1).is_some_and(|previous| previous.role == Role::Text);
        let precedes_text = items.get(at + 1).is_some_and(|next| next.role == Role::Text);
        let stays = match item.role {
            Role::Hidden if at == 0 => {
                front.push(item.clone());
                false
            }
            Role::Blank => follows_text && precedes_text,
            Role::TableHead => precedes_text,
            // A heading with nothing under it is a statement of its own.
            Role::Heading => is_bare(at) && title.as_ref().is_none_or(|title| title.lines != item.lines),
            _ => item.text.contains(char::is_alphanumeric),
        };
        if !stays {
            continue;
        }
        let old = if title.as_ref().is_some_and(|title| title.section == item.section) { "" } else { &item.section };
        let name = listed.and_then(|listed| listed.section.as_deref()).unwrap_or(old);
        let rank = match listed {
            Some(listed) => (2, listed.position),
            None => (if at < first_entry { 1 } else { 3 }, at),
        };
        let found =
            sections.iter().position(|other| other.name.to_lowercase() == name.to_lowercase()).unwrap_or_else(|| {
                sections.push(Section { rank, name: name.to_owned(), items: Vec::new() });
                sections.len() - 1
            });
        let section = &mut sections[found];
        section.rank = section.rank.min(rank);
        let place = listed.map_or(if item.entry().is_none() && at < first_entry { 0 } else { usize::MAX }, |listed| {
            listed.position + 1
        });
        section.items.extend(
            (item.role != Role::Heading).then(|| (place, Item { section: section.name.clone(), ..item.clone() })),
        );
    }
    sections.retain(|section| !section.name.is_empty() || !section.items.is_empty());
    sections.sort_by_key(|section| section.rank);
    let mut arranged: Vec<Item> = front.into_iter().chain(title.clone()).collect();
    for Section { name, items: mut members, .. } in sections {
        members.sort_by_key(|(place, _)| *place);
        arranged.extend((!arranged.is_empty()).then(blank));
        let old = items.iter().find(|item| item.role == Role::Heading && item.section == name);
        arranged.extend((!name.is_empty()).then(|| old.cloned().unwrap_or_else(|| new_heading(&name))));
        arranged.extend(members.into_iter().map(|(_, item)| item));
    }
    arranged
}

/// Removes the headings and table heads of `emptied` sections that now have nothing under them.
pub fn prune(items: &mut Vec<Item>, emptied: &BTreeSet<String>) {
    let top = title(items).map(|title| title.section.clone());
    let mut kept: Vec<Item> = Vec::new();
    for item in items.drain(..).rev() {
        let next = kept.iter().rev().find(|next| next.role != Role::Blank);
        let is_spare = match item.role {
            Role::Heading if Some(&item.section) != top.as_ref() => {
                let level = |item: &Item| heading(&item.text).map(|(level, _)| level);
                next.is_none_or(|next| !is_content(next) && next.role == Role::Heading && level(next) <= level(&item))
            }
            Role::TableHead => !kept.last().is_some_and(|next| is_content(next) && is_table_row(&next.text)),
            _ => false,
        };
        if is_spare && emptied.contains(&item.section) {
            kept.truncate(kept.iter().rposition(|next| next.role != Role::Blank).map_or(0, |last| last + 1));
        } else {
            kept.push(item);
        }
    }
    items.extend(kept.into_iter().rev());
}

/// Gives every run of entries that are table rows a head, since a row alone is not a table.
pub fn head_tables(items: Vec<Item>, head: Option<&Item>) -> Vec<Item> {
    let mut headed: Vec<Item> = Vec::new();
    for item in items {
        let bars = |item: &Item| item.text.lines().next().map(|row| row.matches('|').count());
        let is_dead_entry = item.role == Role::Text && head.is_some_and(|head| bars(head) == bars(&item));
        let opens_table = (item.entry().is_some() || is_dead_entry)
            && is_table_row(&item.text)
            && !headed.last().is_some_and(|last| is_table_row(&last.text));
        headed.extend(head.filter(|_| opens_table).map(|head| Item { section: item.section.clone(), ..head.clone() }));
        headed.push(item);
    }
    headed
}

pub fn render(items: &[Item]) -> String {
    // A rule on the first line would open frontmatter, which hides everything up to the next three dashes.
    let hides = matches!(items, [first, rest @ ..]
        if first.role == Role::Text && first.text.lines().next().map(str::trim_end) == Some("---") && rest.iter().any(|item| item.text.contains("---")));
    let mut text = String::from(if hides { "\n" } else { "" });
    for line in items.chunk_by(names::share_a_row) {
        text.push_str(&names::joined(line));
        text.push('\n');
    }
    text
}
