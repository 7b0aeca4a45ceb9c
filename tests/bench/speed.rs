//! Times whole processes, and prints Markdown tables: `cargo bench --profile release`.
//!
//! With `MEMDREAM_TEST_CORPUS` set it adds a real folder, and with `LYCHEE` set to that program, the link checker to
//! compare with. `MEMDREAM` names another build to time.
#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]

mod generate;

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use generate::Writer;
use serde_json::{Value, json};

/// A folder's life, in order: each command works on what those before it left. `auto` gets a folder with no history.
const COMMANDS: [(&str, &str); 17] = [
    ("`check`", "check"),
    ("`verify`, with a third merged", "verify memory retyped"),
    ("`rewrite --print-prompt`", "rewrite --print-prompt"),
    ("`rewrite`, offline", "rewrite --out out"),
    ("`discard`", "discard out"),
    ("`rewrite --plan`, a quarter reshaped or archived", "rewrite --out out --plan plan.json"),
    ("`review --reject 2`", "review out --reject 2"),
    ("`status`", "status"),
    ("`hook session-start`", "hook session-start"),
    ("`apply`", "apply out --yes"),
    ("`log`", "log"),
    ("`show`", "show"),
    ("`find`", "find deploy"),
    ("`restore 1.1`", "restore 1.1 --yes"),
    ("`undo`", "undo"),
    ("`auto --apply-all`, offline", "auto retyped --apply-all"),
    ("`auto`, skipped", "auto retyped --apply-all"),
];

#[derive(Clone, Copy)]
struct Cost {
    ms: f64,
    cpu_ms: f64,
    mb: f64,
}

/// The exit code, the CPU time in ms and the peak memory in MB.
#[cfg(unix)]
fn wait(child: Child) -> (i32, f64, f64) {
    // SAFETY: `rusage` is plain data, and both pointers are valid for the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    let ms = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    let code = if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 128 };
    let mb = usage.ru_maxrss as f64 / if cfg!(target_os = "macos") { 1e6 } else { 1e3 };
    (code, ms(usage.ru_utime) + ms(usage.ru_stime), mb)
}

#[cfg(windows)]
fn wait(mut child: Child) -> (i32, f64, f64) {
    (child.wait().unwrap().code().unwrap(), f64::NAN, f64::NAN)
}

/// Runs `program` with `home` as its home and working folder.
fn run(home: &Path, program: &str, arguments: &str) -> (i32, Cost) {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).env_clear().env("HOME", home).current_dir(home);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(fs::File::create(home.join("stderr")).unwrap());
    let start = Instant::now();
    let (code, cpu_ms, mb) = wait(command.spawn().unwrap());
    (code, Cost { ms: start.elapsed().as_secs_f64() * 1e3, cpu_ms, mb })
}

fn memdream(home: &Path, arguments: &str) -> Cost {
    let (code, cost) = run(home, &env::var("MEMDREAM").unwrap_or(env!("CARGO_BIN_EXE_memdream").into()), arguments);
    assert!(code < 2, "memdream {arguments}: {}", fs::read_to_string(home.join("stderr")).unwrap());
    cost
}

fn median(costs: impl Iterator<Item = Cost>) -> Cost {
    let mut costs: Vec<Cost> = costs.collect();
    costs.sort_by(|a, b| a.ms.total_cmp(&b.ms));
    costs[costs.len() / 2]
}

/// The median of `runs` runs, none of which finds the copy of the one before.
fn repeat(home: &Path, arguments: &str, runs: usize) -> Cost {
    median((0..runs).map(|_| {
        ["out", "out.report"].iter().for_each(|old| drop(fs::remove_dir_all(home.join(old))));
        memdream(home, arguments)
    }))
}

fn time(ms: f64) -> String {
    if ms < 999.5 { format!("{ms:.0} ms") } else { format!("{:.1} s", ms / 1e3) }
}

/// The cost of each of the [`COMMANDS`] on a new folder, which is the memory of the project that they are run in.
fn life(notes: usize) -> [Cost; COMMANDS.len()] {
    let scratch = tempfile::tempdir().unwrap();
    let (home, memory) = (scratch.path(), scratch.path().join("memory"));
    Writer::new().folder(&memory, notes, 3000);
    generate::retype(&memory, &home.join("retyped"), notes);
    fs::write(home.join("plan.json"), generate::reshaping(notes).to_string()).unwrap();
    fs::create_dir(home.join(".claude")).unwrap();
    fs::write(home.join(".claude/settings.json"), json!({"autoMemoryDirectory": memory}).to_string()).unwrap();
    COMMANDS.map(|(_, arguments)| memdream(home, arguments))
}

