//! Finds the mismatches between host and device modules that a compiler ships silently.
//! No I/O: the source is reached through [`Texts`].
//!
//! [`Unit::examine`] applies the rules that need one pair of modules, and keeps only what the
//! rules across units need, so a project of any size fits in memory. [`program`] applies those.

mod barriers;
mod body;
mod bookkeeping;
mod captures;
mod declarations;
mod entries;
mod fault;
mod flow;
mod gpu;
mod linking;
mod maps;
mod mark;
mod modules;
mod preprocessed;
mod reduction;
mod region;
mod rows;
mod signature;
mod slots;
mod source;
mod variables;
mod weak;

use rustc_hash::FxHashSet;

pub(crate) use fault::Fault;
pub(crate) use source::Texts;

use crate::{
    contract::RuntimeCall,
    ir::{self, Module},
    model::{AuditRule, KernelName, Severity},
};
use linking::{Linker, UnitSymbols};
use modules::Modules;
use source::SourceFiles;

/// What the audit keeps of one translation unit, for one device.
pub(crate) struct Unit {
    faults: Vec<Fault>,
    symbols: UnitSymbols,
}

impl Unit {
    /// A unit without a device module still defines what other units' device code may use.
    pub(crate) fn examine<'a>(
        host: &Module<'a>,
        device: Option<&Module<'a>>,
        calls: &[RuntimeCall<'a>],
        texts: &dyn Texts,
    ) -> ir::Result<Self> {
        let Some(device) = device else {
            return Ok(Self {
                faults: Vec::from_iter(entries::without_device(host)?),
                symbols: UnitSymbols::of_host(host),
            });
        };
        let source = SourceFiles::new(texts);
        let modules = Modules::new(host, device, calls)?;
        let mut bodies =
            [host, device].map(|module| body::BodyReader::new(module, texts.language()));
        // Causes go before their symptoms, since only the first error of a cause is reported.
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
        faults.extend(variables::private_copies(&modules));
        faults.extend(reduction::sizes(&modules)?);
        faults.extend(barriers::lost(&modules, &mut bodies));
        faults.extend(gpu::all(&modules)?);
        faults.extend(variables::templates(&modules, &source));
        faults.extend(maps::members(&modules));
        faults.extend(slots::all(&modules, &source, texts.language()));
        faults.extend(maps::undecoded(&modules));
        faults.extend(captures::lost(host, &source));
        faults.extend(signature::subprograms(&modules)?);
        let symbols = UnitSymbols::collect(&modules, &mut bodies[1])?;
        faults.extend(source.notes());
        Ok(Self { faults, symbols })
    }
}

/// The faults of units that may be linked together, in the order of the units and their lines.
pub(crate) fn program(units: &[(&Unit, &dyn Texts)]) -> Vec<Fault> {
    let symbols: Vec<_> = units.iter().map(|(unit, _)| &unit.symbols).collect();
    let linker = Linker::new(&symbols);
    let mut all = Vec::new();
    for (index, (unit, texts)) in units.iter().enumerate() {
        let mut faults: Vec<_> = unit
            .faults
            .iter()
            .filter(|fault| !linker.supplies(index, fault))
            .cloned()
            .collect();
        faults.extend(linker.undefined(index, texts.language()));
        faults
            .extend(linker.collisions(index, |other| units[other].1.path().display().to_string()));
        let mut reported = FxHashSet::default();
        faults.retain(|fault| {
            fault.severity != Severity::Error
                || fault.symbol.is_empty()
                || reported.insert(cause(fault))
        });
        let source = SourceFiles::new(*texts);
        for fault in &mut faults {
            fault.unit = index;
            (fault.file, fault.line) = source.locate(&fault.symbol);
            // What must be edited is the definition, which may be in another unit.
            if let Some(other) = linker.definer(index, fault).filter(|other| *other != index) {
                fault.evidence = format!("in {}, {}", texts.path().display(), fault.evidence);
                let texts = units[other].1;
                let (header, line) = SourceFiles::new(texts).locate(&fault.symbol);
                (fault.file, fault.line) = (header.or(Some(texts.path().to_owned())), line);
            }
        }
        faults.sort_by(|a, b| {
            (&a.file, a.line.is_none(), a.line).cmp(&(&b.file, b.line.is_none(), b.line))
        });
        all.extend(faults);
    }
    all
}

/// A key that is equal for two errors if they are symptoms of the same mistake.
fn cause(fault: &Fault) -> (String, Option<AuditRule>) {
    let subject = match KernelName::parse(&fault.symbol) {
        Some(name) => format!("{} {}{}", name.parent, name.line, ir::stem(name.suffix)),
        // A function may have several data operations.
        None => format!("{} {}", fault.symbol, fault.about),
    };
    (subject, fault.rule.is_independent().then_some(fault.rule))
}
