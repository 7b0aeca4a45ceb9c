//! Keeps the manual true.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

use crate::support::*;

const COMMANDS: [&str; 19] = [
    "rewrite",
    "check",
    "verify",
    "review",
    "apply",
    "undo",
    "restore",
    "log",
    "find",
    "show",
    "status",
    "discard",
    "auto",
    "hook",
    "hook install",
    "hook uninstall",
    "hook status",
    "eval",
    "completions",
];

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

fn manual() -> String {
    [
        "README.md",
        "docs/install.md",
        "docs/commands.md",
        "docs/providers.md",
        "docs/plan-and-guard.md",
        "docs/automation.md",
        "docs/measurements.md",
    ]
    .map(page)
    .concat()
}

fn flags(text: &str) -> BTreeSet<String> {
    Regex::new(r"[ `(\[]--[a-z][a-z-]+").unwrap().find_iter(text).map(|flag| flag.as_str()[1..].to_owned()).collect()
}

fn blocks(text: &str, language: &str) -> Vec<String> {
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

#[test]
fn every_command_has_an_example_and_every_flag_is_documented() {
    let (sandbox, reference) = (Sandbox::small(), page("docs/commands.md"));
    let help: String = COMMANDS.map(|command| sandbox.run(&format!("{command} --help")).ok().out).concat();
    assert_eq!(help.matches("\nExample").count(), COMMANDS.len());
    assert_eq!(flags(&help), flags(&reference));
    assert!(sandbox.run("completions zsh").ok().out.contains("--safe-only"));
}

#[test]
fn every_documented_command_line_parses() {
    let sandbox = Sandbox::small();
    // An unreadable config stops a command once it is parsed, before it calls the server in the example.
    sandbox.config("nonsense");
    let help: String = COMMANDS.map(|command| sandbox.run(&format!("{command} --help")).ok().out).concat();
    let lines = blocks(&manual(), "sh").concat() + &help;
    let commands: Vec<&str> = lines.lines().filter_map(|line| line.trim().strip_prefix("memdream ")).collect();
    assert!(commands.len() > 25);
    for command in commands {
        let ran = sandbox.run(command.split(['#', '>', '|']).next().unwrap());
        assert!(!ran.err.contains("For more information"), "{command}: {}", ran.err);
    }
}

#[test]
fn the_readme_shows_real_output() {
    let sandbox = Sandbox::new::<&str>(&[]);
    tree(&fixture("")).into_iter().for_each(|(name, (bytes, ..))| sandbox.write(&format!("fixtures/{name}"), bytes));
    for shown in blocks(&page("README.md"), "console") {
        let (command, output) = shown.strip_prefix("$ memdream ").unwrap().split_once('\n').unwrap();
        assert_eq!(sandbox.run(command).out, output);
    }
    assert!(sandbox.has("target/demo/MEMORY.md"));
}

#[test]
fn the_documented_config_and_plan_are_read() {
    let sandbox = Sandbox::small();
    sandbox.config(&blocks(&page("docs/commands.md"), "toml")[0]);
    sandbox.write("plan.json", &blocks(&page("docs/plan-and-guard.md"), "json")[0]);
    assert_eq!(statuses(&sandbox.json("rewrite memory --plan plan.json")).len(), 6);
}
