//! Combines two versions of an index. It gains a line in almost every conversation, so a conflict would be the rule.

use similar::DiffTag;

use super::Note;
use crate::text::{diff, digest};

impl Note {
    pub fn line_digests(&self) -> Vec<String> {
        self.text.lines().map(digest).collect()
    }

    /// This note, with the lines that `theirs` added to or removed from a common base, given as its line digests.
    pub fn with_changes(&self, base: &[String], theirs: &Note) -> Note {
        let (their_lines, their_digests): (Vec<&str>, _) = (theirs.text.lines().collect(), theirs.line_digests());
        let mut lines: Vec<(String, &str)> = self.line_digests().into_iter().zip(self.text.lines()).collect();
        let only = |lines: &[(String, &str)], wanted: &String| {
            let mut places = lines.iter().enumerate().filter(|(_, (digest, _))| digest == wanted);
            places.next().filter(|_| places.next().is_none()).map(|(at, _)| at)
        };
        for change in diff(base, &their_digests).iter().filter(|change| change.tag() != DiffTag::Equal) {
            // A line that stands twice is left: it is not known which was meant, and a repeat loses nothing.
            let removed: Vec<usize> = base[change.old_range()]
                .iter()
                .filter_map(|line| only(&lines, line).inspect(|at| drop(lines.remove(*at))))
                .collect();
            let added = change.new_range();
            let previous = their_digests[..added.start]
                .last()
                .filter(|_| added.end < their_lines.len())
                .and_then(|line| only(&lines, line));
            let place = removed.last().copied().or(previous.map(|at| at + 1)).unwrap_or(lines.len());
            lines.splice(place..place, added.map(|at| (their_digests[at].clone(), their_lines[at])));
        }
        self.with_text(lines.iter().flat_map(|(_, line)| [*line, "\n"]).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_added_again_under_another_heading_is_kept() {
        let note = |text: &str| Note::new("MEMORY.md", text.into(), Default::default());
        let merged = note("old\n## A\nrule\ngone\n")
            .with_changes(&note("## A\nrule\ngone\nx\n").line_digests(), &note("## A\nrule\nx\n## B\nrule\n"));
        assert_eq!(merged.text, "old\n## A\nrule\n## B\nrule\n");
    }
}
