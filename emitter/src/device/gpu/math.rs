//! Math functions that a GPU has no instruction for are calls into its device library. What that
//! lacks comes from `math.c`.

use std::collections::HashMap;

use crate::{
    ir::{Builder, Function, Instruction, Linkage, Module, text},
    target::Gpu,
};

pub(crate) const SOURCE: &str = include_str!("math.c");

/// The C library's names, for `double`. Both vendors' libraries have them.
#[rustfmt::skip]
const FUNCTIONS: [&str; 43] = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "cospi", "erf",
    "erfc", "exp", "exp10", "exp2", "expm1", "fdim", "fmod", "hypot", "ilogb", "j0", "j1", "ldexp",
    "lgamma", "log", "log10", "log1p", "log2", "logb", "nextafter", "pow", "remainder", "rsqrt",
    "scalbn", "sin", "sinh", "sinpi", "tan", "tanh", "tgamma", "y0", "y1",
];

/// Both have these too, but each GPU has instructions for their intrinsics.
#[rustfmt::skip]
const INSTRUCTIONS: [&str; 12] = [
    "ceil", "copysign", "fabs", "floor", "fma", "fmax", "fmin", "nearbyint", "rint", "round", "sqrt",
    "trunc",
];

/// Only NVIDIA's library has these, or has them with the C library's parameters.
#[rustfmt::skip]
const OF_NVIDIA: [&str; 9] = [
    "frexp", "jn", "llrint", "llround", "modf", "nan", "remquo", "sincos", "yn",
];

/// NVPTX has no `errno`, so clang's front end makes intrinsics of these, and of [`INSTRUCTIONS`].
#[rustfmt::skip]
const INTRINSICS_OF_NVIDIA: [&str; 22] = [
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp2", "fmod", "llrint", "llround", "log",
    "log10", "log2", "lrint", "lround", "pow", "sin", "sincos", "sinh", "tan", "tanh",
];

/// Starts the names under which the functions of [`SOURCE`] call each other.
const OWN: &str = "_omp_math_";

/// The functions of [`SOURCE`], for `double`.
#[rustfmt::skip]
const IN_SOURCE: [&str; 26] = [
    "__divdc3", "__divsc3", "__muldc3", "__mulsc3", "cabs", "cacos", "cacosh", "carg", "casin",
    "casinh", "catan", "catanh", "ccos", "ccosh", "cexp", "clog", "cpow", "cproj", "csin", "csinh",
    "csqrt", "ctan", "ctanh", "lrint", "lround", "scalbln",
];

/// Whether it is one of these functions, for `double` or for `float`.
fn is_among(stems: &[&str], name: &str) -> bool {
    let mut rests = stems.iter().filter_map(|own| name.strip_prefix(own));
    rests.any(|rest| matches!(rest, "" | "f"))
}

pub(in crate::device) fn is_in_source(name: &str) -> bool {
    is_among(&IN_SOURCE, name)
}

pub(super) fn is_of_c_library(name: &str) -> bool {
    let lists = [&FUNCTIONS[..], &INSTRUCTIONS, &OF_NVIDIA];
    lists.iter().any(|list| is_among(list, name))
}

/// The compiled [`SOURCE`].
pub(in crate::device) struct Supplement(Module);

impl Supplement {
    /// Its calls use none of the C library's names, which the user's unit may define.
    pub(in crate::device) fn new(gpu: &Gpu, mut module: Module) -> Self {
        let renames = module.functions.iter().filter_map(|(name, function)| {
            let new = match function.body.is_empty() {
                true => library_name(gpu, name).filter(|_| !name.starts_with("llvm."))?,
                false => format!("{OWN}{name}"),
            };
            Some((name.clone(), new))
        });
        let renames = renames.collect();
        module.rename_functions(&renames);
        Self(module)
    }

    pub(in crate::device) fn function(&self, name: &str) -> Option<Function> {
        let prefix = if is_in_source(name) { OWN } else { "" };
        self.0
            .functions
            .get(&format!("{prefix}{name}"))
            .map(detached)
    }
}

/// The function without the attribute groups and metadata of its module.
fn detached(function: &Function) -> Function {
    let plain = |line: &String| {
        let mut line = line.split(", !").next().unwrap_or_default().to_owned();
        text::replace_names(&mut line, b'#', |_| Some(String::new()));
        line
    };
    Function {
        linkage: match function.body.is_empty() {
            true => Linkage::External,
            false => Linkage::Internal,
        },
        properties: String::new(),
        body: function.body.iter().map(plain).collect(),
        ..function.clone()
    }
}

