//! The one builder. It works out what an operation would do, as drafts whose lines remember where they came from.
//!
//! `blocks` gives each block of the sources its fate, and `excerpt` cuts part of one. `layout` puts the kept ones under
//! their own headings, `edit` replaces words in them, and `divide` moves sections out of a note that is too long.
//! `text` vets the plan's own words, `add` only inserts, and `header` and `combine` write the frontmatter.
//! Whatever is then in no draft, the archive takes.

mod add;
mod blocks;
mod combine;
mod divide;
mod edit;
mod excerpt;
pub mod header;
mod layout;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::archive;
use super::changeset::{ChangeSet, Proposal};
use super::context::Context;
use super::draft::{Draft, Line, Origin, join};
use super::invention::Vetter;
use super::lower::{Leftovers, Reshaping};
use super::outcome::{Change, Quote};
use super::paths::Paths;
use super::reasons::{Effect, Reason, Refusal, Withheld};
use super::stale::Stale;
use crate::memory::link::{self, Kind, Link};
use crate::memory::signpost::SEE_ALSO;
use crate::memory::{Note, Target, loose_key, path};
use crate::plan::{Edit, Fix, Mark, Why};
use crate::text::{fold, nfc};
use blocks::{Blocks, Piece};
pub use edit::unmade;
use header::Description;

/// With more parts than this, each links only to the main one, which links to all.
const MOST_SIBLINGS: usize = 4;

pub struct Builder<'a> {
    pub context: &'a Context<'a>,
    pub paths: &'a Paths<'a>,
    /// What earlier operations did.
    pub set: &'a ChangeSet,
    pub cited: Vec<Quote>,
}

pub struct Fixed {
    pub proposal: Proposal,
    /// Whether it only respells links and quotes frontmatter.
    pub only_respells: bool,
    /// Why an edit of it waits for the user's word.
    pub held: Option<Withheld>,
}

/// One of the notes that a reshape makes.
struct Part {
    path: String,
    /// These two are empty if the plan gives none.
    kind: String,
    description: String,
    body: Vec<Line>,
}

/// Whether `changes` are all about what was not done.
pub fn is_empty(changes: &[Change]) -> bool {
    changes.iter().all(|change| matches!(change.effect, Effect::Discarded | Effect::Withheld | Effect::PutBack))
}

fn nothing_left(changes: &[Change]) -> Refusal {
    let unused: Vec<&Change> = changes.iter().filter(|change| change.effect != Effect::PutBack).collect();
    if unused.is_empty() {
        return Refusal::NoChange;
    }
    let reasons = unused.iter().map(|change| change.reason.clone()).collect();
    Refusal::NothingLeft { reasons, can_override: unused.iter().any(|change| change.can_override) }
}

