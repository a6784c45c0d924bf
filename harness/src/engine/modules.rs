//! Makes plans for modules that are given as IR: `diff --ir` and `audit --host-ir`.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};

use super::{Plan, Settings, decoded::Decoded, judge::judge_program, thread_pool};
use crate::{
    case::{Case, Corpus},
    ir::Module,
    model::{Device, Language, Run, Side},
    toolchain::{Kind, Pair, Toolchain, Workbench},
};

const GIVEN: &str = "the given modules";

pub(crate) fn diff(
    [old, new]: [&Path; 2],
    settings: &Settings,
    rerun: &[String],
    bench: &Workbench,
) -> Result<Run> {
    let given = |path: &Path| -> Result<Toolchain> {
        let pair = Pair {
            host: Arc::new(Workbench::read_ir(path)?),
            device: None,
        };
        Ok(Toolchain::given(
            &path.display().to_string(),
            Kind::Clang,
            pair,
            None,
        ))
    };
    let (reference, candidate) = (given(old)?, given(new)?);
    let case = Case::of_modules(new, env::current_dir()?, PathBuf::new());
    let plan = Plan::new(
        &case,
        &candidate,
        Some(&reference),
        &[Device::X86_64],
        settings,
        bench,
    )?;
    judge(&[plan], settings, rerun)
}

/// Each pair is a host module and its device module. The settings' flags find the source's headers.
pub(crate) fn audit(
    pairs: &[[&Path; 2]],
    settings: &Settings,
    rerun: &[String],
    bench: &Workbench,
) -> Result<Run> {
    let units = pairs
        .iter()
        .map(|paths| unit(*paths, bench))
        .collect::<Result<Vec<_>>>()?;
    let plans = units.iter().map(|(case, toolchain, device)| {
        Plan::new(case, toolchain, None, &[*device], settings, bench)
    });
    judge(&plans.collect::<Result<Vec<_>>>()?, settings, rerun)
}

fn unit(
    [host_path, device_path]: [&Path; 2],
    bench: &Workbench,
) -> Result<(Case, Toolchain, Device)> {
    let host = Workbench::read_ir(host_path)?;
    let device = Workbench::read_ir(device_path)?;
    let source = PathBuf::from(parse(host_path, &host, Side::Host)?.source_path());
    let target = Device::of_triple(parse(device_path, &device, Side::Device)?.triple);
    // The source's path is relative to the compiler's working directory, which is most likely the
    // module's own folder or the current one.
    let beside = host_path
        .parent()
        .filter(|folder| folder.join(&source).is_file());
    let directory = env::current_dir()?.join(beside.unwrap_or(Path::new("")));
    let case = Case::of_modules(device_path, directory, source);

    let defaults = Corpus::default();
    let preprocessor =
        target.and_then(|_| bench.toolchain(&defaults.references(case.language)[0]).ok());
    let kind = if case.language == Language::Fortran {
        Kind::Flang
    } else {
        Kind::Clang
    };
    let pair = Pair {
        host: Arc::new(host),
        device: Some(Arc::new(device)),
    };
    // The device only groups the units of one image. The rules read the module's own triple.
    Ok((
        case,
        Toolchain::given(GIVEN, kind, pair, preprocessor),
        target.unwrap_or(Device::I386),
    ))
}

/// Judges the plans as the units of one program.
fn judge(plans: &[Plan<'_>], settings: &Settings, rerun: &[String]) -> Result<Run> {
    let mut run = Run::default();
    for judgements in
        thread_pool(None)?.install(|| judge_program(&Vec::from_iter(plans), |_| {}))?
    {
        for judgement in judgements? {
            let mut outcome = judgement.outcome;
            outcome.device = None;
            outcome.rerun = rerun.to_vec();
            run.outcomes.push(outcome);
        }
    }
    run.setup.allowed.clone_from(&settings.allowed);
    run.require_offload_code();
    Ok(run)
}

fn parse<'t>(path: &Path, text: &'t str, side: Side) -> Result<Module<'t>> {
    let path = path.display();
    let module = Module::parse(text).with_context(|| format!("{path} is malformed"))?;
    ensure!(
        !module.triple.is_empty(),
        "{path} has no target triple, so it is no compiler's module"
    );
    // Release 11 and other producers may not mark a CPU device's module, so an unmarked module can
    // be on either side.
    let is_device = Decoded::side_of(&module)? == Side::Device;
    ensure!(
        side == Side::Device || !is_device,
        "{path} is a device module, not a host module"
    );
    let launches = module
        .functions
        .iter()
        .any(|function| function.symbol.name.starts_with("__tgt_target"));
    ensure!(
        side == Side::Host || is_device || !launches,
        "{path} is a host module, not a device module"
    );
    Ok(module)
}
