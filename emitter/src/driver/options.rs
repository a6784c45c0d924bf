//! Parses the command line: the emitter's own options among any of clang's.

use std::{
    collections::VecDeque,
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use crate::{
    abi::{ABIS, Abi},
    device::Scheme,
    directive::Language,
    error::{Error, Result},
    source_text,
    target::{DEVICES, Device},
};

/// Clang's options whose value can be the next argument.
const TAKES_VALUE: [&str; 27] = [
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-B",
    "-T",
    "-u",
    "-z",
    "-e",
    "-include",
    "-imacros",
    "-isystem",
    "-idirafter",
    "-iquote",
    "-isysroot",
    "-iprefix",
    "-iwithprefix",
    "-Xclang",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "-Xoffload-linker",
    "-mllvm",
    "-target",
    "--sysroot",
    "--param",
];

/// How many response files one command may read. The limit stops a file that includes itself.
const MOST_RESPONSE_FILES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Action {
    Program,
    Objects,
    /// Preprocessing, checking and queries, which have nothing to do with offloading.
    Delegate,
    HostIr,
    DeviceIr,
    Pair,
    Version,
    Help,
}

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) language: Language,
}

/// An argument for the link. The arguments' order matters there.
#[derive(Clone, Debug)]
pub(super) enum Input {
    Source(Source),
    /// An object, a library, or a source in another language.
    Other(OsString),
    Flag(OsString),
}

#[derive(Debug)]
pub(super) struct Options {
    pub(super) action: Action,
    pub(super) output: Option<PathBuf>,
    pub(super) abi: &'static Abi,
    /// Never empty. They share one host.
    pub(super) devices: Vec<&'static Device>,
    pub(super) host_ir: Option<PathBuf>,
    pub(super) scheme: Scheme,
    pub(super) inputs: Vec<Input>,
    pub(super) host_flags: Vec<OsString>,
    pub(super) device_flags: Vec<OsString>,
    /// `-MD` and related flags, which only the first run of the preprocessor gets.
    pub(super) dependency_flags: Vec<OsString>,
    /// False under `-fopenmp-simd` alone, or `-fno-openmp`.
    pub(super) openmp: bool,
    pub(super) mandatory: bool,
    pub(super) force_shared_memory: bool,
}

fn usage<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Usage(message.into()))
}

fn choose<'a, T>(
    option: &str,
    value: &OsStr,
    choices: impl Iterator<Item = (&'a str, T)>,
) -> Result<T> {
    let (names, mut values): (Vec<_>, Vec<_>) = choices.unzip();
    match names.iter().position(|&name| value == name) {
        Some(index) => Ok(values.swap_remove(index)),
        None => usage(format!(
            "{option} takes {}, not '{}'",
            names.join(", "),
            value.display()
        )),
    }
}

