//! A sentence that still says what it did, but without its doubt or its condition, or as done where it was planned.
//!
//! Such words have endless paraphrases, so one is missed only where next to nothing has come in its place.

use super::lexicon::Words;
use super::pairing::{Pairing, highest};
use super::pool::{Analysed, Passage};
use super::sense::{LONGEST_SENTENCE, without_facts};
use crate::text::is_cjk;
use crate::text::terms::{coverage, terms};

/// The share of the qualified words that must still be said. With fewer, the statement went along with its qualifier.
const STILL_SAID: f32 = 0.6;
/// A verb takes another form, and perhaps a helper, when its "might" or "plans to" goes.
const MOST_NEW_WORDS: usize = 2;
/// In CJK text each character counts, and a sentence gets another ending.
const MOST_NEW_CHARACTERS: usize = 4;

/// One version of the sentence.
struct Version<'p> {
    analysed: &'p Analysed<'p>,
    words: Words,
}

impl<'p> Version<'p> {
    fn new(analysed: &'p Analysed<'p>) -> Self {
        Self { analysed, words: Words::of(&without_facts(analysed, &analysed.whole)) }
    }

    fn words_of(&self, clause: &Passage) -> Words {
        Words::of(&without_facts(self.analysed, clause))
    }

    /// Its words from `list` that `other` does not have.
    fn own(&self, list: &'static str, other: &Self) -> Vec<&str> {
        let theirs: Vec<&str> = other.words.written(list).collect();
        self.words.written(list).filter(|word| !theirs.contains(word)).collect()
    }

    /// How many of its words `other` does not have, small ones too. CJK text gives its characters.
    fn count_own(&self, other: &Self) -> usize {
        let theirs: Vec<&str> = other.tokens().collect();
        self.tokens().filter(|token| !theirs.contains(token)).count()
    }

    fn tokens(&self) -> impl Iterator<Item = &str> {
        self.words.text.split_whitespace().flat_map(|word| word.split_inclusive(is_cjk))
    }
}

struct Pair<'p> {
    was: Version<'p>,
    now: Version<'p>,
    /// The other new sentences that are mostly made of this one's words.
    pieces: Vec<Version<'p>>,
}

/// What `now`, the rewording of the pairing's sentence, states more firmly than that did.
pub fn dropped(pairing: &Pairing, now: &Analysed) -> Option<String> {
    let was = pairing.one;
    if was.sentence.is_label || now.sentence.is_label || was.whole.range.end.max(now.whole.range.end) > LONGEST_SENTENCE
    {
        return None;
    }
    let is_piece = |other: &&&Analysed| {
        let is_another = other.sentence.key != now.sentence.key && !other.sentence.is_label;
        is_another && pairing.is_fresh(other) && coverage(&other.subject, &was.subject) >= STILL_SAID
    };
    let pieces = pairing.near.iter().filter(is_piece).map(|piece| Version::new(piece)).collect();
    let pair = Pair { was: Version::new(was), now: Version::new(now), pieces };
    let hedge = || pair.hedge().map(|word| format!("it lost its doubt: “{word}” is gone"));
    let condition = || pair.condition().map(|word| format!("it lost its condition: “{word}” is gone"));
    let plan = || pair.plan().map(|word| format!("a plan became a fact: “{word}” is gone"));
    hedge().or_else(condition).or_else(plan)
}

impl Pair<'_> {
    fn hedge(&self) -> Option<&str> {
        let has_sign = self.now.analysed.sentence.prose.contains(['~', '≈', '?', '？']);
        let word = self.gone("hedge", &["hedge", "like-hedge"]).filter(|_| !has_sign)?;
        self.is_said_without(word, "hedge").then_some(word)
    }

    fn plan(&self) -> Option<&str> {
        const FAMILY: [&str; 4] = ["plan", "like-plan", "future", "hedge"];
        // "It will fail" is "it fails", so a mere future has become a fact only if it is now in the past.
        let is_past = !self.now.own("past", &self.was).is_empty();
        let word = self.gone("plan", &FAMILY).or_else(|| self.gone("future", &FAMILY).filter(|_| is_past))?;
        self.is_said_without(word, "plan").then_some(word)
    }

    /// "If a disk fails, swap it" may become "Swap a disk that fails", so the condition's words must be gone too,
    /// or else nothing at all be new.
    fn condition(&self) -> Option<&str> {
        let word = self.gone("condition", &["condition", "like-condition"])?;
        let (was, now) = (self.was.analysed, self.now.analysed);
        let new_words = self.now.count_own(&self.was);
        let said = || self.pieces.iter().map(|piece| piece.analysed).chain([now]);
        let gone = (&was.subject - &terms(word)).into_iter();
        let gone = gone.filter(|term| !said().any(|other| other.subject.contains(term))).count();
        let was_cut = gone as f32 >= was.terms_a_word
            && if was.terms_a_word > 1.0 { new_words <= 1 } else { now.subject.is_subset(&was.subject) };
        // What the condition governs has a clause of its own, or shares one with it.
        let clauses = was.first_clauses();
        let at = clauses.iter().position(|clause| self.was.words_of(clause).text.contains(word))?;
        let mut around = clauses[at.saturating_sub(1)..].iter().take(if at == 0 { 2 } else { 3 });
        // Where the word opens its condition, what stands before it in its clause is what it governs.
        let clause = self.was.words_of(&clauses[at]).text;
        let governed = clause.split_once(&format!(" {word} ")).map(|(before, _)| terms(before));
        let still_applies = match governed.filter(|governed| !governed.is_empty() && !word.contains(is_cjk)) {
            Some(governed) => coverage(&governed, &now.subject) >= STILL_SAID,
            None => around.any(|clause| !clause.words.is_disjoint(&now.subject)),
        };
        (still_applies && (was_cut || new_words == 0)).then_some(word)
    }

    /// A word of `list` that went, while no word of its `family` came.
    fn gone(&self, list: &'static str, family: &[&'static str]) -> Option<&str> {
        let has_come = |list: &&'static str| {
            !self.now.own(list, &self.was).is_empty()
                || self.pieces.iter().any(|piece| piece.words.written(list).next().is_some())
        };
        self.was.own(list, &self.now).first().copied().filter(|_| !family.iter().any(has_come))
    }

    /// Whether the clause that `word` qualified is still there, nearly as it was, and with no other word of `list`.
    fn is_said_without(&self, word: &str, list: &'static str) -> bool {
        let (was, now) = (self.was.analysed, self.now.analysed);
        let holds_it = |clause: &&Passage| self.was.words_of(clause).text.contains(word);
        let Some(clause) = was.first_clauses().iter().find(holds_it) else { return false };
        // In "Probably, the cache is cold", it qualifies the whole.
        let own = &clause.words - &terms(word);
        let qualified = if own.is_empty() { &was.whole.words - &terms(word) } else { own };
        let counterpart =
            highest(now.first_clauses().iter().map(|theirs| (coverage(&qualified, &theirs.words), theirs)));
        let is_wide = was.terms_a_word > 1.0;
        // The pairs of characters that overlap the word go with it.
        let needed = if is_wide { STILL_SAID / 1.5 } else { STILL_SAID };
        let is_said = coverage(&qualified, &now.whole.words) >= needed;
        let is_bare = counterpart.is_some_and(|(_, theirs)| self.now.words_of(theirs).written(list).next().is_none());
        is_said
            && is_bare
            && self.now.count_own(&self.was) <= if is_wide { MOST_NEW_CHARACTERS } else { MOST_NEW_WORDS }
    }
}
