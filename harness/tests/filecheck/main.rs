//! `offcheck filecheck`, driven as a user would, and beside the real FileCheck.

mod bounds;
mod command_line;
mod departures;
mod differential;
mod generate;
mod lint;
mod lit;
mod reports;
mod support;
mod syntax;
