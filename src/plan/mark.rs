//! What `review` attaches to a part of a plan. It is never read from a plan's text, so a model cannot set it.

#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    /// Its number within the operation: the 2 of `3.2`.
    pub item: Option<usize>,
    pub is_rejected: bool,
    /// The user wrote it or overrode its refusal, so no heuristic stands against it.
    pub is_vouched: bool,
}
