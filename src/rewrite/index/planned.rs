//! The plan's entries, which are taken as written: each with its words, under its section.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::entries::{Entries, removed, replaced};
use super::fit::Fitted;
use super::tree::{Block, Section, Tree};
use crate::memory::index::{Form, Role};
use crate::memory::{INDEX, Note, path, signpost};
use crate::plan::{Listing, Op, Plan, Word};
use crate::rewrite::build;
use crate::rewrite::context::left_to_the_user;
use crate::rewrite::draft::Origin;
use crate::rewrite::invention::Vetter;
use crate::rewrite::outcome::{Change, Quote, Status, Verdict};
use crate::rewrite::reasons::{Effect, Reason, Refusal, Withheld};
use crate::rewrite::stale::Stale;
use crate::text::fold;

/// An entry of the plan that passed. What is `None` stays as it was.
#[derive(Clone)]
pub struct Listed {
    /// The path of its sub-index, if it is not for the index.
    pub list: Option<String>,
    /// Its place in the plan.
    position: usize,
    item: Option<usize>,
    pub section: Option<String>,
    title: Option<String>,
    hook: Option<String>,
}

/// By note of the new folder.
pub type Listings = BTreeMap<String, Listed>;

/// The plan's entries without the words that invent a fact, repeat what was overruled, or describe what was not done,
/// and the changes that say what was left out.
pub fn vet(entries: &Entries, plan: &Plan, verdicts: &[Verdict], holds_back: bool) -> (Listings, Vec<Change>) {
    let Entries { context, set, after, .. } = *entries;
    let mut by_note: BTreeMap<&str, Vec<&Verdict>> = BTreeMap::new();
    for verdict in verdicts {
        verdict.notes.iter().chain(verdict.made()).for_each(|note| by_note.entry(note).or_default().push(verdict));
    }
    // An entry for a merged-away note counts only if its target has none.
    let mut planned: Vec<(usize, &Listing)> = plan.index.iter().enumerate().collect();
    planned.sort_by_key(|(_, listing)| after.find(&listing.note).is_none());
    let (mut listings, mut changes) = (Listings::new(), Vec::new());
    for (position, listing) in planned {
        let written = path::trimmed(&listing.note);
        let path = after.find(written).or(context.before.find(written)).map_or(written, |note| &note.path);
        let operations = by_note.get(path).map_or(&[][..], Vec::as_slice);
        let unused = |reason: Reason| {
            Change::new(reason).to(listing.hook.clone().unwrap_or_default()).numbered(listing.mark.item)
        };
        // If an operation names the note, its own verdict says why the entry is not used.
        let Some(note) = after.notes.get(set.destination(path)) else {
            if operations.is_empty() {
                changes.push(unused(Reason::Unused { what: "entry", why: Refusal::NoNote(written.into()) }));
            }
            continue;
        };
        let is_listable = !note.is_retired() && !context.protection.excludes(&note.path) && !signpost::is_page(note);
        if !is_listable || set.put_away.contains(path) || listings.contains_key(&note.path) {
            continue;
        }
        // The entry of a rule says the rule too, so it changes only with an operation that the user has accepted.
        let is_accepted = listing.mark.has_consent() || operations.iter().any(|own| own.status == Status::Review);
        if let Some(why) = left_to_the_user(note).filter(|_| holds_back && !is_accepted) {
            let mut old = context.entries_of(path).filter_map(|item| item.entry());
            if operations.is_empty() && listing.hook.as_ref().is_some_and(|hook| old.all(|old| old.hook != *hook)) {
                changes.push(unused(Reason::Withheld(why)));
            }
            continue;
        }
        let keeps_its_words = context.protection.of(note).is_some() && context.entries_of(&note.path).next().is_some();
        let unmade = unmade_in(note, plan, operations).filter(|_| !keeps_its_words);
        let listed = vet_words(entries, listing, note, unmade.as_ref(), &mut changes);
        listings.insert(note.path.clone(), Listed { position, ..listed });
    }
    (listings, changes)
}

/// What an entry for `note` must not say, since those edits of its `operations` were not made. `None` if a whole
/// operation was not: the words for its result do not describe the note that stays in its place.
fn unmade_in(note: &Note, plan: &Plan, operations: &[&Verdict]) -> Option<Stale> {
    let mut unmade = Vec::new();
    for verdict in operations {
        let edits = plan.operations[verdict.id - 1].edits();
        let is_cosmetic = verdict.op == Op::Fix && edits.is_empty();
        if !verdict.status.is_applied() && !is_cosmetic {
            return None;
        }
        unmade.extend(build::unmade(edits, &verdict.changes));
    }
    Some(Stale::without(unmade, note.body()))
}

