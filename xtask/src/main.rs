//! `cargo xtask`: sets up, builds and tests the workspace.

fn main() {}
