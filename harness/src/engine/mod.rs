//! Judges cases. Every command that gives a verdict goes through these four stages:
//!
//! 1. A [`Plan`] names a case, its toolchains and its devices.
//! 2. `observe` compiles the case and runs its programs.
//! 3. Each planned `check` reads the observation, and must say whether it ran.
//! 4. `excuse` marks the findings that are expected.
//!
//! A [`Suite`] does that for all the cases of a command line.

mod accounting;
mod check;
mod decoded;
mod excuse;
mod fingerprint;
mod goldens;
pub(crate) mod inspect;
mod judge;
mod limits;
mod meter;
pub(crate) mod modules;
mod observe;
mod placement;
mod plan;
mod planner;
mod quote;
#[cfg(test)]
pub(crate) mod scripted;
mod suite;
#[cfg(test)]
mod tests;
mod texts;

pub(crate) use fingerprint::hash_tree;
pub(crate) use judge::Judgement;
pub(crate) use meter::Meter;
pub(crate) use plan::{Mode, Plan, Settings, TextDiff};
pub(crate) use planner::Choice;
pub(crate) use suite::{Rerun, Selection, Suite, thread_pool};
