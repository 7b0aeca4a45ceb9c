//! The frontmatter of a changed note. It follows its sources' shape, and is written line by line.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::combine::{combine, list};
use crate::memory::frontmatter::{Field, Frontmatter, MERGED_FROM, SPLIT_FROM, is_managed, quote};
use crate::memory::link::{Kind, Link};
use crate::memory::{Note, TYPES, path};
use crate::rewrite::context::Context;
use crate::rewrite::draft::{self, Draft, Line, Origin, join};
use crate::rewrite::outcome::Change;
use crate::rewrite::reasons::Reason;
use crate::text::fold;

/// Frontmatter counts towards what recall shows, and every link that exists has been retargeted: old names serve only
/// a conversation that still has one in mind, so the latest few are enough.
const OLD_NAMES: usize = 6;
/// The shape that Claude Code gives a note.
const NEW_NOTE: &str = "---\nmetadata:\n  type: project\n---\n";

fn distinct<T: PartialEq>(values: impl Iterator<Item = T>) -> Vec<T> {
    values.fold(Vec::new(), |mut all, value| {
        if !all.contains(&value) {
            all.push(value);
        }
        all
    })
}

/// A description, and where its words come from.
pub struct Description {
    pub text: String,
    pub origin: Origin,
}

/// Replaces the description of a note that keeps the rest of its frontmatter.
pub fn describe(draft: &mut Draft, Description { text, origin }: Description) {
    let front = Frontmatter::parse(&join(&draft.front));
    let field = front.field("description");
    let margin = " ".repeat(field.map_or(0, |field| field.indent));
    let line = Line::all(&format!("{margin}description: {}", quote(&text)), origin);
    match field {
        Some(field) => drop(draft.front.splice(field.lines.start() - 1..*field.lines.end(), line)),
        None if draft.front.is_empty() => {
            let opening = Line::all(&format!("---\nname: {}", quote(path::stem(&draft.path))), Origin::Layout);
            draft.front = [opening, line, vec![Line::layout("---")]].concat();
            draft.body.insert(0, Line::layout(""));
        }
        None => {
            let at = front.field("name").filter(|name| name.indent == 0).map_or(1, |name| *name.lines.end());
            draft.front.splice(at..at, line);
        }
    }
}

/// Makes frontmatter valid YAML that Claude Code reads. It changes how values are written, and never a value.
pub fn repair(draft: &mut Draft) -> Vec<Change> {
    let mut changes = Vec::new();
    for (lines, text) in Frontmatter::parse(&join(&draft.front)).repairs().into_iter().rev() {
        let at = lines.start() - 1..*lines.end();
        let old = &draft.front[at.clone()];
        let origin = old[0].source().map_or(Origin::New, |note| Origin::Derived(note.clone()));
        changes.push(Change::new(Reason::Repaired).of(draft::quote(old)).to(&text));
        draft.front.splice(at, Line::all(&text, origin));
    }
    changes.reverse();
    changes
}

/// Frontmatter for a `target` made of `notes`. It takes over the names of those that are `at_home` in it, and says
/// which others it has text of. It has the type of its notes, or with none the given `kind`.
pub fn build(
    context: &Context,
    notes: &[Arc<Note>],
    target: &str,
    kind: &str,
    description: Description,
    at_home: &[Arc<Note>],
) -> Vec<Line> {
    // The index has no type or name to hand on.
    let blank = Arc::new(Note::new(target, NEW_NOTE.into(), Default::default()));
    let mut notes: Vec<&Arc<Note>> = notes.iter().filter(|note| !context.is_index(&note.path)).collect();
    notes.sort_by_key(|note| (note.front.lines == 0, note.path != target));
    let name = name(context, &notes, target);
    let mut header = Header::shaped_like(notes.first().copied().unwrap_or(&blank));
    header.set_name_and_description(&name, description);
    if notes.is_empty() {
        let kind = TYPES.into_iter().find(|known| known.eq_ignore_ascii_case(kind.trim())).unwrap_or("project");
        header.add(header.nested, [Line::layout(format!("  type: {kind}"))]);
    }
    header.add_fields(&notes);
    let (at_home, others): (Vec<&Arc<Note>>, Vec<&Arc<Note>>) =
        notes.iter().partition(|note| at_home.iter().any(|own| own.path == note.path));
    header.add_old_names(&at_home, &[&name, path::stem(target)]);
    header.add_wholes(&notes, &others);
    for note in notes {
        header.top.extend(note.remarks().flat_map(|line| Line::copied(note, line..=line)));
    }
    header.lines()
}

struct Header<'a> {
    /// The note whose shape it follows.
    lead: &'a Arc<Note>,
    /// The indent under `metadata:`, or 0 if the lead has none.
    nested: usize,
    top: Vec<Line>,
    metadata: Vec<Line>,
}

impl<'a> Header<'a> {
    fn shaped_like(lead: &'a Arc<Note>) -> Self {
        let nested = lead.front.fields.iter().map(|field| field.indent).max().unwrap_or(0);
        Self { lead, nested, top: Vec::new(), metadata: Vec::new() }
    }

