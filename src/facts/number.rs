//! Numbers with their units, compared by value: `120 s` is `2 minutes`, and is not `120 ms`.

use super::fact::{Fact, Kind};
use super::token::{Token, is_hash};
use super::words::{Unit, leading, multiple, spelled, unit};
use crate::text::is_cjk;
use crate::text::terms::hash;

/// With more characters than this, a float would round a number.
const LONGEST_ROUNDED: usize = 14;
/// A longer token is an identifier or data.
const LONGEST_TOKEN: usize = 64;
/// In one token, such as `2-3` or `1920x1080`.
const MOST_IN_A_SERIES: usize = 8;

fn plain(value: f64) -> String {
    let text = if value.abs() < 1e-4 { format!("{value:.15}") } else { format!("{value:.8}") };
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// What `digits` may mean: `25.000` is twenty-five in London and twenty-five thousand in Berlin.
fn readings(digits: &str) -> Vec<String> {
    let grouped = |text: &str, mark: char| {
        let mut groups = text.trim_start_matches('-').split(mark);
        let first = groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'));
        !text.contains(mark) || (first && groups.all(|group| group.len() == 3))
    };
    let mut found = Vec::new();
    for (group, point) in [(',', '.'), ('.', ',')] {
        let (whole, fraction) = digits.split_once(point).unwrap_or((digits, ""));
        let reading = format!("{}.{fraction}", whole.replace(group, ""));
        let reading = reading.trim_end_matches('.');
        if grouped(whole, group)
            && let Ok(value) = reading.parse::<f64>()
        {
            // Version 3.10 is not 3.1, and a long number must not be rounded.
            let exact = reading.len() > LONGEST_ROUNDED
                || (point == '.' && value >= 1.0 && value.fract() != 0.0 && !reading.contains(['e', 'E']));
            found.push(if exact || reading.starts_with("00") { reading.to_owned() } else { plain(value) });
        }
    }
    found.dedup();
    found
}

pub fn any_unit(value: &str) -> u64 {
    hash(&format!("number {value}"))
}

fn without_unit(value: &str) -> u64 {
    hash(&format!("bare {value}"))
}

#[derive(Default)]
struct Keys {
    /// Those that find the number.
    wanted: Vec<u64>,
    /// Those that it answers to.
    offered: Vec<u64>,
}

fn keys(values: &[String], unit: Option<Unit>) -> Keys {
    let mut keys = Keys::default();
    for value in values {
        keys.offered.extend([any_unit(value), hash(value)]);
        match unit.zip(value.parse::<f64>().ok()) {
            Some((unit, amount)) => {
                let measured = hash(&format!("{} {}", unit.measure, plain(amount * unit.scale)));
                keys.wanted.push(measured);
                keys.offered.push(measured);
            }
            None => {
                keys.wanted.push(any_unit(value));
                keys.offered.push(without_unit(value));
            }
        }
    }
    keys
}

/// Numbers that a word holds without being one: "three", `#620`, `v2.8`, `localhost:5433`.
pub fn implied(text: &str, token: &Token) -> Vec<u64> {
    if let Some(keys) = in_words(text, token) {
        return keys.offered;
    }
    if token.is_word || !token.text.contains(|c: char| c.is_ascii_digit()) {
        return Vec::new();
    }
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let parts = token.bare().split([':', '#', '@', ',', '/']).filter(is_number);
    parts.flat_map(readings).map(|value| any_unit(&value)).collect()
}

/// "forty-five", "seven-file", "five hundred ms".
fn in_words(text: &str, token: &Token) -> Option<Keys> {
    let mut words = token.text.split('-').map_while(|word| Some((word, spelled(word)?)));
    let (first, mut value) = words.next()?;
    let mut end = token.at + first.len();
    if let Some((second, ones)) = words.next() {
        value += ones;
        end += "-".len() + second.len();
    }
    let scale = |word: &str| match word {
        "hundred" => Some(100),
        "thousand" => Some(1000),
        "million" => Some(1_000_000),
        _ => None,
    };
    if let Some((scale, length)) = leading(&text[end..], scale) {
        value *= scale;
        end += length;
    }
    Some(keys(&[value.to_string()], leading(&text[end..], unit).map(|(unit, _)| unit)))
}

/// Numbers below ten thousand in Chinese numerals, such as 四十八.
pub fn in_numerals(text: &str) -> Vec<u64> {
    let digit = |c: char| "零一二三四五六七八九".chars().position(|numeral| numeral == c).or((c == '两').then_some(2));
    let scale =
        |c: char| ['十', '百', '千'].iter().position(|mark| *mark == c).map(|power| 10usize.pow(power as u32 + 1));
    let runs = text.split(|c: char| digit(c).or(scale(c)).is_none()).filter(|run| (1..=24).contains(&run.len()));
    let value = |run: &str| {
        let (sum, last) = run.chars().fold((0, 0), |(sum, last), c| match scale(c) {
            Some(scale) => (sum + last.max(1) * scale, 0),
            None => (sum, digit(c).unwrap_or(0)),
        });
        keys(&[(sum + last).to_string()], None).offered
    };
    runs.flat_map(value).collect()
}

/// The length of the number that `text` starts with.
fn digits_length(text: &str) -> usize {
    let run = |text: &str| text.find(|c: char| !(c.is_ascii_digit() || c == '.' || c == ',')).unwrap_or(text.len());
    let length = run(text);
    let exponent = text[length..].strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['-', '+']).unwrap_or(rest));
    match exponent.filter(|rest| length > 0 && (1..=2).contains(&run(rest))) {
        Some(rest) => text.len() - rest.len() + run(rest),
        None => length,
    }
}

