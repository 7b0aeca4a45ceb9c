//! The names of the months. They tell a date, and so also that the dot in "6. November" ends no sentence.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const MONTHS: [&str; 12] = [
    "jan january januar janvier enero janeiro gennaio января",
    "feb february februar février febrero fevereiro febbraio февраля",
    "mar march märz mars marzo março марта",
    "apr april avril abril aprile апреля",
    "may mai mayo maio maggio мая",
    "jun june juni juin junio junho giugno июня",
    "jul july juli juillet julio julho luglio июля",
    "aug august août agosto августа",
    "sep sept september septembre septiembre setembro settembre сентября",
    "oct okt october oktober octobre octubre outubro ottobre октября",
    "nov november novembre noviembre novembro ноября",
    "dec dez december dezember décembre diciembre dezembro dicembre декабря",
];

/// From 1.
pub fn month(word: &str) -> Option<u32> {
    let first = word.chars().next()?.to_lowercase().next()?;
    if !(3..=16).contains(&word.len()) || !"jfmasondeglяфмаисонд".contains(first) {
        return None;
    }
    // These are ordinary words too, unless capitalised.
    if matches!(word, "may" | "mar" | "march" | "dec" | "sep" | "dez" | "oct") {
        return None;
    }
    static BY_NAME: LazyLock<FxHashMap<&str, u32>> = LazyLock::new(|| {
        MONTHS.iter().zip(1..).flat_map(|(names, month)| names.split(' ').map(move |name| (name, month))).collect()
    });
    BY_NAME.get(word.to_lowercase().as_str()).copied()
}

pub fn starts_with_month(text: &str) -> bool {
    text.split(|c: char| !c.is_alphabetic()).next().and_then(month).is_some()
}
