//! `offcheck audit`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};

use super::{
    options::{Compiling, Running},
    session::{self, Session},
};
use crate::{
    audit::{self, Texts, Unit},
    case::{Case, Corpus, Origin, Setting},
    check::{self, Decoded, texts::JobTexts},
    contract::Side,
    input::{self, Purpose, Request},
    ir::Module,
    report::{Check, Done, Finding, Outcome, Run, Scope},
    toolchain::{Device, Fault, Job, Kind, Language, Toolchain, Workbench},
};

/// Find the host/device mismatches that a compiler ships silently
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck audit app.cpp kernels.cpp -- -Iinclude
  offcheck audit -p build/compile_commands.json --device amdgcn
  offcheck audit clang/test/OpenMP --toolchain build/bin/clang
  offcheck audit --host-ir host.ll --device-ir device.ll

Only errors give exit status 1; warnings and notes do not.")]
pub(super) struct Arguments {
    /// Sources or lit tests, folders of them, or TEST:LINE for one RUN line; with -p, some of its units
    #[arg(required_unless_present_any = ["database", "host_ir", "device_ir"], value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The units of this compile_commands.json, or of the one in this folder
    #[arg(short = 'p', value_name = "BUILD")]
    database: Option<PathBuf>,
    /// A clang, a flang, offemit, offemit:16 or offemit:22 [default: clang-22 or flang-22]
    #[arg(long, value_name = "T")]
    toolchain: Option<String>,
    /// A host module from any producer, as text; repeat both options for several units
    #[arg(long, value_name = "FILE", requires = "device_ir", conflicts_with_all = ["paths", "database", "toolchain", "devices", "filter"])]
    host_ir: Vec<PathBuf>,
    /// The device module that was built from it
    #[arg(long, value_name = "FILE", requires = "host_ir")]
    device_ir: Vec<PathBuf>,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    compiling: Compiling,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let run = if arguments.host_ir.is_empty() {
        let request = Request {
            paths: &arguments.paths,
            database: arguments.database.as_deref(),
            filter: arguments.running.filter.as_ref(),
            purpose: Purpose::Audit,
        };
        sources(
            &request,
            arguments.toolchain.as_deref(),
            &arguments.running,
            &arguments.compiling,
        )?
    } else {
        modules(&arguments)?
    };
    session::conclude(run, &arguments.running)
}

/// One case with its toolchain.
struct Task<'c> {
    case: &'c Case,
    toolchain: Toolchain,
    devices: Vec<Device>,
}

/// One case on one device, before the rules across units.
struct Examined {
    outcome: Outcome,
    /// Those that compiled, each with its source if that is not the case's own file.
    units: Vec<(Unit, Option<PathBuf>, Job)>,
}

/// Audits what `request` names, and prints nothing.
pub(super) fn sources(
    request: &Request<'_>,
    toolchain: Option<&str>,
    running: &Running,
    compiling: &Compiling,
) -> Result<Run> {
    let session = Session::start(running, compiling.timeout(None))?;
    let mut run = Run::default();
    let mut cases = input::load(request, &mut run)?;
    let chosen = toolchain.map(|name| session.toolchain(name)).transpose()?;
    if chosen
        .as_ref()
        .is_some_and(|chosen| chosen.kind == Kind::Offemit)
    {
        input::through_driver(&mut cases, &mut run);
    }
    let cases = session.select(cases, |case| &case.path, &mut run)?;
    let mut tasks = Vec::new();
    for case in &cases {
        let toolchain = match &chosen {
            Some(chosen) => chosen.clone(),
            None => session.toolchain(&Corpus::default().references(case.language)[0])?,
        };
        let mut devices = case.devices(&compiling.devices);
        devices.retain(|device| {
            let setting = Setting::new(&toolchain, *device, 0);
            case.exists_in(setting) && !case.expects_error(setting)
        });
        if devices.is_empty() {
            run.inapplicable += 1;
        } else {
            tasks.push(Task {
                case,
                toolchain,
                devices,
            });
        }
    }
    ensure!(
        !tasks.is_empty() || run.inapplicable == 0,
        "no case applies to this toolchain and these devices"
    );

    let flags = compiling.flags();
    let results = session.each(
        &tasks,
        |task| &task.case.path,
        |task| task.examine(&session.bench, &flags),
    )?;
    let mut examined = Vec::new();
    let mut programs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, (task, result)) in tasks.iter().zip(results).enumerate() {
        // A corpus's case and a lit test's variant are programs of their own.
        let alone = task.case.corpus.is_some() || matches!(task.case.origin, Origin::Lit { .. });
        match result {
            Ok(results) => {
                for result in results {
                    programs
                        .entry((alone.then_some(index), result.outcome.device))
                        .or_default()
                        .push(examined.len());
                    examined.push(result);
                }
            }
            Err(error) => run
                .errors
                .push(format!("{}: {error:#}", task.case.path.display())),
        }
    }
    for ((alone, _), members) in &programs {
        link(&mut examined, members, &session.bench);
        for &member in members {
            let outcome = &mut examined[member].outcome;
            let spans_units = |finding: &Finding| {
                finding
                    .rule
                    .as_deref()
                    .and_then(crate::model::AuditRule::named)
                    .is_some_and(|rule| rule.spans_units())
            };
            let whole = alone.is_none() && outcome.findings.iter().any(spans_units);
            let selector = if whole {
                selection(request)
            } else {
                std::mem::take(&mut outcome.rerun)
            };
            outcome.rerun = rerun(selector, outcome, compiling);
            check::allow(&running.allowed, &mut outcome.findings);
        }
    }
    run.outcomes = examined
        .into_iter()
        .map(|examined| examined.outcome)
        .collect();
    Ok(run)
}

