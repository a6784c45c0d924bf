//! Math functions that a GPU has no instruction for are calls into its device library.

use std::collections::{BTreeMap, HashMap};

use crate::{
    ir::{Builder, Function, Instruction, Linkage, Module, text},
    target::Gpu,
};

/// The C library's names, for `double`. Both vendors' libraries have them.
#[rustfmt::skip]
const FUNCTIONS: [&str; 40] = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf", "erfc",
    "exp", "exp10", "exp2", "expm1", "fdim", "hypot", "ilogb", "j0", "j1", "ldexp", "lgamma", "log",
    "log10", "log1p", "log2", "logb", "nextafter", "pow", "remainder", "scalbn", "sin", "sinh", "tan",
    "tanh", "tgamma", "fmod", "sqrt", "fma",
];

/// The library's name for a function of the C library, or for an intrinsic such as `llvm.pow.f64`.
fn library_name(gpu: &Gpu, name: &str) -> Option<String> {
    let (stem, is_float) = match name.strip_prefix("llvm.") {
        Some(intrinsic) => match Vec::from_iter(intrinsic.split('.'))[..] {
            // Each GPU has instructions for these.
            ["sqrt" | "fma", ..] => return None,
            [stem, ty @ ("f32" | "f64"), ..] => (stem, ty == "f32"),
            _ => return None,
        },
        None if FUNCTIONS.contains(&name) => (name, false),
        None => (name.strip_suffix('f')?, true),
    };
    let [prefix, float, double] = gpu.math;
    let suffix = if is_float { float } else { double };
    FUNCTIONS
        .contains(&stem)
        .then(|| format!("{prefix}{stem}{suffix}"))
}

/// Defines a function of the C library as a call of the device library's.
fn forward(module: &mut Module, name: &str, library: &str) {
    let declared = &module.functions[name];
    let result = text::words(&declared.result)
        .last()
        .unwrap_or_default()
        .to_owned();
    let types = Vec::from_iter(declared.parameters.iter().map(|own| own.ty.clone()));
    let parameters = Vec::from_iter(
        types
            .iter()
            .zip(0..)
            .map(|(ty, index)| format!("{ty} %value{index}")),
    )
    .join(", ");
    let callee = module.declare(&result, library, &types.join(", "));
    let mut out = Builder::new("math");
    out.block("%entry");
    let value = out.value(format_args!("call {result} {callee}({parameters})"));
    out.run(format_args!("ret {result} {value}"));
    module.functions[name] = Function {
        result,
        ..Function::procedure(Linkage::Internal, &parameters, out.finish())
    };
}

pub(super) fn use_library(gpu: &Gpu, module: &mut Module) {
    let declared = module
        .functions
        .iter()
        .filter(|(_, own)| own.body.is_empty());
    let renames = declared.filter_map(|(name, _)| Some((name.clone(), library_name(gpu, name)?)));
    let (intrinsics, functions): (HashMap<_, _>, HashMap<_, _>) =
        renames.partition(|own| own.0.starts_with("llvm."));
    for name in intrinsics.keys() {
        // An intrinsic has attributes that no other function may.
        module.functions[name].properties.clear();
        module.add_function_attributes(name, "nounwind willreturn memory(none)");
    }
    module.rename_functions(&intrinsics);
    for (name, library) in BTreeMap::from_iter(functions) {
        forward(module, &name, &library);
    }
    // LLVM's own expansion of `frem` is inexact for a large quotient.
    let mut remainders = Vec::new();
    for line in module.functions.values_mut().flat_map(|own| &mut own.body) {
        let instruction = Instruction::parse(line);
        if let ("frem", Some(result), [left, right]) = (
            instruction.opcode,
            instruction.result,
            &instruction.parts()[..],
        ) && let [.., ty @ ("float" | "double"), left] = Vec::from_iter(text::words(left))[..]
            && let Some(name) = library_name(gpu, if ty == "float" { "fmodf" } else { "fmod" })
        {
            remainders.push((name.clone(), ty.to_owned()));
            *line = format!(
                "{result} = call {ty} @{name}({ty} {left}, {ty} {right}){}",
                instruction.location()
            );
        }
    }
    for (name, ty) in remainders {
        module.declare(&ty, &name, &format!("{ty}, {ty}"));
    }
}
