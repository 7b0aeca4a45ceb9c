//! `memdream discard`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::summary::near;
use crate::text::some_of;
use crate::workflow::apply::discard::{self, Discarded};
use crate::workflow::apply::results;

#[derive(clap::Args)]
pub struct Args {
    /// The copy that `rewrite` wrote [default: the only one that waits for this project or memory folder]
    out: Option<PathBuf>,
    /// Drop it even if it was edited by hand. Files that you added stay
    #[arg(long)]
    force: bool,
}

pub fn run(app: &App, args: &Args) -> Result<()> {
    let out = match &args.out {
        Some(out) => out.clone(),
        None => results::find_only(&app.context)?.out,
    };
    let Discarded { out, report, kept } = discard::run(&app.context, &out, args.force)?;
    let paths: Vec<_> = kept.iter().map(|path| path.to_string_lossy()).collect();
    let json = json!({"out": out.to_string_lossy(), "report": report.to_string_lossy(), "kept": paths});
    app.console.summary(json, || {
        let mut text = format!("Discarded {} and its report.", near(&out));
        if !kept.is_empty() {
            let kept: Vec<String> = kept.iter().map(|path| near(path)).collect();
            text += &format!("\nKept what memdream did not write: {}.", some_of(&kept, 5));
        }
        text
    })
}
