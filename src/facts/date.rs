//! Dates in the spellings that notes use.

use super::fact::{self, Fact, Kind};
use super::number;
use super::token::{Token, is_iso_date};
use crate::text::month::month;
use crate::text::terms::hash;

struct Date {
    year: Option<u32>,
    month: u32,
    day: Option<u32>,
    /// `03/04/2026` may be March or April.
    ambiguous: bool,
    end: usize,
}

fn day(word: &str) -> Option<u32> {
    let digits = ["st", "nd", "rd", "th", "er", "º"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word);
    digits.parse().ok().filter(|day| (1..=31).contains(day) && digits.len() <= 2)
}

fn year(word: &str) -> Option<u32> {
    word.parse().ok().filter(|year| (1900..2200).contains(year))
}

/// What the dates inside a name such as `backup-2026-01-02.tar` offer.
pub fn embedded(token: &Token) -> Vec<u64> {
    let dates = token
        .text
        .match_indices("20")
        .filter_map(|(at, _)| token.text.get(at..at + 10))
        .filter(|text| is_iso_date(text));
    dates.filter_map(|text| read(text, &[Token::new(text, 0, false)])).flat_map(|date| date.offered).collect()
}

fn numeric(token: &Token) -> Option<Date> {
    // What follows a whole date belongs to it: a time, `/18` for the next day, or `-era`.
    let is_tail = |tail: &str| {
        tail.starts_with('T') || tail.len() <= 3 || !tail.contains(|c: char| c.is_ascii_digit() || "./_".contains(c))
    };
    let whole = token.text.split_at_checked(10).filter(|(head, tail)| is_iso_date(head) && is_tail(tail));
    let stamp = whole.map_or(token.text, |(head, _)| head);
    let mark = stamp.chars().find(|c| matches!(c, '-' | '/' | '.'))?;
    let parts: Vec<&str> = stamp.splitn(4, mark).collect();
    let end = token.end();
    let (year, month, day, ambiguous) = match parts[..] {
        [a, b, c] if a.len() == 4 => (year(a)?, day(b)?, Some(day(c)?), false),
        [a, b, c] if day(b)? > 12 => (year(c)?, day(a)?, day(b), false),
        [a, b, c] => (year(c)?, day(b)?, Some(day(a)?), mark != '.' && day(a)? <= 12),
        [a, b] if mark == '-' && b.len() == 2 => (year(a)?, day(b)?, None, false),
        _ => return None,
    };
    Some(Date { year: Some(year), month, day, ambiguous, end })
}

/// `2026년 11월 6일`, `2026年11月6日`, and the same without the year or the day.
fn east_asian(text: &str, tokens: &[Token]) -> Option<Date> {
    let mut end = tokens[0].at;
    let mut tokens = tokens.iter().peekable();
    let mut part = |marks: [char; 2]| {
        let token = tokens
            .next_if(|token| token.at <= end + 1 && text[token.end()..].trim_start_matches(' ').starts_with(marks))?;
        end = text.len() - text[token.end()..].trim_start_matches(' ').len() + '年'.len_utf8();
        token.text.parse::<u32>().ok()
    };
    let (year, month, day) = (part(['년', '年']), part(['월', '月'])?, part(['일', '日']));
    (year.is_some() || day.is_some()).then_some(Date { year, month, day, ambiguous: false, end })
}

/// `Nov 6, 2026`, `6 November 2026`, `6 de novembro de 2026`, `November 2026`.
fn in_words(text: &str, tokens: &[Token]) -> Option<Date> {
    let first = &tokens[0];
    if day(first.text).is_none() && month(first.text).is_none() {
        return None;
    }
    let mut words = vec![first];
    for pair in tokens.windows(2).take(4) {
        if !matches!(text[pair[0].end()..pair[1].at].trim(), "" | "," | ".") {
            break;
        }
        if !matches!(pair[1].text, "de" | "of") {
            words.push(&pair[1]);
        }
    }
    let word = |at: usize| words.get(at).map_or("", |token| token.text);
    let (month, day, used) = match (day(word(0)), month(word(0))) {
        (Some(day), _) => (month(word(1))?, Some(day), 2),
        (_, month) => (month?, day(word(1)), 1 + usize::from(day(word(1)).is_some())),
    };
    let year = year(word(used));
    let end = words[used - usize::from(year.is_none())].end();
    (year.is_some() || day.is_some()).then_some(Date { year, month, day, ambiguous: false, end })
}

fn parse(text: &str, tokens: &[Token]) -> Option<Date> {
    let first = tokens.first()?;
    if first.is_word && tokens.get(1).is_none_or(|next| next.is_word && !matches!(next.text, "de" | "of")) {
        return None;
    }
    let in_digits = first.text.starts_with(|c: char| c.is_ascii_digit());
    let date = in_digits.then(|| numeric(first).or_else(|| east_asian(text, tokens))).flatten();
    let in_one_paragraph = |date: &Date| text.get(first.at..date.end).is_some_and(|written| !written.contains("\n\n"));
    date.or_else(|| in_words(text, tokens)).filter(|date| (1..=12).contains(&date.month) && in_one_paragraph(date))
}

/// As `YYYY-MM-DD`. A date that names no year gets `year`.
pub fn iso(text: &str, tokens: &[Token], year: Option<u32>) -> Option<(String, usize)> {
    let date = parse(text, tokens).filter(|date| !date.ambiguous)?;
    Some((format!("{}-{:02}-{:02}", date.year.or(year)?, date.month, date.day?), date.end))
}

/// The date that starts at the first of `tokens`.
pub fn read(text: &str, tokens: &[Token]) -> Option<Fact> {
    let date = parse(text, tokens)?;
    let key = |year: Option<u32>, month: u32, day: Option<u32>| hash(&format!("date {year:?} {month} {day:?}"));
    let mut wanted = vec![key(date.year, date.month, date.day)];
    wanted.extend(date.day.filter(|_| date.ambiguous).map(|day| key(date.year, day, Some(date.month))));
    let mut offered = wanted.clone();
    offered.extend([key(None, date.month, date.day), key(date.year, date.month, None)]);
    offered.extend(date.year.map(|year| number::any_unit(&year.to_string())));
    let first = &tokens[0];
    let last_day = first.text.get(11..).and_then(day);
    offered.extend(last_day.map(|day| key(date.year, date.month, Some(day))));
    // A time stamp is kept only with its time.
    if first.text.contains('T') && first.text.contains(':') {
        wanted = vec![fact::key(first.bare())];
        offered.extend(&wanted);
    }
    let range = first.at..date.end;
    Some(Fact {
        kind: Kind::Date,
        text: text.get(range.clone())?.to_owned(),
        range,
        wanted,
        accepted: Vec::new(),
        offered,
    })
}
