//! A test in the manner of offload/test: it builds the program, runs it, and checks its output.

use anyhow::{Context, Result, bail, ensure};

use super::{
    Export,
    lit::python,
    output::{self, Expected},
    test::{Test, literal},
};
use crate::{
    case::{self, Case, Directive, Setting},
    model::{Device, Language, Packaging},
    reduce::{Program, Stream, Target, Wanted},
    report::text::shell,
    toolchain::{Toolchain, Workbench},
};

const RUN: &str = "%libomptarget-run-generic";
const FILE_CHECK: &str = "%fcheck-generic";
/// How the driver's flags start that choose the device.
const OFFLOADING: [&str; 6] = [
    "-fopenmp",
    "-foffload",
    "-lstdc++",
    "--offload-arch=",
    "-Xopenmp-target",
    "-march=",
];
const FOR_DEJAGNU: &str =
    "Its RUN and CHECK lines are for lit; DejaGnu needs its own in their place.";
const MATH_HEADERS: [&str; 4] = ["<math.h>", "<cmath>", "<complex.h>", "<tgmath.h>"];

/// The wrong result of the toolchain that `target` blames, if its program has one.
pub(super) fn showing(
    target: &Target,
    wanted: &Wanted,
    case: &Case,
    bench: &Workbench,
) -> Option<Target> {
    let blamed = &target.trial.candidate;
    let running = Wanted {
        run: true,
        toolchain: None,
        candidate: Some(blamed.name.clone()),
        reference: Some("offemit:22".to_owned()),
        devices: vec![target.device],
        ..wanted.clone()
    };
    let found = Target::of_program(&running, case, bench).ok();
    found.filter(|found| found.trial.candidate.is_same_as(blamed))
}

pub(super) fn test(export: &mut Export<'_>) -> Result<Test> {
    let mut test = draft(export)?;
    let copy = export.settle_source(&test)?;
    let program_of = |toolchain| Program {
        case: &copy.case,
        toolchain,
        device: export.target.device,
        flags: &[],
        bench: export.bench,
    };
    let Some(wrong) = program_of(&export.faulty)
        .runs()?
        .executions
        .into_iter()
        .next()
    else {
        // The finding is that the program does not link.
        test.first_telling_run = 0;
        return Ok(test);
    };
    if let Some(sound) = &export.sound {
        let program = program_of(sound);
        let right = program.runs()?;
        // The sanitizers have seen this code already, unless flags were left out since.
        let doubt = match export.local_flags.is_empty() {
            true => program.doubt_about_ending(&right),
            false => program.doubt(&right)?,
        };
        if let Some(doubt) = doubt {
            bail!("the test has no sound result to expect: {doubt}");
        }
        if let Some(expected) = output::choose(&right, &wrong, &export.name)? {
            expect(export, &expected, &mut test);
        }
        test.right_run = right.executions.into_iter().next();
    } else {
        ensure!(
            output::ends_wrongly(&wrong),
            "the program exits with 0, so a lit test of it would pass"
        );
    }
    test.wrong_run = Some(wrong);
    Ok(test)
}

