//! The words in which a reworded sentence differs from what it became.

use crate::report::words::{self, Mark};
use crate::text::clip;
use crate::verify::{ChangedWords, Finding};

/// The message is one line; `changes` has them all, and whole.
const MOST_NAMED: usize = 4;
const LONGEST_QUOTE: usize = 60;

/// `finding` must be masked already, since a part of a secret could not be.
pub fn describe(finding: &mut Finding) {
    finding.changes = between(&finding.text, finding.counterpart.as_deref().unwrap_or_default());
    let named: Vec<String> = finding.changes.iter().take(MOST_NAMED).map(in_words).collect();
    finding.message = match finding.changes.len().saturating_sub(MOST_NAMED) {
        // Two secrets may have masks that look alike.
        _ if named.is_empty() => "it differs in what is masked".into(),
        0 => named.join("; "),
        more => format!("{}; and {more} more", named.join("; ")),
    };
}

fn between(was: &str, now: &str) -> Vec<ChangedWords> {
    let mut changes = vec![ChangedWords::default()];
    for (mark, text) in words::diff(was, now) {
        let last = changes.len() - 1;
        match mark {
            Mark::Removed => changes[last].was += &text,
            Mark::Added => changes[last].now += &text,
            Mark::Same if text.trim().is_empty() => {}
            Mark::Same | Mark::Aside => changes.push(ChangedWords::default()),
        }
    }
    let trimmed = |words: ChangedWords| ChangedWords { was: words.was.trim().into(), now: words.now.trim().into() };
    changes.into_iter().map(trimmed).filter(|words| words.was != words.now).collect()
}

fn in_words(words: &ChangedWords) -> String {
    match (clip(&words.was, LONGEST_QUOTE), clip(&words.now, LONGEST_QUOTE)) {
        (was, now) if now.is_empty() => format!("“{was}” is gone"),
        (was, now) if was.is_empty() => format!("“{now}” is new"),
        (was, now) => format!("“{was}” became “{now}”"),
    }
}
