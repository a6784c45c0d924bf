//! Builds a program through a compiler's driver.

use std::{ffi::OsString, fs, path::Path, process::Command};

use anyhow::{Context, Result};

use super::{
    Invocation, Job, Kind, OFFEMIT_FRONT_END, Product, ProgramJob, Runtime, Simulator, Target,
    Toolchain, Workbench, process::Output,
};
use crate::model::{CompileFault, Device, GpuKind, Language, Packaging};

/// The first release of clang that takes `--offload-arch` for OpenMP.
const FIRST_WITH_OFFLOAD_ARCH: u32 = 15;

/// The parts of a driver's command line that follow from the toolchain and the device.
#[derive(Clone, Copy)]
pub(super) struct Driver<'d> {
    pub(super) toolchain: &'d Toolchain,
    pub(super) runtime: &'d Runtime,
    pub(super) program: &'d ProgramJob,
    pub(super) bench: &'d Workbench,
}

impl Driver<'_> {
    pub(super) fn command(&self, language: Language) -> Result<Command> {
        let Self {
            toolchain, program, ..
        } = self;
        let mut command = match &program.target {
            Target::SimulatedGpu(simulator) => {
                simulator.driver(toolchain, self.bench, program.debug)
            }
            _ => Command::new(&toolchain.path),
        };
        // The driver looks for the device runtime there.
        command.env("LIBRARY_PATH", self.runtime.search_path("LIBRARY_PATH")?);
        command.args(self.mode_flag(language));
        command.args((toolchain.kind == Kind::Clang).then_some("-fno-crash-diagnostics"));
        if let Some(headers) = self
            .runtime
            .headers
            .as_ref()
            .filter(|_| toolchain.kind == Kind::Clang)
        {
            command.arg("-idirafter").arg(headers);
        }
        command.args(program.debug.then(|| match program.target {
            // valgrind 3.19 cannot read DWARF 5.
            Target::Cpu => "-gdwarf-4",
            // flang 22 crashes on line tables alone.
            _ if toolchain.kind == Kind::Flang => "-g",
            // Full debug info would change the kernels, and reports need only their lines.
            _ => "-gline-tables-only",
        }));
        if program.asan_runtime.is_some() {
            command.args(["-fsanitize=address", "-fno-sanitize-link-runtime"]);
        }
        Ok(command)
    }

    /// What makes one driver serve for C++, or for another ABI.
    fn mode_flag(&self, language: Language) -> Option<String> {
        let release = self.toolchain.release;
        match (self.toolchain.kind, language) {
            (Kind::Clang, Language::Cxx) => Some("--driver-mode=g++".to_owned()),
            (Kind::Offemit, _) if release != OFFEMIT_FRONT_END => Some(format!("--abi={release}")),
            _ => None,
        }
    }

    pub(super) fn openmp_flags(&self, offloads: bool) -> Vec<OsString> {
        let (target, toolchain) = (&self.program.target, self.toolchain);
        let triple = format!("-fopenmp-targets={}", toolchain.triple_of(target.device()));
        let flags = match target.architecture() {
            _ if !offloads => Vec::new(),
            None => vec![triple],
            Some(gpu) if toolchain.release < FIRST_WITH_OFFLOAD_ARCH => {
                vec![triple, "-Xopenmp-target".into(), format!("-march={gpu}")]
            }
            Some(gpu) => vec![format!("--offload-arch={gpu}")],
        };
        ["-fopenmp".to_owned()]
            .into_iter()
            .chain(flags)
            .map(Into::into)
            .collect()
    }

    pub(super) fn asan_flags(&self) -> Vec<OsString> {
        let Some(asan) = &self.program.asan_runtime else {
            return Vec::new();
        };
        let mut flags = vec![asan.into()];
        // These releases do not hand the sanitizer on to the device's link.
        if (FIRST_WITH_OFFLOAD_ARCH..19).contains(&self.toolchain.release) {
            flags.extend(["-Xoffload-linker".into(), asan.into()]);
        }
        flags
    }

    pub(super) fn link_flags(&self) -> Vec<OsString> {
        let asan = self.program.asan_runtime.as_deref();
        // The older kind of run path comes before `LD_LIBRARY_PATH`.
        let mut flags =
            Vec::from(["-lm", "-latomic", "-Wl,--disable-new-dtags"].map(OsString::from));
        let folders = self.runtime.folders.iter().map(AsRef::as_ref);
        for folder in folders.chain(asan.and_then(Path::parent)) {
            flags.extend(
                ["-L", "-Wl,-rpath,"]
                    .map(|option| OsString::from_iter([option.as_ref(), folder.as_os_str()])),
            );
        }
        flags
    }
}

/// Most of a link's time goes into checking libomptarget's own references to libLLVM. That check is
/// left out, unless the flags may name a shared library of the user's.
pub(super) fn quick_link_flag(flags: &[String]) -> Option<&'static str> {
    let names_library =
        |flag: &String| flag.starts_with("-l") && flag != "-lm" || flag.contains(".so");
    (!flags.iter().any(names_library)).then_some("-Wl,--allow-shlib-undefined")
}

