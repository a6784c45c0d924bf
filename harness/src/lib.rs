//! Tests OpenMP offload code generation.

#![forbid(unsafe_code)]

mod case;
mod check;
pub mod command;
mod contract;
mod ir;
mod report;
pub mod rules;
mod toolchain;
