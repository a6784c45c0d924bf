//! Drives the real `offemit`, and hands what it emits to LLVM's tools and to the runtime.

mod cases;
mod debugger;
mod flags;
mod machine;
mod math;
mod nvptx64;
mod projects;
mod refusals;
mod sources;
mod support;
mod verifier;
