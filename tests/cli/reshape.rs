//! The `reshape` and `archive` operations.
