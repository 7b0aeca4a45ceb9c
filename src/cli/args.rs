//! Arguments that several commands share.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ColorChoice, ValueEnum};

use super::summary::near;
use crate::workflow::rewrite::Brief;

/// The heading of `--limit-lines` and `--limit-size`, in the help of the commands that read them.
pub const LOAD_LIMIT: &str = "The load limit";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value = "text")]
    pub format: Format,
    /// Print no progress, notices or summary
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// When to use colour; NO_COLOR turns `auto` off
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Simulate a load limit of N index lines [default: 200]
    #[arg(long, global = true, value_name = "N", value_parser = between(1, 1_000_000))]
    #[arg(hide = true, help_heading = LOAD_LIMIT)]
    pub limit_lines: Option<usize>,
    /// Simulate a load limit of N UTF-16 units [default: 25000]
    #[arg(long, global = true, value_name = "N", value_parser = between(1, 100_000_000))]
    #[arg(hide = true, help_heading = LOAD_LIMIT)]
    pub limit_size: Option<usize>,
}

pub fn between(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

#[derive(Args)]
pub struct FolderArg {
    /// The memory folder [default: the current project's]
    pub dir: Option<PathBuf>,
}

impl FolderArg {
    /// What to add to a command that is suggested: " DIR" if one was named.
    pub fn as_argument(&self) -> String {
        self.dir.as_deref().map_or(String::new(), |dir| format!(" {}", near(dir)))
    }
}

#[derive(Args)]
#[command(next_help_heading = "What to plan")]
pub struct PlanArgs {
    /// Your own wishes for the model
    #[arg(long, value_name = "TEXT")]
    pub instructions: Option<String>,
    /// Never change these notes; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub pin: Vec<String>,
    /// Never change or send these notes; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Also send passages of the project's transcripts, which can then correct a note
    #[arg(long, value_name = "DIR", num_args = 0..=1)]
    pub transcripts: Option<Option<PathBuf>>,
}

impl PlanArgs {
    pub fn brief(&self) -> Brief {
        Brief {
            instructions: self.instructions.clone(),
            pin: self.pin.clone(),
            exclude: self.exclude.clone(),
            transcripts: self.transcripts.clone(),
        }
    }
}
