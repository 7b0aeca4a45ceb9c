//! `memdream review`: by flags here, or by keys in a `session` of `screen`s that show `views`.

mod session;
mod views;

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;
use serde_json::json;

use super::app::App;
use super::summary;
use crate::report::Report;
use crate::rewrite::{Answer, Decision, Id};
use crate::store::saved_result::SavedResult;
use crate::workflow::difference::Difference;
use crate::workflow::review::{Choice, Purpose, Review};

#[derive(clap::Args)]
pub struct Args {
    /// The copy that `rewrite` wrote [default: the result that waits for this project or folder]
    out: Option<PathBuf>,
    /// Accept these pieces of news (n3), operations (3), or single edits, drops, new texts or index entries (3.2)
    #[arg(long, value_name = "IDS", value_delimiter = ',', num_args = 1)]
    accept: Vec<Subject>,
    /// Reject these pieces of news, operations or items. An operation is then withheld until its notes change
    #[arg(long, value_name = "IDS", value_delimiter = ',', num_args = 1)]
    reject: Vec<Subject>,
    /// Accept every operation that reverses nothing, deletes no note and takes no rule out of the live notes
    #[arg(long)]
    accept_routine: bool,
    /// Override a refusal for want of evidence, or of a source for a fact
    #[arg(long = "override", value_name = "IDS", value_delimiter = ',', num_args = 1)]
    overrides: Vec<Id>,
    /// Put your words in place of an edit's new text, a new text or an entry's hook, and accept it
    #[arg(long, value_name = "ID=TEXT", value_parser = with_text::<Id>)]
    reword: Vec<(Id, String)>,
    /// Say which side of a conflict holds: first, second or both. The other side's sentence is archived. Of a single passage: true or false
    #[arg(long, value_name = "ID=SIDE", value_delimiter = ',', value_parser = answer)]
    answer: Vec<(usize, Answer)>,
    /// Settle a conflict with your own words, in place of both sides or of its single passage
    #[arg(long, value_name = "ID=TEXT", value_parser = with_text::<usize>)]
    answer_with: Vec<(usize, String)>,
    /// Show the lines of the copy that the other flags would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print all about one piece of news, operation or item, or a note (a.md) as it is in the copy, and write nothing
    #[arg(long, value_name = "ID", conflicts_with_all = ["accept", "reject", "accept_routine", "overrides", "reword", "answer", "answer_with"])]
    show: Option<Subject>,
    /// Rebuild the copy even if it was edited by hand, losing those edits
    #[arg(long)]
    force: bool,
}

/// What a flag names.
#[derive(Clone)]
enum Subject {
    Change(Id),
    News(String),
    Note(String),
}

impl FromStr for Subject {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            path if path.ends_with(".md") => Ok(Self::Note(path.into())),
            id if id.starts_with(char::is_alphabetic) && id.ends_with(char::is_numeric) => Ok(Self::News(id.into())),
            id => id.parse().map(Self::Change).map_err(|_| "write an id like 3, or 3.2 for one item, or n3 for news"),
        }
    }
}

impl Subject {
    fn decided(&self, decision: Decision) -> Result<Choice> {
        match self {
            Self::Change(id) => Ok(Choice::Decide(*id, decision)),
            Self::News(id) => Ok(Choice::News(id.clone(), decision)),
            Self::Note(path) => bail!("{path} is a note, and not an id\nThe ids of its changes are in report.md."),
        }
    }
}

fn answer(text: &str) -> Result<(usize, Answer), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(id, side)| Some((id.parse().ok()?, serde_json::from_value(side.into()).ok()?)));
    parsed
        .filter(|(_, answer)| *answer != Answer::Own)
        .ok_or("write it like 1=first, 1=second or 1=both; for a single passage, 1=true or 1=false")
}

fn with_text<T: FromStr>(text: &str) -> Result<(T, String), &'static str> {
    let parsed = text.split_once('=').and_then(|(id, words)| Some((id.parse().ok()?, words.to_owned())));
    parsed.ok_or("write the id, then = and your words")
}

