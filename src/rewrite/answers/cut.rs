//! Takes one sentence out of a body, with what hangs on it, and leaves Markdown that still reads.

use std::ops::Range;

use crate::rewrite::draft::{Line, Origin, close_gap, join, place_of};
use crate::rewrite::outcome::{Change, Quote};
use crate::text::closest::statements;
use crate::text::markdown::list_marker;
use crate::text::outline;

/// A sentence, and the rest of the lines that it stands on: "- Tag it. Then push. Wait." has the head "- Tag it. ".
struct Site<'t> {
    lines: Range<usize>,
    head: &'t str,
    sentence: &'t str,
    tail: &'t str,
}

/// Puts `words`, which may be empty, in place of a range of the text of `body`. Completes `change` with what that did.
pub fn cut(body: &mut Vec<Line>, at: Range<usize>, words: &str, change: Change) -> Change {
    let text = join(body);
    let mut site = Site::of(&text, at.clone());
    if words.is_empty() {
        site.take_in_rest_of_item(body, &text);
    }
    let left = site.with(words);
    let mut lines = site.lines.clone();
    if words.is_empty() && site.tail.trim().is_empty() {
        lines.end = end_of_nested(body, lines.clone(), left.is_none(), site.sentence);
    }
    let end = if lines.end > site.lines.end { join(&body[..lines.end]).len() } else { at.end };
    let neighbours = neighbours(&text[..at.start], &text[end..]);

    let (old, origin) = match place_of(&body[lines.clone()]) {
        Some((note, lines)) => (Some(Quote::new(note, &lines)), Origin::Edited { note: note.clone(), lines }),
        None => (change.old.clone(), Origin::New),
    };
    body.splice(lines, left.as_ref().map_or(Vec::new(), |left| Line::all(left, origin)));
    close_gap(body, site.lines.start);
    Change { old, new: left, neighbours, ..change }
}

impl<'t> Site<'t> {
    fn of(text: &'t str, at: Range<usize>) -> Self {
        let (before, sentence, after) = (&text[..at.start], &text[at.clone()], &text[at.end..]);
        let first = before.matches('\n').count();
        Self {
            lines: first..first + sentence.matches('\n').count() + 1,
            head: before.rsplit('\n').next().unwrap_or(""),
            sentence,
            tail: after.split('\n').next().unwrap_or(""),
        }
    }

    /// An item may go on with another sentence on its next line, which must not come to hang on the item above.
    fn take_in_rest_of_item(&mut self, body: &[Line], text: &'t str) {
        let is_whole_line = self.tail.trim().is_empty() && list_marker(self.head) == Some(self.head.len());
        let Some(next) = body.get(self.lines.end).filter(|_| is_whole_line) else { return };
        let starts_block = list_marker(&next.text).is_some()
            || ["```", "~~~", "|", ">"].iter().any(|mark| next.text.trim_start().starts_with(mark));
        if !next.is_blank() && !starts_block && next.indent() > body[self.lines.start].indent() {
            self.tail = text.split('\n').nth(self.lines.end).unwrap_or("");
            self.lines.end += 1;
        }
    }

    /// The line with `words` for the sentence. `None` if at most a bullet is left.
    fn with(&self, words: &str) -> Option<String> {
        let tail = if words.is_empty() { self.tail.trim_start() } else { self.tail };
        let label = if words.starts_with("**") || tail.trim().is_empty() { "" } else { self.label() };
        let line = [self.head, label, words, tail].concat();
        let bare = line.trim_start_matches([' ', '\t', '>']);
        let has_words = !bare[list_marker(bare).unwrap_or(0)..].trim().is_empty();
        has_words.then(|| line.trim_end().to_owned())
    }

    /// The "**Why:** " that opens the sentence, and introduces the rest of its line too.
    fn label(&self) -> &'t str {
        match self.sentence.strip_prefix("**").and_then(|rest| rest.split_once(":** ")) {
            Some((name, rest)) if !name.contains("**") => &self.sentence[..self.sentence.len() - rest.len()],
            _ => "",
        }
    }
}

/// The last sentence `before` and the first `after`, if they are of the same paragraph.
fn neighbours(before: &str, after: &str) -> Vec<String> {
    let last = statements(before.rsplit("\n\n").next().unwrap_or("")).pop();
    let first = statements(after.split("\n\n").next().unwrap_or("")).into_iter().next();
    last.into_iter().chain(first).filter(|own| own.contains(char::is_alphanumeric)).map(str::to_owned).collect()
}

/// Where the lines end that hang on a `sentence` which ends `lines`: all that is under its item if nothing else is left of
/// that, or the list that it leads in to.
fn end_of_nested(body: &[Line], lines: Range<usize>, is_empty: bool, sentence: &str) -> usize {
    let own = &body[lines.start];
    let is_item = list_marker(&own.text).is_some();
    let leads_in = sentence.trim_end_matches(['*', '_']).ends_with([':', '：']);
    let takes_more = leads_in || (is_item && is_empty);
    if !takes_more {
        return lines.end;
    }
    let Some(gap) = body[lines.end..].iter().position(|line| !line.is_blank()) else { return lines.end };
    if !is_item && !outline::is_listed(&body[lines.end + gap].text) {
        return lines.end;
    }
    let hangs = |line: &&Line| {
        line.is_blank() || line.indent() > own.indent() || (!is_item && list_marker(&line.text).is_some())
    };
    let nested: Vec<&Line> = body[lines.end..].iter().take_while(hangs).collect();
    lines.end + nested.iter().rposition(|line| !line.is_blank()).map_or(0, |last| last + 1)
}
