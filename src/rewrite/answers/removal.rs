//! Takes the losing sentences of a conflict out of the notes, wherever the operations have put them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::side::{self, is_from, lines_at, places};
use crate::memory::retired::is_archived;
use crate::memory::{Note, link, path};
use crate::rewrite::changeset::ChangeSet;
use crate::rewrite::context::Context;
use crate::rewrite::draft::{Draft, Line, close_gap, join};
use crate::rewrite::ops;
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::rewrite::reasons::Unsettled;
use crate::text::markdown::list_marker;
use crate::text::sentences::sentences;
use crate::text::terms::{coverage, terms};
use crate::text::{clip, managed};

/// An edited sentence that has this share of a side's words is still that side.
const STILL_ITSELF: f32 = 0.6;

/// What an answer would do. Nothing is changed until it is committed.
pub struct Removal<'a> {
    context: &'a Context<'a>,
    set: &'a ChangeSet,
    conflict: usize,
    /// What holds: a side, or the user's words.
    winner: &'a Quote,
    /// The old note in which that stands, for an emptied note to link to.
    winner_note: String,
    pub drafts: BTreeMap<String, Draft>,
    pub changes: Vec<Change>,
}

impl<'a> Removal<'a> {
    pub fn new(context: &'a Context<'a>, set: &'a ChangeSet, conflict: usize, winner: &'a Quote) -> Self {
        Self {
            context,
            set,
            conflict,
            winner,
            winner_note: winner.file.clone(),
            drafts: BTreeMap::new(),
            changes: Vec::new(),
        }
    }

    /// The files that hold text of the old note `source` now, or that its links lead to.
    fn homes(&self, source: &str) -> Vec<Draft> {
        let destination = self.set.destination(source);
        let mut all: BTreeMap<&String, &Draft> = self.set.drafts.iter().chain(&self.drafts).collect();
        all.retain(|path, draft| *path == destination || draft.sources.iter().any(|own| own == source));
        let is_untouched = !self.set.has_changed(destination) && !self.drafts.contains_key(destination);
        let untouched = self.context.before.notes.get(destination).filter(|_| is_untouched);
        all.into_values().cloned().chain(untouched.map(Draft::of)).collect()
    }

    fn live_homes(&self, source: &str) -> impl Iterator<Item = Draft> {
        self.homes(source).into_iter().filter(|draft| !is_archived(&draft.path))
    }

    /// Removing one side must not leave the folder with neither.
    pub fn ensure_winner_stands(&self, loser: &Quote) -> Result<(), Unsettled> {
        let winner = self.winner;
        let says_it = |draft: Draft| {
            let text = join(&draft.body);
            !places(&draft.body, winner).is_empty()
                || sentences(&text).into_iter().any(|at| side::takes(&text[at], &winner.text, &loser.text))
        };
        let is_in_a_body = |note: &Note| winner.line > note.front.lines && !is_archived(&note.path);
        let must_stand = self.context.before.notes.get(&winner.file).is_some_and(|note| is_in_a_body(note));
        match !must_stand || self.live_homes(&winner.file).any(says_it) {
            true => Ok(()),
            false => Err(Unsettled::WinnerGone(winner.span())),
        }
    }

    /// Removes `loser`, and puts `words` in its place. Returns whether it stood in a live note.
    pub fn remove(&mut self, loser: &Quote, words: &str) -> Result<bool, Unsettled> {
        if loser.speaker.is_some() {
            return Ok(false);
        }
        let note = self.context.before.notes.get(&loser.file).filter(|note| loser.line > note.front.lines);
        let note = note.ok_or_else(|| Unsettled::NotInBody(loser.span()))?;
        if let Some(why) = self.context.protection.of(note) {
            return Err(Unsettled::Protected { note: note.path.clone(), why });
        }
        if note.is_retired() {
            return Ok(false);
        }
        let (mut was_live, mut was_found) = (false, false);
        let mut homes = self.homes(&loser.file);
        homes.retain(|home| home.sources.contains(&loser.file));
        for mut home in homes {
            let (is_live, was) = (!is_archived(&home.path), home.text());
            let found = places(&home.body, loser);
            for at in found.iter().rev() {
                self.replace_side(&mut home.body, at.clone(), if is_live { words } else { "" });
            }
            was_found |= !found.is_empty();
            if is_live {
                was_live |= !found.is_empty();
                self.remove_restatements(&mut home, loser);
                self.correct_labels(&mut home, loser);
                self.point_at_winner(&mut home);
            }
            self.keep(home, &was)?;
        }
        if !was_live {
            self.ensure_unsaid(loser)?;
        }
        if was_live && !words.is_empty() {
            self.winner_note.clone_from(&loser.file);
        }
        if was_found {
            self.changes.push(self.change(note, loser, if was_live { words } else { "" }));
        }
        Ok(was_live)
    }

