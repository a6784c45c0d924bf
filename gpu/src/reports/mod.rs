//! Faults as text and as JSON.

mod log;
mod report;
mod wording;

pub(crate) use log::Log;
pub(crate) use report::Report;
