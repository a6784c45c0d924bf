//! The ABIs: all that differs between releases of clang, outside the entry layer.

use crate::entries::{Forms, Profile};

/// What a release of clang does in the host and device modules.
#[derive(Debug)]
pub(crate) struct Abi {
    pub(crate) name: &'static str,
    pub(crate) profile: Profile,
    pub(crate) forms: Forms,
    /// The flags that make the front end mangle names as this release does.
    pub(crate) front_end_flags: &'static [&'static str],
    pub(crate) launch_version: u32,
    /// The clang that links programs, if it is not the front end. Its runtime must be on `LIBRARY_PATH`.
    pub(crate) linker: Option<&'static str>,
    /// Whether its linker takes options for one device, and device code from an archive alone.
    pub(crate) links_by_device: bool,
    /// The option that links the GPU's device runtime.
    pub(crate) device_runtime: &'static str,
    /// The settings that the GPU's device runtime expects each module to define.
    pub(crate) runtime_settings: &'static [&'static str],
    /// Calls without a result that the front end writes, and this release's runtime lacks.
    pub(crate) later_calls: &'static [&'static str],
    /// A `target data` whose condition is a constexpr call that gives false has no runtime calls.
    pub(crate) folds_data_conditions: bool,
    /// A pointer's target is mapped apart from the pointer, and attached by a slot of its own.
    pub(crate) attaches_pointers: bool,
    /// Addresses that need no mapping are passed as literals.
    pub(crate) literal_addresses: bool,
    /// Parts of a struct that hold only padding get no slot.
    pub(crate) skips_empty_gaps: bool,
    /// A strided update's last dimension counts an element's bytes, and not one element.
    pub(crate) counts_bytes: bool,
    /// Deferred data operations take dependence lists.
    pub(crate) deferred_dependences: bool,
    pub(crate) dyn_ptr: DynPtr,
    /// An NVPTX kernel's bounds are in `!nvvm.annotations`.
    pub(crate) annotates_bounds: bool,
    /// `__kmpc_parallel_60`, which also takes the `strict` modifier, has replaced `__kmpc_parallel_51`.
    pub(crate) has_strict_threads: bool,
    pub(crate) team_reductions: TeamReductions,
    /// In an SPMD kernel, the loop of a `distribute parallel for` ends as its `distribute` does.
    pub(crate) ends_as_distribute: bool,
    /// Constructors and destructors are entries rather than global constructors.
    pub(crate) initializer_entries: bool,
    /// A variable named in a declare-target initializer is declare target too.
    pub(crate) implicit_variables: bool,
    /// Indirect functions have entries.
    pub(crate) indirect_entries: bool,
    /// The vtables of mapped classes have entries.
    pub(crate) vtable_entries: bool,
    /// GPU `printf` goes through the OpenMP runtime.
    pub(crate) runtime_printf: bool,
}

/// Where a kernel takes `dyn_ptr`, the address of its launch environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DynPtr {
    /// A GPU kernel then has no environment either, only an execution mode.
    Absent,
    First,
    /// The launch has a slot for it, and the fallback takes it too. A CPU kernel takes one array of
    /// the addresses of its arguments.
    Last,
}

/// How a GPU's teams combine their results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TeamReductions {
    /// Through a buffer that the module defines.
    OwnBuffer,
    /// Through a buffer that the runtime allocates, of a size that the kernel's environment gives.
    RuntimeBuffer,
    /// By `__kmpc_gpu_xteam_reduce_nowait`. A combined loop then shares its iterations among all the
    /// threads of all teams at once.
    CrossTeam,
}

const ABI_22: Abi = Abi {
    name: "22",
    profile: Profile::Abi22,
    forms: Profile::Abi22.forms(),
    linker: None,
    links_by_device: true,
    device_runtime: "-lompdevice",
    runtime_settings: &[],
    later_calls: &[],
    front_end_flags: &[],
    launch_version: 3,
    folds_data_conditions: false,
    attaches_pointers: true,
    literal_addresses: true,
    skips_empty_gaps: true,
    counts_bytes: false,
    deferred_dependences: true,
    dyn_ptr: DynPtr::First,
    annotates_bounds: false,
    has_strict_threads: true,
    team_reductions: TeamReductions::RuntimeBuffer,
    ends_as_distribute: false,
    initializer_entries: false,
    implicit_variables: true,
    indirect_entries: true,
    vtable_entries: true,
    runtime_printf: false,
};

const ABI_23: Abi = Abi {
    name: "23",
    linker: Some("clang-23"),
    launch_version: 5,
    counts_bytes: true,
    dyn_ptr: DynPtr::Last,
    team_reductions: TeamReductions::CrossTeam,
    ..ABI_22
};

const ABI_19: Abi = Abi {
    name: "19",
    forms: Forms::ABI_19,
    linker: Some("clang-19"),
    links_by_device: false,
    device_runtime: "-lomptarget.devicertl",
    runtime_settings: &[
        "__omp_rtl_debug_kind",
        "__omp_rtl_assume_teams_oversubscription",
        "__omp_rtl_assume_threads_oversubscription",
        "__omp_rtl_assume_no_thread_state",
        "__omp_rtl_assume_no_nested_parallelism",
    ],
    front_end_flags: &["-fclang-abi-compat=19"],
    attaches_pointers: false,
    literal_addresses: false,
    skips_empty_gaps: false,
    annotates_bounds: true,
    has_strict_threads: false,
    vtable_entries: false,
    runtime_printf: true,
    ..ABI_22
};

const ABI_16: Abi = Abi {
    name: "16",
    profile: Profile::Abi16,
    forms: Forms::ABI_16,
    linker: Some("clang-16"),
    later_calls: &["__kmpc_dispatch_deinit"],
    front_end_flags: &["-fclang-abi-compat=16"],
    launch_version: 2,
    folds_data_conditions: true,
    deferred_dependences: false,
    dyn_ptr: DynPtr::Absent,
    team_reductions: TeamReductions::OwnBuffer,
    ends_as_distribute: true,
    initializer_entries: true,
    implicit_variables: false,
    indirect_entries: false,
    ..ABI_19
};

/// The first is the default.
pub(crate) const ABIS: [Abi; 4] = [ABI_22, ABI_16, ABI_19, ABI_23];
