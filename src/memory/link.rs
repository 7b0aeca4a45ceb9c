//! Finds what may be a reference to a note. Whether it is one is for the resolver to say.

mod html;
mod markup;
mod mention;
mod place;
mod values;

use std::ops::Range;

use percent_encoding::{CONTROLS, utf8_percent_encode};

pub(super) use mention::with_lead;
pub use place::Place;
pub use values::in_frontmatter;

use super::path;
use crate::text::markdown;

/// Nothing longer is a link, which also keeps the scan linear.
const LONGEST: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `[[name]]`
    Wiki,
    /// `[label](file.md)`, the definition `[label]: file.md`, or an HTML attribute such as `href`
    Markdown,
    /// A bare `file.md`
    Mention,
    /// A note's name as the value of a key such as `supersedes`
    Value,
}

/// What a link stands in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    Prose,
    Definition,
    Tag,
    /// A code span
    Code,
    /// A command, which runs in the project's folder and not in this one
    Command,
    /// The label of a Markdown link with this destination
    Label(String),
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
    /// What follows the `#`.
    pub anchor: Option<Range<usize>>,
    pub setting: Setting,
    pub line: usize,
    /// It is a link only if it resolves: a mention, or anything in a code span.
    pub tentative: bool,
    /// What stands before a mention on its line, which may be the start of a name with spaces.
    pub lead: String,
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
            anchor: None,
            setting: Setting::Prose,
            line: 0,
            tentative,
            lead: String::new(),
        }
    }

    pub fn shifted(mut self, by: usize) -> Self {
        for range in
            [&mut self.range, &mut self.target_range].into_iter().chain(&mut self.label).chain(&mut self.anchor)
        {
            *range = range.start + by..range.end + by;
        }
        self
    }

    /// `path` as its new destination. If it had letters beyond ASCII as `%C3%A9`, so has this.
    pub fn destination(&self, path: &str) -> String {
        let plain = destination(path);
        let was_encoded = !self.target.is_ascii() && self.target_range.len() > destination(&self.target).len();
        if was_encoded { utf8_percent_encode(&plain, CONTROLS).to_string() } else { plain }
    }

    pub fn is_code(&self) -> bool {
        matches!(self.setting, Setting::Code | Setting::Command)
    }

    /// Its label in `text`, or else its target.
    pub fn words<'a>(&'a self, text: &'a str) -> &'a str {
        self.label.clone().map_or(&self.target, |label| &text[label])
    }

    /// The heading or block that it points at in `text`, as written.
    pub fn anchor<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.anchor.clone().map(|anchor| &text[anchor])
    }

    /// Everything but the label.
    pub fn markup(&self) -> Vec<Range<usize>> {
        match &self.label {
            Some(label) => vec![self.range.start..label.start, label.end..self.range.end],
            None => vec![self.range.clone()],
        }
    }
}

/// The links of a Markdown text to other files, in order. Fenced code holds none.
pub fn scan(text: &str) -> Vec<Link> {
    let mut links = with_anchors(text);
    links.retain(|link| !link.target.is_empty());
    links
}

/// [`scan`], and the links to a place in the text itself, such as `[above](#setup)`, whose target is empty.
pub fn with_anchors(text: &str) -> Vec<Link> {
    let mut links = markup::wikilinks(text);
    links.extend(markup::inline_links(text).chain(markup::definitions(text)).chain(html::links(text)));
    links.sort_by_key(|link| link.range.start);
    let mentions = mention::beside(&links, text);
    links.retain(|link| link.kind == Kind::Wiki || !path::is_url(&text[link.target_range.clone()]));
    links.extend(mentions);
    if links.is_empty() {
        return links;
    }
    let code = markdown::code(text);
    links.retain_mut(|link| match markdown::code_at(&code, link.range.start) {
        Some(code) if code.fenced => false,
        Some(code) => {
            let is_command = link.kind == Kind::Mention && mention::is_in_command(text, &code.range, link);
            link.setting = if is_command { Setting::Command } else { Setting::Code };
            link.tentative = true;
            true
        }
        None => true,
    });
    links.sort_by_key(|link| link.range.start);
    links
}

/// As far on from `from` as a link can reach.
fn ahead(text: &str, from: usize) -> &str {
    &text[from..text.floor_char_boundary(from + LONGEST)]
}

/// As far back from `to` as a link can reach.
fn behind(text: &str, to: usize) -> &str {
    &text[text.ceil_char_boundary(to.saturating_sub(LONGEST))..to]
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or(text)
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or(text)
}

/// What is the same in `text` wherever its links lead: "See [[a]] first." -> "See  first."
pub fn apart_from_links(text: &str) -> String {
    crate::text::splice(text, scan(text).into_iter().map(|link| (link.range, String::new())).collect())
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
    fn a_title_a_query_and_an_anchor_are_no_part_of_the_target() {
        let text =
            r#"[a](a.md 'x') [b](b.md (x)) [c]( c.md#top "x) y" ) ![d](d.png?raw=1) [e](e (old).md) [f](<f).md>)"#;
        assert_eq!(firm(text), ["a.md", "b.md", "c.md", "d.png", "e (old).md", "f).md"]);
        assert_eq!(scan(text)[2].anchor(text), Some("top"));
    }

    #[test]
    fn shell_regex_and_code_are_not_links() {
        assert!(firm("[[:space:]] and [[ -f x ]] and `[[bin]]`\n\n```\n[[a]]\n```\n").is_empty());
    }
}
