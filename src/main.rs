//! memdream consolidates a Claude Code memory folder. The model points at lines; code copies them.
//!
//! `disk -> Memory -> outbound -> planner -> Plan -> lower -> build -> status -> archive, links -> index -> Outcome -> copy, report`
//!
//! A module imports only those above it in this table.
//!
//! | Module | Job | Must not |
//! |---|---|---|
//! | `platform`, `interrupt`, `versioned` | What differs between systems; Ctrl-C; the version in every JSON document | |
//! | `text` | Markdown blocks, sentences, terms, tf-idf | know about notes |
//! | `facts` | Extract and compare exact facts | know about notes |
//! | `memory` | A folder as a value: notes, frontmatter, links, the index, Claude Code's limits, pins | do I/O |
//! | `meaning` | Whether two passages say the same, for `verify` and for warnings | know about plans, or decide anything in a rewrite |
//! | `secrets` | Find secrets; mask and unmask them | do I/O |
//! | `check`, `verify` | Judges of a folder, and of a pair | do I/O, or be called by the guard |
//! | `plan` | The plan format, parsed once into an `enum`, and the offline planner | change a `Memory` |
//! | `rewrite` | `(Memory, Plan) -> Outcome`; its header lists the steps | do I/O, know a model, or use `meaning` outside `warnings` |
//! | `join`, `revert` | One folder of two, for `--with`; a folder with a change taken back, for `undo` and `restore` | do I/O, or know about plans |
//! | `store` | Read a folder, write a copy, lock, transactions, history, stored formats | parse Markdown |
//! | `outbound` | The only way from a `Memory` to a prompt: excludes, then masks | be bypassed: a request takes its type alone |
//! | `claude` | Where Claude Code keeps things: folders, settings and hooks, transcripts | know about plans |
//! | `model` | Prompts (`prompts/*.md`), one file for each provider, groups, cost, cache, `--judge` | write notes |
//! | `report` | One file for each format, all from one `Outcome` | decide anything |
//! | `eval` | The question experiment | |
//! | `workflow` | Each command, and `auto`'s policy, as a function of explicit inputs | print, or read the environment |
//! | `cli` | Arguments in, text out; the only user of the environment, clock and terminal | hold a pipeline or a policy |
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
mod join;
mod meaning;
mod memory;
mod model;
mod outbound;
mod plan;
mod platform;
mod report;
mod revert;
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
