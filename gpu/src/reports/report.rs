//! A fault in words, as the JSON report holds it.

use serde::{Serialize, Serializer};

use super::{
    advice::{Particulars, advice},
    frames::{Frame, Location, Symbols},
    places, wording,
};
use crate::model::{self, Culprit, Fault, Identity, Intent, Problem, Role, Runtime};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Process {
    pub(super) command: Vec<String>,
    pub(super) rank: Option<u32>,
    pub(super) id: u32,
}

impl From<&Identity> for Process {
    fn from(identity: &Identity) -> Self {
        Self {
            command: identity.command.clone(),
            rank: identity.rank,
            id: identity.id,
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Report {
    pub(super) severity: Severity,
    pub(super) check: &'static str,
    pub(super) headline: String,
    /// `None` if it is about the whole run.
    pub(super) process: Option<Process>,
    pub(super) kernel: Option<String>,
    pub(super) variable: Option<String>,
    pub(super) sites: Vec<Site>,
    pub(super) steps: Vec<Trail>,
    /// What the address was.
    pub(super) address: Option<String>,
    pub(super) advice: Option<String>,
    /// `None` if the kernel uses no OpenMP runtime.
    pub(super) runtime: Option<StoredRuntime>,
    /// Whether it crashes a test, whose runner decides if that is a failure.
    #[serde(skip)]
    pub(super) is_left_to_runner: bool,
}

/// What one thread of the fault's kernel did.
#[derive(Serialize)]
pub(super) struct Site {
    pub(super) block: [u32; 3],
    pub(super) thread: [u32; 3],
    #[serde(flatten)]
    pub(super) trail: Trail,
}

/// Where something was done.
#[derive(Serialize)]
pub(super) struct Trail {
    /// Such as `read` or `mapped`.
    pub(super) role: &'static str,
    /// The innermost first.
    pub(super) frames: Vec<Frame>,
    /// The text of the first line that is the user's own.
    pub(super) source: Option<String>,
}

impl Trail {
    fn new(role: &'static str, frames: Vec<Frame>, symbols: &mut Symbols) -> Self {
        let trail = Self {
            role,
            frames,
            source: None,
        };
        let source = trail
            .own_line()
            .and_then(|(_, line)| symbols.sources.line(line));
        Self { source, ..trail }
    }

    pub(super) fn own_line(&self) -> Option<(&Frame, &Location)> {
        self.frames
            .iter()
            .find_map(|frame| Some((frame, frame.own_locations().next()?)))
    }
}

/// Whether the program cannot go on.
fn is_crash(problem: &Problem) -> bool {
    matches!(
        problem,
        Problem::Access(..)
            | Problem::FreeByKernel
            | Problem::Call(_)
            | Problem::TooDeep(_)
            | Problem::StackTooLarge(_)
            | Problem::StackPastSetting(..)
            | Problem::Trap
            | Problem::Stopped(_)
            | Problem::Assertion { .. }
            | Problem::Barrier(_)
            | Problem::DeviceAddressOnHost
    )
}

/// Another kernel's step is two: its instruction, and its launch.
fn trails(step: &model::Step, symbols: &mut Symbols) -> Vec<(Role, Trail)> {
    let on_host = symbols.frames(&step.stack);
    let mut parts = vec![(step.role, on_host)];
    if let Some((kernel, pc)) = &step.kernel {
        let frame = pc.map_or_else(
            || Frame::of_kernel(&kernel.name),
            |pc| Frame::on_device(&kernel.source, pc),
        );
        parts[0].0 = Role::Launch;
        parts.insert(0, (step.role, vec![frame]));
    }
    let known = parts.into_iter().filter(|(_, frames)| !frames.is_empty());
    known
        .map(|(role, frames)| (role, Trail::new(wording::step(role), frames, symbols)))
        .collect()
}

impl Report {
    pub(crate) fn new(fault: &Fault, process: Option<&Identity>, symbols: &mut Symbols) -> Self {
        let problem = &fault.problem;
        let kernel = fault.kernel.as_deref();
        let sites = fault.sites.iter().enumerate().filter_map(|(index, site)| {
            let source = &kernel?.source;
            let frames = site
                .instructions
                .iter()
                .map(|pc| Frame::on_device(source, *pc));
            Some(Site {
                block: site.block,
                thread: site.thread,
                trail: Trail::new(wording::role(problem, index), frames.collect(), symbols),
            })
        });
        let sites = Vec::from_iter(sites);
        let steps = Vec::from_iter(
            fault
                .steps
                .iter()
                .map(|step| (step.role, trails(step, symbols))),
        );
        let variable = fault
            .place
            .as_ref()
            .and_then(places::variable)
            .or_else(|| symbols.variable(fault.symbol.as_ref()?));
        // Advice names a kernel by its launch, since that is where a directive can go.
        let lines = steps
            .iter()
            .filter_map(|(role, trails)| Some((*role, trails.last()?.1.own_line()?.1)));
        let particulars = Particulars {
            variable: variable.as_deref(),
            lines: lines.collect(),
        };
        Self {
            severity: match problem {
                _ if fault.culprit == Culprit::Runtime => Severity::Runtime,
                Problem::Race(race) if race.is_same_value => Severity::Warning,
                Problem::UnreadResult(_, Intent::Unclear)
                | Problem::LentStaleCopy
                | Problem::FreedWhileMapped
                | Problem::Unfinished
                | Problem::UnusedSuppression(_) => Severity::Warning,
                _ => Severity::Error,
            },
            check: wording::check(problem),
            headline: wording::headline(problem, variable.as_deref()),
            process: process.map(Into::into),
            kernel: kernel.map(|kernel| kernel.name.to_string()),
            advice: advice(fault, &particulars),
            sites,
            steps: steps
                .into_iter()
                .flat_map(|(_, trails)| trails)
                .map(|(_, trail)| trail)
                .collect(),
            address: fault
                .place
                .as_ref()
                .map(|place| places::place(place, variable.as_deref())),
            variable,
            runtime: kernel.and_then(|kernel| kernel.runtime).map(StoredRuntime),
            is_left_to_runner: process.is_some_and(|process| process.is_test) && is_crash(problem),
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(super) fn trails(&self) -> impl Iterator<Item = &Trail> {
        self.sites.iter().map(|site| &site.trail).chain(&self.steps)
    }

    /// The line that it is chiefly about.
    pub(super) fn own_line(&self) -> Option<(&Frame, &Location)> {
        self.trails().find_map(Trail::own_line)
    }
}
