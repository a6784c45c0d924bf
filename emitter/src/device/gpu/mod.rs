//! Retargets host code to a GPU.
//!
//! The front end cannot compile for a GPU without offloading, so the module starts as the host's.

mod address_spaces;
mod cxx_library;
mod exceptions;
mod fences;
mod master_worker;
mod math;
mod parallel;
mod printf;
mod protocol;
mod serial;
mod stack_atomics;

use std::collections::HashSet;

pub(crate) use cxx_library::add_cxx_library;
pub(crate) use math::SOURCE as MATH_SOURCE;
pub(super) use math::{Supplement as MathSupplement, is_in_source as is_in_math_source};
pub(super) use parallel::lower as parallelize;
pub(super) use protocol::add_protocol;

use crate::{
    error::Result,
    ir::{Function, Instruction, Layout, Module, text},
    target::Gpu,
    unit::{Unit, is_structor, source_name},
};

/// How a kernel divides its threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Scheme {
    /// The device runtime divides them, in `__kmpc_target_init`.
    #[default]
    Runtime,
    MasterWorker,
}

/// Whether the module has a function that the front end may have put in the place of its alias.
pub(crate) fn shows_aliases(module: &Module) -> bool {
    module.functions.keys().any(|name| is_structor(name))
}

/// Rewrites what a GPU cannot run. The error names what cannot be rewritten.
pub(super) fn lower(
    unit: &Unit,
    gpu: &Gpu,
    is_parallel: bool,
    module: &mut Module,
    function: &mut Function,
) -> Result<(), String> {
    exceptions::remove(function);
    if is_parallel && parallel::copies_reference(function) {
        return Err("'copyprivate' of a reference".into());
    }
    serial::serialize(module, function, is_parallel)?;
    printf::lower(unit.abi, gpu, module, function);
    function
        .body
        .iter()
        .find_map(|line| host_only(&unit.module, line))
        .map_or(Ok(()), Err)
}

fn host_only(source: &Module, line: &str) -> Option<String> {
    let instruction = Instruction::parse(line);
    let moves_bytes = matches!(instruction.opcode, "alloca" | "getelementptr");
    let call = instruction.call();
    let external = call.as_ref().filter(|call| {
        source
            .functions
            .get(&*call.callee)
            .is_some_and(|callee| callee.body.is_empty())
    });
    let what = match external {
        _ if !moves_bytes
            && text::words(instruction.rest).any(|word| word.starts_with("x86_fp80")) =>
        {
            "'long double' arithmetic"
        }
        _ if instruction.opcode == "call"
            && text::words(instruction.rest).any(|word| word == "asm") =>
        {
            "inline assembly"
        }
        Some(call) if call.callee.starts_with("llvm.x86.") => "an x86 intrinsic",
        Some(call) if call.callee.starts_with("llvm.va_start") => "a variadic function",
        Some(call) if call.callee.starts_with("llvm.threadlocal.") => "a thread-local variable",
        Some(call) if call.callee.starts_with("llvm.") || math::is_in_source(&call.callee) => {
            return None;
        }
        Some(call) if passes_aggregate(instruction.rest) => {
            return Some(format!(
                "an aggregate passed by value to or from '{}', which another unit defines,",
                source_name(&call.callee).1
            ));
        }
        _ => return None,
    };
    Some(what.into())
}

/// Whether the host's calling convention has split or copied an aggregate in this call.
fn passes_aggregate(call: &str) -> bool {
    let result = call.split('@').next().unwrap_or_default();
    // An argument without `noundef` is a piece of an aggregate, which may hold padding.
    let pieces = text::names(call, b'@')
        .next()
        .and_then(|callee| text::split_bracket(&call[callee.end..]));
    let pieces = pieces.is_some_and(|(arguments, _)| {
        text::list(arguments).iter().any(|argument| {
            argument.contains("byval(")
                || !(argument.contains("noundef") || argument.starts_with("ptr"))
        })
    });
    (pieces && !call.contains("@__kmpc_")) || result.contains(['{', '<'])
}

