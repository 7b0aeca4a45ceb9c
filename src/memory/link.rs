//! Finds what may be a reference to a note. Whether it is one is for the resolver to say.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::frontmatter::{Frontmatter, MERGED_FROM};
use super::path;
use crate::text::{is_cjk, markdown};

/// Nothing longer is a link, which also keeps the scan linear.
const LONGEST: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `[[name]]`
    Wiki,
    /// `[label](file.md)`, or the definition `[label]: file.md`
    Markdown,
    /// A bare `file.md`
    Mention,
    /// A note's name as the value of a key such as `supersedes`
    Value,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub kind: Kind,
    /// Decoded, without any `#anchor`.
    pub target: String,
    pub range: Range<usize>,
    /// The part to replace when the target moves.
    pub target_range: Range<usize>,
    pub label: Option<Range<usize>>,
    pub line: usize,
    /// It is a link only if it resolves: a mention, or anything in a code span.
    pub tentative: bool,
}

impl Link {
    pub fn new(kind: Kind, target: &str, target_range: Range<usize>) -> Self {
        let tentative = matches!(kind, Kind::Mention | Kind::Value);
        Self {
            kind,
            target: target.to_owned(),
            range: target_range.clone(),
            target_range,
            label: None,
            line: 0,
            tentative,
        }
    }

    pub fn shifted(mut self, by: usize) -> Self {
        for range in [&mut self.range, &mut self.target_range].into_iter().chain(&mut self.label) {
            *range = range.start + by..range.end + by;
        }
        self
    }

    pub fn is_definition(&self) -> bool {
        self.kind == Kind::Markdown && self.label.is_none()
    }

    /// Its label in `text`, or else its target.
    pub fn words<'a>(&'a self, text: &'a str) -> &'a str {
        self.label.clone().map_or(&self.target, |label| &text[label])
    }

    /// The heading that it points at in `text`, as written.
    pub fn anchor<'a>(&self, text: &'a str) -> Option<&'a str> {
        let rest = text[self.target_range.end..self.range.end].strip_prefix('#')?;
        let ends: &[char] = if self.kind == Kind::Wiki { &['|', ']'] } else { &[' ', ')', '>'] };
        rest.split(ends).next()
    }

    /// Everything but the label.
    pub fn markup(&self) -> Vec<Range<usize>> {
        match &self.label {
            Some(label) => vec![self.range.start..label.start, label.end..self.range.end],
            None => vec![self.range.clone()],
        }
    }
}

/// The links of a Markdown text, in order. Fenced code holds none.
pub fn scan(text: &str) -> Vec<Link> {
    let mut links = wikilinks(text);
    links.extend(markdown_links(text));
    links.extend(definitions(text));
    links.sort_by_key(|link| link.range.start);
    let mut markup: Vec<Range<usize>> = links.iter().flat_map(Link::markup).collect();
    markup.sort_by_key(|range| range.start);
    let is_markup = |at: usize| {
        markup[..markup.partition_point(|range| range.start <= at)].last().is_some_and(|range| at < range.end)
    };
    links.extend(mentions(text).filter(|link| !is_markup(link.range.end - 1)));
    if links.is_empty() {
        return links;
    }
    let code = markdown::code(text);
    links.retain_mut(|link| {
        let code = markdown::code_at(&code, link.range.start);
        link.tentative |= code.is_some();
        !code.is_some_and(|code| code.fenced)
    });
    links.sort_by_key(|link| link.range.start);
    links
}

/// Up to the end of the line, or as far as a link can reach.
fn ahead(text: &str, from: usize) -> &str {
    let rest = &text[from..text.floor_char_boundary(from + LONGEST)];
    rest.split('\n').next().unwrap_or(rest)
}

