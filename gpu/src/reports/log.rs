//! What all the processes of one `offgpu run` did, and the summary line.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use super::{
    frames::Symbols,
    profile::Profiles,
    report::{Process, Report, Severity, StoredRuntime},
    suppressions::{self, Suppression},
    wording::{self, count},
};
use crate::model::{Fault, Identity, Omission, Problem, Profile, Runtime};

/// Which reports the user does not want.
#[derive(Default)]
pub(crate) struct Policy {
    pub(crate) skipped_checks: Vec<String>,
    pub(crate) suppressions: Vec<Suppression>,
    /// Whether every report gets a suppression.
    pub(crate) suppresses_all: bool,
    pub(crate) allows_no_launch: bool,
}

pub(crate) struct Log {
    record: Mutex<Record>,
    changed: Condvar,
}

impl Log {
    pub(crate) fn new(policy: Policy) -> Self {
        let record = Record {
            uses: vec![0; policy.suppressions.len()],
            policy,
            ..Record::default()
        };
        Self {
            record: Mutex::new(record),
            changed: Condvar::new(),
        }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A process has something under way that the summary should wait for.
    pub(crate) fn begin_work(&self) {
        self.lock().unfinished += 1;
    }

    pub(crate) fn end_work(&self) {
        self.lock().unfinished -= 1;
        self.changed.notify_all();
    }

    /// Gives the kernels of a program that has ended a moment to say where they were.
    pub(crate) fn finish(&self) -> MutexGuard<'_, Record> {
        let waited =
            self.changed
                .wait_timeout_while(self.lock(), Duration::from_secs(2), |record| {
                    record.unfinished > 0
                });
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

#[derive(Default)]
pub(crate) struct Record {
    policy: Policy,
    /// How many reports each suppression has matched.
    uses: Vec<u64>,
    unfinished: u64,
    has_openmp_program: bool,
    /// The launches of each process that has made some.
    pub(super) launches: BTreeMap<Process, u64>,
    pub(super) runtimes: BTreeSet<StoredRuntime>,
    pub(super) tools: BTreeSet<String>,
    pub(super) reports: Vec<Report>,
    omissions: BTreeSet<Omission>,
    pub(super) profiles: Profiles,
}

impl Record {
    pub(crate) fn begin_program(&mut self) {
        self.has_openmp_program = true;
    }

    pub(crate) fn omit(&mut self, omission: Omission) {
        self.omissions.insert(omission);
    }

    pub(crate) fn add_launch(
        &mut self,
        process: &Identity,
        runtime: Option<Runtime>,
        tools: Option<&str>,
    ) {
        self.tools.extend(tools.map(Into::into));
        *self.launches.entry(process.into()).or_default() += 1;
        self.runtimes.extend(runtime.map(StoredRuntime));
    }

    pub(crate) fn add_profile(
        &mut self,
        process: &Identity,
        profile: &Profile,
        symbols: &mut Symbols,
    ) {
        self.profiles.add(process.into(), profile, symbols);
    }

    /// Whether the user does not want it.
    pub(crate) fn excuses(&mut self, report: &Report) -> bool {
        let Policy {
            skipped_checks,
            suppressions,
            suppresses_all,
            allows_no_launch,
        } = &mut self.policy;
        if skipped_checks.iter().any(|check| check == report.check)
            || *allows_no_launch && report.check == "no-launch"
        {
            return true;
        } else if report.severity == Severity::Runtime {
            return false;
        }
        let mut is_matched = false;
        for (suppression, uses) in suppressions.iter().zip(&mut self.uses) {
            let matches = suppression.matches(report);
            *uses += u64::from(matches);
            is_matched |= matches;
        }
        if let Some(new) = Suppression::of(report).filter(|_| *suppresses_all && !is_matched) {
            suppressions.push(new);
            self.uses.push(1);
            return true;
        }
        is_matched
    }

    /// Returns the text to print. What another rank has reported takes only a line.
    pub(crate) fn add(&mut self, report: Report) -> String {
        let gist = |report: &Report| {
            let process = report
                .process
                .as_ref()
                .filter(|process| process.rank.is_some())?;
            let lines = Vec::from_iter(
                report
                    .trails()
                    .map(|trail| trail.own_line().map(|(_, line)| line.clone())),
            );
            Some((
                process.command.clone(),
                report.check,
                report.kernel.clone(),
                report.variable.clone(),
                lines,
            ))
        };
        let rank = |report: &Report| report.process.as_ref()?.rank;
        let same = gist(&report).and_then(|own| {
            let mut others = self
                .reports
                .iter()
                .filter(|other| rank(other) != rank(&report));
            others
                .find(|other| gist(other).as_ref() == Some(&own))
                .and_then(rank)
        });
        let text = match same.zip(rank(&report)) {
            Some((first, own)) => format!(
                "offgpu: MPI rank {own} has the same {} as rank {first}\n",
                report.check
            ),
            None => report.to_string(),
        };
        self.reports.push(report);
        text
    }

    /// What is wrong with the run as a whole.
    pub(crate) fn last_faults(&self, needs_launch: bool) -> Vec<Fault> {
        let has_launch = !self.launches.is_empty();
        let is_explained = self.reports.iter().any(Report::is_error);
        let lacks_launch = self.has_openmp_program && !has_launch && needs_launch && !is_explained;
        let suppressions = self.policy.suppressions.iter().zip(&self.uses);
        let unused = suppressions
            .filter(|(_, uses)| **uses == 0 && has_launch && !self.policy.suppresses_all);
        let unused =
            unused.map(|(suppression, _)| Problem::UnusedSuppression(suppression.to_string()));
        lacks_launch
            .then_some(Problem::NoLaunch)
            .into_iter()
            .chain(unused)
            .map(Fault::new)
            .collect()
    }

    pub(crate) fn suppressions_text(&self) -> anyhow::Result<String> {
        let sorted = BTreeSet::from_iter(self.policy.suppressions.iter().cloned());
        suppressions::to_text(sorted.into_iter().collect())
    }

    pub(super) fn suppressed(&self) -> u64 {
        self.uses.iter().sum()
    }

    pub(super) fn count_launches(&self) -> u64 {
        self.launches.values().sum()
    }

    fn count(&self, severity: Severity) -> u64 {
        self.reports
            .iter()
            .filter(|report| report.severity == severity)
            .count() as u64
    }

    pub(super) fn not_checked(&self) -> Vec<String> {
        let omissions = self
            .omissions
            .iter()
            .map(|omission| wording::omission(*omission).into());
        let skipped = &self.policy.skipped_checks;
        let skipped =
            (!skipped.is_empty()).then(|| format!("{} (--skip-check)", skipped.join(", ")));
        omissions.chain(skipped).collect()
    }

    /// Whether a command that has succeeded should fail all the same.
    pub(crate) fn fails_run(&self) -> bool {
        self.reports
            .iter()
            .any(|report| report.is_error() && !report.is_left_to_runner)
    }
}

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let launches = self.count_launches();
        match launches {
            0 => out.write_str("no kernel was launched on the simulated GPU")?,
            _ => write!(
                out,
                "{} on the simulated GPU",
                count(launches, "kernel launch")
            )?,
        }
        for (index, StoredRuntime(runtime)) in self.runtimes.iter().enumerate() {
            write!(
                out,
                "{} {runtime}",
                if index == 0 { ", with" } else { " and" }
            )?;
        }
        self.tools
            .iter()
            .try_for_each(|tools| write!(out, ", built with NVIDIA's {tools}"))?;
        let kinds = [
            (self.count(Severity::Error), "error", ""),
            (self.count(Severity::Warning), "warning", ""),
            (self.count(Severity::Runtime), "fault", " in the runtime"),
            (self.suppressed(), "suppressed report", ""),
        ];
        let found = kinds
            .into_iter()
            .filter(|kind| kind.0 > 0)
            .map(|(number, noun, place)| count(number, noun) + place);
        match found.collect::<Vec<_>>().join(", ") {
            none if none.is_empty() && launches == 0 => return Ok(()),
            none if none.is_empty() => out.write_str(": no errors"),
            found => write!(out, ": {found}"),
        }?;
        self.not_checked()
            .iter()
            .try_for_each(|what| write!(out, "; not checked: {what}"))
    }
}
