//! The content words of a text, for telling whether two texts are about the same thing.
//!
//! Words are stemmed crudely and hashed. CJK text gives character pairs, since it has no spaces to go by.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{is_cjk, nfc, push_lowercase};

pub type Term = u64;
pub type Terms = FxHashSet<Term>;

const STEM_LETTERS: usize = 6;

static STOP_WORDS: LazyLock<Terms> = LazyLock::new(|| {
    "a an the and or but if then than that this these those there here it its is are was were be been being am do does \
     did done doing has have had having of to in on at by for from with into onto as so such via per i you we they he she \
     them their our your my me us his her who whom which what when where why how while also too very just any some each \
     every all both not no nor never t s don doesn didn isn aren won can cannot could will would shall should may might \
     must about because since up out over again still already always only instead rather see apply one own same other \
     der die das den dem des ein eine einen einem einer und oder ist sind war wird werden wurde zu zum zur im am an auf \
     mit von vom für bei aus als nicht nie es sich dass weil wenn \
     el la los las un una unos y o de del en que se por para con al lo su sus son está \
     os um uma e ou da das do dos na nas nos em com ao é são não \
     le les une des du et est sont dans sur pour par avec au aux ne pas il ce qui l d n qu \
     и в во на с со по к у о из за для что это не а но как при"
        .split_whitespace()
        .map(hash)
        .collect()
});

pub fn hash(word: &str) -> Term {
    FxBuildHasher.hash_one(word)
}

/// `word` is in lower case.
pub fn stem(word: &str) -> &str {
    if word.bytes().any(|byte| byte.is_ascii_digit()) {
        return word;
    }
    let suffix = match word.as_bytes() {
        [.., b's', b's'] => 0,
        [.., _, _, _, b'i', b'e', b's' | b'd'] | [.., _, _, _, b'i', b'n', b'g'] => 3,
        [.., _, _, _, b'e', b'd' | b's'] | [.., _, _, _, b'l', b'y'] => 2,
        [.., _, _, _, b's' | b'e' | b'y'] => 1,
        _ => 0,
    };
    let mut stem = &word[..word.len() - suffix];
    if let [.., _, _, a, b] = stem.as_bytes()
        && a == b
        && a.is_ascii()
    {
        stem = &stem[..stem.len() - 1];
    }
    match stem.get(..STEM_LETTERS) {
        Some(start) if start.is_ascii() => start,
        _ => stem.char_indices().nth(STEM_LETTERS).map_or(stem, |(end, _)| &stem[..end]),
    }
}

/// Where the run of letters and digits that begins at `start` ends, and whether it is plain lower-case ASCII.
fn word_at(text: &str, start: usize) -> (usize, bool) {
    let plain = text.as_bytes()[start..].iter().take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9')).count();
    let rest = &text[start + plain..];
    let other = rest.find(|c: char| !c.is_alphanumeric() || is_cjk(c)).unwrap_or(rest.len());
    (start + plain + other, other == 0)
}

/// Calls `each` with every term of NFC `text` in order, and the offset at which it starts.
pub fn scan(text: &str, mut each: impl FnMut(Term, usize)) {
    // Hiragana is mostly grammar.
    let is_kana = |c: char| ('\u{3040}'..='\u{309f}').contains(&c);
    let (stop_words, mut lowered, mut at) = (&*STOP_WORDS, String::new(), 0);
    while let Some(c) = text[at..].chars().next() {
        let start = at;
        at += c.len_utf8();
        if !c.is_ascii() && is_cjk(c) {
            if let Some(next) = text[at..].chars().next().filter(|next| is_cjk(*next))
                && !(is_kana(c) && is_kana(next))
            {
                each(hash(&text[start..at + next.len_utf8()]), start);
            }
        } else if c.is_alphanumeric() {
            let (end, is_lower) = word_at(text, start);
            let mut word = &text[start..end];
            if !is_lower {
                lowered.clear();
                word.chars().for_each(|c| push_lowercase(&mut lowered, c));
                word = &lowered;
            }
            if !stop_words.contains(&hash(word)) {
                each(hash(stem(word)), start);
            }
            at = end;
        }
    }
}

pub fn terms(text: &str) -> Terms {
    let mut found = Terms::with_capacity_and_hasher((text.len() / 8).min(256), FxBuildHasher);
    scan(&nfc(text), |term, _| {
        found.insert(term);
    });
    found
}

/// The share of `part` that `whole` holds; 1 for an empty `part`.
pub fn coverage(part: &Terms, whole: &Terms) -> f32 {
    if part.is_empty() { 1.0 } else { part.intersection(whole).count() as f32 / part.len() as f32 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn word_forms_and_particles_do_not_hide_a_shared_subject() {
        assert_eq!(terms("Migrated the runs"), terms("migration running"));
        assert!(coverage(&terms("배포 순서"), &terms("배포는 순서가 중요하다")) > 0.99);
    }
}
