//! Whether two wordings of a sentence say opposite things: a negation, an opposite word, or two parts trading places.

use std::sync::LazyLock;

use super::pool::{Analysed, likeness};
use crate::text::is_cjk;
use crate::text::terms::{self, Term, hash, stem};

/// The lists of one name in `lexicon.txt`.
fn lists(name: &'static str) -> impl Iterator<Item = &'static str> {
    static LEXICON: LazyLock<Vec<(&str, &str)>> =
        LazyLock::new(|| include_str!("lexicon.txt").lines().filter_map(|line| line.split_once(" = ")).collect());
    LEXICON.iter().filter(move |(key, _)| *key == name).map(|(_, list)| *list)
}

fn list(name: &'static str) -> &'static str {
    lists(name).next().unwrap_or_default()
}

/// Lower case, with a space on each side of every word.
fn spaced(text: &str) -> String {
    let text = text.to_lowercase().replace("can't", "cannot").replace("n't", " not");
    let mut spaced = String::from(" ");
    for c in text.chars() {
        let is_word = c.is_alphanumeric() || c == '_';
        if spaced.chars().next_back().is_some_and(|last| last != ' ' && (!is_word || is_cjk(last) != is_cjk(c))) {
            spaced.push(' ');
        }
        spaced.extend(is_word.then_some(c));
    }
    spaced + " "
}

fn pattern(entry: &str) -> String {
    match entry.trim_start().strip_suffix('*') {
        _ if entry.contains(is_cjk) => entry.trim_start().to_owned(),
        Some(start) => format!(" {start}"),
        None => format!(" {} ", entry.trim()),
    }
}

/// The entries of `list` that a [`spaced`] text holds, once for each time.
fn found<'l>(list: &'l str, text: &str) -> Vec<&'l str> {
    let likely = list.split(',').filter(|entry| text.contains(entry.trim().trim_end_matches('*')));
    likely
        .flat_map(|entry| {
            std::iter::repeat_n(entry.trim().trim_end_matches('*'), text.matches(&pattern(entry)).count())
        })
        .collect()
}

/// Without exact facts, since `--no-cache` negates nothing.
fn words_of(analysed: &Analysed, range: &std::ops::Range<usize>) -> String {
    spaced(&without_facts(analysed, range))
}

fn without_facts(analysed: &Analysed, range: &std::ops::Range<usize>) -> String {
    let mut text = analysed.sentence.prose[range.clone()].to_owned();
    let inside =
        analysed.whole.facts.iter().filter(|fact| range.start <= fact.range.start && fact.range.end <= range.end);
    for fact in inside.filter(|fact| fact.kind != crate::facts::Kind::Code).take(200) {
        text.replace_range(fact.range.start - range.start..fact.range.end - range.start, &" ".repeat(fact.range.len()));
    }
    text
}

fn negations(text: &str) -> usize {
    let plain =
        found(list("harmless"), text).into_iter().fold(text.to_owned(), |text, phrase| text.replace(phrase, " "));
    // In Portuguese, "no" is "in the".
    let is_portuguese = plain.contains(['ã', 'õ', 'ç'])
        || [" do ", " da ", " os ", " em ", " na ", " o ", " um ", " uma ", " com "]
            .iter()
            .filter(|word| plain.contains(**word))
            .count()
            >= 2;
    found(list("negation"), &plain).into_iter().filter(|word| !(is_portuguese && *word == "no")).count()
}

/// Whether the word that follows the first negation of `text` is in `other`, or has another in its place.
fn keeps_what_is_negated(text: &str, other: &str) -> bool {
    let start = found(list("negation"), text)
        .into_iter()
        .filter_map(|word| Some(text.find(&format!(" {word}"))? + word.len() + 1))
        .min();
    let mut first = None;
    terms::scan(start.and_then(|start| text[start..].split_once(' ')).map_or("", |(_, rest)| rest), |term, _| {
        first = first.or(Some(term))
    });
    let (own, others) = (terms::terms(text), terms::terms(other));
    first.is_none_or(|term| {
        others.contains(&term) || (others.difference(&own).count() == 1 && own.difference(&others).count() == 1)
    })
}

pub fn is_rule(text: &str) -> bool {
    !found(list("rule"), &spaced(text)).is_empty()
}

