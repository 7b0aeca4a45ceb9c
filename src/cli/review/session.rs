//! The review in a terminal: one screen and one key for each decision.

use anyhow::{Context as _, Result};

use super::{accepting, views};
use crate::cli::console::Console;
use crate::cli::programs;
use crate::cli::screen::{self, Keys, View};
use crate::rewrite::{Answer, Decision, Id, Question, Status, Verdict};
use crate::text::count;
use crate::workflow::review::agenda::Step;
use crate::workflow::review::{Choice, Review};

struct Session<'s, 'r> {
    console: &'s Console,
    review: &'s mut Review<'r>,
    steps: Vec<Step>,
    at: usize,
    /// What came of the last key, for the next screen.
    remark: String,
}

/// Asks until the last step, or until the user quits.
pub fn run(console: &Console, review: &mut Review) -> Result<()> {
    let mut session = Session { console, steps: review.agenda(), review, at: 0, remark: String::new() };
    if session.steps.is_empty() {
        console.status("Everything is decided. To change a decision, pass --accept, --reject or --answer.");
    }
    while let Some(step) = session.steps.get(session.at).copied() {
        let key = session.ask(step)?;
        session.remark.clear();
        // What cannot be done is said on the same screen, and loses none of the decisions so far.
        if let Err(error) = session.act(step, key) {
            session.remark = format!("{error:#}").lines().next().unwrap_or_default().to_owned();
        }
    }
    Ok(())
}

fn keys<const N: usize>(all: [(bool, char, &str); N]) -> Keys {
    all.into_iter().filter(|(is_offered, ..)| *is_offered).map(|(_, key, label)| (key, label.to_owned())).collect()
}

fn state(decision: Option<Decision>) -> &'static str {
    match decision {
        Some(Decision::Accepted) => ", which you accepted",
        Some(Decision::Rejected) => ", which you rejected",
        None => "",
    }
}

impl Session<'_, '_> {
    fn verdict(&self, id: Id) -> Result<&Verdict> {
        self.review.verdict(id).with_context(|| format!("there is no operation {id}"))
    }

    fn conflict(&self, id: usize) -> Result<&Question> {
        let found = self.review.report().conflicts.iter().find(|conflict| conflict.id == id);
        found.with_context(|| format!("there is no conflict {id}"))
    }

    fn ask(&self, step: Step) -> Result<char> {
        let (title, view, mut own) = match step {
            Step::News(at) => self.news_screen(at),
            // An index that only code made is no operation any more once it has nothing to follow.
            Step::Change(id) if self.verdict(id).is_err() => return Ok('s'),
            Step::Change(id) => self.change_screen(id)?,
            Step::Conflict(id) => self.conflict_screen(id)?,
        };
        let routine = self.review.routine().len();
        own.extend(keys([
            (!self.notes(step).is_empty(), 'v', "(v)iew the result"),
            (true, 's', "(s)kip"),
            (self.at > 0, 'p', "(p)revious"),
            (routine > 0, 't', &format!("accept {routine} rou(t)ine")),
            (true, 'q', "(q)uit and save"),
        ]));
        let title = format!("[{} of {}] {title}", self.at + 1, self.steps.len());
        screen::ask(self.console, &title, &view, &self.remark, &own, 's')
    }

    /// The notes that a step is about.
    fn notes(&self, step: Step) -> Vec<String> {
        let ids = match step {
            Step::News(at) => self.review.members(&self.review.plan().news[at]),
            Step::Change(id) => vec![id],
            Step::Conflict(id) => {
                let sides = self.conflict(id).into_iter().flat_map(|conflict| &conflict.sentences);
                return sides.filter(|side| side.speaker.is_none()).map(|side| side.file.clone()).collect();
            }
        };
        let verdicts = ids.into_iter().filter_map(|id| self.review.verdict(id));
        verdicts.flat_map(|verdict| verdict.made().iter().chain(&verdict.notes)).cloned().collect()
    }

