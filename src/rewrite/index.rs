//! The index and the sub-indexes. Each is a `tree`, whose `entries` first follow what the operations did.
//!
//! Then one pass does what is `safe` and no more, and another does all that would help: it takes the `planned` entries,
//! reads `pages` back, and makes the index `fit`. The index is `safe` if the two come to the same.

mod entries;
mod fit;
mod pages;
mod planned;
mod tree;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::archive::{self, Holdings};
use super::changeset::{ChangeSet, Proposal};
use super::context::Context;
use super::draft::{Draft, Line, quote};
use super::options::Options;
use super::outcome::{Change, Verdict};
use super::paths::Paths;
use super::reasons::{Effect, Reason};
use crate::memory::index::{self, Role};
use crate::memory::limit::Limit;
use crate::memory::{INDEX, Memory, Note, link, signpost};
use crate::plan::{Op, Plan};
use entries::{Entries, Reach};
use fit::{Fitted, fewest};
use pages::Page;
use planned::Listings;
use tree::{Block, NEUTRAL, Section, Tree};

/// The words of the line that leads to the archive. Earlier releases put it under a heading of the same name.
const ARCHIVE: (&str, &str) = ("Archive", "history, not current");

pub struct Indexed {
    pub proposal: Proposal,
    /// `None` if the index has no change of its own. Otherwise it counts as the last operation.
    pub verdict: Option<Verdict>,
    /// The changes that are not the verdict's.
    pub bookkeeping: Vec<Change>,
}

pub struct Indexer<'a> {
    pub context: &'a Context<'a>,
    pub paths: &'a Paths<'a>,
    pub set: &'a ChangeSet,
    /// The folder that `set` makes, with its links right.
    pub after: &'a Memory,
}

