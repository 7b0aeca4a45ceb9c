//! What one answer would do to the notes as the operations have left them.

use std::ops::Range;
use std::sync::Arc;

use super::cut::cut;
use crate::memory::{Note, link, path};
use crate::rewrite::archive;
use crate::rewrite::build::{self, header};
use crate::rewrite::changeset::{ChangeSet, Proposal};
use crate::rewrite::context::Context;
use crate::rewrite::draft::{Draft, Line, Origin, join};
use crate::rewrite::outcome::{Answer, Change, Quote, Speaker, Swap};
use crate::rewrite::reasons::{Reason, Refusal, Unsettled};
use crate::rewrite::stale::Stale;
use crate::text::sentences::sentences;
use crate::text::{clip, matches};

pub struct Removal<'a> {
    context: &'a Context<'a>,
    set: &'a ChangeSet,
    conflict: usize,
    /// The note that says what holds.
    holder: Option<String>,
    proposal: Proposal,
}

impl<'a> Removal<'a> {
    pub fn new(context: &'a Context<'a>, set: &'a ChangeSet, conflict: usize) -> Self {
        Self { context, set, conflict, holder: None, proposal: Proposal::default() }
    }

    pub fn of(mut self, sides: &[Quote], answer: Answer, words: &str) -> Result<Proposal, Unsettled> {
        if answer == Answer::False {
            return Err(Unsettled::NoPassage);
        }
        let (first, second) = match sides {
            [first, second, ..] if (first.span(), &first.text) != (second.span(), &second.text) => (first, second),
            _ => return Err(Unsettled::OneSided),
        };
        if answer != Answer::Own {
            let (winner, loser) = if answer == Answer::First { (first, second) } else { (second, first) };
            self.ensure_stands(winner)?;
            let is_in_a_note = self.context.before.notes.contains_key(&winner.file);
            self.holder = is_in_a_note.then(|| self.set.destination(&winner.file).to_owned());
            self.remove(loser, winner, "")?;
            return Ok(self.proposal);
        }
        self.replace(sides, words)
    }

    pub fn of_passage(mut self, passage: &Quote, answer: Answer, words: &str) -> Result<Proposal, Unsettled> {
        if !matches!(answer, Answer::False | Answer::Own) {
            return Err(Unsettled::NoSides);
        }
        let old = self.context.before.file(&passage.file).ok_or_else(|| Unsettled::NotInBody(passage.span()))?;
        // An operation may have kept only some of it, and that must not stay behind.
        for home in self.homes(old).iter().filter(|home| place(&home.body, passage).is_none()) {
            let is_left = |line: &&Line| !line.is_blank() && line.is_from(&passage.file, &passage.lines());
            if let Some(line) = home.body.iter().find(is_left) {
                return Err(Unsettled::Reworded { note: home.path.clone(), sentence: clip(&line.text, 100) });
            }
        }
        if answer == Answer::Own {
            return self.replace(std::slice::from_ref(passage), words);
        }
        self.remove(passage, &self.users_word("It is no longer true.".into()), "")?;
        Ok(self.proposal)
    }

    fn users_word(&self, text: String) -> Quote {
        let (line, speaker) = (self.conflict, Some(Speaker::User));
        Quote { file: "your answer".into(), line, last_line: line, text, date: None, speaker }
    }

    /// The user's own `words` take the place of the first side that is live, and the other sides go.
    fn replace(mut self, sides: &[Quote], words: &str) -> Result<Proposal, Unsettled> {
        let notes: Vec<Arc<Note>> =
            sides.iter().filter_map(|side| self.context.before.file(&side.file)).cloned().collect();
        let winner = self.users_word(self.context.unmask(words, &notes).map_err(Unsettled::Words)?);
        let mut is_placed = false;
        for side in sides {
            is_placed |= self.remove(side, &winner, if is_placed { "" } else { &winner.text })?;
        }
        if is_placed { Ok(self.proposal) } else { Err(Unsettled::NoPlace) }
    }

    /// The live files that hold text of `old` now.
    fn homes(&self, old: &Arc<Note>) -> Vec<Draft> {
        let is_newest = |draft: &&Draft| self.proposal.drafts.iter().all(|newer| newer.path != draft.path);
        let drafts = self.set.drafts.values().filter(is_newest).chain(&self.proposal.drafts);
        let mut homes: Vec<Draft> = drafts.filter(|draft| draft.sources.contains(&old.path)).cloned().collect();
        homes.extend((homes.is_empty() && !self.set.has_changed(&old.path)).then(|| Draft::of(old)));
        homes
    }

