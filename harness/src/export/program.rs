//! A test in the manner of offload/test: it builds the program, runs it, and checks its output.

use anyhow::{Context, Result};

use super::{Export, Test, quoted};
use crate::{
    case::Case,
    engine::{Mode, Plan, Settings},
    model::Language,
    reduce::{Target, Wanted},
    report::text::shell,
    toolchain::Workbench,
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
        candidate: Some("offemit:22".to_owned()),
        reference: Some(target.candidate.name.clone()),
        devices: vec![target.device],
        ..wanted.clone()
    };
    let found = Target::of_program(&running, case, bench).ok();
    found.filter(|found| found.candidate.is_same_as(&target.candidate))
}

pub(super) fn test(export: &Export<'_>, wanted: &Wanted) -> Result<Test> {
    let (device, sound) = (export.target.device, export.sound.as_ref());
    let sound = sound.context("no other toolchain gives the right result")?;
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
    let checks =
        Vec::from_iter(
            steady.map(|line| match line.contains("[[") || line.contains("{{") {
                true => format!("CHECK{{LITERAL}}: {}", line.trim()),
                false => format!("CHECK: {}", line.trim()),
            }),
        );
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
        runs: vec![
            format!("{compile} {}", shell(&export.flags))
                .trim_end()
                .to_owned(),
            format!("%libomptarget-run-generic{check}"),
        ],
        checks,
        substitutions: vec![
            (compile, build),
            ("%libomptarget-run-generic", quoted(format!("{before} %t"))),
            ("%fcheck-generic", quoted("FileCheck %s")),
        ],
        remark: format!(
            "The expected output is that of {}, whose program runs cleanly under sanitizers.",
            sound.kind.name()
        ),
    })
}
