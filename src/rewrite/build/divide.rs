//! Where to divide a note that is too long for recall. It is only ever divided at a heading, which names the new part.

use std::cmp::Reverse;

use crate::memory::recall;
use crate::memory::stamp::is_stamp;
use crate::rewrite::draft::{Draft, Line, join};
use crate::text::markdown::{heading, heading_lines};

/// For the lines of links that end a note.
const LINKS: usize = 200;
/// For the longer frontmatter of a part.
const FRONT: usize = 200;

/// Sections that are to be a note of their own.
pub struct Surplus {
    /// Where in the old body they start.
    pub start: usize,
    pub headings: Vec<String>,
    pub body: Vec<Line>,
}

/// In order. Empty if `draft` fits, or has no heading to divide it at.
pub fn surplus(draft: &Draft) -> Vec<Surplus> {
    let body = &draft.body;
    let room = recall::BYTES.saturating_sub(join(&draft.front).len() + LINKS);
    let mut offsets = vec![0];
    for line in body {
        offsets.push(offsets[offsets.len() - 1] + line.text.len() + 1);
    }
    let size = |start: usize, end: usize| offsets[end] - offsets[start];
    let fits = |start: usize, end: usize, room: usize| {
        size(start, end) <= room && end - start + draft.front.len() < recall::LINES
    };
    if fits(0, body.len(), room + LINKS / 2) {
        return Vec::new();
    }
    let headings = heading_lines(&join(body));
    // A heading stays with the subheading right under it, so that no part ends in one.
    let has_text_above = |at: &usize| {
        body[..*at].iter().rfind(|line| !line.is_blank()).is_some_and(|line| heading(&line.text).is_none())
    };
    let cuts: Vec<(usize, usize)> = headings.iter().copied().filter(|(at, _)| has_text_above(at)).collect();
    let (mut starts, mut start, mut left) = (vec![0], 0, room);
    while !fits(start, body.len(), left) {
        let later = &cuts[cuts.partition_point(|(at, _)| *at <= start)..];
        // The outermost heading that leaves a part which fits and is not tiny, and of those the last.
        let fitting = later.iter().take_while(|(at, _)| fits(start, *at, left));
        let best = fitting.max_by_key(|(at, level)| (size(start, *at) * 3 > left, Reverse(*level), *at));
        let Some((cut, _)) = best.or(later.first()) else { break };
        (start, left) = (*cut, room.saturating_sub(FRONT));
        starts.push(start);
    }
    let ends = starts.iter().skip(2).copied().chain([body.len()]);
    starts.iter().skip(1).zip(ends).map(|(start, end)| section(body, &headings, *start, end)).collect()
}

/// The lines from `start` to `end`, under the headings and the stamp that hold for them.
fn section(body: &[Line], headings: &[(usize, usize)], start: usize, end: usize) -> Surplus {
    let own: Vec<(usize, usize)> = headings.iter().copied().filter(|(at, _)| (start..end).contains(at)).collect();
    let (mut lines, mut level) = (Vec::new(), own[0].1);
    for (at, above) in headings.iter().rev().filter(|(at, _)| *at < start) {
        if *above < level {
            level = *above;
            lines.splice(0..0, [Line::layout(""), body[*at].clone()]);
        }
    }
    lines.extend([Line::layout(""), body[start].clone()]);
    let has_stamp = body[start + 1..end].iter().find(|line| !line.is_blank()).is_some_and(|line| is_stamp(&line.text));
    let stamp = body[..start].iter().rfind(|line| is_stamp(&line.text)).filter(|_| !has_stamp);
    lines.extend(stamp.into_iter().flat_map(|stamp| [Line::layout(""), stamp.clone()]));
    lines.extend_from_slice(&body[start + 1..end]);
    let named = own.iter().filter(|(_, level)| *level <= own[0].1).filter_map(|(at, _)| heading(&body[*at].text));
    Surplus { start, headings: named.map(|(_, words)| words.to_owned()).collect(), body: lines }
}
