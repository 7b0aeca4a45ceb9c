//! Gives each operation a status from what it does. An operation is all or nothing, and the others go on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::draft::{Draft, join};
use super::evidence::Evidence;
use super::{Change, Effect, Options, Quote, Status, Verdict, Work, delete, fix, merge};
use crate::memory::index::Item;
use crate::memory::protection::Protection;
use crate::memory::{Carried, INDEX, Lines, Memory, Note, loose_key, path};
use crate::plan::{Operation, Plan, Span};
use crate::secrets::Secrets;
use crate::text::terms::{coverage, terms};
use crate::text::{clip, fold};

/// Why an operation is refused, worded to follow "refused: ".
pub type Refusal = String;

/// What an operation that passed the rules would do.
#[derive(Default)]
pub struct Proposal {
    pub draft: Option<Draft>,
    /// For a delete: the note that links to the deleted one will lead to, and text to add to it.
    pub heir: Option<(String, Vec<super::draft::Line>)>,
    pub is_safe: bool,
    pub changes: Vec<Change>,
}

pub struct Guard<'a> {
    pub before: &'a Memory,
    pub secrets: &'a Secrets,
    pub plan: &'a Plan,
    pub options: &'a Options,
    pub protection: &'a Protection,
    pub evidence: Evidence<'a>,
    /// The old index, and for each note which of its items are that note's entries.
    pub items: Vec<Item>,
    entries: BTreeMap<String, Vec<usize>>,
    held: BTreeMap<String, &'a str>,
    /// Every path in the folder, folded.
    taken: BTreeMap<String, &'a str>,
}

impl<'a> Guard<'a> {
    pub fn new(
        before: &'a Memory,
        secrets: &'a Secrets,
        plan: &'a Plan,
        options: &'a Options,
        protection: &'a Protection,
    ) -> Self {
        let items = before.index_items();
        let mut entries: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (at, note) in items.iter().enumerate().filter_map(|(at, item)| Some((at, item.note()?))) {
            entries.entry(note.to_owned()).or_default().push(at);
        }
        let paths = before.files().map(|note| &note.path).chain(before.carried.keys());
        let taken = paths.map(|path| (fold(path), path.as_str())).collect();
        let evidence = Evidence::new(before, secrets, plan, options, protection);
        Self {
            before,
            secrets,
            plan,
            options,
            protection,
            evidence,
            items,
            entries,
            held: protection.held_names(before),
            taken,
        }
    }

    pub fn entries_of(&self, note: &str) -> impl Iterator<Item = &Item> {
        self.entries.get(note).into_iter().flatten().map(|at| &self.items[*at])
    }

    /// The verdicts, what the applied operations made, and how many characters they removed.
    pub fn judge_all(&self) -> (Vec<Verdict>, Work, usize) {
        let proposals: Vec<_> = self.plan.operations.par_iter().map(|operation| self.propose(operation)).collect();
        let (mut verdicts, mut work, mut removed) = (Vec::new(), Work::default(), 0);
        let mut changed_by: BTreeMap<String, usize> = BTreeMap::new();
        let mut bequests = Vec::new();
        for ((operation, proposal), id) in self.plan.operations.iter().zip(proposals).zip(1..) {
            let spelled = |path: &String| self.before.find(path).map_or(path.clone(), |note| note.path.clone());
            let mut verdict = Verdict {
                id,
                op: operation.op.clone(),
                status: Status::Refused,
                decision: None,
                notes: operation.notes().iter().map(spelled).collect(),
                target: (operation.op == "merge")
                    .then(|| spelled(&operation.target.trim().trim_start_matches("./").to_owned())),
                reason: operation.reason.clone(),
                problem: None,
                changes: Vec::new(),
                runs: Vec::new(),
            };
            let paths: Vec<String> = verdict.notes.iter().chain(&verdict.target).cloned().collect();
            let earlier = paths.iter().find_map(|path| Some((path, clash(&changed_by, path, self.before)?)));
            match earlier.map_or(proposal, |(path, other)| Err(format!("operation {other} already changed {path}"))) {
                Err(refusal) => verdict.problem = Some(refusal),
                Ok((sources, mut proposal)) => {
                    let hold = self.hold(&sources, &proposal);
                    (verdict.status, verdict.problem) = self.options.status(id, proposal.is_safe, hold);
                    verdict.decision = self.options.decisions.get(&id).copied();
                    quote_the_rest(&sources, &mut proposal);
                    verdict.changes = std::mem::take(&mut proposal.changes);
                    verdict.runs = proposal.draft.iter().filter(|draft| draft.merged).flat_map(Draft::runs).collect();
                    if verdict.status.is_applied() {
                        changed_by.extend(paths.iter().map(|path| {
                            (if self.before.file(path).is_some() { path.clone() } else { fold(path) }, id)
                        }));
                        removed += if proposal.is_safe { 0 } else { shrinkage(&sources, proposal.draft.as_ref()) };
                        bequests.extend(proposal.heir.clone().filter(|(_, lines)| !lines.is_empty()));
                        record(&mut work, &sources, proposal, &verdict.changes);
                    }
                }
            }
            if !verdict.status.is_applied() {
                let notes: Vec<String> =
                    verdict.notes.iter().filter(|note| self.before.notes.contains_key(*note)).cloned().collect();
                work.unapplied.extend(notes.iter().map(|note| (note.clone(), vec![note.clone()])));
                work.unapplied.extend(
                    verdict
                        .target
                        .clone()
                        .filter(|target| notes.contains(target) || self.before.file(target).is_none())
                        .map(|target| (target, notes)),
                );
            }
            verdicts.push(verdict);
        }
        work.unapplied =
            std::mem::take(&mut work.unapplied).into_iter().filter(|(path, _)| !work.has_changed(path)).collect();
        for (heir, lines) in bequests {
            work.draft(self.before, &heir).into_iter().for_each(|draft| draft.append(lines.clone()));
        }
        (verdicts, work, removed)
    }