impl Builder<'_> {
    pub fn fix(&self, note: &Arc<Note>, fix: &Fix) -> Result<Fixed, Refusal> {
        if note.is_retired() {
            return Err(Refusal::Retired(note.path.clone()));
        }
        let sources = std::slice::from_ref(note);
        let mut vetter = Vetter::new(self.context, sources, self.cited.clone());
        let mut draft = self.set.current(note);
        let bodies = &mut [(note.path.as_str(), &mut draft.body)];
        let edit::Edited { mut changes, only_respells, held } =
            edit::apply(self.context, &fix.edits, bodies, sources, &mut vetter);
        let edits = changes.len();
        if !self.context.is_index(&note.path) {
            let live = join(&draft.body);
            let planned =
                planned_description(&mut vetter, &note.path, &fix.description, &fix.edits, &live, &mut changes);
            let stale = Stale::after(&changes, &live);
            let description = describe(sources, &note.path, planned, &stale, &mut changes);
            if description.text != note.description() {
                header::describe(&mut draft, description);
            }
        }
        let only_respells = only_respells && is_empty(&changes[edits..]);
        changes.extend(header::repair(&mut draft));
        if is_empty(&changes) && held.is_none() {
            return Err(nothing_left(&changes));
        }
        Ok(Fixed { proposal: Proposal { drafts: vec![draft], changes, ..Proposal::default() }, only_respells, held })
    }

    pub fn reshape(&self, reshaping: &Reshaping) -> Result<Proposal, Refusal> {
        let sources = &reshaping.sources[..];
        let mut blocks = Blocks::new(self.context, self.set, sources);
        let mut proposal = match reshaping.notes.is_empty() {
            true => self.put_away(reshaping, &mut blocks)?,
            false => self.rebuild(reshaping, &mut blocks)?,
        };
        proposal.drafts.extend(blocks.rest_of_index());
        Ok(proposal)
    }

    /// Links to a note that goes whole lead to its evidence if that is a live note, and else to the archive.
    fn put_away(&self, reshaping: &Reshaping, blocks: &mut Blocks) -> Result<Proposal, Refusal> {
        let (source, mut proposal) = (&reshaping.sources[0], Proposal::default());
        let is_index = self.context.is_index(&source.path);
        let unproven =
            reshaping.drops.iter().filter(|drop| !is_index && drop.why != Why::Cold && !drop.mark.has_consent());
        unproven.map(|drop| self.context.evidence(&drop.evidence)).try_for_each(|found| found.map(drop))?;
        blocks.drop_whole(&reshaping.drops)?;
        proposal.changes = blocks.changes();
        if is_index {
            return if is_empty(&proposal.changes) { Err(nothing_left(&proposal.changes)) } else { Ok(proposal) };
        }
        let stays = |quote: &&Quote| {
            let is_live = self.context.before.notes.get(quote.source()).is_some_and(|note| !note.is_retired());
            is_live && self.set.destination(quote.source()) != source.path
        };
        let successor = match self.cited.iter().find(stays) {
            Some(evidence) => evidence.source().to_owned(),
            None if reshaping.drops.iter().any(|drop| drop.why.is_repeat() && !drop.mark.has_consent()) => {
                return Err(Refusal::RepeatsNothing);
            }
            None => archive::path_for(self.context, source)?,
        };
        proposal.moves.insert(source.path.clone(), successor);
        proposal.put_away.insert(source.path.clone());
        Ok(proposal)
    }

    fn rebuild(&self, reshaping: &Reshaping, blocks: &mut Blocks) -> Result<Proposal, Refusal> {
        let sources = &reshaping.sources[..];
        if let Some(retired) = sources.iter().find(|source| source.is_retired()) {
            return Err(Refusal::Retired(retired.path.clone()));
        }
        layout::ensure_labels_agree(sources)?;
        let mut vetter = Vetter::new(self.context, sources, self.cited.clone());
        let mut parts = self.parts(reshaping, blocks, &mut vetter)?;
        let mut changes = blocks.changes();

        let mut bodies: Vec<(&str, &mut Vec<Line>)> =
            parts.iter_mut().map(|part| (&*part.path, &mut part.body)).collect();
        changes.extend(edit::apply(self.context, &reshaping.edits, &mut bodies, sources, &mut vetter).changes);
        let live: String = parts.iter().map(|part| join(&part.body) + "\n").collect();
        let stale = Stale::after(&changes, &live);
        let homes: Vec<usize> = sources.iter().map(|source| home(source, &parts)).collect();

        let mut drafts = Vec::new();
        for (at, part) in parts.into_iter().enumerate() {
            let at_home = sources.iter().zip(&homes).filter(|(_, home)| **home == at);
            let at_home: Vec<Arc<Note>> = at_home.map(|(source, _)| source.clone()).collect();
            let own = members(sources, &part, &at_home);
            let planned =
                planned_description(&mut vetter, &part.path, &part.description, &reshaping.edits, &live, &mut changes);
            let notes: Vec<Arc<Note>> = own.iter().filter(|note| !self.context.is_index(&note.path)).cloned().collect();
            let description = describe(&notes, &part.path, planned, &stale, &mut changes);
            let mut draft = self.draft(part, &own, description, &at_home);
            changes.extend(header::repair(&mut draft));
            drafts.push(draft);
        }
        if is_empty(&changes) && is_as_it_was(sources, &drafts) {
            return Err(nothing_left(&changes));
        }
        if reshaping.leftovers == Leftovers::Archived {
            self.divide(sources, &mut drafts, &mut changes);
        }
        self.link_parts(&mut drafts, sources, &homes);
        let left_out = vetter.label(
            "`left_out`",
            &drafts[0].path,
            &link::unlinked(&reshaping.left_out),
            Mark::default(),
            &mut changes,
        );
        archive::link_to_history(self.context, &mut drafts, sources, &blocks.sources_that_lose(), left_out.as_deref())?;

        let notes = sources.iter().zip(&homes).filter(|(source, _)| !self.context.is_index(&source.path));
        let moves = notes.map(|(source, home)| (source.path.clone(), drafts[*home].path.clone()));
        let moves = moves.filter(|(old, new)| old != new).collect();
        Ok(Proposal { drafts, moves, changes, ..Proposal::default() })
    }

    /// Each target, with the blocks and new text that it gets.
    fn parts(&self, reshaping: &Reshaping, blocks: &mut Blocks, vetter: &mut Vetter) -> Result<Vec<Part>, Refusal> {
        let (mut paths, mut pieces): (Vec<String>, Vec<Vec<Piece>>) = Default::default();
        for note in &reshaping.notes {
            let target = self.paths.target(&note.target, &reshaping.sources)?;
            if let Some(other) = paths.iter().find(|other| fold(other) == fold(&target)) {
                return Err(Refusal::TargetTaken { target, other: other.clone() });
            }
            pieces.push(blocks.keep(&note.body, &target, vetter)?);
            paths.push(target);
        }
        blocks.drop(&reshaping.drops, reshaping.leftovers)?;
        blocks.put_back(&mut pieces, &paths, reshaping.leftovers);
        blocks.drop_sentences(&reshaping.drops, &mut pieces, reshaping.leftovers)?;
        let mut parts = Vec::new();
        for ((note, path), pieces) in reshaping.notes.iter().zip(paths).zip(pieces) {
            if pieces.is_empty() && reshaping.leftovers == Leftovers::Archived {
                return Err(Refusal::EmptyNote(path));
            }
            let body = layout::lines(blocks, &pieces, &path);
            parts.push(Part { path, kind: note.kind.clone(), description: note.description.clone(), body });
        }
        Ok(parts)
    }

    fn draft(&self, part: Part, own: &[Arc<Note>], description: Description, at_home: &[Arc<Note>]) -> Draft {
        let lead = own.iter().find(|note| note.path == part.path).unwrap_or(&own[0]);
        let front = header::build(self.context, own, &part.path, &part.kind, description, at_home);
        let sources = own.iter().map(|note| note.path.clone()).collect();
        Draft { body: part.body, sources, is_rebuilt: true, ..Draft::new(part.path, lead.encoding.clone(), front) }
    }

    /// A model adds up bytes badly. Sections that do not fit become notes of their own, named after their headings.
    fn divide(&self, sources: &[Arc<Note>], drafts: &mut Vec<Draft>, changes: &mut Vec<Change>) {
        let mut taken: Option<BTreeSet<String>> = None;
        for at in 0..drafts.len() {
            let surplus = divide::surplus(&drafts[at]);
            if surplus.is_empty() {
                continue;
            }
            let made = drafts.iter().chain(self.set.drafts.values());
            let taken = taken.get_or_insert_with(|| made.map(|draft| loose_key(&draft.path)).collect());
            let whole = drafts[at].note();
            let (title, kind) = (link::unlinked(&whole.title()), whole.kind().unwrap_or(""));
            let own: Vec<Arc<Note>> =
                sources.iter().filter(|one| drafts[at].sources.contains(&one.path)).cloned().collect();
            // From the end, so that a section which finds no name only leaves the note longer.
            let mut parts = Vec::new();
            for section in surplus.into_iter().rev() {
                let is_taken = |path: &str| taken.contains(&loose_key(path));
                let Some(path) = self.paths.named_after(&section.headings[0], &whole.path, is_taken) else { break };
                taken.insert(loose_key(&path));
                drafts[at].body.truncate(section.start);
                changes.push(Change::new(Reason::Divided { note: whole.path.clone(), part: path.clone() }));
                let text = format!("{title}: {}", link::unlinked(&section.headings.join("; ")));
                let part = Part { path, kind: kind.into(), description: String::new(), body: section.body };
                parts.push(self.draft(part, &own, Description { text, origin: Origin::Layout }, &[]));
            }
            drafts.extend(parts.into_iter().rev());
        }
    }

    /// The parts of a split note link to each other, where the plan has not done so.
    fn link_parts(&self, drafts: &mut [Draft], sources: &[Arc<Note>], homes: &[usize]) {
        let mut siblings: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        for (source, &home) in sources.iter().zip(homes).filter(|(source, _)| !self.context.is_index(&source.path)) {
            let parts: Vec<usize> = (0..drafts.len()).filter(|at| drafts[*at].sources.contains(&source.path)).collect();
            for &part in &parts {
                let is_near = |other: &&usize| parts.len() <= MOST_SIBLINGS || [part, **other].contains(&home);
                siblings.entry(part).or_default().extend(parts.iter().filter(|other| **other != part).filter(is_near));
            }
        }
        for (at, others) in siblings {
            let linked: Vec<String> =
                link::scan(&join(&drafts[at].body)).iter().map(|to| loose_key(&to.target)).collect();
            let missing =
                others.iter().map(|other| &drafts[*other]).filter(|to| !linked.contains(&loose_key(&to.path)));
            let links: Vec<String> = missing.map(|other| self.wikilink(&drafts[at].path, &other.note())).collect();
            if !links.is_empty() {
                drafts[at].append([Line::layout(format!("{SEE_ALSO}{}", links.join(", ")))]);
            }
        }
    }

    /// By the note's `name`, as Claude Code links, unless that could mean another note.
    fn wikilink(&self, from: &str, to: &Note) -> String {
        let leads_there = |name: &&str| match self.context.before.resolve(from, &Link::new(Kind::Wiki, name, 0..0)) {
            Target::Exact(path) => path == to.path,
            _ => self.context.before.file(&to.path).is_none(),
        };
        match to.name().filter(|name| !name.contains([' ', '|', '#', '[', ']'])).filter(leads_there) {
            Some(name) => format!("[[{name}]]"),
            None => link::between(from, &to.path, path::stem(&to.path)),
        }
    }
}

