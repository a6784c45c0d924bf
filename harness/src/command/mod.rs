//! A file per subcommand.

pub mod filecheck;
