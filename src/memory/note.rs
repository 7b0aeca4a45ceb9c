//! One Markdown file.

use std::ops::Range;
use std::sync::OnceLock;

use super::frontmatter::{Field, Frontmatter};
use super::link::{self, Link};
use super::{Encoding, INDEX, Lines, path};
use crate::facts::{dates, dates_in_year, opening_date, relative};
use crate::text::markdown::heading;
use crate::text::{self, letters, markdown};

pub struct Note {
    pub path: String,
    /// With LF line ends and no BOM.
    pub text: String,
    pub encoding: Encoding,
    pub front: Frontmatter,
    /// Whether it is a sync tool's conflict copy, which only the folder around it can tell.
    pub(super) is_copy: bool,
    /// The file's bytes, where they are not those of `text`.
    saved: Option<Vec<u8>>,
    line_starts: Vec<usize>,
    blocks: OnceLock<Vec<Lines>>,
    /// The first line of each block that is a heading.
    headings: OnceLock<Vec<usize>>,
    links: OnceLock<Vec<Link>>,
}

impl Note {
    pub fn new(path: &str, text: String, encoding: Encoding) -> Self {
        let saved = (!encoding.is_plain()).then(|| encoding.write(&text));
        let mut line_starts = vec![0];
        line_starts.extend(text.split_inclusive('\n').scan(0, |at, line| {
            *at += line.len();
            Some(*at)
        }));
        let front = Frontmatter::parse(&text);
        Self {
            path: path.to_owned(),
            text,
            encoding,
            front,
            is_copy: false,
            saved,
            line_starts,
            blocks: OnceLock::new(),
            headings: OnceLock::new(),
            links: OnceLock::new(),
        }
    }

    /// `None` if the bytes are not text.
    pub fn read(path: &str, bytes: Vec<u8>) -> Option<Self> {
        let (text, encoding) = Encoding::read(&bytes)?;
        let saved = (bytes != text.as_bytes()).then_some(bytes);
        Some(Self { saved, ..Self::new(path, text, encoding) })
    }

    pub fn with_text(&self, text: String) -> Self {
        Self::new(&self.path, text, self.encoding.clone())
    }

    pub(super) fn marked(&self, is_copy: bool) -> Self {
        Self { is_copy, saved: self.saved.clone(), ..self.with_text(self.text.clone()) }
    }

    pub fn bytes(&self) -> &[u8] {
        self.saved.as_deref().unwrap_or(self.text.as_bytes())
    }

