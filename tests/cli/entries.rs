//! What becomes of old entries and hooks, and the list of the archive.
