//! Splits text into the words that facts are made of, and tells what a word is.

use super::fact::Kind;
use crate::text::is_cjk;
use crate::text::markdown::{self, list_marker};
use crate::text::month::starts_with_month;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub at: usize,
    pub code: bool,
    /// Only lower-case ASCII letters after the first, as most tokens are. It lets every test end early.
    pub is_word: bool,
}

pub fn split(text: &str) -> Vec<Token<'_>> {
    let code = markdown::code(text);
    let mut tokens = Vec::with_capacity(text.len() / 6);
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        let end = line_start + line.len();
        // List numbers and a fence's language are layout.
        let content = line.trim_start_matches(['#', '>', ' ', '\t']);
        let is_fence = content.starts_with("```") && !content.trim_start_matches('`').contains('`');
        let mut at = if is_fence { end } else { end - content.len() + list_marker(content).unwrap_or(0) };
        if content.starts_with(|c: char| c.is_ascii_digit()) && line[..line.len() - content.len()].ends_with('#') {
            at = end - content.len() - 1;
        }
        if opens_with_a_day(content) {
            at = end - content.len();
        }
        while let Some(c) = text[at..end].chars().next() {
            if c.is_ascii() && !is_inner(c) {
                at += 1;
                continue;
            }
            let in_code = markdown::code_at(&code, at).is_some();
            let letters = 1 + text.as_bytes()[at + 1..end].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
            if c.is_ascii_alphabetic()
                && !in_code
                && text.as_bytes().get(at + letters) == Some(&b' ')
                && !text[..at].ends_with('=')
            {
                tokens.push(Token::new(&text[at..at + letters], at, false));
                at += letters + 1;
                continue;
            }
            let length = word_length(&text[at..end], in_code);
            let raw = &text[at..at + length];
            // "`grep`/parse" has no path in it, and "(1)" is a list's marker.
            let word =
                trim(if text[..at].ends_with('`') && !in_code { raw.trim_start_matches('/') } else { raw }, in_code);
            let is_marker = !in_code
                && length == 1
                && text[..at].ends_with(" (")
                && text[at + 1..].starts_with(") ")
                && text[..at - 2].ends_with(['.', ':', ';', '*']);
            if word.contains(char::is_alphanumeric) && !is_marker {
                let start = at + (word.as_ptr().addr() - raw.as_ptr().addr());
                let assigned = text[..at].strip_suffix('=').is_some_and(|key| {
                    let name = key.rsplit(|c: char| !is_inner(c)).next().unwrap_or(key);
                    name.starts_with('-')
                        || name.contains(['_', '.'])
                        || (name.len() > 1 && name.bytes().all(|byte| byte.is_ascii_uppercase()))
                });
                tokens.push(Token::new(word, start, in_code || assigned));
            }
            at += length.max(c.len_utf8());
        }
        line_start = end;
    }
    tokens
}

/// "4. März 2026" is a date, and no item of a list.
fn opens_with_a_day(line: &str) -> bool {
    let mut words = line.split(' ');
    let is_digits = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    words.next().and_then(|day| day.strip_suffix('.')).is_some_and(is_digits)
        && words.next().is_some_and(starts_with_month)
        && words.next().and_then(|year| year.get(..4)).is_some_and(is_digits)
}

fn is_inner(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/' | ':' | '~' | '@' | '#' | '$' | '+' | '%' | '\\')
}

fn word_length(rest: &str, code: bool) -> usize {
    let url = rest.starts_with("http://") || rest.starts_with("https://");
    let is_date = |text: &str| text.get(..10).is_some_and(is_iso_date);
    if is_date(rest) && is_date(rest[10..].trim_start_matches(['.', '/', '~', '-'])) {
        return rest.len() - rest[10..].trim_start_matches(['.', '/', '~', '-']).len();
    }
    let bytes = rest.as_bytes();
    let digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    // In code, CJK letters belong to a name, except as the unit of a number.
    let takes_cjk = code && !digit(0);
    let belongs = |at: usize, c: char| match c {
        _ if is_cjk(c) => takes_cjk,
        '?' | '=' | '&' | ',' | ';' | '!' if url => true,
        ',' => at > 0 && (digit(0) || rest.starts_with(['$', '~'])) && digit(at - 1) && digit(at + 1) && !code,
        _ => is_inner(c),
    };
    rest.char_indices().find(|(at, c)| !belongs(*at, *c)).map_or(rest.len(), |(at, _)| at)
}

fn trim(raw: &str, code: bool) -> &str {
    let mut word = raw.trim_end_matches(['.', ':', '-', ',', ';', '!', '?', '\\', '~']);
    word = word.strip_suffix('/').filter(|date| !code && is_iso_date(date)).unwrap_or(word);
    word = word.trim_start_matches([':', '\\']).trim_start_matches("...").trim_start_matches("~~");
    // Underscores around prose are emphasis.
    if !code && !word.trim_matches('_').contains('_') && !word.starts_with("__") {
        word = word.trim_matches('_');
    }
    match word.strip_prefix(['~', '+']) {
        Some(number) if number.starts_with(|c: char| c.is_ascii_digit() || c == '$') => number,
        _ if code => word,
        _ => word.trim_start_matches('+'),
    }
}

