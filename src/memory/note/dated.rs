//! When the text of a note was written, and when it held.

use super::Note;
use crate::facts::{dates, dates_in_year, opening_date, relative};
use crate::memory::Lines;
use crate::memory::frontmatter::Field;
use crate::text::letters;
use crate::text::markdown::heading;

/// The [`letters`] of the keys that date a whole note, best first. Claude Code writes the first.
const KEYS: [&str; 7] = ["modified", "updated", "lastupdated", "updatedat", "date", "created", "createdat"];

impl Note {
    /// When the note last said it was written, as `YYYY-MM-DD`.
    pub fn date(&self) -> Option<String> {
        let rank = |field: &Field| {
            let key = letters(&field.key);
            KEYS.iter().position(|known| *known == key)
        };
        let dated = |field: &Field| Some((rank(field)?, dates(&field.value).into_iter().next()?));
        self.front.fields.iter().filter_map(dated).min_by_key(|(rank, _)| *rank).map(|(_, date)| date)
    }

    /// When `line` was written: the date that opens its block or its heading, as in a log, or else the note's.
    pub fn date_at(&self, line: usize) -> Option<String> {
        let own = self.date();
        let above =
            || self.blocks().iter().rev().filter(|block| *block.start() <= line).map(|at| self.line(*at.start()));
        let openings = above().take(1).chain(above().find(|first| heading(first).is_some()));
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
