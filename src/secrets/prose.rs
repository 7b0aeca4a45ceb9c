//! Passwords that people choose and write into a sentence: "the password on the box is …", `Login: admin / …`.
//!
//! A word counts if it has the shape of a password and its sentence speaks of one. Where it stands as the answer, after
//! "is" or a colon or as the second of a pair, less of that shape is asked for.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::label::ABOUT;
use super::pattern::pattern;
use super::value::{is_among, is_id, is_placeholder, pieces};

/// Group 1 names a password, 2 may mean something else, and 3 names an account.
static CUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"((?i:pass(?:wor[dt]|wd|phrase|code)s?\b|\b(?:pw|p/w|psk|senha|hasło|heslo|parola|şifre)\b|kennwort|wachtwoord",
        r"|mot de passe|contrase(?:ñ|n)a|lösenord|salasana|mật khẩu)|(?:П|п)арол|密码|密碼|口令|パスワード|비밀번호|비번)",
        r"|\b([Pp]ass|(?i:pwd|mdp|clave)|PIN)\b",
        r"|((?i:\b(?:(?:log|sign)(?:ged|ed|s)?[ -]?(?:in|on|into)s?|cred(?:ential)?s|user(?:name)?|account|auth|admin|root|wi-?fi",
        r"|zugang\w*|benutzer\w*|identifiants?|usuario|credenciales)\b)|(?:Л|л)огин|账号|帐号|ログイン|アカウント|계정)",
    ))
});
/// What stands between a password's name and the password.
const LEADS: &str = "is was to now ist lautet est es é è är : = - – — → -> => ： 是 为 は 는 은";
/// With a number after them, these are the names of things: `argon2id`, `SHA256`, `WPA2`.
const TECHNICAL: &str = "sha md argon bcrypt pbkdf oauth auth base utf aes rsa ed x http ipv tls ssl wpa fido pkcs rfc iso cve \
                         python win arm int uint log v";
const REACH_BYTES: usize = 120;

#[derive(Clone, Copy, PartialEq)]
enum Cue {
    Password,
    Unsure,
    Account,
}

pub fn names_password(text: &str) -> bool {
    CUE.captures(text.as_bytes()).is_some_and(|cue| cue.get(1).is_some_and(|word| word.end() + 2 >= text.len()))
}

pub fn in_prose(text: &str, add: &mut impl FnMut(Range<usize>, &'static str)) {
    for cue in CUE.captures_iter(text.as_bytes()) {
        let at = cue.get_match().range();
        // In `single-pass-sanding` or `auth.rs` the word is part of a name.
        if text[at.end..].strip_prefix(['-', '.']).is_some_and(|rest| rest.starts_with(char::is_alphanumeric)) {
            continue;
        }
        let kind = if cue.get(1).is_some() {
            Cue::Password
        } else if cue.get(2).is_some() {
            Cue::Unsure
        } else {
            Cue::Account
        };
        let found =
            after(text, at.clone(), kind).into_iter().chain(before(text, at.start).filter(|_| kind == Cue::Password));
        found.for_each(|range| add(range, "a password"));
    }
}

fn after(text: &str, at: Range<usize>, cue: Cue) -> Vec<Range<usize>> {
    let rest = sentence(&text[at.end..text.floor_char_boundary(at.end + REACH_BYTES)]);
    let next = rest.split_whitespace().next().unwrap_or("");
    // "The password for …" is a password, and "the password field" is not.
    let is_named = cue == Cue::Password && !is_among(ABOUT, next);
    let is_subject = is_named && (is_among("for on of für du de del da do", next) || is_among(LEADS, next));
    let is_pin = is_among("pin passcode", &text[at.clone()]);
    let mut found = Vec::new();
    for (distance, mut word) in words(text, at.end..at.end + rest.len()).enumerate() {
        let lead = text[at.end..word.start].trim_end_matches(is_wrapping);
        let last = lead.rsplit(' ').next().unwrap_or(lead);
        let is_answer = (is_among(LEADS, last) || lead.ends_with([':', '：'])) && !lead.contains(',');
        let is_second = last == "/";
        // `ann:secret` and `ann/secret`
        let user = text[word.clone()].find([':', '/']).filter(|_| !text[word.clone()].starts_with(['.', '~']));
        word.start += user.map_or(0, |length| length + 1);
        let value = &text[word.clone()];
        let is_near = is_named
            || is_second
            || (user.is_some() && distance < 3)
            || match cue {
                Cue::Account => is_answer || is_among("with and using", last) || (distance < 4 && last.ends_with(',')),
                _ => is_answer || distance == 0,
            };
        let is_loose = (is_named && is_answer) || (is_second && !value.contains(['-', '_']));
        let is_number = value.len() >= if is_pin { 4 } else { 6 } && value.bytes().all(|byte| byte.is_ascii_digit());
        if let Some(quoted) = quoted(text, word.start).filter(|_| is_subject && is_answer) {
            found.push(quoted);
        } else if (is_near && is_chosen(value, is_loose))
            || (is_number && (is_pin || is_subject) && (is_answer || distance == 0))
        {
            found.push(word);
        }
    }
    found
}

/// "Use … as the password"
fn before(text: &str, cue: usize) -> impl Iterator<Item = Range<usize>> {
    let window = &text[text.ceil_char_boundary(cue.saturating_sub(REACH_BYTES))..cue];
    let clause = window.rsplit(['\n', '|']).next().and_then(|line| line.rsplit(". ").next()).unwrap_or("");
    words(text, cue - clause.len()..cue).filter(move |word| {
        let link = text.get(word.end..cue).and_then(|rest| rest.trim_start_matches(is_wrapping).split(' ').next());
        link.is_some_and(|link| is_among("is as ist als est comme es como", link))
            && is_chosen(&text[word.clone()], false)
    })
}

/// What stands in the quotes that open just before `start`, unless it says where the password is kept.
fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let quote = text[..start].chars().next_back().filter(|c| "`\"'".contains(*c))?;
    let (value, _) = text[start..text.floor_char_boundary(start + REACH_BYTES)].lines().next()?.split_once(quote)?;
    (value.len() >= 4 && !value.contains(['/', '_', '(', '=']) && !is_placeholder(value))
        .then_some(start..start + value.len())
}

