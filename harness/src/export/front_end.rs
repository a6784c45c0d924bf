//! A test in the manner of clang's test/OpenMP: it runs the front end, and checks the IR.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Context, Result, bail, ensure};

use super::{Export, Test, checks, quoted};
use crate::{
    engine::modules,
    model::{Cause, Class, Ending, Language, Side},
    report::text::shell,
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

const HOST_IR: &str = "%t.host.ll";
const DEVICE_IR: &str = "%t.device.ll";
const AUDITED: &str = "No compiler at hand gives the right IR or result, so it asks offcheck's audit. Replace that line with CHECK lines for the IR of the fix.";

/// From this release on, `-fopenmp-is-device` has a longer name.
const FIRST_WITH_TARGET_DEVICE: u32 = 17;

pub(super) fn test(export: &Export<'_>) -> Result<Test> {
    let is_flang = export.faulty.kind == Kind::Flang;
    let (tool, expansion) = match is_flang {
        true => ("%flang_fc1", r#"shlex.join([compiler, "-fc1"])"#),
        false => (
            "%clang_cc1",
            r#"shlex.join([compiler, "-cc1", "-internal-isystem", builtin_headers(), "-nostdsysteminc"])"#,
        ),
    };
    let options = options(export)?;
    let side = match &export.target.finding.cause {
        Cause::Fact(change) => change.side,
        Cause::Text(side)
        | Cause::Compile {
            side: Some(side), ..
        } => *side,
        _ => Side::Device,
    };
    let mut passes = passes(export, &options, side);
    let mut test = Test {
        runs: Vec::new(),
        checks: vec!["CHECK: target triple".to_owned()],
        substitutions: vec![(tool, expansion.to_owned())],
        remark: String::new(),
    };
    let rule = export.target.finding.cause.rule();
    if rule.is_some() {
        passes.extend(self::passes(export, &options, Side::Host));
        for (pass, output) in passes.iter_mut().skip(1).zip([DEVICE_IR, HOST_IR]) {
            pass.pop();
            pass.push(output.to_owned());
        }
    }
    test.runs.extend(
        passes
            .iter()
            .map(|words| format!("{tool} {}", shell(words))),
    );
    match (rule, test.runs.last_mut()) {
        (None, Some(last)) => *last += " | FileCheck %s",
        _ => test.runs.push(format!(
            "%offcheck audit --host-ir {HOST_IR} --device-ir {DEVICE_IR} | FileCheck %s"
        )),
    }
    let folder = export.bench.folder()?;
    let source = folder
        .path()
        .join(export.test.file_name().unwrap_or_default());
    fs::write(&source, export.text(&test))?;
    match (compile(export, &export.faulty, &passes, &source)?, rule) {
        (Err(_), _) if export.is_crash() => {}
        (Err(said), _) => bail!("{} does not compile the test:\n{said}", export.faulty),
        (Ok(_), _) if export.is_crash() => bail!("the front end alone does not fail on the test"),
        (Ok(_), Some(rule)) => {
            let modules = [HOST_IR, DEVICE_IR].map(|name| source.with_file_name(name));
            let run = modules::audit(
                &[[&modules[0], &modules[1]]],
                &crate::engine::Settings::new(crate::engine::Mode::Audit, Vec::new()),
                &[],
                export.bench,
            )?;
            let mut findings = run.outcomes.iter().flat_map(|own| &own.findings);
            ensure!(
                findings
                    .any(|own| own.cause.rule() == Some(rule) && own.cause.class() != Class::Note),
                "the audit does not find `{rule}` in the test alone"
            );
            test.checks = vec![
                format!("CHECK-NOT: {{{{error|warning}}}}[{rule}]"),
                "CHECK: ok:".to_owned(),
            ];
            let program = shell(&[env::current_exe()?.display().to_string()]);
            test.substitutions.push(("%offcheck", quoted(program)));
            test.remark = AUDITED.to_owned();
        }
        (Ok(found), None) => {
            let sound = export
                .sound
                .as_ref()
                .context("no other toolchain gives the right IR")?;
            let expected = match sound.kind {
                Kind::Offemit => second_opinion(export, sound, side, &source)?,
                _ => compile(export, sound, &passes, &source)?.ok(),
            };
            let expected =
                expected.with_context(|| format!("{sound} does not compile the test"))?;
            let (checks, remark) = checks::choose(export, &expected, &found)?;
            (test.checks, test.remark) = (checks, remark.to_owned());
        }
    }
    copy_headers(export)?;
    Ok(test)
}

fn needs_omp_header(export: &Export<'_>) -> bool {
    export.faulty.kind == Kind::Clang && export.body.contains("omp.h")
}

/// Not every installation of clang has `omp.h`.
fn copy_headers(export: &Export<'_>) -> Result<()> {
    let header = export.bench.headers().join("omp.h");
    if needs_omp_header(export) && header.exists() {
        let copy = export.test.with_file_name("Inputs").join("omp.h");
        files::write_text(&copy, &files::read_text(&header)?)?;
    }
    Ok(())
}

/// The options of each pass: the part of the driver's line that matters.
fn options(export: &Export<'_>) -> Result<Vec<Vec<String>>> {
    let lines = export
        .faulty
        .front_end_lines(export.bench, &export.job, export.target.device)?;
    ensure!(
        !lines.is_empty(),
        "the driver of {} plans no pass",
        export.faulty
    );
    let includes = export.body.contains("#include");
    let keep = |line: &Vec<String>| {
        let (mut kept, mut words) = (Vec::new(), line.iter());
        while let Some(word) = words.next() {
            let is_folder = includes && SYSTEM_FOLDERS.contains(&&**word);
            if ["-D", "-U"].contains(&&**word) {
                // A wrapper's own macros are part of the compiler, and not of the test.
                let name = words.next().cloned().unwrap_or_default();
                let joined = format!("{word}{name}");
                let mut flags = export
                    .flags
                    .iter()
                    .chain(&export.job.host_flags)
                    .chain(&export.job.device_flags);
                kept.extend(
                    flags
                        .any(|own| *own == joined || *own == name)
                        .then_some(joined),
                );
            } else if is_folder || KEPT_WITH_VALUE.contains(&&**word) {
                // The substitution names the compiler's own headers.
                let value = words.next().filter(|own| !own.contains("/lib/clang/"));
                kept.extend(
                    value
                        .into_iter()
                        .flat_map(|value| [word.clone(), value.clone()]),
                );
            } else if KEPT.iter().any(|start| word.starts_with(start))
                || word.starts_with('-') && export.flags.contains(word) && !word.starts_with("-i")
            {
                kept.push(word.clone());
            }
        }
        if needs_omp_header(export) {
            kept.extend(["-idirafter", "%S/Inputs"].map(String::from));
        }
        kept.dedup();
        kept
    };
    Ok(lines.iter().map(keep).collect())
}

/// The commands that print one side's IR, after the name of the front end.
fn passes(export: &Export<'_>, options: &[Vec<String>], side: Side) -> Vec<Vec<String>> {
    let releases = export
        .sound
        .iter()
        .chain([&export.faulty])
        .map(|own| own.release);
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
    let pass = |(ending, own): (&String, &Vec<String>)| {
        let words = |text: &str| Vec::from_iter(text.split(' ').map(str::to_owned));
        [words(common), own.clone(), words(ending)].concat()
    };
    endings.iter().zip(options).map(pass).collect()
}

/// Runs the test's commands as lit would, and gives the IR, or what a failed pass printed.
fn compile(
    export: &Export<'_>,
    toolchain: &Toolchain,
    passes: &[Vec<String>],
    source: &Path,
) -> Result<Result<String, String>> {
    let bench: &Workbench = export.bench;
    let text = source.with_file_name(HOST_IR);
    for words in passes {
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
        command.args(words.iter().map(|word| match &**word {
            "%s" => source.to_owned(),
            temporary if temporary.starts_with("%t.") => source.with_file_name(temporary),
            "%S/Inputs" => bench.headers(),
            "-" => text.clone(),
            word => word.into(),
        }));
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
    side: Side,
    source: &Path,
) -> Result<Option<String>> {
    let mut job = export.job.clone();
    (job.source, job.flags) = (source.to_owned(), export.flags.clone());
    let compiled = offemit.compile(export.bench, &[(export.target.device, job)], None)?;
    let pair = compiled.into_iter().find_map(|own| own.result.ok());
    let text = pair.and_then(|pair| {
        if side == Side::Host {
            Some(pair.host)
        } else {
            pair.device
        }
    });
    Ok(text.map(|text| text.to_string()))
}
