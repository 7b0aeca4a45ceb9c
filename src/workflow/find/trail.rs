//! How words got to where they are, and where a note's text went.
//!
//! Code copies whole lines, so a line is followed back through the versions in the snapshots. Where those are gone, the
//! record only tells which files a change made from which.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Hit, lines_with};
use crate::memory::retired::is_archived;
use crate::memory::{INDEX, Note, path};
use crate::plan::Op;
use crate::report::Report;
use crate::rewrite::{Change, Effect, Id};
use crate::store::history::{Action, Address, Deed, History, Part, Record, Restored, Snapshot};
use crate::text::nfc;
use crate::text::phrase::Phrase;
use crate::workflow::show::kept_report;

#[derive(Serialize, Deserialize)]
pub struct Move {
    /// As narrow as can be told.
    pub id: Address,
    pub time: Timestamp,
    pub action: Action,
    pub op: Option<Op>,
    /// Empty for words that the change wrote, or brought back.
    pub from: Vec<String>,
    pub to: Vec<String>,
    /// The news that it followed from, or else the operation's reason.
    pub why: String,
    pub news: Option<Address>,
    /// Without it, only the files are known, and not that these very words moved.
    pub snapshot_kept: bool,
}

/// A change that has not been taken back. What is slow to read is read once, if a hit needs it.
struct Standing<'a> {
    snapshot: Snapshot<'a>,
    deeds: Vec<Deed>,
    /// The digests of each file before and after.
    versions: BTreeMap<&'a str, [Option<&'a str>; 2]>,
    is_kept: OnceCell<bool>,
    report: OnceCell<Option<Report>>,
}

/// The lines of one version of a file that hold the words.
pub type Holding = Arc<[String]>;

/// A line with the words, in one version of a file.
struct Spot {
    file: String,
    line: String,
    among: Holding,
}

pub struct Trail<'a> {
    /// The earliest first.
    changes: Vec<Standing<'a>>,
    phrase: &'a Phrase,
    by_digest: RefCell<BTreeMap<&'a str, Holding>>,
}

