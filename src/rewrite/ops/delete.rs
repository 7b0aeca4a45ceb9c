//! The `delete` operation. Links to the deleted note go to its evidence.

use std::sync::Arc;

use super::header;
use super::proposal::Proposal;
use crate::facts::{Fact, Known};
use crate::meaning::{self, contradictions};
use crate::memory::Note;
use crate::memory::frontmatter::is_managed;
use crate::memory::index::{Entry, Item};
use crate::plan::{Delete, Why};
use crate::rewrite::archive::{self, label};
use crate::rewrite::context::Context;
use crate::rewrite::draft::Line;
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::rewrite::reasons::{Refusal, on_your_word};
use crate::rewrite::rules::evidence::Subject;
use crate::rewrite::rules::invention::Vetter;
use crate::rewrite::rules::{Rules, loss};

struct Deletion<'a> {
    context: &'a Context<'a>,
    note: &'a Arc<Note>,
    evidence: Vec<Quote>,
}

pub fn propose(rules: &Rules, delete: &Delete, sources: Vec<Arc<Note>>) -> Result<Proposal, Refusal> {
    match by_the_rules(rules, delete, &sources[0]) {
        Err(why) if delete.mark.is_vouched && why.is_heuristic() => overridden(rules, delete, &sources[0], &why),
        proposed => proposed,
    }
}

/// The note goes on the user's word, but its links still need a place to go.
fn overridden(rules: &Rules, delete: &Delete, note: &Arc<Note>, why: &Refusal) -> Result<Proposal, Refusal> {
    let (context, evidence) = (rules.context, rules.evidence.at_face_value(&delete.evidence));
    let successor = evidence.iter().find_map(|quote| context.before.notes.get(&quote.file));
    let deletion = Deletion { context, note, evidence: Vec::new() };
    if successor.is_none() {
        deletion.ensure_unlinked()?;
    }
    let mut proposal = deletion.superseded(successor.map(AsRef::as_ref));
    proposal.changes.iter_mut().for_each(|change| change.reason = on_your_word(why));
    Ok(proposal)
}

fn by_the_rules(rules: &Rules, delete: &Delete, note: &Arc<Note>) -> Result<Proposal, Refusal> {
    let context = rules.context;
    if let Why::Unknown(why) = &delete.why {
        return Err(Refusal::UnknownWhy(why.clone()));
    }
    Vetter::new(context, &[], &note.path).citing(&delete.evidence)?;
    let evidence = rules.evidence.against(Subject::Note(note), &delete.evidence)?;
    let cited: Vec<&Arc<Note>> = evidence.iter().filter_map(|quote| context.before.notes.get(&quote.file)).collect();
    let deletion = Deletion { context, note, evidence };

    let Some(successor) = cited.first() else {
        deletion.ensure_unlinked()?;
        return if delete.why == Why::Superseded {
            Ok(deletion.superseded(None))
        } else {
            Err(Refusal::RepeatsTranscript)
        };
    };
    let left: String = cited.iter().map(|cited| rules.evidence.lasting(cited, cited.body_lines())).collect();
    let subject = |note: &Note| meaning::Subject::of(note, context.entries_of(&note.path));
    let is_lookalike =
        |other: &&&Arc<Note>| other.wording() == note.wording() && subject(note).differs_from(&subject(other));
    if let Some(other) = cited.iter().find(is_lookalike) {
        return Err(Refusal::OtherSubject(other.path.clone()));
    }
    let is_copy = note.wording() == successor.wording() && left.trim() == successor.body().trim();
    if delete.why == Why::Superseded && !is_copy {
        return Ok(deletion.superseded(Some(successor)));
    }
    let whole: String = cited.iter().flat_map(|cited| [cited.body(), "\n\n"]).collect();
    Ok(Proposal { is_safe: is_copy, ..deletion.repeat(successor, &left, &whole)? })
}