fn every_command() {
    let lives = [(150, 7), (1500, 3), (15_000, 1)].map(|(notes, runs)| Vec::from_iter((0..runs).map(|_| life(notes))));
    println!("| Command | 150 notes | 1,500 | 15,000 | CPU at 15,000 | Memory at 15,000 |\n|---|---|---|---|---|---|");
    for (at, (label, _)) in COMMANDS.iter().enumerate() {
        let [small, medium, large] = lives.each_ref().map(|runs| median(runs.iter().map(|costs| costs[at])));
        let times = [small.ms, medium.ms, large.ms, large.cpu_ms].map(time).join(" | ");
        println!("| {label} | {times} | {:.0} MB |", large.mb);
    }
}

fn row(label: &str, cost: Cost, comparison: &str) {
    println!("| {label} | {} | {} | {:.0} MB | {comparison} |", time(cost.ms), time(cost.cpu_ms), cost.mb);
}

fn real_folder(home: &Path, corpus: &str) {
    let folder = format!("{corpus}/folders/backstop");
    let check = repeat(home, &format!("check {folder}"), 31);
    row("`check`, backstop", check, "");
    let against_check =
        |cost: Cost, target: &str| format!("{:.1} times `check` (target: {target})", cost.ms / check.ms);
    if let Ok(lychee) = env::var("LYCHEE") {
        let arguments = format!("--offline --include-wikilinks --base-url {folder}/ {folder}");
        let cost = median((0..31).map(|_| run(home, &lychee, &arguments).1));
        row("lychee, backstop", cost, &against_check(cost, "over 1"));
    }
    for (version, plans) in [(1, "plans"), (2, "plans-v2")] {
        let cost = repeat(home, &format!("rewrite {folder} --out out --plan {corpus}/{plans}/backstop.json"), 15);
        row(&format!("`rewrite --plan`, backstop, version {version} plan"), cost, &against_check(cost, "7"));
    }
}

/// Times a command at `size` and at a tenth of that. `make` writes the folder `memory` in a home, and returns a plan.
fn growth(label: &str, arguments: &str, size: usize, make: impl Fn(&Path, usize) -> Value) {
    let [small, large] = [size / 10, size].map(|size| {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("plan.json"), make(&home.path().join("memory"), size).to_string()).unwrap();
        repeat(home.path(), arguments, 3)
    });
    row(label, large, &format!("{:.1} times a tenth of the input (target: 13)", large.ms / small.ms));
}

fn two_long_notes(memory: &Path, bytes: usize) -> Value {
    Writer::new().folder(memory, 2, bytes);
    generate::retype(memory, &memory.with_file_name("retyped"), 2);
    json!({"operations": [{"op": "merge", "sources": ["note_0.md", "note_1.md"], "target": "note_0.md", "description": "Both"}]})
}

fn main() {
    every_command();

    println!("\n| Work | Time | CPU | Memory | Compared |\n|---|---|---|---|---|");
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path();
    if let Ok(corpus) = env::var("MEMDREAM_TEST_CORPUS") {
        real_folder(home, &corpus);
    }
    let rewrite = "rewrite memory --out out --plan plan.json";
    growth("`check`, two notes of 1 MB", "check memory", 1_000_000, two_long_notes);
    growth("Merging them", rewrite, 1_000_000, two_long_notes);
    growth("`verify` of such a merge", "verify memory retyped", 1_000_000, two_long_notes);
    growth("A reshape that keeps many blocks of one 1.1 MB note", rewrite, 1_100_000, generate::many_blocks);
    growth("Relinking 40,000 mentions in Japanese text", rewrite, 40_000, generate::mentions);

    let mut writer = Writer::new();
    writer.folder(&home.join("usual"), 120, 3000);
    writer.transcript(&home.join("talk.jsonl"), 1_000_000_000);
    let transcripts = repeat(home, "rewrite usual --print-prompt --transcripts talk.jsonl", 3);
    row("1 GB of transcripts", transcripts, "(target: 5 s and 100 MB)");
    row("The `SessionEnd` hook", repeat(home, "hook session-end --provider offline", 15), "(target: 100 ms)");
}
