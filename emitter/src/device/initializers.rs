//! Runs the constructors and destructors of device variables.
//!
//! A device has no `__cxa_atexit`, so each destructor that would be registered with it is called
//! from a separate function instead.

use crate::{
    entries::{self, Manager, RegionKind},
    ir::{Function, Instruction, Linkage, Module, text},
    unit::{Initializer, Registration, Unit},
};

const DEFAULT_PRIORITY: u32 = 65535;

fn destructor_name(initializer: &Initializer) -> String {
    format!("__dtor_{}", initializer.variable)
}

fn calling(calls: impl IntoIterator<Item = String>) -> Function {
    let body = ["entry:".into()]
        .into_iter()
        .chain(calls)
        .chain(["ret void".into()]);
    Function::procedure(Linkage::Internal, "", body.collect())
}

fn call(name: &str) -> String {
    format!("call void {}()", text::global(name))
}

/// The functions that construct and destroy the variable on a device.
pub(super) fn functions(source: &Module, initializer: &Initializer) -> Vec<(String, Function)> {
    let mut constructor = source.functions[&initializer.function].clone();
    for line in constructor
        .body
        .iter_mut()
        .filter(|line| Registration::on(line).is_some())
    {
        *line = format!(
            "{} = add i32 0, 0",
            Instruction::parse(line).result.unwrap_or("%registered")
        );
    }
    let calls = initializer.destructors.iter().rev().map(
        |Registration {
             destructor,
             argument,
         }| format!("call void {destructor}(ptr {argument})"),
    );
    let destructor = (!initializer.destructors.is_empty())
        .then(|| (destructor_name(initializer), calling(calls)));
    [(initializer.function.clone(), constructor)]
        .into_iter()
        .chain(destructor)
        .collect()
}

/// Makes the runtime call the functions that the module got from [`functions`].
pub(super) fn register(unit: &Unit, manager: &mut Manager, module: &mut Module) {
    let present: Vec<_> = unit
        .initializers
        .iter()
        .filter(|initializer| module.has_symbol(&initializer.function))
        .collect();
    if !unit.abi.initializer_entries {
        return register_globally(unit, module, &present);
    }
    for initializer in present {
        let origin = &unit.declared[&initializer.variable].origin;
        for (kind, name) in [
            (RegionKind::Constructor, initializer.function.clone()),
            (RegionKind::Destructor, destructor_name(initializer)),
        ] {
            if module.has_symbol(&name) {
                entries::declare_initializer(manager, module, origin, kind, |module, kernel| {
                    module
                        .functions
                        .insert(kernel.into(), calling([call(&name)]));
                });
            }
        }
    }
}

/// Fills `llvm.global_ctors` and `llvm.global_dtors`, for the device's variables only.
fn register_globally(unit: &Unit, module: &mut Module, present: &[&Initializer]) {
    let mut constructors = Vec::new();
    for element in unit.module.array("llvm.global_ctors") {
        let Some(name) = text::symbols(element).next() else {
            continue;
        };
        let callees = unit
            .module
            .functions
            .get(&*name)
            .into_iter()
            .flat_map(|caller| &caller.body)
            .flat_map(|line| text::symbols(line));
        let calls: Vec<_> = callees
            .filter(|callee| name.starts_with("_GLOBAL__") && module.has_symbol(callee))
            .map(|callee| call(&callee))
            .collect();
        if !calls.is_empty() {
            module.functions.insert(name.to_string(), calling(calls));
        }
        constructors.extend(module.has_symbol(&name).then(|| element.to_owned()));
    }
    module.set_array("llvm.global_ctors", &constructors);
    let destructors = present
        .iter()
        .filter(|initializer| !initializer.destructors.is_empty())
        .map(|initializer| {
            format!(
                "{{ i32, ptr, ptr }} {{ i32 {DEFAULT_PRIORITY}, ptr {}, ptr null }}",
                text::global(&destructor_name(initializer))
            )
        });
    module.set_array("llvm.global_dtors", &destructors.collect::<Vec<_>>());
}
