//! `verify --judge`: a model reads each changed note for what code cannot see. Code checks every quote.

use anyhow::Result;
use serde::Deserialize;

use super::Model;
use super::request::Request;
use super::schema::{list, object, one_of, text};
use crate::outbound::{Outbound, Revision, Sendable};
use crate::text::{matches, tokens};
use crate::verify::{Class, Finding, FoundBy, Homes, Kind};

#[derive(Deserialize)]
struct Reading {
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    quote: String,
    status: String,
    #[serde(default)]
    now: String,
}

pub struct Case {
    revision: Revision,
    pub request: Request,
}

#[derive(Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// Findings whose quotes are not in the notes.
    pub discarded: usize,
    /// Notes for which the model gave no usable reply.
    pub unread: Vec<String>,
}

pub fn cases(before: &Outbound, after: &Outbound, homes: &Homes) -> Vec<Case> {
    let revisions = homes.iter().filter_map(|(path, homes)| before.revision(path, after, homes));
    revisions.map(|revision| Case { request: request(&revision), revision }).collect()
}

fn request(revision: &Revision) -> Request {
    let Revision { original, original_body, rewritten } = revision;
    let status = one_of(&["kept", "missing", "changed"]);
    let schema = object([("items", list(object([("quote", text()), ("status", status), ("now", text())])))]);
    let mark = Sendable::boundary(&[&original.text, rewritten]);
    let user = Sendable::fill(
        "The boundary mark is {mark}\n{mark} ORIGINAL\n{original}\n{mark} REWRITTEN\n{rewritten}{mark} end\n",
        &[("mark", &mark), ("original", original_body), ("rewritten", rewritten)],
    );
    Request::new(Sendable::fixed(include_str!("prompts/judge.md")), user, schema, 200 + tokens(original_body) / 2)
}

pub async fn judge(model: &Model, cases: &[Case]) -> Result<Judgement> {
    let readings = model.each(cases, async |case| model.ask_or_skip::<Reading>(&case.request).await).await?;
    let mut judgement = Judgement::default();
    for (case, reading) in cases.iter().zip(readings) {
        let Some(reading) = reading else {
            judgement.unread.push(case.revision.original.path.clone());
            continue;
        };
        for item in reading.value.items.iter().filter(|item| !item.status.eq_ignore_ascii_case("kept")) {
            match checked(case, item) {
                Some(finding)
                    if judgement
                        .findings
                        .iter()
                        .any(|seen| (&seen.file, &seen.text) == (&finding.file, &finding.text)) => {}
                Some(finding) => judgement.findings.push(finding),
                None => judgement.discarded += 1,
            }
        }
    }
    Ok(judgement)
}

fn checked(case: &Case, item: &Item) -> Option<Finding> {
    let at = matches(&case.revision.original.text, &item.quote).into_iter().next()?;
    let is_there = |quote: &str| !matches(&case.revision.rewritten, quote).is_empty();
    let (kind, message) = match item.status.to_lowercase().as_str() {
        "missing" if !is_there(&item.quote) => (Kind::Lost, "a model reads this as missing"),
        "changed" if is_there(&item.now) && item.now != item.quote => (Kind::Changed, "a model reads this as changed"),
        _ => return None,
    };
    let mut finding = Finding::new(
        kind,
        Class::Content,
        &case.revision.original.path,
        case.revision.original.line_at(at.start),
        &item.quote,
        message.into(),
    );
    (finding.found_by, finding.counterpart) = (FoundBy::Model, (kind == Kind::Changed).then(|| item.now.clone()));
    Some(finding)
}
