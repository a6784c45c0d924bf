//! A host module and its device module, with what several rules need of them.

use rustc_hash::FxHashMap;

use super::KernelName;
use crate::{
    contract::{self, Record, RuntimeCall},
    ir::{self, Function, Module, Row, Symbol},
};

pub(super) struct Modules<'m, 'a> {
    pub(super) host: &'m Module<'a>,
    pub(super) device: &'m Module<'a>,
    /// The host's entries for regions and variables.
    pub(super) entries: Vec<Record<'m, 'a>>,
    /// How many more the host has, whose layout is unknown.
    pub(super) undecoded_entries: usize,
    by_name: FxHashMap<&'a str, usize>,
    pub(super) device_entries: Vec<Record<'m, 'a>>,
    pub(super) rows: Vec<Row<'a>>,
    pub(super) device_rows: Vec<Row<'a>>,
    pub(super) calls: &'m [RuntimeCall<'a>],
    /// Whether LLVM's passes have run on either, so that functions no longer mirror the source.
    pub(super) optimized: bool,
    pub(super) shares_memory: bool,
}

impl<'m, 'a> Modules<'m, 'a> {
    pub(super) fn new(
        host: &'m Module<'a>,
        device: &'m Module<'a>,
        calls: &'m [RuntimeCall<'a>],
    ) -> ir::Result<Self> {
        let mut entries = contract::records(host)?;
        let shares_memory = contract::shares_memory(host, &entries)?;
        let undecoded_entries = entries.iter().filter(|entry| !entry.is_decoded()).count();
        // The record of a `requires` directive has no address.
        entries.retain(|record| record.address.is_some());
        // No front end writes this keyword; the first module pass infers it.
        let optimized = [host, device]
            .iter()
            .flat_map(|module| &module.functions)
            .any(|function| function.symbol.line.contains(" local_unnamed_addr"));
        Ok(Self {
            host,
            device,
            by_name: entries
                .iter()
                .enumerate()
                .map(|(index, entry)| (entry.name, index))
                .collect(),
            entries,
            undecoded_entries,
            device_entries: contract::records(device)?,
            rows: host.rows()?,
            device_rows: device.rows()?,
            calls,
            optimized,
            shares_memory,
        })
    }

    pub(super) fn entry(&self, name: &str) -> Option<&Record<'m, 'a>> {
        self.by_name.get(name).map(|index| &self.entries[*index])
    }

    /// The device's functions that are named like a region and that the runtime can find.
    pub(super) fn kernels(
        &self,
    ) -> impl Iterator<Item = (&'m Function<'a>, KernelName<'a>)> + use<'m, 'a> {
        let functions = self.device.functions.iter();
        functions
            .filter(|function| function.body.is_some() && !function.symbol.is_local())
            .filter_map(|function| Some((function, KernelName::parse(function.symbol.name)?)))
    }

    /// The host function that runs in place of a kernel.
    pub(super) fn fallback(&self, kernel: &Function<'a>) -> Option<&'m Function<'a>> {
        self.host
            .function(kernel.symbol.name)
            .filter(|function| function.body.is_some())
    }

    /// Its launches tell, by the version of their arguments.
    pub(super) fn is_from_release_23_on(&self) -> bool {
        self.calls
            .iter()
            .any(|call| matches!(call.version, Some(5..)))
    }

    /// Whether both sides have one architecture, so that the same source gives the same code.
    pub(super) fn same_architecture(&self) -> bool {
        self.host.triple.split('-').next() == self.device.triple.split('-').next()
    }
}

/// A symbol that the module's object file will hold.
pub(super) fn definition<'m, 'a>(module: &'m Module<'a>, name: &str) -> Option<&'m Symbol<'a>> {
    let defined = module
        .global(name)
        .is_some_and(|global| global.is_defined())
        || module
            .function(name)
            .is_some_and(|function| function.body.is_some());
    module
        .symbol(name)
        .filter(|symbol| defined && symbol.linkage() != "available_externally")
}
