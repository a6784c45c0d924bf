//! The parts of the C++ library that device code calls, and that no GPU library has.

use crate::ir::{Function, Linkage, Module};

/// Defines `new`, `delete` and the trap of a pure virtual call, where the module declares them.
pub(crate) fn add_cxx_library(module: &mut Module) {
    const NEW: (&str, &str, &str) = ("ptr", "malloc", "i64");
    const DELETE: (&str, &str, &str) = ("void", "free", "ptr");
    const TRAP: (&str, &str, &str) = ("void", "llvm.trap", "");
    for (name, parameters, (result, callee, ty)) in [
        ("_Znwm", "i64 %value", NEW),
        ("_Znam", "i64 %value", NEW),
        ("_ZdlPv", "ptr %value", DELETE),
        ("_ZdaPv", "ptr %value", DELETE),
        ("_ZdlPvm", "ptr %value, i64 %size", DELETE),
        ("_ZdaPvm", "ptr %value, i64 %size", DELETE),
        ("__cxa_pure_virtual", "", TRAP),
    ] {
        if module
            .functions
            .get(name)
            .is_none_or(|own| !own.body.is_empty())
        {
            continue;
        }
        let argument = parameters.split(',').next().unwrap_or_default();
        let call = format!(
            "call {result} {}({argument})",
            module.declare(result, callee, ty)
        );
        let body = match result {
            "void" => [call, "ret void".into()],
            _ => [format!("%memory = {call}"), "ret ptr %memory".into()],
        };
        let body = [&["entry:".to_owned()][..], &body].concat();
        // Another unit may define its own.
        module.functions[name] = Function {
            result: result.into(),
            ..Function::procedure(Linkage::Weak, parameters, body)
        };
    }
}
