//! `find`: where some words are now, or what became of a note. It takes no lock and writes nothing.
//!
//! The folder says where the words are, and the archive's labels whether they still hold. `trail` asks the history how
//! they got there.

mod trail;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::context::Context;
use crate::memory::frontmatter::{MERGED_FROM, SPLIT_FROM};
use crate::memory::signpost::{self, HOLDS_NOW, SET_ASIDE, WRONG};
use crate::memory::{Memory, Note, decode, link, path};
use crate::secrets::Secrets;
use crate::store::history::{History, REPLAY, REPORT_FILES, Record, Replay};
use crate::store::{self, Folder};
use crate::text::markdown::heading;
use crate::text::phrase::Phrase;
use crate::text::{fold, nfc};
pub use trail::Move;
use trail::{Holding, Trail};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum State {
    Live,
    Overruled,
    Archived,
    /// In no file of the folder any more.
    Snapshot,
}

#[derive(Serialize, Deserialize)]
pub struct Hit {
    pub state: State,
    pub file: String,
    pub line: usize,
    /// The whole lines that hold the words.
    pub text: String,
    /// What the archive says of it: who overruled it and what it reads now, or why it was set aside.
    pub label: Option<String>,
    /// A live place with the same line. A paragraph goes to the archive whole, even if only one line of it changed.
    pub also_live: Option<String>,
    /// The stem of the note that it was archived from.
    pub archived_from: Option<String>,
    /// For [`State::Snapshot`], the change and the file of its snapshot.
    pub change: Option<usize>,
    pub snapshot: Option<String>,
    /// The latest first.
    pub moves: Vec<Move>,
    /// How many sections of its archive file stand above its own.
    #[serde(skip)]
    section: usize,
    /// Its own lines, and those of the other hits in its file.
    #[serde(skip)]
    among: Holding,
}

/// What became of a note.
#[derive(Serialize, Deserialize)]
pub struct Fate {
    pub note: String,
    /// The files that hold its text now.
    pub live: BTreeSet<String>,
    pub archived: BTreeSet<String>,
    /// The earliest first.
    pub moves: Vec<Move>,
}

/// Masked.
#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub folder: String,
    pub notes: Vec<Fate>,
    pub hits: Vec<Hit>,
    /// The number of hits in each state, with those that were left out.
    pub totals: BTreeMap<State, usize>,
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.totals.is_empty()
    }
}

pub fn phrase(text: &str) -> Result<Phrase> {
    Phrase::new(text).context("the text to find is blank, or far too long\nGive a few words, or a note's name.")
}

/// At most `most` hits in each state are kept and traced.
pub fn run(context: &Context, dir: &Path, text: &str, most: usize) -> Result<Findings> {
    let (phrase, Folder { root, memory, .. }) = (phrase(text)?, Folder::read(dir)?);
    context.warn_if_interrupted(&root);
    let state = context.state.of(&root);
    let history = History::of(&state);
    let records = history.records()?;
    let trail = Trail::new(&history, &records, &phrase);

    let files: Vec<&Arc<Note>> = memory.files().filter(|note| !signpost::is_list(note)).collect();
    let mut hits: Vec<Hit> = files.par_iter().flat_map_iter(|note| hits_in(note, &phrase)).collect();
    let mut stored = Vec::new();
    if hits.is_empty() {
        (hits, stored) = in_snapshots(&history, &records, &phrase);
    }
    let notes = named(&memory, &history, &records, text).into_iter().map(|note| fate(&memory, &trail, note)).collect();

    let live = hits.iter().filter(|hit| hit.state == State::Live);
    let live: BTreeMap<String, String> =
        live.map(|hit| (hit.text.clone(), format!("{}:{}", hit.file, hit.line))).collect();
    let mut totals = BTreeMap::new();
    hits.sort_by_key(|hit| hit.state);
    hits.retain(|hit| *totals.entry(hit.state).and_modify(|total| *total += 1).or_insert(1) <= most);
    for hit in hits.iter_mut().filter(|hit| hit.state != State::Snapshot) {
        hit.moves = trail.of_words(hit);
        hit.also_live = live.get(&hit.text).filter(|_| hit.state != State::Live).cloned();
    }
    let findings = Findings { folder: String::new(), notes, hits, totals };
    let secrets = if findings.is_empty() { Secrets::default() } else { Secrets::of(memory.files().chain(&stored)) };
    // Paths of this machine are there to be used, and a digest looks like a secret.
    let mut masked = Findings { folder: root.to_string_lossy().into(), ..secrets.mask_all(&findings)? };
    masked.hits.iter_mut().zip(findings.hits).for_each(|(masked, plain)| masked.snapshot = plain.snapshot);
    Ok(masked)
}