impl<'a> Trail<'a> {
    pub fn new(history: &History, records: &'a [Record], phrase: &'a Phrase) -> Self {
        // A change and the one that took all of it back cancel out.
        let stands = |record: &&Record| {
            let is_undo = matches!(record.restores, Some(Restored::Id(Address { part: None, .. })));
            record.undoes.is_none() && !is_undo && record.stands(records)
        };
        let standing = |record: &'a Record| {
            let versions = record.steps.iter().map(|step| {
                (step.path.as_str(), [&step.before, &step.after].map(|one| one.as_ref().map(|one| &*one.digest)))
            });
            let (snapshot, deeds) = (history.snapshot(record), record.deeds().into_owned());
            Standing {
                snapshot,
                deeds,
                versions: versions.collect(),
                is_kept: OnceCell::new(),
                report: OnceCell::new(),
            }
        };
        Self { changes: records.iter().filter(stands).map(standing).collect(), phrase, by_digest: RefCell::default() }
    }

    /// Before and after `change`. `None` if it did not touch the file, or its versions are gone.
    fn holding(&self, change: &Standing<'a>, file: &str) -> Option<[Holding; 2]> {
        let read = |digest: Option<&'a str>| {
            let Some(digest) = digest else { return Some(Holding::default()) };
            let mut known = self.by_digest.borrow_mut();
            if !known.contains_key(digest) {
                let note = Note::read(file, change.snapshot.find(digest)?)?;
                known.insert(digest, lines_with(&note.text, self.phrase).into_iter().map(|(_, line)| line).collect());
            }
            known.get(digest).cloned()
        };
        let [before, after] = *change.versions.get(file).filter(|_| change.is_kept())?;
        Some([read(before)?, read(after)?])
    }

    /// The latest first.
    pub fn of_words(&self, hit: &Hit) -> Vec<Move> {
        let mut spot = Spot { file: hit.file.clone(), line: hit.text.clone(), among: hit.among.clone() };
        let mut moves = Vec::new();
        for change in self.changes.iter().rev() {
            let Some([old, _]) = change.versions.get(spot.file.as_str()) else { continue };
            let archived_from = hit.archived_from.as_deref().filter(|_| spot.file == hit.file);
            let sources = || change.sources(&spot.file, archived_from);
            let Some([before, after]) = self.holding(change, &spot.file) else {
                let sources = sources();
                if !sources.is_empty() && (archived_from.is_none() || self.wrote_section(change, hit)) {
                    moves.push(change.moved(&sources, &spot.file, None));
                    if sources.len() == 1 && (archived_from.is_some() || old.is_none()) {
                        spot.file = sources.concat();
                    }
                }
                continue;
            };
            // The line may have been edited since, or only been written since.
            let Some(line) = alike(&spot.line, &after, &spot.among) else { break };
            let here = |line: String| Spot { file: spot.file.clone(), line, among: before.clone() };
            if before.contains(&line) {
                spot = here(line);
                continue;
            }
            let mut earlier = Vec::from_iter(alike(&line, &before, &after).map(here));
            for file in sources() {
                let Some([was, now]) = self.holding(change, &file) else { continue };
                earlier.extend(alike(&line, &was, &now).map(|line| Spot { file, line, among: was }));
            }
            // A copy comes before an edit, and an edit in place before one of another file's line.
            let Some(earlier) = earlier.into_iter().min_by_key(|earlier| earlier.line != line) else {
                moves.push(change.moved(&[], &spot.file, Some(&line)));
                break;
            };
            if earlier.file != spot.file {
                moves.push(change.moved(std::slice::from_ref(&earlier.file), &spot.file, Some(&earlier.line)));
            }
            spot = earlier;
        }
        moves
    }

    /// Each change that archives text of a note adds one section to the end of its archive file.
    fn wrote_section(&self, change: &Standing, hit: &Hit) -> bool {
        let writes = |one: &&Standing| {
            one.versions.contains_key(&*hit.file) && !one.sources(&hit.file, hit.archived_from.as_deref()).is_empty()
        };
        let writer = self.changes.iter().filter(writes).take(hit.section + 1).last();
        writer.is_some_and(|writer| std::ptr::eq(writer, change))
    }

    /// The earliest first.
    pub fn of_note(&self, note: &str) -> Vec<Move> {
        let (mut holders, mut moves) = (BTreeSet::from([note.to_owned()]), Vec::new());
        for change in &self.changes {
            let record = change.snapshot.record;
            if record.restores.is_some() && matches!(change.versions.get(note), Some([None, Some(_)])) {
                holders = BTreeSet::from([note.to_owned()]);
                moves.push(change.moved(&[], note, None));
                continue;
            }
            for holder in holders.clone() {
                let Some([Some(_), after]) = change.versions.get(holder.as_str()) else { continue };
                let heirs = change.heirs(&holder);
                if after.is_none() || !heirs.is_empty() {
                    let step = change.moved(std::slice::from_ref(&holder), heirs.first().unwrap_or(&holder), None);
                    holders.extend(heirs.clone());
                    moves.push(Move { to: heirs, ..step });
                }
            }
        }
        moves
    }
}

/// `line` if `lines` has it. Else, of those that `others` lacks, the one that shares most words with it.
fn alike(line: &str, lines: &[String], others: &[String]) -> Option<String> {
    let words: BTreeSet<&str> = line.split_whitespace().collect();
    let shared = |other: &&String| other.split_whitespace().filter(|word| words.contains(word)).count();
    let same = lines.iter().find(|own| *own == line);
    same.or_else(|| lines.iter().filter(|own| !others.contains(own)).max_by_key(shared)).cloned()
}

