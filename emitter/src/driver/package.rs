//! Compiles the two modules into one object, and links objects into a program.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::Path,
    process::Command,
};

use tempfile::TempDir;

use super::{
    clang,
    compile::Compilation,
    image,
    options::{Input, Options, Source},
    process,
    signals::Postponed,
};
use crate::{
    device,
    error::{Error, Result},
    ir::{Global, Linkage, Module, Visibility},
    target::Gpu,
};

const CPU_ARCHITECTURE: &str = "generic";
/// A device cannot write the files that these flags ask for.
const COVERAGE: [&str; 3] = ["--coverage", "-fprofile-arcs", "-ftest-coverage"];
const FOR_GPU_LINKER: &str = "-Xoffload-linker-nvptx64-nvidia-cuda";
/// InstCombine puts a constant in the place of a local copy of it, even where OpenMPOpt has already
/// marked the accesses as being to the stack.
const KEEP_LOCAL_COPIES: &str = "-mllvm=-instcombine-max-copied-from-constant-users=0";

struct Packager<'a> {
    options: &'a Options,
    scratch: TempDir,
    /// Dropped after `scratch`, so that a signal ends offemit only once the folder is gone.
    _signals: Postponed,
}

fn joined(prefix: &str, path: &Path) -> OsString {
    [prefix.as_ref(), path.as_os_str()].into_iter().collect()
}

fn is_library(argument: &OsStr) -> bool {
    let bytes = argument.as_encoded_bytes();
    bytes.ends_with(b".a") && !bytes.starts_with(b"-")
        || bytes.len() > 2 && bytes.starts_with(b"-l")
}

/// The flags with which clang turns a GPU's module into PTX, and hands that to `ptxas`.
fn gpu_flags(gpu: &Gpu) -> impl Iterator<Item = String> {
    let features = gpu
        .features
        .split(',')
        .flat_map(|feature| ["-Xclang", "-target-feature", "-Xclang", feature]);
    [
        format!("--target={}", gpu.triple),
        format!("-march={}", gpu.processor),
    ]
    .into_iter()
    .chain(features.map(String::from))
}

/// `-c`: an object for each source.
pub(super) fn objects(options: &Options) -> Result<()> {
    let packager = Packager::new(options)?;
    let files: Vec<_> = options
        .inputs
        .iter()
        .filter(|input| !matches!(input, Input::Flag(_)))
        .collect();
    if options.output.is_some() && files.len() > 1 {
        return Err(Error::Usage("-o with -c takes one source file".into()));
    }
    let object = |path: &Path| {
        options
            .output
            .clone()
            .unwrap_or_else(|| Path::new(path.file_name().unwrap_or_default()).with_extension("o"))
    };
    files.into_iter().try_for_each(|input| match input {
        Input::Source(source) => packager.object(source, &object(&source.path)),
        Input::Other(path) | Input::Flag(path) => clang::hand_over(
            packager
                .confined(clang::command())
                .args(options.flags())
                .args(&options.dependency_flags)
                .arg("-c")
                .arg(path)
                .arg("-o")
                .arg(object(path.as_ref())),
        ),
    })
}

