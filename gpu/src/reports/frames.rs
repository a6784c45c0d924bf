//! Functions and source lines, on the host and on the device, and which of them are the user's.

use std::{fmt, fs, path::Path, sync::Arc};

use addr2line::Loader;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind, read::elf::ElfFile64};
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use crate::model::{
    Directive, HostFrame, HostStack, SourceMap, demangle, gccs_library, is_fortran_file,
};

const REGION_PREFIX: &str = "__omp_offloading_";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Location {
    pub(super) file: Arc<str>,
    pub(super) line: u64,
    /// 0 if unknown.
    pub(super) column: u64,
}

/// A build in another folder names its sources through `..`.
fn tidy(path: &str) -> Arc<str> {
    path_clean::clean(path).to_string_lossy().into()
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

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl From<&crate::model::Location> for Location {
    fn from(location: &crate::model::Location) -> Self {
        Self {
            file: tidy(&location.file),
            line: location.line,
            column: location.column,
        }
    }
}

impl Location {
    pub(super) fn short(&self) -> String {
        format!("{}:{}", self.file_name(), self.line)
    }

    fn file_name(&self) -> &str {
        self.file.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn is_fortran(&self) -> bool {
        is_fortran_file(&self.file)
    }

    /// The library that it is in, unless it is the user's own.
    pub(super) fn library(&self) -> Option<&'static str> {
        const SYSTEM: [&str; 4] = ["/usr/include/", "/include/c++/", "/lib/clang/", "/sysdeps/"];
        if self.file_name().starts_with("Kokkos_") {
            Some("Kokkos")
        } else if self.file.contains("/include/RAJA/") || self.file.contains("/include/camp/") {
            Some("RAJA")
        } else if let Some(name) = gccs_library(&self.file) {
            Some(name)
        } else {
            SYSTEM
                .iter()
                .any(|folder| self.file.contains(folder))
                .then_some("system headers")
        }
    }

    /// Below this folder, it has the path from there.
    pub(super) fn relative_to(&self, folder: &Path) -> &str {
        let relative = Path::new(&*self.file)
            .strip_prefix(folder)
            .ok()
            .and_then(Path::to_str);
        relative.unwrap_or(&self.file)
    }
}

/// The lines of the source files that have been quoted.
#[derive(Default)]
pub(super) struct Sources(FxHashMap<Arc<str>, Vec<String>>);

impl Sources {
    pub(super) fn line(&mut self, location: &Location) -> Option<String> {
        const MOST_BYTES: u64 = 16 << 20;
        const MOST_LETTERS: usize = 160;
        let lines = self
            .0
            .entry(location.file.clone())
            .or_insert_with_key(|path| {
                let is_text = fs::metadata(&**path)
                    .is_ok_and(|file| file.is_file() && file.len() <= MOST_BYTES);
                let bytes = is_text
                    .then(|| fs::read(&**path).ok())
                    .flatten()
                    .unwrap_or_default();
                String::from_utf8_lossy(&bytes)
                    .trim_start_matches('\u{feff}')
                    .lines()
                    .map(Into::into)
                    .collect()
            });
        let line = lines
            .get((location.line as usize).checked_sub(1)?)?
            .trim()
            .replace('\t', " ");
        Some(match line.char_indices().nth(MOST_LETTERS) {
            Some((end, _)) => format!("{} ...", &line[..end]),
            None => line,
        })
    }
}

/// The function that has a target region, and the region's line, from the name of a kernel or of
/// a part of one.
pub(super) fn region_of(symbol: &str) -> Option<(String, u64)> {
    let rest = symbol.strip_prefix(REGION_PREFIX)?.splitn(3, '_').nth(2)?;
    let ends = rest
        .rmatch_indices("_l")
        .map(|(at, _)| (&rest[..at], &rest[at + 2..]));
    { ends }.find_map(|(function, after)| {
        let digits = after
            .split(|letter: char| !letter.is_ascii_digit())
            .next()?;
        Some((demangle(function), digits.parse().ok()?))
    })
}

/// A function's name without its result, its parameters and the arguments of its templates.
pub(super) fn bare_name(function: &str) -> String {
    let function = function.replace("(anonymous namespace)::", "");
    let (mut name, mut depth) = (String::new(), 0_usize);
    for letter in function.chars() {
        let is_operator = name.rsplit("::").next().is_some_and(|last| {
            last.strip_prefix("operator")
                .is_some_and(|symbol| symbol.chars().all(|own| "<>-=".contains(own)))
        });
        match letter {
            '<' | '>' if depth == 0 && is_operator => name.push(letter),
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => name.push(letter),
            _ => {}
        }
    }
    let name = name.replace(" const", "");
    name.trim().rsplit(' ').next().unwrap_or_default().into()
}

/// As a report prints it.
pub(super) fn readable_name(function: &str) -> String {
    const LONGEST: usize = 80;
    match function.len() > LONGEST {
        true => bare_name(function),
        false => function.into(),
    }
}

#[derive(Clone, Serialize)]
pub(super) struct Frame {
    pub(super) function: String,
    /// The source line, then each that it was inlined at. Empty without `-g`.
    pub(super) locations: Vec<Location>,
    /// The shared library that it is in.
    #[serde(skip)]
    library: Option<String>,
}

impl Frame {
    pub(super) fn on_device(source: &SourceMap, pc: u32) -> Self {
        Self {
            function: demangle(source.function_of(pc)),
            locations: source.locations_of(pc).map(Into::into).collect(),
            library: None,
        }
    }

    /// For a kernel of which no instruction is known.
    pub(super) fn of_kernel(name: &str) -> Self {
        Self {
            function: demangle(name),
            locations: Vec::new(),
            library: None,
        }
    }

    /// The function of the source that it is part of.
    pub(super) fn owner(&self) -> String {
        region_of(&self.function).map_or_else(|| self.function.clone(), |(function, _)| function)
    }

    pub(super) fn own_locations(&self) -> impl Iterator<Item = &Location> {
        self.locations
            .iter()
            .filter(|location| location.library().is_none())
    }

    /// `None` if it has some of the user's own code.
    pub(super) fn library(&self) -> Option<&str> {
        const RUNTIME: [&str; 7] = [
            "__kmpc_",
            "__offgpu",
            "ompx::",
            "_OMP::",
            "omp_",
            "_omp_reduction",
            "_start",
        ];
        if let Some(first) = self.locations.first() {
            return first
                .library()
                .filter(|_| self.own_locations().next().is_none());
        }
        let is_runtimes = RUNTIME
            .iter()
            .any(|prefix| self.function.starts_with(prefix));
        self.library
            .as_deref()
            .or(is_runtimes.then_some("the OpenMP runtime"))
    }
}

/// The debug information of a process's files.
#[derive(Default)]
pub(crate) struct Symbols {
    files: FxHashMap<Arc<Path>, Option<Loader>>,
    pub(super) sources: Sources,
}

impl Symbols {
    pub(super) fn frames(&mut self, stack: &HostStack) -> Vec<Frame> {
        let mut frames = Vec::new();
        for frame in stack.iter() {
            frames.extend(self.inlined_frames(frame));
            if frames
                .last()
                .is_some_and(|frame| ["main", "_QQmain"].contains(&&*frame.function))
            {
                break;
            }
        }
        frames
    }

    /// The static variable at an address.
    pub(super) fn variable(&self, at: &HostFrame) -> Option<String> {
        let contents = ReadCache::new(fs::File::open(&at.file).ok()?);
        let file = ElfFile64::<object::Endianness, _>::parse(&contents).ok()?;
        let mut variables = file
            .symbols()
            .filter(|symbol| symbol.kind() == SymbolKind::Data);
        let symbol =
            variables.find(|symbol| at.address.wrapping_sub(symbol.address()) < symbol.size())?;
        // A scope comes first, as in `main.count` or `grid::count`.
        let name = demangle(symbol.name().ok()?);
        name.rsplit(['.', ':'])
            .find(|part| part.parse::<u64>().is_err())
            .map(Into::into)
    }

    /// The innermost first.
    fn inlined_frames(&mut self, frame: &HostFrame) -> Vec<Frame> {
        /// Their debug information is large, and of no use to the reader.
        const SYSTEM: [&str; 4] = ["libc.so", "libc-", "libstdc++", "ld-"];
        let file_name = frame.file.file_name().unwrap_or_default().to_string_lossy();
        let library = file_name.split_once(".so").map(|(stem, _)| stem.to_owned());
        let is_systems = SYSTEM.iter().any(|name| file_name.starts_with(name));
        let loader = self.files.entry(frame.file.clone());
        let loader = loader
            .or_insert_with_key(|path| (!is_systems).then(|| Loader::new(path).ok())?)
            .as_ref();
        let symbol = loader.and_then(|loader| loader.find_symbol(frame.address));
        let name = |name: Option<&str>| {
            name.or(symbol)
                .map_or_else(|| format!("{file_name}+{:#x}", frame.address), demangle)
        };
        let mut found = loader.and_then(|loader| loader.find_frames(frame.address).ok());
        let mut directive = frame.directive.as_deref();
        let inlined = std::iter::from_fn(|| found.as_mut()?.next().ok()?).map(|inlined| {
            let directive = directive.take();
            let location = inlined.location.and_then(|location| {
                if let Some(Directive { file, line, column }) = directive {
                    let is_same_file = |known: &&str| {
                        file == "FIRModule" || known.ends_with(file.trim_start_matches(['.', '/']))
                    };
                    return Some(Location {
                        file: tidy(location.file.filter(is_same_file).unwrap_or(file)),
                        line: *line,
                        column: *column,
                    });
                }
                Some(Location {
                    file: tidy(location.file?),
                    line: location.line.filter(|line| *line != 0)?.into(),
                    column: location.column.unwrap_or(0).into(),
                })
            });
            let function = inlined
                .function
                .as_ref()
                .and_then(|function| function.raw_name().ok());
            (name(function.as_deref()), location)
        });
        let mut all = Vec::from_iter(inlined);
        if all.is_empty() {
            all.push((name(None), None));
        }
        let frame = |(function, location): (String, Option<Location>)| Frame {
            function,
            locations: location.into_iter().collect(),
            library: library.clone(),
        };
        all.into_iter().map(frame).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_is_named_after_its_function() {
        for (symbol, function, line) in [
            ("__omp_offloading_fe00_9a_main_l9", "main", 9),
            (
                "__omp_offloading_1_2_flux_l2_l17_1_debug___omp_outlined",
                "flux_l2",
                17,
            ),
            (
                "__omp_offloading_1_2__Z3runIdEvPT__l4",
                "void run<double>(double*)",
                4,
            ),
            (
                "__omp_offloading_1_2__QMgridPstep_l7..omp_par.7",
                "grid::step",
                7,
            ),
        ] {
            assert_eq!(region_of(symbol), Some((function.into(), line)));
        }
        assert_eq!(region_of("main"), None);
    }

    #[test]
    fn a_bare_name_has_only_its_scopes() {
        for (function, bare) in [
            ("void a::run<b<int>, c>(d (*)(int)) const", "a::run"),
            ("(anonymous namespace)::f(int)", "f"),
            ("v<int>::operator<<(int)", "v::operator<<"),
            ("main", "main"),
        ] {
            assert_eq!(bare_name(function), bare);
        }
    }
}
