//! Sends a run to the terminal and to the files of `--report`.

use std::{
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{
    Reporter, console, github::Annotations, html::Html, json::Json, junit::Junit,
    markdown::Markdown, terminal::Terminal,
};
use crate::{
    model::{Run, RunError, Status},
    toolchain::{files, process},
};

#[derive(Clone)]
pub(crate) struct ReportFile {
    path: PathBuf,
    reporter: &'static (dyn Reporter + Sync),
}

impl ReportFile {
    /// The file's extension chooses the format.
    pub(crate) fn new(path: PathBuf) -> Result<Self, &'static str> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let reporter: &(dyn Reporter + Sync) = match extension.to_str() {
            _ if path.is_dir() => return Err("it is a folder"),
            Some("json") => &Json,
            Some("xml") => &Junit,
            Some("html") => &Html,
            Some("md") => &Markdown,
            _ => return Err("its name must end in .json, .xml, .html or .md"),
        };
        Ok(Self { path, reporter })
    }

    fn write(&self, run: &Run) -> Result<()> {
        files::write_atomically(&self.path, |out| self.reporter.report(run, out))
    }
}

pub(crate) struct Destinations<'d> {
    pub(crate) files: &'d [ReportFile],
    pub(crate) verbose: bool,
    /// The command, for the report of a run that stops early.
    pub(crate) command: Vec<String>,
    /// Files that the job itself reads, which only its finished report may replace.
    pub(crate) inputs: &'d [PathBuf],
}

impl Destinations<'_> {
    /// Does the job and reports its run. The files first get an "unfinished" report, so that an
    /// earlier run's report cannot pass for this one if the job dies.
    pub(crate) fn report(&self, job: impl FnOnce() -> Result<Run>) -> Result<Status> {
        self.mark_unfinished("it was killed, or is still running")?;
        let run = job().inspect_err(|error| {
            let cause = process::check_interrupt().err();
            let _ = self.mark_unfinished(&format!("{:#}", cause.as_ref().unwrap_or(error)));
        })?;
        // The files are written first, since a pager on standard output may block.
        let written = self
            .files
            .iter()
            .map(|file| file.write(&run))
            .fold(Ok(()), Result::and);
        let terminal = Terminal {
            verbose: self.verbose,
        };
        let mut out = BufWriter::new(anstream::stdout().lock());
        let printed = if console::is_github_actions() {
            Annotations { log: terminal }.report(&run, &mut out)
        } else {
            terminal.report(&run, &mut out)
        };
        console::ignoring_closed_pipe(printed.and_then(|()| out.flush())).and(written)?;
        Ok(run.status())
    }

    fn mark_unfinished(&self, cause: &str) -> Result<()> {
        let mut run = Run {
            stopped_early: true,
            ..Run::default()
        };
        run.setup.command.clone_from(&self.command);
        run.errors.push(RunError::new(
            None,
            format!("the run did not finish: {cause}"),
        ));
        let is_input = |path: &Path| {
            path.canonicalize().is_ok_and(|real| {
                self.inputs
                    .iter()
                    .any(|input| input.canonicalize().is_ok_and(|own| own == real))
            })
        };
        self.files
            .iter()
            .filter(|file| !is_input(&file.path))
            .try_for_each(|file| file.write(&run))
    }
}