    fn propose(&self, operation: &Operation) -> Result<(Vec<Arc<Note>>, Proposal), Refusal> {
        let propose = match operation.op.as_str() {
            "merge" => merge::propose,
            "fix" => fix::propose,
            "delete" => delete::propose,
            other => return Err(format!("`{other}` is not an operation; they are merge, fix and delete")),
        };
        let mut seen = BTreeSet::new();
        let mut sources = operation.notes().iter().map(|path| self.changeable(path)).collect::<Result<Vec<_>, _>>()?;
        sources.retain(|note| seen.insert(note.path.clone()));
        if sources.is_empty() {
            return Err("it names no source".into());
        }
        let proposal = propose(self, operation, &sources)?;
        for gone in sources.iter().filter(|note| proposal.draft.as_ref().is_none_or(|draft| draft.path != note.path)) {
            if let Some(holder) = self.held.get(&gone.path) {
                return Err(format!("{holder} is protected and links to {}, which would be gone", gone.path));
            }
        }
        Ok((sources, proposal))
    }

    fn changeable(&self, path: &str) -> Result<Arc<Note>, Refusal> {
        let note = match self.before.find(path) {
            _ if path.trim().eq_ignore_ascii_case(INDEX) => {
                return Err(format!("{INDEX} changes only through the plan's `index`"));
            }
            Some(note) if self.before.notes.contains_key(&note.path) => note,
            _ if self.before.carried.contains_key(path) => {
                return Err(format!("{path} is protected (carried over unread)"));
            }
            _ => return Err(format!("there is no note `{path}`")),
        };
        self.protection.of(note).map_or(Ok(note.clone()), |why| Err(format!("{} is protected ({why})", note.path)))
    }

    /// The path that a merge may write.
    pub fn target(&self, written: &str, sources: &[Arc<Note>]) -> Result<String, Refusal> {
        if let Some(own) =
            self.before.find(written).filter(|note| sources.iter().any(|source| source.path == note.path))
        {
            return Ok(own.path.clone());
        }
        let target = written.trim().trim_start_matches("./");
        if !path::is_plain(target) {
            return Err(format!("the target `{written}` is not a plain relative .md path inside the folder"));
        }
        let is_folder = |path: &str| self.before.carried.get(path) == Some(&Carried::Folder);
        let folders = target.match_indices('/').map(|(at, _)| &target[..at]).filter(|folder| !is_folder(folder));
        let other = folders.chain([target]).find_map(|path| self.taken.get(&fold(path)).copied());
        if let Some(other) = other.or(target.eq_ignore_ascii_case(INDEX).then_some(INDEX)) {
            return Err(format!("the target {target} collides with {other}"));
        }
        if path::parent(target).to_lowercase().split('/').any(path::is_markdown) {
            return Err(format!("the target {target} is inside a folder that is named like a note"));
        }
        if let Some(why) = self.protection.of_path(target) {
            return Err(format!("the target {target} is protected ({why})"));
        }
        match self.held.get(&loose_key(target)) {
            Some(holder) => Err(format!("{holder} is protected and has a link that {target} would take over")),
            None => Ok(target.to_owned()),
        }
    }

    /// A note that can be pointed at, and lines that it has.
    pub fn span(&self, text: &str) -> Result<(&'a Arc<Note>, Lines), Refusal> {
        locate(self.before, text)
    }

    pub fn unmask(&self, text: &str, sources: &[Arc<Note>]) -> Result<String, Refusal> {
        let refusal = || format!("“{}” has a placeholder that stands for no secret of its own notes", clip(text, 60));
        if text.contains(|c: char| {
            c.is_control() && !c.is_whitespace() && !sources.iter().any(|note| note.text.contains(c))
        }) {
            return Err("its new text holds a control character".into());
        }
        self.secrets.unmask(text, sources).ok_or_else(refusal)
    }

