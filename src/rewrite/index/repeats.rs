//! Lines of the index that were written twice.

use std::collections::BTreeSet;

use crate::memory::index::{Item, Role};
use crate::text::markdown::{heading, is_table_row, list_marker};
use crate::text::squash;

/// Where in `items` a line stands that stood before under the same headings and the same lead-in.
/// Elsewhere the same words may say another thing.
pub fn find(items: &[Item]) -> BTreeSet<usize> {
    let is_nested = |item: &Item| item.role != Role::Blank && item.text.starts_with([' ', '\t']);
    let mut headings: Vec<(usize, &str)> = Vec::new();
    let mut lead_in = "";
    let (mut seen, mut repeats) = (BTreeSet::new(), BTreeSet::new());
    for (at, item) in items.iter().enumerate() {
        if let Some((level, text)) = heading(&item.text).filter(|_| item.role == Role::Heading) {
            headings.retain(|(above, _)| *above < level);
            headings.push((level, text));
            lead_in = "";
        }
        // Rows of data and lines of code may well be equal.
        let is_data = item.role == Role::Text
            && (is_table_row(&item.text) || item.text.starts_with(['`', '~']) || item.is_fixed());
        let is_statement = matches!(item.role, Role::Entry(_) | Role::Text) && item.text.contains(char::is_alphabetic);
        if !is_statement || is_data || is_nested(item) || items.get(at + 1).is_some_and(is_nested) {
            continue;
        }
        let text = item.text.trim_end();
        let marker = list_marker(text);
        let is_sentence = text.ends_with(['.', '!', '。']);
        if item.role == Role::Text && (text.ends_with([':', '：']) || (marker.is_none() && !is_sentence)) {
            repeats.extend((lead_in == text && items[at - 1].text.trim_end() == text).then_some(at));
            lead_in = text;
            continue;
        }
        // A numbered step may come again.
        let words = if text.starts_with(['-', '*', '+']) { &text[marker.unwrap_or(0)..] } else { text };
        if !seen.insert((headings.clone(), lead_in, squash(words))) {
            repeats.insert(at);
        }
    }
    repeats
}
