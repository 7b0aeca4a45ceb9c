//! What evidence overruled in a note's text does not live on in its description, name or title.

mod swap;

use std::sync::Arc;

use super::header::FROM_DESCRIPTION;
use super::proposal::Proposal;
use super::stamp::is_stamp;
use crate::facts::{Fact, Kind, Known, extract, normal};
use crate::meaning::contradictions;
use crate::memory::Note;
use crate::memory::frontmatter::quote;
use crate::rewrite::archive::{self, label};
use crate::rewrite::context::Context;
use crate::rewrite::draft::{Draft, Line, close_gap};
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::text::markdown::heading;
use crate::text::sentences::{phrases, sentences};
use crate::text::squash;
use crate::text::terms::{Terms, coverage, terms};
use swap::{facts_swapped, find, words_swapped};

/// A phrase with this share of its words in the overruled text sums that text up.
const SUMS_UP: f32 = 0.5;
/// In characters. A longer opening sentence is no stand-in for a description.
const LONGEST_OPENING: usize = 200;

const REASON: &str = "it repeated what was overruled";

/// Corrects the labels of the notes that `proposal` makes, or takes out what cannot be corrected.
pub fn correct_labels(context: &Context, proposal: &mut Proposal) {
    let Proposal { sources, drafts, changes, .. } = proposal;
    let overruling: Vec<Change> = changes.iter().filter(|change| change.effect == Effect::Overruled).cloned().collect();
    if overruling.is_empty() || drafts.is_empty() {
        return;
    }
    let overruled = Overruled::new(context, sources, &overruling, without_labels(drafts, sources));
    drafts.iter_mut().for_each(|draft| overruled.in_labels(draft, changes));
}

/// The same for the answer to a conflict, whose new text holds although it may stand in another note.
pub fn follow_answer(
    context: &Context,
    sources: &[Arc<Note>],
    draft: &mut Draft,
    answer: Change,
    changes: &mut Vec<Change>,
) {
    let live = without_labels(std::slice::from_ref(draft), sources) + "\n" + answer.new.as_deref().unwrap_or("");
    Overruled::new(context, sources, &[answer], live).in_labels(draft, changes);
}

fn without_labels(drafts: &[Draft], sources: &[Arc<Note>]) -> String {
    let is_text = |line: &&Line| title_in(line, sources).is_none() && !line.text.starts_with(FROM_DESCRIPTION);
    drafts.iter().flat_map(|draft| &draft.body).filter(is_text).flat_map(|line| [&line.text, "\n"]).collect()
}

/// The source whose title this heading is, and its words.
fn title_in<'a>(line: &'a Line, sources: &'a [Arc<Note>]) -> Option<(&'a Arc<Note>, &'a str)> {
    let (_, words) = heading(&line.text)?;
    Some((sources.iter().find(|note| note.title() == words || note.heading() == Some(words))?, words))
}

struct Overruled<'a> {
    context: &'a Context<'a>,
    sources: &'a [Arc<Note>],
    changes: &'a [Change],
    old: String,
    old_facts: Known,
    old_words: Terms,
    /// The text of the new notes, less their labels.
    live: String,
    live_facts: Known,
    live_words: Terms,
}

impl<'a> Overruled<'a> {
    fn new(context: &'a Context<'a>, sources: &'a [Arc<Note>], changes: &'a [Change], live: String) -> Self {
        let old: String = Change::overruled(changes).flat_map(|old| [&old.text, "\n\n"]).collect();
        let (old_facts, old_words) = (Known::of(&old), terms(&old));
        let (live_facts, live_words) = (Known::of(&live), terms(&live));
        Self { context, sources, changes, old, old_facts, old_words, live, live_facts, live_words }
    }

    fn in_labels(&self, draft: &mut Draft, changes: &mut Vec<Change>) {
        self.in_description(draft, changes);
        self.in_names(draft, changes);
        self.in_body(draft, changes);
    }

    fn in_description(&self, draft: &mut Draft, changes: &mut Vec<Change>) {
        let note = draft.note();
        let corrected = self.corrected_phrases(note.description(), changes);
        if let Some(new) = corrected.map(|new| if new.is_empty() { opening(&note) } else { new }) {
            self.set(draft, "description", &new, changes);
        }
    }

    fn in_names(&self, draft: &mut Draft, changes: &mut Vec<Change>) {
        let note = draft.note();
        for key in ["name", "title"] {
            let Some(old) = note.front.get(key).filter(|_| key != "name" || !self.is_relied_on(&note.path)) else {
                continue;
            };
            let joint = ["-", "_"].into_iter().find(|joint| !old.contains(' ') && old.contains(joint)).unwrap_or(" ");
            let words = old.replace(joint, " ");
            if self.is_stale_title(&words) {
                let new = self.swapped(&words).map_or(note.stem().to_owned(), |new| new.replace(' ', joint));
                if new != old {
                    self.set(draft, key, &new, changes);
                }
            }
        }
    }

