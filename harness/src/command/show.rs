//! `offcheck show`.

use std::path::PathBuf;

use anyhow::Result;

use super::options::Compiling;
use crate::{
    case::{Case, Corpora, Corpus},
    engine::inspect,
    model::{Side, Status},
    report::console,
    toolchain::Workbench,
};

/// Print a file's contract, or its normalized IR
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck show app.cpp
  offcheck show app.cpp --ir device --device nvptx64 --toolchain offemit:16")]
pub(super) struct Arguments {
    /// A source file; its directives apply
    file: PathBuf,
    /// Print this side's normalized IR instead
    #[arg(long, value_name = "SIDE")]
    ir: Option<Side>,
    /// A clang, a flang, offemit, or one ABI of it such as offemit:19 [default: clang-22 or flang-22]
    #[arg(long, value_name = "T")]
    toolchain: Option<String>,
    #[command(flatten)]
    compiling: Compiling,
}

pub(super) fn run(
    Arguments {
        file,
        ir,
        toolchain,
        compiling,
    }: &Arguments,
) -> Result<Status> {
    let case = Case::load(file, &mut Corpora::default())?;
    let bench = Workbench::new(compiling.timeout(None))?;
    let defaults = Corpus::default();
    let toolchain = bench.toolchain(
        toolchain
            .as_ref()
            .unwrap_or(&defaults.references(case.language)[0]),
    )?;
    let devices = if compiling.devices.is_empty() {
        case.devices(&[])
    } else {
        compiling.devices.clone()
    };
    inspect::show(
        &case,
        &toolchain,
        &devices,
        &compiling.flags(),
        *ir,
        &bench,
        |setting, text| {
            let heading = match (case.units.len(), devices.len()) {
                (1, 1) => String::new(),
                (1, _) => format!("; device {}\n", setting.device),
                _ => format!("; device {}, unit {}\n", setting.device, setting.unit + 1),
            };
            console::print_verbatim((heading + &text).as_bytes())
        },
    )?;
    Ok(Status::Ok)
}
