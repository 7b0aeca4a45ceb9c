//! The results that wait for a folder, and the one that a command with no `OUT` means.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::memory::INDEX;
use crate::store::saved_result::{self, SavedResult, register};
use crate::store::{self, Folder, quoted};
use crate::workflow::context::Context;
use crate::workflow::joining;

/// In a folder's state: what `auto --apply` held back.
pub const REST: &str = "rest";
/// The same for `auto --apply-all`.
pub const HELD: &str = "held";

/// A result that has not been applied, and that holds something to apply or to decide.
pub struct Waiting {
    pub out: PathBuf,
    pub report: PathBuf,
    /// When it was written, or last reviewed.
    pub written: Timestamp,
    /// Which notes that it relies on have changed, if any have.
    pub stale: Option<String>,
    pub saved: SavedResult,
}

impl Waiting {
    /// The result for `live` at `out`, if one waits there.
    pub fn at(context: &Context, out: &Path, live: &Folder) -> Option<Self> {
        let out = store::resolve(out).ok().filter(|out| out.is_dir())?;
        let (saved, report) = SavedResult::find(&out, &context.state).ok()??;
        if saved.source != live.root || saved.installed.is_some() || !saved.has_work(&out, &live.memory) {
            return None;
        }
        let written = report.join(saved_result::FILE).metadata().ok()?.modified().ok()?.try_into().ok()?;
        let stale = ensure_current(context, &saved, &out, live).err();
        let stale = stale.map(|why| why.to_string().lines().next().unwrap_or_default().to_owned());
        Some(Self { out, report, written, stale, saved })
    }

    /// How many operations and conflicts have no word of the user's yet.
    pub fn decisions(&self) -> usize {
        self.saved.unreviewed.len() + self.saved.undecided + self.saved.open_conflicts()
    }

    /// Whether `auto --apply-all` keeps it.
    pub fn is_held(&self) -> bool {
        self.saved.recipe.options.holds_back && self.out.ends_with(HELD)
    }
}

fn ensure_current(context: &Context, saved: &SavedResult, out: &Path, live: &Folder) -> Result<()> {
    match &saved.joined {
        None => saved.recipe.ensure_current(&live.memory, |_| true),
        Some(_) if saved.recipe.source_digest == live.memory.fingerprint() => Ok(()),
        Some(joined) => {
            let both = joining::again(context, Folder::read(&live.root)?, Some(joined), out)?;
            saved.recipe.ensure_current(&both.memory, |_| true)
        }
    }
}

/// The latest first. Results that were written before there was a register are found in the usual places.
pub fn waiting(context: &Context, live: &Folder) -> Vec<Waiting> {
    let registered = register::all(&context.state).into_iter().filter(|one| one.source == live.root).map(|one| one.out);
    let usual = context.default_out(&live.root, &live.root).into_iter();
    let places = registered.chain(usual).chain([context.state.of(&live.root).dir.join(REST)]);
    let places: BTreeSet<PathBuf> = places.filter_map(|out| store::resolve(&out).ok()).collect();
    let mut found: Vec<Waiting> = places.iter().filter_map(|out| Waiting::at(context, out, live)).collect();
    found.sort_by_key(|one| std::cmp::Reverse(one.written));
    found
}

/// The memory folder that the command is run in, or else the current project's. `None` if there is neither.
pub fn current_folder(context: &Context) -> Result<Option<PathBuf>> {
    let (project, here) =
        (context.project()?, store::resolve(context.working_dir.as_deref().unwrap_or(Path::new(".")))?);
    let sources: BTreeSet<PathBuf> = register::all(&context.state).into_iter().map(|one| one.source).collect();
    let home = store::resolve(&context.claude.home).unwrap_or_default();
    let has_index = |dir: &Path| dir.join(INDEX).is_file() && !home.starts_with(dir);
    let around = here.ancestors().find(|dir| sources.contains(*dir) || has_index(dir));
    // A project may keep a file with the index's name at its top, and be no memory folder for that.
    if let Some(dir) = around.filter(|dir| sources.contains(*dir) || !project.root.starts_with(dir)) {
        return Ok(Some(dir.to_owned()));
    }
    let of_project = context.claude.memory_of(&project)?.dir;
    Ok(if of_project.is_dir() { Some(store::resolve(&of_project)?) } else { around.map(Path::to_owned) })
}

