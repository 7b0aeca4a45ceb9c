//! What a reader should know about a result. Nothing here changes a note or a status, so only this file may guess at
//! meaning.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::archive::history_in;
use super::changeset::ChangeSet;
use super::context::Context;
use super::draft::Origin;
use super::invention::Vetter;
use super::outcome::{Answer, Change, Question, Verdict};
use super::reasons::Effect;
use crate::facts::{Fact, Kind, Known};
use crate::memory::copies::{Naming, names_of, outside_links};
use crate::memory::{Memory, Note};
use crate::plan::{Mark, Span, Suggestion};
use crate::text::sentences::sentences;
use crate::text::terms::{Terms, terms};
use crate::text::{clip, count, grouped, printable, some_of, squash};

/// How many places a notice names.
const SHOWN: usize = 5;
/// A rule for `CLAUDE.md` is a sentence or two.
const LONGEST_SUGGESTION: usize = 400;
/// In bytes. The lines that lead to the archive are a tenth of a tiny folder.
const SMALL_GROWTH: usize = 1000;

/// Notes the sentences that an operation drops as repeats and that its notes no longer come close to, or lack a value of.
pub fn mark_unmatched(verdict: &mut Verdict, after: &Memory) {
    let runs = verdict.runs.iter().map(|run| run.text.as_str());
    let notes = verdict.notes.iter().filter(|_| verdict.runs.is_empty()).filter_map(|note| after.notes.get(note));
    let cited =
        verdict.changes.iter().filter(|change| change.effect == Effect::Dropped).flat_map(|change| &change.evidence);
    let texts: Vec<&str> =
        runs.chain(notes.map(|note| note.body())).chain(cited.map(|quote| quote.text.as_str())).collect();
    let live = texts.join("\n\n");
    let (mut left, known): (Option<Vec<Terms>>, OnceCell<Known>) = (None, OnceCell::new());
    for change in verdict.changes.iter_mut().filter(|change| change.effect == Effect::Dropped) {
        let old = change.swap().0;
        let left = left.get_or_insert_with(|| sentences(&live).into_iter().map(|range| terms(&live[range])).collect());
        let is_gone = |sentence: &&str| {
            let words = terms(sentence);
            let holds_half = |near: &[Terms]| {
                words.iter().filter(|word| near.iter().any(|other| other.contains(word))).count() * 2 >= words.len()
            };
            words.len() >= 2 && !left.windows(left.len().clamp(1, 2)).any(holds_half)
        };
        let own = sentences(old).into_iter().map(|range| &old[range]);
        let is_unmatched = |own: &&str| is_gone(own) || !known.get_or_init(|| Known::of(&live)).lacks(own).is_empty();
        change.unmatched = own.filter(is_unmatched).map(squash).collect();
    }
}

pub fn notices(
    context: &Context,
    set: &ChangeSet,
    after: &Memory,
    questions: &[Question],
    suggestions: &[Suggestion],
) -> Vec<String> {
    let mut notices = of_conflicts(context, set, questions);
    notices.extend(overruled_values(set, after));
    notices.extend(stray_names(context.before, set, after));
    notices.extend(too_long(set, after));
    notices.extend(growth(context.before, after));
    notices.extend(suggestions.iter().map(|suggestion| printable(&suggested(context, set, suggestion))));
    notices
}

/// What a conflict cites in vain, and what an answer left as it was.
fn of_conflicts(context: &Context, set: &ChangeSet, questions: &[Question]) -> Vec<String> {
    let mut notices = Vec::new();
    for Question { id, spans, sentences, answer, problem, .. } in questions {
        notices.extend(problem.iter().map(|why| format!("conflict {id} is still open, though you answered it: {why}")));
        let unknown = spans.iter().filter(|span| context.span(span).is_err() && context.cited(span).is_err());
        notices.extend(unknown.map(|span| format!("conflict {id} cites {span}, which does not exist")));
        let loser = match answer {
            Some(Answer::First) => &sentences[1],
            Some(Answer::Second | Answer::False) => &sentences[0],
            _ => continue,
        };
        let further = sentences.iter().skip(2).filter(|side| side.speaker.is_none());
        notices.extend(further.map(|side| format!("conflict {id} also cites {}, which stays as it is", side.span())));
        let homes = set.drafts.values().filter(|draft| draft.is_rebuilt && draft.sources.contains(&loser.file));
        let rewritten = homes.filter(|draft| draft.body.iter().any(|line| matches!(line.origin, Origin::New)));
        notices.extend(
            rewritten.map(|draft| format!("{} has new text, which may still say what lost conflict {id}", draft.path)),
        );
    }
    notices
}

/// Exact values that an edit or an answer replaced, and that other live lines still give.
fn overruled_values(set: &ChangeSet, after: &Memory) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let mut notices = Vec::new();
    for change in set.changes.iter().filter(|change| change.effect == Effect::Overruled && change.words.is_some()) {
        let (Some(old), new) = (&change.old, change.new.as_deref().unwrap_or("")) else { continue };
        let is_telling = |fact: &Fact| fact.kind != Kind::Date && (fact.is_distinctive() || fact.text.len() >= 3);
        for fact in Known::of(new).lacks(&old.text).into_iter().filter(is_telling) {
            if change.swap().1.trim().is_empty() && !fact.is_distinctive() || !seen.insert(fact.text.clone()) {
                continue;
            }
            let places = still_saying(after, &fact, change);
            // What stands everywhere is a word of the project, and no value.
            if (1..=2 * SHOWN).contains(&places.len()) {
                let (value, places) = (fact.quoted(), some_of(&places, SHOWN));
                notices.push(format!("{value} was overruled in {}, and still stands in {places}", old.file));
            }
        }
    }
    notices
}

