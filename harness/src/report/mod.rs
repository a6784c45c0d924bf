//! Presents a finished run: on the terminal, in files, and to `--failed`.

pub(crate) mod console;
mod destinations;
mod directives;
mod edits;
mod extent;
mod github;
mod group;
mod html;
pub(crate) mod json;
mod junit;
mod labels;
pub(crate) mod last_failures;
mod markdown;
pub(crate) mod merge;
mod sources;
mod summary;
mod tally;
mod terminal;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod xml;

use std::io;

pub(crate) use destinations::{Destinations, ReportFile};
pub(crate) use sources::quote_sources;

use crate::model::Run;

/// Writes a finished run in one format.
trait Reporter {
    fn report(&self, run: &Run, out: &mut dyn io::Write) -> io::Result<()>;
}
