//! Drops lines that stand twice in one list.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::entries::{Lister, own_note};
use super::{arrange, outline};
use crate::memory::Note;
use crate::memory::index::{self, Item, Role};
use crate::rewrite::outcome::{Change, Effect, Quote};
use crate::text::markdown::is_table_row;
use crate::text::terms::terms;
use crate::text::{fold, nfc, squash};

/// A shorter line, such as "- restart", may be a step that is meant twice.
const STATEMENT_TERMS: usize = 3;

/// A line under another heading or label says something else, so it stays.
pub fn drop_from_index(items: &mut Vec<Item>, changes: &mut Vec<Change>) {
    let leads = outline::leads(items);
    let parents: BTreeSet<&usize> = leads.iter().flatten().collect();
    let mut seen = BTreeMap::new();
    let (mut kept, mut previous) = (Vec::new(), None);
    for (at, item) in std::mem::take(items).into_iter().enumerate() {
        let is_content = matches!(item.role, Role::Entry(_) | Role::Text);
        if is_content && !parents.contains(&at) && item.text.contains(char::is_alphanumeric) {
            let last = seen.insert((&leads[at], nfc(item.text.trim_end()).into_owned()), at);
            let stands_alone =
                || item.entry().is_some() || (outline::is_listed(&item) && terms(&item.text).len() >= STATEMENT_TERMS);
            let is_repeat = last.is_some() && (last == previous || stands_alone());
            previous = Some(at);
            if is_repeat {
                changes.push(Change::new(Effect::Metadata, "a repeated line of the index stands once").to(&item.text));
                continue;
            }
        } else if item.role != Role::Blank {
            previous = None;
        }
        kept.push(item);
    }
    *items = kept;
}

/// A note that lists other notes, with one line for those that were merged. That line takes the hooks of the others.
pub fn drop_from_list(lister: &Lister, note: Arc<Note>, changes: &mut Vec<Change>) -> Arc<Note> {
    let context = lister.context;
    // Only the links of such a note changed, so its items are those of the old one.
    let is_relinked = |old: &&Arc<Note>| old.text != note.text && !lister.set.has_changed(&note.path);
    let Some(old) = context.before.notes.get(&note.path).filter(is_relinked).filter(|_| !note.is_retired()) else {
        return note;
    };
    let (was, items) = (index::parse(context.before, old), index::parse(lister.after, &note));
    let leads = outline::leads(&items);
    let (mut kept, mut first, reported) = (Vec::<Item>::new(), BTreeMap::new(), changes.len());
    for (at, item) in items.iter().enumerate() {
        let is_single = outline::is_listed(item)
            && !item.text.contains('\n')
            && items.get(at + 1).is_none_or(|next| outline::indent(next) <= outline::indent(item));
        let source = was.get(at).filter(|was| was.lines == item.lines && is_single).and_then(own_note);
        if let Some(((target, source), lines)) = own_note(item).zip(source).zip(item.lines.as_ref()) {
            let (place, first_source) = *first.entry((&leads[at], target)).or_insert((kept.len(), source));
            if first_source != source && absorbs(&mut kept[place], item) {
                let change = Change::new(Effect::Relinked, "a merge made this line a repeat");
                let first_lines = kept[place].lines.clone();
                for lines in first_lines.iter().chain([lines]) {
                    changes.push(change.clone().of(Quote::new(old, lines)).to(&kept[place].text));
                }
                continue;
            }
        }
        kept.push(item.clone());
    }
    if changes.len() == reported { note } else { Arc::new(note.with_text(arrange::render(&kept))) }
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
