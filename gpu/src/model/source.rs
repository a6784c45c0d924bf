//! Which function and which source line an instruction belongs to.

use std::{fmt, sync::Arc};

#[derive(Default)]
pub(crate) struct SourceMap {
    /// Each function's first instruction and its name, in the order of the code.
    pub(crate) functions: Vec<(u32, Arc<str>)>,
    /// For each instruction, an index into `locations`.
    pub(crate) positions: Vec<Option<u32>>,
    pub(crate) locations: Vec<Location>,
}

pub(crate) struct Location {
    pub(crate) file: Arc<str>,
    pub(crate) line: u64,
    pub(crate) column: u64,
    pub(crate) inlined_at: Option<u32>,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)?;
        match self.column {
            0 => Ok(()),
            column => write!(out, ":{column}"),
        }
    }
}

impl SourceMap {
    pub(crate) fn function_of(&self, pc: u32) -> &str {
        let next = self.functions.partition_point(|(entry, _)| *entry <= pc);
        &self.functions[next - 1].1
    }

    /// The instruction's source line, then each that it was inlined at. Empty without `-g`.
    pub(crate) fn locations_of(&self, pc: u32) -> impl Iterator<Item = &Location> {
        let at = |index: Option<u32>| Some(&self.locations[index? as usize]);
        std::iter::successors(at(self.positions[pc as usize]), move |inner| {
            at(inner.inlined_at)
        })
        .filter(|location| location.line != 0)
    }
}

pub(crate) fn demangle(name: &str) -> String {
    let symbol = name
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name).ok())
        .flatten();
    symbol
        .and_then(|symbol| symbol.demangle().ok())
        .unwrap_or_else(|| name.to_owned())
}
