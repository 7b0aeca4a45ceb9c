//! Whether two wordings of a sentence say opposite things: a negation, an opposite word, or two parts trading places.

use super::lexicon::{Entry, Words, spaced};
use super::pool::{Analysed, Passage, likeness};
use crate::facts::{self, Kind};
use crate::text::is_cjk;
use crate::text::terms::{self, Term, hash, stem};

pub fn is_rule(text: &str) -> bool {
    Words::of(text).from("rule").next().is_some()
}

pub fn has_negation(text: &str) -> bool {
    !Words::of(text).negations().is_empty()
}

/// In `--no-cache`, nothing is negated.
fn without_facts(analysed: &Analysed, passage: &Passage) -> String {
    let (mut text, range) = (analysed.text(passage).to_owned(), &passage.range);
    for fact in passage
        .facts
        .iter()
        .filter(|fact| fact.kind != Kind::Code && range.start <= fact.range.start && fact.range.end <= range.end)
    {
        text.replace_range(fact.range.start - range.start..fact.range.end - range.start, &" ".repeat(fact.range.len()));
    }
    text
}

/// One side of a comparison: a clause, and the sentence that it is in.
struct Wording<'a> {
    clause: Words,
    sentence: &'a Words,
}

impl Wording<'_> {
    /// The meanings that this has and `other` has not, in the clause and in the whole sentence.
    fn gained(&self, other: &Wording) -> Vec<&'static Entry> {
        let count = |words: &Words, meaning| words.from("exclusive").filter(|entry| entry.meaning == meaning).count();
        let is_new = |entry: &&Entry| other.clause.from("exclusive").all(|theirs| theirs.word != entry.word);
        let is_more = |entry: &&Entry| count(self.sentence, entry.meaning) > count(other.sentence, entry.meaning);
        self.clause.from("exclusive").filter(is_new).filter(is_more).collect()
    }

    /// Whether it has "unsafe" where `other` has "safe".
    fn has_prefixed(&self, other: &Wording) -> bool {
        let theirs = &other.clause.text;
        let is_opposite = |word: &str, prefix: &str| {
            word.strip_prefix(prefix)
                .is_some_and(|rest| rest.len() > 3 && theirs.contains(&format!(" {rest} ")) && !theirs.contains(word))
        };
        self.clause
            .text
            .split(' ')
            .any(|word| ["un", "in", "im", "dis", "non"].iter().any(|prefix| is_opposite(word, prefix)))
    }

    /// Whether the word after its first negation is in `other`, or has another in its place.
    fn negates_what_is_in(&self, other: &Wording) -> bool {
        let Some(end) = self.clause.negations().first().copied() else { return true };
        let mut first = None;
        terms::scan(
            self.clause.text[self.clause.text.floor_char_boundary(end - 1)..]
                .split_once(' ')
                .map_or("", |(_, rest)| rest),
            |term, _| first = first.or(Some(term)),
        );
        let (own, others) = (terms::terms(&self.clause.text), terms::terms(&other.clause.text));
        first.is_none_or(|term| {
            others.contains(&term) || (others.difference(&own).count() == 1 && own.difference(&others).count() == 1)
        })
    }
}

fn opposite(old: &Wording, new: &Wording) -> Option<String> {
    let came = new.gained(old);
    let pair = old
        .gained(new)
        .into_iter()
        .find_map(|left| Some((left.word, came.iter().find(|came| came.meaning.0 == left.meaning.0)?.word)));
    let by_prefix =
        || (old.has_prefixed(new) || new.has_prefixed(old)).then(|| "a word became its opposite".to_owned());
    pair.map(|(left, came)| format!("its sense changed: “{left}” became “{came}”")).or_else(by_prefix)
}

