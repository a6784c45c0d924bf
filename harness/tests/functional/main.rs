//! Drives the real binary with real compilers, a file per behaviour.

mod corpus;
mod diff;
mod directives;
mod false_passes;
mod files;
mod gpu;
mod layers;
mod mutations;
mod programs;
mod project;
mod show;
mod stored;
mod unruly;
mod wording;
