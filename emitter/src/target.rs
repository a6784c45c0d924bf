//! The devices: all that differs between them, outside the entry layer.

use crate::entries::Mode;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gpu {
    pub(crate) triple: &'static str,
    pub(crate) data_layout: &'static str,
    pub(crate) processor: &'static str,
    pub(crate) features: &'static str,
    /// The most threads in a block, where the source sets no limit.
    pub(crate) default_threads: i64,
    /// The most threads that a block can have.
    pub(crate) most_threads: i64,
    /// The predefined macros that differ from the host's, as `NAME=VALUE`.
    pub(crate) macros: &'static [&'static str],
    /// Whether a constructor or destructor may be an alias of another.
    pub(crate) has_aliases: bool,
    /// Whether its assembler takes more than line directives as debug info for optimized code.
    pub(crate) describes_optimized_code: bool,
    /// Whether its back end handles a call of `printf` as it is.
    pub(crate) has_printf: bool,
    /// Whether its atomic instructions can reach the stack.
    pub(crate) has_stack_atomics: bool,
    /// Whether its back end gives an `atomicrmw` the ordering that the instruction names.
    pub(crate) orders_atomics: bool,
    /// Whether offemit can package and link its code, and has the master/worker scheme for it.
    pub(crate) is_nvidia: bool,
    /// The address spaces of variables, of constants and of the stack.
    pub(crate) spaces: [u64; 3],
    /// The attribute that bounds a kernel's threads, and the one that bounds its teams.
    pub(crate) bounds: [Bound; 2],
    /// What the device library adds to a math function's name: a prefix, and a suffix each for
    /// `float` and for `double`.
    pub(crate) math: [&'static str; 3],
}

/// A function attribute whose value holds a number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    pub(crate) name: &'static str,
    /// Its value, with `N` for the number.
    pub(crate) value: &'static str,
    /// Its key in `!nvvm.annotations`.
    pub(crate) annotation: Option<&'static str>,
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
    has_aliases: false,
    describes_optimized_code: false,
    has_printf: false,
    has_stack_atomics: false,
    orders_atomics: false,
    is_nvidia: true,
    spaces: [0, 0, 0],
    bounds: [
        Bound {
            name: "nvvm.maxntid",
            value: "N",
            annotation: Some("maxntidx"),
        },
        Bound {
            name: "nvvm.maxclusterrank",
            value: "N",
            annotation: Some("maxclusterrank"),
        },
    ],
    math: ["__nv_", "f", ""],
    triple: "nvptx64-nvidia-cuda",
    data_layout: "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
    processor: "sm_70",
    // PTX 7.3 is the first with a dynamic `alloca`, which a private VLA needs.
    features: "+ptx73,+sm_70",
    default_threads: 128,
    most_threads: 1024,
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
            has_aliases: true,
            describes_optimized_code: true,
            has_printf: true,
            has_stack_atomics: true,
            orders_atomics: true,
            is_nvidia: false,
            spaces: [1, 4, 5],
            bounds: [
                Bound {
                    name: "amdgpu-flat-work-group-size",
                    value: "1,N",
                    annotation: None,
                },
                Bound {
                    name: "amdgpu-max-num-workgroups",
                    value: "N,1,1",
                    annotation: None,
                },
            ],
            math: ["__ocml_", "_f32", "_f64"],
            triple: "amdgcn-amd-amdhsa",
            data_layout: "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-\
                p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-\
                v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-\
                ni:7:8:9",
            processor: "gfx906",
            features: "+wavefrontsize64",
            default_threads: 256,
            most_threads: 1024,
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