/// The plan's description, unless it invents a fact or announces an edit that `changes` did not make.
fn planned_description(
    vetter: &mut Vetter,
    place: &str,
    text: &str,
    edits: &[Edit],
    live: &str,
    changes: &mut Vec<Change>,
) -> Option<String> {
    let text = vetter.label("new description", place, text, Mark::default(), changes)?;
    if Stale::without(edit::unmade(edits, changes), live).is_in(&text) {
        changes.push(Change::new(Reason::Unused { what: "new description", why: Refusal::StatesUnmade }).to(text));
        return None;
    }
    Some(text)
}

/// The description of the note at `path`: the `planned` one, or else those of its `sources` that are not stale.
pub fn describe(
    sources: &[Arc<Note>],
    path: &str,
    planned: Option<String>,
    stale: &Stale,
    changes: &mut Vec<Change>,
) -> Description {
    let old: Vec<&Arc<Note>> = sources.iter().filter(|note| !note.description().is_empty()).collect();
    let mut seen = BTreeSet::new();
    let kept: Vec<&Arc<Note>> = old
        .iter()
        .copied()
        .filter(|note| overruling(note, changes).is_none())
        .filter(|note| !stale.is_in(note.description()) && seen.insert(note.description()))
        .collect();
    let (reason, new) = match (planned, &kept[..]) {
        (Some(text), _) => (Reason::Described, Description { text, origin: Origin::New }),
        (None, [only]) => {
            (Reason::Stale, Description { text: only.description().into(), origin: Origin::Derived((*only).clone()) })
        }
        // Each is a sentence after its own title, so that none reads as going on from another.
        (None, [first, ..]) => {
            let part = |note: &&Arc<Note>| {
                format!("{}: {}.", link::unlinked(&note.title()), note.description().trim_end_matches('.'))
            };
            let text = kept.iter().map(part).collect::<Vec<_>>().join(" ");
            (Reason::Stale, Description { text, origin: Origin::Derived((*first).clone()) })
        }
        (None, []) => {
            let title = old.first().map(|note| link::unlinked(&note.title())).filter(|title| !stale.is_in(title));
            let plain = || if old.is_empty() { String::new() } else { path::stem(path).replace(['-', '_'], " ") };
            (Reason::Stale, Description { text: title.unwrap_or_else(plain), origin: Origin::Layout })
        }
    };
    let replaced = old.iter().filter(|note| !nfc(&new.text).contains(&*nfc(note.description().trim_end_matches('.'))));
    let recorded = changes.len();
    for note in replaced {
        let line = note.front.field("description").map(|field| Quote::new(note, &field.lines));
        let evidence = overruling(note, changes).map_or(Vec::new(), |cause| cause.evidence.clone());
        let change = Change::new(reason.clone()).of(line).to(&new.text).citing(evidence);
        changes.push(stale.explain(note.description(), change));
    }
    let is_new = matches!(new.origin, Origin::New) && old.iter().all(|note| note.description() != new.text);
    if is_new && changes.len() == recorded {
        changes.push(Change::new(Reason::FirstDescription(path.into())).to(&new.text));
    }
    new
}

