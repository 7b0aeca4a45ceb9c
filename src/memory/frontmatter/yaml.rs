//! Where YAML, and so Claude Code, would not read frontmatter as it is written, and how to write it so that it does.

use super::{Field, Frontmatter, quote};
use crate::memory::Lines;
use crate::text::squash;

/// Claude Code does not read frontmatter that closes after this line.
const LAST_LINE: usize = 30;

impl Field {
    /// What a YAML parser would do to this value, if it would not read it as written.
    pub fn yaml_problem(&self) -> Option<&'static str> {
        let (first, whole) = (self.raw.lines().next()?.trim(), squash(&self.raw));
        let reserved = "starts with a character that YAML reserves";
        match first.chars().next()? {
            mark @ ('"' | '\'') => match after_quoted(&whole, mark) {
                Some(rest) if is_comment_or_nothing(rest) => None,
                _ => Some("has a stray quote or backslash, so it is not valid YAML"),
            },
            '[' | '{' => (!after_brackets(&whole).is_some_and(is_comment_or_nothing)).then_some(reserved),
            '|' | '>' => {
                let rest = first[1..].trim_start_matches(|c: char| c.is_ascii_digit() || "+-".contains(c));
                (!is_comment_or_nothing(rest)).then_some(reserved)
            }
            '`' | '@' | '*' | '%' | ',' | ']' | '}' => Some(reserved),
            '&' | '!' | '#' if self.is_prose() => Some(reserved),
            // An anchor, a tag, or a comment above a nested value.
            '&' | '!' | '#' if first != whole => None,
            '-' | '?' if first[1..].starts_with(' ') => Some(reserved),
            _ => self.plain_problem(&whole),
        }
    }

    fn plain_problem(&self, whole: &str) -> Option<&'static str> {
        // In a setting, what follows ` # ` is meant as a comment.
        let value = whole.split(" # ").next().filter(|_| !self.is_prose()).unwrap_or(whole);
        let is_outdented = |line: &str| !line.trim().is_empty() && line.len() - line.trim_start().len() <= self.indent;
        if value.starts_with("# ") {
            None
        } else if value.contains(": ") || value.ends_with(':') {
            Some("holds an unquoted `: `, so it is not valid YAML")
        } else if value.contains(" #") || value.starts_with('#') {
            Some("holds an unquoted ` #`, where YAML cuts it short")
        } else {
            self.raw.lines().skip(1).any(is_outdented).then_some("goes on in a line that is not indented")
        }
    }

    fn is_prose(&self) -> bool {
        matches!(self.key.as_str(), "name" | "description" | "title" | "summary")
    }

    /// Its value for one line, if it has several and that changes nothing.
    fn folded(&self) -> Option<String> {
        let is_block = self.raw.lines().next()?.trim().is_empty();
        let is_plain = |item: &String| !item.contains(':') && !item.starts_with(['[', '{', '-', '&', '*']);
        match self.items().filter(|_| self.raw.contains('\n'))? {
            items if is_block => {
                let list = || items.iter().map(|item| quote(item)).collect::<Vec<_>>().join(", ");
                (items.iter().all(is_plain) && !self.raw.contains(" #")).then(|| format!("[{}]", list()))
            }
            _ => self.is_prose().then(|| quote(&self.value)),
        }
    }
}

fn is_comment_or_nothing(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(" # ")
}

/// What follows the quoted string that `text` starts with. `None` if it does not close, or has an unknown escape.
fn after_quoted(text: &str, mark: char) -> Option<&str> {
    let mut rest = &text[1..];
    loop {
        let at = rest.find(|c| c == mark || (c == '\\' && mark == '"'))?;
        let (is_escape, after) = (rest[at..].starts_with('\\'), &rest[at + 1..]);
        rest = match after.chars().next() {
            Some('\'') if mark == '\'' => &after[1..],
            _ if !is_escape => return Some(after),
            Some(c) if "0abtnvfre \"/\\N_LP".contains(c) => &after[1..],
            c => {
                let (_, digits) = [('x', 2), ('u', 4), ('U', 8)].into_iter().find(|(letter, _)| c == Some(*letter))?;
                let (code, rest) = after[1..].split_at_checked(digits)?;
                code.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(rest)?
            }
        };
    }
}

