//! Reference links, such as `[Deploy][d]`, which lead nowhere once they are apart from their `[d]: deploy.md`.

use std::collections::{BTreeMap, BTreeSet};

use pulldown_cmark::{Event, LinkType, Parser, Tag};

use super::arrange;
use crate::memory::index::{self, Item, Role};
use crate::memory::{INDEX, Memory};
use crate::text::{fold, squash};

/// `items` with each reference link spelled out, so that any line can move alone, and without the spent definitions.
pub fn inlined(memory: &Memory, items: &[Item]) -> Vec<Item> {
    let definitions: Vec<Item> = items.iter().filter(|item| item.is_definition()).cloned().collect();
    let written: BTreeMap<String, &str> = definitions.iter().rev().filter_map(parts).collect();
    let (below, mut spent, mut needed) = (arrange::render(&definitions), BTreeSet::new(), BTreeSet::new());
    let mut items = items.to_vec();
    for item in items.iter_mut().filter(|item| !written.is_empty() && !item.is_definition() && item.text.contains('['))
    {
        let indent = item.text.len() - item.text.trim_start().len();
        let text = format!("{}\n\n{below}", &item.text[indent..]);
        let uses = Parser::new(&text).into_offset_iter().filter_map(|(event, range)| match event {
            Event::Start(Tag::Link {
                link_type: LinkType::Reference | LinkType::Collapsed | LinkType::Shortcut,
                id,
                ..
            }) => Some((fold(&squash(&id)), range)),
            _ => None,
        });
        for (name, range) in uses.collect::<Vec<_>>().into_iter().rev() {
            let (Some(target), Some(link)) = (written.get(&name), item.text[indent..].get(range.clone())) else {
                continue;
            };
            if item.is_fixed() {
                needed.insert(name);
                continue;
            }
            let label = link.rsplit_once("][").map_or(link.trim_end_matches(']'), |(label, _)| label);
            let end = range.end + if text[range.end..].starts_with("[]") { 2 } else { 0 };
            let inline = format!("{label}]({target})");
            item.text.replace_range(indent + range.start..indent + end, &inline);
            if item.role == Role::Text {
                item.role = index::entry(memory, INDEX, &item.text).map_or(Role::Text, Role::Entry);
            }
            spent.insert(name);
        }
    }
    let is_spent = |item: &Item| parts(item).is_some_and(|(name, _)| spent.contains(&name) && !needed.contains(&name));
    items.retain(|item| !(item.is_definition() && is_spent(item)));
    items
}

/// The name of a definition, and all that follows it.
fn parts(definition: &Item) -> Option<(String, &str)> {
    let (name, target) = definition.text.trim().strip_prefix('[')?.split_once("]:")?;
    Some((fold(&squash(name)), target.trim()))
}
