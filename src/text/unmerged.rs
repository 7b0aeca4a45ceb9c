//! The conflict markers that git leaves in a file.

use std::ops::RangeInclusive;

use super::markdown;

/// The lines from each `<<<<<<<` to its `>>>>>>>`, counted from 1. Markers that open in a code fence are an example.
pub fn ranges(text: &str) -> Vec<RangeInclusive<usize>> {
    if !text.contains("<<<<<<<") {
        return Vec::new();
    }
    let is_marker = |line: &str, sign: char| {
        let rest = line.trim_start_matches(sign);
        line.len() - rest.len() >= 7 && rest.chars().next().is_none_or(char::is_whitespace)
    };
    let code = markdown::code(text);
    let (mut found, mut open, mut offset) = (Vec::new(), None, 0);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        if is_marker(line, '<') && !markdown::code_at(&code, offset).is_some_and(|code| code.fenced) {
            open = open.or(Some(number));
        } else if is_marker(line, '>') {
            found.extend(open.take().map(|first| first..=number));
        }
        offset += line.len();
    }
    found
}
