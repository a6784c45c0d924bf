//! `offcheck fuzz`, through the real compilers.

mod campaign;
mod generator;
mod known;
#[allow(dead_code, reason = "shared with other test binaries")]
#[path = "../functional/project.rs"]
mod project;
