//! What all the processes of one `offgpu run` did: the summary line, and the JSON report.

use std::{
    collections::BTreeSet,
    fmt,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde::Serialize;

use crate::report::{Report, Runtime, Severity, count};

#[derive(Default)]
pub(crate) struct Log {
    record: Mutex<Record>,
    launch_ended: Condvar,
}

/// A launch is over when this is dropped.
pub(crate) struct Running<'l>(&'l Log);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.lock().running -= 1;
        self.0.launch_ended.notify_all();
    }
}

impl Log {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn start_launch(&self, runtime: Option<Runtime>) -> Running<'_> {
        let mut record = self.lock();
        (record.launches, record.running) = (record.launches + 1, record.running + 1);
        record.runtimes.extend(runtime);
        Running(self)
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
    runtimes: BTreeSet<Runtime>,
    pub(crate) reports: Vec<Report>,
}

#[derive(Serialize)]
struct Json<'r> {
    version: u32,
    gpu: &'static str,
    launches: u64,
    runtimes: &'r BTreeSet<Runtime>,
    reports: Vec<JsonReport<'r>>,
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
        for (index, runtime) in self.runtimes.iter().enumerate() {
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
        }
    }
}
