//! The FileCheck-compatible matcher.
