//! Makes a source fit to be filed, and checks that it then still has the finding.

use std::{cmp::Reverse, collections::HashSet, fs, mem, process::Command, sync::LazyLock};

use anyhow::{Result, bail, ensure};
use regex::Regex;
use tempfile::TempDir;

use super::{Export, lit, test::Test};
use crate::{
    case::{Case, Setting},
    model::{Ending, Failure, Finding, Language, Packaging, kernel_name},
    reduce::{Target, standalone},
    report::text::shell,
    toolchain::{Job, Workbench},
};

/// Sorting the includes could change what they declare.
const STYLE: &str = "--style={BasedOnStyle: LLVM, SortIncludes: false}";

/// The test's text as a case, with each line of code where it is in the test.
pub(super) struct TestAsCase {
    pub(super) case: Case,
    _folder: TempDir,
}

/// Takes the flags that name a path of this machine out of the job.
pub(super) fn take_local_flags(job: &mut Job) -> Vec<String> {
    static ABSOLUTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?:^|^-[A-Za-z]+|[=,"])/"#).expect("valid"));
    let mut local = Vec::new();
    for flags in [&mut job.flags, &mut job.host_flags, &mut job.device_flags] {
        for flag in mem::take(flags) {
            if !ABSOLUTE.is_match(&flag) {
                flags.push(flag);
                continue;
            }
            let is_value_of_option = flag.starts_with('/') && !Job::is_link_input(&flag);
            local.extend(flags.pop_if(|option| is_value_of_option && option.starts_with('-')));
            local.push(flag);
        }
    }
    local
}

impl Export<'_> {
    /// Formats the source, unless that loses the finding. From then on the findings are those of the
    /// test's text, so their line numbers are the ones that a reader sees. `draft` needs no rules yet.
    pub(super) fn settle_source(&mut self, draft: &Test) -> Result<TestAsCase> {
        let formatted = self.formatted()?.filter(|text| *text != self.body);
        for body in formatted.into_iter().chain([self.body.clone()]) {
            self.body = body;
            let copy = self.copy(draft)?;
            let Some(finding) = recurrence(&self.target, &copy.case, self.bench)? else {
                continue;
            };
            if let Some(audit) = &mut self.audit {
                match recurrence(audit, &copy.case, self.bench)? {
                    Some(finding) => audit.finding = finding,
                    None => continue,
                }
            }
            self.target.finding = finding;
            return Ok(copy);
        }
        ensure!(
            self.local_flags.is_empty(),
            "the finding is lost without `{}`, and a test cannot name this machine's files; reduce the file first, or name its headers' folders with -I",
            shell(&self.local_flags)
        );
        bail!(
            "a copy of the file does not have the finding: it needs another file, or its own place or line numbers"
        )
    }

    fn formatted(&self) -> Result<Option<String>> {
        let tool = lit::find_tool(&["clang-format"], &self.faulty);
        let Some(tool) = tool.filter(|_| self.job.language != Language::Fortran) else {
            return Ok(None);
        };
        let folder = self.bench.folder()?;
        let file = folder.path().join(&self.name);
        fs::write(&file, &self.body)?;
        let output = self
            .bench
            .run_tool(Command::new(tool).arg(STYLE).arg(file))?;
        Ok((output.ending == Ending::SUCCESS).then_some(output.stdout))
    }

    fn copy(&self, draft: &Test) -> Result<TestAsCase> {
        let mut text = self.text(draft);
        text += &standalone::header(&self.job, self.target.device);
        text += &self.target.directives(self.case);
        let marker = self.job.language.directive_marker();
        for unit in self.further_units()? {
            let directive = match unit.packaging {
                Packaging::Object => "unit",
                Packaging::Archive => "archive-unit",
                Packaging::SharedLibrary => "shared-unit",
            };
            let words = [vec![self.name.clone()], unit.flags].concat();
            text += &format!("{marker} {directive}: {}\n", shell(&words));
        }
        let folder = self.bench.folder()?;
        let path = folder.path().join(&self.name);
        fs::write(&path, text)?;
        Ok(TestAsCase {
            case: Case::load_scratch(&path)?,
            _folder: folder,
        })
    }

    /// The other units of a program, each with the flags that it adds to the first's. A test is one
    /// file, so each must be that file.
    pub(super) fn further_units(&self) -> Result<Vec<Job>> {
        let job_of = |unit| {
            let setting = Setting::new(&self.faulty, self.target.device, unit);
            self.case.job(setting, &[])
        };
        let first = job_of(0);
        let mut units = Vec::new();
        for mut job in (1..self.case.units.len()).map(job_of) {
            if job.source != first.source {
                // A fault of the front end may well show in the first unit alone.
                ensure!(
                    !self.target.trial.runs,
                    "a lit test is one file, and {} is another",
                    job.source.display()
                );
                continue;
            }
            let pairs = job.flags.iter().zip(&first.flags);
            let shared = pairs.take_while(|(one, other)| one == other).count();
            job.flags.drain(..shared);
            take_local_flags(&mut job);
            units.push(job);
        }
        Ok(units)
    }
}

/// Of the findings in which the target's failure recurs, the one that is most like the target's.
fn recurrence(target: &Target, copy: &Case, bench: &Workbench) -> Result<Option<Finding>> {
    let labels = |finding: &Finding| -> HashSet<_> {
        let labels = finding.labels().into_iter();
        labels
            .map(|label| kernel_name::with_line_erased(&label).to_string())
            .collect()
    };
    let wanted = labels(&target.finding);
    let failure = Failure::of(&target.finding);
    let findings = target.trial.recurrences(&failure, copy, bench)?.into_iter();
    Ok(findings.min_by_key(|finding| Reverse(labels(finding).intersection(&wanted).count())))
}
