//! `rewrite --with`: joining another folder, joining it again for `review` and `apply`, and saying what came of it.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use super::context::Context;
use super::globs;
use crate::join::{Fate, Marks};
use crate::memory::Memory;
use crate::memory::protection::Protection;
use crate::memory::protection::glob::Globs;
use crate::report::Report;
use crate::rewrite::{Change, Options, Reason};
use crate::store::history::{Action, History};
use crate::store::saved_result::{Joined, SavedJoin};
use crate::store::{self, Folder, quoted};
use crate::text::{count, some_of};

/// How many files a notice names. `report.json` has them all.
const SHOWN: usize = 8;

pub fn join(context: &Context, folder: Folder, other: &Path) -> Result<Folder> {
    let place = store::resolve(other)?;
    ensure!(
        !overlap(&place, &folder.root),
        "{} is, holds or lies inside the folder {} itself\nName another memory folder with --with.",
        other.display(),
        folder.root.display()
    );
    let other = Folder::read_for_rewrite(other)?;
    let is_project = other.memory.index.is_none() && other.root.join("memory").join(crate::memory::INDEX).is_file();
    if is_project || other.memory.files().next().is_none() {
        bail!(
            "{} {}\nName the folder that holds the other MEMORY.md and its notes; `memdream check --all` lists them.",
            other.root.display(),
            if is_project { "is the folder around a memory folder" } else { "holds no note" }
        );
    }
    context.warn_if_interrupted(&other.root);
    let taken = taken(context, &folder.root)?;
    folder.join(other, &taken)
}

fn overlap(a: &Path, b: &Path) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

/// What was joined into the folder at `root` by changes that still stand.
fn taken(context: &Context, root: &Path) -> Result<Marks> {
    let records = History::of(&context.state.of(root)).records()?;
    let standing = records.iter().filter(|record| record.action == Action::Apply && record.stands(&records));
    Ok(standing.flat_map(|record| record.joined.clone()).collect())
}

/// The folders that were joined into the one at `root`. A glob that leads into one of them follows its notes here.
pub fn earlier(context: &Context, root: &Path) -> Vec<PathBuf> {
    let records = History::of(&context.state.of(root)).records().unwrap_or_default();
    records.into_iter().filter_map(|record| record.joined_from).collect()
}

/// The other folder is only read, so no result may go there.
pub fn ensure_apart(folder: &Folder, out: &Path, report: Option<&Path>) -> Result<()> {
    let Some(joined) = &folder.joined else { return Ok(()) };
    let out = store::resolve(out)?;
    let report = report.map_or_else(|| Ok(store::beside(&out, ".report")), store::resolve)?;
    for (path, flag) in [(out, "--out"), (report, "--report")] {
        ensure!(
            !overlap(&path, &joined.other.root),
            "{} is, holds or lies inside {}, which --with only reads\nChoose another place with {flag}.",
            path.display(),
            joined.other.root.display()
        );
    }
    Ok(())
}

/// `folder` as it is now, joined as it was for the result at `out`, if it was.
pub fn again(context: &Context, folder: Folder, saved: Option<&SavedJoin>, out: &Path) -> Result<Folder> {
    let Some(saved) = saved else { return Ok(folder) };
    let (dir, other) = (quoted(&folder.root), quoted(&saved.other));
    let theirs = Folder::read_for_rewrite(&saved.other).ok().with_context(|| {
        format!(
            "{other} can no longer be read, and the result is made from it\n\
             Nothing was changed. Put it back, or join the copy instead: `memdream rewrite {dir} --with {} --out NEW`.",
            quoted(out)
        )
    })?;
    let taken = taken(context, &folder.root)?;
    let folder = folder.join(theirs, &taken)?;
    let fits = |now: &SavedJoin| now.digest == saved.digest && now.attachments.is_subset(&saved.attachments);
    ensure!(
        folder.joined.as_ref().is_some_and(|joined| fits(&joined.saved)),
        "{other}, or a file that it shares with {dir}, changed since the rewrite\n\
         Nothing was changed. Run `memdream rewrite {dir} --with {other}` again."
    );
    Ok(folder)
}

/// A pin or an exclusion follows a note of the other folder to its new path.
pub fn protect(folder: &Folder, options: &mut Options) -> Result<()> {
    let Some(joined) = &folder.joined else { return Ok(()) };
    for given in [&mut options.pin, &mut options.exclude] {
        let in_other = Globs::new(&globs::resolve(given.iter(), &[&joined.other.root]))?;
        let here = Globs::new(given)?;
        let homes = joined.fates.iter().filter(|(old, _)| in_other.matches(old)).filter_map(|(_, fate)| fate.home());
        given.extend(homes.filter(|home| !here.matches(home)).map(globset::escape));
    }
    Ok(())
}

