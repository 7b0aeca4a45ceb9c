//! Random folders with random, careless plans. `FUZZ_SCALE` multiplies the cases, and `FUZZ_SEED` picks others.
//! `FUZZ_ONLY` runs just the cases with these seeds, as a failure lists them.

use fastrand::Rng;

use crate::support::*;

const WORDS: [&str; 14] = [
    "deploy",
    "staging",
    "cache",
    "never",
    "queue",
    "restart",
    "배포는",
    "순서",
    "billing",
    "worker",
    "token",
    "index",
    "flaky",
    "设置",
];

struct Maker {
    rng: Rng,
    paths: Vec<String>,
}

impl Maker {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn several<T>(&mut self, most: usize, make: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.usize(0..=most)).map(|_| make(self)).collect()
    }

    fn path(&mut self) -> String {
        if self.rng.u8(..25) == 0 {
            self.pick(&["ghost.md", "MEMORY.md", "../up.md"]).into()
        } else {
            self.pick(&self.paths.clone())
        }
    }

    fn words(&mut self) -> String {
        let fact = match self.rng.u8(..9) {
            0 => format!("port {}", self.rng.u32(1000..9999)),
            1 => format!("commit a1{:06x}", self.rng.u32(..0xffffff)),
            2 => format!("`--{}-mode`", self.pick(&WORDS[..6])),
            3 => format!("on 2026-0{}-1{}", self.rng.u8(1..10), self.rng.u8(..10)),
            _ => String::new(),
        };
        format!("{} {} {fact}", self.pick(&WORDS), self.several(5, |maker| maker.pick(&WORDS)).join(" "))
            .trim()
            .to_owned()
    }

    fn link(&mut self, from: &str) -> String {
        let to = self.pick(&self.paths.clone());
        let stem = to.rsplit('/').next().unwrap().trim_end_matches(".md");
        let relative = if from.contains('/') { format!("../{to}") } else { to.clone() };
        self.pick(&[
            format!("[[{stem}]]"),
            format!("[[{stem}|label]]"),
            format!("[label]({relative})"),
            format!("`{relative}`"),
            "[[unwritten]]".into(),
            format!("https://example.com/memory/{to}"),
            format!("`vendor/{to}`"),
        ])
    }

    fn note(&mut self, path: &str) -> String {
        let block = |maker: &mut Self| match maker.rng.u8(..7) {
            0 => format!("## {}", maker.words()),
            1 => format!("- {}\n- {}", maker.words(), maker.words()),
            2 => format!("```\n{}\n\n{}\n```", maker.words(), maker.words()),
            3 | 4 => format!("{}, see {}.", maker.words(), maker.link(path)),
            _ => format!("{}\n{}.", maker.words(), maker.words()),
        };
        let body = [vec![block(self)], self.several(4, block)].concat().join("\n\n");
        let (name, kind, description) =
            (path.replace(['/', '.'], "-"), self.pick(&["project", "project", "reference", "feedback"]), self.words());
        let text = match self.rng.u8(..4) {
            0 => format!("{body}\n"),
            1 => format!(
                "---\nname: {name}\ndescription: {description}\nmetadata: \n  type: {kind}\n  owner: {}\n---\n{body}",
                self.words()
            ),
            _ => format!("---\nname: {name}\ndescription: {description}\ntype: {kind}\n---\n\n{body}\n"),
        };
        if self.rng.u8(..8) == 0 { text.replace('\n', "\r\n") } else { text }
    }

    fn index_line(&mut self) -> String {
        let (path, hook) = (self.path().replace("../", ""), self.words());
        match self.rng.u8(..10) {
            0 => format!("\n## {hook}\n"),
            1 => format!("- {hook}\n"),
            2 => format!("* `{path}`: {hook}\n"),
            3 => format!("- [T]({path}) - {hook}, {}\n  {}\n", self.link(""), self.words()),
            4 => format!("- [T]({path}) — {hook}\n  - {}\n  - {}, see {}\n", self.words(), self.words(), self.link("")),
            _ => format!("- [{}]({path}) — {hook}\n", self.words()),
        }
    }

    fn span(&mut self, path: &str) -> String {
        let first = self.rng.usize(1..9);
        self.pick(&[path.into(), path.into(), format!("{path}:{first}"), format!("{path}:{first}-{}", first + 2)])
    }

    fn evidence(&mut self) -> Vec<String> {
        self.several(2, |maker| {
            let path = maker.path();
            maker.span(&path)
        })
    }

    fn conflict(&mut self) -> Value {
        let sides = [self.path(), self.path()].map(|path| self.span(&path));
        json!({"spans": sides, "question": self.words()})
    }

    /// Flags for `review` that answer some of the report's conflicts.
    fn answers(&mut self, report: &Value) -> String {
        let answer = |conflict: &Value| {
            let sides: &[&str] =
                if conflict["can_be_settled"] == true { &["first", "second", "both"] } else { &["both"] };
            self.rng.bool().then(|| format!(" --answer {}={}", conflict["id"], self.pick(sides)))
        };
        report["conflicts"].as_array().unwrap().iter().filter_map(answer).collect()
    }

    fn edits(&mut self, most: usize, sandbox: &Sandbox, path: &str) -> Vec<Value> {
        let text = std::fs::read_to_string(sandbox.path("memory").join(path)).unwrap_or("x".into());
        self.several(most, |maker| {
            let old: String = maker
                .pick(&text.split('\n').collect::<Vec<_>>())
                .chars()
                .skip(maker.rng.usize(..6))
                .take(maker.rng.usize(8..60))
                .collect();
            let new = [maker.words(), String::new(), maker.pick(&WORDS).into()];
            json!({"old": old, "new": maker.pick(&new), "evidence": maker.evidence()})
        })
    }

    fn operation(&mut self, sandbox: &Sandbox) -> Value {
        let whys = ["duplicate", "reworded", "superseded"];
        let sources = [vec![self.path(), self.path()], self.several(1, Self::path)].concat();
        let own_span = |maker: &mut Self| {
            let source = maker.pick(&sources);
            maker.span(&source)
        };
        let description = if self.rng.bool() { self.words() } else { String::new() };
        let body = |maker: &mut Self| {
            maker.several(3, |maker| match maker.rng.u8(..9) {
                0 => json!({"text": format!("{} {}", maker.pick(&WORDS), maker.link(""))}),
                1 => json!({"text": maker.words()}),
                2 => {
                    json!({"keep": own_span(maker), "from": maker.pick(&WORDS), "to": maker.pick(&["", ".", "cache"])})
                }
                _ => json!({"keep": own_span(maker)}),
            })
        };
        let drops = self.several(
            2,
            |maker| json!({"span": own_span(maker), "why": maker.pick(&whys), "evidence": maker.evidence()}),
        );
        let mut targets = [sources[0].as_str(), &sources[1], "new.md", "sub/deep/new_too.md"];
        self.rng.shuffle(&mut targets);
        let most_edits = self.rng.usize(..2);
        let edits = self.edits(most_edits, sandbox, &sources[0]);
        match self.rng.u8(..9) {
            0 => json!({"op": "delete", "note": sources[0], "why": self.pick(&whys), "evidence": self.evidence()}),
            1 => {
                json!({"op": "fix", "note": sources[0], "description": description, "edits": self.edits(2, sandbox, &sources[0])})
            }
            2 => json!({"op": "archive", "note": sources[0]}),
            3..6 => {
                let count = self.rng.usize(1..3);
                let note = |target: &&str| {
                    let body = [vec![json!({"keep": own_span(self)})], body(self)].concat();
                    json!({"target": target, "description": description, "body": body})
                };
                let notes: Vec<Value> = targets[..count].iter().map(note).collect();
                json!({"op": "reshape", "sources": sources, "notes": notes, "drops": drops, "edits": edits})
            }
            _ => {
                json!({"op": "merge", "sources": sources, "target": targets[0], "description": description, "body": body(self), "drops": drops, "edits": edits})
            }
        }
    }
}

