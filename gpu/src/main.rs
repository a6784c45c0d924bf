//! offgpu: a simulated NVIDIA GPU that runs and checks OpenMP offload programs.
//!
//! docs/reference/offgpu.md is the manual, and docs/internals/offgpu.md the map of this code.

#![forbid(unsafe_code)]

mod address;
mod check;
mod command;
mod driver;
mod image;
mod lanes;
mod log;
mod machine;
mod memory;
mod program;
#[path = "../libcuda/protocol.rs"]
mod protocol;
mod ptx;
mod report;
mod toolkit;
mod unified;

/// It asks for huge pages. Without them, page faults on device memory cost as much as a kernel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    command::main()
}
