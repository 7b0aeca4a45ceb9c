//! A line that gives the age and the doubt of the text after it, where a note joins texts that differ in them.

use super::Note;
use crate::text::{letters, squash};

const DATED: &str = "_As of ";
const UNDATED: &str = "_Undated";
const LONGEST_DATE: usize = "2026-01-01".len();

/// Keys that say how far a note can be trusted.
const DOUBTS: [&str; 11] = [
    "confidence",
    "certainty",
    "reliability",
    "trust",
    "verified",
    "unverified",
    "confirmed",
    "status",
    "lastverified",
    "expires",
    "validuntil",
];

/// Whether `line` has the whole form of a stamp, so that no other statement passes for one.
pub fn is_stamp(line: &str) -> bool {
    let Some(inner) = line.trim().strip_suffix("._").filter(|inner| !inner.contains('\n')) else { return false };
    let (age, doubts) = inner.split_once("; ").unwrap_or((inner, ""));
    let is_date = |date: &str| date.len() <= LONGEST_DATE && date.contains(|c: char| c.is_ascii_digit());
    let is_doubt = doubts.split_once(": ").is_some_and(|(key, _)| DOUBTS.contains(&letters(key).as_str()));
    (age == UNDATED || age.strip_prefix(DATED).is_some_and(is_date)) && (doubts.is_empty() || is_doubt)
}

impl Note {
    /// "_As of 2025-03-04; confidence: low._"
    pub fn stamp(&self) -> String {
        let fields = self.front.fields.iter().filter(|field| !field.value.is_empty());
        let doubts = fields.filter(|field| DOUBTS.contains(&letters(&field.key).as_str()));
        let doubts: String = doubts.map(|field| format!("; {}: {}", field.key, squash(&field.value))).collect();
        self.date().map_or(format!("{UNDATED}{doubts}._"), |date| format!("{DATED}{date}{doubts}._"))
    }
}
