//! The one writer of the archive: a file of history for each old file, which later runs add to, and a list of those.
//!
//! No step decides what to keep here. Whatever line of the old folder is in no draft goes to the archive word for word,
//! in its whole block, and the changes only say under which label.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::changeset::ChangeSet;
use super::context::Context;
use super::draft::{Draft, Line, Origin, join};
use super::outcome::{Change, Quote, Speaker};
use super::reasons::{Effect, Refusal};
use crate::memory::frontmatter::{Field, Frontmatter, is_managed, quote};
use crate::memory::link::{self, Kind, Link};
use crate::memory::retired::is_archived;
use crate::memory::signpost::{self, HISTORY, HOLDS_NOW, LEFT_OUT, LIST_DESCRIPTION, NOT_CURRENT, SET_ASIDE, WRONG};
use crate::memory::stamp::is_stamp;
use crate::memory::{Carried, Lines, Memory, Note, Target, index, path};
use crate::text::{clip, nfc};

const FOLDER: &str = "archive";
/// With a name of its own, `[[x]]` never becomes ambiguous between a note and its history.
const SUFFIX: &str = "-history";
const LIST: &str = "archived-notes";
/// How many characters of the words that changed a label quotes.
const QUOTED: usize = 200;

/// The archive file for text of `source`. Notes whose paths a file system could confuse share one.
pub fn path_for(context: &Context, source: &Note) -> Result<String, Refusal> {
    if context.before.ignored.contains(&source.path) {
        return Err(Refusal::Protected { note: source.path.clone(), why: "ignored by git" });
    }
    let name = path::without_extension(context.first_spelling(&source.path));
    free_path(context, &format!("{name}{SUFFIX}"), signpost::is_history)
}

pub fn list_path(context: &Context) -> Option<String> {
    match context.before.notes.values().find(|note| signpost::is_list(note)) {
        Some(list) => context.protection.of(list).is_none().then(|| list.path.clone()),
        None => free_path(context, LIST, signpost::is_list).ok(),
    }
}

/// `archive/NAME.md`, or with a number if that is some other file.
fn free_path(context: &Context, name: &str, is_ours: fn(&Note) -> bool) -> Result<String, Refusal> {
    let Context { before, protection, .. } = *context;
    let wanted = format!("{FOLDER}/{name}");
    // A file system that ignores letter case would put it in the folders that are there.
    let on_disk = path::folders(&wanted).filter_map(|folder| Some((context.on_disk(folder)?, &wanted[folder.len()..])));
    let base = on_disk.last().map_or(wanted.clone(), |(folder, rest)| format!("{folder}{rest}"));
    let is_blocked = |folder: &&str| before.carried.get(*folder).is_some_and(|what| *what != Carried::Folder);
    if let Some(folder) = path::folders(&base).find(is_blocked) {
        return Err(Refusal::NoArchive { path: folder.into(), why: "not a plain folder" });
    }
    for path in path::numbered(&base, '-') {
        if let Some(why) = protection.of_path(&path) {
            return Err(Refusal::NoArchive { path, why });
        }
        let is_usable = match before.notes.get(&path) {
            Some(file) => is_ours(file) && protection.of(file).is_none(),
            None => context.on_disk(&path).is_none() && !names_a_live_note(before, path::stem(&path)),
        };
        if is_usable {
            return Ok(path);
        }
    }
    Err(Refusal::NoArchive { path: base, why: "taken" })
}

fn names_a_live_note(memory: &Memory, name: &str) -> bool {
    match memory.resolve("", &Link::new(Kind::Wiki, name, 0..0)) {
        Target::Exact(other) | Target::Loose(other) => !is_archived(other),
        Target::Ambiguous(others) => !others.iter().all(|other| is_archived(other)),
        Target::Missing | Target::Elsewhere => false,
    }
}

