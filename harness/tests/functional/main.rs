//! Drives the real binary with real compilers, a file per behaviour.

mod corpus;
mod diff;
mod directives;
mod mutations;
mod programs;
mod project;
mod show;
mod unruly;
