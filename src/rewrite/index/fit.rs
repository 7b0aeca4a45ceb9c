//! Makes an index load whole, with no model.
//!
//! With full reach it is brought down to Claude Code's own goal. Blank lines go. Then whole sections of prose become
//! notes, the oldest first. Then the oldest entries shrink to their file names, the user's rules last. Only then do
//! entries go to a page, because agents often skip a second hop.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::entries::{Entries, remove_repeats, removed};
use super::pages::{self, Page};
use super::tree::{Block, NEUTRAL, Section, Tree};
use crate::facts;
use crate::memory::frontmatter::SPLIT_FROM;
use crate::memory::index::{self, Form, Role};
use crate::memory::limit::Limit;
use crate::memory::signpost::{self, PAGE_PREFIX};
use crate::memory::{link, path};
use crate::rewrite::draft::{self, Draft, Line};
use crate::rewrite::outcome::Change;
use crate::rewrite::paths::Paths;
use crate::rewrite::reasons::Reason;
use crate::text::markdown::{is_table_row, list_marker};
use crate::text::{clip, fold};

/// About the length that Claude Code asks of an index line.
const ROW: usize = 150;
/// Prose of no more lines and bytes than this saves little by moving, and is often a rule. It goes after the hooks.
const SHORT_LINES: usize = 3;
const SHORT_BYTES: usize = 400;
/// A heading may be longer than an entry's title can be.
const TITLE: usize = 120;
const NO_HEADING: &str = "Notes from the index";

/// The index and what was moved out of it, in one pass.
#[derive(Clone)]
pub struct Fitted {
    pub index: Tree,
    /// The sub-indexes and pages.
    pub lists: Vec<Tree>,
    /// Notes that were sections.
    pub notes: Vec<Draft>,
    /// The pages that were read back.
    pub spare: BTreeSet<String>,
    pub changes: Vec<Change>,
    /// Whether it is only made to be measured. Quoting each entry that shrinks would then take most of the time.
    pub is_trial: bool,
}

/// Where a section is in the tree: its place among the children at each level below the top.
type Address = Vec<usize>;

/// The least number up to `most` that is enough, or else `most`.
pub fn fewest(most: usize, is_enough: impl Fn(usize) -> bool) -> usize {
    (0..most).collect::<Vec<_>>().partition_point(|number| !is_enough(*number))
}

impl Fitted {
    fn trial(&self) -> Self {
        Self { is_trial: true, ..self.clone() }
    }

    /// Does as few of `most` steps as are enough.
    fn until(&mut self, is_enough: impl Fn(&Self) -> bool, most: usize, step: impl Fn(&mut Self, usize)) {
        let after = |count: usize| {
            let mut trial = self.trial();
            step(&mut trial, count);
            trial
        };
        if most > 0 && !is_enough(self) {
            let count = fewest(most, |count| count > 0 && is_enough(&after(count)));
            step(self, count);
        }
    }

    /// Blank lines between paragraphs stay.
    fn tighten(&mut self) {
        let mut count = 0;
        self.index.root.visit(&mut |section| {
            let is_prose = |block: &Block| {
                let first = &block.lines[0].text;
                block.role != Role::Blank && (list_marker(first).is_none() || is_table_row(first))
            };
            for at in (0..section.blocks.len()).rev() {
                let is_needed = at > 0
                    && section.blocks[at - 1].role != Role::Blank
                    && section
                        .blocks
                        .get(at + 1)
                        .is_some_and(|next| is_prose(next) || is_table_row(&section.blocks[at - 1].text()));
                if section.blocks[at].role == Role::Blank && !is_needed {
                    section.blocks.remove(at);
                    count += 1;
                }
            }
        });
        (self.index.is_spaced, self.index.is_rearranged) = (false, true);
        self.changes.extend((count > 0).then(|| Change::new(Reason::Tightened(count))));
    }

    /// For an index past `limit`: moves what would not load anyway to a page, and as many lines before it as the entry
    /// for that page needs.
    pub fn cut_off(&mut self, entries: &Entries, limit: Limit) {
        if self.index.fits(limit) || entries.after.ignored.contains(self.index.path()) {
            return;
        }
        self.tighten();
        let count = self.index.root.all_blocks().filter(|block| can_leave(entries, block)).count();
        let tail: Vec<usize> = (0..count).rev().collect();
        self.until(|trial| trial.index.fits(limit), count, |trial, count| trial.page(entries, &tail[..count]));
    }

