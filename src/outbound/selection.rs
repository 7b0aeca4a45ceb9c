//! Which notes go in full when only some have changed.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::memory::Note;
use crate::text::related::Related;

/// The bytes of notes that each changed one may bring into the prompt, its own included: itself and two or three others.
const BYTES_A_CHANGE: usize = 8500;
/// The instructions and the index lines cost about this much anyway, so a small change is given more company.
const LEAST_ROOM: usize = 24_000;
/// Both are for notes of this mean size, and grow for a folder of longer ones.
const USUAL_NOTE: usize = 2500;
/// Notes that are worth merging are seldom further down than this, or less alike.
const MOST_PARTNERS: usize = 12;
const LEAST_COSINE: f32 = 0.05;
/// New evidence brings a note in only if it is plainly about it.
const LEAST_COSINE_OF_EVIDENCE: f32 = 0.15;

/// What a note is about. The keys of its frontmatter would make any two notes alike.
pub(super) fn subject(note: &Note) -> String {
    format!("{} {}\n{}", note.title(), note.description(), note.body())
}

/// The `notes` that are neither changed nor near one that is, nor the nearest to a piece of new `evidence`.
pub fn unsent(notes: &[&Note], is_changed: impl Fn(&Note) -> bool, evidence: &[&str]) -> BTreeSet<String> {
    let changed: Vec<usize> = (0..notes.len()).filter(|at| is_changed(notes[*at])).collect();
    if changed.len() == notes.len() {
        return BTreeSet::new();
    }
    let texts: Vec<String> =
        notes.iter().map(|note| subject(note)).chain(evidence.iter().map(|text| text.to_string())).collect();
    let related = Related::exact(&texts);
    let nearest = |text: usize, least: f32| -> Vec<usize> {
        let close = related.nearest_before(text, notes.len()).into_iter().take_while(|(_, cosine)| *cosine >= least);
        close.map(|(note, _)| note).take(MOST_PARTNERS).collect()
    };
    let partners: Vec<Vec<usize>> = changed.par_iter().map(|note| nearest(*note, LEAST_COSINE)).collect();

    // The nearest goes whatever its size: it is the likeliest to be a duplicate.
    let mut sent: BTreeSet<usize> =
        changed.iter().chain(partners.iter().filter_map(|partners| partners.first())).copied().collect();
    let size = |note: usize| notes[note].text.len();
    let mean = (0..notes.len()).map(size).sum::<usize>() / notes.len();
    let whole_room = (changed.len() * BYTES_A_CHANGE).max(LEAST_ROOM) * mean.max(USUAL_NOTE) / USUAL_NOTE;
    let mut room = whole_room.saturating_sub(sent.iter().copied().map(size).sum());
    // Every note's second before any note's third.
    for rank in 1..MOST_PARTNERS {
        for note in partners.iter().filter_map(|partners| partners.get(rank)) {
            if size(*note) <= room && sent.insert(*note) {
                room -= size(*note);
            }
        }
    }
    sent.extend((notes.len()..texts.len()).filter_map(|text| nearest(text, LEAST_COSINE_OF_EVIDENCE).first().copied()));
    (0..notes.len()).filter(|at| !sent.contains(at)).map(|at| notes[at].path.clone()).collect()
}
