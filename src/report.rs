//! The reports, one file for each format. They lay out an [`Outcome`] and decide nothing.
//!
//! `brief` is the part to read: the news, and the `reversals` that need reading, in whole `statements`. `report.md` is
//! that alone, `report.html` folds the rest under it, and `report.json` quotes everything.

pub mod brief;
mod diff;
mod html;
mod markdown;
pub mod reversals;
pub mod statements;
pub mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::memory::limit::Limit;
use crate::memory::{Memory, Stats, recall};
use crate::model::cost::Usage;
use crate::plan::{News, Plan};
use crate::rewrite::{Change, Outcome, Question, Status, Verdict};
use crate::secrets::Secrets;
use crate::text::{count, grouped};
use crate::verify::{Finding, Totals};
use crate::versioned::to_json;
use brief::Brief;
use reversals::Reversal;
pub use words::Marked;

/// Where a plan came from, and what it cost.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    pub planner: String,
    pub usage: Usage,
}

pub const OFFLINE: &str = "offline";

/// `report.json`. Every string in it is masked.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub source: String,
    /// `None` for a dry run, as is `report`.
    pub out: Option<String>,
    pub report: Option<String>,
    /// Where a dry run saved its plan.
    pub saved_plan: Option<String>,
    /// Whether the output differs from the source at all.
    pub changed: bool,
    #[serde(flatten)]
    pub origin: Origin,
    pub limit: Limit,
    pub before: Stats,
    pub after: Stats,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub news: Vec<News>,
    pub operations: Vec<Verdict>,
    pub conflicts: Vec<Question>,
    pub bookkeeping: Vec<Change>,
    pub moves: BTreeMap<String, String>,
    pub notices: Vec<String>,
    pub verify: Verified,
    /// The `user` and `feedback` notes that operations name. What happens to them is shown first.
    #[serde(default)]
    pub user_notes: BTreeSet<String>,
    #[serde(skip)]
    brief: OnceLock<Brief>,
}

#[derive(Serialize, Deserialize)]
pub struct Verified {
    #[serde(flatten)]
    pub totals: Totals,
    /// The worst content and link findings.
    pub findings: Vec<Finding>,
}

impl Report {
    pub fn new(source: String, before: &Memory, outcome: &Outcome, origin: Origin, limit: Limit) -> Self {
        const FINDINGS_SHOWN: usize = 50;
        let totals = Totals::of(&outcome.findings);
        let findings = outcome.findings.iter().take(FINDINGS_SHOWN).cloned().collect();
        let named = outcome.operations.iter().flat_map(|verdict| &verdict.notes);
        let mut operations = outcome.operations.clone();
        for change in operations.iter_mut().flat_map(|verdict| &mut verdict.changes) {
            statements::complete(change, before);
        }
        Self {
            source,
            out: None,
            report: None,
            saved_plan: None,
            changed: !before.differing(&outcome.after).is_empty(),
            origin,
            limit,
            before: before.stats(limit),
            after: outcome.after.stats(limit),
            news: outcome.news.clone(),
            operations,
            conflicts: outcome.conflicts.clone(),
            bookkeeping: outcome.bookkeeping.clone(),
            moves: outcome.moves.clone(),
            notices: outcome.notices.clone(),
            verify: Verified { totals, findings },
            user_notes: named
                .filter(|path| before.notes.get(*path).is_some_and(|note| note.is_personal()))
                .cloned()
                .collect(),
            brief: OnceLock::new(),
        }
    }

    /// Ask only once the report is masked: a secret that is split into words would not be found again.
    pub fn brief(&self) -> &Brief {
        self.brief.get_or_init(|| Brief::of(self))
    }

    pub fn with_status(&self, status: Status) -> impl Iterator<Item = &Verdict> {
        self.operations.iter().filter(move |verdict| verdict.status == status)
    }

    pub fn applied(&self) -> impl Iterator<Item = &Verdict> {
        self.operations.iter().filter(|verdict| verdict.status.is_applied())
    }

