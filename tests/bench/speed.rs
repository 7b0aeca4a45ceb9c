//! Times whole processes: `cargo bench`. With `MEMDREAM_TEST_CORPUS` set it adds a real folder, and with `LYCHEE` set
//! to that program, the link checker to compare with.
#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]

mod generate;

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

const PROGRAM: &str = env!("CARGO_BIN_EXE_memdream");

/// The exit code and the peak memory in MB.
#[cfg(unix)]
fn wait(child: Child) -> (i32, f64) {
    // SAFETY: `rusage` is plain data, and both pointers are valid for the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    (libc::WEXITSTATUS(status), usage.ru_maxrss as f64 / if cfg!(target_os = "macos") { 1e6 } else { 1e3 })
}

#[cfg(windows)]
fn wait(mut child: Child) -> (i32, f64) {
    (child.wait().unwrap().code().unwrap(), f64::NAN)
}

/// Prints and returns the median time of `runs` runs, in ms.
fn time(label: &str, dir: &Path, program: &str, arguments: &str, runs: usize) -> f64 {
    let run = |_| {
        ["out", "out.report"].iter().for_each(|old| drop(std::fs::remove_dir_all(dir.join(old))));
        let mut command = Command::new(program);
        command
            .args(arguments.split(' '))
            .env_clear()
            .env("HOME", dir)
            .current_dir(dir)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let start = Instant::now();
        let (code, memory) = wait(command.spawn().unwrap());
        assert!(code < 2 || program != PROGRAM, "{label} failed");
        (start.elapsed().as_secs_f64() * 1e3, memory)
    };
    let mut results: Vec<(f64, f64)> = (0..runs).map(run).collect();
    results.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (median, memory) = results[runs / 2];
    println!("{label:<44}{median:>9.1} ms{memory:>7.0} MB");
    median
}

/// Times `rewrite` at `size` and at ten times that. `make` writes the folder and returns the plan.
fn time_plans(
    dir: &Path,
    label: &str,
    unit: &str,
    size: usize,
    mut make: impl FnMut(&Path, usize) -> serde_json::Value,
) {
    let [small, large] = [size, 10 * size].map(|size| {
        let name = format!("{size}-{unit}");
        std::fs::write(dir.join("plan.json"), make(&dir.join(&name), size).to_string()).unwrap();
        time(&format!("{label}, {size} {unit}"), dir, PROGRAM, &format!("rewrite {name} --out out --plan plan.json"), 3)
    });
    println!("  ten times the input takes {:.1} times as long", large / small);
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let (dir, mut writer) = (scratch.path(), generate::Writer::new());
    if let Ok(corpus) = std::env::var("MEMDREAM_TEST_CORPUS") {
        let folder = format!("{corpus}/folders/backstop");
        let own = time("check, backstop", dir, PROGRAM, &format!("check {folder}"), 31);
        if let Ok(lychee) = std::env::var("LYCHEE") {
            let theirs = time(
                "lychee, backstop",
                dir,
                &lychee,
                &format!("--offline --include-wikilinks --base-url {folder}/ {folder}"),
                31,
            );
            println!("  check takes {:.2} of that", own / theirs);
        }
        for plans in ["plans", "plans-v2"] {
            let arguments = format!("rewrite {folder} --out out --plan {corpus}/{plans}/backstop.json");
            time(&format!("rewrite --plan, backstop, {plans}"), dir, PROGRAM, &arguments, 15);
        }
    }
    time("hook session-end", dir, PROGRAM, "hook session-end --provider offline", 15);

    std::fs::write(dir.join("merge.json"), r#"{"operations":[{"op":"merge","sources":["note_0.md","note_1.md"],"target":"note_0.md","description":"Both"}]}"#).unwrap();
    let mut measure = |notes: usize, bytes: usize, plan: &str| {
        let name = format!("{notes}x{bytes}");
        writer.folder(&dir.join(&name), notes, bytes);
        generate::retype(&dir.join(&name), &dir.join(format!("{name}.after")), notes);
        let commands =
            [format!("check {name}"), format!("rewrite {name} --out out{plan}"), format!("verify {name} {name}.after")];
        commands.map(|command| {
            time(
                &format!("{}, {notes} notes of {bytes} bytes", command.split(' ').next().unwrap()),
                dir,
                PROGRAM,
                &command,
                3,
            )
        })
    };
    for (small, large, plan) in
        [((1000, 3000), (10_000, 3000), ""), ((2, 100_000), (2, 1_000_000), " --plan merge.json")]
    {
        let (small, large) = (measure(small.0, small.1, plan), measure(large.0, large.1, plan));
        println!(
            "  ten times the input takes {:.1}, {:.1} and {:.1} times as long",
            large[0] / small[0],
            large[1] / small[1],
            large[2] / small[2]
        );
    }

    // Its own writer, so that these runs do not change the input of the next.
    let mut writer_of_reshaped = generate::Writer::new();
    time_plans(dir, "reshape and archive", "notes", 1000, |folder, notes| {
        writer_of_reshaped.folder(folder, notes, 3000);
        generate::reshaping(notes)
    });
    time_plans(dir, "relink Japanese", "lines", 4000, generate::mentions);

    writer.folder(&dir.join("usual"), 120, 3000);
    writer.transcript(&dir.join("talk.jsonl"), 1_000_000_000);
    time("1 GB of transcripts", dir, PROGRAM, "rewrite usual --print-prompt --transcripts talk.jsonl", 3);
}
