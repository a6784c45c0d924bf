//! Math functions that a GPU has no instruction for are calls into its device library.

use std::collections::HashMap;

use crate::{
    ir::{Instruction, Module, text},
    target::Gpu,
};

/// The C library's names, for `double`. Both vendors' libraries have them.
#[rustfmt::skip]
const FUNCTIONS: [&str; 38] = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf", "erfc",
    "exp", "exp10", "exp2", "expm1", "fdim", "hypot", "ilogb", "j0", "j1", "ldexp", "lgamma", "log",
    "log10", "log1p", "log2", "logb", "nextafter", "pow", "remainder", "scalbn", "sin", "sinh", "tan",
    "tanh", "tgamma", "fmod",
];

/// The library's name for a function of the C library, or for an intrinsic such as `llvm.pow.f64`.
fn library_name(gpu: &Gpu, name: &str) -> Option<String> {
    let (stem, is_float) = match name.strip_prefix("llvm.") {
        Some(intrinsic) => match Vec::from_iter(intrinsic.split('.'))[..] {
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

pub(super) fn use_library(gpu: &Gpu, module: &mut Module) {
    let declared = module
        .functions
        .iter()
        .filter(|(_, own)| own.body.is_empty());
    let renames = declared.filter_map(|(name, _)| Some((name.clone(), library_name(gpu, name)?)));
    let renames = HashMap::from_iter(renames);
    for name in renames.keys() {
        // An intrinsic has attributes that no other function may.
        module.functions[name].properties.clear();
        module.add_function_attributes(name, "nounwind willreturn memory(none)");
    }
    module.rename_functions(&renames);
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
