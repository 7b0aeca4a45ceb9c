//! What `verify` reports.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::text::{nfc, squash};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Changed,
    Lost,
    Invented,
    BrokenLink,
    Unreachable,
    Reworded,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Content,
    Link,
    /// Other words, which may or may not say the same.
    Wording,
    Metadata,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FoundBy {
    Code,
    /// With `--judge`.
    Model,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub class: Class,
    /// In the old folder for `lost`, `changed` and `reworded`, else in the new one. A `reworded` sentence that has
    /// no old form is in the new one too, and its `text` is empty.
    pub file: String,
    pub line: usize,
    pub text: String,
    pub message: String,
    /// The exact facts that it is about.
    pub facts: Vec<String>,
    /// The nearest text in the other folder.
    pub counterpart: Option<String>,
    /// For `reworded`: the file that the counterpart is in, and the words that differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counterpart_file: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<ChangedWords>,
    pub found_by: FoundBy,
    /// Higher comes first.
    #[serde(skip)]
    pub(super) weight: usize,
}

/// One of the two may be empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangedWords {
    pub was: String,
    pub now: String,
}

impl Finding {
    pub fn new(kind: Kind, class: Class, file: &str, line: usize, text: &str, message: String) -> Self {
        let (file, text, found_by) = (file.to_owned(), squash(&nfc(text)), FoundBy::Code);
        Self {
            kind,
            class,
            file,
            line,
            text,
            message,
            facts: Vec::new(),
            counterpart: None,
            counterpart_file: None,
            changes: Vec::new(),
            found_by,
            weight: 0,
        }
    }
}

/// The differences that are known to be such, so not those of wording.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub content: usize,
    pub link: usize,
    pub metadata: usize,
}

impl Totals {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut totals = Self::default();
        for finding in findings {
            match finding.class {
                Class::Content => totals.content += 1,
                Class::Link => totals.link += 1,
                Class::Wording => {}
                Class::Metadata => totals.metadata += 1,
            }
        }
        totals
    }
}
