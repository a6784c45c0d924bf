//! A test in the manner of clang's test/OpenMP: it runs the front end, and checks the IR.

use std::{env, fs, path::Path, process::Command, slice};

use anyhow::{Context, Result, bail, ensure};

use super::{
    Export, checks,
    lit::python,
    test::{Test, literal},
};
use crate::{
    engine::{Mode, Settings, modules},
    model::{Cause, Class, Device, Ending, Language, Side},
    toolchain::{Kind, Toolchain, Workbench, files},
};

/// How the options start that the driver derives from the target and the user's flags, and that can
/// change the IR. The others are left out, as LLVM's tests leave them out.
#[rustfmt::skip]
const KEPT: [&str; 11] = [
    "-std=", "-O", "-fopenmp-version=", "-debug-info-kind=", "-dwarf-version=", "-fexceptions",
    "-fcxx-exceptions", "-fgnuc-version=", "-fvisibility=", "-cpp", "-disable-llvm-verifier",
];
const KEPT_WITH_VALUE: [&str; 3] = ["-triple", "-aux-triple", "-target-feature"];
const SYSTEM_FOLDERS: [&str; 3] = ["-internal-isystem", "-internal-externc-isystem", "-isystem"];

/// The words of a command that lit replaces. Any other is the user's, and stays as it is.
const SOURCE: &str = "%s";
const HOST_BITCODE: &str = "%t.bc";
const HOST_IR: &str = "%t.host.ll";
const DEVICE_IR: &str = "%t.device.ll";
const INPUTS: &str = "%S/Inputs";
const SYSTEM_HEADERS: &str = "%system_headers";
const SUBSTITUTED: [&str; 6] = [
    SOURCE,
    HOST_BITCODE,
    HOST_IR,
    DEVICE_IR,
    INPUTS,
    SYSTEM_HEADERS,
];

const AUDITED: &str = "No compiler at hand gives the right IR, so its last RUN line asks offcheck, a checker of offload IR, whether the fault is there. A fix should replace that line with CHECK lines for its own IR.";
const FROM_OFFEMIT: &str =
    "The other compiler has no `-cc1` mode, but the CHECK lines hold for its IR.";
const WITH_SYSTEM_HEADERS: &str = "It includes system headers, so `%system_headers` stands for the `-internal-isystem` and `-internal-externc-isystem` options that `clang -###` shows.";
const WITH_OMP_HEADER: &str = "It expects OpenMP's `omp.h` in `Inputs`.";

/// From this release on, `-fopenmp-is-device` has a longer name.
const FIRST_WITH_TARGET_DEVICE: u32 = 17;

/// The commands of a test, after the name of the front end.
struct Passes {
    commands: Vec<Vec<String>>,
    /// What `%system_headers` stands for.
    system_headers: Vec<String>,
}

pub(super) fn test(export: &mut Export<'_>) -> Result<Test> {
    let passes = passes(export)?;
    let mut test = draft(export, &passes)?;
    export.settle_source(&test)?;
    let folder = export.bench.folder()?;
    let source = folder.path().join(&export.name);
    fs::write(&source, export.text(&test))?;
    let compiled = compile(export, &export.faulty, &passes, &source)?;
    if export.is_crash() {
        ensure!(
            compiled.is_err(),
            "the front end alone does not fail on the test"
        );
        test.first_telling_run = 0;
        // Both compilers may have the fault.
        if let Some(sound) = &test.passes_with
            && compile(export, sound, &passes, &source)?.is_err()
        {
            test.passes_with = None;
        }
        export.sound.clone_from(&test.passes_with);
        return Ok(test);
    }
    let found = match compiled {
        Ok(found) => found,
        Err(said) => bail!("{} does not compile the test:\n{said}", export.faulty),
    };
    if let Some(rule) = export.target.finding.cause.rule() {
        expect_clean_audit(export, rule, &source, &mut test)?;
        return Ok(test);
    }
    let sound = export
        .sound
        .as_ref()
        .context("no other toolchain gives the right IR")?;
    let expected = match sound.kind {
        Kind::Offemit => {
            test.remarks.push(FROM_OFFEMIT.to_owned());
            second_opinion(export, sound, &source)?
        }
        _ => compile(export, sound, &passes, &source)?.ok(),
    };
    let expected = expected.with_context(|| format!("{sound} does not compile the test"))?;
    let (checks, remark) = checks::choose(export, &expected, &found)?;
    test.checks = checks;
    test.remarks.extend(remark.map(str::to_owned));
    Ok(test)
}

