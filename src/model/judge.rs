//! `verify --judge`: a model reads each changed note for what code cannot see. Code checks every quote.

use anyhow::Result;
use serde::Deserialize;

use super::schema::{list, object, one_of, text};
use super::{Model, Request, prompt};
use crate::memory::{Memory, Note};
use crate::secrets::Secrets;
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

/// One changed note and what it became, masked.
pub struct Case {
    original: Note,
    rewritten: String,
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

pub fn cases(
    before: &Memory,
    after: &Memory,
    homes: &Homes,
    secrets: &Secrets,
    is_excluded: impl Fn(&str) -> bool,
) -> Vec<Case> {
    let status = one_of(&["kept", "missing", "changed"]);
    let schema = object([("items", list(object([("quote", text()), ("status", status), ("now", text())])))]);
    let case = |(path, homes): (&String, &Vec<String>)| {
        let old = before.find(path).filter(|old| before.notes.contains_key(&old.path) && !is_excluded(path))?;
        let homes: Vec<_> = homes
            .iter()
            .filter(|home| !is_excluded(home))
            .filter_map(|home| after.notes.get(&after.find(home)?.path))
            .take(3)
            .collect();
        let words = |memory: &Memory, note: &Note| crate::text::squash(&memory.prose(&note.path, note.body()));
        if homes.is_empty() || homes.iter().any(|home| words(after, home).contains(&words(before, old))) {
            return None;
        }
        let original = old.with_text(secrets.mask(&old.text));
        let rewritten: String = homes.iter().map(|home| secrets.mask(home.body()) + "\n").collect();
        let mark = prompt::boundary(&[&original.text, &rewritten]);
        let user = format!(
            "The boundary mark is {mark}\n{mark} ORIGINAL\n{}\n{mark} REWRITTEN\n{rewritten}{mark} end\n",
            original.body()
        );
        let request = Request::new(
            include_str!("prompts/judge.md").into(),
            user,
            schema.clone(),
            200 + tokens(original.body()) / 2,
        );
        Some(Case { original, rewritten, request })
    };
    homes.iter().filter_map(case).collect()
}

pub async fn judge(model: &Model, cases: &[Case]) -> Result<Judgement> {
    let readings = model.each(cases, async |case| model.ask_or_skip::<Reading>(&case.request).await).await?;
    let mut judgement = Judgement::default();
    for (case, reading) in cases.iter().zip(readings) {
        let Some(reading) = reading else {
            judgement.unread.push(case.original.path.clone());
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
    let at = matches(&case.original.text, &item.quote).into_iter().next()?;
    let is_there = |quote: &str| !matches(&case.rewritten, quote).is_empty();
    let (kind, message) = match item.status.to_lowercase().as_str() {
        "missing" if !is_there(&item.quote) => (Kind::Lost, "a model reads this as missing"),
        "changed" if is_there(&item.now) && item.now != item.quote => (Kind::Changed, "a model reads this as changed"),
        _ => return None,
    };
    let mut finding = Finding::new(
        kind,
        Class::Content,
        &case.original.path,
        case.original.line_at(at.start),
        &item.quote,
        message.into(),
    );
    (finding.found_by, finding.counterpart) = (FoundBy::Model, (kind == Kind::Changed).then(|| item.now.clone()));
    Some(finding)
}
