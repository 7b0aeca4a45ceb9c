//! Edits: words replaced inside a note, or inside kept text. Each stands or falls alone.

use std::ops::Range;
use std::sync::Arc;

use crate::facts::{Fact, Kind, Known, extract, relative};
use crate::memory::link::{self, Link};
use crate::memory::{Memory, Note};
use crate::plan::{Edit, Word};
use crate::rewrite::context::{Context, needs_consent};
use crate::rewrite::draft::{Line, Origin, close_gap, join, place_of};
use crate::rewrite::invention::Vetter;
use crate::rewrite::outcome::{Change, Quote, Swap};
use crate::rewrite::reasons::{Effect, Mismatch, NoEvidence, Reason, Refusal, Withheld};
use crate::text::{matches, nfc, splice};

pub struct Edited {
    pub changes: Vec<Change>,
    /// Whether every edit that was made only respells links.
    pub only_respells: bool,
    /// Why an edit waits for the user's word.
    pub held: Option<Withheld>,
}

/// Where the old text of an edit stands in a body, and what it would become.
struct Site {
    lines: Range<usize>,
    note: Arc<Note>,
    old: Quote,
    words: Swap,
    /// The whole lines, before and after.
    was: String,
    now: String,
}

/// Each edit goes to the `bodies` that hold its old text, each of which comes with the path of its note.
pub fn apply(
    context: &Context,
    edits: &[Edit],
    bodies: &mut [(&str, &mut Vec<Line>)],
    sources: &[Arc<Note>],
    vetter: &mut Vetter,
) -> Edited {
    let mut edited = Edited { changes: Vec::new(), only_respells: true, held: None };
    for edit in edits {
        let unused = |why: Refusal| Change::new(Reason::Unused { what: "edit", why }).to(&edit.new);
        let (mut changes, mut absence) = (Vec::new(), None);
        for (path, body) in bodies.iter_mut() {
            let made = find(context, edit, sources, body)
                .and_then(|site| edited.make(context, edit, site, (path, body), vetter));
            match made {
                Ok(own) => changes.extend(own),
                Err(why @ Refusal::EditMismatch { mismatch: Mismatch::Absent, .. }) => absence = Some(why),
                Err(why) => changes.push(unused(why)),
            }
        }
        if changes.is_empty() {
            changes.extend(absence.map(unused));
        }
        edited.changes.extend(changes.into_iter().map(|change| change.numbered(edit.mark.item)));
    }
    edited
}

/// The old and new text of each edit that `changes` did not make.
pub fn unmade<'e>(edits: &'e [Edit], changes: &[Change]) -> Vec<(&'e str, &'e str)> {
    let is_made = |edit: &&Edit| {
        let mut own = changes.iter().filter(|change| change.item == edit.mark.item);
        own.any(|change| matches!(change.effect, Effect::Overruled | Effect::Reworded | Effect::Relinked))
    };
    edits.iter().filter(|edit| !is_made(edit)).map(|edit| (edit.old.as_str(), edit.new.as_str())).collect()
}

fn find(context: &Context, edit: &Edit, sources: &[Arc<Note>], body: &[Line]) -> Result<Site, Refusal> {
    let old = context.unmask(&edit.old, sources)?.replace("\r\n", "\n");
    let new = context.unmask(&edit.new, sources)?;
    let mismatch = |mismatch: Mismatch| Refusal::EditMismatch { old: old.clone(), mismatch };
    let text = join(body);
    let line_at = |at: usize| memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count();
    let mut found: Vec<(Range<usize>, Range<usize>)> =
        matches(&text, &old).into_iter().map(|at| (line_at(at.start)..line_at(at.end - 1) + 1, at)).collect();
    found.retain(|(lines, _)| body[lines.clone()].iter().all(|line| line.place().is_some() || line.is_blank()));
    let [(lines, at)] = &found[..] else {
        return Err(mismatch(if found.is_empty() { Mismatch::Absent } else { Mismatch::Repeated }));
    };
    let (note, place) = place_of(&body[lines.clone()]).ok_or_else(|| mismatch(Mismatch::AcrossNotes))?;
    let start = text[..at.start].rfind('\n').map_or(0, |end| end + 1);
    let was = join(&body[lines.clone()]);
    let now = format!("{}{new}{}", &text[start..at.start], &text[at.end..start + was.len()]);
    Ok(Site {
        lines: lines.clone(),
        note: note.clone(),
        old: Quote::new(note, &place),
        words: Swap { old: text[at.clone()].to_owned(), new },
        was: was.trim_end_matches('\n').to_owned(),
        now: now.strip_suffix('\n').unwrap_or(&now).to_owned(),
    })
}

