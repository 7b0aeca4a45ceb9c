//! A value as the items of a list, in either of YAML's forms.

use super::{Field, unquote};

impl Field {
    /// The items of a list, or the one value of a scalar. `None` for a map, or a list of maps or lists.
    pub fn items(&self) -> Option<Vec<String>> {
        let raw = self.raw.trim();
        let is_block =
            self.raw.split_once('\n').is_some_and(|(head, _)| head.trim().is_empty() || head.trim().starts_with("# "));
        let items = match raw.strip_prefix('[').filter(|_| !raw.starts_with("[[")).and_then(in_brackets) {
            Some(items) => items,
            None if is_block => under_dashes(raw)?,
            None => return (!raw.starts_with('{')).then(|| vec![self.value.clone()]),
        };
        let items: Vec<&str> = items.iter().map(|item| item.trim()).filter(|item| !item.is_empty()).collect();
        (!items.iter().any(|item| is_nested(item))).then(|| items.into_iter().map(unquote).collect())
    }
}

fn is_nested(item: &str) -> bool {
    // `[[note]]` and `[title](note.md)` are links.
    let is_list = item.starts_with('[') && item.ends_with(']') && !item.starts_with("[[");
    let is_map = !item.starts_with(['"', '\'', '[']) && (item.contains(": ") || item.contains(":\n"));
    is_list || is_map || item.starts_with('{') || item.starts_with("- ")
}

/// The items of `a, 'b, c']` as written. `None` if the list does not close, or text follows it.
fn in_brackets(text: &str) -> Option<Vec<String>> {
    let (mut items, mut item, mut depth) = (Vec::new(), String::new(), 0usize);
    let mut rest = text;
    loop {
        let c = rest.chars().next()?;
        let mut length = c.len_utf8();
        match c {
            '"' | '\'' if item.trim().is_empty() => {
                length = quoted_length(rest, c).unwrap_or(length);
                item.push_str(&rest[..length]);
            }
            '#' if rest.starts_with("# ") && item.ends_with(char::is_whitespace) => length = rest.find('\n')?,
            ',' if depth == 0 => items.push(std::mem::take(&mut item)),
            ']' if depth == 0 => {
                items.push(item);
                let after = rest[1..].trim();
                return (after.is_empty() || after.starts_with('#')).then_some(items);
            }
            _ => {
                depth = (depth + usize::from("[{".contains(c))).saturating_sub(usize::from("]}".contains(c)));
                item.push(c);
            }
        }
        rest = &rest[length..];
    }
}

/// In bytes, of the quoted string that `text` starts with.
fn quoted_length(text: &str, mark: char) -> Option<usize> {
    let mut chars = text.char_indices().skip(1).peekable();
    while let Some((at, c)) = chars.next() {
        let is_escape =
            if mark == '"' { c == '\\' } else { c == mark && chars.peek().is_some_and(|next| next.1 == mark) };
        if is_escape {
            chars.next();
        } else if c == mark {
            return Some(at + 1);
        }
    }
    None
}

/// An item may go on over several lines.
fn under_dashes(text: &str) -> Option<Vec<String>> {
    let mut items: Vec<String> = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix("- ") {
            Some(item) => items.push(item.to_owned()),
            None => items.last_mut()?.extend(["\n", line]),
        }
    }
    Some(items)
}
