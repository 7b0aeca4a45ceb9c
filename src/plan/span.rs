//! `path`, `path:line` or `path:first-last`.

use crate::memory::Lines;

#[derive(Debug, PartialEq)]
pub struct Span<'a> {
    pub path: &'a str,
    /// `None` for the whole body.
    pub lines: Option<Lines>,
}

impl<'a> Span<'a> {
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim();
        let with_lines = text.rsplit_once(':').and_then(|(path, lines)| {
            let lines = lines.trim_matches([' ', '[', ']']);
            let (first, last) = lines.split_once(['-', '–']).unwrap_or((lines, lines));
            Some(Self { path, lines: Some(first.trim().parse().ok()?..=last.trim().parse().ok()?) })
        });
        with_lines.unwrap_or(Self { path: text, lines: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colon_in_a_name_is_not_a_line() {
        assert_eq!(Span::parse("a.md:7-9"), Span { path: "a.md", lines: Some(7..=9) });
        assert_eq!(Span::parse("10:30 call.md"), Span { path: "10:30 call.md", lines: None });
    }
}