/// The library's name for a function of the C library, or for an intrinsic such as `llvm.pow.f64`.
fn library_name(gpu: &Gpu, name: &str) -> Option<String> {
    let is_known = |stem: &str| {
        FUNCTIONS.contains(&stem)
            || INSTRUCTIONS.contains(&stem)
            || gpu.is_nvidia && OF_NVIDIA.contains(&stem)
    };
    let (stem, is_float) = match name.strip_prefix("llvm.") {
        Some(intrinsic) => match Vec::from_iter(intrinsic.split('.'))[..] {
            [stem, ..] if INSTRUCTIONS.contains(&stem) => return None,
            ["lround" | "llround", "i64", ty @ ("f32" | "f64")] => ("llround", ty == "f32"),
            ["lrint" | "llrint", "i64", ty @ ("f32" | "f64")] => ("llrint", ty == "f32"),
            [stem, ty @ ("f32" | "f64"), ..] => (stem, ty == "f32"),
            _ => return None,
        },
        None if is_known(name) => (name, false),
        None => (name.strip_suffix('f')?, true),
    };
    let [prefix, float, double] = gpu.math;
    let suffix = if is_float { float } else { double };
    is_known(stem).then(|| format!("{prefix}{stem}{suffix}"))
}

/// Defines an intrinsic that returns a pair, as a call of the library's function that stores the
/// second result through a pointer. `sincos` stores both.
fn define_pair(module: &mut Module, name: &str, library: &str) -> Option<String> {
    let pair = module.functions[name].result.clone();
    let [first, second] = text::list(text::split_bracket(&pair)?.0)[..] else {
        return None;
    };
    let mut out = Builder::new("math");
    out.block("%entry");
    let slot = out.alloca("result", second);
    let value = if name.starts_with("llvm.sincos.") {
        let own = out.alloca("result", first);
        let callee = module.declare("void", library, &format!("{first}, ptr, ptr"));
        out.run(format_args!(
            "call void {callee}({first} %x, ptr {own}, ptr {slot})"
        ));
        out.load(first, &own)
    } else {
        let callee = module.declare(first, library, &format!("{first}, ptr"));
        out.value(format_args!(
            "call {first} {callee}({first} %x, ptr {slot})"
        ))
    };
    let half = out.value(format_args!(
        "insertvalue {pair} poison, {first} {value}, 0"
    ));
    let other = out.load(second, &slot);
    let both = out.value(format_args!(
        "insertvalue {pair} {half}, {second} {other}, 1"
    ));
    out.run(format_args!("ret {pair} {both}"));
    module.functions[name] = Function {
        result: pair.clone(),
        ..Function::procedure(Linkage::Internal, &format!("{first} %x"), out.finish())
    };
    Some(format!("_omp{library}"))
}

/// Defines a function of the C library as a call of the device library's.
fn forward(module: &mut Module, name: &str, library: &str) {
    let declared = &module.functions[name];
    let result = text::words(&declared.result)
        .last()
        .unwrap_or_default()
        .to_owned();
    let types = Vec::from_iter(declared.parameters.iter().map(|own| own.ty.clone()));
    let parameters = types
        .iter()
        .zip(0..)
        .map(|(ty, index)| format!("{ty} %value{index}"));
    let parameters = Vec::from_iter(parameters).join(", ");
    let callee = module.declare(&result, library, &types.join(", "));
    let mut out = Builder::new("math");
    out.block("%entry");
    let call = format!("call {result} {callee}({parameters})");
    if result == "void" {
        out.run(format_args!("{call}"));
        out.run(format_args!("ret void"));
    } else {
        let value = out.value(format_args!("{call}"));
        out.run(format_args!("ret {result} {value}"));
    }
    module.functions[name] = Function {
        result,
        ..Function::procedure(Linkage::Internal, &parameters, out.finish())
    };
}

/// A function keeps its name where clang's module calls it by name, so that both reach the same.
pub(super) fn use_library(gpu: &Gpu, module: &mut Module) {
    let mut renames = HashMap::new();
    for name in Vec::from_iter(module.functions.keys().cloned()) {
        let is_intrinsic = is_intrinsic(gpu, &name);
        let function = &mut module.functions[&name];
        if !function.body.is_empty() {
            if is_intrinsic && is_in_source(&name) && function.linkage == Linkage::Internal {
                renames.insert(name.clone(), format!("{OWN}{name}"));
            }
            continue;
        }
        let Some(mut library) = library_name(gpu, &name) else {
            continue;
        };
        if !is_intrinsic {
            forward(module, &name, &library);
            continue;
        }
        if function.result.starts_with('{') {
            library = define_pair(module, &name, &library).unwrap_or_default();
        } else if function.parameters.iter().all(|own| own.ty != "ptr") {
            // A GPU has no `errno`, and an intrinsic has attributes that no other function may.
            function.properties.clear();
            module.add_function_attributes(&name, "nounwind willreturn memory(none)");
        }
        renames.insert(name, library);
    }
    module.rename_functions(&renames);
    use_library_for_remainders(gpu, module);
}

/// Whether LLVM gives a function of this name a meaning of its own.
fn is_intrinsic(gpu: &Gpu, name: &str) -> bool {
    name.starts_with("llvm.")
        || gpu.is_nvidia && (is_among(&INTRINSICS_OF_NVIDIA, name) || is_among(&INSTRUCTIONS, name))
}

/// LLVM's own expansion of `frem` is inexact for a large quotient.
fn use_library_for_remainders(gpu: &Gpu, module: &mut Module) {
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
