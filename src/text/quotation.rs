//! Finds a quotation in the text that it claims to be from.

use std::ops::Range;

use unicode_normalization::char::decompose_canonical;

/// Where `old` stands in `text`: exactly, else with white space, quote marks and Unicode form folded.
pub fn matches(text: &str, old: &str) -> Vec<Range<usize>> {
    if old.trim().is_empty() {
        return Vec::new();
    }
    let exact = occurrences(text, old);
    if !exact.is_empty() {
        return exact;
    }
    let ((folded, origins), (old, _)) = (folded(text), folded(old.trim()));
    let end_of = |at: usize| text.ceil_char_boundary(origins[at - 1] + 1);
    occurrences(&folded, &old).into_iter().map(|found| origins[found.start]..end_of(found.end)).collect()
}

/// Overlapping ones too, since `aa` is ambiguous in `aaa`; but a handful is as ambiguous as a million.
fn occurrences(text: &str, part: &str) -> Vec<Range<usize>> {
    let next = |from: usize| text[from..].find(part).map(|at| from + at);
    let starts = std::iter::successors(next(0), |at| next(text.ceil_char_boundary(at + 1)));
    starts.take(64).map(|at| at..at + part.len()).collect()
}

/// The folded text, and for each of its bytes the offset in `text` that it came from.
fn folded(text: &str) -> (String, Vec<usize>) {
    let (mut folded, mut origins) = (String::new(), Vec::new());
    for (at, c) in text.char_indices() {
        match c {
            _ if c.is_whitespace() && folded.ends_with(' ') => {}
            _ if c.is_whitespace() => folded.push(' '),
            '"' | '‘' | '’' | '“' | '”' | '„' | '«' | '»' => folded.push('\''),
            _ => decompose_canonical(c, |part| folded.push(part)),
        }
        origins.resize(folded.len(), at);
    }
    (folded, origins)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_text_matches_across_wrapping_and_quote_marks() {
        let text = "She said “go\n  now” twice.";
        assert_eq!(&text[matches(text, "\"go now\"")[0].clone()], "“go\n  now”");
        assert_eq!(matches("aaa", "aa").len(), 2);
    }
}
