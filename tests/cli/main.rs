//! Tests of the whole program. Each runs it with an empty environment and a scratch home.
#![cfg(unix)]
#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]

mod apply;
mod auto;
mod bad_input;
mod check;
mod claude_code;
mod corrections;
mod cost;
mod crashes;
mod docs;
mod entries;
mod eval;
mod faults;
mod fit;
mod guard;
mod hook;
mod index;
mod links;
mod output;
mod privacy;
mod property;
mod providers;
mod real;
mod released;
mod reshape;
mod review;
mod scenarios;
mod scope;
mod snapshots;
mod support;
mod terminal;
mod transcripts;
mod verify;
