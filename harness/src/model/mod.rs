//! The vocabulary that every other layer shares. No I/O.

mod audit_rule;
mod device;
pub(crate) mod kernel_name;
mod language;
mod side;

pub(crate) use audit_rule::{AuditRule, Severity};
pub(crate) use device::Device;
pub(crate) use kernel_name::{FileId, KernelName};
pub(crate) use language::Language;
pub(crate) use side::Side;
