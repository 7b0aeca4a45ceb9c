//! Answers to conflicts.
