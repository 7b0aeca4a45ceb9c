//! `status`, `discard`, and finding a result with no path.
