//! Numbers with their units, compared by value: `120 s` is `2 minutes`, and is not `120 ms`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::token::{Token, is_hash};
use super::{Fact, Kind};
use crate::text::is_cjk;
use crate::text::terms::hash;

#[derive(Clone, Copy)]
struct Unit {
    measure: u64,
    scale: f64,
}

const UNITS: [(&str, f64, &str); 28] = [
    ("time", 1e-9, "ns"),
    ("time", 1e-6, "µs μs microsecond microseconds"),
    (
        "time",
        1e-3,
        "ms msec millisecond milliseconds millisekunden milisegundos milissegundos millisecondes 밀리초 ミリ秒 毫秒",
    ),
    ("time", 1.0, "s sec secs second seconds sekunde sekunden segundo segundos seconde secondes секунд секунды 초 秒"),
    ("time", 60.0, "min mins minute minutes minuten minuto minutos минут минуты мин 분 分钟 分"),
    (
        "time",
        3600.0,
        "h hr hrs hour hours std stunde stunden hora horas heure heures час часа часов 시간 時間 小时 个小时",
    ),
    ("time", 86400.0, "day days tag tage tagen día días dia dias jour jours день дня дней 일 日間 日 天"),
    ("time", 604800.0, "week weeks woche wochen semana semanas semaine semaines недели недель 주 週間 周"),
    ("months", 1.0, "month months monat monate monaten mes meses mês mois месяца месяцев 개월 か月 ヶ月 个月"),
    ("months", 12.0, "year years yr jahr jahre jahren año años ano anos ans года лет"),
    ("percent", 1.0, "% percent pct prozent процентов 퍼센트 パーセント"),
    ("size", 1.0, "byte bytes"),
    ("size", 1e3, "kb kilobyte kilobytes ko кб"),
    ("size", 1e6, "mb megabyte megabytes mo мб"),
    ("size", 1e9, "gb gigabyte gigabytes гб"),
    ("size", 1e12, "tb terabyte terabytes тб"),
    ("size", 1024.0, "kib"),
    ("size", 1048576.0, "mib"),
    ("size", 1073741824.0, "gib"),
    ("length", 1e-3, "mm"),
    ("length", 1e-2, "cm"),
    ("length", 1e3, "km kilometres kilometers"),
    ("frequency", 1.0, "hz hertz"),
    ("frequency", 1e3, "khz"),
    ("frequency", 1e6, "mhz"),
    ("frequency", 1e9, "ghz"),
    ("mass", 1.0, "g gram grams"),
    ("mass", 1e3, "kg kilograms kilogramm"),
];

const MULTIPLES: [(&str, f64); 11] = [
    ("k", 1e3),
    ("K", 1e3),
    ("M", 1e6),
    ("thousand", 1e3),
    ("million", 1e6),
    ("Millionen", 1e6),
    ("billion", 1e9),
    ("천", 1e3),
    ("千", 1e3),
    ("만", 1e4),
    ("万", 1e4),
];

const SPELLED: [&str; 29] = [
    "zero",
    "one once",
    "two twice zwei zweimal dos dois duas deux два две",
    "three drei dreimal tres três trois три",
    "four vier cuatro quatro quatre четыре",
    "five fünf cinco cinq пять",
    "six sechs seis шесть",
    "seven sieben siete sete",
    "eight acht ocho oito huit",
    "nine neun nueve nove neuf",
    "ten zehn diez dix десять",
    "eleven",
    "twelve zwölf doce doze douze",
    "thirteen",
    "fourteen",
    "fifteen fünfzehn quince quinze",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty zwanzig veinte vinte vingt",
    "thirty dreißig treinta trinta trente",
    "forty vierzig cuarenta quarenta quarante",
    "fifty fünfzig cincuenta cinquenta cinquante",
    "sixty sechzig sesenta sessenta soixante",
    "seventy siebzig setenta",
    "eighty achtzig ochenta oitenta",
    "ninety neunzig noventa",
    "hundred hundert cien cem",
];

pub fn spelled(word: &str) -> Option<u32> {
    static BY_NAME: LazyLock<FxHashMap<&str, u32>> = LazyLock::new(|| {
        let values = (0..20).chain((20..=100).step_by(10));
        SPELLED.iter().zip(values).flat_map(|(names, value)| names.split(' ').map(move |name| (name, value))).collect()
    });
    let lower = || BY_NAME.get(word.to_lowercase().as_str());
    if word.starts_with(char::is_uppercase) { lower() } else { BY_NAME.get(word) }.copied()
}

