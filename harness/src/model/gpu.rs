//! The GPU that ran a program.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum GpuKind {
    /// offgpu's NVIDIA GPU, which checks each access
    #[default]
    Simulated,
    /// This machine's own NVIDIA or AMD GPU
    Real,
}

/// Whose code implements OpenMP on the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum DeviceRuntime {
    Toolchain,
    StandIn,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Gpu {
    pub(crate) kind: GpuKind,
    /// Such as `sm_70`.
    pub(crate) architecture: String,
    /// The candidate's and the reference's programs may have different ones.
    pub(crate) runtimes: BTreeSet<DeviceRuntime>,
}

impl Gpu {
    /// Adds the runtimes of another program on the same GPU.
    pub(crate) fn plus(mut self, other: Self) -> Self {
        self.runtimes.extend(other.runtimes);
        self
    }
}

impl fmt::Display for GpuKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Simulated => "simulated",
            Self::Real => "real",
        })
    }
}

impl fmt::Display for DeviceRuntime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Toolchain => "the toolchain's device runtime",
            Self::StandIn => "offgpu's stand-in device runtime",
        })
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a {} {} GPU", self.kind, self.architecture)?;
        let mut runtimes = [", with", " and"].into_iter().zip(&self.runtimes);
        runtimes.try_for_each(|(joint, runtime)| write!(out, "{joint} {runtime}"))
    }
}