impl Standing<'_> {
    fn is_kept(&self) -> bool {
        *self.is_kept.get_or_init(|| self.snapshot.is_kept())
    }

    /// The other files that it may have made `file` from.
    fn sources(&self, file: &str, archived_from: Option<&str>) -> Vec<String> {
        let record = self.snapshot.record;
        let found: BTreeSet<&str> = match archived_from {
            Some(stem) => self.versions.keys().copied().filter(|old| path::stem(old) == stem).collect(),
            None => {
                let deeds = self.deeds.iter().filter(|deed| deed.files().any(|own| own == file));
                let moved = record.moves.iter().filter(|(_, to)| *to == file).map(|(from, _)| from);
                let named = record.origins.get(file).into_iter().flatten().chain(deeds.flat_map(|deed| &deed.notes));
                named.chain(moved).map(String::as_str).collect()
            }
        };
        found.into_iter().filter(|source| *source != file).map(Into::into).collect()
    }

    /// The other files that took text of `note`, apart from the history of one that stays.
    fn heirs(&self, note: &String) -> Vec<String> {
        let record = self.snapshot.record;
        let made = record.origins.iter().filter(|(_, sources)| sources.contains(note)).map(|(path, _)| path);
        let deeds = self.deeds.iter().filter(|deed| deed.notes.contains(note));
        // Origins are more exact, but only new files have them.
        let targets = deeds.flat_map(|deed| &deed.targets).filter(|path| !record.origins.contains_key(*path));
        // A deleted note "moves" to its evidence, which took none of its text.
        let is_deleted = self.deeds.iter().any(|deed| deed.op == Op::Delete && deed.notes.contains(note));
        let heirs: BTreeSet<&String> =
            made.chain(targets).chain(record.moves.get(note).filter(|_| !is_deleted)).collect();
        let stays = self.versions.get(note.as_str()).is_some_and(|[_, after]| after.is_some());
        heirs.into_iter().filter(|heir| *heir != note && !(stays && is_archived(heir))).cloned().collect()
    }

    /// The operation, and its change, that took `line` out of `source`; or with no source, that wrote it.
    fn quoting(&self, source: Option<&String>, line: &str) -> Option<(usize, &Change)> {
        let report = self.report.get_or_init(|| kept_report(&self.snapshot)).as_ref()?;
        let quotes = |change: &Change| match source {
            Some(source) => change.old.as_ref().is_some_and(|old| old.file == *source && nfc(&old.text).contains(line)),
            None => change.new.as_ref().is_some_and(|new| nfc(new).contains(line)),
        };
        let changes = report.applied().flat_map(|verdict| verdict.changes.iter().map(|change| (verdict.id, change)));
        let made = changes.filter(|(_, change)| !matches!(change.effect, Effect::Withheld | Effect::Discarded));
        // One line may have several edits, and each quotes all of it.
        made.filter(|(_, change)| quotes(change)).min_by_key(|(_, change)| change.effect != Effect::Overruled)
    }

    /// `line` is as it stood in the source, if there is one.
    fn moved(&self, from: &[String], to: &str, line: Option<&str>) -> Move {
        let record = self.snapshot.record;
        let quoted = line.filter(|_| from.is_empty() || is_archived(to)).and_then(|it| self.quoting(from.first(), it));
        let names = |deed: &&Deed| {
            let takes = from.is_empty() || from.iter().any(|source| deed.notes.contains(source));
            takes && (deed.files().any(|own| own == to) || (is_archived(to) && !from.is_empty() && deed.op != Op::Add))
        };
        let deeds: Vec<&Deed> = match quoted {
            Some((id, _)) => self.deeds.iter().filter(|deed| deed.id == id).collect(),
            None => self.deeds.iter().filter(names).collect(),
        };
        // Many operations take text of the index. If it is not known which, the id is that of the change.
        let deed = deeds.first().filter(|_| deeds.len() == 1 || (from != [INDEX] && to != INDEX));
        let news = quoted.and_then(|(_, change)| record.news().iter().find(|it| change.news.as_ref() == Some(&it.id)));
        let address = |part: Option<Part>| Address { change: record.id, part };
        Move {
            id: address(deed.map(|deed| Part::Operation(Id::whole(deed.id)))),
            time: record.time,
            action: record.action,
            op: deed.map(|deed| deed.op.clone()),
            from: from.to_vec(),
            to: vec![to.to_owned()],
            why: news.map(|news| &news.says).or(deed.map(|deed| &deed.reason)).cloned().unwrap_or_default(),
            news: news.map(|news| address(Some(Part::News(news.id.clone())))),
            snapshot_kept: self.is_kept(),
        }
    }
}
