//! Turns a finding into what LLVM's developers ask for: a lit test that fails, and a bug report.

mod checks;
mod front_end;
mod program;
mod report;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    case::Case,
    model::{Cause, Check, Class, Language, Role},
    reduce::{Target, Wanted, standalone},
    toolchain::{Job, Kind, Toolchain, Workbench, files},
};

const LIT_CONFIGURATION: &str = "lit.cfg.py";
const REPORT: &str = "report.md";

/// The files that were written.
pub(crate) struct Exported {
    pub(crate) finding: String,
    pub(crate) faulty: String,
    pub(crate) test: PathBuf,
    pub(crate) report: PathBuf,
}

/// A finding with all that a test of it is made from.
struct Export<'e> {
    case: &'e Case,
    target: Target,
    /// The compiler that the test must fail with, and one that is right, if there is one.
    faulty: Toolchain,
    sound: Option<Toolchain>,
    job: Job,
    /// The source with the user's headers pasted in, and the flags that it then needs.
    body: String,
    flags: Vec<String>,
    /// The test's path.
    test: PathBuf,
    bench: &'e Workbench,
}

/// The lines that make a source a lit test, without their comment marks.
struct Test {
    runs: Vec<String>,
    checks: Vec<String>,
    /// The substitutions that it needs, in Python, each a name and an expression.
    substitutions: Vec<(&'static str, String)>,
    /// What the report says about how far the test can be trusted.
    remark: String,
}

pub(crate) fn run(
    mut case: Case,
    wanted: &Wanted,
    folder: &Path,
    bench: &Workbench,
) -> Result<Exported> {
    let mut target = Target::find(wanted, &mut case, bench)?;
    let finding = target.finding.clone();
    // A wrong result makes a better test than the IR that the audit objects to.
    let is_audit = finding.cause.check() == Check::Audit;
    let program = is_audit.then(|| program::showing(&target, wanted, &case, bench));
    let runs = wanted.run || program.as_ref().is_some_and(Option::is_some);
    if let Some(other) = program.flatten() {
        target.reference = other.reference;
    }
    let (mut faulty, mut sound) = (target.candidate.clone(), target.reference.clone());
    if let Some(other) = &mut sound
        && (finding.role() == Some(Role::Reference)
            || faulty.kind == Kind::Offemit && finding.role().is_none() && !runs)
    {
        std::mem::swap(&mut faulty, other);
    }
    ensure!(
        faulty.kind != Kind::Offemit,
        "the fault is offemit's, and a lit test is for clang or flang"
    );
    let job = target.job(&case, &wanted.flags);
    let name = job
        .source
        .file_name()
        .context("the case has no file name")?;
    let test = std::path::absolute(folder.join(name))?;
    let is_source = test.canonicalize().ok() == job.directory.join(&job.source).canonicalize().ok();
    ensure!(
        !is_source,
        "{} would replace the source; name another folder",
        test.display()
    );
    let standalone = standalone::inlined(&job, target.device)?;
    let export = Export {
        case: &case,
        sound: sound.map(|own| own.against(&faulty)).transpose()?,
        faulty,
        target,
        job,
        body: standalone.body,
        flags: standalone.flags,
        test,
        bench,
    };
    let test = match &finding.cause {
        _ if runs => program::test(&export, wanted)?,
        Cause::Fact(_) | Cause::Text(_) | Cause::Audit { .. } | Cause::Compile { .. } => {
            front_end::test(&export)?
        }
        cause => bail!("no lit test can be made of this finding: {}", cause.title()),
    };
    files::write_text(&export.test, &export.text(&test))?;
    files::write_text(
        &folder.join(LIT_CONFIGURATION),
        &export.configuration(&test),
    )?;
    files::write_text(&folder.join(REPORT), &report::text(&export, &test)?)?;
    Ok(Exported {
        finding: finding.cause.title(),
        faulty: export.faulty.name.clone(),
        test: folder.join(export.test.file_name().unwrap_or_default()),
        report: folder.join(REPORT),
    })
}

/// A Python string. JSON writes them the same way.
fn quoted(text: impl AsRef<str>) -> String {
    serde_json::Value::from(text.as_ref()).to_string()
}

impl Export<'_> {
    fn is_crash(&self) -> bool {
        let cause = &self.target.finding.cause;
        cause.check() == Check::Compile || cause.class() == Class::Crash
    }

    /// The rules come last, so that adding them moves no region to another line.
    fn text(&self, test: &Test) -> String {
        let mark = match self.job.language {
            Language::Fortran => "!",
            _ => "//",
        };
        let comments = |prefix: &str, lines: &[String]| -> String {
            String::from_iter(lines.iter().map(|line| format!("{mark} {prefix}{line}\n")))
        };
        let (runs, checks) = (comments("RUN: ", &test.runs), comments("", &test.checks));
        format!("{runs}\n{}\n\n{checks}", self.body.trim_end())
            .trim_end()
            .to_owned()
            + "\n"
    }

    /// Lets lit run the test outside LLVM's tree.
    fn configuration(&self, test: &Test) -> String {
        let substitutions = test.substitutions.iter();
        let substitutions = substitutions.map(|(name, value)| {
            format!("config.substitutions.append(({}, {value}))\n", quoted(name))
        });
        format!(
            include_str!("lit.cfg.py.in"),
            suffix = quoted(format!(
                ".{}",
                self.test.extension().unwrap_or_default().display()
            )),
            compiler = quoted(self.faulty.absolute_name()),
            substitutions = String::from_iter(substitutions),
        )
    }
}
