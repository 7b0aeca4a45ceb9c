//! `memdream verify`

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::app::{App, Found};
use super::console::Style;
use super::models::{self, ModelArgs};
use crate::report::words::{self, Mark};
use crate::text::{clip, count};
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
    /// Exit with 1 for a reworded sentence too
    #[arg(long)]
    strict: bool,
    /// Also have a model read the reworded sentences, for what code cannot see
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

#[derive(Clone, Copy, Serialize)]
struct Counts {
    #[serde(flatten)]
    known: Totals,
    wording: usize,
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
    let wording = findings.iter().filter(|finding| finding.class == Class::Wording).count();
    let counts = Counts { known: Totals::of(&findings), wording };
    app.console.result(json!({"totals": counts, "findings": findings, "judge": judged}), || {
        groups(&findings, args.verbose) + &summary(counts, judged.as_ref().map(|judged| judged.pairs))
    })?;
    Ok(counts.known.content + counts.known.link > 0 || (args.strict && wording > 0))
}

/// A reworded sentence once, with the words that went and came marked as `git diff --word-diff` does.
fn marked(finding: &Finding) -> String {
    /// In characters, on each side of a change.
    const CONTEXT: usize = 60;
    const LONGEST: usize = 300;
    let part = |(mark, text): (Mark, String)| {
        let (words, length) = (text.trim_end(), text.chars().count());
        let space = if words.len() < text.len() { " " } else { "" };
        match mark {
            Mark::Same if words.is_empty() => space.to_owned(),
            Mark::Same if length > 3 * CONTEXT => {
                let end: String = text.chars().skip(length - CONTEXT).collect();
                format!("{} …{end}", text.chars().take(CONTEXT).collect::<String>())
            }
            Mark::Same | Mark::Aside => text,
            _ if words.is_empty() => String::new(),
            Mark::Removed => Style::Red.of(format!("[-{}-]", clip(words, LONGEST))) + space,
            Mark::Added => Style::Green.of(format!("{{+{}+}}", clip(words, LONGEST))) + space,
        }
    };
    words::diff(&finding.text, finding.counterpart.as_deref().unwrap_or_default()).into_iter().map(part).collect()
}

fn finding(finding: &Finding) -> String {
    let place = Style::Bold.of(format!("{}:{}", finding.file, finding.line));
    let style = match finding.class {
        Class::Wording => {
            return format!("{place}: {}: {}\n", Style::Yellow.of(finding.kind.name()), marked(finding).trim());
        }
        Class::Metadata => Style::Blue,
        Class::Content | Class::Link => Style::Red,
    };
    let by = if finding.found_by == FoundBy::Model { " [model]" } else { "" };
    let mut text = format!("{place}: {}{by}: {}\n", style.of(finding.kind.name()), finding.message);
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

fn groups(findings: &[Finding], verbose: bool) -> String {
    let group = |group: &[Finding]| {
        let (title, most) = match group[0].class {
            Class::Content => ("Content, the worst first", 40),
            Class::Link => ("Links", 15),
            Class::Wording => ("Wording, the closest first", 20),
            Class::Metadata => ("Metadata", 5),
        };
        let most = if verbose { usize::MAX } else { most };
        let more = (group.len() > most).then(|| format!("… and {} more; --verbose lists them\n", group.len() - most));
        let title = if group[0].found_by == FoundBy::Model { "Content, as a model reads it" } else { title };
        format!("{}\n{}\n", Style::Bold.of(title), group.iter().take(most).map(finding).chain(more).collect::<String>())
    };
    findings.chunk_by(|a, b| (a.class, &a.found_by) == (b.class, &b.found_by)).map(group).collect()
}

/// `judged` is how many pairs a model read, if one was asked.
fn summary(counts: Counts, judged: Option<usize>) -> String {
    let Counts { known: Totals { content, link, metadata }, wording } = counts;
    if wording == 0 {
        let verdict =
            if content + link == 0 { "Nothing lost, changed or invented that memdream can see: " } else { "" };
        return format!("{verdict}{content} content, {link} link and {metadata} metadata findings.");
    }
    let advice = match judged {
        Some(pairs) => format!("A model read {}, and can miss a fault too.", count(pairs, "pair")),
        None => "Read the wording, or pass --judge to have a model read it.".to_owned(),
    };
    format!(
        "{content} content, {link} link, {wording} wording and {metadata} metadata findings.\n\
         Code cannot tell a wrong word from a synonym.\n{advice}"
    )
}
