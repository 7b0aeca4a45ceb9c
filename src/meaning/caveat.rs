//! Words that take a statement back, limit it or doubt it. Code never parts them from what they are about.

use super::lexicon::Words;
use super::sense::has_negation;

fn has(words: &Words, lists: &[&'static str]) -> bool {
    lists.iter().any(|list| words.from(list).next().is_some())
}

/// Whether `text` retracts, limits or doubts something.
pub fn is_in(text: &str) -> bool {
    has(&Words::of(text), &["void", "retraction", "limit", "doubt"])
}

/// Whether a heading says where or whether the lines under it hold, and not just what they are about.
pub fn is_in_heading(heading: &str) -> bool {
    is_in(heading) || has_negation(heading) || has(&Words::of(heading), &["setting"])
}

/// Whether `words` that stand around a link pass judgement on the note that it leads to.
pub fn judges(words: &str) -> bool {
    has(&Words::of(words), &["void", "retraction", "doubt", "judgement"])
}

/// Whether `sentence` passes judgement on a note that was named before it.
pub fn judges_that_note(sentence: &str) -> bool {
    has(&Words::of(sentence), &["that-note"]) && judges(sentence)
}

/// Whether `sentence` says how far, or how long, the whole of its own note holds.
pub fn judges_its_note(sentence: &str) -> bool {
    has(&Words::of(sentence), &["this-note"]) && (judges(sentence) || is_in(sentence))
}

/// Whether `line` opens with a label such as "RETRACTED:". "Deprecated calls fail the build" has none.
pub fn opens_with_retraction(line: &str) -> bool {
    let line = line.replace(" - ", ":");
    let parts = line.split(|c: char| !c.is_alphabetic() && !" -'".contains(c));
    for words in parts.filter(|part| part.contains(char::is_alphabetic)).map(Words::of) {
        let after = |text: &str, list: &'static str| -> Vec<String> {
            let rests = words.from(list).filter_map(|entry| text.strip_prefix(entry.word));
            rests.filter(|rest| rest.is_empty() || rest.starts_with(' ')).map(|rest| rest.trim().to_owned()).collect()
        };
        let mut starts = after(words.text.trim(), "void-lead");
        if starts.iter().any(String::is_empty) {
            continue;
        }
        starts.push(words.text.trim().to_owned());
        let mut rests = starts.iter().flat_map(|start| after(start, "void"));
        return rests.any(|rest| rest.is_empty() || !after(&rest, "void-tail").is_empty());
    }
    false
}
