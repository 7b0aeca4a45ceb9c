//! Recognises likely secrets. A commit hash or a UUID is one only as the value of a key such as `API_KEY`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pattern::pattern;
use super::value::{is_public, is_stand_in, is_strong};
use super::{label, place, prose};
use crate::text::markdown::{is_table_row, is_table_rule};

/// The round that finds passwords in sentences, and is the most often wrong.
pub const PROSE: usize = 2;

pub struct Found {
    pub range: Range<usize>,
    pub what: &'static str,
    /// Secrets are numbered by round, then by position. Saved plans refer to them by that number, so a rule that finds
    /// more belongs in a later round.
    pub round: usize,
}

static VENDOR_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:sk-|gh[pousr]_|github_pat_|glpat-|AKIA|ASIA|AIza|GOCSPX-|ya29\.|xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|whsec_",
        r"|hf_|npm_|pypi-|SG\.|dop_v1_|gsk_|xai-|pplx-|r8_|shp(?:at|ss)_|lin_api_|ntn_|dckr_pat_|hvs\.|sbp_|tskey-|eyJ)",
        r"[\w.-]+",
    ))
});
static BEARER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:[Bb]earer |: Basic |hooks\.slack\.com/services/|discord\.com/api/webhooks/)([\w.~+/=-]+)")
});
static URL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"://[^\s:/@]*:([^\s/`]+)@[\w\[]"));
/// `mysql -pSECRET`, `sshpass -p SECRET`, `redis-cli -a SECRET`, `curl -u user:SECRET`
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?:mysql|mariadb)\w* (?:[^\n`]* )?-p|sshpass -p ?|redis-cli (?:[^\n`]* )?-a |curl (?:[^\n`]* )?(?:-u|--user) ?["']?[\w.@-]+:)["']?([^\s"'`]+)"#,
    )
});
static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i:pass(?:w(?:or)?[dt]|phrase)?|pwd|secret|token|credential|(?:api|access|private|account|auth|signing|encryption|master|license)[_ -]?key|_key|senha)|비밀번호|비번|토큰|パスワード|密码",
    )
});

/// In the order of the text, and without overlaps.
pub fn find(text: &str) -> Vec<Found> {
    let found = with_round(joined(plain(text)), 1, |mut add| {
        place::placed(text, &mut add);
        label::labelled(text).for_each(|range| add(range, "an assigned secret"));
    });
    with_round(found, PROSE, |mut add| {
        prose::in_prose(text, &mut add);
        in_tables(text, prose::names_password, &mut add);
    })
}

/// Adds what `rules` find outside the secrets that are known.
fn with_round(
    mut found: Vec<Found>,
    round: usize,
    rules: impl FnOnce(&mut dyn FnMut(Range<usize>, &'static str)),
) -> Vec<Found> {
    let mut more = Vec::new();
    rules(&mut |range, what| {
        let next = found.partition_point(|known| known.range.end <= range.start);
        if found.get(next).is_none_or(|known| range.end <= known.range.start) {
            more.push(Found { range, what, round });
        }
    });
    found.append(&mut more);
    joined(found)
}

/// Vendors' keys, private keys, and the plainest ways to write a password down.
fn plain(text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    let mut add = |range: Range<usize>, what: &'static str| found.push(Found { range, what, round: 0 });
    for key in VENDOR_KEY.find_iter(text.as_bytes()) {
        let value = text[key.range()].trim_end_matches(['.', '-']);
        let glued = text[..key.start()].ends_with(|c: char| c.is_ascii_alphanumeric());
        let is_jwt = value.starts_with("eyJ");
        // Words joined by dashes (`sk-learn-pipeline-notes`) have no long random run.
        let random = value.split(['-', '_', '.']).any(|run| {
            run.len() >= 20 || (run.len() >= 10 && run.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()))
        });
        let branded = value.starts_with("sk-ant-") && value.len() >= 24;
        if !glued && value.len() >= 20 && (random || branded) && (!is_jwt || value.matches('.').count() >= 2) {
            add(key.start()..key.start() + value.len(), if is_jwt { "a JWT" } else { "an API key" });
        }
    }
    let values = |regex: &Regex| -> Vec<Range<usize>> {
        regex.captures_iter(text.as_bytes()).filter_map(|groups| Some(groups.get(1)?.range())).collect()
    };
    for range in values(&BEARER) {
        let value = text[range.clone()].trim_end_matches('.');
        if value.len() >= 16 && is_strong(value) {
            add(range.start..range.start + value.len(), "an access token");
        }
    }
    for range in values(&URL_PASSWORD).into_iter().filter(|range| !is_stand_in(&text[range.clone()])) {
        add(range, "a password in a URL");
    }
    if ["mysql", "mariadb", "sshpass", "redis-cli", "curl "].iter().any(|program| text.contains(program)) {
        for range in
            values(&ARGUMENT).into_iter().filter(|range| range.len() >= 4 && !is_stand_in(&text[range.clone()]))
        {
            add(range, "a password in a command");
        }
    }
    let mut named = false;
    for key in SECRET_KEY.find_iter(text.as_bytes()) {
        named = true;
        assigned(text, key.range()).into_iter().for_each(|range| add(range, "an assigned secret"));
    }
    if named {
        let is_last = |cell: &str, key: Range<usize>| key.end == cell.len() && !cell[key].eq_ignore_ascii_case("pass");
        in_tables(text, |cell| SECRET_KEY.find_iter(cell.as_bytes()).any(|key| is_last(cell, key.range())), &mut add);
    }
    private_keys(text, &mut add);
    found
}

fn joined(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by_key(|found| (found.range.start, usize::MAX - found.range.end));
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        kept.range.end = if overlaps { kept.range.end.max(next.range.end) } else { kept.range.end };
        overlaps
    });
    found
}

