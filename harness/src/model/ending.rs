//! How a process ends, and what that means when it is a compiler.

use std::{fmt, os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Ending {
    Exited(i32),
    Signalled(i32),
    /// The process was killed when it reached this time limit.
    TimedOut(Duration),
}

impl Ending {
    pub(crate) const SUCCESS: Self = Self::Exited(0);

    pub(crate) fn is_timeout(self) -> bool {
        matches!(self, Self::TimedOut(_))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(status) => write!(out, "exited with status {status}"),
            Self::Signalled(signal) => {
                let signal = ExitStatus::from_raw(signal).to_string();
                write!(out, "was killed by {}", signal.replace("signal:", "signal"))
            }
            Self::TimedOut(limit) => write!(out, "timed out after {} s", limit.as_secs_f64()),
        }
    }
}

/// Why a compiler gave no result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum CompileFault {
    /// The compiler reports an error in the source.
    Rejected,
    /// offemit does not support this construct.
    Refused(String),
    /// flang says that this construct is "not yet implemented", and then aborts.
    Unimplemented(String),
    Crashed(Ending),
    /// The compiler wrote bitcode that it cannot read back. A build with assertions would have
    /// crashed.
    BrokenModule,
    TimedOut(Duration),
}
