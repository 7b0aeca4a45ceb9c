//! The index as a list of items, in any of the line forms that real folders use, and new entries in the same form.

use std::collections::BTreeMap;

use super::link::{self, Kind, Link};
use super::{INDEX, Lines, Memory, Note, Target, path};
use crate::text::markdown::{self, heading, is_table_row, is_table_rule, list_marker};
use crate::text::{managed, squash};

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Frontmatter and comments, which are never loaded.
    Hidden,
    Blank,
    Heading,
    /// The first two lines of a table.
    TableHead,
    Entry(Entry),
    /// Anything else, such as a rule written straight into the index.
    Text,
}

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

#[derive(Clone, Debug)]
pub struct Item {
    pub role: Role,
    /// Without the last line end.
    pub text: String,
    /// Where it stood in the old index, if it did.
    pub lines: Option<Lines>,
    /// The heading that it stands under.
    pub section: String,
}

impl Item {
    pub fn new(role: Role, text: String, section: &str) -> Self {
        Self { role, text, lines: None, section: section.to_owned() }
    }

    pub fn entry(&self) -> Option<&Entry> {
        match &self.role {
            Role::Entry(entry) => Some(entry),
            _ => None,
        }
    }

    /// Whether it is a block between the markers of git or another tool, which stays whole and where it is.
    pub fn is_fixed(&self) -> bool {
        self.role == Role::Text && managed::ranges(&self.text).first().is_some_and(|lines| *lines.start() == 1)
    }

    pub fn is_definition(&self) -> bool {
        self.role == Role::Text && is_definition(&self.text)
    }

