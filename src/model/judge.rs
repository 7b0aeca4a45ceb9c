//! `verify --judge`: a model reads the reworded sentences for what code cannot see. Code checks every quote.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::Model;
use super::request::Request;
use super::schema::{list, object, one_of, text};
use crate::facts::normal;
use crate::outbound::{Outbound, Sendable};
use crate::text::{matches, squash, tokens};
use crate::verify::{Class, Finding, FoundBy, Kind};

/// A longer list is read with less care.
const PAIRS_A_REQUEST: usize = 40;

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

/// A reworded sentence, as it may be sent.
#[derive(Clone)]
struct Pair {
    /// Its place among the findings.
    at: usize,
    line: usize,
    was: Sendable,
    now: Sendable,
}

/// Pairs from one file.
pub struct Case {
    pub file: String,
    pairs: Vec<Pair>,
    pub request: Request,
}

#[derive(Default)]
pub struct Judgement {
    /// Each with the place of the wording finding that it decides.
    pub findings: Vec<(usize, Finding)>,
    /// How many pairs it answered for.
    pub pairs: usize,
    /// Findings whose quotes are not in the pairs.
    pub discarded: usize,
    /// Notes for which the model gave no usable reply.
    pub unread: Vec<String>,
}

/// A folder, and those of its files that have been masked so far.
struct Source<'a> {
    folder: Outbound<'a>,
    files: BTreeMap<&'a str, String>,
}

impl<'a> Source<'a> {
    /// A sentence goes only if it stands in what may be sent of its file. So neither the hook of an excluded note goes,
    /// nor a piece of a secret that is longer than a sentence.
    fn sendable(&mut self, path: &'a str, sentence: &str) -> Option<Sendable> {
        let masked = self.folder.drawn_from(path, sentence)?;
        let file = self.files.entry(path).or_insert_with(|| normal(&self.folder.file(path).unwrap_or_default()).into());
        (!matches(file, &masked).is_empty()).then_some(masked)
    }
}

pub fn cases(before: &Outbound, after: &Outbound, findings: &[Finding]) -> Vec<Case> {
    let [mut old, mut new] = [*before, *after].map(|folder| Source { folder, files: BTreeMap::new() });
    let mut by_file: BTreeMap<&str, Vec<Pair>> = BTreeMap::new();
    for (at, finding) in findings.iter().enumerate().filter(|(_, finding)| finding.kind == Kind::Reworded) {
        let Some((path, now)) = finding.counterpart_file.as_ref().zip(finding.counterpart.as_ref()) else { continue };
        if let Some((was, now)) = old.sendable(&finding.file, &finding.text).zip(new.sendable(path, now)) {
            by_file.entry(&finding.file).or_default().push(Pair { at, line: finding.line, was, now });
        }
    }
    let mut cases = Vec::new();
    for (file, mut pairs) in by_file {
        pairs.sort_by_key(|pair| pair.line);
        let case = |pairs: &[Pair]| Case { file: file.to_owned(), pairs: pairs.to_vec(), request: request(pairs) };
        cases.extend(pairs.chunks(PAIRS_A_REQUEST).map(case));
    }
    cases
}

fn request(pairs: &[Pair]) -> Request {
    let status = one_of(&["missing", "changed"]);
    let schema = object([("items", list(object([("quote", text()), ("status", status), ("now", text())])))]);
    let mark = Sendable::boundary(&pairs.iter().flat_map(|pair| [&*pair.was, &*pair.now]).collect::<Vec<_>>());
    let mut list = Sendable::default();
    for Pair { was, now, .. } in pairs {
        let values = [("mark", &mark), ("was", was), ("now", now)];
        list.push(&Sendable::fill("{mark} WAS\n{was}\n{mark} NOW\n{now}\n", &values));
    }
    let user = Sendable::fill("The boundary mark is {mark}\n{list}{mark} end\n", &[("mark", &mark), ("list", &list)]);
    Request::new(Sendable::fixed(include_str!("prompts/judge.md")), user, schema, 200 + tokens(&list) / 4)
}

pub async fn judge(model: &Model, cases: &[Case]) -> Result<Judgement> {
    let readings = model.each(cases, async |case| model.ask_or_skip::<Reading>(&case.request).await).await?;
    let mut judgement = Judgement::default();
    for (case, reading) in cases.iter().zip(readings) {
        let Some(reading) = reading else {
            judgement.unread.push(case.file.clone());
            continue;
        };
        judgement.pairs += case.pairs.len();
        for item in reading.value.items.iter().filter(|item| !item.status.eq_ignore_ascii_case("kept")) {
            let is_open = |pair: &&Pair| judgement.findings.iter().all(|(at, _)| *at != pair.at);
            let fitting: Vec<(&Pair, Kind)> =
                case.pairs.iter().filter_map(|pair| Some((pair, checked(case, pair, item)?))).collect();
            judgement.discarded += usize::from(fitting.is_empty());
            if let Some((pair, kind)) = fitting.into_iter().find(|(pair, _)| is_open(pair)) {
                judgement.findings.push((pair.at, finding(case, pair, kind, item)));
            }
        }
    }
    judgement.unread.dedup();
    Ok(judgement)
}

/// What `item` says of `pair`, if its quotes are from there.
fn checked(case: &Case, pair: &Pair, item: &Item) -> Option<Kind> {
    let holds = |text: &str, quote: &str| !matches(text, quote).is_empty();
    match item.status.to_lowercase().as_str() {
        _ if !holds(&pair.was, &item.quote) => None,
        "missing" if !case.pairs.iter().any(|any| holds(&any.now, &item.quote)) => Some(Kind::Lost),
        "changed" if holds(&pair.now, &item.now) && item.now != item.quote => Some(Kind::Changed),
        _ => None,
    }
}

fn finding(case: &Case, pair: &Pair, kind: Kind, item: &Item) -> Finding {
    let message = match kind {
        Kind::Changed => format!("a model reads “{}” as changed to “{}”", squash(&item.quote), squash(&item.now)),
        _ => format!("a model reads “{}” as missing", squash(&item.quote)),
    };
    let mut finding = Finding::new(kind, Class::Content, &case.file, pair.line, &pair.was, message);
    (finding.found_by, finding.counterpart) = (FoundBy::Model, Some(pair.now.to_string()));
    finding
}
