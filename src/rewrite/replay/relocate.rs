//! Finds a plan's lines again after the safe part of that plan has joined notes and retargeted links.

use std::collections::BTreeMap;

use crate::memory::stamp::is_stamp;
use crate::memory::{Lines, Memory, Note, link};
use crate::plan::Span;
use crate::rewrite::Verdict;

/// How many lines on each side are compared, to tell equal lines apart.
const NEIGHBOURS: usize = 20;

pub struct Relocator<'a> {
    before: &'a Memory,
    live: &'a Memory,
    /// The digests of the files that the safe part wrote.
    installed: &'a BTreeMap<String, String>,
    /// The note that each source of a merge is now part of.
    joined: BTreeMap<&'a str, &'a str>,
}

impl<'a> Relocator<'a> {
    pub fn new(
        before: &'a Memory,
        live: &'a Memory,
        installed: &'a BTreeMap<String, String>,
        verdicts: &'a [Verdict],
    ) -> Self {
        let mut joined = BTreeMap::new();
        for verdict in verdicts.iter().filter(|verdict| verdict.status.is_applied()) {
            if let [target] = verdict.made() {
                joined.extend(verdict.notes.iter().map(|source| (source.as_str(), target.as_str())));
            }
        }
        Self { before, live, installed, joined }
    }

    /// Where the text of the note at `path` is now. `None` if it is gone, or somebody else has changed it since.
    pub fn note(&self, path: &str) -> Option<&'a Note> {
        let old = self.before.find(path)?;
        let now = self.live.file(self.joined.get(old.path.as_str()).copied().unwrap_or(&old.path))?;
        (now.text == old.text || self.installed.get(&now.path) == Some(&now.digest())).then_some(now)
    }

    /// Whether `path` is still the same note and nothing more, or still no note at all.
    pub fn stands_alone(&self, path: &str) -> bool {
        match self.before.find(path) {
            Some(old) => !self.joined.contains_key(old.path.as_str()) && self.note(path).is_some(),
            None => self.live.find(path).is_none(),
        }
    }

    /// The span for the same text in the live folder.
    pub fn span(&self, text: &str) -> Option<String> {
        let span = Span::parse(text);
        // A passage of a transcript, or a mistake that the guard will name.
        let Some(old) = self.before.find(span.path) else { return Some(text.to_owned()) };
        let now = self.note(span.path)?;
        let has_its_shape = (old.line_count(), old.front.lines) == (now.line_count(), now.front.lines);
        if self.stands_alone(span.path) && (has_its_shape || span.lines.is_none()) {
            return Some(text.to_owned());
        }
        let lines = find(old, &span.lines.unwrap_or_else(|| old.body_lines()), now)?;
        Some(format!("{}:{}-{}", now.path, lines.start(), lines.end()))
    }
}

/// A line of a body, less what a merge may change: the level of a heading, and its links.
struct Wording {
    number: usize,
    /// The text before, between and after the links.
    pieces: Vec<String>,
    whole: String,
}

impl Wording {
    fn of_body(note: &Note) -> Vec<Self> {
        let written = note.body_lines().filter(|number| !note.line(*number).trim().is_empty());
        written.map(|number| Self::new(number, note.line(number).trim().trim_start_matches('#'))).collect()
    }

    fn new(number: usize, line: &str) -> Self {
        let mut links: Vec<_> = link::scan(line).into_iter().map(|link| link.range).collect();
        links.sort_by_key(|range| range.start);
        let (mut pieces, mut from) = (Vec::new(), 0);
        for range in links {
            pieces.extend(line.get(from..range.start).map(str::to_owned));
            from = from.max(range.end);
        }
        pieces.extend(line.get(from..).map(str::to_owned));
        Self { number, pieces, whole: line.to_owned() }
    }

    /// Whether `new` is this line, with anything in place of its links.
    fn became(&self, new: &Self) -> bool {
        let [first, between @ .., last] = &self.pieces[..] else { return self.whole == new.whole };
        let inner = new.whole.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        inner.is_some_and(|inner| {
            between.iter().try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
        })
    }
}

/// The lines of `now` that hold the `lines` of `old`, in their order and with no other text between them.
fn find(old: &Note, lines: &Lines, now: &Note) -> Option<Lines> {
    let (from, mut to) = (Wording::of_body(old), Wording::of_body(now));
    // A merge adds stamps, and sets them anew.
    to.retain(|line| !is_stamp(&line.whole));
    let from: Vec<Wording> = from.into_iter().filter(|line| !is_stamp(&line.whole)).collect();
    let first = from.iter().position(|line| lines.contains(&line.number))?;
    let end = from.iter().rposition(|line| lines.contains(&line.number))? + 1;
    let agrees = |(old, new): &(&Wording, &Wording)| old.became(new);
    let likeness = |at: usize| {
        let above = from[..first].iter().rev().zip(to[..at].iter().rev()).take(NEIGHBOURS).take_while(agrees);
        let below = from[end..].iter().zip(&to[at + end - first..]).take(NEIGHBOURS).take_while(agrees);
        let same = from[first..end].iter().zip(&to[at..]).filter(|(old, new)| old.whole == new.whole);
        above.count() + below.count() + same.count()
    };
    let fits = to
        .windows(end - first)
        .enumerate()
        .filter(|(_, run)| from[first..end].iter().zip(*run).all(|pair| agrees(&pair)));
    let (_, run) = fits.min_by_key(|(at, _)| std::cmp::Reverse(likeness(*at)))?;
    Some(run.first()?.number..=run.last()?.number)
}
