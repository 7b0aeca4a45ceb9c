//! One entry of the index, in any of the line forms that real folders use, and new entries in the same form.

use std::collections::BTreeMap;

use super::{Item, Role};
use crate::memory::link::{self, Kind, Link};
use crate::memory::{INDEX, Memory, Target, path};
use crate::text::markdown::{is_table_row, list_marker};
use crate::text::squash;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// `None` if the link is dead.
    pub note: Option<String>,
    pub title: String,
    pub hook: String,
    /// Whether the line also leads with links to other notes, and so belongs to none of them alone.
    pub shared: bool,
    form: Form,
}

/// How an entry is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    bullet: String,
    style: Style,
    separator: String,
    /// In a table: how many columns there are, and which holds the link.
    columns: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Style {
    Markdown,
    Wiki,
    Backticks,
    Bare,
}

impl Default for Form {
    fn default() -> Self {
        Self { bullet: "- ".into(), style: Style::Markdown, separator: " — ".into(), columns: None }
    }
}

impl Form {
    /// The form that most of the entries have.
    pub fn of(items: &[Item]) -> Self {
        let mut votes: BTreeMap<&Form, (usize, usize)> = BTreeMap::new();
        for entry in items.iter().filter_map(Item::entry) {
            let vote = votes.entry(&entry.form).or_default();
            *vote = (vote.0 + usize::from(!entry.hook.is_empty()), vote.1 + 1);
        }
        votes.into_iter().max_by_key(|(_, vote)| *vote).map(|(form, _)| form.clone()).unwrap_or_default()
    }

    pub fn is_table(&self) -> bool {
        self.columns.is_some()
    }

    /// An entry for `note`. `is_plain` says whether its bare name leads to it and to nothing else.
    pub fn entry(&self, note: &str, is_plain: bool, title: &str, hook: &str, section: &str) -> Item {
        let (title, hook) = (squash(title), squash(hook));
        let link = match self.style {
            Style::Wiki if is_plain => format!("[[{}]]", path::without_extension(note)),
            Style::Backticks if is_plain => format!("`{note}`"),
            Style::Bare if is_plain => note.to_owned(),
            _ => {
                let label = title.replace('[', "(").replace(']', ")").replace("<!--", "").replace(['|', '\\'], "/");
                // A lone backtick in the label would pair with one in the hook and swallow the link.
                let label = if label.matches('`').count() % 2 == 1 { label.replace('`', "") } else { label };
                format!("[{}]({})", crate::text::clip(&label, 120), link::destination(note))
            }
        };
        let text = match self.columns {
            Some((count, at)) => {
                let mut cells = vec![String::new(); count.max(2)];
                let last = cells.len() - 1;
                cells[if at >= last { 0 } else { at + 1 }] = hook.replace("\\|", "|").replace('|', "\\|");
                cells[at.min(last)] = link;
                format!("| {} |", cells.join(" | "))
            }
            None if hook.is_empty() => format!("{}{link}", self.bullet),
            None => format!("{}{link}{}{hook}", self.bullet, self.separator),
        };
        let entry = Entry { note: Some(note.to_owned()), title, hook, shared: false, form: self.clone() };
        Item::new(Role::Entry(entry), text, section)
    }
}

/// An entry leads with a link to a note, after at most a short label. A sentence that holds a link is not one.
pub fn entry(memory: &Memory, from: &str, text: &str) -> Option<Entry> {
    let first_line = text.lines().next()?;
    let marker = list_marker(first_line).unwrap_or(0);
    let links = link::scan(first_line);
    let link = links.first()?;
    let target = memory.resolve(from, link);
    let named = target.path().filter(|path| path::is_markdown(path) && !path.eq_ignore_ascii_case(INDEX));
    let dead = target == Target::Missing;
    if named.is_none() && !dead {
        return None;
    }
    let (before, after) = (text.get(marker..link.range.start)?, &text[link.range.end..]);
    let is_row = is_table_row(text);
    let dressing = |c: char| c.is_whitespace() || "*_`".contains(c);
    let label = before.trim_matches(dressing);
    let is_label = label.chars().count() <= 60
        && (label.ends_with([':', '—', '–', '-', '→', '(']) || !label.contains(char::is_alphanumeric));
    if !(is_row || is_label) || (dead && link.kind == Kind::Wiki && !label.is_empty()) {
        return None;
    }
    let after = after.trim_start_matches(['*', '_', '`']);
    let after = after.strip_prefix(')').filter(|_| label.ends_with('(')).unwrap_or(after);
    let marks = [" — ", " – ", " -- ", " - ", ": ", " : ", " → ", "：", " · "];
    let separator = marks.into_iter().find(|mark| after.starts_with(mark));
    let rest = &after[separator.map_or(0, str::len)..];
    // "deploy.md must be read first" is a rule.
    if link.kind == Kind::Mention
        && !is_row
        && separator.is_none()
        && rest.trim_start().starts_with(char::is_alphabetic)
    {
        return None;
    }
    let label = label.trim_matches(|c: char| dressing(c) || ":—–-→(".contains(c));
    let own_title = link.label.clone().map(|label| text[label].trim_matches(dressing));
    let (title, hook) = if is_row {
        let cells = before.split('|').chain(after.split(" | ")).map(|cell| cell.trim_matches([' ', '|']));
        let cells: Vec<&str> = cells.filter(|cell| cell.contains(char::is_alphanumeric)).collect();
        (own_title.unwrap_or("").to_owned(), cells.join(" — "))
    } else {
        let titles: Vec<&str> =
            [label].into_iter().chain(own_title).filter(|title| title.contains(char::is_alphanumeric)).collect();
        (titles.join(": "), squash(rest))
    };
    let beside = |other: &Link| {
        other.range.start >= link.range.end
            && !text[link.range.end..other.range.start].contains(char::is_alphanumeric)
            && separator.is_none()
    };
    let style = match link.kind {
        Kind::Markdown => Style::Markdown,
        Kind::Wiki => Style::Wiki,
        _ if before.ends_with('`') => Style::Backticks,
        _ => Style::Bare,
    };
    let bullet = first_line[..marker].trim_start();
    let form = Form {
        bullet: if bullet.starts_with(['*', '+']) { format!("{} ", &bullet[..1]) } else { "- ".into() },
        style,
        separator: separator.unwrap_or(" — ").to_owned(),
        columns: is_row.then(|| {
            (first_line.matches('|').count().saturating_sub(1), before.matches('|').count().saturating_sub(1))
        }),
    };
    Some(Entry { note: named.map(str::to_owned), title, hook, shared: links.iter().any(beside), form })
}
