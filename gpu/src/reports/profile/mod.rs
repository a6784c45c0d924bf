//! The profile: launches and transfers by source line, and the device code that never ran.

mod page;

use std::{collections::BTreeMap, fmt::Write, path::Path, sync::Arc, time::Instant};

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{
    formats::extension,
    frames::{Location, Symbols},
    log::Record,
    report::Process,
    text::kernel_name,
};
use crate::model::{Coverage, Mode, Profile, Route, Waste, Work};

#[derive(Clone, Copy)]
pub(crate) enum ProfileFormat {
    Page,
    Json,
    Lcov,
}

impl ProfileFormat {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        Ok(match &*extension(path) {
            "html" => Self::Page,
            "json" => Self::Json,
            "info" | "lcov" => Self::Lcov,
            _ => bail!(
                "the profile {} must end in .html, .json or .info",
                path.display()
            ),
        })
    }
}

/// Launches are counted together if all this is the same.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Launch {
    /// `None` without `-g`.
    line: Option<Location>,
    kernel: String,
    mode: Option<&'static str>,
    /// `None` if the construct leaves it to the runtime.
    teams_asked: Option<u64>,
    teams: u64,
    threads_asked: Option<u64>,
    threads: u64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Transfer {
    line: Option<Location>,
    variable: Option<String>,
    direction: &'static str,
}

#[derive(Clone, Default, Serialize)]
struct Totals {
    count: u64,
    #[serde(skip_serializing_if = "is_zero")]
    instructions: u64,
    #[serde(skip_serializing_if = "is_zero")]
    bytes: u64,
    /// How many of the transfers were of each kind of waste, and the bytes of all those.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    waste: BTreeMap<&'static str, u64>,
    #[serde(skip_serializing_if = "is_zero")]
    wasted_bytes: u64,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
enum Subject {
    Launch(Launch),
    Transfer(Transfer),
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    subject: Subject,
    /// The text of its line.
    source: Option<String>,
    #[serde(flatten)]
    totals: Totals,
}

#[derive(Serialize)]
struct Event {
    /// An index into the rows.
    row: usize,
    device: u8,
    /// In seconds of the simulator's own time, from the process's first event.
    start: f64,
    end: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    waste: Option<&'static str>,
}

#[derive(Serialize)]
struct Timeline {
    process: Process,
    events: Vec<Event>,
}

struct Line {
    count: u64,
    /// Only for a line that has not run.
    source: Option<String>,
}

#[derive(Default)]
pub(super) struct Profiles {
    rows: Vec<Row>,
    indices: BTreeMap<Subject, usize>,
    timelines: Vec<Timeline>,
    /// Whether each kernel has run, by its file and its name.
    kernels: BTreeMap<(Option<Location>, String), bool>,
    lines: BTreeMap<Arc<str>, BTreeMap<u64, Line>>,
}

#[derive(Serialize)]
struct IdleKernel<'p> {
    kernel: &'p str,
    line: Option<&'p Location>,
}

#[derive(Serialize)]
struct Json<'p> {
    version: u32,
    rows: &'p [Row],
    timelines: &'p [Timeline],
    kernels_never_run: Vec<IdleKernel<'p>>,
    lines_never_run: Vec<String>,
}

fn waste_name(waste: Waste) -> &'static str {
    match waste {
        Waste::Duplicate => "duplicate",
        Waste::RoundTrip => "round trip",
        Waste::Unused => "unused",
    }
}

fn subject(work: &Work, line: Option<Location>) -> Subject {
    match work {
        Work::Launch { kernel, asked, .. } => {
            let [teams_asked, threads_asked] = asked.map(|number| (number > 0).then_some(number));
            Subject::Launch(Launch {
                line,
                kernel: kernel_name(&kernel.name),
                mode: kernel.mode.map(|mode| match mode {
                    Mode::Generic => "generic",
                    Mode::Spmd => "SPMD",
                    Mode::GenericSpmd => "generic made SPMD",
                }),
                teams_asked,
                teams: kernel.geometry.blocks(),
                threads_asked,
                threads: kernel.geometry.threads(),
            })
        }
        Work::Transfer {
            route, variable, ..
        } => Subject::Transfer(Transfer {
            line,
            variable: variable.as_deref().map(Into::into),
            direction: match route {
                Route::ToDevice => "to the device",
                Route::ToHost => "to the host",
                Route::WithinDevices => "on the device",
            },
        }),
    }
}