impl Options {
    pub(super) fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let (output, devices, host_ir, scheme, inputs, host_flags, device_flags, dependency_flags) =
            Default::default();
        let mut options = Self {
            action: Action::Program,
            output,
            abi: &ABIS[0],
            devices,
            host_ir,
            scheme,
            inputs,
            host_flags,
            device_flags,
            dependency_flags,
            openmp: true,
            mandatory: false,
            force_shared_memory: false,
        };
        let mut arguments = expand_response_files(arguments.into_iter().collect())?;
        let (mut language, mut openmp, mut simd) = (None, None, false);
        let (mut architectures, mut names_cpu) = (Vec::new(), false);
        while let Some(argument) = arguments.pop_front() {
            let whole = argument.to_string_lossy();
            let joined = [
                "--emit=",
                "--device=",
                "--abi=",
                "--host-ir=",
                "--kernels=",
                "--offload-arch=",
                "-MF",
                "-MT",
                "-MQ",
                "-o",
                "-x",
            ];
            let prefix = joined
                .into_iter()
                .find(|prefix| whole.starts_with(prefix) && whole != *prefix);
            let name = prefix.map_or(&*whole, |prefix| prefix.trim_end_matches('='));
            let mut value = || match prefix {
                Some(prefix) => {
                    Ok(OsStr::from_bytes(&argument.as_bytes()[prefix.len()..]).to_owned())
                }
                None => arguments
                    .pop_front()
                    .map_or_else(|| usage(format!("{name} needs a value")), Ok),
            };
            let mut action = Action::Program;
            match name {
                "--emit" => {
                    let forms = [
                        ("host-ir", Action::HostIr),
                        ("device-ir", Action::DeviceIr),
                        ("pair", Action::Pair),
                    ];
                    action = choose(name, &value()?, forms.into_iter())?;
                }
                "--device" => options.devices.push(choose(
                    name,
                    &value()?,
                    DEVICES.iter().map(|device| (device.name, device)),
                )?),
                "--offload-arch" => architectures.push(value()?),
                "--abi" => {
                    options.abi = choose(name, &value()?, ABIS.iter().map(|abi| (abi.name, abi)))?
                }
                "--kernels" => {
                    options.scheme = choose(
                        name,
                        &value()?,
                        [("master-worker", Scheme::MasterWorker)].into_iter(),
                    )?
                }
                "--host-ir" => options.host_ir = Some(value()?.into()),
                "-o" => options.output = Some(value()?.into()),
                "-x" => language = Some(value()?).filter(|language| language != "none"),
                "-Xarch_host" => options.host_flags.push(value()?),
                "-Xarch_device" | "-Xopenmp-target" => options.device_flags.push(value()?),
                "-MD" | "-MMD" | "-MP" => options.dependency_flags.push(name.into()),
                "-MF" | "-MT" | "-MQ" => options.dependency_flags.extend([name.into(), value()?]),
                "-h" | "--help" => action = Action::Help,
                "--version" => action = Action::Version,
                "-c" => action = Action::Objects,
                "-S" | "-emit-llvm" | "-###" => {
                    return usage(format!("{name} is not supported; --emit prints IR"));
                }
                "-fopenmp" | "-fopenmp=libomp" | "-fno-openmp" => {
                    openmp = Some(name != "-fno-openmp")
                }
                "-fopenmp-offload-mandatory" => options.mandatory = true,
                "-fopenmp-force-usm" => options.force_shared_memory = true,
                "-fopenmp-targets=nvptx64" | "-fopenmp-targets=nvptx64-nvidia-cuda" => {
                    options.devices.push(&DEVICES[1])
                }
                _ if name.starts_with("-save-temps") => {}
                _ if name.starts_with("-fopenmp-targets=x86_64") => names_cpu = true,
                _ if name.starts_with("-fopenmp-targets=") || name.starts_with("--offload-") => {
                    return usage(format!(
                        "{name} is not supported; --device or --offload-arch chooses the device"
                    ));
                }
                "-" => {
                    return usage(
                        "a source cannot come from standard input, since its file's identity is part of each kernel's name",
                    );
                }
                _ if name.starts_with('-') => {
                    if matches!(name, "-E" | "-M" | "-MM" | "-fsyntax-only")
                        || ["-print-", "--print-", "-dump"]
                            .iter()
                            .any(|query| name.starts_with(query))
                    {
                        action = Action::Delegate;
                    }
                    simd |= name == "-fopenmp-simd";
                    let second = TAKES_VALUE.contains(&name).then(value).transpose()?;
                    options.inputs.extend(
                        [argument.clone()]
                            .into_iter()
                            .chain(second)
                            .map(Input::Flag),
                    );
                }
                _ => options
                    .inputs
                    .push(input(argument.clone(), language.as_deref())),
            }
            options.action = options.action.max(action);
        }
        options.openmp = openmp.unwrap_or(!simd);
        architectures.dedup();
        match &architectures[..] {
            [] => {}
            [architecture] => {
                let gpu = gpu(&architecture.to_string_lossy())?;
                options.devices.retain(|device| device.name != gpu.name);
                options.devices.push(gpu);
            }
            _ => return usage("--offload-arch takes one architecture"),
        }
        if names_cpu && options.action <= Action::Objects {
            options.devices.push(&DEVICES[0]);
        }
        if options.action != Action::Pair {
            options.devices.dedup_by_key(|device| device.name);
        }
        if options.devices.is_empty() {
            options.devices.push(&DEVICES[0]);
        }
        options.check()
    }

    fn check(mut self) -> Result<Self> {
        let (first, builds) = (self.devices[0], self.action <= Action::Objects);
        let can_run = DEVICES[..2].iter().any(|device| device.name == first.name);
        let is_nvptx = |device: &&Device| device.gpu.as_ref().is_some_and(|gpu| gpu.is_nvidia);
        if builds
            && self
                .inputs
                .iter()
                .all(|input| matches!(input, Input::Flag(_)))
        {
            if !self.flags().any(|flag| flag == "-v") {
                return usage("no input files; see offemit --help");
            }
            self.action = Action::Delegate;
        }
        match self
            .devices
            .iter()
            .find(|device| device.host_triple != first.host_triple)
        {
            Some(other) => usage(format!(
                "{} and {} have different hosts, so each needs a run of its own",
                first.name, other.name
            )),
            None if self.devices.len() > 1 && self.action != Action::Pair => {
                usage("only --emit pair takes more than one --device")
            }
            None if builds && !can_run => usage(
                "programs and objects are for --device x86_64 or nvptx64, which the runtime can run; use --emit for the others",
            ),
            None if self.host_ir.is_some() && self.action != Action::DeviceIr => {
                usage("--host-ir goes with --emit device-ir")
            }
            None if self.scheme == Scheme::MasterWorker && !self.devices.iter().all(is_nvptx) => {
                usage("--kernels master-worker needs --device nvptx64 or nvptx")
            }
            None => Ok(self),
        }
    }

    /// The flags for every run of clang.
    pub(super) fn flags(&self) -> impl Iterator<Item = &OsString> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Flag(flag) => Some(flag),
            _ => None,
        })
    }

    pub(super) fn only_source(&self) -> Result<&Source> {
        let files: Vec<_> = self
            .inputs
            .iter()
            .filter(|input| !matches!(input, Input::Flag(_)))
            .collect();
        match files[..] {
            [Input::Source(source)] => Ok(source),
            [Input::Other(path)] => usage(format!(
                "{} is not a C or C++ source; -x c or -x c++ says that it is",
                path.display()
            )),
            _ => usage(format!("--emit takes one source file, not {}", files.len())),
        }
    }
}

