//! The source languages, and the file names that stand for them.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        match extension.to_ascii_lowercase().as_str() {
            "c" if extension == "c" => Some(Self::C),
            "c" | "cpp" | "cc" | "cxx" => Some(Self::Cxx),
            "f90" | "f95" | "f03" | "f08" => Some(Self::Fortran),
            _ => None,
        }
    }

    /// The language that `-x NAME` selects.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "c" => Some(Self::C),
            "c++" => Some(Self::Cxx),
            "f95" | "f95-cpp-input" => Some(Self::Fortran),
            _ => None,
        }
    }

    /// What a case's directives start with.
    pub(crate) fn directive_marker(self) -> &'static str {
        match self {
            Self::C | Self::Cxx => "//@",
            Self::Fortran => "!@",
        }
    }

    /// Every compile starts with these flags, because compilers' defaults change between releases.
    pub(crate) fn pinned_flags(self) -> &'static [&'static str] {
        match self {
            Self::C => &["-std=gnu17", "-fopenmp-version=51"],
            Self::Cxx => &["-std=gnu++17", "-fopenmp-version=51"],
            Self::Fortran => &["-fopenmp-version=51"],
        }
    }
}
