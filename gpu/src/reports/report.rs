//! A fault in words, as it is printed and as the JSON report holds it.

use std::fmt;

use serde::{Serialize, Serializer};

use super::wording;
use crate::model::{self, Culprit, Fault, Kernel, Problem, Runtime, demangle};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Severity {
    Error,
    Warning,
    /// The fault is in the device runtime's own code, and fails nothing.
    Runtime,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StoredRuntime(pub(super) Runtime);

impl Serialize for StoredRuntime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self.0 {
            Runtime::Toolchain => "toolchain",
            Runtime::StandIn => "stand-in",
        })
    }
}

#[derive(Serialize)]
pub(crate) struct Report {
    pub(super) severity: Severity,
    check: &'static str,
    headline: String,
    kernel: Option<String>,
    sites: Vec<Site>,
    /// What the address was.
    address: Option<String>,
    advice: Option<&'static str>,
    /// `None` if the kernel uses no OpenMP runtime.
    runtime: Option<StoredRuntime>,
}

/// What one thread did, and where.
#[derive(Serialize)]
struct Site {
    /// Such as `read` or `waiting`.
    role: &'static str,
    block: [u32; 3],
    thread: [u32; 3],
    /// The innermost first.
    frames: Vec<Frame>,
}

#[derive(Serialize)]
struct Frame {
    function: String,
    /// The source line, then each that it was inlined at. Empty without `-g`.
    locations: Vec<String>,
}

impl Site {
    fn new(role: &'static str, site: &model::Site, kernel: &Kernel) -> Self {
        let frame = |pc: &u32| Frame {
            function: demangle(kernel.source.function_of(*pc)),
            locations: Vec::from_iter(kernel.source.locations_of(*pc).map(ToString::to_string)),
        };
        Self {
            role,
            block: site.block,
            thread: site.thread,
            frames: site.instructions.iter().map(frame).collect(),
        }
    }
}

impl From<&Fault> for Report {
    fn from(fault: &Fault) -> Self {
        let problem = &fault.problem;
        let kernel = fault.kernel.as_deref();
        let sites = fault.sites.iter().enumerate().filter_map(|(index, site)| {
            Some(Site::new(wording::role(problem, index), site, kernel?))
        });
        Self {
            severity: match problem {
                _ if fault.culprit == Culprit::Runtime => Severity::Runtime,
                Problem::Race(race) if race.is_same_value => Severity::Warning,
                Problem::UnreadResult(_) | Problem::Unfinished => Severity::Warning,
                _ => Severity::Error,
            },
            check: wording::check(problem),
            headline: wording::headline(problem),
            kernel: kernel.map(|kernel| kernel.name.to_string()),
            sites: sites.collect(),
            address: fault.place.as_ref().map(wording::place),
            advice: wording::advice(fault),
            runtime: kernel.and_then(|kernel| kernel.runtime).map(StoredRuntime),
        }
    }
}

fn coordinates(place: [u32; 3]) -> String {
    match place {
        [x, 0, 0] => x.to_string(),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}

/// Keeps a program's strings and file names from steering the terminal.
fn printable(text: &str) -> String {
    let escape = |letter: char| {
        if letter.is_control() {
            letter.escape_default().to_string()
        } else {
            letter.into()
        }
    };
    text.chars().map(escape).collect()
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Runtime => "in the runtime",
        };
        writeln!(
            out,
            "offgpu: {severity}[{}]: {}",
            self.check,
            printable(&self.headline)
        )?;
        let mut field = |name: &str, text: &str| {
            let colon = if name.is_empty() { ' ' } else { ':' };
            writeln!(out, "{name:>11}{colon} {}", printable(text))
        };
        self.kernel
            .iter()
            .try_for_each(|kernel| field("kernel", kernel))?;
        for site in &self.sites {
            field(
                site.role,
                &format!(
                    "thread {} of block {}",
                    coordinates(site.thread),
                    coordinates(site.block)
                ),
            )?;
            for Frame {
                function,
                locations,
            } in &site.frames
            {
                let at = if locations.is_empty() { "" } else { " at " };
                field(
                    "",
                    &format!("in {function}{at}{}", locations.join(", inlined at ")),
                )?;
            }
        }
        self.address
            .iter()
            .try_for_each(|address| field("address", address))?;
        self.advice
            .iter()
            .try_for_each(|advice| field("advice", advice))?;
        let mut frames = self.sites.iter().flat_map(|site| &site.frames);
        if !self.sites.is_empty() && frames.all(|frame| frame.locations.is_empty()) {
            field("note", "compile with -g to see source lines")?;
        }
        self.runtime
            .iter()
            .try_for_each(|runtime| field("runtime", &runtime.0.to_string()))
    }
}