/// The archive files that a line of the note at `from` leads to, if it is the line that code wrote for that.
pub fn history_in<'m>(memory: &'m Memory, from: &str, line: &str) -> Option<Vec<&'m Note>> {
    let files = line.starts_with(HISTORY).then(|| signpost::targets(memory, from, line))??;
    (!files.is_empty() && files.iter().all(|file| signpost::is_history(file))).then_some(files)
}

/// Ends each of `drafts` with one line that leads to the history of its sources: what earlier runs left out of them,
/// and what is left out now of those that are `losing` text.
pub fn link_to_history(
    context: &Context,
    drafts: &mut [Draft],
    sources: &[Arc<Note>],
    losing: &[&Arc<Note>],
    left_out: Option<&str>,
) -> Result<(), Refusal> {
    for draft in drafts {
        let (mut files, mut words): (Vec<String>, Vec<&str>) = Default::default();
        for source in sources.iter().filter(|source| draft.sources.contains(&source.path)) {
            for line in source.body().lines() {
                let Some(earlier) = history_in(context.before, &source.path, line) else { continue };
                files.extend(earlier.iter().map(|file| file.path.clone()));
                words.extend(signpost::left_out(line).1);
            }
            if losing.iter().any(|other| other.path == source.path) {
                files.push(path_for(context, source)?);
                words.extend(left_out.filter(|new| words.iter().all(|old| !old.contains(new))));
            }
        }
        let mut seen = BTreeSet::new();
        let link = |file: &String| link::between(&draft.path, file, path::stem(file).trim_end_matches(SUFFIX));
        let links: Vec<String> = files.iter().filter(|file| seen.insert(*file)).map(link).collect();
        if !links.is_empty() {
            let words = if words.is_empty() { String::new() } else { format!("{LEFT_OUT}{}", words.join("; ")) };
            draft.append([Line::layout(format!("{HISTORY}{}{words}", links.join(", ")))]);
        }
    }
    Ok(())
}

/// What the new files hold of the old ones.
pub struct Holdings<'a> {
    before: &'a Memory,
    copied: FxHashSet<(&'a str, usize)>,
    /// The drafts that are made from each old file.
    made_from: FxHashMap<&'a str, Vec<&'a Draft>>,
}

impl<'a> Holdings<'a> {
    pub fn of(before: &'a Memory, drafts: impl Iterator<Item = &'a Draft>) -> Self {
        let mut holdings = Self { before, copied: FxHashSet::default(), made_from: FxHashMap::default() };
        for draft in drafts {
            holdings.copied.extend(draft.lines().filter_map(|line| match &line.origin {
                Origin::Copied { note, line } => Some((note.path.as_str(), *line)),
                _ => None,
            }));
            draft.sources.iter().for_each(|source| holdings.made_from.entry(source).or_default().push(draft));
        }
        holdings
    }

    fn made_from(&self, old: &Note) -> &[&'a Draft] {
        self.made_from.get(old.path.as_str()).map_or(&[], Vec::as_slice)
    }

    /// The blocks of `old` that have a line which no draft has. The second of two equal entries needs no place.
    pub fn lost_blocks(&self, old: &Note) -> Vec<usize> {
        let own = self.made_from(old).iter().filter(|draft| draft.path == old.path && !draft.is_rebuilt);
        let entries: FxHashSet<&str> = own.flat_map(|draft| &draft.body).map(|line| line.text.as_str()).collect();
        let is_lost = |number: usize| {
            let line = old.line(number);
            let is_held = self.copied.contains(&(old.path.as_str(), number))
                || (entries.contains(line) && index::entry(self.before, &old.path, line).is_some());
            // The next line that leads to the history takes over its words.
            let is_renewed = || signpost::left_out(line).1.is_none() || !self.made_from(old).is_empty();
            !is_held && !line.trim().is_empty() && (history_in(self.before, &old.path, line).is_none() || !is_renewed())
        };
        (0..old.blocks().len()).filter(|at| old.blocks()[*at].clone().any(is_lost)).collect()
    }

