//! A run's reports for other programs: JSON, JUnit, SARIF and GitHub's annotations.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::{Path, PathBuf},
};

use anyhow::Result;
use askama::Template;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    frames::Location,
    log::Record,
    report::{Process, Report, Severity, StoredRuntime},
    text::printable,
};

#[derive(Serialize)]
struct Json<'r> {
    version: u32,
    gpu: &'static str,
    launches: u64,
    runtimes: &'r BTreeSet<StoredRuntime>,
    nvidia_tools: &'r BTreeSet<String>,
    reports: Vec<JsonReport<'r>>,
    suppressed: u64,
    not_checked: Vec<String>,
}

#[derive(Serialize)]
struct JsonReport<'r> {
    #[serde(flatten)]
    report: &'r Report,
    text: String,
}

#[derive(Template)]
#[template(path = "junit.xml")]
struct Junit {
    summary: String,
    cases: Vec<Case>,
}

impl Junit {
    fn failures(&self) -> usize {
        self.cases
            .iter()
            .filter(|case| case.failure.is_some())
            .count()
    }
}

/// A process, or the run as a whole.
struct Case {
    name: String,
    /// The check and the headline of its first error.
    failure: Option<(&'static str, String)>,
    text: String,
}

/// Paths in a CI's pages start at the repository.
fn workspace() -> PathBuf {
    env::var_os("GITHUB_WORKSPACE")
        .map(Into::into)
        .or_else(|| env::current_dir().ok())
        .unwrap_or_default()
}

fn sarif_location(location: &Location, workspace: &Path) -> Value {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    let path = location.relative_to(workspace);
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    json!({
        "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(path, ESCAPED)) },
        "region": { "startLine": location.line, "startColumn": location.column.max(1) },
    })
}

impl Record {
    /// The format is chosen by the file's extension, and is JSON for any other.
    pub(crate) fn report_for(&self, path: &Path) -> Result<String> {
        let text = match &*extension(path) {
            "xml" => self.to_junit()?,
            "sarif" => serde_json::to_string_pretty(&self.to_sarif())?,
            _ => serde_json::to_string_pretty(&self.to_json())?,
        };
        Ok(text + "\n")
    }

    fn to_json(&self) -> Json<'_> {
        let report = |report| JsonReport {
            report,
            text: Report::to_string(report),
        };
        Json {
            version: 1,
            gpu: "simulated",
            launches: self.count_launches(),
            runtimes: &self.runtimes,
            nvidia_tools: &self.tools,
            reports: self.reports.iter().map(report).collect(),
            suppressed: self.suppressed(),
            not_checked: self.not_checked(),
        }
    }

    fn to_junit(&self) -> askama::Result<String> {
        let mut reports: BTreeMap<Option<&Process>, Vec<&Report>> = self
            .launches
            .keys()
            .map(|process| (Some(process), Vec::new()))
            .collect();
        for report in &self.reports {
            reports
                .entry(report.process.as_ref())
                .or_default()
                .push(report);
        }
        let case = |(process, reports): (Option<&Process>, Vec<&Report>)| {
            let error = reports.iter().find(|report| report.is_error());
            let rank = process
                .and_then(|process| process.rank)
                .map_or(String::new(), |rank| format!(" (MPI rank {rank})"));
            Case {
                name: process.map_or("the run".into(), |process| {
                    printable(&process.command.join(" ")) + &rank
                }),
                failure: error.map(|error| (error.check, printable(&error.headline))),
                text: reports.iter().map(ToString::to_string).collect(),
            }
        };
        let junit = Junit {
            summary: self.to_string(),
            cases: reports.into_iter().map(case).collect(),
        };
        junit.render()
    }

    fn to_sarif(&self) -> Value {
        let workspace = workspace();
        let result = |report: &Report| {
            let mut lines = report.trails().filter_map(|trail| {
                Some((trail.role, sarif_location(trail.own_line()?.1, &workspace)))
            });
            let first = lines
                .next()
                .map(|(_, location)| json!({ "physicalLocation": location }));
            let related = lines.enumerate().map(|(id, (role, location))| {
                json!({ "id": id, "physicalLocation": location, "message": { "text": role } })
            });
            json!({
                "ruleId": report.check,
                "level": match report.severity {
                    Severity::Error => "error",
                    Severity::Warning => "warning",
                    Severity::Runtime => "note",
                },
                "message": { "text": message(report) },
                "locations": Vec::from_iter(first),
                "relatedLocations": Vec::from_iter(related),
            })
        };
        let checks = BTreeSet::from_iter(self.reports.iter().map(|report| report.check));
        let rules = Vec::from_iter(checks.into_iter().map(|check| json!({ "id": check })));
        json!({
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": "offgpu", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
                "results": Vec::from_iter(self.reports.iter().map(result)),
            }],
        })
    }

    /// Workflow commands, errors first, since GitHub shows only the first ten.
    pub(crate) fn annotations(&self) -> String {
        let escape = |text: &str| {
            text.replace('%', "%25")
                .replace('\r', "%0D")
                .replace('\n', "%0A")
        };
        let property = |text: &str| escape(text).replace(':', "%3A").replace(',', "%2C");
        let workspace = workspace();
        let annotation = |report: &Report| {
            let level = if report.is_error() && !report.is_left_to_runner {
                "error"
            } else {
                "warning"
            };
            let place = report.own_line().map_or(String::new(), |(_, location)| {
                format!(
                    "file={},line={},",
                    property(location.relative_to(&workspace)),
                    location.line
                )
            });
            format!(
                "::{level} {place}title=offgpu {}::{}\n",
                report.check,
                escape(&message(report))
            )
        };
        let shown = self
            .reports
            .iter()
            .filter(|report| report.severity != Severity::Runtime);
        BTreeSet::from_iter(shown.map(annotation))
            .into_iter()
            .collect()
    }
}

pub(super) fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

fn message(report: &Report) -> String {
    let advice = report
        .advice
        .iter()
        .map(|advice| format!("\nAdvice: {}", printable(advice)));
    printable(&report.headline) + &String::from_iter(advice)
}
