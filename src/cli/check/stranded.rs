//! What `check --all` says of a folder that has lost its project.

use std::path::Path;

use serde_json::{Value, json};

use crate::claude::stranded::{Home, Stranded};
use crate::cli::console::Style;
use crate::store::quoted;

fn command(dir: &Path, home: &Home) -> String {
    let memory = quoted(&home.memory);
    let create = if home.memory.is_dir() { String::new() } else { format!("mkdir -p {memory} && ") };
    format!("{create}memdream rewrite {memory} --with {}", quoted(dir))
}

pub fn json(dir: &Path, Stranded { was, is_certain, home }: &Stranded) -> Value {
    json!({
        "project": was.as_ref().map(|was| was.to_string_lossy()),
        "certain": is_certain,
        "likely_project": home.as_ref().map(|home| home.project.to_string_lossy()),
        "likely_memory": home.as_ref().map(|home| home.memory.to_string_lossy()),
        "command": home.as_ref().map(|home| command(dir, home)),
    })
}

pub fn text(dir: &Path, Stranded { was, is_certain, home }: &Stranded) -> String {
    const DOUBT: &str = "it has moved, or its disk is not mounted";
    let what = match was {
        Some(was) if *is_certain => format!("its project {} is gone", was.display()),
        Some(was) => format!("its project {} cannot be found: {DOUBT}", was.display()),
        None => format!("no project with this folder's name can be found: {DOUBT}"),
    };
    let next = match home {
        Some(home) => format!("It may now be {}. If so, run: {}", home.project.display(), command(dir, home)),
        None => format!("If it has moved, run this in its new place: memdream rewrite --with {}", quoted(dir)),
    };
    format!("  {} {what}.\n  {next}\n", Style::Yellow.of(if *is_certain { "stranded:" } else { "perhaps stranded:" }))
}
