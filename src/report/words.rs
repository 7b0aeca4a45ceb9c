//! Word-level differences between two texts.

use similar::DiffTag;

use crate::text::{self, is_cjk};

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Same,
    Removed,
    Added,
    /// The report's own words, beside those of a note.
    Aside,
}

/// Text, and how each piece of it is shown.
pub type Marked = Vec<(Mark, String)>;

/// Texts that are very long, or share little, are easier to read as one removal and one addition.
pub fn diff<'a>(old: &'a str, new: &'a str) -> Vec<(Mark, String)> {
    const LONGEST: usize = 20_000;
    let words =
        |text: &'a str| -> Vec<&'a str> { text.split_inclusive(|c: char| c.is_whitespace() || is_cjk(c)).collect() };
    let whole =
        || [(Mark::Removed, old.to_owned()), (Mark::Same, "\n".to_owned()), (Mark::Added, new.to_owned())].into();
    if old.len().max(new.len()) > LONGEST {
        return whole();
    }
    let (old_words, new_words) = (words(old), words(new));
    let bare = |words: &[&'a str]| words.iter().map(|word| word.trim_end()).collect::<Vec<_>>();
    let mut parts: Vec<(Mark, String)> = Vec::new();
    for operation in text::diff(&bare(&old_words), &bare(&new_words)) {
        let (removed, added) = (old_words[operation.old_range()].concat(), new_words[operation.new_range()].concat());
        match operation.tag() {
            DiffTag::Equal => parts.push((Mark::Same, if removed.len() > added.len() { removed } else { added })),
            _ => parts.extend(
                [(Mark::Removed, removed), (Mark::Added, added)].into_iter().filter(|(_, text)| !text.is_empty()),
            ),
        }
    }
    let same: usize = parts.iter().filter(|(mark, _)| *mark == Mark::Same).map(|(_, text)| text.len()).sum();
    if same * 2 < old.len().min(new.len()) { whole() } else { parts }
}

/// The parts of a line, each with its mark and whether it is code. A span may cross parts, as when one of its words
/// changed. Backticks that do not pair up are shown as they are.
pub fn spans(line: &Marked) -> Vec<(Mark, bool, &str)> {
    let is_balanced = |without: Mark| {
        let side = line.iter().filter(|(mark, _)| *mark != without);
        side.map(|(_, text)| text.matches('`').count()).sum::<usize>() % 2 == 0
    };
    let has = |wanted: Mark| line.iter().any(|(mark, _)| *mark == wanted);
    let is_one_sided = !(has(Mark::Removed) && has(Mark::Added));
    let pairs_up = is_balanced(Mark::Aside)
        && (is_one_sided || is_balanced(Mark::Removed) && is_balanced(Mark::Added))
        && !line.iter().any(|(_, text)| text.contains("``"));
    let (mut spans, mut is_code) = (Vec::new(), false);
    for (mark, text) in line {
        if !pairs_up || *mark == Mark::Aside {
            spans.push((*mark, false, text.as_str()));
            continue;
        }
        for (at, piece) in text.split('`').enumerate() {
            is_code ^= at > 0;
            spans.extend((!piece.is_empty()).then_some((*mark, is_code, piece)));
        }
    }
    spans
}