/// The test that asks only for a module.
fn draft(export: &Export<'_>, passes: &Passes) -> Result<Test> {
    let (home, tool, expansion) = match export.faulty.kind {
        Kind::Flang => (
            "flang/test/Integration/OpenMP",
            "%flang_fc1",
            r#"[compiler, "-fc1"]"#,
        ),
        _ => (
            "clang/test/OpenMP",
            "%clang_cc1",
            r#"[compiler, "-cc1", "-internal-isystem", builtin_headers(), "-nostdsysteminc"]"#,
        ),
    };
    let run_line = |command: &Vec<String>| {
        let words = command
            .iter()
            .map(|word| match SUBSTITUTED.contains(&&**word) {
                true => word.clone(),
                false => literal(slice::from_ref(word)),
            });
        format!("{tool} {}", Vec::from_iter(words).join(" "))
    };
    let mut runs = Vec::from_iter(passes.commands.iter().map(run_line));
    let check = export.file_check("FileCheck %s");
    match runs.last_mut() {
        Some(last) if !is_audit(export) => *last += &format!(" | {check}"),
        _ => runs.push(format!(
            "%offcheck audit --host-ir {HOST_IR} --device-ir {DEVICE_IR} | {check}"
        )),
    }
    let mut test = Test {
        home,
        requires: match export.target.device {
            Device::X86_64 | Device::I386 => "x86-registered-target",
            Device::Nvptx64 | Device::Nvptx => "nvptx-registered-target",
            Device::Amdgcn => "amdgpu-registered-target",
            Device::Ppc64le => "powerpc-registered-target",
        },
        first_telling_run: runs.len() - 1,
        runs,
        checks: vec!["CHECK: target triple".to_owned()],
        substitutions: vec![(tool, expansion.to_owned())],
        passes_with: export
            .sound
            .clone()
            .filter(|sound| sound.kind != Kind::Offemit),
        ..Test::default()
    };
    if !passes.system_headers.is_empty() {
        test.substitutions
            .push((SYSTEM_HEADERS, python(&passes.system_headers)));
        test.remarks.push(WITH_SYSTEM_HEADERS.to_owned());
    }
    // Not every installation of clang has `omp.h`.
    let header = export.bench.headers().join("omp.h");
    if needs_omp_header(export) && header.exists() {
        test.inputs
            .push(("Inputs/omp.h", files::read_text(&header)?));
        test.remarks.push(WITH_OMP_HEADER.to_owned());
    }
    Ok(test)
}

/// `source` has just been compiled, so its modules lie beside it.
fn expect_clean_audit(
    export: &Export<'_>,
    rule: &str,
    source: &Path,
    test: &mut Test,
) -> Result<()> {
    let modules = [HOST_IR, DEVICE_IR].map(|name| source.with_file_name(name));
    let settings = Settings::new(Mode::Audit, Vec::new());
    let run = modules::audit(&[[&modules[0], &modules[1]]], &settings, &[], export.bench)?;
    let mut findings = run.outcomes.iter().flat_map(|outcome| &outcome.findings);
    ensure!(
        findings
            .any(|found| found.cause.rule() == Some(rule) && found.cause.class() != Class::Note),
        "the audit does not find `{rule}` in the test alone"
    );
    test.checks = vec![
        format!("CHECK-NOT: {{{{error|warning}}}}[{rule}]"),
        "CHECK: ok:".to_owned(),
    ];
    let program = env::current_exe()?.display().to_string();
    test.substitutions.push(("%offcheck", python(&[program])));
    test.remarks.push(AUDITED.to_owned());
    Ok(())
}

fn is_audit(export: &Export<'_>) -> bool {
    export.target.finding.cause.rule().is_some()
}

/// The side whose IR shows the finding.
fn side(export: &Export<'_>) -> Side {
    match &export.target.finding.cause {
        Cause::Fact(change) => change.side,
        Cause::Text(side)
        | Cause::Compile {
            side: Some(side), ..
        } => *side,
        _ => Side::Device,
    }
}

fn needs_omp_header(export: &Export<'_>) -> bool {
    export.faulty.kind == Kind::Clang && export.body.contains("omp.h")
}

fn passes(export: &Export<'_>) -> Result<Passes> {
    let faulty = &export.faulty;
    let lines = faulty.front_end_lines(export.bench, &export.job, export.target.device)?;
    let host_line = lines
        .first()
        .with_context(|| format!("the driver of {faulty} plans no pass"))?;
    let system_headers = system_headers(export, host_line);
    let options = Vec::from_iter(lines.iter().map(|line| {
        let mut options = kept_options(export, line);
        options.extend((!system_headers.is_empty()).then(|| SYSTEM_HEADERS.to_owned()));
        if needs_omp_header(export) {
            options.extend(["-idirafter", INPUTS].map(String::from));
        }
        options
    }));
    let mut commands = commands_for(export, &options, side(export));
    if is_audit(export) {
        commands.extend(commands_for(export, &options, Side::Host));
        for (command, output) in commands.iter_mut().skip(1).zip([DEVICE_IR, HOST_IR]) {
            command.pop();
            command.push(output.to_owned());
        }
    }
    Ok(Passes {
        commands,
        system_headers,
    })
}

