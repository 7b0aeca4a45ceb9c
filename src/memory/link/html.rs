//! The files that HTML tags name: `<a href="file.md">`, `<img src='file.png'>`.

use std::ops::Range;

use super::{Link, Setting, ahead, first_line, markup};
use crate::memory::path;

const NAMING_A_FILE: [&str; 5] = ["href", "src", "srcset", "poster", "data"];

pub fn links(text: &str) -> Vec<Link> {
    let tags = text.match_indices('<').filter(|(at, _)| text[at + 1..].starts_with(|c: char| c.is_ascii_alphabetic()));
    tags.flat_map(|(open, _)| in_tag(text, open)).flatten().collect()
}

fn in_tag(text: &str, open: usize) -> Option<Vec<Link>> {
    let rest = ahead(text, open + 1);
    let tag = &rest[..rest.find(['<', '>']).filter(|end| rest[*end..].starts_with('>'))?];
    let element = tag.split_whitespace().next().filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric()))?;
    let mut links: Vec<Link> = destinations(tag)
        .filter_map(|range| markup::to(text, open + 1 + range.start..open + 1 + range.end))
        .map(|link| Link { tentative: !path::is_markdown(&link.target), setting: Setting::Tag, ..link })
        // A template's placeholder.
        .filter(|link| !link.target.contains(['{', '$']))
        .collect();
    if let [link] = links.as_mut_slice()
        && element.eq_ignore_ascii_case("a")
    {
        let start = open + tag.len() + 2;
        if let Some(length) = first_line(ahead(text, start)).to_ascii_lowercase().find("</a>") {
            (link.range, link.label) = (open..start + length + "</a>".len(), Some(start..start + length));
        }
    }
    Some(links)
}

fn destinations(tag: &str) -> impl Iterator<Item = Range<usize>> {
    let attributes = tag.match_indices('=').filter_map(|(equals, _)| {
        let name = tag[..equals].split_whitespace().next_back()?.to_ascii_lowercase();
        let rest = tag[equals + 1..].trim_start();
        let quote = rest.chars().next().filter(|c| matches!(c, '"' | '\''));
        let rest = &rest[usize::from(quote.is_some())..];
        let value = rest.split(|c: char| quote.map_or(c.is_whitespace(), |quote| c == quote)).next()?;
        NAMING_A_FILE.contains(&name.as_str()).then(|| (name, tag.len() - rest.len(), value))
    });
    attributes.flat_map(|(name, start, value)| match name.as_str() {
        "srcset" => candidates(value, start),
        _ => std::iter::once(start..start + value.len()).collect(),
    })
}

/// The files of `small.png 1x, large.png 2x`, which stands at `start`.
fn candidates(set: &str, mut start: usize) -> Vec<Range<usize>> {
    let file = |candidate: &str| {
        let from = start + candidate.len() - candidate.trim_start().len();
        start += candidate.len() + 1;
        from..from + candidate.split_whitespace().next().map_or(0, str::len)
    };
    set.split(',').map(file).collect()
}
