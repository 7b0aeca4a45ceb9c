//! Words that name a day by its distance from the day of writing: "yesterday", "last Tuesday", "3 days ago".

use std::ops::Range;

use aho_corasick::AhoCorasickKind::NoncontiguousNFA;
use aho_corasick::{AhoCorasick, MatchKind};
use jiff::Span;
use jiff::civil::Date;

use super::extract::normal;
use super::words::spellings;
use crate::text::is_cjk;

/// A weekday counts from Monday, which is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shift {
    Days(i64),
    /// The nearest such day before, or after.
    Last(i64),
    Next(i64),
    /// That day of the calendar week before or after.
    InWeek {
        weeks: i64,
        weekday: i64,
    },
}

pub struct Phrase {
    /// In the normal form of the text.
    pub range: Range<usize>,
    pub shift: Shift,
}

const DAYS: [(i64, &str); 5] = [
    (
        -2,
        "day before yesterday|vorgestern|avant-hier|anteayer|antier|anteontem|l'altro ieri|позавчера|그저께|그제|一昨日|おととい|前天",
    ),
    (-1, "yesterday|last night|gestern|hier|ayer|anoche|ontem|ieri|вчера|어제|어젯밤|昨日|きのう|昨夜|昨天|昨晚"),
    (
        0,
        "today|tonight|this morning|this afternoon|this evening|heute|aujourd'hui|hoy|hoje|oggi|сегодня|오늘|今日|本日|今朝|今天",
    ),
    (1, "tomorrow|morgen|demain|mañana|amanhã|domani|завтра|내일|明日|あした|明天"),
    (
        2,
        "day after tomorrow|übermorgen|après-demain|pasado mañana|depois de amanhã|dopodomani|послезавтра|모레|明後日|あさって|后天",
    ),
];

const WEEKDAYS: [&str; 7] = [
    "monday|montag|lundi|lunes|segunda-feira|segunda|lunedì|понедельник|월요일|月曜日|月曜|周一|星期一",
    "tuesday|dienstag|mardi|martes|terça-feira|terça|martedì|вторник|화요일|火曜日|火曜|周二|星期二",
    "wednesday|mittwoch|mercredi|miércoles|quarta-feira|quarta|mercoledì|среду|수요일|水曜日|水曜|周三|星期三",
    "thursday|donnerstag|jeudi|jueves|quinta-feira|quinta|giovedì|четверг|목요일|木曜日|木曜|周四|星期四",
    "friday|freitag|vendredi|viernes|sexta-feira|sexta|venerdì|пятницу|금요일|金曜日|金曜|周五|星期五",
    "saturday|samstag|samedi|sábado|sabato|субботу|토요일|土曜日|土曜|周六|星期六",
    "sunday|sonntag|dimanche|domingo|domenica|воскресенье|일요일|日曜日|日曜|周日|星期日|星期天",
];

// In these, `_` is a weekday.
const LAST: &str = "last _|this past _|letzten _|letzter _|vergangenen _|vorigen _|_ dernier|_ pasado|pasado _|_ passada|\
    _ passado|última _|último _|_ scorso|_ scorsa|scorso _|scorsa _|прошлый _|прошлую _|прошлое _|지난 _|この前の_";
const NEXT: &str = "next _|this coming _|nächsten _|nächster _|kommenden _|_ prochain|próximo _|próxima _|_ que viene|\
    _ que vem|_ prossimo|_ prossima|prossimo _|prossima _|следующий _|следующую _|следующее _|다음 _|次の_";
const LAST_WEEK: &str =
    "_ last week|_ of last week|letzte woche _|_ letzter woche|지난주 _|지난 주 _|先週の_|先週_|上_|上个_";
const NEXT_WEEK: &str =
    "_ next week|_ of next week|nächste woche _|_ nächster woche|다음주 _|다음 주 _|来週の_|来週_|下_|下个_";

/// `_` is a number of days. Further back than [`MOST_DAYS`], such a number is seldom exact.
const AGO: &str = "_ days ago|_ day ago|vor _ tagen|il y a _ jours|hace _ días|há _ dias|_ giorni fa|_ дня назад|_ дней назад|_일 전|_日前|_天前";
const MOST_DAYS: u32 = 14;