/// The number of each line on which the words start, and the whole lines that they cover.
fn lines_with(text: &str, phrase: &Phrase) -> Vec<(usize, String)> {
    let text = nfc(text);
    let (mut found, mut line, mut counted) = (Vec::new(), 1, 0);
    for place in phrase.places(&text) {
        line += text[counted..place.start].matches('\n').count();
        counted = place.start;
        if found.last().is_none_or(|(last, _)| *last != line) {
            let start = text[..place.start].rfind('\n').map_or(0, |at| at + 1);
            let end = text[place.end..].find('\n').map_or(text.len(), |at| place.end + at);
            found.push((line, text[start..end].trim().to_owned()));
        }
    }
    found
}

/// What code wrote in an archive file is no hit: a label quotes the new words too, and those are not overruled.
fn hits_in(note: &Note, phrase: &Phrase) -> Vec<Hit> {
    let (mut hits, is_history) = (Vec::new(), signpost::is_history(note));
    let (mut read, mut sections, mut source, mut label) = (0, 0usize, None, None);
    let found = lines_with(&note.text, phrase);
    let among: Holding = found.iter().map(|(_, text)| text.clone()).collect();
    for (line, text) in found {
        if is_history {
            for above in (read + 1..=line).map(|number| note.line(number)) {
                if let Some(stem) = signpost::archived_from(note, above) {
                    (sections, source, label) = (sections + 1, Some(stem), None);
                } else if signpost::is_label(note, above) {
                    label = Some(above);
                }
            }
            read = line;
            let own = note.line(line);
            let is_signpost = label == Some(own) || own.starts_with(HOLDS_NOW);
            if line <= note.front.lines || is_signpost || signpost::archived_from(note, own).is_some() {
                continue;
            }
        }
        let label = label.filter(|_| !heads_a_label(note, line));
        let state = match label {
            Some(label) if label.starts_with(WRONG) => State::Overruled,
            _ if note.is_retired() => State::Archived,
            _ => State::Live,
        };
        let words = |label: &str| match label.strip_prefix(SET_ASIDE) {
            Some(why) => why.trim_end().trim_end_matches('_').to_owned(),
            None => link::unlinked(label.trim_start_matches(WRONG)),
        };
        hits.push(Hit {
            state,
            file: note.path.clone(),
            line,
            text,
            label: label.map(words),
            also_live: None,
            archived_from: source.map(Into::into),
            change: None,
            snapshot: None,
            moves: Vec::new(),
            section: sections.saturating_sub(1),
            among: among.clone(),
        });
    }
    hits
}

/// Whether `line` is a heading that only says where the next labelled text stood.
fn heads_a_label(note: &Note, line: usize) -> bool {
    let mut rest = (line..=note.line_count()).map(|number| note.line(number));
    rest.find(|line| !line.is_empty() && heading(line).is_none()).is_some_and(|next| signpost::is_label(note, next))
}

/// The latest version that holds each line, and those versions.
fn in_snapshots(history: &History, records: &[Record], phrase: &Phrase) -> (Vec<Hit>, Vec<Arc<Note>>) {
    let (mut hits, mut notes) = (Vec::new(), Vec::new());
    let (mut digests, mut lines) = (BTreeSet::new(), BTreeSet::new());
    for record in records.iter().rev() {
        let dir = history.snapshot(record).dir;
        let mut files = store::children(&dir);
        files.retain(|file| file.extension().is_none() && digests.insert(file.file_name().map(ToOwned::to_owned)));
        let holding: Vec<PathBuf> = files.into_par_iter().filter(|file| holds(file, phrase)).collect();
        if holding.is_empty() {
            continue;
        }
        // A snapshot also has the notes that its plan only relied on.
        let replay: Option<Replay> = store::load(&dir.join(REPLAY)).ok().flatten();
        let mut names: BTreeMap<&String, &String> =
            replay.iter().flat_map(|replay| &replay.files).map(|(path, digest)| (digest, path)).collect();
        for step in &record.steps {
            names.extend([&step.before, &step.after].into_iter().flatten().map(|one| (&one.digest, &step.path)));
        }
        for file in holding {
            let digest = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let name = names.get(&digest).copied().unwrap_or(&digest);
            let Some(note) = fs::read(&file).ok().and_then(|bytes| Note::read(name, bytes)) else { continue };
            let (change, snapshot) = (Some(record.id), Some(file.to_string_lossy().into_owned()));
            let fresh = hits_in(&note, phrase).into_iter().filter(|hit| lines.insert(hit.text.clone()));
            hits.extend(fresh.map(|hit| Hit { state: State::Snapshot, change, snapshot: snapshot.clone(), ..hit }));
            notes.push(Arc::new(note));
        }
    }
    (hits, notes)
}

