//! One exact fact, and the keys by which it is found again.

use std::ops::Range;

use crate::text::terms::hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Hash,
    Url,
    Path,
    Flag,
    Version,
    Identifier,
    Date,
    Number,
    /// A plain word in a code span or fence.
    Code,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub kind: Kind,
    /// As written.
    pub text: String,
    /// In the normal form of the text.
    pub range: Range<usize>,
    /// Any one of these in a `Known` means that the fact is there.
    pub(super) wanted: Vec<u64>,
    /// These mean that it may be: the same number with no unit, or with one that is not known here.
    pub(super) accepted: Vec<u64>,
    /// What this fact puts in a `Known`.
    pub(super) offered: Vec<u64>,
}

impl Fact {
    pub fn quoted(&self) -> String {
        format!("`{}`", self.text)
    }

    /// Whether it means the same wherever it stands, as a hash does and a number does not.
    pub fn is_distinctive(&self) -> bool {
        matches!(self.kind, Kind::Hash | Kind::Url)
            || (matches!(self.kind, Kind::Path | Kind::Identifier) && self.text.len() >= 8)
    }

    /// Whether `other` states this fact too.
    pub fn is_in(&self, other: &Fact) -> bool {
        self.wanted.iter().chain(&self.accepted).any(|key| other.offered.contains(key))
    }
}

/// Words compare without letter case, so that a code word may start a sentence. Flags keep theirs: `-r` is not `-R`.
pub fn key(word: &str) -> u64 {
    let is_lower = if word.is_ascii() {
        !word.bytes().any(|byte| byte.is_ascii_uppercase())
    } else {
        !word.contains(char::is_uppercase)
    };
    if is_lower || word.starts_with('-') { hash(word) } else { hash(&word.to_lowercase()) }
}
