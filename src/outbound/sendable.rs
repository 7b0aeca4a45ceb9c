//! Text that may leave the machine.

use std::ops::Deref;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::text::{digest, grouped};

/// Made of memdream's own wording, a model's own words, and what [`super::Outbound`] lets through.
#[derive(Clone, Default, Serialize)]
#[serde(transparent)]
pub struct Sendable(pub(super) String);

impl Sendable {
    /// A prompt file or a literal. Nothing that was read at run time is `'static`.
    pub fn fixed(text: &'static str) -> Self {
        Self(text.to_owned())
    }

    /// Part of a model's reply, going back to it. It holds only what the model was sent or made up.
    pub fn said_by_model(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn number(number: usize) -> Self {
        Self(grouped(number))
    }

    /// A mark that none of `texts` holds, so that no text can pose as the start of another.
    pub fn boundary(texts: &[&str]) -> Self {
        let mut marks = (0u32..).map(|attempt| format!("=={}==", &digest(attempt.to_le_bytes())[..4]));
        Self(marks.find(|mark| !texts.iter().any(|text| text.contains(mark.as_str()))).unwrap_or_default())
    }

    /// `template` with each `{name}` of `values` filled in. Other braces stay, and so do those within a value.
    pub fn fill(template: &'static str, values: &[(&str, &Self)]) -> Self {
        let value_of = |name: &str| values.iter().find(|(own, _)| *own == name).map(|(_, value)| value.0.as_str());
        let mut pieces = template.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once('}').and_then(|(name, rest)| Some([value_of(name)?, rest])) {
                Some(filled) => text.extend(filled),
                None => text.extend(["{", piece]),
            }
        }
        Self(text)
    }

    pub fn json_object(fields: &[(&'static str, &Self)]) -> Self {
        let fields: Map<String, Value> =
            fields.iter().map(|(name, value)| (name.to_string(), value.0.as_str().into())).collect();
        Self(Value::Object(fields).to_string())
    }

    pub fn push(&mut self, more: &Self) {
        self.0.push_str(more);
    }

    /// The whole characters within the first `bytes`.
    pub fn start(&self, bytes: usize) -> Self {
        Self(self.0[..self.0.floor_char_boundary(bytes)].to_owned())
    }
}

impl Deref for Sendable {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'a> FromIterator<&'a Sendable> for Sendable {
    fn from_iter<I: IntoIterator<Item = &'a Sendable>>(texts: I) -> Self {
        Self(texts.into_iter().map(|text| text.0.as_str()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_templates_own_names_are_filled_in() {
        let (a, b) = (Sendable::fixed("{b}"), Sendable::fixed("2"));
        let filled = Sendable::fill("{\"x\": {a}} {b} {c} {", &[("a", &a), ("b", &b)]);
        assert_eq!(&*filled, "{\"x\": {b}} 2 {c} {");
    }
}
