//! The rules of the entry layer.
