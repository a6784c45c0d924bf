//! The verdict on a case, and the exit status of a run.

/// The variants are ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Passed,
    Known,
    Skipped,
    Unsupported,
    Failed,
    TimedOut,
    Crashed,
}

impl Verdict {
    pub(crate) const ALL: [Self; 7] = [
        Self::Passed,
        Self::Known,
        Self::Skipped,
        Self::Unsupported,
        Self::Failed,
        Self::TimedOut,
        Self::Crashed,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Known => "known",
            Self::Skipped => "skipped",
            Self::Unsupported => "unsupported",
            Self::Failed => "failed",
            Self::TimedOut => "timed out",
            Self::Crashed => "crashed",
        }
    }
}

/// Later variants take precedence: a failure outweighs work that was not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Ok,
    Incomplete,
    Failed,
}

impl Status {
    /// The process's exit status.
    pub(crate) fn code(self) -> u8 {
        match self {
            Self::Ok => 0,
            Self::Failed => 1,
            Self::Incomplete => 2,
        }
    }
}
