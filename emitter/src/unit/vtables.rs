//! The vtables of mapped classes.
//!
//! The front end writes entries for these even when it does not offload. They are taken out, and
//! registered with the entry layer where the ABI has them.

use crate::ir::{Module, text};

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
