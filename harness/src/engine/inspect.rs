//! Questions that need a compile but no verdict: `offcheck show` and `offcheck toolchains`.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use tempfile::TempDir;

use super::decoded::{Decoded, Depth};
use crate::{
    case::{Case, Setting},
    model::{Device, Ending, GpuKind, Language, Side},
    toolchain::{Checks, ProgramJob, Toolchain, Workbench, process},
};

/// The samples have one target region, include no header, and check their own result.
const C_SAMPLE: &str =
    "int main(void) {\n  int x = 1;\n#pragma omp target map(x)\n  x--;\n  return x;\n}\n";
const FORTRAN_SAMPLE: &str =
    "program p\nk = 1\n!$omp target map(k)\nk = k - 1\n!$omp end target\nif (k /= 0) stop 1\nend\n";

/// Calls `each` with the contract of every unit on every device, or with the normalized IR of the
/// side that `ir` names.
pub(crate) fn show(
    case: &Case,
    toolchain: &Toolchain,
    devices: &[Device],
    flags: &[String],
    ir: Option<Side>,
    bench: &Workbench,
    mut each: impl FnMut(Setting, String) -> Result<()>,
) -> Result<()> {
    let file = case.path.display();
    ensure!(
        toolchain.kind.reads(case.language),
        "{toolchain} does not read the language of {file}"
    );
    let settings: Vec<_> = (0..case.units.len())
        .flat_map(|unit| {
            devices
                .iter()
                .map(move |device| Setting::new(toolchain, *device, unit))
        })
        .collect();
    let jobs: Vec<_> = settings
        .iter()
        .map(|setting| (setting.device, case.job(*setting, flags)))
        .collect();
    for ((setting, (device, job)), compilation) in settings
        .into_iter()
        .zip(&jobs)
        .zip(toolchain.compile(bench, &jobs, None)?)
    {
        let pair = match compilation.result {
            Ok(pair) => pair,
            Err(failure) => bail!(
                "{toolchain} does not compile {file} for {device}: it {}\n{}",
                failure.fault.describe(failure.side),
                compilation.stderr.trim_end()
            ),
        };
        let decoded = Decoded::new(&pair, job, bench, Depth::WholeModule)
            .with_context(|| format!("cannot read the IR of {toolchain} for {device}"))?;
        each(
            setting,
            ir.map_or_else(
                || Ok(decoded.contract.facts.to_string()),
                |side| decoded.text(side),
            )?,
        )?;
    }
    Ok(())
}

/// A sample in the toolchain's language, and the folder that holds it.
fn sample(toolchain: &Toolchain, bench: &Workbench) -> Result<(Case, TempDir)> {
    let (name, sample) = match toolchain.kind.reads(Language::Fortran) {
        true => ("sample.f90", FORTRAN_SAMPLE),
        false => ("sample.c", C_SAMPLE),
    };
    let folder = bench.folder()?;
    fs::write(folder.path().join(name), sample)?;
    Ok((Case::load_scratch(&folder.path().join(name))?, folder))
}

/// Whether the toolchain builds a program that launches its kernel on the device, and gets the
/// right result.
pub(crate) fn runs(
    toolchain: &Toolchain,
    device: Device,
    gpu: GpuKind,
    bench: &Workbench,
) -> Result<bool> {
    let executor = bench.executor(device, gpu);
    let Some(executor) = executor.filter(|_| toolchain.builds_programs_for(device)) else {
        return Ok(false);
    };
    let Ok(target) = executor.target(bench)? else {
        return Ok(false);
    };
    let (case, _folder) = sample(toolchain, bench)?;
    let units = vec![case.job(Setting::new(toolchain, device, 0), &[])];
    let job = ProgramJob::new(target, units, bench.timeout);
    let Ok(program) = toolchain.build(bench, &job)?.0 else {
        return Ok(false);
    };
    let execution = executor.run(&program, bench, Checks::Usual)?;
    Ok(execution.output.ending == Ending::SUCCESS && execution.launches > 0)
}

/// The devices for which the toolchain turns a region into a kernel.
pub(crate) fn devices(toolchain: &Toolchain, bench: &Workbench) -> Result<Vec<Device>> {
    let (case, _folder) = sample(toolchain, bench)?;
    let makes_kernel = |device: &Device| {
        let jobs = [(*device, case.job(Setting::new(toolchain, *device, 0), &[]))];
        let pair = toolchain
            .compile(bench, &jobs, None)
            .ok()
            .and_then(|mut all| all.pop()?.result.ok());
        pair.is_some_and(|pair| {
            Decoded::new(&pair, &jobs[0].1, bench, Depth::WholeModule)
                .is_ok_and(|own| own.contract.facts.has_kind("kernel"))
        })
    };
    let devices = Device::ALL.into_par_iter().filter(makes_kernel).collect();
    process::check_interrupt()?;
    Ok(devices)
}
