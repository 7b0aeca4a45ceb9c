//! From a plan to a result on disk and on the screen.

use std::path::Path;

use anyhow::Result;

use super::app::quoted;
use super::console::Style;
use super::planning::Job;
use crate::check::outside::named_and_gone;
use crate::plan::Plan;
use crate::report::{Origin, Report};
use crate::rewrite::{Effect, Outcome, Status, rejection, rewrite};
use crate::store::copy::Destination;
use crate::store::receipt::{self, Receipt};
use crate::text::count;
use crate::verify::verify;
use crate::versioned::to_json;

/// A plan that has been through the guard.
pub struct Guarded {
    /// Masked, as it is saved.
    pub plan: Plan,
    pub outcome: Outcome,
    pub report: Report,
}

impl Job<'_> {
    pub fn guard(&mut self, plan: &Plan, origin: Origin) -> Result<Guarded> {
        let (before, plan) = (&self.folder.memory, self.secrets.mask_all(plan)?);
        self.options.rejected_before = rejection::rejected(before, &plan, &self.rejections);
        let outcome = rewrite(before, &self.secrets, &plan, &self.options)?;
        let findings = verify(before, &outcome.after, self.options.limit).findings;
        let mut report =
            Report::new(self.folder.root.display().to_string(), before, &outcome, findings, origin, self.options.limit);
        report.notices.splice(0..0, self.notices.iter().cloned());
        for (file, text) in self.app.project_of(&self.folder.root).iter().flat_map(|project| project.instructions()) {
            let notice = |note: &str| {
                let place = outcome.moves.get(note).map_or(String::new(), |target| format!("; point it at {target}"));
                format!("{} names {note}, which this rewrite takes away{place}", file.display())
            };
            report.notices.extend(named_and_gone(before, &outcome.after, &text).into_iter().map(notice));
        }
        Ok(Guarded { plan, report: self.secrets.mask_all(&report)?, outcome })
    }

    pub fn write(&self, guarded: Guarded, destination: &Destination) -> Result<(Report, Receipt)> {
        let Guarded { plan, outcome, mut report } = guarded;
        (report.out, report.report) =
            (Some(destination.out.display().to_string()), Some(destination.report.display().to_string()));
        let mut files = report.files(&self.folder.memory, &outcome.after, &plan, &self.secrets)?;
        let receipt = Receipt::new(
            &self.folder,
            plan,
            self.options.clone(),
            &outcome,
            report.origin.planner == crate::report::OFFLINE,
        )?;
        files.push((receipt::FILE, to_json(&receipt)?.into_bytes()));
        destination.write(&self.folder, &outcome, &files, &self.app.state)?;
        Ok((report, receipt))
    }
}

/// A path as short as it can be said from here.
pub fn near(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    quoted(
        path.strip_prefix(here)
            .ok()
            .filter(|rest| !rest.as_os_str().is_empty() && !rest.to_string_lossy().starts_with('-'))
            .unwrap_or(path),
    )
}

pub fn summary(report: &Report) -> String {
    let (before, after, limit) = (&report.before, &report.after, report.limit);
    let index = |stats: &crate::memory::Stats| {
        format!(
            "{}, {} ({}% full)",
            count(stats.index.lines, "line"),
            count(stats.index.units, "unit"),
            limit.fullness(stats.index)
        )
    };
    let changes =
        report.operations.iter().filter(|verdict| verdict.status.is_applied()).flat_map(|verdict| &verdict.changes);
    let decided = changes.filter(|change| change.effect == Effect::Overruled).count();
    let open = report.open_conflicts().count();
    let rows = [
        ("Notes", format!("{} → {}", before.notes, after.notes)),
        ("Index", format!("{} → {}", index(before), index(after))),
        ("Unreachable", format!("{} → {}", before.unreachable, after.unreachable)),
        ("Operations", report.tally()),
        ("To read", format!("{} decided for you, {}", count(decided, "rule"), count(open, "open conflict"))),
        ("Verify", report.verify_line()),
        ("Cost", report.origin.usage.to_string()),
    ];
    let is_shown = |name: &str| match name {
        "To read" => decided + open > 0,
        "Cost" => report.changed || report.origin.usage.calls > 0,
        "Operations" => !report.operations.is_empty(),
        _ => report.changed,
    };
    let mut text = match report.changed {
        false if report.operations.is_empty() => {
            "Nothing to do: the folder is healthy, and stays byte for byte as it is.\n".to_owned()
        }
        false => "Nothing was changed: no operation was applied.\n".to_owned(),
        true => String::new(),
    };
    text.extend(
        rows.iter()
            .filter(|(name, _)| is_shown(name))
            .map(|(name, value)| format!("{} {value}\n", Style::Dim.of(format!("{name:<12}")))),
    );
    text
}

/// The summary of a result that was written, with the next step.
pub fn written(report: &Report, destination: &Destination) -> String {
    const REFUSALS_SHOWN: usize = 5;
    let refusal = |verdict: &crate::rewrite::Verdict| {
        format!(
            "{} {}. {} {}: {}\n",
            Style::Red.of("refused"),
            verdict.id,
            verdict.op,
            verdict.summary(),
            verdict.problem.as_deref().unwrap_or_default()
        )
    };
    let refusals: String = report.with_status(Status::Refused).take(REFUSALS_SHOWN).map(refusal).collect();
    let out = near(&destination.out);
    let is_open = report
        .operations
        .iter()
        .any(|verdict| verdict.decision.is_none() && matches!(verdict.status, Status::Review | Status::Withheld));
    let next = match (is_open, report.changed) {
        (true, _) => format!("\nNext: `memdream review {out}`, then `memdream apply {out}`."),
        (false, true) => format!("\nNext: `memdream apply {out}` installs it."),
        (false, false) => String::new(),
    };
    format!(
        "{}{refusals}\nWrote {out}. The report is {}.{next}",
        summary(report),
        near(&destination.report.join("report.html"))
    )
}