/// The test without its check of the output, which adds no line before the code.
fn draft(export: &Export<'_>) -> Result<Test> {
    let (compile, driver) = match export.job.language {
        Language::C => ("%libomptarget-compile-generic", "clang"),
        Language::Cxx => ("%libomptarget-compilexx-generic", "clang++"),
        Language::Fortran => ("%libomptarget-compile-fortran-generic", "flang"),
    };
    let is_for_gcc = export.faulty.kind.is_gcc();
    let driver = if is_for_gcc {
        export.faulty.kind.name()
    } else {
        driver
    };
    let arguments = arguments(export);
    let mut runs = build_lines(export, compile, "%t", literal)?;
    runs.push(joined([RUN, &literal(&arguments)]));

    let (_, flags) = build_words(export, &export.faulty)?;
    let is_offloading = |flag: &String| OFFLOADING.iter().any(|start| flag.starts_with(start));
    let mut words = vec![driver.to_owned()];
    let (libraries, flags): (Vec<_>, Vec<_>) = flags
        .into_iter()
        .filter(is_offloading)
        .partition(|flag| flag.starts_with("-l"));
    words.extend(flags);
    words.push(
        case::as_argument(export.name.as_ref())
            .display()
            .to_string(),
    );
    words.extend(libraries);
    words.extend(["-o", "a.out"].map(String::from));
    let mut commands = build_lines(export, &shell(&words), "./a.out", shell)?;
    commands.push(joined(["./a.out", &shell(&arguments)]));

    let seconds = python(&export.bench.timeout.as_secs_f64().to_string());
    Ok(Test {
        home: if is_for_gcc {
            "libgomp/testsuite"
        } else {
            "offload/test"
        },
        remarks: Vec::from_iter(is_for_gcc.then(|| FOR_DEJAGNU.into())),
        requires: match export.target.device {
            Device::Nvptx64 | Device::Nvptx => "nvidiagpu",
            Device::Amdgcn => "amdgpu",
            Device::X86_64 | Device::Ppc64le | Device::I386 => "host",
        },
        first_telling_run: runs.len() - 1,
        runs,
        commands,
        substitutions: vec![
            (
                compile,
                r#"[*before, compiler, "%s", "-o", "%t", *flags]"#.to_owned(),
            ),
            (
                RUN,
                format!(r#"["timeout", "--foreground", {seconds}, *before, "%t"]"#),
            ),
            (FILE_CHECK, python(&["FileCheck", "%s"])),
        ],
        passes_with: export.sound.clone(),
        ..Test::default()
    })
}

fn expect(export: &Export<'_>, expected: &Expected, test: &mut Test) {
    let check = joined([&export.file_check(FILE_CHECK), &expected.options()]);
    let ending = match expected.stream {
        Stream::Output => format!(" | {check}"),
        Stream::Error => format!(" 2>%t.err && {check} --input-file=%t.err"),
    };
    test.runs[test.first_telling_run] += &ending;
    test.checks = expected.checks();
}

fn arguments(export: &Export<'_>) -> Vec<String> {
    let toolchain = export.sound.as_ref().unwrap_or(&export.faulty);
    let setting = Setting::new(toolchain, export.target.device, 0);
    let directives = export.case.directives(setting);
    let words = directives.flat_map(|(_, directive)| match directive {
        Directive::Arguments(words) => &words[..],
        _ => &[],
    });
    words.cloned().collect()
}

/// The words to put before the compiler and before its programs, and the compiler's flags.
pub(super) fn build_words(
    export: &Export<'_>,
    compiler: &Toolchain,
) -> Result<(Vec<String>, Vec<String>)> {
    compiler
        .portable_build(export.bench, export.target.device, export.job.language)
        .context("no lit test can be made of this program")
}

/// The commands that build the program. Each starts with `compile`, which writes `program`.
fn build_lines(
    export: &Export<'_>,
    compile: &str,
    program: &str,
    quote: fn(&[String]) -> String,
) -> Result<Vec<String>> {
    let job = &export.job;
    // One line must serve both compilers.
    let mut flags = export.faulty.respelled(&job.flags);
    if let Some(sound) = &export.sound {
        flags = sound.respelled(&flags);
    }
    for (option, of_pass) in [
        ("-Xarch_host", &job.host_flags),
        ("-Xarch_device", &job.device_flags),
    ] {
        flags.extend(
            of_pass
                .iter()
                .flat_map(|flag| [option.to_owned(), flag.clone()]),
        );
    }
    let compile = joined([compile, &quote(&flags)]);
    let mut lines = Vec::new();
    let mut inputs = Vec::new();
    let mut members = Vec::new();
    for (number, unit) in (1..).zip(export.further_units()?) {
        let (action, output) = match unit.packaging {
            Packaging::SharedLibrary => ("-fPIC -shared", format!("{program}.{number}.so")),
            _ => ("-c", format!("{program}.{number}.o")),
        };
        lines.push(joined([
            &compile,
            &quote(&unit.flags),
            action,
            "-o",
            &output,
        ]));
        match unit.packaging {
            Packaging::Archive => members.push(output),
            _ => inputs.push(output),
        }
    }
    if !members.is_empty() {
        lines.push(format!("ar rcs {program}.a {}", members.join(" ")));
        inputs.push(format!("{program}.a"));
    }
    if MATH_HEADERS
        .iter()
        .any(|header| export.body.contains(header))
    {
        inputs.push("-lm".to_owned());
    }
    lines.push(joined([&compile, &inputs.join(" ")]));
    Ok(lines)
}

/// The parts of a command, of which some may be empty.
fn joined<const N: usize>(parts: [&str; N]) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" ")
}
