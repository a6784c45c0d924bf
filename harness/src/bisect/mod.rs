//! Finds where a case first changes.