fn is_password_key(key: &str) -> bool {
    !["secret", "token", "key", "credential", "토큰"].iter().any(|word| key.to_lowercase().contains(word))
}

/// The value after `PASSWORD=`, `"token": `, `--password ` or "the password is".
fn assigned(text: &str, key: Range<usize>) -> Option<Range<usize>> {
    let name = &text[key.clone()];
    let before = &text[..key.start];
    let rest = &text[key.end..text.floor_char_boundary(key.end + 600)];
    // A value may stand alone on the line after its key.
    let mut lines = rest.split('\n');
    let (first, second) = (lines.next()?, lines.next().unwrap_or(""));
    let is_below = first.trim_end().ends_with([':', '='])
        && first.len() < 8
        && !second.trim().contains([' ', ':', '='])
        && is_strong(second.trim());
    let rest = if is_below { &rest[..first.len() + 1 + second.len()] } else { first };
    let line_end = key.end + rest.len();
    let suffix = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let suffix_text = rest[..rest.len() - suffix.len()].to_lowercase();
    let describes = ["file", "path", "url", "id", "name", "ttl", "env", "len", "limit", "count"]
        .iter()
        .any(|end| suffix_text.ends_with(end));
    // "bypass: on" and "PASS: TestLogin" name no password, but DB_PASS does.
    let bare_pass = name.eq_ignore_ascii_case("pass")
        && !before.ends_with('_')
        && (name != "pass" || before.ends_with(char::is_alphabetic));
    if describes || bare_pass || is_public(before) || !(suffix_text.is_empty() || suffix_text.starts_with('_')) {
        return None;
    }
    let rest = suffix.trim_start_matches(['"', '\'', '`', '*']);
    let spaced = rest.trim_start();
    let marks = ["=>", ":=", "=", ":", "：", "is ", "는 ", "은 ", "は", "是"];
    let mark = marks.into_iter().find(|mark| spaced.starts_with(mark));
    let rest = spaced[mark.map_or(0, str::len)..].trim_start_matches([' ', '\t', '\n', '*']);
    let quote = rest.chars().next().filter(|c| "\"'`".contains(*c));
    let start = line_end - rest.len() + usize::from(quote.is_some());
    let rest = &text[start..line_end];
    let value = match quote.and_then(|quote| rest.split_once(quote)) {
        Some((value, _)) => value,
        None => {
            let in_query =
                before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').ends_with(['?', '&']);
            let ends = |c: char| !c.is_ascii_graphic() || "`\"'".contains(c) || (in_query && c == '&');
            rest.split(ends).next()?.trim_end_matches(['.', ',', ';', ')', '*', '|'])
        }
    };
    let is_last = rest[value.len()..].trim().is_empty();
    // `--db-password x` is an option, and `single-pass-sanding` a name.
    let word = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '-').next().unwrap_or("");
    let is_flag = word.starts_with('-') && suffix.starts_with(' ');
    let is_code = value.contains(['(', '=']) && !value.ends_with('=') && quote.is_none();
    let sure = if is_password_key(name) && name != "pass" {
        match mark {
            Some("=" | ":=" | "=>") => true,
            Some(":" | "：") => quote.is_some() || is_last || is_strong(value),
            Some(_) => quote.is_some() || is_strong(value),
            None => (is_flag || quote.is_some()) && is_strong(value),
        }
    } else {
        let is_long = value.len() >= if mark == Some("=") { 8 } else { 12 };
        let is_name = value.contains([' ', ':'])
            || (mark != Some("=") && value.split(['-', '_', '.', '/']).all(|part| part.len() < 8));
        (mark.is_some() || is_flag) && is_long && is_strong(value) && !is_name
    };
    (sure && value.len() >= 4 && !is_code && !is_stand_in(value)).then_some(start..start + value.len())
}