/// The phrases whose day or number stands in `text`. There are thousands in all, too many to prepare in every run.
fn candidates(text: &str) -> Vec<(String, Shift)> {
    let mut all = Vec::new();
    let mut add =
        |forms: &str, word: &str, shift| all.extend(forms.split('|').map(|form| (form.replace('_', word), shift)));
    let is_there = |word: &&str| text.contains(word);
    for (days, names) in DAYS {
        names.split('|').filter(is_there).for_each(|name| add("_", name, Shift::Days(days)));
    }
    for (names, weekday) in WEEKDAYS.iter().zip(0..) {
        for name in names.split('|').filter(is_there) {
            add(LAST, name, Shift::Last(weekday));
            add(NEXT, name, Shift::Next(weekday));
            add(LAST_WEEK, name, Shift::InWeek { weeks: -1, weekday });
            add(NEXT_WEEK, name, Shift::InWeek { weeks: 1, weekday });
        }
    }
    for form in AGO.split('|').filter(|form| form.split('_').all(|part| text.contains(part))) {
        for days in 1..=MOST_DAYS {
            let shift = Shift::Days(-i64::from(days));
            add(form, &days.to_string(), shift);
            spellings(days).for_each(|count| add(form, count, shift));
        }
    }
    all
}

pub fn find(text: &str) -> Vec<Phrase> {
    // Each character keeps its length, so that ranges hold for the text too.
    let plain = |c: char| {
        if c == '\n' { ' ' } else { c.to_lowercase().find(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c) }
    };
    let text: String = normal(text).chars().map(plain).collect();
    let in_word = |c: char| (c.is_alphanumeric() || c == '_') && !is_cjk(c);
    let splits_word = |at: usize| text[..at].ends_with(in_word) && text[at..].starts_with(in_word);
    let stands_alone = |phrase: &Phrase| !splits_word(phrase.range.start) && !splits_word(phrase.range.end);
    let (forms, shifts): (Vec<String>, Vec<Shift>) =
        candidates(&text).into_iter().filter(|(form, _)| text.contains(form)).unzip();
    if forms.is_empty() {
        return Vec::new();
    }
    let finder =
        AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).kind(Some(NoncontiguousNFA)).build(forms);
    let finder = finder.expect("the phrases are few and short");
    let found =
        finder.find_iter(&text).map(|found| Phrase { range: found.range(), shift: shifts[found.pattern().as_usize()] });
    found.filter(stands_alone).collect()
}

impl Shift {
    /// The day that is meant on the day `written`. Both are `YYYY-MM-DD`.
    pub fn from(self, written: &str) -> Option<String> {
        let written: Date = written.parse().ok()?;
        let today = i64::from(written.weekday().to_monday_zero_offset());
        let days = match self {
            Self::Days(days) => days,
            Self::Last(weekday) => (weekday - today).rem_euclid(7) - 7,
            Self::Next(weekday) => 7 - (today - weekday).rem_euclid(7),
            Self::InWeek { weeks, weekday } => weeks * 7 + weekday - today,
        };
        written.checked_add(Span::new().days(days)).ok().map(|date| date.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_phrase_names_one_day() {
        // A Thursday.
        let meant =
            |text: &str| find(text).iter().filter_map(|phrase| phrase.shift.from("2026-03-05")).collect::<Vec<_>>();
        for (date, texts) in [
            ("2026-03-04", "Yesterday|Вчера|어제는|昨日は|a fost ieri"),
            (
                "2026-03-03",
                "the day before\nyesterday|avant-hier|一昨日|last Tuesday|letzten Dienstag|two days ago|2일 전에",
            ),
            ("2026-02-26", "last Thursday|jeudi dernier|na quinta-feira passada|в прошлый четверг"),
            ("2026-02-24", "Tuesday last week|지난주 화요일|先週の火曜日|上周二"),
            ("2026-03-12", "next Thursday|el próximo jueves"),
            ("2026-03-05", "Aujourd’hui|HEUTE"),
        ] {
            texts.split('|').for_each(|text| assert_eq!(meant(text), [date], "{text}"));
        }
        assert!(meant("the hierarchy of `is_today`, 112 days ago, on Tuesday").is_empty());
    }
}
