//! What a block stands under, and so what limits it: headings, a bold line, and the line that introduces its list.

use super::markdown::{heading, is_table_row, list_marker};

/// Below the six levels of headings: a line in bold that people use as one.
pub const BOLD: usize = 7;
/// A paragraph that ends in a colon. It reaches only as far as the list, table or fence that follows.
pub const LEAD_IN: usize = 8;

/// A longer line in bold is a statement, not a label.
const LONGEST_BOLD: usize = 80;

/// The level of a block that is a label for those after it.
pub fn level(block: &str) -> Option<usize> {
    let block = block.trim();
    let is_underlined = |mark: char| {
        block.rsplit_once('\n').is_some_and(|(_, rule)| rule.trim().chars().all(|c| c == mark)) && !is_listed(block)
    };
    let bold = ["**", "__"].iter().find_map(|mark| {
        let words = block.trim_end_matches([':', '：']).strip_prefix(mark)?.strip_suffix(mark)?;
        (!words.contains(mark)).then_some(words)
    });
    match heading(block.lines().next()?) {
        Some((level, _)) => Some(level),
        None if is_underlined('=') => Some(1),
        None if is_underlined('-') => Some(2),
        None if bold.is_some_and(|words| words.chars().count() <= LONGEST_BOLD && !words.ends_with(['.', '。'])) => {
            Some(BOLD)
        }
        None => (!is_listed(block) && block.trim_end_matches(['*', '_']).ends_with([':', '：'])).then_some(LEAD_IN),
    }
}

/// Whether a lead-in reaches this block.
pub fn is_listed(block: &str) -> bool {
    list_marker(block).is_some() || is_table_row(block) || is_fence(block)
}

/// "**Why:** it broke." begins a part of its own, as a bold line does.
fn has_own_label(block: &str) -> bool {
    let bold = block.strip_prefix("**").and_then(|rest| rest.split_once("**"));
    bold.is_some_and(|(label, rest)| label.ends_with([':', '：']) || rest.starts_with([':', '：']))
}

fn is_fence(block: &str) -> bool {
    ["```", "~~~"].iter().any(|fence| block.trim_start().starts_with(fence))
}

/// The labels that are open at some point of a text, outermost first, each with what the caller knows about it.
pub struct Outline<T> {
    open: Vec<(usize, T)>,
}

impl<T> Default for Outline<T> {
    fn default() -> Self {
        Self { open: Vec::new() }
    }
}

impl<T> Outline<T> {
    /// What `block` would stand under if it came next, with the levels.
    pub fn over(&self, block: &str) -> &[(usize, T)] {
        let below = match level(block) {
            Some(level) if level <= BOLD => level,
            _ if has_own_label(block) => BOLD,
            _ => LEAD_IN + usize::from(is_listed(block)),
        };
        &self.open[..self.open.partition_point(|(level, _)| *level < below)]
    }

    /// Moves past `block`.
    pub fn pass(&mut self, block: &str, about: T) {
        self.open.truncate(self.over(block).len());
        self.open.extend(level(block).map(|level| (level, about)));
    }
}

/// For each of `blocks`, those that it stands under, outermost first.
pub fn labels<'t>(blocks: impl Iterator<Item = &'t str>) -> Vec<Vec<usize>> {
    let mut outline: Outline<usize> = Outline::default();
    let over = |(at, block): (usize, &str)| {
        let over = outline.over(block).iter().map(|(_, label)| *label).collect();
        outline.pass(block, at);
        over
    };
    blocks.enumerate().map(over).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_stands_under_headings_however_they_are_spelled() {
        let blocks = ["Releases\n===", "**Never**", "On a Friday:", "- Tag.", "Push.", "## Always", "- Sign."];
        let expected: [&[usize]; 7] = [&[], &[0], &[0, 1], &[0, 1, 2], &[0, 1], &[0], &[0, 5]];
        assert_eq!(labels(blocks.into_iter()), expected);
    }

    #[test]
    fn a_statement_is_no_label() {
        for block in ["**Never push on a Friday.**", "**Why:** it broke **twice**", "- Steps:", "---", "```\na:\n---"] {
            assert_eq!(level(block), None, "{block}");
        }
    }
}