    /// Removing one side must not leave the folder with neither. New text may have condensed it.
    fn ensure_stands(&self, winner: &Quote) -> Result<(), Unsettled> {
        let old =
            self.context.before.file(&winner.file).filter(|old| winner.line > old.front.lines && !old.is_retired());
        let Some(old) = old else { return Ok(()) };
        let is_overruled = self.set.is_overruled(&winner.file, &winner.lines());
        let may_say_it = |home: &Draft| {
            place(&home.body, winner).is_some()
                || (!is_overruled && home.body.iter().any(|line| matches!(line.origin, Origin::New)))
        };
        if self.homes(old).iter().any(may_say_it) { Ok(()) } else { Err(Unsettled::WinnerGone(winner.span())) }
    }

    /// Removes `loser`, and puts `words` in its place. Returns whether it stood in a live file.
    fn remove(&mut self, loser: &Quote, winner: &Quote, words: &str) -> Result<bool, Unsettled> {
        if loser.speaker.is_some() {
            return Ok(false);
        }
        let old = self.context.before.file(&loser.file).filter(|note| loser.line > note.front.lines);
        let old = old.ok_or_else(|| Unsettled::NotInBody(loser.span()))?;
        if let Some(why) = self.context.protection.of(old) {
            return Err(Refusal::Protected { note: old.path.clone(), why }.into());
        }
        if old.is_retired() {
            return Ok(false);
        }
        archive::path_for(self.context, old)?;
        let answered = Change {
            words: Some(Swap { old: loser.text.clone(), new: words.to_owned() }),
            ..Change::new(Reason::Answered(self.conflict))
                .of(Quote::new(old, &loser.lines()))
                .citing(vec![winner.clone()])
        };
        let mut was_live = false;
        for mut home in self.homes(old) {
            let Some(at) = place(&home.body, loser) else {
                self.ensure_not_edited(&home, loser)?;
                continue;
            };
            let change = cut(&mut home.body, at, words, answered.clone());
            if !words.is_empty() && !self.context.is_index(&home.path) {
                self.holder = Some(home.path.clone());
            }
            self.finish(home, old, change, winner)?;
            was_live = true;
        }
        // An operation has left it out, and the archive is to say that it was wrong too.
        self.proposal.changes.extend((!was_live).then_some(answered));
        Ok(was_live)
    }

    fn ensure_not_edited(&self, home: &Draft, loser: &Quote) -> Result<(), Unsettled> {
        let is_of_it = |old: &Quote| old.overlaps(&loser.file, &loser.lines());
        let edits = self
            .set
            .changes
            .iter()
            .filter(|change| change.words.is_some() && change.old.as_ref().is_some_and(is_of_it));
        let is_edited = edits.filter(|change| change.item.is_some()).any(|change| !change.swap().1.trim().is_empty());
        match home.body.iter().find(|line| is_edited && line.is_from(&loser.file, &loser.lines())) {
            Some(line) => Err(Unsettled::Reworded { note: home.path.clone(), sentence: clip(&line.text, 100) }),
            None => Ok(()),
        }
    }

    /// Its description follows, and a note with nothing left leads to the side that holds.
    fn finish(&mut self, mut home: Draft, old: &Arc<Note>, change: Change, winner: &Quote) -> Result<(), Unsettled> {
        if home.path == old.path && !home.keeps_managed_blocks(old) {
            return Err(Refusal::Managed(home.path).into());
        }
        let stale = Stale::after([&change], &(join(&home.body) + &winner.text));
        self.proposal.changes.push(change);
        if stale.is_in(home.note().description()) {
            let sources = home.sources.iter().filter_map(|path| self.context.before.notes.get(path));
            let sources: Vec<Arc<Note>> = sources.cloned().collect();
            let description = build::describe(&sources, &home.path, None, &stale, &mut self.proposal.changes);
            header::describe(&mut home, description);
        }
        if let Some(to) = self.holder.as_ref().filter(|_| home.body.iter().all(Line::is_blank)) {
            home.append([Line::layout(format!("See {}.", link::between(&home.path, to, path::stem(to))))]);
        }
        self.proposal.drafts.retain(|draft| draft.path != home.path);
        self.proposal.drafts.push(home);
        Ok(())
    }
}

/// Where the sentence of `side` stands in the text of `body`. The same words on other lines are another sentence.
fn place(body: &[Line], side: &Quote) -> Option<Range<usize>> {
    let is_its = |line: &Line| line.is_from(&side.file, &side.lines());
    let (first, last) = (body.iter().position(is_its)?, body.iter().rposition(is_its)?);
    let start = join(&body[..first]).len();
    let text = join(&body[first..=last]);
    // "Retry." is also the end of "Never retry."
    let starts = sentences(&text);
    let found = matches(&text, &side.text);
    let at = found.iter().find(|at| starts.iter().any(|own| own.start == at.start)).or(found.first())?;
    Some(start + at.start..start + at.end)
}