/// Cells in a column, or beside a row label, that is named like a secret.
fn in_tables(text: &str, is_label: impl Fn(&str) -> bool, add: &mut impl FnMut(Range<usize>, &'static str)) {
    fn trim(cell: &str) -> &str {
        cell.trim_matches([' ', '\t', '`', '*', '"', '\n', '\r'])
    }
    if !text.contains('|') {
        return;
    }
    let names_secret = |cell: &str| trim(cell).len() <= 40 && is_label(trim(cell));
    let (mut header, mut previous): (Vec<&str>, &str) = (Vec::new(), "");
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        if is_table_rule(line.trim()) {
            header = previous.split('|').collect();
        } else if !line.contains('|') {
            header.clear();
        } else if is_table_row(line) || !header.is_empty() {
            let cells: Vec<&str> = line.split('|').collect();
            let is_header = lines.peek().is_some_and(|next| is_table_rule(next.trim()));
            for (column, cell) in cells.iter().enumerate().filter(|_| !is_header) {
                let label = header
                    .get(column)
                    .into_iter()
                    .chain(cells.get(1).filter(|_| column == 2))
                    .find(|label| names_secret(label));
                let value = trim(cell);
                let likely =
                    label.is_some_and(|label| is_password_key(label) || (value.len() >= 12 && is_strong(value)));
                if likely && value.len() >= 4 && !value.contains(' ') && !is_stand_in(value) {
                    let start = value.as_ptr().addr() - text.as_ptr().addr();
                    add(start..start + value.len(), "a secret in a table");
                }
            }
        }
        previous = line;
    }
}

/// Each line of a key's body on its own, so that masking keeps line numbers.
fn private_keys(text: &str, add: &mut impl FnMut(Range<usize>, &'static str)) {
    let mut from = 0;
    while let Some(begin) = text[from..].find("-----BEGIN ").map(|at| from + at + 11) {
        from = begin;
        let Some((label, body)) = text[begin..].split_once("-----") else { return };
        if !label.contains("PRIVATE KEY") || label.contains('\n') {
            continue;
        }
        let length = body.find("-----").or(body.find("\n\n")).unwrap_or(body.len());
        let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
        for run in body[..length].split(|c: char| !is_base64(c)).filter(|run| run.len() >= 16 || run.ends_with('=')) {
            let start = run.as_ptr().addr() - text.as_ptr().addr();
            add(start..start + run.len(), "a private key");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<&str> {
        find(text).into_iter().map(|found| &text[found.range]).collect()
    }

    #[test]
    fn each_kind_of_secret_is_found() {
        let key = format!("ghp_{}", "a1B2".repeat(9));
        let jwt = ["eyJhbGciOiJIUzI1NiJ9", "eyJzdWIiOiIxIn0", "c2lnbmF0dXJlMTIz"].join(".");
        assert_eq!(values(&format!("토큰은 {key}이고, {jwt}.")), [&key, &jwt]);
        assert_eq!(values("postgres://app:p@ss1@db.example/x"), ["p@ss1"]);
        assert_eq!(
            values("DB_PASSWORD=orange\n\"api_key\": \"f3a9c1d2e4b5a6c7\"\nthe password is `plum tree`"),
            ["orange", "f3a9c1d2e4b5a6c7", "plum tree"]
        );
        assert_eq!(values("| user | Password |\n|---|---|\n| root | walnut |\n"), ["walnut"]);
        assert_eq!(
            values("mysql -u root -pS3cr3t; curl -s -u me:Zq81kf x\npassword:\n  Tr0ub4dor\n"),
            ["S3cr3t;", "Zq81kf", "Tr0ub4dor"]
        );
        let pem =
            format!("-----BEGIN RSA {0}-----\nTWFkZVVwS2V5Qm9keUxpbmU\nQQ==\n-----END RSA {0}-----", "PRIVATE KEY");
        assert_eq!(values(&pem), ["TWFkZVVwS2V5Qm9keUxpbmU", "QQ=="]);
    }

    #[test]
    fn hashes_variables_and_prose_are_not() {
        let text = "commit 91fa0c6d2e4b5a6c7f3a9c1d2e4b5a6c7f3a9c1d, id 00000000-0000-4000-8000-000000000000, task-list-of-many-words-here, \
                    TOKEN=$GITHUB_TOKEN, password: ask the user first, max_tokens=4096, PASS: TestLogin2, https://a.example:8443/x@y";
        assert_eq!(values(text), [""; 0]);
    }
}
