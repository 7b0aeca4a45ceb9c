pub mod promises;
pub mod server;
#[cfg(unix)]
pub mod terminal;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::SystemTime;

pub use serde_json::{Value, json};
pub use server::{Response, Server};
use sha2::{Digest, Sha256};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_memdream");

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

/// A note whose body starts on line 7.
pub fn note(name: &str, kind: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}\ntype: {kind}\n---\n\n{body}\n")
}

/// Windows has no modes: a file is read-only or not.
pub fn mode(metadata: &fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions());
    #[cfg(windows)]
    return if metadata.permissions().readonly() { 0o444 } else { 0o666 };
}

pub fn set_mode(path: &Path, mode: u32) {
    let mut permissions = fs::metadata(path).unwrap().permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(windows)]
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions).unwrap();
}

/// `text` with `/` wherever the system would put its own separator.
pub fn slashed(text: impl AsRef<std::ffi::OsStr>) -> String {
    text.as_ref().to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub type Tree = BTreeMap<String, (Vec<u8>, u32, SystemTime)>;

pub fn tree(root: &Path) -> Tree {
    let files = walkdir::WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let file = |path: &Path| {
        let metadata = fs::metadata(path).unwrap();
        let name = slashed(path.strip_prefix(root).unwrap());
        (name, (fs::read(path).unwrap(), mode(&metadata), metadata.modified().unwrap()))
    };
    files.map(|entry| file(entry.path())).collect()
}

pub fn texts(root: &Path) -> BTreeMap<String, String> {
    tree(root).into_iter().map(|(name, (bytes, ..))| (name, String::from_utf8_lossy(&bytes).into_owned())).collect()
}

pub fn all_text(root: &Path) -> String {
    texts(root).into_values().collect()
}

pub fn statuses(report: &Value) -> Vec<&str> {
    let operations = report["operations"].as_array().unwrap().iter().filter(|operation| operation["op"] != "index");
    operations.map(|operation| operation["status"].as_str().unwrap()).collect()
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!err.contains("panicked"), "{err}");
        Self { code: output.status.code().unwrap_or(-1), out, err }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn fails(self, message: &str) -> Self {
        assert!(
            self.code == 2 && self.err.contains(message),
            "exit {}, wanted `{message}`:\n{}{}",
            self.code,
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let json: Value = serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}{}", self.out, self.err));
        assert_eq!(json["version"], 1);
        json
    }
}

/// A working folder with `home/` and `memory/` in it.
pub struct Sandbox {
    pub root: PathBuf,
    pub environment: BTreeMap<String, String>,
    _guard: tempfile::TempDir,
}