impl<'a> Token<'a> {
    pub fn new(text: &'a str, at: usize, code: bool) -> Self {
        let is_word = matches!(text.as_bytes(), [first, rest @ ..] if first.is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase));
        Self { text, at, code, is_word }
    }

    /// Prose joins words with slashes and dashes: `refresh/refreshTrack`, `camelCase-style`. Each is a fact or not alone.
    pub fn alternatives(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        let whole = *self;
        let is_prose = !whole.code && whole.text.starts_with(char::is_alphabetic) && !whole.text.contains("://");
        let has_digits = whole.text.contains(|c: char| c.is_ascii_digit());
        let (slashes, dashes) =
            (is_prose && !whole.is_path(), is_prose && !has_digits && !whole.text.contains(['.', '_', '/', '@']));
        let parts = whole
            .text
            .split(move |c| (c == '/' && slashes) || (c == '-' && dashes))
            .filter(|part| part.contains(char::is_alphanumeric));
        parts.map(move |text| {
            Token::new(text, whole.at + (text.as_ptr().addr() - whole.text.as_ptr().addr()), whole.code)
        })
    }

    fn is_path(&self) -> bool {
        const FOLDERS: &str =
            "src lib pkg cmd bin docs tests scripts tools ops internal apps packages config origin feature refs";
        let Some((first, _)) = self.text.split_once(['/', '\\']) else { return false };
        let has_extension =
            self.text.split('.').skip(1).any(|part| part.starts_with(|c: char| c.is_ascii_alphabetic()));
        let is_folder = self.text.ends_with('/') && first.len() > 1;
        self.code
            || has_extension
            || is_folder
            || first.is_empty()
            || first.starts_with(['~', '.'])
            || FOLDERS.split(' ').any(|folder| folder == first)
    }

    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    /// Without the marks that change no meaning: `./`, a closing `/`, the `v` of a version, the `#` of a number.
    pub fn bare(&self) -> &str {
        let word = self
            .text
            .trim_start_matches("../")
            .trim_start_matches("./")
            .trim_start_matches('$')
            .trim_end_matches('/')
            .trim_matches('_');
        let digits = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit());
        word.strip_prefix(['v', 'V', '#']).filter(digits).unwrap_or(word)
    }

    /// The word, and each shorter fact that it spells out whole: a path's file name, a hash's short form.
    pub fn spellings(&self, mut each: impl FnMut(&str)) {
        const LONGEST_SPLIT: usize = 256;
        if self.is_word {
            return each(self.text);
        }
        let word = self.bare();
        each(word);
        if word.len() > LONGEST_SPLIT || word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return;
        }
        if is_hash(word) {
            (7..word.len()).for_each(|length| each(&word[..length]));
        }
        let is_number = word.starts_with(|c: char| c.is_ascii_digit()) && !word.contains(char::is_alphabetic);
        let is_cut = |c: char| matches!(c, '/' | ':' | '@' | '#' | '?' | '+' | '\\' | '$') || (c == '.' && !is_number);
        let cuts: Vec<usize> = word.match_indices(is_cut).map(|(at, _)| at).take(12).collect();
        let starts = [0].into_iter().chain(cuts.iter().flat_map(|cut| [*cut, cut + 1]));
        for start in starts {
            for end in cuts.iter().copied().chain([word.len()]).filter(|end| *end > start) {
                let splits_digits = |at: usize| {
                    at > 0 && word[at..].starts_with('.') && word.as_bytes().get(at + 1).is_some_and(u8::is_ascii_digit)
                };
                let starts_in_digits = start > 0 && word.is_char_boundary(start - 1) && splits_digits(start - 1);
                if !starts_in_digits && !splits_digits(end) {
                    each(&word[start..end]);
                }
            }
        }
        // "`gate`-scoped" and "gate-scoped" both hold `gate`.
        if !self.code && !word.contains(|c: char| c.is_ascii_digit() || c == '_') {
            word.split('-').for_each(each);
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        if self.is_word {
            return self.code.then_some(Kind::Code);
        }
        let word = self.text;
        let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
        let (digits, letters) = (has(u8::is_ascii_digit), has(u8::is_ascii_alphabetic));
        let dotted = word.split('.').skip(1).any(|part| part.starts_with(|c: char| c.is_ascii_alphabetic()))
            && word.split('.').any(|part| part.len() > 1);
        let camel = word.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        let flag = word.strip_prefix("--").or(word.strip_prefix('-').filter(|name| self.code || name.len() <= 2));
        Some(if word.contains("://") {
            Kind::Url
        } else if flag.is_some_and(|name| name.starts_with(|c: char| c.is_ascii_alphabetic())) {
            Kind::Flag
        } else if is_hash(word) {
            Kind::Hash
        } else if digits && self.bare().bytes().all(|b| b.is_ascii_digit() || b == b'.') && !word.starts_with('#') {
            Kind::Version
        } else if self.is_path() {
            Kind::Path
        } else if dotted
            || camel
            || word.contains('_')
            || word.contains("::")
            || (digits && (letters || word.contains(['#', ':'])))
            || (letters && word.starts_with(['$', '@']))
            || (self.code && word.contains('-'))
        {
            Kind::Identifier
        } else if self.code || digits {
            Kind::Code
        } else {
            return None;
        })
    }
}

pub fn is_iso_date(text: &str) -> bool {
    text.len() == 10
        && text
            .bytes()
            .zip(b"0000-00-00")
            .all(|(byte, form)| if *form == b'-' { byte == b'-' } else { byte.is_ascii_digit() })
}

pub fn is_hash(word: &str) -> bool {
    (7..=64).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.bytes().any(|byte| byte.is_ascii_digit())
        && word.bytes().any(|byte| byte.is_ascii_alphabetic())
}
