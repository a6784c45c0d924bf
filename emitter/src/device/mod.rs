//! A device module: the kernels that the host lists, the declare-target symbols, and all that
//! they reach.

mod alignment;
mod gpu;
mod initializers;
mod kernel;
mod mapped_globals;
mod packed;
mod reach;
mod signature;
mod tidy;

use std::collections::HashSet;

pub(crate) use gpu::{MATH_SOURCE, Scheme, add_cxx_library, shows_aliases};

use self::reach::Copier;
use crate::{
    abi::DynPtr,
    directive::Side,
    dyn_ptr,
    entries::{self, Manager, RegionKey},
    error::{Error, Result},
    ir::{Layout, Module},
    layer,
    target::Device,
    unit::{self, Region, Site, Unit},
};

/// A region that this module has a kernel for.
struct Kernel<'a> {
    site: &'a Site,
    region: &'a Region,
    /// The host's key for it.
    key: RegionKey,
    name: String,
}

/// Where the unit for a device comes from.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    /// It is the host's.
    Shared,
    /// The front end ran again, with the swapped selectors of `directive::variant`, and so has
    /// already chosen the device's variants. The host's unit is known unless its IR was given.
    OwnRun(Option<&'a Unit>),
}

/// Builds the device module. `math` compiles [`MATH_SOURCE`], and is called only if a GPU needs a
/// function of it.
pub(crate) fn build(
    unit: &Unit,
    origin: Origin,
    device: &Device,
    scheme: Scheme,
    host: &Module,
    math: &dyn Fn() -> Result<Module>,
) -> Result<Module> {
    let mut manager = Manager::load(unit.config(device.mode()), host)
        .map_err(|error| Error::Usage(error.to_string()))?;
    manager.forms = unit.abi.forms;
    let kernels = kernels(unit, &manager);
    let is_parallel = device.gpu.is_some() && scheme == Scheme::Runtime;
    let mut copier = Copier::new(unit, device, is_parallel, &manager, math);
    for kernel in &kernels {
        copier.copy_kernel(kernel)?;
    }
    for (symbol, declared) in unit
        .declared
        .iter()
        .filter(|(_, declared)| declared.side != Side::Host)
    {
        // A discardable function is copied only if it is used, since other units have their own
        // copy.
        let optional =
            unit.module.functions.get(symbol).is_some_and(|function| {
                function.linkage.is_discardable() || function.body.is_empty()
            });
        if !optional || unit.has_indirect_entry(symbol, declared) {
            copier.copy_declared(symbol)?;
        }
    }
    for vtable in &unit.vtables {
        copier.copy(&vtable.symbol)?;
    }
    let mut module = copier.finish();
    if device.gpu.is_some_and(|gpu| gpu.is_nvidia) && Layout::of(&module).pointer_size() == 8 {
        for kernel in &kernels {
            packed::realign(kernel, &mut module);
        }
    }
    if let Origin::OwnRun(Some(host)) = origin {
        for kernel in &kernels {
            signature::follow_host(unit, host, kernel, &mut module)?;
        }
    }
    let has_only_lines = device.gpu.is_some_and(|gpu| !gpu.describes_optimized_code)
        && module
            .debug_units()
            .any(|unit| unit.field("isOptimized") == Some("true"));
    if has_only_lines {
        unit::keep_only_lines(&mut module);
    }
    alignment::relax(&mut module);
    initializers::register(unit, &mut manager, &mut module);
    let traded = matches!(origin, Origin::OwnRun(_));
    tidy::bind_symbols(unit, &mut module, device, traded);
    for kernel in &kernels {
        match unit.abi.dyn_ptr {
            DynPtr::Absent => kernel::add_bounds(unit, &mut module, kernel),
            place => dyn_ptr::add(&mut module, &unit.debug_records, &kernel.name, place),
        }
        if unit.abi.dyn_ptr == DynPtr::Last && device.gpu.is_none() {
            dyn_ptr::take_array(&mut module, &kernel.name);
        }
    }
    if let Some(gpu) = &device.gpu {
        let executions = is_parallel.then(|| gpu::parallelize(unit, &kernels, &mut module));
        gpu::retarget(unit, gpu, &mut module)?;
        for (index, kernel) in kernels.iter().enumerate() {
            let execution = executions.as_ref().map(|all| all[index]);
            gpu::add_protocol(unit, gpu, kernel, execution, &mut module);
        }
    }
    let references = layer::declare_symbols(unit, &mut manager, &mut module);
    module
        .globals
        .retain(|name, _| !references.contains_key(name));
    for kernel in &kernels {
        entries::declare_region(&mut manager, &mut module, kernel.key.clone());
    }
    if !has_only_lines {
        unit.debug_records.restore(&mut module);
    }
    tidy::drop_unused(&mut module);
    layer::emit(unit, &manager, &mut module)?;
    if let Some(gpu) = &device.gpu {
        gpu::finish(gpu, &mut module);
    }
    Ok(module)
}

/// The unit's regions that the host lists.
fn kernels<'a>(unit: &'a Unit, manager: &Manager) -> Vec<Kernel<'a>> {
    let own: HashSet<_> = unit.entries().map(|(_, region)| &region.key).collect();
    let mut unmatched: Vec<_> = manager
        .regions()
        .filter(|(key, _)| !own.contains(key))
        .collect();
    unmatched.sort_by_key(|(_, region)| region.order);
    let kernels = unit.entries().filter_map(|(site, region)| {
        let key = match manager.expects_region(&region.key) {
            true => &region.key,
            // If the host and the device see different source, they may number lambdas differently.
            false => {
                unmatched
                    .remove(
                        unmatched
                            .iter()
                            .position(|(key, _)| unnumbered(key) == unnumbered(&region.key))?,
                    )
                    .0
            }
        };
        Some(Kernel {
            site,
            region,
            key: key.clone(),
            name: key.entry_name(),
        })
    });
    kernels.collect()
}

/// The key without the numbers of the lambdas in its parent's name, such as `3$_0` and `UlvE0_`.
fn unnumbered(key: &RegionKey) -> RegionKey {
    let has_lambda = key.parent.contains("$_") || key.parent.contains("Ul");
    let pieces = key
        .parent
        .split_inclusive(|character: char| !character.is_ascii_digit());
    let mut parent = String::new();
    for piece in pieces {
        let numbers_lambda = has_lambda
            && (piece.ends_with('$')
                || parent.ends_with("$_")
                || (parent.ends_with('E') && piece.ends_with('_')));
        parent.push_str(if numbers_lambda {
            piece.trim_start_matches(char::is_numeric)
        } else {
            piece
        });
    }
    RegionKey {
        parent,
        ..key.clone()
    }
}