/// With no `unmade`, only its section is used.
fn vet_words(
    entries: &Entries,
    listing: &Listing,
    note: &Note,
    unmade: Option<&Stale>,
    changes: &mut Vec<Change>,
) -> Listed {
    let (context, mark, draft) = (entries.context, listing.mark, entries.set.drafts.get(&note.path));
    let paths = draft.map_or(std::slice::from_ref(&note.path), |draft| &draft.sources);
    let sources: Vec<_> = paths.iter().filter_map(|path| context.before.file(path)).cloned().collect();
    let cited = draft.map(|_| Quote { file: String::new(), ..Quote::new(note, &note.body_lines()) });
    let mut vetter = Vetter::new(context, &sources, Vec::from_iter(cited));
    let section = vetter.label("section", INDEX, listing.section.trim_start_matches(['#', ' ']), mark, changes);
    let list = entries.after.find(entries.set.destination(listing.list.trim()));
    let is_open = |list: &&Arc<Note>| entries.is_open(list) && !context.is_index(&list.path) && list.path != note.path;
    let list = list.filter(is_open).map(|list| list.path.clone());
    let mut listed = Listed { list, position: 0, item: mark.item, section, title: None, hook: None };
    if mark.word == Word::RejectedBefore {
        changes.push(Change::new(Reason::Withheld(Withheld::RejectedBefore)).to(&note.path).numbered(mark.item));
    }
    let Some(unmade) = unmade else { return listed };
    let mut vet = |what: &'static str, text: &str| {
        let unused = match (unmade.is_in(text), entries.is_stale(note, text)) {
            (true, _) if mark.word != Word::Vouched => Reason::Unused { what, why: Refusal::StatesUnmade },
            (_, true) if mark.word != Word::Vouched => Reason::Stale,
            _ => return vetter.label(what, INDEX, text, mark, changes),
        };
        changes.push(Change { effect: Effect::Discarded, ..Change::new(unused) }.to(text).numbered(mark.item));
        None
    };
    listed.title = vet("new title", &listing.title);
    let is_none = |hook: &str| hook.trim().is_empty().then(String::new);
    listed.hook = listing.hook.as_ref().and_then(|hook| is_none(hook).or_else(|| vet("new hook", hook)));
    listed
}

/// An entry for a sub-index leaves the index, and takes along the words that the plan does not replace.
pub fn apply(entries: &Entries, state: &mut Fitted, listings: &Listings) {
    let (mut listings, changes) = (listings.clone(), &mut state.changes);
    state.index.root.visit(&mut |section| {
        section.extract(|block| {
            let listed = block.note().and_then(|note| listings.get_mut(note)).filter(|_| block.nested.is_empty());
            let Some((Listed { list: Some(list), title, hook, .. }, old)) = listed.zip(block.entry()) else {
                return false;
            };
            title.get_or_insert_with(|| old.title.clone());
            hook.get_or_insert_with(|| old.hook.clone());
            changes.push(removed(Reason::EntryMoved(list.clone()), block));
            true
        });
    });
    for (tree, at) in [&mut state.index].into_iter().chain(&mut state.lists).zip(0..) {
        let mut own = listings.clone();
        own.retain(|_, listed| listed.list.as_deref() == (at > 0).then_some(tree.path()));
        if at == 0 || !own.is_empty() {
            apply_to(entries, tree, &own, changes);
        }
    }
}

fn apply_to(entries: &Entries, tree: &mut Tree, listings: &Listings, changes: &mut Vec<Change>) {
    let (from, usual) = (tree.path().to_owned(), tree.form.clone());
    let old: BTreeSet<String> = tree.root.all_blocks().filter_map(Block::note).map(str::to_owned).collect();
    // A plan that lists only a few notes has no view on the order of the rest.
    let is_whole = listings.len() * 2 > old.len() + listings.keys().filter(|note| !old.contains(*note)).count();
    let (mut moving, mut seen) = (Vec::<Block>::new(), BTreeSet::new());
    tree.root.visit(&mut |section| {
        let is_repeat = |block: &mut Block| {
            let listed = block.note().and_then(|note| Some((note, listings.get(note)?)));
            listed.is_some_and(|(note, listed)| {
                !seen.insert(note.to_owned()) && listed.hook.is_some() && block.nested.is_empty()
            })
        };
        changes.extend(section.extract(is_repeat).iter().map(|old| removed(Reason::EntriesJoined, old)));
        section.blocks.iter_mut().for_each(|block| changes.extend(reword(entries, &from, block, listings, None)));
        let name = fold(section.name());
        // Among prose, an entry's place may say what it applies to.
        let is_plain_list = section.blocks.iter().all(|block| block.role != Role::Text && block.indent() == 0);
        moving.extend(section.extract(|block| {
            let Some(listed) = block.note().and_then(|note| listings.get(note)) else { return false };
            let Some(wanted) = &listed.section else { return false };
            if fold(wanted) != name {
                changes.push(removed(Reason::EntryMoved(wanted.clone()), block).numbered(listed.item));
            }
            fold(wanted) != name || (is_whole && is_plain_list)
        }));
    });
    for (note, listed) in listings.iter().filter(|(note, _)| !old.contains(*note)) {
        let (title, hook) = entries.own_words(&entries.after.notes[note]);
        let words = (listed.title.as_ref().unwrap_or(&title), listed.hook.as_ref().unwrap_or(&hook));
        let new = written(entries, &from, &usual, note, words);
        changes.push(Change::new(Reason::NewEntry).to(new.text()).numbered(listed.item));
        moving.push(new);
    }
    place(entries, tree, moving, listings, is_whole);
    tree.root.prune();
    if is_whole {
        order(tree.top(), listings);
    }
    tree.is_rearranged |= changes.iter().any(|change| change.effect != Effect::Discarded);
}

