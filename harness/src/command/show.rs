//! `offcheck show`.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};

use super::options::Compiling;
use crate::{
    case::{Case, Corpora, Corpus, Setting},
    check::Decoded,
    contract::Side,
    toolchain::{Fault, Toolchain, Workbench},
};

/// Print a file's contract, or its normalized IR
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck show app.cpp
  offcheck show app.cpp --ir device --device nvptx64 --toolchain offemit:16")]
pub(crate) struct Arguments {
    /// A source file; its directives apply
    file: PathBuf,
    /// Print this side's normalized IR instead
    #[arg(long, value_name = "SIDE")]
    ir: Option<IrSide>,
    /// A clang, a flang, offemit, offemit:16 or offemit:22 [default: clang-22 or flang-22]
    #[arg(long, value_name = "T")]
    toolchain: Option<String>,
    #[command(flatten)]
    compiling: Compiling,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum IrSide {
    Host,
    Device,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let case = Case::load(&arguments.file, &mut Corpora::default())?;
    let file = case.path.display();
    let bench = Workbench::new(arguments.compiling.timeout(None))?;
    let standard = Corpus::default();
    let toolchain = Toolchain::probe(
        arguments
            .toolchain
            .as_ref()
            .unwrap_or(&standard.references(case.language)[0]),
        &bench,
    )?;
    ensure!(
        toolchain.kind.reads(case.language),
        "{toolchain} does not read the language of {file}"
    );
    let requested = &arguments.compiling.devices;
    let devices = if requested.is_empty() {
        case.devices(&[])
    } else {
        requested.clone()
    };
    let flags = arguments.compiling.flags();
    let settings =
        (0..case.units.len()).flat_map(|unit| devices.iter().map(move |device| (*device, unit)));
    let settings: Vec<_> = settings
        .map(|(device, unit)| Setting::new(&toolchain, device, unit))
        .collect();
    let jobs: Vec<_> = settings
        .iter()
        .map(|setting| (setting.device, case.job(*setting, &flags)))
        .collect();
    for ((setting, (device, job)), compilation) in settings
        .iter()
        .zip(&jobs)
        .zip(toolchain.compile(&bench, &jobs, None)?)
    {
        let pair = match compilation.result {
            Ok(pair) => pair,
            Err(failure) => {
                let what = match failure.fault {
                    Fault::Rejected | Fault::Refused(_) => "does not compile".to_owned(),
                    Fault::Crashed(ending) => format!("crashed ({ending}) on"),
                    Fault::BrokenModule => "emits an invalid module from".to_owned(),
                    Fault::TimedOut => "timed out on".to_owned(),
                };
                bail!(
                    "{toolchain} {what} {file} for {device}\n{}",
                    compilation.stderr.trim_end()
                );
            }
        };
        let decoded = Decoded::compiled(&pair, job, &bench)
            .with_context(|| format!("cannot read the IR of {toolchain} for {device}"))?;
        let text = match arguments.ir {
            Some(IrSide::Host) => decoded.text(Side::Host)?,
            Some(IrSide::Device) => decoded.text(Side::Device)?,
            None => decoded.contract.facts.to_string(),
        };
        let unit = if case.units.len() > 1 {
            format!(", unit {}", setting.unit + 1)
        } else {
            String::new()
        };
        let heading = if jobs.len() > 1 {
            format!("; device {device}{unit}\n")
        } else {
            String::new()
        };
        super::ignoring_closed_pipe(write!(io::stdout().lock(), "{heading}{text}"))?;
    }
    Ok(ExitCode::SUCCESS)
}
