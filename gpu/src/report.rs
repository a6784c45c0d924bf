//! What the checks find, as text and as JSON.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Check {
    HostAddress,
    InvalidAddress,
    OutOfBounds,
    UseAfterFree,
    InvalidFree,
    Misaligned,
    WrongSpace,
    ForeignStack,
    StackOverflow,
    InvalidCall,
    InvalidLaunch,
    Trap,
    Barrier,
    DataRace,
    Uninitialized,
    UnreadResult,
    Unfinished,
    /// offgpu cannot do what the program asks.
    Unsupported,
}

impl Check {
    fn name(self) -> &'static str {
        match self {
            Self::HostAddress => "host-address",
            Self::InvalidAddress => "invalid-address",
            Self::OutOfBounds => "out-of-bounds",
            Self::UseAfterFree => "use-after-free",
            Self::InvalidFree => "invalid-free",
            Self::Misaligned => "misaligned",
            Self::WrongSpace => "wrong-space",
            Self::ForeignStack => "foreign-stack",
            Self::StackOverflow => "stack-overflow",
            Self::InvalidCall => "invalid-call",
            Self::InvalidLaunch => "invalid-launch",
            Self::Trap => "trap",
            Self::Barrier => "barrier",
            Self::DataRace => "data-race",
            Self::Uninitialized => "uninitialized",
            Self::UnreadResult => "unread-result",
            Self::Unfinished => "unfinished",
            Self::Unsupported => "unsupported",
        }
    }
}

impl Serialize for Check {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
    /// The fault is in the device runtime's own code, and fails nothing.
    Runtime,
}

/// Whose code implements OpenMP on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Runtime {
    Toolchain,
    StandIn,
}

impl fmt::Display for Runtime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Toolchain => "the toolchain's own device runtime",
            Self::StandIn => "offgpu's stand-in device runtime",
        })
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Report {
    pub(crate) severity: Severity,
    pub(crate) check: Check,
    pub(crate) headline: String,
    pub(crate) kernel: Option<String>,
    pub(crate) sites: Vec<Site>,
    /// What the address was.
    pub(crate) address: Option<String>,
    pub(crate) advice: Option<&'static str>,
    /// `None` if the kernel uses no OpenMP runtime.
    pub(crate) runtime: Option<Runtime>,
}

/// What one thread did, and where.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Site {
    /// Such as `read` or `waiting`.
    pub(crate) role: &'static str,
    pub(crate) block: [u32; 3],
    pub(crate) thread: [u32; 3],
    /// The innermost first.
    pub(crate) frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Frame {
    pub(crate) function: String,
    /// The source line, then each that it was inlined at. Empty without `-g`.
    pub(crate) locations: Vec<String>,
}

impl Report {
    pub(crate) fn new(check: Check, headline: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            check,
            headline: headline.into(),
            kernel: None,
            sites: Vec::new(),
            address: None,
            advice: None,
            runtime: None,
        }
    }
}

pub(crate) fn demangle(name: &str) -> String {
    let symbol = name
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name).ok())
        .flatten();
    symbol
        .and_then(|symbol| symbol.demangle().ok())
        .unwrap_or_else(|| name.to_owned())
}

pub(crate) fn count(number: u64, noun: &str) -> String {
    match (number, noun.ends_with("ch")) {
        (1, _) => format!("1 {noun}"),
        (_, true) => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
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
            self.check.name(),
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
            .try_for_each(|runtime| field("runtime", &runtime.to_string()))
    }
}
