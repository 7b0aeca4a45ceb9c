//! `add`: more text for a note, or a new note. It takes nothing from anywhere.

use std::sync::Arc;

use super::header::{self, Description};
use super::{Builder, is_empty, nothing_left, text};
use crate::memory::signpost::{self, HISTORY, SEE_ALSO};
use crate::memory::{Note, path};
use crate::plan::{Add, Mark, Part};
use crate::rewrite::changeset::Proposal;
use crate::rewrite::context::needs_consent;
use crate::rewrite::draft::{Draft, Line, Origin, join};
use crate::rewrite::invention::Vetter;
use crate::rewrite::outcome::{Change, Quote, Speaker};
use crate::rewrite::reasons::{NoEvidence, Reason, Refusal, Withheld};
use crate::text::markdown::{heading, heading_lines};

impl Builder<'_> {
    /// The proposal, and why it needs the user's word if it does.
    pub fn add(&self, add: &Add) -> Result<(Proposal, Option<Withheld>), Refusal> {
        let (old, mut changes) = (self.receiver(add)?, Vec::new());
        let paths = old.iter().flat_map(|draft| &draft.sources);
        let sources: Vec<Arc<Note>> = paths.filter_map(|path| self.context.before.file(path)).cloned().collect();
        let mut vetter = Vetter::new(self.context, &sources, self.cited.clone());
        let is_new = old.is_none();
        let mut draft = old.map_or_else(|| self.found(add, &mut vetter, &mut changes), Ok)?;
        let mut paragraphs = Vec::new();
        for part in &add.body {
            let evidence = [&part.evidence[..], &add.evidence].concat();
            if part.has_text() && !part.mark.has_consent() {
                self.context.evidence(&evidence)?;
            }
            let part = Part { evidence, ..part.clone() };
            let written = text::write(self.context, &part, &draft.path, &sources, &mut vetter, &mut changes)?;
            paragraphs.extend(written.map(|text| Line::all(text.trim_matches('\n'), Origin::New)));
            if !part.keep.is_empty() {
                paragraphs.push(self.copy(&part.keep, &mut changes)?);
            }
        }
        if paragraphs.is_empty() || is_empty(&changes) {
            return Err(nothing_left(&changes));
        }
        let withheld = needs_consent(&draft.note(), &self.cited).filter(|_| !is_new);
        insert(&mut draft, paragraphs);
        Ok((Proposal { drafts: vec![draft], changes, ..Proposal::default() }, withheld))
    }

    /// The note as the other operations have left it. `None` if there is none yet.
    fn receiver(&self, add: &Add) -> Result<Option<Draft>, Refusal> {
        let written = path::trimmed(&add.note);
        let old = self.context.file(written).map_or(written, |note| &note.path);
        if self.context.is_index(old) {
            return Err(Refusal::ChangesIndex);
        }
        let path = self.set.destination(old);
        match self.set.drafts.get(path) {
            Some(draft) => Ok(Some(draft.clone())),
            None if self.context.before.file(path).is_some() => {
                let note = self.paths.changeable(path)?;
                if note.is_retired() { Err(Refusal::Retired(note.path.clone())) } else { Ok(Some(Draft::of(&note))) }
            }
            None if add.description.is_empty() || path != old || self.context.is_planned(path) => {
                Err(Refusal::NoNote(written.into()))
            }
            None => Ok(None),
        }
    }

    /// A new note with no body. What counts as the user's word must come from the user.
    fn found(&self, add: &Add, vetter: &mut Vetter, changes: &mut Vec<Change>) -> Result<Draft, Refusal> {
        let path = self.paths.target(&add.note, &[])?;
        let planned = vetter.label("new description", &path, &add.description, Mark::default(), changes);
        let text = planned.unwrap_or_else(|| path::stem(&path).replace(['-', '_'], " "));
        changes.push(Change::new(Reason::FirstDescription(path.clone())).to(&text));
        let front = header::build(self.context, &[], &path, &add.kind, Description { text, origin: Origin::New }, &[]);
        let encoding = self.context.before.files().next().map(|note| note.encoding.for_index()).unwrap_or_default();
        let draft = Draft::new(path, encoding, front);
        let is_the_users = |quote: &Quote| {
            let is_their_note = self.context.before.notes.get(quote.source()).is_some_and(|note| note.is_personal());
            is_their_note || quote.speaker == Some(Speaker::User)
        };
        if draft.note().is_personal() && !self.cited.iter().any(is_the_users) {
            return Err(Refusal::Unfounded(draft.path));
        }
        Ok(draft)
    }

    /// The blocks that `span` touches, with the corrections of other operations.
    fn copy(&self, span: &str, changes: &mut Vec<Change>) -> Result<Vec<Line>, Refusal> {
        self.context.cited(span)?;
        let (note, lines) = self.context.span(span)?;
        let blocks = note.blocks().get(note.blocks_in(&lines)).unwrap_or_default();
        let (first, last) = blocks.first().zip(blocks.last()).ok_or_else(|| NoEvidence::Blank(span.into()))?;
        let whole = *first.start()..=*last.end();
        let is_copied = |line: &Line| line.is_from(&note.path, &whole);
        let home = self
            .set
            .drafts
            .values()
            .find(|draft| draft.sources.contains(&note.path) && draft.body.iter().any(is_copied));
        let text = match home.map(|draft| &draft.body) {
            Some(body) => {
                let (start, end) = (body.iter().position(is_copied), body.iter().rposition(is_copied));
                let run = &body[start.unwrap_or(0)..=end.unwrap_or(0)];
                join(&run.iter().filter(|line| line.is_blank() || is_copied(line)).cloned().collect::<Vec<_>>())
            }
            None if self.set.is_overruled(&note.path, &whole) => return Err(Refusal::CopiesOverruled(span.into())),
            None => note.lines(&whole).to_owned(),
        };
        let text = text.trim_end();
        changes.push(Change::new(Reason::Carried).to(text).citing(vec![Quote::new(note, &whole)]));
        Ok(Line::all(text, Origin::Edited { note: note.clone(), lines: whole }))
    }
}

/// Text goes before the first section, so that it falls under no heading that was written for other text. With a heading
/// of its own it goes last. The lines of links stay at the end.
fn insert(draft: &mut Draft, paragraphs: Vec<Vec<Line>>) {
    let is_link = |line: &Line| [HISTORY, SEE_ALSO, signpost::HOLDS_NOW].iter().any(|lead| line.text.starts_with(lead));
    let end = draft.body.iter().rposition(|line| !line.is_blank() && !is_link(line)).map_or(0, |last| last + 1);
    let top = draft.body.iter().position(|line| !line.is_blank());
    let is_section = |(at, level): &(usize, usize)| Some(*at) != top || *level > 1;
    let first_section = heading_lines(&join(&draft.body)).into_iter().find(is_section).map(|(at, _)| at);
    let has_heading = paragraphs.iter().flatten().any(|line| heading(&line.text).is_some());
    let mut rest = draft.body.split_off(first_section.filter(|_| !has_heading).unwrap_or(end));
    rest.drain(..rest.iter().take_while(|line| line.is_blank()).count());
    draft.append_all(paragraphs.into_iter().chain((!rest.is_empty()).then_some(rest)).collect());
}
