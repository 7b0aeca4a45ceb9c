//! The short forms of an entry. A hook stays whole or goes whole: no rule can tell, in every language, that the end of
//! a hook is not the condition or the correction of its start.

use super::entries::{Lister, own_note};
use super::outline::indent;
use super::page;
use crate::facts::Known;
use crate::meaning::{caveat, is_rule};
use crate::memory::index::{self, Entry, Item, Role};
use crate::memory::{INDEX, Note, link, path};
use crate::text::fold;
use crate::text::terms::{coverage, terms};

/// A longer title may be a statement, which its hook qualifies.
const TITLE_WORDS: usize = 5;
const TITLE_CHARACTERS: usize = 48;

pub struct Short {
    /// With its title, if that names a subject which the file name does not.
    pub titled: Item,
    pub bare: Item,
}

/// `None` for an entry that must keep its words, since its note cannot take them.
pub fn forms(lister: &Lister, item: &Item) -> Option<Short> {
    let (note, entry) = (lister.after.notes.get(own_note(item)?)?, item.entry()?);
    if lister.context.protection.of(note).is_some() || note.is_retired() || page::is_page(lister, &note.path) {
        return None;
    }
    let bullet = if item.text.trim_start().starts_with("* ") { "* " } else { "- " };
    let form = |link: &str| {
        let text = format!("{}{bullet}{link}", &item.text[..indent(item)]);
        let entry = index::entry(lister.after, INDEX, &text)?;
        let is_it = entry.note.as_ref() == Some(&note.path) && entry.hook.is_empty() && index::row(&text).is_some();
        is_it.then(|| Item { role: Role::Entry(entry), text, ..item.clone() })
    };
    let labelled = |label: &str| form(&format!("[{label}]({})", link::destination(&note.path)));
    let bare = form(&note.path).or_else(|| labelled(note.stem())).or_else(|| labelled("note"))?;
    let title = &entry.title;
    let names_a_subject = title.split(' ').count() <= TITLE_WORDS
        && title.chars().count() <= TITLE_CHARACTERS
        && !title.contains('`')
        && !is_rule(title);
    let is_new = !title.is_empty() && !path::is_markdown(title) && !says(&note.path.replace(['_', '-'], " "), title);
    let titled = (names_a_subject && is_new).then(|| labelled(title)).flatten();
    Some(Short { titled: titled.unwrap_or_else(|| bare.clone()), bare })
}

/// Whether the words of an entry retract, limit or doubt what its bare name would state. It stays whole, if need be on
/// a page.
pub fn has_caveat(item: &Item) -> bool {
    item.entry().is_some_and(|entry| {
        caveat::is_in(&entry.hook) || (!entry.title.is_empty() && !is_file_name(entry) && caveat::is_in(&entry.title))
    })
}

fn is_file_name(entry: &Entry) -> bool {
    let name = path::stem(entry.note.as_deref().unwrap_or("")).replace(['_', '-'], " ");
    path::is_markdown(&entry.title) || fold(&name).contains(&fold(&entry.title.replace(['_', '-'], " ")))
}

pub fn says(text: &str, title: &str) -> bool {
    let words = terms(title);
    !words.is_empty() && coverage(&words, &terms(text)) >= 0.5
}

/// `whole`, with all that the index no longer says as its hook, now that it has only `left`.
pub fn lost_words(lister: &Lister, whole: &Item, left: &str) -> Option<Item> {
    let mut lost = whole.clone();
    let Role::Entry(entry) = &mut lost.role else { return None };
    let note: &Note = lister.after.notes.get(entry.note.as_ref()?)?;
    let known = format!("{left}\n\n{}\n\n{}\n\n{}", entry.hook, note.path.replace(['_', '-'], " "), note.text);
    let title = std::mem::take(&mut entry.title);
    let is_said = path::is_markdown(&title)
        || terms(&title).is_empty() && crate::facts::extract(&title).is_empty()
        || says(&known, &title) && Known::of(&known).lacks(&title).is_empty();
    if !is_said {
        entry.hook = if entry.hook.is_empty() { title } else { format!("{title}: {}", entry.hook) };
    }
    (!left.contains(&entry.hook)).then_some(lost)
}