    pub fn digest(&self) -> String {
        text::digest(self.bytes())
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len() - 1
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    fn offsets(&self, lines: &Lines) -> Range<usize> {
        let offset = |line: usize| self.line_starts[line.min(self.line_count())];
        let start = offset(lines.start().saturating_sub(1));
        start..offset(*lines.end()).max(start)
    }

    /// Without the last line end.
    pub fn lines(&self, lines: &Lines) -> &str {
        let text = &self.text[self.offsets(lines)];
        text.strip_suffix('\n').unwrap_or(text)
    }

    pub fn line(&self, line: usize) -> &str {
        self.lines(&(line..=line))
    }

    /// The lines of the frontmatter that are comments, or otherwise no field.
    pub fn remarks(&self) -> impl Iterator<Item = usize> {
        let is_field = |line: &usize| self.front.fields.iter().any(|field| field.lines.contains(line));
        (2..self.front.lines)
            .filter(move |line| !["", "metadata:"].contains(&self.line(*line).trim()) && !is_field(line))
    }

    pub fn body_lines(&self) -> Lines {
        self.front.lines + 1..=self.line_count()
    }

    pub fn body(&self) -> &str {
        &self.text[self.offsets(&self.body_lines())]
    }

    /// The body as two word-for-word copies would both have it.
    pub fn wording(&self) -> String {
        let lines: Vec<&str> = self.body().trim().lines().map(str::trim_end).collect();
        // A relative link says something else in another folder.
        let is_relative = |link: &Link| link.line > self.front.lines && link.kind != link::Kind::Wiki;
        let place = if self.links().iter().any(is_relative) { path::parent(&self.path) } else { "" };
        text::nfc(&(lines.join("\n") + place)).into_owned()
    }

    /// The smallest parts of the body that can be moved without breaking its Markdown. Every non-blank line is in one.
    pub fn blocks(&self) -> &[Lines] {
        self.blocks.get_or_init(|| {
            let body_start = self.text.len() - self.body().len();
            let starts = markdown::block_starts(self.body()).0.into_iter().map(|at| self.line_at(body_start + at));
            let mut starts: Vec<usize> =
                [self.front.lines + 1].into_iter().chain(starts).chain([self.line_count() + 1]).collect();
            starts.sort_unstable();
            let filled = |line: &usize| !self.line(*line).trim().is_empty();
            let block = |pair: &[usize]| Some((pair[0]..pair[1]).find(filled)?..=(pair[0]..pair[1]).rfind(filled)?);
            starts.windows(2).filter_map(block).collect()
        })
    }

    /// The text of one of [`Self::blocks`].
    pub fn block(&self, at: usize) -> &str {
        self.lines(&self.blocks()[at])
    }

    /// For each of [`Self::blocks`], the headings and the lead-in that it stands under, outermost first.
    pub fn labels(&self) -> Vec<Vec<usize>> {
        text::outline::labels((0..self.blocks().len()).map(|at| self.block(at)))
    }

    /// Which of [`Self::blocks`] overlap `lines`.
    pub fn blocks_in(&self, lines: &Lines) -> Range<usize> {
        let blocks = self.blocks();
        let first = blocks.partition_point(|block| block.end() < lines.start());
        first..blocks.partition_point(|block| block.start() <= lines.end()).max(first)
    }

    pub fn links(&self) -> &[Link] {
        self.links.get_or_init(|| {
            let mut links = link::in_frontmatter(&self.text, &self.front);
            let body = self.offsets(&self.body_lines());
            if self.path.eq_ignore_ascii_case(INDEX) {
                // Line by line, so that one unclosed backtick hides nothing after it.
                let fenced = super::index::fences(self);
                for line in self.body_lines().filter(|line| !fenced.iter().any(|fence| fence.contains(line))) {
                    let start = self.line_starts[line - 1];
                    links.extend(link::scan(self.line(line)).into_iter().map(|link| link.shifted(start)));
                }
            } else {
                links.extend(link::scan(self.body()).into_iter().map(|link| link.shifted(body.start)));
            }
            links.iter_mut().for_each(|link| link.line = self.line_at(link.range.start));
            links
        })
    }

    pub fn stem(&self) -> &str {
        path::stem(&self.path)
    }

    pub fn name(&self) -> Option<&str> {
        self.front.get("name")
    }

    pub fn description(&self) -> &str {
        self.front.get("description").unwrap_or("")
    }

    /// From the frontmatter, else from a prefix such as `feedback_`.
    pub fn kind(&self) -> Option<&str> {
        let prefix = self.stem().split_once(['_', '-']).map(|(prefix, _)| prefix);
        self.front.get("type").or(prefix.filter(|prefix| TYPES.contains(prefix)))
    }

    /// Whether it records what the user is or said, which nothing else can bring back.
    pub fn is_personal(&self) -> bool {
        self.kind().is_some_and(|kind| kind.eq_ignore_ascii_case("user") || kind.eq_ignore_ascii_case("feedback"))
    }

    /// The heading that the body opens with.
    pub fn heading(&self) -> Option<&str> {
        markdown::heading(self.body().trim_start().lines().next()?).map(|(_, text)| text)
    }

    pub fn title(&self) -> String {
        let name = self.name().unwrap_or(self.stem());
        let top = self.heading().filter(|_| self.body().trim_start().starts_with("# "));
        if let Some(title) = top.or(name.contains(' ').then_some(name)) {
            return text::squash(title);
        }
        let rest =
            name.split_once(['_', '-']).filter(|(prefix, _)| TYPES.contains(prefix)).map_or(name, |(_, rest)| rest);
        text::capitalised(&rest.replace(['_', '-'], " "))
    }
}

/// The types that Claude Code itself uses, which file names often start with.
pub const TYPES: [&str; 4] = ["user", "feedback", "project", "reference"];

/// The [`letters`] of the keys that date a whole note, best first. Claude Code writes the first.
const DATE_KEYS: [&str; 7] = ["modified", "updated", "lastupdated", "updatedat", "date", "created", "createdat"];

/// When its text was written, and when it held.
impl Note {
    /// When the note last said it was written, as `YYYY-MM-DD`.
    pub fn date(&self) -> Option<String> {
        let rank = |field: &Field| {
            let key = letters(&field.key);
            DATE_KEYS.iter().position(|known| *known == key)
        };
        let dated = |field: &Field| Some((rank(field)?, dates(&field.value).into_iter().next()?));
        self.front.fields.iter().filter_map(dated).min_by_key(|(rank, _)| *rank).map(|(_, date)| date)
    }

