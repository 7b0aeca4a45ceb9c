//! Notes that code writes to hold what the index has no room for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::arrange;
use super::entries::Lister;
use crate::memory::frontmatter::quote;
use crate::memory::index::{Item, Role};
use crate::memory::{Encoding, Note, link, loose_key};
use crate::rewrite::outcome::{Change, Effect};
use crate::text::terms::{self, Term};
use crate::text::{clip, count, is_cjk, nfc, squash};

/// Every page's file name starts with this.
pub const PREFIX: &str = "index-";
const HOOK: usize = 170;
const MORE: &str = "More on ";
const OPEN_FOR: &str = "open for ";

pub struct Pages<'a> {
    lister: &'a Lister<'a>,
    encoding: Encoding,
    /// Loose keys of every name and link in the folder, so that a page takes over no link.
    taken: Option<BTreeSet<String>>,
    pub notes: Vec<Arc<Note>>,
    pub changes: Vec<Change>,
}

impl<'a> Pages<'a> {
    pub fn new(lister: &'a Lister<'a>, encoding: Encoding) -> Self {
        Self { lister, encoding, taken: None, notes: Vec::new(), changes: Vec::new() }
    }

    /// Writes `items` verbatim on a new page, and returns the entry that leads to it.
    pub fn add(&mut self, title: Option<&str>, items: &[Item]) -> Item {
        let titles: Vec<&str> =
            items.iter().filter_map(Item::entry).map(|entry| entry.title.trim_start_matches(MORE)).collect();
        let secrets = self.lister.context.secrets;
        let mut keywords = keywords(items);
        keywords.retain(|word| !secrets.are_in(word));
        keywords.extend(keywords.is_empty().then(|| "other topics".to_owned()));
        let named = titles.join(", ");
        let is_list = titles.len() == items.len()
            && !titles.contains(&"")
            && named.chars().count() <= HOOK
            && !named.contains(".md");
        let hook = format!("{OPEN_FOR}{}", if is_list { named } else { clip(&keywords.join(", "), HOOK) });
        let section = Some(items[0].section.as_str())
            .filter(|section| !section.is_empty() && items.iter().all(|item| item.section == *section));
        let about =
            section.map_or_else(|| keywords.iter().take(2).cloned().collect::<Vec<_>>().join(", "), str::to_owned);
        let (title, hook) = own_words(items)
            .filter(|(title, hook)| !secrets.are_in(title) && !secrets.are_in(hook))
            .unwrap_or_else(|| (title.map_or_else(|| format!("{MORE}{about}"), str::to_owned), hook));
        let (title, hook) = (clip(&title, 60), clip(&hook, OPEN_FOR.len() + HOOK + 1));
        let name = self.free_name(title.trim_start_matches(MORE));

        let mut body: Vec<Item> = Vec::new();
        for (at, item) in items.iter().enumerate() {
            let previous = at.checked_sub(1).map(|previous| &items[previous]);
            let adjoins = previous
                .and_then(|previous| previous.lines.as_ref())
                .zip(item.lines.as_ref())
                .is_none_or(|(a, b)| a.end() + 1 == *b.start());
            if !item.section.is_empty() && previous.is_none_or(|previous| previous.section != item.section) {
                body.push(Item::new(Role::Heading, format!("\n## {}\n", item.section), &item.section));
            } else if at == 0 || (!adjoins && !item.text.starts_with(['-', '*', '|'])) {
                body.push(Item::new(Role::Blank, String::new(), ""));
            }
            body.push(item.clone());
        }
        let head = self.lister.context.items.iter().find(|item| item.role == Role::TableHead);
        let body = arrange::render(&arrange::head_tables(body, head));
        let text = format!(
            "---\nname: {name}\ndescription: {}\nmetadata:\n  type: reference\n---\n{body}",
            quote(&format!("{title}: {hook}"))
        );
        let path = format!("{name}.md");
        self.notes.push(Arc::new(Note::new(&path, text, self.encoding.clone())));
        let entry = self.lister.entry(&path, &title, &hook, &items[0].section);
        self.changes.push(
            Change::new(Effect::Moved, format!("{} of the index went to the page {path}", count(items.len(), "item")))
                .to(&entry.text),
        );
        entry
    }

    fn free_name(&mut self, title: &str) -> String {
        let after = self.lister.after;
        let taken = self.taken.get_or_insert_with(|| {
            let names = after.files().flat_map(|note| [Some(note.path.as_str()), note.name()]).flatten();
            let links = after.files().flat_map(|note| note.links()).map(|link| link.target.as_str());
            names.chain(links).chain(after.carried.keys().map(String::as_str)).map(loose_key).collect()
        });
        let words: Vec<String> = nfc(title)
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect();
        let slug: String = if words.is_empty() { "notes".into() } else { words.join("-").chars().take(32).collect() };
        let base = format!("{PREFIX}{}", slug.trim_end_matches('-'));
        let mut names = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}-{number}")));
        names.find(|name| taken.insert(loose_key(name))).unwrap_or(base)
    }
}

/// The title and hook of a lone line that leads with a link out of the folder.
fn own_words(items: &[Item]) -> Option<(String, String)> {
    let [Item { role: Role::Text, text, .. }] = items else { return None };
    let link =
        link::scan(text).into_iter().next().filter(|link| !text[..link.range.start].contains(char::is_alphabetic))?;
    let hook = text[link.range.end..].trim_start_matches([' ', '*', ':', '-', '–', '—']);
    Some((text[link.label?].to_owned(), squash(&link::unlinked(hook))))
}

/// The words that most of `items` have, titles first, since a hook must say when to open the page.
fn keywords(items: &[Item]) -> Vec<String> {
    let mut words: BTreeMap<Term, (usize, usize, String)> = BTreeMap::new();
    for item in items {
        let texts = item.entry().map_or([(item.text.as_str(), 1), ("", 0)], |entry| {
            [
                (entry.title.trim_start_matches(MORE).trim_end_matches(".md"), 3),
                (entry.hook.trim_start_matches(OPEN_FOR), 1),
            ]
        });
        for (text, weight) in texts {
            let text = nfc(text);
            terms::scan(&text, |_, at| {
                let word: String = text[at..].chars().take_while(|c| c.is_alphanumeric()).take(24).collect();
                let starts_word = !text[..at].ends_with(char::is_alphanumeric);
                let is_word = word.chars().all(char::is_alphabetic) && (word.len() > 3 || word.contains(is_cjk));
                if starts_word && is_word && !crate::memory::TYPES.contains(&word.as_str()) {
                    let order = words.len();
                    words.entry(terms::hash(terms::stem(&word.to_lowercase()))).or_insert((0, order, word)).0 += weight;
                }
            });
        }
    }
    let mut words: Vec<(usize, usize, String)> = words.into_values().collect();
    words.sort_by_key(|(weight, order, _)| (usize::MAX - weight, *order));
    words.into_iter().take(24).map(|(.., word)| word).collect()
}
