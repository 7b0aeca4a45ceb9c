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
    /// In the old folder for `lost` and `changed`, else in the new one.
    pub file: String,
    pub line: usize,
    pub text: String,
    pub message: String,
    /// The exact facts that it is about.
    pub facts: Vec<String>,
    /// The nearest text in the other folder.
    pub counterpart: Option<String>,
    pub found_by: FoundBy,
    /// Higher is worse.
    #[serde(skip)]
    pub(super) weight: usize,
}

impl Finding {
    pub fn new(kind: Kind, class: Class, file: &str, line: usize, text: &str, message: String) -> Self {
        let (file, text, found_by) = (file.to_owned(), squash(&nfc(text)), FoundBy::Code);
        Self { kind, class, file, line, text, message, facts: Vec::new(), counterpart: None, found_by, weight: 0 }
    }
}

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
                Class::Metadata => totals.metadata += 1,
            }
        }
        totals
    }
}
