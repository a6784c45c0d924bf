//! Faults and profiles, as text and in files.

mod advice;
mod formats;
mod frames;
mod log;
mod places;
mod profile;
mod report;
pub(crate) mod suppressions;
mod text;
mod wording;

pub(crate) use frames::Symbols;
pub(crate) use log::{Log, Policy, Record};
pub(crate) use profile::ProfileFormat;
pub(crate) use report::Report;
pub(crate) use wording::CHECKS;
