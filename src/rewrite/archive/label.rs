//! Where the words of an old hook, title or description go: into the note if they are news, else to its archive file.

use crate::facts::{Fact, Known};
use crate::meaning::contradictions;
use crate::memory::{Memory, Note};
use crate::rewrite::draft::{Draft, Line};
use crate::text::fold;
use crate::text::sentences::phrases;
use crate::text::terms::{Terms, coverage, terms};

/// The reason of the change by which an operation sets a description aside for [`super::add_descriptions`].
pub const DESCRIPTION_ARCHIVED: &str = "the old description went to the archive";
/// A text that has this share of a phrase's words says the same, since a summary picks some words of its own.
const SAME: f32 = 0.5;
/// Fewer words than this make no statement.
const STATEMENT: usize = 3;

/// What a note says, its other parts and its history included.
pub struct Said {
    text: String,
    terms: Terms,
    overruled: Terms,
    /// These facts need no rescue.
    pub known: Known,
}

/// The phrases of a label that are to be kept.
pub struct Sorted {
    pub news: Option<String>,
    /// Whether other phrases hold an exact fact that would be lost too.
    pub has_history: bool,
    /// Whether the note says otherwise than some of it.
    pub is_contradicted: bool,
}

impl Said {
    pub fn new(text: String, overruled: &str) -> Self {
        let mut known = Known::of(&text);
        known.add(overruled);
        Self { terms: terms(&text), overruled: terms(overruled), known, text }
    }

    /// Adds a label that was kept already. Two labels may differ without either correcting the other.
    pub fn add_label(&mut self, label: &str) {
        self.known.add(label);
        self.terms.extend(terms(label));
    }

    /// Sorts the phrases of a `label` written in `from`. Without `by_words`, only an exact fact makes one news.
    pub fn sort(&mut self, memory: &Memory, from: &str, label: &str, by_words: bool) -> Sorted {
        let (mut news, mut has_history, mut is_contradicted) = (Vec::new(), false, false);
        for phrase in phrases(label) {
            let prose = memory.prose(from, phrase);
            let (words, facts) = (terms(&prose), self.known.lacks(&prose));
            if facts.is_empty() && !(by_words && words.len() >= STATEMENT) {
                continue;
            }
            let is_same = coverage(&words, &self.terms) >= SAME && facts.iter().all(|fact| self.respells(fact));
            if is_same || self.overrules(&prose, &words) {
                is_contradicted |= !is_same;
                has_history |= !facts.is_empty();
            } else {
                news.push(phrase);
            }
            self.known.add(phrase);
        }
        let news = (!news.is_empty()).then(|| news.join("; ").replace(".; ", ". "));
        Sorted { news, has_history, is_contradicted }
    }

    /// Whether one paragraph has every piece of `fact`, as `HEAD~1` and `HEAD` are those of `HEAD~1..HEAD`.
    fn respells(&self, fact: &Fact) -> bool {
        let wanted = pieces(&fact.text);
        let holds_all = |paragraph: &str| {
            let own = pieces(paragraph);
            wanted.iter().all(|piece| own.contains(piece))
        };
        !wanted.is_empty() && self.text.split("\n\n").any(holds_all)
    }

    fn overrules(&self, phrase: &str, words: &Terms) -> bool {
        (!words.is_empty() && coverage(words, &self.overruled) >= SAME)
            || !contradictions(phrase, &self.text).is_empty()
    }
}

/// The runs of letters and of digits, less a plural's ending. A number keeps its inner points.
fn pieces(text: &str) -> Vec<String> {
    let chars: Vec<char> = fold(text).chars().collect();
    let class = |c: &char| (c.is_numeric() || *c == '.', c.is_alphabetic());
    let runs = chars.chunk_by(|a, b| class(a) == class(b)).map(String::from_iter);
    let trimmed = runs.map(|run| run.trim_matches('.').trim_end_matches('s').to_owned());
    trimmed.filter(|run| run.contains(char::is_alphanumeric)).collect()
}

/// Whether adding `paragraph` would push a note that recall shows whole past its cut.
pub fn overflows(draft: &Draft, paragraph: &str) -> bool {
    let mut longer = draft.clone();
    longer.append(Line::written(paragraph).collect());
    longer.note().is_cut_by_recall() && !draft.note().is_cut_by_recall()
}

/// Adds old labels of `source` to its archive file. One that this run has added to already has its heading.
pub fn add(file: &mut Draft, source: &Note, live: &[&str], has_heading: bool, text: Vec<Line>) {
    if has_heading { file.append(text) } else { super::add(file, source, live, text) }
}
