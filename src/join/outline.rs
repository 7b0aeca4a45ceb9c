//! An index as a tree of headings, into which the lines of another can be put.

use std::collections::BTreeSet;

use crate::memory::index::{self, Item, Role};
use crate::memory::{Memory, Note};
use crate::text::markdown::{heading, is_table_row, list_marker};
use crate::text::{fold, squash};

/// A title made of these words says nothing about the lines under it.
const PLAIN_TITLE: [&str; 9] = ["auto", "claude", "code", "index", "md", "memory", "memories", "notes", "project"];

#[derive(Default)]
pub struct Section {
    /// The line, which is empty for the top of the file.
    heading: String,
    /// The heading as it was read.
    item: Option<Item>,
    level: usize,
    runs: Vec<Run>,
    pub children: Vec<Section>,
}

/// A paragraph, a lead-in or a table's head, and the list items or rows after it. Either part may be empty.
#[derive(Default)]
struct Run {
    opening: Vec<Item>,
    /// Each with what is nested in it.
    units: Vec<Vec<Item>>,
    blanks: Vec<String>,
}

pub fn is_plain_title(title: &str) -> bool {
    let title = fold(title);
    let mut words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    (title.contains("memor") || title.contains("index")) && words.all(|word| PLAIN_TITLE.contains(&word))
}

fn wording(items: &[Item]) -> String {
    let words = |item: &Item| {
        let bullet = list_marker(&item.text).filter(|_| item.text.starts_with(['-', '*', '+']));
        squash(&item.text[bullet.unwrap_or(0)..])
    };
    items.iter().filter(|item| item.role != Role::Blank).map(words).collect::<Vec<_>>().join("\n")
}

impl Run {
    fn has_lead_in(&self) -> bool {
        self.opening.last().is_some_and(|item| item.text.trim_end_matches(['*', '_', ' ']).ends_with([':', '：']))
    }

    fn items(&self) -> impl Iterator<Item = &Item> {
        self.opening.iter().chain(self.units.iter().flatten())
    }
}

impl Section {
    pub fn of(memory: &Memory, list: &Note) -> Self {
        let mut open = vec![Self::default()];
        let close_to = |open: &mut Vec<Self>, level: usize| {
            while let Some(done) = open.pop_if(|section| section.level >= level) {
                open.last_mut().into_iter().zip([done]).for_each(|(parent, done)| parent.children.push(done));
            }
        };
        let mut items = index::parse(memory, list);
        // The names of a row are items of their own, on one line.
        items.dedup_by_key(|item| item.lines.clone());
        for mut item in items {
            if *item.lines.start() <= list.front.lines {
                continue;
            }
            item.text = list.lines(&item.lines).to_owned();
            if let Some((level, _)) = heading(&item.text).filter(|_| item.role == Role::Heading) {
                close_to(&mut open, level);
                open.push(Self { heading: item.text.clone(), item: Some(item), level, ..Self::default() });
            } else if let Some(section) = open.last_mut() {
                section.push(item);
            }
        }
        close_to(&mut open, 1);
        open.pop().unwrap_or_default()
    }

    fn push(&mut self, item: Item) {
        let is_nested = item.text.starts_with([' ', '\t']);
        // Numbered steps are one whole.
        let is_bullet = list_marker(&item.text).is_some() && item.text.trim_start().starts_with(['-', '*', '+']);
        let is_unit = item.entry().is_some() || (item.role == Role::Text && (is_bullet || is_table_row(&item.text)));
        let goes_on = |run: &Run| match (run.units.is_empty(), run.blanks.is_empty()) {
            _ if item.role == Role::Blank || is_nested => true,
            (true, is_close) => is_close || (is_unit && run.has_lead_in()),
            (false, is_close) => is_close && is_unit,
        };
        if !self.runs.last().is_some_and(goes_on) {
            self.runs.push(Run::default());
        }
        let Some(run) = self.runs.last_mut() else { return };
        if item.role == Role::Blank {
            return run.blanks.push(item.text);
        }
        let starts_unit = match run.units.last() {
            Some(unit) => is_unit && item.indent() <= unit[0].indent(),
            None => is_unit && !(is_nested && run.opening.iter().any(|step| list_marker(&step.text).is_some())),
        };
        let last = run.units.last_mut().unwrap_or(&mut run.opening);
        last.extend(run.blanks.drain(..).map(|blank| Item { role: Role::Blank, text: blank, ..item.clone() }));
        if starts_unit { run.units.push(vec![item]) } else { last.push(item) }
    }

