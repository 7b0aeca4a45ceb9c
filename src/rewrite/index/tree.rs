//! An index or a sub-index as a tree of headings. It is parsed once, changed, and rendered once.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::memory::index::{self, BETWEEN_NAMES, Entry, Form, Item, Role};
use crate::memory::limit::Limit;
use crate::memory::{Memory, Note};
use crate::rewrite::draft::{Draft, Line, Origin, join};
use crate::text::markdown::{heading, is_table_row, list_marker};
use crate::text::{fold, managed, squash};

/// The heading that is last, since Claude Code appends each new entry at the end.
pub const NEUTRAL: &str = "Other notes";

/// An entry, a line of prose with what is indented under it, a comment, or a blank line.
#[derive(Clone)]
pub struct Block {
    pub role: Role,
    /// The comment right above it, which moves with it.
    pub above: Vec<Line>,
    pub lines: Vec<Line>,
    /// The list under an entry. Such lines are rules of their own, so they outlast its hook.
    pub nested: Vec<Line>,
    /// For a bare name that shares a line with others: that line.
    pub row: Option<Arc<Line>>,
    /// Whether it introduced the entries under it, and so has no use without them.
    pub is_lead_in: bool,
    /// The note of the old folder that it was the entry of.
    pub source: Option<String>,
}

#[derive(Clone, Default)]
pub struct Section {
    /// The heading is the last of these, below any comment. Empty for the top of the file.
    pub heading: Vec<Line>,
    pub level: usize,
    pub blocks: Vec<Block>,
    pub children: Vec<Section>,
    /// A heading that never had anything under it is a statement of its own.
    pub was_filled: bool,
}

#[derive(Clone)]
pub struct Tree {
    /// With an empty body.
    pub file: Draft,
    pub root: Section,
    /// That of most of its entries, and the head of their table if they are rows.
    pub form: Form,
    pub head: Vec<Line>,
    /// Whether a blank line stands before a heading.
    pub is_spaced: bool,
    /// Until blocks come or go, every blank line stays as it is.
    pub is_rearranged: bool,
}

impl Block {
    pub fn new(role: Role, lines: Vec<Line>) -> Self {
        Self { role, above: Vec::new(), lines, nested: Vec::new(), row: None, is_lead_in: false, source: None }
    }

    /// An entry of the list at `from` for `note`.
    pub fn for_note(memory: &Memory, from: &str, form: &Form, note: &str, (title, hook): (&str, &str)) -> Self {
        let (text, entry) = form.entry(memory, from, note, title, hook);
        Self::new(Role::Entry(entry), vec![Line::layout(text)])
    }

    pub fn entry(&self) -> Option<&Entry> {
        self.role.entry()
    }

    /// The note that it is the entry of, unless its line lists several.
    pub fn note(&self) -> Option<&str> {
        self.entry().filter(|entry| !entry.shared)?.note.as_deref()
    }

    pub fn text(&self) -> String {
        join(&self.lines).trim_end_matches('\n').to_owned()
    }

    pub fn all_lines(&self) -> impl Iterator<Item = &Line> {
        self.above.iter().chain(&self.lines).chain(&self.nested)
    }

    pub fn indent(&self) -> usize {
        self.lines.first().map_or(0, Line::indent)
    }

    /// Another tool's block, or a definition that reference links rely on. It does not move by itself.
    pub fn is_fixed(&self) -> bool {
        self.is_managed() || index::is_definition(&self.lines[0].text)
    }

    pub fn is_managed(&self) -> bool {
        self.role == Role::Text && !managed::ranges(&self.text()).is_empty()
    }

    /// Takes the words of `new`, and keeps its own indent and number.
    pub fn reword(&mut self, mut new: Self) {
        let (old, text) = (&self.lines[0].text, &mut new.lines[0].text);
        if let Some((own, bullet)) = list_marker(old).zip(list_marker(text)) {
            text.replace_range(..bullet, &old[..own]);
        } else if let (true, Some(entry)) = (is_table_row(old) && is_table_row(text), new.role.entry()) {
            *text = entry.form.with_other_cells(text, old);
        }
        (self.role, self.lines, self.row) = (new.role, new.lines, None);
    }

