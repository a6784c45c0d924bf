//! Judges modules that are given as IR, with no toolchain: `diff --ir` and `audit --host-ir`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{
    check::{self, Conclusion, Record},
    decoded::{Decoded, Depth},
    texts::JobTexts,
};
use crate::{
    audit::{self, Texts},
    case::Corpus,
    ir::Module,
    model::{Device, Glob, Language, Offload, Outcome, Party, Run, Scope, Side, Step},
    toolchain::{Job, Workbench},
};

const GIVEN: &str = "the given modules";

pub(crate) fn diff(
    [old, new]: [&Path; 2],
    contract_only: bool,
    allowed: &[Glob],
    rerun: Vec<String>,
) -> Result<Run> {
    let texts = [Workbench::read_ir(old)?, Workbench::read_ir(new)?];
    let decode = |text, path: &Path| {
        Decoded::lone(text).with_context(|| format!("{} is malformed", path.display()))
    };
    let (expected, found) = (decode(&texts[0], old)?, decode(&texts[1], new)?);
    let mut outcome = outcome(new, Step::Diff, found.offload(), rerun);
    let depth = if contract_only {
        Depth::Nothing
    } else {
        Depth::WholeModule
    };
    outcome.findings = check::diff::compare(&expected, &found, depth)?;
    (outcome.reference, outcome.candidate) = (old.display().to_string(), new.display().to_string());
    outcome.scope = Scope::Both;
    Ok(run(vec![outcome], allowed))
}

/// Each pair is a host module and its device module. `flags` find the source's headers.
pub(crate) fn audit(
    pairs: &[[&Path; 2]],
    flags: &[String],
    allowed: &[Glob],
    rerun: &[String],
    bench: &Workbench,
) -> Result<Run> {
    let defaults = Corpus::default();
    // If the source still exists, the default compiler can preprocess it.
    let [clang, flang] = [Language::C, Language::Fortran]
        .map(|language| bench.toolchain(&defaults.references(language)[0]).ok());
    let mut outcomes = Vec::new();
    let mut programs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for [host_path, device_path] in pairs {
        let modules = [
            Workbench::read_ir(host_path)?,
            Workbench::read_ir(device_path)?,
        ];
        let (host, device) = (
            parse(host_path, &modules[0], Side::Host)?,
            parse(device_path, &modules[1], Side::Device)?,
        );
        let (job, triple) = (job(host_path, &host, flags)?, device.triple.to_owned());
        let target = Device::of_triple(&triple);
        let toolchain = if job.language == Language::Fortran {
            &flang
        } else {
            &clang
        };
        let source = job.directory.join(&job.source);
        let texts = JobTexts::new(
            toolchain.as_ref().filter(|_| target.is_some()),
            bench,
            job,
            target.unwrap_or(Device::X86_64),
        );
        let malformed = || {
            format!(
                "{} or {} is malformed",
                host_path.display(),
                device_path.display()
            )
        };
        let decoded = Decoded::of_modules([Some(host), Some(device)]).with_context(malformed)?;
        let unit = decoded.audit(&texts).with_context(malformed)?;
        programs
            .entry(triple)
            .or_default()
            .push((unit, texts, source, outcomes.len()));
        outcomes.push(outcome(
            device_path,
            Step::Audit,
            decoded.offload(),
            rerun.to_vec(),
        ));
    }
    for units in programs.into_values() {
        for mut fault in audit::program(&Vec::from_iter(
            units
                .iter()
                .map(|(unit, texts, ..)| (unit, texts as &dyn Texts)),
        )) {
            let (.., source, index) = &units[fault.unit];
            fault.file.get_or_insert_with(|| source.clone());
            let party = Party {
                role: None,
                toolchain: GIVEN.to_owned(),
            };
            outcomes[*index]
                .findings
                .push(check::audit::finding(fault, party));
        }
        units
            .into_iter()
            .try_for_each(|(_, texts, ..)| texts.finish())?;
    }
    Ok(run(outcomes, allowed))
}

fn outcome(path: &Path, step: Step, offload: Offload, rerun: Vec<String>) -> Outcome {
    let mut record = Record::default();
    record.conclude(step, Conclusion::Ran);
    record.coverage.offload = Some(offload);
    Outcome {
        case: path.to_owned(),
        variant: None,
        candidate: String::new(),
        reference: GIVEN.to_owned(),
        device: None,
        scope: Scope::Alone,
        findings: Vec::new(),
        coverage: record.coverage,
        blessed: 0,
        rerun,
    }
}

fn run(outcomes: Vec<Outcome>, allowed: &[Glob]) -> Run {
    let mut run = Run {
        outcomes,
        ..Run::default()
    };
    run.setup.allowed = allowed.to_vec();
    run.require_offload_code();
    run
}

/// The module's source path is relative to the compiler's working directory, which is most likely
/// the module's own folder or the current one.
fn job(host_path: &Path, host: &Module<'_>, flags: &[String]) -> Result<Job> {
    let source = PathBuf::from(host.source_path());
    let beside = host_path
        .parent()
        .filter(|folder| folder.join(&source).is_file());
    let directory = std::env::current_dir()?.join(beside.unwrap_or(Path::new("")));
    let language = Language::of(&source).unwrap_or(Language::Cxx);
    let pinned = language
        .pinned_flags()
        .iter()
        .map(|flag| (*flag).to_owned());
    Ok(Job {
        flags: pinned.chain(flags.iter().cloned()).collect(),
        ..Job::new(directory, crate::case::as_argument(&source), language)
    })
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