/// Compiles the sources, and links them with the other inputs and the runtime.
pub(super) fn program(options: &Options) -> Result<()> {
    let packager = Packager::new(options)?;
    let other_linker = options.abi.linker.map(|name| {
        let mut command = Command::new(name);
        command.arg("-Qunused-arguments");
        command
    });
    let mut link = packager.confined(other_linker.unwrap_or_else(clang::command));
    // An object does not show its source language, so the C++ library is always linked.
    link.arg("--driver-mode=g++");
    // Clang's linker wrapper takes an archive's code only for a device that some object has.
    let has_object = options.inputs.iter().any(|input| match input {
        Input::Source(_) => true,
        Input::Other(name) => !is_library(name),
        Input::Flag(_) => false,
    });
    if !has_object && options.openmp && options.abi.links_by_device {
        let architecture = options.devices[0]
            .gpu
            .map_or(CPU_ARCHITECTURE, |gpu| gpu.processor);
        link.arg(format!("-Wl,--should-extract={architecture}"));
    }
    // It also takes an archive's device code each time that the archive is named. In
    // a group, naming it once is enough.
    let names = options
        .inputs
        .iter()
        .enumerate()
        .filter_map(|(index, input)| match input {
            Input::Other(name) | Input::Flag(name) => is_library(name).then_some((name, index)),
            Input::Source(_) => None,
        });
    let last_mentions: HashMap<_, _> = names.collect();
    link.arg("-Wl,--start-group");
    for (index, input) in options.inputs.iter().enumerate() {
        match input {
            Input::Other(name) | Input::Flag(name)
                if last_mentions.get(name).is_some_and(|last| *last > index) =>
            {
                continue;
            }
            Input::Source(source) => {
                let object = packager.scratch.path().join(format!("{index}.o"));
                packager.object(source, &object)?;
                link.arg(object)
            }
            Input::Other(argument) | Input::Flag(argument) => link.arg(argument),
        };
    }
    link.arg("-Wl,--end-group");
    if options.openmp {
        link.args(["-fopenmp", "--offload-link"]);
        if options.abi.linker.is_none() {
            let libraries = clang::installation()?.join("lib");
            link.arg(joined("-L", &libraries))
                .args(["-Xlinker", "-rpath", "-Xlinker"])
                .arg(&libraries);
        }
        if options.abi.links_by_device {
            // An object does not show its device either. These matter only if one is for a GPU.
            link.args([FOR_GPU_LINKER, KEEP_LOCAL_COPIES, FOR_GPU_LINKER]);
        }
        link.arg(options.abi.device_runtime);
        // Release 16's libomptarget calls into libomp, but does not load it.
        link.args(["-lomp", "-lomptarget", "-Wl,--as-needed", "-latomic"]);
    }
    clang::hand_over(
        link.arg("-o")
            .arg(options.output.as_deref().unwrap_or("a.out".as_ref())),
    )
}

