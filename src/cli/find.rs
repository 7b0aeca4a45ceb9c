//! `memdream find`

use anyhow::Result;
use serde_json::json;

use super::app::{App, Found};
use super::args::FolderArg;
use super::console::Style;
use super::screen;
use crate::plan::Op;
use crate::store::history::Action;
use crate::text::phrase::Phrase;
use crate::text::{clip, some_of, squash};
use crate::workflow::find::{self, Fate, Findings, Hit, Move, State};

/// How many hits in each state are shown without `--verbose`.
const SHOWN: usize = 5;
/// About how many bytes of a long line are shown on either side of the words.
const AROUND: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    /// Some words, in any letter case, or a name that a note has or had
    #[arg(allow_hyphen_values = true)]
    text: String,
    #[command(flatten)]
    folder: FolderArg,
    /// List every hit
    #[arg(long, short)]
    verbose: bool,
    /// Only name every file that holds the words, snapshots, reports and the cache included
    #[arg(long, conflicts_with = "verbose")]
    files: bool,
}

/// As with `grep`, it is finding nothing that gives exit code 1.
pub fn run(app: &App, args: &Args) -> Result<Found> {
    let dir = app.folder(&args.folder)?;
    if args.files {
        let files = find::files(&app.context, &dir, &args.text)?;
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        if app.console.json || !files.is_empty() {
            app.console.result(json!({"files": files}), || files.join("\n"))?;
        }
        return Ok(files.is_empty());
    }
    let most = if args.verbose || app.console.json { usize::MAX } else { SHOWN };
    let (findings, phrase) = (find::run(&app.context, &dir, &args.text, most)?, find::phrase(&args.text)?);
    screen::result(&app.console, &findings, || text(&findings, &phrase, &args.folder.as_argument()))?;
    Ok(findings.is_empty())
}

fn text(findings: &Findings, phrase: &Phrase, dir: &str) -> String {
    if findings.is_empty() {
        return "No note, archive file or snapshot has those words, or that name.".into();
    }
    let mut parts: Vec<String> = findings.notes.iter().map(fate).collect();
    for (state, total) in &findings.totals {
        let own: Vec<&Hit> = findings.hits.iter().filter(|hit| hit.state == *state).collect();
        parts.extend(own.iter().map(|one| hit(one, phrase)));
        if *total > own.len() {
            parts.push(format!("… and {} more {state} lines; --verbose lists all.\n", total - own.len()));
        }
    }
    // The next step is most likely about words that left the live notes.
    let (live, other): (Vec<&Hit>, Vec<&Hit>) = findings.hits.iter().partition(|hit| hit.state == State::Live);
    let of_words = other.into_iter().chain(live).flat_map(|hit| &hit.moves);
    let moves = findings.notes.iter().flat_map(|fate| &fate.moves).chain(of_words);
    // An entry only follows its note, so the operation on that is the one to look at.
    let is_upkeep = |step: &&Move| matches!(step.op, None | Some(Op::Index));
    if let Some(Move { id, snapshot_kept, .. }) =
        moves.filter(|step| step.action == Action::Apply).min_by_key(is_upkeep)
    {
        let restore =
            if *snapshot_kept { format!("\n`memdream restore {id}{dir}` takes it back.") } else { String::new() };
        parts.push(format!("`memdream show {id}{dir}` shows what was done.{restore}"));
    }
    parts.join("\n")
}

fn fate(fate: &Fate) -> String {
    let is_there = fate.live.contains(&fate.note) || fate.archived.contains(&fate.note);
    let mut text = format!("{} {}\n", Style::Bold.of(&fate.note), if is_there { "is a note" } else { "was a note" });
    text.extend(fate.moves.iter().map(|step| match (step.from.concat(), some_of(&step.to, SHOWN)) {
        (from, _) if from.is_empty() => moved(step, "brought it back"),
        (from, to) if to.is_empty() => moved(step, &format!("removed {from}")),
        (from, to) => moved(step, &format!("moved text of {from} to {to}")),
    }));
    for (state, files) in [(State::Live, &fate.live), (State::Archived, &fate.archived)] {
        text.extend(
            (!files.is_empty()).then(|| format!("  {state} now: {}\n", some_of(&Vec::from_iter(files), SHOWN))),
        );
    }
    text
}

fn hit(hit: &Hit, phrase: &Phrase) -> String {
    let style = match hit.state {
        State::Live => Style::Green,
        State::Overruled => Style::Red,
        State::Archived | State::Snapshot => Style::Yellow,
    };
    let place = Style::Bold.of(format!("{}:{}", hit.file, hit.line));
    let mut text = format!("{} {place}\n    {}\n", style.of(hit.state), excerpt(&squash(&hit.text), phrase));
    text.extend(hit.label.iter().map(|label| match hit.state {
        State::Overruled | State::Snapshot => format!("  {label}\n"),
        _ => format!("  Archived: {label}\n"),
    }));
    text.extend(hit.also_live.iter().map(|place| format!("  The same line is live in {place}.\n")));
    if let Some((change, file)) = hit.change.zip(hit.snapshot.as_ref()) {
        text += &format!("  In no file any more. The snapshot of change {change} has it:\n{file}\n");
    } else if let Some(note) = hit.archived_from.as_ref().filter(|_| hit.moves.is_empty()) {
        text += &format!("  It was in {note}.md. The log does not say when it left.\n");
    }
    let came = |step: &Move| match step.from.join(" or ") {
        _ if step.action == Action::Restore => moved(step, "brought it back"),
        from if from.is_empty() => moved(step, &format!("wrote it in {}", step.to.concat())),
        from if step.snapshot_kept => moved(step, &format!("took it from {from}")),
        from => moved(step, &format!("took text from {from}; its snapshot is gone")),
    };
    text + &hit.moves.iter().map(came).collect::<String>()
}

/// "3.2 (merge, 2026-11-02) took it from a.md", and why.
fn moved(step: &Move, what: &str) -> String {
    let how = match &step.op {
        Some(op) => op.to_string(),
        None if step.action == Action::Restore => "restore".into(),
        None => "apply".into(),
    };
    let mut text = format!("  {} ({how}, {}) {what}\n", Style::Bold.of(&step.id), step.time.strftime("%Y-%m-%d"));
    let news = step.news.as_ref().map_or(String::new(), |id| format!("news {id}: "));
    text.extend((!step.why.is_empty()).then(|| format!("    {}\n", Style::Dim.of(news + &step.why))));
    text
}

/// The words, marked, with a little on either side. They are not found again if they are masked.
fn excerpt(line: &str, phrase: &Phrase) -> String {
    let Some(place) = phrase.places(line).next() else { return clip(line, 2 * AROUND) };
    let (head, tail) = (&line[..place.start], &line[place.end..]);
    let start = head.floor_char_boundary(head.len().saturating_sub(AROUND));
    let end = tail.ceil_char_boundary(AROUND.min(tail.len()));
    let head = match start {
        0 => head.into(),
        _ => format!("…{}", head[start..].split_once(' ').map_or(&head[start..], |(_, words)| words)),
    };
    let tail = match end == tail.len() {
        true => tail.into(),
        false => format!("{}…", tail[..end].rsplit_once(' ').map_or(&tail[..end], |(words, _)| words)),
    };
    format!("{head}{}{tail}", Style::Blue.of(&line[place]))
}
