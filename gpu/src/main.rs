//! offgpu: a simulated NVIDIA GPU that runs and checks OpenMP offload programs.
//!
//! docs/reference/offgpu.md is the manual, and docs/internals/offgpu.md the map of this code.

#![deny(unsafe_code)]

mod checks;
mod command;
mod host;
mod model;
mod nvidia;
#[path = "../libcuda/protocol.rs"]
mod protocol;
mod reports;

#[global_allocator]
static ALLOCATOR: model::Allocator = model::Allocator;

fn main() -> std::process::ExitCode {
    command::main()
}