/// Gives the module the GPU's triple, attributes, layout and address spaces.
pub(super) fn retarget(unit: &Unit, gpu: &Gpu, module: &mut Module) -> Result<()> {
    keep_host_layout(gpu, module).map_err(|name| {
        unit.program.location().unsupported(format!(
            "the initializer of '{name}', whose type the GPU lays out differently"
        ))
    })?;
    (module.triple, module.data_layout) = (gpu.triple.into(), gpu.data_layout.into());
    for group in module.attributes.values_mut() {
        let host = [
            "\"target-",
            "\"tune-cpu\"",
            "\"min-legal-vector-width\"",
            "uwtable",
            "optnone",
            "ssp",
        ];
        let kept: Vec<_> = text::words(group)
            .filter(|word| !host.iter().any(|prefix| word.starts_with(prefix)))
            .collect();
        *group = if kept.is_empty() {
            "nounwind".into()
        } else {
            kept.join(" ")
        };
    }

    math::use_library(gpu, module);
    if !gpu.orders_atomics {
        module.functions.values_mut().for_each(fences::add);
    }
    if !gpu.has_stack_atomics {
        stack_atomics::guard(module);
    }
    address_spaces::assign(unit, gpu, module);
    Ok(())
}

/// Adds the GPU's `target-cpu` and features to every function. Call it after the last is added.
pub(super) fn finish(gpu: &Gpu, module: &mut Module) {
    let defined = module
        .functions
        .iter()
        .filter(|(_, function)| !function.body.is_empty());
    let attributes = format!(
        "convergent \"target-cpu\"=\"{}\" \"target-features\"=\"{}\"",
        gpu.processor, gpu.features
    );
    for name in defined.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        let function = &mut module.functions[&name];
        function.properties = function
            .properties
            .replace("section \".text.startup\"", "")
            .trim_end()
            .into();
        module.add_function_attributes(&name, &attributes);
    }
    // nvlink demands a definition of each variable that is declared, even if nothing uses it.
    let used = HashSet::<_>::from_iter(module.used_symbols().map(String::from));
    module
        .globals
        .retain(|name, global| global.initializer.is_some() || used.contains(name));
    protocol::keep_modes(module);
    address_spaces::finish(gpu, module);
}

/// Keeps the host's struct layout. A 32-bit host aligns 64-bit fields to 4 bytes and the GPU to 8,
/// so such fields become `[2 x i32]`. Address computations depend only on the fields' sizes.
fn keep_host_layout(gpu: &Gpu, module: &mut Module) -> Result<(), String> {
    let host = Layout::of(module);
    let shape = |layout: Layout<'_>, ty| {
        layout.structure(ty).map(|(fields, size, _)| {
            (
                fields.iter().map(|field| field.offset).collect::<Vec<_>>(),
                size,
            )
        })
    };
    if host.alignment("double") == host.under(gpu.data_layout).alignment("double") {
        return Ok(());
    }
    let moved: Vec<&String> = module
        .types
        .keys()
        .filter(|ty| shape(host, ty) != shape(host.under(gpu.data_layout), ty))
        .collect();
    let mut halved: Vec<String> = moved.into_iter().cloned().collect();
    let mut next = 0;
    while let Some(body) = halved.get(next).and_then(|ty| module.types.get_mut(ty)) {
        next += 1;
        *body = body
            .replace("double", "[2 x i32]")
            .replace(" i64", " [2 x i32]")
            .replace("x86_fp80", "[3 x i32]");
        let inner: Vec<_> = text::names(body, b'%')
            .map(|name| body[name].to_owned())
            .filter(|inner| !halved.contains(inner))
            .collect();
        halved.extend(inner);
    }
    let spells_fields = |ty: &str, value: &str| {
        halved
            .iter()
            .any(|halved| format!("{ty} {value}").contains(&format!("{halved} {{")))
    };
    let initialized = module.globals.iter().find(|(_, global)| {
        global
            .initializer
            .as_ref()
            .is_some_and(|value| spells_fields(&global.ty, value))
    });
    initialized.map_or(Ok(()), |(name, _)| Err(name.clone()))
}
