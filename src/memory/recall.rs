//! What Claude Code shows of a note in recall mode, as measured on version 2.1.358.

use super::Note;

/// A picked note is cut at this many bytes, frontmatter included, back to a whole line.
pub const BYTES: usize = 4096;
pub const LINES: usize = 200;

impl Note {
    /// How many of its lines recall shows.
    pub fn recalled_lines(&self) -> usize {
        if self.bytes().len() <= BYTES {
            return self.line_count().min(LINES);
        }
        let (text, mut size) = (self.decoded(), 0);
        let fits = |line: &&str| {
            size += line.len();
            size - usize::from(line.ends_with('\n')) <= BYTES
        };
        text.split_inclusive('\n').take(LINES).take_while(fits).count()
    }

    /// Whether recall would hide some of its text.
    pub fn is_cut_by_recall(&self) -> bool {
        (self.recalled_lines() + 1..=self.line_count()).any(|line| !self.line(line).trim().is_empty())
    }
}