fn holds(file: &Path, phrase: &Phrase) -> bool {
    let bytes = fs::read(file).unwrap_or_default();
    phrase.is_in(&decode(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into_owned()))
}

/// The stems or names of the notes that `note` says it has text of.
fn sources(note: &Note) -> Vec<String> {
    if signpost::is_history(note) {
        return note.body().lines().filter_map(|line| signpost::archived_from(note, line)).map(Into::into).collect();
    }
    let listed = [MERGED_FROM, SPLIT_FROM].into_iter().filter_map(|key| note.front.field(key)?.items());
    listed.flatten().map(|name| name.rsplit('/').next().unwrap_or_default().to_owned()).collect()
}

/// The paths of the notes, present or past, that have `text` as their path, file name or `name`.
fn named(memory: &Memory, history: &History, records: &[Record], text: &str) -> BTreeSet<String> {
    let wanted = fold(path::without_extension(path::trimmed(text)));
    let is_path = |path: &str| [path::without_extension(path), path::stem(path)].map(fold).contains(&wanted);
    let has_name = |note: &Note| note.name().is_some_and(|name| fold(name) == wanted);
    let present = memory.files().filter(|note| is_path(&note.path) || has_name(note));
    let mut found: BTreeSet<String> = present.map(|note| note.path.clone()).collect();
    let removed = records.iter().flat_map(|record| record.steps.iter().map(move |step| (record, step)));
    let removed: Vec<_> = removed.filter(|(_, step)| step.after.is_none()).collect();
    found.par_extend(removed.par_iter().filter_map(|(record, step)| {
        let old = || Note::read(&step.path, history.snapshot(record).find(&step.before.as_ref()?.digest)?);
        (is_path(&step.path) || old().is_some_and(|note| has_name(&note))).then(|| step.path.clone())
    }));
    if !found.is_empty() {
        return found;
    }
    // With no snapshot, the notes that took its text remember what it was called.
    let former_name = fold(&signpost::field_as_text("name", &wanted));
    for note in memory.files() {
        let had_name = signpost::is_history(note) && note.body().lines().any(|line| fold(line) == former_name);
        let stems = sources(note).into_iter().filter(|stem| had_name || fold(stem) == wanted);
        found.extend(stems.map(|stem| format!("{stem}.md")));
    }
    found
}

fn fate(memory: &Memory, trail: &Trail, note: String) -> Fate {
    let moves = trail.of_note(&note);
    let mut holders: BTreeSet<&str> =
        moves.iter().flat_map(|step| &step.to).chain([&note]).map(AsRef::as_ref).collect();
    let heirs = memory.files().filter(|heir| sources(heir).iter().any(|stem| stem == path::stem(&note)));
    holders.extend(heirs.map(|heir| heir.path.as_str()));
    let (archived, live): (Vec<_>, Vec<_>) =
        holders.into_iter().filter_map(|path| memory.file(path)).partition(|file| file.is_retired());
    let [live, archived] = [live, archived].map(|files| files.iter().map(|file| file.path.clone()).collect());
    Fate { note, live, archived, moves }
}

/// Every file that holds the words: in the folder, in what memdream stores about it, and in the cache.
pub fn files(context: &Context, dir: &Path, text: &str) -> Result<BTreeSet<PathBuf>> {
    let (phrase, folder) = (phrase(text)?, Folder::read(dir)?);
    let own = folder.entries.iter().filter(|entry| entry.metadata.is_file()).map(|entry| folder.location(entry));
    let state = context.state.of(&folder.root).dir;
    let stored = [&state, &context.cache_dir].into_iter().flat_map(WalkDir::new).flatten();
    let stored = stored.filter(|entry| entry.file_type().is_file()).map(|entry| entry.path().to_owned());
    let all: Vec<PathBuf> = own.chain(stored).collect();
    let mut found: BTreeSet<PathBuf> = all.into_par_iter().filter(|file| holds(file, &phrase)).collect();
    // A report may quote them with its own marks in between, so it goes with the files beside it.
    let folders: BTreeSet<&Path> = found.iter().filter_map(|file| file.parent()).collect();
    let reports = folders.iter().filter(|dir| dir.starts_with(&state));
    let reports: Vec<PathBuf> = reports.flat_map(|dir| REPORT_FILES.map(|name| dir.join(name))).collect();
    found.extend(reports.into_iter().filter(|report| report.is_file()));
    Ok(found)
}
