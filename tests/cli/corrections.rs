//! Edits, their evidence and their dates.