    pub fn fit(&mut self, entries: &Entries, paths: &Paths, goal: Limit) {
        let fits = |trial: &Self| trial.index.fits(goal);
        let names_would_fit = |trial: &Self| fits(trial) || trial.as_names(entries).fits(goal);
        self.tighten();
        let long = prose(self.index.top(), true);
        self.until(fits, long.len(), |trial, count| trial.move_out(entries, paths, &long[..count]));
        let short = prose(self.index.top(), false);
        self.until(names_would_fit, short.len(), |trial, count| trial.move_out(entries, paths, &short[..count]));
        let leaving = self.oldest(entries, can_leave);
        self.until(names_would_fit, leaving.len(), |trial, count| trial.page(entries, &leaving[..count]));
        let shrinking = self.oldest(entries, can_shrink);
        self.until(fits, shrinking.len(), |trial, count| trial.shrink(entries, &shrinking[..count]));
    }

    /// The index with every entry shrunk that can be.
    pub fn as_names(&self, entries: &Entries) -> Tree {
        let mut trial = self.trial();
        trial.shrink(entries, &self.oldest(entries, can_shrink));
        trial.index
    }

    /// The places among the blocks that `counts`, those of the oldest notes first, and of the user's rules last.
    fn oldest(&self, entries: &Entries, counts: fn(&Entries, &Block) -> bool) -> Vec<usize> {
        let blocks: Vec<&Block> = self.index.root.all_blocks().filter(|block| counts(entries, block)).collect();
        let mut places: Vec<usize> = (0..blocks.len()).collect();
        places.sort_by_cached_key(|at| match blocks[*at].note().and_then(|path| entries.after.notes.get(path)) {
            Some(note) => (note.is_personal(), note.date()),
            None => (blocks[*at].entry().is_none(), None),
        });
        places
    }

    /// Makes a note of the section at each of `addresses`, and lists it by its heading.
    fn move_out(&mut self, entries: &Entries, paths: &Paths, addresses: &[Address]) {
        let mut addresses = addresses.to_vec();
        addresses.sort_by_key(|address| Reverse(address.clone()));
        let mut pointers = Vec::new();
        for address in addresses {
            let (mut above, mut parent) = (Vec::new(), self.index.top());
            for at in address.iter().take(address.len().saturating_sub(1)) {
                parent = &mut parent.children[*at];
                above.extend(parent.heading.last().cloned());
            }
            let name = address.last().map_or(NO_HEADING.into(), |at| link::unlinked(parent.children[*at].name()));
            let is_taken =
                |path: &str| entries.after.file(path).is_some() || self.notes.iter().any(|own| own.path == path);
            let shown = if entries.context.secrets.are_in(&name) { NO_HEADING } else { &name };
            let Some(path) = paths.named_after(shown, "", is_taken) else { continue };
            let section = match address.last() {
                Some(at) => parent.children.remove(*at),
                None => Section::of(
                    parent.extract(|own| own.entry().is_none() && own.role != Role::Hidden && !own.is_fixed()),
                ),
            };
            self.changes.push(Change::new(Reason::SectionMoved(path.clone())).of(draft::quote(&section.heading)));
            self.add_note(&path, shown, above, section);
            // A title is cut to size, so a longer heading is the hook.
            let words = if shown.chars().count() <= TITLE { (shown, "") } else { (path::stem(&path), shown) };
            pointers
                .insert(0, Block::for_note(entries.after, self.index.path(), &self.index.form.as_list(), &path, words));
        }
        self.index.root.prune();
        if !pointers.is_empty() {
            self.index.neutral().add_entries(pointers);
        }
    }

    /// `above` are the headings that `section` stood under.
    fn add_note(&mut self, path: &str, name: &str, above: Vec<Line>, section: Section) {
        let others = section.sections().into_iter().skip(1).map(|child| link::unlinked(child.name()));
        let description = clip(&[name.to_owned()].into_iter().chain(others).collect::<Vec<_>>().join("; "), 2 * ROW);
        let front = pages::front(path, &description, &format!("type: project\n  {SPLIT_FROM}: [MEMORY]"));
        let mut note = Draft::new(path.to_owned(), self.index.file.encoding.clone(), front);
        let definitions = self.take_definitions(&section).into_iter().flat_map(|block| block.lines).collect();
        let own = Tree { root: section, ..self.index.like(note.clone()) };
        let paragraphs = above.into_iter().map(|heading| vec![heading]).chain([own.render().body, definitions]);
        note.append_all(paragraphs.filter(|lines| !lines.is_empty()).collect());
        self.notes.push(Draft { sources: self.index.file.sources.clone(), ..note });
    }