/// `apply` makes the live folder the copy, and `undo` brings back every byte, mode and time.
fn apply_and_undo(sandbox: &Sandbox) {
    let original = tree(&sandbox.path("memory"));
    let applied = sandbox.run("apply out --yes --format json").ok().json();
    assert_eq!(texts(&sandbox.path("memory")), texts(&sandbox.path("out")));
    if !applied["change"].is_null() {
        sandbox.run("undo memory").ok();
    }
    assert!(tree(&sandbox.path("memory")) == original, "undo did not restore the folder");
}

/// As with `auto --apply`, which installs the safe pass and plans on the result.
fn settles_after_a_safe_pass(sandbox: &Sandbox, limit: &str) {
    for (from, to, flags) in [("memory", "safe", "--safe-only"), ("safe", "full", "")] {
        let report = sandbox.json(&format!("rewrite {from} --out {to} {flags} {limit}"));
        assert_eq!(report["verify"]["findings"], json!([]), "{to}");
        let again = sandbox.json(&format!("rewrite {to} --out {to}-again {flags} {limit}"));
        let index = |folder: &str| sandbox.read(&format!("{folder}/MEMORY.md"));
        assert_eq!(again["changed"], false, "{to}:\n{}\nbecame\n{}", index(to), index(&format!("{to}-again")));
    }
}

