//! `--print-prompt --part`: a prompt in pieces, for an agent whose tools cut long output.

use anyhow::{Context, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::text::count;

/// Claude Code shows 30,000 characters of a command's output, and the last line needs some of them.
const PART_BYTES: usize = 28_000;

#[derive(Serialize)]
pub struct Part<'a> {
    part: usize,
    parts: usize,
    /// Each part is printed by a run of its own, so this shows whether the notes changed in between.
    prompt_id: String,
    text: &'a str,
}

/// Pieces end with a line, unless one line is longer than a piece.
fn split(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > PART_BYTES {
        let most = text.floor_char_boundary(PART_BYTES);
        let (piece, rest) = text.split_at(text[..most].rfind('\n').map_or(most, |at| at + 1));
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}

impl<'a> Part<'a> {
    /// `part` counts from 1.
    pub fn of(prompt: &'a str, part: usize) -> Result<Self> {
        let pieces = split(prompt);
        let parts = pieces.len();
        let text = part.checked_sub(1).and_then(|at| pieces.get(at)).with_context(|| {
            format!("there is no part {part}: the prompt has {}\nPass --part {parts} or less.", count(parts, "part"))
        })?;
        let prompt_id = Sha256::digest(prompt)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { part, parts, prompt_id, text })
    }
}

impl std::fmt::Display for Part<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { part, parts, prompt_id, text } = self;
        let goes_on = if part < parts && !text.ends_with('\n') { "; its last line goes on in the next" } else { "" };
        let text = text.strip_suffix('\n').unwrap_or(text);
        writeln!(f, "{text}\n[End of part {part} of {parts} of prompt {prompt_id}{goes_on}]")
    }
}
