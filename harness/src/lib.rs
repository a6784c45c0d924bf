//! Tests OpenMP offload code generation.

#![forbid(unsafe_code)]
// These macros panic on a closed pipe. `report::console` does not.
#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr))]

mod audit;
mod bisect;
mod case;
pub mod command;
mod contract;
mod engine;
mod export;
mod fuzz;
mod gate;
mod ir;
mod model;
mod reduce;
mod report;
mod toolchain;

pub use offcheck_rules as rules;
