//! Builds a program through a compiler's driver.

use std::{env, ffi::OsString, fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use super::{
    Invocation, Job, Kind, OFFEMIT_FRONT_END, Product, ProgramJob, Runtime, Simulator, Target,
    Toolchain, Workbench, probe, process::Output,
};
use crate::model::{CompileFault, Device, GpuKind, Language, Packaging};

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
        let dialect = self.toolchain.dialect;
        let program = dialect.program(self, language);
        let mut command = match &self.program.target {
            Target::SimulatedGpu(simulator) => {
                let mut command = simulator.driver(self.toolchain, self.bench, self.program.debug);
                command.arg(program);
                command
            }
            _ => Command::new(program),
        };
        // The driver looks for the device runtime there.
        command.env("LIBRARY_PATH", self.runtime.search_path("LIBRARY_PATH")?);
        // offemit looks for it on PATH, where a release that offcheck has installed need not be.
        if let Some(linker) = self.toolchain.linker() {
            let path = env::var_os("PATH").unwrap_or_default();
            let folders = env::split_paths(&path).chain([linker.with_file_name("")]);
            command.env("PATH", env::join_paths(folders)?);
        }
        command.args(dialect.language_flags(self, language));
        command.args(dialect.instrumentation_flags(self));
        Ok(command)
    }

    pub(super) fn openmp_flags(&self, offloads: bool) -> Vec<OsString> {
        self.toolchain.dialect.openmp_flags(self, offloads)
    }

    pub(super) fn link_flags(&self) -> Vec<OsString> {
        self.toolchain.dialect.link_flags(self)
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
    let dialect = toolchain.dialect;
    let command = |job: &Job, language| -> Result<Command> {
        let mut command = driver.command(language)?;
        command
            .current_dir(&job.directory)
            .args(driver.openmp_flags(job.offloads()));
        if job.language == Language::Fortran {
            command.args(dialect.module_flags(invocation, job, folder.path())?);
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
        link.args(&program.asan_runtime);
        Ok(link)
    };
    let mut link = linker(first)?;
    let (mut steps, mut libraries, mut members) = (Vec::new(), Vec::new(), Vec::new());
    if program.units.len() == 1 {
        link.arg(&first.source).args(dialect.pass_flags(first));
    } else {
        for (index, job) in program.units.iter().enumerate() {
            let object = folder.path().join(format!("{index}.o"));
            let mut compile = command(job, job.language)?;
            compile
                .arg("-c")
                .arg(&job.source)
                .args(toolchain.respelled(job.compile_flags()))
                .args(dialect.pass_flags(job));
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
                    step.args(toolchain.respelled(&job.flags))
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
    link.args(toolchain.respelled(&first.flags))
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
    /// The clang with which offemit links for another ABI than its front end's.
    pub(super) fn linker(&self) -> Option<PathBuf> {
        let has_one = self.kind == Kind::Offemit && self.release != OFFEMIT_FRONT_END;
        has_one.then(|| probe::locate(&format!("clang-{}", self.release)).ok())?
    }

    /// A case's flags as this toolchain's driver takes them.
    pub(crate) fn respelled<'f>(&self, flags: impl IntoIterator<Item = &'f String>) -> Vec<String> {
        let kept = flags
            .into_iter()
            .filter_map(|own| self.dialect.respell(own));
        kept.map(String::from).collect()
    }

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
        let flags = self.dialect.language_flags(&driver, language).into_iter();
        let flags = flags
            .chain(driver.openmp_flags(true))
            .chain(driver.link_flags());
        Ok((
            before,
            flags.map(|flag| flag.display().to_string()).collect(),
        ))
    }
}
