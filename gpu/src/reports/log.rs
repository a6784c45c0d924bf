//! What all the processes of one `offgpu run` did: the summary line, and the JSON report.

use std::{
    collections::BTreeSet,
    fmt,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde::Serialize;

use super::{
    report::{Report, Severity, StoredRuntime},
    wording::{self, count},
};
use crate::model::{Omission, Runtime};

#[derive(Default)]
pub(crate) struct Log {
    record: Mutex<Record>,
    launch_ended: Condvar,
}

impl Log {
    fn lock(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(&self, report: Report) {
        self.lock().reports.push(report);
    }

    pub(crate) fn omit(&self, omission: Omission) {
        self.lock().omissions.insert(omission);
    }

    pub(crate) fn begin_launch(&self, runtime: Option<Runtime>) {
        let mut record = self.lock();
        record.launches += 1;
        record.running += 1;
        record.runtimes.extend(runtime.map(StoredRuntime));
    }

    pub(crate) fn end_launch(&self) {
        self.lock().running -= 1;
        self.launch_ended.notify_all();
    }

    /// Gives the kernels of a program that has ended a moment to say where they were.
    pub(crate) fn finish(&self) -> MutexGuard<'_, Record> {
        let waited =
            self.launch_ended
                .wait_timeout_while(self.lock(), Duration::from_secs(2), |record| {
                    record.running > 0
                });
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

#[derive(Default)]
pub(crate) struct Record {
    launches: u64,
    running: u64,
    runtimes: BTreeSet<StoredRuntime>,
    reports: Vec<Report>,
    omissions: BTreeSet<Omission>,
}

#[derive(Serialize)]
struct Json<'r> {
    version: u32,
    gpu: &'static str,
    launches: u64,
    runtimes: &'r BTreeSet<StoredRuntime>,
    reports: Vec<JsonReport<'r>>,
    not_checked: Vec<&'static str>,
}

#[derive(Serialize)]
struct JsonReport<'r> {
    #[serde(flatten)]
    report: &'r Report,
    text: String,
}

impl Record {
    fn count(&self, severity: Severity) -> u64 {
        self.reports
            .iter()
            .filter(|report| report.severity == severity)
            .count() as u64
    }

    fn not_checked(&self) -> Vec<&'static str> {
        Vec::from_iter(self.omissions.iter().copied().map(wording::omission))
    }

    pub(crate) fn has_error(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    pub(crate) fn to_json(&self) -> serde_json::Result<String> {
        let reports = self
            .reports
            .iter()
            .map(|report| JsonReport {
                report,
                text: report.to_string(),
            })
            .collect();
        let json = Json {
            version: 1,
            gpu: "simulated",
            launches: self.launches,
            runtimes: &self.runtimes,
            reports,
            not_checked: self.not_checked(),
        };
        serde_json::to_string_pretty(&json).map(|text| text + "\n")
    }
}

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.launches {
            0 => out.write_str("no kernel was launched on the simulated GPU")?,
            launches => write!(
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
        let kinds = [
            (Severity::Error, "error", ""),
            (Severity::Warning, "warning", ""),
            (Severity::Runtime, "fault", " in the runtime"),
        ];
        let found = kinds
            .into_iter()
            .filter(|kind| self.count(kind.0) > 0)
            .map(|(severity, noun, place)| count(self.count(severity), noun) + place);
        match found.collect::<Vec<_>>().join(", ") {
            none if none.is_empty() && self.launches == 0 => Ok(()),
            none if none.is_empty() => out.write_str(": no errors"),
            found => write!(out, ": {found}"),
        }?;
        self.not_checked()
            .iter()
            .try_for_each(|what| write!(out, "; not checked: {what}"))
    }
}
