//! A pin as people type it. It is read more loosely than other frontmatter, since keeping a note that was not meant to
//! be pinned is the safe mistake.

/// No frontmatter is longer, and one that never closes should not cost a reading of the whole note.
const MOST_LINES: usize = 200;

pub fn is_in(text: &str) -> bool {
    let is_fence = |line: &str| line == "+++" || (line.len() >= 3 && line.bytes().all(|byte| byte == b'-'));
    let is_above = |line: &&str| line.is_empty() || line.starts_with('#') || line.starts_with("<!--");
    let mut lines = text.lines().take(MOST_LINES).map(str::trim).skip_while(is_above).peekable();
    if lines.next_if(|line| is_fence(line)).is_some() {
        lines.take_while(|line| !is_fence(line)).any(|line| pins(line, true))
    } else {
        lines.take_while(|line| !line.is_empty()).any(|line| pins(line, false))
    }
}

fn pins(line: &str, is_frontmatter: bool) -> bool {
    match line.strip_prefix("metadata").and_then(|rest| rest.split_once('{')) {
        Some((_, map)) => map.split(',').any(|field| is_pin(field, is_frontmatter)),
        None => is_pin(line, is_frontmatter),
    }
}

fn is_pin(field: &str, is_frontmatter: bool) -> bool {
    let Some((key, value)) = field.split_once([':', '=', '：']) else { return false };
    let key = key.trim_matches([' ', '\t', '"', '\'', '-']).trim_start_matches("metadata.");
    let is_one_of = |word: &str, words: &[&str]| words.iter().any(|known| word.eq_ignore_ascii_case(known));
    let is_pinned = is_one_of(key, &["pinned", "is_pinned", "isPinned"]);
    if !is_pinned && !key.eq_ignore_ascii_case("pin") {
        return false;
    }
    let word = value.split('#').next().and_then(|value| value.split_whitespace().next()).unwrap_or_default();
    let word = word.trim_matches(|c: char| c.is_ascii_punctuation() || "“”‘’".contains(c));
    let is_no = is_one_of(word, &["", "false", "no", "n", "off", "0", "null", "none", "never", "not", "nein", "non"]);
    // `pin` may hold a number or a version, and so may `Pinned:` in prose.
    is_one_of(word, &["true", "yes", "y", "on", "1"]) || (is_pinned && is_frontmatter && !is_no)
}
