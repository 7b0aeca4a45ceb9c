//! Whether cited spans can overrule a text: they must outlast the plan, and be on the same subject.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::likeness::{Likeness, Rank, Wording};
use crate::facts::{Kind, Known, extract};
use crate::memory::{INDEX, Lines, Note};
use crate::plan::{Op, Operation, Plan};
use crate::rewrite::context::Context;
use crate::rewrite::outcome::{Decision, Quote};
use crate::rewrite::reasons::{Flaw, NoEvidence};
use crate::text::matches;
use crate::text::terms::{Term, Terms, terms};

/// Enough notes to tell common terms from distinctive ones.
const SAMPLE: usize = 1000;

// Where evidence must stand among the folder's passages, as one in so many. Each is also about how often a passage
// drawn at random gets that far.
/// Among the closest, it needs only one word in common with the subject.
const CLOSEST: usize = 50;
/// Among the close ones, it must share distinctive terms too.
const CLOSE: usize = 10;
/// A whole note shares terms with most of the folder, and more is at stake.
const CLOSE_TO_A_NOTE: usize = 20;
/// A stale statement may be repeated this often, and each repeat is more like it than its correction is.
const REPEATS: usize = 10;

/// The text that evidence is to overrule.
#[derive(Clone, Copy)]
pub enum Subject<'t> {
    Passage(&'t str),
    Note(&'t Note),
    /// Some `lines` of a note, before and after.
    Edit {
        note: &'t Note,
        lines: &'t Lines,
        was: &'t str,
        now: &'t str,
    },
}

/// Cited text that lasts, under its heading.
struct Cited<'a> {
    text: String,
    heading: &'a str,
    blocks: usize,
}

pub struct Evidence<'a> {
    context: &'a Context<'a>,
    /// The lines that some operation of the plan removes or edits, by note.
    removed: BTreeMap<&'a str, Vec<Lines>>,
    spread: OnceLock<(FxHashMap<Term, u32>, usize)>,
    likeness: OnceLock<Likeness>,
}

impl<'a> Evidence<'a> {
    pub fn new(context: &'a Context<'a>, plan: &Plan, decisions: &BTreeMap<usize, Decision>) -> Self {
        let mut evidence =
            Self { context, removed: BTreeMap::new(), spread: OnceLock::new(), likeness: OnceLock::new() };
        for (operation, id) in plan.operations.iter().zip(1..) {
            if decisions.get(&id) != Some(&Decision::Rejected) {
                evidence.note_removals(operation);
            }
        }
        evidence
    }

    fn note_removals(&mut self, operation: &Operation) {
        let context = self.context;
        for note in operation.notes().iter().filter_map(|path| context.before.find(path)) {
            let own = std::slice::from_ref(note);
            let olds = operation.edits().iter().filter_map(|edit| context.secrets.unmask(&edit.old, own));
            let line_at = |offset: usize| note.line_at(note.text.len() - note.body().len() + offset);
            let lines = self.removed.entry(&note.path).or_default();
            lines.extend(
                olds.flat_map(|old| matches(note.body(), &old)).map(|at| line_at(at.start)..=line_at(at.end - 1)),
            );
            lines.extend((operation.op() == Op::Delete).then(|| 1..=note.line_count()));
        }
        for (note, lines) in operation.drops().iter().filter_map(|drop| context.span(&drop.span).ok()) {
            self.removed.entry(&note.path).or_default().push(lines);
        }
    }

    fn is_removed(&self, note: &str, line: usize) -> bool {
        self.removed.get(note).is_some_and(|spans| spans.iter().any(|lines| lines.contains(&line)))
    }

    /// The text of `lines` that is sure to be in the output.
    pub fn lasting(&self, note: &Note, lines: Lines) -> String {
        let lasting = lines.filter(|line| *line > note.front.lines && !self.is_removed(&note.path, *line));
        lasting.flat_map(|line| [note.line(line), "\n"]).collect()
    }

    /// The cited spans that count against `subject`, or why none does.
    pub fn against(&self, subject: Subject, cited: &[String]) -> Result<Vec<Quote>, NoEvidence> {
        let mut problem = NoEvidence::NoneCited;
        let mut counted = Vec::new();
        for span in cited {
            match self.weigh(subject, span) {
                Ok(quote) => counted.push(quote),
                Err(flaw) => problem = NoEvidence::Flawed { span: span.clone(), flaw },
            }
        }
        if counted.is_empty() { Err(problem) } else { Ok(counted) }
    }

    /// The cited spans that outlast the plan, whatever their subject.
    pub fn at_face_value(&self, cited: &[String]) -> Vec<Quote> {
        let lasting = |span: &String| {
            let (note, lines) = self.citable(span).ok()?;
            (!self.lasting(note, lines.clone()).trim().is_empty()).then(|| Quote::new(note, &lines))
        };
        cited.iter().filter_map(lasting).collect()
    }

    fn weigh(&self, subject: Subject, span: &str) -> Result<Quote, Flaw> {
        let (quote, cited) = match self.context.passage(span) {
            Some(passage) => (passage.clone(), Cited { text: passage.text.clone(), heading: "", blocks: 1 }),
            None => {
                let (note, lines) = self.citable(span)?;
                let (heading, blocks) = (note.heading_above(*lines.start()), note.blocks_in(&lines).len());
                (Quote::new(note, &lines), Cited { text: self.lasting(note, lines), heading, blocks })
            }
        };
        if cited.text.trim().is_empty() {
            return Err(Flaw::NotLasting);
        }
        self.is_on_subject(subject, &cited).then_some(quote).ok_or(Flaw::OffSubject)
    }

