//! The layer's inputs, and all that differs between its profiles.

use crate::ir::Visibility;

/// Which form of the entry layer to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// The layer as first designed: `!omp_offload.info` nodes have six operands, and a source line
    /// can hold only one region.
    Original,
    /// What clang 16 writes.
    Abi16,
    /// What clang 22 writes.
    Abi22,
}

/// Which compilation this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The host pass. Entries become table records.
    Host,
    /// The device pass for a CPU. Entries become table records.
    CpuDevice,
    /// The device pass for a GPU. Kernels are marked, and there is no table.
    GpuDevice,
    /// `-fopenmp-simd`: the layer registers and writes nothing.
    SimdOnly,
}

/// The layer's inputs.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// The form to write.
    pub profile: Profile,
    /// The compilation.
    pub mode: Mode,
    /// Whether the source requires unified shared memory.
    pub unified_shared_memory: bool,
}

impl Config {
    /// A configuration without unified shared memory.
    pub fn new(profile: Profile, mode: Mode) -> Self {
        Self {
            profile,
            mode,
            unified_shared_memory: false,
        }
    }

    /// Whether this is a device pass.
    pub fn is_device(&self) -> bool {
        matches!(self.mode, Mode::CpuDevice | Mode::GpuDevice)
    }
}

/// How the profiles differ. A row is a node of `!omp_offload.info`, and a record is an element of
/// the entry table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Forms {
    /// Regions that share a line are told apart by a count, which their rows record.
    pub(super) counts_regions: bool,
    pub(super) symbol_prefix: &'static str,
    /// Records have a version and a kind.
    pub(super) versioned_records: bool,
    /// The name of the record that states `requires`. Without one, a constructor states it.
    pub(super) requires_record: Option<&'static str>,
    /// Kernels are listed in `!nvvm.annotations`.
    pub(crate) annotates_kernels: bool,
    /// A variable that is only declared still gets a row.
    pub(super) lists_declarations: bool,
    /// Inline variables are kept alive on the device, as file statics always are.
    pub(super) keeps_inline_variables: bool,
    /// The runtime pairs the host's and the device's records by position, not by name.
    pub(super) pairs_by_position: bool,
    pub(super) aligns_pointers: bool,
    pub(super) device_visibility: Visibility,
    pub(super) sentence_case_errors: bool,
}

impl Forms {
    /// Release 16's forms, without its fault of letting the optimizer delete an entry's variable.
    pub(crate) const ABI_16: Self = Self {
        keeps_inline_variables: true,
        ..Profile::Abi16.forms()
    };

    /// Release 19 lies between two profiles.
    pub(crate) const ABI_19: Self = Self {
        versioned_records: false,
        requires_record: Some(""),
        annotates_kernels: true,
        sentence_case_errors: true,
        ..Profile::Abi22.forms()
    };
}

impl Profile {
    pub(crate) const fn forms(self) -> Forms {
        const ABI_16: Forms = Forms {
            counts_regions: true,
            symbol_prefix: ".omp_offloading.",
            versioned_records: false,
            requires_record: None,
            annotates_kernels: true,
            lists_declarations: true,
            keeps_inline_variables: false,
            pairs_by_position: true,
            aligns_pointers: false,
            device_visibility: Visibility::Protected,
            sentence_case_errors: true,
        };
        match self {
            Self::Original => Forms {
                counts_regions: false,
                device_visibility: Visibility::Default,
                ..ABI_16
            },
            Self::Abi16 => ABI_16,
            Self::Abi22 => Forms {
                symbol_prefix: ".offloading.",
                versioned_records: true,
                requires_record: Some(".requires"),
                annotates_kernels: false,
                lists_declarations: false,
                keeps_inline_variables: true,
                pairs_by_position: false,
                aligns_pointers: true,
                sentence_case_errors: false,
                ..ABI_16
            },
        }
    }
}
