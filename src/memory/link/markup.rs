//! Wikilinks, inline links and definitions. These are read more loosely than CommonMark would: people leave spaces in a
//! destination, and a link in indented text or in a code span still means a note.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::{Kind, Link, Setting, ahead, behind, first_line, last_line};
use crate::memory::path;

pub fn wikilinks(text: &str) -> Vec<Link> {
    let mut links = Vec::new();
    for (open, _) in
        text.match_indices('[').filter(|(at, _)| text[at + 1..].starts_with('[') && !text[at + 2..].starts_with('['))
    {
        let start = open + 2;
        let Some((inner, after)) = first_line(ahead(text, start)).split_once(']') else { continue };
        if !after.starts_with(']') || inner.contains('[') {
            continue;
        }
        let place = inner.split('|').next().unwrap_or(inner).trim_end_matches('\\');
        let (written, anchor) = place.split_once('#').map_or((place, None), |(name, anchor)| (name, Some(anchor)));
        let target = written.trim();
        if !target.contains(char::is_alphanumeric) && !place.starts_with('#') {
            continue;
        }
        let from = start + (written.len() - written.trim_start().len());
        let mut link = Link::new(Kind::Wiki, target, from..from + target.len());
        link.range = with_bang(text, open)..start + inner.len() + 2;
        link.anchor = anchor.map(|anchor| start + place.len() - anchor.len()..start + place.len());
        link.label = inner.find('|').map(|bar| start + bar + 1..start + inner.len());
        // `[[:space:]]`, `[[ -f x ]]`, `[[1, 2]]`
        link.tentative = inner.starts_with([' ', ':', '^']) || target.contains(['$', '"', '=', ',', '<', '\\', '*']);
        links.push(link);
    }
    links
}

/// The `!` of an image or an embed belongs to it.
fn with_bang(text: &str, open: usize) -> usize {
    open - usize::from(text[..open].ends_with('!'))
}

/// `[label](file.md "title")`, URLs included.
pub fn inline_links(text: &str) -> impl Iterator<Item = Link> {
    text.match_indices("](").filter_map(|(close, _)| {
        let before = behind(text, close);
        let open = close - before.len() + opening_bracket(before)?;
        let line = first_line(ahead(text, close + 2));
        let start = close + 2 + line.len() - line.trim_start().len();
        let (destination, end) = destination_and_end(line.trim_start())?;
        let link = to(text, start + destination.start..start + destination.end)?;
        Some(Link { range: with_bang(text, open)..start + end, label: Some(open + 1..close), ..link })
    })
}

fn opening_bracket(before: &str) -> Option<usize> {
    let mut depth = 0usize;
    for (at, bracket) in before.rmatch_indices(['[', ']']) {
        match bracket {
            "[" if depth == 0 => return Some(at),
            "[" => depth -= 1,
            _ => depth += 1,
        }
    }
    None
}

/// Where the destination is in what follows `](`, and where the link ends.
fn destination_and_end(rest: &str) -> Option<(Range<usize>, usize)> {
    if let Some(close) = rest.strip_prefix('<').and_then(|_| rest.find('>')) {
        return Some((1..close, close + 1 + ending(&rest[close + 1..])?));
    }
    let mut depth = 0usize;
    for (at, c) in rest.char_indices().filter(|(at, _)| !rest[..*at].ends_with('\\')) {
        match c {
            ')' | ' ' | '\t' if depth == 0 => {
                if let Some(length) = ending(&rest[at..]) {
                    return Some((0..at, at + length));
                }
            }
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The length of the title, if any, and the closing bracket that `rest` starts with.
fn ending(rest: &str) -> Option<usize> {
    let closed = |after: &str| after.trim_start().strip_prefix(')').map(|after| rest.len() - after.len());
    closed(rest).or_else(|| after_title(rest).find_map(closed))
}

/// What follows each place where the title that `rest` starts with may end.
fn after_title(rest: &str) -> impl Iterator<Item = &str> {
    let title = rest.trim_start();
    let opened = [('"', '"'), ('\'', '\''), ('(', ')')].into_iter();
    let opened = opened.filter_map(move |(open, close)| Some((title.strip_prefix(open)?, close)));
    opened.flat_map(|(title, close)| title.match_indices(close).map(move |(at, _)| &title[at + 1..]))
}

/// The link for the destination at `range`.
pub fn to(text: &str, range: Range<usize>) -> Option<Link> {
    let destination = Some(&text[range.clone()]).filter(|destination| !destination.is_empty())?;
    let file = destination.split('#').next()?;
    // A note's own name may hold a question mark.
    let query = file.find(".md?").map(|dot| dot + 3).or(file.find('?').filter(|_| !path::is_markdown(file)));
    let written = &file[..query.unwrap_or(file.len())];
    let target = percent_decode_str(written).decode_utf8_lossy();
    let link = Link::new(Kind::Markdown, &target, range.start..range.start + written.len());
    Some(Link { anchor: (file.len() < destination.len()).then(|| range.start + file.len() + 1..range.end), ..link })
}

/// `[label]: file.md "title"`
pub fn definitions(text: &str) -> impl Iterator<Item = Link> {
    text.match_indices("]:").filter_map(|(close, _)| {
        let label = last_line(behind(text, close)).trim_start_matches([' ', '\t', '>']).strip_prefix('[')?;
        if label.starts_with('^') || label.contains(['[', ']']) {
            return None;
        }
        // The destination may stand on the next line.
        let rest = ahead(text, close + 2);
        let inner = rest.trim_start_matches([' ', '\t']);
        let inner = inner.strip_prefix('\n').unwrap_or(inner).trim_start_matches([' ', '\t']);
        let (inner, ends): (_, &[char]) =
            inner.strip_prefix('<').map_or((inner, &[' ', '\t']), |inner| (inner, &['>']));
        let (destination, after) = first_line(inner).split_once(ends).unwrap_or((first_line(inner), ""));
        let start = close + 2 + rest.len() - inner.len();
        let link = to(text, start..start + destination.len())?;
        // `[Status]: done`, `[Fixed]: main.rs no longer hangs`
        let stands_alone = after.trim().is_empty() || after_title(after).any(|after| after.trim().is_empty());
        let is_file = link.target.is_empty() || path::has_extension(&link.target) || link.target.starts_with("../");
        (path::is_markdown(&link.target) || (stands_alone && is_file)).then_some(Link {
            tentative: true,
            setting: Setting::Definition,
            ..link
        })
    })
}
