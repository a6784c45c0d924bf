//! Tests OpenMP offload code generation.

#![forbid(unsafe_code)]

mod audit;
mod bisect;
mod case;
mod check;
pub mod command;
mod contract;
mod fuzz;
mod gate;
mod input;
mod ir;
mod model;
mod report;
pub mod rules;
mod toolchain;
