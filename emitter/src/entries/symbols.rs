//! Makes the symbols that an entry needs on each side, and registers it.

use super::{FileId, Manager, Mode, RegionKey, RegionKind, VariableKind};
use crate::ir::{Global, Layout, Linkage, Module, Visibility, text};

/// Registers a target region whose function is named [`RegionKey::entry_name`], and returns the
/// name of its ID. A host module may lack the function, when offloading is mandatory.
pub fn declare_region(
    manager: &mut Manager,
    module: &mut Module,
    key: RegionKey,
) -> Option<String> {
    let name = key.entry_name();
    let id = match manager.config().mode {
        Mode::SimdOnly => return None,
        Mode::Host => {
            if !module.has_symbol(&name) {
                module
                    .globals
                    .insert(name.clone(), Global::constant(Linkage::Internal, "i8", "0"));
            }
            let id = format!(".{name}.region_id");
            module
                .globals
                .insert(id.clone(), Global::constant(Linkage::Weak, "i8", "0"));
            id
        }
        Mode::CpuDevice | Mode::GpuDevice => export_kernel(module, &name),
    };
    manager.register_region(key, Some(name), Some(id.clone()), RegionKind::Target);
    Some(id)
}

fn export_kernel(module: &mut Module, name: &str) -> String {
    if let Some(kernel) = module.functions.get_mut(name) {
        (kernel.linkage, kernel.visibility) = (Linkage::WeakOdr, Visibility::Protected);
    }
    name.into()
}

/// Registers the constructor or destructor entry of a variable. `variable` holds the variable's
/// unmangled name and first declaration. On a device, `define` adds the `void()` kernel of the
/// name that it is given.
pub fn declare_initializer(
    manager: &mut Manager,
    module: &mut Module,
    variable: &RegionKey,
    kind: RegionKind,
    define: impl FnOnce(&mut Module, &str),
) {
    let key = variable.with_suffix(if kind == RegionKind::Destructor {
        "_dtor"
    } else {
        "_ctor"
    });
    let name = key.parent.clone();
    if manager.config().mode == Mode::Host && !manager.has_region(&key) {
        module
            .globals
            .insert(name.clone(), Global::constant(Linkage::Private, "i8", "0"));
    } else if manager.expects_region(&key) {
        define(module, &name);
        export_kernel(module, &name);
    } else {
        return;
    }
    manager.register_region(key, Some(name.clone()), Some(name), kind);
}

/// The name of the pointer through which the device reaches a variable, if it needs one. A `link`
/// variable does, and so does every variable under unified shared memory. `file` holds its first
/// declaration, and makes the name unique for a file-static variable.
pub fn reference_pointer(
    manager: &Manager,
    name: &str,
    variable: &Global,
    kind: VariableKind,
    file: FileId,
) -> Option<String> {
    let config = manager.config();
    let needed = config.mode != Mode::SimdOnly
        && (kind == VariableKind::Link || config.unified_shared_memory);
    needed.then(|| match variable.linkage.is_local() {
        true => format!("{name}_{:x}_decl_tgt_ref_ptr", file.inode),
        false => format!("{name}_decl_tgt_ref_ptr"),
    })
}

/// Registers the module's global `name` as a declare-target variable, and returns the name of its
/// [`reference_pointer`] if it gets one. The caller then removes the variable from a device module.
pub fn declare_variable(
    manager: &mut Manager,
    module: &mut Module,
    name: &str,
    kind: VariableKind,
    file: FileId,
) -> Option<String> {
    let config = manager.config();
    let variable = module
        .globals
        .get(name)
        .filter(|_| config.mode != Mode::SimdOnly)?;
    let layout = Layout::of(module);
    if let Some(pointer) = reference_pointer(manager, name, variable, kind, file) {
        let size = layout.pointer_size();
        let host = (!config.is_device()).then(|| module.generic_address(name));
        let address = host.is_some().then(|| pointer.clone());
        let global = pointer_global(
            manager,
            module,
            Global::variable(Linkage::Weak, "ptr", host.unwrap_or("null".into())),
        );
        module.globals.insert(pointer.clone(), global);
        manager.register_variable(&pointer, address, size, kind);
        return Some(pointer);
    }
    let defined =
        variable.initializer.is_some() && variable.linkage != Linkage::AvailableExternally;
    if defined || manager.forms.lists_declarations {
        let size = if defined {
            layout.size(&variable.ty)
        } else {
            0
        };
        manager.register_variable(name, Some(name.into()), size, kind);
    }
    if defined && config.is_device() {
        expose(manager, module, name);
    }
    None
}

fn pointer_global(manager: &Manager, module: &Module, global: Global) -> Global {
    match manager.forms.aligns_pointers {
        true => global.with(format!("align {}", Layout::of(module).pointer_size())),
        false => global,
    }
}

/// Lets the runtime find a device variable by name, and keeps the optimizer from deleting it.
fn expose(manager: &mut Manager, module: &mut Module, name: &str) {
    let config = manager.config();
    let forms = manager.forms;
    let variable = &mut module.globals[name];
    let local = variable.linkage.is_local();
    if !local {
        variable.visibility = forms.device_visibility;
    }
    let reference = match config.mode {
        Mode::GpuDevice => format!("_{name}$ref"),
        _ => format!(".{name}.ref"),
    };
    let at_risk = local || (forms.keeps_inline_variables && variable.linkage.is_discardable());
    let global = Global::constant(
        Linkage::Internal,
        variable.pointer_type(),
        text::global(name),
    );
    if at_risk && !module.has_symbol(&reference) {
        module
            .globals
            .insert(reference.clone(), pointer_global(manager, module, global));
        manager.kept_alive.push(reference);
    }
}

/// Registers a function that the device may call through its host address. `key` holds the
/// function's unmangled name and first declaration.
pub fn declare_indirect(
    manager: &mut Manager,
    module: &mut Module,
    function: &str,
    key: &RegionKey,
) {
    let name = key.entry_name();
    let address = if export_address(manager, module, function, &name) {
        &name
    } else {
        function
    };
    manager.register_variable(
        &name,
        Some(address.into()),
        Layout::of(module).pointer_size(),
        VariableKind::Indirect,
    );
}

/// Registers the module's global `vtable` as the vtable of a mapped class, under `name`.
pub fn declare_vtable(manager: &mut Manager, module: &mut Module, vtable: &str, name: &str) {
    let Some(size) = module
        .globals
        .get(vtable)
        .map(|global| Layout::of(module).size(&global.ty))
    else {
        return;
    };
    export_address(manager, module, vtable, name);
    manager.register_variable(name, Some(vtable.into()), size, VariableKind::Vtable);
}

/// On a device, defines `name` as a pointer to `symbol` for the runtime to read. Returns whether it
/// did.
fn export_address(manager: &Manager, module: &mut Module, symbol: &str, name: &str) -> bool {
    let pointer = Global::constant(Linkage::External, "ptr", module.generic_address(symbol));
    if manager.config().is_device() {
        module.globals.entry(name.into()).or_insert(Global {
            visibility: Visibility::Protected,
            ..pointer
        });
    }
    manager.config().is_device()
}