/// The change that drops all of `note` as superseded, if there is one.
fn overruling<'c>(note: &Note, changes: &'c [Change]) -> Option<&'c Change> {
    let covers = |old: &Quote| note.blocks().iter().all(|block| old.overlaps(&note.path, block));
    let mut drops = changes.iter().filter(|change| change.effect == Effect::Overruled && change.words.is_none());
    drops.find(|change| change.old.as_ref().is_some_and(|old| old.file == note.path && covers(old)))
}

fn bytes_from(source: &Note, part: &Part) -> usize {
    let own = part.body.iter().filter(|line| line.source().is_some_and(|note| note.path == source.path));
    own.map(|line| line.text.len()).sum()
}

/// The part that links to a source lead to: the one with its path, else with most of its text, else the first.
fn home(source: &Note, parts: &[Part]) -> usize {
    (0..parts.len())
        .rev()
        .max_by_key(|at| (parts[*at].path == source.path, bytes_from(source, &parts[*at])))
        .unwrap_or(0)
}

/// The sources that a part draws on. One of new text alone may draw on any.
fn members(sources: &[Arc<Note>], part: &Part, at_home: &[Arc<Note>]) -> Vec<Arc<Note>> {
    let is_member =
        |source: &&Arc<Note>| at_home.iter().any(|own| own.path == source.path) || bytes_from(source, part) > 0;
    let own: Vec<Arc<Note>> = sources.iter().filter(is_member).cloned().collect();
    if own.is_empty() { sources.to_vec() } else { own }
}

fn is_as_it_was(sources: &[Arc<Note>], drafts: &[Draft]) -> bool {
    let ([old], [draft]) = (sources, drafts) else { return false };
    let new = draft.note();
    // A note that is still too long has yet to be divided.
    (&old.path, old.wording()) == (&new.path, new.wording()) && divide::surplus(draft).is_empty()
}