    /// The fields of `old` whose value is in the frontmatter of no draft that is made from it.
    fn lost_fields<'n>(&self, old: &'n Note) -> Vec<&'n Field> {
        let is_copied = |field: &Field| self.copied.contains(&(old.path.as_str(), *field.lines.start()));
        if signpost::is_page(old) || old.front.fields.iter().all(is_copied) {
            return Vec::new();
        }
        let mut values = String::new();
        for draft in self.made_from(old) {
            values.extend(Frontmatter::parse(&join(&draft.front)).fields.iter().flat_map(|field| [&field.value, "\n"]));
            let as_text = draft.body.iter().filter(|line| matches!(line.origin, Origin::Derived(_)));
            values.extend(as_text.filter(|_| is_archived(&draft.path)).flat_map(|line| [&line.text, "\n"]));
        }
        let values = nfc(&values);
        let is_held = |field: &Field| {
            let items = field.items().unwrap_or_else(|| vec![field.value.clone()]);
            is_copied(field) || items.iter().all(|item| values.contains(&*nfc(item.trim_end_matches('.'))))
        };
        old.front.fields.iter().filter(|field| !is_held(field)).collect()
    }
}

/// Archives all that has left a file of the old folder and is in no draft.
pub fn sweep(context: &Context, set: &mut ChangeSet) -> Result<(), Refusal> {
    let holdings = Holdings::of(context.before, set.drafts.values());
    let mut changes: FxHashMap<&str, Vec<&Change>> = FxHashMap::default();
    for (old, change) in set.changes.iter().filter_map(|change| Some((change.old.as_ref()?, change))) {
        changes.entry(&old.file).or_default().push(change);
    }
    let mut written: BTreeMap<String, Draft> = BTreeMap::new();
    for old in context.before.files().filter(|old| set.has_changed(&old.path)) {
        let changes = changes.get(old.path.as_str()).map_or(&[][..], Vec::as_slice);
        let Some(record) = Record::of(&holdings, old, changes) else { continue };
        let path = path_for(context, old)?;
        let file = written.entry(path.clone()).or_insert_with(|| {
            open(context, set, &path, &format!("{NOT_CURRENT}{}", link::unlinked(&old.title())), old)
        });
        file.sources.push(old.path.clone());
        file.append([Line::layout(signpost::archive_heading(old))]);
        let mut live: Vec<&str> = holdings.made_from(old).iter().map(|draft| draft.path.as_str()).collect();
        live.insert(0, set.destination(&old.path));
        let mut seen = BTreeSet::new();
        live.retain(|note| !is_archived(note) && seen.insert(*note));
        if !live.is_empty() && !context.is_index(&old.path) {
            let links: Vec<String> = live.iter().map(|note| link::between(&path, note, path::stem(note))).collect();
            file.append([Line::layout(format!("{HOLDS_NOW}{}", links.join(", ")))]);
        }
        record.write(file, set);
    }
    set.drafts.extend(written);
    Ok(())
}

/// The file at `path` as it is so far, or a new one that is saved `like` some other.
fn open(context: &Context, set: &ChangeSet, path: &str, description: &str, like: &Note) -> Draft {
    let old = || context.before.notes.get(path).map(Draft::of);
    set.drafts.get(path).cloned().or_else(old).unwrap_or_else(|| {
        let (name, description) = (quote(path::stem(path)), quote(description));
        let front = format!("---\nname: {name}\ndescription: {description}\nmetadata:\n  type: reference\n---");
        Draft::new(path.to_owned(), like.encoding.clone(), Line::all(&front, Origin::Layout))
    })
}

/// What one old file loses.
struct Record<'a> {
    old: &'a Arc<Note>,
    fields: Vec<&'a Field>,
    /// Comments in its frontmatter, and whatever else is no field.
    remarks: Vec<usize>,
    blocks: Vec<usize>,
    changes: &'a [&'a Change],
    is_gone_whole: bool,
}

