//! `verify` on our own result. What an operation did on purpose is in the report already, so whatever is left is a bug.

use std::collections::BTreeMap;

use crate::facts::normal;
use crate::meaning::without_lead_in;
use crate::memory::frontmatter::is_managed;
use crate::memory::limit::Limit;
use crate::memory::{Memory, Note, link};
use crate::rewrite::{Change, Effect, Outcome, Verdict};
use crate::text::matches;
use crate::verify::{Class, Finding, Kind, verify};

/// The findings that no applied operation and no bookkeeping accounts for.
pub fn unexplained(before: &Memory, outcome: &Outcome, limit: Limit) -> Vec<Finding> {
    let mut findings = verify(before, &outcome.after, limit).findings;
    let mut accounts = Accounts { before, outcome, of_old: BTreeMap::new(), of_new: BTreeMap::new(), written: None };
    findings.retain(|finding| !accounts.explain(finding));
    findings
}

/// Each text is [`bare`], and is made when a finding first needs it.
struct Accounts<'a> {
    before: &'a Memory,
    outcome: &'a Outcome,
    /// By old file: what changes quote of it, and the files that were made from it.
    of_old: BTreeMap<&'a str, String>,
    /// By new file: the files that it was made from.
    of_new: BTreeMap<&'a str, String>,
    /// What changes wrote, and the old index, whose words may move into any note.
    written: Option<String>,
}

impl<'a> Accounts<'a> {
    fn explain(&mut self, finding: &Finding) -> bool {
        let (before, outcome) = (self.before, self.outcome);
        match (finding.kind, finding.class) {
            (_, Class::Link) => {
                let mut written =
                    applied(outcome).flat_map(|verdict| &verdict.changes).filter(|change| is_made(change));
                written.any(|change| change.effect == Effect::Added && wrote(change, &finding.text))
            }
            (Kind::Invented, _) => {
                outcome.after.file(&finding.file).is_some_and(|note| self.was_written(note, finding))
            }
            (_, class) => before.file(&finding.file).is_some_and(|note| {
                (class == Class::Metadata && is_rebuilt_field(outcome, note, finding.line))
                    || self.is_quoted_or_kept(note, finding)
            }),
        }
    }

    fn is_quoted_or_kept(&mut self, note: &'a Note, finding: &Finding) -> bool {
        let Self { before, outcome, .. } = *self;
        let account = self.of_old.entry(&note.path).or_insert_with(|| {
            // To say that text went to the archive is no excuse for its not being there. An entry is reworded on its way.
            let is_index = !before.notes.contains_key(&note.path);
            let excuses = changes(outcome).filter(|change| change.effect != Effect::Archived || is_index);
            let quotes = excuses.flat_map(|change| &change.old).filter(|quote| quote.file == note.path);
            let made = outcome.origins.iter().filter(|(_, sources)| sources.contains(&note.path));
            let files = made.map(|(path, _)| path).chain([&note.path]).filter_map(|path| outcome.after.file(path));
            quotes.map(|quote| &quote.text).chain(files.map(|file| &file.text)).map(|text| bare(text)).collect()
        });
        pieces(note, finding).iter().all(|piece| account.contains(piece))
    }

    fn was_written(&mut self, note: &'a Note, finding: &Finding) -> bool {
        let Self { before, outcome, .. } = *self;
        let written = self.written.get_or_insert_with(|| {
            let index = before.index.iter().map(|index| &index.text);
            changes(outcome).flat_map(|change| &change.new).chain(index).map(|text| bare(text)).collect()
        });
        let sources = self.of_new.entry(&note.path).or_insert_with(|| {
            let paths = outcome.origins.get(&note.path).into_iter().flatten().chain([&note.path]);
            paths.filter_map(|path| before.file(path)).map(|file| bare(&file.text)).collect()
        });
        pieces(note, finding).iter().all(|piece| written.contains(piece) || sources.contains(piece))
    }
}

fn applied(outcome: &Outcome) -> impl Iterator<Item = &Verdict> {
    outcome.operations.iter().filter(|verdict| verdict.status.is_applied())
}

fn changes(outcome: &Outcome) -> impl Iterator<Item = &Change> {
    applied(outcome).flat_map(|verdict| &verdict.changes).chain(&outcome.bookkeeping).filter(|change| is_made(change))
}

