//! Drives the offgpu binary, with real compilers and the real offload runtime.

mod arithmetic;
mod builds;
mod checks;
mod ci;
mod command;
mod damage;
mod host;
mod reports;
mod sound;
mod support;