fn unit(word: &str) -> Option<Unit> {
    static BY_NAME: LazyLock<FxHashMap<&str, Unit>> = LazyLock::new(|| {
        let units = UNITS.iter().map(|&(measure, scale, names)| (names, Unit { measure: hash(measure), scale }));
        units.flat_map(|(names, unit)| names.split(' ').map(move |name| (name, unit))).collect()
    });
    BY_NAME.get(word.to_lowercase().as_str()).copied()
}

/// The word that `rest` starts with and that `known` accepts, with the bytes up to its end.
fn leading<T>(rest: &str, known: impl Fn(&str) -> Option<T>) -> Option<(T, usize)> {
    let start = usize::from(rest.starts_with([' ', '\n', '-']));
    let rest = &rest[start..];
    let ends: Vec<usize> = if rest.starts_with(is_cjk) {
        rest.char_indices().take(5).map(|(at, c)| at + c.len_utf8()).collect()
    } else if rest.starts_with('%') {
        vec![1]
    } else {
        vec![rest.find(|c: char| !(c.is_alphanumeric() || c == '_') || is_cjk(c)).unwrap_or(rest.len())]
    };
    ends.into_iter().rev().find_map(|end| Some((known(&rest[..end])?, start + end)))
}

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
            let exact = reading.len() > 14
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

/// The keys that find a number, and the keys that it answers to.
fn keys(values: &[String], unit: Option<Unit>) -> (Vec<u64>, Vec<u64>) {
    let (mut wanted, mut offered) = (Vec::new(), Vec::new());
    for value in values {
        offered.extend([any_unit(value), hash(value)]);
        match unit.zip(value.parse::<f64>().ok()) {
            Some((unit, amount)) => {
                let measured = hash(&format!("{} {}", unit.measure, plain(amount * unit.scale)));
                wanted.push(measured);
                offered.push(measured);
            }
            None => {
                wanted.push(any_unit(value));
                offered.push(without_unit(value));
            }
        }
    }
    (wanted, offered)
}

/// Numbers that a word holds without being one: "three", `#620`, `v2.8`, `localhost:5433`.
pub fn implied(text: &str, tokens: &[Token]) -> Vec<u64> {
    let token = &tokens[0];
    // "forty-five", "seven-file"
    let words = token.text.split('-').take(2).map_while(|word| Some((spelled(word)?, word.len() + 1)));
    if let Some((value, length)) = words.reduce(|tens, ones| (tens.0 + ones.0, tens.1 + ones.1)) {
        let rest = &text[token.at + length - 1..];
        let scales = [("hundred", 100), ("thousand", 1000), ("million", 1_000_000)];
        let (scale, end) =
            leading(rest, |word| scales.iter().find(|scale| scale.0 == word).map(|scale| scale.1)).unwrap_or((1, 0));
        return keys(&[(value * scale).to_string()], leading(&rest[end..], unit).map(|(unit, _)| unit)).1;
    }
    if token.is_word || !token.text.contains(|c: char| c.is_ascii_digit()) {
        return Vec::new();
    }
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let parts = token.bare().split([':', '#', '@', ',', '/']).filter(is_number);
    parts.flat_map(readings).map(|value| any_unit(&value)).collect()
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
        keys(&[(sum + last).to_string()], None).1
    };
    runs.flat_map(value).collect()
}