impl Sandbox {
    pub fn new<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(guard.path()).unwrap();
        ["home", "memory"].iter().for_each(|name| fs::create_dir(root.join(name)).unwrap());
        let home = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
        let own =
            [(home, "home"), ("PATH", "bin")].map(|(name, dir)| (name.into(), root.join(dir).display().to_string()));
        // Without these, a program on Windows has no sockets and no place for temporary files.
        let needed = ["SYSTEMROOT", "TEMP"].into_iter().filter(|_| cfg!(windows));
        let environment = needed.map(|name| (name.into(), std::env::var(name).unwrap())).chain(own).collect();
        let sandbox = Self { root, environment, _guard: guard };
        files.iter().for_each(|(name, text)| sandbox.write(&format!("memory/{name}"), text));
        sandbox
    }

    /// Notes with an index that lists them all.
    pub fn indexed(notes: &[(&str, String)]) -> Self {
        let sandbox = Self::new(notes);
        sandbox.write(
            "memory/MEMORY.md",
            notes.iter().map(|(name, _)| format!("- [Note]({name}) — a hook\n")).collect::<String>(),
        );
        sandbox
    }

    pub fn copy_of(folder: &Path) -> Self {
        let sandbox = Self::new::<&str>(&[]);
        tree(folder).into_iter().for_each(|(name, (bytes, ..))| sandbox.write(&format!("memory/{name}"), bytes));
        sandbox.age();
        sandbox
    }

    /// `fixtures/memory`, rewritten into `out` by its plan.
    pub fn rewritten() -> Self {
        let sandbox = Self::copy_of(&fixture("memory"));
        sandbox.write("plan.json", fs::read(fixture("plan.json")).unwrap());
        sandbox.run("rewrite memory --out out --plan plan.json").ok();
        sandbox
    }

    pub fn small() -> Self {
        Self::copy_of(&fixture("small"))
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    pub fn with_server(self, server: &Server) -> Self {
        self.with("ANTHROPIC_BASE_URL", &server.url).with("ANTHROPIC_API_KEY", "test-key-of-the-sandbox")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Makes the files of `memory` years old, each a day younger than the one before.
    pub fn age(&self) {
        for (name, day) in tree(&self.path("memory")).keys().zip(19_000..) {
            let file = fs::File::options().write(true).open(self.path("memory").join(name)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(day * 86_400)).unwrap();
        }
    }

    #[track_caller]
    pub fn replace(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{text}");
        self.write(name, text.replacen(old, new, 1));
    }

    pub fn append(&self, name: &str, text: &str) {
        self.write(name, self.read(name) + text);
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn config(&self, text: &str) {
        self.write("home/.config/memdream/config.toml", text);
    }

    /// A shell script, or on Windows a batch file.
    pub fn script(&self, name: &str, text: &str) {
        if cfg!(windows) {
            return self.write(&format!("{name}.cmd"), format!("@echo off\n{text}\n").replace('\n', "\r\n"));
        }
        self.write(name, format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{text}\n"));
        set_mode(&self.path(name), 0o755);
    }

    /// Where Claude Code keeps the project whose working folder is `folder`.
    pub fn project_dir(&self, folder: &str) -> String {
        let path = slashed(self.path(folder));
        format!(
            "home/.claude/projects/{}",
            path.trim_end_matches('/').replace(|c: char| !c.is_ascii_alphanumeric(), "-")
        )
    }

    /// Where memdream keeps what it knows about `memory`.
    /// Worked out here, since a new naming would cut users off from their history.
    pub fn state_dir(&self) -> String {
        let name = self.root.file_name().unwrap().to_str().unwrap().replace('.', "");
        let hash = Sha256::digest(self.path("memory").to_str().unwrap());
        let key: String = hash[..6].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("home/.local/state/memdream/folders/{name}-{key}")
    }

    /// Moves `memory` to where Claude Code would have it for the sandbox, and returns that place.
    pub fn make_it_the_projects(&self) -> String {
        let place = format!("{}/memory", self.project_dir(""));
        fs::create_dir_all(self.path(&self.project_dir(""))).unwrap();
        fs::rename(self.path("memory"), self.path(&place)).unwrap();
        place
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        // A backslash is part of a path on Windows, and escapes nothing.
        let backslash = if cfg!(windows) { "\0" } else { "\\" };
        let words = shlex::split(&arguments.replace('\\', backslash)).unwrap();
        command
            .args(words.iter().map(|word| word.replace(backslash, "\\")))
            .env_clear()
            .envs(&self.environment)
            .current_dir(&self.root);
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.program(PROGRAM, arguments)
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments), "")
    }

    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --format json")).json()
    }

    /// Rewrites `memory` into `out`, asserts the promises, and returns the report.
    #[track_caller]
    pub fn rewrite(&self, flags: &str) -> Value {
        promises::rewrite(self, flags)
    }

    #[track_caller]
    pub fn apply_plan(&self, plan: Value, flags: &str) -> Value {
        self.write("plan.json", plan.to_string());
        self.rewrite(&format!("--plan plan.json {flags}"))
    }

    #[track_caller]
    pub fn operate(&self, operation: Value) -> Value {
        self.apply_plan(json!({"operations": [operation]}), "")
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if condition() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("still waiting for {what}");
}

/// Does `work` for each case, on every core. The results are in no particular order.
pub fn in_parallel<T: Send, R: Send>(cases: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(cases.into_iter().collect::<Vec<T>>().into_iter());
    let next = || queue.lock().unwrap().next();
    let worker = || std::iter::from_fn(next).map(&work).collect::<Vec<R>>();
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a case failed")).collect()
    })
}

/// Runs `case` for `count` seeds, as the `FUZZ_` variables choose them, and returns all that the cases reached.
pub fn for_seeds(count: u64, case: fn(u64) -> Vec<String>) -> BTreeSet<String> {
    let knob = |name: &str| std::env::var(name).map_or(1, |value| value.parse::<u64>().unwrap());
    let seeds = (0..count * knob("FUZZ_SCALE")).map(|case| knob("FUZZ_SEED") * 1_000_000 + case);
    let only = std::env::var("FUZZ_ONLY");
    let seeds = seeds.filter(|seed| only.as_ref().map_or(true, |only| only.contains(&seed.to_string())));
    let outcomes = in_parallel(seeds, |seed| std::panic::catch_unwind(|| case(seed)).map_err(|_| seed));
    let failed: Vec<u64> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    outcomes.into_iter().flatten().flatten().collect()
}

/// A plan for `fixtures/small`.
pub fn small_plan() -> Value {
    json!({"operations": [{"op": "merge", "sources": ["deploy_steps.md", "deploy_checklist.md"], "target": "deploy_steps.md",
        "body": [{"keep": "deploy_steps.md"}, {"text": "## 배포 checklist 😀"}, {"keep": "deploy_checklist.md"}]}]})
}