    pub fn note(&self) -> Option<&str> {
        self.entry()?.note.as_deref()
    }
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

impl Memory {
    pub fn index_items(&self) -> Vec<Item> {
        self.index.as_ref().map(|index| parse(self, index)).unwrap_or_default()
    }
}

/// The items of the index, or of a note that serves as one.
pub fn parse(memory: &Memory, index: &Note) -> Vec<Item> {
    let body_start = index.text.len() - index.body().len();
    let lines_of = |range: std::ops::Range<usize>| {
        index.line_at(body_start + range.start)..=index.line_at(body_start + range.end - 1)
    };
    let comments = markdown::comment_blocks(index.body()).into_iter().map(lines_of);
    // A long comment with text after it stays in one piece, so that no entry is put inside it.
    let comments = comments.filter_map(|lines| match index.lines(&lines).trim_end().ends_with("-->") {
        true => Some((lines, Role::Hidden)),
        false => (lines.start() != lines.end()).then_some((lines, Role::Text)),
    });
    let fences = markdown::code(index.body()).into_iter().filter(|code| code.fenced).map(|code| lines_of(code.range));
    // An unclosed fence would hide every entry after it.
    let closed =
        |lines: &Lines| lines.start() != lines.end() && index.line(*lines.end()).trim().starts_with(['`', '~']);
    let mut whole: BTreeMap<usize, (Lines, Role)> = comments
        .chain(fences.filter(closed).map(|lines| (lines, Role::Text)))
        .map(|item| (*item.0.start(), item))
        .collect();
    for lines in managed::ranges(index.body()) {
        let lines = index.front.lines + lines.start()..=index.front.lines + lines.end();
        whole.insert(*lines.start(), (lines, Role::Text));
    }
    if index.front.lines > 0 {
        whole.insert(1, (1..=index.front.lines, Role::Hidden));
    }
    let mut items: Vec<Item> = Vec::new();
    let mut section = String::new();
    let mut number = 1;
    while number <= index.line_count() {
        let line = index.line(number);
        let (lines, role) = whole.remove(&number).unwrap_or_else(|| {
            if line.trim().is_empty() {
                (number..=number, Role::Blank)
            } else if heading(line).is_some() {
                (number..=number, Role::Heading)
            } else if is_definition(line) {
                (number..=number, Role::Text)
            } else if is_table_row(line) && is_table_rule(index.line(number + 1)) {
                (number..=number + 1, Role::TableHead)
            } else {
                let continues =
                    |next: &usize| !whole.contains_key(next) && continues(memory, index, line, index.line(*next));
                let lines = number..=(number + 1..=index.line_count()).take_while(continues).last().unwrap_or(number);
                let entry = entry(memory, &index.path, index.lines(&lines));
                (lines, entry.map_or(Role::Text, Role::Entry))
            }
        });
        if role == Role::Heading {
            section = heading(line).map_or("", |(_, text)| text).to_owned();
        }
        number = lines.end() + 1;
        let item = Item { role, text: index.lines(&lines).to_owned(), lines: Some(lines), section: section.clone() };
        items.extend(row_entries(memory, &index.path, &item).unwrap_or_else(|| vec![item]));
    }
    items
}

/// Whether `line` says where reference links lead, as `[d]: deploy.md` does.
fn is_definition(line: &str) -> bool {
    line.trim_start().starts_with('[') && line.contains("]:") && pulldown_cmark::Parser::new(line).next().is_none()
}

/// What stands between the names of a row, such as `- deploy.md, billing.md`.
pub const BETWEEN_NAMES: &str = ", ";

/// The bullet and the links of a line that holds nothing else.
pub fn row(text: &str) -> Option<(&str, Vec<&str>)> {
    let (bullet, rest) = text.split_at(list_marker(text).filter(|_| !text.contains('\n'))?);
    let mut links = link::scan(rest);
    links.sort_by_key(|link| (link.range.start, usize::MAX - link.range.end));
    links.dedup_by(|inner, outer| inner.range.start < outer.range.end);
    let names: Vec<&str> = links.iter().map(|link| &rest[link.range.clone()]).collect();
    (!names.is_empty() && bullet.trim().len() == 1 && names.join(BETWEEN_NAMES) == rest).then_some((bullet, names))
}

/// Each name of a row is an entry of its own. They share their `lines`, by which they are joined again.
fn row_entries(memory: &Memory, from: &str, item: &Item) -> Option<Vec<Item>> {
    if !item.text.contains(BETWEEN_NAMES) || item.role == Role::Hidden {
        return None;
    }
    let (bullet, names) = row(&item.text)?;
    let one = |name: &&str| {
        let text = format!("{bullet}{name}");
        Item { role: entry(memory, from, &text).map_or(Role::Text, Role::Entry), text, ..item.clone() }
    };
    Some(names.iter().map(one).collect::<Vec<_>>()).filter(|items| items.iter().any(|item| item.note().is_some()))
}

/// Whether `next` is a continuation line of the item that starts with `first`.
fn continues(memory: &Memory, index: &Note, first: &str, next: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    !next.trim().is_empty() && indent(next) > indent(first) && entry(memory, &index.path, next).is_none()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_form_is_an_entry_and_a_sentence_is_not() {
        let index = "- [A](a.md) — one `open\n* [A](a.md) - two\n  more\n- `a.md`: three\n| [A](a.md) | four |\n\
                     - **Ops**: [[a]]\nAlways read a.md first\n- [R](router.md) — gone\n";
        let memory = Memory::of(&[("MEMORY.md", index), ("a.md", "")]);
        let items = memory.index_items();
        let hooks: Vec<_> = items.iter().map(|item| item.entry().map(|entry| entry.hook.as_str())).collect();
        assert_eq!(
            hooks,
            [Some("one `open"), Some("two more"), Some("three"), Some("four"), Some(""), None, Some("gone")]
        );
        assert_eq!(items[6].note(), None);
    }

    #[test]
    fn a_new_entry_takes_the_form_of_the_others() {
        let memory = Memory::of(&[("MEMORY.md", "* `a.md`: one\n"), ("a.md", "")]);
        assert_eq!(Form::of(&memory.index_items()).entry("b.md", true, "B", "two", "").text, "* `b.md`: two");
    }
}
