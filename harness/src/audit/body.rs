//! What a region's code does, in terms that survive each target's lowering.

use std::{
    collections::BTreeSet,
    hash::{Hash, Hasher},
    rc::Rc,
    sync::LazyLock,
};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::fault;
use crate::{
    contract::{self, reach},
    ir::{self, Function, Instruction, Module, Operation, Token, Value},
};

/// A trait of the code that a reader of the source would recognize.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Mark {
    Symbol(String),
    Constant(String),
    Data(String),
    /// An operation, with its constant operands.
    Operation(String),
}

#[derive(Debug, Default)]
pub(super) struct Body {
    /// Callees, variables, strings, and constants other than 0 and ±1. No lowering changes these.
    pub(super) marks: BTreeSet<Mark>,
    /// Operations and small constants, which the lowering of OpenMP constructs also adds.
    pub(super) details: BTreeSet<Mark>,
    /// A hash of each effect in turn, with all that flows into it. Only one back end repeats it.
    pub(super) flow: u64,
    /// Whether it has constructs that each target lowers in its own way.
    pub(super) lowered: bool,
    /// Whether it has exception handlers, which a device may leave out.
    pub(super) unwinds: bool,
    /// Whether it has multiplications that were fused with additions.
    pub(super) fuses: bool,
}

/// Whether a mangled name holds the number of a lambda or an unnamed type. Each pass counts
/// those for itself.
pub(super) fn is_numbered(name: &str) -> bool {
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^_Z.*(?:\$_[0-9]|Ul.+E[0-9]*_|Ut[0-9]*_)").expect("valid"));
    NUMBERED.is_match(name)
}

/// Library functions that a target may turn into instructions, or into calls of other names.
fn is_builtin(name: &str) -> bool {
    static BUILTIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"^(?:__nv_.*|__ocml_.*|_Fortran.*|__(?:mul|div)[sdxt]c3|__assert.*|.*printf(?:_chk)?|puts|mem(?:cpy|move|set)|l{0,2}abs|",
            r"c?(?:a?(?:sin|cos|tan)h?|atan2|sincos|sqrt|cbrt|pow|exp(?:2|10|m1)?|log(?:2|10|1p|b)?|f?abs|fma|fmax|fmin|fmod|fdim|",
            r"floor|ceil|trunc|l{0,2}(?:round|rint)|roundeven|nearbyint|copysign|ldexp|frexp|modf|scalbn|hypot|erfc?|[lt]gamma)[fl]?)$"
        ))
        .expect("valid")
    });
    BUILTIN.is_match(name)
}

/// Helpers that only one kind of target has, and that hold none of the user's code.
fn is_scaffolding(name: &str) -> bool {
    name.starts_with("_omp_reduction_")
        || name.ends_with("_wrapper")
        || name.ends_with("_worker")
        || name.starts_with("__offemit")
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Reads the bodies of one module, each function once.
pub(super) struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    pub(super) graph: reach::Graph<'m, 'a>,
    read: FxHashMap<&'a str, Rc<Body>>,
}

impl<'m, 'a> Reader<'m, 'a> {
    pub(super) fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            graph: reach::Graph::new(module),
            read: FxHashMap::default(),
        }
    }

    /// `root` with the functions that were outlined from it, and the callees that `include` accepts.
    pub(super) fn region(
        &mut self,
        root: &'a str,
        include: impl Fn(&str) -> bool,
    ) -> ir::Result<Body> {
        let module = self.module;
        let is_part = |name: &str| {
            !reach::is_runtime(module, name)
                && !is_scaffolding(name)
                && (reach::is_compilers(module, name) || include(name))
        };
        let mut whole = Body::default();
        for name in self.graph.walk(root, is_part) {
            let Some(function) = module
                .function(name)
                .filter(|function| function.body.is_some() && (name == root || is_part(name)))
            else {
                continue;
            };
            let part = match self.read.get(name) {
                Some(part) => part.clone(),
                None => Rc::new(Scan::function(module, function)?),
            };
            whole.marks.extend(part.marks.iter().cloned());
            whole.details.extend(part.details.iter().cloned());
            // A function that only forwards its arguments has no effect of its own.
            if part.flow != 0 {
                whole.flow = hash((whole.flow, part.flow));
            }
            whole.lowered |= part.lowered;
            whole.unwinds |= part.unwinds;
            whole.fuses |= part.fuses;
            self.read.insert(name, part);
        }
        Ok(whole)
    }
}