    /// A label that opens the sentence stays if its line goes on, since it introduces the rest too.
    fn replace_side(&self, body: &mut Vec<Line>, at: Range<usize>, words: &str) {
        let text = join(body);
        let goes_on = !text[at.end..].split('\n').next().unwrap_or("").trim().is_empty();
        let label = if goes_on { side::label(&text[at.clone()], &self.winner.text) } else { "" };
        let kept = if words.starts_with(label.trim_end()) { 0 } else { label.len() };
        replace(body, at.start + kept..at.end, words);
    }

    fn keep(&mut self, draft: Draft, was: &str) -> Result<(), Unsettled> {
        let (old, now) = (Note::new(&draft.path, was.into(), draft.encoding.clone()), draft.text());
        if managed::ranges(was).iter().any(|lines| !now.contains(old.lines(lines))) {
            return Err(Unsettled::Managed(draft.path));
        }
        if now != was {
            self.drafts.insert(draft.path.clone(), draft);
        }
        Ok(())
    }

    /// The whole lines of `loser`, and what is left of them.
    fn change(&self, note: &Note, loser: &Quote, words: &str) -> Change {
        let old = Quote::new(note, &(loser.line..=loser.last_line));
        let mut rest: Vec<Line> = Line::written(&old.text).collect();
        if let Some(at) = join(&rest).find(&loser.text) {
            self.replace_side(&mut rest, at..at + loser.text.len(), words);
        }
        let new = Some(join(&rest).trim_end().to_owned()).filter(|rest| !rest.is_empty());
        let change = Change::new(Effect::Overruled, format!("you answered conflict {}", self.conflict));
        Change { new, ..change.of(old).citing(vec![self.winner.clone()]) }
    }

    /// The plan's new text may have condensed the losing side.
    fn remove_restatements(&mut self, home: &mut Draft, loser: &Quote) {
        let text = join(&home.body);
        let is_new = |at: &Range<usize>| home.body[lines_at(&text, at)].iter().all(|line| line.from.is_none());
        let mut found = sentences(&text);
        found.retain(|at| is_new(at) && side::takes(&text[at.clone()], &loser.text, &self.winner.text));
        for at in found.into_iter().rev() {
            let reason = format!("new text in {} repeats the losing side of conflict {}", home.path, self.conflict);
            self.changes.push(Change::new(Effect::Discarded, reason).to(&text[at.clone()]));
            replace(&mut home.body, at, "");
        }
    }

    fn correct_labels(&mut self, home: &mut Draft, loser: &Quote) {
        let notes = &self.context.before.notes;
        let sources: Vec<_> = home.sources.iter().filter_map(|path| notes.get(path)).cloned().collect();
        let overruling = Change::new(Effect::Overruled, "").of(loser.clone()).to(&self.winner.text);
        let overruling = overruling.citing(vec![self.winner.clone()]);
        ops::follow_answer(self.context, &sources, home, overruling, &mut self.changes);
    }

    fn point_at_winner(&self, home: &mut Draft) {
        if home.body.iter().all(Line::is_blank) && self.context.before.notes.contains_key(&self.winner_note) {
            let to = path::relative(&home.path, &self.winner_note);
            home.append(Line::written(&format!("See [{}]({}).", path::stem(&to), link::destination(&to))).collect());
        }
    }

    /// An operation took the sentence away. That settles nothing if it only reworded it, or kept a repeat of it.
    fn ensure_unsaid(&self, loser: &Quote) -> Result<(), Unsettled> {
        let (winner, words) = (&self.winner.text, terms(&loser.text));
        for home in self.live_homes(&loser.file) {
            let text = join(&home.body);
            let still_says = |at: &Range<usize>| {
                let sentence = &text[at.clone()];
                let is_edited = home.body[lines_at(&text, at)].iter().any(|line| line.edited && is_from(line, loser));
                side::takes(sentence, &loser.text, winner)
                    || (is_edited
                        && coverage(&words, &terms(sentence)) >= STILL_ITSELF
                        && !side::takes(sentence, winner, &loser.text))
            };
            if let Some(at) = sentences(&text).into_iter().find(still_says) {
                return Err(Unsettled::Reworded { note: home.path, sentence: clip(&text[at], 100) });
            }
        }
        Ok(())
    }
}

/// Puts `words` in place of a range of the text of `body`. A list item or a quotation with nothing left goes too.
fn replace(body: &mut Vec<Line>, at: Range<usize>, words: &str) {
    let text = join(body);
    let lines = lines_at(&text, &at);
    let head = &text[text[..at.start].rfind('\n').map_or(0, |end| end + 1)..at.start];
    let tail = text[at.end..].split('\n').next().unwrap_or("");
    let left = [head, words, if words.is_empty() { tail.trim_start() } else { tail }].concat();
    let bare = left.trim_start_matches([' ', '\t', '>']);
    let is_empty = bare[list_marker(bare).unwrap_or(0)..].trim().is_empty();
    let from = body[lines.start].from.clone();
    let new = Line::written(left.trim_end()).map(|line| Line { from: from.clone(), edited: true, ..line });
    body.splice(lines.clone(), new.filter(|_| !is_empty));
    if is_empty {
        close_gap(body, lines.start);
    }
}
