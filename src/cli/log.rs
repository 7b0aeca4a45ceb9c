//! `memdream log`, and the words for a change that other commands share.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::app::App;
use super::args::FolderArg;
use super::console::Style;
use crate::plan::Op;
use crate::store::Folder;
use crate::store::history::{Action, Address, Deed, History, Part, Record, Restored, SNAPSHOTS_KEPT};
use crate::text::{clip, count};

/// What is left of 80 columns beside an id.
const WIDTH: usize = 75;

pub fn json(record: &Record) -> Value {
    let [added, changed, removed] = record.files();
    let restores = record.restores.as_ref().map(Restored::to_string);
    json!({"id": record.id, "action": record.action, "time": record.time, "undoes": record.undoes, "restores": restores, "unattended": record.unattended, "summary": summary(record), "added": added, "changed": changed, "removed": removed})
}

pub fn files(record: &Record) -> String {
    let [added, changed, removed] = record.files().map(|paths| paths.len());
    format!("{} added, {changed} changed, {removed} removed", count(added, "file"))
}

pub fn time(record: &Record) -> String {
    record.time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub fn action(record: &Record) -> &'static str {
    match record.action {
        Action::Apply if record.unattended => "apply (auto)",
        Action::Apply => "apply",
        Action::Undo => "undo",
        Action::Restore => "restore",
        Action::Interrupted => "interrupted",
    }
}

/// "merged a.md + b.md; corrected 3 notes"
pub fn summary(record: &Record) -> String {
    match (record.action, record.undoes, &record.restores) {
        (Action::Interrupted, ..) => "was cut short, and only partly taken back".into(),
        (_, Some(id), _) => format!("took back {id}"),
        (.., Some(Restored::Id(id))) => format!("took back {id}"),
        (.., Some(Restored::Note(note))) => format!("brought back {note}"),
        _ if record.joined_from.is_some() => format!("joined another folder; {}", done(&record.deeds())),
        _ => done(&record.deeds()),
    }
}

/// With the names of the notes if they fit on a line, and else with their numbers.
fn done(deeds: &[Deed]) -> String {
    const VERBS: [(Op, &str); 6] = [
        (Op::Merge, "merged"),
        (Op::Reshape, "reshaped"),
        (Op::Fix, "corrected"),
        (Op::Add, "added to"),
        (Op::Archive, "archived"),
        (Op::Delete, "deleted"),
    ];
    let (mut named, mut counted) = (Vec::new(), Vec::new());
    for (op, verb) in VERBS {
        let own: Vec<&Deed> = deeds.iter().filter(|deed| deed.op == op).collect();
        let notes: BTreeSet<&String> = own.iter().flat_map(|deed| &deed.notes).collect();
        if !own.is_empty() {
            let names: Vec<String> = own.iter().map(|deed| deed.notes.join(" + ")).collect();
            named.push(format!("{verb} {}", names.join(", ")));
            let number = if counted.is_empty() { count(notes.len(), "note") } else { notes.len().to_string() };
            counted.push(format!("{verb} {number}"));
        }
    }
    match named.join("; ") {
        none if none.is_empty() => "tidied the index or links".into(),
        named if named.chars().count() <= WIDTH => named,
        _ => counted.join("; "),
    }
}

/// What the change, operation or news that `record` took back had done.
fn taken_back(record: &Record, records: &[Record]) -> Option<String> {
    let Address { change, part } = match &record.restores {
        Some(Restored::Id(id)) => id.clone(),
        _ => Address { change: record.undoes?, part: None },
    };
    let earlier = records.iter().find(|earlier| earlier.id == change)?;
    Some(match part {
        None => summary(earlier),
        Some(Part::News(id)) => earlier.news().iter().find(|news| news.id == id)?.says.clone(),
        Some(Part::Operation(id)) => done(&[earlier.deeds().iter().find(|deed| deed.id == id.operation)?.clone()]),
    })
}

fn entry(record: &Record, records: &[Record]) -> String {
    let mut lines = vec![summary(record) + &taken_back(record, records).map_or(String::new(), |it| format!(": {it}"))];
    if let [first, rest @ ..] = record.news() {
        let more = if rest.is_empty() { String::new() } else { format!(" (and {} more)", rest.len()) };
        lines.push(clip(&format!("news: {}", first.says), WIDTH - more.len()) + &more);
    }
    lines.extend(record.taken_back_by(records).map(|later| Style::Yellow.of(format!("taken back by {}", later.id))));
    let lines: String = lines.iter().map(|line| format!("     {}\n", clip(line, WIDTH))).collect();
    let id = Style::Bold.of(format!("{:>3}", record.id));
    format!("{id}  {}  {:<12} {}\n{lines}", time(record), action(record), Style::Dim.of(files(record)))
}

pub fn run(app: &App, args: &FolderArg) -> Result<()> {
    let root = Folder::root_of(&app.folder(args)?)?;
    app.context.warn_if_interrupted(&root);
    let state = app.context.state.of(&root);
    let records = History::of(&state).records()?;
    let listed = |record: &Record| {
        let mut json = json(record);
        json["taken_back_by"] = json!(record.taken_back_by(&records).map(|later| later.id));
        json
    };
    let entries: Vec<Value> = records.iter().rev().map(listed).collect();
    app.console.result(json!({"folder": root.to_string_lossy(), "entries": entries}), || match records.is_empty() {
        true => "Nothing has been applied to this folder.".into(),
        false => format!(
            "{}\n`memdream show ID{}` shows one.\nSnapshots of the last {SNAPSHOTS_KEPT} applies are in {}.",
            records.iter().rev().map(|record| entry(record, &records)).collect::<String>(),
            args.as_argument(),
            state.dir.join("history").display()
        ),
    })
}
