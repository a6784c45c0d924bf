//! Decides which entries reach the table, and which are skipped or in error.

use super::{
    Forms, Manager, Mode, Order, Profile, Region, RegionKey, Variable, VariableKind, info, record,
};
use crate::ir::{Module, Visibility};

/// Why an entry that the host listed is incomplete in this pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A region has no kernel, though its parent is in the module. The key is the region's.
    TargetRegion,
    /// A `to` variable has no address. The key's parent is the variable's name.
    DeclareTarget,
    /// A `link` variable has no address on the host. The key is the default one.
    Link,
    /// An indirect function has no address. The key's parent is the entry's name.
    Indirect,
}

impl ErrorKind {
    /// The diagnostic, in the words of the profile's clang, so that a test can expect it of both.
    pub fn message(self, key: &RegionKey, profile: Profile) -> String {
        self.worded(key, profile.forms())
    }

    pub(crate) fn worded(self, key: &RegionKey, forms: Forms) -> String {
        let (subject, fault) = match self {
            Self::TargetRegion => (
                format!("target region in {}", key.parent),
                "either the address or the ID",
            ),
            Self::DeclareTarget => (
                format!("declare target variable {}", key.parent),
                "the address",
            ),
            Self::Link => ("declare target variable".into(), "the address"),
            Self::Indirect => ("indirect declare target variable".into(), "the address"),
        };
        let (initial, period) = if forms.sentence_case_errors {
            ('O', ".")
        } else {
            ('o', "")
        };
        format!("{initial}ffloading entry for {subject} is incorrect: {fault} is invalid{period}")
    }
}

/// Receives each error. Emission continues after it.
pub type ErrorCallback = Box<dyn FnMut(ErrorKind, RegionKey)>;

enum Entry<'a> {
    Region {
        key: &'a RegionKey,
        parent: &'a str,
        region: &'a Region,
    },
    Variable(&'a str, &'a Variable),
}

#[cfg(debug_assertions)]
use super::canary::parent_name;

/// The parent's name. It is looked up later, so it must borrow from the stored key.
#[cfg(not(debug_assertions))]
fn parent_name(key: &RegionKey) -> &str {
    &key.parent
}

/// Writes `!omp_offload.info`, then a table record or a kernel marking for each entry.
pub fn emit(manager: &Manager, module: &mut Module, mut on_error: ErrorCallback) {
    let config = manager.config();
    info::write(manager, module);
    let regions = manager.regions();
    let regions = regions.map(|(key, region)| {
        (
            region.order,
            Entry::Region {
                key,
                parent: parent_name(key),
                region,
            },
        )
    });
    let variables = manager
        .variables()
        .map(|(name, variable)| (variable.order, Entry::Variable(name, variable)));
    let mut entries: Vec<(Order, Entry)> = regions.chain(variables).collect();
    entries.sort_by_key(|(order, _)| *order);
    for (_, entry) in entries {
        match entry {
            Entry::Region {
                key,
                parent,
                region,
            } => match (&region.address, &region.id) {
                (Some(kernel), Some(_)) if config.mode == Mode::GpuDevice => {
                    record::mark_kernel(module, manager.forms, kernel);
                }
                (Some(name), Some(id)) => {
                    record::add(module, manager.forms, id, name, 0, region.kind as u32)
                }
                // If this pass did not emit the parent, its regions are rightly missing too.
                _ if !module.has_symbol(parent) => {}
                _ => on_error(ErrorKind::TargetRegion, key.clone()),
            },
            Entry::Variable(name, variable) => {
                if let Err((kind, key)) = emit_variable(manager, module, name, variable) {
                    on_error(kind, key);
                }
            }
        }
    }
    let kept = manager
        .kept_alive
        .iter()
        .map(|name| format!("ptr {}", module.generic_address(name)));
    module.extend_array("llvm.compiler.used", kept.collect::<Vec<_>>());
    record::add_requirements(manager, module);
}

fn emit_variable(
    manager: &Manager,
    module: &mut Module,
    name: &str,
    variable: &Variable,
) -> Result<(), (ErrorKind, RegionKey)> {
    let config = manager.config();
    let named = || RegionKey {
        parent: name.into(),
        ..RegionKey::default()
    };
    let address = match (variable.kind, &variable.address) {
        (VariableKind::To, _) if config.is_device() && config.unified_shared_memory => {
            return Ok(());
        }
        (VariableKind::To, None) => return Err((ErrorKind::DeclareTarget, named())),
        (VariableKind::To, _) if variable.size == 0 => return Ok(()),
        (VariableKind::Link, _) if config.is_device() => return Ok(()),
        (VariableKind::Link, None) => return Err((ErrorKind::Link, RegionKey::default())),
        (VariableKind::Indirect | VariableKind::Vtable, None) => {
            return Err((ErrorKind::Indirect, named()));
        }
        (_, Some(address)) => address,
    };
    // The runtime looks variables up by name, and cannot find an internal or hidden symbol.
    let global = module.globals.get(address);
    let invisible = global
        .is_some_and(|g| g.linkage.is_local() || g.visibility == Visibility::Hidden)
        || manager.hidden_on_host.contains(address);
    if !invisible && config.mode != Mode::GpuDevice {
        let name = match variable.kind {
            VariableKind::Indirect => name,
            VariableKind::Vtable if !config.is_device() => name,
            _ => address,
        };
        record::add(
            module,
            manager.forms,
            address,
            name,
            variable.size,
            variable.kind as u32,
        );
    }
    Ok(())
}