/// The numbers that the first of `tokens` consists of, such as `30s`, `7-step` or `2-3`.
pub fn read(text: &str, tokens: &[Token]) -> Option<Vec<Fact>> {
    let (token, following) = tokens.split_first().filter(|(token, _)| !token.is_word)?;
    let unsigned = token.text.trim_start_matches(['-', '$']);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) || is_hash(token.text) || token.text.len() > LONGEST_TOKEN {
        return None;
    }
    let is_negative = token.text.starts_with('-') && !text[..token.at].ends_with(is_cjk);
    let mut reader = Reader { text, token, following, at: token.end() - unsigned.len() };
    let mut found = vec![reader.number(token.at, if is_negative { "-" } else { "" })?];
    loop {
        let rest = reader.rest_of_token();
        match rest.strip_prefix(['-', '/', '~', 'x']) {
            Some(next) if next.starts_with(|c: char| c.is_ascii_digit()) && found.len() < MOST_IN_A_SERIES => {
                reader.at += 1;
                found.push(reader.number(reader.at, "")?);
            }
            Some(word) if word.chars().all(|c| c.is_alphabetic() || c == '-') => return Some(found),
            None if matches!(rest, "" | "+" | "st" | "nd" | "rd" | "th") => return Some(found),
            _ => return None,
        }
    }
}

/// Reads a number part by part. It starts in `token`, and may go on past it: `25 000 ms`.
struct Reader<'a> {
    text: &'a str,
    token: &'a Token<'a>,
    following: &'a [Token<'a>],
    at: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn rest_of_token(&self) -> &'a str {
        self.text.get(self.at..self.token.end()).unwrap_or("")
    }

    /// Digits, a multiple and a unit, as a fact that is written from `start` on.
    fn number(&mut self, start: usize, sign: &str) -> Option<Fact> {
        let mut values = readings(&self.digits(sign));
        if values.is_empty() {
            return None;
        }
        let as_written: Vec<u64> = values.iter().map(|value| any_unit(value)).collect();
        if let Some(factor) = self.multiple() {
            let added = self.lower_part(factor).unwrap_or(0.0);
            let amounts = values.iter().filter_map(|value| value.parse::<f64>().ok());
            values = amounts.map(|amount| plain(amount * factor + added)).collect();
        }
        let Keys { wanted, mut offered } = keys(&values, self.unit());
        offered.extend(as_written);
        let accepted = values.iter().map(|value| without_unit(value)).collect();
        let range = start..self.at;
        Some(Fact { kind: Kind::Number, text: self.text[range.clone()].to_owned(), range, wanted, accepted, offered })
    }

    /// With the groups that spaces set off in prose: `25 000`.
    fn digits(&mut self, sign: &str) -> String {
        const GROUP: usize = 3;
        const MOST_GROUPS: usize = 3;
        let rest = self.rest_of_token();
        let length = digits_length(rest);
        let mut digits = format!("{sign}{}", &rest[..length]);
        self.at += length;
        for group in self.following.iter().take(MOST_GROUPS) {
            let may_go_on =
                digits.bytes().all(|byte| byte.is_ascii_digit()) && self.token.text.len() <= GROUP && !self.token.code;
            let is_group = group.text.len() == GROUP && group.text.parse::<u16>().is_ok();
            if !(may_go_on && is_group && self.text.get(self.at..group.at) == Some(" ")) {
                break;
            }
            digits.push_str(group.text);
            self.at = group.end();
        }
        digits
    }

    fn multiple(&mut self) -> Option<f64> {
        // A letter that stands apart is a symbol: 56 M☉, 300 K.
        let (factor, length) = leading(self.rest(), multiple).filter(|(_, length)| *length != " K".len())?;
        self.at += length;
        Some(factor)
    }

    /// What follows a CJK multiple and is less than it: the 8000 of 1万8000, the 5천 of 2만 5천.
    fn lower_part(&mut self, factor: f64) -> Option<f64> {
        if !self.text[..self.at].ends_with(is_cjk) {
            return None;
        }
        let lower = self.rest().trim_start_matches(' ');
        let (digits, rest) = lower.split_at(digits_length(lower));
        let (scale, length) = leading(rest, multiple).filter(|(scale, _)| *scale < factor).unwrap_or((1.0, 0));
        let amount = Some(digits.parse::<f64>().ok()? * scale).filter(|amount| *amount < factor)?;
        self.at = self.text.len() - rest.len() + length;
        Some(amount)
    }

    fn unit(&mut self) -> Option<Unit> {
        let (unit, length) = leading(self.rest(), unit).or_else(|| self.unknown_unit())?;
        self.at += length;
        Some(unit)
    }

    /// Letters glued to a number are its unit, known or not: `4500kbps`, but not `2FA`.
    fn unknown_unit(&self) -> Option<(Unit, usize)> {
        let glued = self.rest_of_token();
        let is_unit =
            !self.token.code && (3..=6).contains(&glued.len()) && glued.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_unit.then(|| (Unit { measure: hash(&glued.to_lowercase()), scale: 1.0 }, glued.len()))
    }
}
