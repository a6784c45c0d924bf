//! Reads regions, maps and variables out of the front end's IR.
//!
//! The result is a [`Unit`], which serves the host and every device that sees the same source. In
//! its module, each construct's markers have become stores to a frame, which is an array on the
//! stack. A placeholder call marks the place of each data operation.

mod captures;
mod cyclic;
mod debug;
mod declared;
mod device_use;
mod implicit;
mod initializers;
mod mappers;
mod marks;
mod names;
mod orphans;
mod outlined;
mod product;
mod site;
mod tasks;
mod types;
mod vtables;

use indexmap::IndexMap;

pub(crate) use captures::{unreturned_captures, unsized_captures};
pub(crate) use debug::{Records, keep_only_lines};
pub(crate) use declared::Declared;
pub(crate) use initializers::{Initializer, Registration};
pub(crate) use names::{is_structor, source_name, variable_name};
pub(crate) use outlined::{call_outlined, is_in_distribute, with_outlined};
pub(crate) use site::{
    Address, Base, Capture, DeviceUsed, Mapped, Passing, Path, Region, Root, SITE, Site, Step,
    Subscript, Value,
};

pub(crate) use tasks::uncaptured_globals;

use self::types::Types;
use crate::{
    abi::Abi,
    directive::{Kind, Program, marker},
    entries::{Config, FileId, Mode},
    error::Result,
    ir::Module,
};

pub(crate) struct Unit {
    pub(crate) program: Program,
    pub(crate) abi: &'static Abi,
    pub(crate) module: Module,
    pub(crate) debug_records: Records,
    /// Placeholder calls refer to these by index.
    pub(crate) sites: Vec<Site>,
    /// The declare-target variables and functions, by symbol.
    pub(crate) declared: IndexMap<String, Declared>,
    /// The GPU address space of each variable that an `allocate` directive places.
    pub(crate) allocated: IndexMap<String, u64>,
    /// The dynamic initializers of the unit's variables, in the order that they run.
    pub(crate) initializers: Vec<Initializer>,
    pub(crate) vtables: Vec<vtables::Vtable>,
}

impl Unit {
    /// Reads a unit. `describe` compiles the program again with debug info, and is called only if
    /// the IR alone does not show a type.
    pub(crate) fn read(
        program: Program,
        abi: &'static Abi,
        mut module: Module,
        describe: &dyn Fn(&Program) -> Result<Module>,
    ) -> Result<Self> {
        let (sites, declared, allocated, initializers) = Default::default();
        let debug_records = debug::set_aside(&mut module);
        orphans::run_in_place(&mut module);
        module.remove_calls(&[marker::TASK]);
        let mut vtables = vtables::take(&mut module);
        vtables.retain(|_| abi.vtable_entries);
        let mut unit = Self {
            vtables,
            program,
            abi,
            module,
            debug_records,
            sites,
            declared,
            allocated,
            initializers,
        };
        cyclic::mend_strides(&mut unit.module);
        unit.initializers = initializers::find(&unit.module);
        declared::read(&mut unit)?;
        let mut sites = marks::lower(&unit.program, &mut unit.module)?;
        let types = Types::new(&unit.program, describe);
        for site in &mut sites {
            captures::complete(&unit, &types, site)?;
        }
        mappers::resolve(&unit.program, &types, &mut unit.module, &mut sites)?;
        for site in &mut sites {
            vtables::map_pointers(&unit.module, site);
        }
        unit.sites = sites;
        names::assign(&mut unit);
        unit.module.functions.retain(|name, function| {
            !function.body.is_empty() || !name.starts_with(marker::PREFIX)
        });
        Ok(unit)
    }

    pub(crate) fn config(&self, mode: Mode) -> Config {
        Config {
            unified_shared_memory: self.program.unified_shared_memory,
            ..Config::new(self.abi.profile, mode)
        }
    }

    /// What makes the name of a file-static variable's reference pointer its own.
    pub(crate) fn pointer_file(&self, declared: &Declared) -> FileId {
        let file = declared.origin.file;
        FileId {
            inode: file.inode ^ self.program.build,
            ..file
        }
    }

    pub(crate) fn has_indirect_entry(&self, symbol: &str, declared: &Declared) -> bool {
        let defined = self
            .module
            .functions
            .get(symbol)
            .is_some_and(|function| !function.body.is_empty());
        self.abi.indirect_entries && declared.indirect && defined
    }

    /// The regions that are entries.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Site, &Region)> {
        let regions = self
            .sites
            .iter()
            .filter(|site| site.kind == Kind::Region && !site.never_holds());
        regions.filter_map(|site| Some((site, site.region.as_ref()?)))
    }
}