impl<'a> Packager<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        let signals = Postponed::new();
        let scratch =
            TempDir::with_prefix("offemit-").map_err(Error::io("create a temporary folder"))?;
        Ok(Self {
            options,
            scratch,
            _signals: signals,
        })
    }

    /// Puts a tool's temporary files in the scratch folder, since a tool that dies leaves them.
    fn confined(&self, mut command: Command) -> Command {
        command.env("TMPDIR", self.scratch.path());
        command
    }

    fn object(&self, source: &Source, object: &Path) -> Result<()> {
        let (options, device) = (self.options, self.options.devices[0]);
        let compilation = Compilation::of(options, source)?;
        let host = compilation.host()?;
        let mut host_flags = options.host_flags.clone();
        if options.openmp {
            let (code, image) = (
                self.scratch.path().join("device.o"),
                self.scratch.path().join("device.img"),
            );
            let mut device_flags = options.device_flags.clone();
            // Linking bitcode lets the optimizer inline the GPU's runtime. The linker would optimize
            // it at any level, and another release's linker cannot read it.
            let flags = options.flags().chain(&device_flags);
            let level = flags
                .filter_map(|flag| flag.to_str()?.strip_prefix("-O"))
                .last();
            let is_optimized = level.is_some_and(|level| level != "0");
            let is_bitcode = device.gpu.is_some() && is_optimized && options.abi.linker.is_none();
            device_flags.push(if is_bitcode { "-flto" } else { "-fno-lto" }.into());
            let mut module = compilation.device(device, &host)?;
            if is_bitcode {
                forbid_tail_calls(&mut module);
            }
            let (triple, architecture) = match &device.gpu {
                Some(gpu) => {
                    for name in options.abi.runtime_settings {
                        let off = Global {
                            visibility: Visibility::Hidden,
                            ..Global::constant(Linkage::WeakOdr, "i32", "0")
                        };
                        module.add_global(name, off);
                    }
                    device::add_cxx_library(&mut module);
                    // Before the link, OpenMPOpt loses another unit's stores to a shared local.
                    device_flags.extend(["-mllvm", "-openmp-opt-disable"].map(OsString::from));
                    // The back end would name constructors' records after the source file, which
                    // two units may share.
                    let unit = (&source.path, Vec::from_iter(options.flags()));
                    let id = BuildHasherDefault::<DefaultHasher>::default().hash_one(unit);
                    device_flags.extend([
                        "-mllvm".into(),
                        format!("-nvptx-lower-global-ctor-dtor-id={id:x}").into(),
                    ]);
                    device_flags.extend(gpu_flags(gpu).map(OsString::from));
                    if module
                        .functions
                        .keys()
                        .any(|name| name.starts_with(gpu.math[0]))
                    {
                        let link = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang"];
                        device_flags.extend(link.map(OsString::from));
                        device_flags.push(self.math_library(gpu)?);
                    }
                    (gpu.triple, gpu.processor)
                }
                None => {
                    device_flags.push("-fPIC".into());
                    (device.host_triple, CPU_ARCHITECTURE)
                }
            };
            self.back_end(&module, &device_flags, &code, false)?;
            fs::read(&code)
                .and_then(|code| {
                    let kind = if is_bitcode {
                        image::BITCODE
                    } else {
                        image::OBJECT
                    };
                    fs::write(&image, image::wrap(kind, triple, architecture, &code))
                })
                .map_err(Error::io(format!("write {}", image.display())))?;
            host_flags.extend(["-Xclang".into(), joined("-fembed-offload-object=", &image)]);
        }
        self.back_end(&host, &host_flags, object, true)
    }

    /// Asks clang's driver where the CUDA installation has libdevice.
    fn math_library(&self, gpu: &Gpu) -> Result<OsString> {
        let mut command = clang::command();
        command
            .args(self.options.flags())
            .arg(format!("--offload-arch={}", gpu.processor));
        command.args([
            "-fopenmp",
            "--offload-device-only",
            "-###",
            "-c",
            "-x",
            "c",
            "/dev/null",
        ]);
        let plan = process::capture(&mut command, b"")?.stderr;
        let plan = String::from_utf8_lossy(&plan);
        let library = plan
            .split("\" \"")
            .find(|word| word.contains("/libdevice.") && word.ends_with(".bc"));
        library.map(OsString::from).ok_or_else(|| {
            Error::Usage("the GPU's math functions need libdevice: install CUDA, give --cuda-path, or build under `offgpu run`".into())
        })
    }

    fn back_end(
        &self,
        module: &Module,
        flags: &[OsString],
        object: &Path,
        is_host: bool,
    ) -> Result<()> {
        let mut command = self.confined(clang::command());
        // `-fopenmp` would change nothing here: the module's own flag enables OpenMP's passes.
        command
            .args(
                self.options
                    .flags()
                    .filter(|flag| is_host || !COVERAGE.iter().any(|own| flag == own)),
            )
            .args(flags)
            .args(["-Wno-override-module", "-c", "-x", "ir", "-", "-o"])
            .arg(object);
        clang::succeed(&mut command, module.to_string().as_bytes()).map(drop)
    }
}

/// OpenMPOpt loses another unit's stores to a local that threads may share, if it moves that local to
/// the stack under a call that is marked `tail`.
fn forbid_tail_calls(module: &mut Module) {
    if !module.has_symbol("__kmpc_alloc_shared") {
        return;
    }
    let defined = module
        .functions
        .iter()
        .filter(|(_, own)| !own.body.is_empty());
    for name in Vec::from_iter(defined.map(|(name, _)| name.clone())) {
        module.add_function_attributes(&name, r#""disable-tail-calls"="true""#);
    }
}
