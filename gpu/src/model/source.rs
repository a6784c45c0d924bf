//! Which function and which source line an instruction belongs to.

use std::sync::Arc;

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

/// flang's `_QMgridFstepPinner` is `grid::step::inner`. A capital begins each part.
fn demangle_fortran(name: &str) -> Option<String> {
    let parts = name
        .strip_prefix("_Q")
        .filter(|rest| rest.starts_with(['M', 'F', 'P', 'Q']))?;
    let parts = parts.split(|letter: char| letter.is_ascii_uppercase());
    Some(Vec::from_iter(parts.filter(|part| !part.is_empty())).join("::"))
}

pub(crate) fn demangle(name: &str) -> String {
    let symbol = name
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name).ok())
        .flatten();
    symbol
        .and_then(|symbol| symbol.demangle().ok())
        .or_else(|| demangle_fortran(name))
        .unwrap_or_else(|| name.to_owned())
}

pub(crate) fn is_fortran_file(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| extension.starts_with(['f', 'F']))
}

/// Which of the libraries that GCC links into an image has this source file. Their paths lead from the
/// folder in which GCC was built.
pub(crate) fn gccs_library(path: &str) -> Option<&'static str> {
    let has_folder =
        |name: &&str| path.starts_with("../") && path.split('/').any(|part| part == *name);
    ["libgomp", "libgcc", "libatomic", "libgfortran", "newlib"]
        .into_iter()
        .find(has_folder)
}