    /// The definitions of the reference links in `moved`. The index keeps those that it still uses.
    fn take_definitions(&mut self, moved: &Section) -> Vec<Block> {
        if self.index.root.all_blocks().all(|block| defined(block).is_none()) {
            return Vec::new();
        }
        let (gone, staying, mut taken) = (words_in(moved), words_in(&self.index.root), Vec::new());
        self.index.root.visit(&mut |section| {
            section.extract(|block| {
                let label = defined(block).filter(|label| gone.contains(label));
                taken.extend(label.is_some().then(|| block.clone()));
                label.is_some_and(|label| !staying.contains(&label))
            });
        });
        taken
    }

    /// Makes bare names of these of the entries that can shrink, several to a line.
    fn shrink(&mut self, entries: &Entries, chosen: &[usize]) {
        let chosen = BTreeSet::from_iter(chosen);
        let (mut places, from, changes) = (0.., self.index.path().to_owned(), &mut self.changes);
        self.index.root.visit(&mut |section| {
            let mut row: Option<(Arc<Line>, usize, usize)> = None;
            let mut blocks: Vec<Block> = Vec::new();
            for mut block in std::mem::take(&mut section.blocks) {
                let is_chosen = can_shrink(entries, &block) && places.next().is_some_and(|at| chosen.contains(&at));
                let Some(note) = block.note().filter(|_| is_chosen) else {
                    // A name may only join a row of its own list.
                    row =
                        row.filter(|_| block.entry().is_some() && block.indent() == 0 && !is_table_row(&block.text()));
                    blocks.push(block);
                    continue;
                };
                let name = Block::for_note(entries.after, &from, &Form::bare(), note, ("", ""));
                if block.text() != name.text() {
                    changes.extend((!self.is_trial).then(|| removed(Reason::Shortened, &block).to(name.text())));
                    (block.role, block.lines) = (name.role, name.lines);
                }
                let (length, old_row) = (block.text().chars().count(), block.row.take());
                let (line, end, used) = row.take().filter(|(.., used)| used + length <= ROW).unwrap_or_else(|| {
                    (Arc::new(old_row.map_or(block.lines[0].clone(), |old| (*old).clone())), blocks.len(), 0)
                });
                blocks.insert(end, Block { row: Some(line.clone()), ..block });
                row = Some((line, end + 1, used + length));
            }
            section.blocks = blocks;
        });
        // Two entries of one note have one name.
        remove_repeats(&mut self.index, &mut Vec::new());
    }

    /// Moves these of the blocks that can leave to the page, under their headings.
    fn page(&mut self, entries: &Entries, chosen: &[usize]) {
        let chosen = BTreeSet::from_iter(chosen);
        let mut places = 0..;
        let moved = split_off(self.index.top(), &mut |block| {
            can_leave(entries, block) && places.next().is_some_and(|at| chosen.contains(&at))
        });
        let lines = moved.all_blocks().flat_map(Block::all_lines).filter(|line| !line.is_blank()).count();
        let mut page = Page::More.open(entries, &self.index, &mut self.lists, &self.spare);
        let definitions = self.take_definitions(&moved);
        // A definition cannot interrupt a paragraph.
        let gap = (!definitions.is_empty()).then(|| Block::new(Role::Blank, vec![Line::layout("")]));
        pages::graft(&mut page.root, moved);
        page.root.blocks.extend(gap.iter().cloned().chain(definitions).chain(gap.clone()));
        self.changes.push(Change::new(Reason::Paged { lines, page: page.path().to_owned() }));
        self.add_page(entries, Page::More, page);
        self.index.root.prune();
    }

    /// Its entry goes above the sections, in place of any old one.
    pub fn add_page(&mut self, entries: &Entries, kind: Page, mut page: Tree) {
        let (pointer, mut is_there) = (kind.close(entries, &self.index, &mut page), false);
        self.index.root.visit(&mut |section| {
            for old in section.blocks.iter_mut().filter(|block| block.note() == pointer.note()) {
                is_there = true;
                if old.text() != pointer.text() {
                    old.reword(pointer.clone());
                }
            }
        });
        self.index.is_rearranged = true;
        self.index.top().add_entries(Vec::from_iter((!is_there).then_some(pointer)));
        self.spare.remove(page.path());
        self.lists.push(page);
    }
}

/// Whether it leads to a page or to the archive, which nothing else does.
fn is_pointer(entries: &Entries, block: &Block) -> bool {
    let is_page = |path: &str| entries.after.notes.get(path).is_none_or(|note| signpost::is_page(note));
    entries.leads_to_archive(block) || block.note().is_some_and(|path| path.starts_with(PAGE_PREFIX) && is_page(path))
}

