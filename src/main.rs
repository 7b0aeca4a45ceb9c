//! memdream consolidates a Claude Code memory folder. The model points at lines; code copies them.
//!
//! Data flows one way: `disk -> Memory -> planner -> Plan -> guard -> Outcome -> copy, report`.
//!
//! | Module | Job | Must not |
//! |---|---|---|
//! | `text` | Markdown blocks, sentences, terms, tf-idf | know about notes |
//! | `facts` | Extract and compare exact facts, for the guard and `verify` | know about plans |
//! | `memory` | A folder as a value: notes, frontmatter, links, the index, the load limit, pins | do I/O |
//! | `secrets` | Find secrets; mask and unmask them | do I/O |
//! | `check` | Health rules | do I/O |
//! | `verify` | What any rewrite lost, changed or invented | do I/O or know about plans |
//! | `plan` | The plan format, and the offline planner | change a `Memory` |
//! | `rewrite` | `(Memory, Plan) -> Outcome`: the guard, links, the index; `replay` for a folder that moved on | do I/O or know a model |
//! | `model` | Prompts (`prompts/*.md`), one file for each provider, groups, cost, cache, `--judge` | write notes |
//! | `report` | One file for each format, all from one `Outcome` | decide anything |
//! | `store` | Read a folder, write a copy, lock, `apply` and `undo`, history, stored formats | parse Markdown |
//! | `claude` | Where Claude Code keeps things: folders, settings and hooks, transcripts | know about plans |
//! | `auto` | Whether an unattended run may run, and may pay | do I/O |
//! | `eval` | The question experiment | |
//! | `cli` | One file for each command, and the config file; the only user of the environment, clock and terminal | hold logic |
//! | `platform`, `interrupt`, `versioned` | What differs between Unix and Windows; Ctrl-C; the version in every JSON document | |
//!
//! An error is a message whose first line says what is wrong and whose later lines say what to do.

mod check;
mod claude;
#[expect(clippy::disallowed_methods, reason = "this is the layer that faces the user")]
mod cli;
mod eval;
mod facts;
#[cfg(test)]
mod fuzz;
mod interrupt;
mod meaning;
mod memory;
mod model;
mod outbound;
mod plan;
mod platform;
mod report;
mod rewrite;
mod secrets;
mod store;
mod text;
mod verify;
mod versioned;
mod workflow;

/// Reading notes makes many small allocations, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
