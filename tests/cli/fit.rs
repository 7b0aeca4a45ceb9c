//! Fitting an index that is too long, and the pages that hold the rest.