/// Takes one folder and plan through every command. Returns the statuses, answers and applied operations that came up.
fn run_case(seed: u64) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let paths = (0..rng.usize(3..12))
        .map(|at| format!("{}note_{}.md", if at % 4 == 3 { "sub/" } else { "" }, (b'a' + at as u8) as char))
        .collect();
    let (mut maker, sandbox) = (Maker { rng, paths }, Sandbox::new::<&str>(&[]));
    maker.paths.clone().iter().for_each(|path| sandbox.write(&format!("memory/{path}"), maker.note(path)));
    sandbox.write("memory/MEMORY.md", maker.several(14, Maker::index_line).concat());
    let index = maker.several(10, |maker| json!({"section": maker.pick(&["", "One", "Two"]), "note": maker.path(), "title": maker.words(), "hook": maker.words()}));
    let operations = maker.several(5, |maker| maker.operation(&sandbox));
    let flags = maker.pick(&["", "", "", "--safe-only", "--limit-lines 8", "--limit-size 700", "--pin note_a.md"]);
    let plan = json!({"operations": operations, "index": index, "conflicts": maker.several(3, Maker::conflict)});
    for path in maker.paths.clone() {
        set_mode(&sandbox.path("memory").join(path), maker.pick(&[0o644, 0o600, 0o664]));
    }

    sandbox.age();

    let mut report = sandbox.apply_plan(plan, &format!("--allow-large-loss {flags}"));
    if flags == "--safe-only" {
        sandbox.run("verify memory out").ok();
    }
    if flags.is_empty() {
        let health = sandbox.run("check out --format json").json();
        let errors = health["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
        errors.for_each(|error| assert!(!error["fix"].to_string().contains("rewrite"), "{error}"));
    }
    let answers = maker.answers(&report);
    if !answers.is_empty() {
        report = promises::review(&sandbox, &answers);
    }
    apply_and_undo(&sandbox);
    if flags.starts_with("--limit") {
        settles_after_a_safe_pass(&sandbox, flags);
    }
    let answers = report["conflicts"].as_array().unwrap().iter().filter_map(|conflict| conflict["answer"].as_str());
    let operations = report["operations"].as_array().unwrap().iter();
    let reviewed =
        operations.filter(|operation| operation["status"] == "review").filter_map(|done| done["op"].as_str());
    statuses(&report).into_iter().chain(answers).chain(reviewed).map(str::to_owned).collect()
}

#[test]
fn the_promises_hold_for_random_folders_and_careless_plans() {
    let seen = for_seeds(120, run_case);
    let wanted = "review withheld refused first second both merge reshape archive fix";
    assert!(wanted.split(' ').all(|wanted| seen.contains(wanted)), "the plans reached only {seen:?}");
}
