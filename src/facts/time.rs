//! Times of day: `18:30`, `6:30 pm`, `18h30`, `18.30 Uhr`, `18시 30분`.

use super::fact::{Fact, Kind};
use super::token::Token;
use super::words::leading;
use crate::text::terms::hash;

/// In bytes. No spelling of a time is longer.
const LONGEST: usize = 24;
const SEPARATORS: [&str; 7] = [":", "h", " h ", ".", "시 ", "時", "点"];
const SUFFIXES: [&str; 5] = ["am", "pm", "uhr", "분", "分"];

/// The time that starts at `token`.
pub fn read(text: &str, token: &Token) -> Option<Fact> {
    if token.is_word {
        return None;
    }
    let rest = &text[token.at..text.floor_char_boundary(token.at + LONGEST)];
    let hour = Some(leading_digits(rest)).filter(|digits| digits.len() <= 2)?;
    let mut end = hour.len();
    let hour: u32 = hour.parse().ok()?;
    let (separator, minute) = minutes(&rest[end..]).unzip();
    end += separator.map_or(0, |separator| separator.len() + "00".len());
    let known = |word: &str| SUFFIXES.into_iter().find(|suffix| word.eq_ignore_ascii_case(suffix));
    let (suffix, length) = leading(&rest[end..], known).unwrap_or(("", 0));
    end += length;

    // `18.30` alone is a decimal number.
    let is_time = matches!(suffix, "am" | "pm" | "uhr") || separator.is_some_and(|separator| separator != ".");
    let minute = minute.unwrap_or(0);
    if !is_time || hour > 24 || minute > 59 || token.at + end < token.end() {
        return None;
    }
    let hour = match suffix {
        "am" => hour % 12,
        "pm" => hour % 12 + 12,
        _ => hour,
    };
    let key = hash(&format!("clock {hour} {minute}"));
    Some(Fact {
        kind: Kind::Number,
        text: rest[..end].to_owned(),
        range: token.at..token.at + end,
        wanted: vec![key],
        accepted: Vec::new(),
        offered: vec![key],
    })
}

/// The separator that `text` starts with, and the two digits after it.
fn minutes(text: &str) -> Option<(&'static str, u32)> {
    let separator = SEPARATORS.into_iter().find(|separator| text.starts_with(separator))?;
    let digits = Some(leading_digits(&text[separator.len()..])).filter(|digits| digits.len() == 2)?;
    Some((separator, digits.parse().ok()?))
}

fn leading_digits(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())]
}