/// Fails if `named`, which should be a copy, is the folder that one waits for.
pub fn ensure_is_no_source(context: &Context, named: &Path) -> Result<()> {
    if SavedResult::find(named, &context.state)?.is_some() || !named.join(INDEX).is_file() {
        return Ok(());
    }
    let Some(latest) = waiting(context, &Folder::read(named)?).into_iter().next() else { return Ok(()) };
    bail!(
        "{} is not a result of `memdream rewrite`, but the folder itself\nName its copy: {}",
        named.display(),
        quoted(&latest.out)
    )
}

/// A stale result is a choice only if no other is.
fn is_choice(one: &Waiting, among: &[Waiting]) -> bool {
    one.stale.is_none() || among.iter().all(|other| other.stale.is_some())
}

/// The one result to review or apply for the current folder.
pub fn find(context: &Context) -> Result<Waiting> {
    find_where(context, is_choice)
}

/// As [`find`], but a stale result counts too: whoever discards may well mean that one.
pub fn find_only(context: &Context) -> Result<Waiting> {
    find_where(context, |_, _| true)
}

fn find_where(context: &Context, counts: fn(&Waiting, &[Waiting]) -> bool) -> Result<Waiting> {
    let Some(dir) = current_folder(context)? else {
        bail!(
            "this is no memory folder, and its project has no memory yet\nName the copy that `memdream rewrite` wrote.{}",
            nearby(context)
        );
    };
    let all = waiting(context, &Folder::read(&dir)?);
    let counted: Vec<bool> = all.iter().map(|one| counts(one, &all)).collect();
    let mut choices: Vec<Waiting> =
        all.into_iter().zip(counted).filter_map(|(one, counts)| counts.then_some(one)).collect();
    if choices.len() > 1 {
        let line = |one: &Waiting| {
            let stale = if one.stale.is_some() { ", stale" } else { "" };
            format!("\n  {} ({}{stale})", quoted(&one.out), one.written.strftime("%Y-%m-%d %H:%M UTC"))
        };
        bail!(
            "{} results wait for {}\nName the one that you mean; `memdream discard OUT` drops one:{}",
            choices.len(),
            dir.display(),
            choices.iter().map(line).collect::<String>()
        );
    }
    let Some(only) = choices.pop() else {
        bail!(
            "no result waits for {}\nWrite one with `memdream rewrite {}`, or name a copy.{}",
            dir.display(),
            quoted(&dir),
            nearby(context)
        );
    };
    Ok(only)
}

/// Whether [`find`] would give the result for `live` at `out`.
pub fn would_find(context: &Context, live: &Folder, out: &Path) -> bool {
    is_current(context, &live.root) && found_among(context, &live.root, &waiting(context, live)) == Some(out)
}

/// What [`find`] would give, if that is one of those `waiting` for the folder at `root`.
pub fn found_among<'w>(context: &Context, root: &Path, waiting: &'w [Waiting]) -> Option<&'w Path> {
    let choices: Vec<&Waiting> = waiting.iter().filter(|one| is_choice(one, waiting)).collect();
    let [only] = choices[..] else { return None };
    is_current(context, root).then_some(&only.out)
}

fn is_current(context: &Context, root: &Path) -> bool {
    current_folder(context).is_ok_and(|dir| dir.as_deref() == Some(root))
}

/// A line for each result of a folder below the working one, which is what someone who ran `rewrite ./memory` means.
fn nearby(context: &Context) -> String {
    const SHOWN: usize = 5;
    let Some(here) = context.working_dir.as_ref().ok().and_then(|dir| store::resolve(dir).ok()) else {
        return String::new();
    };
    let below = register::all(&context.state).into_iter().filter(|one| one.source.starts_with(&here));
    let waiting = below.filter_map(|one| Waiting::at(context, &one.out, &Folder::read(&one.source).ok()?));
    waiting.take(SHOWN).map(|one| format!("\n{} waits for {}.", quoted(&one.out), quoted(&one.saved.source))).collect()
}
