//! Notes that list other notes: a sub-index, or a page of an earlier run.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::entries::{Lister, own_note};
use super::{arrange, outline};
use crate::memory::index::{self, Entry, Item};
use crate::memory::{Memory, Note};
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::text::markdown::is_table_row;
use crate::text::{fold, squash};

/// Entries that lost their words, each with the old note that it was for.
pub type Withdrawn = Vec<(String, Entry)>;

/// The new folder, in whose lists no entry says what was overruled, and merged notes have one line.
pub fn updated(lister: &Lister, withdrawn: &mut Withdrawn, changes: &mut Vec<Change>) -> Memory {
    let (context, set) = (lister.context, lister.set);
    let names: Vec<&str> = set.overruled.keys().map(String::as_str).collect();
    let update = |note: &Arc<Note>| {
        // Only the links of such a note changed, so its items are those of the old one.
        let old = context.before.notes.get(&note.path).filter(|_| !set.has_changed(&note.path))?;
        let leads_to_correction = || {
            let mut targets = old.links().iter().filter_map(|link| context.before.resolve(&old.path, link).path());
            !names.is_empty() && targets.any(|path| names.contains(&path))
        };
        let is_open = !note.is_retired() && context.protection.of(note).is_none();
        (is_open && (old.text != note.text || leads_to_correction())).then_some(())?;
        List { lister, old, withdrawn, changes }.updated(note)
    };
    let updated: Vec<Arc<Note>> = lister.after.notes.values().filter_map(update).collect();
    lister.after.with_files(lister.after.files().cloned().chain(updated))
}

struct List<'l> {
    lister: &'l Lister<'l>,
    old: &'l Note,
    withdrawn: &'l mut Withdrawn,
    changes: &'l mut Vec<Change>,
}

impl List<'_> {
    /// `None` if no line changes.
    fn updated(&mut self, note: &Note) -> Option<Arc<Note>> {
        let (lister, reported) = (self.lister, self.changes.len());
        let (was, items) = (index::parse(lister.context.before, self.old), index::parse(lister.after, note));
        let leads = outline::leads(&items);
        let (mut kept, mut first) = (Vec::<Item>::new(), BTreeMap::new());
        for (at, item) in items.iter().enumerate() {
            let source =
                was.get(at).filter(|was| was.lines == item.lines && outline::is_listed(item)).and_then(own_note);
            let Some((source, target)) = source.zip(own_note(item)) else {
                kept.push(item.clone());
                continue;
            };
            let is_single = !item.text.contains('\n')
                && items.get(at + 1).is_none_or(|next| outline::indent(next) <= outline::indent(item));
            let line = self.corrected(source, item);
            if is_single {
                let (place, first_source) = first.entry((&leads[at], target)).or_insert((kept.len(), source));
                if *first_source != source && self.joins(&mut kept[*place], first_source, (source, &line)) {
                    continue;
                }
            }
            kept.push(line);
        }
        (self.changes.len() > reported).then(|| Arc::new(note.with_text(arrange::render(&kept))))
    }

    fn corrected(&mut self, source: &str, item: &Item) -> Item {
        let Some(line) = self.lister.corrected(self.lister.after, &self.old.path, source, item) else {
            return item.clone();
        };
        self.withdraw(source, item);
        self.report(Effect::Reworded, "its words said what was overruled", item, &line);
        line
    }

    /// Makes one line of `first` and `repeat`, if that can be done. Words that are in dispute give way.
    fn joins<'s>(&mut self, first: &mut Item, first_source: &mut &'s str, (source, repeat): (&'s str, &Item)) -> bool {
        let (doubts, was) = (&self.lister.doubts, first.clone());
        match (doubts.is_disputed(first_source), doubts.is_disputed(source)) {
            (true, true) => return false,
            (false, true) => self.withdraw(source, repeat),
            (true, false) => {
                self.withdraw(first_source, &was);
                (*first, *first_source) = (repeat.clone(), source);
            }
            (false, false) if absorbs(first, repeat) => {}
            (false, false) => return false,
        }
        for item in [&was, repeat] {
            self.report(Effect::Relinked, "a merge made this line a repeat", item, first);
        }
        true
    }

    fn withdraw(&mut self, source: &str, item: &Item) {
        self.withdrawn.extend(item.entry().map(|entry| (source.to_owned(), entry.clone())));
    }

    fn report(&mut self, effect: Effect, reason: &str, item: &Item, now: &Item) {
        let old = item.lines.as_ref().map(|lines| Quote::new(self.old, lines));
        self.changes.push(Change { old, ..Change::new(effect, reason).to(&now.text) });
    }
}

/// Adds the words of `repeat` to `line`, unless they are there already or it is the row of a table.
fn absorbs(line: &mut Item, repeat: &Item) -> bool {
    let Some(entry) = repeat.entry() else { return false };
    let said = fold(&squash(&line.text));
    let is_new = |words: &&str| !said.contains(&fold(words));
    let title = Some(entry.title.as_str()).filter(|title| !crate::facts::extract(title).is_empty());
    let words: Vec<&str> = title.into_iter().chain([entry.hook.as_str()]).filter(is_new).collect();
    if !words.is_empty() {
        if is_table_row(&line.text) {
            return false;
        }
        let mark = if line.entry().is_some_and(|entry| entry.hook.is_empty()) { " — " } else { "; " };
        line.text = format!("{}{mark}{}", line.text.trim_end(), words.join(": "));
    }
    true
}
