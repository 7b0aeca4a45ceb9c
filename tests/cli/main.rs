//! Tests of the whole program. Each runs it with an empty environment and a scratch home.
#![cfg_attr(windows, allow(dead_code, reason = "some helpers serve only tests that are left out there"))]
#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]

mod apply;
mod auto;
mod bad_input;
mod changed;
mod check;
mod claude_code;
mod conflicts;
mod corrections;
mod cost;
mod crashes;
mod docs;
mod entries;
mod eval;
mod faults;
mod find;
mod fit;
mod guard;
mod hook;
mod index;
mod links;
mod month;
mod news;
mod output;
mod privacy;
mod project;
mod property;
mod providers;
#[cfg(unix)] // The real programs are started through symlinks and `sh`.
mod real;
mod released;
mod report;
mod reshape;
mod review;
mod scenarios;
mod scope;
mod show;
#[cfg(unix)] // They show paths as Unix writes them.
mod snapshots;
mod status;
mod support;
mod terminal;
mod transcripts;
mod verify;
mod with;
