//! Cases: source files with their directives, lit tests, and the units of compilation databases.
//!
//! No two files here use each other. `definition` has the case itself, `load` makes cases of what a
//! command line names, and the readers of each kind of input lie between the two.

mod build_flags;
mod condition;
mod corpus;
mod database;
mod definition;
mod directive;
mod discover;
mod import;
mod includes;
mod inputs;
mod line;
mod lit;
mod load;
mod modules;
mod offload_test;
mod rule;
mod run_line;
mod source;
pub(crate) mod upgrade;

pub(crate) use condition::Setting;
pub(crate) use corpus::{Corpora, Corpus};
pub(crate) use definition::{Case, Origin};
pub(crate) use directive::{Directive, Known};
pub(crate) use includes::own_files;
pub(crate) use inputs::{Grouping, Inputs, Purpose};
pub(crate) use line::{Line, LineKind};
pub(crate) use load::through_driver;
pub(crate) use source::{as_argument, folder_of, read_source};