    /// Titles, and what was saved from an earlier description.
    fn in_body(&self, draft: &mut Draft, changes: &mut Vec<Change>) {
        for at in (0..draft.body.len()).rev() {
            let Some(line) = draft.body.get(at) else { continue };
            let text = if let Some((source, words)) = title_in(line, self.sources) {
                let plain = || source.stem().replace(['-', '_'], " ");
                let new = self.is_stale_title(words).then(|| self.swapped(words).unwrap_or_else(plain));
                new.map(|new| line.text.replacen(words, &new, 1))
            } else {
                let saved = line.text.strip_prefix(FROM_DESCRIPTION);
                let new = saved.and_then(|saved| self.corrected_phrases(saved, changes));
                new.map(|new| if new.is_empty() { new } else { format!("{FROM_DESCRIPTION}{new}") })
            };
            let Some(text) = text.filter(|text| *text != line.text) else { continue };
            let copied = line.from.as_ref().filter(|(_, number)| *number > 0);
            changes.push(self.change(copied.map(|(note, number)| Quote::new(note, &(*number..=*number))), &text));
            if text.is_empty() {
                draft.body.remove(at);
                close_gap(&mut draft.body, at);
            } else {
                draft.body[at] = Line { text, edited: true, ..line.clone() };
            }
        }
    }

    /// `None` if all of `label` still holds. A description that loses an exact fact of its own goes to the archive.
    fn corrected_phrases(&self, label: &str, changes: &mut Vec<Change>) -> Option<String> {
        let (mut kept, mut has_changed) = (Vec::new(), false);
        for phrase in phrases(label) {
            let says_it = |note: &&Arc<Note>| note.description().contains(phrase.trim_end_matches('.'));
            // Words that the plan wrote know of the correction, and may well name the old value.
            let is_stale = match self.sources.iter().rfind(says_it) {
                Some(_) => {
                    self.is_stale(phrase) || self.sources.iter().filter(says_it).all(|note| self.is_all_of(note))
                }
                None => self.has_old_fact(phrase) && !extract(phrase).iter().any(|fact| self.is_new(fact)),
            };
            if !is_stale {
                kept.push(phrase.to_owned());
                continue;
            }
            has_changed = true;
            match self.swapped(phrase).or_else(|| self.without_stale_aside(phrase)) {
                Some(new) => kept.push(new),
                None => changes
                    .extend(self.sources.iter().find(says_it).and_then(|note| self.set_aside(note, phrase, changes))),
            }
        }
        let mut seen = std::collections::BTreeSet::new();
        kept.retain(|phrase| seen.insert(phrase.clone()));
        has_changed.then(|| kept.join("; ").replace(".; ", ". "))
    }

    /// `phrase` less a name in brackets, if that is all that is stale in it. Other words there, a value, or brackets at
    /// the end may be a condition.
    fn without_stale_aside(&self, phrase: &str) -> Option<String> {
        phrase.match_indices(" (").find_map(|(start, _)| {
            let (aside, after) = phrase[start + 2..].split_once(") ")?;
            let [name] = &self.live_facts.lacks(aside)[..] else { return None };
            let is_name = name.text == aside.trim_matches('`') && !name.text.starts_with(|c: char| c.is_ascii_digit());
            let rest = format!("{} {after}", &phrase[..start]);
            (is_name && name.kind != Kind::Version && self.old_facts.has(name) && !self.is_stale(&rest)).then_some(rest)
        })
    }

    fn set_aside(&self, note: &Note, phrase: &str, changes: &[Change]) -> Option<Change> {
        let old = Quote::new(note, &note.front.field("description")?.lines);
        let is_done = |change: &Change| {
            change.reason == label::DESCRIPTION_ARCHIVED && change.old.as_ref().is_some_and(|old| old.file == note.path)
        };
        let has_more = self.live_facts.lacks(phrase).iter().any(|fact| !self.old_facts.has(fact));
        if !has_more || changes.iter().any(is_done) {
            return None;
        }
        Some(match archive::open(self.context.before, self.context.protection, note) {
            Ok(_) => Change::new(Effect::Moved, label::DESCRIPTION_ARCHIVED).of(old),
            Err(_) => Change::new(Effect::Overruled, REASON).of(old).citing(self.changes[0].evidence.clone()),
        })
    }