/// How `now`, the best match for `was`, says something else. `near` may hold the rest of a sentence that was split.
pub fn flipped(was: &Analysed, now: &Analysed, near: &[&Analysed]) -> Option<String> {
    const LONGEST: usize = 2000;
    if was.sentence.prose.len().max(now.sentence.prose.len()) > LONGEST || now.sentence.is_label {
        return None;
    }
    let (was_text, now_text) = (without_facts(was, &was.whole), without_facts(now, &now.whole));
    let (all_was, all_now) = (Words::of(&was_text), Words::of(&now_text));
    let is_twin = likeness(&was.subject, &now.subject) >= 0.65;
    let negations_differ = all_was.negations().len() != all_now.negations().len();
    for clause in &was.clauses {
        let others = near
            .iter()
            .filter(|other| !other.sentence.is_label)
            .flat_map(|other| other.clauses.iter().map(move |theirs| (std::ptr::eq(*other, now), theirs)));
        let scored = others.map(|(is_now, theirs)| (likeness(&clause.words, &theirs.words), is_now, theirs));
        let Some((alike, true, theirs)) = scored.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))) else {
            continue;
        };
        if alike < if is_twin { 0.4 } else { 0.7 } || (!is_twin && clause.words.len() < 3) {
            continue;
        }
        let old = Wording { clause: Words::of(&without_facts(was, clause)), sentence: &all_was };
        let new = Wording { clause: Words::of(&without_facts(now, theirs)), sentence: &all_now };
        let (old_negations, new_negations) = (old.clause.negations().len(), new.clause.negations().len());
        // "Never without gloves" is "only with gloves".
        let is_only = old_negations + new_negations == 2
            && old.clause.from("only").chain(new.clause.from("only")).next().is_some();
        let is_negated = negations_differ && (old_negations == 0) != (new_negations == 0) && !is_only;
        // A negation that went away with its words is a loss, and one in a rebuilt sentence is often only wording.
        let traded =
            clause.words.difference(&now.whole.words).count().max(theirs.words.difference(&was.whole.words).count());
        let is_intact = || {
            if was.terms_a_word > 1.0 {
                traded <= 5
            } else {
                traded <= 2 && old.negates_what_is_in(&new) && new.negates_what_is_in(&old)
            }
        };
        // "Not enabled" is "disabled", so the two together change nothing.
        match (is_negated, opposite(&old, &new)) {
            (true, None) if is_intact() => {
                return Some(format!(
                    "its sense flipped: a negation was {}",
                    if old_negations > 0 { "removed" } else { "added" }
                ));
            }
            (false, Some(opposite)) => return Some(opposite),
            _ => {}
        }
        let had_only = old.clause.from("only").any(|entry| !matches!(entry.word, "que" | "just"));
        if had_only && all_now.from("only").next().is_none() && is_twin && alike >= 0.8 && !negations_differ {
            return Some("it lost its “only”".into());
        }
    }
    // In `verify_tls: true`, the value is a clause of its own with nothing to match it by.
    let is_one_word_off = was.subject.difference(&now.subject).count() == 1
        && now.subject.difference(&was.subject).count() == 1
        && was.subject.len() > 1;
    let whole = |text: &str, sentence| Wording { clause: Words::of(text), sentence };
    if is_one_word_off
        && !negations_differ
        && let Some(opposite) = opposite(&whole(&was_text, &all_was), &whole(&now_text, &all_now))
    {
        return Some(opposite);
    }
    let (old, new) = (signs(&was.sentence.prose), signs(&now.sentence.prose));
    if let Some((old, new)) = old.iter().zip(&new).find(|(a, b)| a != b && is_twin && old.len() == new.len()) {
        return Some(format!("its sense changed: “{old}” became “{new}”"));
    }
    let is_german = all_was.from("german").next().is_some();
    let traded = || traded_places(&sequence(was), &sequence(now)).then(|| "two of its parts traded places".into());
    is_twin.then(|| renamed(&was_text, &now_text, is_german).or_else(traded)).flatten()
}

/// The comparisons with a number and the check boxes of a text, sorted.
fn signs(text: &str) -> Vec<&'static str> {
    let sign = |(at, mark): (usize, &str)| {
        let (before, rest) = (&text[..at], &text[at..]);
        let value = rest[mark.len()..].trim_start_matches(['=', ' ', '$']);
        let compares = value.starts_with(|c: char| c.is_ascii_digit()) && !before.ends_with(['-', '=', '<', '>']);
        match mark {
            "<" | "≤" if compares => Some("<"),
            ">" | "≥" if compares => Some(">"),
            "=" if rest.starts_with("==") => Some("=="),
            "!" if rest.starts_with("!=") => Some("!="),
            _ => ["[x]", "[ ]"]
                .into_iter()
                .find(|sign| rest.get(..3).is_some_and(|rest| rest.eq_ignore_ascii_case(sign))),
        }
    };
    let mut signs: Vec<&str> = text.match_indices(['<', '>', '≤', '≥', '=', '!', '[']).filter_map(sign).collect();
    signs.sort_unstable();
    signs
}

