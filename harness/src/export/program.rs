//! A test in the manner of offload/test: it builds the program, runs it, and checks its output.

use anyhow::{Context, Result, ensure};

use super::{Export, Test, quoted};
use crate::{
    case::{Case, Setting},
    engine::{Mode, Plan, Settings},
    model::{Language, Packaging},
    reduce::{Target, Wanted},
    report::text::shell,
    toolchain::{Toolchain, Workbench},
};

/// How many lines of output are checked.
const LINES: usize = 200;

/// The wrong result of the toolchain that `target` blames, if its program has one.
pub(super) fn showing(
    target: &Target,
    wanted: &Wanted,
    case: &Case,
    bench: &Workbench,
) -> Option<Target> {
    let running = Wanted {
        run: true,
        toolchain: None,
        candidate: Some("offemit:22".to_owned()),
        reference: Some(target.candidate.name.clone()),
        devices: vec![target.device],
        ..wanted.clone()
    };
    let found = Target::of_program(&running, case, bench).ok();
    found.filter(|found| found.candidate.is_same_as(&target.candidate))
}

/// CHECK lines for what the sound toolchain's program prints in each of its runs.
fn checks(export: &Export<'_>, sound: &Toolchain, wanted: &Wanted) -> Result<Vec<String>> {
    let device = export.target.device;
    let mut settings = Settings::new(Mode::Diff { run: true }, wanted.flags.clone());
    (settings.only_runs, settings.keeps_runs) = (true, true);
    let plan = Plan::new(export.case, sound, None, &[device], &settings, export.bench)?;
    let runs = Vec::from_iter(
        plan.on_each_device()
            .judge()?
            .into_iter()
            .flat_map(|own| own.runs),
    );
    let first = runs
        .first()
        .with_context(|| format!("the program of {sound} did not run"))?;
    let is_steady = |line: &&str| {
        !line.trim().is_empty()
            && runs
                .iter()
                .all(|run| run.output.stdout.lines().any(|own| own == *line))
    };
    let steady = first.output.stdout.lines().filter(is_steady).take(LINES);
    let check = |line: &str| match line.contains("[[") || line.contains("{{") {
        true => format!("CHECK{{LITERAL}}: {}", line.trim()),
        false => format!("CHECK: {}", line.trim()),
    };
    Ok(steady.map(check).collect())
}

/// The RUN lines that build the program. A test is one file, so each further unit must be that file.
fn build_lines(export: &Export<'_>, compile: &str) -> Result<Vec<String>> {
    let (mut lines, mut inputs, mut members) = (Vec::new(), String::new(), String::new());
    for unit in 1..export.case.units.len() {
        let job = export.case.job(
            Setting::new(&export.faulty, export.target.device, unit),
            &[],
        );
        ensure!(
            job.source == export.job.source,
            "a lit test is one file, and {} is another",
            job.source.display()
        );
        let (flags, output) = match job.packaging {
            Packaging::SharedLibrary => ("-fPIC -shared", format!("%t.{unit}.so")),
            _ => ("-c", format!("%t.{unit}.o")),
        };
        lines.push(format!(
            "{compile} {} {flags} -o {output}",
            shell(&job.flags)
        ));
        let list = if job.packaging == Packaging::Archive {
            &mut members
        } else {
            &mut inputs
        };
        *list += &format!(" {output}");
    }
    if !members.is_empty() {
        lines.push(format!("ar rcs %t.a{members}"));
        inputs += " %t.a";
    }
    lines.push(
        format!("{compile} {}{inputs}", shell(&export.flags))
            .trim_end()
            .to_owned(),
    );
    Ok(lines)
}

pub(super) fn test(export: &Export<'_>, wanted: &Wanted) -> Result<Test> {
    let (device, sound) = (export.target.device, export.sound.as_ref());
    let checks = sound.map_or(Ok(Vec::new()), |sound| checks(export, sound, wanted))?;
    let (compile, driver) = match export.job.language {
        Language::C => ("%libomptarget-compile-generic", None),
        Language::Cxx => (
            "%libomptarget-compilexx-generic",
            Some("--driver-mode=g++".to_owned()),
        ),
        Language::Fortran => ("%libomptarget-compile-fortran-generic", None),
    };
    let (before, flags) = export.faulty.portable_build(export.bench, device)?;
    let flags = shell(&Vec::from_iter(driver.into_iter().chain(flags)));
    let before = shell(&before);
    let build = format!(
        "{} + shlex.quote(compiler) + {}",
        quoted(format!("{before} ")),
        quoted(format!(" %s -o %t {flags}"))
    );
    let check = if checks.is_empty() {
        ""
    } else {
        " | %fcheck-generic --match-full-lines"
    };
    Ok(Test {
        runs: [
            build_lines(export, compile)?,
            vec![format!("%libomptarget-run-generic{check}")],
        ]
        .concat(),
        checks,
        substitutions: vec![
            (compile, build),
            ("%libomptarget-run-generic", quoted(format!("{before} %t"))),
            ("%fcheck-generic", quoted("FileCheck %s")),
        ],
        remark: match sound {
            Some(sound) => format!(
                "The expected output is that of {}, whose program runs cleanly under sanitizers.",
                sound.kind.name()
            ),
            None => "The program checks its own result, and no second toolchain has confirmed it."
                .to_owned(),
        },
    })
}
