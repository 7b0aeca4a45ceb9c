//! A month of daily `auto --apply-all` runs, with notes and index lines written between them. Then every operation of
//! the history is shown, restored and put in again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use crate::support::*;

const DAYS: usize = 30;

struct Month {
    sandbox: Sandbox,
    rng: fastrand::Rng,
    /// How many facts and notes have been made up, so that each is known by its number.
    count: usize,
    /// The words that each correction wrote, by the id of its operation.
    corrections: BTreeMap<String, String>,
}

/// The number in each "Fact 7 ..." of the files that `counts` holds for, as often as it stands there.
fn facts(files: &BTreeMap<String, String>, counts: impl Fn(&str) -> bool) -> BTreeMap<usize, usize> {
    let mut found = BTreeMap::new();
    for (_, text) in files.iter().filter(|(name, _)| counts(name)) {
        let numbers = text.split("Fact ").skip(1).filter_map(|rest| rest.split(' ').next()?.parse().ok());
        numbers.for_each(|number| *found.entry(number).or_default() += 1);
    }
    found
}

fn is_live(name: &str) -> bool {
    !name.starts_with("archive/")
}

impl Month {
    fn next(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    fn fact(&mut self) -> String {
        format!("Fact {} is old.", self.next())
    }

    fn notes(&self) -> BTreeMap<String, String> {
        let mut notes = texts(&self.sandbox.path("memory"));
        notes.retain(|name, _| is_live(name) && name != "MEMORY.md");
        notes
    }

    fn new_note(&mut self) -> String {
        let link = self.rng.choice(self.notes().into_keys()).filter(|_| self.rng.bool());
        let link = link.map_or(String::new(), |other| format!("\n\n{} See [that]({other}).", self.fact()));
        let (name, body) = (format!("note{}", self.next()), format!("{}\n\n{}{link}", self.fact(), self.fact()));
        self.sandbox.write(&format!("memory/{name}.md"), note(&name, "project", &body));
        self.sandbox.append("memory/MEMORY.md", &format!("- [{name}]({name}.md) — about {name}\n"));
        name + ".md"
    }

    /// Adds a line to an old note, or to the index. Returns the note.
    fn write_a_line(&mut self) -> String {
        let (name, text) = self.rng.choice(self.notes()).unwrap();
        let fact = self.fact();
        let paragraphs: Vec<usize> = text.match_indices("\n\nFact").map(|(at, _)| at).collect();
        match (self.rng.usize(..4), self.rng.choice(paragraphs)) {
            (0, _) => self.sandbox.append("memory/MEMORY.md", &format!("- {fact}\n")),
            (1, Some(at)) => {
                self.sandbox.write(&format!("memory/{name}"), format!("{}\n\n{fact}{}", &text[..at], &text[at..]))
            }
            _ => self.sandbox.append(&format!("memory/{name}"), &format!("\n{fact}\n")),
        }
        name
    }

    /// An operation on `names[0]`, which may take the second note too, and the words that it corrects.
    fn operation(&mut self, names: &[String], evidence: &str) -> (Value, Option<String>) {
        let (name, text) = (&names[0], self.sandbox.read(&format!("memory/{}", names[0])));
        let lines: Vec<(&str, usize)> = text.lines().zip(1..).filter(|(line, _)| line.starts_with("Fact")).collect();
        let keep = |lines: &[(&str, usize)]| {
            Value::from_iter(lines.iter().map(|(_, at)| json!({"keep": format!("{name}:{at}")})))
        };
        let stale = lines.iter().find_map(|(line, _)| Some(&line[..line.find(" is old")?]));
        let new = format!("made{}.md", self.next());
        let operation = match (self.rng.usize(..7), stale) {
            (0 | 1, Some(fact)) => {
                let edit =
                    json!({"old": format!("{fact} is old"), "new": format!("{fact} is fresh"), "evidence": [evidence]});
                return (json!({"op": "fix", "note": name, "edits": [edit]}), Some(format!("{fact} is fresh")));
            }
            (2, _) if lines.len() > 1 => {
                let (first, rest) = lines.split_at(lines.len() / 2);
                let part =
                    |target: &str, lines| json!({"target": target, "description": "A part", "body": keep(lines)});
                json!({"op": "reshape", "sources": [name], "notes": [part(name, first), part(&new, rest)]})
            }
            (3, _) => json!({"op": "archive", "note": name}),
            (4, _) => {
                let note = if self.rng.bool() { name } else { &new };
                let text = format!("A lesson, {}.", "again ".repeat(self.count % 40).trim_end());
                json!({"op": "add", "note": note, "description": "A lesson", "body": [{"text": text}], "evidence": [evidence]})
            }
            _ => json!({"op": "merge", "sources": names, "target": if self.rng.bool() { name } else { &new }}),
        };
        (operation, None)
    }

    /// Returns the id and the kind of each operation that was installed.
    fn day(&mut self, reply: &Mutex<Value>) -> Vec<(String, String)> {
        let newest = self.new_note();
        let mut touched: Vec<String> = BTreeSet::from_iter((0..4).map(|_| self.write_a_line())).into_iter().collect();
        touched.retain(|name| *name != newest);
        self.rng.shuffle(&mut touched);
        let planned: Vec<_> =
            touched.chunks_exact(2).map(|names| self.operation(names, &format!("{newest}:7"))).collect();
        *reply.lock().unwrap() =
            json!({"version": 3, "operations": Vec::from_iter(planned.iter().map(|(operation, _)| operation))});
        let ran = self.sandbox.json("auto memory --apply-all --no-cache");
        let operations = ran["result"]["operations"].as_array().unwrap().iter().filter(|_| !ran["change"].is_null());
        let mut installed = Vec::new();
        for operation in
            operations.filter(|operation| ["safe", "review"].contains(&operation["status"].as_str().unwrap()))
        {
            let id = format!("{}.{}", ran["change"]["id"], operation["id"]);
            let words =
                planned.get(operation["id"].as_u64().unwrap() as usize - 1).and_then(|(_, words)| words.clone());
            self.corrections.extend(words.map(|words| (id.clone(), words)));
            installed.push((id, operation["op"].as_str().unwrap().to_owned()));
        }
        installed
    }

    /// Restores `id` and undoes that. False if a later change has archived all that it wrote.
    fn restore(&self, id: &str) -> bool {
        let (sandbox, memory) = (&self.sandbox, self.sandbox.path("memory"));
        let before = texts(&memory);
        assert!(sandbox.run(&format!("show {id} memory")).ok().out.contains(id));
        let restore = |what: &str| sandbox.run(&format!("restore {what} memory --yes"));
        let (mut ran, mut changes) = (restore(id), 1);
        // Text cannot return to a note that has been archived since. The refusal says what to do then.
        while let Some((_, advice)) = ran.err.split_once("Bring the note back first: memdream restore ") {
            restore(advice.split(' ').next().unwrap()).ok();
            (ran, changes) = (restore(id), changes + 1);
        }
        let stands = |words: &String| self.notes().values().any(|text| text.contains(words));
        let is_archived =
            self.corrections.get(id).is_some_and(|words| !stands(words)) && ran.err.contains("no longer has");
        if is_archived || ran.err.contains("is left to take back") {
            (1..changes).for_each(|_| drop(sandbox.run("undo memory").ok()));
            assert_eq!(texts(&memory), before);
            return false;
        }
        assert_eq!(ran.code, 0, "{id}: {}", ran.err);
        let after = texts(&memory);
        let (live, anywhere) = (facts(&after, is_live), facts(&after, |_| true));
        for fact in facts(&before, is_live).keys() {
            assert!(live.contains_key(fact), "{id} took fact {fact} out of the live notes");
        }
        for fact in facts(&before, |_| true).keys() {
            assert!(anywhere.contains_key(fact), "{id} lost fact {fact}");
        }
        if let Some(words) = self.corrections.get(id) {
            assert!(changes > 1 || !stands(words), "{id} left `{words}`");
        }
        let findings = sandbox.run("check memory --format json").json()["findings"].take();
        assert!(findings.as_array().unwrap().iter().all(|finding| finding["severity"] != "error"), "{id}: {findings}");
        assert!(
            !findings.to_string().contains("dangling") && !findings.to_string().contains("unreachable"),
            "{id}: {findings}"
        );
        (0..changes).for_each(|_| drop(sandbox.run("undo memory").ok()));
        assert_eq!(texts(&memory), before, "{id}");
        true
    }
}

fn live_a_month(seed: u64) -> Vec<String> {
    let reply = Arc::new(Mutex::new(Value::Null));
    let served = reply.clone();
    let server = Server::new(move |request| Response::message(request, served.lock().unwrap().to_string()));
    let sandbox = Sandbox::new(&[("MEMORY.md", "# Memory\n\n")]).with_server(&server);
    sandbox.config("[auto]\nhours_between_paid_runs = 0\nchanged_notes = 1\nmonthly_cap = 1000");
    let mut month = Month { sandbox, rng: fastrand::Rng::with_seed(seed), count: 0, corrections: BTreeMap::new() };
    (0..6).for_each(|_| drop(month.new_note()));
    let installed: Vec<(String, String)> = (0..DAYS).flat_map(|_| month.day(&reply)).collect();
    month.write_a_line();

    let restore = |(id, _): &(String, String)| {
        println!("seed {seed}: {id}");
        month.restore(id)
    };
    installed.into_iter().filter(restore).map(|(_, kind)| kind).collect()
}

#[test]
fn any_operation_of_a_month_of_unattended_runs_is_shown_and_restored_without_losing_a_later_line() {
    let restored = for_seeds(2, live_a_month);
    assert!("fix merge reshape archive add".split(' ').all(|kind| restored.contains(kind)), "only {restored:?}");
}