    /// Deleting what the user said needs their word, whatever the operation is called.
    fn hold(&self, sources: &[Arc<Note>], proposal: &Proposal) -> Option<String> {
        let mut personal = sources.iter().filter(|note| note.is_personal());
        let kind = |note: &Note| note.kind().unwrap_or_default().to_lowercase();
        let Some(draft) = &proposal.draft else {
            return personal.next().map(|note| format!("it deletes a {} note", kind(note)));
        };
        let is_hearsay =
            |change: &&Change| change.evidence.iter().all(|quote| quote.speaker.as_deref() == Some("assistant"));
        let hearsay = proposal.changes.iter().filter(|change| change.effect == Effect::Overruled).filter(is_hearsay);
        if let Some(note) =
            hearsay.flat_map(|change| &change.old).find_map(|old| personal.clone().find(|note| note.path == old.file))
        {
            return Some(format!("only the assistant's own words overrule the {} note {}", kind(note), note.path));
        }
        let is_kept = |note: &Note| {
            let has_words =
                |line: &&super::draft::Line| !line.is_blank() && crate::text::markdown::heading(&line.text).is_none();
            draft.body.iter().filter(has_words).any(|line| line.source() == Some(&note.path))
        };
        let emptied =
            personal.find(|note| !is_kept(note) && coverage(&terms(note.body()), &terms(&join(&draft.body))) < 0.25);
        emptied.map(|note| format!("it leaves next to nothing of the {} note {}", kind(note), note.path))
    }
}

pub fn locate<'a>(memory: &'a Memory, text: &str) -> Result<(&'a Arc<Note>, Lines), Refusal> {
    let span = Span::parse(text);
    let note = memory.find(span.path).ok_or_else(|| format!("there is no note `{}`", span.path))?;
    match span.lines {
        None => Ok((note, note.body_lines())),
        Some(lines) if *lines.start() > 0 && !lines.is_empty() && *lines.end() <= note.line_count() => {
            Ok((note, lines))
        }
        Some(_) => Err(format!("there is no span `{text}`: {} has {} lines", note.path, note.line_count())),
    }
}

/// The earlier operation that changed `path`, or made a note or folder that a file system could confuse with it.
fn clash(changed_by: &BTreeMap<String, usize>, path: &str, before: &Memory) -> Option<usize> {
    changed_by.get(&if before.file(path).is_some() { path.to_owned() } else { fold(path) }).copied()
}

fn shrinkage(sources: &[Arc<Note>], draft: Option<&Draft>) -> usize {
    let old: usize = sources.iter().map(|note| note.body().chars().count()).sum();
    old.saturating_sub(draft.map_or(0, |draft| join(&draft.body).chars().count()))
}

fn record(work: &mut Work, sources: &[Arc<Note>], proposal: Proposal, changes: &[Change]) {
    let overruled: String = changes
        .iter()
        .filter(|change| change.effect == Effect::Overruled)
        .flat_map(|change| &change.old)
        .flat_map(|old| [&old.text, "\n\n"])
        .collect();
    work.overruled
        .extend(sources.iter().filter(|_| !overruled.is_empty()).map(|note| (note.path.clone(), overruled.clone())));
    work.deleted.extend(proposal.draft.is_none().then(|| sources[0].path.clone()));
    work.moves.extend(proposal.heir.map(|(heir, _)| (sources[0].path.clone(), heir)));
    if let Some(draft) = proposal.draft {
        work.moves.extend(
            sources.iter().filter(|note| note.path != draft.path).map(|note| (note.path.clone(), draft.path.clone())),
        );
        work.drafts.insert(draft.path.clone(), draft);
    }
}

/// Quotes every line of the sources that is neither in the draft nor quoted already, so that none goes unseen.
fn quote_the_rest(sources: &[Arc<Note>], proposal: &mut Proposal) {
    let kept: BTreeSet<&str> = proposal.draft.iter().flat_map(Draft::lines).map(|line| line.text.trim_end()).collect();
    let quoted = proposal.changes.iter().flat_map(|change| &change.old).flat_map(|old| old.text.lines());
    let quoted: BTreeSet<String> = quoted.map(|line| line.trim_end().to_owned()).collect();
    for note in sources {
        let is_gone = |line: &usize| {
            let text = note.line(*line).trim_end();
            !text.is_empty() && !kept.contains(text) && !quoted.contains(text)
        };
        for (lines, reason) in
            [(1..=note.front.lines, "frontmatter that was replaced"), (note.body_lines(), "lines that were changed")]
        {
            if let (Some(first), Some(last)) = (lines.clone().find(is_gone), lines.clone().rfind(is_gone)) {
                proposal.changes.push(Change::new(Effect::Metadata, reason).of(Quote::new(note, &(first..=last))));
            }
        }
    }
}