fn wikilinks(text: &str) -> Vec<Link> {
    let mut links = Vec::new();
    for (open, _) in
        text.match_indices('[').filter(|(at, _)| text[at + 1..].starts_with('[') && !text[at + 2..].starts_with('['))
    {
        let start = open + 2;
        let Some((inner, after)) = ahead(text, start).split_once(']') else { continue };
        if !after.starts_with(']') || inner.contains('[') {
            continue;
        }
        let written = inner.split(['|', '#']).next().unwrap_or(inner).trim_end_matches('\\');
        let target = written.trim();
        if !target.contains(char::is_alphanumeric) {
            continue;
        }
        let from = start + (written.len() - written.trim_start().len());
        let mut link = Link::new(Kind::Wiki, target, from..from + target.len());
        link.range = open..start + inner.len() + 2;
        link.label = inner.find('|').map(|bar| start + bar + 1..start + inner.len());
        // `[[:space:]]`, `[[ -f x ]]`, `[[1, 2]]`
        link.tentative = inner.starts_with([' ', ':', '^']) || target.contains(['$', '"', '=', ',', '<', '\\', '*']);
        links.push(link);
    }
    links
}

fn markdown_links(text: &str) -> Vec<Link> {
    let mut links = Vec::new();
    for (close, _) in text.match_indices("](") {
        let behind = &text[text.ceil_char_boundary(close.saturating_sub(LONGEST))..close];
        let Some(open) = unmatched(behind.char_indices().rev(), ']', '[') else { continue };
        let open = close - behind.len() + open;
        let rest = ahead(text, close + 2);
        let Some(length) = unmatched(rest.char_indices(), '(', ')') else { continue };
        let inner = rest[..length].trim_start();
        let mut start = close + 2 + length - inner.len();
        let destination = match inner.strip_prefix('<').and_then(|inner| inner.split_once('>')) {
            Some((destination, _)) => {
                start += 1;
                destination
            }
            None => inner.split(" \"").next().unwrap_or(inner).trim_end(),
        };
        let Some(mut link) = local(destination, start) else { continue };
        link.range = open..close + 2 + length + 1;
        link.label = Some(open + 1..close);
        links.push(link);
    }
    links
}

/// The link for a destination that starts at `start`, unless it is a URL.
fn local(destination: &str, start: usize) -> Option<Link> {
    let written = destination.split('#').next()?;
    let written = written.find(".md?").map_or(written, |dot| &written[..dot + 3]);
    let has_scheme = written.split('/').next().is_some_and(|first| first.contains(':'));
    let target = percent_decode_str(written).decode_utf8_lossy();
    (!written.is_empty() && !has_scheme).then(|| Link::new(Kind::Markdown, &target, start..start + written.len()))
}

/// `[label]: file.md`
fn definitions(text: &str) -> impl Iterator<Item = Link> {
    text.match_indices("]: ").filter_map(|(close, _)| {
        let label = text[text.ceil_char_boundary(close.saturating_sub(LONGEST))..close].rsplit('\n').next()?;
        label.trim_start().strip_prefix('[').filter(|label| !label.starts_with('^') && !label.contains(['[', ']']))?;
        let rest = ahead(text, close + 3);
        let (inner, end) = rest.trim_start().strip_prefix('<').map_or((rest.trim_start(), ' '), |inner| (inner, '>'));
        let link = local(inner.split(end).next()?, close + 3 + rest.len() - inner.len())?;
        path::is_markdown(&link.target).then_some(Link { tentative: true, ..link })
    })
}

fn unmatched(chars: impl Iterator<Item = (usize, char)>, deeper: char, wanted: char) -> Option<usize> {
    let mut depth = 0usize;
    for (at, c) in chars {
        if c == wanted && depth == 0 {
            return Some(at);
        }
        depth = depth + usize::from(c == deeper) - usize::from(c == wanted);
    }
    None
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "_-./~".contains(c) || unicode_normalization::char::is_combining_mark(c)
}