/// One pass over a function.
struct Scan<'m, 'a> {
    module: &'m Module<'a>,
    body: Body,
    /// Values and stack slots that belong to the compiler: loop bounds, thread ids and the like.
    machinery: FxHashSet<&'a str>,
    /// The hash of what each value is computed from.
    values: FxHashMap<&'a str, u64>,
    /// Stack slots that nothing was stored in yet. A slot is known by its first content.
    fresh: FxHashSet<&'a str>,
}

impl<'m, 'a> Scan<'m, 'a> {
    fn function(module: &'m Module<'a>, function: &Function<'a>) -> ir::Result<Body> {
        let mut scan = Self {
            module,
            body: Body::default(),
            machinery: machinery(module, function)?,
            values: FxHashMap::default(),
            fresh: FxHashSet::default(),
        };
        // Counted from the end, since only a kernel has `dyn_ptr` in front.
        for (index, parameter) in function.parameters.iter().rev().enumerate() {
            scan.values.extend(
                parameter
                    .name
                    .map(|name| (name, hash(("parameter", index)))),
            );
        }
        let parameters: FxHashSet<_> = scan.values.keys().copied().collect();
        for instruction in function.instructions() {
            let operation = module.operation(&instruction)?;
            scan.mark(&instruction, &operation);
            scan.follow(&instruction, &operation, &parameters);
        }
        Ok(scan.body)
    }

    fn mark(&mut self, instruction: &Instruction<'a>, operation: &Operation<'a>) {
        let callee = callee(operation);
        let is_library =
            callee.is_some_and(|name| reach::is_runtime(self.module, name) || is_builtin(name));
        let opcode = instruction.opcode;
        self.body.unwinds |= opcode == "landingpad";
        self.body.fuses |= callee.is_some_and(|name| name.starts_with("llvm.fmuladd"));
        self.body.lowered |= matches!(opcode, "atomicrmw" | "cmpxchg" | "va_arg")
            || callee.is_some_and(|name| is_library && !is_transparent(name));
        if !callee.is_some_and(|name| name.starts_with("__assert")) {
            let marks: Vec<_> = ir::globals_in(instruction.operands)
                .filter_map(|name| self.global(name))
                .collect();
            self.body.marks.extend(marks);
        }
        let is_arithmetic = matches!(
            opcode,
            "add"
                | "sub"
                | "mul"
                | "sdiv"
                | "udiv"
                | "srem"
                | "urem"
                | "shl"
                | "lshr"
                | "ashr"
                | "and"
                | "or"
                | "xor"
                | "fadd"
                | "fsub"
                | "fmul"
                | "fdiv"
                | "icmp"
                | "fcmp"
        );
        let has_operands = is_arithmetic
            || matches!(opcode, "store" | "ret" | "select" | "phi" | "atomicrmw")
            || callee.is_some_and(|name| {
                name.starts_with("llvm.fmuladd")
                    || !is_library && !reach::is_compilers(self.module, name)
            });
        if !has_operands || locals(instruction).any(|name| self.machinery.contains(name)) {
            return;
        }
        let constants = constants(instruction, operation);
        let notable = constants
            .iter()
            .filter(|constant| constant.abs() != 1.0 && **constant != 0.0);
        // A subtraction may become the addition of a negative number.
        self.body
            .marks
            .extend(notable.map(|constant| Mark::Constant(constant.abs().to_string())));
        if is_arithmetic || !constants.is_empty() {
            let predicate = instruction
                .operands
                .split_whitespace()
                .next()
                .filter(|_| opcode == "icmp");
            let opcode = if opcode == "invoke" { "call" } else { opcode };
            let words: Vec<_> = [opcode]
                .into_iter()
                .chain(predicate)
                .map(str::to_owned)
                .chain(constants.iter().map(f64::to_string))
                .collect();
            self.body.details.insert(Mark::Operation(words.join(" ")));
        }
    }

    /// How a reference to a global shows, if it is the user's doing.
    fn global(&self, name: &str) -> Option<Mark> {
        if reach::is_compilers(self.module, name) {
            let text = self.module.global(name)?.initializer?;
            let is_data = name.starts_with(".str") || name.starts_with("__const.");
            return is_data.then(|| Mark::Data(content(text)));
        }
        let name = name
            .split_once("$ompvariant")
            .map_or(name, |(base, _)| base);
        // Targets differ in which destructors they merge, and exceptions add calls of them.
        let is_destructor = name.starts_with("_Z")
            && ["D0Ev", "D1Ev", "D2Ev"]
                .iter()
                .any(|end| name.ends_with(end));
        let is_type_info = name.starts_with("_ZTI") || name.starts_with("_QQ");
        let shows = !reach::is_runtime(self.module, name)
            && !name.starts_with("omp_")
            && !is_builtin(name)
            && !is_numbered(name)
            && !is_destructor
            && !is_type_info;
        shows.then(|| {
            Mark::Symbol(ir::demangle(
                &ir::stem(fault::referent(name)).replace("_$_", "."),
            ))
        })
    }

