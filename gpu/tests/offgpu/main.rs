//! Drives the offgpu binary, with real compilers and the real offload runtime.

mod arithmetic;
mod builds;
mod checks;
mod ci;
mod command;
mod damage;
mod gcc;
mod hardware;
mod host;
mod limits;
mod oracle;
mod reports;
mod runtime;
mod sound;
mod support;
