//! The headings and labels over each entry of the old index. They may say where, or whether, its note holds.

use std::collections::BTreeMap;

use super::outline;
use crate::memory::index::{Item, Role};

/// By the line that each entry starts on.
pub struct Places<'a>(BTreeMap<usize, Vec<&'a str>>);

impl<'a> Places<'a> {
    pub fn of(items: &'a [Item]) -> Self {
        let words = |at: &usize| match items[*at].role {
            Role::Heading => Some(items[*at].section.as_str()),
            Role::Text => Some(items[*at].text.trim_matches(|c: char| c.is_whitespace() || "-*_:：".contains(c))),
            _ => None,
        };
        let entries = items.iter().zip(outline::leads(items)).filter(|(item, _)| item.entry().is_some());
        let place = |(item, leads): (&Item, Vec<usize>)| {
            let over = leads.iter().filter_map(words).filter(|words| !words.is_empty());
            Some((*item.lines.as_ref()?.start(), over.collect()))
        };
        Self(entries.filter_map(place).collect())
    }

    /// Outermost first.
    pub fn over(&self, item: &Item) -> &[&'a str] {
        item.lines.as_ref().and_then(|lines| self.0.get(lines.start())).map_or(&[], Vec::as_slice)
    }
}
