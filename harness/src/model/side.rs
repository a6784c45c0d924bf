//! The two halves into which a compiler splits a file.

use std::fmt;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    clap::ValueEnum,
)]
pub(crate) enum Side {
    Host,
    Device,
}

impl fmt::Display for Side {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Host => "host",
            Self::Device => "device",
        })
    }
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Host, Self::Device];
}
