//! How much of `MEMORY.md` Claude Code loads, as measured on version 2.1.358.
//!
//! It removes frontmatter and block-level HTML comments, trims both ends, and keeps whole lines up to the limit.

use serde::{Deserialize, Serialize};

use super::{Note, decode};
use crate::text::{markdown, units};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub lines: usize,
    /// UTF-16 code units.
    pub units: usize,
}

impl Default for Limit {
    fn default() -> Self {
        Self { lines: 200, units: 25_000 }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Size {
    pub lines: usize,
    pub units: usize,
    pub bytes: usize,
    pub loaded_lines: usize,
}

pub struct Loaded {
    pub size: Size,
    /// What Claude Code puts in the context.
    pub text: String,
    /// The numbers in the file of the lines that load, and of those that do not.
    pub shown: Vec<usize>,
    pub cut: Vec<usize>,
}

impl Limit {
    pub fn percent(self, percent: usize) -> Self {
        Self { lines: self.lines * percent / 100, units: self.units * percent / 100 }
    }

    /// What a new index may take, so that the next entries still load.
    pub fn with_room(self) -> Self {
        self.percent(90)
    }

    /// What an index that had to be fitted is brought down to: Claude Code's own goal, 140 lines and 17,500 units.
    pub fn fitted(self) -> Self {
        self.percent(70)
    }

    pub fn holds(self, size: Size) -> bool {
        size.lines <= self.lines && size.units <= self.units
    }

    /// In percent, by whichever of lines and units is fuller.
    pub fn fullness(self, size: Size) -> usize {
        (size.lines * 100).div_ceil(self.lines.max(1)).max((size.units * 100).div_ceil(self.units.max(1)))
    }

    /// Claude Code takes a file with lone CRs for one line. It counts here as it will once it has been saved with LF.
    pub fn load_file(self, index: &Note) -> Loaded {
        match index.encoding.has_lone_crs() {
            true => self.load(&index.text),
            false => self.load(&decode(index.bytes()).unwrap_or_default()),
        }
    }

    /// `text` has its own line ends, and no BOM.
    pub fn load(self, text: &str) -> Loaded {
        let lines = counted_lines(text);
        let whole = lines.iter().map(|(_, line)| line.as_str()).collect::<Vec<_>>().join("\n");
        let mut used = 0;
        let fits = |(_, line): &&(usize, String)| {
            used += units(line) + 1;
            used - 1 <= self.units
        };
        let fitting = lines.iter().take(self.lines).take_while(fits).count();
        let loaded_lines = fitting.max(usize::from(!lines.is_empty()));
        let text = match &lines[..fitting] {
            [] => whole.chars().take(self.units).collect(),
            shown => shown.iter().map(|(_, line)| line.as_str()).collect::<Vec<_>>().join("\n"),
        };
        let numbers = |lines: &[(usize, String)]| lines.iter().map(|(number, _)| *number).collect();
        let size = Size { lines: lines.len(), units: units(&whole), bytes: whole.len(), loaded_lines };
        Loaded { size, text, shown: numbers(&lines[..loaded_lines]), cut: numbers(&lines[fitting..]) }
    }
}

/// Claude Code's frontmatter ends at the first `---` anywhere, even inside a line.
fn frontmatter_end(text: &str) -> Option<usize> {
    let (opening, rest) = text.strip_prefix("---")?.split_once('\n')?;
    opening.trim().is_empty().then_some(text.len() - rest.split_once("---")?.1.len())
}

/// The lines that count towards the limit, each with its number in the file.
fn counted_lines(text: &str) -> Vec<(usize, String)> {
    let start = frontmatter_end(text).unwrap_or(0);
    let mut number = 1 + text[..start].matches('\n').count();
    // Stripping comments goes through a Markdown lexer, which also drops every CR.
    let body =
        if text[start..].contains("<!--") { text[start..].replace("\r\n", "\n") } else { text[start..].to_owned() };
    let mut comments = markdown::comment_blocks(&body).into_iter().peekable();
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut at = 0;
    while at < body.len() {
        let mut end = body[at..].find('\n').map_or(body.len(), |length| at + length + 1);
        let mut line = Some(body[at..end].trim_end_matches('\n').to_owned());
        if let Some(block) = comments.next_if(|block| block.start < end) {
            let rest = without_comments(&body[at..block.end.max(end)]);
            end = block.end.max(end);
            line = (!rest.trim().is_empty()).then(|| rest.trim_end_matches('\n').to_owned());
            if line.is_none() {
                end = body.len() - body[end..].trim_start_matches('\n').len();
            }
        }
        lines.extend(line.map(|line| (number, line)));
        number += body[at..end].matches('\n').count();
        at = end;
    }
    let filled = |(_, line): &(usize, String)| !line.trim().is_empty();
    lines.truncate(lines.iter().rposition(filled).map_or(0, |last| last + 1));
    lines.drain(..lines.iter().position(filled).unwrap_or(0));
    if let Some((_, first)) = lines.first_mut() {
        *first = first.trim_start().to_owned();
    }
    if let Some((_, last)) = lines.last_mut() {
        last.truncate(last.trim_end().len());
    }
    lines
}

fn without_comments(mut block: &str) -> String {
    let mut rest = String::new();
    while let Some((before, after)) = block.split_once("<!--").and_then(|(a, b)| Some((a, b.split_once("-->")?.1))) {
        rest.push_str(before);
        block = after;
    }
    rest + block
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Loaded {
        Limit::default().load(text)
    }

    #[test]
    fn exactly_the_limit_fits() {
        assert!(load(&"x\n".repeat(200)).cut.is_empty());
        assert_eq!(load(&"x\n".repeat(201)).cut, [201]);
        assert!(load(&format!("{}\n😀", "x".repeat(24_997))).cut.is_empty());
        assert_eq!(load(&format!("{}\n😀", "x".repeat(24_998))).cut, [2]);
    }

    #[test]
    fn frontmatter_and_block_comments_are_free() {
        let loaded = load("---\na: b\n---\n\na\n<!-- c\nd -->\n\nb <!-- e -->\n\n");
        assert_eq!(loaded.text, "a\nb <!-- e -->");
        assert_eq!(loaded.shown, [5, 9]);
    }

    #[test]
    fn every_line_of_an_index_with_lone_carriage_returns_is_found() {
        let index = Note::read("MEMORY.md", b"# Notes\r- a.md\r- b.md\r".to_vec()).unwrap();
        assert_eq!(Limit::default().load_file(&index).shown, [1, 2, 3]);
    }

    #[test]
    fn a_carriage_return_counts_unless_there_is_a_comment() {
        let text = format!("{}\r\n", "x".repeat(124)).repeat(200);
        assert_eq!(load(&text).size.loaded_lines, 198);
        assert_eq!(load(&format!("<!-- c -->\r\n{text}")).size.loaded_lines, 200);
    }
}
