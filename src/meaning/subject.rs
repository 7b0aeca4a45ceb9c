//! Whether two notes with one body are about one thing. "Use this for every deploy" says what its labels make it say.

use std::sync::LazyLock;

use super::has_negation;
use crate::memory::Note;
use crate::memory::index::Item;
use crate::text::terms::{Terms, terms};

/// Words that tell one file from another, and name no subject.
static FILING: LazyLock<Terms> = LazyLock::new(|| {
    terms(
        "user feedback project reference md note rule memo copy duplicate dup twin again old new first second two \
         original final draft kopie copie copia cópia копия コピー 副本 사본",
    )
});

/// A name, title, description or hook.
struct Label {
    words: Terms,
    /// Those that the body does not have.
    beyond_body: Terms,
    is_negated: bool,
}

impl Label {
    fn new(text: &str, body: &Terms) -> Self {
        let mut words = &terms(text) - &FILING;
        // A lone letter numbers a file, while "cluster B" names something.
        if words.len() == 1 && ('a'..='z').any(|letter| terms(&letter.to_string()) == words) {
            words.clear();
        }
        Self { beyond_body: &words - body, words, is_negated: has_negation(text) }
    }
}

/// What a note's labels say that it is about.
pub struct Subject {
    name: Label,
    title: Label,
    description: Label,
    hook: Label,
    words: Terms,
}

impl Subject {
    /// `entries` are its lines of the index.
    pub fn of<'i>(note: &Note, entries: impl IntoIterator<Item = &'i Item>) -> Self {
        let (body, entry) = (terms(note.body()), entries.into_iter().find_map(Item::entry));
        let title = note.front.get("title").or(entry.map(|entry| entry.title.as_str())).unwrap_or("");
        let hook = entry.map_or("", |entry| entry.hook.as_str());
        let labels = [note.name().unwrap_or(note.stem()), title, note.description(), hook];
        let [name, title, description, hook] = labels.map(|text| Label::new(text, &body));
        Self { name, title, description, hook, words: terms(&labels.join("\n")) }
    }

    /// Whether each names something that neither the body nor the other does.
    pub fn differs_from(&self, other: &Self) -> bool {
        // A note that is saved twice gets two names, which need have nothing in common.
        let is_described_alike = self.description.words.len() > 1 && self.description.words == other.description.words;
        let differ = |ours: &Label, theirs: &Label, is_name: bool| {
            let own = ours.beyond_body.difference(&other.words).count();
            let their_own = theirs.beyond_body.difference(&self.words).count();
            let is_same_frame = ours.words.intersection(&theirs.words).count() >= own.max(their_own);
            let is_mostly_own = own * 2 > ours.words.len() && their_own * 2 > theirs.words.len();
            let is_opposite =
                !ours.words.is_empty() && ours.words == theirs.words && ours.is_negated != theirs.is_negated;
            is_opposite
                || (own.min(their_own) > 0 && (is_same_frame || (is_mostly_own && !(is_name && is_described_alike))))
        };
        differ(&self.name, &other.name, true)
            || differ(&self.title, &other.title, true)
            || differ(&self.description, &other.description, false)
            || differ(&self.hook, &other.hook, false)
    }
}
