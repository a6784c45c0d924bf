//! `offcheck filecheck`, driven as a user would, and beside the real FileCheck.

mod differential;
mod generate;
mod support;
