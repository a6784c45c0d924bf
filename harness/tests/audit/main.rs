//! Drives `offcheck audit` with real compilers, a file per behaviour.

mod bodies;
mod directives;
mod gpu;
mod lookalikes;
mod modules;
#[path = "../functional/project.rs"]
#[allow(dead_code, reason = "shared with other test binaries")]
mod project;
mod releases;
mod sides;
mod slots;
mod unchecked;
mod units;
