//! Questions that need a compile but no verdict: `offcheck show` and `offcheck toolchains`.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::decoded::{Decoded, Depth};
use crate::{
    case::{Case, Setting},
    model::{Device, Side},
    toolchain::{Kind, Toolchain, Workbench, process},
};

/// The samples have one target region, and include no header.
const C_SAMPLE: &str = "void f(int x) {\n#pragma omp target\n  x++;\n}\n";
const FORTRAN_SAMPLE: &str = "subroutine f(x)\n!$omp target map(x)\nx = 1\n!$omp end target\nend\n";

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

/// The devices for which the toolchain turns a region into a kernel.
pub(crate) fn devices(toolchain: &Toolchain, bench: &Workbench) -> Result<Vec<Device>> {
    let (name, sample) = match toolchain.kind {
        Kind::Flang => ("sample.f90", FORTRAN_SAMPLE),
        _ => ("sample.c", C_SAMPLE),
    };
    let folder = bench.folder()?;
    fs::write(folder.path().join(name), sample)?;
    let case = Case::load_scratch(&folder.path().join(name))?;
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