fn can_leave(entries: &Entries, block: &Block) -> bool {
    matches!(block.role, Role::Entry(_) | Role::Text) && !block.is_fixed() && !is_pointer(entries, block)
}

fn can_shrink(entries: &Entries, block: &Block) -> bool {
    let is_alone = block.indent() == 0 && block.nested.is_empty() && block.above.is_empty();
    is_alone && block.note().is_some() && !is_pointer(entries, block)
}

/// `[d]: deploy.md` -> `[d]`
fn defined(block: &Block) -> Option<String> {
    let line = Some(&block.lines[0].text).filter(|line| index::is_definition(line))?;
    Some(fold(line[..=line.find("]:")?].trim()))
}

/// The text that may hold reference links.
fn words_in(section: &Section) -> String {
    let blocks = section.all_blocks().filter(|block| defined(block).is_none());
    fold(&blocks.flat_map(Block::all_lines).map(|line| line.text.as_str()).collect::<String>())
}

/// The sections under `top` that are mostly prose and are `long` or not, the oldest first. An empty address stands for
/// the prose under no heading, which goes last.
fn prose(top: &Section, long: bool) -> Vec<Address> {
    let mut found: Vec<(Option<String>, Address)> = Vec::new();
    let is_wanted = |text: &[&Block]| {
        let lines: Vec<&Line> = text.iter().flat_map(|block| &block.lines).collect();
        let bytes: usize = lines.iter().map(|line| line.text.len()).sum();
        !lines.is_empty() && long == (lines.len() > SHORT_LINES || bytes > SHORT_BYTES)
    };
    let mut open: Vec<(Address, &Section)> =
        top.children.iter().enumerate().map(|(at, child)| (vec![at], child)).collect();
    while let Some((address, section)) = open.pop() {
        let (text, others): (Vec<&Block>, Vec<&Block>) =
            section.all_blocks().partition(|block| block.role == Role::Text);
        let bytes = |blocks: &[&Block]| {
            blocks.iter().flat_map(|block| block.all_lines()).map(|line| line.text.len()).sum::<usize>()
        };
        let has_own_prose = section.blocks.iter().any(|block| block.role == Role::Text);
        let is_prose = bytes(&text) * 2 >= bytes(&others) && !text.iter().any(|block| block.is_fixed());
        // A heading with no words of its own only groups its subsections, and each of those moves alone.
        if !has_own_prose || !is_prose {
            open.extend(section.children.iter().enumerate().map(|(at, child)| ([&address[..], &[at]].concat(), child)));
        } else if is_wanted(&text) && (long || !section.is_named(NEUTRAL)) {
            let in_text = || text.iter().flat_map(|block| facts::dates(&block.text())).max();
            found.push((facts::dates(section.name()).into_iter().max().or_else(in_text), address));
        }
    }
    // What has no date is more often a standing rule than a log.
    found.sort_by_key(|(date, address)| (date.is_none(), date.clone(), address.clone()));
    let loose: Vec<&Block> = top.blocks.iter().filter(|block| block.role == Role::Text && !block.is_fixed()).collect();
    found.into_iter().map(|(_, address)| address).chain(is_wanted(&loose).then(Vec::new)).collect()
}

/// The blocks that `is_chosen`, under copies of their headings. The first comes with the lead-in of its list.
fn split_off(section: &mut Section, is_chosen: &mut impl FnMut(&Block) -> bool) -> Section {
    let (mut blocks, mut lead_in): (Vec<Block>, Option<Block>) = (Vec::new(), None);
    let mut was_chosen = false;
    section.extract(|block| {
        let is_listed = list_marker(&block.lines[0].text).is_some() || is_table_row(&block.lines[0].text);
        if block.role == Role::Blank {
            blocks.extend(was_chosen.then(|| block.clone()));
            return false;
        }
        was_chosen = is_chosen(block);
        if was_chosen {
            blocks.extend(lead_in.take().filter(|_| is_listed).into_iter().chain([block.clone()]));
        } else if !is_listed || block.role == Role::TableHead {
            lead_in = Some(block.clone())
                .filter(|own| own.role == Role::TableHead || own.text().trim_end_matches('*').ends_with(':'));
        }
        was_chosen
    });
    let children = section.children.iter_mut().map(|child| split_off(child, is_chosen));
    let children = children.filter(|child| child.has_content() || !child.children.is_empty()).collect();
    let heading = Vec::from_iter(section.heading.last().cloned());
    Section { heading, level: section.level, blocks, children, ..Section::default() }
}
