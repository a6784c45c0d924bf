//! The devices, and what compilers call them.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum)]
pub(crate) enum Device {
    #[value(name = "x86_64")]
    X86_64,
    Nvptx64,
    Amdgcn,
    Nvptx,
    Ppc64le,
    I386,
}

impl Device {
    pub(crate) const ALL: [Self; 6] = [
        Self::X86_64,
        Self::Nvptx64,
        Self::Amdgcn,
        Self::Nvptx,
        Self::Ppc64le,
        Self::I386,
    ];
    pub(crate) const DEFAULT: [Self; 2] = [Self::X86_64, Self::Nvptx64];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|device| device.name() == name)
    }

    /// The device with the triple's architecture.
    pub(crate) fn of_triple(triple: &str) -> Option<Self> {
        match triple.split('-').next()? {
            "powerpc64le" => Some(Self::Ppc64le),
            // From release 23 on, as in `amdgpu9.00-amd-amdhsa`.
            architecture if architecture.starts_with("amdgpu") => Some(Self::Amdgcn),
            "i486" | "i586" | "i686" => Some(Self::I386),
            architecture => Self::named(architecture),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Nvptx64 => "nvptx64",
            Self::Amdgcn => "amdgcn",
            Self::Nvptx => "nvptx",
            Self::Ppc64le => "ppc64le",
            Self::I386 => "i386",
        }
    }

    pub(crate) fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-pc-linux-gnu",
            Self::Nvptx64 => "nvptx64-nvidia-cuda",
            Self::Amdgcn => "amdgcn-amd-amdhsa",
            Self::Nvptx => "nvptx-nvidia-cuda",
            Self::Ppc64le => "powerpc64le-ibm-linux-gnu",
            Self::I386 => "i386-pc-linux-gnu",
        }
    }

    pub(crate) fn host_triple(self) -> &'static str {
        match self {
            Self::X86_64 | Self::Nvptx64 | Self::Amdgcn => Self::X86_64.triple(),
            Self::Nvptx | Self::I386 => Self::I386.triple(),
            Self::Ppc64le => self.triple(),
        }
    }

    /// The GPU to compile for; a CPU needs none.
    pub(crate) fn architecture(self) -> Option<&'static str> {
        match self {
            Self::Nvptx64 | Self::Nvptx => Some("sm_70"),
            Self::Amdgcn => Some("gfx906"),
            Self::X86_64 | Self::Ppc64le | Self::I386 => None,
        }
    }

    pub(crate) fn is_gpu(self) -> bool {
        self.architecture().is_some()
    }

    /// Whether its programs can run on some x86_64 machine.
    pub(crate) fn can_execute(self) -> bool {
        matches!(self, Self::X86_64 | Self::Nvptx64 | Self::Amdgcn)
    }

    pub(crate) fn is_nvidia(self) -> bool {
        matches!(self, Self::Nvptx64 | Self::Nvptx)
    }

    /// Whether a module with this target triple is for a GPU.
    pub(crate) fn is_gpu_triple(triple: &str) -> bool {
        Self::of_triple(triple).is_some_and(Self::is_gpu)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