    pub fn outdent(&mut self, by: usize) {
        for line in self.lines.iter_mut().chain(&mut self.nested) {
            line.text.drain(..line.indent().min(by));
        }
    }
}

impl Section {
    fn named(name: &str, level: usize, origin: Origin) -> Self {
        let heading = Line::all(&format!("{} {}", "#".repeat(level), squash(name)), origin);
        Self { heading, level, ..Self::default() }
    }

    pub fn of(blocks: Vec<Block>) -> Self {
        Self { blocks, ..Self::default() }
    }

    pub fn name(&self) -> &str {
        self.heading.last().and_then(|line| heading(&line.text)).map_or("", |(_, words)| words)
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.level > 0 && fold(&squash(self.name())) == fold(&squash(name))
    }

    /// Itself and all below it, in the order of the file.
    pub fn sections(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.iter().flat_map(Self::sections)).collect()
    }

    pub fn all_blocks(&self) -> impl Iterator<Item = &Block> {
        self.sections().into_iter().flat_map(|section| &section.blocks)
    }

    pub fn visit(&mut self, each: &mut impl FnMut(&mut Self)) {
        each(self);
        self.children.iter_mut().for_each(|child| child.visit(each));
    }

    fn find(&mut self, name: &str) -> Option<&mut Self> {
        if self.is_named(name) { Some(self) } else { self.children.iter_mut().find_map(|child| child.find(name)) }
    }

    pub fn has_content(&self) -> bool {
        self.blocks.iter().any(|block| block.role != Role::Blank)
    }

    /// Takes out the blocks that `is_taken`. What was indented under one moves up, so as not to hang on another.
    pub fn extract(&mut self, mut is_taken: impl FnMut(&mut Block) -> bool) -> Vec<Block> {
        let (mut taken, mut parent) = (Vec::new(), None::<(usize, Option<usize>)>);
        for mut block in std::mem::take(&mut self.blocks) {
            let indent = block.indent();
            parent = parent.filter(|(above, _)| block.role == Role::Blank || indent > *above);
            if let Some((above, step)) = parent.as_mut().filter(|_| block.role != Role::Blank) {
                block.outdent(*step.get_or_insert(indent - *above));
            }
            if is_taken(&mut block) {
                parent = parent.or(Some((indent, None)));
                taken.push(block);
            } else {
                self.blocks.push(block);
            }
        }
        taken
    }

    /// Takes out the blocks at these `places`.
    pub fn extract_at(&mut self, places: &BTreeSet<usize>) -> Vec<Block> {
        let mut numbers = 0..;
        self.extract(|_| numbers.next().is_some_and(|at| places.contains(&at)))
    }

    /// At the end of the list that the last entry is in, or else at the end.
    pub fn add_entries(&mut self, entries: Vec<Block>) {
        let is_on_top = |block: &Block| block.entry().is_some() && block.indent() == 0;
        let goes_on = |block: &&Block| block.indent() > 0 || list_marker(&block.lines[0].text).is_some();
        let at = match self.blocks.iter().rposition(is_on_top) {
            Some(last) => last + 1 + self.blocks[last + 1..].iter().take_while(goes_on).count(),
            None => self.blocks.iter().rposition(|block| block.role != Role::Blank).map_or(0, |last| last + 1),
        };
        let follows_prose = self.blocks[..at].last().is_some_and(|last| last.role == Role::Text && !goes_on(&last));
        let gap = (follows_prose && !entries.is_empty()).then(|| Block::new(Role::Blank, vec![Line::layout("")]));
        self.blocks.splice(at..at, gap.into_iter().chain(entries));
    }

    /// Removes the headings and lead-ins that have nothing under them any more.
    pub fn prune(&mut self) {
        let mut next_is_listed = false;
        for at in (0..self.blocks.len()).rev() {
            let block = &self.blocks[at];
            if block.is_lead_in && !next_is_listed {
                self.blocks.remove(at);
            } else if block.role != Role::Blank {
                next_is_listed =
                    !block.is_lead_in && (block.role != Role::Text || list_marker(&block.lines[0].text).is_some());
            }
        }
        self.children.iter_mut().for_each(Self::prune);
        let is_title = self.level == 0 && self.children.len() == 1 && self.children[0].level == 1;
        self.children
            .retain(|child| is_title || !child.was_filled || child.has_content() || !child.children.is_empty());
    }
}