/// Makes `report`, which is of the joined folder, one against the folder on disk, and adds what came from where.
pub fn account(joined: &Joined, after: &Memory, protection: &Protection, report: &mut Report) {
    let own = &joined.own.memory;
    report.before = own.stats(report.limit);
    report.changed = own.fingerprint() != after.fingerprint() || !joined.saved.attachments.is_empty();
    let added = joined.fates.iter().filter_map(|(old, fate)| {
        let Fate::Added { path, .. } = fate else { return None };
        Some(Change::new(Reason::Joined(joined.other.root.join(old).display().to_string())).to(path))
    });
    report.bookkeeping.splice(0..0, added);
    let notices = [totals(joined)].into_iter().chain(particulars(joined, protection));
    report.notices.splice(0..0, notices);
}

fn totals(Joined { other, fates, saved, .. }: &Joined) -> String {
    let notes = || fates.iter().filter(|(old, _)| other.memory.notes.contains_key(*old)).map(|(_, fate)| fate);
    let added: Vec<&str> = notes().filter(|fate| matches!(fate, Fate::Added { .. })).filter_map(Fate::home).collect();
    let present = notes().filter(|fate| matches!(fate, Fate::Present(_))).count();
    let mut text = format!("joined {}: {} added", other.root.display(), count(added.len(), "note"));
    text.extend((!added.is_empty()).then(|| format!(" ({})", some_of(&added, SHOWN))));
    text.extend(
        (!saved.attachments.is_empty()).then(|| format!(", with {}", count(saved.attachments.len(), "other file"))),
    );
    format!("{text}; {present} already here")
}

fn particulars(Joined { own, other, fates, relinked, .. }: &Joined, protection: &Protection) -> Vec<String> {
    let with = |pick: &dyn Fn(&String, &Fate) -> Option<String>| -> Vec<String> {
        fates.iter().filter_map(|(old, fate)| pick(old, fate)).collect()
    };
    let renamed = with(&|old, fate| match fate {
        Fate::Added { path, .. } if !path.eq_ignore_ascii_case(old) => Some(format!("{old} → {path}")),
        Fate::Added { name: Some(name), .. } => Some(format!("{old} → [[{name}]]")),
        _ => None,
    });
    let is_new = |path: &str| matches!(fates.get(path), Some(Fate::Added { path: new, .. }) if new != path);
    let forked = with(&|old, fate| {
        let note = other.memory.notes.get(old).filter(|_| matches!(fate, Fate::Present(_)))?;
        let mut targets = note.links().iter().filter_map(|link| other.memory.resolve(old, link).path());
        targets.any(is_new).then(|| old.clone())
    });
    let altered = with(&|old, fate| {
        let is_altered = relinked.contains(old) || matches!(fate, Fate::Added { name: Some(_), .. });
        (is_altered && protection.of(other.memory.notes.get(old)?).is_some()).then(|| old.clone())
    });
    let earlier = with(&|old, fate| matches!(fate, Fate::TakenBefore(_)).then(|| old.clone()));
    let left_out = with(&|old, fate| (*fate == Fate::LeftOut).then(|| old.clone()));
    let front = |memory: &Memory| memory.index.as_ref().map(|index| index.lines(&(1..=index.front.lines)).to_owned());
    let lost_front =
        front(&other.memory).zip(front(&own.memory)).filter(|(theirs, ours)| !theirs.is_empty() && theirs != ours);
    let lists = [
        (renamed, "their names were taken, so these have new ones, which their links follow"),
        (
            forked,
            "these are in both folders and stand once, so their links lead to this folder's version of a note that differs",
        ),
        (altered, "these are protected, but a name or a link in them had to change in the copy"),
        (earlier, "these were joined earlier, and have been changed or removed since, so they are not brought back"),
        (left_out, "hidden files, symlinks and files with odd names are not joined"),
        (
            lost_front.iter().map(|(front, _)| crate::text::squash(front)).collect(),
            "the other index's frontmatter is not joined",
        ),
    ];
    let lists = lists.into_iter().filter(|(files, _)| !files.is_empty());
    lists.map(|(files, what)| format!("{what}: {}", some_of(&files, SHOWN))).collect()
}
