//! `offcheck diff`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};

use super::{options::Comparing, session, trials};
use crate::{
    check::{
        Decoded, Mode,
        diff::{self, Depth},
    },
    report::{Done, Outcome, Run, Scope},
    toolchain::{Device, Workbench},
};

/// Compare two toolchains on any files, or two modules
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck diff app.cpp --candidate clang-22 --reference clang-19 -- -Iinclude
  offcheck diff tests/ --run --sanitize asan
  offcheck diff --ir old.ll new.ll")]
pub(crate) struct Arguments {
    /// Sources, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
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
        trials::conduct(&paths, &comparing, Mode::Diff { run })?
    };
    session::conclude(run, &comparing.running)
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