/// The device that `--offload-arch` names.
fn gpu(architecture: &str) -> Result<&'static Device> {
    match Device::nvidia(architecture) {
        Some(device) => Ok(device),
        None if architecture.starts_with("gfx") && !architecture.contains(',') => {
            Err(Error::Unsupported {
                place: "offemit".into(),
                what: "a program for an AMD GPU".into(),
            })
        }
        None => usage(format!(
            "--offload-arch takes one NVIDIA architecture, such as sm_70, not '{architecture}'"
        )),
    }
}

fn input(argument: OsString, language: Option<&OsStr>) -> Input {
    let extension = Path::new(&argument).extension();
    let language = match language.or(extension).and_then(OsStr::to_str) {
        Some("c" | "i" | "cpp-output") => Language::C,
        Some(other)
            if ["c", "cc", "cp", "cpp", "cxx", "c++", "ii"].contains(&&*other.to_lowercase()) =>
        {
            Language::Cxx
        }
        _ => return Input::Other(argument),
    };
    Input::Source(Source {
        path: argument.into(),
        language,
    })
}

fn expand_response_files(mut pending: VecDeque<OsString>) -> Result<VecDeque<OsString>> {
    let (mut expanded, mut files) = (VecDeque::new(), 0);
    while let Some(argument) = pending.pop_front() {
        let Some(path) = argument
            .as_bytes()
            .strip_prefix(b"@")
            .map(OsStr::from_bytes)
        else {
            expanded.push_back(argument);
            continue;
        };
        files += 1;
        if files > MOST_RESPONSE_FILES {
            return usage(format!(
                "more than {MOST_RESPONSE_FILES} response files; does {} include itself?",
                path.display()
            ));
        }
        let text = source_text::normalized(&super::read(path.as_ref())?);
        let Some(words) = shlex::bytes::split(&text) else {
            return usage(format!("{} has an unclosed quote", path.display()));
        };
        words
            .into_iter()
            .rev()
            .for_each(|word| pending.push_front(OsString::from_vec(word)));
    }
    Ok(expanded)
}