/// The options with which the driver finds the system's headers, if the source includes any.
fn system_headers(export: &Export<'_>, line: &[String]) -> Vec<String> {
    let is_include = |line: &str| {
        let directive = line.trim_start().strip_prefix('#');
        directive.is_some_and(|rest| rest.trim_start().starts_with("include"))
    };
    if !export.body.lines().any(is_include) {
        return Vec::new();
    }
    // `%clang_cc1` names the compiler's own headers.
    let is_system_folder =
        |pair: &&[String]| SYSTEM_FOLDERS.contains(&&*pair[0]) && !pair[1].contains("/lib/clang/");
    line.windows(2)
        .filter(is_system_folder)
        .flatten()
        .cloned()
        .collect()
}

/// The part of the driver's line for one pass that matters.
fn kept_options(export: &Export<'_>, line: &[String]) -> Vec<String> {
    let job = &export.job;
    let users_flags = [&job.flags, &job.host_flags, &job.device_flags];
    let is_users = |word: &String| users_flags.iter().any(|flags| flags.contains(word));
    let mut kept = Vec::new();
    let mut words = line.iter();
    while let Some(word) = words.next() {
        if ["-D", "-U"].contains(&&**word) {
            // A wrapper's own macros are part of the compiler, and not of the test.
            let name = words.next().cloned().unwrap_or_default();
            let joined = format!("{word}{name}");
            kept.extend((is_users(&joined) || is_users(&name)).then_some(joined));
        } else if KEPT_WITH_VALUE.contains(&&**word) {
            kept.push(word.clone());
            kept.extend(words.next().cloned());
        } else if KEPT.iter().any(|start| word.starts_with(start))
            || word.starts_with('-') && job.flags.contains(word) && !word.starts_with("-i")
        {
            kept.push(word.clone());
        }
    }
    kept.dedup();
    kept
}

/// The commands that print one side's IR, after the name of the front end.
fn commands_for(export: &Export<'_>, options: &[Vec<String>], side: Side) -> Vec<Vec<String>> {
    let releases = export
        .sound
        .iter()
        .chain([&export.faulty])
        .map(|toolchain| toolchain.release);
    let is_device = match releases.min() {
        Some(FIRST_WITH_TARGET_DEVICE..) => "-fopenmp-is-target-device",
        _ => "-fopenmp-is-device",
    };
    let common = match export.job.language {
        Language::C => "-fopenmp -x c -disable-llvm-passes",
        Language::Cxx => "-fopenmp -x c++ -disable-llvm-passes",
        Language::Fortran => "-fopenmp",
    };
    let targets = format!("-fopenmp-targets={}", export.target.device.triple());
    let endings = match side {
        Side::Host => vec![format!("{targets} -emit-llvm %s -o -")],
        Side::Device => vec![
            format!("{targets} -emit-llvm-bc %s -o %t.bc"),
            format!("{is_device} -fopenmp-host-ir-file-path %t.bc -emit-llvm %s -o -"),
        ],
    };
    let pass = |(ending, options): (&String, &Vec<String>)| {
        let words = |text: &str| Vec::from_iter(text.split(' ').map(str::to_owned));
        [words(common), options.clone(), words(ending)].concat()
    };
    endings.iter().zip(options).map(pass).collect()
}

/// Runs the test's commands as lit would, and gives the IR, or what a failed pass printed.
fn compile(
    export: &Export<'_>,
    toolchain: &Toolchain,
    passes: &Passes,
    source: &Path,
) -> Result<Result<String, String>> {
    let bench: &Workbench = export.bench;
    let text = source.with_file_name(HOST_IR);
    for words in &passes.commands {
        let mut command = Command::new(&toolchain.path);
        if toolchain.kind == Kind::Flang {
            command.arg("-fc1");
        } else {
            let asked = bench.run_tool(Command::new(&toolchain.path).arg("-print-resource-dir"))?;
            let headers = Path::new(asked.stdout.trim()).join("include");
            command
                .args(["-cc1", "-nostdsysteminc", "-internal-isystem"])
                .arg(headers);
        }
        for word in words {
            match &**word {
                SOURCE => command.arg(source),
                HOST_BITCODE | HOST_IR | DEVICE_IR => command.arg(source.with_file_name(word)),
                INPUTS => command.arg(bench.headers()),
                SYSTEM_HEADERS => command.args(&passes.system_headers),
                "-" => command.arg(&text),
                word => command.arg(word),
            };
        }
        let output = bench.run_tool(command.current_dir(source.parent().unwrap_or(source)))?;
        if output.ending != Ending::SUCCESS {
            return Ok(Err(output.stderr));
        }
    }
    Workbench::read_ir(&text).map(Ok)
}

/// offemit's IR for the test's source.
fn second_opinion(
    export: &Export<'_>,
    offemit: &Toolchain,
    source: &Path,
) -> Result<Option<String>> {
    let mut job = export.job.clone();
    job.source = source.to_owned();
    let compiled = offemit.compile(export.bench, &[(export.target.device, job)], None)?;
    let pair = compiled
        .into_iter()
        .find_map(|compilation| compilation.result.ok());
    let text = pair.and_then(|pair| {
        if side(export) == Side::Host {
            Some(pair.host)
        } else {
            pair.device
        }
    });
    Ok(text.map(|text| text.to_string()))
}
