//! Finds the mismatches between host and device modules that a compiler ships silently.
//!
//! [`Unit::examine`] applies the rules that need one pair of modules, and keeps only what the
//! rules across units need, so a project of any size fits in memory. [`program`] applies those.

mod body;
mod bookkeeping;
mod captures;
mod declarations;
mod entries;
mod fault;
mod flow;
mod linking;
mod maps;
mod mark;
mod modules;
mod region;
mod rows;
mod sided;
mod signature;
mod source;
mod variables;

use rustc_hash::FxHashSet;

pub(crate) use crate::model::{AuditRule as Rule, Severity};
pub(crate) use fault::Fault;
pub(crate) use source::Source;

use crate::ir::{self, Module};
use crate::model::KernelName;
use linking::Symbols;
use modules::Modules;

/// One translation unit, for one device.
pub(crate) struct Unit {
    faults: Vec<Fault>,
    symbols: Symbols,
    source: Source,
}

impl Unit {
    /// A unit without a device module still defines what other units' device code may use.
    pub(crate) fn examine<'a>(
        host: &Module<'a>,
        device: Option<&Module<'a>>,
        source: Source,
    ) -> ir::Result<Self> {
        let Some(device) = device else {
            return Ok(Self {
                faults: Vec::new(),
                symbols: Symbols::of_host(host),
                source,
            });
        };
        let modules = Modules::new(host, device)?;
        let mut bodies = [host, device].map(body::Reader::new);
        // Causes go before their symptoms, since only the first error of a cause is told.
        let mut faults = rows::file_ids(&modules);
        faults.extend(entries::symbols(&modules, &source));
        faults.extend(entries::missing(&modules));
        faults.extend(rows::names(&modules));
        faults.extend(rows::orders(&modules));
        faults.extend(region::bodies(&modules, &mut bodies, &source)?);
        faults.extend(signature::parameters(&modules));
        faults.extend(variables::sizes(&modules));
        faults.extend(entries::discardable(&modules));
        faults.extend(variables::copies(&modules));
        faults.extend(variables::templates(&modules, &source));
        faults.extend(maps::members(&modules));
        faults.extend(captures::lost(host, &source));
        faults.extend(signature::subprograms(&modules)?);
        let symbols = Symbols::collect(&modules, &mut bodies[1])?;
        source.forget();
        Ok(Self {
            faults,
            symbols,
            source,
        })
    }
}

/// The faults of units that may be linked together, in the order of the units and their lines.
pub(crate) fn program(units: &[&Unit]) -> Vec<Fault> {
    let symbols: Vec<_> = units.iter().map(|unit| &unit.symbols).collect();
    let program = linking::Program::new(&symbols);
    let mut all = Vec::new();
    for (index, unit) in units.iter().enumerate() {
        let mut faults: Vec<_> = unit
            .faults
            .iter()
            .filter(|fault| !program.supplies(index, fault))
            .cloned()
            .collect();
        faults.extend(program.undefined(index));
        faults.extend(program.collisions(index, |other| units[other].source.name()));
        let mut told = FxHashSet::default();
        faults.retain(|fault| {
            fault.severity != Severity::Error
                || fault.symbol.is_empty()
                || told.insert(cause(fault))
        });
        for fault in &mut faults {
            fault.unit = index;
            (fault.file, fault.line) = unit.source.locate(&fault.symbol);
        }
        unit.source.forget();
        faults.sort_by(|a, b| {
            (&a.file, a.line.is_none(), a.line).cmp(&(&b.file, b.line.is_none(), b.line))
        });
        all.extend(faults);
    }
    all
}

/// What two errors share if they have one cause.
fn cause(fault: &Fault) -> (String, Option<Rule>) {
    let subject = match KernelName::parse(&fault.symbol) {
        Some(name) => format!("{} {}{}", name.parent, name.line, ir::stem(name.suffix)),
        None => fault.symbol.clone(),
    };
    let stands_alone = matches!(
        fault.rule,
        Rule::VariableSize | Rule::DiscardableSymbol | Rule::WeakCollision
    );
    (subject, stands_alone.then_some(fault.rule))
}
