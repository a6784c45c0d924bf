//! The devices and the ABIs: all that differs between them, outside the entry layer.

use crate::entries::{Mode, Profile};

/// What a release of clang does in the host and device modules.
#[derive(Debug)]
pub(crate) struct Abi {
    pub(crate) name: &'static str,
    pub(crate) profile: Profile,
    /// The flags that make the front end mangle names as this release does.
    pub(crate) front_end_flags: &'static [&'static str],
    pub(crate) launch_version: u32,
    /// The clang that links programs, if it is not the front end. Its runtime must be on `LIBRARY_PATH`.
    pub(crate) linker: Option<&'static str>,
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
    /// An array of structs whose members have mappers gets an implicit mapper.
    pub(crate) implicit_mappers: bool,
    /// Deferred data operations take dependence lists.
    pub(crate) deferred_dependences: bool,
    /// Kernels take `dyn_ptr` first, and GPU kernels have an environment.
    pub(crate) kernel_environment: bool,
    /// GPU kernels run `teams` and `parallel` on many threads, and not on one.
    pub(crate) parallel_kernels: bool,
    /// Constructors and destructors are entries rather than global constructors.
    pub(crate) initializer_entries: bool,
    /// A variable named in a declare-target initializer is declare target too.
    pub(crate) implicit_variables: bool,
    /// Indirect functions and the vtables of mapped classes have entries.
    pub(crate) indirect_entries: bool,
    /// GPU `printf` goes through the OpenMP runtime.
    pub(crate) runtime_printf: bool,
}

pub(crate) const ABIS: [Abi; 2] = [
    Abi {
        name: "22",
        linker: None,
        device_runtime: "-lompdevice",
        runtime_settings: &[],
        later_calls: &[],
        profile: Profile::Abi22,
        front_end_flags: &[],
        launch_version: 3,
        folds_data_conditions: false,
        attaches_pointers: true,
        literal_addresses: true,
        skips_empty_gaps: true,
        implicit_mappers: true,
        deferred_dependences: true,
        kernel_environment: true,
        parallel_kernels: true,
        initializer_entries: false,
        implicit_variables: true,
        indirect_entries: true,
        runtime_printf: false,
    },
    Abi {
        name: "16",
        linker: Some("clang-16"),
        device_runtime: "-lomptarget.devicertl",
        runtime_settings: &[
            "__omp_rtl_debug_kind",
            "__omp_rtl_assume_teams_oversubscription",
            "__omp_rtl_assume_threads_oversubscription",
            "__omp_rtl_assume_no_thread_state",
            "__omp_rtl_assume_no_nested_parallelism",
        ],
        later_calls: &["__kmpc_dispatch_deinit"],
        profile: Profile::Abi16,
        front_end_flags: &["-fclang-abi-compat=16"],
        launch_version: 2,
        folds_data_conditions: true,
        attaches_pointers: false,
        literal_addresses: false,
        skips_empty_gaps: false,
        implicit_mappers: false,
        deferred_dependences: false,
        kernel_environment: false,
        parallel_kernels: false,
        initializer_entries: true,
        implicit_variables: false,
        indirect_entries: false,
        runtime_printf: true,
    },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    Nvidia,
    Amd,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gpu {
    pub(crate) vendor: Vendor,
    pub(crate) triple: &'static str,
    pub(crate) data_layout: &'static str,
    pub(crate) processor: &'static str,
    pub(crate) features: &'static str,
    /// The most threads in a block, where the source sets no limit.
    pub(crate) default_threads: i64,
    /// The predefined macros that differ from the host's, as `NAME=VALUE`.
    pub(crate) macros: &'static [&'static str],
    /// Other flags that make the host's front end write the code that the GPU's would.
    pub(crate) front_end_flags: &'static [&'static str],
}

#[derive(Debug)]
pub(crate) struct Device {
    pub(crate) name: &'static str,
    pub(crate) host_triple: &'static str,
    /// The host's name in an `arch` selector.
    pub(crate) host_arch: &'static str,
    pub(crate) gpu: Option<Gpu>,
}

impl Device {
    pub(crate) fn mode(&self) -> Mode {
        if self.gpu.is_some() {
            Mode::GpuDevice
        } else {
            Mode::CpuDevice
        }
    }

    /// nvptx64 for an architecture such as `sm_80` or `sm_90a`. It lives as long as the process, as
    /// the devices of the table do.
    pub(crate) fn nvidia(architecture: &str) -> Option<&'static Self> {
        let digits = architecture.strip_prefix("sm_")?;
        let digits = digits.strip_suffix(['a', 'f']).unwrap_or(digits);
        let number: u16 = digits.parse().ok()?;
        let definition = |usual: &&'static str| match usual.split_once('=') {
            Some((name @ "__CUDA_ARCH__", _)) => &*format!("{name}={number}0").leak(),
            _ => *usual,
        };
        let gpu = Gpu {
            processor: architecture.to_owned().leak(),
            features: NVPTX_64
                .features
                .replace(NVPTX_64.processor, architecture)
                .leak(),
            macros: Vec::from_iter(NVPTX_64.macros.iter().map(definition)).leak(),
            ..NVPTX_64
        };
        Some(Box::leak(Box::new(Self {
            gpu: Some(gpu),
            ..DEVICES[1]
        })))
    }
}

const X86_64: Device = Device {
    name: "x86_64",
    host_triple: "x86_64-pc-linux-gnu",
    host_arch: "x86_64",
    gpu: None,
};

const NVPTX_64: Gpu = Gpu {
    vendor: Vendor::Nvidia,
    triple: "nvptx64-nvidia-cuda",
    data_layout: "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
    processor: "sm_70",
    // PTX 7.3 is the first with a dynamic `alloca`, which a private VLA needs.
    features: "+ptx73,+sm_70",
    default_threads: 128,
    front_end_flags: &["-fno-math-errno", "-Xclang", "-mno-constructor-aliases"],
    macros: &[
        "__NVPTX__=1",
        "__PTX__=1",
        "__CUDA_ARCH__=700",
        "__BIGGEST_ALIGNMENT__=8",
    ],
};

pub(crate) const DEVICES: [Device; 5] = [
    X86_64,
    Device {
        name: "nvptx64",
        gpu: Some(NVPTX_64),
        ..X86_64
    },
    Device {
        name: "amdgcn",
        gpu: Some(Gpu {
            vendor: Vendor::Amd,
            triple: "amdgcn-amd-amdhsa",
            data_layout: "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-\
                p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-\
                v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-\
                ni:7:8:9",
            processor: "gfx906",
            features: "+wavefrontsize64",
            default_threads: 256,
            front_end_flags: &["-fno-math-errno"],
            macros: &[
                "__AMDGCN__=1",
                "__AMDGPU__=1",
                "__AMD__=1",
                "__GFX9__=1",
                "__gfx906__=1",
                "__AMDGCN_CUMODE__=1",
                "__HAS_FMAF__=1",
                "__HAS_FP64__=1",
                "__HAS_LDEXPF__=1",
                "__amdgcn_processor__=\"gfx906\"",
                "__amdgcn_target_id__=\"gfx906\"",
            ],
        }),
        ..X86_64
    },
    Device {
        name: "nvptx",
        host_triple: "i386-pc-linux-gnu",
        host_arch: "x86",
        gpu: Some(Gpu {
            triple: "nvptx-nvidia-cuda",
            data_layout: "e-p:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
            ..NVPTX_64
        }),
    },
    Device {
        name: "ppc64le",
        host_triple: "powerpc64le-ibm-linux-gnu",
        host_arch: "ppc64le",
        gpu: None,
    },
];
