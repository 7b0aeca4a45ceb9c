//! A note being rewritten, as lines that remember where they came from.

use std::sync::Arc;

use super::outcome::Run;
use crate::memory::{Encoding, Lines, Note};
use crate::text::markdown;

#[derive(Clone)]
pub struct Line {
    pub text: String,
    /// The note that it was written in, which its links are relative to, and its number there.
    pub from: Option<(Arc<Note>, usize)>,
    pub edited: bool,
    /// Code wrote its links for the new folder, so they are not retargeted.
    pub is_final: bool,
}

impl Line {
    pub fn copied(note: &Arc<Note>, lines: Lines) -> impl Iterator<Item = Self> {
        lines.map(|number| Self {
            text: note.line(number).to_owned(),
            from: Some((note.clone(), number)),
            edited: false,
            is_final: false,
        })
    }

    pub fn written(text: &str) -> impl Iterator<Item = Self> {
        text.split('\n').map(|line| Self {
            text: line.trim_end_matches('\r').to_owned(),
            from: None,
            edited: false,
            is_final: false,
        })
    }

    pub fn linking(text: String) -> Self {
        Self { text, from: None, edited: false, is_final: true }
    }

    /// New lines that hold text of `note`, and so its links.
    pub fn derived(text: &str, note: &Arc<Note>) -> Vec<Self> {
        Self::written(text).map(|line| Self { from: Some((note.clone(), 0)), edited: true, ..line }).collect()
    }

    pub fn source(&self) -> Option<&str> {
        self.from.as_ref().map(|(note, _)| note.path.as_str())
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

pub fn join(lines: &[Line]) -> String {
    lines.iter().flat_map(|line| [line.text.as_str(), "\n"]).collect()
}

/// Leaves one blank line where removing the lines at `at` left two.
pub fn close_gap(lines: &mut Vec<Line>, at: usize) {
    if at > 0 && lines[at - 1].is_blank() && lines.get(at).is_none_or(Line::is_blank) {
        lines.remove(at - 1);
    }
}

/// The line that closes a code fence or comment left open at the end of `text`, which would swallow whatever came next.
pub fn closing_fence(text: &str) -> Option<String> {
    ["```", "~~~", "<"].iter().any(|mark| text.contains(mark)).then(|| markdown::block_starts(text).1).flatten()
}

#[derive(Clone)]
pub struct Draft {
    pub path: String,
    pub encoding: Encoding,
    pub front: Vec<Line>,
    pub body: Vec<Line>,
    /// The notes of the old folder that it is made from, which give it its mode and its age.
    pub sources: Vec<String>,
    /// Whether it is built anew from blocks, as the target of a merge or a reshape is.
    pub is_rebuilt: bool,
}

impl Draft {
    pub fn new(path: String, encoding: Encoding, front: Vec<Line>) -> Self {
        Self { path, encoding, front, body: Vec::new(), sources: Vec::new(), is_rebuilt: false }
    }

    pub fn of(note: &Arc<Note>) -> Self {
        let (front, body) =
            (Line::copied(note, 1..=note.front.lines).collect(), Line::copied(note, note.body_lines()).collect());
        Self { body, sources: vec![note.path.clone()], ..Self::new(note.path.clone(), note.encoding.clone(), front) }
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.front.iter().chain(&self.body)
    }

    pub fn text(&self) -> String {
        join(&self.front) + &join(&self.body)
    }

    pub fn note(&self) -> Note {
        Note::new(&self.path, self.text(), self.encoding.clone())
    }

    pub fn append(&mut self, paragraph: Vec<Line>) {
        self.body.truncate(self.body.iter().rposition(|line| !line.is_blank()).map_or(0, |last| last + 1));
        self.body.extend(closing_fence(&join(&self.body)).iter().flat_map(|fence| Line::written(fence)));
        self.body.extend(Line::written("").chain(paragraph));
    }

    pub fn remove_lines(&mut self, is_unwanted: impl Fn(&Line) -> bool) {
        while let Some(at) = self.body.iter().position(&is_unwanted) {
            self.body.remove(at);
            close_gap(&mut self.body, at);
        }
    }

    pub fn runs(&self) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for line in &self.body {
            match runs.last_mut() {
                Some(run) if line.is_blank() || run.source.as_deref() == line.source() => {
                    run.text += &format!("\n{}", line.text)
                }
                None if line.is_blank() => {}
                _ => runs.push(Run {
                    note: self.path.clone(),
                    source: line.source().map(str::to_owned),
                    text: line.text.clone(),
                }),
            }
        }
        runs
    }
}