impl Task<'_> {
    fn examine(&self, bench: &Workbench, flags: &[String]) -> Result<Vec<Examined>> {
        let (case, toolchain) = (self.case, &self.toolchain);
        let start = |device: &Device| {
            let mut examined = Examined::new(&case.path, &toolchain.name, case.selector.clone());
            examined.outcome.variant.clone_from(&case.variant);
            examined.outcome.device = Some(*device);
            examined
        };
        let mut results: Vec<_> = self.devices.iter().map(start).collect();
        if !toolchain.kind.reads(case.language) {
            for result in &mut results {
                result.outcome.findings.push(Finding::skipped(
                    Check::Compile,
                    "language",
                    format!("{toolchain} does not read this language"),
                ));
            }
            return Ok(results);
        }
        for (index, unit) in case.units.iter().enumerate() {
            let job = |device: &Device| {
                (
                    *device,
                    case.job(Setting::new(toolchain, *device, index), flags),
                )
            };
            let jobs: Vec<_> = self.devices.iter().map(job).collect();
            let compilations = toolchain.compile(bench, &jobs, None)?;
            for ((compilation, (device, job)), result) in
                compilations.iter().zip(&jobs).zip(&mut results)
            {
                match &compilation.result {
                    Ok(pair) => {
                        let texts = JobTexts::new(Some(toolchain), bench, job.clone(), *device);
                        let examined = check::audit::unit(pair, &texts).with_context(|| {
                            format!("cannot read the IR of {toolchain} for {device}")
                        })?;
                        texts.finish()?;
                        result.units.push((
                            examined,
                            (index > 0).then(|| case.directory.join(&unit.source)),
                            job.clone(),
                        ));
                    }
                    Err(failure) => {
                        let finding = check::failure(
                            &toolchain.name,
                            failure,
                            &compilation.stderr,
                            bench.timeout,
                        );
                        // Nothing is silent about a rejected file; the audit just did not take place.
                        result.outcome.findings.push(match failure.fault {
                            Fault::Rejected => {
                                Finding::skipped(Check::Compile, "invalid", finding.title)
                                    .detail(finding.detail)
                            }
                            _ => finding,
                        });
                    }
                }
            }
        }
        Ok(results)
    }
}

impl Examined {
    fn new(case: &Path, toolchain: &str, rerun: Vec<String>) -> Self {
        let outcome = Outcome {
            case: case.to_owned(),
            variant: None,
            candidate: String::new(),
            reference: toolchain.to_owned(),
            device: None,
            scope: Scope::Alone,
            findings: Vec::new(),
            done: Done::default(),
            rerun,
        };
        Self {
            outcome,
            units: Vec::new(),
        }
    }
}

