//! `memdream verify`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::app::{App, Found};
use super::console::Style;
use super::models::{self, ModelArgs};
use crate::text::clip;
use crate::verify::{Class, Finding, FoundBy, Kind, Totals};
use crate::workflow::choice::Priced;
use crate::workflow::verify::Verification;

#[derive(clap::Args)]
#[command(mut_group("ModelArgs", |group| group.requires("judge")))]
pub struct Args {
    /// The folder as it was
    before: PathBuf,
    /// The folder after any rewrite
    after: PathBuf,
    /// List every finding, not only the worst
    #[arg(long, short)]
    verbose: bool,
    /// Also have a model read each changed note, for what code cannot see
    #[arg(long)]
    judge: bool,
    /// Show what --judge would cost, with no model call
    #[arg(long, requires = "judge")]
    estimate: bool,
    /// Never send these notes to the judge; may be repeated
    #[arg(long, value_name = "GLOB", requires = "judge")]
    exclude: Vec<String>,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(app: &App, args: &Args) -> Result<Found> {
    let mut verification = Verification::of(&app.context, &args.before, &args.after)?;
    let mut judged = None;
    if args.judge {
        let config = app.context.config()?;
        let choice = args.model.choose(app, &config, false)?.for_estimate(args.estimate);
        match verification.judge(&choice, &config, &args.exclude, args.estimate)? {
            Priced::Estimated(estimate) => {
                return models::print_estimate(app, &estimate, choice.max_cost).map(|()| false);
            }
            Priced::Done(done) => judged = Some(done),
        }
    }
    let findings = verification.findings()?;
    let totals = Totals::of(&findings);
    app.console.result(json!({"totals": totals, "findings": findings, "judge": judged}), || {
        text(&findings, totals, args.verbose)
    })?;
    Ok(totals.content + totals.link > 0)
}

fn finding(finding: &Finding) -> String {
    let style = if finding.class == Class::Metadata { Style::Blue } else { Style::Red };
    let by = if finding.found_by == FoundBy::Model { " [model]" } else { "" };
    let mut text = format!(
        "{}: {}{by}: {}\n",
        Style::Bold.of(format!("{}:{}", finding.file, finding.line)),
        style.of(finding.kind.name()),
        finding.message
    );
    if finding.class == Class::Content {
        let (own, other) = if finding.kind == Kind::Invented { ("now", "was") } else { ("was", "now") };
        let quotes = [(own, Some(&finding.text)), (other, finding.counterpart.as_ref())];
        text.extend(
            quotes
                .into_iter()
                .filter_map(|(name, quote)| Some(format!("    {} {}\n", Style::Dim.of(name), clip(quote?, 300)))),
        );
    }
    text
}

fn text(findings: &[Finding], totals: Totals, verbose: bool) -> String {
    let group = |group: &[Finding]| {
        let (title, most) = [("Content, the worst first", 40), ("Links", 15), ("Metadata", 5)][group[0].class as usize];
        let most = if verbose { usize::MAX } else { most };
        let more = (group.len() > most).then(|| format!("… and {} more; --verbose lists them\n", group.len() - most));
        let title = if group[0].found_by == FoundBy::Model { "Content, as a model reads it" } else { title };
        format!("{}\n{}\n", Style::Bold.of(title), group.iter().take(most).map(finding).chain(more).collect::<String>())
    };
    let groups: String =
        findings.chunk_by(|a, b| (a.class, &a.found_by) == (b.class, &b.found_by)).map(group).collect();
    let verdict = if totals.content + totals.link == 0 {
        "Nothing lost, changed or invented that memdream can see: "
    } else {
        ""
    };
    format!(
        "{groups}{verdict}{} content, {} link and {} metadata findings.",
        totals.content, totals.link, totals.metadata
    )
}
