//! Every way that a compilation can fail, and its exit status.

use std::{fmt, io, path::PathBuf};

/// A place in the user's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) file: PathBuf,
    pub(crate) line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file.display(), self.line)
    }
}

impl Location {
    /// Refuses a construct here.
    pub(crate) fn unsupported(&self, what: impl Into<String>) -> Error {
        Error::Unsupported {
            place: self.to_string(),
            what: what.into(),
        }
    }

    /// Reports a fault of the source here.
    pub(crate) fn invalid(&self, message: impl fmt::Display) -> Error {
        Error::Source(format!("{self}:1: error: {message}"))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The source is in error. The text is complete, as a compiler prints it.
    #[error("{0}")]
    Source(String),
    /// The emitter does not handle a construct, and will not guess.
    #[error("{place}: error: unsupported: {what}")]
    Unsupported { place: String, what: String },
    /// Clang accepts the source, and rejects what offemit made of it.
    #[error("{place}: error: internal error: offemit rewrote this line wrongly: {message}")]
    Rewriting { place: String, message: String },
    #[error("offemit: error: {0}")]
    Usage(String),
    #[error("offemit: error: cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    /// A tool failed because of the machine, for example on a full disk.
    #[error("offemit: error: {tool} failed for a reason outside the source: {cause}")]
    Machine { tool: String, cause: String },
    #[error("offemit: error: ended by signal {0}")]
    Interrupted(u8),
}

impl Error {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action: action.into(),
            cause,
        }
    }

    pub(crate) fn exit_status(&self) -> u8 {
        match self {
            Self::Source(_) => 1,
            Self::Usage(_) | Self::Io { .. } | Self::Machine { .. } => 2,
            Self::Unsupported { .. } => 3,
            Self::Rewriting { .. } => 70,
            Self::Interrupted(signal) => 128 + signal,
        }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