/// One name or spelled-out number in place of another. German capitalises every noun, so it has no names to go by.
fn renamed(was: &str, now: &str, is_german: bool) -> Option<String> {
    let only_in = |text: &'_ str, other: &str, test: &dyn Fn(&str) -> bool| {
        let other = spaced(other);
        let words = text.split(|c: char| !c.is_alphabetic() || is_cjk(c)).filter(|word| word.len() > 2);
        let mut own = words
            .skip(usize::from(!text.contains(is_cjk)))
            .filter(|word| test(word) && !other.contains(&format!(" {}", word.to_lowercase().trim_end_matches('s'))));
        own.next().filter(|_| own.next().is_none()).map(str::to_owned)
    };
    let is_name = |word: &str| {
        !is_german
            && word.starts_with(char::is_uppercase)
            && !facts::starts_with_month(word)
            && !terms::terms(word).is_empty()
    };
    let is_number = |word: &str| facts::spelled(word).is_some();
    let pair = |test: &dyn Fn(&str) -> bool| only_in(was, now, test).zip(only_in(now, was, test));
    let numbers = pair(&is_number).filter(|(old, new)| facts::spelled(old) != facts::spelled(new));
    // A name that merely ends one sentence and starts the next shares no neighbour with the other.
    let neighbour = |text: &str, word: &str| {
        text.split_once(word).map(|(before, _)| before.trim_end().rsplit(' ').next().unwrap_or("").to_owned())
    };
    let names = pair(&is_name).filter(|(old, new)| {
        neighbour(was, old) == neighbour(now, new)
            && !neighbour(was, old).is_some_and(|word| word.ends_with([':', '*', '|']))
    });
    numbers.or(names).map(|(old, new)| format!("“{old}” became “{new}”"))
}

/// A word, and whether it is a number.
type Word = (Term, bool);

/// The words in order, without those that only join. CJK text gives its characters.
fn sequence(analysed: &Analysed) -> Vec<Word> {
    const JOINING: &str = " a an the and or but is are was were be while whereas und oder der die das y o el la e et ou le les и или 和 与 及 并 且 或 也 と や 과 와 및 고 며 ";
    let mut text = analysed.sentence.prose.clone();
    // A date has its parts in any order.
    for date in analysed.whole.facts.iter().rev().filter(|fact| fact.kind == Kind::Date) {
        text.replace_range(date.range.clone(), " ");
    }
    let spaced = spaced(&text);
    let words = spaced.split_whitespace().flat_map(|word| word.split_inclusive(is_cjk));
    words
        .filter(|word| !JOINING.contains(&format!(" {word} ")))
        .map(|word| (hash(stem(word)), word.starts_with(|c: char| c.is_ascii_digit())))
        .collect()
}

/// Whether `a` is `P X M Y S` and `b` is `P Y M X S`. Moving one part past the others is mere reordering.
fn traded_places(a: &[Word], b: &[Word]) -> bool {
    let count = |terms: &[Word], term: &Word| terms.iter().filter(|other| *other == term).count();
    let longest = a.len().max(b.len());
    let common =
        |terms: &[Word]| terms.iter().copied().filter(|term| count(a, term) == count(b, term)).collect::<Vec<_>>();
    let (a, b) = (common(a), common(b));
    if a.len() * 10 < longest * 7 {
        return false;
    }
    let start = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let end = a.len() - a[start..].iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..end], &b[start..end]);
    let length = a.len();
    if !(3..=80).contains(&length)
        || (1..length).any(|turn| a[turn..] == b[..length - turn] && a[..turn] == b[length - turn..])
    {
        return false;
    }
    // A subject that takes its number along has traded nothing.
    let is_statement = |part: &[Word]| !part[0].1 && part.iter().any(|(_, is_number)| *is_number);
    let sizes =
        (1..length - 1).filter(|x| a[..*x] == b[length - x..]).flat_map(|x| (1..length - x).map(move |y| (x, y)));
    sizes.into_iter().any(|(x, y)| {
        x.max(y) <= 8
            && !(is_statement(&a[..x]) && is_statement(&b[..y]))
            && a[length - y..] == b[..y]
            && a[x..length - y] == b[y..length - x]
    })
}
