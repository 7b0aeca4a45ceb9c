//! A line that gives the age and the doubt of the text after it, where a note joins texts that differ in them.

use super::Note;
use crate::facts;
use crate::text::{fold, squash};

const DATED: &str = "_As of ";
const UNDATED: &str = "_Undated";

/// Keys that date a note, the most telling first.
const DATES: [&str; 7] = ["modified", "updated", "lastupdated", "updatedat", "date", "created", "createdat"];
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

pub fn is_stamp(line: &str) -> bool {
    let line = line.trim();
    (line.starts_with(DATED) || line.starts_with(UNDATED)) && line.ends_with("._") && !line.contains('\n')
}

impl Note {
    /// "_As of 2025-03-04; confidence: low._"
    pub fn stamp(&self) -> String {
        let plain = |key: &str| fold(key).replace(['_', '-', ' '], "");
        let fields = || self.front.fields.iter().filter(|field| !field.value.is_empty());
        let date = DATES.iter().find_map(|key| fields().find(|field| plain(&field.key) == *key));
        let date = date.map(|field| facts::dates(&field.value).into_iter().next().unwrap_or(squash(&field.value)));
        let doubts = fields().filter(|field| DOUBTS.contains(&plain(&field.key).as_str()));
        let doubts: String = doubts.map(|field| format!("; {}: {}", field.key, squash(&field.value))).collect();
        date.map_or(format!("{UNDATED}{doubts}._"), |date| format!("{DATED}{date}{doubts}._"))
    }
}