    /// Whether a correction is read first, and in full. This only sorts: the others are in the report too.
    pub fn is_weighty(&self, found: &Reversal) -> bool {
        self.user_notes.contains(&found.file) || found.lifts_a_prohibition()
    }

    /// Whether it has nothing to apply and nothing to decide.
    pub fn is_empty(&self) -> bool {
        !self.changed && self.with_status(Status::Withheld).count() + self.open_conflicts().count() == 0
    }

    pub fn open_conflicts(&self) -> impl Iterator<Item = &Question> {
        self.conflicts.iter().filter(|conflict| conflict.answer.is_none())
    }

    /// What is measured, and its value before and after.
    pub fn figures(&self) -> Vec<[String; 3]> {
        let row = |name: String, value: fn(&Stats) -> usize| {
            [name, grouped(value(&self.before)), grouped(value(&self.after))]
        };
        vec![
            row("Notes".into(), |stats| stats.live_notes),
            row("  listed directly".into(), |stats| stats.listed_directly),
            row("  behind a hop".into(), |stats| stats.behind_a_hop),
            row("  unreachable".into(), |stats| stats.unreachable),
            row(format!("  cut in recall mode ({} bytes show)", grouped(recall::BYTES)), |stats| stats.cut_by_recall),
            row("Live bytes".into(), Stats::all_live_bytes),
            row("  in notes".into(), |stats| stats.live_bytes),
            row("  in the index".into(), |stats| stats.index_file_bytes),
            row("Archived or retired files".into(), Stats::retired_notes),
            row(format!("Index lines ({} load)", grouped(self.limit.lines)), |stats| stats.index.lines),
            row(format!("Index units ({} load)", grouped(self.limit.units)), |stats| stats.index.units),
            row("Folder bytes, with the archive".into(), |stats| stats.bytes),
            row("Dangling links".into(), |stats| stats.dangling_links),
        ]
    }

    /// "3 safe, 2 review"
    pub fn tally(&self) -> String {
        let counts = Status::ALL
            .into_iter()
            .map(|status| (self.with_status(status).count(), status))
            .filter(|(number, _)| *number > 0);
        let counts: Vec<String> = counts.map(|(number, status)| format!("{number} {}", status.name())).collect();
        if counts.is_empty() { "none".into() } else { counts.join(", ") }
    }

    pub fn verify_line(&self) -> String {
        let Totals { content, link, metadata, .. } = self.verify.totals;
        match content + link + metadata {
            0 => "nothing unexplained".into(),
            number => {
                format!("{} that no operation explains, which points to a bug in memdream", count(number, "finding"))
            }
        }
    }

    /// The files of the report folder. `plan` is masked.
    pub fn files(
        &mut self,
        before: &Memory,
        after: &Memory,
        plan: &Plan,
        secrets: &Secrets,
    ) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let diff = || {
            let diff = diff::render(before, after);
            (secrets.are_in(&String::from_utf8_lossy(&diff).replace('\0', "")), diff)
        };
        let ((holds_secrets, diff), _) = rayon::join(diff, || self.brief());
        if holds_secrets {
            self.notices.push(
                "changes.diff holds a secret, since it would not apply without it; it is readable by its owner only"
                    .into(),
            );
        }
        let sections = self.brief().sections(self);
        let html = html::render(self, &sections, before, after, secrets)?;
        self.drop_runs();
        let plan = serde_json::to_string_pretty(plan)? + "\n";
        let texts = [
            ("report.md", markdown::render(self, &sections)),
            ("report.html", html),
            ("report.json", to_json(&*self)?),
            ("plan.json", plan),
        ];
        Ok(texts.into_iter().map(|(name, text)| (name, text.into_bytes())).chain([("changes.diff", diff)]).collect())
    }

    /// The merged notes are in the copy; JSON need not hold them again.
    pub fn drop_runs(&mut self) {
        self.operations.iter_mut().for_each(|verdict| verdict.runs.clear());
    }
}