/// The others tell what the guard did not let happen.
fn is_made(change: &Change) -> bool {
    !matches!(change.effect, Effect::PutBack | Effect::Discarded)
}

fn wrote(change: &Change, text: &str) -> bool {
    change.new.as_ref().is_some_and(|new| !matches(new, text).is_empty())
}

/// A note that is made from others has one name, one type and one date.
fn is_rebuilt_field(outcome: &Outcome, note: &Note, line: usize) -> bool {
    note.front.fields.iter().any(|field| field.lines.contains(&line) && is_managed(&field.key))
        && applied(outcome).any(|verdict| verdict.notes.contains(&note.path))
}

/// The finding's sentence, line by line, since a change may hold just one line of a sentence that is wrapped.
fn pieces(note: &Note, finding: &Finding) -> Vec<String> {
    let block = note.blocks().iter().find(|block| block.contains(&finding.line));
    let block = normal(block.map_or("", |block| note.lines(block)));
    let wrapped = matches(&block, &finding.text).into_iter().next().and_then(|range| block.get(range));
    without_lead_in(wrapped.unwrap_or(&finding.text)).lines().map(|line| bare(line).trim_end().to_owned()).collect()
}

/// Each line without its links, which follow their notes, and without the spaces and quoting that a move may change.
fn bare(text: &str) -> String {
    let mut bare = String::new();
    for line in normal(text).lines() {
        let links = link::scan(line);
        let kept = line.char_indices().filter(|(at, _)| !links.iter().any(|link| link.range.contains(at)));
        bare.extend(kept.map(|(_, c)| c).filter(|c| !c.is_whitespace() && !matches!(c, '\\' | '"' | '\'')));
    }
    bare + "\n"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::plan::Op;
    use crate::rewrite::{Quote, Status};

    const KEPT: &str = "The ferry leaves from the north quay.\n";
    const GONE: &str = "Bicycles travel on the lower deck for 3 euros.\n";

    /// The kinds that are left when `a.md` becomes `after` by one operation with one change.
    fn left(after: &str, status: Status, change: impl Fn(Quote) -> Change) -> Vec<Kind> {
        let before = Memory::of(&[("a.md", &format!("{KEPT}\n{GONE}"))]);
        let changes = [change(Quote::new(&before.notes["a.md"], &(3..=3)))];
        let verdict =
            json!({"id": 1, "op": Op::Fix, "status": status, "notes": ["a.md"], "reason": "", "changes": changes});
        let outcome = Outcome {
            after: Memory::of(&[("a.md", after)]),
            operations: vec![serde_json::from_value(verdict).unwrap()],
            conflicts: Vec::new(),
            bookkeeping: Vec::new(),
            moves: BTreeMap::new(),
            origins: BTreeMap::new(),
            notices: Vec::new(),
        };
        unexplained(&before, &outcome, Limit::default()).iter().map(|finding| finding.kind).collect()
    }

    #[test]
    fn a_line_that_vanished_shows_unless_an_applied_change_says_that_it_left() {
        let quoting = |effect| move |quote| Change::new(effect, "").of(quote);
        assert_eq!(left(KEPT, Status::Review, quoting(Effect::Overruled)), []);
        assert_eq!(left(KEPT, Status::Review, |_| Change::new(Effect::Overruled, "")), [Kind::Lost]);
        assert_eq!(left(KEPT, Status::Refused, quoting(Effect::Overruled)), [Kind::Lost]);
        assert_eq!(left(KEPT, Status::Review, quoting(Effect::PutBack)), [Kind::Lost]);
        assert_eq!(left(KEPT, Status::Review, quoting(Effect::Archived)), [Kind::Lost]);
        assert_eq!(left("", Status::Review, quoting(Effect::Overruled)), [Kind::Lost]);
    }

    #[test]
    fn new_text_shows_unless_an_applied_change_wrote_it() {
        let new = "Dogs need a muzzle in the passenger lounge.";
        let after = format!("{KEPT}\n{GONE}\n{new}\n");
        assert_eq!(left(&after, Status::Review, |_| Change::new(Effect::Added, "").to(new)), []);
        assert_eq!(left(&after, Status::Review, |_| Change::new(Effect::Added, "").to("Dogs")), [Kind::Invented]);
        assert_eq!(left(&after, Status::Review, |_| Change::new(Effect::Discarded, "").to(new)), [Kind::Invented]);
    }
}
