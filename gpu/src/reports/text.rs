//! A report as it is printed.

use std::fmt;

use super::{
    frames::{Frame, Location, readable_name, region_of},
    report::{Process, Report, Severity, Trail},
    wording::count,
};

/// How many of the user's frames are shown for an access, and for a construct that led to it.
const MOST_FRAMES: usize = 12;
const MOST_CONTEXT: usize = 3;

fn coordinates(place: [u32; 3]) -> String {
    match place {
        [x, 0, 0] => x.to_string(),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}

/// Keeps a program's strings and file names from steering the terminal.
pub(super) fn printable(text: &str) -> String {
    let escape = |letter: char| match letter.is_control() {
        true => letter.escape_default().to_string(),
        false => letter.into(),
    };
    text.chars().map(escape).collect()
}

pub(super) fn kernel_name(symbol: &str) -> String {
    match region_of(symbol) {
        Some((function, line)) => format!(
            "the target region at line {line} of {}",
            readable_name(&function)
        ),
        None => readable_name(&crate::model::demangle(symbol)),
    }
}

impl fmt::Display for Process {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_LETTERS: usize = 100;
        let command = self.command.join(" ");
        let more = if command.chars().count() > MOST_LETTERS {
            " ..."
        } else {
            ""
        };
        write!(out, "{command:.MOST_LETTERS$}{more} (")?;
        self.rank
            .iter()
            .try_for_each(|rank| write!(out, "MPI rank {rank}, "))?;
        write!(out, "pid {})", self.id)
    }
}

/// The user's own lines of a frame. The compiler gives the parts of a region the line of its directive.
fn shown_locations(frame: &Frame) -> Vec<&Location> {
    let directive = region_of(&frame.function).map(|(_, line)| line);
    let mut locations = Vec::from_iter(frame.own_locations());
    locations.dedup_by_key(|location| (location.file.clone(), location.line));
    if locations.len() > 1 && locations.last().map(|last| last.line) == directive {
        locations.pop();
    }
    locations
}

fn frame_text(frame: &Frame) -> String {
    let locations = Vec::from_iter(shown_locations(frame).into_iter().map(ToString::to_string));
    match (region_of(&frame.function), &locations[..]) {
        (Some(_), []) => format!("in {}", kernel_name(&frame.function)),
        (Some(_), _) => format!(
            "in a target region of {} at {}",
            readable_name(&frame.owner()),
            locations.join(", inlined at ")
        ),
        (None, []) => format!("in {}", readable_name(&frame.function)),
        (None, _) => format!(
            "in {} at {}",
            readable_name(&frame.function),
            locations.join(", inlined at ")
        ),
    }
}

/// `quoted` has the lines that the report has quoted so far.
fn trail_lines<'t>(trail: &'t Trail, most: usize, quoted: &mut Vec<(&'t str, u64)>) -> Vec<String> {
    let own_line = trail.own_line().map(|(_, line)| line);
    let last_own = trail
        .frames
        .iter()
        .rposition(|frame| frame.library().is_none());
    let frames = &trail.frames[..last_own.map_or(trail.frames.len(), |last| last + 1)];
    let (mut lines, mut shown) = (Vec::new(), Vec::<&Frame>::new());
    for group in
        frames.chunk_by(|one, next| one.library().is_some() && one.library() == next.library())
    {
        let frame = &group[0];
        if shown.len() == most {
            break;
        } else if let Some(library) = frame.library() {
            // The function that the user called says the most.
            let outermost = readable_name(&group[group.len() - 1].owner());
            match group.len() {
                _ if library == "the OpenMP runtime" && !shown.is_empty() => {}
                _ if outermost.starts_with(library) && outermost.contains("+0x") => {
                    lines.push(format!("in {library}"))
                }
                1 => lines.push(format!("in {outermost}, in {library}")),
                frames => lines.push(format!(
                    "in {outermost}, and {} in {library}",
                    count(frames as u64 - 1, "more frame")
                )),
            }
            continue;
        }
        let line = |frame: &Frame| {
            frame
                .locations
                .last()
                .map(|last| (last.file.clone(), last.line))
        };
        let is_part_of_last = shown.last().is_some_and(|last| {
            let is_same_region = region_of(&last.function).is_some()
                && region_of(&last.function) == region_of(&frame.function);
            is_same_region
                || frame.function.contains("omp_")
                    && line(last).is_some()
                    && line(last) == line(frame)
        });
        if is_part_of_last {
            continue;
        }
        shown.push(frame);
        lines.push(frame_text(frame));
        if let Some((source, own)) = trail.source.as_ref().zip(own_line)
            && frame.own_locations().next() == Some(own)
            && !quoted.contains(&(&own.file, own.line))
        {
            quoted.push((&own.file, own.line));
            lines.push(format!("{:>5} | {source}", own.line));
        }
    }
    lines
}

impl Report {
    pub(super) fn first_line(&self) -> String {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Runtime => "in the runtime",
        };
        format!(
            "offgpu: {severity}[{}]: {}",
            self.check,
            printable(&self.headline)
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.first_line())?;
        let mut fields: Vec<(&str, Vec<String>)> = Vec::new();
        let mut quoted = Vec::new();
        fields.extend(
            self.process
                .iter()
                .map(|process| ("process", vec![process.to_string()])),
        );
        fields.extend(
            self.kernel
                .iter()
                .map(|kernel| ("kernel", vec![kernel_name(kernel)])),
        );
        for site in &self.sites {
            let thread = format!(
                "thread {} of block {}",
                coordinates(site.thread),
                coordinates(site.block)
            );
            let lines = trail_lines(&site.trail, MOST_FRAMES, &mut quoted);
            fields.push((site.trail.role, [vec![thread], lines].concat()));
        }
        for (index, step) in self.steps.iter().enumerate() {
            let is_chief = index == 0 && self.sites.is_empty();
            fields.push((
                step.role,
                trail_lines(
                    step,
                    if is_chief { MOST_FRAMES } else { MOST_CONTEXT },
                    &mut quoted,
                ),
            ));
        }
        fields.extend(
            self.address
                .iter()
                .map(|address| ("address", vec![address.clone()])),
        );
        fields.extend(
            self.advice
                .iter()
                .map(|advice| ("advice", vec![advice.clone()])),
        );
        let mut frames = self.trails().flat_map(|trail| &trail.frames).peekable();
        if frames.peek().is_some() && frames.all(|frame| frame.locations.is_empty()) {
            fields.push((
                "note",
                vec!["compile with -g to see source lines and variables".into()],
            ));
        }
        fields.extend(
            self.runtime
                .iter()
                .map(|runtime| ("runtime", vec![runtime.0.to_string()])),
        );
        for (name, lines) in fields {
            for (index, line) in lines.iter().enumerate() {
                let label = if index == 0 {
                    format!("{name}:")
                } else {
                    String::new()
                };
                writeln!(out, "{label:>14} {}", printable(line))?;
            }
        }
        Ok(())
    }
}