/// The start of `text`, up to a full stop or the end of the line. After a colon, it goes on to the next line with words.
fn sentence(text: &str) -> &str {
    let mut ends = text.match_indices('\n').map(|(at, _)| at);
    let end = ends.find(|at| !text[..*at].trim_end_matches(['`', '*', ' ', '\r', '\n']).ends_with([':', '：']));
    let line = &text[..end.unwrap_or(text.len())];
    line.split(". ").next().and_then(|part| part.split('。').next()).unwrap_or(line)
}

fn is_wrapping(c: char) -> bool {
    c.is_whitespace() || "`\"'*(“”„«»「」".contains(c)
}

/// The words that begin in `range`, whole and without the punctuation round them. Links are left out.
fn words(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let runs = text[range.start..text.floor_char_boundary(range.end + REACH_BYTES)]
        .split(|c: char| !c.is_ascii_graphic() || "`\"'|".contains(c))
        .filter(|run| !run.contains("[[") && !run.contains("]("));
    runs.map(|run| run.trim_start_matches(['(', '*']).trim_end_matches(['.', ',', ';', ':', ')', '*']))
        .filter(|word| word.contains(|c: char| c.is_ascii_alphanumeric()))
        .map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word.len()))
        .map(|(start, length)| start..start + length)
        .take_while(move |word| word.start < range.end)
}

/// `Summer2024`, `m0nkeyBiz` or `Xk9#mP2$vL`; if `is_loose`, also `hunter2` or `blue-otter-42`. Never `argon2id` or `v2.1`.
fn is_chosen(value: &str, is_loose: bool) -> bool {
    // Most words end here.
    if value.len() < 6 || value.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return false;
    }
    let pieces = pieces(value);
    let is_digits = |piece: &&str| piece.starts_with(|c: char| c.is_ascii_digit());
    let is_address = value.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    let is_technical =
        pieces.windows(2).any(|two| is_among(TECHNICAL, two[0]) && two[0].len() > 1 && is_digits(&two[1]));
    let is_syntax =
        value.contains(['/', '\\', '(', '[', '<', '>', '{', '=', ':']) || value.starts_with(['-', '#', '@', '.']);
    if is_syntax || is_address || is_placeholder(value) || is_id(value) || !value.contains(char::is_lowercase) {
        return false;
    }
    let (has_digit, symbols) = (pieces.iter().any(is_digits), value.trim_end_matches(['!', '?']));
    if symbols.contains(['!', '@', '#', '$', '%', '^', '&', '*', '?']) || value.ends_with('!') {
        let is_reference =
            value.split_once(['#', '@']).is_some_and(|(name, id)| is_id(id) && !name.contains(char::is_uppercase));
        return (has_digit || (is_loose && symbols == value)) && (is_loose || !is_reference);
    }
    // A digit that stands for a letter, or a number at the end.
    let is_disguised = pieces.windows(3).any(|three| is_digits(&three[1]) && three[2].starts_with(char::is_lowercase));
    let is_numbered = pieces.len() <= 3 && pieces.last().is_some_and(|last| is_digits(last) && last.len() >= 2);
    let is_plain =
        if is_loose { !value.contains('.') } else { !value.contains(['-', '_', '.']) && (is_disguised || is_numbered) };
    has_digit && is_plain && !is_technical && !value.starts_with(|c: char| c.is_ascii_digit() && pieces.len() == 2)
}
