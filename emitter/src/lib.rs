//! An independent implementation of LLVM's OpenMP offload layer.
//!
//! [`entries`] is the part that any front end can use, on a module of [`ir`]. The rest is the
//! `offemit` command, which has clang as its C and C++ front end:
//!
//! ```text
//! source -> directive -> clang, not offloading -> unit -> host, device -> entries -> IR
//! ```

#![deny(unsafe_code)]
// The printing macros panic when their stream is closed, as in `offemit x.c 2>&1 | head -1`.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod abi;
mod device;
mod directive;
mod driver;
mod dyn_ptr;
pub mod entries;
mod error;
mod host;
pub mod ir;
mod layer;
mod map_flags;
mod source_text;
mod target;
mod unit;

pub use driver::run;

/// Property tests are quick, and the same on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases: 512,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
