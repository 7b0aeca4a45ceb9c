//! `memdream verify`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::Found;
use super::app::App;
use super::console::Style;
use super::models::{self, ModelArgs};
use crate::model::{self, judge};
use crate::secrets::Secrets;
use crate::store::Folder;
use crate::text::{clip, count, some_of};
use crate::verify::{Class, Comparison, Finding, FoundBy, Kind, Totals, verify};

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
    let (before, after) = (Folder::read(&args.before)?, Folder::read(&args.after)?);
    for folder in [&before, &after] {
        app.warn_if_interrupted(&folder.root);
        folder.notices().iter().for_each(|notice| app.console.notice(notice));
    }
    let (before, after) = (&before.memory, &after.memory);
    let Comparison { mut findings, homes } = verify(before, after, app.limit);
    let secrets = if args.judge || !findings.is_empty() {
        Secrets::of(before.files().chain(after.files()))
    } else {
        Secrets::default()
    };
    let mut judged = None;
    if args.judge {
        let config = app.config()?;
        let (choice, protection) = (
            args.model.choose(app, &config, false)?.for_estimate(args.estimate),
            app.unsent(&config, &args.exclude, &args.after)?,
        );
        let cases = judge::cases(before, after, &homes, &secrets, |path| protection.excludes(path));
        let model = model::run(choice.connect(app, false, None))?;
        let estimate = model.estimate(cases.iter().map(|case| &case.request));
        if args.estimate {
            return models::print_estimate(app, &model.name(), &estimate, choice.max_cost).map(|()| false);
        }
        let judgement = model::run(models::spend(
            app,
            &model,
            &estimate,
            "choose a cheaper --model",
            judge::judge(&model, &cases),
        ))?;
        app.console.status(&format!(
            "Judged {}: {}. Discarded for a wrong quote: {}.",
            count(cases.len(), "changed note"),
            model.usage(),
            judgement.discarded
        ));
        if !judgement.unread.is_empty() {
            app.console.notice(&format!("the model gave no usable reply for {}", some_of(&judgement.unread, 5)));
        }
        let totals = Totals::of(&judgement.findings);
        judged = Some(
            json!({"model": model.name(), "notes": cases.len(), "totals": totals, "discarded": judgement.discarded, "unread": judgement.unread, "usage": model.usage()}),
        );
        findings.extend(judgement.findings);
        findings.sort_by_key(|finding| finding.class);
    }
    let (findings, totals) = (secrets.mask_all(&findings)?, Totals::of(&findings));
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