impl<'a> Record<'a> {
    /// `None` if it loses nothing, or only keys such as `modified`, which code owns.
    fn of(holdings: &Holdings, old: &'a Arc<Note>, changes: &'a [&'a Change]) -> Option<Self> {
        let (fields, blocks) = (holdings.lost_fields(old), holdings.lost_blocks(old));
        let remarks: Vec<usize> =
            old.remarks().filter(|line| !holdings.copied.contains(&(old.path.as_str(), *line))).collect();
        let says_something = |field: &&Field| field.key == "description" || !is_managed(&field.key);
        let is_gone_whole = holdings.made_from(old).is_empty() && !signpost::is_page(old);
        let loses = !blocks.is_empty() || !remarks.is_empty() || fields.iter().any(says_something) || is_gone_whole;
        loses.then_some(Self { old, fields, remarks, blocks, changes, is_gone_whole })
    }

    fn write(&self, file: &mut Draft, set: &ChangeSet) {
        let (old, mut text) = (self.old, Labelled::default());
        let why = |lines: &Lines| labels(self.changes, old, lines, &file.path, set);
        let as_text =
            |field: &Field| Line::all(&signpost::field_as_text(&field.key, &field.value), Origin::Derived(old.clone()));
        let (description, keys): (Vec<&Field>, Vec<&Field>) =
            self.fields.iter().partition(|field| field.key == "description");
        text.paragraphs.extend(keys.into_iter().map(as_text));
        text.paragraphs.extend(self.remarks.iter().map(|line| Line::copied(old, *line..=*line).collect()));
        for field in description {
            // The description of a note that goes whole shares the fate of its text.
            text.label(why(&if self.is_gone_whole { 1..=old.line_count() } else { field.lines.clone() }));
            text.paragraphs.push(as_text(field));
        }

        let (blocks, mut previous) = (old.blocks(), None);
        for (at, setting) in self.blocks.iter().copied().zip(self.settings()) {
            for label in setting {
                text.paragraphs.push(Line::copied(old, blocks[label].clone()).collect());
                // A heading ends the label above it.
                text.label.clear();
            }
            let is_labelled_anew = text.label(why(&blocks[at]));
            match text.paragraphs.last_mut().filter(|_| !is_labelled_anew && at > 0 && previous == Some(at - 1)) {
                Some(open) => open.extend(Line::copied(old, blocks[at - 1].end() + 1..=*blocks[at].end())),
                None => text.paragraphs.push(Line::copied(old, blocks[at].clone()).collect()),
            }
            previous = Some(at);
        }
        file.append_all(text.paragraphs);
    }

    /// For each lost block, the headings, lead-in and stamp over it that have not been written yet.
    fn settings(&self) -> Vec<BTreeSet<usize>> {
        let (over, mut written) = (self.old.labels(), BTreeSet::new());
        let stamps: Vec<usize> = (0..over.len()).filter(|at| is_stamp(self.old.block(*at))).collect();
        let mut settings = Vec::new();
        for &at in &self.blocks {
            let stamp = stamps[..stamps.partition_point(|stamp| *stamp < at)].last();
            settings.push(over[at].iter().chain(stamp).copied().filter(|label| written.insert(*label)).collect());
            written.insert(at);
        }
        settings
    }
}

/// Archived text. A label holds until the next one.
#[derive(Default)]
struct Labelled {
    paragraphs: Vec<Vec<Line>>,
    label: Vec<String>,
}

impl Labelled {
    /// Writes `label`, unless it holds already. Returns whether it did.
    fn label(&mut self, label: Vec<String>) -> bool {
        let is_new = label != self.label;
        if is_new {
            self.paragraphs.extend(label.iter().map(|text| vec![Line::layout(text)]));
            self.label = label;
        }
        is_new
    }
}

/// Why these `lines` of `old` are in the archive file at `path`.
fn labels(changes: &[&Change], old: &Note, lines: &Lines, path: &str, set: &ChangeSet) -> Vec<String> {
    let quoted = |words: &str| format!("“{}”", clip(&link::unlinked(words).replace(['`', '<', '[', ']'], ""), QUOTED));
    let label = |change: &&Change| {
        let is_wrong =
            change.effect == Effect::Overruled || (change.effect == Effect::Reworded && !change.evidence.is_empty());
        let words = change.words.as_ref().map(|words| match words.new.trim() {
            "" => format!("{} was taken out", quoted(&words.old)),
            new => format!("{} now reads {}", quoted(&words.old), quoted(new)),
        });
        Some(match (change.effect, words) {
            (_, words) if is_wrong => {
                let mut by: Vec<String> = change.evidence.iter().map(|quote| witness(quote, path, set)).collect();
                by.dedup();
                let by = if by.is_empty() { "the user".into() } else { by.join(" and ") };
                format!("{WRONG}Overruled by {by}{}.", words.map_or(String::new(), |words| format!(": {words}")))
            }
            (Effect::Archived, Some(words)) => format!("{SET_ASIDE}{words}._"),
            (Effect::Reworded, words) => format!("{SET_ASIDE}{}._", words.unwrap_or("an earlier wording".into())),
            (Effect::Dropped, _) => format!("{SET_ASIDE}a repeat._"),
            _ => return None,
        })
    };
    let own = changes.iter().filter(|change| change.old.as_ref().is_some_and(|quote| quote.overlaps(&old.path, lines)));
    let mut labels: Vec<String> = own.filter_map(label).collect();
    labels.dedup();
    if labels.is_empty() {
        labels.push(format!("{SET_ASIDE}left out of the live notes._"));
    }
    labels
}

/// Who or what gave `evidence`, for the archive file at `path`. It quotes nothing, since that may be more private.
fn witness(evidence: &Quote, path: &str, set: &ChangeSet) -> String {
    let when = evidence.date.as_ref().map_or(String::new(), |date| format!(" ({date})"));
    let now = set.destination(&evidence.file);
    match evidence.speaker {
        Some(Speaker::Project) => "the project's instructions".into(),
        Some(speaker) => format!("the {speaker}{when}"),
        // Its note may be gone by now.
        None if evidence.source() != evidence.file => format!("{} as it was{when}", path::stem(evidence.source())),
        None => format!("{}{when}", link::between(path, now, path::stem(now))),
    }
}

/// Brings the list of the archive up to date with `after`. Lines are added to it, so the user's stay.
/// Returns whether it changed.
pub fn update_list(context: &Context, set: &mut ChangeSet, after: &Memory) -> bool {
    let Some((path, like)) = list_path(context).zip(after.notes.values().find(|note| signpost::is_history(note)))
    else {
        return false;
    };
    let mut list = open(context, set, &path, LIST_DESCRIPTION, like);
    let old = after.notes.get(&path);
    if old.is_none() {
        list.encoding = list.encoding.for_index();
        list.body = Line::all("\n# Archived notes\n", Origin::Layout);
    }
    let links = old.iter().flat_map(|old| old.links());
    let listed: BTreeSet<&str> = links.filter_map(|link| after.resolve(&path, link).path()).collect();
    let lines = list.body.len();
    let files = after.notes.values().filter(|file| signpost::is_history(file) && !after.ignored.contains(&file.path));
    for file in files.filter(|file| !listed.contains(file.path.as_str())) {
        let label = file.description().trim_start_matches(NOT_CURRENT);
        list.body.push(Line::layout(format!("- {}", link::between(&path, &file.path, label))));
    }
    let has_grown = list.body.len() > lines;
    set.drafts.extend(has_grown.then_some((path, list)));
    has_grown
}