    fn is_on_subject(&self, subject: Subject, cited: &Cited) -> bool {
        let likeness = self.likeness.get_or_init(|| Likeness::of(self.context.before));
        let (evidence, words) = (Wording { text: &cited.text, setting: cited.heading }, terms(&cited.text));
        let is_close = |rank: &Rank, one_in: usize| rank.better <= (rank.among / one_in).max(REPEATS);
        let is_among_the_closest = |rank: &Rank, old: &str| {
            rank.better < rank.among / CLOSEST && !terms(old).is_disjoint(&(&words | &terms(cited.heading)))
        };
        match subject {
            Subject::Passage(text) => {
                let is_own = |note: &Note| note.text.contains(text);
                let rank = likeness.rank(Wording { text, setting: "" }, evidence, cited.blocks, is_own);
                is_among_the_closest(&rank, text) || (is_close(&rank, CLOSE) && self.share_terms(&terms(text), &words))
            }
            Subject::Note(note) => {
                let text = &format!("{}\n{}\n{}", note.title(), note.description(), note.body());
                let rank = likeness.rank(Wording { text, setting: "" }, evidence, 1, |other| other.path == note.path);
                let old = terms(text);
                is_close(&rank, CLOSE_TO_A_NOTE) && self.share_terms(&old, &words) && self.are_alike(&old, &words)
            }
            Subject::Edit { note, lines, was, now } => {
                // A line may not name its subject.
                let blocks = note.blocks()[note.blocks_in(lines)].iter();
                let block = blocks.fold(note.title(), |text, block| text + "\n" + note.lines(block));
                let (text, setting) =
                    (&format!("{was}\n{now}"), &format!("{}\n{block}", note.heading_above(*lines.start())));
                let rank =
                    likeness.rank(Wording { text, setting }, evidence, cited.blocks, |other| other.path == note.path);
                let shares_terms = [was, &block].iter().any(|old| self.share_terms(&terms(old), &words));
                is_among_the_closest(&rank, setting)
                    || (is_close(&rank, CLOSE) && (shares_terms || bears_out(was, now, &block, &cited.text)))
            }
        }
    }

    fn citable(&self, span: &str) -> Result<(&'a Arc<Note>, Lines), Flaw> {
        match self.context.span(span) {
            Ok((note, _)) if note.path.eq_ignore_ascii_case(INDEX) => Err(Flaw::InIndex),
            Ok((note, _)) if self.context.protection.excludes(&note.path) => Err(Flaw::Excluded),
            Err(_) if span.starts_with("project/") && !self.context.has_passages() => Err(Flaw::ProjectUnread),
            found => found.map_err(|_| Flaw::Missing),
        }
    }

    /// How many of the sampled notes hold each term, and how many were sampled.
    fn spread(&self) -> &(FxHashMap<Term, u32>, usize) {
        self.spread.get_or_init(|| {
            let sample =
                self.context.before.notes.values().step_by(self.context.before.notes.len().div_ceil(SAMPLE).max(1));
            let mut spread = FxHashMap::default();
            sample.clone().flat_map(|note| terms(note.body())).for_each(|term| *spread.entry(term).or_default() += 1);
            (spread, sample.count())
        })
    }

    /// Two long texts share a few terms by chance, so the longer both are, the more they must share.
    fn share_terms(&self, subject: &Terms, evidence: &Terms) -> bool {
        let (spread, notes) = self.spread();
        let is_distinctive =
            |term: &&Term| spread.get(term).is_none_or(|holders| *holders as usize <= (notes / 4).max(4));
        let shared = subject.intersection(evidence).filter(is_distinctive).count();
        let (few, many) = (subject.len().min(evidence.len()), subject.len().max(evidence.len()));
        let needed = 1 + usize::from(few > 8) + (few * many).isqrt() / 30;
        shared >= needed || (few >= 3 && subject.intersection(evidence).count() * 2 > few)
    }

    /// The cosine by idf, against a bar that nine in ten unrelated texts of that length from one project stay under.
    fn are_alike(&self, subject: &Terms, evidence: &Terms) -> bool {
        let (spread, notes) = self.spread();
        let weight = |term: &Term| (1.0 + *notes as f64 / f64::from(*spread.get(term).unwrap_or(&1))).ln().powi(2);
        let norm = (subject.iter().map(weight).sum::<f64>() * evidence.iter().map(weight).sum::<f64>()).sqrt();
        let bar = 0.03 + 0.0006 * (subject.len() * evidence.len()).isqrt().min(200) as f64;
        subject.intersection(evidence).map(weight).sum::<f64>() >= bar * norm
    }
}

/// The evidence for a renaming may have little in common with the old text but one of the two names; that for a
/// rewritten sentence, little but what it now says.
fn bears_out(was: &str, now: &str, block: &str, evidence: &str) -> bool {
    /// Fewer words than this are shared by chance.
    const TELLING: usize = 3;
    let (known, sides, words) = (Known::of(evidence), [Known::of(was), Known::of(now)], terms(evidence));
    let names =
        extract(was).into_iter().chain(extract(now)).filter(|fact| fact.is_distinctive() && fact.kind != Kind::Hash);
    let names_it = names.filter(|fact| !sides.iter().all(|side| side.has(fact))).any(|fact| known.has(&fact));
    let (added, shared) = (&terms(now) - &terms(was), terms(block).intersection(&words).count());
    let says_it = added.intersection(&words).count() >= TELLING.max(added.len() / 2);
    (names_it && shared > 0) || (says_it && shared >= TELLING)
}