    fn set(&self, draft: &mut Draft, key: &str, value: &str, changes: &mut Vec<Change>) {
        let note = draft.note();
        let Some(field) = note.front.field(key) else { return };
        let lead = self.sources.iter().find(|source| source.path == draft.path).unwrap_or(&self.sources[0]);
        let line = format!("{}{key}: {}", " ".repeat(field.indent), quote(value));
        draft.front.splice(field.lines.start() - 1..*field.lines.end(), Line::derived(&line, lead));
        changes.push(self.change(lead.front.field(key).map(|old| Quote::new(lead, &old.lines)), value));
    }

    fn change(&self, old: Option<Quote>, new: &str) -> Change {
        Change { old, new: Some(new.to_owned()).filter(|new| !new.is_empty()), ..Change::new(Effect::Reworded, REASON) }
    }

    /// A link in a protected note cannot follow a new name.
    fn is_relied_on(&self, path: &str) -> bool {
        let before = self.context.before;
        let mut protected = before.notes.values().filter(|note| self.context.protection.of(note).is_some());
        protected.any(|note| note.links().iter().any(|link| before.resolve(&note.path, link).path() == Some(path)))
    }

    /// Whether every block of `note` but its headings was dropped as overruled.
    fn is_all_of(&self, note: &Note) -> bool {
        let dropped = || self.changes.iter().filter(|change| change.new.is_none()).flat_map(|change| &change.old);
        let is_dropped =
            |line: &usize| dropped().any(|old| old.file == note.path && (old.line..=old.last_line).contains(line));
        let mut text = note
            .blocks()
            .iter()
            .map(|block| block.start())
            .filter(|line| heading(note.line(**line)).is_none())
            .peekable();
        text.peek().is_some() && text.all(is_dropped)
    }

    fn is_new(&self, fact: &Fact) -> bool {
        self.live_facts.has(fact) && !self.old_facts.has(fact)
    }

    fn has_old_fact(&self, label: &str) -> bool {
        self.live_facts.lacks(label).iter().any(|fact| self.old_facts.has(fact))
    }

    /// Whether it agrees with what was overruled, and not with what stands.
    fn takes_the_old_side(&self, label: &str) -> bool {
        coverage(&terms(label), &self.old_words) >= SUMS_UP
            && !contradictions(label, &self.live).is_empty()
            && contradictions(label, &self.old).is_empty()
    }

    fn is_stale(&self, phrase: &str) -> bool {
        let words = terms(phrase);
        let has_gone_word = words.intersection(&self.old_words).any(|word| !self.live_words.contains(word));
        self.is_stale_title(phrase) || (has_gone_word && coverage(&words, &self.old_words) >= SUMS_UP)
    }

    /// A title mostly names a subject, which outlasts a correction, so it takes more than shared words.
    fn is_stale_title(&self, title: &str) -> bool {
        let is_gone = |old: &str| !terms(old).is_subset(&self.live_words);
        self.has_old_fact(title)
            || self.takes_the_old_side(title)
            || self
                .edits()
                .filter_map(|(was, now)| words_swapped(was, now))
                .any(|(old, _)| is_gone(&old) && find(title, &old).is_some())
    }

    fn edits(&self) -> impl Iterator<Item = (&str, &str)> {
        self.changes.iter().filter_map(|change| Some((change.old.as_ref()?.text.as_str(), change.new.as_deref()?)))
    }

    /// `label` with the new values in place of the old, if that leaves nothing stale in it.
    fn swapped(&self, label: &str) -> Option<String> {
        let label = normal(label);
        let mut new = label.to_string();
        for (was, now) in self.edits() {
            for (old, replacement) in facts_swapped(was, now) {
                if let [fact] = &extract(&new).into_iter().filter(|fact| fact.is_in(&old)).collect::<Vec<_>>()[..]
                    && new.get(fact.range.clone()) == Some(&fact.text)
                {
                    new.replace_range(fact.range.clone(), &replacement.text);
                }
            }
            if let Some((old, replacement)) = words_swapped(was, now).filter(|(old, new)| !new.contains(old))
                && let Some(range) = find(&new, &old)
            {
                new.replace_range(range, &replacement);
            }
        }
        (new != label && !self.is_stale(&new)).then_some(new)
    }
}

/// The first sentence of a note, to stand in for a description of which nothing is left. Else its file's name.
fn opening(note: &Note) -> String {
    let body = note.body();
    let mut all = sentences(body).into_iter().map(|range| squash(&body[range]));
    let first = all.find(|sentence| heading(sentence).is_none() && !is_stamp(sentence));
    let fits = |sentence: &String| sentence.chars().count() <= LONGEST_OPENING && !sentence.contains('[');
    first.filter(fits).unwrap_or_else(|| note.stem().replace(['-', '_'], " "))
}