impl Tree {
    /// `file` is `draft` as a file of `memory`.
    pub fn parse(memory: &Memory, file: &Note, draft: &Draft) -> Self {
        let (lines, items): (Vec<&Line>, _) = (draft.lines().collect(), index::parse(memory, file));
        let (mut open, mut above) = (vec![Section::default()], Vec::new());
        let (mut row, mut headings, mut spaced) = (None, 0, 0);
        for (at, item) in items.iter().enumerate().filter(|(_, item)| *item.lines.start() > draft.front.len()) {
            let own: Vec<Line> = item.lines.clone().filter_map(|line| lines.get(line - 1).copied().cloned()).collect();
            let marks_next = items.get(at + 1).is_some_and(|next| !matches!(next.role, Role::Blank | Role::Hidden));
            if item.role == Role::Hidden && marks_next {
                above = own;
            } else if let Some((level, _)) = heading(&item.text).filter(|_| item.role == Role::Heading) {
                headings += usize::from(at > 0);
                spaced += usize::from(at > 0 && items[at - 1].role == Role::Blank);
                close(&mut open, level);
                open.push(Section { heading: [std::mem::take(&mut above), own].concat(), level, ..Section::default() });
            } else if let Some(section) = open.last_mut() {
                let mut block = block(memory, &file.path, item, own, &mut row);
                let next = items[at + 1..].iter().find(|next| next.role != Role::Blank);
                block.is_lead_in = item.role == Role::Text
                    && item.text.trim_end_matches(['*', '_', ' ']).ends_with([':', '：'])
                    && next.is_some_and(|next| next.entry().is_some());
                section.blocks.push(Block { above: std::mem::take(&mut above), ..block });
            }
        }
        close(&mut open, 1);
        let mut root = open.pop().unwrap_or_default();
        root.visit(&mut |section| section.was_filled = section.has_content() || !section.children.is_empty());
        let head = root.all_blocks().find(|block| block.role == Role::TableHead).map(|head| head.lines.clone());
        Self {
            file: Draft { body: Vec::new(), ..draft.clone() },
            form: Form::of(items.iter().filter_map(Item::entry)).unwrap_or_default(),
            head: head.unwrap_or_default(),
            is_spaced: spaced * 2 >= headings,
            is_rearranged: false,
            root,
        }
    }

    pub fn path(&self) -> &str {
        &self.file.path
    }

    /// A tree in the same form for another `file`, with nothing in it.
    pub fn like(&self, file: Draft) -> Self {
        let (form, head) = (self.form.clone(), self.head.clone());
        Self { file, root: Section::default(), form, head, is_spaced: true, is_rearranged: true }
    }

    /// The section that all else stands under: that of the title, if there is one.
    pub fn top(&mut self) -> &mut Section {
        let is_bare = self.root.blocks.iter().all(|block| matches!(block.role, Role::Blank | Role::Hidden));
        if is_bare && matches!(&self.root.children[..], [only] if only.level == 1) {
            &mut self.root.children[0]
        } else {
            &mut self.root
        }
    }

    /// The section with this heading, which is added at the end if there is none.
    pub fn section(&mut self, name: &str, origin: Origin) -> &mut Section {
        self.is_rearranged = true;
        if self.root.find(name).is_none() {
            let top = self.top();
            let level = top.children.last().map_or(2, |last| last.level);
            top.children.push(Section::named(name, level, origin));
        }
        self.root.find(name).expect("it was just added")
    }

    /// The end of the file, under no heading that says anything about what is added there.
    pub fn neutral(&mut self) -> &mut Section {
        self.is_rearranged = true;
        let top = self.top();
        let last = top.blocks.iter().rfind(|block| !matches!(block.role, Role::Blank | Role::Hidden));
        if top.children.is_empty() && last.is_none_or(|last| last.entry().is_some()) {
            return self.top();
        }
        self.neutral_heading()
    }

    pub fn neutral_heading(&mut self) -> &mut Section {
        self.is_rearranged = true;
        let top = self.top();
        let level = top.children.last().map_or(2, |last| last.level);
        let is_it =
            |section: &Section| section.is_named(NEUTRAL) && section.children.is_empty() && section.level <= level;
        let old = top.children.iter().position(is_it).map(|at| top.children.remove(at));
        let section = old.unwrap_or_else(|| Section::named(NEUTRAL, level, Origin::Layout));
        top.children.push_mut(Section { was_filled: false, ..section })
    }

