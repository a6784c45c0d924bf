//! The `offemit` command.

fn main() {}