    /// When `line` was written: the date that opens its block or its heading, as in a log, or else the note's.
    pub fn date_at(&self, line: usize) -> Option<String> {
        let own = self.date();
        let starts = self.blocks().iter().map(|block| *block.start());
        let headings =
            self.headings.get_or_init(|| starts.filter(|start| heading(self.line(*start)).is_some()).collect());
        let block =
            self.blocks()[..self.blocks().partition_point(|block| *block.start() <= line)].last().map(Lines::start);
        let over = headings[..headings.partition_point(|start| *start <= line)].last();
        let openings = block.into_iter().chain(over).map(|start| self.line(*start));
        openings.filter_map(opening_date).find(|date| own.as_ref().is_none_or(|own| date <= own)).or(own)
    }

    /// When the text of `lines` held: the latest date in it, in any spelling, or else when it was written.
    pub fn date_of(&self, lines: &Lines) -> Option<String> {
        let written = self.date_at(*lines.start());
        let year = written.as_ref().and_then(|date| date.get(..4)?.parse().ok());
        // A date after the last change is a deadline, and says nothing of when the text held.
        let modified = self.front.get("modified").and_then(opening_date);
        let is_past = |date: &String| modified.as_ref().is_none_or(|modified| date <= modified);
        dates_in_year(self.lines(lines), year).into_iter().filter(is_past).max().or(written)
    }

    /// The dates that its "yesterday" and the like stand for.
    pub fn implied_dates(&self) -> Vec<String> {
        let description = self.front.field("description").map(|field| &field.lines);
        let of_block = |block: &Lines| {
            let phrases = relative::find(self.lines(block));
            phrases.iter().filter_map(|phrase| phrase.shift.from(&self.date_at(*block.start())?)).collect::<Vec<_>>()
        };
        self.blocks().iter().chain(description).flat_map(of_block).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_paragraphs_items_and_whole_fences() {
        let text = "---\nname: a\n---\n\n# H\none\ntwo\n\n- x\n  - y\n- z\n\n```\na\n\nb\n```\n\n---\nk: v\n---\n";
        let note = Note::new("a.md", text.into(), Encoding::default());
        assert_eq!(note.blocks(), [5..=5, 6..=7, 9..=10, 11..=11, 13..=17, 19..=19, 20..=21]);
    }

    #[test]
    fn a_note_has_one_date_however_its_key_and_value_are_spelled() {
        for front in [
            "modified: 2026-03-04T10:00:00Z",
            "Last-Updated: March 4, 2026",
            "created: 2025-01-01\nupdatedAt: 2026-03-04",
        ] {
            let note = Note::new("a.md", format!("---\n{front}\n---\nText.\n"), Default::default());
            assert_eq!(note.date_at(note.line_count()).as_deref(), Some("2026-03-04"), "{front}");
            assert_eq!(note.stamp(), "_As of 2026-03-04._");
        }
    }
}