    /// As Claude Code counts it.
    pub fn fits(&self, limit: Limit) -> bool {
        let draft = self.render();
        limit.holds(limit.load(&draft.encoding.with_line_ends(&draft.text())).size)
    }

    pub fn render(&self) -> Draft {
        let mut body = Vec::new();
        self.write(&self.root, &mut body);
        if self.is_rearranged {
            body.truncate(body.iter().rposition(|line: &Line| !line.is_blank()).map_or(0, |last| last + 1));
            // A rule on the first line would open frontmatter, which hides everything up to the next three dashes.
            if self.file.front.is_empty() && body.first().is_some_and(|first| first.text.trim_end() == "---") {
                body.insert(0, Line::layout(""));
            }
        }
        Draft { body, ..self.file.clone() }
    }

    /// `section` with all below it.
    fn write(&self, section: &Section, body: &mut Vec<Line>) {
        let ends_in_gap = |body: &[Line]| body.last().is_none_or(Line::is_blank);
        if self.is_rearranged && self.is_spaced && section.level > 0 && !ends_in_gap(body) {
            body.push(Line::layout(""));
        }
        body.extend_from_slice(&section.heading);
        let in_one_row =
            |a: &Block, b: &Block| a.row.as_ref().zip(b.row.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b));
        let runs: Vec<&[Block]> = section.blocks.chunk_by(in_one_row).collect();
        let is_row = |run: &[Block]| run[0].role != Role::TableHead && is_table_row(&run[0].lines[0].text);
        for (at, run) in runs.iter().enumerate() {
            let block = &run[0];
            let is_in_table = body.last().is_some_and(|last| is_table_row(&last.text));
            match block.role {
                _ if !self.is_rearranged => {}
                Role::Blank if ends_in_gap(body) => continue,
                Role::TableHead if !runs.get(at + 1).is_some_and(|next| is_row(next)) => continue,
                // A row alone is not a table.
                Role::Entry(_) if is_row(run) && !is_in_table => body.extend_from_slice(&self.head),
                _ => {}
            }
            match &block.row {
                Some(row) => body.extend(block.above.iter().cloned().chain([row_of(run, row)])),
                None => body.extend(block.all_lines().cloned()),
            }
        }
        section.children.iter().for_each(|child| self.write(child, body));
    }
}

fn close(open: &mut Vec<Section>, level: usize) {
    while let Some(done) = open.pop_if(|section| section.level >= level) {
        open.last_mut().expect("the root has level 0").children.push(done);
    }
}

/// The last line that had several names, with its number.
type LastRow = Option<(usize, Arc<Line>)>;

fn block(memory: &Memory, from: &str, item: &Item, mut lines: Vec<Line>, row: &mut LastRow) -> Block {
    if let [whole] = &lines[..]
        && whole.text != item.text
    {
        let number = *item.lines.start();
        let shared = row.take().filter(|(last, _)| *last == number).unwrap_or((number, Arc::new(whole.clone())));
        let origin = whole.place().map_or(Origin::Layout, |(note, lines)| Origin::Edited { note: note.clone(), lines });
        let name = Line { text: item.text.clone(), origin, is_linked: true };
        return Block { row: Some(row.insert(shared).1.clone()), ..Block::new(item.role.clone(), vec![name]) };
    }
    let bullet =
        lines.iter().skip(1).position(|line| list_marker(&line.text).is_some()).filter(|_| item.entry().is_some());
    let Some(at) = bullet else { return Block::new(item.role.clone(), lines) };
    let nested = lines.split_off(at + 1);
    let entry = index::entry(memory, from, join(&lines).trim_end());
    Block { nested, ..Block::new(entry.map_or(Role::Text, Role::Entry), lines) }
}

/// The line of `names`, which is the `old` one if they are all still there.
fn row_of(names: &[Block], old: &Line) -> Line {
    let mut text = names[0].text();
    for name in names[1..].iter().map(Block::text) {
        text.extend([BETWEEN_NAMES, &name[list_marker(&name).unwrap_or(0)..]]);
    }
    if text == old.text { old.clone() } else { Line::layout(text) }
}
