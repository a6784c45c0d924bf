//! `offcheck diff`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};

use super::{options::Comparing, session, trials};
use crate::{
    case::Origin,
    check::{
        Decoded, Mode,
        diff::{self, Depth},
    },
    input::{self, Purpose, Request},
    report::{Done, Outcome, Run, Scope},
    toolchain::{Device, Kind, Toolchain, Workbench},
};

/// Compare two toolchains on any files, or two modules
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck diff app.cpp --candidate clang-22 --reference clang-19 -- -Iinclude
  offcheck diff clang/test/OpenMP --candidate build/bin/clang --reference base/bin/clang
  offcheck diff -p build --candidate clang-22 --reference clang-19
  offcheck diff tests/ --run --sanitize asan
  offcheck diff --ir old.ll new.ll")]
pub(crate) struct Arguments {
    /// Sources or lit tests, folders of them, or TEST:LINE for one RUN line; with -p, some of its units
    #[arg(required_unless_present = "database", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The units of this compile_commands.json, or of the one in this folder
    #[arg(short = 'p', value_name = "BUILD", conflicts_with_all = ["run", "ir"])]
    database: Option<PathBuf>,
    /// Also build and run each file, and compare exit status, output, launches and transfers
    #[arg(long)]
    run: bool,
    /// The paths are two modules of textual IR, the old and the new
    #[arg(long, conflicts_with_all = ["run", "candidate", "references", "devices", "sanitize", "filter", "tag", "flags"])]
    ir: bool,
    #[command(flatten)]
    comparing: Comparing,
}

pub(crate) fn run(
    Arguments {
        paths,
        database,
        run,
        ir,
        comparing,
    }: Arguments,
) -> Result<ExitCode> {
    let devices = &comparing.compiling.devices;
    ensure!(
        !run || devices.is_empty() || devices.contains(&Device::X86_64),
        "--run needs the device x86_64, the only one that programs run on"
    );
    let run = if ir {
        modules(&paths)?
    } else {
        let request = Request {
            paths: &paths,
            database: database.as_deref(),
            filter: comparing.running.filter.as_ref(),
            purpose: Purpose::Diff,
        };
        sources(&request, &comparing, run)?
    };
    session::conclude(run, &comparing.running)
}

pub(super) fn sources(request: &Request<'_>, comparing: &Comparing, runs: bool) -> Result<Run> {
    let mut run = Run::default();
    let mut cases = input::load(request, &mut run)?;
    let has_lit_tests = cases
        .iter()
        .any(|case| matches!(case.origin, Origin::Lit { .. }));
    if has_lit_tests && (runs || involves_offemit(comparing)?) {
        input::through_driver(&mut cases, &mut run);
    }
    trials::conduct_cases(cases, run, comparing, Mode::Diff { run: runs })
}

fn involves_offemit(comparing: &Comparing) -> Result<bool> {
    let Some(candidate) = &comparing.candidate else {
        return Ok(true);
    };
    let bench = Workbench::new(comparing.compiling.timeout(None))?;
    for name in comparing.references.iter().chain([candidate]) {
        if Toolchain::probe(name, &bench)?.kind == Kind::Offemit {
            return Ok(true);
        }
    }
    Ok(false)
}

fn modules(paths: &[PathBuf]) -> Result<Run> {
    let [old, new] = paths else {
        bail!("--ir needs two files, the old module and the new");
    };
    let texts = [Workbench::read_ir(old)?, Workbench::read_ir(new)?];
    let names = [old, new].map(|path| path.display().to_string());
    let decode = |index: usize| {
        Decoded::lone(&texts[index]).with_context(|| format!("{} is malformed", names[index]))
    };
    let outcome = Outcome {
        case: new.clone(),
        variant: None,
        findings: diff::compare(&decode(0)?, &decode(1)?, Depth::WholeModule)?,
        reference: names[0].clone(),
        candidate: names[1].clone(),
        device: None,
        scope: Scope::Both,
        done: Done {
            compared: true,
            ..Done::default()
        },
        rerun: [
            &session::command_line("diff")[..],
            &["--ir".to_owned()],
            &names,
        ]
        .concat(),
    };
    Ok(Run {
        outcomes: vec![outcome],
        ..Run::default()
    })
}