/// `fault` classifies how the driver ended.
pub(super) fn build(
    invocation: Invocation<'_>,
    program: &ProgramJob,
    fault: impl Fn(&Output) -> Result<Option<CompileFault>>,
) -> Result<Product> {
    let Invocation {
        toolchain,
        bench,
        reads,
        ..
    } = invocation;
    let folder = bench.folder()?;
    let runtime = toolchain
        .runtime()
        .with_context(|| format!("{toolchain} has no offload runtime"))?;
    let driver = Driver {
        toolchain,
        runtime,
        program,
        bench,
    };
    let command = |job: &Job, language| -> Result<Command> {
        let mut command = driver.command(language)?;
        command
            .current_dir(&job.directory)
            .args(driver.openmp_flags(job.offloads()));
        if toolchain.kind == Kind::Flang {
            command
                .arg("-module-dir")
                .arg(folder.path())
                .args(invocation.module_options(job)?);
        }
        if let Some(reads) = reads {
            reads.follow_drivers(&mut command);
        }
        Ok(command)
    };
    let first = program.units.first().context("a program needs a unit")?;
    let has_cxx = program
        .units
        .iter()
        .any(|job| job.language == Language::Cxx);
    let language = if has_cxx {
        Language::Cxx
    } else {
        first.language
    };
    let linker = |job| -> Result<Command> {
        let mut link = command(job, language)?;
        link.args(driver.asan_flags());
        Ok(link)
    };
    let mut link = linker(first)?;
    let (mut steps, mut libraries, mut members) = (Vec::new(), Vec::new(), Vec::new());
    if program.units.len() == 1 {
        link.arg(&first.source).args(first.xarch_flags());
    } else {
        for (index, job) in program.units.iter().enumerate() {
            let object = folder.path().join(format!("{index}.o"));
            let mut compile = command(job, job.language)?;
            compile
                .arg("-c")
                .arg(&job.source)
                .args(job.compile_flags())
                .args(job.xarch_flags());
            let is_shared = job.packaging == Packaging::SharedLibrary;
            compile
                .args(is_shared.then_some("-fPIC"))
                .arg("-o")
                .arg(&object);
            steps.push(compile);
            match job.packaging {
                Packaging::Object => drop(link.arg(object)),
                Packaging::Archive => members.push(object),
                Packaging::SharedLibrary => {
                    let name = Product::library_name(libraries.len());
                    let mut step = linker(job)?;
                    step.args(["-shared", "-Xlinker", "-soname", "-Xlinker", &name])
                        .arg(object);
                    let library = folder.path().join(name);
                    step.args(&job.flags)
                        .args(driver.link_flags())
                        .arg("-o")
                        .arg(&library);
                    steps.push(step);
                    libraries.push(library);
                }
            }
        }
    }
    if !libraries.is_empty() {
        link.args(&libraries).arg("-Wl,-rpath,$ORIGIN");
    }
    if !members.is_empty() {
        let archive = folder.path().join("units.a");
        let mut step = Command::new("ar");
        step.arg("rcs").arg(&archive).args(members);
        steps.push(step);
        link.arg(archive);
    }
    link.args(quick_link_flag(&first.flags));
    let executable = folder.path().join("program");
    link.args(&first.flags)
        .args(driver.link_flags())
        .arg("-o")
        .arg(&executable);
    for mut step in steps.into_iter().chain([link]) {
        let output = bench.run_tool(&mut step)?;
        if matches!(program.target, Target::SimulatedGpu(_)) {
            Simulator::check_build(&output)?;
        }
        if let Some(fault) = fault(&output)? {
            return Ok(Product::new(Err(fault), output.stderr));
        }
    }
    let read = |path| {
        fs::read(path).with_context(|| format!("{toolchain} succeeded without writing a program"))
    };
    Ok(Product {
        result: Ok(read(executable)?),
        libraries: libraries.into_iter().map(read).collect::<Result<_>>()?,
        stderr: String::new(),
    })
}

impl Toolchain {
    /// How to build a program without offcheck: the words to put before the driver and before the
    /// program, and the driver's flags.
    pub(crate) fn portable_build(
        &self,
        bench: &Workbench,
        device: Device,
        language: Language,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let runtime = self
            .runtime()
            .with_context(|| format!("{self} has no offload runtime"))?;
        let executor = bench.executor(device, GpuKind::Simulated);
        let target = executor
            .map(|own| own.target(bench))
            .transpose()?
            .and_then(Result::ok);
        let target = target.with_context(|| format!("programs do not run on {device}"))?;
        let program = ProgramJob::new(target, Vec::new(), bench.timeout);
        let driver = Driver {
            toolchain: self,
            runtime,
            program: &program,
            bench,
        };
        let library = runtime.search_path("LIBRARY_PATH")?;
        let mut before = vec![
            "env".to_owned(),
            format!("LIBRARY_PATH={}", library.display()),
        ];
        before.push("OMP_TARGET_OFFLOAD=MANDATORY".to_owned());
        if let Target::SimulatedGpu(simulator) = &program.target {
            before.extend(
                [
                    &simulator.path.display().to_string(),
                    "run",
                    "--quiet",
                    "--",
                ]
                .map(String::from),
            );
        }
        let headers = runtime.headers.iter().filter(|_| self.kind == Kind::Clang);
        let headers = headers.flat_map(|folder| ["-idirafter".into(), folder.into()]);
        let flags = driver
            .mode_flag(language)
            .map(OsString::from)
            .into_iter()
            .chain(driver.openmp_flags(true))
            .chain(headers)
            .chain(driver.link_flags());
        Ok((
            before,
            flags.map(|flag| flag.display().to_string()).collect(),
        ))
    }
}