impl Indexer<'_> {
    pub fn update(&self, plan: &Plan, verdicts: &[Verdict], options: &Options) -> Result<Indexed> {
        let (entries, id) = (Entries::new(self.context, self.set, self.after), plan.operations.len() + 1);
        let (listings, mut changes) = planned::vet(&entries, plan, verdicts, options.holds_back);
        // What is taken out of the index must have somewhere to go.
        let has_archive = self.context.before.index.iter().all(|old| archive::path_for(self.context, old).is_ok());
        let mut start = self.read(&entries, &listings);
        let will_place = !options.safe_only && options.status(id, false, None).0.is_applied();
        let followed = self.follow(&entries, &mut start, will_place.then_some(&listings), has_archive);

        let (safe, full) = rayon::join(
            || self.pass(&entries, start.clone(), &Listings::new(), Reach::Safe),
            || has_archive.then(|| self.pass(&entries, start.clone(), &listings, Reach::Full)),
        );
        let safe = safe?;
        let full = full.transpose()?.unwrap_or_else(|| safe.clone());
        let (status, problem) = options.status(id, files(&full) == files(&safe), None);

        changes.extend(full.changes.iter().cloned());
        let upkeep = "Keeps every note reachable from an index that loads whole.";
        let reason = if plan.index.is_empty() { upkeep } else { "The plan's index." };
        let verdict = (!plan.index.is_empty() || !changes.is_empty()).then(|| Verdict {
            decision: options.decisions.get(&id).copied(),
            problem,
            changes,
            ..Verdict::new(id, Op::Index, status, vec![INDEX.into()], reason)
        });
        // Where the verdict is not applied, the safe pass is still made, and belongs to no operation.
        let (mut proposal, bookkeeping) = match status.is_applied() {
            true => (full, followed.clone()),
            false => (safe.clone(), [followed.clone(), safe.changes].concat()),
        };
        proposal.changes.extend(followed);
        Ok(Indexed { proposal, verdict, bookkeeping })
    }

    /// Has the entries follow what the operations did. A new note to which the `plan` gives a section gets no entry yet.
    fn follow(
        &self,
        entries: &Entries,
        state: &mut Fitted,
        plan: Option<&Listings>,
        may_change_index: bool,
    ) -> Vec<Change> {
        let placed = plan.into_iter().flatten().filter(|(_, listed)| listed.section.is_some());
        let mut placed: BTreeSet<String> = placed.map(|(note, _)| note.clone()).collect();
        let mut changes = Vec::new();
        if !self.set.changes.is_empty() {
            for tree in may_change_index.then_some(&mut state.index).into_iter().chain(&mut state.lists) {
                entries.follow(tree, &mut placed, &mut changes);
            }
        }
        changes
    }

    /// The index, and the other lists that may have to change.
    fn read(&self, entries: &Entries, listings: &Listings) -> Fitted {
        let after = self.after;
        let named: BTreeSet<&String> = listings.values().filter_map(|listed| listed.list.as_ref()).collect();
        let parse = |file: &Arc<Note>| Tree::parse(after, file, &linked(self.set.current(file)));
        let index = after.index.as_ref().map(parse).unwrap_or_else(|| {
            let encoding = after.notes.values().next().map(|note| note.encoding.for_index()).unwrap_or_default();
            let empty = Draft::new(INDEX.into(), encoding, Vec::new());
            Tree::parse(after, &empty.note(), &empty)
        });
        let is_open = |note: &Note| {
            let is_list = signpost::is_page(note) || (!self.set.changes.is_empty() && index::is_list(after, note));
            (is_list || named.contains(&note.path)) && entries.is_open(note)
        };
        let lists = after.notes.par_iter().filter(|(_, note)| is_open(note)).map(|(_, note)| parse(note)).collect();
        Fitted { index, lists, notes: Vec::new(), spare: BTreeSet::new(), changes: Vec::new(), is_trial: false }
    }

    fn pass(&self, entries: &Entries, mut state: Fitted, listings: &Listings, reach: Reach) -> Result<Proposal> {
        if self.after.index.as_ref().is_some_and(|old| old.path != INDEX || !old.encoding.is_loadable()) {
            if reach == Reach::Safe {
                return Ok(self.proposal(state));
            }
            state.index.file.path = INDEX.into();
            state.index.file.encoding = state.index.file.encoding.for_index();
            state.changes.push(Change::new(Reason::Encoded));
        }
        if reach == Reach::Full {
            self.rearrange(entries, &mut state, listings);
        }
        entries.mend_links(&mut state.index, reach, &mut state.changes);
        entries::remove_repeats(&mut state.index, &mut state.changes);
        // The index must have room for the line that leads to the archive, but making room may be what first needs one.
        let has_history = self.after.notes.values().any(|note| signpost::is_history(note));
        let proposal = self.attempt(entries, &state, reach, has_history)?;
        if has_history || !self.loses_lines(&proposal) {
            return Ok(proposal);
        }
        let mut proposal = self.attempt(entries, &state, reach, true)?;
        // With less room, the lines may have gone whole to a page instead.
        if !self.loses_lines(&proposal) {
            let is_ours = |line: &Line| line.source().is_none() && line.text.ends_with(ARCHIVE.1);
            proposal.changes.retain(|change| !change.swap().1.ends_with(ARCHIVE.1));
            proposal.drafts.iter_mut().for_each(|draft| draft.remove_lines(|line| is_ours(line)));
        }
        Ok(proposal)
    }

    fn loses_lines(&self, proposal: &Proposal) -> bool {
        let before = self.context.before;
        let paths: BTreeSet<&String> =
            proposal.drafts.iter().map(|draft| &draft.path).chain(proposal.moves.keys()).collect();
        let others = self.set.drafts.values().filter(|draft| !paths.contains(&draft.path));
        let holdings = Holdings::of(before, others.chain(&proposal.drafts));
        paths.iter().filter_map(|path| before.file(path)).any(|old| !holdings.lost_blocks(old).is_empty())
    }

    fn attempt(&self, entries: &Entries, start: &Fitted, reach: Reach, has_archive: bool) -> Result<Proposal> {
        let (limit, mut state) = (self.context.limit, start.clone());
        self.lead_to_archive(entries, &mut state, has_archive);
        self.list_unreachable(entries, &start.index, &mut state);
        match reach {
            // No line that loads gives way to a new one.
            Reach::Safe if start.index.fits(limit) && !state.index.fits(limit) => state = start.clone(),
            Reach::Safe => state.cut_off(entries, limit),
            Reach::Full if state.index.fits(limit.with_room()) => {}
            Reach::Full => {
                state = read_back(entries, start);
                entries.mend_links(&mut state.index, reach, &mut state.changes);
                self.lead_to_archive(entries, &mut state, has_archive);
                // A link in a hook may be about to go.
                self.list_unreachable(entries, &state.as_names(entries), &mut state);
                state.fit(entries, self.paths, limit.fitted());
                end_neutrally(entries, &mut state.index);
            }
        }
        // With the lines between them gone, two entries may have become repeats.
        entries::remove_repeats(&mut state.index, &mut state.changes);
        if reach == Reach::Full && !state.index.fits(limit.with_room()) {
            let has_block = state.index.root.all_blocks().any(Block::is_managed);
            let block = if has_block { ", or shorten the block between another tool's markers" } else { "" };
            let Limit { lines, units } = limit;
            bail!("no index fits in {lines} lines and {units} units\nRaise --limit-lines or --limit-size{block}.");
        }
        Ok(self.proposal(state))
    }

    /// Takes the plan's entries, and undoes the layout of earlier runs where that is no longer needed.
    fn rearrange(&self, entries: &Entries, state: &mut Fitted, listings: &Listings) {
        let unfolded = read_back(entries, state);
        if !listings.is_empty() || unfolded.index.fits(self.context.limit.fitted()) {
            *state = unfolded;
        }
        let top = state.index.top();
        let is_old = |own: &Section| own.is_named(ARCHIVE.0) && own.blocks.iter().any(|b| entries.leads_to_archive(b));
        if let Some(at) = top.children.iter().position(is_old) {
            let mut old = top.children.remove(at);
            top.children.splice(at..at, std::mem::take(&mut old.children));
            top.add_entries(old.extract(|block| entries.leads_to_archive(block)));
            old.blocks.retain(|block| block.role != Role::Blank);
            state.changes.push(Change::new(Reason::EntryMoved(NEUTRAL.into())).of(quote(&old.heading)));
            state.index.neutral_heading().add_entries(old.blocks);
        }
        if !listings.is_empty() {
            let was = state.index.render().text();
            planned::apply(entries, state, listings);
            if state.index.render().text() != was {
                end_neutrally(entries, &mut state.index);
            }
        }
    }

    fn lead_to_archive(&self, entries: &Entries, state: &mut Fitted, has_archive: bool) {
        let Some(list) = archive::list_path(self.context).filter(|_| has_archive) else { return };
        let leads_there =
            |note: &Note| note.links().iter().any(|link| self.after.resolve(&note.path, link).path() == Some(&list));
        let mut live = self.after.files().filter(|note| !note.is_retired());
        if self.after.notes.contains_key(&list) && live.any(|note| leads_there(note)) {
            return;
        }
        let line = Block::for_note(self.after, INDEX, &state.index.form.as_list(), &list, ARCHIVE);
        state.changes.push(Change::new(Reason::NewEntry).to(line.text()));
        state.index.is_rearranged = true;
        state.index.top().add_entries(vec![line]);
        end_neutrally(entries, &mut state.index);
    }

    /// Notes that nothing leads to `from` an index get entries while there is room, and the rest go on one page. So do
    /// logs, and notes whose entry the user has commented out.
    fn list_unreachable(&self, entries: &Entries, from: &Tree, state: &mut Fitted) {
        let limit = self.context.limit;
        let lists = state.lists.iter().filter(|list| list.is_rearranged).map(|list| list.render().note());
        let mut notes = entries.unreachable(&from.render().note(), &lists.collect::<Vec<_>>());
        notes.retain(|note| !state.spare.contains(&note.path));
        let blocks = state.index.root.all_blocks();
        let comments = blocks.flat_map(|block| if block.role == Role::Hidden { &block.lines } else { &block.above });
        let in_comments = comments.flat_map(|line| link::scan(&line.text.replace("<!--", " ").replace("-->", " ")));
        let left_out: BTreeSet<&str> = in_comments.filter_map(|link| self.after.resolve(INDEX, &link).path()).collect();
        let (mut direct, mut paged) = (Vec::new(), Vec::new());
        for note in notes {
            let entry = entries.new_entry(INDEX, &state.index.form, note);
            state.changes.push(Change::new(Reason::Unreachable).to(entry.text()));
            let is_left_out = note.path.starts_with("logs/") || left_out.contains(note.path.as_str());
            if is_left_out { paged.push(entry) } else { direct.push(entry) }
        }
        let fits_with = |count: usize, goal| {
            let mut trial = state.index.clone();
            trial.neutral().add_entries(direct[..count].to_vec());
            trial.fits(goal)
        };
        // A few more lines cost less than a hop, even in an index that has yet to be fitted.
        const FEW: usize = 8;
        if direct.len() > FEW && !fits_with(direct.len(), limit.with_room()) {
            let room = fewest(direct.len(), |count| !fits_with(count + 1, limit.fitted()));
            paged.splice(0..0, direct.split_off(room));
        }
        if !direct.is_empty() {
            state.index.neutral().add_entries(direct);
        }
        if !paged.is_empty() {
            let mut page = Page::Unlisted.open(entries, &state.index, &mut state.lists, &state.spare);
            pages::graft(&mut page.root, Section::of(paged));
            state.add_page(entries, Page::Unlisted, page);
        }
    }

    /// The files that differ from what they were before this step.
    fn proposal(&self, state: Fitted) -> Proposal {
        let Fitted { index, lists, notes, spare, mut changes, .. } = state;
        let mut proposal = Proposal { drafts: notes, ..Proposal::default() };
        if let Some(old) = self.after.index.as_ref().filter(|old| old.path != index.path()) {
            proposal.moves.insert(old.path.clone(), INDEX.into());
        }
        proposal.drafts.extend(self.after.notes.values().filter_map(|note| self.citing(note, &spare)));
        proposal.moves.extend(spare.into_iter().map(|page| (page, index.path().to_owned())));
        for draft in lists.iter().chain([&index]).map(Tree::render) {
            let is_new =
                self.after.file(&draft.path).map_or(!draft.body.is_empty(), |old| old.bytes() != draft.note().bytes());
            proposal.drafts.extend(is_new.then_some(draft));
        }
        // A page that comes out as it was is no change.
        if proposal.drafts.is_empty() {
            changes.retain(|change| change.effect == Effect::Discarded);
        }
        Proposal { changes, ..proposal }
    }

    /// An archive file with links to `pages`, which are gone, so that those links have to follow.
    fn citing(&self, file: &Arc<Note>, pages: &BTreeSet<String>) -> Option<Draft> {
        let mut draft = None;
        for link in file.links().iter().filter(|_| !pages.is_empty() && signpost::is_history(file)) {
            if self.after.resolve(&file.path, link).path().is_some_and(|to| pages.contains(to)) {
                let Draft { front, body, .. } = draft.get_or_insert_with(|| linked(self.set.current(file)));
                front.iter_mut().chain(body).nth(link.line - 1)?.is_linked = false;
            }
        }
        draft
    }
}

/// Claude Code appends at the end, so the last heading must say nothing of what comes there.
fn end_neutrally(entries: &Entries, index: &mut Tree) {
    let top = index.top();
    if !top.children.is_empty() || (top.level > 0 && top.blocks.iter().any(|block| entries.leads_to_archive(block))) {
        index.neutral_heading();
    }
}

fn read_back(entries: &Entries, start: &Fitted) -> Fitted {
    let mut state = start.clone();
    let pages = pages::read_back(entries, &mut state.index, &mut state.lists);
    state.changes.extend(pages.iter().map(|page| Change::new(Reason::PageReadBack(page.clone()))));
    state.spare.extend(pages);
    state.index.root.prune();
    state
}

/// A file that needed no draft so far has its links right as they are.
fn linked(mut draft: Draft) -> Draft {
    draft.front.iter_mut().chain(&mut draft.body).for_each(|line| line.is_linked = true);
    draft
}

fn files(proposal: &Proposal) -> BTreeSet<(&str, Vec<u8>)> {
    proposal.drafts.iter().map(|draft| (draft.path.as_str(), draft.note().bytes().to_vec())).collect()
}
