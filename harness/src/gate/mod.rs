//! The release policy.