    fn add(&mut self, indent: usize, lines: impl IntoIterator<Item = Line>) {
        if indent > 0 { self.metadata.extend(lines) } else { self.top.extend(lines) }
    }

    fn set_name_and_description(&mut self, name: &str, Description { text: description, origin }: Description) {
        let lead = self.lead;
        let as_it_was =
            |key: &str, value: &str| lead.front.field(key).filter(|old| old.value == value && old.indent == 0);
        match as_it_was("name", name) {
            Some(field) => self.top.extend(Line::copied(lead, field.lines.clone())),
            None => self.top.extend([Line::layout(format!("name: {}", quote(name)))]),
        }
        match as_it_was("description", &description) {
            Some(field) => self.top.extend(Line::copied(lead, field.lines.clone())),
            None if description.is_empty() => {}
            None => self.top.extend(Line::all(&format!("description: {}", quote(&description)), origin)),
        }
    }

    fn add_fields(&mut self, notes: &[&Arc<Note>]) {
        let all = || notes.iter().flat_map(|note| note.front.fields.iter().map(move |field| (*note, field)));
        let mut keys = distinct(all().map(|(_, field)| field.key.as_str()).chain(["type"]));
        keys.retain(|key| !matches!(*key, "name" | "description" | MERGED_FROM | SPLIT_FROM));
        for key in keys {
            let fields: Vec<(&Arc<Note>, &Field)> = all().filter(|(_, field)| field.key == key).collect();
            let custom = fields.first().map(|(_, field)| *field).filter(|_| !is_managed(key));
            let is_nested = self.lead.front.field(key).or(custom).is_none_or(|field| field.indent > 0);
            let indent = if is_nested { self.nested } else { 0 };
            if key != "type" {
                self.add(indent, combine(key, &fields, indent));
            } else if let Some(kind) = strongest_type(notes) {
                self.add(indent, [Line::layout(format!("{}type: {}", " ".repeat(indent), quote(kind)))]);
            }
        }
    }

    /// The names that the notes went by, so that a link written later still finds them.
    fn add_old_names(&mut self, notes: &[&Arc<Note>], current: &[&str]) {
        let fields = notes.iter().flat_map(|note| &note.front.fields).filter(|field| field.key == MERGED_FROM);
        let earlier = fields.flat_map(|field| field.items().unwrap_or_default());
        let own = notes.iter().flat_map(|note| [Some(note.stem()), note.name()]).flatten().map(str::to_owned);
        let mut names: Vec<String> = earlier.chain(own).filter(|name| !current.contains(&name.as_str())).collect();
        // A link finds `a_b` under `a-b` too.
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(fold(name).replace('_', "-")));
        names.drain(..names.len().saturating_sub(OLD_NAMES));
        self.add_list(MERGED_FROM, &names);
    }

    /// The notes that it is a part of, so that excluding or pinning one of them covers this too.
    fn add_wholes(&mut self, notes: &[&Arc<Note>], split: &[&Arc<Note>]) {
        let earlier = notes.iter().filter_map(|note| note.front.field(SPLIT_FROM)?.items()).flatten();
        let own = split.iter().map(|note| path::without_extension(&note.path).to_owned());
        self.add_list(SPLIT_FROM, &distinct(earlier.chain(own)));
    }

    fn add_list(&mut self, key: &str, values: &[String]) {
        let line = Line::layout(format!("{}{key}: {}", " ".repeat(self.nested), list(values)));
        self.add(self.nested, (!values.is_empty()).then_some(line));
    }

    fn lines(self) -> Vec<Line> {
        let mut old_lines = (2..self.lead.front.lines).map(|line| self.lead.line(line));
        let opening = old_lines.find(|line| line.trim_end() == "metadata:").filter(|_| !self.metadata.is_empty());
        let fence = vec![Line::layout("---")];
        [fence.clone(), self.top, Vec::from_iter(opening.map(Line::layout)), self.metadata, fence].concat()
    }
}

/// A note that holds what the user said stays a note of that type.
fn strongest_type<'a>(notes: &[&'a Arc<Note>]) -> Option<&'a str> {
    let rank = |kind: &&str| ["feedback", "user"].iter().position(|high| kind.eq_ignore_ascii_case(high));
    notes.iter().filter_map(|note| note.kind()).min_by_key(|kind| rank(kind).unwrap_or(usize::MAX))
}

/// The target keeps its own name. A new note is named after its file, with dashes if its sources are, or with
/// none, the folder's first note.
fn name(context: &Context, notes: &[&Arc<Note>], target: &str) -> String {
    let stem = path::stem(target);
    if let Some(own) = notes.iter().find(|note| note.path == target) {
        return own.name().unwrap_or(stem).to_owned();
    }
    let dashed = stem.replace('_', "-");
    let is_dashed = |note: &Note| note.name().is_some_and(|name| !name.contains(['_', ' ']));
    let uses_dashes = match notes {
        [] => context.before.live().next().is_some_and(is_dashed),
        _ => notes.iter().any(|note| is_dashed(note)),
    };
    let link = Link::new(Kind::Value, &dashed, 0..0);
    if uses_dashes && context.before.resolve(target, &link).path().is_none() { dashed } else { stem.to_owned() }
}
