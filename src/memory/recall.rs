//! What Claude Code offers and shows in recall mode, as measured on version 2.1.358.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::SystemTime;

use super::frontmatter::{Field, Frontmatter};
use super::{INDEX, Note};
use crate::text::squash;

/// A picked note is cut at this many bytes, frontmatter included, back to a whole line. A BOM and CRs do not count.
pub const BYTES: usize = 4096;
pub const LINES: usize = 200;
/// Only this many of the newest files are offered to the selector.
pub const OFFERED: usize = 200;
/// The selector picks at most this many.
pub const PICKED: usize = 5;
/// Frontmatter must close by this line.
pub const FRONTMATTER_LINES: usize = 30;

/// When each file was last modified, by path.
pub type Times = BTreeMap<String, SystemTime>;

/// The files that compete for the [`OFFERED`] places, the newest first.
pub fn newest_first(times: &Times) -> Vec<&str> {
    let mut paths: Vec<&str> = times.keys().map(String::as_str).filter(|path| is_candidate(path)).collect();
    paths.sort_by_key(|path| Reverse(times[*path]));
    paths
}

fn is_candidate(path: &str) -> bool {
    let top = path.split_once('/').map_or(String::new(), |(top, _)| top.to_lowercase());
    path.ends_with(".md")
        && !matches!(top.as_str(), "logs" | "sessions" | "proposals")
        && path.split('/').all(|part| !part.starts_with('.') && part != INDEX)
}

/// Why recall offers a note without the description that it has.
pub enum Unread<'a> {
    NotOnTop,
    TooLong,
    /// One field that the parser rejects loses all the others.
    Invalid(&'a Field),
    /// Under `metadata:`, or not in lower case.
    Misplaced(&'a Field),
}

impl Note {
    /// How many of its lines recall shows.
    pub fn recalled_lines(&self) -> usize {
        let mut size = 0;
        let fits = |line: &&str| {
            size += line.len();
            size - usize::from(line.ends_with('\n')) <= BYTES
        };
        self.text.split_inclusive('\n').take(LINES).take_while(fits).count()
    }

    /// Whether recall would hide some of its text.
    pub fn is_cut_by_recall(&self) -> bool {
        (self.recalled_lines() + 1..=self.line_count()).any(|line| !self.line(line).trim().is_empty())
    }

    pub fn unread_by_recall(&self) -> Option<Unread<'_>> {
        if self.front.lines == 0 {
            return Frontmatter::parse(self.text.trim_start()).get("description").map(|_| Unread::NotOnTop);
        }
        let fields = &self.front.fields;
        let descriptions = || fields.iter().filter(|field| field.key.eq_ignore_ascii_case("description"));
        let description = descriptions().find(|field| !field.value.is_empty())?;
        if self.front.lines > FRONTMATTER_LINES {
            return Some(Unread::TooLong);
        }
        let is_in_place = descriptions().any(|field| field.key == "description" && field.indent == 0);
        let invalid = fields.iter().find(|field| is_invalid_yaml(field) && !is_quoted_on_retry(field));
        invalid.map(Unread::Invalid).or((!is_in_place).then_some(Unread::Misplaced(description)))
    }
}

fn is_invalid_yaml(field: &Field) -> bool {
    let value = squash(&field.raw);
    let inner = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    let is_stray = |line: &str| line.starts_with(|c: char| !c.is_whitespace() && c != '-');
    match field.raw.lines().next().and_then(|first| first.trim().chars().next()) {
        Some('"') => serde_json::from_str::<String>(&value).is_err(),
        Some('\'') => inner('\'').is_none_or(|inner| inner.replace("''", "").contains('\'')),
        Some('[' | '{') => false,
        _ if field.raw.lines().skip(1).any(is_stray) => true,
        None | Some('|' | '>') => false,
        Some(first) => "`@*%".contains(first) || value.contains(": "),
    }
}

/// When YAML fails, Claude Code quotes each top-level value that holds a special character, and tries again.
fn is_quoted_on_retry(field: &Field) -> bool {
    let value = field.raw.trim();
    let is_enclosed = ['"', '\''].iter().any(|quote| value.starts_with(*quote) && value.ends_with(*quote));
    let is_special = value.contains(": ") || value.contains(|c| "{}[]*&#!|>%@`".contains(c));
    field.indent == 0 && !value.contains('\n') && !is_enclosed && is_special
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(text: &str) -> Note {
        Note::read("a.md", text.into()).unwrap()
    }

    #[test]
    fn the_cut_counts_neither_a_bom_nor_crs_nor_the_last_line_end() {
        for (bom, end) in [("", "\n"), ("\u{feff}", "\n"), ("", "\r\n")] {
            let sized = |bytes: usize| note(&format!("{bom}a{end}{}{end}", "x".repeat(bytes - 2)));
            assert_eq!((sized(BYTES).recalled_lines(), sized(BYTES + 1).recalled_lines()), (2, 1), "{bom:?} {end:?}");
        }
        assert!(!note(&"a\n".repeat(LINES)).is_cut_by_recall() && note(&"a\n".repeat(LINES + 1)).is_cut_by_recall());
    }

    #[test]
    fn a_description_is_read_where_claude_code_reads_it() {
        let is_read = |front: &str| note(&format!("---\n{front}\n---\nText.\n")).unread_by_recall().is_none();
        let closing_at = |line: usize| format!("description: a{}", "\nk: v".repeat(line - 3));
        for value in ["a: b", "\"a\" b: c", "`a` b", "[a] b", "a #b", ">\n  a: b", "'it''s'", "a\ntags:\n- b"] {
            assert!(is_read(&format!("description: {value}")), "{value}");
        }
        for value in ["\"a\" b", "\"a\" or \"b\"", "\"a", "'it's'", "\"\\d\"", "a\nb", "a\nmetadata:\n  k: a: b"] {
            assert!(!is_read(&format!("description: {value}")), "{value}");
        }
        assert!(is_read(&closing_at(30)) && !is_read(&closing_at(31)));
        assert!(!is_read("Description: a") && !is_read("metadata:\n  description: a"));
        assert!(note("\n---\ndescription: a\n---\n").unread_by_recall().is_some());
    }
}