    pub fn key(&self) -> String {
        fold(&squash(heading(&self.heading).map_or("", |(_, text)| text)))
    }

    /// The heading that stands over the whole file.
    pub fn title(&self) -> Option<&Self> {
        let is_first = self.runs.iter().flat_map(Run::items).all(|item| item.role == Role::Hidden);
        let first = self.children.first().filter(|first| is_first && first.level == 1)?;
        (self.children.len() == 1 || is_plain_title(&first.key())).then_some(first)
    }

    pub fn without_title(mut self) -> Self {
        let title = self.children.remove(0);
        self.runs.extend(title.runs);
        self.children.splice(0..0, title.children);
        self
    }

    /// Ends the section with a blank line, so that more can follow.
    fn set_off(&mut self) {
        match (self.children.last_mut(), self.runs.last_mut()) {
            (Some(last), _) => last.set_off(),
            (None, Some(last)) => last.blanks.resize(last.blanks.len().max(1), String::new()),
            (None, None) if self.level > 0 => self.runs.push(Run { blanks: vec![String::new()], ..Run::default() }),
            (None, None) => {}
        }
    }

    fn add_run(&mut self, mut run: Run) {
        let opening = wording(&run.opening);
        let is_alike = |own: &&mut Run| wording(&own.opening) == opening && own.items().next().is_some();
        if let Some(own) = self.runs.iter_mut().rfind(is_alike) {
            return own.units.append(&mut run.units);
        }
        // After a lead-in of ours, a bare list would read as part of what that leads to.
        let is_led = |own: &Run| run.opening.is_empty() && wording(&own.opening).ends_with([':', '：']);
        let at = self.runs.iter().position(is_led).unwrap_or(self.runs.len());
        if let Some(before) = self.runs[..at].last_mut() {
            before.blanks.resize(before.blanks.len().max(1), String::new());
        }
        run.blanks = vec![String::new()];
        self.runs.insert(at, run);
    }

    /// `is_known` says whether a passage needs no place here. Returns whether anything was added.
    pub fn add(&mut self, theirs: Self, is_known: &impl Fn(&[Item]) -> bool) -> bool {
        let pairs = |run: &Run| -> Vec<(String, String)> {
            let units = run.units.iter().map(|unit| wording(unit)).chain([String::new()]);
            units.map(|unit| (wording(&run.opening), unit)).collect()
        };
        let here: BTreeSet<(String, String)> = self.runs.iter().flat_map(pairs).collect();
        let mut has_grown = false;
        for mut run in theirs.runs {
            let opening = wording(&run.opening);
            let is_new = |unit: &[Item]| !here.contains(&(opening.clone(), wording(unit)));
            let is_table = run.opening.last().is_some_and(|item| item.role == Role::TableHead);
            let says_more = !opening.is_empty() && !is_table && is_new(&[]) && !is_known(&run.opening);
            run.units.retain(|unit| is_new(unit) && (says_more || !is_known(unit)));
            if says_more || !run.units.is_empty() {
                self.add_run(run);
                has_grown = true;
            }
        }
        for child in theirs.children {
            let key = child.key();
            if let Some(own) = self.children.iter_mut().find(|own| own.key() == key) {
                has_grown |= own.add(child, is_known);
                continue;
            }
            // A deeper heading would come to stand under our last one.
            let level = self.children.last().map_or(child.level, |last| last.level.min(child.level));
            let line = format!("{}{}", "#".repeat(level), child.heading.trim_start().trim_start_matches('#'));
            let is_bare = child.children.is_empty() && child.runs.iter().all(|run| run.items().next().is_none());
            let says_more = is_bare && !is_known(child.item.as_slice());
            let mut new = Self { heading: line, level, ..Self::default() };
            let gap = child.runs.first().filter(|run| run.items().next().is_none());
            new.runs.extend(gap.map(|gap| Run { blanks: gap.blanks.clone(), ..Run::default() }));
            if new.add(child, is_known) || says_more {
                self.set_off();
                self.children.push(new);
                has_grown = true;
            }
        }
        has_grown
    }

    pub fn write(&self, text: &mut String) {
        let lines = self.runs.iter().flat_map(|run| run.items().map(|item| &item.text).chain(&run.blanks));
        let heading = Some(&self.heading).filter(|_| self.level > 0);
        heading.into_iter().chain(lines).for_each(|line| text.extend([line, "\n"]));
        self.children.iter().for_each(|child| child.write(text));
    }
}
