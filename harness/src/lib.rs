//! Tests OpenMP offload code generation.

#![forbid(unsafe_code)]

pub mod command;
pub mod rules;