    /// Hashes the instruction's value, and adds it to the flow if it has an effect.
    fn follow(
        &mut self,
        instruction: &Instruction<'a>,
        operation: &Operation<'a>,
        parameters: &FxHashSet<&str>,
    ) {
        let (value, has_effect) = match operation {
            Operation::Alloca => {
                self.fresh.extend(instruction.result);
                (self.operands(instruction), false)
            }
            Operation::Store {
                stored,
                address: Value::Local(slot),
            } if self.fresh.remove(slot) => {
                let content = self.operands(instruction);
                self.values.insert(slot, content);
                (
                    content,
                    !matches!(stored.value, Value::Local(name) if parameters.contains(name)),
                )
            }
            // The device reaches a `link` variable through a pointer.
            Operation::Load {
                address: Value::Global(name),
                ..
            } if fault::is_reference(name) => (hash(self.global(name)), false),
            Operation::Call(_) => {
                let is_own = callee(operation).is_none_or(|name| {
                    !reach::is_runtime(self.module, name) && !reach::is_compilers(self.module, name)
                        || name.starts_with("llvm.mem")
                });
                (self.operands(instruction), is_own)
            }
            _ => {
                let decides = instruction.opcode == "br" && instruction.operands.contains("i1 ")
                    || instruction.opcode == "ret" && !instruction.operands.contains("void");
                (
                    self.operands(instruction),
                    decides || matches!(instruction.opcode, "store" | "switch" | "atomicrmw"),
                )
            }
        };
        self.values
            .extend(instruction.result.map(|name| (name, value)));
        if has_effect && !locals(instruction).any(|name| self.machinery.contains(name)) {
            self.body.flow = hash((self.body.flow, value));
        }
    }

    /// Leaves out attributes, alignments and names, which depend on flags.
    fn operands(&self, instruction: &Instruction<'a>) -> u64 {
        let opcode = if instruction.opcode == "invoke" {
            "call"
        } else {
            instruction.opcode
        };
        let mut total = hash(opcode);
        let mut previous = [Token::End; 2];
        for token in ir::tokens(instruction.operands)
            .take_while(|token| !matches!(token, Token::Metadata(_)))
        {
            let is_attribute = previous[1] == Token::Word("align")
                || matches!(previous[0], Token::Word(word) if word.starts_with("dereferenceable"));
            let part = match token {
                Token::Local(name) => self.values.get(name).copied(),
                Token::Global(name) if name.starts_with("llvm.") || is_builtin(name) => {
                    Some(hash(name))
                }
                Token::Global(name) => Some(hash(self.global(name))),
                Token::Word(word)
                    if !is_attribute && (opcode != "call" || number(word).is_some()) =>
                {
                    Some(hash(word))
                }
                _ => None,
            };
            total = part.map_or(total, |part| hash((total, part)));
            previous = [previous[1], token];
        }
        total
    }
}

fn callee<'a>(operation: &Operation<'a>) -> Option<&'a str> {
    match operation {
        Operation::Call(call) => call.callee.global(),
        _ => None,
    }
}

/// Runtime calls that leave the code around them as it is on the host.
fn is_transparent(callee: &str) -> bool {
    [
        "llvm.lifetime",
        "llvm.dbg",
        "llvm.mem",
        "llvm.fmuladd",
        "llvm.stack",
        "omp_",
        "__kmpc_target_",
        "__clang_call_terminate",
    ]
    .iter()
    .any(|prefix| callee.starts_with(prefix))
}

fn locals<'a>(instruction: &Instruction<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    ir::tokens(instruction.operands).filter_map(|token| {
        if let Token::Local(name) = token {
            Some(name)
        } else {
            None
        }
    })
}

fn number(word: &str) -> Option<f64> {
    contract::float(word).or_else(|| word.parse::<i64>().ok().map(|number| number as f64))
}