fn written(entries: &Entries, from: &str, form: &Form, note: &str, words: (&String, &String)) -> Block {
    let mut block = Block::for_note(entries.after, from, form, note, (words.0, words.1));
    // Its hook may link to a note by a name that an operation has changed.
    (block.lines[0].origin, block.lines[0].is_linked) = (Origin::New, false);
    block
}

/// Gives `block` the plan's words, or the `form` of another table.
fn reword(
    entries: &Entries,
    from: &str,
    block: &mut Block,
    listings: &Listings,
    form: Option<&Form>,
) -> Option<Change> {
    let (note, entry) = (block.note()?, block.entry()?);
    let listed = listings.get(note)?;
    let (title, hook) = (listed.title.as_ref().unwrap_or(&entry.title), listed.hook.as_ref().unwrap_or(&entry.hook));
    if form.is_none() && (title, hook) == (&entry.title, &entry.hook) {
        return None;
    }
    // A bare name has no place for a title.
    let own = if entry.form == Form::bare() && entry.hook.is_empty() { &Form::default() } else { &entry.form };
    let new = written(entries, from, form.unwrap_or(own), note, (title, hook));
    if new.text() == block.text() {
        return None;
    }
    let change = replaced(Reason::EntryChanged, block, &new).numbered(listed.item);
    match form {
        Some(_) => (block.role, block.lines) = (new.role, new.lines),
        None => block.reword(new),
    }
    Some(change)
}

fn place(entries: &Entries, tree: &mut Tree, mut moving: Vec<Block>, listings: &Listings, is_whole: bool) {
    let listed = |block: &Block| block.note().and_then(|note| listings.get(note));
    moving.sort_by_key(|block| listed(block).map(|listed| listed.position));
    let mut groups: Vec<(Option<&String>, Vec<Block>)> = Vec::new();
    for mut block in moving {
        let section = listed(&block).and_then(|listed| listed.section.as_ref());
        block.outdent(block.indent());
        match groups.iter_mut().find(|(name, _)| name.map(|name| fold(name)) == section.map(|name| fold(name))) {
            Some((_, blocks)) => blocks.push(block),
            None => groups.push((section, vec![block])),
        }
    }
    let (from, usual) = (tree.path().to_owned(), tree.form.clone());
    groups.sort_by_key(|(name, _)| name.is_none());
    for (name, mut blocks) in groups {
        let section = match name {
            Some(name) => tree.section(name, Origin::New),
            None => tree.neutral(),
        };
        let form = Form::of(section.blocks.iter().filter_map(Block::entry)).unwrap_or(usual.clone());
        for block in &mut blocks {
            if block.entry().is_some_and(|entry| !entry.form.fits(&form)) {
                reword(entries, &from, block, listings, Some(&form));
            }
        }
        let first = section.blocks.iter().position(|block| block.entry().is_some());
        match first.filter(|_| is_whole && section.blocks.iter().all(|block| block.role != Role::Text)) {
            Some(first) => drop(section.blocks.splice(first..first, blocks)),
            None => section.add_entries(blocks),
        }
    }
}

/// Sections go in the plan's order. Prose that came before any of them stays in front, and the rest goes last.
fn order(section: &mut Section, listings: &Listings) {
    let first = |section: &Section| {
        section.all_blocks().filter_map(|block| listings.get(block.note()?)).map(|listed| listed.position).min()
    };
    let has_entries = |section: &&Section| section.all_blocks().any(|block| block.entry().is_some());
    let opening = section.children.iter().take_while(|child| !has_entries(child)).count();
    section.children[opening..].sort_by_cached_key(|child| first(child).unwrap_or(usize::MAX));
    section.children.iter_mut().for_each(|child| order(child, listings));
}