/// A time of day: `18:30`, `6:30 pm`, `18h30`, `18.30 Uhr`, `18시 30분`.
pub fn time_of_day(text: &str, token: &Token) -> Option<Fact> {
    if token.is_word {
        return None;
    }
    let rest = &text[token.at..text.floor_char_boundary(token.at + 24)];
    let number = |text: &str| {
        let length = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
        Some((text[..length].parse::<u32>().ok().filter(|_| length <= 2)?, length))
    };
    let (hour, mut end) = number(rest)?;
    let mark = [":", "h", " h ", ".", "시 ", "時", "点"].into_iter().find(|mark| rest[end..].starts_with(mark));
    let minutes =
        mark.and_then(|mark| Some((mark, number(&rest[end + mark.len()..]).filter(|(_, length)| *length == 2)?.0)));
    end += minutes.map_or(0, |(mark, _)| mark.len() + 2);
    let word = |word: &str| ["am", "pm", "uhr", "분", "分"].into_iter().find(|known| word.eq_ignore_ascii_case(known));
    let suffix = leading(&rest[end..], word).inspect(|(_, length)| end += length).map(|(word, _)| word);
    let is_time = matches!(suffix, Some("am" | "pm" | "uhr")) || minutes.is_some_and(|(mark, _)| mark != ".");
    let minute = minutes.map_or(0, |(_, minute)| minute);
    if !is_time || hour > 24 || minute > 59 || token.at + end < token.end() {
        return None;
    }
    let hour = match suffix {
        Some("am") => hour % 12,
        Some("pm") => hour % 12 + 12,
        _ => hour,
    };
    let wanted = vec![hash(&format!("clock {hour} {minute}"))];
    Some(Fact {
        kind: Kind::Number,
        text: rest[..end].to_owned(),
        range: token.at..token.at + end,
        offered: wanted.clone(),
        wanted,
        accepted: Vec::new(),
    })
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

/// Adds the numbers that the first of `tokens` consists of, such as `30s`, `7-step` or `2-3`. False if it is no number.
pub fn read(text: &str, tokens: &[Token], facts: &mut Vec<Fact>) -> bool {
    let token = &tokens[0];
    let unsigned = if token.is_word { "" } else { token.text.trim_start_matches(['-', '$']) };
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) || is_hash(token.text) || token.text.len() > 64 {
        return false;
    }
    let mut found = Vec::new();
    let mut start = token.end() - unsigned.len();
    let mut sign = if token.text.starts_with('-') && !text[..token.at].ends_with(is_cjk) { "-" } else { "" };
    loop {
        let mut end = start + digits_length(&text[start..token.end()]);
        let mut digits = format!("{sign}{}", &text[start..end]);
        // "25 000"
        for group in tokens.iter().skip(1).take(3) {
            let whole = digits.bytes().all(|byte| byte.is_ascii_digit()) && token.text.len() <= 3 && !token.code;
            if !(whole
                && text.get(end..group.at) == Some(" ")
                && group.text.len() == 3
                && group.text.parse::<u16>().is_ok())
            {
                break;
            }
            digits.push_str(group.text);
            end = group.end();
        }
        let mut values = readings(&digits);
        if values.is_empty() {
            return false;
        }
        let multiple = |word: &str| MULTIPLES.iter().find(|(name, _)| *name == word).map(|(_, factor)| *factor);
        let as_written: Vec<u64> = values.iter().map(|value| any_unit(value)).collect();
        // A letter that stands apart is a symbol: 56 M☉, 300 K.
        if let Some((factor, length)) = leading(&text[end..], multiple).filter(|(_, length)| *length != 2) {
            end += length;
            // 1万8000, 2만 5천
            let lower = text[end..].trim_start_matches(' ');
            let digits = &lower[..digits_length(lower)];
            let scale = leading(&lower[digits.len()..], multiple).filter(|(scale, _)| *scale < factor);
            let added = digits
                .parse::<f64>()
                .ok()
                .filter(|_| text[..end].ends_with(is_cjk))
                .map(|lower| lower * scale.map_or(1.0, |(scale, _)| scale));
            let added = added
                .filter(|added| *added < factor)
                .inspect(|_| end = text.len() - lower.len() + digits.len() + scale.map_or(0, |(_, length)| length));
            values = values
                .iter()
                .filter_map(|value| Some(plain(value.parse::<f64>().ok()? * factor + added.unwrap_or(0.0))))
                .collect();
        }
        // Letters glued to a number are its unit, known or not: `4500kbps`, but not `2FA`.
        let glued = text.get(end..token.end()).filter(|rest| {
            !token.code && (3..=6).contains(&rest.len()) && rest.bytes().all(|byte| byte.is_ascii_alphabetic())
        });
        let unknown = glued.map(|rest| (Unit { measure: hash(&rest.to_lowercase()), scale: 1.0 }, rest.len()));
        let unit = leading(&text[end..], unit).or(unknown).inspect(|(_, length)| end += length);
        let (wanted, mut offered) = keys(&values, unit.map(|(unit, _)| unit));
        offered.extend(as_written);
        let accepted = values.iter().map(|value| without_unit(value)).collect();
        let range = if found.is_empty() { token.at } else { start }..end;
        found.push(Fact { kind: Kind::Number, text: text[range.clone()].to_owned(), range, wanted, accepted, offered });
        let rest = text.get(end..token.end()).unwrap_or("");
        match rest.strip_prefix(['-', '/', '~', 'x']) {
            Some(next) if next.starts_with(|c: char| c.is_ascii_digit()) && found.len() < 8 => start = end + 1,
            Some(word) if word.chars().all(|c| c.is_alphabetic() || c == '-') => break,
            None if matches!(rest, "" | "+" | "st" | "nd" | "rd" | "th") => break,
            _ => return false,
        }
        sign = "";
    }
    facts.extend(found);
    true
}
