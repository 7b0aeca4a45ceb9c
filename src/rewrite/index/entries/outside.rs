//! Lines of the index that lead to something that is no note, such as a document of the project or a web page.

use crate::memory::index::{Item, Role};
use crate::memory::link;
use crate::text::markdown::list_marker;

/// Such a line, in its parts.
pub struct Outside<'i> {
    item: &'i Item,
    /// The link's destination, as written.
    pub target: &'i str,
    pub title: &'i str,
    pub hook: &'i str,
    /// Where the title and the hook start.
    starts: (usize, usize),
    link_end: usize,
}

impl<'i> Outside<'i> {
    pub fn of(item: &'i Item) -> Option<Self> {
        let line = item.text.lines().next().filter(|_| item.role == Role::Text)?;
        let open = list_marker(line).unwrap_or(0);
        let open = line.len() - line[open..].trim_start_matches('*').len();
        let (title, rest) = line[open..].strip_prefix('[')?.split_once("](")?;
        let (target, rest) = rest.split_once(')')?;
        let rest = rest.trim_start_matches('*');
        let hook = rest.trim_start_matches([' ', ':', '：', '-', '–', '—', '→', '·']);
        // With no mark after the link, the line is a sentence. A hook that wraps cannot be replaced by halves.
        let is_entry = hook.is_empty() || !rest[..rest.len() - hook.len()].trim().is_empty();
        let wraps = item.text.lines().nth(1).is_some_and(|next| list_marker(next).is_none());
        let (starts, link_end) = ((open + 1, line.len() - hook.len()), line.len() - rest.len());
        (is_entry && !wraps && !title.contains(']')).then_some(Self { item, target, title, hook, starts, link_end })
    }

    /// Whether a plan that lists `written` means this line.
    pub fn is_named(&self, written: &str) -> bool {
        let own = self.target.trim_matches(['<', '>']).trim_start_matches("./");
        own == written || own == link::destination(written)
    }

    pub fn reworded(&self, title: Option<&str>, hook: Option<&str>) -> Item {
        let (mut text, (title_at, hook_at)) = (self.item.text.clone(), self.starts);
        if let Some(hook) = hook {
            let dash = if hook_at == self.link_end { " — " } else { "" };
            text.replace_range(hook_at..hook_at + self.hook.len(), &format!("{dash}{hook}"));
        }
        if let Some(title) = title.filter(|title| *title != self.title) {
            let title = title.replace('[', "(").replace(']', ")").replace(['`', '\\', '<'], "");
            text.replace_range(title_at..title_at + self.title.len(), &title);
        }
        Item { text, ..self.item.clone() }
    }
}
