//! The words that go with numbers: units, multiples, and numbers that are spelled out.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::text::is_cjk;
use crate::text::terms::hash;

#[derive(Clone, Copy)]
pub struct Unit {
    /// What is measured, hashed.
    pub measure: u64,
    /// In the base unit of that measure.
    pub scale: f64,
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

/// The number that a word like "three" stands for.
pub fn spelled(word: &str) -> Option<u32> {
    static BY_NAME: LazyLock<FxHashMap<&str, u32>> = LazyLock::new(|| {
        let values = (0..20).chain((20..=100).step_by(10));
        SPELLED.iter().zip(values).flat_map(|(names, value)| names.split(' ').map(move |name| (name, value))).collect()
    });
    let lower = || BY_NAME.get(word.to_lowercase().as_str());
    if word.starts_with(char::is_uppercase) { lower() } else { BY_NAME.get(word) }.copied()
}

/// The words for a number up to twenty.
pub fn spellings(number: u32) -> impl Iterator<Item = &'static str> {
    SPELLED[..=20].get(number as usize).into_iter().flat_map(|names| names.split(' '))
}

pub fn unit(word: &str) -> Option<Unit> {
    static BY_NAME: LazyLock<FxHashMap<&str, Unit>> = LazyLock::new(|| {
        let units = UNITS.iter().map(|&(measure, scale, names)| (names, Unit { measure: hash(measure), scale }));
        units.flat_map(|(names, unit)| names.split(' ').map(move |name| (name, unit))).collect()
    });
    BY_NAME.get(word.to_lowercase().as_str()).copied()
}

pub fn multiple(word: &str) -> Option<f64> {
    MULTIPLES.iter().find(|(name, _)| *name == word).map(|(_, factor)| *factor)
}

/// The word that `rest` starts with and that `known` accepts, with the bytes up to its end.
pub fn leading<T>(rest: &str, known: impl Fn(&str) -> Option<T>) -> Option<(T, usize)> {
    /// Nothing marks the end of a CJK word, so each length is tried, up to that of パーセント.
    const LONGEST_CJK: usize = 5;
    let start = usize::from(rest.starts_with([' ', '\n', '-']));
    let rest = &rest[start..];
    let ends: Vec<usize> = if rest.starts_with(is_cjk) {
        rest.char_indices().take(LONGEST_CJK).map(|(at, c)| at + c.len_utf8()).collect()
    } else if rest.starts_with('%') {
        vec![1]
    } else {
        vec![rest.find(|c: char| !(c.is_alphanumeric() || c == '_') || is_cjk(c)).unwrap_or(rest.len())]
    };
    ends.into_iter().rev().find_map(|end| Some((known(&rest[..end])?, start + end)))
}
