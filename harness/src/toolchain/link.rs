//! Builds a program through a compiler's driver.

use std::{ffi::OsString, fs, path::Path, process::Command};

use anyhow::{Context, Result};

use super::{Invocation, Job, Kind, Product, ProgramJob, Simulator, Target, process::Output};
use crate::model::{CompileFault, Language};

/// `runtime` is the offload runtime's folder, if the driver does not find it by itself. `fault`
/// classifies how the driver ended.
pub(super) fn build(
    invocation: Invocation<'_>,
    program: &ProgramJob,
    runtime: Option<&Path>,
    fault: impl Fn(&Output) -> Result<Option<CompileFault>>,
) -> Result<Product> {
    let Invocation {
        toolchain,
        bench,
        reads,
        ..
    } = invocation;
    let folder = bench.folder()?;
    let asan_runtime = program.asan_runtime.as_deref();
    let driver = |job: &Job, language| {
        let mut command = match &program.target {
            Target::SimulatedGpu(simulator) => simulator.driver(toolchain, bench),
            _ => Command::new(&toolchain.path),
        };
        command.current_dir(&job.directory);
        match (toolchain.kind, language) {
            (Kind::Clang, Language::Cxx) => {
                command.args(["--driver-mode=g++", "-fno-crash-diagnostics"])
            }
            (Kind::Clang, _) => command.arg("-fno-crash-diagnostics"),
            (Kind::Flang, _) => command.arg("-module-dir").arg(folder.path()),
            (Kind::Offemit, _) => &mut command,
        };
        command.arg("-fopenmp");
        let (target, debug) = match program.target.architecture() {
            // Full debug info would change the kernels, and reports need only their lines.
            Some(gpu) => (format!("--offload-arch={gpu}"), "-gline-tables-only"),
            // valgrind 3.19 cannot read DWARF 5.
            None => (
                format!("-fopenmp-targets={}", program.target.device().triple()),
                "-gdwarf-4",
            ),
        };
        command.args(job.offloads().then_some(target));
        command.args(program.debug.then_some(debug));
        if asan_runtime.is_some() {
            command.args(["-fsanitize=address", "-fno-sanitize-link-runtime"]);
        }
        if let Some(reads) = reads {
            reads.follow_drivers(&mut command);
        }
        command
    };
    let first = program.units.first().context("a program needs a unit")?;
    let has_cxx = program
        .units
        .iter()
        .any(|job| job.language == Language::Cxx);
    let mut link = driver(
        first,
        if has_cxx {
            Language::Cxx
        } else {
            first.language
        },
    );
    link.args(asan_runtime);
    let mut steps = Vec::new();
    if program.units.len() == 1 {
        link.arg(&first.source).args(first.xarch_flags());
    } else {
        for (index, job) in program.units.iter().enumerate() {
            let object = folder.path().join(format!("{index}.o"));
            let mut compile = driver(job, job.language);
            compile
                .arg("-c")
                .arg(&job.source)
                .args(&job.flags)
                .args(job.xarch_flags());
            compile.arg("-o").arg(&object);
            steps.push(compile);
            link.arg(object);
        }
    }
    let executable = folder.path().join("program");
    link.args(&first.flags)
        .args(["-lm", "-latomic", "-o"])
        .arg(&executable);
    for libraries in runtime
        .into_iter()
        .chain(asan_runtime.and_then(Path::parent))
    {
        link.args(
            ["-L", "-Wl,-rpath,"]
                .map(|option| OsString::from_iter([option.as_ref(), libraries.as_os_str()])),
        );
    }
    for mut step in steps.into_iter().chain([link]) {
        let output = bench.run_tool(&mut step)?;
        if matches!(program.target, Target::SimulatedGpu(_)) {
            Simulator::check_build(&output)?;
        }
        if let Some(fault) = fault(&output)? {
            return Ok(Product {
                result: Err(fault),
                stderr: output.stderr,
            });
        }
    }
    let bytes = fs::read(&executable)
        .with_context(|| format!("{toolchain} succeeded without writing a program"))?;
    Ok(Product {
        result: Ok(bytes),
        stderr: String::new(),
    })
}
