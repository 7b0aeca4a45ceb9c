//! Blocks that another tool maintains between a begin and an end marker, such as `<!-- BEGIN tasks -->`.

use std::ops::RangeInclusive;

use super::{fold, markdown, unmerged};

const BEGINS: [&str; 11] =
    ["begin", "start", "beginn", "anfang", "début", "inicio", "início", "inizio", "начало", "開始", "开始"];
const ENDS: [&str; 10] = ["end", "stop", "ende", "fin", "fim", "fine", "конец", "終了", "结束", "結束"];

struct Marker {
    /// `None` for a bare name, such as `<!-- toc -->`, which only an end of that name makes a marker.
    begins: Option<bool>,
    name: Vec<String>,
}

/// The lines of each block, counted from 1, with its markers. They are in order, and none lies in another.
/// A marker with no partner, or in a code fence, makes no block. A conflict that git left is a block too.
pub fn ranges(text: &str) -> Vec<RangeInclusive<usize>> {
    let mut all = [between_comments(text), unmerged::ranges(text)].concat();
    all.sort_by_key(|lines| *lines.start());
    all.dedup_by(|next, last| {
        let overlaps = next.start() <= last.end();
        if overlaps {
            *last = *last.start()..=*last.end().max(next.end());
        }
        overlaps
    });
    all
}

fn between_comments(text: &str) -> Vec<RangeInclusive<usize>> {
    if !["<!--", "%%", "[//]"].iter().any(|comment| text.contains(comment)) {
        return Vec::new();
    }
    let code = markdown::code(text);
    let (mut open, mut found) = (Vec::<(usize, Marker)>::new(), Vec::<RangeInclusive<usize>>::new());
    let mut offset = 0;
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let is_code = markdown::code_at(&code, offset + line.len() - line.trim_start().len()).is_some();
        offset += line.len();
        let Some(marker) = comment(line).filter(|_| !is_code).map(Marker::of) else { continue };
        if marker.begins != Some(false) {
            open.push((number, marker));
        } else if let Some(at) = marker.partner(&open) {
            let first = open[at].0;
            open.truncate(at);
            found.truncate(found.partition_point(|inner| *inner.start() < first));
            found.push(first..=number);
        }
    }
    found
}

/// What a line says if it is one comment, in HTML's, Obsidian's or plain Markdown's way.
fn comment(line: &str) -> Option<&str> {
    let line = line.trim();
    let within = |(start, end): (&str, &str)| line.strip_prefix(start)?.strip_suffix(end).filter(|s| !s.contains(end));
    within(("<!--", "-->")).or_else(|| within(("%%", "%%"))).or_else(|| line.strip_prefix("[//]:"))
}

impl Marker {
    fn of(comment: &str) -> Self {
        let words = fold(&split_camel_case(comment)).replace("tocstop", "toc stop");
        let mut name: Vec<String> =
            words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(Into::into).collect();
        if comment.trim_start().starts_with('/') {
            return Self { begins: Some(false), name };
        }
        let side = name.iter().position(|word| BEGINS.contains(&word.as_str()) || ENDS.contains(&word.as_str()));
        Self { begins: side.map(|at| BEGINS.contains(&name.remove(at).as_str())), name }
    }

    /// Which of the `open` markers this one ends: the nearest of its name, or else the nearest that says it begins.
    fn partner(&self, open: &[(usize, Self)]) -> Option<usize> {
        /// Tools do not nest deeper, and a text full of comments stays quick.
        const REACH: usize = 256;
        let nearest = || open.iter().map(|(_, marker)| marker).enumerate().rev().take(REACH);
        let is_named = |other: &Self| !self.name.is_empty() && self.name.iter().all(|word| other.name.contains(word));
        let begins = |other: &Self| other.begins.is_some();
        let found = nearest().find(|(_, other)| is_named(other) && begins(other));
        let found = found.or_else(|| nearest().find(|(_, other)| is_named(other)));
        found.or_else(|| nearest().find(|(_, other)| begins(other))).map(|(at, _)| at)
    }
}

fn split_camel_case(text: &str) -> String {
    let mut split = String::new();
    for c in text.chars() {
        if c.is_uppercase() && split.ends_with(char::is_lowercase) {
            split.push(' ');
        }
        split.push(c);
    }
    split
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_pair_up_in_the_spellings_that_tools_use() {
        for (begin, end) in [
            ("<!-- BEGIN GENERATED: jobs -->", "<!-- END GENERATED: jobs -->"),
            ("<!-- board:start (do not edit) -->", "<!-- board:end -->"),
            ("<!--START_SECTION:feed-->", "<!--END_SECTION:feed-->"),
            ("<!-- jobs -->", "<!-- /jobs -->"),
            ("<!-- toc -->", "<!-- tocstop -->"),
            ("%% Begin Waypoint %%", "%% End Waypoint %%"),
            ("[//]: # (jobsStart)", "[//]: # (jobsEnd)"),
        ] {
            assert_eq!(ranges(&format!("a\n{begin}\n<!-- a remark -->\n{end}\nb\n")), [2..=4], "{begin}");
        }
    }

    #[test]
    fn a_lone_or_quoted_marker_makes_no_block_and_an_inner_block_is_part_of_the_outer() {
        assert!(ranges("<!-- a remark -->\nx\n<!-- end -->\n<!-- begin a -->\n").is_empty());
        assert!(ranges("```\n<!-- begin a -->\n<!-- end a -->\n```\n").is_empty());
        assert_eq!(ranges("<!-- begin a -->\n<!-- begin b -->\n<!-- end b -->\n<!-- end a -->\n"), [1..=4]);
    }
}
