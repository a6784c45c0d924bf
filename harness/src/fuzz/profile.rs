//! The kinds of program that a campaign generates.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::model::{Device, Language};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Profile {
    /// Routines, globals and lines that make the names of offload entries collide
    Entries,
    /// Structs, pointers, sections and mappers in nested data regions
    Maps,
    /// Teams, threads, worksharing and reductions
    Parallel,
    /// Several units, archives and shared libraries
    Units,
    /// Maps and parallel kernels in Fortran
    Fortran,
    /// The others in turn
    #[default]
    All,
}

impl Profile {
    const EACH: [Self; 5] = [
        Self::Entries,
        Self::Maps,
        Self::Parallel,
        Self::Units,
        Self::Fortran,
    ];

    /// The profiles that it stands for.
    pub(crate) fn members(self) -> Vec<Self> {
        Self::EACH
            .into_iter()
            .filter(|own| self == Self::All || self == *own)
            .collect()
    }

    pub(crate) fn of_seed(self, seed: u64) -> Self {
        let members = self.members();
        members[(seed % members.len() as u64) as usize]
    }

    pub(crate) fn language(self) -> Language {
        if self == Self::Fortran {
            Language::Fortran
        } else {
            Language::Cxx
        }
    }

    /// Whether offemit should give clang's contract. In the other profiles it lays out the slots of
    /// structs differently on purpose.
    pub(super) fn has_one_contract(self) -> bool {
        self == Self::Entries
    }

    /// Says how to generate a program again.
    pub(super) fn origin(self, seed: u64) -> String {
        format!("seed {seed} of the profile {}", self.of_seed(seed))
    }

    pub(crate) fn runs_on(self, device: Device) -> bool {
        device == Device::Nvptx64 || device == Device::X86_64 && self != Self::Fortran
    }

    pub(super) fn devices(self) -> Vec<Device> {
        match self {
            // flang's programs do not link for x86_64.
            Self::Parallel | Self::Fortran => vec![Device::Nvptx64],
            _ => Device::DEFAULT.to_vec(),
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