    fn news_screen(&self, at: usize) -> (String, View, Keys) {
        let news = &self.review.plan().news[at];
        let keys = keys([(true, 'a', "(a)ccept"), (true, 'r', "(r)eject"), (true, 'i', "(i)tem by item")]);
        (format!("news {}{}", news.id, state(self.review.decision_on(news))), views::news(self.review, news), keys)
    }

    fn change_screen(&self, id: Id) -> Result<(String, View, Keys)> {
        let verdict = self.verdict(id)?;
        let is_refused = verdict.status == Status::Refused;
        let is_stopped = verdict.changes.iter().any(|change| change.can_override && change.item == id.item);
        let keys = keys([
            (!is_refused && !is_stopped, 'a', "(a)ccept"),
            (!is_refused, 'r', "(r)eject"),
            (verdict.can_override || is_stopped, 'o', "(o)verride the guard"),
            (self.review.words(id).is_some(), 'e', "(e)dit the words"),
            (id.item.is_none() && !self.review.items(verdict).is_empty(), 'i', "(i)tem by item"),
        ]);
        let state = state(self.review.decision(id));
        Ok((format!("{} {id}{state}", verdict.op), views::change(self.review, verdict, id), keys))
    }

    fn conflict_screen(&self, id: usize) -> Result<(String, View, Keys)> {
        let conflict = self.conflict(id)?;
        let is_offered = |answer| conflict.offers.iter().any(|offer| offer.answer == answer && offer.problem.is_none());
        let keys = keys([
            (is_offered(Answer::First), '1', "Keep the (1)st"),
            (is_offered(Answer::Second), '2', "keep the (2)nd"),
            (!conflict.is_about_a_passage(), 'b', "(b)oth hold"),
            (conflict.is_about_a_passage(), 'y', "(y)es, still true"),
            (is_offered(Answer::False), 'n', "(n)o longer true"),
            (conflict.can_be_settled, 'e', "(e)dit in your own words"),
        ]);
        let state = match (conflict.answer, &conflict.open_since) {
            (Some(_), _) => ", which you answered".into(),
            (None, Some(date)) => format!(", open since {date}"),
            (None, None) => String::new(),
        };
        Ok((format!("conflict {id}{state}"), views::conflict(conflict), keys))
    }

    fn act(&mut self, step: Step, key: char) -> Result<()> {
        match (step, key) {
            (_, 'q') => self.at = self.steps.len(),
            (_, 'p') => self.at = self.at.saturating_sub(1),
            (_, 't') => self.accept_routine()?,
            (_, 'v') => screen::page(self.console, &views::resulting(self.review, &self.notes(step)))?,
            (Step::News(at), 'a') => self.decide_news(at, Decision::Accepted)?,
            (Step::News(at), 'r') => self.decide_news(at, Decision::Rejected)?,
            (Step::News(at), 'i') => self.split_news(at),
            (Step::Change(id), 'a') => self.decide(id, Decision::Accepted)?,
            (Step::Change(id), 'r') => self.decide(id, Decision::Rejected)?,
            (Step::Change(id), 'o') => {
                self.review.choose(&[Choice::Override(id)])?;
                self.remark = "Overridden. This is what it does now.".into();
            }
            (Step::Change(id), 'e') => {
                let words = programs::edit(self.review.words(id).unwrap_or(""))?;
                self.confirm(Choice::Reword(id, words.context("The words are as they were.")?))?;
            }
            (Step::Change(id), 'i') => self.split(id)?,
            (Step::Conflict(id), '1') => self.confirm(Choice::Answer(id, Answer::First))?,
            (Step::Conflict(id), '2') => self.confirm(Choice::Answer(id, Answer::Second))?,
            (Step::Conflict(id), 'n') => self.confirm(Choice::Answer(id, Answer::False))?,
            (Step::Conflict(id), 'b' | 'y') => {
                self.review.choose(&[Choice::Answer(id, Answer::Both)])?;
                self.at += 1;
            }
            (Step::Conflict(id), 'e') => {
                let sides: Vec<&str> = self.conflict(id)?.sentences.iter().map(|side| side.text.as_str()).collect();
                let words = programs::edit(&sides.join("\n"))?;
                self.confirm(Choice::AnswerWith(id, words.context("The words are as they were.")?))?;
            }
            _ => self.at += 1,
        }
        Ok(())
    }