/// A line that has the old value and is no evidence against it. For an entry, the note that it leads to is named too.
fn still_saying(after: &Memory, fact: &Fact, change: &Change) -> Vec<String> {
    let is_evidence = |line: &str| change.evidence.iter().any(|quote| quote.text.contains(line));
    // One word of a command, such as "make" in `make test`, is a value only where it is code.
    let is_whole = change.old.as_ref().is_some_and(|old| old.text.contains(&format!("`{}`", fact.text)));
    let is_a_value = |line: &str| {
        fact.kind != Kind::Code || is_whole || line.split('`').skip(1).step_by(2).any(|code| code.contains(&fact.text))
    };
    let in_file = |file: &Note| -> Vec<String> {
        let lines = file.text.lines().zip(1..).filter(|(line, _)| line.contains(&fact.text) && !is_evidence(line));
        lines
            .filter(|(line, _)| is_a_value(line) && Known::of(line).has(fact))
            .map(|(_, number)| format!("{}:{number}", file.path))
            .collect()
    };
    let files = after
        .index
        .iter()
        .chain(after.notes.values())
        .filter(|file| !file.is_retired() && file.text.contains(&fact.text));
    files.flat_map(|file| in_file(file)).collect()
}

/// Places that still name a note which is gone, in a form that code cannot retarget.
fn stray_names(before: &Memory, set: &ChangeSet, after: &Memory) -> Vec<String> {
    let gone: Vec<&Note> = set.moves.keys().filter_map(|path| before.notes.get(path)).map(AsRef::as_ref).collect();
    let mut names: Vec<&str> = gone.iter().flat_map(|note| names_of(note)).filter(|name| !name.contains(' ')).collect();
    names.sort_unstable();
    names.dedup();
    // A plain word is a name only as the end of a path, or with its extension.
    let is_name = |found: &&Naming| {
        let (head, tail) = (&found.file.text[..found.range.start], &found.file.text[found.range.end..]);
        let is_its_heir = names_of(found.file).any(|own| own == found.name);
        let line = found.file.line(found.file.line_at(found.range.start));
        !is_its_heir
            && history_in(after, &found.file.path, line).is_none()
            && (found.name.contains(['_', '-'])
                || tail.starts_with(".md")
                || (head.ends_with(['/', ':']) && tail.starts_with('`')))
    };
    let found = outside_links(after, &names, |_, _| true);
    let notice = |note: &&Note| {
        let own = found.iter().filter(|found| names_of(note).any(|name| name == found.name)).filter(is_name);
        let places: Vec<String> =
            own.map(|found| format!("{}:{}", found.file.path, found.file.line_at(found.range.start))).collect();
        let now = set.destination(&note.path);
        (!places.is_empty())
            .then(|| format!("{} is now {now}, but is still named in {}", note.path, some_of(&places, SHOWN)))
    };
    if found.is_empty() { Vec::new() } else { gone.iter().filter_map(notice).collect() }
}

fn too_long(set: &ChangeSet, after: &Memory) -> Option<String> {
    let rebuilt = set.drafts.values().filter(|draft| draft.is_rebuilt);
    let long: Vec<&str> = rebuilt
        .map(|draft| draft.path.as_str())
        .filter(|path| after.notes.get(*path).is_some_and(|note| note.is_cut_by_recall()))
        .collect();
    (!long.is_empty())
        .then(|| format!("recall mode would cut {}: {}", count(long.len(), "new note"), some_of(&long, SHOWN)))
}

fn growth(before: &Memory, after: &Memory) -> Option<String> {
    let [old, new] = [before, after]
        .map(|memory| memory.files().filter(|note| !note.is_retired()).map(|note| note.text.len()).sum::<usize>());
    (new * 10 > old * 11 && new > old + SMALL_GROWTH).then(|| {
        format!("the output is over 1.1 times the input: it grew from {} to {} bytes", grouped(old), grouped(new))
    })
}

/// A rule that the plan thinks belongs in the project's instructions. The user may paste it as it stands, so it must
/// invent no more than a note may.
fn suggested(context: &Context, set: &ChangeSet, Suggestion { note, rule }: &Suggestion) -> String {
    let source = context.before.notes.get(context.file(Span::parse(note).path).map_or("", |file| &file.path));
    let Some(source) = source.filter(|note| !context.protection.excludes(&note.path)) else {
        return format!(
            "a suggestion for CLAUDE.md is left out: there is no note `{}`",
            clip(note, LONGEST_SUGGESTION)
        );
    };
    match Vetter::new(context, std::slice::from_ref(source), Vec::new()).vet(&source.path, rule, Mark::default()) {
        Ok(_) => format!(
            "suggested for CLAUDE.md, from {}: {}",
            set.destination(&source.path),
            clip(rule, LONGEST_SUGGESTION)
        ),
        Err(why) => format!("a suggestion for CLAUDE.md from {} is left out: {why}", source.path),
    }
}
