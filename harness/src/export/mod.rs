//! Turns a finding into what LLVM's developers ask for: a lit test that fails, and a bug report.
//!
//! Nothing reaches the user's folder until the finding has recurred in the test's own text, and lit,
//! if it is installed, has given the verdicts that the report states.

mod checks;
mod front_end;
mod lit;
mod output;
mod program;
mod report;
mod source;
mod test;

use std::{
    mem,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

pub(crate) use lit::Confirmation;

use crate::{
    case::Case,
    model::{Cause, Check, Class, Role},
    reduce::{Target, Wanted, standalone},
    toolchain::{Job, Kind, Toolchain, Workbench, files},
};

const REPORT: &str = "report.md";

/// The files that were written.
pub(crate) struct Exported {
    pub(crate) finding: String,
    pub(crate) faulty: Toolchain,
    pub(crate) confirmation: Confirmation,
    pub(crate) test: PathBuf,
    pub(crate) report: PathBuf,
}

/// A finding with all that a test of it is made from.
struct Export<'e> {
    case: &'e Case,
    /// What the test shows.
    target: Target,
    /// The audit error that was asked for, if the test shows the wrong result that it causes.
    audit: Option<Target>,
    /// The compiler that the test must fail with, and one that is right, if there is one.
    faulty: Toolchain,
    sound: Option<Toolchain>,
    /// The source with the user's headers pasted in.
    body: String,
    /// Its flags name no path, since the test must work on another machine.
    job: Job,
    /// The flags that were left out for that reason.
    local_flags: Vec<String>,
    /// The test's file name.
    name: String,
    bench: &'e Workbench,
}

pub(crate) fn run(
    mut case: Case,
    wanted: &Wanted,
    folder: &Path,
    bench: &Workbench,
) -> Result<Exported> {
    let target = Target::find(wanted, &mut case, bench)?;
    let finding = target.finding.cause.title();
    let mut export = Export::new(&case, target, wanted, bench)?;
    let path = folder.join(&export.name);
    let original = export.job.directory.join(&export.job.source);
    ensure!(
        path.canonicalize().ok() != original.canonicalize().ok(),
        "{} would replace the source; name another folder",
        path.display()
    );
    let test = match &export.target.finding.cause {
        _ if export.target.trial.runs => program::test(&mut export)?,
        Cause::Fact(_) | Cause::Text(_) | Cause::Audit { .. } | Cause::Compile { .. } => {
            front_end::test(&mut export)?
        }
        _ => bail!("no lit test can be made of this finding: {finding}"),
    };
    let suite = lit::Suite::new(&export, &test)?;
    let confirmation = suite.confirm()?;
    let report = report::text(&export, &test, &confirmation)?;
    suite.write(folder)?;
    files::write_text(&folder.join(REPORT), &report)?;
    Ok(Exported {
        finding,
        faulty: export.faulty.clone(),
        confirmation,
        test: path,
        report: folder.join(REPORT),
    })
}

impl<'e> Export<'e> {
    fn new(
        case: &'e Case,
        mut target: Target,
        wanted: &Wanted,
        bench: &'e Workbench,
    ) -> Result<Self> {
        // A wrong result makes a better test than the IR that the audit objects to.
        let is_audit = target.finding.cause.check() == Check::Audit;
        let result = is_audit.then(|| program::showing(&target, wanted, case, bench));
        let audit = result
            .flatten()
            .map(|result| mem::replace(&mut target, result));
        let mut faulty = target.trial.candidate.clone();
        let mut sound = target.trial.reference.clone();
        let blames_reference = match target.finding.role() {
            Some(role) => role == Role::Reference,
            None => faulty.kind == Kind::Offemit && !target.trial.runs,
        };
        if let Some(reference) = sound.as_mut().filter(|_| blames_reference) {
            mem::swap(&mut faulty, reference);
        }
        ensure!(
            faulty.kind != Kind::Offemit,
            "the fault is offemit's, and a lit test is for another compiler"
        );
        let standalone::Standalone { mut job, body } =
            standalone::inlined(&target.job(case, &wanted.flags))?;
        let name = job.source.file_name().and_then(|name| name.to_str());
        Ok(Self {
            name: name
                .context("the case's file name is not UTF-8")?
                .to_owned(),
            local_flags: source::take_local_flags(&mut job),
            sound: sound.map(|sound| sound.against(&faulty)).transpose()?,
            case,
            target,
            audit,
            faulty,
            body,
            job,
            bench,
        })
    }

    fn is_crash(&self) -> bool {
        let cause = &self.target.finding.cause;
        cause.check() == Check::Compile || cause.class() == Class::Crash
    }
}
