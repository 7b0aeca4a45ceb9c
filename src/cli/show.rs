//! `memdream show`

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::app::App;
use super::args::FolderArg;
use super::console::Style;
use super::{changes, log, screen};
use crate::rewrite::{Change, Effect, Quote};
use crate::store::history::{Action, Address, Deed, SNAPSHOTS_KEPT};
use crate::text::count;
use crate::workflow::show::{self, Shown};

#[derive(clap::Args)]
pub struct Args {
    /// A change (3), an operation (3.2), an item (3.2.1) or a piece of news (3.n1) [default: the latest change]
    id: Option<PathBuf>,
    #[command(flatten)]
    folder: FolderArg,
}

impl Args {
    /// A first argument that is no id is the folder.
    fn read(&self) -> Result<(Option<Address>, FolderArg)> {
        let dir = self.folder.dir.clone();
        let Some(first) = &self.id else { return Ok((None, FolderArg { dir })) };
        match first.to_string_lossy().parse() {
            Ok(id) => Ok((Some(id), FolderArg { dir })),
            Err(_) if dir.is_none() && first.is_dir() => Ok((None, FolderArg { dir: Some(first.clone()) })),
            Err(how) => bail!(
                "{} is {}\nTo name a change, {how}. `memdream find` takes a note's name.",
                first.display(),
                if dir.is_none() { "neither an id nor a folder" } else { "not an id" }
            ),
        }
    }
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let (id, folder) = args.read()?;
    let shown = show::run(&app.context, &app.folder(&folder)?, id)?;
    let mut json = serde_json::to_value(&shown)?;
    json["change"] = log::json(&shown.record);
    screen::result(&app.console, json, || text(&shown, &folder.as_argument()))
}

fn text(shown: &Shown, dir: &str) -> String {
    let Shown { id, record, .. } = shown;
    let title = if id.part.is_some() { format!("{id}, of change {}", record.id) } else { format!("Change {id}") };
    let mut text = format!("{}: {}, {}\n", Style::Bold.of(title), log::action(record), log::time(record));
    if id.part.is_none() {
        text += &format!("  {}\n  {}\n", log::summary(record), log::files(record));
    }
    text.extend(shown.taken_back_by.map(|by| Style::Yellow.of(format!("  Change {by} took it back.")) + "\n"));
    text.extend(missing(shown).map(|what| Style::Yellow.of(format!("  {what}")) + "\n"));

    let entry = |part: String, words: &str| format!("  {} {words}\n", Style::Bold.of(format!("{}.{part}", record.id)));
    text += &section("News", shown.news.iter().map(|news| entry(news.id.clone(), &news.says)).collect());
    let operation = |deed: &Deed| {
        let is_in_place = deed.targets.is_empty() || deed.targets == deed.notes;
        let made = if is_in_place { String::new() } else { format!(" → {}", deed.targets.join(", ")) };
        let reason: String = deed.reason.lines().map(|line| format!("      {}\n", Style::Dim.of(line))).collect();
        entry(deed.id.to_string(), &format!("{} {}{made}", deed.op, deed.notes.join(" + "))) + &reason
    };
    text += &section("Operations", shown.operations.iter().map(operation).collect());
    text += &edits(shown);
    if let Some(report) = shown.report.as_ref().filter(|_| id.part.is_none()) {
        text += &format!("\n{}\n{}\n", Style::Bold.of("Report"), report.display());
    }
    text.extend(shown.diff.iter().map(|diff| section("Files", changes::diff(diff))));
    if record.action == Action::Apply && shown.snapshot_kept && shown.taken_back_by.is_none() {
        text += &format!("\n`memdream restore {id}{dir}` takes it back.");
    }
    text
}

fn section(title: &str, entries: String) -> String {
    if entries.is_empty() { entries } else { format!("\n{}\n{entries}", Style::Bold.of(title)) }
}

fn missing(shown: &Shown) -> Option<String> {
    if !shown.snapshot_kept {
        return Some(format!("Its snapshot is gone, so there is no diff. The last {SNAPSHOTS_KEPT} applies keep one."));
    }
    (shown.record.action == Action::Apply && shown.report.is_none())
        .then(|| "Its report is not kept, so its evidence is not known.".into())
}

/// The quoted changes, and then their evidence, since many may share it.
fn edits(shown: &Shown) -> String {
    let is_routine = |change: &Change| matches!(change.effect, Effect::Metadata | Effect::Relinked);
    let has_others = shown.changes.iter().any(|item| !is_routine(&item.change));
    let (mut text, mut evidence, mut routine) = (String::new(), BTreeMap::new(), 0);
    for item in &shown.changes {
        if has_others && is_routine(&item.change) {
            routine += 1;
            continue;
        }
        let bare = Change { item: None, evidence: Vec::new(), ..item.change.clone() };
        text += &format!("  {} {}", Style::Bold.of(&item.id), changes::change(&bare).trim_start());
        let spans: Vec<String> = item.change.evidence.iter().map(Quote::span).collect();
        text.extend((!spans.is_empty()).then(|| format!("    evidence: {}\n", spans.join(", "))));
        evidence.extend(item.change.evidence.iter().map(|quote| (quote.span(), changes::quote("from", quote))));
    }
    if routine > 0 {
        text += &format!("  and {} to frontmatter, layout or links\n", count(routine, "change"));
    }
    section("Changes", text) + &section("Evidence", evidence.into_values().collect())
}