/// Audits the units of `members` together, and gives each member its findings.
fn link(examined: &mut [Examined], members: &[usize], bench: &Workbench) {
    let mut units = Vec::new();
    for &member in members {
        examined[member].outcome.done.audited = !examined[member].units.is_empty();
        units.extend(examined[member].units.drain(..).map(|(unit, file, job)| {
            (
                unit,
                file,
                member,
                JobTexts::new(None, bench, job, Device::X86_64),
            )
        }));
    }
    for mut fault in audit::program(
        &units
            .iter()
            .map(|(unit, .., texts)| (unit, texts as &dyn Texts))
            .collect::<Vec<_>>(),
    ) {
        let (_, file, member, _) = &units[fault.unit];
        fault.file = fault.file.or(file.clone());
        examined[*member]
            .outcome
            .findings
            .push(check::audit::finding(fault));
    }
}

fn selection(request: &Request<'_>) -> Vec<String> {
    let database = request
        .database
        .into_iter()
        .flat_map(|path| [Path::new("-p"), path]);
    let paths = database.chain(request.paths.iter().map(PathBuf::as_path));
    paths.map(|path| path.display().to_string()).collect()
}

fn rerun(selector: Vec<String>, outcome: &Outcome, compiling: &Compiling) -> Vec<String> {
    let mut words = session::command_line("audit");
    words.extend(selector);
    words.extend(["--toolchain".to_owned(), outcome.reference.clone()]);
    words.extend(
        outcome
            .device
            .iter()
            .flat_map(|device| ["--device".to_owned(), device.to_string()]),
    );
    let flags = compiling.flags();
    words.extend((!flags.is_empty()).then(|| "--".to_owned()));
    words.extend(flags);
    words
}

fn modules(arguments: &Arguments) -> Result<Run> {
    let (hosts, devices) = (&arguments.host_ir, &arguments.device_ir);
    ensure!(
        hosts.len() == devices.len(),
        "each --host-ir needs one --device-ir"
    );
    let mut rerun = session::command_line("audit");
    for (host, device) in hosts.iter().zip(devices) {
        rerun.extend([
            "--host-ir".to_owned(),
            host.display().to_string(),
            "--device-ir".to_owned(),
            device.display().to_string(),
        ]);
    }
    let flags = arguments.compiling.flags();
    let bench = Workbench::new(arguments.compiling.timeout(None))?;
    let mut examined = Vec::new();
    let mut programs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (host_path, device_path) in hosts.iter().zip(devices) {
        let texts = [
            Workbench::read_ir(host_path)?,
            Workbench::read_ir(device_path)?,
        ];
        let host = parse(host_path, &texts[0], Side::Host)?;
        let device = parse(device_path, &texts[1], Side::Device)?;
        // The name is relative to the compiler's working directory, which is most likely one of these.
        let name = PathBuf::from(host.source_path());
        let beside = host_path.parent().unwrap_or(Path::new(""));
        let folder = if beside.join(&name).is_file() {
            beside
        } else {
            Path::new("")
        };
        let language = Language::of(&name).unwrap_or(Language::Cxx);
        let job = Job {
            directory: std::path::absolute(Path::new(".").join(folder))?,
            source: name.clone(),
            language,
            flags: flags.clone(),
            host_flags: Vec::new(),
            device_flags: Vec::new(),
            offemit_flags: Vec::new(),
            passes_apart: false,
        };
        let target = Device::of_triple(device.triple);
        let compiler = target.and_then(|_| {
            Toolchain::probe(&Corpus::default().references(language)[0], &bench).ok()
        });
        let source = JobTexts::new(
            compiler.as_ref(),
            &bench,
            job.clone(),
            target.unwrap_or(Device::X86_64),
        );
        let unit = Unit::examine(&host, Some(&device), &source).with_context(|| {
            format!(
                "{} or {} is malformed",
                host_path.display(),
                device_path.display()
            )
        })?;
        let mut result = Examined::new(device_path, "the given modules", rerun.clone());
        source.finish()?;
        result.units.push((unit, Some(folder.join(name)), job));
        programs
            .entry(device.triple.to_owned())
            .or_default()
            .push(examined.len());
        examined.push(result);
    }
    for members in programs.values() {
        link(&mut examined, members, &bench);
    }
    Ok(Run {
        outcomes: examined
            .into_iter()
            .map(|examined| examined.outcome)
            .collect(),
        ..Run::default()
    })
}

fn parse<'t>(path: &Path, text: &'t str, side: Side) -> Result<Module<'t>> {
    let path = path.display();
    let module = Module::parse(text).with_context(|| format!("{path} is malformed"))?;
    ensure!(
        !module.triple.is_empty(),
        "{path} has no target triple, so it is no compiler's module"
    );
    // Release 11 and other producers may not mark a CPU device's module, so only a host can be ruled out.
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