impl Args {
    fn choices(&self) -> Result<Vec<Choice>> {
        let mut all: Vec<Choice> = self.overrides.iter().map(|id| Choice::Override(*id)).collect();
        all.extend(self.reword.iter().map(|(id, words)| Choice::Reword(*id, words.clone())));
        for (subjects, decision) in [(&self.accept, Decision::Accepted), (&self.reject, Decision::Rejected)] {
            for subject in subjects {
                all.push(subject.decided(decision)?);
            }
        }
        all.extend(self.answer.iter().map(|(id, answer)| Choice::Answer(*id, *answer)));
        all.extend(self.answer_with.iter().map(|(id, words)| Choice::AnswerWith(*id, words.clone())));
        Ok(all)
    }
}

#[derive(Serialize)]
struct DryRun<'a> {
    #[serde(flatten)]
    report: &'a Report,
    would_change: Vec<Difference>,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let out = app.result(args.out.as_deref())?;
    let (saved, report_dir) = SavedResult::open(&out, &app.context.state)?;
    let choices = args.choices()?;
    let is_scripted = !choices.is_empty() || args.accept_routine || args.show.is_some();
    ensure!(
        is_scripted || app.console.can_ask(),
        "there is no terminal to ask on\nPass --accept, --reject or --answer, with the ids in {}.",
        report_dir.join("report.md").display()
    );
    let purpose =
        if is_scripted && args.show.is_none() && !args.dry_run { Purpose::Choosing } else { Purpose::Looking };
    let mut review = Review::open(&app.context, saved, &out, &report_dir, args.force || args.show.is_some(), purpose)?;
    if let Some(subject) = &args.show {
        return match subject {
            Subject::Change(id) => show(app, &review, *id),
            Subject::News(id) => show_news(app, &review, id),
            Subject::Note(path) => show_note(app, &review, path),
        };
    }
    let (start, known) = (args.dry_run.then(|| review.checkpoint()), review.report().notices.clone());
    if !is_scripted {
        session::run(&app.console, &mut review)?;
    }
    if !choices.is_empty() {
        review.choose(&choices)?;
    }
    if args.accept_routine {
        review.choose(&accepting(&review.routine()))?;
    }
    review.report().notices.iter().filter(|notice| !known.contains(notice)).for_each(|new| app.console.notice(new));
    views::still_withheld(&review).iter().for_each(|notice| app.console.notice(notice));
    if let Some(start) = start {
        let preview = DryRun { report: review.report(), would_change: review.changes_since(&start) };
        let text = || views::differences(&preview.would_change) + "\nDry run: nothing was written.";
        return app.console.result(&preview, text);
    }
    let written = review.save()?;
    app.console.summary(&written.report, || summary::written(&written))
}

fn accepting(ids: &[Id]) -> Vec<Choice> {
    ids.iter().map(|id| Choice::Decide(*id, Decision::Accepted)).collect()
}

fn show_news(app: &App, review: &Review, id: &str) -> Result<()> {
    let news = review.news(id)?;
    let members = review.members(news);
    let changes: Vec<_> = members.iter().flat_map(|id| views::changes_of(review, *id)).collect();
    let decision = review.decision_on(news);
    let json = json!({"id": id, "says": news.says, "evidence": news.evidence, "decision": decision, "items": members, "changes": changes});
    app.console.result(json, || views::news(review, news).whole)
}

fn show_note(app: &App, review: &Review, path: &str) -> Result<()> {
    let (path, text) =
        review.resulting(path).with_context(|| format!("the copy has no note {path}\nIts notes are in report.md."))?;
    app.console.result(json!({"note": path, "text": text}), || text.clone())
}

fn show(app: &App, review: &Review, id: Id) -> Result<()> {
    let verdict = review.verdict(id).filter(|verdict| id.item.is_none() || review.items(verdict).contains(&id));
    let verdict = verdict.with_context(|| format!("there is no operation or item {id}\nThe ids are in report.md."))?;
    let changes = views::changes_of(review, id);
    let json = json!({"id": id, "status": verdict.status, "problem": verdict.problem, "changes": changes});
    app.console.result(json, || views::change(review, verdict, id).whole)
}
