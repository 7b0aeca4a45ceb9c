//! What each command does, as functions of explicit inputs.
//!
//! Nothing here prints, or reads the environment or the clock. The surroundings arrive in a [`context::Context`], and
//! whatever the user should hear meanwhile goes to its [`context::Observer`].

pub mod apply;
pub mod auto;
mod changed;
pub mod choice;
pub mod config;
mod conflicts;
pub mod context;
pub mod difference;
pub mod eval;
pub mod excluded;
pub mod find;
pub mod globs;
mod held;
pub mod job;
mod joining;
pub mod pair;
mod planning;
mod preview;
mod project;
pub mod restore;
pub mod review;
pub mod rewrite;
pub mod show;
mod transcripts;
pub mod undo;
pub mod verify;