impl Edited {
    fn make(
        &mut self,
        context: &Context,
        edit: &Edit,
        site: Site,
        (path, body): (&str, &mut Vec<Line>),
        vetter: &mut Vetter,
    ) -> Result<Vec<Change>, Refusal> {
        let Site { lines, note, old, words, was, now } = site;
        if was == now {
            return Err(Refusal::NoChange);
        }
        if edit.mark.word == Word::Rejected {
            return Ok(vec![Change::new(Reason::EditRejected(edit.old.clone())).to(&edit.new)]);
        }
        if let Some(pairs) = relinked(context.before, &note, &was, &now).filter(|_| !edit.mark.is_rejected()) {
            self.only_respells &= pairs.iter().all(|(link, to)| context.before.is_misspelling(&note.path, link, to));
            body[lines].iter_mut().zip(now.split('\n')).for_each(|(line, text)| line.text = text.to_owned());
            return Ok(vec![Change::new(Reason::Respelled).of(old).to(now)]);
        }
        let evidence = context.evidence(&edit.evidence);
        let quotes = evidence.clone().unwrap_or_default();
        let held = match edit.mark.word {
            Word::RejectedBefore => Some(Withheld::RejectedBefore),
            _ => needs_consent(&note, &quotes).filter(|_| !edit.mark.has_consent()),
        };
        let reason = match (&held, evidence) {
            (Some(why), _) => Reason::Withheld(why.clone()),
            (None, Ok(_)) => Reason::Corrected,
            (None, Err(why)) => {
                let rest = join(&body[..lines.start]) + &now + "\n" + &join(&body[lines.end..]);
                let prose = without_dated(&note, context.before.prose(&note.path, &was), &now);
                without_evidence(edit, why, &Known::of(&rest).lacks(&prose))?
            }
        };
        let written = if renames_part_of_a_path(edit, &was, &quotes) { &words.new } else { &now };
        let mut changes = vetter.vet(path, written, edit.mark)?;
        if held.is_none() {
            let new = Line::all(&now, Origin::Edited { note, lines: old.lines() });
            body.splice(lines.clone(), new.into_iter().filter(|_| !now.trim().is_empty()));
            close_gap(body, lines.start);
            self.only_respells = false;
        }
        self.held = self.held.take().or(held);
        changes.push(Change { words: Some(words), ..Change::new(reason).of(old).to(now).citing(quotes) });
        Ok(changes)
    }
}

/// An edit with no evidence may reword, but its note must not have `lost` a fact, unless the user says so.
fn without_evidence(edit: &Edit, why: NoEvidence, lost: &[Fact]) -> Result<Reason, Refusal> {
    match lost {
        [] => Ok(Reason::Edited(why)),
        _ if edit.mark.has_consent() => Ok(Reason::OnYourWord(why)),
        _ => Err(Refusal::EditRemoves { facts: lost.iter().map(Fact::quoted).collect(), evidence: why }),
    }
}

/// `was` without its "3 days ago", if `now` has a date that such words of `note` stand for.
fn without_dated(note: &Note, was: String, now: &str) -> String {
    let known = Known::of(now);
    if !note.implied_dates().iter().any(|date| known.lacks(date).is_empty()) {
        return was;
    }
    let was = nfc(&was);
    splice(&was, relative::find(&was).into_iter().map(|phrase| (phrase.range, String::new())).collect::<Vec<_>>())
}

/// Evidence that names both `old/pack` and `new/pack` also accounts for `lib/new/pack/rules`, which no note spells out.
fn renames_part_of_a_path(edit: &Edit, was: &str, evidence: &[Quote]) -> bool {
    let is_attested = |path: &str| {
        let names_it =
            |quote: &Quote| extract(&quote.text).iter().any(|fact| fact.kind == Kind::Path && fact.text == path);
        evidence.iter().any(names_it)
    };
    let in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let is_whole =
        was.split_once(&edit.old).is_some_and(|(head, tail)| !head.ends_with(in_name) && !tail.starts_with(in_name));
    is_whole && is_attested(&edit.old) && is_attested(&edit.new)
}

/// The old links that `now` writes in another way, each with its note, if that is all that differs from `was`.
fn relinked<'m>(before: &'m Memory, note: &Note, was: &str, now: &str) -> Option<Vec<(Link, &'m str)>> {
    let resolved = |text: &str| {
        let mut links = link::scan(text);
        links.sort_by_key(|link| link.target_range.start);
        let (mut rest, mut found, mut end) = (text.to_owned(), Vec::new(), text.len());
        for link in links.into_iter().rev() {
            if let Some(path) = before.resolve(&note.path, &link).path().filter(|_| link.target_range.end <= end) {
                rest.replace_range(link.target_range.clone(), &format!("\0{path}\0"));
                end = link.target_range.start;
                found.push((link, path));
            }
        }
        (rest, found)
    };
    let ((old_rest, old), (new_rest, new)) = (resolved(was), resolved(now));
    let changed = old.into_iter().zip(new).filter(|((old, _), (new, _))| old.target != new.target);
    (old_rest == new_rest).then(|| changed.flat_map(|(old, new)| [old, new]).collect())
}
