//! The profile as one page of HTML, which needs no script and no other file.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use askama::Template;

use super::{Event, IdleKernel, Launch, Line, Profiles, Row, Subject, Timeline, Transfer};
use crate::reports::frames::Location;

/// A lane is this many units wide, and has at most one mark for each.
const WIDTH: f64 = 1000.0;

#[derive(Template)]
#[template(path = "profile.html")]
struct Page<'p> {
    summary: String,
    folder: PathBuf,
    /// Each with the number of its row.
    launches: Vec<(usize, &'p Launch, &'p Row)>,
    transfers: Vec<(usize, &'p Transfer, &'p Row)>,
    charts: Vec<Chart>,
    idle_kernels: Vec<IdleKernel<'p>>,
    files: Vec<File<'p>>,
    kernels: usize,
}

struct Chart {
    process: String,
    seconds: f64,
    lanes: Vec<(String, Vec<Mark>)>,
}

struct Mark {
    row: usize,
    start: f64,
    width: f64,
    class: &'static str,
    title: String,
}

struct File<'p> {
    name: Location,
    lines: usize,
    idle: Vec<(&'p u64, &'p Line)>,
}

fn grouped(number: &u64) -> String {
    let digits = number.to_string().into_bytes();
    let groups = Vec::from_iter(digits.rchunks(3).rev().map(String::from_utf8_lossy));
    groups.join(",")
}

fn size(bytes: &u64) -> String {
    let power = (bytes.checked_ilog2().unwrap_or(0) / 10).min(4);
    match power {
        0 => format!("{bytes} B"),
        _ => format!(
            "{:.1} {}",
            *bytes as f64 / 1024_f64.powi(power as i32),
            ["KiB", "MiB", "GiB", "TiB"][power as usize - 1]
        ),
    }
}

impl Page<'_> {
    fn place(&self, line: &Option<Location>) -> String {
        line.as_ref().map_or("compile with -g".into(), |line| {
            format!("{}:{}", line.relative_to(&self.folder), line.line)
        })
    }

    fn kernel_place(&self, kernel: &IdleKernel<'_>) -> String {
        self.place(&kernel.line.cloned())
    }

    fn sum(&self, of: fn(&Row) -> u64) -> u64 {
        let launches = self.launches.iter().map(|(.., row)| *row);
        launches
            .chain(self.transfers.iter().map(|(.., row)| *row))
            .map(of)
            .sum()
    }

    fn bytes(&self) -> [u64; 2] {
        [
            self.sum(|row| row.totals.bytes),
            self.sum(|row| row.totals.wasted_bytes),
        ]
    }

    fn instructions(&self) -> u64 {
        self.sum(|row| row.totals.instructions)
    }

    fn share(&self, row: &Row) -> String {
        format!(
            "{:.0}",
            100.0 * row.totals.instructions as f64 / self.instructions().max(1) as f64
        )
    }

    /// Those that ran, and all.
    fn lines(&self) -> [usize; 2] {
        let all = self.files.iter().map(|file| file.lines).sum();
        [
            all - self.files.iter().map(|file| file.idle.len()).sum::<usize>(),
            all,
        ]
    }
}

fn chart(timeline: &Timeline, rows: &[Row]) -> Chart {
    let seconds = timeline.events.last().map_or(0.0, |last| last.end);
    let has_one_device = timeline.events.iter().all(|event| event.device == 0);
    let mut lanes: BTreeMap<_, Vec<Mark>> = BTreeMap::new();
    for &Event {
        row,
        device,
        start,
        end,
        waste,
    } in &timeline.events
    {
        let (lane, class, line, what) = match &rows[row].subject {
            Subject::Launch(launch) => ("kernels", "kernel", &launch.line, &*launch.kernel),
            Subject::Transfer(own) => (
                own.direction,
                "transfer",
                &own.line,
                own.variable.as_deref().unwrap_or("a transfer"),
            ),
        };
        let [start, end] =
            [start, end].map(|moment| WIDTH * moment / seconds.max(f64::MIN_POSITIVE));
        let marks = lanes.entry((device, lane)).or_default();
        if marks
            .last()
            .is_none_or(|last| last.start + last.width < start + 0.5 || end - start > 1.0)
        {
            let line = line
                .as_ref()
                .map_or(String::new(), |line| format!(", {}", line.short()));
            marks.push(Mark {
                row,
                start: start.min(WIDTH - 1.5),
                width: (end - start).max(1.5),
                class: if waste.is_some() { "waste" } else { class },
                title: format!(
                    "{what}{line}{}",
                    waste.map_or(String::new(), |waste| format!(": {waste}"))
                ),
            });
        }
    }
    let name = |(device, lane): (u8, &str)| {
        if has_one_device {
            lane.to_string()
        } else {
            format!("{device}: {lane}")
        }
    };
    Chart {
        process: timeline.process.to_string(),
        seconds,
        lanes: lanes
            .into_iter()
            .map(|(key, marks)| (name(key), marks))
            .collect(),
    }
}

fn common_folder(profiles: &Profiles) -> PathBuf {
    let first = profiles.lines.keys().next().map(|file| Path::new(&**file));
    let mut folders = first.into_iter().flat_map(|file| file.ancestors().skip(1));
    let has_all = |folder: &&Path| {
        profiles
            .lines
            .keys()
            .all(|file| Path::new(&**file).starts_with(folder))
    };
    folders
        .find(has_all)
        .filter(|folder| folder.parent().is_some())
        .map(Into::into)
        .unwrap_or_default()
}

/// The table has the region's line already.
fn function(launch: &Launch) -> &str {
    let function = launch
        .kernel
        .split_once(" of ")
        .filter(|_| launch.line.is_some());
    function.map_or(&launch.kernel, |(_, function)| function)
}

pub(super) fn render(profiles: &Profiles, summary: String) -> askama::Result<String> {
    let (mut launches, mut transfers) = (Vec::new(), Vec::new());
    for (number, row) in profiles.rows.iter().enumerate() {
        match &row.subject {
            Subject::Launch(launch) => launches.push((number, launch, row)),
            Subject::Transfer(transfer) => transfers.push((number, transfer, row)),
        }
    }
    launches.sort_by_key(|(.., row)| Reverse(row.totals.instructions));
    transfers.sort_by_key(|(.., row)| Reverse((row.totals.wasted_bytes, row.totals.bytes)));
    let files = profiles.lines.iter().map(|(file, lines)| File {
        name: Location {
            file: file.clone(),
            line: 0,
            column: 0,
        },
        lines: lines.len(),
        idle: lines.iter().filter(|(_, line)| line.count == 0).collect(),
    });
    let page = Page {
        summary,
        folder: common_folder(profiles),
        launches,
        transfers,
        charts: profiles
            .timelines
            .iter()
            .map(|timeline| chart(timeline, &profiles.rows))
            .collect(),
        idle_kernels: profiles.idle_kernels(),
        files: files.collect(),
        kernels: profiles.kernels.len(),
    };
    page.render()
}