fn constants(instruction: &Instruction<'_>, operation: &Operation<'_>) -> Vec<f64> {
    let of = |value: &Value<'_>| match value {
        Value::Integer(integer) => Some(*integer as f64),
        Value::Other(word) => number(word),
        _ => None,
    };
    match operation {
        Operation::Store { stored, .. } => of(&stored.value).into_iter().collect(),
        Operation::Call(call) => call
            .arguments
            .iter()
            .filter_map(|argument| of(&argument.value))
            .collect(),
        _ => {
            // What follows a parenthesis is an address space or a constant address.
            let tokens = ir::tokens(instruction.operands).take_while(|token| {
                !matches!(
                    token,
                    Token::Word("align" | "x")
                        | Token::Metadata(_)
                        | Token::Punctuation(b'(' | b'<')
                )
            });
            tokens
                .filter_map(|token| {
                    if let Token::Word(word) = token {
                        number(word)
                    } else {
                        None
                    }
                })
                .collect()
        }
    }
}

/// The strings and numbers of an initializer.
pub(super) fn content(initializer: &str) -> String {
    let tokens: Vec<_> = ir::tokens(initializer).collect();
    let items = tokens
        .iter()
        .enumerate()
        .filter_map(|(index, token)| match token {
            Token::Text(text) => Some(format!("\"{}\"", text.trim_end_matches("\\00"))),
            Token::Word(word)
                if !matches!(
                    tokens.get(index + 1),
                    Some(Token::Word("x") | Token::Punctuation(b')'))
                ) =>
            {
                number(word).map(|number| number.to_string())
            }
            _ => None,
        });
    items.collect::<Vec<_>>().join(", ")
}

/// The slots that schedule loops, choose cleanups or pack `printf`'s arguments, and what is read
/// from them or from the runtime.
fn machinery<'a>(module: &Module<'a>, function: &Function<'a>) -> ir::Result<FxHashSet<&'a str>> {
    let mut found = FxHashSet::default();
    // Where each cast or load comes from.
    let mut origins = FxHashMap::default();
    let mut copies = Vec::new();
    for instruction in function.instructions() {
        let origin = |name: &'a str| origins.get(name).copied().unwrap_or(name);
        let Some(first) = locals(&instruction).next().or(instruction.result) else {
            continue;
        };
        match (instruction.opcode, module.operation(&instruction)?) {
            ("alloca", _)
                if instruction.operands.contains("printf_args")
                    || instruction
                        .result
                        .is_some_and(|name| name.starts_with("cleanup.dest")) =>
            {
                found.extend(instruction.result)
            }
            ("switch", _) => drop(found.insert(origin(first))),
            (_, Operation::Call(call)) => {
                let callee = call.callee.global().unwrap_or_default();
                if callee.starts_with("__kmpc_")
                    && (callee.contains("_static_init") || callee.contains("dispatch_next"))
                {
                    let slots = call
                        .arguments
                        .iter()
                        .filter(|argument| matches!(argument.ty, ir::Type::Pointer(_)));
                    found.extend(slots.filter_map(|slot| {
                        if let Value::Local(name) = slot.value {
                            Some(origin(name))
                        } else {
                            None
                        }
                    }));
                }
                if ["__kmpc_", "llvm.nvvm.", "llvm.amdgcn."]
                    .iter()
                    .any(|prefix| callee.starts_with(prefix))
                    && !callee.contains("alloc")
                    && !callee.contains("push_stack")
                {
                    found.extend(instruction.result);
                }
            }
            (
                _,
                Operation::Store {
                    stored,
                    address: Value::Local(slot),
                },
            ) => {
                if let Value::Local(name) = stored.value {
                    copies.push((origin(name), origin(slot)));
                }
            }
            (
                _,
                Operation::Load {
                    address: Value::Local(name),
                    ..
                },
            ) => origins.extend(instruction.result.zip(Some(origin(name)))),
            (_, Operation::Compute(value)) => {
                if let Value::Local(name) = value.base() {
                    origins.extend(instruction.result.zip(Some(origin(name))));
                }
            }
            // A test of the runtime's answer.
            ("icmp", _) if found.contains(first) => found.extend(instruction.result),
            _ => {}
        }
    }
    // The iteration variable starts as a copy of the lower bound.
    let copied: Vec<_> = copies
        .into_iter()
        .filter(|(from, _)| found.contains(from))
        .map(|(_, to)| to)
        .collect();
    found.extend(copied);
    let derived: Vec<_> = origins
        .into_iter()
        .filter(|(_, origin)| found.contains(origin))
        .map(|(name, _)| name)
        .collect();
    found.extend(derived);
    Ok(found)
}
