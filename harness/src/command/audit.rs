//! `offcheck audit`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{
    invocation,
    options::{Comparing, Compiling, Running},
    suite,
};
use crate::{
    engine::{Mode, modules},
    model::Status,
    toolchain::Workbench,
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
    /// A clang, a flang, offemit, or one ABI of it such as offemit:19 [default: clang-22 or flang-22]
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

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let Arguments {
        paths,
        database,
        toolchain,
        host_ir,
        device_ir,
        running,
        compiling,
    } = arguments;
    let options = Comparing {
        candidate: toolchain,
        running,
        compiling,
        ..Comparing::default()
    };
    suite::report(&options.running, &options.compiling.flags, || {
        if host_ir.is_empty() {
            return suite::run(
                &options.suite(Mode::Audit, &paths, database)?,
                options.timeout(),
                &options.running,
            );
        }
        ensure!(
            host_ir.len() == device_ir.len(),
            "each --host-ir needs one --device-ir"
        );
        let pairs: Vec<_> = host_ir
            .iter()
            .zip(&device_ir)
            .map(|(host, device)| [host.as_path(), device])
            .collect();
        let rerun = [vec![invocation::program()], invocation::words()].concat();
        let bench = Workbench::new(options.timeout())?;
        modules::audit(&pairs, &options.settings(Mode::Audit)?, &rerun, &bench)
    })
}