fn mentions(text: &str) -> impl Iterator<Item = Link> {
    let names = text.match_indices(".md").filter_map(|(dot, _)| {
        let (end, after) = (dot + 3, &text[dot + 3..]);
        let continues = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if continues(after) || after.strip_prefix(['.', '/']).is_some_and(continues) {
            return None;
        }
        let behind = &text[text.ceil_char_boundary(dot.saturating_sub(LONGEST))..dot];
        let name = &behind[behind.trim_end_matches(is_name_char).len()..];
        // Chinese and Japanese put no space before a name: it starts with the Latin letters, or after a word like "see".
        let latin = name.trim_end_matches(|c| !is_cjk(c)).len();
        let led = name.rmatch_indices(|c| is_cjk(c) && "はをにのとがもでへやば见見看考照在阅読读和与及".contains(c));
        let mut starts: Vec<usize> = led.take(8).map(|(at, word)| at + word.len()).chain([0]).collect();
        starts.extend(Some(latin).filter(|at| !starts.contains(at) && name[*at..].starts_with(char::is_alphanumeric)));
        let names = starts.into_iter().map(move |at| &name[at..]);
        Some(names.filter(|name| !name.is_empty() && !name.starts_with("//")).map(move |name| dot - name.len()..end))
    });
    names.flatten().map(|range| Link::new(Kind::Mention, &text[range.clone()], range))
}

/// Links in frontmatter values, and bare names under keys that are known to refer to notes.
pub fn in_frontmatter(text: &str, front: &Frontmatter) -> Vec<Link> {
    const REFERRING: [&str; 12] = [
        "relat", "supersed", "see", "link", "ref", "depend", "parent", "child", "replac", "extends", "conflict",
        "follows",
    ];
    let mut links = Vec::new();
    let mut line_ends = text.match_indices('\n').map(|(at, _)| at).zip(1..);
    for field in &front.fields {
        let Some((end, _)) = line_ends.find(|(_, line)| line == field.lines.end()) else { break };
        let Some(start) = end.checked_sub(field.raw.len()).filter(|start| text.get(*start..end) == Some(&field.raw))
        else {
            continue;
        };
        if field.key == "name" || field.key == MERGED_FROM {
            continue;
        }
        let mut found = scan(&field.raw);
        let referring = REFERRING.iter().any(|word| field.key.to_lowercase().contains(word));
        let mut from = 0;
        for item in field.items().unwrap_or_default() {
            let Some(at) = field.raw[from..].find(&item).map(|at| from + at) else { continue };
            from = at + item.len();
            let distinctive = item.contains(['_', '-']) && !matches!(field.key.as_str(), "description" | "type");
            if (referring || distinctive) && !item.is_empty() && !item.contains('[') && !path::is_markdown(&item) {
                found.push(Link::new(Kind::Value, &item, at..from));
            }
        }
        found.sort_by_key(|link| link.range.start);
        links.extend(found.into_iter().map(|link| link.shifted(start)));
    }
    links
}

/// A path as a Markdown link's destination.
pub fn destination(path: &str) -> String {
    let escape = |c: char| if " %#()<>\":".contains(c) { format!("%{:02X}", c as u32) } else { c.to_string() };
    path.chars().map(escape).collect()
}

/// A Markdown link in the file `from` to the file `to`.
pub fn between(from: &str, to: &str, label: &str) -> String {
    let label = label.replace('[', "(").replace(']', ")").replace(['`', '\\', '<'], "");
    format!("[{label}]({})", destination(&path::relative(from, to)))
}

/// Words of a note for use in another file, where its links would lead elsewhere or dangle a second time.
pub fn unlinked(text: &str) -> String {
    let mut plain = text.to_owned();
    let mut end = text.len();
    for link in scan(text).iter().rev().filter(|link| link.kind != Kind::Mention) {
        if link.range.end <= end {
            plain.replace_range(link.range.clone(), link.words(text));
            end = link.range.start;
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn firm(text: &str) -> Vec<String> {
        scan(text).into_iter().filter(|link| !link.tentative).map(|link| link.target).collect()
    }

    #[test]
    fn links_are_found_in_every_form() {
        let text =
            "[[a|A]] [[b.md#x]] [T [x]](my note.md) [U](<c d.md> \"t\") [V](e%20f.md#top) [W](https://x.example/g.md)";
        assert_eq!(firm(text), ["a", "b.md", "my note.md", "c d.md", "e f.md"]);
        assert_eq!(scan("see sub/h.md, 배포.md를 and i.mdx").len(), 2);
    }

    #[test]
    fn shell_regex_and_code_are_not_links() {
        assert!(firm("[[:space:]] and [[ -f x ]] and `[[bin]]`\n\n```\n[[a]]\n```\n").is_empty());
    }
}
