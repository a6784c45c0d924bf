//! Registers a unit's symbols with the entry layer and reports its errors, for host and device
//! alike.

use std::{collections::HashMap, sync::mpsc};

use crate::{
    directive::Side,
    entries::{self, ErrorKind, Manager},
    error::{Error, Location, Result},
    ir::{Module, Visibility, text},
    unit::Unit,
};

/// Registers the declare-target variables and indirect functions that the module has, and
/// returns the token of the reference pointer of each variable that gets one.
pub(crate) fn declare_symbols(
    unit: &Unit,
    manager: &mut Manager,
    module: &mut Module,
) -> HashMap<String, String> {
    let mut references = HashMap::new();
    let has_flag = |name| {
        module
            .nodes(Module::FLAGS)
            .any(|flag| flag.text.contains(name))
    };
    let is_for_library =
        !manager.config().is_device() && has_flag("PIC Level") && !has_flag("PIE Level");
    for (symbol, declared) in unit
        .declared
        .iter()
        .filter(|(_, declared)| declared.side == Side::Both)
    {
        let pointer = entries::declare_variable(
            manager,
            module,
            symbol,
            declared.kind(),
            unit.pointer_file(declared),
        );
        // A shared library has a device image of its own, whose pointer the runtime must tell from
        // the program's by its address on the host.
        if let Some(pointer) = pointer.as_ref().filter(|_| is_for_library) {
            module.globals[pointer].visibility = Visibility::Protected;
        }
        references.extend(pointer.map(|pointer| (symbol.clone(), text::global(&pointer))));
        if unit.has_indirect_entry(symbol, declared) {
            entries::declare_indirect(manager, module, symbol, &declared.origin);
        }
    }
    for vtable in &unit.vtables {
        entries::declare_vtable(manager, module, &vtable.symbol, &vtable.name);
    }
    references
}

/// Finishes the module's entries, or fails with every error that the layer reports.
pub(crate) fn emit(unit: &Unit, manager: &Manager, module: &mut Module) -> Result<()> {
    let (sender, errors) = mpsc::channel();
    entries::emit(
        manager,
        module,
        Box::new(move |kind, key| _ = sender.send((kind, key))),
    );
    let messages = errors.try_iter().map(|(kind, key)| {
        let message = kind.worded(&key, manager.forms);
        match unit
            .program
            .file(key.file)
            .filter(|_| kind == ErrorKind::TargetRegion)
        {
            Some(file) => Location {
                file,
                line: key.line,
            }
            .invalid(message)
            .to_string(),
            None => format!("error: {message}"),
        }
    });
    let messages: Vec<_> = messages.collect();
    if messages.is_empty() {
        Ok(())
    } else {
        Err(Error::Source(messages.join("\n")))
    }
}