/// How `now`, the best match for `was`, says something else. `near` may hold the rest of a sentence that was split.
pub fn flipped(was: &Analysed, now: &Analysed, near: &[&Analysed]) -> Option<String> {
    const LONGEST: usize = 2000;
    if was.sentence.prose.len().max(now.sentence.prose.len()) > LONGEST || now.sentence.is_label {
        return None;
    }
    let (all_was, all_now) = (words_of(was, &was.whole.range), words_of(now, &now.whole.range));
    let is_twin = likeness(&was.subject, &now.subject) >= 0.65;
    let negated = negations(&all_was) != negations(&all_now);
    for clause in &was.clauses {
        let others = near
            .iter()
            .filter(|other| !other.sentence.is_label)
            .flat_map(|other| other.clauses.iter().map(move |theirs| (*other, theirs)));
        let score = |(other, theirs): &(&Analysed, &super::pool::Passage)| {
            likeness(&clause.words, &theirs.words) + if std::ptr::eq(*other, now) { 0.01 } else { 0.0 }
        };
        let Some((other, theirs)) = others.max_by(|a, b| score(a).total_cmp(&score(b))) else { continue };
        let alike = likeness(&clause.words, &theirs.words);
        if alike < if is_twin { 0.4 } else { 0.7 } || !std::ptr::eq(other, now) || (!is_twin && clause.words.len() < 3)
        {
            continue;
        }
        let (old, new) = (words_of(was, &clause.range), words_of(now, &theirs.range));
        let opposite = lists("exclusive").find_map(|meanings| {
            let gained = |meaning: &&'static str, [was, now]: [&str; 2], [all_was, all_now]: [&str; 2]| {
                let word = found(meaning, now).into_iter().find(|word| !found(meaning, was).contains(word))?;
                (found(meaning, all_now).len() > found(meaning, all_was).len()).then_some(word)
            };
            let left = meanings.split('|').find_map(|meaning| gained(&meaning, [&new, &old], [&all_now, &all_was]))?;
            let came = meanings.split('|').find_map(|meaning| gained(&meaning, [&old, &new], [&all_was, &all_now]))?;
            Some(format!("its sense changed: “{left}” became “{came}”"))
        });
        // "not safe" is "unsafe", and "not enabled" is "disabled".
        let prefixed = |a: &str, b: &str| {
            a.split(' ').any(|word| {
                ["un", "in", "im", "dis", "non"].iter().any(|prefix| {
                    word.strip_prefix(prefix)
                        .is_some_and(|rest| rest.len() > 3 && b.contains(&format!(" {rest} ")) && !b.contains(word))
                })
            })
        };
        let opposite = opposite
            .or((prefixed(&old, &new) || prefixed(&new, &old)).then(|| "a word became its opposite".to_owned()));
        // A negation that went away with its words is a loss, and one in a rebuilt sentence is often only wording.
        let (gone, came) =
            (clause.words.difference(&now.whole.words).count(), theirs.words.difference(&was.whole.words).count());
        let is_intact = if was.terms_a_word > 1.0 {
            gone.max(came) <= 5
        } else {
            gone.max(came) <= 2 && keeps_what_is_negated(&old, &new) && keeps_what_is_negated(&new, &old)
        };
        match (
            negated
                && is_intact
                && negations(&old) % 2 != negations(&new) % 2
                && (negations(&old) == 0 || negations(&new) == 0),
            opposite,
        ) {
            (true, None) => {
                return Some(format!(
                    "its sense flipped: a negation was {}",
                    if negations(&old) > 0 { "removed" } else { "added" }
                ));
            }
            (false, Some(opposite)) if !negated || (negations(&old) > 0) == (negations(&new) > 0) => {
                return Some(opposite);
            }
            (true, Some(opposite)) if negations(&old) == 0 && opposite.contains("always") => return Some(opposite),
            _ => {}
        }
        let lost_only = !found(list("only"), &old).iter().all(|word| *word == "que" || *word == "just")
            && found(list("only"), &all_now).is_empty();
        if lost_only && is_twin && alike >= 0.8 && !negated {
            return Some("it lost its “only”".into());
        }
    }
    let traded = || traded_places(&sequence(was), &sequence(now)).then(|| "two of its parts traded places".into());
    is_twin
        .then(|| renamed(&without_facts(was, &was.whole.range), &without_facts(now, &now.whole.range)).or_else(traded))
        .flatten()
}

/// One name or spelled-out number in place of another. German capitalises every noun, so it has no names to go by.
fn renamed(was: &str, now: &str) -> Option<String> {
    let only_in = |text: &'_ str, other: &str, test: &dyn Fn(&str) -> bool| {
        let other = spaced(other);
        let words = text.split(|c: char| !c.is_alphabetic() || is_cjk(c)).filter(|word| word.len() > 2);
        let mut own = words
            .skip(usize::from(!text.contains(is_cjk)))
            .filter(|word| test(word) && !other.contains(&format!(" {}", word.to_lowercase().trim_end_matches('s'))));
        own.next().filter(|_| own.next().is_none()).map(str::to_owned)
    };
    let is_german = [" der ", " die ", " das ", " und ", " den ", " mit ", " nicht ", " wird ", " ist "]
        .iter()
        .any(|word| spaced(was).contains(word));
    let is_name = |word: &str| {
        !is_german
            && word.starts_with(char::is_uppercase)
            && !crate::facts::starts_with_month(word)
            && !terms::terms(word).is_empty()
    };
    let is_number = |word: &str| crate::facts::spelled(word).is_some();
    let pair = |test: &dyn Fn(&str) -> bool| only_in(was, now, test).zip(only_in(now, was, test));
    let numbers = pair(&is_number).filter(|(old, new)| crate::facts::spelled(old) != crate::facts::spelled(new));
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
    for date in analysed.whole.facts.iter().rev().filter(|fact| fact.kind == crate::facts::Kind::Date) {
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
