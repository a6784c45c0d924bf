//! The vtables of mapped classes.
//!
//! The front end writes entries for these even when it does not offload. They are taken out, and
//! registered with the entry layer where the ABI has them.

use super::site::{Mapped, Path, Site, Step, Value};
use crate::{
    directive::{Access, Kind},
    ir::{Layout, Module, text},
    map_flags::MapFlags,
};

pub(crate) struct Vtable {
    pub(crate) symbol: String,
    /// The name of its entry.
    pub(crate) name: String,
}

pub(super) fn take(module: &mut Module) -> Vec<Vtable> {
    let mut vtables = Vec::new();
    for list in ["omp_offload.info", "llvm.offloading.symbols"] {
        for node in module
            .named_metadata
            .shift_remove(list)
            .into_iter()
            .flatten()
        {
            module.metadata.remove(&node);
        }
    }
    module.globals.retain(|name, global| {
        let entry = name.strip_prefix(".offloading.entry.");
        let symbol = entry.and_then(|_| text::symbols(global.initializer.as_ref()?).next());
        vtables.extend(symbol.zip(entry).map(|(symbol, name)| Vtable {
            symbol: symbol.into(),
            name: name.into(),
        }));
        !name.starts_with(".offloading.entry")
    });
    module.types.shift_remove("%struct.__tgt_offload_entry");
    vtables
}

/// Maps each vtable pointer through which the device will find a mapped member of a virtual base.
pub(super) fn map_pointers(module: &Module, site: &mut Site) {
    if matches!(site.kind, Kind::ExitData | Kind::Update) {
        return;
    }
    let size = Value::Constant(Layout::of(module).pointer_size() as i64);
    let mut pointers: Vec<Mapped> = Vec::new();
    for Mapped { path, capture, .. } in &site.maps {
        for (at, step) in path.steps.iter().enumerate() {
            let Some(address) = step.vtable_pointer.clone() else {
                continue;
            };
            let pointer = Step {
                access: Some(Access::Member {
                    name: "_vptr".into(),
                    arrow: false,
                }),
                vtable_pointer: Some(address.clone()),
                ..Step::object(address, size)
            };
            let path = Path {
                root: path.root.clone(),
                steps: [&path.steps[..at], &[pointer]].concat(),
            };
            if !pointers.iter().any(|own| own.path.shares(&path, at + 1)) {
                pointers.push(Mapped {
                    capture: *capture,
                    ..Mapped::new(path, MapFlags::TO | MapFlags::IMPLICIT)
                });
            }
        }
    }
    site.maps.append(&mut pointers);
}
