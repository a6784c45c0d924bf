//! Sends a finished run to the terminal and to the files of `--report`.

use std::{
    env,
    fs::{self, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::report::{Annotations, Html, Json, Junit, Reporter, Run, Terminal};

#[derive(Clone)]
pub(crate) struct ReportFile {
    path: PathBuf,
    reporter: &'static (dyn Reporter + Sync),
}

impl ReportFile {
    /// Refuses a bad name before the run, not after it.
    pub(super) fn parser() -> impl TypedValueParser<Value = Self> {
        PathBufValueParser::new().try_map(|path| {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            let reporter: &(dyn Reporter + Sync) = match extension.to_str() {
                _ if path.is_dir() => return Err("it is a folder"),
                Some("json") => &Json,
                Some("xml") => &Junit,
                Some("html") => &Html,
                _ => return Err("its name must end in .json, .xml or .html"),
            };
            Ok(Self { path, reporter })
        })
    }
}

/// Gives the run's exit status.
pub(super) fn tell(run: &Run, files: &[ReportFile], verbose: bool) -> Result<ExitCode> {
    let terminal = Terminal { verbose };
    let mut out = BufWriter::new(anstream::stdout().lock());
    let printed = if env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        Annotations { log: terminal }.report(run, &mut out)
    } else {
        terminal.report(run, &mut out)
    };
    let mut result = super::ignoring_closed_pipe(printed.and_then(|()| out.flush()))
        .context("cannot print the report");
    for file in files {
        result = result.and(write_atomically(&file.path, |out| {
            file.reporter.report(run, out)
        }));
    }
    result.map(|()| run.exit_status().into())
}

/// A reader, or Ctrl-C, never meets half a file. Missing folders are made.
pub(super) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.into_inner()?.persist(&path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
