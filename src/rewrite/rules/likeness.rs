//! How like a text some evidence is, compared with the rest of the folder.
//!
//! All notes of one project share words, and how many differs from folder to folder. A rank needs no bar for that.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::memory::{Memory, Note};
use crate::text::terms::{Term, terms};

/// About this many bytes of a large folder stand for all of it.
const SAMPLE: usize = 400_000;
/// Evidence is compared with passages of about its own length: 1, 2, 4 and up to 64 blocks.
const LENGTHS: usize = 7;
/// What stands around a text, such as its heading, counts for this much of the text itself.
const SETTING: f64 = 0.5;

/// A text, and what stands around it.
#[derive(Clone, Copy)]
pub struct Wording<'t> {
    pub text: &'t str,
    pub setting: &'t str,
}

/// Of the `among` passages of the folder, so many are more like the subject than the evidence is.
pub struct Rank {
    pub better: usize,
    pub among: usize,
}

/// Of length 1, or empty.
type Vector = FxHashMap<Term, f64>;
type Passage = (Arc<Note>, Vector);

pub struct Likeness {
    notes: Vec<Arc<Note>>,
    /// How many blocks hold each term, and how many there are.
    spread: FxHashMap<Term, u32>,
    blocks: usize,
    passages: [OnceLock<Vec<Passage>>; LENGTHS],
}

impl Likeness {
    pub fn of(memory: &Memory) -> Self {
        let size: usize = memory.notes.values().map(|note| note.text.len()).sum();
        let notes: Vec<Arc<Note>> = memory.notes.values().step_by(size.div_ceil(SAMPLE).max(1)).cloned().collect();
        let blocks = || notes.iter().flat_map(|note| note.blocks().iter().map(|lines| note.lines(lines)));
        let mut spread = FxHashMap::default();
        blocks().flat_map(terms).for_each(|term| *spread.entry(term).or_default() += 1);
        Self { blocks: blocks().count(), notes, spread, passages: Default::default() }
    }

    /// Where `evidence` stands, by cosine, among passages of `blocks` blocks from the notes that are not `own`.
    pub fn rank(&self, subject: Wording, evidence: Wording, blocks: usize, is_own: impl Fn(&Note) -> bool) -> Rank {
        let subject = self.vector(subject);
        let cosine = |other: &Vector| -> f64 {
            let (few, many) = if subject.len() < other.len() { (&subject, other) } else { (other, &subject) };
            few.iter().filter_map(|(term, weight)| Some(weight * many.get(term)?)).sum()
        };
        // The evidence is often one of the passages, and must not beat itself by a rounding error.
        let bar = cosine(&self.vector(evidence)) + 1e-9;
        let passages = self.passages(blocks);
        let better = passages.iter().filter(|(note, vector)| cosine(vector) > bar && !is_own(note)).count();
        Rank { better, among: passages.len() }
    }

    fn passages(&self, blocks: usize) -> &[Passage] {
        let power = (blocks.max(1).ilog2() as usize).min(LENGTHS - 1);
        let length: usize = 1 << power;
        self.passages[power].get_or_init(|| {
            let mut passages = Vec::new();
            for note in &self.notes {
                let blocks = note.blocks();
                for at in (0..blocks.len()).step_by(length.div_ceil(2)) {
                    let lines = *blocks[at].start()..=*blocks[blocks.len().min(at + length) - 1].end();
                    let wording = Wording { text: note.lines(&lines), setting: note.heading_above(*lines.start()) };
                    passages.push((note.clone(), self.vector(wording)));
                }
            }
            passages
        })
    }

    fn vector(&self, Wording { text, setting }: Wording) -> Vector {
        let rarity = |term: Term| (1.0 + self.blocks as f64 / f64::from(*self.spread.get(&term).unwrap_or(&1))).ln();
        let weighted = |text, share: f64| terms(text).into_iter().map(move |term| (term, share * rarity(term)));
        let mut vector: Vector = weighted(setting, SETTING).chain(weighted(text, 1.0)).collect();
        let length = vector.values().map(|weight| weight * weight).sum::<f64>().sqrt();
        vector.values_mut().for_each(|weight| *weight /= length);
        vector
    }
}