impl Deletion<'_> {
    fn whole(&self) -> Quote {
        Quote::new(self.note, &(1..=self.note.line_count()))
    }

    fn proposal(&self, successor: Option<&Note>, changes: Vec<Change>) -> Proposal {
        let moves = successor.iter().map(|successor| (self.note.path.clone(), successor.path.clone())).collect();
        Proposal { moves, changes, ..Proposal::on(vec![self.note.clone()]) }
    }

    fn ensure_unlinked(&self) -> Result<(), Refusal> {
        let (before, path) = (self.context.before, self.note.path.as_str());
        let links_here = |other: &&Arc<Note>| {
            other.links().iter().any(|link| before.resolve(&other.path, link).path() == Some(path))
        };
        match before.notes.values().filter(|other| other.path != path).find(links_here) {
            Some(other) => Err(Refusal::LinkStranded(other.path.clone())),
            None => Ok(()),
        }
    }

    fn superseded(&self, successor: Option<&Note>) -> Proposal {
        let mut overruled = vec![self.whole()];
        // With no note to move into, a fact that only its index entry holds is overruled with it.
        if successor.is_none_or(|successor| self.context.protection.of(successor).is_some()) {
            let quote = |item: &Item| Some(Quote::new(self.context.before.index.as_ref()?, item.lines.as_ref()?));
            overruled.extend(self.entries_beyond(&Known::of(&self.note.text)).into_iter().filter_map(quote));
        }
        let change =
            |old| Change::new(Effect::Overruled, "deleted as superseded").of(old).citing(self.evidence.clone());
        self.proposal(successor, overruled.into_iter().map(change).collect())
    }

    /// `left` is the text of the cited notes that outlasts the plan, and `whole` is all that they say now.
    fn repeat(&self, successor: &Note, left: &str, whole: &str) -> Result<Proposal, Refusal> {
        let (before, note) = (self.context.before, self.note);
        let mut known = Known::of(left);
        let missing = known.lacks(&before.prose(&note.path, note.body()));
        if !missing.is_empty() {
            return Err(Refusal::HoldsUniqueFacts(missing.iter().map(Fact::quoted).collect()));
        }
        // A line that the plan corrects in one place may contradict the note in another.
        ensure_agrees(note.body(), left)?;
        if left.trim() != whole.trim() {
            ensure_agrees(note.body(), whole)?;
        }
        // The successor's own description may be replaced, but then its facts move into its body.
        known.add(successor.description());
        let (news, archived) = self.sort_description(successor, left, whole)?;
        known.add(note.description());
        let others = loss::unique_phrases(before, &note.path, &labels(note), &mut known);
        others.iter().try_for_each(|others| ensure_agrees(others, left))?;
        let unique =
            news.into_iter().chain(others).reduce(|news, others| format!("{news}; {others}").replace(".; ", ". "));
        let must_move = unique.is_some() || !self.entries_beyond(&known).is_empty();
        if must_move && self.context.protection.of(successor).is_some() {
            return Err(Refusal::SuccessorProtected(successor.path.clone()));
        }

        let deleted =
            Change::new(Effect::Dropped, "deleted as a repeat").of(self.whole()).citing(self.evidence.clone());
        let mut changes = vec![Change { unmatched: loss::unmatched(note.body(), left), ..deleted }];
        changes.extend(archived);
        let mut for_successor = Vec::new();
        if let Some(phrases) = unique {
            for_successor = Line::derived(&format!("{}{phrases}", header::FROM_DESCRIPTION), note);
            let reason = format!("only its frontmatter said this, so it moved into {}", successor.path);
            changes.push(Change::new(Effect::Moved, reason).to(phrases));
        }
        Ok(Proposal { for_successor, ..self.proposal(Some(successor), changes) })
    }

    /// What of its description is news to the successor, and the change that archives it if the rest is history.
    fn sort_description(
        &self,
        successor: &Note,
        left: &str,
        whole: &str,
    ) -> Result<(Option<String>, Option<Change>), Refusal> {
        let (before, note) = (self.context.before, self.note);
        let Some(field) = note.front.field("description") else { return Ok((None, None)) };
        let text = format!("{left}\n\n{}", successor.description());
        let (mut lasting, all) = (Known::of(&text), Known::of(whole));
        let sorted = label::Said::new(text, "").sort(before, &note.path, &field.value, false);
        // A fact that only a corrected line of the successor has is what the plan overrules.
        let is_overruled = sorted.news.iter().flat_map(|news| lasting.lacks(news)).any(|fact| all.has(&fact));
        if !sorted.has_history && !is_overruled {
            return Ok((sorted.news, None));
        }
        if archive::open(before, self.context.protection, note).is_ok() {
            let archived = Change::new(Effect::Moved, label::DESCRIPTION_ARCHIVED).of(Quote::new(note, &field.lines));
            return Ok((sorted.news.filter(|_| !is_overruled), Some(archived)));
        }
        if is_overruled {
            return Err(Refusal::HoldsUniqueFacts(lasting.lacks(&field.value).iter().map(Fact::quoted).collect()));
        }
        ensure_agrees(&field.value, left)?;
        Ok((loss::unique_phrases(before, &note.path, &field.value, &mut lasting), None))
    }

    /// The index entries of the note that hold a fact which is not `known`.
    fn entries_beyond(&self, known: &Known) -> Vec<&Item> {
        let words = |entry: &Entry| self.context.before.prose("", &format!("{} {}", entry.title, entry.hook));
        let says_more = |item: &&Item| item.entry().is_some_and(|entry| !known.lacks(&words(entry)).is_empty());
        self.context.entries_of(&self.note.path).filter(says_more).collect()
    }
}

fn ensure_agrees(text: &str, evidence: &str) -> Result<(), Refusal> {
    contradictions(text, evidence)
        .into_iter()
        .next()
        .map_or(Ok(()), |found| Err(Refusal::ContradictsEvidence(found.message)))
}

/// What a note's frontmatter says in words besides its description: a free-text name, and the user's own keys.
fn labels(note: &Note) -> String {
    let custom = note.front.fields.iter().filter(|field| !is_managed(&field.key));
    let custom = custom.map(|field| format!("{}: {}", field.key, field.value));
    let free_name = note.name().filter(|name| name.contains(' ')).map(str::to_owned);
    free_name.into_iter().chain(custom).collect::<Vec<_>>().join("; ")
}