    fn decide(&mut self, id: Id, decision: Decision) -> Result<()> {
        self.review.choose(&[Choice::Decide(id, decision)])?;
        self.at += 1;
        if id.item.is_none() && decision == Decision::Rejected {
            self.drop_later(|other| other.operation == id.operation);
        }
        // Going through news item by item does not show all of an operation.
        let whole = Id::whole(id.operation);
        if self.review.agenda().contains(&Step::Change(whole)) && !self.steps.contains(&Step::Change(whole)) {
            self.steps.push(Step::Change(whole));
        }
        Ok(())
    }

    fn decide_news(&mut self, at: usize, decision: Decision) -> Result<()> {
        self.review.choose(&[Choice::News(self.review.plan().news[at].id.clone(), decision)])?;
        self.at += 1;
        self.renew_agenda();
        Ok(())
    }

    /// Asks about each of its changes in its place.
    fn split_news(&mut self, at: usize) {
        let members = self.review.members(&self.review.plan().news[at]);
        self.drop_later(|other| members.contains(&other));
        self.steps.splice(self.at..=self.at, members.into_iter().map(Step::Change));
    }

    /// Deciding news may settle an operation that was to be asked about, or leave some of one open.
    fn renew_agenda(&mut self) {
        let agenda = self.review.agenda();
        let is_done = |id: &Id| id.item.is_none() && self.review.decision(*id).is_some();
        self.steps.extract_if(self.at.., |step| matches!(step, Step::Change(id) if is_done(id))).for_each(drop);
        let is_new = |step: &Step| matches!(step, Step::Change(_)) && !self.steps.contains(step);
        let new: Vec<Step> = agenda.into_iter().filter(is_new).collect();
        self.steps.extend(new);
    }

    /// Takes steps that have not been reached off the agenda.
    fn drop_later(&mut self, is_done: impl Fn(Id) -> bool) {
        self.steps.extract_if(self.at.., |step| matches!(step, Step::Change(id) if is_done(*id))).for_each(drop);
    }

    fn accept_routine(&mut self) -> Result<()> {
        let routine = self.review.routine();
        self.review.choose(&accepting(&routine))?;
        self.drop_later(|id| routine.contains(&id));
        self.remark = format!("Accepted {}.", count(routine.len(), "routine operation"));
        Ok(())
    }

    /// Asks about each item of an operation, and then about the operation again.
    fn split(&mut self, id: Id) -> Result<()> {
        let items = self.review.items(self.verdict(id)?);
        self.drop_later(|other| items.contains(&other));
        self.steps.splice(self.at..self.at, items.into_iter().map(Step::Change));
        Ok(())
    }

    /// Shows every line that `choice` changes, and keeps it only on a yes.
    fn confirm(&mut self, choice: Choice) -> Result<()> {
        let checkpoint = self.review.checkpoint();
        self.review.choose(&[choice])?;
        let text = views::differences(&self.review.changes_since(&checkpoint));
        let (view, keys) =
            (View { brief: text.clone(), whole: text }, keys([(true, 'y', "(y)es, do that"), (true, 'n', "(n)o")]));
        match screen::ask(self.console, "This is all that it changes in the copy", &view, "", &keys, 'n') {
            Ok('y') => self.at += 1,
            refused => self.review.go_back_to(checkpoint).and(refused.map(drop))?,
        }
        Ok(())
    }
}
