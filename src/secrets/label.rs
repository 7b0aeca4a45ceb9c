//! Secrets that are known by a label such as `secretKey` or "API key", in any syntax. The closer a value stands to its
//! label, the less it has to look like a secret.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasickKind::DFA;
use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::Regex;

use super::pattern::pattern;
use super::value::{is_among, is_id, is_long_run, is_placeholder, is_public, is_random, is_strong, is_token, pieces};

const LABELS: &str = "pass,password,passwd,passwort,passphrase,passcode,pw,pwd,secret,token,key,credential,auth,cookie,sig,\
                      signature,salt,pat,kennwort,senha,contraseña,contrasena,mot de passe,clave,schlüssel,schluessel,\
                      Пароль,пароль,Токен,токен,Ключ,ключ,비밀번호,비번,토큰,키,パスワード,トークン,キー,密码,密碼,密钥,令牌";
/// Much quicker to build than a regular expression that ignores case, and every run builds it.
static LABEL: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest).kind(Some(DFA));
    builder.build(LABELS.split(',')).expect("the labels are constants")
});
/// From the end of a name to its value. Group 1 is a qualifier, 2 the sign of the assignment, 3 an opening quote.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"^[\\"'`\]*]*( ?\([^)\n]+\)| (?:for|of|für|para|pour|de|для|от) [^:=,;\n]+?)?[*`]*[ \t]*"#,
        r#"((?::[ \t]*&?[\w\[\]]+ )?=>?|[:?]=|:|：|>|,|\(| is |\n?[ \t]*(?i:value)[=:]|</key>\s*<string>)"#,
        r#"[ \t*]*(?:[bru]?\\?(["'`]))?"#,
    ))
});

/// A name that ends in one of these is about a secret, and holds none: `TOKEN_URL`.
pub const ABOUT: &str = "file path dir url uri endpoint id ids name ttl env var len length limit count size type prefix header \
                     field hash sha digest checksum fingerprint arn version expiry expires at commit policy ref";
/// `cacheKey` and its like open nothing.
const NOT_SECRET: &str = "cache public pub foreign sort partition idempotency row object issue project translation map \
                          lookup routing dedup dedupe unique storage query host page next continuation";
/// Words that are written as one with their label: `apikey`, `PGPASS`.
const JOINED: &str = "api access secret private app auth license db pg ssh store key";
/// How far past a label its value may stand.
const REACH_WORDS: usize = 5;
const REACH_BYTES: usize = 120;
const LONGEST_VALUE: usize = 4096;
const LONGEST_NAME: usize = 60;
/// Each label reads the rest of its word, so one endless word of labels would take minutes.
const LABELS_IN_A_WORD: usize = 16;

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_gap(c: char) -> bool {
    !c.is_ascii_graphic() || "`\"'<>()[]{},;|*\\".contains(c)
}

struct Label {
    /// Where the name that holds it ends.
    end: usize,
    /// People choose it, so it may be an ordinary word.
    is_chosen: bool,
}

pub fn labelled(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (mut previous, mut in_word) = (0, 0);
    LABEL.find_iter(text.as_bytes()).filter_map(move |word| {
        in_word = if text[previous..word.start()].contains(is_gap) { 1 } else { in_word + 1 };
        previous = word.end();
        let label = (in_word <= LABELS_IN_A_WORD).then(|| Label::at(text, word.range()))??;
        assigned(text, &label).or_else(|| nearby(text, label.end))
    })
}

impl Label {
    fn at(text: &str, word: Range<usize>) -> Option<Self> {
        let before = &text[text.ceil_char_boundary(word.start.saturating_sub(LONGEST_NAME))..word.start];
        let after = &text[word.end..text.floor_char_boundary(word.end + LONGEST_NAME)];
        let (label, tail) = (&text[word.clone()], &after[..after.len() - after.trim_start_matches(is_in_name).len()]);
        let name = before.trim_end_matches(['_', '-', ' ']).rsplit(|c: char| !c.is_ascii_alphanumeric()).next();
        let head = name.and_then(|name| pieces(name).pop()).unwrap_or_default();

        let is_capital = |c: char| c.is_ascii_uppercase();
        let is_unmistakable = label.len() >= "token".len() || !label.is_ascii();
        let starts = is_unmistakable
            || !before.ends_with(|c: char| c.is_ascii_alphabetic())
            || (label.starts_with(is_capital) && !before.ends_with(is_capital))
            || is_among(JOINED, head);
        let next = tail.strip_prefix('s').unwrap_or(tail);
        let ends = !next.starts_with(|c: char| c.is_ascii_alphabetic())
            || (next.starts_with(is_capital) && !label.ends_with(is_capital));
        let is_about = || pieces(tail).last().is_some_and(|last| is_among(ABOUT, last));
        let is_mask = before.ends_with('<') && after.starts_with(':');
        let is_open = || is_public(before) || (is_among("key token", label) && is_among(NOT_SECRET, head));
        if !starts || !ends || is_mask || is_about() || is_open() {
            return None;
        }
        // A bare `pass` is a test's or a compiler's, and a bare `PWD` a folder.
        let is_chosen = match label.to_lowercase().as_str() {
            "pass" | "pw" => before.ends_with(is_in_name) && is_among(JOINED, head),
            "pwd" => before.ends_with(is_in_name) || before.trim_end().ends_with(';'),
            word => is_among(CHOSEN, word) || word == "mot de passe",
        };
        Some(Self { end: word.end + tail.len(), is_chosen: is_chosen && !tail.starts_with('s') })
    }
}

