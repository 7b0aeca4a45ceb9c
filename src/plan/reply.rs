//! Finds the JSON in a reply or a pasted file, among prose and code fences.

use anyhow::{Result, anyhow, bail};
use serde_json::{Deserializer, Value};

/// The one JSON object that `text` is or holds.
pub fn json_object(text: &str) -> Result<Value> {
    match <[Value; 1]>::try_from(json_values(text)?) {
        Ok([tree]) if tree.is_object() => Ok(tree),
        _ => bail!("it is not one JSON object"),
    }
}

/// The different objects and lists of objects that begin a line or, if none does, those within the prose. One that is
/// broken is an error, so that a part of it is never taken for the whole.
pub fn json_values(text: &str) -> Result<Vec<Value>> {
    let text = text.trim_start_matches('\u{feff}');
    let thought = text.trim_start().starts_with("<think>").then(|| text.find("</think>")).flatten();
    let begin = thought.map_or(0, |at| at + "</think>".len());
    let (mut standing, mut inline, mut broken_inline) = (Vec::new(), Vec::new(), None);
    let mut from = begin;
    while let Some(start) = text[from..].find(['{', '[']).map(|at| from + at) {
        from = start + 1;
        let (is_list, inside) = (text[start..].starts_with('['), text[from..].trim_start());
        let stands = begins_line(&text[begin..start]);
        if if is_list { !inside.starts_with('{') } else { !stands && !inside.starts_with('"') } {
            continue;
        }
        let mut stream = Deserializer::from_str(&text[start..]).into_iter::<Value>();
        match stream.next() {
            Some(Ok(value)) if !goes_on(&text[start + stream.byte_offset()..]) => {
                from = start + stream.byte_offset();
                if stands { &mut standing } else { &mut inline }.push(value);
            }
            _ if stands => return Err(invalid(text, start)),
            // What follows on its own lines may be its inside.
            _ if text[from..].trim_start_matches([' ', '\r']).starts_with('\n') => return Err(invalid(text, start)),
            _ => broken_inline = broken_inline.or(Some(start)),
        }
    }
    let mut values = match (standing.is_empty(), broken_inline) {
        (true, Some(start)) => return Err(invalid(text, start)),
        (true, None) => inline,
        (false, _) => standing,
    };
    values.dedup();
    match values.is_empty() {
        true if serde_json::from_str::<Value>(&text[begin..]).is_ok() => bail!("it is not a JSON object"),
        true => Err(invalid(text, begin)),
        false => Ok(values),
    }
}

/// Only an indent, or an opening fence and its language, stands before it on its line.
fn begins_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    let is_fenced = before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).ends_with("```");
    before.is_empty() || before.ends_with(['\n', '\r']) || is_fenced
}

/// More JSON follows, so a bracket closed too early.
fn goes_on(after: &str) -> bool {
    let after = after.trim_start();
    after.starts_with(['}', ']'])
        || after.strip_prefix(',').is_some_and(|next| next.trim_start().starts_with(['"', '{']))
}

/// What is wrong with the JSON at `start`, with its line in the whole text.
fn invalid(text: &str, start: usize) -> anyhow::Error {
    let in_place = "\n".repeat(text[..start].matches('\n').count()) + &text[start..];
    match serde_json::from_str::<Value>(&in_place) {
        Err(problem) => anyhow!("it is not valid JSON ({problem})"),
        Ok(_) => anyhow!("it is not a JSON object"),
    }
}
