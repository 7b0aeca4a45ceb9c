//! Secrets, and the placeholders that stand for them in everything that is sent, cached or reported.
//!
//! A placeholder is made from where the secret stands, never from its value: a hash of a weak password gives it away.
//! It stays the same while its note does, so a saved plan still applies.

mod find;
mod label;
mod pattern;
mod place;
mod prose;
#[cfg(test)]
mod shapes;
mod value;

use std::collections::BTreeMap;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::memory::Note;
use crate::text::digest;
pub use find::find;
use value::is_strong;

const MARK: &str = "<secret:";

#[derive(Default)]
pub struct Secrets {
    values: BTreeMap<String, String>,
    /// What to look for, and what to write in its place.
    needles: Option<(AhoCorasick, Vec<String>)>,
}

impl Secrets {
    pub fn of<'a>(notes: impl Iterator<Item = &'a Arc<Note>>) -> Self {
        let notes: Vec<&Arc<Note>> = notes.collect();
        let found: Vec<_> = notes.par_iter().map(|note| find(&note.text)).collect();
        let (mut values, mut needles) = (BTreeMap::new(), BTreeMap::new());
        for (note, mut found) in notes.iter().zip(found) {
            found.sort_by_key(|secret| secret.round);
            for (number, secret) in found.into_iter().enumerate() {
                let value = &note.text[secret.range.clone()];
                let placeholder = format!("{MARK}{}>", &digest(format!("{number} {}", note.path))[..8]);
                // A password that is also a word is masked only after the words that it follows.
                let behind = &note.text
                    [note.text.floor_char_boundary(secret.range.start.saturating_sub(10))..secret.range.start];
                let context =
                    if is_strong(value) { "" } else { behind.rsplit('\n').next().unwrap_or(behind).trim_start() };
                needles.entry(format!("{context}{value}")).or_insert(format!("{context}{placeholder}"));
                // Facts are quoted word by word, so the words of a password can turn up alone.
                for part in
                    value.split(|c: char| !c.is_alphanumeric()).filter(|part| part.len() >= 8 && is_strong(part))
                {
                    needles.entry(part.to_owned()).or_insert(format!("{MARK}part>"));
                }
                values.insert(placeholder, value.to_owned());
            }
        }
        let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(needles.keys());
        Self {
            values,
            needles: search
                .ok()
                .filter(|_| !needles.is_empty())
                .map(|search| (search, needles.into_values().collect())),
        }
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.needles.as_ref().is_some_and(|(search, _)| search.is_match(text))
    }

    /// Masks the folder's secrets, and whatever else looks like one. Lines stay lines.
    pub fn mask(&self, text: &str) -> String {
        self.mask_by(text, find::PROSE)
    }

    fn mask_by(&self, text: &str, last_round: usize) -> String {
        let mut text =
            self.needles.as_ref().map_or_else(|| text.to_owned(), |(search, masks)| search.replace_all(text, masks));
        for other in find(&text).into_iter().rev().filter(|other| other.round <= last_round) {
            if !text[other.range.clone()].contains(MARK) && !text[..other.range.start].ends_with(MARK) {
                text.replace_range(other.range, &format!("{MARK}other>"));
            }
        }
        text
    }

    /// A copy of `value` with every string in it masked.
    pub fn mask_all<T: Serialize + DeserializeOwned>(&self, value: &T) -> serde_json::Result<T> {
        self.mask_all_by(value, find::PROSE)
    }

    /// A plan rewords what was sent. A word that only its new sentence makes look like a password would cost an operation.
    pub fn mask_plan<T: Serialize + DeserializeOwned>(&self, plan: &T) -> serde_json::Result<T> {
        self.mask_all_by(plan, find::PROSE - 1)
    }

    fn mask_all_by<T: Serialize + DeserializeOwned>(&self, value: &T, last_round: usize) -> serde_json::Result<T> {
        let mut tree = serde_json::to_value(value)?;
        self.mask_tree(&mut tree, last_round);
        serde_json::from_value(tree)
    }

    fn mask_tree(&self, tree: &mut Value, last_round: usize) {
        let (mut open, mut texts) = (vec![tree], Vec::new());
        while let Some(node) = open.pop() {
            match node {
                Value::String(text) => texts.push(text),
                Value::Array(items) => open.extend(items),
                Value::Object(fields) => open.extend(fields.values_mut()),
                _ => {}
            }
        }
        texts.into_par_iter().for_each(|text| *text = self.mask_by(text, last_round));
    }

    /// Puts the secrets back. `None` if a placeholder is damaged, or stands for a secret that none of `sources` holds.
    pub fn unmask(&self, text: &str, sources: &[Arc<Note>]) -> Option<String> {
        let in_sources = |value: &str| sources.iter().any(|note| note.text.contains(value));
        let mut parts = text.split(MARK);
        let mut plain = parts.next()?.to_owned();
        for part in parts {
            let (id, rest) = part.split_once('>')?;
            let placeholder = format!("{MARK}{id}>");
            plain.push_str(self.values.get(&placeholder).or(Some(&placeholder)).filter(|value| in_sources(value))?);
            plain.push_str(rest);
        }
        let id = |placeholder: &str| plain.contains(&placeholder[MARK.len()..placeholder.len() - 1]);
        (!self.values.keys().any(|placeholder| id(placeholder))).then_some(plain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Memory;

    #[test]
    fn a_saved_placeholder_keeps_its_secret_when_a_later_rule_finds_one_above_it() {
        let memory = Memory::of(&[("a.md", "<password>marmalade</password>\nDB_PASSWORD=Tr0ub4dor\n")]);
        let saved = format!("{MARK}{}>", &digest("0 a.md")[..8]);
        let unmasked = Secrets::of(memory.files()).unmask(&saved, &[memory.notes["a.md"].clone()]);
        assert_eq!(unmasked.as_deref(), Some("Tr0ub4dor"));
    }

    #[test]
    fn a_plan_may_bring_a_word_next_to_a_password_cue() {
        let plan = "Log in with Marmot2031 first.".to_owned();
        assert!(Secrets::default().mask(&plan).contains(MARK));
        assert_eq!(Secrets::default().mask_plan(&plan).unwrap(), plan);
    }

    #[test]
    fn a_secret_comes_back_only_into_its_own_note() {
        let memory = Memory::of(&[("a.md", "DB_PASSWORD=Tr0ub4dor\nUse Tr0ub4dor.\n"), ("b.md", "b")]);
        let secrets = Secrets::of(memory.files());
        let (a, b) = (memory.notes["a.md"].clone(), memory.notes["b.md"].clone());
        let masked = secrets.mask(&a.text);
        assert!(!masked.contains("Tr0ub4dor"));
        assert_eq!(secrets.mask(&masked), masked);
        assert_eq!(secrets.unmask(&masked, std::slice::from_ref(&a)).as_ref(), Some(&a.text));
        assert_eq!(secrets.unmask(&masked, &[b]), None);
        assert_eq!(secrets.unmask(&masked.replace('<', "["), &[a]), None);
    }
}