const CHOSEN: &str = "password passwd passwort passphrase passcode secret kennwort senha contraseña contrasena пароль 비밀번호 비번 パスワード 密码 密碼";

/// The value of an assignment: `env["KEY"] = "x"`, `<password>x<`, `Password=x;`, `Password (staging): x`.
fn assigned(text: &str, label: &Label) -> Option<Range<usize>> {
    let groups = ASSIGNMENT.captures(&text.as_bytes()[label.end..text.floor_char_boundary(label.end + REACH_BYTES)])?;
    let part = |group: usize| groups.get(group).map_or("", |part| &text[label.end..][part.range()]);
    let (start, sign, quote) = (label.end + groups.get(0)?.end(), part(2), part(3));
    let line = text[start..text.floor_char_boundary(start + LONGEST_VALUE)].lines().next()?;
    let value = match line.split_once(quote).filter(|_| !quote.is_empty()) {
        Some((quoted, _)) => quoted.trim_end_matches('\\'),
        None => first_value(line),
    };
    let is_element = sign.ends_with('>') && line[value.len()..].starts_with("</");
    let is_literal = is_element || matches!(quote, "\"" | "'") || text[..start].ends_with('=');
    let is_argument = matches!(sign, "," | "(");
    if value.len() < 4 || is_placeholder(value) || (!is_literal && (is_argument || sign == ">")) {
        return None;
    }
    let is_code = quote.is_empty() && !is_element && value.contains(['(', '[']);
    let is_one_word = !value.contains(' ') && value.is_ascii();
    // What follows a prefix: `base64:…`, or a bot's number.
    let core = value.rsplit(':').next().unwrap_or(value);
    let is_secret = if is_id(value) {
        // A commit hash has 40 digits, and often follows a few words and a colon.
        let is_long = core.len() >= 16 && !value.contains('.') && (part(1).is_empty() || value.len() != 40);
        is_long || (label.is_chosen && is_literal && !is_argument)
    } else if label.is_chosen && is_literal && !is_argument {
        is_one_word && (!is_code || is_random(value))
    } else {
        let is_name = value.contains(['/', '.', '_', '-', ':', '#']) || (!label.is_chosen && !is_literal);
        let is_mixed = value.len() >= 8 && is_strong(value) && value.contains(|c: char| !c.is_ascii_alphabetic());
        is_one_word && !is_code && (is_random(value) || is_long_run(core) || (is_mixed && !is_name))
    };
    is_secret.then_some(start..start + value.len())
}

/// An unquoted value. It ends where a connection string or a query goes on to its next field.
fn first_value(text: &str) -> &str {
    let word = text.split(|c: char| !c.is_ascii_graphic() || "`\"'<\\".contains(c)).next().unwrap_or_default();
    let starts_field = |at: &usize| {
        let name = text[at + 1..].trim_start_matches(|c: char| is_in_name(c) || " -".contains(c));
        name.starts_with('=')
    };
    let end = word.match_indices([';', '&', ',']).map(|(at, _)| at).find(starts_field);
    word[..end.unwrap_or(word.len())].trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '*', '|'])
}

/// A random value among the next few words of the sentence, or alone on the next line.
fn nearby(text: &str, from: usize) -> Option<Range<usize>> {
    let window = &text[from..text.floor_char_boundary(from + LONGEST_VALUE)];
    let (line, below) = window.split_once('\n').unwrap_or((window, ""));
    let below = below.lines().find(|line| !line.trim().is_empty() && !line.trim().starts_with("```"));
    let below = below.filter(|below| line.trim_end().ends_with([':', '=', '|', '>']) && !below.trim().contains(' '));
    let words = line.split(is_gap).chain(below.into_iter().flat_map(|below| below.split(is_gap)));
    let words = words.filter(|word| word.contains(is_in_name) && !is_among("--body --value -b", word));
    for (distance, word) in words.take(REACH_WORDS).enumerate() {
        let name = word.split(['=', ':']).next().unwrap_or(word);
        if pieces(name).last().is_some_and(|last| is_among(ABOUT, last)) || word.contains("://") {
            return None;
        }
        let field = word.trim_end_matches('=').rfind('=').map_or(0, |at| at + 1);
        let value = word[field..].trim_matches(['.', ':']);
        // Of a name, a path or an id such as `req_…`, only a part is random.
        let is_part = value.split(['/', '.', '_', '-', ':']).any(|part| part.len() >= 7 && is_id(part))
            || value.split_once('_').is_some_and(|(kind, _)| is_among("req msg toolu call run job cus acct org", kind));
        // A hash looks like a secret, so it counts as one only with nothing but a space after the label.
        let is_next = distance == 0 && line.starts_with(' ') && field == 0;
        let is_secret = if is_id(value) { is_next && is_token(value) } else { is_random(value) && !is_part };
        if (is_secret || (is_next && is_long_run(value))) && !is_placeholder(value) {
            let start = value.as_ptr().addr() - text.as_ptr().addr();
            return Some(start..start + value.len());
        }
        if word.ends_with('.') {
            return None;
        }
    }
    None
}