/// What follows the list or map that `text` starts with.
fn after_brackets(text: &str) -> Option<&str> {
    let (mut rest, mut depth, mut opens_item) = (text, 0, true);
    loop {
        let c = rest.chars().next()?;
        rest = if opens_item && matches!(c, '"' | '\'') { after_quoted(rest, c)? } else { &rest[c.len_utf8()..] };
        opens_item = "[{,:".contains(c) || (opens_item && c == ' ');
        depth += i32::from("[{".contains(c)) - i32::from("]}".contains(c));
        if depth == 0 {
            return Some(rest);
        }
    }
}

impl Frontmatter {
    /// The lines to replace, in order, and what to put there. Every value stays as memdream reads it.
    pub fn repairs(&self) -> Vec<(Lines, String)> {
        let foldable = self.fields.iter().filter(|field| field.folded().is_some());
        let saved: usize = foldable.map(|field| field.lines.end() - field.lines.start()).sum();
        let should_fold = self.lines > LAST_LINE && self.lines - saved <= LAST_LINE;
        let repair = |(at, field): (usize, &Field)| {
            let quoted = field.yaml_problem().map(|_| quote(&field.value));
            let value = quoted.or_else(|| field.folded().filter(|_| should_fold)).map(|value| format!(" {value}"));
            let key = self.free_key(at);
            let (margin, raw) = (" ".repeat(field.indent), value.as_ref().unwrap_or(&field.raw));
            (value.is_some() || key != field.key)
                .then(|| (field.lines.clone(), format!("{margin}{}:{raw}", quote(&key))))
        };
        self.fields.iter().enumerate().filter_map(repair).collect()
    }

    /// YAML allows a key once, so a later one gets a number.
    fn free_key(&self, at: usize) -> String {
        let field = &self.fields[at];
        let earlier = self.fields[..at].iter().filter(|other| (&other.key, other.indent) == (&field.key, field.indent));
        let mut free = (2..).map(|number| format!("{}_{number}", field.key)).filter(|key| self.field(key).is_none());
        earlier.count().checked_sub(1).and_then(|skipped| free.nth(skipped)).unwrap_or_else(|| field.key.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired(fields: &str) -> Vec<String> {
        Frontmatter::parse(&format!("---\n{fields}\n---\n")).repairs().into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn a_value_that_yaml_would_misread_is_quoted_whole() {
        for (written, value) in [
            ("rule: never on Friday", "rule: never on Friday"),
            ("see PR #762", "see PR #762"),
            ("`make` first", "`make` first"),
            ("[WIP] the plan", "[WIP] the plan"),
            ("> 3 retries", "> 3 retries"),
            (r#""fast" is not "safe""#, r#""fast" is not "safe""#),
            (r#""she said "no" twice""#, r#"she said "no" twice"#),
            ("'it's late'", "it's late"),
            (r#""in C:\Users\kim""#, r"in C:\Users\kim"),
            ("one line\n  and then: another", "one line and then: another"),
            ("one line\nand another", "one line and another"),
        ] {
            let line = format!("description: {}", serde_json::Value::from(value));
            assert_eq!(repaired(&format!("description: {written}")), [line.as_str()]);
            assert_eq!(repaired(&line), [""; 0]);
        }
    }

    #[test]
    fn valid_yaml_is_left_alone() {
        let fields = "a: true # why: kept\nb: \"x\" # note\nc: [x, \"y]\", it's]\nd: >-\n  x: y\ne:\n  f: g\nh: 'it''s'\n\
            i: -1\nj: https://a.example/#x\nk: \"\\u00e9\\n\"\nl: # later\ntype: x\nmetadata:\n  type: y";
        assert_eq!(repaired(fields), [""; 0]);
    }

    #[test]
    fn a_second_key_gets_a_number_and_long_lists_are_folded_to_be_read() {
        assert_eq!(repaired("owner: kim\nowner: lee\nowner_2: max"), ["owner_3: lee"]);
        assert_eq!(repaired(&format!("tags:{}", "\n  - a".repeat(27))), [""; 0]);
        assert_eq!(repaired(&format!("tags:{}", "\n  - a".repeat(28))), [format!("tags: [{}]", ["a"; 28].join(", "))]);
    }
}