impl Profiles {
    pub(super) fn add(&mut self, process: Process, profile: &Profile, symbols: &mut Symbols) {
        profile
            .images
            .iter()
            .for_each(|coverage| self.add_coverage(coverage, symbols));
        let Some(zero) = profile.activities.first().map(|first| first.start) else {
            return;
        };
        let seconds = |moment: Instant| (moment - zero).as_secs_f64();
        let mut lines = FxHashMap::default();
        let mut events = Vec::new();
        for activity in &profile.activities {
            let line = lines.entry(activity.stack.as_ptr()).or_insert_with(|| {
                let frames = symbols.frames(&activity.stack);
                frames
                    .iter()
                    .find_map(|frame| frame.own_locations().next().cloned())
            });
            let row = *self
                .indices
                .entry(subject(&activity.work, line.clone()))
                .or_insert_with_key(|subject| {
                    self.rows.push(Row {
                        subject: subject.clone(),
                        source: line.as_ref().and_then(|line| symbols.sources.line(line)),
                        totals: Totals::default(),
                    });
                    self.rows.len() - 1
                });
            let totals = &mut self.rows[row].totals;
            totals.count += 1;
            let waste = match activity.work {
                Work::Launch { instructions, .. } => {
                    totals.instructions += instructions;
                    None
                }
                Work::Transfer { size, waste, .. } => {
                    totals.bytes += size;
                    waste.map(waste_name).inspect(|name| {
                        *totals.waste.entry(name).or_default() += 1;
                        totals.wasted_bytes += size;
                    })
                }
            };
            events.push(Event {
                row,
                device: activity.device,
                start: seconds(activity.start),
                end: seconds(activity.end),
                waste,
            });
        }
        let place = self
            .timelines
            .partition_point(|other| other.process < process);
        self.timelines.insert(place, Timeline { process, events });
    }

    fn add_coverage(&mut self, coverage: &Coverage, symbols: &mut Symbols) {
        let own_lines = |pc| {
            coverage
                .source
                .locations_of(pc)
                .map(Location::from)
                .filter(|line| line.library().is_none())
        };
        for (name, entry) in coverage
            .kernels
            .iter()
            .filter(|(name, _)| !name.starts_with("nvptx$"))
        {
            let end = coverage
                .source
                .functions
                .iter()
                .map(|(start, _)| *start)
                .find(|start| start > entry);
            let mut instructions = *entry..end.unwrap_or(coverage.source.positions.len() as u32);
            let line = instructions
                .find_map(|pc| own_lines(pc).last())
                .map(|line| Location { column: 0, ..line });
            *self.kernels.entry((line, kernel_name(name))).or_default() |=
                coverage.count_at(*entry) > 0;
        }
        let mut counts: BTreeMap<_, u64> = BTreeMap::new();
        for pc in coverage.working_instructions() {
            for line in own_lines(pc) {
                let count = counts.entry(Location { column: 0, ..line }).or_default();
                *count = coverage.count_at(pc).max(*count);
            }
        }
        for (location, count) in counts {
            let line = self
                .lines
                .entry(location.file.clone())
                .or_default()
                .entry(location.line);
            let source = || (count == 0).then(|| symbols.sources.line(&location))?;
            line.or_insert(Line {
                count: 0,
                source: { source }(),
            })
            .count += count;
        }
    }

    fn idle_kernels(&self) -> Vec<IdleKernel<'_>> {
        let idle = self.kernels.iter().filter(|(_, has_run)| !**has_run);
        idle.map(|((line, kernel), _)| IdleKernel {
            kernel,
            line: line.as_ref(),
        })
        .collect()
    }

    fn to_json(&self) -> Json<'_> {
        let lines = self.lines.iter().flat_map(|(file, lines)| {
            let idle = lines.iter().filter(|(_, line)| line.count == 0);
            idle.map(move |(number, _)| format!("{file}:{number}"))
        });
        Json {
            version: 1,
            rows: &self.rows,
            timelines: &self.timelines,
            kernels_never_run: self.idle_kernels(),
            lines_never_run: lines.collect(),
        }
    }

    fn to_lcov(&self) -> Result<String> {
        let mut text = String::new();
        for (file, lines) in &self.lines {
            writeln!(text, "SF:{}", super::text::printable(file))?;
            lines
                .iter()
                .try_for_each(|(number, line)| writeln!(text, "DA:{number},{}", line.count))?;
            let hit = lines.values().filter(|line| line.count > 0).count();
            writeln!(text, "LF:{}\nLH:{hit}\nend_of_record", lines.len())?;
        }
        Ok(text)
    }
}

impl Record {
    pub(crate) fn profile_as(&self, format: ProfileFormat) -> Result<String> {
        match format {
            ProfileFormat::Page => Ok(page::render(&self.profiles, self.to_string())?),
            ProfileFormat::Json => {
                Ok(serde_json::to_string_pretty(&self.profiles.to_json())? + "\n")
            }
            ProfileFormat::Lcov => self.profiles.to_lcov(),
        }
    }
}
